//! Tables with typed indices, and the shared graph of expressions.

use super::{ExprId, Node, Symbol};
use esmc_source::Span;
use rustc_hash::FxHashMap;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

#[macro_export]
macro_rules! index_type {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl $name {
            /// The index of the entry at this position.
            pub const fn new(position: usize) -> Self {
                Self(position as u32)
            }

            /// The position of the entry, from 0.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            fn from(position: usize) -> Self {
                Self::new(position)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> usize {
                id.index()
            }
        }
    )*};
}

/// A list that is indexed by `I` and by nothing else.
#[derive(Clone, Debug)]
pub struct Table<I, T>(Vec<T>, PhantomData<I>);

impl<I: From<usize>, T> Table<I, T> {
    /// Appends an entry.
    pub fn push(&mut self, entry: T) -> I {
        self.0.push(entry);
        I::from(self.0.len() - 1)
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Every index, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + use<I, T> {
        (0..self.0.len()).map(I::from)
    }

    /// Every entry with its index, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.0.iter().enumerate().map(|(position, entry)| (I::from(position), entry))
    }

    /// The entries alone.
    pub fn as_slice(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    fn from_iter<E: IntoIterator<Item = T>>(entries: E) -> Self {
        Self(entries.into_iter().collect(), PhantomData)
    }
}

impl<I: Into<usize>, T> Index<I> for Table<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.into()]
    }
}

impl<I: Into<usize>, T> IndexMut<I> for Table<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.into()]
    }
}

/// The expressions of a model, as a graph in which equal nodes are one node.
///
/// A walk that does not remember the nodes it has seen may take exponential time, and one that recurses needs a stack
/// for a frontend's limit of levels.
#[derive(Clone, Debug, Default)]
pub struct Exprs {
    nodes: Table<ExprId, (Arc<Node>, Span)>,
    known: FxHashMap<Arc<Node>, ExprId>,
    names: Table<Symbol, Arc<str>>,
    symbols: FxHashMap<Arc<str>, Symbol>,
}

impl Exprs {
    /// The id of `node`, which keeps the span that it was first given.
    pub fn add(&mut self, node: Node, span: Span) -> ExprId {
        if let Some(&id) = self.known.get(&node) {
            return id;
        }
        let node = Arc::new(node);
        let id = self.nodes.push((node.clone(), span));
        self.known.insert(node, id);
        id
    }

    /// A graph with the same symbols and no nodes.
    pub fn emptied(&self) -> Self {
        Self { names: self.names.clone(), symbols: self.symbols.clone(), ..Self::default() }
    }

    /// The first place where the expression is written.
    pub fn span(&self, id: ExprId) -> Span {
        self.nodes[id].1
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The symbol spelled `name`.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        if let Some(&symbol) = self.symbols.get(name) {
            return symbol;
        }
        let name: Arc<str> = name.into();
        let symbol = self.names.push(name.clone());
        self.symbols.insert(name, symbol);
        symbol
    }

    /// The spelling of a symbol.
    pub fn name(&self, symbol: Symbol) -> &str {
        &self.names[symbol]
    }
}

impl Index<ExprId> for Exprs {
    type Output = Node;

    fn index(&self, id: ExprId) -> &Node {
        &self.nodes[id].0
    }
}
