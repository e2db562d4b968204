//! The exponential: `exp(x) = 2^k exp(r)`, with `k` whole and `|r| <= log(2) / 2`.

use std::f64::consts::LOG2_E;

use crate::Machine;
use crate::coefficients::{EXP, EXP_LESS_ONE, LOG_2};
use crate::steps::{Steps, Wide};

/// Beyond this, in either direction, the exponential rounds to zero or infinity.
pub const REACH: f64 = 746.0;

/// Adding this rounds to a whole number, and leaves it in the low bits with twice the exponent bias.
const ROUNDER: f64 = ((3_u64 << 51) + 2 * 1023) as f64;

/// `e` to the power `x`.
pub fn exp<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    let x = m.clamp(x, -REACH, REACH);
    let reduced = Reduced::new(m, x);
    let r = m.times_plus(reduced.k, -LOG_2.1, reduced.rest);
    let square = m.mul(r, r);
    let series = m.halves(r, square, &EXP);
    let series = m.product_plus(series, r, 1.0);
    let series = m.product_plus(series, r, 1.0);
    reduced.scale(m, series)
}

/// `e` to the power `high + low`, where `high` is a multiple of 2^-52 within [`REACH`] and `low` is
/// below 2^-30.
pub fn exp_wide<M: Machine>(m: &mut M, Wide { high, low }: Wide<M::Float>) -> M::Float {
    let reduced = Reduced::new(m, high);
    let low = m.times_plus(reduced.k, -LOG_2.1, low);
    let r = m.add(reduced.rest, low);
    let square = m.mul(r, r);
    let series = m.halves(r, square, &EXP);
    let tail = m.fma(series, square, low);
    let exact_head = m.offset(reduced.rest, 1.0);
    let sum = m.add(exact_head, tail);
    reduced.scale(m, sum)
}

/// `exp(x) - 1` for an `x` from 0 to 700, with the error of its last rounding.
pub fn exp_less_one<M: Machine>(m: &mut M, x: M::Float) -> Wide<M::Float> {
    let reduced = Reduced::new(m, x);
    let low = m.times(reduced.k, -LOG_2.1);
    let r = m.add(reduced.rest, low);
    let square = m.mul(r, r);
    let series = m.halves(r, square, &EXP_LESS_ONE);
    let tail = m.fma(series, square, low);

    // 2^k (1 + rest + tail) - 1, from the largest term on.
    let power = reduced.power(m);
    let whole = m.offset(power, -1.0);
    let head = m.fma_with_error(power, reduced.rest, whole);
    let sum = m.fma_with_error(power, tail, head.high);
    Wide { high: sum.high, low: m.add(sum.low, head.low) }
}

/// An argument split as `k * LOG_2.0 + rest`, exactly.
struct Reduced<M: Machine> {
    k: M::Float,
    rest: M::Float,
    /// `k + 2046` in the low bits.
    biased: M::Bits,
}

impl<M: Machine> Reduced<M> {
    fn new(m: &mut M, x: M::Float) -> Self {
        let rounder = m.float(ROUNDER);
        let rounded = m.times_plus(x, LOG2_E, rounder);
        let k = m.sub(rounded, rounder);
        Self { k, rest: m.times_plus(k, -LOG_2.0, x), biased: m.encode(rounded) }
    }

    /// `2^k`, if that is a normal number.
    fn power(&self, m: &mut M) -> M::Float {
        let bias = m.bits(1023);
        let exponent = m.sub_bits(self.biased, bias);
        let bits = m.shift_left(exponent, 52);
        m.decode(bits)
    }

    /// `value * 2^k`, as two factors that are both normal, so the last product alone overflows or
    /// rounds to a subnormal.
    fn scale(&self, m: &mut M, value: M::Float) -> M::Float {
        let half = m.shift_right(self.biased, 1);
        let other_half = m.sub_bits(self.biased, half);
        [half, other_half].into_iter().fold(value, |value, exponent| {
            let factor = m.shift_left(exponent, 52);
            let factor = m.decode(factor);
            m.mul(value, factor)
        })
    }
}
