//! Remembers the attempts at a batch of cells, and goes back over them in the same lanes.
//!
//! Seen backwards, a cell comes to its lane where it was done, and leaves where it started. So the lanes are as full as
//! they were.

use super::buffers::Buffers;
use super::job::{Backward, Job};
use super::worker::copy_lane;
use crate::memory::resize;
use crate::{Error, Instance};
use esmc_plan::Port;
use esmc_plan::lanes::{Control, Lanes, Retreat};
use std::ops::Range;

#[derive(Default)]
pub struct Trail {
    batch: Range<usize>,
    /// The state, the segment and the control before each attempt. A row of the last says which lanes accepted it.
    attempts: Vec<f64>,
    rounds: usize,
    /// For each lane, the round in which its cell last started.
    starts: Vec<usize>,
    /// In the order in which they ended.
    stays: Vec<Stay>,
    /// The stay that each lane is in, on the way back.
    tenants: Vec<Option<Stay>>,
    /// The constants and the sums of the batch, as a buffer of each for one vector of its cells after another.
    constants: Vec<f64>,
    sums: Vec<f64>,
}

/// The rounds in which a lane took a cell through the span.
#[derive(Clone)]
struct Stay {
    lane: usize,
    cell: usize,
    rounds: Range<usize>,
}

fn kept(lanes: &Lanes) -> [Port; 3] {
    [lanes.buffers.state, lanes.buffers.segment, lanes.buffers.control]
}

fn ports(lanes: &Lanes) -> &Retreat {
    lanes.retreat.as_ref().expect("only an integrator with an adjoint leaves a trail")
}

fn no_memory<T>(_: T) -> Error {
    Error::Exhausted("there is no memory for the steps of the cells".into())
}

impl Trail {
    pub fn begin(&mut self, lanes: &Lanes, buffers: &Buffers, batch: Range<usize>) -> Result<(), Error> {
        let vectors = batch.len().div_ceil(lanes.width);
        resize(&mut self.constants, vectors * buffers[lanes.buffers.constants].len())?;
        resize(&mut self.sums, vectors * buffers[ports(lanes).sums].len())?;
        self.starts.resize(lanes.width, 0);
        self.tenants.resize(lanes.width, None);
        self.attempts.clear();
        self.stays.clear();
        self.rounds = 0;
        self.batch = batch;
        self.stays.try_reserve(self.batch.len()).map_err(no_memory)
    }

    /// Notes that a lane is at the start of its cell's span.
    pub fn start(&mut self, lane: usize) {
        self.starts[lane] = self.rounds;
    }

    /// Notes the attempt that is about to be made.
    pub fn push(&mut self, lanes: &Lanes, buffers: &Buffers) -> Result<(), Error> {
        for port in kept(lanes) {
            self.attempts.try_reserve(buffers[port].len()).map_err(no_memory)?;
            self.attempts.extend(&buffers[port]);
        }
        self.rounds += 1;
        Ok(())
    }

    /// Notes which lanes have accepted it, given the control after it.
    pub fn judge(&mut self, width: usize, control: &[f64]) {
        let row = Control::Rejections as usize * width;
        let before = self.attempts.len() - Control::ROWS * width;
        self.attempts[before + row..][..width].copy_from_slice(&control[row..][..width]);
    }

    /// Notes that the cell in a lane is over.
    pub fn end(&mut self, lanes: &Lanes, buffers: &Buffers, lane: usize, cell: usize) {
        self.stays.push(Stay { lane, cell, rounds: self.starts[lane]..self.rounds });
        let constants = &buffers[lanes.buffers.constants];
        let (vector, place) = self.place(cell, lanes.width, constants.len());
        copy_lane(&mut self.constants[vector], place, constants, lane, lanes.width);
    }

    /// Takes the weights of the batch from after the last attempt to before the first.
    pub fn retreat(
        &mut self,
        job: &Job,
        back: &Backward,
        buffers: &mut Buffers,
        instance: &mut Instance,
    ) -> Result<(), Error> {
        let Retreat { weights, next_weights, sums, next_sums, .. } = *ports(job.lanes);
        for round in (0..self.rounds).rev() {
            while let Some(stay) = self.stays.pop_if(|stay| stay.rounds.end > round) {
                self.arrive(job, back, buffers, stay);
            }
            for port in kept(job.lanes).into_iter().rev() {
                let start = self.attempts.len() - buffers[port].len();
                buffers[port].copy_from_slice(&self.attempts[start..]);
                self.attempts.truncate(start);
            }
            buffers.invoke(instance, back.step)?;
            buffers.swap(weights, next_weights);
            buffers.swap(sums, next_sums);
            for lane in 0..job.lanes.width {
                if let Some(stay) = self.tenants[lane].take_if(|stay| stay.rounds.start == round) {
                    self.leave(job, back, buffers, &stay);
                }
            }
        }
        Ok(())
    }

    /// The sums of the vector of the batch that starts with a cell.
    pub fn sums_from(&self, cell: usize, width: usize, len: usize) -> &[f64] {
        &self.sums[self.place(cell, width, len).0]
    }

    /// Where the vector of a cell lies among buffers of this length, and the cell's lane in that.
    fn place(&self, cell: usize, width: usize, len: usize) -> (Range<usize>, usize) {
        let position = cell - self.batch.start;
        (position / width * len..(position / width + 1) * len, position % width)
    }

    fn arrive(&mut self, job: &Job, back: &Backward, buffers: &mut Buffers, stay: Stay) {
        let Lanes { width, order, .. } = job.lanes;
        let Stay { lane, cell, .. } = stay;
        for (row, &element) in buffers[ports(job.lanes).weights].chunks_exact_mut(*width).zip(order) {
            row[lane] = back.weights[element * job.cells() + cell].get();
        }
        buffers[ports(job.lanes).sums].chunks_exact_mut(*width).for_each(|row| row[lane] = 0.0);
        let constants = &mut buffers[job.lanes.buffers.constants];
        let (vector, place) = self.place(cell, *width, constants.len());
        copy_lane(constants, lane, &self.constants[vector], place, *width);
        self.tenants[lane] = Some(stay);
    }

    fn leave(&mut self, job: &Job, back: &Backward, buffers: &Buffers, &Stay { lane, cell, .. }: &Stay) {
        let Lanes { width, order, .. } = job.lanes;
        for (row, &element) in buffers[ports(job.lanes).weights].chunks_exact(*width).zip(order) {
            back.weights[element * job.cells() + cell].set(row[lane]);
        }
        let sums = &buffers[ports(job.lanes).sums];
        let (vector, place) = self.place(cell, *width, sums.len());
        copy_lane(&mut self.sums[vector], place, sums, lane, *width);
    }
}
