//! Lowers a circuit to a tape whose statements run over records.
//!
//! The calls are named in [`esmc_plan::circuit`]. Both read the records in place, and give a verdict on each.

mod check;
mod gradient;
mod table;
mod value;

use crate::bounds::Analysis;
use crate::graph::{Circuit, NodeId};
use esmc_plan::Call;
use esmc_plan::circuit::{MAX_RECORDS, Verdict};
use esmc_tape::{
    BinaryOp, CompareOp, Def, Entry, Expr, Extent, Output, Poly, Port, Rule, Signature, Tape, Type, Value, View,
};
use rustc_hash::FxHashMap;

/// What a circuit's tape offers.
#[derive(Clone, Copy, Debug)]
pub struct Calls {
    /// Whether it computes the outputs.
    pub run: bool,
    /// Whether it computes gradients.
    pub gradient: bool,
    /// Whether it checks its inputs. If not, an invalid record gives numbers that mean nothing.
    pub check: bool,
}

/// The tape of a circuit.
pub fn lower(circuit: &Circuit, name: &str, calls: Calls) -> Tape {
    let mut lowering = Lowering::new(circuit, name);
    lowering.compute_nodes();
    let valid = if calls.check { lowering.record_is_valid() } else { lowering.tape.bool(true) };
    if calls.run {
        let cells: Vec<_> = circuit.outputs.iter().map(|&node| lowering.expr(node)).collect();
        lowering.add_call(Call::Run, vec![lowering.port], ("outputs", &cells), &[(valid, Verdict::Invalid)]);
    }
    if calls.gradient {
        lowering.add_gradient(valid);
    }
    lowering.tape
}

struct Lowering<'a> {
    circuit: &'a Circuit,
    bounds: Analysis,
    tape: Tape,
    rule: Rule,
    records: Extent,
    /// The index of the record.
    record: Expr,
    /// The port of the inputs.
    port: Port,
    /// All inputs, over cells and records.
    inputs: Value,
    /// The expression of each node so far.
    exprs: Vec<Expr>,
    /// The position and the mass of each group so far.
    groups: Vec<table::Group>,
    /// The literal arrays of tables, by their entries.
    tables: FxHashMap<Vec<NodeId>, table::Stored>,
}

impl<'a> Lowering<'a> {
    fn new(circuit: &'a Circuit, name: &str) -> Self {
        let mut tape = Tape::new(name);
        let size = tape.size("records", MAX_RECORDS as i64);
        let records = Extent { max: MAX_RECORDS as i64, size: Some((size, 0)) };
        let (rule, record) = (tape.rule("circuit", ""), tape.axis(0, records));
        let shape = [Extent::fixed(circuit.input_count() as i64), records];
        let port = tape.port("inputs", Type::F32, esmc_tape::cells(&shape));
        let inputs = tape.define(rule, &shape, Def::Argument(port, View::dense(0.into(), &shape)));
        let (bounds, exprs, groups, tables) = (Analysis::new(circuit), Vec::new(), Vec::new(), FxHashMap::default());
        Lowering { circuit, bounds, tape, rule, records, record, port, inputs, exprs, groups, tables }
    }

    /// Adds a call that writes a record of `cells` for each record that it reads, and the verdict of the first of
    /// `demands` that does not hold.
    fn add_call(
        &mut self,
        call: Call,
        arguments: Vec<Port>,
        (result, cells): (&str, &[Expr]),
        demands: &[(Expr, Verdict)],
    ) {
        let sound = self.number(Verdict::Sound.code());
        let verdict = demands.iter().rev().fold(sound, |otherwise, &(holds, verdict)| {
            let verdict = self.number(verdict.code());
            self.tape.select(holds, otherwise, verdict)
        });
        let (verdicts, mut outputs) = self.results("verdicts", &[verdict]);
        let (port, cells) = self.results(result, cells);
        outputs.extend(cells);
        let signature = Signature { call, arguments, results: vec![port, verdicts] };
        self.tape.add_entry(signature, Entry { outputs, hot: true, ..Entry::default() });
    }

    /// A new port, and the statements that fill it with records of `cells`.
    fn results(&mut self, name: &str, cells: &[Expr]) -> (Port, Vec<Output>) {
        let width = Poly::from(cells.len() as i64);
        let port = self.tape.port(name, Type::F32, self.records.poly() * width.clone());
        let output = |(offset, &cell): (i64, &Expr)| Output {
            value: self.tape.define(self.rule, &[self.records], Def::Map(cell)),
            port,
            view: View { offset: offset.into(), strides: vec![width.clone()] },
        };
        (port, (0..).zip(cells).map(output).collect())
    }

    fn expr(&self, node: NodeId) -> Expr {
        self.exprs[node.0]
    }

    /// A cell of this record of a value that has cells and records.
    fn cell(&mut self, value: Value, cell: usize) -> Expr {
        let cell = self.tape.int(cell as i64);
        self.tape.read(value, &[cell, self.record])
    }

    fn number(&mut self, x: f32) -> Expr {
        self.tape.literal(Type::F32, x.into())
    }

    /// `op(a, literal)`.
    fn apply(&mut self, op: BinaryOp, a: Expr, literal: f32) -> Expr {
        let literal = self.tape.literal(self.tape.ty(a), literal.into());
        self.tape.binary(op, a, literal)
    }

    /// `a op literal`.
    fn test(&mut self, a: Expr, op: CompareOp, literal: f32) -> Expr {
        let literal = self.tape.literal(self.tape.ty(a), literal.into());
        self.tape.compare(op, a, literal)
    }

    /// `literal` where the condition holds, else `a`.
    fn replace(&mut self, condition: Expr, literal: f32, a: Expr) -> Expr {
        let literal = self.tape.literal(self.tape.ty(a), literal.into());
        self.tape.select(condition, literal, a)
    }

    /// `a` held within `low..=high`; a NaN stays.
    fn clamp(&mut self, a: Expr, low: f32, high: f32) -> Expr {
        let under = self.test(a, CompareOp::Lt, low);
        let a = self.replace(under, low, a);
        let over = self.test(a, CompareOp::Gt, high);
        self.replace(over, high, a)
    }
}
