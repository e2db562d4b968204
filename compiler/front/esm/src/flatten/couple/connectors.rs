//! Keeps the equations of connectors from being dropped, or from depending on the order of their entries.

use super::Edge;
use crate::flatten::Flattener;
use crate::json::Json;
use esmc_model::{VarId, Variable};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// The equations that have been applied to each target: the first of every kind.
#[derive(Default)]
pub struct Connected(FxHashMap<VarId, Vec<Applied>>);

struct Applied {
    /// The entry, by its address. A library that is imported twice gives two entries with one place in its file.
    entry: *const Edge,
    transform: &'static str,
    span: Span,
}

impl Connected {
    /// Notes an equation, unless it clashes with an earlier one.
    ///
    /// Sums commute with sums and products with products. Any other pair has a meaning only in one connector, whose
    /// equations apply in the order in which they are written.
    pub fn record(
        &mut self,
        edge: &Edge,
        json: &Json,
        transform: &'static str,
        target: &Variable,
        id: VarId,
    ) -> Option<()> {
        let earlier = self.0.entry(id).or_default();
        let is_elsewhere = |other: &Applied| !std::ptr::eq(other.entry, edge);
        let clashes =
            |other: &&Applied| transform == "replacement" || (other.transform != transform && is_elsewhere(other));
        if let Some(other) = earlier.iter().find(clashes) {
            let name = &target.name;
            let finding = if [transform, other.transform].contains(&"replacement") {
                let message = format!("a `replacement` of `{name}` would undo another connector's equation");
                Diagnostic::invalid("connector_conflict", message).advise("write the whole as one `replacement`")
            } else {
                let message =
                    format!("one entry adds to the rate of `{name}` and another multiplies it, in no given order");
                Diagnostic::invalid("connector_conflict", message)
                    .advise("put both equations into one `connector`, where they apply in the order of the list")
            };
            return json.findings().fail(finding.at(json.span()).at(other.span));
        }
        // Only the first of each kind is needed to find a clash, and so the list stays short.
        if earlier.iter().all(|other| other.transform != transform) {
            earlier.push(Applied { entry: edge, transform, span: json.span() });
        }
        Some(())
    }
}

impl Flattener<'_, '_> {
    /// Whether an equation is a form that nobody filled in: one word at both ends, which is no variable's name.
    pub(super) fn is_blank_connector(&self, json: &Json) -> bool {
        let [from, to] = ["from", "to"].map(|key| json.get(key).and_then(|end| end.as_text().cloned()));
        let names_nothing = |word: &str| !word.contains('.') && self.variables_ending_with(word).is_empty();
        !json.has("expression") && from == to && from.is_some_and(|word| names_nothing(&word))
    }
}
