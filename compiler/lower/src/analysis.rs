//! What one pass over the expression graph tells about each node.

use esmc_model::{ExprId, Model, Node, Op, Range, Symbol, Table, VarId};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// What is known about a node wherever it stands.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// The loop indices that it uses and does not bind, sorted.
    pub free: SmallVec<[Symbol; 4]>,
    /// A variable from which it takes its precision. Without one it adopts that of its context.
    pub witness: Option<VarId>,
    /// Whether it is made of loop indices and whole numbers only, and so keeps integer semantics.
    pub integral: bool,
    /// How many times it is an operand, up to 255.
    pub uses: u8,
}

/// The traits of every node.
pub fn analyse(model: &Model) -> Table<ExprId, Traits> {
    let mut table = Table::<ExprId, Traits>::default();
    let never_evaluated = model.only_in_reactions();
    for id in model.exprs.ids() {
        let node = &model.exprs[id];
        let mut traits = Traits { integral: is_integral(node), ..Traits::default() };
        node.for_each_operand(|operand| {
            let known = &mut table[operand];
            known.uses = known.uses.saturating_add(u8::from(!never_evaluated.contains(&id)));
            traits.free.extend_from_slice(&known.free);
            traits.witness = traits.witness.or(known.witness);
            traits.integral &= known.integral;
        });
        match node {
            Node::Loop(symbol) => traits.free.push(*symbol),
            Node::Var(variable) => traits.witness = Some(*variable),
            Node::Apply(Op::IfElse, arms) => traits.witness = table[arms[1]].witness.or(table[arms[2]].witness),
            Node::Apply(op, _) if is_flag(*op) => traits.witness = None,
            Node::Index(array, _) => traits.witness = table[*array].witness,
            Node::Faq(faq) => {
                for (_, range) in &faq.ranges {
                    traits.free.extend_from_slice(if let Range::Set(_, parents) = range { parents } else { &[] });
                }
                traits.free.retain(|symbol| faq.ranges.iter().all(|(bound, _)| bound != symbol));
                traits.witness = table[faq.body].witness;
            }
            _ => {}
        }
        traits.free.sort_unstable();
        traits.free.dedup();
        table.push(traits);
    }
    table
}

fn is_integral(node: &Node) -> bool {
    match node {
        Node::Number(number) => number.0.fract() == 0.0,
        Node::Loop(_) => true,
        Node::Apply(op, _) => matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Abs | Op::Min | Op::Max),
        _ => false,
    }
}

/// Whether the operator gives 0 or 1, which is exact in every precision.
pub fn is_flag(op: Op) -> bool {
    matches!(op, Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Eq | Op::Ne | Op::And | Op::Or | Op::Not)
}

/// The nodes at and under `root` that `enter` accepts, once each, in reading order.
pub fn reachable(model: &Model, root: ExprId, mut enter: impl FnMut(ExprId) -> bool) -> Vec<ExprId> {
    let (mut found, mut seen, mut stack) = (Vec::new(), FxHashSet::default(), vec![root]);
    while let Some(id) = stack.pop() {
        if seen.insert(id) && enter(id) {
            found.push(id);
            let first = stack.len();
            model.exprs[id].for_each_operand(|operand| stack.push(operand));
            stack[first..].reverse();
        }
    }
    found
}

/// Whether a part of the expression that varies with a loop index subscripts one of the `wanted` variables.
pub fn subscripts(model: &Model, traits: &Table<ExprId, Traits>, root: ExprId, wanted: impl Fn(VarId) -> bool) -> bool {
    let varying = reachable(model, root, |id| id == root || !traits[id].free.is_empty());
    varying.into_iter().filter_map(|id| subscripted(model, id)).any(wanted)
}

/// The variable of which a node is a cell or a slice, if it is one.
pub fn subscripted(model: &Model, id: ExprId) -> Option<VarId> {
    let Node::Index(array, _) = model.exprs[id] else { return None };
    if let Node::Var(variable) = model.exprs[array] { Some(variable) } else { None }
}

/// The conditions that must all hold for a filter to hold.
pub fn conjuncts(model: &Model, filter: Option<ExprId>) -> Vec<ExprId> {
    let (mut found, mut seen, mut stack) = (Vec::new(), FxHashSet::default(), Vec::from_iter(filter));
    while let Some(id) = stack.pop() {
        match &model.exprs[id] {
            _ if !seen.insert(id) => {}
            Node::Apply(Op::And, operands) => stack.extend(operands.iter().rev()),
            _ => found.push(id),
        }
    }
    found
}
