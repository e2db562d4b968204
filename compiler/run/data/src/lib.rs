//! Writes a trajectory as CSV, NetCDF or a plot.
//!
//! A [`Writer`] takes one record at a time, so a run that fails keeps what it had computed.

mod csv;
mod names;
mod netcdf;
mod plot;

pub use csv::Csv;
pub use netcdf::NetCdf;
pub use plot::{Image, Plot};

use std::io;

/// The version of the layout of a NetCDF file and of a plot, which each records.
pub const VERSION: i32 = 1;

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
    /// Arrays that label the axes.
    pub coordinates: Vec<Coordinate>,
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

/// Takes a trajectory.
pub trait Writer {
    /// Adds the cells of each variable at a time later than the last.
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()>;

    /// Completes the file. `failure` is why the run ended early, if it did.
    fn finish(&mut self, failure: Option<&str>) -> io::Result<()>;
}

impl Layout {
    /// The coordinate that gives the positions along an axis.
    fn positions(&self, axis: &Axis) -> Option<&Coordinate> {
        let along = |found: &&Coordinate| found.variable.axes == std::slice::from_ref(axis);
        self.coordinates.iter().filter(along).find(|found| found.axis.is_some() || found.variable.name == axis.name)
    }
}

/// The name of one cell of an array, such as `u[2,3]`, with subscripts from 1.
pub fn cell_name(name: &str, extents: impl IntoIterator<Item = usize>, mut cell: usize) -> String {
    let subscript = |len: usize| {
        let subscript = cell % len + 1;
        cell /= len;
        subscript.to_string()
    };
    let subscripts: Vec<_> = extents.into_iter().map(subscript).collect();
    if subscripts.is_empty() { name.to_owned() } else { format!("{name}[{}]", subscripts.join(",")) }
}
