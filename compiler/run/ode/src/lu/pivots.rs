//! Chooses pivots by their size, for a matrix whose diagonal does not serve.
//!
//! It is a plain elimination, a column at a time, of which only the order of the rows is kept.

use super::order::Order;
use crate::sparsity::Sparsity;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A pivot is at least this part of the largest entry that is left in its column.
const THRESHOLD: f64 = 0.01;
/// The step of a row that has not been a pivot's yet.
const WAITING: u32 = u32::MAX;

/// An order with these `columns`, where each row's entries count in proportion to one over its scale. None if the matrix
/// is singular, or its factors have more than `most_entries`.
pub fn choose(
    sparsity: &Sparsity,
    entries: &[f64],
    scales: &[f64],
    columns: &[u32],
    most_entries: usize,
) -> Option<Order> {
    let size = sparsity.size();
    let mut lengths = vec![0_usize; size];
    sparsity.rows.iter().for_each(|&row| lengths[row as usize] += 1);
    let mut steps = vec![WAITING; size];
    let mut done: Vec<Step> = Vec::new();
    let mut column = Column { values: vec![None; size], above: BinaryHeap::new(), waiting: Vec::new() };
    let mut room = most_entries;
    for &own in columns {
        for entry in sparsity.column(own as usize) {
            column.add(sparsity.rows[entry], entries[entry], &steps);
        }
        while let Some(Reverse(step)) = column.above.pop() {
            let Step { pivot, lower } = &done[step as usize];
            let multiple = column.take(*pivot).value;
            lower.iter().for_each(|entry| column.add(entry.row, -entry.value * multiple, &steps));
            room = room.checked_sub(1)?;
        }

        let mut lower: Vec<Entry> =
            std::mem::take(&mut column.waiting).into_iter().map(|row| column.take(row)).collect();
        room = room.checked_sub(lower.len())?;
        let pivot = lower.swap_remove(best(&lower, own, scales, &lengths)?);
        lower.iter_mut().for_each(|entry| entry.value /= pivot.value);
        steps[pivot.row as usize] = done.len() as u32;
        done.push(Step { pivot: pivot.row, lower });
    }
    Some(Order { columns: columns.to_vec(), steps })
}

/// The position of the pivot among the candidates. Of those that are large enough it is the diagonal, or else the one in
/// the shortest row, since these cause the least fill.
fn best(candidates: &[Entry], diagonal: u32, scales: &[f64], lengths: &[usize]) -> Option<usize> {
    let size = |entry: &Entry| entry.value.abs() / scales[entry.row as usize];
    let least = THRESHOLD * candidates.iter().map(size).fold(0.0, f64::max);
    let large = candidates.iter().enumerate().filter(|(_, entry)| entry.value != 0.0 && size(entry) >= least);
    large.min_by_key(|(_, entry)| (entry.row != diagonal, lengths[entry.row as usize])).map(|(position, _)| position)
}

struct Entry {
    row: u32,
    value: f64,
}

/// A step that is done: the row of its pivot, and its column of L.
struct Step {
    pivot: u32,
    lower: Vec<Entry>,
}

/// The column that is being worked on.
struct Column {
    /// By row.
    values: Vec<Option<f64>>,
    /// The steps in whose pivots' rows it has entries, earliest first.
    above: BinaryHeap<Reverse<u32>>,
    /// The other rows in which it has.
    waiting: Vec<u32>,
}

impl Column {
    fn add(&mut self, row: u32, value: f64, steps: &[u32]) {
        if let Some(known) = &mut self.values[row as usize] {
            *known += value;
            return;
        }
        self.values[row as usize] = Some(value);
        match steps[row as usize] {
            WAITING => self.waiting.push(row),
            step => self.above.push(Reverse(step)),
        }
    }

    fn take(&mut self, row: u32) -> Entry {
        Entry { row, value: self.values[row as usize].take().expect("a row is listed once it has a value") }
    }
}
