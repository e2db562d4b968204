//! A panel that shows an array of two axes at several times, all in the same colours.

use crate::canvas::{Canvas, Drawn};
use crate::data::Data;
use crate::frame::Frame;
use crate::scale::Scale;
use crate::shading::{self, Side};
use plotters::prelude::*;

const MAPS_IN_A_ROW: usize = 4;
/// In pixels: the title above several maps, a row of them with its labels, and the gap between two.
const HEADING: u32 = 26;
const ROW: u32 = 290;
const GAP: i32 = 26;

/// The height of a panel with so many maps, if that is more than one.
pub fn height(maps: usize) -> u32 {
    HEADING + ROW * maps.div_ceil(MAPS_IN_A_ROW) as u32
}

pub fn draw<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, data: &Data, index: usize) -> Drawn {
    let axes = &data.layout.variables[index].axes;
    let cells = axes[0].len * axes[1].len;
    let record = |place: usize| &data.values[index][place * cells..][..cells];
    let moments = data.moments.chosen();
    let colours = Scale::linear(moments.iter().flat_map(|&(_, place)| record(place)).copied());
    let mut across = Side::along(&data.layout, &axes[0]);
    let up = Side::along(&data.layout, &axes[1]);

    let whole = Frame::within(canvas, &up.scale, shading::room_for_bar(&colours));
    let frames = frames(whole, moments.len(), canvas.zoom as i32);
    let room = (frames[0].right - frames[0].left) / canvas.zoom as i32;
    across.scale = across.scale.with_most_ticks((room / (9 * across.scale.longest_label() + 24)) as usize);

    for (&(t, place), frame) in moments.iter().zip(&frames) {
        let values = record(place);
        shading::fill(canvas, frame, [&across, &up], &colours, |column, row| values[row * axes[0].len + column])?;
        frame.draw_across(canvas, across.ruler())?;
        if frame.left == whole.left {
            frame.draw_up(canvas, up.ruler())?;
        }
        if frames.len() > 1 {
            frame.entitle(canvas, &data.moment(t), 15)?;
        }
    }
    shading::bar(canvas, &Frame { right: whole.right, ..frames[0] }, &colours)?;
    match moments[..] {
        [(t, _)] => whole.entitle(canvas, &format!("{} at {}", data.title(index), data.moment(t)), 17),
        _ => whole.entitle(canvas, &data.title(index), 17),
    }
}

/// Cuts a panel's frame into one for each map.
fn frames(whole: Frame, maps: usize, zoom: i32) -> Vec<Frame> {
    if maps == 1 {
        return vec![whole];
    }
    let columns = maps.min(MAPS_IN_A_ROW) as i32;
    let last_row = (maps as i32 - 1) / columns;
    let pitch = (whole.right - whole.left + GAP * zoom) / columns;
    let frame = |map: i32| {
        let left = whole.left + map % columns * pitch;
        let row = map / columns;
        Frame {
            left,
            right: left + pitch - GAP * zoom,
            top: whole.top + (HEADING as i32 + row * ROW as i32) * zoom,
            bottom: whole.bottom - (last_row - row) * ROW as i32 * zoom,
        }
    };
    (0..maps as i32).map(frame).collect()
}
