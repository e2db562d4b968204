//! Finds the values through which a model sees the time more coarsely than it is given.
//!
//! `1.7e9 + t` moves in steps of 2.4e-7 however small `t` is, and a binary32 `t` of 1.7e9 in steps of 128.

use crate::enclose::{Encloser, Follows};
use crate::layout::Clock;
use crate::number::Number;
use esmc_tape::{BinaryOp, Cadence, Def, Expr, Node, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;

/// A clock at one time.
pub struct Reading<'t> {
    pub clock: Clock,
    pub value: Number<'t>,
    /// The size of its slope.
    pub pace: Number<'t>,
}

/// The slopes of the scalars that are linear in the time.
#[derive(Default)]
struct Paces<'t> {
    values: FxHashMap<Value, Number<'t>>,
    exprs: FxHashMap<Expr, Option<Number<'t>>>,
}

/// The clocks in some values, which are in order and include all that they read.
pub fn find<'t>(encloser: &mut Encloser<'t>, values: &[Value]) -> Vec<Reading<'t>> {
    let builder = encloser.builder;
    let mut paces = Paces::default();
    let mut clocks = Vec::new();
    for &value in values.iter().filter(|&&value| builder.statement(value).cadence == Cadence::Continuous) {
        let statement = builder.statement(value);
        if encloser.is_time(value) {
            paces.values.insert(value, builder.constant(1.0));
        }
        let new = builder.tape().postorder_where(&statement.def.roots(), |expr| !paces.exprs.contains_key(&expr));
        for expr in new {
            let facts = builder.facts(expr);
            let is_scalar = facts.levels == 0 && !facts.prior && facts.ty.is_float();
            let pace =
                (is_scalar && encloser.follows(expr) == Follows::Time).then(|| paces.of(encloser, expr)).flatten();
            paces.exprs.insert(expr, pace);
            let is_single = facts.ty == Type::F32;
            let is_offset = matches!(builder.node(expr), Node::Binary(BinaryOp::Add | BinaryOp::Sub, ..));
            if let Some(pace) = pace.filter(|_| is_single || is_offset) {
                clocks.push(Reading {
                    clock: Clock { rule: statement.rule, is_single },
                    value: builder.number(expr),
                    pace,
                });
            }
        }
        if let Def::Map(body) = statement.def
            && let Some(pace) = paces.exprs[&body]
        {
            paces.values.insert(value, pace);
        }
    }
    clocks
}

impl<'t> Paces<'t> {
    /// The pace of an expression whose operands have been seen, if it is linear in the time.
    fn of(&self, encloser: &mut Encloser<'t>, expr: Expr) -> Option<Number<'t>> {
        let builder = encloser.builder;
        let mut is_steady = |operand| encloser.follows(operand) == Follows::Nothing;
        let pace = |operand| self.exprs[&operand];
        match builder.node(expr) {
            Node::Read(value, _) => self.values.get(&value).copied(),
            Node::Convert(_, operand) | Node::Unary(UnaryOp::Neg, operand) => pace(operand),
            Node::Binary(BinaryOp::Add | BinaryOp::Sub, left, right) if is_steady(left) => pace(right),
            Node::Binary(BinaryOp::Add | BinaryOp::Sub, left, right) if is_steady(right) => pace(left),
            Node::Binary(BinaryOp::Mul, left, right) if is_steady(left) => {
                Some(pace(right)? * builder.number(left).abs())
            }
            Node::Binary(BinaryOp::Mul, left, right) if is_steady(right) => {
                Some(pace(left)? * builder.number(right).abs())
            }
            Node::Binary(BinaryOp::Div, left, right) if is_steady(right) => {
                Some(pace(left)? / builder.number(right).abs())
            }
            _ => None,
        }
    }
}
