//! What every format does.

use std::io;

/// The version of the layout of a NetCDF file, a Zarr store and a plot, which each records.
pub const VERSION: i32 = 1;

/// Takes a trajectory.
pub trait Writer {
    /// Adds the cells of each variable at a time later than the last.
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()>;

    /// Completes the file. `failure` is why the run ended early, if it did.
    fn finish(&mut self, failure: Option<&str>) -> io::Result<()>;
}
