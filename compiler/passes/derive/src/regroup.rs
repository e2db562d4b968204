//! Turns a long chain of additions into a shallow tree, for expressions that only serve to be differentiated.
//!
//! ```text
//! a + b - c + d + ...      =>      (a + b - c + ...) + (...) + ...
//! ```
//!
//! Forward mode visits all that lies above a leaf. In a chain that is half of it on average, so the rate of a radical
//! with a term for every species would cost the square of their number. The last bits of a derivative change.

use crate::algebra::Algebra;
use esmc_tape::{BinaryOp, Expr, Node, Tape};
use rustc_hash::{FxHashMap, FxHashSet};

/// A chain of no more terms stays as it is.
const LONG_CHAIN: usize = 64;
/// The terms of one group.
const GROUP: usize = 8;

/// The roots with their long sums regrouped.
pub(crate) fn regroup_long_sums(tape: &mut Tape, roots: &[Expr]) -> Vec<Expr> {
    let order = tape.postorder_where(roots, |expr| tape.facts(expr).reads);
    let links = links(tape, roots, &order);
    let mut images = FxHashMap::<Expr, Expr>::default();
    for expr in order {
        let image = |old: Expr| images.get(&old).copied().unwrap_or(old);
        let terms = if is_sum(tape, expr) && !links.contains(&expr) { terms(tape, expr, &links) } else { Vec::new() };
        let new = if terms.len() > LONG_CHAIN {
            let signed = |term: Term| if term.is_negated { tape.neg(image(term.expr)) } else { image(term.expr) };
            let terms = terms.into_iter().map(signed).collect();
            tree(tape, terms)
        } else {
            let node = tape[expr].map(image);
            if node == tape[expr] { continue } else { tape.make(node) }
        };
        images.insert(expr, new);
    }
    roots.iter().map(|root| images.get(root).copied().unwrap_or(*root)).collect()
}

fn is_sum(tape: &Tape, expr: Expr) -> bool {
    tape.ty(expr).is_float() && matches!(tape[expr], Node::Binary(BinaryOp::Add | BinaryOp::Sub, ..))
}

/// The sums that are within a chain: nothing uses them but one further sum.
fn links(tape: &Tape, roots: &[Expr], order: &[Expr]) -> FxHashSet<Expr> {
    let mut used: FxHashSet<Expr> = roots.iter().copied().collect();
    let mut links = FxHashSet::default();
    for &user in order {
        for operand in tape[user].operands().into_iter().filter(|&operand| is_sum(tape, operand)) {
            if used.insert(operand) && is_sum(tape, user) {
                links.insert(operand);
            } else {
                links.remove(&operand);
            }
        }
    }
    links
}

struct Term {
    expr: Expr,
    is_negated: bool,
}

/// The terms of the chain that ends in `top`, from the left.
fn terms(tape: &Tape, top: Expr, links: &FxHashSet<Expr>) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut pending = vec![Term { expr: top, is_negated: false }];
    while let Some(term) = pending.pop() {
        match tape[term.expr] {
            Node::Binary(op, a, b) if term.expr == top || links.contains(&term.expr) => {
                pending.push(Term { expr: b, is_negated: term.is_negated != (op == BinaryOp::Sub) });
                pending.push(Term { expr: a, ..term });
            }
            _ => terms.push(term),
        }
    }
    terms
}

fn tree(tape: &mut Tape, mut terms: Vec<Expr>) -> Expr {
    while terms.len() > 1 {
        terms = terms.chunks(GROUP).filter_map(|group| tape.sum(group)).collect();
    }
    terms[0]
}
