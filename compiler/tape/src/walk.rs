//! Traversals that do not depend on the depth of the stack.

use crate::{Def, Expr, Input, Node, Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Runs one level of a recursion over expressions, on a new piece of stack if this one is nearly used up.
#[inline]
pub fn deep<R>(level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 << 10, 8 << 20, level)
}

impl Tape {
    /// Every expression under the roots, once, each after its operands.
    pub fn postorder(&self, roots: &[Expr]) -> Vec<Expr> {
        self.postorder_where(roots, |_| true)
    }

    /// Like [`Tape::postorder`], but lists and enters only the expressions that `enter` accepts.
    pub fn postorder_where(&self, roots: &[Expr], mut enter: impl FnMut(Expr) -> bool) -> Vec<Expr> {
        let mut order = Vec::new();
        let mut seen = FxHashSet::default();
        let mut stack: Vec<(Expr, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((expr, is_done)) = stack.pop() {
            if is_done {
                order.push(expr);
            } else if seen.insert(expr) && enter(expr) {
                stack.push((expr, true));
                stack.extend(self[expr].operands().iter().rev().map(|&operand| (operand, false)));
            }
        }
        order
    }

    /// The roots with each expression that reads offered to `hook`, operands first. It gets the old expression, and
    /// its node with the new operands.
    pub fn rewrite_reads(
        &mut self,
        roots: &[Expr],
        mut hook: impl FnMut(&mut Tape, Expr, &Node) -> Option<Expr>,
    ) -> Vec<Expr> {
        let mut images: FxHashMap<Expr, Expr> = FxHashMap::default();
        for old in self.postorder_where(roots, |expr| self.facts(expr).reads) {
            let node = self[old].map(|operand| images.get(&operand).copied().unwrap_or(operand));
            images.insert(old, hook(self, old, &node).unwrap_or_else(|| self.make(node)));
        }
        roots.iter().map(|root| images.get(root).copied().unwrap_or(*root)).collect()
    }

    /// The values that some expressions read, in order and once each.
    pub fn values_read(&self, roots: &[Expr]) -> Vec<Value> {
        let reading = self.postorder_where(roots, |expr| self.facts(expr).reads).into_iter();
        let mut values: Vec<Value> =
            reading.filter_map(|expr| if let Node::Read(value, _) = self[expr] { Some(value) } else { None }).collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    /// The values that a statement and its fault read.
    pub fn operands_of(&self, value: Value) -> Vec<Value> {
        match &self[value].def {
            Def::Routine(_, arguments) => arguments.clone(),
            _ => self.values_read(&self[value].roots()),
        }
    }

    /// For each value, whether one of the roots depends on it.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Value>) -> Vec<bool> {
        let mut needed = vec![false; self.statements.len()];
        let mut seen = vec![false; self.nodes.len()];
        let mut values: Vec<Value> = roots.into_iter().collect();
        let mut exprs: Vec<Expr> = Vec::new();
        while let Some(value) = values.pop() {
            if std::mem::replace(&mut needed[value.index()], true) {
                continue;
            }
            if let Def::Routine(_, arguments) = &self[value].def {
                values.extend(arguments);
            }
            exprs.extend(self[value].roots());
            while let Some(expr) = exprs.pop() {
                if self.facts(expr).reads && !std::mem::replace(&mut seen[expr.index()], true) {
                    exprs.extend(self[expr].operands());
                    if let Node::Read(value, _) = self[expr] {
                        values.push(value);
                    }
                }
            }
        }
        needed
    }

    /// For each value, whether a [hot](crate::Entry::hot) call depends on it.
    pub fn needed_by_hot_calls(&self) -> Vec<bool> {
        self.needed_by(self.entries.iter().filter(|entry| entry.hot).flat_map(|entry| entry.roots()))
    }

    /// The values that some call or observed value depends on, in order.
    pub fn live_values(&self) -> Vec<Value> {
        let calls = self.entries.iter().flat_map(|entry| entry.roots());
        let needed = self.needed_by(calls.chain(self.observed.iter().flat_map(|observed| observed.roots())));
        self.values().filter(|value| needed[value.index()]).collect()
    }

    /// The inputs that those read, or ask whether they have been set, in order.
    pub fn inputs_read(&self) -> Vec<Input> {
        let input = |value: Value| match self[value].def {
            Def::Input(input) | Def::Provided(input) => Some(input),
            _ => None,
        };
        Vec::from_iter(BTreeSet::from_iter(self.live_values().into_iter().filter_map(input)))
    }
}
