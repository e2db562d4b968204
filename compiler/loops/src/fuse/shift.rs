//! How far a subscript strays from an axis, edges and wraps included.

use crate::split;
use esmc_tape::{Expr, Extent, Range, Tape};

/// The furthest that a stencil may reach and still be fused.
const REACH: i64 = 8;

/// The distances from a consumer's row to the producer's rows that it reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub range: Range,
    /// Whether some distance is measured across the ends of the axis.
    pub wraps: bool,
}

/// The distance as the generated code measures it on a periodic axis: the shorter way around.
fn around(distance: i64, period: i64) -> i64 {
    match distance.saturating_mul(2) {
        twice if twice > period => distance - period,
        twice if twice <= -period => distance + period,
        _ => distance,
    }
}

/// The shift of a subscript that depends on indices alone, from the axis at `level`, if it is short.
pub fn shift(tape: &mut Tape, sub: Expr, level: usize, consumer: Extent, producer: Extent) -> Option<Shift> {
    if tape.facts(sub).levels != 1 << level {
        return None;
    }
    let index = tape.axis(level, consumer);
    let distance = tape.affine(&[(sub, 1), (index, -1)], 0);
    let mut ranges = vec![tape.range(distance)];
    if !tape.is_literal(distance) && consumer.size.is_none() {
        ranges.clear();
        for segment in split::segments(tape, &[sub], level, tape.range(index)) {
            let narrowed = tape.narrow(&[distance], level, segment).exprs[0];
            ranges.push(tape.range(narrowed));
        }
    }
    let is_periodic = consumer == producer && consumer.size.is_none();
    let measured = ranges.into_iter().map(|raw| {
        let [lo, hi] = [raw.lo, raw.hi].map(|end| if is_periodic { around(end, consumer.max) } else { end });
        let range = Range { lo, hi };
        let is_even = lo.wrapping_sub(raw.lo) == hi.wrapping_sub(raw.hi);
        (is_even && range.within(REACH)).then_some(Shift { range, wraps: range != raw })
    });
    let both = |a: Option<Shift>, b: Option<Shift>| {
        Some(Shift { range: a?.range.hull(b?.range), wraps: a?.wraps || b?.wraps })
    };
    measured.reduce(both).flatten()
}
