//! A tape whose statements run over records, and expressions in one of those.

use esmc_plan::circuit::MAX_RECORDS;
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Extent, Output, Poly, Port, Rule, Tape, Type, Value, View};

/// A tape under construction.
pub struct Lanes {
    pub tape: Tape,
    rule: Rule,
    pub records: Extent,
    /// The index of the record.
    pub record: Expr,
    /// All inputs, over cells and records.
    pub inputs: Argument,
}

/// An array that a host passes, and that is read in place.
#[derive(Clone, Copy)]
pub struct Argument {
    pub port: Port,
    pub value: Value,
}

impl Argument {
    fn declare(tape: &mut Tape, rule: Rule, name: &str, ty: Type, shape: &[Extent]) -> Self {
        let port = tape.port(name, ty, esmc_tape::cells(shape));
        Argument { port, value: tape.define(rule, shape, Def::Argument(port, View::dense(0.into(), shape))) }
    }
}

/// A buffer that a call fills, and the statements that do so.
pub struct Results {
    pub port: Port,
    pub outputs: Vec<Output>,
}

impl Lanes {
    pub fn new(name: &str, input_count: usize) -> Self {
        let mut tape = Tape::new(name);
        let size = tape.size("records", MAX_RECORDS as i64);
        let records = Extent { max: MAX_RECORDS as i64, size: Some((size, 0)) };
        let rule = tape.rule("circuit", "");
        let record = tape.axis(0, records);
        let shape = [Extent::fixed(input_count as i64), records];
        let inputs = Argument::declare(&mut tape, rule, "inputs", Type::F32, &shape);
        Lanes { tape, rule, records, record, inputs }
    }

    pub fn define(&mut self, shape: &[Extent], def: Def) -> Value {
        self.tape.define(self.rule, shape, def)
    }

    /// A further list that a host passes.
    pub fn argument(&mut self, name: &str, ty: Type, len: Extent) -> Argument {
        Argument::declare(&mut self.tape, self.rule, name, ty, &[len])
    }

    /// A new port, filled with one record of `cells` for each record of inputs.
    pub fn results(&mut self, name: &str, cells: &[Expr]) -> Results {
        let width = Poly::from(cells.len() as i64);
        let port = self.tape.port(name, Type::F32, self.records.poly() * width.clone());
        let mut outputs = Vec::new();
        for (offset, &cell) in (0_i64..).zip(cells) {
            let value = self.define(&[self.records], Def::Map(cell));
            outputs.push(Output { value, port, view: View { offset: offset.into(), strides: vec![width.clone()] } });
        }
        Results { port, outputs }
    }

    /// A cell of this record of a value that has cells and records.
    pub fn cell(&mut self, value: Value, cell: usize) -> Expr {
        let cell = self.tape.int(cell as i64);
        self.tape.read(value, &[cell, self.record])
    }

    pub fn number(&mut self, x: f32) -> Expr {
        self.tape.literal(Type::F32, x.into())
    }

    /// `op(a, literal)`.
    pub fn apply(&mut self, op: BinaryOp, a: Expr, literal: f32) -> Expr {
        let literal = self.literal_beside(a, literal);
        self.tape.binary(op, a, literal)
    }

    /// `a op literal`.
    pub fn test(&mut self, a: Expr, op: CompareOp, literal: f32) -> Expr {
        let literal = self.literal_beside(a, literal);
        self.tape.compare(op, a, literal)
    }

    /// `literal` where the condition holds, else `a`.
    pub fn replace(&mut self, condition: Expr, literal: f32, a: Expr) -> Expr {
        let literal = self.literal_beside(a, literal);
        self.tape.select(condition, literal, a)
    }

    /// `a` held within `low..=high`; a NaN stays.
    pub fn clamp(&mut self, a: Expr, low: f32, high: f32) -> Expr {
        let is_under = self.test(a, CompareOp::Lt, low);
        let a = self.replace(is_under, low, a);
        let is_over = self.test(a, CompareOp::Gt, high);
        self.replace(is_over, high, a)
    }

    fn literal_beside(&mut self, a: Expr, literal: f32) -> Expr {
        self.tape.literal(self.tape.ty(a), literal.into())
    }
}
