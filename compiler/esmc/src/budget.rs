//! Writes budgets to files.

use crate::output::Format;
use esmc_data::Budget;
use esmc_plot::{Image, draw_budgets};
use std::io;
use std::path::Path;

/// Writes budgets as CSV or as a plot. An earlier file stays as it is until the new one is whole.
pub fn write_budgets(budgets: &[Budget], path: impl AsRef<Path>, format: Format) -> io::Result<()> {
    let mut contents = Vec::new();
    match format {
        Format::Csv => Budget::write_csv(budgets, &mut contents)?,
        Format::Svg => draw_budgets(budgets, Image::Svg, &mut contents)?,
        Format::Png => draw_budgets(budgets, Image::Png, &mut contents)?,
        _ => return Err(io::Error::other("a budget is written as CSV, SVG or PNG")),
    }
    crate::files::replace(path.as_ref(), &contents)
}
