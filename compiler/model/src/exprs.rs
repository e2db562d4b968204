//! The shared graph of expressions.

use crate::ids::{ExprId, Symbol};
use crate::node::Node;
use crate::table::Table;
use esmc_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Index;
use std::sync::Arc;

/// The expressions of a model, as a graph in which equal nodes are one node.
///
/// A walk that does not remember the nodes it has seen may take exponential time, and one that recurses needs a stack
/// for a frontend's limit of levels.
#[derive(Clone, Debug, Default)]
pub struct Exprs {
    nodes: Table<ExprId, Written>,
    known: FxHashMap<Arc<Node>, ExprId>,
    names: Table<Symbol, Arc<str>>,
    symbols: FxHashMap<Arc<str>, Symbol>,
    private_symbols: FxHashMap<Arc<str>, Symbol>,
}

/// A node, and the first place where it is written.
#[derive(Clone, Debug)]
struct Written {
    node: Arc<Node>,
    span: Span,
}

impl Exprs {
    /// The id of `node`, which keeps the span that it was first given.
    pub fn add(&mut self, node: Node, span: Span) -> ExprId {
        if let Some(&id) = self.known.get(&node) {
            return id;
        }
        let node = Arc::new(node);
        let id = self.nodes.push(Written { node: node.clone(), span });
        self.known.insert(node, id);
        id
    }

    /// The first place where the expression is written.
    pub fn span(&self, id: ExprId) -> Span {
        self.nodes[id].span
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Every node, operands first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ExprId> + use<> {
        self.nodes.ids()
    }

    /// The symbol spelled `name`.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        intern(name, &mut self.symbols, &mut self.names)
    }

    /// A symbol of the compiler's own, which prints as `name` and differs from every [`symbol`](Self::symbol).
    pub fn private_symbol(&mut self, name: &str) -> Symbol {
        intern(name, &mut self.private_symbols, &mut self.names)
    }

    /// The number of symbols.
    pub(crate) fn symbol_count(&self) -> usize {
        self.names.len()
    }

    /// The spelling of a symbol.
    pub fn name(&self, symbol: Symbol) -> &str {
        &self.names[symbol]
    }

    /// The nodes at and under `roots` that `enter` accepts, once each, in reading order. Nothing is sought under a
    /// node that it refuses.
    pub fn reachable(
        &self,
        roots: impl IntoIterator<Item = ExprId>,
        mut enter: impl FnMut(ExprId) -> bool,
    ) -> Vec<ExprId> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = Vec::from_iter(roots);
        pending.reverse();
        while let Some(id) = pending.pop() {
            if seen.insert(id) && enter(id) {
                found.push(id);
                let first_operand = pending.len();
                self[id].for_each_operand(|operand| pending.push(operand));
                pending[first_operand..].reverse();
            }
        }
        found
    }

    /// The nodes at and under `root`, once each, operands first.
    pub fn bottom_up(&self, root: ExprId) -> Vec<ExprId> {
        let mut nodes = self.reachable([root], |_| true);
        nodes.sort_unstable();
        nodes
    }
}

fn intern(name: &str, known: &mut FxHashMap<Arc<str>, Symbol>, names: &mut Table<Symbol, Arc<str>>) -> Symbol {
    if let Some(&symbol) = known.get(name) {
        return symbol;
    }
    let name: Arc<str> = name.into();
    let symbol = names.push(name.clone());
    known.insert(name, symbol);
    symbol
}

impl Index<ExprId> for Exprs {
    type Output = Node;

    fn index(&self, id: ExprId) -> &Node {
        &self.nodes[id].node
    }
}
