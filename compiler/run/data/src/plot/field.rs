//! A panel that shows an array in colour, with a colour bar beside it.

use super::scale::{Frame, Scale, short};
use super::{Canvas, Data, Drawn, labelled};
use crate::Axis;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// The most cells that are drawn along an axis. A longer axis is sampled.
const CELLS: usize = 200;
const SHADES: i32 = 64;
const NOT_FINITE: RGBColor = RGBColor(220, 220, 220);

/// One side of the panel.
struct Side {
    name: String,
    scale: Scale,
    /// Each cell that is drawn, with the places of its two edges.
    cells: Vec<(usize, f64, f64)>,
}

impl Side {
    /// From the centres of the cells, which ascend or descend.
    fn new(name: String, centres: &[f64]) -> Self {
        let edge = |before: usize| match centres {
            [only] => only - 0.5 + before as f64,
            [first, second, ..] if before == 0 => first - (second - first) / 2.0,
            [.., other, last] if before == centres.len() => last + (last - other) / 2.0,
            _ => (centres[before - 1] + centres[before]) / 2.0,
        };
        let (len, count) = (centres.len(), centres.len().min(CELLS));
        let scale = Scale::linear([edge(0), edge(len)].into_iter());
        let bounds = (0..count).map(|part| (part * len / count, (part + 1) * len / count));
        let cells = bounds.map(|(from, to)| ((from + to - 1) / 2, scale.place(edge(from)), scale.place(edge(to))));
        Side { name, scale, cells: cells.collect() }
    }

    fn along(data: &Data, axis: &Axis) -> Self {
        let monotonic = |values: &[f64]| values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
        match data.layout.positions(axis).filter(|coordinate| monotonic(&coordinate.values)) {
            Some(found) => Side::new(labelled(&found.variable.name, &found.variable.units), &found.values),
            None => Side::new(labelled(&axis.name, ""), &(1..=axis.len).map(|cell| cell as f64).collect::<Vec<_>>()),
        }
    }
}

pub fn draw<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, data: &Data, index: usize) -> Drawn {
    let (variable, values) = (&data.layout.variables[index], &data.values[index]);
    let (first, mut title) = (&variable.axes[0], labelled(&variable.name, &variable.units));
    let time = labelled(&data.layout.time, "");
    let (x, y, strides, shown) = if let [_, second, others @ ..] = &variable.axes[..] {
        title += &format!(" at {time} = {}", short(data.times[data.times.len() - 1]));
        others.iter().for_each(|axis| title += &format!(", {} = 1", labelled(&axis.name, "")));
        (Side::along(data, first), Side::along(data, second), [1, first.len], &values[..first.len * second.len])
    } else {
        (Side::new(time, &data.times), Side::along(data, first), [first.len, 1], &values[..])
    };
    let colours = Scale::linear(shown.iter().copied());
    let longest = colours.ticks().iter().map(|(_, label)| label.len()).max().unwrap_or(0) as i32;
    let frame = Frame::within(canvas, &y.scale, 26 + 8 * longest);
    for &(row, low, high) in &y.cells {
        let shade = |column: usize| colour(colours.place(shown[column * strides[0] + row * strides[1]]));
        for run in x.cells.chunk_by(|a, b| shade(a.0) == shade(b.0)) {
            let corners = [frame.pixel(run[0].1, low), frame.pixel(run[run.len() - 1].2, high)];
            canvas.area.draw(&Rectangle::new(corners, shade(run[0].0).filled()))?;
        }
    }
    let above = (frame.pixel(0.5, 1.0).0, frame.top - 12 * canvas.zoom as i32);
    canvas.area.draw_text(&title, &canvas.font(17).pos(Pos::new(HPos::Center, VPos::Center)), above)?;
    bar(canvas, &frame, &colours)?;
    frame.draw(canvas, [(&x.scale, &x.name), (&y.scale, &y.name)])
}

fn colour(place: f64) -> RGBColor {
    let shades = f64::from(SHADES);
    if place.is_nan() { NOT_FINITE } else { ViridisRGB::get_color((place * shades).round() / shades) }
}

fn bar<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, beside: &Frame, colours: &Scale) -> Drawn {
    let zoom = canvas.zoom as i32;
    let frame = Frame { left: beside.right + 14 * zoom, right: beside.right + 30 * zoom, ..*beside };
    for shade in 0..SHADES {
        let [low, high] = [shade, shade + 1].map(|shade| f64::from(shade) / f64::from(SHADES));
        canvas.area.draw(&Rectangle::new([frame.pixel(0.0, low), frame.pixel(1.0, high)], colour(low).filled()))?;
    }
    let font = canvas.font(15).pos(Pos::new(HPos::Left, VPos::Center));
    for (place, label) in colours.ticks() {
        canvas.area.draw_text(&label, &font, (frame.right + 5 * zoom, frame.pixel(1.0, place).1))?;
    }
    Ok(())
}
