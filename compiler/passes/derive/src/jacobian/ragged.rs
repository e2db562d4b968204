//! Numbering the points of a nest whose bounds come from tables, so that its terms can be stored without padding.

use crate::algebra::Algebra;
use crate::loops::{Loop, fold_over, open};
use esmc_tape::{BinaryOp, Expr, FoldOp, Rule, Shape, Subs, Tape};

/// How many points come before each point of the nest, and how many there are in all.
pub(super) fn number_points(tape: &mut Tape, rule: Rule, loops: &[Loop]) -> (Expr, Expr) {
    let mut position = tape.int(0);
    let mut count = tape.int(1);
    for level in (0..loops.len()).rev() {
        let before;
        (before, count) = along(tape, rule, &loops[..=level], count);
        position = tape.add(position, before);
    }
    (position, count)
}

/// The sums of `count` over the earlier iterations of the last loop, and over all of them.
fn along(tape: &mut Tape, rule: Rule, loops: &[Loop], count: Expr) -> (Expr, Expr) {
    let level = loops.len() - 1;
    let always = tape.bool(true);
    let zero = tape.int(0);
    let one = loops[level];
    if tape.facts(count).levels >> level & 1 == 0 {
        let done = tape.sub(one.index, one.start);
        let length = tape.sub(one.end, one.start);
        let length = tape.binary(BinaryOp::Max, length, zero);
        return (tape.mul(done, count), tape.mul(length, count));
    }
    let shape: Option<Shape> = loops.iter().map(|one| one.extent(tape).filter(|_| one.start == zero)).collect();
    if let Some(shape) = shape {
        let totals = tape.scan(rule, &shape, (level, false), FoldOp::Add, always, count);
        let up_to = |tape: &mut Tape, end: Expr| {
            let mut subs: Subs = loops.iter().map(|one| one.index).collect();
            subs[level] = tape.offset(end, -1);
            tape.read(totals, &subs)
        };
        return (up_to(tape, one.index), up_to(tape, one.end));
    }
    let all = fold_over(FoldOp::Add, level, &[one], always, count);
    let mut earlier = open(tape, &all, level + 1);
    earlier.bounds[0].1 = one.index;
    (tape.fold(earlier), tape.fold(all))
}
