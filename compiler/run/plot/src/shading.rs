//! Cells in colour, and the bar that explains the colours.

use crate::canvas::{Canvas, Drawn};
use crate::frame::{Frame, Ruler};
use crate::labels::labelled;
use crate::scale::{Scale, Tick};
use crate::view::coordinate_of;
use esmc_data::{Axis, Coordinate, Layout};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// The most cells that are drawn along an axis. A longer axis is sampled.
const CELLS: usize = 200;
const SHADES: i32 = 64;
const NOT_FINITE: RGBColor = RGBColor(220, 220, 220);

/// One side of a shaded frame.
pub struct Side {
    pub name: String,
    pub scale: Scale,
    cells: Vec<Drawable>,
}

/// A cell that is drawn, and the two edges of what it stands for.
struct Drawable {
    index: usize,
    edges: [f64; 2],
}

impl Side {
    /// From the centres of the cells, which ascend or descend.
    pub fn new(name: String, centres: &[f64]) -> Self {
        let edge = |before: usize| match centres {
            [only] => only - 0.5 + before as f64,
            [first, second, ..] if before == 0 => first - (second - first) / 2.0,
            [.., other, last] if before == centres.len() => last + (last - other) / 2.0,
            _ => (centres[before - 1] + centres[before]) / 2.0,
        };
        let len = centres.len();
        let count = centres.len().min(CELLS);
        let bounds = (0..count).map(|part| (part * len / count, (part + 1) * len / count));
        let cells = bounds.map(|(from, to)| Drawable { index: (from + to - 1) / 2, edges: [edge(from), edge(to)] });
        Side { name, scale: Scale::linear([edge(0), edge(len)].into_iter()), cells: cells.collect() }
    }

    /// By the axis's coordinate if it has one that ascends or descends, and else by the numbers of its cells.
    pub fn along(layout: &Layout, axis: &Axis) -> Self {
        let monotonic = |values: &[f64]| values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
        let Some(found) = coordinate_of(layout, axis).filter(|coordinate| monotonic(&coordinate.values)) else {
            let side = Side::new(labelled(&axis.name, ""), &(1..=axis.len).map(|cell| cell as f64).collect::<Vec<_>>());
            return Side { scale: side.scale.with_most_ticks(axis.len), ..side };
        };
        let side = Side::new(labelled(&found.variable.name, &found.variable.units), &found.values);
        if grows_downwards(found) { Side { scale: side.scale.reversed(), ..side } } else { side }
    }

    pub fn ruler(&self) -> Ruler<'_> {
        Ruler { scale: &self.scale, name: &self.name }
    }
}

/// A pressure or a depth.
fn grows_downwards(coordinate: &Coordinate) -> bool {
    ["Pa", "hPa", "kPa", "mbar"].contains(&&*coordinate.variable.units)
        || matches!(coordinate.standard_name.as_deref(), Some("air_pressure" | "depth"))
}

/// Fills a frame with the colour of `value(column, row)` for each cell of its two sides.
pub fn fill<B: DrawingBackend<ErrorType: 'static>>(
    canvas: &Canvas<B>,
    frame: &Frame,
    [across, up]: [&Side; 2],
    colours: &Scale,
    value: impl Fn(usize, usize) -> f64,
) -> Drawn {
    let corner = |x: f64, y: f64| frame.pixel(across.scale.place(x), up.scale.place(y));
    for row in &up.cells {
        let shade = |column: &Drawable| colour(colours.place(value(column.index, row.index)));
        let shaded: Vec<_> = across.cells.iter().map(|column| (shade(column), column.edges)).collect();
        // Neighbours of one shade make one rectangle, which keeps an SVG small.
        for run in shaded.chunk_by(|a, b| a.0 == b.0) {
            let (shade, [from, _]) = run[0];
            let (_, [_, to]) = run[run.len() - 1];
            let corners = [corner(from, row.edges[0]), corner(to, row.edges[1])];
            canvas.area.draw(&Rectangle::new(corners, shade.filled()))?;
        }
    }
    Ok(())
}

fn colour(place: f64) -> RGBColor {
    let shades = f64::from(SHADES);
    if place.is_nan() { NOT_FINITE } else { ViridisRGB::get_color((place * shades).round() / shades) }
}

/// The pixels that [`bar`] needs on the right of a frame.
pub fn room_for_bar(colours: &Scale) -> i32 {
    26 + 8 * colours.longest_label()
}

pub fn bar<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, beside: &Frame, colours: &Scale) -> Drawn {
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
