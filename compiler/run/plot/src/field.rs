//! A panel that shows an array of one axis in colour, against time.

use crate::canvas::{Canvas, Drawn};
use crate::data::Data;
use crate::frame::Frame;
use crate::scale::Scale;
use crate::shading::{self, Side};
use plotters::prelude::*;

pub fn draw<B: DrawingBackend<ErrorType: 'static>>(canvas: &Canvas<B>, data: &Data, index: usize) -> Drawn {
    let axis = &data.layout.variables[index].axes[0];
    let values = &data.values[index];
    let mut across = Side::new(String::new(), &data.times);
    (across.scale, across.name) = data.time_axis(across.scale);
    let up = Side::along(&data.layout, axis);
    let colours = Scale::linear(values.iter().copied());

    let frame = Frame::within(canvas, &up.scale, shading::room_for_bar(&colours));
    shading::fill(canvas, &frame, [&across, &up], &colours, |record, cell| values[record * axis.len + cell])?;
    shading::bar(canvas, &frame, &colours)?;
    frame.entitle(canvas, &data.title(index), 17)?;
    frame.draw(canvas, across.ruler(), up.ruler())
}
