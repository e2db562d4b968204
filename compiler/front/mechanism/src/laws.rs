//! The forms that the rate laws of both formats are made of.

use crate::expr::{Expr, Op};

/// `a · exp(c / T) · (T / reference)^b`, without the factors that are 1.
pub fn arrhenius(a: Expr, b: Expr, c: Expr, reference: f64, temperature: &Expr) -> Expr {
    let activation = if c.number() == Some(0.0) { 1.0.into() } else { (c / temperature).then(Op::Exp) };
    Expr::product([a, activation, (temperature / reference).pow(b)])
}

/// Troe's form between the limits of low pressure, with the air's density in it, and of high pressure:
/// `low / (1 + low / high) · broadening^(1 / (1 + log10(low / high)² / spread))`.
pub fn falloff(low: &Expr, high: &Expr, broadening: &Expr, spread: impl Into<Expr>) -> Expr {
    low * falloff_factor(&(low / high), broadening, spread)
}

/// What [`falloff`] multiplies its lower limit by, for this ratio of the limits.
pub fn falloff_factor(ratio: &Expr, broadening: &Expr, spread: impl Into<Expr>) -> Expr {
    let distance = ratio.clone().then(Op::Log10).pow(2.0);
    let distance = match spread.into() {
        one if one.number() == Some(1.0) => distance,
        spread => distance / spread,
    };
    broadening.clone().pow(1.0 / (1.0 + distance)) / (ratio + 1.0)
}
