//! Interval arithmetic, as expressions of the tape.
//!
//! The ends are not rounded outwards. Rounding never reverses the order of two results, so the same operations on the
//! ends bound what the model *computes*, and that is what decides where it switches.

use crate::number::{HUGE, Number, Test};
use esmc_tape::{BinaryOp, UnaryOp};
use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::{Add, BitAnd, Div, Mul, Neg, RangeInclusive, Sub};

/// The domain of a function of any number.
pub const ANYWHERE: RangeInclusive<f64> = f64::NEG_INFINITY..=f64::INFINITY;
/// The domain of a root or a logarithm.
pub const POSITIVE: RangeInclusive<f64> = 0.0..=f64::INFINITY;

/// Two expressions that bound a number.
#[derive(Clone, Copy)]
pub struct Interval<'t> {
    pub low: Number<'t>,
    pub high: Number<'t>,
}

impl<'t> Interval<'t> {
    pub fn point(x: Number<'t>) -> Self {
        Interval { low: x, high: x }
    }

    pub fn constant(self, x: f64) -> Self {
        Interval::point(self.low.constant(x))
    }

    /// From `-size` to `size`.
    pub fn within(size: Number<'t>) -> Self {
        Interval { low: -size, high: size }
    }

    pub fn unbounded(self) -> Self {
        Interval::within(self.low.constant(HUGE))
    }

    /// The least interval that holds some numbers, of which there is at least one.
    pub fn around(numbers: impl IntoIterator<Item = Number<'t>>) -> Self {
        numbers.into_iter().map(Interval::point).reduce(Interval::hull).expect("there is a number")
    }

    pub fn hull(self, other: Self) -> Self {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The image under a function that never falls.
    pub fn map(self, function: impl Fn(Number<'t>) -> Number<'t>) -> Self {
        Interval { low: function(self.low), high: function(self.high) }
    }

    pub fn choose(test: Test<'t>, taken: Self, other: Self) -> Self {
        Interval { low: test.choose(taken.low, other.low), high: test.choose(taken.high, other.high) }
    }

    pub fn is_point(self) -> Test<'t> {
        self.low.equals(self.high)
    }

    pub fn vanishes(self) -> Test<'t> {
        self.low.vanishes() & self.high.vanishes()
    }

    /// Whether it may hold both a negative number and one that is not.
    ///
    /// Zero counts with one side only, so that a change of sign at the end that two windows share is in one of them.
    pub fn changes_sign(self) -> Test<'t> {
        !(self.low.is_not_negative() | self.high.is_negative())
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> Number<'t> {
        self.low.abs().max(self.high.abs())
    }

    pub fn abs(self) -> Self {
        Interval { low: self.low.max(-self.high).max(self.low.constant(0.0)), high: self.magnitude() }
    }

    pub fn square(self) -> Self {
        self.abs().map(|x| x * x)
    }

    /// The image under a rising function, of the part that lies in its domain.
    pub fn rising(self, op: UnaryOp, domain: RangeInclusive<f64>) -> Self {
        let is_whole_line = domain == ANYWHERE;
        self.map(|x| if is_whole_line { x } else { x.clamped(*domain.start(), *domain.end()) }.apply(op).finite())
    }

    pub fn sqrt(self) -> Self {
        self.rising(UnaryOp::Sqrt, POSITIVE)
    }

    pub fn cosh(self) -> Self {
        self.abs().map(|x| x.apply(UnaryOp::Cosh).finite())
    }

    pub fn sin(self) -> Self {
        self.wave(UnaryOp::Sin, FRAC_PI_2)
    }

    pub fn cos(self) -> Self {
        self.wave(UnaryOp::Cos, 0.0)
    }

    /// The image under a sine or a cosine, which is 1 at `peak`.
    fn wave(self, op: UnaryOp, peak: f64) -> Self {
        let ends = Interval::around([self.low.apply(op), self.high.apply(op)]);
        Interval {
            low: self.passes(peak + PI, TAU).choose(self.low.constant(-1.0), ends.low),
            high: self.passes(peak, TAU).choose(self.low.constant(1.0), ends.high),
        }
    }

    /// Whether it holds `place` plus some multiple of `period`.
    pub fn passes(self, place: f64, period: f64) -> Test<'t> {
        let turns = self.map(|x| ((x - x.constant(place)) / x.constant(period)).apply(UnaryOp::Floor));
        !turns.is_point()
    }

    pub fn pow(self, exponent: Self) -> Self {
        // Only a whole exponent has a value for a negative base.
        let is_whole = exponent.is_point() & exponent.low.apply(UnaryOp::Floor).equals(exponent.low);
        let base = self.map(|x| is_whole.choose(x, x.max(x.constant(0.0))));
        let bases = [base.low, base.high, base.abs().low.min(base.high)];
        let corners = bases.map(|base| [exponent.low, exponent.high].map(|power| base.combine(BinaryOp::Pow, power)));
        let bounds = Interval::around(corners.into_iter().flatten()).map(Number::finite);
        Interval::choose(base.changes_sign() & exponent.low.is_negative(), self.unbounded(), bounds)
    }

    /// An operation on each pair of ends.
    pub fn corners(self, other: Self, operation: impl Fn(Number<'t>, Number<'t>) -> Number<'t>) -> Self {
        let pairs = self.ends().flat_map(|a| other.ends().map(move |b| (a, b)));
        Interval::around(pairs.map(|(a, b)| operation(a, b)))
    }

    fn ends(self) -> impl Iterator<Item = Number<'t>> {
        [self.low, self.high].into_iter().take(if self.low.expr == self.high.expr { 1 } else { 2 })
    }

    /// The image under a product with a literal, or a quotient by one, which needs no comparison.
    fn by_literal(self, other: Self, operation: fn(Number<'t>, Number<'t>) -> Number<'t>) -> Option<Self> {
        let literal = other.low.literal().filter(|&x| x != 0.0 && other.low.expr == other.high.expr)?;
        let image = self.map(|x| operation(x, other.low));
        Some(if literal > 0.0 { image } else { Interval { low: image.high, high: image.low } })
    }

    pub fn is_zero(self) -> bool {
        self.low.is_zero() && self.high.is_zero()
    }
}

impl Add for Interval<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Interval { low: self.low + other.low, high: self.high + other.high }
    }
}

impl Sub for Interval<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Interval { low: self.low - other.high, high: self.high - other.low }
    }
}

impl Neg for Interval<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Interval { low: -self.high, high: -self.low }
    }
}

impl Mul for Interval<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let by_literal = self.by_literal(other, Number::mul).or_else(|| other.by_literal(self, Number::mul));
        by_literal.unwrap_or_else(|| self.corners(other, Number::mul))
    }
}

impl Div for Interval<'_> {
    type Output = Self;

    /// 0 over 0 counts as 0, so that a value that is flat at a pole, as `exp(-1 / x)` is, has the slope 0 there.
    fn div(self, other: Self) -> Self {
        if self.is_zero() {
            return self;
        }
        self.by_literal(other, Number::div).unwrap_or_else(|| {
            let bounds = self.corners(other, |a, b| (!a.vanishes()).gate(a.div(b))).map(Number::finite);
            Interval::choose(other.changes_sign().bitand(!self.vanishes()), self.unbounded(), bounds)
        })
    }
}
