//! Which level and which times a plot shows.

use super::integrating::finite;
use esmc::output::PlotOptions;

#[derive(clap::Args)]
pub struct Plotting {
    /// Plot arrays at this cell of an axis, by its number from 1 or its name, such as z=3 [default: the first level]
    #[arg(long, value_name = "AXIS=CELL,..", value_parser = cell, value_delimiter = ',', requires = "plots")]
    plot_at: Vec<(String, String)>,
    /// Plot arrays at the cell that is nearest to this value of a coordinate, such as height=500
    #[arg(long, value_name = "COORDINATE=VALUE,..", value_parser = value, value_delimiter = ',', requires = "plots")]
    plot_near: Vec<(String, f64)>,
    /// Draw maps of the records that are nearest to these times [default: the end of each quarter of the run]
    #[arg(long, value_name = "T,..", value_parser = finite, value_delimiter = ',', allow_hyphen_values = true, requires = "plots")]
    plot_times: Vec<f64>,
}

impl Plotting {
    pub fn options(&self) -> PlotOptions {
        let mut options = PlotOptions::default();
        options.cells = self.plot_at.clone();
        options.near = self.plot_near.clone();
        options.times = self.plot_times.clone();
        options
    }
}

fn cell(text: &str) -> Result<(String, String), String> {
    let (axis, cell) = text.split_once('=').ok_or("expected AXIS=CELL, such as z=3")?;
    Ok((axis.trim().to_owned(), cell.trim().to_owned()))
}

fn value(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.split_once('=').ok_or("expected COORDINATE=VALUE, such as height=500")?;
    Ok((name.trim().to_owned(), finite(value)?))
}
