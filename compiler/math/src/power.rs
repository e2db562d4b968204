//! The power: `exp(y log|x|)` in extended precision, with the special cases of C99.
//!
//! The steps are laid out for a machine that shares and folds expressions. The logarithm depends on
//! `x` alone, so all powers of one base share it. Each special case is the conjunction of a test of
//! `x` and a test of `y`, so it vanishes when a literal on either side rules it out.

use crate::Machine;
use crate::exponential::{REACH, exp_wide};
use crate::logarithm::{log_wide, with_limits};
use crate::steps::{Steps, Wide};

/// Adding this to a number within [`REACH`] rounds it to a multiple of 2^-41.
const ROUNDER: f64 = 3072.0;

/// `x` to the power `y`.
pub fn pow<M: Machine>(m: &mut M, x: M::Float, y: M::Float) -> M::Float {
    let size = m.abs(x);
    let mut log = log_wide(m, size);
    log.high = with_limits(m, size, log.high);
    let undefined = has_no_real_value(m, x, y);
    log.high = m.replace(undefined, f64::NAN, log.high);

    let exponent = clamped_product(m, y, log);
    let value = exp_wide(m, exponent);

    let one = is_one_by_convention(m, x, y);
    let value = m.replace(one, 1.0, value);
    let negative = is_negative(m, x, y);
    let negated = m.neg(value);
    m.select(negative, negated, value)
}

/// `y * (high + low)` in the form that [`exp_wide`] takes.
fn clamped_product<M: Machine>(m: &mut M, y: M::Float, Wide { high, low }: Wide<M::Float>) -> Wide<M::Float> {
    let rounder = m.float(ROUNDER);
    let rounded = m.fma(y, high, rounder);
    let clamped = m.clamp(rounded, ROUNDER - REACH, ROUNDER + REACH);
    let product = m.sub(clamped, rounder);
    let negated = m.neg(product);
    let rest = m.fma(y, high, negated);
    let rest = m.fma(y, low, rest);
    let within = m.equal(rounded, clamped);
    let zero = m.float(0.0);
    Wide { high: product, low: m.select(within, rest, zero) }
}

/// A finite negative base with an exponent that is not whole.
fn has_no_real_value<M: Machine>(m: &mut M, x: M::Float, y: M::Float) -> M::Flag {
    let size = m.abs(x);
    let negative = m.below(x, 0.0);
    let finite = m.below(size, f64::INFINITY);
    let base = m.both(negative, finite);
    let floor = m.floor(y);
    let fractional = m.less(floor, y);
    m.both(base, fractional)
}

/// `x^0`, `1^y` and `(-1)^±∞`, which are 1 even where `y log|x|` is NaN.
fn is_one_by_convention<M: Machine>(m: &mut M, x: M::Float, y: M::Float) -> M::Flag {
    let x_size = m.abs(x);
    let y_size = m.abs(y);
    let unit = m.is(x_size, 1.0);
    let infinite = m.is(y_size, f64::INFINITY);
    let unit_to_infinity = m.both(unit, infinite);
    let one = m.is(x, 1.0);
    let number = m.equal(y, y);
    let nan = m.not(number);
    let one_to_nan = m.both(one, nan);
    let by_base = m.either(unit_to_infinity, one_to_nan);
    let by_exponent = m.is(y, 0.0);
    m.either(by_base, by_exponent)
}

/// A base whose sign is set, -0 included, with an odd exponent.
fn is_negative<M: Machine>(m: &mut M, x: M::Float, y: M::Float) -> M::Flag {
    let signed = m.has_sign(x);

    // Of |y|, since the remainder of a negative y near -1 would round to 1.
    let size = m.abs(y);
    let half = m.times(size, 0.5);
    let pairs = m.floor(half);
    let remainder = m.times_plus(pairs, -2.0, size);
    let odd = m.is(remainder, 1.0);
    m.both(signed, odd)
}
