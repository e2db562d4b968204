//! Angles that reach `sin`, `cos` or `tan`.
//!
//! The format converts an operand whose unit is known to be an angle, and takes any other for radians. So
//! `sin(latitude * 0.01745)` is left as its author converted it. But `sin(2 * latitude)` would be left too, and would
//! be wrong: where that rule surely misses what is meant, the document is refused.

use super::declarations::DeclaredUnits;
use super::explain;
use super::rules::Inference;
use crate::findings::deep;
use crate::flatten::draft::{Claim, Drafts, Expr, Store};
use esmc_model::units::Unit;
use esmc_model::{ExprId, Node, Op, Reduce, VariableKind};
use esmc_source::Diagnostic;
use rustc_hash::FxHashMap;
use std::f64::consts::PI;

const CODE: &str = "unit_angle_ambiguous";

/// What turns the operand of a circular function into radians, for each function where that is not 1.
pub type Conversions = FxHashMap<ExprId, f64>;

pub fn conversions(store: &Store, declared: &DeclaredUnits) -> Conversions {
    let mut inference = Inference::converting(store, declared);
    let conversion = |id: ExprId| {
        let Node::Apply(Op::Sin | Op::Cos | Op::Tan, operands) = store.graph.node(id)? else { return None };
        Some((id, to_radians(&inference.unit(operands[0])?)?))
    };
    store.graph.ids().filter_map(conversion).collect()
}

/// The factor to radians, for a plane angle in any other unit.
fn to_radians(unit: &Unit) -> Option<f64> {
    unit.factor_to(&Unit::radian()).filter(|_| !unit.agrees_with(&Unit::radian()))
}

/// Finds the circular functions whose operand would not be in radians after all.
pub struct Doubts<'a> {
    store: &'a Store,
    drafts: &'a Drafts,
    conversions: &'a Conversions,
    in_degrees: FxHashMap<ExprId, bool>,
}

impl<'a> Doubts<'a> {
    pub fn new(store: &'a Store, drafts: &'a Drafts, conversions: &'a Conversions) -> Self {
        Doubts { store, drafts, conversions, in_degrees: FxHashMap::default() }
    }

    /// The faults of the circular functions that `inference` has met since the last claim.
    pub fn faults(&mut self, inference: &mut Inference, claim: &Claim) -> Vec<Diagnostic> {
        let functions = std::mem::take(&mut inference.circular);
        functions.into_iter().filter_map(|id| Some(explain::located(self.fault(inference, id)?, claim.span))).collect()
    }

    fn fault(&mut self, inference: &mut Inference, id: ExprId) -> Option<Diagnostic> {
        let graph = &self.store.graph;
        let Node::Apply(op, operands) = graph.node(id)? else { return None };
        let refuse = |problem: &str| Diagnostic::invalid(CODE, format!("`{}` {problem}", op.name())).at(graph.span(id));
        let applied = self.conversions.get(&id).copied();
        let Some(unit) = inference.unit(operands[0]) else {
            let advice = format!(
                "name the angle in a variable that declares `deg`, or give each bare factor units, as in {}",
                explain::constant(2.0, &Unit::one())
            );
            let fault = refuse("would take these degrees for radians, since their unit cannot be determined");
            return (applied.is_none() && self.is_in_degrees(inference, operands[0])).then(|| fault.advise(advice));
        };
        if applied.is_some() && holds_conversion(inference, operands[0]) {
            let fault = refuse("is given degrees times π/180 that are still in `deg`, and would convert them again");
            return Some(fault.advise("declare that factor in `rad/deg`, or leave it out"));
        }
        // Only the unit of time, or a coupling that has been reported, can make the two readings differ.
        let meant = unit.factor_to(&Unit::radian())?;
        let is_misread = inference.counts_other_than_seconds() && applied.unwrap_or(1.0) != meant;
        let fault = refuse("is given an angle that depends on time, which the format takes in seconds here");
        let fault = fault.note("the tendencies of this model count time in another unit");
        is_misread.then(|| fault.advise(format!("name the angle in a variable that declares `{unit}`")))
    }

