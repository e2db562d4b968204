//! An order of the rows in which each follows the intermediates that it reads.

use super::lists::{filled, room};
use super::system::System;
use crate::Error;

/// Every row that is needed, group by group, each after the intermediates that it reads.
pub(super) struct Order {
    rows: Vec<u32>,
    /// Where each group starts in `rows`, and then their number.
    starts: Vec<usize>,
}

/// A row whose edges are being followed.
struct Visit {
    row: u32,
    next_edge: u32,
}

impl Order {
    pub fn of(system: &System) -> Result<Order, Error> {
        let leaders = leaders(system)?;
        let leader = |row: u32| leaders[row as usize];
        let mut results = room(system.rows)?;
        results.extend(0..system.rows as u32);
        results.sort_unstable_by_key(|&row| (leader(row), row));

        let row_count = system.rows + system.intermediates;
        let mut order = Order { rows: room(row_count)?, starts: room(system.rows + 1)? };
        let mut seen = filled(row_count, false)?;
        let mut stack = room(system.intermediates + 1)?;
        for group in results.chunk_by(|&a, &b| leader(a) == leader(b)) {
            order.starts.push(order.rows.len());
            for &result in group {
                order.push_after_operands(system, result, &mut seen, &mut stack);
            }
        }
        order.starts.push(order.rows.len());
        Ok(order)
    }

    /// Appends the intermediates that a row reads and that have not been seen, and then the row. A chain of them may be
    /// as long as an axis, so this does not recurse.
    fn push_after_operands(&mut self, system: &System, row: u32, seen: &mut [bool], stack: &mut Vec<Visit>) {
        stack.push(Visit { row, next_edge: 0 });
        while let Some(visit) = stack.last_mut() {
            let Some(&edge) = system.row(visit.row as usize).get(visit.next_edge as usize) else {
                self.rows.push(visit.row);
                stack.pop();
                continue;
            };
            visit.next_edge += 1;
            if let Some(target) = system.target(edge)
                && !seen[target]
            {
                seen[target] = true;
                stack.push(Visit { row: target as u32, next_edge: 0 });
            }
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        self.starts.windows(2).map(|bounds| self.rows[bounds[0]..bounds[1]].iter().map(|&row| row as usize))
    }
}

/// For each row, the least row of its group, by union and find.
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
            let a = find(&mut leaders, row);
            let b = find(&mut leaders, target);
            leaders[a.max(b)] = a.min(b) as u32;
        }
    }
    // Each row points to an earlier one, so one pass upwards brings all to their roots.
    for row in 0..count {
        leaders[row] = leaders[leaders[row] as usize];
    }
    Ok(leaders)
}
