//! What a document says about being run: events, tests, solver hints and the axes of its output.

use super::{Array, ComponentId, ExprId, SetId, Trigger, VarId};
use esmc_source::{Diagnostic, Span};
use std::path::PathBuf;

/// A change of state at an instant.
#[derive(Clone, Debug)]
pub struct Event {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// The component that declares it, or `None` for an event of a coupling.
    pub component: Option<ComponentId>,
    /// When it fires.
    pub when: When,
    /// What it sets.
    pub affects: Vec<Affect>,
    /// Whether it asks for the system to be initialised again.
    pub reinitialize: bool,
    /// The event in its document.
    pub span: Span,
}

/// When an event fires.
#[derive(Clone, Debug)]
pub enum When {
    /// On a condition or a schedule.
    Discrete(Trigger),
    /// When any of some expressions crosses zero.
    Continuous {
        /// The expressions.
        conditions: Vec<ExprId>,
        /// What a downward crossing sets, if that differs.
        falling: Option<Vec<Affect>>,
        /// Whether to land just after the root and not just before it.
        right_of_root: bool,
    },
}

/// One assignment of an event.
#[derive(Clone, Copy, Debug)]
pub struct Affect {
    /// The unknown that is set.
    pub target: VarId,
    /// Its new value.
    pub value: ExprId,
    /// The assignment in its document.
    pub span: Span,
}

/// The independent variable.
#[derive(Clone, Debug, Default)]
pub struct Domain {
    /// Its name, which is usually `t`.
    pub time_name: String,
    /// Its units, where the units of the tendencies agree on them.
    pub time_units: Option<String>,
    /// The instant at which it is 0, as the document writes it (RFC 3339).
    pub origin: Option<String>,
}

/// A physical coordinate for output.
#[derive(Clone, Debug)]
pub struct Coordinate {
    /// Its name.
    pub name: String,
    /// The variable that holds it. Otherwise `values` does.
    pub source: Option<VarId>,
    /// Its values, where the document lists them.
    pub values: Vec<f64>,
    /// The CF standard name.
    pub standard_name: Option<String>,
    /// The CF units.
    pub units: Option<String>,
    /// The CF axis: `X`, `Y`, `Z` or `T`.
    pub axis: Option<String>,
}

/// The root document's `solver` block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Solver {
    /// How stiff the author holds the system to be.
    pub stiffness: Option<Stiffness>,
    /// The absolute tolerance of integration.
    pub abstol: Option<f64>,
    /// The relative tolerance of integration.
    pub reltol: Option<f64>,
    /// The start and the end of a run, with timestamps turned into seconds from the origin.
    pub time_span: Option<[f64; 2]>,
}

/// How stiff a system is declared to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stiffness {
    /// `low`
    Low,
    /// `moderate`
    Moderate,
    /// `high`
    High,
}

/// An inline test. To run it, load the model again with [`Options::test`](crate::Options::test) if it has `own_model`.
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
    /// An expression, in which a [`Node::Coordinate`](super::Node::Coordinate) is the subscript along that axis.
    Expression(ExprId),
    /// A JSON file of nested numbers, which [`read_array`](crate::read_array) reads.
    File(PathBuf),
}
