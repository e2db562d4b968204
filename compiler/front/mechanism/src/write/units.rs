//! Gives rates the units that their reactions imply, where the source states none.

use crate::expr::{Expr, Kind, Op, VariableId};
use crate::mechanism::{Mechanism, Role, Variable};
use crate::usage::{Usage, Use};
use std::collections::HashMap;

pub fn settle_units(mechanism: &mut Mechanism) {
    // An input that is nothing but the rate constant of reactions of one order has the units of that.
    let usage = Usage::of(mechanism);
    let mut orders: HashMap<VariableId, Option<usize>> = HashMap::new();
    for reaction in &mechanism.reactions {
        if let Some(id) = reaction.rate.as_variable().filter(|&id| usage.variable(id) == Use::Direct) {
            let order = orders.entry(id).or_insert(Some(reaction.order()));
            *order = order.filter(|&order| order == reaction.order());
        }
    }
    for (id, order) in orders {
        if matches!(mechanism[id].role, Role::Parameter(_)) && mechanism[id].units.is_none() {
            mechanism[id].units = order.map(|order| mechanism.units.rate_constant(order));
        }
    }

    // One rate with units is enough to tell that time is in seconds, which a coupling to another model must know.
    let has_units =
        |rate: &Expr| rate.number().is_some() || rate.as_variable().is_some_and(|id| mechanism[id].units.is_some());
    if !mechanism.reactions.iter().any(|reaction| has_units(&reaction.rate)) {
        let first = &mechanism.reactions[0];
        let rate = first.rate.clone();
        let value = if is_pure_number(&rate, mechanism) { 1.0 * rate } else { rate };
        let constant = Variable::new("k_first", Role::Defined(value))
            .in_units(mechanism.units.rate_constant(first.order()))
            .described(format!("The rate constant of {}", first.equation));
        mechanism.reactions[0].rate = mechanism.define(constant);
    }
}

/// Whether the format takes a formula for a pure number, as it does `exp(x)`. It gives no unit to `2 * exp(x)`.
pub fn is_pure_number(expr: &Expr, mechanism: &Mechanism) -> bool {
    is_pure_within(expr, &[], mechanism)
}

/// `arguments` says the same of the arguments of the law that the formula is in.
fn is_pure_within(expr: &Expr, arguments: &[bool], mechanism: &Mechanism) -> bool {
    let mut operands = expr.kind().operands().iter().map(|operand| is_pure_within(operand, arguments, mechanism));
    match *expr.kind() {
        Kind::Number(_) | Kind::Variable(_) | Kind::Time | Kind::Apply(Op::Floor | Op::Ceil, _) => false,
        Kind::Parameter(position) => arguments[position],
        Kind::Call(law, _) => is_pure_within(&mechanism.laws[law.0].body, &operands.collect::<Vec<_>>(), mechanism),
        Kind::Apply(Op::Mul | Op::Div, _) => operands.all(|is_pure| is_pure),
        Kind::Apply(Op::Pow | Op::Sqrt | Op::Neg | Op::Abs, _) => operands.next() == Some(true),
        Kind::Apply(Op::Add | Op::Sub | Op::Min | Op::Max, _) => operands.any(|is_pure| is_pure),
        Kind::Apply(Op::IfElse, _) => operands.skip(1).any(|is_pure| is_pure),
        Kind::Apply(..) => true,
    }
}
