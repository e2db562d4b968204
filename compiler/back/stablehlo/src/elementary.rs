//! The elementary functions of a binary64. Those that StableHLO lacks are composed so that nothing cancels.

use crate::tensor::Tensor;
use crate::writer::Writer;
use esmc_tape::UnaryOp;
use std::f64::consts::{LN_2, LOG10_E};

/// Beyond this, `x² ± 1` rounds to `x²`.
const HUGE: f64 = 1e9;

impl Writer {
    pub fn elementary(&mut self, op: UnaryOp, x: &Tensor) -> Tensor {
        match op {
            UnaryOp::Exp => self.apply("exponential", &[x]),
            UnaryOp::Sin => self.apply("sine", &[x]),
            UnaryOp::Cos => self.apply("cosine", &[x]),
            UnaryOp::Log | UnaryOp::Tan | UnaryOp::Tanh => self.apply(op.name(), &[x]),
            UnaryOp::Log10 => self.log10(x),
            UnaryOp::Atan => self.with("atan2", x, 1.0),
            UnaryOp::Asin | UnaryOp::Acos => {
                let one = self.like(x, 1.0);
                let [below, above] = ["subtract", "add"].map(|name| self.apply(name, &[&one, x]));
                let square = self.apply("multiply", &[&below, &above]);
                let side = self.apply("sqrt", &[&square]);
                self.apply("atan2", &if op == UnaryOp::Asin { [x, &side] } else { [&side, x] })
            }
            UnaryOp::Sinh => self.odd(x, Self::sinh),
            UnaryOp::Cosh => self.cosh(x),
            UnaryOp::Asinh => self.odd(x, Self::asinh),
            UnaryOp::Acosh => self.acosh(x),
            UnaryOp::Atanh => {
                let negated = self.apply("negate", &[x]);
                let [up, down] = [x, &negated].map(|side| self.apply("log_plus_one", &[side]));
                let difference = self.apply("subtract", &[&up, &down]);
                self.with("multiply", &difference, 0.5)
            }
            _ => unreachable!("{op:?} is not an elementary function"),
        }
    }

    /// A result within two ULP of an integer becomes that integer, so that it is exact at powers of ten.
    fn log10(&mut self, x: &Tensor) -> Tensor {
        let natural = self.apply("log", &[x]);
        let common = self.with("multiply", &natural, LOG10_E);
        let whole = self.apply("round_nearest_afz", &[&common]);
        let gap = self.apply("subtract", &[&common, &whole]);
        let slack = self.with("multiply", &whole, 2.0 * f64::EPSILON);
        let [gap, slack] = [gap, slack].map(|size| self.apply("abs", &[&size]));
        let is_whole = self.compare("LT", &gap, &slack);
        self.select(&is_whole, &whole, &common)
    }

    /// An odd function, from its values where the argument is not negative.
    fn odd(&mut self, x: &Tensor, function: fn(&mut Self, &Tensor) -> Tensor) -> Tensor {
        let size = self.apply("abs", &[x]);
        let sign = self.apply("sign", &[x]);
        let result = function(self, &size);
        self.apply("multiply", &[&sign, &result])
    }

    /// `moderate`, or for a large argument `exp(size) / 2` without overflow on the way.
    fn hyperbolic(&mut self, size: &Tensor, moderate: &Tensor) -> Tensor {
        let half = self.with("multiply", size, 0.5);
        let root = self.apply("exponential", &[&half]);
        let halved = self.with("multiply", &root, 0.5);
        let halved = self.apply("optimization_barrier", &[&halved]);
        let large = self.apply("multiply", &[&halved, &root]);
        let is_large = self.compare_with("GT", size, 700.0);
        self.select(&is_large, &large, moderate)
    }

    fn sinh(&mut self, size: &Tensor) -> Tensor {
        let excess = self.apply("exponential_minus_one", &[size]);
        let power = self.with("add", &excess, 1.0);
        let share = self.apply("divide", &[&excess, &power]);
        let twice = self.apply("add", &[&excess, &share]);
        let moderate = self.with("multiply", &twice, 0.5);
        self.hyperbolic(size, &moderate)
    }

    fn cosh(&mut self, x: &Tensor) -> Tensor {
        let size = self.apply("abs", &[x]);
        let negated = self.apply("negate", &[x]);
        let [up, down] = [x, &negated].map(|side| self.apply("exponential", &[side]));
        let twice = self.apply("add", &[&up, &down]);
        let moderate = self.with("multiply", &twice, 0.5);
        self.hyperbolic(&size, &moderate)
    }

    /// `log(1 + a + b)`, or for a huge `x` the limit `log(2x)`.
    fn area(&mut self, x: &Tensor, a: &Tensor, b: &Tensor) -> Tensor {
        let excess = self.apply("add", &[a, b]);
        let log = self.apply("log", &[x]);
        let moderate = self.apply("log_plus_one", &[&excess]);
        let large = self.with("add", &log, LN_2);
        let is_large = self.compare_with("GT", x, HUGE);
        self.select(&is_large, &large, &moderate)
    }

    fn asinh(&mut self, size: &Tensor) -> Tensor {
        let square = self.apply("multiply", &[size, size]);
        let sum = self.with("add", &square, 1.0);
        let root = self.apply("sqrt", &[&sum]);
        let divisor = self.with("add", &root, 1.0);
        let rest = self.apply("divide", &[&square, &divisor]);
        self.area(size, size, &rest)
    }

    fn acosh(&mut self, x: &Tensor) -> Tensor {
        let [below, above] = ["subtract", "add"].map(|name| self.with(name, x, 1.0));
        let square = self.apply("multiply", &[&below, &above]);
        let root = self.apply("sqrt", &[&square]);
        let result = self.area(x, &below, &root);
        let in_domain = self.compare_with("GE", x, 1.0);
        self.or_else(&in_domain, &result, f64::NAN)
    }
}
