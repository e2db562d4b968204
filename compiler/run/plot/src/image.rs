//! Turns a picture into SVG or PNG.

use crate::canvas::{Canvas, Drawn, FONT};
use crate::page::Size;
use esmc_data::VERSION;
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

/// What can be drawn in either format.
pub trait Picture {
    fn size(&self) -> Size;

    /// Draws on a white canvas of that size.
    fn draw<B: DrawingBackend<ErrorType: 'static>>(&self, canvas: &Canvas<B>) -> Drawn;
}

pub fn render(picture: &impl Picture, image: Image, mut to: impl Write) -> io::Result<()> {
    plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| io::Error::other("the built-in font cannot be read"))?;
    let drawn = if image == Image::Svg { svg(picture, &mut to) } else { png(picture, &mut to) };
    drawn.map_err(io::Error::other)?;
    to.flush()
}

fn svg(picture: &impl Picture, to: &mut impl Write) -> Drawn {
    let mut text = String::new();
    let Size { width, height } = picture.size();
    let zoom = OVERSAMPLING;
    draw(picture, SVGBackend::with_string(&mut text, (width * zoom, height * zoom)).into_drawing_area())?;
    let large = format!("width=\"{}\" height=\"{}\"", width * zoom, height * zoom);
    let small = format!("width=\"{width}\" height=\"{height}\" data-esmc-output-version=\"{VERSION}\"");
    // Without the style, a viewer shows seams between the cells of a field.
    let text = text.replacen(&large, &small, 1).replacen('>', "><style>rect{shape-rendering:crispEdges}</style>", 1);
    Ok(to.write_all(text.as_bytes())?)
}

fn png(picture: &impl Picture, to: &mut impl Write) -> Drawn {
    let Size { width, height } = picture.size();
    let zoom = OVERSAMPLING;
    let mut large = vec![0; (3 * width * height * zoom * zoom) as usize];
    draw(picture, BitMapBackend::with_buffer(&mut large, (width * zoom, height * zoom)).into_drawing_area())?;
    let mut encoder = png::Encoder::new(to, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.add_text_chunk("esmc_output_version".into(), VERSION.to_string())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&shrink(&large, width as usize, zoom as usize))?;
    Ok(writer.finish()?)
}

fn draw<B: DrawingBackend<ErrorType: 'static>>(picture: &impl Picture, area: DrawingArea<B, Shift>) -> Drawn {
    let canvas = Canvas { area, zoom: OVERSAMPLING };
    canvas.area.fill(&WHITE)?;
    picture.draw(&canvas)?;
    Ok(canvas.area.present()?)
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
