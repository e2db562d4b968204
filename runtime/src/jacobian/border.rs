//! Chooses the intermediates that a linear solver should keep as unknowns.
//!
//! Eliminating one copies its row into each row that reads it. For a mean that all cells read, that turns `2 n` entries
//! into `n²`. If every wide row with several readers is kept, the entries are at most a fixed multiple of the terms.

use super::lists::{filled, reserve};
use super::order::Order;
use super::system::System;
use crate::Error;
use esmc_plan::derivative::WIDE_SUM;

/// Those intermediates, each after the ones that it reads.
pub(super) fn wide_sums(system: &System) -> Result<Vec<usize>, Error> {
    let order = Order::of(system)?;
    let needed_rows = || order.groups().flatten();
    let mut readers = filled(system.intermediates, 0_u32)?;
    for intermediate in needed_rows().flat_map(|row| system.row(row)).filter_map(|&edge| system.intermediate(edge)) {
        readers[intermediate] += 1;
    }

    // The most entries that reading each intermediate adds to a row.
    let mut widths = filled(system.intermediates, 0_usize)?;
    let mut sums = Vec::new();
    for intermediate in needed_rows().filter_map(|row| row.checked_sub(system.rows)) {
        let edges = system.row(system.rows + intermediate).iter();
        let width = edges.map(|&edge| system.intermediate(edge).map_or(1, |read| widths[read])).sum();
        let is_kept = width >= WIDE_SUM && readers[intermediate] > 1;
        widths[intermediate] = if is_kept { 1 } else { width };
        if is_kept {
            reserve(&mut sums, 1)?;
            sums.push(intermediate);
        }
    }
    Ok(sums)
}
