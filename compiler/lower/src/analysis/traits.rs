//! What one pass over the graph of expressions tells about each node, wherever that stands.

use super::patterns::is_flag;
use crate::place::{Binding, Scope, visible};
use esmc_model::{ExprId, Faq, Model, Node, Op, Range, Symbol, Table, VarId};
use smallvec::SmallVec;

/// The traits of every node.
pub struct Traits(Table<ExprId, NodeTraits>);

#[derive(Default)]
struct NodeTraits {
    /// The loop indices that it uses and does not bind, sorted.
    free: SmallVec<[Symbol; 4]>,
    precision_source: Option<VarId>,
    is_integral: bool,
    /// How many times it is an operand, up to 255.
    parents: u8,
}

impl Traits {
    pub fn of(model: &Model) -> Self {
        let never_evaluated = model.only_in_reactions();
        let mut traits = Traits(Table::default());
        // Operands have smaller ids, so their traits are known by then.
        for id in model.exprs.ids() {
            let node = &model.exprs[id];
            traits.add(node);
            if !never_evaluated.contains(&id) {
                node.for_each_operand(|operand| traits.count_parent(operand));
            }
        }
        traits
    }

    fn count_parent(&mut self, id: ExprId) {
        self.0[id].parents = self.0[id].parents.saturating_add(1);
    }

    fn add(&mut self, node: &Node) {
        let mut own = NodeTraits { is_integral: keeps_integers(node), ..NodeTraits::default() };
        node.for_each_operand(|operand| {
            let operand = &self.0[operand];
            own.free.extend_from_slice(&operand.free);
            own.precision_source = own.precision_source.or(operand.precision_source);
            own.is_integral &= operand.is_integral;
        });

        // Conditions, subscripts and filters have precisions of their own, which the result does not take.
        own.precision_source = match node {
            Node::Var(variable) => Some(*variable),
            Node::Apply(Op::IfElse, arms) => self.precision_source(arms[1]).or(self.precision_source(arms[2])),
            Node::Apply(op, _) if is_flag(*op) => None,
            Node::Index(array, _) => self.precision_source(*array),
            Node::Faq(faq) => self.precision_source(faq.body),
            _ => own.precision_source,
        };

        match node {
            Node::Loop(symbol) => own.free.push(*symbol),
            Node::Faq(faq) => bind_ranges(faq, &mut own.free),
            _ => {}
        }
        own.free.sort_unstable();
        own.free.dedup();
        self.0.push(own);
    }

    /// The loop indices that an expression uses and does not bind, sorted.
    pub fn free_indices(&self, id: ExprId) -> &[Symbol] {
        &self.0[id].free
    }

    /// Whether an expression depends on a loop index.
    pub fn uses(&self, id: ExprId, symbol: Symbol) -> bool {
        self.free_indices(id).contains(&symbol)
    }

    /// Whether an expression uses no loop index from outside it.
    pub fn is_closed(&self, id: ExprId) -> bool {
        self.free_indices(id).is_empty()
    }

    /// The indices in scope that some expressions use, outermost first.
    pub fn used_bindings(&self, ids: &[ExprId], scope: &[Binding]) -> Scope {
        visible(scope, |symbol| ids.iter().any(|&id| self.uses(id, symbol)))
    }

    /// A variable from which an expression takes its precision. Without one it adopts that of its context.
    pub fn precision_source(&self, id: ExprId) -> Option<VarId> {
        self.0[id].precision_source
    }

    /// Whether an expression is made of loop indices and whole numbers only, and so keeps integer semantics.
    pub fn is_integral(&self, id: ExprId) -> bool {
        self.0[id].is_integral
    }

    /// Whether a node is an operand more than once.
    pub fn is_shared(&self, id: ExprId) -> bool {
        self.0[id].parents > 1
    }
}

/// A `faq` uses the indices that choose its ragged rows, and binds its own.
fn bind_ranges(faq: &Faq, free: &mut SmallVec<[Symbol; 4]>) {
    for (_, range) in &faq.ranges {
        if let Range::Set(_, parents) = range {
            free.extend_from_slice(parents);
        }
    }
    free.retain(|symbol| !faq.binds(*symbol));
}

/// Whether a node is a whole number if its operands are.
fn keeps_integers(node: &Node) -> bool {
    match node {
        Node::Number(number) => number.0.fract() == 0.0,
        Node::Loop(_) => true,
        Node::Apply(op, _) => matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Abs | Op::Min | Op::Max),
        _ => false,
    }
}
