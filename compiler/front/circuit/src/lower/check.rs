//! The condition that a record is in the circuit's domain.
//!
//! It only says yes or no. [`Domain::check`](esmc_plan::circuit::Domain::check) then finds the cell and the cause.

use super::Lowering;
use crate::graph::NodeId;
use esmc_plan::circuit::CellRule;
use esmc_tape::{BinaryOp, CompareOp, Expr, UnaryOp};

impl Lowering<'_> {
    pub(super) fn record_is_valid(&mut self) -> Expr {
        let always = self.tape.bool(true);
        let (mut valid, mut cells) = (always, Vec::<(Expr, Expr)>::new());
        for (number, rule) in self.circuit.domain.cells.iter().enumerate() {
            let x = self.expr(NodeId(number));
            let in_use = rule.variant.map_or(always, |variant| {
                let (tag, tag_in_use) = cells[variant.tag];
                let selected = self.test(tag, CompareOp::Eq, variant.value);
                self.tape.and(tag_in_use, selected)
            });
            cells.push((x, in_use));
            let (admitted, zero) = (self.admits(rule, x), self.test(x, CompareOp::Eq, 0.0));
            let ok = self.tape.select(in_use, admitted, zero);
            valid = self.tape.and(valid, ok);
        }
        valid
    }

    fn admits(&mut self, rule: &CellRule, x: Expr) -> Expr {
        let is_whole_range =
            rule.step == Some(1.0) && rule.low <= rule.high && rule.admits(rule.low) && rule.admits(rule.high);
        match &rule.values {
            Some(values) => self.is_among(x, values.iter().copied().filter(|&value| rule.admits(value))),
            None if is_whole_range && rule.high - rule.low <= 1.0 => {
                self.is_among(x, [rule.low, rule.high].into_iter())
            }
            None if is_whole_range => {
                let whole = self.tape.unary(UnaryOp::Floor, x);
                let nearest = self.clamp(whole, rule.low, rule.high);
                self.tape.compare(CompareOp::Eq, nearest, x)
            }
            None => {
                let (low, high) = (self.test(x, CompareOp::Ge, rule.low), self.test(x, CompareOp::Le, rule.high));
                let inside = self.tape.and(low, high);
                let on_grid = rule.step.map_or(inside, |step| self.is_multiple(x, step));
                self.tape.and(inside, on_grid)
            }
        }
    }

    fn is_among(&mut self, x: Expr, values: impl Iterator<Item = f32>) -> Expr {
        let never = self.tape.bool(false);
        values.fold(never, |found, value| {
            let equal = self.test(x, CompareOp::Eq, value);
            self.tape.binary(BinaryOp::Or, found, equal)
        })
    }

    fn is_multiple(&mut self, x: Expr, step: f32) -> Expr {
        let steps = self.apply(BinaryOp::Div, x, step);
        let whole = self.tape.unary(UnaryOp::Floor, steps);
        // A coarse step can make the quotient underflow, and a fine one can make it overflow.
        let (a, b) = if step > 1.0 { (self.apply(BinaryOp::Mul, whole, step), x) } else { (whole, steps) };
        self.tape.compare(CompareOp::Eq, a, b)
    }
}
