//! Marks the arguments that an expanded template reads as one number: in a subscript, or in a reduction to a scalar.
//!
//! If such an argument turns out to be a field, flattening applies the template to each of its cells.

use super::templates::Bindings;
use crate::term::{Operation, Term, TermId, Terms, scalar_operator};
use esmc_source::Span;
use rustc_hash::FxHashMap;

/// `expansion` is the body of a template with `bindings` put in.
pub fn mark(expansion: TermId, bindings: &Bindings, terms: &mut Terms) -> TermId {
    let may_be_field = |term: &Term| matches!(term, Term::Name(_)) || term.is_compound();
    let values = bindings.iter().map(|(_, value)| *value);
    let arguments: Vec<TermId> = values.filter(|&value| may_be_field(&terms.get(value))).collect();
    if arguments.is_empty() {
        return expansion;
    }
    Marking { arguments, done: FxHashMap::default() }.walk(expansion, Read::Whole, terms)
}

/// How a term is read where it stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Read {
    Whole,
    AsNumber,
}

struct Marking {
    arguments: Vec<TermId>,
    done: FxHashMap<(TermId, Read), TermId>,
}

impl Marking {
    fn walk(&mut self, id: TermId, read: Read, terms: &mut Terms) -> TermId {
        if self.arguments.contains(&id) {
            return if read == Read::AsNumber { terms.add(Term::Argument(id), terms.span(id, Span::NONE)) } else { id };
        }
        if let Some(&marked) = self.done.get(&(id, read)) {
            return marked;
        }
        let mut reads = match &*terms.get(id) {
            Term::Op(operation) => reads_of_children(operation, read, terms).into_iter(),
            Term::Like { .. } => vec![Some(read), None].into_iter(),
            _ => return id,
        };
        let marked = terms.map_children(id, |terms, child| {
            reads.next().flatten().map_or(child, |read| self.walk(child, read, terms))
        });
        self.done.insert((id, read), marked);
        marked
    }
}

/// How an operation that is `read` so reads each of its children. `None` is one that it takes as an array, or as no
/// value at all.
fn reads_of_children(operation: &Operation, read: Read, terms: &Terms) -> Vec<Option<Read>> {
    let op = &*operation.op;
    let is_cellwise = matches!(op, "broadcast" | "fn") || scalar_operator(op, 2).is_some();
    let operands = (0..operation.args.len()).map(|position| match op {
        "index" => (position > 0).then_some(Read::AsNumber),
        _ => is_cellwise.then_some(read),
    });
    let output = operation.field("output_idx").and_then(|axes| terms.items(axes));
    let is_reduction = op == "faq" && output.is_some_and(|axes| axes.is_empty());
    let is_term = |field| is_reduction && matches!(field, "expr" | "filter");
    operands.chain(operation.fields.iter().map(|&(field, _)| is_term(field).then_some(Read::AsNumber))).collect()
}
