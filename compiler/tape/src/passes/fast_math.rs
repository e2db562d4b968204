//! The rewrites of `--fast-math`, which may change the last bits.
//!
//! - A product that is added or subtracted becomes a fused multiply-add.
//! - A quotient by something that changes less often than the dividend becomes a product with its reciprocal.
//! - A long sum with a scalar result becomes interleaved partial sums, which vectorise.
//!
//! ```text
//! a * x[i0] + y[i0] / dx      =>      fma(y[i0], 1.0 / dx, a * x[i0])
//! ```
//!
//! Integers are left alone, and so is a sum whose bounds are not literals.

use crate::{BinaryOp, CompareOp, Copier, Def, Expr, Extent, Fold, FoldOp, Node, Rewrite, Rule, Tape, UnaryOp};
use smallvec::smallvec;

/// The number of partial sums.
const PARTIALS: i64 = 32;

/// Allows contraction, reciprocals and reordered folds, which change the last bits.
///
/// The tape must have been through [`faults`](super::faults()), and not yet through [`expand`](super::expand()),
/// whose arithmetic is accurate only as it is written.
pub fn relax(tape: &Tape) -> Tape {
    let mut pass = Relax { copier: Copier::new(tape), rule: Rule::new(0) };
    for value in tape.live_values() {
        pass.rule = tape[value].rule;
        pass.statement(value);
    }
    pass.copier.finish()
}

struct Relax<'a> {
    copier: Copier<'a>,
    rule: Rule,
}

impl<'a> Rewrite<'a> for Relax<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        &mut self.copier
    }

    fn replace(&mut self, old: Expr) -> Option<Expr> {
        let facts = self.copier.from.facts(old);
        if !facts.ty.is_float() || !facts.reads {
            return None;
        }
        let new = self.rebuild(old);
        let tape = &mut self.copier.to;
        let relaxed = match tape[new].clone() {
            Node::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => contract(tape, op == BinaryOp::Sub, a, b),
            Node::Binary(BinaryOp::Div, a, b) => reciprocal(tape, a, b),
            Node::Fold(fold) if facts.levels == 0 && !facts.prior => interleave(tape, self.rule, &fold),
            _ => None,
        };
        Some(relaxed.unwrap_or(new))
    }
}

/// `a + b` or `a - b` as a fused multiply-add, if one of the two is a product.
fn contract(tape: &mut Tape, subtracts: bool, a: Expr, b: Expr) -> Option<Expr> {
    // A product that would be hoisted is better left alone.
    let cadence = tape.facts(a).cadence.max(tape.facts(b).cadence);
    let factors = |x: Expr| match tape[x] {
        Node::Binary(BinaryOp::Mul, p, q) if tape.facts(x).cadence == cadence => Some((p, q)),
        _ => None,
    };
    let left = factors(a);
    let right = factors(b);
    let mut signed = |x: Expr| if subtracts { tape.unary(UnaryOp::Neg, x) } else { x };
    let node = match (left, right) {
        (_, Some((p, q))) => Node::Fma(signed(p), q, a),
        (Some((p, q)), None) => Node::Fma(p, q, signed(b)),
        (None, None) => return None,
    };
    Some(tape.make(node))
}

/// `a / b` as a product, if the reciprocal can be computed less often than the quotient.
fn reciprocal(tape: &mut Tape, a: Expr, b: Expr) -> Option<Expr> {
    let dividend = *tape.facts(a);
    let divisor = *tape.facts(b);
    let fewer_axes = divisor.levels != dividend.levels && divisor.levels & !dividend.levels == 0;
    (divisor.cadence < dividend.cadence || fewer_axes).then(|| {
        let one = tape.literal(divisor.ty, 1.0);
        let reciprocal = tape.binary(BinaryOp::Div, one, b);
        tape.binary(BinaryOp::Mul, a, reciprocal)
    })
}

/// Deals the innermost loop out to the cells of a new statement, and sums those.
fn interleave(tape: &mut Tape, rule: Rule, fold: &Fold) -> Option<Expr> {
    let bounds: Option<Vec<_>> = fold.bounds.iter().map(|&(a, b)| Some((tape.as_int(a)?, tape.as_int(b)?))).collect();
    let mut bounds = bounds.filter(|_| fold.op == FoldOp::Add)?;
    let (start, end) = bounds.pop().filter(|(start, end)| end - start >= 4 * PARTIALS)?;
    bounds.push((0, (end - start - 1) / PARTIALS + 1));
    let bounds: smallvec::SmallVec<_> = bounds.iter().map(|&(a, b)| (tape.int(a), tape.int(b))).collect();

    // The partial sum of one lane: in each round it takes the term at `start + round * PARTIALS + lane`.
    let shape = [Extent::fixed(PARTIALS)];
    let zero = tape.int(0);
    let mut images = vec![zero; fold.level.into()];
    images.extend(bounds.iter().enumerate().map(|(k, &(a, b))| tape.counter(k + 1, a, b)));
    let round = images.pop()?;
    let lane = tape.axis(0, shape[0]);
    let position = tape.affine(&[(round, PARTIALS), (lane, 1)], start);
    images.push(position);
    let [filter, term] = tape.substitute_all(&[fold.filter, fold.term], &images).try_into().ok()?;
    let end = tape.int(end);
    let exists = tape.compare(CompareOp::Lt, position, end);
    let filter = tape.and(exists, filter);
    let partial = tape.fold(Fold { op: FoldOp::Add, level: 1, bounds, filter, term });

    // The sum of the partial sums.
    let partials = tape.define(rule, &shape, Def::Map(partial));
    let count = tape.int(PARTIALS);
    let filter = tape.bool(true);
    let term = tape.read(partials, &[lane]);
    Some(tape.fold(Fold { op: FoldOp::Add, level: 0, bounds: smallvec![(zero, count)], filter, term }))
}
