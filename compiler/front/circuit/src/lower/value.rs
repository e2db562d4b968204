//! The expression of each node, with the circuit's own order and rounding.
//!
//! Three shortcuts leave the outputs' bits alone. A product that cannot round is fused into its sum. A ReLU or a node
//! that its bounds decide is dropped. And the sign of a zero is left open where no output can show it, which saves
//! the addition of most biases.

use super::Lowering;
use crate::graph::{BIT_ROUNDER, Circuit, Node, NodeId};
use esmc_tape::{BinaryOp, CompareOp, Expr};

impl Lowering<'_> {
    pub(super) fn compute_nodes(&mut self) {
        for (number, signed) in zero_signs_seen(self.circuit).into_iter().enumerate() {
            let expr = self.compute(NodeId(number), signed);
            self.exprs.push(expr);
        }
    }

    fn compute(&mut self, id: NodeId, signed: bool) -> Expr {
        let only_value = self.bounds.of(id).filter(|bounds| bounds.low == bounds.high).map(|bounds| bounds.low);
        match self.circuit.node(id) {
            Node::Input => self.cell(self.inputs, id.0),
            _ if let Some(x) = only_value.filter(|&x| x != 0.0 || !signed) => self.number(x),
            Node::Sum { bias, terms } => self.sum(if *bias == 0.0 && !signed { -0.0 } else { *bias }, terms),
            Node::Gated { value, gate } => {
                let slope = self.relu(*gate, signed);
                self.tape.binary(BinaryOp::Mul, self.expr(*value), slope)
            }
            Node::Bit { score } => {
                let rounded = self.apply(BinaryOp::Add, self.expr(*score), BIT_ROUNDER);
                self.apply(BinaryOp::Sub, rounded, BIT_ROUNDER)
            }
            Node::Gather { base, group, masked, candidates } => {
                let group = self.group(*group);
                let mut chosen = self.choose(group.position, candidates);
                if *masked {
                    chosen = self.tape.binary(BinaryOp::Mul, group.mass, chosen);
                }
                self.tape.binary(BinaryOp::Add, self.expr(*base), chosen)
            }
            Node::Read { index, table } => self.look_up(self.index(*index), table),
        }
    }

    pub(super) fn sum(&mut self, bias: f32, terms: &[(NodeId, f32)]) -> Expr {
        let (start, nothing) = (self.number(bias), self.number(-0.0));
        terms.iter().fold(start, |sum, &(node, weight)| {
            let exact = self.bounds.of(node).is_some_and(|bounds| bounds.scales_exactly(weight));
            let (x, factor) = (self.expr(node), self.number(weight));
            if exact && weight.abs() != 1.0 && sum != nothing {
                return self.tape.make(esmc_tape::Node::Fma(x, factor, sum));
            }
            let product = self.tape.binary(BinaryOp::Mul, x, factor);
            self.tape.binary(BinaryOp::Add, sum, product)
        })
    }

    /// All but the last form is one instruction on x86-64.
    pub(super) fn relu(&mut self, gate: NodeId, signed: bool) -> Expr {
        let x = self.expr(gate);
        match self.bounds.of(gate) {
            Some(bounds) if bounds.low > 0.0 || (bounds.low == 0.0 && !signed) => x,
            Some(_) => {
                let (open, zero) = (self.test(x, CompareOp::Gt, 0.0), self.number(0.0));
                self.tape.select(open, x, zero)
            }
            None => {
                let closed = self.test(x, if signed { CompareOp::Le } else { CompareOp::Lt }, 0.0);
                self.replace(closed, 0.0, x)
            }
        }
    }
}

/// For each node, whether an output can depend on the sign of its zero.
fn zero_signs_seen(circuit: &Circuit) -> Vec<bool> {
    let mut seen = vec![false; circuit.nodes.len()];
    circuit.outputs.iter().for_each(|output| seen[output.0] = true);
    for (number, node) in circuit.nodes.iter().enumerate().rev() {
        if !seen[number] {
            continue;
        }
        let mut see = |operand: &NodeId| seen[operand.0] = true;
        match node {
            // A sum is -0 only if all its parts are.
            Node::Sum { bias, terms } if bias.to_bits() == (-0.0_f32).to_bits() => {
                terms.iter().for_each(|(operand, _)| see(operand));
            }
            Node::Input | Node::Sum { .. } | Node::Bit { .. } => {}
            Node::Gated { value, .. } => see(value),
            Node::Gather { base, candidates, .. } => candidates.iter().chain([base]).for_each(see),
            Node::Read { table, .. } => table.entries.iter().for_each(see),
        }
    }
    seen
}
