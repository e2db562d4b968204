//! The functions of the closed registry, function tables and geometry.

mod calendar;
mod envelope;
mod polygon;
mod table;

use crate::context::{Lowered, Lowerer};
use crate::place::At;
use esmc_model::{ExprId, Function};
use esmc_tape::{Expr, Type};

impl Lowerer<'_> {
    pub fn function(&mut self, id: ExprId, function: Function, operands: &[ExprId], at: At) -> Lowered<Expr> {
        match function {
            Function::SearchSorted => self.search_sorted(id, operands[1], operands[0], at),
            Function::Linear => self.interpolate(id, operands[0], &operands[1..2], &operands[2..], at),
            Function::Bilinear => self.interpolate(id, operands[0], &operands[1..3], &operands[3..], at),
            field => {
                let seconds = self.exact(operands[0], at)?;
                let seconds = self.tape.convert(Type::F64, seconds);
                let value = calendar::field(&mut self.tape, field, seconds);
                Ok(self.tape.convert(at.ty, value))
            }
        }
    }
}
