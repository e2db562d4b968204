//! The order in which a kernel's functions are called.

use crate::{Extent, Poly, entity};
use std::ops::Range;

entity! {
    /// A compiled function.
    Function
}

/// Loop nests that advance together along one axis and pass their results through a thread's scratch.
///
/// The axis is cut into units. Threads may take any disjoint runs of units, and the result is the same.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The length of the axis.
    pub extent: Extent,
    /// How the stages advance.
    pub advance: Advance,
    /// In order.
    pub stages: Vec<Stage>,
    /// An estimate of the whole kernel's time on one thread, in units of [`WORK_PER_NANOSECOND`].
    pub work: Poly,
}

/// The scale of [`Kernel::work`].
pub const WORK_PER_NANOSECOND: i64 = 64;

/// How a kernel's stages advance along its axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advance {
    /// Each function gets the `begin` and `end` of a thread's whole run.
    Whole {
        /// The cells of a unit. A shorter remainder joins the last unit.
        unit: i64,
    },
    /// Each function gets the `begin` and `end` of one unit at a time.
    Blocks {
        /// The cells of a unit.
        unit: i64,
        /// A remainder of fewer cells than this joins the last unit.
        least: i64,
    },
    /// One row at a time, with earlier stages running ahead. A function gets the row as `begin`, and as `end` the
    /// row's number before wrapping, which chooses the slot of a rolling buffer.
    Rows {
        /// Whether rows beyond either end wrap around. If not, they are left out.
        periodic: bool,
    },
}

/// One loop nest of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    /// Its code.
    pub function: Function,
    /// Its own length along the kernel's axis.
    pub extent: Extent,
    /// Under [`Advance::Rows`], row `r` of the kernel needs this stage's rows `r + lag ..= r + lead`.
    pub lag: i64,
    /// See `lag`.
    pub lead: i64,
}

impl Kernel {
    /// The number of units.
    #[inline]
    pub fn units(&self, sizes: &[i64]) -> i64 {
        let len = self.extent.len(sizes);
        let (unit, least) = match self.advance {
            Advance::Whole { unit } => (unit, unit),
            Advance::Blocks { unit, least } => (unit, least),
            Advance::Rows { .. } => (1, 1),
        };
        // A call on a few lanes takes so little time that a division would show.
        if len <= unit {
            return len.min(1);
        }
        (len / unit + i64::from(len % unit >= least)).max(1)
    }

    /// The rows that a run computes ahead of its first, to fill the rolling buffers.
    pub fn warm_up(&self) -> i64 {
        match self.advance {
            Advance::Rows { .. } => self.stages.iter().map(|stage| stage.lead - stage.lag).max().unwrap_or(0),
            Advance::Whole { .. } | Advance::Blocks { .. } => 0,
        }
    }

    /// Carries out a run of units, through `call(function, begin, end)`.
    pub fn run(&self, units: Range<i64>, sizes: &[i64], mut call: impl FnMut(Function, i64, i64)) {
        if units.is_empty() {
            return;
        }
        let count = self.units(sizes);
        let len = self.extent.len(sizes);
        let mut stretch = |unit: i64, from: i64, to: i64| {
            let end = if to == count { len } else { to * unit };
            self.stages.iter().for_each(|stage| call(stage.function, from * unit, end));
        };
        match self.advance {
            Advance::Whole { unit } => stretch(unit, units.start, units.end),
            Advance::Blocks { unit, .. } => units.for_each(|block| stretch(unit, block, block + 1)),
            Advance::Rows { periodic } => self.roll(units, periodic, sizes, call),
        }
    }

    fn roll(&self, rows: Range<i64>, periodic: bool, sizes: &[i64], mut call: impl FnMut(Function, i64, i64)) {
        for step in rows.start - self.warm_up()..rows.end {
            for stage in &self.stages {
                let row = step + stage.lead;
                let len = stage.extent.len(sizes);
                if row < rows.start + stage.lag {
                    continue;
                }
                if (0..len).contains(&row) {
                    call(stage.function, row, row);
                } else if periodic {
                    call(stage.function, row.rem_euclid(len), row);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(len: i64, advance: Advance, halos: &[(i64, i64)], units: Range<i64>) -> Vec<(usize, i64, i64)> {
        let extent = Extent::fixed(len);
        let stage = |(k, &(lag, lead))| Stage { function: Function::new(k), extent, lag, lead };
        let kernel = Kernel { extent, advance, stages: halos.iter().enumerate().map(stage).collect(), work: 0.into() };
        let mut seen = Vec::new();
        kernel.run(units.start..units.end.min(kernel.units(&[])), &[], |f, a, b| seen.push((f.index(), a, b)));
        seen
    }

    #[test]
    fn a_short_remainder_joins_the_last_block() {
        let blocks = Advance::Blocks { unit: 16, least: 8 };
        assert_eq!(calls(39, blocks, &[(0, 0)], 0..9), [(0, 0, 16), (0, 16, 39)]);
        assert_eq!(calls(40, blocks, &[(0, 0)], 1..9), [(0, 16, 32), (0, 32, 40)]);
        assert_eq!(calls(3, blocks, &[(0, 0)], 0..9), [(0, 0, 3)]);
        assert_eq!(calls(0, blocks, &[(0, 0)], 0..9), []);
    }

    #[test]
    fn a_producer_warms_up_across_the_seam() {
        let seen = calls(5, Advance::Rows { periodic: true }, &[(-1, 1), (0, 0)], 0..2);
        assert_eq!(seen, [(0, 4, -1), (0, 0, 0), (0, 1, 1), (1, 0, 0), (0, 2, 2), (1, 1, 1)]);
    }
}
