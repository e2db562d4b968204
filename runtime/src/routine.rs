//! The routines: joins and polygon overlaps, which sort and search and so are no loops over a box.
//!
//! They allocate nothing, and take their elementary functions from `libm`, so every platform gets the same bits.

mod matches;
mod overlaps;
mod polygon;
mod surface;
#[cfg(test)]
mod tests;
mod tree;

use esmc_plan::Routine;
use overlaps::Stack;

/// Fills `result`, whose length must be the routine's [`result_len`](Routine::result_len) for these arguments.
pub fn run(routine: Routine, arguments: &[&[f64]], result: &mut [f64]) {
    let left = arguments[0];
    let right = arguments[1];
    let stacks = |surface, [a, b]: [usize; 2]| {
        [Stack { surface, vertices: a, rings: left }, Stack { surface, vertices: b, rings: right }]
    };
    result.fill(0.0);
    match routine {
        Routine::Matches { width } => matches::find(width, left, right, result),
        Routine::Candidates { capacity } => overlaps::candidates(capacity, left, right, result),
        Routine::Areas { surface, vertices } => overlaps::areas(stacks(surface, vertices), result),
        Routine::Overlaps { surface, vertices, capacity } => {
            overlaps::overlaps(capacity, stacks(surface, vertices), result);
        }
        Routine::Clip { surface, capacity } => {
            let vertices = [left, right].map(|ring| ring.len() / surface.coordinates());
            overlaps::ring(capacity, stacks(surface, vertices), result);
        }
    }
}
