//! What a panel is drawn on.

use plotters::coord::Shift;
use plotters::prelude::*;

pub const FONT: &str = "sans-serif";
pub const INK: RGBColor = RGBColor(40, 40, 40);

pub type Drawn = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Where to draw, and how many of its pixels make one of the image.
pub struct Canvas<B: DrawingBackend> {
    pub area: DrawingArea<B, Shift>,
    pub zoom: u32,
}

impl<B: DrawingBackend> Canvas<B> {
    pub fn font(&self, size: u32) -> TextStyle<'static> {
        (FONT, size * self.zoom).into_font().color(&INK)
    }
}
