//! Stages a vector of cells, and lets them make their first attempts abreast.
//!
//! To move one cell into a lane and out again takes as long as several attempts of a small model, and whole rows move
//! in a fraction of that. So only a cell that needs more attempts than its neighbours ever gets a lane by itself.
//!
//! A cell that is done waits for the others. It has no time left, and an attempt of no length is always rejected, so
//! its state stays as it is. One that ends badly starts again by itself. No result depends on which way a cell has
//! gone.

use super::{Worker, doubtful_lanes, lanes_in, note_openings};
use crate::Error;
use crate::lanes::buffers::{Aligned, Buffers};
use crate::lanes::job::Job;
use crate::lanes::record::{Outcome, Record};
use crate::lanes::segments::Stretch;
use esmc_plan::Port;
use esmc_plan::lanes::{Control, INACCURATE, Lanes};
use std::ops::Range;

/// Cells go on abreast until waiting has wasted one attempt for every so many of them.
const CELLS_FOR_A_WAIT: u32 = 4;

/// The vector of cells that is staged. Their constants are in the buffer for that.
pub struct Front {
    pub cells: Range<usize>,
    /// A bit for each lane whose cell still needs a lane of its own, and for each of those that may go on from here.
    pub waiting: u64,
    pub under_way: u64,
    /// The attempts that those have made, in this segment.
    pub attempts: u64,
    pub stretch: Stretch,
    pub openings: Vec<f64>,
    /// Its state, control and segment.
    buffers: [Aligned; 3],
    records: Vec<Record>,
}

fn ports(lanes: &Lanes) -> [Port; 3] {
    [lanes.buffers.state, lanes.buffers.control, lanes.buffers.segment]
}

impl Front {
    pub fn new(lanes: &Lanes, buffers: &Buffers) -> Result<Self, Error> {
        let [state, control, segment] = ports(lanes).map(|port| Aligned::new(buffers[port].len()));
        Ok(Front {
            cells: 0..0,
            waiting: 0,
            under_way: 0,
            attempts: 0,
            stretch: Stretch::default(),
            openings: vec![0.0; lanes.width],
            buffers: [state?, control?, segment?],
            records: vec![Record::default(); lanes.width],
        })
    }

    pub fn state(&self) -> &[f64] {
        self.buffers[0].numbers()
    }

    pub fn control(&self) -> &[f64] {
        self.buffers[1].numbers()
    }
}

impl Worker {
    /// Makes some cells the front.
    pub(super) fn stage(&mut self, job: &Job, cells: Range<usize>) -> Result<(), Error> {
        job.fetch_inputs(cells.clone(), &mut self.buffers[job.lanes.buffers.own]);
        job.lanes.prepare.iter().try_for_each(|prepare| self.buffers.invoke(&mut self.instance, prepare))?;
        self.front.waiting = u64::MAX >> (u64::BITS as usize - cells.len());
        self.front.under_way = 0;
        self.front.cells = cells;
        if job.backward.is_some() || job.lanes.has_own_stops {
            return Ok(());
        }
        self.front.stretch = self.segments.next(&mut self.instance, job, self.front.cells.start, None)?;
        if self.front.stretch.end < job.span[1] {
            return Ok(());
        }
        self.exchange_with_front(job.lanes);
        let outcome = self.go_abreast(job);
        self.exchange_with_front(job.lanes);
        outcome
    }

    fn exchange_with_front(&mut self, lanes: &Lanes) {
        self.buffers.exchange(&mut self.front.buffers, &ports(lanes));
        self.buffers.swap(lanes.buffers.constants, lanes.buffers.staged);
    }

    fn go_abreast(&mut self, job: &Job) -> Result<(), Error> {
        self.start_all(job);
        self.front.under_way = self.front.waiting;
        self.front.attempts = 0;
        let mut done = 0;
        let mut wasted = 0;
        while self.front.under_way != 0 && wasted * CELLS_FOR_A_WAIT <= self.front.waiting.count_ones() {
            self.attempt(job)?;
            self.front.attempts += 1;
            done |= self.review_all(job);
            wasted += (self.front.waiting & !self.front.under_way).count_ones();
        }
        self.release_all(job, done & !flawed_lanes(job.lanes, &self.buffers));
        Ok(())
    }

