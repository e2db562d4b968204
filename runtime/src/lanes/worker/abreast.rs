//! Takes a whole vector of cells into the lanes and out again, for cells that need about as many attempts as their
//! neighbours. Rows are then copied whole, and not a lane at a time.
//!
//! A lane whose cell is done waits for the others. It has no time left, and an attempt of no length is always rejected, so
//! its state stays as it is. A cell that straggles or ends badly is set aside, and starts again in the usual way. So no
//! result depends on which way a cell has gone.

use super::{Worker, lanes_in};
use crate::Error;
use crate::lanes::job::Job;
use crate::lanes::record::{Outcome, Record};
use crate::lanes::segments::Stretch;
use esmc_plan::lanes::{Control, INACCURATE, Lanes};
use std::ops::Range;

/// To move one cell into a lane and out again takes about as long as so many of its attempts, if it has few unknowns,
const SMALL_CELLS_FARE: u64 = 1;
const FEW_UNKNOWNS: usize = 32;
/// and as one attempt if it has more.
const LARGE_CELLS_FARE: u64 = 1;
/// Going abreast is given up once it has lost the fares of this many vectors, beyond what it has saved.
const PATIENCE: u64 = 16;

/// How far a vector of cells has come.
struct March {
    cells: Range<usize>,
    /// The worker's rounds before its first.
    came_at: u64,
    /// A bit for each lane that is done.
    done: u64,
    /// The attempts that those have needed, in all.
    attempts: u64,
}

impl Worker {
    /// Integrates the cells that it can claim, for as long as that pays. It leaves the last to be set aside.
    pub(super) fn integrate_abreast(&mut self, job: &Job) -> Result<(), Error> {
        if job.lanes.has_own_stops {
            return Ok(());
        }
        let stretch = self.segments.next(&mut self.instance, job, 0, None)?;
        let width = job.lanes.width;
        let fare = if job.lanes.order.len() <= FEW_UNKNOWNS { SMALL_CELLS_FARE } else { LARGE_CELLS_FARE };
        let [mut saved, mut lost] = [PATIENCE * fare * width as u64, 0];
        let mut records = [Record::default(); u64::BITS as usize];
        while stretch.end >= job.span[1] && lost < saved {
            let batch = job.claim();
            if batch.is_empty() {
                break;
            }
            for first in batch.clone().step_by(width) {
                let mut march = self.admit_all(job, first..batch.end.min(first + width), &stretch)?;
                self.march(job, &mut march, fare, &mut records)?;
                march.done &= !self.flawed_lanes(job);
                self.release_all(job, &march, &records);
                saved += fare * u64::from(march.done.count_ones());
                lost += (self.rounds - march.came_at) * width as u64 - march.attempts;

                self.queue.set_aside(lanes_in(march.all() & !march.done).map(|lane| first + lane));
                if self.queue.is_crowded() {
                    self.integrate(job)?;
                }
            }
        }
        Ok(())
    }

    fn admit_all(&mut self, job: &Job, cells: Range<usize>, stretch: &Stretch) -> Result<March, Error> {
        let Lanes { width, order, buffers: ports, prepare, .. } = job.lanes;
        if let Some(prepare) = prepare {
            job.fetch_inputs(cells.clone(), &mut self.buffers[ports.own]);
            self.buffers.invoke(&mut self.instance, prepare)?;
            self.buffers.swap(ports.constants, ports.staged);
        }
        for (row, &element) in self.buffers[ports.state].chunks_exact_mut(*width).zip(order) {
            let values = &job.state[element * job.cells()..][cells.clone()];
            row.iter_mut().zip(values).for_each(|(lane, value)| *lane = value.get());
        }
        let [segment, control] = self.buffers.pair([ports.segment, ports.control]);
        for (row, value) in stretch.rows(false) {
            segment[row as usize * width..][..*width].fill(value);
        }
        for (row, value) in [(Control::Elapsed, 0.0), (Control::Rejections, 0.0), (Control::Cause, INACCURATE)] {
            control[row as usize * width..][..*width].fill(value);
        }
        let steps = &mut control[Control::Step as usize * width..];
        steps.iter_mut().zip(cells.clone()).for_each(|(step, cell)| *step = job.first_step(cell));
        self.openings.fill(0.0);
        self.last_rounds.fill(self.rounds + u64::from(job.most_attempts));
        Ok(March { cells, came_at: self.rounds, done: 0, attempts: 0 })
    }

    /// Makes attempts until the lanes that are still busy are better set aside, and notes the record of each that is done.
    fn march(&mut self, job: &Job, march: &mut March, fare: u64, records: &mut [Record]) -> Result<(), Error> {
        let [start, end] = job.span;
        let mut busy = march.all();
        let mut last_end = self.rounds;
        loop {
            self.attempt(job)?;
            let attempts = self.rounds - march.came_at;
            let ended = self.review(job) & busy;
            for lane in lanes_in(ended) {
                let elapsed = self.control(job, lane, Control::Elapsed);
                if elapsed >= end - start {
                    records[lane] = self.record(job, lane, Outcome::Done, attempts, start);
                    march.done |= 1 << lane;
                    march.attempts += attempts;
                }
                last_end = self.rounds;
            }
            busy &= !ended;

            // The longer none has ended, the longer the others are likely to take.
            let count = u64::from(busy.count_ones());
            let cost_of_waiting = (1 + self.rounds - last_end) * (march.cells.len() as u64 - count);
            if cost_of_waiting > count * (attempts + fare) {
                return Ok(());
            }
        }
    }

    /// A bit for each lane with an unknown that is not finite, or an amount below its floor.
    fn flawed_lanes(&self, job: &Job) -> u64 {
        let Lanes { width, order, is_amount, buffers: ports, .. } = job.lanes;
        let abstol = &self.buffers[ports.tolerances][order.len()..];
        let mut flawed = 0;
        for ((row, &abstol), &is_amount) in self.buffers[ports.state].chunks_exact(*width).zip(abstol).zip(is_amount) {
            let floor = if is_amount { -abstol } else { f64::MIN };
            let is_sound = |value: &f64| (floor <= *value) & (*value <= f64::MAX);
            if !row.iter().fold(true, |are_sound, value| are_sound & is_sound(value)) {
                row.iter().enumerate().for_each(|(lane, value)| flawed |= u64::from(!is_sound(value)) << lane);
            }
        }
        flawed
    }

    /// Writes the state and the record of each cell that is done.
    fn release_all(&self, job: &Job, march: &March, records: &[Record]) {
        let Lanes { width, order, buffers: ports, .. } = job.lanes;
        for (row, &element) in self.buffers[ports.state].chunks_exact(*width).zip(order) {
            let values = &job.state[element * job.cells()..][march.cells.clone()];
            if march.done == march.all() {
                values.iter().zip(row).for_each(|(value, &lane)| value.set(lane));
            } else {
                lanes_in(march.done).for_each(|lane| values[lane].set(row[lane]));
            }
        }
        lanes_in(march.done).for_each(|lane| job.records[march.cells.start + lane].set(records[lane]));
    }
}

impl March {
    /// A bit for each lane that has a cell.
    fn all(&self) -> u64 {
        u64::MAX >> (u64::BITS as usize - self.cells.len())
    }
}
