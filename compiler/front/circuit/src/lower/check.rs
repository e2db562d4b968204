//! The condition that a record is in the circuit's domain.
//!
//! It only says yes or no. [`Domain::check`] then finds the cell and the cause.

use super::lanes::Lanes;
use esmc_plan::circuit::{CellRule, Domain};
use esmc_tape::{BinaryOp, CompareOp, Expr, UnaryOp};

pub fn record_is_valid(lanes: &mut Lanes, domain: &Domain, cells: &[Expr]) -> Expr {
    let always = lanes.tape.bool(true);
    let mut is_valid = always;
    let mut are_in_use: Vec<Expr> = Vec::new();
    for (rule, &x) in domain.cells.iter().zip(cells) {
        // A field of a variant is in use if its tag is, and selects it. Otherwise it must be 0.
        let is_in_use = rule.variant.map_or(always, |variant| {
            let is_selected = lanes.test(cells[variant.tag], CompareOp::Eq, variant.value);
            lanes.tape.and(are_in_use[variant.tag], is_selected)
        });
        are_in_use.push(is_in_use);

        let is_admitted = admits(lanes, rule, x);
        let is_zero = lanes.test(x, CompareOp::Eq, 0.0);
        let is_right = lanes.tape.select(is_in_use, is_admitted, is_zero);
        is_valid = lanes.tape.and(is_valid, is_right);
    }
    is_valid
}

fn admits(lanes: &mut Lanes, rule: &CellRule, x: Expr) -> Expr {
    let is_whole_range =
        rule.step == Some(1.0) && rule.low <= rule.high && rule.admits(rule.low) && rule.admits(rule.high);
    match &rule.values {
        Some(values) => is_among(lanes, x, values.iter().copied().filter(|&value| rule.admits(value))),
        None if is_whole_range && rule.high - rule.low <= 1.0 => is_among(lanes, x, [rule.low, rule.high]),
        None if is_whole_range => {
            let whole = lanes.tape.unary(UnaryOp::Floor, x);
            let nearest = lanes.clamp(whole, rule.low, rule.high);
            lanes.tape.compare(CompareOp::Eq, nearest, x)
        }
        None => {
            let reaches_low = lanes.test(x, CompareOp::Ge, rule.low);
            let stays_below_high = lanes.test(x, CompareOp::Le, rule.high);
            let is_inside = lanes.tape.and(reaches_low, stays_below_high);
            let is_on_grid = rule.step.map_or(is_inside, |step| is_multiple(lanes, x, step));
            lanes.tape.and(is_inside, is_on_grid)
        }
    }
}

fn is_among(lanes: &mut Lanes, x: Expr, values: impl IntoIterator<Item = f32>) -> Expr {
    let mut is_found = lanes.tape.bool(false);
    for value in values {
        let is_equal = lanes.test(x, CompareOp::Eq, value);
        is_found = lanes.tape.binary(BinaryOp::Or, is_found, is_equal);
    }
    is_found
}

fn is_multiple(lanes: &mut Lanes, x: Expr, step: f32) -> Expr {
    let steps = lanes.apply(BinaryOp::Div, x, step);
    let whole = lanes.tape.unary(UnaryOp::Floor, steps);
    // A coarse step can make the quotient underflow, and a fine one can make it overflow.
    if step > 1.0 {
        let on_grid = lanes.apply(BinaryOp::Mul, whole, step);
        lanes.tape.compare(CompareOp::Eq, on_grid, x)
    } else {
        lanes.tape.compare(CompareOp::Eq, whole, steps)
    }
}
