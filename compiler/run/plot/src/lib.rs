//! A plot of a trajectory or of budgets, as SVG or PNG.
//!
//! Scalars with the same units share a panel of time series. An array of one axis is drawn over time, and a level of one
//! of more axes as maps at several times.

mod band;
mod bars;
mod calendar;
mod canvas;
mod data;
mod field;
mod frame;
mod image;
mod labels;
mod maps;
mod moments;
mod options;
mod page;
mod scale;
mod series;
mod shading;
mod view;

pub use bars::{draw_budgets, draw_ranking};
pub use image::Image;
pub use options::PlotOptions;

use canvas::{Canvas, Drawn};
use data::{Data, Panel};
use esmc_data::{Layout, Writer};
use image::{Picture, render};
use labels::{LONGEST_LABEL, legible};
use page::{Page, Place, Size};
use plotters::prelude::*;
use std::io::{self, Write};

/// Collects a trajectory, and draws it at the end.
pub struct Plot<W> {
    to: W,
    image: Image,
    data: Data,
}

impl<W: Write> Plot<W> {
    /// Plans the panels for a run over a span. It fails if the options ask for what the run does not have.
    pub fn new(to: W, image: Image, layout: &Layout, span: [f64; 2], options: &PlotOptions) -> io::Result<Self> {
        Ok(Plot { to, image, data: Data::new(layout, span, options).map_err(io::Error::other)? })
    }

    /// How many variables have no room in the plot.
    pub fn left_out(&self) -> usize {
        self.data.left_out()
    }
}

impl<W: Write> Writer for Plot<W> {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        self.data.record(t, values);
        Ok(())
    }

    fn finish(&mut self, failure: Option<&str>) -> io::Result<()> {
        let caption = self.data.band.as_ref().map(band::Band::caption).unwrap_or_default();
        let room = if caption.is_empty() { LONGEST_LABEL } else { LONGEST_LABEL / 2 };
        let ending = if failure.is_some() { " (ended early)" } else { "" };
        let title = legible(&self.data.layout.title, room) + &caption + ending;
        render(&Titled { data: &self.data, title }, self.image, &mut self.to)
    }
}

struct Titled<'a> {
    data: &'a Data,
    title: String,
}

impl Picture for Titled<'_> {
    fn size(&self) -> Size {
        Page::of(self.data).size
    }

    fn draw<B: DrawingBackend<ErrorType: 'static>>(&self, whole: &Canvas<B>) -> Drawn {
        let data = self.data;
        let zoom = whole.zoom;
        whole.area.margin(8 * zoom, 0, 0, 0).titled(&self.title, whole.font(22))?;
        if !data.times.is_empty() {
            for (panel, Place { left, top, size }) in data.panels.iter().zip(Page::of(data).places) {
                let area =
                    whole.area.clone().shrink((left * zoom, top * zoom), (size.width * zoom, size.height * zoom));
                let canvas = &Canvas { area, zoom };
                match panel {
                    Panel::Series(members) => series::draw(canvas, data, members)?,
                    Panel::Field(index) => field::draw(canvas, data, *index)?,
                    Panel::Maps(index) => maps::draw(canvas, data, *index)?,
                }
            }
        }
        Ok(())
    }
}
