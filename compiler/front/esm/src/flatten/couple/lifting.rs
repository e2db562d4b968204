//! The `lifting` of a coupling: how a model of scalars meets a field.
//!
//! Lifting cell by cell is the default, and `lift` does it wherever a field reaches a scalar. Each other kind promises
//! that something stays one number. That can be judged only after `lift`, so the promises are kept until then.

use super::Edge;
use crate::flatten::Flattener;
use crate::flatten::lift::Known;
use crate::json::Json;
use crate::version::Version;
use esmc_model::{ExprId, Node, VarId};
use esmc_source::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq)]
pub enum Lifting {
    Pointwise,
    /// One number is given to every cell.
    Broadcast,
    /// A scalar gets the mean of a field.
    Mean,
}

/// An expression that the `lifting` of a coupling takes for one number.
pub struct Scalar {
    value: ExprId,
    /// The variable to name if it is not.
    variable: VarId,
    coupling: Span,
}

impl Lifting {
    pub fn read(entry: &Json) -> Option<Lifting> {
        let Some(field) = entry.get("lifting") else { return Some(Lifting::Pointwise) };
        let is_composition = entry.string_at("type").as_deref() == Some("operator_compose");
        let message = match field.keyword(&["pointwise", "broadcast", "mean", "integral"])? {
            "pointwise" => return Some(Lifting::Pointwise),
            "broadcast" => return Some(Lifting::Broadcast),
            "integral" => "the `integral` lifting needs a measure of the cells, and the format defines none",
            _ if entry.version() >= Version::GENERAL_IC => {
                "format 2.5.0 reserves the `mean` lifting, and does not define it"
            }
            _ if is_composition => "the `mean` lifting has no meaning for an `operator_compose`",
            _ => return Some(Lifting::Mean),
        };
        let finding = Diagnostic::unsupported("unsupported_construct", message).at(field.span());
        entry.findings().fail(finding.advise("write the reduction as a `faq`, in the `transform` of a `variable_map`"))
    }
}

impl Flattener<'_, '_> {
    /// What a map or a connector gives to `to`, of the `value` that it computes from `from`.
    pub(super) fn lifted(
        &mut self,
        edge: &Edge,
        value: ExprId,
        [from, to]: [VarId; 2],
        scalars: &mut Vec<Scalar>,
    ) -> ExprId {
        let coupling = edge.json.span();
        // A connector's term for a field may read that field. It is then its source that is the one number.
        let reads_field = edge.kind == "couple" && !self.is_scalar(to);
        let value = if edge.lifting == Lifting::Mean && !reads_field { self.mean(value, coupling) } else { value };
        if edge.lifting != Lifting::Pointwise {
            let value = if reads_field { self.add(Node::Var(from), coupling) } else { value };
            scalars.push(Scalar { value, variable: from, coupling });
        }
        value
    }

    /// An `operator_compose` that broadcasts must leave the scalar states of its systems as they are.
    pub(super) fn hold_scalars(&mut self, edge: &Edge, scalars: &mut Vec<Scalar>) -> Option<()> {
        if edge.lifting == Lifting::Pointwise {
            return Some(());
        }
        let (systems, coupling) = (self.systems(edge)?, edge.json.span());
        let drafts =
            self.drafts.iter().filter(|draft| systems.iter().any(|&system| self.is_within(draft.system, system)));
        let targets = drafts.filter_map(|draft| draft.target);
        let states = targets.filter(|target| target.is_tendency && self.is_scalar(target.variable));
        for variable in states.map(|target| target.variable).collect::<Vec<_>>() {
            scalars.push(Scalar { value: self.add(Node::Var(variable), coupling), variable, coupling });
        }
        Some(())
    }

    /// Refuses each coupling whose `lifting` did not come true.
    pub(in crate::flatten) fn check_scalars(&self, scalars: &[Scalar]) {
        let mut known = Known::default();
        for scalar in scalars.iter().filter(|scalar| !self.axes_of(scalar.value, &mut known).is_empty()) {
            let name = &self.model.variables[scalar.variable].name;
            let message = format!("this `lifting` is for one number, and here `{name}` comes to a field");
            let finding = Diagnostic::unsupported("lifting_ignored", message).at(scalar.coupling);
            self.findings
                .add(finding.advise("leave `lifting` out to compute cell by cell, or reduce the field with a `faq`"));
        }
    }
}
