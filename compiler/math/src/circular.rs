//! Sine, cosine and tangent: `|x| = k π/2 + r`, with `k` whole and `|r| <= π/4`.
//!
//! All three start with the same steps, so a tape computes those once for one `x`. Beyond [`REACH`], finding `r` takes
//! a thousand bits of π from a table, and so a scalar call.

use std::f64::consts::FRAC_2_PI;

use crate::coefficients::{COS, HALF_PI, SIN};
use crate::steps::{SIGN, Steps, Wide};
use crate::{Circular, Machine};

/// Up to here, three parts of π/2 leave `r` good to 2^-126, and no float is within 2^-61 of a multiple of π/2.
const REACH: f64 = (1_u64 << 32) as f64;

/// Adding this rounds to a whole number, and leaves it in the low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// The sine.
pub fn sin<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    let reduced = Reduced::new(m, x);
    let value = reduced.sine_after(m, reduced.quarters);
    let value = m.times_sign_of(value, x);
    unless_far(m, Circular::Sin, x, value)
}

/// The cosine.
pub fn cos<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    let reduced = Reduced::new(m, x);
    let one = m.bits(1);
    let quarters = m.add_bits(reduced.quarters, one);
    let value = reduced.sine_after(m, quarters);
    unless_far(m, Circular::Cos, x, value)
}

/// The tangent.
pub fn tan<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    let reduced = Reduced::new(m, x);
    let sine = reduced.finer_sine(m);
    let cosine = m.normalised(reduced.cosine);

    // An odd number of quarter turns makes `sin / cos` into `cos / -sin`.
    let quadrant = Quadrant::after(m, reduced.quarters);
    let minus_sine = Wide { high: m.neg(sine.high), low: m.neg(sine.low) };
    let above = m.select_wide(quadrant.is_even, sine, cosine);
    let below = m.select_wide(quadrant.is_even, cosine, minus_sine);
    let value = m.quotient(above, below);
    let value = m.times_sign_of(value, x);
    unless_far(m, Circular::Tan, x, value)
}

/// `value` within [`REACH`], and else the scalar function. That is given 0 wherever its result is not wanted, which
/// lets native code skip the call.
fn unless_far<M: Machine>(m: &mut M, function: Circular, x: M::Float, value: M::Float) -> M::Float {
    let size = m.abs(x);
    let reach = m.float(REACH);
    let is_far = m.less(reach, size);
    let zero = m.float(0.0);
    let argument = m.select(is_far, x, zero);
    let called = m.far(function, argument);
    m.select(is_far, called, value)
}

/// `r`, and its sine and cosine. In each of those, the low part is a series and not just a rounding error.
struct Reduced<M: Machine> {
    /// `k` in the low bits.
    quarters: M::Bits,
    r: Wide<M::Float>,
    /// `P` in `sin(r) = r + r³ P(r²)`.
    sine_series: M::Float,
    sine: Wide<M::Float>,
    cosine: Wide<M::Float>,
}

impl<M: Machine> Reduced<M> {
    fn new(m: &mut M, x: M::Float) -> Self {
        let size = m.abs(x);
        let rounder = m.float(ROUNDER);
        let rounded = m.times_plus(size, FRAC_2_PI, rounder);
        let k = m.sub(rounded, rounder);
        let r = less_quarter_turns(m, size, k);
        let square = m.mul(r.high, r.high);

        // The cosine: 1 - r²/2 with its rounding error, and then the series.
        let one = m.float(1.0);
        let minus_half = m.times(r.high, -0.5);
        let head = m.fma_with_error(minus_half, r.high, one);
        let fourth = m.mul(square, square);
        let series = m.horner(square, COS.iter());
        let tail = m.minus_product(head.low, r.high, r.low);
        let cosine = Wide { high: head.high, low: m.fma(fourth, series, tail) };

        // The sine, in which the low part of r counts by the slope.
        let cube = m.mul(square, r.high);
        let sine_series = m.horner(square, SIN.iter());
        let shift = m.mul(r.low, head.high);
        let sine = Wide { high: r.high, low: m.fma(cube, sine_series, shift) };
        Self { quarters: m.encode(rounded), r, sine_series, sine, cosine }
    }

    /// The sine of `r` plus a number of quarter turns.
    fn sine_after(&self, m: &mut M, quarters: M::Bits) -> M::Float {
        let sine = m.add(self.sine.high, self.sine.low);
        let cosine = m.add(self.cosine.high, self.cosine.low);
        let quadrant = Quadrant::after(m, quarters);
        let value = m.select(quadrant.is_even, sine, cosine);
        m.flip_sign(value, quadrant.sign)
    }

    /// The sine with the rounding errors of `r³` made good, which a quotient would otherwise show.
    fn finer_sine(&self, m: &mut M) -> Wide<M::Float> {
        let r = self.r;
        let square = m.product_with_error(r.high, r.high);
        let cube = m.product_with_error(square.high, r.high);
        let cube_low = m.fma(square.low, r.high, cube.low);
        let Wide { high, low } = m.fma_with_error(cube.high, self.sine_series, r.high);
        let low = m.fma(cube_low, self.sine_series, low);
        let low = m.fma(r.low, self.cosine.high, low);
        m.normalised(Wide { high, low })
    }
}

/// `size - k π/2`.
fn less_quarter_turns<M: Machine>(m: &mut M, size: M::Float, k: M::Float) -> Wide<M::Float> {
    // This is exact, and a multiple of 2^-53. So `taken` is exact too, however much the next step cancels.
    let first = m.times_plus(k, -HALF_PI[0], size);
    let second = m.times(k, HALF_PI[1]);
    let high = m.sub(first, second);
    let taken = m.sub(first, high);
    let low = m.times_plus(k, -HALF_PI[1], taken);
    Wide { high, low: m.times_plus(k, -HALF_PI[2], low) }
}

/// What a number of quarter turns does to a sine.
struct Quadrant<M: Machine> {
    /// Whether it stays a sine, and does not become a cosine.
    is_even: M::Flag,
    /// The sign bit, if its sign changes.
    sign: M::Bits,
}

impl<M: Machine> Quadrant<M> {
    fn after(m: &mut M, quarters: M::Bits) -> Self {
        // At the top, the lowest two bits spell the floats 0, 2, -0 and -2.
        let top = m.shift_left(quarters, 62);
        let spelled = m.decode(top);
        let sign = m.bits(SIGN);
        Self { is_even: m.is(spelled, 0.0), sign: m.and_bits(top, sign) }
    }
}
