//! Eliminating intermediates by the chain rule: each row is a sum of multiples of the rows that it reads.
//!
//! Rows that share no intermediate form separate groups, such as the columns of an atmosphere. The rows of a
//! group's intermediates are kept only while it is worked on, so they stay in cache and take little memory.

use super::system::System;
use super::{Pattern, filled, reserve, room};
use crate::Error;

pub(super) struct Elimination {
    system: System,
    /// Every row that is needed, group by group, each after the intermediates that it reads.
    order: Vec<u32>,
    /// Where each group starts in `order`, and then its length.
    groups: Vec<usize>,
    work: Work,
}

/// The rows of one group, and the row being summed.
struct Work {
    /// Where each intermediate's row is in `columns` and `values`.
    spans: Vec<(usize, usize)>,
    columns: Vec<u32>,
    values: Vec<f64>,
    /// For each column of the state, where it was last put in `columns`.
    places: Vec<usize>,
}

impl Elimination {
    /// Runs once without numbers, to find the pattern and to make room.
    pub fn new(system: System) -> Result<(Pattern, Elimination), Error> {
        let (order, groups) = order(&system)?;
        let (spans, places) = (filled(system.intermediates, (0, 0))?, filled(system.columns, 0)?);
        let mut work = Work { spans, columns: Vec::new(), values: Vec::new(), places };
        let (mut found, mut spans) = (Vec::new(), filled(system.rows, 0..0)?);
        for group in groups.windows(2) {
            work.truncate(0);
            for row in order[group[0]..group[1]].iter().map(|&row| row as usize) {
                let start = work.find_row(&system, row)?;
                if row < system.rows {
                    reserve(&mut found, work.columns.len() - start)?;
                    spans[row] = found.len()..found.len() + work.columns.len() - start;
                    work.columns[start..].sort_unstable();
                    found.extend_from_slice(&work.columns[start..]);
                    work.truncate(start);
                }
            }
        }
        let mut pattern = Pattern { starts: filled(system.rows + 1, 0)?, columns: room(found.len())? };
        for (row, span) in spans.into_iter().enumerate() {
            pattern.columns.extend_from_slice(&found[span]);
            pattern.starts[row + 1] = pattern.columns.len();
        }
        Ok((pattern, Elimination { system, order, groups, work }))
    }

    pub fn evaluate(&mut self, pattern: &Pattern, terms: &[f64], values: &mut [f64]) {
        let Elimination { system, order, groups, work } = self;
        for group in groups.windows(2) {
            work.truncate(0);
            for row in order[group[0]..group[1]].iter().map(|&row| row as usize) {
                let start = work.sum_row(system, row, |term| terms[term as usize]);
                if row < system.rows {
                    let entries = values[pattern.row(row)].iter_mut().zip(&pattern.columns[pattern.row(row)]);
                    entries.for_each(|(value, &column)| *value = work.values[work.places[column as usize]]);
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

    /// As [`Work::sum_row`], after making room for it.
    fn find_row(&mut self, system: &System, row: usize) -> Result<usize, Error> {
        let length =
            |&edge| system.target(edge).map_or(1, |of| self.spans[of - system.rows].1 - self.spans[of - system.rows].0);
        let most = system.row(row).iter().map(length).sum::<usize>().min(system.columns);
        reserve(&mut self.columns, most)?;
        reserve(&mut self.values, most)?;
        Ok(self.sum_row(system, row, |_| 0.0))
    }

    /// Appends a row in terms of the state, and returns where it starts.
    fn sum_row(&mut self, system: &System, row: usize, term: impl Fn(u32) -> f64) -> usize {
        let start = self.columns.len();
        for &edge in system.row(row) {
            let factor = term(edge.term);
            let Some(intermediate) = system.target(edge) else {
                self.add(start, edge.column, factor);
                continue;
            };
            let (from, to) = self.spans[intermediate - system.rows];
            for k in from..to {
                // A zero from an arm that was not taken stays zero, even against an infinite partial.
                let product = factor * self.values[k];
                let is_void = product.is_nan() && (factor == 0.0 || self.values[k] == 0.0);
                self.add(start, self.columns[k], if is_void { 0.0 } else { product });
            }
        }
        if let Some(intermediate) = row.checked_sub(system.rows) {
            self.spans[intermediate] = (start, self.columns.len());
        }
        start
    }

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

/// The rows in the order of work, and where each group starts.
fn order(system: &System) -> Result<(Vec<u32>, Vec<usize>), Error> {
    let count = system.rows + system.intermediates;
    let (leaders, mut results) = (leaders(system)?, room(system.rows)?);
    results.extend(0..system.rows as u32);
    results.sort_unstable_by_key(|&row| (leaders[row as usize], row));
    let (mut order, mut groups, mut seen) = (room(count)?, room(system.rows + 1)?, filled(count, false)?);
    let mut stack: Vec<(u32, u32)> = room(system.intermediates + 1)?;
    for group in results.chunk_by(|&a, &b| leaders[a as usize] == leaders[b as usize]) {
        groups.push(order.len());
        for &result in group {
            stack.push((result, 0));
            while let Some((row, next)) = stack.pop() {
                let Some(&edge) = system.row(row as usize).get(next as usize) else {
                    order.push(row);
                    continue;
                };
                stack.push((row, next + 1));
                let unseen = system.target(edge).filter(|&target| !std::mem::replace(&mut seen[target], true));
                stack.extend(unseen.map(|target| (target as u32, 0)));
            }
        }
    }
    groups.push(order.len());
    Ok((order, groups))
}

/// For each row, the least row of its group.
fn leaders(system: &System) -> Result<Vec<u32>, Error> {
    fn find(leaders: &mut [u32], mut row: usize) -> usize {
        while leaders[row] as usize != row {
            leaders[row] = leaders[leaders[row] as usize];
            row = leaders[row] as usize;
        }
        row
    }
    let count = system.rows + system.intermediates;
    let mut leaders = room(count)?;
    leaders.extend(0..count as u32);
    for row in 0..count {
        for target in system.row(row).iter().filter_map(|&edge| system.target(edge)) {
            let (a, b) = (find(&mut leaders, row), find(&mut leaders, target));
            leaders[a.max(b)] = a.min(b) as u32;
        }
    }
    (0..count).for_each(|row| leaders[row] = leaders[leaders[row] as usize]);
    Ok(leaders)
}
