//! Finding and replacing the reads of an expression.

use crate::cost;
use esmc_tape::{Expr, Node, Subs, Tape, Value, deep};
use rustc_hash::{FxHashMap, FxHashSet};

/// One place where a value is read.
#[derive(Clone, Debug)]
pub struct ReadSite {
    pub value: Value,
    pub subs: Subs,
    /// The levels that still mean the statement's axes there. A fold may reuse the others.
    pub axes: u64,
    /// About how often it is read for each cell of the statement.
    pub repeats: i64,
}

impl ReadSite {
    /// Whether a subscript depends on nothing but the statement's axes.
    pub fn is_on_axes(&self, tape: &Tape, sub: Expr) -> bool {
        tape.facts(sub).levels & !self.axes == 0 && !tape.facts(sub).reads
    }
}

/// An expression within some folds, which decide the other fields as in [`ReadSite`].
struct Visit {
    expr: Expr,
    axes: u64,
    repeats: i64,
}

/// The reads under some expressions of a statement of this rank.
pub fn sites(tape: &Tape, roots: &[Expr], rank: usize) -> Vec<ReadSite> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut stack: Vec<Visit> = roots.iter().map(|&expr| Visit { expr, axes: (1 << rank) - 1, repeats: 1 }).collect();
    while let Some(Visit { expr, mut axes, mut repeats }) = stack.pop() {
        if !tape.facts(expr).reads || !seen.insert((expr, axes)) {
            continue;
        }
        match &tape[expr] {
            Node::Read(value, subs) => {
                let repeats = if tape.facts(expr).levels & !axes == 0 { 1 } else { repeats };
                found.push(ReadSite { value: *value, subs: subs.clone(), axes, repeats });
            }
            Node::Fold(fold) => {
                axes &= (1 << fold.level) - 1;
                repeats = repeats.saturating_mul(cost::trips(tape, fold));
            }
            _ => {}
        }
        stack.extend(tape[expr].operands().iter().map(|&expr| Visit { expr, axes, repeats }));
    }
    found
}

/// Replaces reads within a tape, and remembers the results.
#[derive(Default)]
pub struct Replacer(FxHashMap<Expr, Expr>);

impl Replacer {
    /// `expr` with each node that reads offered to `hook`, operands first.
    pub fn apply(
        &mut self,
        tape: &mut Tape,
        expr: Expr,
        hook: &mut impl FnMut(&mut Tape, &Node) -> Option<Expr>,
    ) -> Expr {
        if !tape.facts(expr).reads {
            return expr;
        }
        if let Some(&known) = self.0.get(&expr) {
            return known;
        }
        let old = tape[expr].clone();
        let node = deep(|| old.map(|operand| self.apply(tape, operand, hook)));
        let new = hook(tape, &node).unwrap_or_else(|| if node == old { expr } else { tape.make(node) });
        self.0.insert(expr, new);
        new
    }
}

/// What a read of `value` gives, from the expression for its cells.
pub fn in_place_of(tape: &mut Tape, value: Value, body: Expr, subs: &[Expr]) -> Expr {
    let shape = tape[value].shape.clone();
    let ty = tape[value].ty;
    let cell = if tape.axes(&shape)[..] == *subs { body } else { tape.substitute(body, subs) };
    let inside = tape.in_box(subs, &shape);
    let zero = tape.literal(ty, 0.0);
    tape.select(inside, cell, zero)
}
