//! Zeros, infinities, NaN, subnormals, domain errors, and results that must be exact.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use esmc_math::called;

use crate::{exp, log, log10, pow};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
const TINY: f64 = 5e-324;

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[track_caller]
fn check(function: fn(f64) -> f64, cases: &[(f64, f64)]) {
    for &(x, expected) in cases.iter().chain(&[(NAN, NAN), (-NAN, NAN)]) {
        assert!(same(function(x), expected), "at {x:e}: {:e}, not {expected:e}", function(x));
    }
}

/// Checks an odd function at each case and its mirror, and at zero and the least subnormal.
#[track_caller]
fn check_odd(function: fn(f64) -> f64, cases: &[(f64, f64)]) {
    for &(x, y) in cases.iter().chain(&[(0.0, 0.0), (TINY, TINY)]) {
        check(function, &[(x, y), (-x, -y)]);
    }
}

#[test]
fn exponential() {
    check(exp, &[(0.0, 1.0), (-0.0, 1.0), (TINY, 1.0), (INF, INF), (-INF, 0.0)]);
    check(exp, &[(f64::MAX, INF), (f64::MIN, 0.0), (709.79, INF), (-745.13, TINY), (-745.14, 0.0)]);
    assert!(exp(709.782712893384).is_finite());
}

#[test]
fn logarithms() {
    for function in [log, log10] {
        check(function, &[(1.0, 0.0), (0.0, -INF), (-0.0, -INF), (INF, INF)]);
        check(function, &[(-TINY, NAN), (-1.0, NAN), (f64::MIN, NAN), (-INF, NAN)]);
    }
    for power in -307..=308 {
        check(log10, &[(format!("1e{power}").parse().expect("a number"), f64::from(power))]);
    }
}

#[test]
fn circular_functions() {
    check_odd(crate::sin, &[(INF, NAN)]);
    check_odd(crate::tan, &[(INF, NAN)]);
    check_odd(crate::asin, &[(1.0, FRAC_PI_2), (1.5, NAN), (INF, NAN)]);
    check_odd(crate::atan, &[(1.0, FRAC_PI_4), (INF, FRAC_PI_2)]);
    check(crate::cos, &[(0.0, 1.0), (-0.0, 1.0), (TINY, 1.0), (INF, NAN), (-INF, NAN)]);
    check(crate::acos, &[(1.0, 0.0), (-1.0, PI), (0.0, FRAC_PI_2), (1.5, NAN), (-INF, NAN)]);
    check_odd(|y| crate::atan2(y, 1.0), &[(INF, FRAC_PI_2)]);
    check(|y| crate::atan2(y, 0.0), &[(0.0, 0.0), (-0.0, -0.0), (TINY, FRAC_PI_2)]);
    check(|y| crate::atan2(y, -0.0), &[(0.0, PI), (-0.0, -PI), (-TINY, -FRAC_PI_2)]);
    check(|y| crate::atan2(y, INF), &[(1.0, 0.0), (-1.0, -0.0), (INF, FRAC_PI_4)]);
    check(|y| crate::atan2(y, -INF), &[(1.0, PI), (-1.0, -PI), (-INF, -3.0 * FRAC_PI_4)]);
}

/// Where a side is zero, infinite or NaN, or both are extreme, there is one right answer.
#[test]
fn angles_of_extreme_points_follow_c99() {
    let sizes = [0.0, TINY, 3.0 * TINY, f64::MIN_POSITIVE, 1.0, f64::MAX / 1.5, f64::MAX, INF, NAN];
    let values: Vec<f64> = sizes.into_iter().flat_map(|x| [x, -x]).collect();
    for (&y, &x) in values.iter().flat_map(|y| values.iter().map(move |x| (y, x))) {
        let (got, expected) = (crate::atan2(y, x), libm::atan2(y, x));
        let slack = u64::from(x.abs() != y.abs() && [x, y].iter().all(|side| side.is_finite() && *side != 0.0));
        assert!(same(got, expected) || got.to_bits().abs_diff(expected.to_bits()) <= slack, "({y:e}, {x:e}): {got:e}");
    }
}

#[test]
fn hyperbolic_functions() {
    check_odd(called::sinh, &[(711.0, INF), (INF, INF)]);
    check_odd(crate::tanh, &[(19.1, 1.0), (30.0, 1.0), (f64::MAX, 1.0), (INF, 1.0)]);
    check_odd(called::asinh, &[(INF, INF)]);
    check_odd(called::atanh, &[(1.0, INF), (1.5, NAN), (1e300, NAN), (INF, NAN)]);
    check(called::cosh, &[(0.0, 1.0), (TINY, 1.0), (-711.0, INF), (INF, INF), (-INF, INF)]);
    check(called::acosh, &[(1.0, 0.0), (INF, INF), (0.5, NAN), (0.0, NAN), (-INF, NAN)]);
    for step in 0..1000 {
        check(called::acosh, &[(-(1.03_f64.powi(step)), NAN)]);
    }
}

/// What Annex F of C99 prescribes for `pow`, where it prescribes anything.
fn prescribed_power(x: f64, y: f64) -> Option<f64> {
    let odd = y.abs() % 2.0 == 1.0;
    let sign = if odd && x.is_sign_negative() { -1.0 } else { 1.0 };
    Some(if y == 0.0 || x == 1.0 || (x == -1.0 && y.is_infinite()) {
        1.0
    } else if x.is_nan() || y.is_nan() {
        NAN
    } else if x == 0.0 || x.is_infinite() || y.is_infinite() {
        sign * if (x.abs() > 1.0) == (y > 0.0) { INF } else { 0.0 }
    } else if x < 0.0 && y.fract() != 0.0 {
        NAN
    } else if x < 0.0 {
        sign * pow(-x, y)
    } else {
        return None;
    })
}

#[test]
fn power_follows_c99() {
    let largest_odd = 2_f64.powi(53) - 1.0;
    let sizes = [0.0, TINY, 1e-300, 0.5, 1_f64.next_down(), 1.0, 1_f64.next_up(), 2.0, 2.5, 3.0, 1075.0];
    let large = [largest_odd / 2.0, largest_odd, largest_odd + 1.0, 1e300, f64::MAX, INF, NAN];
    let values: Vec<f64> = sizes.into_iter().chain(large).flat_map(|x| [x, -x]).collect();
    for (&x, &y) in values.iter().flat_map(|x| values.iter().map(move |y| (x, y))) {
        let got = pow(x, y);
        let right = match prescribed_power(x, y) {
            Some(expected) => same(got, expected),
            None => got.to_bits().abs_diff(libm::pow(x, y).to_bits()) <= 1,
        };
        assert!(right, "pow({x:e}, {y:e}) is {got:e}");
    }
}

#[test]
fn powers_that_binary64_holds_are_exact() {
    for power in -1076..=1025 {
        assert_eq!(pow(2.0, f64::from(power)), libm::ldexp(1.0, power));
    }
    for base in 2..200_u64 {
        for power in 1..=53 / (base.ilog2() + 1) {
            assert_eq!(pow(base as f64, f64::from(power)), base.pow(power) as f64);
        }
        assert_eq!(pow((base * base) as f64, 0.5), base as f64);
    }
}
