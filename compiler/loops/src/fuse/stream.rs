//! Sends outputs that are larger than the cache past it, which saves reading them before they are overwritten.
//!
//! Such a store must fill an aligned cache line, and the host's rows start anywhere. So a stage writes a stretch of
//! a row to scratch, and a further stage copies it out line by line.

use super::groups::{Frame, Group, Member};
use super::stages::{Stage, Work, Write};
use crate::{Options, cost};
use esmc_tape::{Def, Output, Tape};

/// With more outputs than this, their lines would not stay in the CPU's write buffers.
const MAX_STREAMS: usize = 8;

pub fn stream(tape: &mut Tape, groups: &mut [Group], outputs: &[Output], options: &Options) {
    let cells = outputs.iter().map(|output| cost::nominal_cells(&tape[output.value].shape));
    if !options.target.streaming || cells.fold(0, i64::saturating_add) < options.tuning.stream_bytes / 8 {
        return;
    }
    for group in groups {
        let Some(last) = group.members.last_mut() else { continue };
        let Work::Writes(writes) = &last.stage.work else { continue };
        let is_contiguous = |write: &Write| {
            outputs.iter().any(|output| output.value == write.value && output.view.strides[0].fixed() == Some(1))
        };
        let has_long_rows =
            last.stage.vector_axis() == Some(0) && last.stage.shape[0].max >= 8 * options.tuning.row_cells;
        let is_fixed = last.stage.shape.iter().all(|extent| extent.size.is_none());
        if !has_long_rows
            || !is_fixed
            || last.stage.sweep.is_some()
            || writes.len() > MAX_STREAMS
            || !writes.iter().all(is_contiguous)
        {
            continue;
        }
        match group.frame {
            Frame::Whole => (group.frame, last.track.axis) = (Frame::Strips, 0),
            Frame::Rows { .. } => {}
            _ => continue,
        }
        let (mut staged, mut copies) = (Vec::new(), Vec::new());
        for write in writes {
            let value = tape.define(tape[write.value].rule, &last.stage.shape, Def::Map(write.body));
            staged.push(Write { value, ..write.clone() });
            copies.push(Write { body: tape.read(value, &write.subs), ..write.clone() });
            group.locals.insert(value);
        }
        last.stage.work = Work::Writes(staged);
        let copy = Member { stage: Stage { work: Work::Stream(copies), ..last.stage.clone() }, track: last.track };
        group.members.push(copy);
    }
}
