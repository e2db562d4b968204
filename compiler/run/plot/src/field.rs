//! A panel that shows an array in colour, with a colour bar beside it.

use crate::canvas::{Canvas, Drawn};
use crate::data::Data;
use crate::frame::{Frame, Ruler};
use crate::labels::labelled;
use crate::scale::{Scale, Tick, short};
use esmc_data::Axis;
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
    cells: Vec<Drawable>,
}

/// A cell that is drawn, and the places of the two edges of what it stands for.
struct Drawable {
    index: usize,
    from: f64,
    to: f64,
}

/// The two-dimensional part of an array that a panel shows.
struct Slice<'a> {
    title: String,
    across: Side,
    up: Side,
    values: &'a [f64],
    /// The steps through `values` along the two sides.
    stride_across: usize,
    stride_up: usize,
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
        let len = centres.len();
        let count = centres.len().min(CELLS);
        let scale = Scale::linear([edge(0), edge(len)].into_iter());
        let bounds = (0..count).map(|part| (part * len / count, (part + 1) * len / count));
        let cells = bounds.map(|(from, to)| Drawable {
            index: (from + to - 1) / 2,
            from: scale.place(edge(from)),
            to: scale.place(edge(to)),
        });
        Side { name, scale, cells: cells.collect() }
    }

    fn ruler(&self) -> Ruler<'_> {
        Ruler { scale: &self.scale, name: &self.name }
    }

    fn along(data: &Data, axis: &Axis) -> Self {
        let monotonic = |values: &[f64]| values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
        match data.layout.positions(axis).filter(|coordinate| monotonic(&coordinate.values)) {
            Some(found) => Side::new(labelled(&found.variable.name, &found.variable.units), &found.values),
            None => Side::new(labelled(&axis.name, ""), &(1..=axis.len).map(|cell| cell as f64).collect::<Vec<_>>()),
        }
    }
}

impl Slice<'_> {
    /// An array of one axis against time; or else its first two axes, at the last time and the first cell of the
    /// others.
    fn of(data: &Data, index: usize) -> Slice<'_> {
        let variable = &data.layout.variables[index];
        let values = &data.values[index][..];
        let first = &variable.axes[0];
        let time = labelled(&data.layout.time, "");
        let mut title = labelled(&variable.name, &variable.units);
        let [_, second, others @ ..] = &variable.axes[..] else {
            let across = Side::new(time, &data.times);
            return Slice {
                title,
                across,
                up: Side::along(data, first),
                values,
                stride_across: first.len,
                stride_up: 1,
            };
        };
        title += &format!(" at {time} = {}", short(data.times[data.times.len() - 1]));
        for axis in others {
            title += &format!(", {} = 1", labelled(&axis.name, ""));
        }
        Slice {
            title,
            across: Side::along(data, first),
            up: Side::along(data, second),
            values: &values[..first.len * second.len],
            stride_across: 1,
            stride_up: first.len,
        }
    }

    fn value(&self, column: &Drawable, row: &Drawable) -> f64 {
        self.values[column.index * self.stride_across + row.index * self.stride_up]
    }
}

pub fn draw<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, data: &Data, index: usize) -> Drawn {
    let slice = Slice::of(data, index);
    let colours = Scale::linear(slice.values.iter().copied());
    let frame = Frame::within(canvas, &slice.up.scale, 26 + 8 * colours.longest_label());
    for row in &slice.up.cells {
        // Neighbours of one shade make one rectangle, which keeps an SVG small.
        let shade = |column: &Drawable| colour(colours.place(slice.value(column, row)));
        for run in slice.across.cells.chunk_by(|a, b| shade(a) == shade(b)) {
            let corners = [frame.pixel(run[0].from, row.from), frame.pixel(run[run.len() - 1].to, row.to)];
            canvas.area.draw(&Rectangle::new(corners, shade(&run[0]).filled()))?;
        }
    }
    let above = (frame.pixel(0.5, 1.0).0, frame.top - 12 * canvas.zoom as i32);
    canvas.area.draw_text(&slice.title, &canvas.font(17).pos(Pos::new(HPos::Center, VPos::Center)), above)?;
    bar(canvas, &frame, &colours)?;
    frame.draw(canvas, slice.across.ruler(), slice.up.ruler())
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
    for Tick { place, label } in colours.ticks() {
        canvas.area.draw_text(&label, &font, (frame.right + 5 * zoom, frame.pixel(1.0, place).1))?;
    }
    Ok(())
}
