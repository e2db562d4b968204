//! Which signal or switch each cell of a call's result belongs to.

use esmc_switches::Site;
use std::ops::Range;

pub struct Sites<'a> {
    pub all: &'a [Site],
    /// Where each site's cells end.
    ends: Vec<usize>,
}

impl<'a> Sites<'a> {
    pub fn new(all: &'a [Site]) -> Self {
        let ends = all.iter().scan(0, |end, site| {
            *end += site.cells;
            Some(*end)
        });
        Sites { all, ends: ends.collect() }
    }

    /// The position of the site that has a cell.
    pub fn position(&self, cell: usize) -> usize {
        self.ends.partition_point(|&end| end <= cell)
    }

    pub fn of(&self, cell: usize) -> &'a Site {
        &self.all[self.position(cell)]
    }

    pub fn cells(&self, position: usize) -> Range<usize> {
        self.ends[position] - self.all[position].cells..self.ends[position]
    }
}
