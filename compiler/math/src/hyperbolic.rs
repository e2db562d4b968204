//! The hyperbolic tangent: `tanh|x| = e / (e + 2)`, with `e = exp(2|x|) - 1`.

use crate::Machine;
use crate::exponential::exp_less_one;
use crate::steps::{Steps, Wide};

/// Beyond this, the hyperbolic tangent rounds to 1.
const REACH: f64 = 20.0;

/// The hyperbolic tangent.
pub fn tanh<M: Machine>(m: &mut M, x: M::Float) -> M::Float {
    let size = m.abs(x);
    let reach = m.float(REACH);
    let is_beyond = m.less(reach, size);
    let size = m.select(is_beyond, reach, size);
    let twice = m.add(size, size);
    let above = exp_less_one(m, twice);

    // The error of a sum is found from its larger term.
    let two = m.float(2.0);
    let is_small = m.less(above.high, two);
    let terms = Wide { high: m.select(is_small, two, above.high), low: m.select(is_small, above.high, two) };
    let sum = m.normalised(terms);
    let below = Wide { high: sum.high, low: m.add(sum.low, above.low) };
    let value = m.quotient(above, below);
    m.times_sign_of(value, x)
}
