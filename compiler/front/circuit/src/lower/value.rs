//! The expression of each node, with the circuit's own order and rounding.
//!
//! Three shortcuts leave the outputs' bits alone. A product that cannot round is fused into its sum. A ReLU or a node
//! that its bounds decide is dropped. And the sign of a zero is left open where no output can show it, which saves
//! the addition of most biases.

use super::lanes::Lanes;
use super::table::{Index, Tables};
use crate::bounds::NodeBounds;
use crate::graph::{BIT_ROUNDER, Circuit, GroupId, MAX_WHOLE, Node, NodeId, Table, Term};
use esmc_tape::{BinaryOp, CompareOp, Expr, Type};

/// Whether the sign of a zero must be the circuit's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ZeroSign {
    Seen,
    Unseen,
}

/// The expression of every node.
pub struct Values<'a> {
    pub circuit: &'a Circuit,
    bounds: NodeBounds,
    nodes: Vec<Expr>,
    /// The one-hot groups that have been read so far, and all before them.
    groups: Vec<OneHot>,
    tables: Tables,
}

/// What a gather needs of a one-hot group.
#[derive(Clone, Copy)]
struct OneHot {
    position: Index,
    mass: Expr,
}

impl<'a> Values<'a> {
    pub fn compute(lanes: &mut Lanes, circuit: &'a Circuit) -> Self {
        let mut values = Values {
            circuit,
            bounds: NodeBounds::infer(circuit),
            nodes: Vec::with_capacity(circuit.nodes.len()),
            groups: Vec::new(),
            tables: Tables::new(circuit.input_count()),
        };
        for (number, zero_sign) in zero_signs(circuit).into_iter().enumerate() {
            let expr = values.compute_node(lanes, NodeId(number), zero_sign);
            values.nodes.push(expr);
        }
        values
    }

    pub fn of(&self, node: NodeId) -> Expr {
        self.nodes[node.0]
    }

    /// The cells of the record.
    pub fn inputs(&self) -> &[Expr] {
        &self.nodes[..self.circuit.input_count()]
    }

    pub fn as_index(&self, node: NodeId) -> Index {
        Index { expr: self.of(node), bounds: self.bounds.of(node) }
    }

    pub fn look_up(&mut self, lanes: &mut Lanes, index: Index, table: &Table) -> Expr {
        self.tables.look_up(lanes, &self.nodes, index, table)
    }

    fn compute_node(&mut self, lanes: &mut Lanes, id: NodeId, zero_sign: ZeroSign) -> Expr {
        let is_free_sign = zero_sign == ZeroSign::Unseen;
        let only_value = self.bounds.of(id).filter(|bounds| bounds.low == bounds.high).map(|bounds| bounds.low);
        match self.circuit.node(id) {
            Node::Input => lanes.cell(lanes.inputs.value, id.0),
            _ if let Some(x) = only_value.filter(|&x| x != 0.0 || is_free_sign) => lanes.number(x),
            // Adding -0 changes nothing, so the builder drops it.
            Node::Sum { bias, terms } => {
                self.sum(lanes, if *bias == 0.0 && is_free_sign { -0.0 } else { *bias }, terms)
            }
            Node::Gated { value, gate } => {
                let slope = self.relu(lanes, *gate, zero_sign);
                lanes.tape.binary(BinaryOp::Mul, self.of(*value), slope)
            }
            Node::Bit { score } => {
                let rounded = lanes.apply(BinaryOp::Add, self.of(*score), BIT_ROUNDER);
                lanes.apply(BinaryOp::Sub, rounded, BIT_ROUNDER)
            }
            Node::Gather { base, group, masked, candidates } => {
                let group = self.one_hot(lanes, *group);
                let mut chosen = self.tables.choose(lanes, &self.nodes, group.position, candidates);
                if *masked {
                    chosen = lanes.tape.binary(BinaryOp::Mul, group.mass, chosen);
                }
                lanes.tape.binary(BinaryOp::Add, self.of(*base), chosen)
            }
            Node::Read { index, table } => self.look_up(lanes, self.as_index(*index), table),
        }
    }

