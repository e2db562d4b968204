//! Finds the expression that has a node.
//!
//! Every pass asks this for every expression, and a large mechanism has millions, so the time goes to cache misses. The
//! table therefore holds eight bytes for each, and not its node, and one probe serves both orders of a sum's operands.

use crate::{BinaryOp, Expr, Facts, Node};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

#[derive(Clone, Debug, Default)]
pub(crate) struct Numbering(HashTable<(Digest, Expr)>);

/// The hash of a node, which is the same with its operands exchanged where that means the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Digest(u32);

impl Digest {
    pub fn of(node: &Node) -> Digest {
        let hash = match *node {
            Node::Binary(op, a, b) if commutes(op) && b < a => FxBuildHasher.hash_one(Node::Binary(op, b, a)),
            _ => FxBuildHasher.hash_one(node),
        };
        Digest(hash as u32)
    }

    /// The table takes some bits from each end.
    fn widened(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

impl Numbering {
    /// `nodes` are those of the expressions so far.
    pub fn find(&self, digest: Digest, node: &Node, nodes: &[(Node, Facts)]) -> Option<Expr> {
        let is_it = |&(other, expr): &(Digest, Expr)| other == digest && mean_the_same(node, &nodes[expr.index()].0);
        self.0.find(digest.widened(), is_it).map(|&(_, expr)| expr)
    }

    pub fn insert(&mut self, digest: Digest, expr: Expr) {
        self.0.insert_unique(digest.widened(), (digest, expr), |(digest, _)| digest.widened());
    }
}

fn commutes(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or)
}

fn mean_the_same(node: &Node, other: &Node) -> bool {
    node == other || matches!(*node, Node::Binary(op, a, b) if commutes(op) && *other == Node::Binary(op, b, a))
}
