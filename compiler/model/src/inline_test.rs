//! The tests that a document carries.

use crate::ids::{ComponentId, ExprId, SetId, VarId};
use crate::numbers::Array;
use esmc_source::{Diagnostic, Span};
use std::path::PathBuf;

/// An inline test. If it has `own_model`, the document must be loaded again for it.
#[derive(Clone, Debug)]
pub struct Test {
    /// Its `id`.
    pub id: String,
    /// The component that it tests.
    pub component: ComponentId,
    /// Whether it brings templates of its own, so that it runs against a model flattened for it alone. In any other
    /// model, its overrides and assertions are left empty.
    pub own_model: bool,
    /// The start and the end of its run.
    pub time_span: [f64; 2],
    /// The initial values that it overrides.
    pub initial_conditions: Vec<Override>,
    /// The parameters that it overrides.
    pub parameters: Vec<Override>,
    /// What must hold.
    pub assertions: Vec<Assertion>,
    /// Why it cannot be run, such as a name that is not declared. The test then fails; the model still builds.
    pub problems: Vec<Diagnostic>,
    /// The test in its document.
    pub span: Span,
}

/// A value that a test gives to a variable.
#[derive(Clone, Debug)]
pub struct Override {
    /// The variable.
    pub variable: VarId,
    /// The subscripts, from 1, where the key names one cell, as `u[2,3]` does. Otherwise empty.
    pub cell: Vec<usize>,
    /// The value. A single number fills every cell.
    pub value: Array,
    /// The key in the document.
    pub span: Span,
}

/// One expectation of a test.
#[derive(Clone, Debug)]
pub struct Assertion {
    /// The variable.
    pub variable: VarId,
    /// The subscripts, from 1, where the name has them, as `u[2,3]` does. Otherwise empty.
    pub cell: Vec<usize>,
    /// The time.
    pub time: f64,
    /// The value expected.
    pub expected: f64,
    /// The tolerance, already inherited from the test, the component and the format's default.
    pub tolerance: Tolerance,
    /// Positions along named axes, from 1, which may lie between cells.
    pub coords: Vec<(SetId, f64)>,
    /// How a field becomes one number.
    pub reduce: Option<Summary>,
    /// The field that an error norm is taken against.
    pub reference: Option<Reference>,
    /// The assertion in its document.
    pub span: Span,
}

/// How near a value must be. A bound that the document leaves out is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The absolute bound.
    pub abs: f64,
    /// The relative bound.
    pub rel: f64,
}

/// How an assertion turns a field into one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    /// `integral`
    Integral,
    /// `mean`
    Mean,
    /// `max`
    Max,
    /// `min`
    Min,
    /// `L2_error`
    L2Error,
    /// `Linf_error`
    LinfError,
}

/// The field that an error norm is taken against.
#[derive(Clone, Debug)]
pub enum Reference {
    /// An expression, in which a [`Node::Coordinate`](crate::Node::Coordinate) is the subscript along that axis.
    Expression(ExprId),
    /// A JSON file of nested numbers.
    File(PathBuf),
}
