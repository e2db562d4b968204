//! A plot of a trajectory, as SVG or PNG.
//!
//! Scalars with the same units share a panel of time series. An array of one axis is drawn over time, and a level of one
//! of more axes as maps at several times.

mod calendar;
mod canvas;
mod data;
mod field;
mod frame;
mod labels;
mod maps;
mod moments;
mod options;
mod page;
mod scale;
mod series;
mod shading;
mod view;

pub use options::PlotOptions;

use canvas::{Canvas, Drawn, FONT};
use data::{Data, Panel};
use esmc_data::{Layout, VERSION, Writer};
use labels::{LONGEST_LABEL, legible};
use page::{Page, Place, Size};
use plotters::coord::Shift;
use plotters::prelude::*;
use std::io::{self, Write};

/// An image is drawn in whole pixels, this many times too large, and then shrunk, which smooths its lines.
const OVERSAMPLING: u32 = 3;

/// A format of image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    /// Scalable vector graphics.
    Svg,
    /// Portable network graphics.
    Png,
}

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

    fn svg(&mut self, title: &str) -> Drawn {
        let mut text = String::new();
        let Size { width, height } = Page::of(&self.data).size;
        let zoom = OVERSAMPLING;
        let area = SVGBackend::with_string(&mut text, (width * zoom, height * zoom)).into_drawing_area();
        draw(area, &self.data, title)?;
        let large = format!("width=\"{}\" height=\"{}\"", width * zoom, height * zoom);
        let small = format!("width=\"{width}\" height=\"{height}\" data-esmc-output-version=\"{VERSION}\"");
        // Without the style, a viewer shows seams between the cells of a field.
        let text =
            text.replacen(&large, &small, 1).replacen('>', "><style>rect{shape-rendering:crispEdges}</style>", 1);
        Ok(self.to.write_all(text.as_bytes())?)
    }

    fn png(&mut self, title: &str) -> Drawn {
        let Size { width, height } = Page::of(&self.data).size;
        let zoom = OVERSAMPLING;
        let mut large = vec![0; (3 * width * height * zoom * zoom) as usize];
        let area = BitMapBackend::with_buffer(&mut large, (width * zoom, height * zoom)).into_drawing_area();
        draw(area, &self.data, title)?;
        let mut encoder = png::Encoder::new(&mut self.to, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.add_text_chunk("esmc_output_version".into(), VERSION.to_string())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&shrink(&large, width as usize, zoom as usize))?;
        Ok(writer.finish()?)
    }
}

impl<W: Write> Writer for Plot<W> {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        self.data.record(t, values);
        Ok(())
    }

    fn finish(&mut self, failure: Option<&str>) -> io::Result<()> {
        plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| io::Error::other("the built-in font cannot be read"))?;
        let ending = if failure.is_some() { " (ended early)" } else { "" };
        let title = legible(&self.data.layout.title, LONGEST_LABEL) + ending;
        let drawn = if self.image == Image::Svg { self.svg(&title) } else { self.png(&title) };
        drawn.map_err(io::Error::other)?;
        self.to.flush()
    }
}

fn draw<B: DrawingBackend<ErrorType: 'static>>(area: DrawingArea<B, Shift>, data: &Data, title: &str) -> Drawn {
    let zoom = OVERSAMPLING;
    let whole = Canvas { area, zoom };
    whole.area.fill(&WHITE)?;
    whole.area.margin(8 * zoom, 0, 0, 0).titled(title, whole.font(22))?;
    if !data.times.is_empty() {
        for (panel, Place { left, top, size }) in data.panels.iter().zip(Page::of(data).places) {
            let area = whole.area.clone().shrink((left * zoom, top * zoom), (size.width * zoom, size.height * zoom));
            let canvas = &Canvas { area, zoom };
            match panel {
                Panel::Series(members) => series::draw(canvas, data, members)?,
                Panel::Field(index) => field::draw(canvas, data, *index)?,
                Panel::Maps(index) => maps::draw(canvas, data, *index)?,
            }
        }
    }
    Ok(whole.area.present()?)
}

/// Averages squares of `zoom` pixels a side, in an RGB image that is then `width` pixels wide.
fn shrink(large: &[u8], width: usize, zoom: usize) -> Vec<u8> {
    let mut small = Vec::with_capacity(large.len() / (zoom * zoom));
    for band in large.chunks(3 * width * zoom * zoom) {
        let mut sums = vec![0; 3 * width];
        for (position, pixel) in band.chunks(3).enumerate() {
            let at = 3 * (position / zoom % width);
            (0..3).for_each(|channel| sums[at + channel] += usize::from(pixel[channel]));
        }
        small.extend(sums.iter().map(|sum| (sum / (zoom * zoom)) as u8));
    }
    small
}
