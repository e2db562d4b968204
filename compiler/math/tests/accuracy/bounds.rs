//! The bounds that `docs/numbers.md` states.
//!
//! `ESMC_ULP_SAMPLES` sets the arguments drawn from each range, and `--nocapture` shows the worst.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, SQRT_2};

use astro_float_num::{BigFloat, Consts, RoundingMode};
use esmc_math::called;
use fastrand::Rng;

use crate::reference::{BITS, ROUNDING, constants, narrow, ulps, wide};

/// Where arguments come from.
#[derive(Clone, Copy)]
enum Range {
    /// Evenly between two numbers.
    Even(f64, f64),
    /// Evenly among the encodings between two positive numbers, so at every scale.
    Scales(f64, f64),
    /// Within this distance of a number, at every scale of distance.
    Near(f64, f64),
}
use Range::{Even, Near, Scales};

const TINY: f64 = 5e-324;
const POSITIVE: Range = Scales(TINY, f64::MAX);

impl Range {
    fn draw(self, rng: &mut Rng) -> f64 {
        match self {
            Even(low, high) => low + rng.f64() * (high - low),
            Scales(low, high) => f64::from_bits(rng.u64(low.to_bits()..=high.to_bits())),
            Near(centre, reach) => centre + sign(rng) * Scales(reach * 1e-16, reach).draw(rng),
        }
    }
}

fn sign(rng: &mut Rng) -> f64 {
    if rng.bool() { 1.0 } else { -1.0 }
}

/// Draws from each range, has `measure` give the arguments and their error, and holds the worst to `bound`.
fn hold(name: &str, bound: f64, ranges: &[Range], mut measure: impl FnMut(f64, &mut Rng) -> (Vec<f64>, f64)) {
    let samples = std::env::var("ESMC_ULP_SAMPLES").map_or(400, |n| n.parse().expect("a count"));
    let mut rng = Rng::with_seed(1);
    let draws = ranges.iter().flat_map(|range| std::iter::repeat_n(range, samples));
    let errors = draws.map(|range| measure(range.draw(&mut rng), &mut rng));
    let (arguments, worst) = errors.max_by(|a, b| a.1.total_cmp(&b.1)).expect("a sample");
    println!("{name}: {worst:.3} ULP at {arguments:?}");
    assert!(worst < bound, "{name}{arguments:?} is off by {worst} ULP");
}

type Unary = fn(f64) -> f64;
type Truth = fn(&BigFloat, usize, RoundingMode, &mut Consts) -> BigFloat;

fn hold_unary(name: &str, function: Unary, truth: Truth, bound: f64, ranges: &[Range]) {
    let mut constants = constants();
    hold(name, bound, ranges, |x, _| (vec![x], ulps(function(x), &truth(&wide(x), BITS, ROUNDING, &mut constants))));
}

macro_rules! bounds {
    ($($module:ident::$name:ident is $truth:ident within $bound:literal on $ranges:expr;)*) => {
        $(#[test]
        fn $name() {
            hold_unary(stringify!($name), $module::$name, BigFloat::$truth, $bound, &$ranges);
        })*
    };
}

const LOGARITHM: [Range; 5] = [POSITIVE, Scales(TINY, 1e-307), Even(0.3, 3.0), Near(1.0, 0.1), Near(SQRT_2, 0.1)];
const CIRCLE: [Range; 6] = [
    Even(-10.0, 10.0),
    Even(-5e9, 5e9),
    Scales(1e-10, 1e22),
    POSITIVE,
    Near(FRAC_PI_2, 1.0),
    Even(FRAC_PI_4 - 0.05, FRAC_PI_4 + 0.05),
];
const UNIT: [Range; 4] = [Even(-1.0, 1.0), Even(0.45, 0.6), Scales(TINY, 1.0), Scales(1.0 - 1e-9, 1.0 - 1e-16)];
const HYPERBOLA: [Range; 4] = [Even(-2.0, 2.0), Even(-712.0, 712.0), Near(0.0, 1.0), Scales(TINY, 30.0)];

