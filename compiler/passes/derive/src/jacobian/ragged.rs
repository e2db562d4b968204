//! Numbering the points of a nest whose bounds come from tables, so that its terms can be stored without padding.

use crate::algebra::Algebra;
use crate::nest::{Loop, fold_over, open};
use esmc_tape::{BinaryOp, Expr, FoldOp, Rule, Shape, Subs, Tape};

/// Counts of the points of a nest.
pub(super) struct Numbering {
    /// Those that come before the present one.
    pub before: Expr,
    /// All of them.
    pub total: Expr,
}

/// Counts from the innermost loop outwards.
pub(super) fn number_points(tape: &mut Tape, rule: Rule, loops: &[Loop]) -> Numbering {
    let mut within = Numbering { before: tape.int(0), total: tape.int(1) };
    for level in (0..loops.len()).rev() {
        let Numbering { before, total } = along(tape, rule, &loops[..=level], within.total);
        within = Numbering { before: tape.add(within.before, before), total };
    }
    within
}

/// The sums of `count` over the earlier iterations of the last loop, and over all of them: a product if every iteration
/// has the same count, a scan if the loops are a box, and else a fold.
fn along(tape: &mut Tape, rule: Rule, loops: &[Loop], count: Expr) -> Numbering {
    let level = loops.len() - 1;
    let always = tape.bool(true);
    let zero = tape.int(0);
    let one = loops[level];
    if tape.facts(count).levels >> level & 1 == 0 {
        let done = tape.sub(one.index, one.start);
        let length = tape.sub(one.end, one.start);
        let length = tape.binary(BinaryOp::Max, length, zero);
        return Numbering { before: tape.mul(done, count), total: tape.mul(length, count) };
    }
    let shape: Option<Shape> = loops.iter().map(|one| one.extent(tape).filter(|_| one.start == zero)).collect();
    if let Some(shape) = shape {
        let totals = tape.scan(rule, &shape, (level, false), FoldOp::Add, always, count);
        let up_to = |tape: &mut Tape, end: Expr| {
            let mut subs: Subs = loops.iter().map(|one| one.index).collect();
            subs[level] = tape.offset(end, -1);
            tape.read(totals, &subs)
        };
        return Numbering { before: up_to(tape, one.index), total: up_to(tape, one.end) };
    }
    let all = fold_over(FoldOp::Add, level, &[one], always, count);
    let mut earlier = open(tape, &all, level + 1);
    earlier.bounds[0].1 = one.index;
    Numbering { before: tape.fold(earlier), total: tape.fold(all) }
}
