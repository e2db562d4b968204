//! One call of the integrator, as its threads share it.

use super::record::{Outcome, Record, Resumption, Shared, SharedRecord};
use super::warm::{CACHED, warm};
use esmc_plan::lanes::{Control, Invocation, Lanes};
use esmc_plan::{Input, Interface};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Where a call finds its inputs.
pub trait Inputs: Sync {
    /// The values of an input, if it has been given any. Those of one that each cell has for itself have the cell as
    /// their fastest index.
    fn values(&self, input: Input) -> Option<&[f64]>;

    /// For an input that each cell has for itself, the row of its values that each element has, unless they are in
    /// order.
    fn rows(&self, _input: Input) -> Option<&[usize]> {
        None
    }
}

/// A cell that remembers no step starts with this part of the span. A few rejections cost less than the many steps
/// in which a cautious start would grow.
const FIRST_STEP: f64 = 0.125;
/// A thread claims at most this many vectors of cells at a time.
const MOST_CLAIMED: usize = 32;
/// An adjoint claims more, since its lanes run empty at the end of each claim.
const MOST_IN_A_BATCH: usize = 48;
/// It claims fewer once each thread has less than this many such claims left, so that all end together.
const CLAIMS_AHEAD: usize = 4;

pub struct Job<'a> {
    pub lanes: &'a Lanes,
    /// The declarations of one cell.
    pub interface: &'a Interface,
    pub attempt: &'a [Invocation],
    pub span: [f64; 2],
    pub most_attempts: u32,
    pub resumption: Resumption,
    pub inputs: &'a dyn Inputs,
    /// The state of all cells, with the cell as the fastest index.
    pub state: &'a [Shared],
    pub records: &'a [SharedRecord],
    pub threads: usize,
    /// The first cell that no thread has claimed.
    pub unclaimed: AtomicUsize,
    /// For an adjoint, what goes back over the steps.
    pub backward: Option<Backward<'a>>,
}

/// The adjoint of one call.
pub struct Backward<'a> {
    pub step: &'a Invocation,
    /// Laid out as the state is.
    pub weights: &'a [Shared],
    /// The rows of [`Retreat::slopes`](esmc_plan::lanes::Retreat::slopes) for all cells.
    pub slopes: &'a [Shared],
}

impl Job<'_> {
    pub fn cells(&self) -> usize {
        self.records.len()
    }

    /// The next cells for a thread. None are left if it is empty.
    pub fn claim(&self) -> Range<usize> {
        let width = self.lanes.width;
        let end = |start: usize| {
            let vectors = (self.cells() - start) / (width * self.threads * CLAIMS_AHEAD);
            let most = if self.backward.is_some() { MOST_IN_A_BATCH } else { MOST_CLAIMED };
            self.cells().min(start + width * vectors.clamp(1, most))
        };
        let start = self.unclaimed.fetch_update(Relaxed, Relaxed, |start| Some(end(start))).unwrap_or(self.cells());
        start..end(start)
    }

    /// The step that a cell tries first.
    pub fn first_step(&self, cell: usize) -> f64 {
        let remembered = self.records[cell].next_step.get();
        let step = if remembered > 0.0 { remembered } else { FIRST_STEP * (self.span[1] - self.span[0]) };
        step.max(f64::MIN_POSITIVE)
    }

    /// The record of a cell that has ended with this control, in a segment with this start.
    #[inline]
    pub fn record(
        &self,
        outcome: Outcome,
        attempts: u64,
        start: f64,
        opening: f64,
        control: impl Fn(Control) -> f64,
    ) -> Record {
        let next_step = match self.resumption {
            Resumption::AfterLastStep => control(Control::Step),
            Resumption::AfterFirstStep => opening,
        };
        Record {
            outcome,
            attempts: attempts as u32,
            next_step: if outcome == Outcome::Done { next_step } else { 0.0 },
            reached: start + control(Control::Elapsed),
            status: if outcome == Outcome::Fault { control(Control::Cause) as i64 } else { 0 },
        }
    }

    /// Writes the own inputs of a vector of cells to their buffer.
    pub fn fetch_inputs(&self, cells: Range<usize>, buffer: &mut [f64]) {
        // A copy of a known length takes a fraction of the time of a call of `memcpy`.
        match cells.len() {
            8 => self.for_each_row(buffer, |own, element, row| own.copy(element, cells.start, &mut row[..8])),
            16 => self.for_each_row(buffer, |own, element, row| own.copy(element, cells.start, &mut row[..16])),
            len => self.for_each_row(buffer, |own, element, row| own.copy(element, cells.start, &mut row[..len])),
        }
    }

    /// Brings the own inputs of some cells into the cache, unless they are too many for it or all cells' fit.
    pub fn warm_inputs(&self, cells: Range<usize>) {
        let inputs = || self.lanes.own.iter().map(|&input| self.own(input)).filter(|own| own.cell_step > 0);
        let rows: usize = inputs().map(|own| own.elements).sum();
        if (rows * cells.len()..rows * self.cells()).contains(&CACHED) {
            inputs().for_each(|own| warm((0..own.elements).map(|element| &own.of_all_cells(element)[cells.clone()])));
        }
    }

    fn for_each_row(&self, buffer: &mut [f64], mut fill: impl FnMut(&Own, usize, &mut [f64])) {
        let mut rows = buffer.chunks_exact_mut(self.lanes.width);
        for &input in &self.lanes.own {
            let own = self.own(input);
            (0..own.elements).zip(&mut rows).for_each(|(element, row)| fill(&own, element, row));
        }
    }

    /// The elements of one of the cells' own inputs.
    pub fn own(&self, input: Input) -> Own<'_> {
        let declared = &self.interface.inputs[input.index()];
        let elements = declared.variable.count(&[]);
        match (self.inputs.values(input), declared.default.as_deref().unwrap_or_default()) {
            (Some(values), _) => {
                Own { values, rows: self.inputs.rows(input), elements, element_step: self.cells(), cell_step: 1 }
            }
            (None, values) => {
                Own { values, rows: None, elements, element_step: usize::from(values.len() > 1), cell_step: 0 }
            }
        }
    }
}

/// An input of all cells: the host's values, or else a default that they share.
pub struct Own<'a> {
    values: &'a [f64],
    rows: Option<&'a [usize]>,
    pub elements: usize,
    element_step: usize,
    cell_step: usize,
}

impl Own<'_> {
    pub fn get(&self, element: usize, cell: usize) -> f64 {
        self.of_all_cells(element)[cell * self.cell_step]
    }

    fn of_all_cells(&self, element: usize) -> &[f64] {
        &self.values[self.rows.map_or(element, |rows| rows[element]) * self.element_step..]
    }

    /// Fills a row with an element of the cells from the first on.
    #[inline(always)]
    fn copy(&self, element: usize, first: usize, row: &mut [f64]) {
        let values = self.of_all_cells(element);
        if self.cell_step == 0 { row.fill(values[0]) } else { row.copy_from_slice(&values[first..][..row.len()]) }
    }
}
