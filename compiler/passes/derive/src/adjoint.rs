//! Reverse mode within expressions: from the adjoints of some roots to those of the reads and folds under them.
//!
//! An arm that is not taken gets the adjoint zero, and zero times an infinite partial would be NaN. So an adjoint
//! carries the condition under which it counts, and is masked by it after the partials, not before.

use crate::algebra::Algebra;
use crate::rules::{Choice, carriers, choice, is_bounded, is_singular, scale_safely};
use esmc_tape::{CompareOp, Expr, Node, Tape};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The adjoint of each of `leaves`, in its own type, given roots and their adjoints.
///
/// The path from a root ends at a leaf, a read or a fold. Nothing passes a comparison or a conversion to an integer:
/// to give one a derivative, make what it yields a leaf, and seed its operand with that leaf's adjoint.
pub fn adjoints(tape: &mut Tape, seeds: &[(Expr, Expr)], leaves: &[Expr]) -> Vec<Expr> {
    let roots: Vec<Expr> = seeds.iter().map(|&(root, _)| root).collect();
    let mut context = Leaves { leaves: leaves.iter().copied().collect(), above: FxHashSet::default() };
    for expr in tape.postorder(&roots) {
        if context.leaves.contains(&expr) || carriers(tape, expr).iter().any(|operand| context.above.contains(operand))
        {
            context.above.insert(expr);
        }
    }
    let seeds = seeds.iter().map(|&(root, seed)| (root, Adjoint::total(tape, seed))).collect();
    let found: FxHashMap<Expr, Adjoint> = propagate(tape, seeds, &mut context).into_iter().collect();
    leaves.iter().map(|&leaf| found.get(&leaf).map_or_else(|| tape.like(leaf, 0.0), |adjoint| adjoint.value)).collect()
}

/// The context of [`adjoints`].
struct Leaves {
    leaves: FxHashSet<Expr>,
    /// The leaves, and all that they carry a change to.
    above: FxHashSet<Expr>,
}

impl Context for Leaves {
    fn varies(&mut self, _: &Tape, expr: Expr) -> bool {
        self.above.contains(&expr)
    }

    fn is_leaf(&self, expr: Expr) -> bool {
        self.leaves.contains(&expr)
    }
}

/// What the walk needs to know about the expressions.
pub(crate) trait Context {
    /// Whether a source can change it.
    fn varies(&mut self, tape: &Tape, expr: Expr) -> bool;

    /// Whether the walk ends here, though it is no read and no fold.
    fn is_leaf(&self, _expr: Expr) -> bool {
        false
    }

    /// As [`Infinities::saturates`](crate::saturation::Infinities::saturates).
    fn saturates(&mut self, _: &Tape, _expr: Expr, _position: usize) -> bool {
        false
    }

