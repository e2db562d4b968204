//! The primitives that the functions are written in.

/// A function whose huge arguments take more than straight-line code.
#[derive(Clone, Copy, Debug)]
pub enum Circular {
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The tangent.
    Tan,
}

/// Binary64 and 64-bit integer primitives that round identically on every supported CPU.
///
/// [`Scalar`] computes with them at once; the tape records them as expressions, which then vectorise.
/// There is no conversion between integers and floats, since AVX2 has none for 64-bit lanes.
pub trait Machine {
    /// A binary64 value.
    type Float: Copy;
    /// A 64-bit integer; its arithmetic wraps.
    type Bits: Copy;
    /// The result of a comparison.
    type Flag: Copy;

    /// A literal.
    fn float(&mut self, x: f64) -> Self::Float;
    /// `a + b`.
    fn add(&mut self, a: Self::Float, b: Self::Float) -> Self::Float;
    /// `a - b`.
    fn sub(&mut self, a: Self::Float, b: Self::Float) -> Self::Float;
    /// `a * b`.
    fn mul(&mut self, a: Self::Float, b: Self::Float) -> Self::Float;
    /// `a / b`.
    fn div(&mut self, a: Self::Float, b: Self::Float) -> Self::Float;
    /// `a * b + c`, rounded once.
    fn fma(&mut self, a: Self::Float, b: Self::Float, c: Self::Float) -> Self::Float;
    /// `a` with its sign flipped.
    fn neg(&mut self, a: Self::Float) -> Self::Float;
    /// `a` with its sign cleared.
    fn abs(&mut self, a: Self::Float) -> Self::Float;
    /// The largest whole number that is not above `a`.
    fn floor(&mut self, a: Self::Float) -> Self::Float;
    /// The square root.
    fn sqrt(&mut self, a: Self::Float) -> Self::Float;
    /// A scalar call, for an `a` that is huge or 0.
    fn far(&mut self, function: Circular, a: Self::Float) -> Self::Float;
    /// `a < b`; false for a NaN.
    fn less(&mut self, a: Self::Float, b: Self::Float) -> Self::Flag;
    /// `a == b`; false for a NaN.
    fn equal(&mut self, a: Self::Float, b: Self::Float) -> Self::Flag;
    /// Both flags hold.
    fn both(&mut self, a: Self::Flag, b: Self::Flag) -> Self::Flag;
    /// At least one flag holds.
    fn either(&mut self, a: Self::Flag, b: Self::Flag) -> Self::Flag;
    /// The flag does not hold.
    fn not(&mut self, a: Self::Flag) -> Self::Flag;
    /// `a` where the flag holds, else `b`.
    fn select(&mut self, flag: Self::Flag, a: Self::Float, b: Self::Float) -> Self::Float;

    /// An integer literal.
    fn bits(&mut self, x: u64) -> Self::Bits;
    /// The encoding of a float.
    fn encode(&mut self, a: Self::Float) -> Self::Bits;
    /// The float with this encoding.
    fn decode(&mut self, a: Self::Bits) -> Self::Float;
    /// `a + b`.
    fn add_bits(&mut self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    /// `a - b`.
    fn sub_bits(&mut self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    /// `a & b`.
    fn and_bits(&mut self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    /// `a | b`.
    fn or_bits(&mut self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    /// `a << count`.
    fn shift_left(&mut self, a: Self::Bits, count: u32) -> Self::Bits;
    /// `a >> count`, filling with zeros.
    fn shift_right(&mut self, a: Self::Bits, count: u32) -> Self::Bits;
}

/// The machine that computes on `f64`.
#[derive(Clone, Copy, Debug)]
pub struct Scalar;

macro_rules! primitives {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $value:expr;)*) => {
        $(#[inline]
        fn $name(&mut self, $($arg: $ty),*) -> $result {
            $value
        })*
    };
}

impl Machine for Scalar {
    type Float = f64;
    type Bits = u64;
    type Flag = bool;

    primitives! {
        float(x: f64) -> f64 = x;
        add(a: f64, b: f64) -> f64 = a + b;
        sub(a: f64, b: f64) -> f64 = a - b;
        mul(a: f64, b: f64) -> f64 = a * b;
        div(a: f64, b: f64) -> f64 = a / b;
        fma(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
        neg(a: f64) -> f64 = -a;
        abs(a: f64) -> f64 = a.abs();
        floor(a: f64) -> f64 = a.floor();
        sqrt(a: f64) -> f64 = a.sqrt();
        far(function: Circular, a: f64) -> f64 = match function {
            Circular::Sin => libm::sin(a),
            Circular::Cos => libm::cos(a),
            Circular::Tan => libm::tan(a),
        };
        less(a: f64, b: f64) -> bool = a < b;
        equal(a: f64, b: f64) -> bool = a == b;
        both(a: bool, b: bool) -> bool = a && b;
        either(a: bool, b: bool) -> bool = a || b;
        not(a: bool) -> bool = !a;
        select(flag: bool, a: f64, b: f64) -> f64 = if flag { a } else { b };
        bits(x: u64) -> u64 = x;
        encode(a: f64) -> u64 = a.to_bits();
        decode(a: u64) -> f64 = f64::from_bits(a);
        add_bits(a: u64, b: u64) -> u64 = a.wrapping_add(b);
        sub_bits(a: u64, b: u64) -> u64 = a.wrapping_sub(b);
        and_bits(a: u64, b: u64) -> u64 = a & b;
        or_bits(a: u64, b: u64) -> u64 = a | b;
        shift_left(a: u64, count: u32) -> u64 = a << count;
        shift_right(a: u64, count: u32) -> u64 = a >> count;
    }
}