bounds! {
    crate::exp is exp within 1.0 on
        [Even(-750.0, 712.0), Even(-746.0, -707.0), Even(-2.0, 2.0), Near(0.0, 1.0), Near(-LN_2 / 2.0, 0.1)];
    crate::log is ln within 1.0 on LOGARITHM;
    crate::log10 is log10 within 1.0 on LOGARITHM;
    crate::sin is sin within 1.0 on CIRCLE;
    crate::cos is cos within 1.0 on CIRCLE;
    crate::tan is tan within 1.0 on CIRCLE;
    crate::asin is asin within 1.0 on UNIT;
    crate::acos is acos within 1.0 on UNIT;
    crate::atan is atan within 1.0 on [Even(-4.0, 4.0), Even(0.45, 0.65), Scales(1e-10, 1e20), POSITIVE];
    called::sinh is sinh within 2.0 on HYPERBOLA;
    called::cosh is cosh within 2.0 on HYPERBOLA;
    crate::tanh is tanh within 1.5 on [Even(-2.0, 2.0), Even(0.17, 0.19), Even(15.0, 21.0), Near(0.0, 1.0), Scales(TINY, 30.0)];
    called::asinh is asinh within 2.0 on [Even(-3.0, 3.0), Scales(1e-10, 1e20), POSITIVE];
    called::acosh is acosh within 2.5 on [Even(1.0, 3.0), Scales(1.0, 1.01), Scales(1.0, f64::MAX)];
    called::atanh is atanh within 2.0 on UNIT;
}

/// The floats that are nearest to a multiple of π/2 lose the most bits when it is taken away. In each binade, the
/// nearest of all are at the denominators of the continued fraction of π/2 in units of the last place.
#[test]
fn circular_functions_at_the_floats_nearest_to_their_zeros() {
    let mut constants = constants();
    let quarter = constants.pi(4 * BITS, ROUNDING).div(&wide(2.0), 4 * BITS, ROUNDING);
    let mut compared = 0;
    for binade in 0..36 {
        let units = quarter.mul(&wide(2_f64.powi(52 - binade)), 4 * BITS, ROUNDING);
        for turns in denominators(units, 2_f64.powi(binade + 1) / FRAC_PI_2) {
            let nearest = turns.mul_add(FRAC_PI_2, turns * FRAC_PI_2.cos());
            let functions: [(Unary, Truth); 3] =
                [(crate::sin, BigFloat::sin), (crate::cos, BigFloat::cos), (crate::tan, BigFloat::tan)];
            for (function, truth) in functions {
                let error = ulps(function(nearest), &truth(&wide(nearest), 2 * BITS, ROUNDING, &mut constants));
                assert!(error < 1.0, "{error} ULP at {nearest:e}");
                compared += 1;
            }
        }
    }
    assert!(compared > 900, "{compared}");
}

/// The denominators of the convergents of a number, up to `most`.
fn denominators(mut number: BigFloat, most: f64) -> Vec<f64> {
    let mut found = Vec::new();
    let (mut before, mut last) = (0.0, 1.0);
    while last <= most {
        found.push(last);
        number = number.fract().reciprocal(4 * BITS, ROUNDING);
        (before, last) = (last, narrow(&number).floor() * last + before);
    }
    found
}

/// The error of the logarithm grows with the size of the result, so exponents are drawn to give
/// results of every size, and moderate ones.
#[test]
fn pow() {
    let mut constants = constants();
    hold("pow", 1.0, &LOGARITHM, |x, rng| {
        let reach = [3.0, 40.0, 750.0, 750.0][rng.usize(..4)];
        let y = Even(-reach, reach).draw(rng) / x.ln().abs().max(f64::EPSILON);
        let logarithm = wide(x).ln(BITS, ROUNDING, &mut constants);
        let truth = logarithm.mul(&wide(y), BITS, ROUNDING).exp(BITS, ROUNDING, &mut constants);
        (vec![x, y], ulps(crate::pow(x, y), &truth))
    });
}

#[test]
fn atan2() {
    let mut constants = constants();
    hold("atan2", 2.0, &[Even(-4.0, 4.0), Near(0.0, 1e8), POSITIVE], |y, rng| {
        // Half of the points are near a diagonal, at every scale.
        let size = if rng.bool() { Scales(1e-3, 1e3).draw(rng) } else { y.abs() * Even(0.3, 3.0).draw(rng) };
        let x = sign(rng) * size.clamp(TINY, f64::MAX);
        let mut truth = wide(y).div(&wide(x), BITS, ROUNDING).atan(BITS, ROUNDING, &mut constants);
        if x < 0.0 {
            let turn = constants.pi(BITS, ROUNDING).mul(&wide(y.signum()), BITS, ROUNDING);
            truth = truth.add(&turn, BITS, ROUNDING);
        }
        (vec![y, x], ulps(crate::atan2(y, x), &truth))
    });
}
