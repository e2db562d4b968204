//! The exact, sparse Jacobian of some expressions that have no loops, with respect to some of their leaves.
//!
//! It is forward mode once for each leaf, over only the expressions that depend on that leaf. So the partial of a
//! reaction's rate is made once, and shared by all the species that it changes.

use crate::forward::Seeded;
use crate::regroup::regroup_long_sums;
use crate::rules::carriers;
use esmc_plan::derivative::WIDE_SUM;
use esmc_tape::{Expr, Tape};
use rustc_hash::{FxHashMap, FxHashSet};

/// A wide sum counts as shared if there are this many ways from it to the roots.
const MANY_PATHS: usize = 16;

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
    let roots = &regroup_long_sums(tape, roots);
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

/// The expressions that would make the Jacobian dense, since each changes with many leaves and changes many roots.
///
/// Each comes after those under it, which count as one leaf each.
pub fn wide_sums(tape: &Tape, roots: &[Expr], leaves: &[Expr]) -> Vec<Expr> {
    let order = tape.postorder_where(roots, |expr| tape.facts(expr).reads);
    let mut fans = FxHashMap::<Expr, Fan>::default();
    roots.iter().for_each(|&root| fans.entry(root).or_default().add_user(1));
    for &expr in order.iter().rev() {
        let Some(&Fan { paths, .. }) = fans.get(&expr) else { continue };
        carriers(tape, expr).into_iter().for_each(|operand| fans.entry(operand).or_default().add_user(paths));
    }

    // For each expression, its leaves, up to as many as make it wide.
    let mut sources: FxHashMap<Expr, Vec<Expr>> = leaves.iter().map(|&leaf| (leaf, vec![leaf])).collect();
    let mut sums = Vec::new();
    for expr in order {
        let mut own: Vec<Expr> =
            carriers(tape, expr).iter().filter_map(|one| sources.get(one)).flatten().copied().collect();
        own.sort_unstable();
        own.dedup();
        own.truncate(WIDE_SUM);
        if own.len() == WIDE_SUM && fans.get(&expr).is_some_and(|fan| fan.users > 1 && fan.paths >= MANY_PATHS) {
            sums.push(expr);
            own = vec![expr];
        }
        sources.entry(expr).or_insert(own);
    }
    sums
}

/// How an expression leads to the roots.
#[derive(Clone, Copy, Default)]
struct Fan {
    users: usize,
    paths: usize,
}

impl Fan {
    fn add_user(&mut self, its_paths: usize) {
        self.users += 1;
        self.paths = self.paths.saturating_add(its_paths);
    }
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
