//! What a unit measures, and how large it is, in exact arithmetic.
//!
//! A scale is held as powers of primes and of π, so that whether two units agree never depends on rounding.

use super::powers::{Exponent, Powers, as_float};
use std::f64::consts::PI;

/// The format's eight dimensions, by their base units.
pub const AXES: [&str; 8] = ["m", "kg", "s", "mol", "K", "A", "cd", "rad"];

/// What a [`Measure`] is a product of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    /// One of the format's eight dimensions, by its position.
    Axis(usize),
    /// A prime factor of the scale.
    Prime(u64),
    /// The factor π, which the scale of a degree has.
    Pi,
}

impl Base {
    /// The dimension of `s`.
    pub const TIME: Base = Base::Axis(2);
    /// The dimension of `rad`.
    pub const ANGLE: Base = Base::Axis(7);
}

/// A unit in terms of the base units.
pub type Measure = Powers<Base>;

impl Measure {
    /// The pure number `integer`, which must be positive.
    pub fn integer(mut integer: u128) -> Measure {
        let mut product = Measure::one();
        let mut divisor = 2;
        while integer > 1 {
            if integer.is_multiple_of(divisor) {
                integer /= divisor;
                let prime = Measure::of(Base::Prime(divisor as u64));
                product = product.times(&prime, Exponent::ONE).expect("an integer has few factors");
            } else {
                divisor += 1;
            }
        }
        product
    }

    /// The measure without its scale.
    pub fn dimension(&self) -> Measure {
        self.only(|base| matches!(base, Base::Axis(_)))
    }

    /// Whether it is only a scale.
    pub fn is_dimensionless(&self) -> bool {
        self.iter().all(|(base, _)| !matches!(base, Base::Axis(_)))
    }

    /// Whether it has no dimension but some power of `axis`, which may be 0.
    pub fn has_only(&self, axis: Base) -> bool {
        self.dimension().iter().all(|(base, _)| base == axis)
    }

    /// The dimension, in base units.
    pub fn spell_dimension(&self) -> String {
        self.dimension().spell(|base| if let Base::Axis(axis) = base { AXES[axis] } else { "1" })
    }

    /// The scale as a number. It is one quotient, so that 1/10⁹ and π/180 are rounded once.
    pub fn scale(&self) -> f64 {
        let factors = self.iter().filter_map(|(base, exponent)| match base {
            Base::Axis(_) => None,
            Base::Prime(prime) => Some((prime as f64, as_float(exponent))),
            Base::Pi => Some((PI, as_float(exponent))),
        });
        let side = |sign: f64| -> f64 {
            let own = factors.clone().filter(|(_, exponent)| exponent.signum() == sign);
            own.map(|(base, exponent)| libm::pow(base, exponent.abs())).product()
        };
        let quotient = side(1.0) / side(-1.0);
        if quotient.is_normal() {
            return quotient;
        }
        // One side overflowed, and the whole may not.
        libm::exp(factors.map(|(base, exponent)| exponent * libm::log(base)).sum())
    }
}
