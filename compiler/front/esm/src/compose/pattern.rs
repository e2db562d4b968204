//! Matches a term against the pattern of a rule.

use super::templates::{Bindings, bound};
use crate::json::Text;
use crate::term::{Term, TermId, Terms};

/// What `params` must stand for if `id` is to have the form of `pattern`. An operation or a map may have fields that
/// the pattern does not name.
pub fn matches(pattern: TermId, id: TermId, params: &[Text], terms: &Terms) -> Option<Bindings> {
    let mut bindings = Bindings::new();
    let mut pending = vec![(pattern, id)];
    while let Some((pattern, id)) = pending.pop() {
        match (&*terms.get(pattern), &*terms.get(id)) {
            (Term::Name(param), _) if params.contains(param) => match bound(&bindings, param) {
                None => bindings.push((param.clone(), id)),
                Some(earlier) if earlier == id => {}
                Some(_) => return None,
            },
            (Term::List(wanted), Term::List(found)) if wanted.len() == found.len() => {
                pending.extend(wanted.iter().copied().zip(found.iter().copied()));
            }
            (Term::Map(wanted), Term::Map(found)) => {
                for (key, value) in wanted {
                    pending.push((*value, bound(found, key)?));
                }
            }
            (Term::Op(wanted), Term::Op(found)) if wanted.op == found.op && wanted.args.len() == found.args.len() => {
                pending.extend(wanted.args.iter().copied().zip(found.args.iter().copied()));
                for (field, value) in &wanted.fields {
                    pending.push((*value, found.field(field)?));
                }
            }
            _ if pattern == id => {}
            _ => return None,
        }
    }
    Some(bindings)
}
