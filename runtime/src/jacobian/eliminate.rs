//! Eliminating intermediates by the chain rule: each row is a sum of multiples of the rows that it reads.
//!
//! Rows that share no intermediate form separate groups, such as the columns of an atmosphere. The rows of a
//! group's intermediates are kept only while it is worked on, so they stay in cache and take little memory.

use super::lists::{filled, reserve, room};
use super::order::Order;
use super::pattern::Pattern;
use super::system::{Edge, System};
use crate::Error;
use std::ops::Range;

pub(super) struct Elimination {
    system: System,
    order: Order,
    work: Work,
}

/// The rows of one group, and the row being summed.
struct Work {
    /// Where each intermediate's row is in `columns` and `values`.
    spans: Vec<Range<usize>>,
    columns: Vec<u32>,
    values: Vec<f64>,
    /// For each column of the state, where it was last put in `columns`.
    places: Vec<usize>,
}

impl Elimination {
    pub fn new(system: System) -> Result<(Pattern, Elimination), Error> {
        let order = Order::of(&system)?;
        let work = Work {
            spans: filled(system.intermediates, 0..0)?,
            columns: Vec::new(),
            values: Vec::new(),
            places: filled(system.columns, 0)?,
        };
        let mut elimination = Elimination { system, order, work };
        let pattern = elimination.find_pattern()?;
        Ok((pattern, elimination))
    }

    /// Runs once without numbers. That also makes all the room that [`Elimination::evaluate`] needs.
    fn find_pattern(&mut self) -> Result<Pattern, Error> {
        let Elimination { system, order, work } = self;
        // The columns of the rows of `du`, in the order of work, and where each row's are.
        let mut found = Vec::new();
        let mut spans = filled(system.rows, 0..0)?;
        for group in order.groups() {
            work.truncate(0);
            for row in group {
                work.make_room(system, row)?;
                let start = work.sum_row(system, row, |_| 0.0);
                if row < system.rows {
                    let columns = &mut work.columns[start..];
                    columns.sort_unstable();
                    reserve(&mut found, columns.len())?;
                    spans[row] = found.len()..found.len() + columns.len();
                    found.extend_from_slice(columns);
                    work.truncate(start);
                }
            }
        }

        let mut pattern = Pattern { starts: filled(system.rows + 1, 0)?, columns: room(found.len())? };
        for (row, span) in spans.into_iter().enumerate() {
            pattern.columns.extend_from_slice(&found[span]);
            pattern.starts[row + 1] = pattern.columns.len();
        }
        Ok(pattern)
    }

    pub fn evaluate(&mut self, pattern: &Pattern, terms: &[f64], values: &mut [f64]) {
        let Elimination { system, order, work } = self;
        for group in order.groups() {
            work.truncate(0);
            for row in group {
                let start = work.sum_row(system, row, |term| terms[term as usize]);
                if row < system.rows {
                    for (value, &column) in values[pattern.row(row)].iter_mut().zip(&pattern.columns[pattern.row(row)])
                    {
                        *value = work.values[work.places[column as usize]];
                    }
                    work.truncate(start);
                }
            }
        }
    }
}

impl Work {
    fn truncate(&mut self, len: usize) {
        self.columns.truncate(len);
        self.values.truncate(len);
    }

    /// Reserves the most that [`Work::sum_row`] can append for a row.
    fn make_room(&mut self, system: &System, row: usize) -> Result<(), Error> {
        let length = |&edge: &Edge| system.intermediate(edge).map_or(1, |intermediate| self.spans[intermediate].len());
        let most = system.row(row).iter().map(length).sum::<usize>().min(system.columns);
        reserve(&mut self.columns, most)?;
        reserve(&mut self.values, most)
    }

    /// Appends a row in terms of the state, and returns where it starts.
    fn sum_row(&mut self, system: &System, row: usize, term: impl Fn(u32) -> f64) -> usize {
        let start = self.columns.len();
        for &edge in system.row(row) {
            let factor = term(edge.term);
            let Some(intermediate) = system.intermediate(edge) else {
                self.add(start, edge.column, factor);
                continue;
            };
            for k in self.spans[intermediate].clone() {
                // A zero from an arm that was not taken stays zero, even against an infinite partial.
                let product = factor * self.values[k];
                let is_void = product.is_nan() && (factor == 0.0 || self.values[k] == 0.0);
                self.add(start, self.columns[k], if is_void { 0.0 } else { product });
            }
        }
        if let Some(intermediate) = row.checked_sub(system.rows) {
            self.spans[intermediate] = start..self.columns.len();
        }
        start
    }

    /// Adds to one column of the row that begins at `start`. `places` is never cleared, so its answer is checked.
    #[inline]
    fn add(&mut self, start: usize, column: u32, value: f64) {
        let place = &mut self.places[column as usize];
        if *place >= start && self.columns.get(*place) == Some(&column) {
            self.values[*place] += value;
        } else {
            *place = self.columns.len();
            self.columns.push(column);
            self.values.push(value);
        }
    }
}
