//! The exact, sparse Jacobian of some expressions that have no loops, with respect to some of their leaves.
//!
//! It is forward mode once for each leaf, over only the expressions that depend on that leaf. So the partial of a
//! reaction's rate is made once, and shared by all the species that it changes.

use crate::forward::Seeded;
use crate::rules::carriers;
use esmc_tape::{Expr, Tape};
use rustc_hash::{FxHashMap, FxHashSet};

/// One derivative that is not 0 throughout.
#[derive(Clone, Copy, Debug)]
pub struct Partial {
    /// The position of the leaf.
    pub leaf: usize,
    /// The derivative.
    pub expr: Expr,
    /// Whether it may be infinite although every value is finite.
    pub is_steep: bool,
}

/// For each root, its partials in the order of the leaves. None if that takes more than `most_steps` of the chain rule.
pub fn partials(tape: &mut Tape, roots: &[Expr], leaves: &[Expr], most_steps: usize) -> Option<Vec<Vec<Partial>>> {
    let mut users = FxHashMap::<Expr, Vec<Expr>>::default();
    for expr in tape.postorder_where(roots, |expr| tape.facts(expr).reads) {
        for operand in carriers(tape, expr) {
            users.entry(operand).or_default().push(expr);
        }
    }
    let mut rows = FxHashMap::<Expr, Vec<usize>>::default();
    for (row, &root) in roots.iter().enumerate() {
        rows.entry(root).or_default().push(row);
    }

    let mut partials = vec![Vec::new(); roots.len()];
    let mut steps = 0;
    let mut pass = Seeded::new(tape);
    for (leaf, &seed) in leaves.iter().enumerate() {
        let cone = dependents(seed, &users);
        steps += cone.len();
        if steps > most_steps {
            return None;
        }
        pass.tangents(&cone, |expr, tangent, is_steep| {
            for &row in rows.get(&expr).into_iter().flatten() {
                partials[row].push(Partial { leaf, expr: tangent, is_steep });
            }
        });
    }
    Some(partials)
}

/// A leaf and all that changes with it, each after its operands.
fn dependents(leaf: Expr, users: &FxHashMap<Expr, Vec<Expr>>) -> Vec<Expr> {
    let mut found = FxHashSet::from_iter([leaf]);
    let mut pending = vec![leaf];
    while let Some(expr) = pending.pop() {
        pending.extend(users.get(&expr).into_iter().flatten().filter(|&&user| found.insert(user)));
    }
    let mut cone = Vec::from_iter(found);
    // An expression is made after its operands.
    cone.sort_unstable();
    cone
}
