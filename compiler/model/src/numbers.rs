//! Numbers and arrays of them, as a document gives them.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A number that compares by its bits, so that nodes can be hashed.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Round numbers differ only in their high bits, which a multiplicative hash would lose.
        state.write_u64(self.0.to_bits().swap_bytes());
    }
}

/// Numbers as a document nests them: the last index is fastest. A single number has an empty shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The extent of each level of nesting, outermost first.
    pub shape: Vec<usize>,
    /// The numbers in reading order. None is NaN, but for a missing value of a data file.
    pub values: Vec<f64>,
}

impl Array {
    /// A single number.
    pub fn scalar(value: f64) -> Self {
        Self { shape: Vec::new(), values: vec![value] }
    }

    /// The numbers in the order of the tape, which is the other way round from a document's.
    pub fn first_index_fastest(&self) -> Vec<f64> {
        let source = |mut position: usize| {
            self.shape.iter().fold(0, |source, &len| {
                let subscript = position % len;
                position /= len;
                source * len + subscript
            })
        };
        (0..self.values.len()).map(|position| self.values[source(position)]).collect()
    }
}

impl Hash for Array {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.shape.hash(state);
        self.values.iter().for_each(|&value| Real(value).hash(state));
    }
}

/// A shared [`Array`] that compares by its bits.
#[derive(Clone, Debug)]
pub struct Literal(pub Arc<Array>);

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        self.0.shape == other.0.shape && self.0.values.iter().zip(&other.0.values).all(|(&x, &y)| Real(x) == Real(y))
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// The format of a floating-point number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    /// IEEE 754 binary32.
    Float32,
    /// IEEE 754 binary64.
    #[default]
    Float64,
}
