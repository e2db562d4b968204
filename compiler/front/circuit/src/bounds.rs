//! What each node can be for a valid record: an interval, and a power of two that divides every value.
//!
//! Rounding is monotonic and only coarsens a grid, so running the circuit's own arithmetic on the ends is sound.

use crate::graph::{BIT_ROUNDER, Circuit, MAX_WHOLE, Node, NodeId, Term};
use esmc_plan::circuit::CellRule;

/// Every binary32 number is a multiple of this.
const FINEST: f64 = f32::from_bits(1) as f64;
/// Binary32 holds every multiple of a step up to this many steps.
const EXACT_STEPS: f64 = MAX_WHOLE as f64;

/// The bounds of a node that is always finite.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub low: f32,
    pub high: f32,
    /// Infinite if the only value is 0.
    step: f64,
}

/// The bounds of each node, or `None` where it may be infinite or NaN.
pub struct NodeBounds(Vec<Option<Bounds>>);

impl NodeBounds {
    pub fn infer(circuit: &Circuit) -> Self {
        let mut known = NodeBounds(Vec::with_capacity(circuit.nodes.len()));
        for (number, node) in circuit.nodes.iter().enumerate() {
            let bounds = match node {
                Node::Input => Bounds::of_cell(&circuit.domain.cells[number]),
                _ => known.of_operation(circuit, node),
            };
            known.0.push(bounds);
        }
        known
    }

    pub fn of(&self, node: NodeId) -> Option<Bounds> {
        self.0[node.0]
    }

    /// The bounds of `Σ weight * node` if binary32 computes it without rounding.
    pub fn exact_sum(&self, terms: impl Iterator<Item = Term>) -> Option<Bounds> {
        terms.into_iter().try_fold(Bounds::at(0.0)?, |sum, Term { node, weight }| {
            let term = self.of(node).filter(|term| term.scales_exactly(weight))?;
            let term = term.times(Bounds::at(weight)?)?;
            sum.plus(term).filter(|total| total.size() < EXACT_STEPS * sum.step.min(term.step))
        })
    }

    fn of_operation(&self, circuit: &Circuit, node: &Node) -> Option<Bounds> {
        match node {
            Node::Input => None,
            Node::Sum { bias, terms } => terms.iter().try_fold(Bounds::at(*bias)?, |sum, &Term { node, weight }| {
                sum.plus(self.of(node)?.times(Bounds::at(weight)?)?)
            }),
            Node::Gated { value, gate } => {
                let gate = self.of(*gate)?;
                self.of(*value)?.times(Bounds { low: gate.low.max(0.0), high: gate.high.max(0.0), ..gate })
            }
            Node::Bit { score } => {
                let rounded = self.of(*score)?.plus(Bounds::at(BIT_ROUNDER)?)?;
                rounded.plus(Bounds::at(-BIT_ROUNDER)?)
            }
            Node::Gather { base, group, masked, candidates } => {
                let mut chosen = self.hull(candidates)?;
                if *masked {
                    let mass =
                        self.exact_sum(circuit.members(*group).iter().map(|&node| Term { node, weight: 1.0 }))?;
                    chosen = chosen.times(mass)?;
                }
                self.of(*base)?.plus(chosen)
            }
            Node::Read { index, table } => {
                let entries = self.of(*index).and(self.hull(&table.entries))?;
                Some(if table.zero_below || table.zero_above { entries.hull(Bounds::at(0.0)?) } else { entries })
            }
        }
    }

    fn hull(&self, nodes: &[NodeId]) -> Option<Bounds> {
        nodes.iter().map(|&node| self.of(node)).reduce(|a, b| Some(a?.hull(b?)))?
    }
}

impl Bounds {
    fn new(low: f32, high: f32, step: f64) -> Option<Self> {
        // Far from zero, binary32 itself is a grid.
        let nearest = if low > 0.0 { low } else { (-high).max(0.0) };
        let spacing = f64::from(nearest) - f64::from(nearest.next_down());
        (low.is_finite() && high.is_finite() && low <= high).then_some(Bounds { low, high, step: step.max(spacing) })
    }

    fn at(x: f32) -> Option<Self> {
        Bounds::new(x, x, lowest_bit(x))
    }

    fn of_cell(rule: &CellRule) -> Option<Self> {
        let used = Bounds::new(rule.low, rule.high, rule.step.map_or(FINEST, f64::from))?;
        Some(if rule.variant.is_some() { used.hull(Bounds::at(0.0)?) } else { used })
    }

    fn hull(self, other: Self) -> Self {
        Bounds { low: self.low.min(other.low), high: self.high.max(other.high), step: self.step.min(other.step) }
    }

    fn plus(self, other: Self) -> Option<Self> {
        Bounds::new(self.low + other.low, self.high + other.high, self.step.min(other.step))
    }

    fn times(self, other: Self) -> Option<Self> {
        let [a, b] = [other.low, other.high].map(|end| self.low * end);
        let [c, d] = [other.low, other.high].map(|end| self.high * end);
        Bounds::new(a.min(b).min(c.min(d)), a.max(b).max(c.max(d)), self.step * other.step)
    }

    fn size(self) -> f64 {
        f64::from(self.low.abs().max(self.high.abs()))
    }

    /// Whether the product with `weight` is never rounded, so that it may be fused into a sum.
    pub fn scales_exactly(self, weight: f32) -> bool {
        let factor = f64::from(weight.abs());
        let unit = lowest_bit(weight);
        let size = self.size() * factor;
        let step = self.step * unit;
        size <= f64::from(f32::MAX) && step >= FINEST && (factor == unit || size <= EXACT_STEPS * step)
    }
}

/// The greatest power of two that divides `x`.
fn lowest_bit(x: f32) -> f64 {
    if x == 0.0 {
        return f64::INFINITY;
    }
    let bits = f64::from(x.abs()).to_bits();
    let is_power = bits << 12 == 0;
    f64::from_bits(bits) - if is_power { 0.0 } else { f64::from_bits(bits & (bits - 1)) }
}
