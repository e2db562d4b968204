//! Finds where along an axis the conditions on its index change, so that each stretch gets code without them.
//!
//! Narrowing an index's range and making the expressions again is all that splitting takes: the tape's builder then
//! decides every edge, wrap and region that it can.

use esmc_tape::{BinaryOp, CompareOp, Expr, Node, Range, Tape, Type, UnaryOp};

/// How many times conditions may reveal further conditions.
const ROUNDS: usize = 3;
/// An axis is not cut into more segments than this.
const MAX_SEGMENTS: usize = 64;

/// A remainder that wraps more often than this is left as it is.
const MAX_TURNS: i64 = 4;

/// What a split should remove.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// Conditions that choose among numbers or mask a load.
    Branches,
    /// Also those that only choose a subscript, which along a vector would mean a gather.
    BranchesAndWraps,
}

/// The expressions under some roots that decide something from indices alone.
pub fn deciders(tape: &mut Tape, roots: &[Expr], goal: Goal) -> Vec<Expr> {
    let mut found = Vec::new();
    for expr in tape.postorder(roots) {
        let facts = *tape.facts(expr);
        match tape[expr].clone() {
            Node::Read(value, subs) => {
                let shape = tape[value].shape.clone();
                found.extend(subs.iter().zip(shape).map(|(&sub, extent)| tape.in_range(sub, extent)));
                found.extend(subs.iter().filter(|_| goal == Goal::BranchesAndWraps));
            }
            Node::Select(condition, ..) if facts.ty.is_float() || facts.reads => found.push(condition),
            Node::Fold(fold) => found.push(fold.filter),
            _ => {}
        }
    }
    // Of each condition and subscript, the largest parts that read nothing.
    let mut pure = Vec::new();
    tape.postorder_where(&found, |expr| {
        let facts = tape.facts(expr);
        pure.extend((!facts.reads && facts.levels != 0).then_some(expr));
        facts.reads && !facts.ty.is_float()
    });
    pure
}

/// Cuts a range of the index at `level` wherever one of the deciders changes.
pub fn segments(tape: &mut Tape, deciders: &[Expr], level: usize, range: Range) -> Vec<Range> {
    let mut done = Vec::new();
    refine(tape, deciders, level, range, ROUNDS, &mut done);
    done
}

/// A decided condition may reveal another, as in a wrap within a region, so each segment is tried again.
fn refine(tape: &mut Tape, deciders: &[Expr], level: usize, range: Range, rounds: usize, done: &mut Vec<Range>) {
    let deciders = tape.narrow(deciders, level, range).exprs;
    let mut cuts = Vec::new();
    for expr in tape.postorder_where(&deciders, |expr| tape.facts(expr).levels >> level & 1 == 1) {
        cuts.extend(changes(tape, expr, level).into_iter().flatten().filter(|&cut| range.lo < cut && cut <= range.hi));
    }
    cuts.extend([range.lo, range.hi + 1]);
    cuts.sort_unstable();
    cuts.dedup();
    let goes_deeper = rounds > 0 && cuts.len() > 2 && done.len() + cuts.len() <= MAX_SEGMENTS;
    for pair in cuts.windows(2) {
        let segment = Range { lo: pair[0], hi: pair[1] - 1 };
        if goes_deeper && segment.lo < segment.hi {
            refine(tape, &deciders, level, segment, rounds - 1, done);
        } else {
            done.push(segment);
        }
    }
}

/// The values of the index at which one operation starts to behave differently.
fn changes(tape: &mut Tape, expr: Expr, level: usize) -> Option<Vec<i64>> {
    let zero = tape.int(0);
    // The operation changes where `a - b` reaches one of the thresholds.
    let (a, b, thresholds) = match tape[expr] {
        Node::Compare(CompareOp::Le, a, b) | Node::Binary(BinaryOp::Min | BinaryOp::Max, a, b) => (a, b, vec![1]),
        Node::Compare(_, a, b) => (a, b, vec![0, 1]),
        Node::Unary(UnaryOp::Abs, a) => (a, zero, vec![0]),
        Node::Binary(BinaryOp::Mod, a, period) => {
            let period = tape.as_int(period)?;
            let range = tape.range(a);
            let first_turn = range.lo.div_euclid(period) + 1;
            let last_turn = range.hi.div_euclid(period);
            if last_turn.checked_sub(first_turn)? >= MAX_TURNS {
                return None;
            }
            (a, zero, (first_turn..=last_turn).map(|turn| turn * period).collect())
        }
        _ => return None,
    };
    let difference = (tape.ty(a) == Type::Int).then(|| tape.affine(&[(a, 1), (b, -1)], 0))?;
    let (terms, constant) = tape.as_affine(difference);
    let [(index, scale)] = terms[..] else { return None };
    if !matches!(tape[index], Node::Index { level: own, .. } if usize::from(own) == level) {
        return None;
    }
    // The first index on the far side of `scale * index + constant >= threshold`.
    let cut = |threshold: i64| {
        let gap = threshold.checked_sub(constant)?;
        let before = if scale > 0 { gap.checked_sub(1)? } else { gap.checked_neg()? };
        before.div_euclid(scale.checked_abs()?).checked_add(1)
    };
    thresholds.into_iter().map(cut).collect()
}

/// The longest stretch of a range in which no decider changes.
pub fn interior(tape: &mut Tape, deciders: &[Expr], level: usize, range: Range) -> Range {
    segments(tape, deciders, level, range).into_iter().max_by_key(|segment| segment.hi - segment.lo).unwrap_or(range)
}

/// Consecutive vectors along an axis that share their code.
///
/// Vectors start at multiples of the lane count. The last one moves back to end with the axis, and so computes a few
/// cells twice; no store ever needs a mask.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// Where its first vector starts, before any moving back.
    pub start: i64,
    /// Where its last vector ends.
    pub end: i64,
}

impl Run {
    /// The cells that it computes.
    pub fn cells(self, lanes: i64) -> Range {
        Range { lo: self.start.min(self.end - lanes), hi: self.end - 1 }
    }
}

/// Cuts a run into the vectors that lie within its interior and those on either side, `depth` times over.
pub fn runs(tape: &mut Tape, deciders: &[Expr], level: usize, run: Run, lanes: i64, depth: usize) -> Vec<Run> {
    if depth == 0 || run.end - run.start <= lanes {
        return vec![run];
    }
    let inner = interior(tape, deciders, level, run.cells(lanes));
    let start = run.start.max((inner.lo + lanes - 1) / lanes * lanes);
    let end =
        if inner.hi + 1 == run.end && run.end - lanes >= inner.lo { run.end } else { (inner.hi + 1) / lanes * lanes };
    // Two vectors that each hold an edge are still better apart, as their masks are then constants.
    let middle = if start < end { Run { start, end } } else { Run { start: run.start, end: run.start + lanes } };
    let mut side = |start: i64, end: i64| {
        if start < end { runs(tape, deciders, level, Run { start, end }, lanes, depth - 1) } else { Vec::new() }
    };
    [side(run.start, middle.start), vec![middle], side(middle.end, run.end)].concat()
}
