//! Writes a trajectory as CSV or NetCDF.
//!
//! A [`Writer`] takes one record at a time, so a run that fails keeps what it had computed.

mod csv;
mod dates;
mod layout;
mod names;
mod netcdf;
mod writer;

pub use self::csv::Csv;
pub use dates::Dates;
pub use layout::{Axis, Coordinate, Layout, Variable};
pub use names::{cell_name, distinct};
pub use netcdf::NetCdf;
pub use writer::{VERSION, Writer};