    fn sum(&self, lanes: &mut Lanes, bias: f32, terms: &[Term]) -> Expr {
        let mut sum = lanes.number(bias);
        let nothing = lanes.number(-0.0);
        for &Term { node, weight } in terms {
            let is_exact = self.bounds.of(node).is_some_and(|bounds| bounds.scales_exactly(weight));
            let factor = lanes.number(weight);
            // There is nothing to fuse if the product or the sum will be dropped.
            sum = if is_exact && weight.abs() != 1.0 && sum != nothing {
                lanes.tape.make(esmc_tape::Node::Fma(self.of(node), factor, sum))
            } else {
                let product = lanes.tape.binary(BinaryOp::Mul, self.of(node), factor);
                lanes.tape.binary(BinaryOp::Add, sum, product)
            };
        }
        sum
    }

    /// All but the last form is one instruction on x86-64.
    pub fn relu(&self, lanes: &mut Lanes, gate: NodeId, zero_sign: ZeroSign) -> Expr {
        let x = self.of(gate);
        match self.bounds.of(gate) {
            Some(bounds) if bounds.low > 0.0 || (bounds.low == 0.0 && zero_sign == ZeroSign::Unseen) => x,
            Some(_) => {
                let is_open = lanes.test(x, CompareOp::Gt, 0.0);
                let zero = lanes.number(0.0);
                lanes.tape.select(is_open, x, zero)
            }
            None => {
                let op = if zero_sign == ZeroSign::Seen { CompareOp::Le } else { CompareOp::Lt };
                let is_closed = lanes.test(x, op, 0.0);
                lanes.replace(is_closed, 0.0, x)
            }
        }
    }

    fn one_hot(&mut self, lanes: &mut Lanes, id: GroupId) -> OneHot {
        // A group's members come before every gather that reads it or a later group.
        while self.groups.len() <= id.0 {
            let members = self.circuit.members(GroupId(self.groups.len()));
            let position = self.wide_sum(lanes, members, |k| k as f64);
            let mass = self.wide_sum(lanes, members, |_| 1.0);
            self.groups.push(OneHot { position, mass: lanes.tape.convert(Type::F32, mass.expr) });
        }
        self.groups[id.0]
    }

    /// `Σ weight(k) * members[k]` as binary64 would compute it, in binary32 where neither rounds.
    fn wide_sum(&self, lanes: &mut Lanes, members: &[NodeId], weight: fn(usize) -> f64) -> Index {
        let terms: Vec<Term> =
            (0..members.len()).map(|k| Term { node: members[k], weight: weight(k) as f32 }).collect();
        let bounds = self.bounds.exact_sum(terms.iter().copied()).filter(|_| members.len() <= MAX_WHOLE);
        if bounds.is_some() {
            return Index { expr: self.sum(lanes, 0.0, &terms), bounds };
        }
        let tape = &mut lanes.tape;
        let mut sum = tape.float(0.0);
        for (k, &member) in members.iter().enumerate() {
            let x = tape.convert(Type::F64, self.of(member));
            let factor = tape.float(weight(k));
            let product = tape.binary(BinaryOp::Mul, x, factor);
            sum = tape.binary(BinaryOp::Add, sum, product);
        }
        Index { expr: sum, bounds }
    }
}

/// For each node, whether an output can depend on the sign of its zero.
fn zero_signs(circuit: &Circuit) -> Vec<ZeroSign> {
    let mut signs = vec![ZeroSign::Unseen; circuit.nodes.len()];
    circuit.outputs.iter().for_each(|output| signs[output.0] = ZeroSign::Seen);
    for (number, node) in circuit.nodes.iter().enumerate().rev() {
        if signs[number] == ZeroSign::Unseen {
            continue;
        }
        let mut see = |operand: &NodeId| signs[operand.0] = ZeroSign::Seen;
        match node {
            // A sum is -0 only if all its parts are.
            Node::Sum { bias, terms } if bias.to_bits() == (-0.0_f32).to_bits() => {
                terms.iter().for_each(|term| see(&term.node));
            }
            Node::Input | Node::Sum { .. } | Node::Bit { .. } => {}
            Node::Gated { value, .. } => see(value),
            Node::Gather { base, candidates, .. } => candidates.iter().chain([base]).for_each(see),
            Node::Read { table, .. } => table.entries.iter().for_each(see),
        }
    }
    signs
}