    /// A condition that follows from this one and goes into [`Adjoint::region`].
    fn region(&mut self, tape: &mut Tape, _condition: Expr) -> Expr {
        tape.bool(true)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Adjoint {
    /// The adjoint.
    pub value: Expr,
    /// Where this does not hold, the adjoint is zero because nothing uses the expression, or what does is flat.
    pub gate: Expr,
    /// The adjoint where `gate` holds, and anything elsewhere.
    raw: Expr,
    /// Outside this, the adjoint is zero whatever the state is.
    pub region: Expr,
    /// Whether it may be infinite although every value is finite.
    pub steep: bool,
}

impl Adjoint {
    /// The adjoint of something that is always used.
    pub fn total(tape: &mut Tape, value: Expr) -> Self {
        let always = tape.bool(true);
        Adjoint { value, gate: always, raw: value, region: always, steep: false }
    }

    /// The adjoint of something that may be unused where it is zero.
    pub fn partial(tape: &mut Tape, value: Expr) -> Self {
        Adjoint { gate: tape.test(value, CompareOp::Ne, 0.0), ..Adjoint::total(tape, value) }
    }

    /// The adjoint of an arm.
    pub fn only(self, tape: &mut Tape, condition: Expr, context: &mut impl Context) -> Self {
        let gate = tape.and(self.gate, condition);
        let region = context.region(tape, condition);
        Adjoint { value: tape.mask(condition, self.value), gate, region: tape.and(self.region, region), ..self }
    }

    /// The adjoint after a linear map, which is `bounded` if it takes zero to zero.
    pub fn map(self, tape: &mut Tape, bounded: bool, mut f: impl FnMut(&mut Tape, Expr) -> Expr) -> Self {
        let raw = f(tape, self.raw);
        Adjoint { value: if bounded { f(tape, self.value) } else { tape.mask(self.gate, raw) }, raw, ..self }
    }

    /// The adjoint of an expression from what each of its uses gives it.
    fn sum(tape: &mut Tape, parts: &[Adjoint]) -> Adjoint {
        let first = parts[0];
        let steep = parts.iter().any(|part| part.steep);
        let region = parts[1..].iter().fold(first.region, |region, part| tape.or(region, part.region));
        let value = parts[1..].iter().fold(first.value, |sum, part| tape.add(sum, part.value));
        // Under one gate the unmasked parts can be added, and masked once.
        if parts.iter().all(|part| part.gate == first.gate) {
            let raw = parts[1..].iter().fold(first.raw, |sum, part| tape.add(sum, part.raw));
            let is_masked_late = |tape: &mut Tape, part: &Adjoint| part.value == tape.mask(part.gate, part.raw);
            let value =
                if parts.iter().any(|part| is_masked_late(tape, part)) { tape.mask(first.gate, raw) } else { value };
            return Adjoint { value, gate: first.gate, raw, region, steep };
        }
        let either = parts[1..].iter().fold(first.gate, |gate, part| tape.or(gate, part.gate));
        // A long chain of conditions would cost more than testing the sum itself.
        let is_simple = parts.len() == 2 || tape.is_true(either) || either == region;
        let gate = if is_simple { either } else { tape.test(value, CompareOp::Ne, 0.0) };
        Adjoint { value, gate, raw: value, region, steep }
    }
}

/// The adjoints of the leaves, reads and folds that vary. An expression is visited after all that use it.
pub(crate) fn propagate(
    tape: &mut Tape,
    seeds: Vec<(Expr, Adjoint)>,
    context: &mut impl Context,
) -> Vec<(Expr, Adjoint)> {
    // Operands have lower indices than their users, so the last of these has all its parts.
    let mut pending: BTreeMap<Expr, Vec<Adjoint>> = BTreeMap::new();
    for (root, seed) in seeds.into_iter().filter(|&(root, _)| context.varies(tape, root)) {
        pending.entry(root).or_default().push(seed);
    }
    let mut leaves = Vec::new();
    while let Some((expr, parts)) = pending.pop_last() {
        let adjoint = Adjoint::sum(tape, &parts);
        if tape.is_zero(adjoint.value) {
            continue;
        }
        if context.is_leaf(expr) || matches!(tape[expr], Node::Read(..) | Node::Fold(_)) {
            leaves.push((expr, adjoint));
            continue;
        }
        for (operand, part) in distribute(tape, expr, adjoint, context) {
            pending.entry(operand).or_default().push(part);
        }
    }
    leaves.reverse();
    leaves
}

/// What one operation hands to each operand that varies.
fn distribute(tape: &mut Tape, expr: Expr, adjoint: Adjoint, context: &mut impl Context) -> Vec<(Expr, Adjoint)> {
    let mut parts = Vec::new();
    if let Some(Choice { condition, first, second }) = choice(tape, expr) {
        for (arm, condition) in [(first, condition), (second, tape.not(condition))] {
            if context.varies(tape, arm) {
                parts.push((arm, adjoint.only(tape, condition, context)));
            }
        }
        return parts;
    }
    for (position, operand) in tape[expr].operands().into_iter().enumerate() {
        if context.varies(tape, operand) {
            let mut part = adjoint.map(tape, is_bounded(tape, expr, position), |tape, seed| {
                let scaled = scale_safely(tape, expr, position, seed, adjoint.steep);
                tape.convert(tape.ty(operand), scaled)
            });
            if context.saturates(tape, expr, position) {
                let is_sloped = tape.test(part.raw, CompareOp::Ne, 0.0);
                part.gate = tape.and(part.gate, is_sloped);
            }
            parts.push((operand, Adjoint { steep: part.steep || is_singular(tape, expr), ..part }));
        }
    }
    parts
}
