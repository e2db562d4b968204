//! Small steps that the functions share: arithmetic with a literal, clamps and polynomials.

use crate::Machine;

/// The sign bit of a float.
pub const SIGN: u64 = 1 << 63;

/// A number with more bits than one float has: the sum of the two.
#[derive(Clone, Copy)]
pub struct Wide<F> {
    pub high: F,
    pub low: F,
}

/// Compound steps, available on every machine.
pub trait Steps: Machine {
    /// `a + literal`.
    fn offset(&mut self, a: Self::Float, literal: f64) -> Self::Float {
        let literal = self.float(literal);
        self.add(a, literal)
    }

    /// `a * literal`.
    fn times(&mut self, a: Self::Float, literal: f64) -> Self::Float {
        let literal = self.float(literal);
        self.mul(a, literal)
    }

    /// `a * literal + c`, rounded once.
    fn times_plus(&mut self, a: Self::Float, literal: f64, c: Self::Float) -> Self::Float {
        let literal = self.float(literal);
        self.fma(a, literal, c)
    }

    /// `a * b + literal`, rounded once.
    fn product_plus(&mut self, a: Self::Float, b: Self::Float, literal: f64) -> Self::Float {
        let literal = self.float(literal);
        self.fma(a, b, literal)
    }

    /// `c - a * b`, rounded once.
    fn minus_product(&mut self, c: Self::Float, a: Self::Float, b: Self::Float) -> Self::Float {
        let a = self.neg(a);
        self.fma(a, b, c)
    }

    /// `a * b + c` rounded, and what the rounding lost. `c` must be zero or dominate the product.
    fn fma_with_error(&mut self, a: Self::Float, b: Self::Float, c: Self::Float) -> Wide<Self::Float> {
        let sum = self.fma(a, b, c);
        let taken = self.sub(c, sum);
        Wide { high: sum, low: self.fma(a, b, taken) }
    }

    /// `a * b` rounded, and what the rounding lost.
    fn product_with_error(&mut self, a: Self::Float, b: Self::Float) -> Wide<Self::Float> {
        let product = self.mul(a, b);
        let negated = self.neg(product);
        Wide { high: product, low: self.fma(a, b, negated) }
    }

    /// A sum rounded, and what the rounding lost. The first term must be 0 or outweigh the second.
    fn normalised(&mut self, Wide { high, low }: Wide<Self::Float>) -> Wide<Self::Float> {
        let sum = self.add(high, low);
        let taken = self.sub(high, sum);
        Wide { high: sum, low: self.add(taken, low) }
    }

    /// The quotient of two numbers whose low parts are rounding errors, as good as rounded once.
    fn quotient(&mut self, above: Wide<Self::Float>, below: Wide<Self::Float>) -> Self::Float {
        let one = self.float(1.0);
        let reciprocal = self.div(one, below.high);
        let rough = self.mul(above.high, reciprocal);
        let remainder = self.minus_product(above.high, rough, below.high);
        let lost = self.minus_product(above.low, rough, below.low);
        let remainder = self.add(remainder, lost);
        self.fma(remainder, reciprocal, rough)
    }

    /// `a` where the flag holds, else `b`.
    fn select_wide(&mut self, flag: Self::Flag, a: Wide<Self::Float>, b: Wide<Self::Float>) -> Wide<Self::Float> {
        Wide { high: self.select(flag, a.high, b.high), low: self.select(flag, a.low, b.low) }
    }

    /// `a`, negated if `sign` is [`SIGN`] and not 0.
    fn flip_sign(&mut self, a: Self::Float, sign: Self::Bits) -> Self::Float {
        let bits = self.encode(a);
        let flipped = self.add_bits(bits, sign);
        self.decode(flipped)
    }

    /// `a`, negated if the sign of `other` is set.
    fn times_sign_of(&mut self, a: Self::Float, other: Self::Float) -> Self::Float {
        let bits = self.encode(other);
        let mask = self.bits(SIGN);
        let sign = self.and_bits(bits, mask);
        self.flip_sign(a, sign)
    }

    /// Whether the sign of `a` is set, as that of -0 is.
    fn has_sign(&mut self, a: Self::Float) -> Self::Flag {
        let one = self.float(1.0);
        let signed_one = self.times_sign_of(one, a);
        self.below(signed_one, 0.0)
    }

    /// `a == literal`.
    fn is(&mut self, a: Self::Float, literal: f64) -> Self::Flag {
        let literal = self.float(literal);
        self.equal(a, literal)
    }

    /// `a < literal`.
    fn below(&mut self, a: Self::Float, literal: f64) -> Self::Flag {
        let literal = self.float(literal);
        self.less(a, literal)
    }

    /// `literal` where the flag holds, else `a`.
    fn replace(&mut self, flag: Self::Flag, literal: f64, a: Self::Float) -> Self::Float {
        let literal = self.float(literal);
        self.select(flag, literal, a)
    }

    /// `a` held within `low..=high`; a NaN stays. Each half is one instruction on x86-64.
    fn clamp(&mut self, a: Self::Float, low: f64, high: f64) -> Self::Float {
        let low = self.float(low);
        let high = self.float(high);
        let under = self.less(a, low);
        let a = self.select(under, low, a);
        let over = self.less(high, a);
        self.select(over, high, a)
    }

    /// The polynomial at `x` by Horner's rule. Coefficients come lowest degree first.
    fn horner<'a>(&mut self, x: Self::Float, coefficients: impl DoubleEndedIterator<Item = &'a f64>) -> Self::Float {
        let mut descending = coefficients.rev();
        let highest = self.float(descending.next().copied().unwrap_or(0.0));
        descending.fold(highest, |sum, &next| self.product_plus(sum, x, next))
    }

    /// The polynomial at `x`, as its even and odd halves in `square`: half as deep as [`Self::horner`].
    fn halves(&mut self, x: Self::Float, square: Self::Float, coefficients: &[f64]) -> Self::Float {
        let even = self.horner(square, coefficients.iter().step_by(2));
        let odd = self.horner(square, coefficients.iter().skip(1).step_by(2));
        self.fma(odd, x, even)
    }
}

impl<M: Machine> Steps for M {}
