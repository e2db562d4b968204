//! A circuit as a graph of binary32 operations, each reading only earlier ones.

use esmc_plan::circuit::Domain;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The number of a node. The inputs come first, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub(crate) usize);

/// The number of a one-hot group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupId(pub(crate) usize);

/// Adding and then subtracting this rounds a score in `0..=1` to a bit, with one half going up.
pub const BIT_ROUNDER: f32 = 8_388_609.0;

/// Binary32 holds every whole number up to this.
pub const MAX_WHOLE: usize = 1 << 24;

/// One operation. Every product and every sum in it is rounded.
#[derive(Clone, Debug)]
pub enum Node {
    /// The cell of the record with this node's number.
    Input,
    /// `bias + w0 x0 + w1 x1 + ...`, from left to right.
    Sum { bias: f32, terms: Vec<Term> },
    /// `value * relu(gate)`, where `relu` keeps a NaN and gives +0 for anything else not above zero.
    Gated { value: NodeId, gate: NodeId },
    /// `(score + BIT_ROUNDER) - BIT_ROUNDER`.
    Bit { score: NodeId },
    /// `base` plus the candidate at the group's position, first multiplied by its mass if `masked`.
    Gather { base: NodeId, group: GroupId, masked: bool, candidates: Vec<NodeId> },
    /// The table's entry at `floor(index)`; NaN for a NaN index.
    Read { index: NodeId, table: Table },
}

/// One product of a [`Node::Sum`].
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub node: NodeId,
    pub weight: f32,
}

/// The entries that a [`Node::Read`] chooses among; at least one.
#[derive(Clone, Debug)]
pub struct Table {
    pub entries: Vec<NodeId>,
    /// Whether an index below the table reads +0 rather than the first entry.
    pub zero_below: bool,
    /// Whether an index above the table reads +0 rather than the last entry.
    pub zero_above: bool,
}

/// What a group of operations was written to compute. It changes no value, but a derivative follows
/// it, since the ReLUs that spell out a smooth product have corners that the product does not.
///
/// Its operands are values, as the file numbers them.
#[derive(Clone, Copy, Debug)]
pub enum Intent {
    /// `a * b`.
    Product(usize, usize),
    /// `gate * on + (1 - gate) * off`.
    Select {
        /// The weight of `on`.
        gate: usize,
        /// The value where `gate` is 0.
        off: usize,
        /// The value where `gate` is 1.
        on: usize,
    },
}

/// A checked circuit.
#[derive(Clone, Debug)]
pub struct Circuit {
    pub(crate) version: u32,
    pub(crate) description: String,
    pub(crate) domain: Arc<Domain>,
    pub(crate) nodes: Vec<Node>,
    /// The members of each group. Its position is `Σ k * member[k]`, truncated and held within the
    /// candidates, and its mass is `Σ member[k]`. Both sums are in binary64.
    pub(crate) groups: Vec<Vec<NodeId>>,
    /// The node behind each value that the file numbers.
    pub(crate) values: Vec<NodeId>,
    pub(crate) outputs: Vec<NodeId>,
    /// The intent of each node that has one, if intents are known. A file does not keep them.
    pub(crate) intents: Option<FxHashMap<NodeId, Intent>>,
}

impl Circuit {
    /// The version of the format that the circuit was stored in.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The text that the exporter stored.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The records that the circuit accepts.
    pub fn domain(&self) -> &Arc<Domain> {
        &self.domain
    }

    /// The cells in a record of inputs.
    pub fn input_count(&self) -> usize {
        self.domain.cells.len()
    }

    /// The cells in a record of outputs.
    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// The operations, as the file counts them.
    pub fn operation_count(&self) -> usize {
        self.values.len() - self.input_count()
    }

    /// Declares every value that has an intent. One that names a later value cannot hold, and is left out.
    pub fn set_intents(&mut self, intents: impl IntoIterator<Item = (usize, Intent)>) {
        let holds = |&(node, intent): &(NodeId, Intent)| {
            let operands = match intent {
                Intent::Product(a, b) => [a, b, b],
                Intent::Select { gate, off, on } => [gate, off, on],
            };
            operands.iter().all(|&operand| self.values[operand].0 < node.0)
        };
        let by_node = intents.into_iter().map(|(value, intent)| (self.values[value], intent));
        self.intents = Some(by_node.filter(holds).collect());
    }

    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }

    pub(crate) fn members(&self, group: GroupId) -> &[NodeId] {
        &self.groups[group.0]
    }
}
