//! How each node changes with small changes of the inputs: an expression that is linear in those.
//!
//! Bits and table reads are steps, so their derivatives are conventions, which this file states. A probe added at each
//! step shows whether any gradient gets there.

use super::lanes::Lanes;
use super::table::Index;
use super::value::{Values, ZeroSign};
use crate::graph::{Intent, Node, NodeId, Table, Term};
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Extent, UnaryOp, Value};

/// Expressions that are linear in the changes of the inputs and in the probes.
#[derive(Default)]
pub struct Changes {
    /// The change of each node.
    pub nodes: Vec<Expr>,
    /// The probe at each bit.
    pub bits: Vec<Expr>,
    /// The probe at each table read.
    pub reads: Vec<Expr>,
}

impl Changes {
    /// `per_record` is any list that has a number for each record and is not known while compiling.
    pub fn of(lanes: &mut Lanes, values: &mut Values, per_record: Value, takes_differences: Expr) -> Changes {
        let circuit = values.circuit;
        let shape = [Extent::fixed(circuit.nodes.len() as i64), lanes.records];
        let record = lanes.tape.axis(1, lanes.records);
        let anything = lanes.tape.read(per_record, &[record]);
        let unknowns = lanes.define(&shape, Def::Map(anything));
        let none = lanes.number(0.0);
        let changes = Changes::default();
        let mut linearisation = Linearisation { lanes, values, unknowns, takes_differences, none, changes };

        for id in (0..circuit.nodes.len()).map(NodeId) {
            let change = match circuit.intents.as_ref().and_then(|intents| intents.get(&id)) {
                Some(&intent) => linearisation.of_intent(intent),
                None => linearisation.of_node(id),
            };
            linearisation.changes.nodes.push(change);
        }
        linearisation.changes
    }
}

struct Linearisation<'a, 'circuit> {
    lanes: &'a mut Lanes,
    values: &'a mut Values<'circuit>,
    /// Stands for one free variable at each node. No adjoint reads it, so it is never computed.
    unknowns: Value,
    /// The condition that indices take backward differences.
    takes_differences: Expr,
    /// The change of a constant.
    none: Expr,
    changes: Changes,
}

impl Linearisation<'_, '_> {
    fn of_node(&mut self, id: NodeId) -> Expr {
        let circuit = self.values.circuit;
        match circuit.node(id) {
            Node::Input => self.lanes.cell(self.unknowns, id.0),
            Node::Sum { terms, .. } => terms.iter().fold(self.none, |sum, &Term { node, weight }| {
                let weight = self.lanes.number(weight);
                self.plus(sum, weight, node)
            }),
            Node::Gated { value, gate } => self.of_gated(*value, *gate),
            Node::Bit { score } => {
                let probe = self.lanes.cell(self.unknowns, id.0);
                self.changes.bits.push(probe);
                self.add(probe, self.change(*score))
            }
            // A gather stands for the sum of each member times its candidate.
            Node::Gather { base, group, candidates, .. } => {
                let pairs = circuit.members(*group).iter().zip(candidates);
                pairs.fold(self.change(*base), |sum, (&member, &candidate)| self.plus_product(sum, member, candidate))
            }
            Node::Read { index, table } => {
                let probe = self.lanes.cell(self.unknowns, id.0);
                self.changes.reads.push(probe);
                let entry = self.of_entry(*index, table);
                let step = self.step(*index, table);
                let sum = self.add(probe, entry);
                self.plus_where(self.takes_differences, sum, step, *index)
            }
        }
    }

    fn of_intent(&mut self, intent: Intent) -> Expr {
        let values = &self.values.circuit.values;
        match intent {
            Intent::Product(a, b) => self.plus_product(self.none, values[a], values[b]),
            Intent::Select { gate, off, on } => {
                let [gate, off, on] = [gate, off, on].map(|value| values[value]);
                let [share, low, high] = [gate, off, on].map(|node| self.values.of(node));
                let one = self.lanes.number(1.0);
                let rest = self.lanes.tape.binary(BinaryOp::Sub, one, share);
                let swing = self.lanes.tape.binary(BinaryOp::Sub, high, low);
                let sum = self.plus(self.none, rest, off);
                let sum = self.plus(sum, share, on);
                self.plus(sum, swing, gate)
            }
        }
    }

    /// A ReLU has slope 0 at its corner. But without intents, one bare value gated by another is how a file spells a
    /// product, so there the corner takes the slope of the open side.
    fn of_gated(&mut self, value: NodeId, gate: NodeId) -> Expr {
        let circuit = self.values.circuit;
        let is_bare = |node| match circuit.node(node) {
            Node::Sum { bias: 0.0, terms } => matches!(terms[..], [Term { weight: 1.0, .. }]),
            _ => false,
        };
        let is_product = circuit.intents.is_none() && is_bare(value) && is_bare(gate);
        let op = if is_product { CompareOp::Ge } else { CompareOp::Gt };
        let is_open = self.lanes.test(self.values.of(gate), op, 0.0);
        let by_value = self.values.relu(self.lanes, gate, ZeroSign::Unseen);
        let sum = self.plus(self.none, by_value, value);
        self.plus_where(is_open, sum, self.values.of(value), gate)
    }

    /// The change of the entry that is read.
    fn of_entry(&mut self, index: NodeId, table: &Table) -> Expr {
        let index = self.values.as_index(index);
        let entries: Vec<_> = table.entries.iter().map(|&entry| self.change(entry)).collect();
        let entry = index.select(self.lanes, &entries);
        index.zero_outside(self.lanes, table, entry)
    }

    /// The slope of a table read along its index.
    fn step(&mut self, index: NodeId, table: &Table) -> Expr {
        let index = self.values.as_index(index);
        let whole = self.lanes.tape.unary(UnaryOp::Floor, index.expr);
        let earlier = Index { expr: self.lanes.apply(BinaryOp::Sub, whole, 1.0), bounds: None };
        let entry = self.values.look_up(self.lanes, index, table);
        let before = self.values.look_up(self.lanes, earlier, table);
        self.lanes.tape.binary(BinaryOp::Sub, entry, before)
    }

    fn change(&self, node: NodeId) -> Expr {
        self.changes.nodes[node.0]
    }

    fn add(&mut self, a: Expr, b: Expr) -> Expr {
        if a == self.none {
            b
        } else if b == self.none {
            a
        } else {
            self.lanes.tape.binary(BinaryOp::Add, a, b)
        }
    }

    /// `sum` plus `slope` times the change of `node`.
    fn plus(&mut self, sum: Expr, slope: Expr, node: NodeId) -> Expr {
        let always = self.lanes.tape.bool(true);
        self.plus_where(always, sum, slope, node)
    }

    /// The same where a condition holds. Elsewhere nothing passes, not even the infinity that the steep ramps of a
    /// comparison make of a gradient, and that a slope of 0 would turn into NaN.
    fn plus_where(&mut self, condition: Expr, sum: Expr, slope: Expr, node: NodeId) -> Expr {
        let change = self.lanes.tape.select(condition, self.changes.nodes[node.0], self.none);
        if change == self.none || slope == self.none {
            return sum;
        }
        let term = self.lanes.tape.binary(BinaryOp::Mul, slope, change);
        self.add(sum, term)
    }

    /// `sum` plus the change of `a * b`.
    fn plus_product(&mut self, sum: Expr, a: NodeId, b: NodeId) -> Expr {
        let sum = self.plus(sum, self.values.of(b), a);
        self.plus(sum, self.values.of(a), b)
    }
}