    fn start_all(&mut self, job: &Job) {
        let Lanes { width, order, buffers: ports, .. } = job.lanes;
        let cells = self.front.cells.clone();
        for (row, &element) in self.buffers[ports.state].chunks_exact_mut(*width).zip(order) {
            let values = &job.state[element * job.cells()..][cells.clone()];
            row.iter_mut().zip(values).for_each(|(lane, value)| *lane = value.get());
        }
        let [segment, control] = self.buffers.pair([ports.segment, ports.control]);
        for (row, value) in self.front.stretch.rows(false) {
            segment[row as usize * width..][..*width].fill(value);
        }
        for (row, value) in [(Control::Elapsed, 0.0), (Control::Rejections, 0.0), (Control::Cause, INACCURATE)] {
            control[row as usize * width..][..*width].fill(value);
        }
        let steps = &mut control[Control::Step as usize * width..];
        steps.iter_mut().zip(cells).for_each(|(step, cell)| *step = job.first_step(cell));
        self.front.openings.fill(0.0);
    }

    /// Looks at each lane after an attempt, and gives a bit for each that is newly done.
    fn review_all(&mut self, job: &Job) -> u64 {
        let Front { under_way, attempts, openings, records, stretch, .. } = &mut self.front;
        let control = &self.buffers[job.lanes.buffers.control];
        note_openings(job, control, openings);
        let is_spent = *attempts >= u64::from(job.most_attempts);
        let ended = *under_way & if is_spent { u64::MAX } else { doubtful_lanes(job.lanes, &self.buffers) };
        *under_way &= !ended;

        let mut done = 0;
        for lane in lanes_in(ended) {
            let control = |row: Control| control[row as usize * job.lanes.width + lane];
            if control(Control::Elapsed) >= stretch.end - stretch.start {
                records[lane] = job.record(Outcome::Done, *attempts, stretch.start, openings[lane], control);
                done |= 1 << lane;
            }
        }
        done
    }

    /// Writes the state and the record of the cells in some lanes.
    fn release_all(&mut self, job: &Job, lanes: u64) {
        let Lanes { width, order, buffers: ports, .. } = job.lanes;
        let Front { cells, waiting, records, .. } = &mut self.front;
        *waiting &= !lanes;
        for (row, &element) in self.buffers[ports.state].chunks_exact(*width).zip(order) {
            let values = &job.state[element * job.cells()..][cells.clone()];
            if *waiting == 0 {
                values.iter().zip(row).for_each(|(value, &lane)| value.set(lane));
            } else {
                lanes_in(lanes).for_each(|lane| values[lane].set(row[lane]));
            }
        }
        lanes_in(lanes).for_each(|lane| job.records[cells.start + lane].set(records[lane]));
    }
}

/// A bit for each lane with an unknown that is not finite, or an amount below its floor.
fn flawed_lanes(lanes: &Lanes, buffers: &Buffers) -> u64 {
    let Lanes { width, order, is_amount, buffers: ports, .. } = lanes;
    let abstol = &buffers[ports.tolerances][order.len()..];
    let mut flawed = 0;
    for ((row, &abstol), &is_amount) in buffers[ports.state].chunks_exact(*width).zip(abstol).zip(is_amount) {
        let floor = if is_amount { -abstol } else { f64::MIN };
        let is_sound = |value: &f64| (floor <= *value) & (*value <= f64::MAX);
        if !row.iter().fold(true, |are_sound, value| are_sound & is_sound(value)) {
            row.iter().enumerate().for_each(|(lane, value)| flawed |= u64::from(!is_sound(value)) << lane);
        }
    }
    flawed
}
