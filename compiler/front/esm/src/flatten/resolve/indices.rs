//! Loop indices that a document uses without binding them where they are used.
//!
//! An undeclared subscript is as likely to be a slip as an index, and summing over a slip gives a plausible number. So
//! one counts as an index only in the few forms that leave no doubt.

use super::resolution::{Call, Resolution};
use super::scope::Scope;
use crate::findings::all;
use crate::json::Text;
use crate::schema::CouplingType;
use crate::term::{Term, TermId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// A name in a subscript that stands for nothing.
struct Undeclared {
    term: TermId,
    uses: Vec<Subscript>,
}

/// One subscript of one `index`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Subscript {
    read: TermId,
    axis: usize,
    /// How many subscripts the read has.
    rank: usize,
}

impl Resolution<'_> {
    /// Looks through some expressions, short of any `faq` inside them.
    fn undeclared_subscripts(&mut self, roots: &[TermId], scope: Scope) -> BTreeMap<Text, Undeclared> {
        let mut found = BTreeMap::new();
        let mut seen = FxHashSet::default();
        let mut pending: Vec<(TermId, Option<Subscript>)> = roots.iter().map(|&root| (root, None)).collect();
        while let Some((id, within)) = pending.pop() {
            if !seen.insert((id, within)) {
                continue;
            }
            match &*self.terms.get(id) {
                Term::Name(name) => {
                    if let Some(subscript) = within.filter(|_| self.stands_for_nothing(name, scope)) {
                        let entry = found.entry(name.clone()).or_insert(Undeclared { term: id, uses: Vec::new() });
                        entry.uses.push(subscript);
                    }
                }
                Term::Op(operation) => match (&*operation.op, &operation.args[..]) {
                    ("faq" | "argmin" | "argmax" | "enum", _) => {}
                    ("index", [array, subscripts @ ..]) => {
                        let place = |axis| Some(Subscript { read: id, axis, rank: subscripts.len() });
                        pending.push((*array, None));
                        pending.extend(subscripts.iter().enumerate().map(|(axis, &term)| (term, place(axis))));
                    }
                    (_, operands) => pending.extend(operands.iter().map(|&operand| (operand, within))),
                },
                marked @ (Term::Argument(_) | Term::Like { .. }) => {
                    pending.extend(marked.children().map(|child| (child, within)));
                }
                _ => {}
            }
        }
        found
    }

    fn stands_for_nothing(&mut self, name: &Text, scope: Scope) -> bool {
        !name.contains('.') && !self.assembly().sets.contains_key(name) && self.meaning(name, scope).is_none()
    }

    /// The undeclared names that a `faq` with the `listed` indices reduces over, as Einstein's notation has it.
    ///
    /// A `faq` that gives `ranges` and omits an index must use that index twice, as `A[i, k] * x[k]` does.
    pub fn implicit_indices(&mut self, faq: Call, listed: &[Text]) -> Option<Vec<Text>> {
        let undeclared = self.undeclared_subscripts(&[faq.field("expr")?], faq.scope);
        if undeclared.is_empty() {
            return Some(Vec::new());
        }
        let mut used = FxHashSet::default();
        for part in ["expr", "filter", "join"].into_iter().filter_map(|field| faq.field(field)) {
            self.terms.for_each_name(part, |_, name| _ = used.insert(name.clone()));
        }
        let unused = listed.iter().find(|&index| !used.contains(index));
        let ranges = faq.field("ranges").and_then(|ranges| self.terms.entries(ranges)).unwrap_or_default();
        all(undeclared.into_iter().map(|(name, Undeclared { term, uses })| {
            if unused.is_none() && (uses.len() > 1 || ranges.is_empty()) {
                return Some(name);
            }
            let message = format!("`{name}` is no variable, and no index of its `faq`");
            let advice = match unused {
                Some(index) => format!("did you mean `{index}`, which is not used?"),
                None => format!("to reduce over `{name}`, list it in `ranges`"),
            };
            let finding = self.finding(term, "unbound_index_symbol", message).label(self.span(faq.id), "the `faq`");
            self.findings().fail(finding.advise(advice))
        }))
    }

    /// The undeclared names that stand for the cell in a `makearray` of an operator, one for each axis.
    ///
    /// Composing lifts the other system onto the operator's grid, and the loops of that lift bind `i` and `j` in
    /// `f[i + 1, j]`. A read with a subscript for every axis shows which name goes with which.
    pub fn cell_indices(&mut self, array: Call) -> Option<Vec<Text>> {
        let values = self.terms.items(array.field("values")?)?;
        let first_region = *self.terms.items(array.field("regions")?)?.first()?;
        let rank = self.terms.items(first_region)?.len();
        let undeclared = self.undeclared_subscripts(&values, array.scope);
        if undeclared.len() != rank || !self.is_composed(array.scope) {
            return None;
        }
        let mut by_axis = FxHashMap::default();
        for (name, Undeclared { uses, .. }) in undeclared {
            let mut axes = uses.iter().filter(|subscript| subscript.rank == rank).map(|subscript| subscript.axis);
            let axis = axes.next().filter(|&first| axes.all(|axis| axis == first))?;
            by_axis.insert(axis, name);
        }
        (0..rank).map(|axis| by_axis.remove(&axis)).collect()
    }

    /// Whether an `operator_compose` names the component, or one that it is part of.
    fn is_composed(&self, scope: Scope) -> bool {
        let Some(component) = scope.component else { return false };
        let entries = self.assembly().root().list("coupling").into_iter();
        let compositions = entries.filter(|entry| CouplingType::of(entry) == Some(CouplingType::OperatorCompose));
        let systems = compositions.flat_map(|entry| entry.list("systems"));
        let mut systems = systems.filter_map(|system| self.names.component(system.as_text()?));
        systems.any(|system| self.assembly().is_within(component, system))
    }
}
