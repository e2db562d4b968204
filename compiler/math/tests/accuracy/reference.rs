//! True values to 128 bits, and a result's distance from them in units in the last place.

use astro_float_num::{BigFloat, Consts, RoundingMode};

pub const BITS: usize = 128;
pub const ROUNDING: RoundingMode = RoundingMode::None;

pub fn constants() -> Consts {
    Consts::new().expect("memory for a few constants")
}

/// `x`, exactly.
pub fn wide(x: f64) -> BigFloat {
    let (fraction, exponent) = libm::frexp(x);
    let mut wide = BigFloat::from_f64(fraction, BITS);
    wide.set_exponent(exponent);
    wide
}

/// The float that is nearest to the size of `x`.
pub fn narrow(x: &BigFloat) -> f64 {
    match x.as_raw_parts() {
        Some(([.., leading], _, _, exponent, _)) => libm::ldexp(*leading as f64, exponent - 64),
        _ => 0.0,
    }
}

/// How far `got` is from `truth`, in steps between the floats around `truth`.
pub fn ulps(got: f64, truth: &BigFloat) -> f64 {
    let Some(exponent) = truth.exponent() else { panic!("the reference is {truth}") };
    if exponent > 1024 {
        let overflowed = got.is_infinite() && got.is_sign_negative() == truth.is_negative();
        return if overflowed { 0.0 } else { f64::INFINITY };
    }
    if !got.is_finite() {
        return f64::INFINITY;
    }
    let step = if truth.is_zero() { -1074 } else { (exponent - 53).max(-1074) };
    let error = wide(got).sub(truth, BITS, ROUNDING);
    match error.as_raw_parts() {
        Some(([.., leading], _, _, exponent, _)) => libm::ldexp(*leading as f64, exponent - 64 - step),
        _ => 0.0,
    }
}

#[test]
fn distances_are_measured_in_steps() {
    let third = wide(1.0).div(&wide(3.0), BITS, ROUNDING);
    assert!((ulps(1.0 / 3.0, &third) - 1.0 / 3.0).abs() < 1e-9);
    assert_eq!(ulps(1.0 + 2.0 * f64::EPSILON, &wide(1.0)), 2.0);
    assert_eq!(ulps(f64::from_bits(7), &wide(f64::from_bits(4))), 3.0);
    assert_eq!(ulps(f64::NAN, &wide(1.0)), f64::INFINITY);
}
