//! Unknowns and parameters.

use crate::event::Update;
use crate::ids::{ComponentId, SetId, VarId};
use crate::numbers::{Array, Precision};
use esmc_source::Span;

/// An unknown, a species or a parameter.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The full name, such as `Atmosphere.Chemistry.O3`.
    pub name: String,
    /// The component that declares it.
    pub component: ComponentId,
    /// Whether equations define it.
    pub kind: VariableKind,
    /// Its axes. Without a declared shape, a variable is a scalar unless its equations say otherwise.
    pub shape: Option<Vec<SetId>>,
    /// Its units as written.
    pub units: Option<String>,
    /// Its description.
    pub description: Option<String>,
    /// A parameter's value or an unknown's initial value, in `units`. A single number fills every cell.
    pub default: Option<Array>,
    /// Its own precision, where it or its file declares one.
    pub precision: Option<Precision>,
    /// The least and greatest value that it is declared to take.
    pub bounds: [Option<f64>; 2],
    /// The variables that it is declared to lie between, where a bound is not a number.
    pub bound_variables: [Option<VarId>; 2],
    /// Whether its value is drawn from a `distribution`.
    pub sampled: bool,
    /// The rules by which a parameter changes during a run, in the order in which they apply.
    pub updates: Vec<Update>,
    /// Whether the compiler added it for an event, an update, a test or a question about a reaction.
    pub is_added: bool,
    /// Its key in the document.
    pub span: Span,
}

impl Variable {
    /// Whether it is the compiler's own, which a `$` marks. An added `rate(R)` or `scale(R)` is the user's.
    pub fn is_internal(&self) -> bool {
        self.is_added && self.name.starts_with('$')
    }
}

/// The two kinds of variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// Equations define it. So is a parameter that a coupling feeds: the coupling becomes its equation.
    Unknown,
    /// It is given. So is a species that is declared constant.
    Parameter,
}
