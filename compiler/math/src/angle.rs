//! The inverses of sine, cosine and tangent. Each result is some eighths of a turn, plus a series in a small number.

use crate::Machine;
use crate::coefficients::{ASIN, ATAN, HALF_PI};
use crate::steps::{Steps, Wide};

/// A tangent up to this goes into the series as it is. Beyond it the angle exceeds 1/2, so its last place is coarse
/// enough for the two roundings of a quotient of sums.
const SHALLOW: f64 = 0.5625;

/// The encoding of `x` taken from this is that of `1 / 2x`, to within an eighth.
const HALF_RECIPROCAL: u64 = 0x7fd << 52;

/// The arctangent.
pub fn atan<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    let one = m.float(1.0);
    atan2(m, x, one)
}

/// The angle of the point `(x, y)`, from -π to π.
pub fn atan2<M: Machine>(m: &mut M, y: M::Float, x: M::Float) -> M::Float {
    let [rise, run] = [y, x].map(|side| m.abs(side));
    let (eighths, tangent) = nearest_eighth(m, rise, run);

    // To the left of the origin, -0 included, the angle is mirrored.
    let is_left = m.has_sign(x);
    let four = m.float(4.0);
    let mirrored = m.sub(four, eighths);
    let eighths = m.select(is_left, mirrored, eighths);
    let tangent = m.times_sign_of(tangent, x);

    let square = m.mul(tangent, tangent);
    let fourth = m.mul(square, square);
    let cube = m.mul(square, tangent);
    let series = m.halves(square, fourth, &ATAN);
    let tail = m.mul(cube, series);
    let angle = after_eighths(m, eighths, Wide { high: tangent, low: tail });
    m.times_sign_of(angle, y)
}

/// For a point in the first quadrant: 0, 1 or 2 eighths of a turn, and the tangent of the angle that is left.
fn nearest_eighth<M: Machine>(m: &mut M, rise: M::Float, run: M::Float) -> (M::Float, M::Float) {
    let [shallow_rise, shallow_run] = [run, rise].map(|other| m.times(other, SHALLOW));
    let is_shallow = m.less(rise, shallow_rise);
    let is_flat = m.is(rise, 0.0);
    let is_shallow = m.either(is_shallow, is_flat);
    let is_steep = m.less(run, shallow_run);

    // Near the diagonal it is (rise - run) / (rise + run). Large sides are halved, so that their sum is finite.
    let one = m.float(1.0);
    let is_large = m.less(one, run);
    let scale = m.replace(is_large, 0.5, one);
    let scaled_run = m.mul(run, scale);
    let negated = m.neg(scaled_run);
    let difference = m.fma(rise, scale, negated);
    let sum = m.fma(rise, scale, scaled_run);

    let [zero, two] = [0.0, 2.0].map(|count| m.float(count));
    let minus_run = m.neg(run);
    let cases = [[zero, one, two], [rise, difference, minus_run], [run, sum, rise]];
    let [eighths, above, below] = cases.map(|[shallow, diagonal, steep]| {
        let otherwise = m.select(is_steep, steep, diagonal);
        m.select(is_shallow, shallow, otherwise)
    });

    // Two zeros or two infinities have an angle, but no quotient.
    let tangent = m.div(above, below);
    let are_equal = m.equal(rise, run);
    (eighths, m.replace(are_equal, 0.0, tangent))
}

/// The arcsine.
pub fn asin<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    // asin|x| is the arc, or π/2 less twice the arc.
    let Reduced { is_small, arc } = Reduced::new(m, x);
    let [eighths, factor] = [[0.0, 2.0], [1.0, -2.0]].map(|[small, large]| {
        let large = m.float(large);
        m.replace(is_small, small, large)
    });
    let rest = Wide { high: m.mul(arc.high, factor), low: m.mul(arc.low, factor) };
    let angle = after_eighths(m, eighths, rest);
    m.times_sign_of(angle, x)
}

/// The arccosine.
pub fn acos<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    // For a positive x it is π/2 less the arc, or twice the arc. For a negative one it is π less that.
    let Reduced { is_small, arc } = Reduced::new(m, x);
    let [zero, two] = [0.0, 2.0].map(|count| m.float(count));
    let is_negative = m.below(x, 0.0);
    let eighths = m.replace(is_negative, 4.0, zero);
    let eighths = m.select(is_small, two, eighths);
    let factor = m.replace(is_small, -1.0, two);
    let factor = m.times_sign_of(factor, x);
    let rest = Wide { high: m.mul(arc.high, factor), low: m.mul(arc.low, factor) };
    after_eighths(m, eighths, rest)
}

/// An arcsine of at most 1/2: that of `|x|` if this is small, and else that of `√((1 - |x|) / 2)`.
struct Reduced<M: Machine> {
    is_small: M::Flag,
    arc: Wide<M::Float>,
}

impl<M: Machine> Reduced<M> {
    fn new(m: &mut M, x: M::Float) -> Self {
        let size = m.abs(x);
        let is_small = m.below(size, 0.5);
        let half = m.float(0.5);
        let folded = m.times_plus(size, -0.5, half);
        let root = m.sqrt(folded);

        // What the root lost is a part of its last place, so a rough reciprocal will do in place of a division.
        let remainder = m.minus_product(folded, root, root);
        let [mirror, bits] = [m.bits(HALF_RECIPROCAL), m.encode(root)];
        let reciprocal = m.sub_bits(mirror, bits);
        let reciprocal = m.decode(reciprocal);
        let lost = m.mul(remainder, reciprocal);
        let lost = m.replace(is_small, 0.0, lost);

        let sine = m.select(is_small, size, root);
        let square = m.mul(size, size);
        let square = m.select(is_small, square, folded);
        let fourth = m.mul(square, square);
        let cube = m.mul(square, sine);
        let series = m.halves(square, fourth, &ASIN);
        Self { is_small, arc: Wide { high: sine, low: m.fma(cube, series, lost) } }
    }
}

/// `eighths π/4 + rest`, where `eighths` is from 0 to 4, and is 0 or outweighs `rest`. A zero is +0.
fn after_eighths<M: Machine>(m: &mut M, eighths: M::Float, rest: Wide<M::Float>) -> M::Float {
    // The first part of π ends in three zero bits, so this product is exact.
    let turned = m.times(eighths, HALF_PI[0] / 2.0);
    let Wide { high, low } = m.normalised(Wide { high: turned, low: rest.high });
    let low = m.times_plus(eighths, HALF_PI[1] / 2.0, low);
    let low = m.add(low, rest.low);
    m.add(high, low)
}
