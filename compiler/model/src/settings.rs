//! What a document says about a run as a whole: its clock, its solver and the axes of its results.

use crate::ids::VarId;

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
    /// The order in which a split run should advance its groups.
    pub splitting: Option<Splitting>,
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

/// The order of the groups within a split step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// `lie`: each in turn, for the whole step.
    Lie,
    /// `strang`: half a step of each in turn, a whole one of the last, and the other halves backwards.
    Strang,
}

/// How the index sets of operands are ordered in a result that declares no shape, such as `a[lat] * b[lon, lat]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AxisOrder {
    /// As they first appear: `[lat, lon]`.
    #[default]
    Appearance,
    /// Those of the operand with the most axes first: `[lon, lat]`.
    WidestOperand,
}
