//! Writes a trajectory as CSV, NetCDF or a plot.
//!
//! A [`Writer`] takes one record at a time, so a run that fails keeps what it had computed.

mod csv;
mod layout;
mod names;
mod netcdf;
mod plot;
mod writer;

pub use self::csv::Csv;
pub use layout::{Axis, Coordinate, Layout, Variable};
pub use names::cell_name;
pub use netcdf::NetCdf;
pub use plot::{Image, Plot};
pub use writer::{VERSION, Writer};
