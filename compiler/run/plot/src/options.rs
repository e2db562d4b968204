//! What a caller may choose to see.

/// Which part of each array a plot shows. Start from `default()` and set fields.
///
/// An axis that is named here is held at one cell. Of an array's other axes, the first two make maps; a lone one is drawn
/// against time; and with none left, the cell is a time series.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PlotOptions {
    /// Index sets, each with the name of a member or the number of a cell, from 1.
    pub cells: Vec<(String, String)>,
    /// Coordinates of one axis, each with a value. The cell that is nearest to it is taken.
    pub near: Vec<(String, f64)>,
    /// The maps are of the records nearest to these times: at most 12. By default, of the end of each quarter of the run.
    pub times: Vec<f64>,
}
