//! The gradient of one output with respect to every input, for each record.
//!
//! Bits and table reads are steps, so their derivatives are conventions. This file states them by writing down how
//! each node changes with small changes of the inputs: an expression that is linear in those. The tape's reverse mode
//! then transposes it. A probe added at each step shows whether any gradient gets there.
//!
//! The output and the conventions are arguments, so one kernel serves them all.

use super::Lowering;
use super::table::Index;
use crate::graph::{Intent, Node, NodeId, Table};
use esmc_plan::Call;
use esmc_plan::circuit::{BitRule, IndexRule, Verdict};
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Extent, Type, UnaryOp, Value, View};

impl Lowering<'_> {
    pub(super) fn add_gradient(&mut self, valid: Expr) {
        let mut argument = |name, ty, extent: Extent| {
            let port = self.tape.port(name, ty, extent.poly());
            (port, self.tape.define(self.rule, &[extent], Def::Argument(port, View::dense(0.into(), &[extent]))))
        };
        let (weights_port, weights) = argument("weights", Type::F32, self.records);
        let (settings_port, settings) = argument("settings", Type::F64, Extent::fixed(3));
        let [output, bit_rule, index_rule] = [0, 1, 2].map(|at| {
            let at = self.tape.int(at);
            self.tape.read(settings, &[at])
        });
        let differences = self.test(index_rule, CompareOp::Eq, f32::from(IndexRule::BackwardDifference as u8));
        let changes = Linearisation::new(self, weights, differences).finish();

        let (weight, zero) = (self.tape.read(weights, &[self.record]), self.number(0.0));
        let seed = |(number, node): (usize, &NodeId)| {
            let number = self.tape.float(number as f64);
            let is_chosen = self.tape.compare(CompareOp::Eq, output, number);
            (changes.nodes[node.0], self.tape.select(is_chosen, weight, zero))
        };
        let seeds: Vec<_> = self.circuit.outputs.iter().enumerate().map(seed).collect();
        let inputs = &changes.nodes[..self.circuit.input_count()];
        let adjoints = esmc_derive::adjoints(&mut self.tape, &seeds, &[inputs, &changes.bits, &changes.reads].concat());
        let (slopes, probes) = adjoints.split_at(inputs.len());
        let (bits, reads) = probes.split_at(changes.bits.len());

        let bits_pass = self.passes(bits, bit_rule, BitRule::Refuse as u8);
        let reads_pass = self.passes(reads, index_rule, IndexRule::Refuse as u8);
        let demands =
            [(valid, Verdict::Invalid), (bits_pass, Verdict::ReachesBit), (reads_pass, Verdict::ReachesIndex)];
        self.add_call(Call::Gradient, vec![self.port, weights_port, settings_port], ("slopes", slopes), &demands);
    }

    /// The condition that `rule` does not refuse, or that all these adjoints are zero.
    fn passes(&mut self, adjoints: &[Expr], rule: Expr, refuse: u8) -> Expr {
        let always = self.tape.bool(true);
        let unreached = adjoints.iter().fold(always, |all, &adjoint| {
            let is_zero = self.test(adjoint, CompareOp::Eq, 0.0);
            self.tape.and(all, is_zero)
        });
        let allowed = self.test(rule, CompareOp::Ne, refuse.into());
        self.tape.binary(BinaryOp::Or, allowed, unreached)
    }
}

/// Expressions that are linear in the changes of the inputs and in the probes.
#[derive(Default)]
struct Changes {
    /// The change of each node.
    nodes: Vec<Expr>,
    /// The probe at each bit.
    bits: Vec<Expr>,
    /// The probe at each table read.
    reads: Vec<Expr>,
}

struct Linearisation<'a, 'circuit> {
    lowering: &'a mut Lowering<'circuit>,
    /// Stands for one free variable at each node. No adjoint reads it, so it is never computed.
    unknowns: Value,
    /// The condition that indices take backward differences.
    differences: Expr,
    /// The change of a constant.
    none: Expr,
    changes: Changes,
}

impl<'a, 'circuit> Linearisation<'a, 'circuit> {
    fn new(lowering: &'a mut Lowering<'circuit>, weights: Value, differences: Expr) -> Self {
        let shape = [Extent::fixed(lowering.exprs.len() as i64), lowering.records];
        let record = lowering.tape.axis(1, lowering.records);
        let anything = lowering.tape.read(weights, &[record]);
        let unknowns = lowering.tape.define(lowering.rule, &shape, Def::Map(anything));
        Linearisation { unknowns, differences, none: lowering.number(0.0), lowering, changes: Changes::default() }
    }

    fn finish(mut self) -> Changes {
        for id in (0..self.lowering.exprs.len()).map(NodeId) {
            let change = match self.lowering.circuit.intents.as_ref().and_then(|intents| intents.get(&id)) {
                Some(&intent) => self.of_intent(intent),
                None => self.of_node(id),
            };
            self.changes.nodes.push(change);
        }
        self.changes
    }

