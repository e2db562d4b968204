//! The cells that one thread has yet to give a lane.

use super::job::Job;
use std::ops::Range;

/// This many vectors of cells may be set aside, so that the lanes seldom run empty when their turn comes.
const MOST_SET_ASIDE: usize = 32;

pub struct Queue {
    width: usize,
    /// Whether it claims more cells when it has none.
    pub is_claiming: bool,
    pub claimed: Range<usize>,
    aside: Vec<usize>,
    /// The cells whose constants are staged, a lane for each, and how many of them have had their turn.
    staged: Vec<usize>,
    served: usize,
}

impl Queue {
    pub fn new(width: usize) -> Self {
        let aside = Vec::with_capacity(MOST_SET_ASIDE * width);
        Queue { is_claiming: false, claimed: 0..0, staged: Vec::with_capacity(width), served: 0, width, aside }
    }

    /// Drops any cells that a call which failed has left.
    pub fn reset(&mut self) {
        self.is_claiming = false;
        self.claimed = 0..0;
        self.aside.clear();
        self.served = self.staged.len();
    }

    /// Takes at most a vector of cells.
    pub fn set_aside(&mut self, cells: impl Iterator<Item = usize>) {
        self.aside.extend(cells);
    }

    /// Whether there may be no room to set another vector aside.
    pub fn is_crowded(&self) -> bool {
        self.aside.len() > (MOST_SET_ASIDE - 1) * self.width
    }

    /// The next cell that is staged, with its lane there.
    pub fn next(&mut self) -> Option<(usize, usize)> {
        let cell = *self.staged.get(self.served)?;
        self.served += 1;
        Some((cell, self.served - 1))
    }

    pub fn needs_staging(&self) -> bool {
        self.served == self.staged.len()
    }

    /// Chooses the next vector of cells, writes their own inputs to its buffer, and says whether there are any.
    pub fn stage(&mut self, job: &Job, own: &mut [f64]) -> bool {
        self.staged.clear();
        self.served = 0;
        if self.aside.is_empty() {
            if self.claimed.is_empty() && self.is_claiming {
                self.claimed = job.claim();
            }
            let cells = self.claimed.start..self.claimed.end.min(self.claimed.start + self.width);
            self.claimed.start = cells.end;
            self.staged.extend(cells.clone());
            job.fetch_inputs(cells, own);
        } else {
            self.staged.extend(self.aside.drain(self.aside.len().saturating_sub(self.width)..));
            job.gather_inputs(&self.staged, own);
        }
        !self.staged.is_empty()
    }
}
