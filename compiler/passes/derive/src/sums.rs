//! Gives a statement of its own to a wide sum that is written out within several rules, or within a rule of many cells.
//!
//! ```text
//! da = map k * (u0 + u1 + ...) * a                pool = map u0 + u1 + ...
//! db = map k * (u0 + u1 + ...) * b        =>      da = map k * pool * a
//!                                                 db = map k * pool * b
//! ```
//!
//! Statements are differentiated one by one, so each reader would otherwise go through all the terms again, and the sum
//! could not stay an intermediate of the Jacobian. The operations and their order stay, and so do the bits.

use crate::nest::{Loop, below};
use crate::store::Store;
use esmc_plan::derivative::WIDE_SUM;
use esmc_tape::{BinaryOp, Cadence, Call, Copier, Expr, Node, Rewrite, Rule, Tape};
use rustc_hash::FxHashMap;

/// The tape with such sums named, unless `rhs` has no wide sum within a rule. Folds count only if `with_folds`, since one
/// is no work to differentiate.
pub(crate) fn name_sums(tape: &Tape, with_folds: bool) -> Option<Tape> {
    let sums = Some(wide_sums(tape, with_folds)?).filter(|sums| !sums.is_empty())?;
    let mut namer = Namer { copier: Copier::new(tape), sums, store: Store::default(), rule: Rule::new(0), axes: None };
    for value in tape.live_values() {
        let statement = &tape[value];
        namer.rule = statement.rule;
        namer.axes = statement.def.binds_axes().then(|| Loop::axes(&mut namer.copier.to, &statement.shape));
        namer.statement(value);
    }
    Some(namer.copier.finish())
}

/// How an expression is used.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// The ways to it from the statements.
    paths: usize,
    /// The operations that take it.
    users: usize,
    /// Whether one of them is no addition.
    ends_chain: bool,
}

/// Each wide sum that is no mere start of a longer one, and no mere body of a statement.
fn wide_sums(tape: &Tape, with_folds: bool) -> Option<FxHashMap<Expr, Usage>> {
    let needed = tape.needed_by(tape.entry(Call::Rhs)?.1.outputs.iter().map(|output| output.value));
    let roots: Vec<Expr> =
        tape.values().filter(|value| needed[value.index()]).flat_map(|value| tape[value].def.roots()).collect();
    let varies = |expr: Expr| tape.facts(expr).cadence == Cadence::Continuous;
    let is_addition = |expr: Expr| matches!(tape[expr], Node::Binary(BinaryOp::Add | BinaryOp::Sub, ..));
    let order = tape.postorder_where(&roots, varies);

    let mut usages = vec![Usage::default(); tape.expr_count()];
    roots.iter().for_each(|root| usages[root.index()].paths += 1);
    for &user in order.iter().rev() {
        let paths = usages[user.index()].paths;
        for operand in tape[user].operands() {
            let usage = &mut usages[operand.index()];
            usage.paths = usage.paths.saturating_add(paths);
            usage.users += 1;
            usage.ends_chain |= !is_addition(user);
        }
    }

    let mut widths = vec![0_usize; tape.expr_count()];
    let mut sums = FxHashMap::default();
    for expr in order {
        let usage = usages[expr.index()];
        let (width, is_whole) = match &tape[expr] {
            &Node::Binary(_, a, b) if is_addition(expr) => {
                (widths[a.index()] + widths[b.index()], usage.ends_chain || usage.users > 1)
            }
            Node::Fold(fold) if with_folds => (most_terms(tape, &fold.bounds), true),
            _ => (1, false),
        };
        let is_named = width >= WIDE_SUM && is_whole && tape.ty(expr).is_float() && !tape.facts(expr).prior;
        widths[expr.index()] = if is_named { 1 } else { width.min(WIDE_SUM) };
        sums.extend(is_named.then_some((expr, usage)));
    }
    Some(sums)
}

fn most_terms(tape: &Tape, bounds: &[(Expr, Expr)]) -> usize {
    let length = |&(start, end): &(Expr, Expr)| tape.range(end).hi.saturating_sub(tape.range(start).lo).max(0) as usize;
    bounds.iter().map(length).fold(1, usize::saturating_mul)
}

struct Namer<'a> {
    copier: Copier<'a>,
    sums: FxHashMap<Expr, Usage>,
    store: Store,
    /// The rule of the statement that is being copied.
    rule: Rule,
    /// Its axes, unless the copy is within other loops.
    axes: Option<Vec<Loop>>,
}

impl Namer<'_> {
    /// The loops over which a sum is stored, unless it is computed just once where it is, or follows a fold's loops.
    fn loops_of(&self, sum: Expr) -> Option<Vec<Loop>> {
        let usage = self.sums.get(&sum)?;
        let levels = self.copier.from.facts(sum).levels;
        match &self.axes {
            Some(axes) => (usage.paths > 1 || levels != below(axes.len())).then(|| axes.clone()),
            None => (levels == 0).then(Vec::new),
        }
    }
}

impl<'a> Rewrite<'a> for Namer<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        &mut self.copier
    }

    fn replace(&mut self, old: Expr) -> Option<Expr> {
        let new = if let Node::Fold(_) = self.copier.from[old] {
            let axes = self.axes.take();
            let fold = self.rebuild(old);
            self.axes = axes;
            fold
        } else {
            self.rebuild(old)
        };
        let Some(loops) = self.loops_of(old) else { return Some(new) };
        Some(self.store.keep(&mut self.copier.to, self.rule, &loops, new))
    }
}