    /// Whether a value is surely an angle that is not in radians, even if the format gives it no unit.
    fn is_in_degrees(&mut self, inference: &mut Inference, id: ExprId) -> bool {
        if let Some(unit) = inference.unit(id) {
            return to_radians(&unit).is_some();
        }
        if let Some(&known) = self.in_degrees.get(&id) {
            return known;
        }
        // This ends a cycle of definitions.
        self.in_degrees.insert(id, false);
        let carriers = self.carriers(inference, id);
        let found = carriers.into_iter().any(|carrier| deep(|| self.is_in_degrees(inference, carrier)));
        self.in_degrees.insert(id, found);
        found
    }

    /// The expressions whose unit a node surely has.
    fn carriers(&self, inference: &mut Inference, id: ExprId) -> Vec<ExprId> {
        let node = match self.store.graph.expr(id) {
            Expr::Plain(node) => node,
            Expr::Marked(_, inner) => return vec![*inner],
        };
        match node {
            Node::Apply(Op::Add | Op::Sub | Op::Neg | Op::Abs | Op::Min | Op::Max | Op::Floor | Op::Ceil, operands)
            | Node::Concat(operands, _) => operands.clone(),
            Node::Apply(Op::IfElse, operands) => operands[1..].to_vec(),
            Node::Apply(Op::Div, operands) if inference.value(operands[1]).is_some_and(|by| is_plain(1.0 / by)) => {
                vec![operands[0]]
            }
            Node::Apply(Op::Mul, factors) => {
                let coefficient: f64 = factors.iter().filter_map(|&factor| inference.value(factor)).product();
                let rest: Vec<_> =
                    factors.iter().copied().filter(|&factor| inference.value(factor).is_none()).collect();
                if rest.len() == 1 && is_plain(coefficient) { rest } else { Vec::new() }
            }
            Node::Pre(array) | Node::Index(array, _) | Node::Reshape(array, _) | Node::Transpose(array, _) => {
                vec![*array]
            }
            Node::MakeArray(regions) => regions.iter().map(|region| region.value).collect(),
            Node::Faq(faq) if matches!(faq.reduce, Reduce::Sum | Reduce::Max | Reduce::Min) => vec![faq.body],
            Node::Var(variable) => {
                let definitions = self.drafts.definitions(self.store.variables.current(*variable));
                let values = definitions.map(|draft| &self.drafts[draft]).filter(|draft| !draft.is_tendency());
                values.filter_map(|draft| draft.rhs).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Whether a product has a factor of π/180, or a divisor of 180/π, that is declared a pure number.
fn holds_conversion(inference: &mut Inference, id: ExprId) -> bool {
    let graph = &inference.store.graph;
    let mut is_near =
        |id: ExprId, wanted: f64| pure_constant(inference, id).is_some_and(|value| (value / wanted - 1.0).abs() < 1e-3);
    match &graph[id] {
        Node::Apply(Op::Mul, factors) => factors.iter().any(|&factor| is_near(factor, PI / 180.0)),
        Node::Apply(Op::Div, operands) => is_near(operands[1], 180.0 / PI),
        _ => false,
    }
}

/// The value of a constant, or the default of a scalar parameter, whose unit is 1.
fn pure_constant(inference: &mut Inference, id: ExprId) -> Option<f64> {
    inference.unit(id).filter(|unit| unit.agrees_with(&Unit::one()))?;
    let store = inference.store;
    let Node::Var(variable) = store.graph[id] else { return inference.value(id) };
    let variable = &store.variables[variable];
    let default = variable.default.as_ref().filter(|_| variable.kind == VariableKind::Parameter)?;
    if let [value] = default.values[..] { Some(value) } else { None }
}

/// Whether a number is a simple fraction, such as 2 or 3/4, which no conversion to radians is.
fn is_plain(number: f64) -> bool {
    const LARGEST_DENOMINATOR: u8 = 12;
    let is_whole = |number: f64| number.round() != 0.0 && (number - number.round()).abs() < 1e-9;
    (1..=LARGEST_DENOMINATOR).any(|denominator| is_whole(number * f64::from(denominator)))
}
