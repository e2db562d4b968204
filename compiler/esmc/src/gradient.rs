//! Draws a gradient.

use crate::output::{Format, Output, PlotOptions};
use esmc_plot::{Image, draw_ranking};
use esmc_solve::{Gradient, Slope};
use std::io;
use std::path::Path;

/// Draws the slopes by fields, from the greatest response down. If there are none, it draws each response as a bar.
pub fn draw_gradient(
    gradient: &Gradient,
    path: impl AsRef<Path>,
    format: Format,
    options: PlotOptions,
) -> io::Result<()> {
    let image = match format {
        Format::Svg => Image::Svg,
        Format::Png => Image::Png,
        _ => return Err(io::Error::other("a plot is SVG or PNG")),
    };
    let is_field = |slope: &Slope| slope.cells.len() > 1;
    if gradient.slopes.iter().any(is_field) {
        return gradient.write(&mut Output::file(path.as_ref(), format).showing(options), is_field);
    }
    let responses: Vec<(&str, f64)> = gradient.ranked().iter().map(|slope| (&*slope.name, slope.response)).collect();
    let title = format!("Sensitivities of the value {:.4e} at t = {}", gradient.value, gradient.time);
    let mut contents = Vec::new();
    draw_ranking(&title, "change for each relative change of the input", &responses, image, &mut contents)?;
    crate::files::replace(path.as_ref(), &contents)
}
