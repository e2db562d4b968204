//! A plot of a trajectory, as SVG or PNG.
//!
//! Scalars with the same units share a panel of time series. An array of one axis is drawn over time, and one of more
//! axes as it is at the last time.

mod field;
mod scale;
mod series;

use crate::{Layout, VERSION, Writer};
use plotters::coord::Shift;
use plotters::prelude::*;
use std::io::{self, Write};

/// The most panels in a plot.
const PANELS: usize = 6;
/// A panel's size in pixels, when it is alone and when it is not.
const SIZES: [(u32, u32); 2] = [(880, 480), (640, 400)];
/// An image is drawn in whole pixels, this many times too large, and then shrunk, which smooths its lines.
const OVERSAMPLING: u32 = 3;
/// The most characters of a title, or of the name of an axis.
const LONGEST_LABEL: usize = 60;
const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(40, 40, 40);

type Drawn = Result<(), Box<dyn std::error::Error + Send + Sync>>;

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

struct Data {
    layout: Layout,
    panels: Vec<Panel>,
    times: Vec<f64>,
    /// For each variable, its records one after another; for one of several axes, the last only.
    values: Vec<Vec<f64>>,
}

/// What a panel shows, as positions among the layout's variables.
enum Panel {
    Series(Vec<usize>),
    Field(usize),
}

/// Where to draw, and how many of its pixels make one of the image.
struct Canvas<B: DrawingBackend> {
    area: DrawingArea<B, Shift>,
    zoom: u32,
}

impl<B: DrawingBackend> Canvas<B> {
    fn font(&self, size: u32) -> TextStyle<'static> {
        (FONT, size * self.zoom).into_font().color(&INK)
    }
}

impl<W: Write> Plot<W> {
    /// Plans the panels.
    pub fn new(to: W, image: Image, layout: &Layout) -> Self {
        let mut panels = Vec::new();
        for (index, variable) in layout.variables.iter().enumerate() {
            let fits = |members: &[usize]| {
                members.len() < series::COLOURS.len() && layout.variables[members[0]].units == variable.units
            };
            let shared = panels.iter_mut().find_map(|panel| match panel {
                Panel::Series(members) if variable.axes.is_empty() && fits(members) => Some(members),
                _ => None,
            });
            match shared {
                Some(members) => members.push(index),
                None if variable.axes.is_empty() => panels.push(Panel::Series(vec![index])),
                None if variable.axes.iter().all(|axis| axis.len > 0) => panels.push(Panel::Field(index)),
                None => {}
            }
        }
        panels.truncate(PANELS);
        let values = vec![Vec::new(); layout.variables.len()];
        Plot { to, image, data: Data { layout: layout.clone(), panels, times: Vec::new(), values } }
    }

    /// How many variables have no room in the plot.
    pub fn left_out(&self) -> usize {
        self.data.values.len() - self.data.panels.iter().map(|panel| panel.variables().len()).sum::<usize>()
    }

    fn svg(&mut self, title: &str) -> Drawn {
        let (mut text, (width, height), zoom) = (String::new(), self.data.size(), OVERSAMPLING);
        let area = SVGBackend::with_string(&mut text, (width * zoom, height * zoom)).into_drawing_area();
        self.data.draw(area, zoom, title)?;
        let large = format!("width=\"{}\" height=\"{}\"", width * zoom, height * zoom);
        let small = format!("width=\"{width}\" height=\"{height}\" data-esmc-output-version=\"{VERSION}\"");
        // Without the style, a viewer shows seams between the cells of a field.
        let text =
            text.replacen(&large, &small, 1).replacen('>', "><style>rect{shape-rendering:crispEdges}</style>", 1);
        Ok(self.to.write_all(text.as_bytes())?)
    }

    fn png(&mut self, title: &str) -> Drawn {
        let ((width, height), zoom) = (self.data.size(), OVERSAMPLING);
        let mut large = vec![0; (3 * width * height * zoom * zoom) as usize];
        let area = BitMapBackend::with_buffer(&mut large, (width * zoom, height * zoom)).into_drawing_area();
        self.data.draw(area, zoom, title)?;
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
        let data = &mut self.data;
        data.times.push(t);
        for &index in data.panels.iter().flat_map(Panel::variables) {
            if data.layout.variables[index].axes.len() > 1 {
                data.values[index].clear();
            }
            data.values[index].extend(&values[index]);
        }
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

impl Panel {
    fn variables(&self) -> &[usize] {
        match self {
            Panel::Series(members) => members,
            Panel::Field(index) => std::slice::from_ref(index),
        }
    }
}

impl Data {
    /// The rows and the columns of panels.
    fn grid(&self) -> (usize, usize) {
        (self.panels.len().div_ceil(2).max(1), self.panels.len().clamp(1, 2))
    }

    fn size(&self) -> (u32, u32) {
        let ((rows, columns), (width, height)) = (self.grid(), SIZES[usize::from(self.panels.len() > 1)]);
        (width * columns as u32, height * rows as u32)
    }

    fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        area: DrawingArea<B, Shift>,
        zoom: u32,
        title: &str,
    ) -> Drawn {
        let whole = Canvas { area, zoom };
        whole.area.fill(&WHITE)?;
        let body = whole.area.margin(8 * zoom, 0, 0, 0).titled(title, whole.font(22))?;
        for (panel, area) in self.panels.iter().zip(body.split_evenly(self.grid())).filter(|_| !self.times.is_empty()) {
            match panel {
                Panel::Series(members) => series::draw(&Canvas { area, zoom }, self, members)?,
                Panel::Field(index) => field::draw(&Canvas { area, zoom }, self, *index)?,
            }
        }
        Ok(whole.area.present()?)
    }
}

/// `name (units)`, or the one of them that there is.
fn labelled(name: &str, units: &str) -> String {
    let label = match (name, units) {
        (_, "" | "1") => name.to_owned(),
        ("", _) => units.to_owned(),
        _ => format!("{name} ({units})"),
    };
    legible(&label, LONGEST_LABEL)
}

/// A document's text without the characters that XML cannot hold, and without its middle if it is too long.
fn legible(text: &str, longest: usize) -> String {
    let spell = |c: char| match c {
        _ if c.is_whitespace() => ' ',
        _ if c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}') => '\u{FFFD}',
        _ => c,
    };
    let mut letters: Vec<char> = text.chars().map(spell).collect();
    if letters.len() > longest {
        let head = longest / 2;
        let tail = longest - head - 1;
        letters.splice(head..letters.len() - tail, ['…']);
    }
    letters.into_iter().collect()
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
