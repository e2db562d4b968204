//! A product of things raised to rational powers. Units, dimensions and exact scales are all such products.

use num_rational::Rational32;
use num_traits::{CheckedAdd, CheckedMul, One, Zero};

/// An exact exponent.
pub type Exponent = Rational32;

/// Each base occurs once, in the order in which it first did, and no exponent is 0.
///
/// An operation gives `None` where an exponent would overflow.
#[derive(Clone, Debug)]
pub struct Powers<B>(Vec<(B, Exponent)>);

impl<B: Copy + PartialEq> Powers<B> {
    pub const fn one() -> Self {
        Self(Vec::new())
    }

    pub fn of(base: B) -> Self {
        Self(vec![(base, Exponent::one())])
    }

    pub fn iter(&self) -> impl Iterator<Item = (B, Exponent)> + Clone {
        self.0.iter().copied()
    }

    /// The base, if the product is that alone, to the first power.
    pub fn lone_base(&self) -> Option<B> {
        match self.0[..] {
            [(base, exponent)] if exponent.is_one() => Some(base),
            _ => None,
        }
    }

    /// The factors whose base is `wanted`.
    pub fn only(&self, wanted: impl Fn(B) -> bool) -> Self {
        Self(self.iter().filter(|&(base, _)| wanted(base)).collect())
    }

    /// This times `other` raised to `power`.
    pub fn times(mut self, other: &Self, power: Exponent) -> Option<Self> {
        for (base, exponent) in other.iter() {
            let exponent = exponent.checked_mul(&power)?;
            match self.0.iter_mut().find(|(known, _)| *known == base) {
                Some((_, sum)) => *sum = sum.checked_add(&exponent)?,
                None => self.0.push((base, exponent)),
            }
        }
        self.0.retain(|(_, exponent)| !exponent.is_zero());
        // The least integer has no negation, which spelling a denominator needs.
        self.0.iter().all(|(_, exponent)| *exponent.numer() != i32::MIN).then_some(self)
    }

    /// The product in the format's grammar, such as `kg/(m*s^2)`.
    pub fn spell(&self, name: impl Fn(B) -> &'static str) -> String {
        let factor = |base, exponent: Exponent| match exponent {
            _ if exponent.is_one() => name(base).to_owned(),
            _ if exponent.is_integer() => format!("{}^{exponent}", name(base)),
            _ => format!("{}^({exponent})", name(base)),
        };
        let side = |sign: i32| -> Vec<String> {
            let own = self.iter().filter(|(_, exponent)| exponent.numer().signum() == sign);
            own.map(|(base, exponent)| factor(base, exponent * sign)).collect()
        };
        let above = side(1);
        let above = if above.is_empty() { "1".to_owned() } else { above.join("*") };
        match &side(-1)[..] {
            [] => above,
            [below] => format!("{above}/{below}"),
            below => format!("{above}/({})", below.join("*")),
        }
    }
}

/// The fraction that a number stands for: 1/3 for 0.3333333333333333. `None` if no modest fraction is that close.
pub fn exponent_near(value: f64) -> Option<Exponent> {
    const LARGEST: f64 = 1e6;
    let exponent = Exponent::approximate_float(value).filter(|_| value.abs() <= LARGEST)?;
    let is_modest = f64::from(*exponent.denom()) <= LARGEST;
    (is_modest && (as_float(exponent) - value).abs() <= 1e-14 * value.abs()).then_some(exponent)
}

pub fn as_float(exponent: Exponent) -> f64 {
    f64::from(*exponent.numer()) / f64::from(*exponent.denom())
}
