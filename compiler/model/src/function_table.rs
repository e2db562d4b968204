//! Sampled functions.

use crate::numbers::Array;
use esmc_source::Span;

/// A sampled function of one or two variables. Its axes ascend strictly, and its data fit them.
#[derive(Clone, Debug)]
pub struct FunctionTable {
    /// Its name in its own document.
    pub name: String,
    /// The knots along each axis.
    pub axes: Vec<Vec<f64>>,
    /// The units of each axis, as written.
    pub axis_units: Vec<Option<String>>,
    /// Whether to take the nearest knot (one axis only) and not to interpolate linearly along each axis.
    pub nearest: bool,
    /// Whether an input beyond the knots is a fault and is not clamped.
    pub strict: bool,
    /// The samples of each output, shaped as the axes.
    pub outputs: Vec<Array>,
    /// Its key in the document.
    pub span: Span,
}
