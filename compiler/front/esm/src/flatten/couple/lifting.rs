//! The `lifting` of a coupling: how a model of scalars meets a field.
//!
//! Lifting cell by cell is the default, and `shapes` does it wherever a field reaches a scalar. Each other kind
//! promises that something stays one number. That can be judged only once the shapes are settled, so the promises are
//! kept until then.

use crate::findings::Findings;
use crate::flatten::draft::{Axis, Drafts, KnownAxes, Store};
use crate::json::Json;
use crate::schema::CouplingType;
use crate::version::Version;
use esmc_model::{ExprId, Faq, Node, Op, Range, Symbol, VarId};
use esmc_source::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq)]
pub enum Lifting {
    Pointwise,
    /// One number is given to every cell.
    Broadcast,
    /// A scalar gets the mean of a field.
    Mean,
}

/// The format's words. `integral` has no meaning that esmc could give it.
const SPELLINGS: [(&str, Option<Lifting>); 4] = [
    ("pointwise", Some(Lifting::Pointwise)),
    ("broadcast", Some(Lifting::Broadcast)),
    ("mean", Some(Lifting::Mean)),
    ("integral", None),
];

/// An expression that the `lifting` of a coupling takes for one number.
pub struct Scalar {
    pub value: ExprId,
    /// The variable to name if it is not.
    pub variable: VarId,
    pub coupling: Span,
}

impl Lifting {
    pub fn read(entry: &Json, coupling: CouplingType) -> Option<Lifting> {
        let Some(field) = entry.get("lifting") else { return Some(Lifting::Pointwise) };
        let message = match field.choice(&SPELLINGS)? {
            None => "the `integral` lifting needs a measure of the cells, and the format defines none",
            Some(Lifting::Mean) if entry.version() >= Version::GENERAL_IC => {
                "format 2.5.0 reserves the `mean` lifting, and does not define it"
            }
            Some(Lifting::Mean) if coupling == CouplingType::OperatorCompose => {
                "the `mean` lifting has no meaning for an `operator_compose`"
            }
            Some(lifting) => return Some(lifting),
        };
        let finding = Diagnostic::unsupported("unsupported_construct", message).at(field.span());
        entry.findings().fail(finding.advise("write the reduction as a `faq`, in the `transform` of a `variable_map`"))
    }

    /// What a map or a connector hands on of the value that it computes, which may have to stay one number.
    pub fn apply(self, mut given: Scalar, store: &mut Store, drafts: &Drafts, scalars: &mut Vec<Scalar>) -> ExprId {
        if self == Lifting::Mean {
            given.value = mean(given.value, given.coupling, store, drafts);
        }
        let value = given.value;
        if self != Lifting::Pointwise {
            scalars.push(given);
        }
        value
    }
}

impl Scalar {
    /// The promise that a variable stays one number.
    pub fn variable(variable: VarId, coupling: Span, store: &mut Store) -> Scalar {
        Scalar { value: store.graph.variable(variable, coupling), variable, coupling }
    }
}

/// The mean of a field over its cells.
fn mean(field: ExprId, span: Span, store: &mut Store, drafts: &Drafts) -> ExprId {
    let axes = KnownAxes::default().finder(store, drafts).of(field);
    if axes.is_empty() {
        return field;
    }
    let graph = &mut store.graph;
    let range = |axis: &Axis| match *axis {
        Axis::Named(set) => Range::Set(set, Vec::new()),
        Axis::Sized(size) => Range::Dense { start: 1, step: 1, stop: size as i64 },
    };
    let indices: Vec<Symbol> = (0..axes.len()).map(|axis| graph.private_symbol(&format!("_m{axis:02}"))).collect();
    let subscripts = indices.iter().map(|&index| graph.add(Node::Loop(index), span)).collect();
    let ranges: Vec<_> = indices.into_iter().zip(axes.iter().map(range)).collect();
    let cell = graph.add(Node::Index(field, subscripts), span);
    let one = graph.number(1.0, span);
    let mut sum = |body| graph.add(Node::Faq(Box::new(Faq::over(ranges.clone(), Vec::new(), body))), span);
    let total = sum(cell);
    let count = sum(one);
    graph.apply(Op::Div, [total, count], span)
}

/// Refuses each coupling whose `lifting` did not come true.
pub fn check_scalars(scalars: &[Scalar], store: &Store, drafts: &Drafts, findings: &Findings) {
    let mut known = KnownAxes::default();
    let mut axes = known.finder(store, drafts);
    for scalar in scalars.iter().filter(|scalar| !axes.of(scalar.value).is_empty()) {
        let name = &store.variables[scalar.variable].name;
        let message = format!("this `lifting` is for one number, and here `{name}` comes to a field");
        let finding = Diagnostic::unsupported("lifting_ignored", message).at(scalar.coupling);
        findings.add(finding.advise("leave `lifting` out to compute cell by cell, or reduce the field with a `faq`"));
    }
}
