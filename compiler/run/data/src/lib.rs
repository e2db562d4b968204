//! [Reads](read) the files of data sources, and writes a trajectory as CSV, NetCDF or Zarr.
//!
//! A [`Writer`] takes one record at a time, so a run that fails keeps what it had computed.

mod budget;
mod csv;
mod dates;
mod layout;
mod members;
mod names;
mod netcdf;
pub mod read;
mod writer;
mod zarr;

pub use self::csv::Csv;
pub use budget::{Budget, BudgetTerm};
pub use dates::Dates;
pub use layout::{Axis, Coordinate, Layout, MemberAxis, Variable};
pub use names::{cell_name, distinct};
pub use netcdf::{NetCdf, cf};
pub use writer::{VERSION, Writer};
pub use zarr::Zarr;
