//! Follows units through expressions, to turn an angle in degrees into radians where it enters `sin`, `cos` or `tan`.
//!
//! The rules are the format's. In particular a bare number has no known unit, so neither has a product with one:
//! `sin(latitude * 0.01745)` is left as its author converted it.

use super::marker::{Marker, unmarked};
use crate::model::{ExprId, Exprs, Model, Node, Op, Reduce};
use crate::units::Unit;
use rustc_hash::FxHashMap;

/// The unit of each node, where it is known.
pub struct Units(Vec<Option<Unit>>);

impl Units {
    /// `declared` gives the units of a variable.
    pub fn of<'a>(model: &'a Model, declared: impl Fn(crate::model::VarId) -> Option<&'a str>) -> Units {
        let mut parsed = FxHashMap::default();
        let mut parse = |text: &'a str| *parsed.entry(text).or_insert_with(|| Unit::parse(text));
        let mut units = Units(Vec::with_capacity(model.exprs.len()));
        for id in (0..model.exprs.len()).map(ExprId::new) {
            let unit = match &model.exprs[id] {
                Node::Var(variable) => declared(*variable).and_then(&mut parse),
                node => match Marker::of(id, &model.exprs) {
                    Some((Marker::Units(text), _)) => parse(text),
                    Some((_, inner)) => units.get(inner),
                    None => units.derive(node, &model.exprs),
                },
            };
            units.0.push(unit);
        }
        units
    }

    /// What turns the operand of a node into radians, if the node is a circular function and that is not 1.
    pub fn to_radians(&self, node: &Node) -> Option<f64> {
        let Node::Apply(Op::Sin | Op::Cos | Op::Tan, operands) = node else { return None };
        self.get(operands[0])?.factor_to(Unit::RADIAN).filter(|&factor| factor != 1.0)
    }

    fn get(&self, id: ExprId) -> Option<Unit> {
        self.0[id.index()]
    }

    /// The unit of those operands that have one, if they agree.
    fn shared(&self, operands: impl IntoIterator<Item = ExprId>) -> Option<Unit> {
        let mut known = operands.into_iter().filter_map(|operand| self.get(operand));
        known.next().filter(|&first| known.all(|other| other.agrees_with(first)))
    }

    fn derive(&self, node: &Node, exprs: &Exprs) -> Option<Unit> {
        match node {
            Node::Time => Some(Unit::SECOND),
            Node::Derivative(inner) => Some(self.get(*inner)?.over(Unit::SECOND)),
            Node::Pre(array) | Node::Index(array, _) | Node::Reshape(array, _) | Node::Transpose(array, _) => {
                self.get(*array)
            }
            Node::Concat(operands, _) => self.shared(operands.iter().copied()),
            Node::MakeArray(regions) => self.shared(regions.iter().map(|region| region.value)),
            Node::Faq(faq) if matches!(faq.reduce, Reduce::Sum | Reduce::Max | Reduce::Min) && faq.key.is_none() => {
                self.get(faq.body)
            }
            Node::Apply(op, operands) => self.apply(*op, operands, exprs),
            _ => None,
        }
    }

    fn apply(&self, op: Op, operands: &[ExprId], exprs: &Exprs) -> Option<Unit> {
        let first = self.get(operands[0]);
        match op {
            Op::Add | Op::Sub | Op::Neg | Op::Min | Op::Max | Op::Abs => self.shared(operands.iter().copied()),
            Op::IfElse => self.shared(operands[1..].iter().copied()),
            Op::Mul => operands.iter().try_fold(Unit::ONE, |product, &operand| Some(product.times(self.get(operand)?))),
            Op::Div => Some(first?.over(self.get(operands[1])?)),
            Op::Pow => Some(first?.power(constant(operands[1], exprs, 0)?)),
            Op::Sqrt => Some(first?.power(0.5)),
            Op::Asin | Op::Acos | Op::Atan | Op::Atan2 => Some(Unit::RADIAN),
            Op::Sign | Op::Floor | Op::Ceil => None,
            _ => Some(Unit::ONE),
        }
    }
}

/// The value of an exponent that is a number or a simple fraction.
fn constant(id: ExprId, exprs: &Exprs, depth: usize) -> Option<f64> {
    let operand = |id| if depth < 3 { constant(id, exprs, depth + 1) } else { None };
    match &exprs[unmarked(id, exprs)] {
        Node::Number(number) => Some(number.0),
        Node::Apply(Op::Neg, operands) => Some(-operand(operands[0])?),
        Node::Apply(Op::Div, operands) => Some(operand(operands[0])? / operand(operands[1])?),
        _ => None,
    }
}
