//! Logarithms: `x = 2^k (1 + f)` with `1 + f` between √½ and √2, and then
//! `log(1 + f) = 2s + s³ P(s²)` with `s = f / (2 + f)`.
//!
//! All three forms start with the same steps, so a tape computes those once for one `x`.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::Machine;
use crate::coefficients::{LOG, LOG_2, LOG_WIDE, LOG10_2, TWICE_LOG10_E};
use crate::steps::{Steps, Wide};

/// A subnormal times 2 to this power is normal.
const LIFT: u64 = 52;
/// Added to the exponent, to keep it positive for a lifted subnormal too.
const BIAS: u64 = 2048;
/// The float whose low bits count in ones.
const UNITS: f64 = (1_u64 << 52) as f64;

/// The natural logarithm.
pub fn log<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    let Reduced { k, f, s, z } = Reduced::new(m, x);
    // 2s = f - s f, so the exact f leads and the rounded s only scales a correction.
    let series = m.horner(z, LOG.iter());
    let correction = m.minus_product(f, z, series);
    let low = m.times(k, LOG_2.1);
    let low = m.minus_product(low, s, correction);
    let low = m.add(f, low);
    let value = m.times_plus(k, LOG_2.0, low);
    with_special_cases(m, x, value)
}

/// The logarithm to base 10. It is exact at the powers of ten.
pub fn log10<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    let reduced = Reduced::new(m, x);
    let Reduced { k, s, z, .. } = reduced;
    let remainder = reduced.remainder(m);
    // What log(1 + f) has beyond 2s: s³ P(z) + remainder (1 - s).
    let series = m.horner(z, LOG.iter());
    let negated = m.neg(remainder);
    let beyond = m.fma(z, series, negated);
    let beyond = m.fma(s, beyond, remainder);

    let whole = m.times(k, LOG10_2.0);
    let factor = m.float(TWICE_LOG10_E.0);
    let Wide { high, low } = m.fma_with_error(s, factor, whole);
    let low = m.times_plus(k, LOG10_2.1, low);
    let low = m.times_plus(s, TWICE_LOG10_E.1, low);
    let low = m.times_plus(beyond, TWICE_LOG10_E.0 / 2.0, low);
    let value = m.add(high, low);
    with_special_cases(m, x, value)
}

/// The natural logarithm of a finite positive `x` as a sum of two, good to about 65 bits.
pub fn log_wide<M: Machine>(m: &mut M, x: M::Float) -> Wide<M::Float> {
    let reduced = Reduced::new(m, x);
    let Reduced { k, s, z, .. } = reduced;
    let negated = m.neg(z);
    let z_low = m.fma(s, s, negated);

    // The last two steps of Horner's rule for 2 + z P(z) keep their rounding errors.
    let series = m.horner(z, LOG_WIDE[1..].iter());
    let first = m.float(LOG_WIDE[0]);
    let two = m.float(2.0);
    let Wide { high: series, low: series_low } = m.fma_with_error(z, series, first);
    let Wide { high: factor, low: factor_low } = m.fma_with_error(z, series, two);
    let factor_low = m.fma(z, series_low, factor_low);
    let factor_low = m.fma(z_low, series, factor_low);

    // The rounding of s costs remainder / (1 + s), which is near remainder (1 - s) (1 + z + z²).
    let remainder = reduced.remainder(m);
    let lost = m.minus_product(remainder, s, remainder);
    let growth = m.fma(z, z, z);
    let lost = m.fma(lost, growth, lost);
    let lost = m.times_plus(k, LOG_2.1, lost);
    let lost = m.fma(s, factor_low, lost);

    let whole = m.times(k, LOG_2.0);
    let Wide { high, low } = m.fma_with_error(s, factor, whole);
    Wide { high, low: m.add(low, lost) }
}

/// `value` for a finite positive `x`, and what every logarithm gives for any other.
fn with_special_cases<M: Machine>(m: &mut M, x: M::Float, value: M::Float) -> M::Float {
    let negative = m.below(x, 0.0);
    let value = with_limits(m, x, value);
    m.replace(negative, f64::NAN, value)
}

/// `value`, or the logarithm of `x` where that is zero, +∞ or NaN.
pub fn with_limits<M: Machine>(m: &mut M, x: M::Float, value: M::Float) -> M::Float {
    let finite = m.below(x, f64::INFINITY);
    let value = m.select(finite, value, x);
    let zero = m.is(x, 0.0);
    m.replace(zero, f64::NEG_INFINITY, value)
}

/// The quantities of the module's formula, and `z = s²`. Only `s` and `z` are rounded.
struct Reduced<M: Machine> {
    k: M::Float,
    f: M::Float,
    s: M::Float,
    z: M::Float,
}

impl<M: Machine> Reduced<M> {
    fn new(m: &mut M, x: M::Float) -> Self {
        let bits = normalised_bits(m, x);
        // Counting from √½ makes the carry into the exponent happen at √2.
        let origin = FRAC_1_SQRT_2.to_bits();
        let shift = m.bits((BIAS << 52) - origin);
        let shifted = m.add_bits(bits, shift);

        let exponent = m.shift_right(shifted, 52);
        let units = m.bits(UNITS.to_bits());
        let k = m.or_bits(exponent, units);
        let k = m.decode(k);
        let k = m.offset(k, -(UNITS + BIAS as f64));

        let mask = m.bits((1 << 52) - 1);
        let origin = m.bits(origin);
        let fraction = m.and_bits(shifted, mask);
        let mantissa = m.add_bits(fraction, origin);
        let mantissa = m.decode(mantissa);

        let one = m.float(1.0);
        let f = m.sub(mantissa, one);
        let divisor = m.add(mantissa, one);
        let s = m.div(f, divisor);
        Self { k, f, s, z: m.mul(s, s) }
    }

    /// `f - s (2 + f)`: what the division left over.
    fn remainder(&self, m: &mut M) -> M::Float {
        let exact = m.times_plus(self.s, -2.0, self.f);
        m.minus_product(exact, self.s, self.f)
    }
}

/// The encoding of `x`, where a subnormal has a leading one and an exponent that wraps below zero.
fn normalised_bits<M: Machine>(m: &mut M, x: M::Float) -> M::Bits {
    let lifted = m.times(x, (1_u64 << LIFT) as f64);
    let lifted = m.encode(lifted);
    let lift = m.bits(LIFT << 52);
    let lowered = m.sub_bits(lifted, lift);
    let lowered = m.decode(lowered);
    let subnormal = m.below(x, f64::MIN_POSITIVE);
    let chosen = m.select(subnormal, lowered, x);
    m.encode(chosen)
}
