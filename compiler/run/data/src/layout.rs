//! What a trajectory holds: its variables, their axes and the coordinates along those.

/// The members of an ensemble.
#[derive(Clone, Debug, Default)]
pub struct MemberAxis {
    /// The last axis of every variable, and of the coordinates that differ among the members.
    pub axis: Axis,
    /// For each member, why it did not reach the end.
    pub failures: Vec<Option<String>>,
}

/// What a trajectory holds.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The model's name.
    pub title: String,
    /// The name of the independent variable.
    pub time: String,
    /// Its unit as UDUNITS spells it, if the model tells. Otherwise it is the second.
    pub time_units: Option<String>,
    /// The instant at which the time is 0 (RFC 3339), if the model says.
    pub origin: Option<String>,
    /// What each record holds.
    pub variables: Vec<Variable>,
    /// The other parameters that events set, which a restart needs. A sink is given them apart from each record.
    pub carried: Vec<Variable>,
    /// Arrays that label the axes.
    pub coordinates: Vec<Coordinate>,
    /// For an ensemble, its members.
    pub members: Option<MemberAxis>,
}

/// A named array. Its cells are stored first index fastest.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// The full name.
    pub name: String,
    /// The units, or nothing.
    pub units: String,
    /// The same as UDUNITS spells them, or nothing if it cannot.
    pub udunits: String,
    /// The description, or nothing.
    pub description: String,
    /// None for a scalar.
    pub axes: Vec<Axis>,
}

/// One axis. Two with one name are the same.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    /// Its name.
    pub name: String,
    /// The number of cells.
    pub len: usize,
    /// The name of each cell, or none.
    pub members: Vec<String>,
}

/// A physical coordinate.
#[derive(Clone, Debug, Default)]
pub struct Coordinate {
    /// Its name, units and axes.
    pub variable: Variable,
    /// Its cells.
    pub values: Vec<f64>,
    /// The CF standard name.
    pub standard_name: Option<String>,
    /// The CF axis, which makes it the coordinate of its one dimension.
    pub axis: Option<String>,
}

impl Layout {
    /// The coordinate that gives the positions along an axis.
    pub fn positions(&self, axis: &Axis) -> Option<&Coordinate> {
        let along = |found: &&Coordinate| found.variable.axes == std::slice::from_ref(axis);
        self.coordinates.iter().filter(along).find(|found| found.axis.is_some() || found.variable.name == axis.name)
    }
}
