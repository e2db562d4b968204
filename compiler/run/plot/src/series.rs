//! A panel of time series, with a legend beside it.

use crate::canvas::{Canvas, Drawn};
use crate::data::{Data, SERIES};
use crate::frame::{Frame, Ruler};
use crate::labels::{labelled, legible};
use crate::scale::{Scale, Tick};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// One for each series of a panel. The first six stay distinct for the colour-blind.
const COLOURS: [RGBColor; SERIES] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(30, 30, 30),
    RGBColor(110, 60, 160),
    RGBColor(140, 140, 140),
    RGBColor(130, 80, 40),
];
const GRID: RGBColor = RGBColor(232, 232, 232);
/// Series whose peaks differ by more than this factor get a logarithmic axis, unless some are clearly negative.
const WIDE: f64 = 1e3;
/// The most characters of a name in the legend.
const LONGEST_ENTRY: usize = 28;

pub fn draw<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, data: &Data, members: &[usize]) -> Drawn {
    let series: Vec<_> = members.iter().map(|&index| &data.values[index][..]).collect();
    let (x, time) = data.time_axis(Scale::linear(data.times.iter().copied()));
    let edges = data.band.iter().flat_map(|band| members.iter().flat_map(|&index| band.edges(index)));
    let y = vertical(&series.iter().copied().chain(edges).collect::<Vec<_>>());
    let names = names(data, members);
    let longest = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(LONGEST_ENTRY) as i32;
    let frame = Frame::within(canvas, &y, if names.len() > 1 { 30 + 9 * longest } else { 0 });
    for Tick { place, .. } in y.ticks() {
        let ends = [frame.pixel(0.0, place), frame.pixel(1.0, place)];
        canvas.area.draw(&PathElement::new(ends, GRID.stroke_width(canvas.zoom)))?;
    }
    if let Some(band) = &data.band {
        let pixel = |record: usize, value| {
            Some(y.place(value)).filter(|y| !y.is_nan()).map(|y| frame.pixel(x.place(data.times[record]), y))
        };
        members.iter().zip(COLOURS).try_for_each(|(&index, colour)| band.draw(canvas, index, colour, pixel))?;
    }
    for (values, colour) in series.iter().zip(COLOURS) {
        let places: Vec<_> = data.times.iter().zip(*values).map(|(&t, &value)| (x.place(t), y.place(value))).collect();
        for run in places.split(|(_, y)| y.is_nan()) {
            line(canvas, run.iter().map(|&(x, y)| frame.pixel(x, y)).collect(), colour)?;
        }
    }
    if names.len() > 1 {
        legend(canvas, &frame, &names)?;
    }
    let name = if let [only] = names[..] { only } else { "" };
    let units = &data.layout.variables[members[0]].units;
    frame.draw(canvas, Ruler { scale: &x, name: &time }, Ruler { scale: &y, name: &labelled(name, units) })
}

fn vertical(series: &[&[f64]]) -> Scale {
    let all = || series.iter().flat_map(|values| values.iter().copied());
    let peaks = series.iter().map(|values| values.iter().copied().fold(0.0, f64::max)).filter(|&peak| peak > 0.0);
    let (least, most) = peaks.fold((f64::INFINITY, 0.0), |(least, most), peak| (peak.min(least), peak.max(most)));
    if most > WIDE * least && !all().any(|value| value < -most / (WIDE * WIDE)) {
        return Scale::logarithmic([least / 100.0, most].into_iter()).padded();
    }
    Scale::linear(all()).padded()
}

/// The variables' names, without their component if they all have the same.
fn names<'a>(data: &'a Data, members: &[usize]) -> Vec<&'a str> {
    let parts = |name: &'a str| name.rsplit_once('.').unwrap_or(("", name));
    let full: Vec<_> = members.iter().map(|&index| data.layout.variables[index].name.as_str()).collect();
    let together = data.layout.variables.iter().all(|variable| parts(&variable.name).0 == parts(full[0]).0);
    full.iter().map(|name| if together { parts(name).1 } else { name }).collect()
}

fn line<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, all: Vec<(i32, i32)>, colour: RGBColor) -> Drawn {
    // Of the points in one column of pixels only four show, so a long run costs no more to draw than a short one.
    let mut at = Vec::new();
    for column in all.chunk_by(|a, b| a.0 == b.0) {
        let extremes = [column.iter().min(), column.iter().max()].into_iter().flatten();
        at.push(column[0]);
        at.extend(extremes.filter(|_| column.len() > 2));
        at.push(column[column.len() - 1]);
    }
    at.dedup();
    match at[..] {
        [] => Ok(()),
        [only] => Ok(canvas.area.draw(&Circle::new(only, 3 * canvas.zoom, colour.filled()))?),
        _ => Ok(canvas.area.draw(&PathElement::new(at, colour.stroke_width(2 * canvas.zoom)))?),
    }
}

fn legend<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, frame: &Frame, names: &[&str]) -> Drawn {
    let zoom = canvas.zoom as i32;
    let font = canvas.font(15).pos(Pos::new(HPos::Left, VPos::Center));
    let names = esmc_data::distinct(names, usize::MAX, |name| legible(name, LONGEST_ENTRY));
    for ((name, colour), row) in names.iter().zip(COLOURS).zip(0..) {
        let y = frame.top + (10 + 20 * row) * zoom;
        line(canvas, vec![(frame.right + 12 * zoom, y), (frame.right + 32 * zoom, y)], colour)?;
        canvas.area.draw_text(name, &font, (frame.right + 38 * zoom, y))?;
    }
    Ok(())
}