    fn of_node(&mut self, id: NodeId) -> Expr {
        let circuit = self.lowering.circuit;
        match circuit.node(id) {
            Node::Input => self.lowering.cell(self.unknowns, id.0),
            Node::Sum { terms, .. } => terms.iter().fold(self.none, |sum, &(node, weight)| {
                let weight = self.lowering.number(weight);
                self.plus(sum, weight, node)
            }),
            Node::Gated { value, gate } => self.of_gated(*value, *gate),
            Node::Bit { score } => {
                let probe = self.lowering.cell(self.unknowns, id.0);
                self.changes.bits.push(probe);
                self.add(probe, self.change(*score))
            }
            // A gather stands for the sum of each member times its candidate.
            Node::Gather { base, group, candidates, .. } => {
                let pairs = circuit.members(*group).iter().zip(candidates);
                pairs.fold(self.change(*base), |sum, (&member, &candidate)| self.plus_product(sum, member, candidate))
            }
            Node::Read { index, table } => {
                let probe = self.lowering.cell(self.unknowns, id.0);
                self.changes.reads.push(probe);
                let (entry, step) = (self.of_entry(*index, table), self.step(*index, table));
                let sum = self.add(probe, entry);
                self.plus_where(self.differences, sum, step, *index)
            }
        }
    }

    fn of_intent(&mut self, intent: Intent) -> Expr {
        let values = &self.lowering.circuit.values;
        match intent {
            Intent::Product(a, b) => self.plus_product(self.none, values[a], values[b]),
            Intent::Select { gate, off, on } => {
                let [gate, off, on] = [gate, off, on].map(|value| values[value]);
                let [share, low, high] = [gate, off, on].map(|node| self.lowering.expr(node));
                let one = self.lowering.number(1.0);
                let rest = self.lowering.tape.binary(BinaryOp::Sub, one, share);
                let swing = self.lowering.tape.binary(BinaryOp::Sub, high, low);
                let parts = [(rest, off), (share, on), (swing, gate)];
                parts.into_iter().fold(self.none, |sum, (slope, node)| self.plus(sum, slope, node))
            }
        }
    }

    /// A ReLU has slope 0 at its corner. But without intents, one bare value gated by another is how a file spells a
    /// product, so there the corner takes the slope of the open side.
    fn of_gated(&mut self, value: NodeId, gate: NodeId) -> Expr {
        let circuit = self.lowering.circuit;
        let is_bare =
            |node| matches!(circuit.node(node), Node::Sum { bias: 0.0, terms } if matches!(terms[..], [(_, 1.0)]));
        let is_product = circuit.intents.is_none() && is_bare(value) && is_bare(gate);
        let op = if is_product { CompareOp::Ge } else { CompareOp::Gt };
        let open = self.lowering.test(self.lowering.expr(gate), op, 0.0);
        let by_value = self.lowering.relu(gate, false);
        let sum = self.plus(self.none, by_value, value);
        self.plus_where(open, sum, self.lowering.expr(value), gate)
    }

    /// The change of the entry that is read.
    fn of_entry(&mut self, index: NodeId, table: &Table) -> Expr {
        let index = self.lowering.index(index);
        let entries: Vec<_> = table.entries.iter().map(|&entry| self.change(entry)).collect();
        let entry = self.lowering.select_among(index.expr, &entries, index.reach(entries.len()));
        self.lowering.zero_outside(index, table, entry)
    }

    /// The slope of a table read along its index.
    fn step(&mut self, index: NodeId, table: &Table) -> Expr {
        let lowering = &mut *self.lowering;
        let index = lowering.index(index);
        let whole = lowering.tape.unary(UnaryOp::Floor, index.expr);
        let earlier = Index { expr: lowering.apply(BinaryOp::Sub, whole, 1.0), bounds: None };
        let (entry, before) = (lowering.look_up(index, table), lowering.look_up(earlier, table));
        lowering.tape.binary(BinaryOp::Sub, entry, before)
    }

    fn change(&self, node: NodeId) -> Expr {
        self.changes.nodes[node.0]
    }

    fn add(&mut self, a: Expr, b: Expr) -> Expr {
        match (a == self.none, b == self.none) {
            (true, _) => b,
            (_, true) => a,
            _ => self.lowering.tape.binary(BinaryOp::Add, a, b),
        }
    }

    /// `sum` plus `slope` times the change of `node`.
    fn plus(&mut self, sum: Expr, slope: Expr, node: NodeId) -> Expr {
        let always = self.lowering.tape.bool(true);
        self.plus_where(always, sum, slope, node)
    }

    /// The same where a condition holds. Elsewhere nothing passes, not even the infinity that the steep ramps of a
    /// comparison make of a gradient, and that a slope of 0 would turn into NaN.
    fn plus_where(&mut self, condition: Expr, sum: Expr, slope: Expr, node: NodeId) -> Expr {
        let change = self.lowering.tape.select(condition, self.changes.nodes[node.0], self.none);
        if change == self.none || slope == self.none {
            return sum;
        }
        let term = self.lowering.tape.binary(BinaryOp::Mul, slope, change);
        self.add(sum, term)
    }

    /// `sum` plus the change of `a * b`.
    fn plus_product(&mut self, sum: Expr, a: NodeId, b: NodeId) -> Expr {
        let sum = self.plus(sum, self.lowering.expr(b), a);
        self.plus(sum, self.lowering.expr(a), b)
    }
}
