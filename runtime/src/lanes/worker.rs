//! One thread's lanes: it repeats the attempt, and gives a lane the next cell when its own is done.

mod abreast;

use super::buffers::Buffers;
use super::job::{Backward, Job};
use super::record::{Outcome, Resumption};
use super::segments::{Segments, Stretch};
use super::trail::Trail;
use crate::{Error, Instance};
use abreast::Front;
use esmc_plan::lanes::{Control, INACCURATE, Lanes, NOT_FINITE, Retreat, Segment};
use std::ops::Range;

/// After this many rejections in a row the step has shrunk by some sixty powers of ten, and the cell is given up.
const MOST_REJECTIONS: f64 = 60.0;

pub struct Worker {
    pub instance: Instance,
    pub buffers: Buffers,
    segments: Segments,
    /// The cell in each lane.
    tenants: Vec<Option<Tenant>>,
    /// For each lane, the step that was wanted after its cell's first, or 0 until then.
    openings: Vec<f64>,
    /// The cells that this thread has claimed, and not yet staged.
    claimed: Range<usize>,
    front: Front,
    /// How many attempts the lanes have made, beside those of the front.
    rounds: i64,
    /// Before this round, no cell can have used up its attempts.
    first_limit: i64,
    trail: Trail,
}

#[derive(Clone, Copy)]
struct Tenant {
    cell: usize,
    /// The round at which it would have had no attempts.
    came_at: i64,
    stretch: Stretch,
    /// Whether no step may leave an amount negative. A fast species often swings just below 0 and back, and to prevent
    /// that takes many steps. So a cell is strict only on a second try, after a first that ended badly.
    is_strict: bool,
}

impl Tenant {
    /// The round at which it has used up its attempts.
    fn limit(&self, job: &Job) -> i64 {
        self.came_at + i64::from(job.most_attempts)
    }
}

impl Worker {
    pub fn new(instance: Instance, lanes: &Lanes) -> Result<Self, Error> {
        assert!(lanes.width <= u64::BITS as usize, "a lane is one bit of a mask");
        let buffers = Buffers::new(&instance, lanes)?;
        Ok(Worker {
            front: Front::new(lanes, &buffers)?,
            buffers,
            segments: Segments::new(&instance, lanes)?,
            tenants: vec![None; lanes.width],
            openings: vec![0.0; lanes.width],
            claimed: 0..0,
            rounds: 0,
            first_limit: 0,
            trail: Trail::default(),
            instance,
        })
    }

    /// Integrates cells until none is left to claim.
    pub fn work(&mut self, job: &Job) -> Result<(), Error> {
        self.segments.reset();
        let Some(backward) = &job.backward else { return self.integrate(job, 0..0) };
        for batch in std::iter::repeat_with(|| job.claim()).take_while(|batch| !batch.is_empty()) {
            self.trail.begin(job.lanes, &self.buffers, batch.clone())?;
            self.integrate(job, batch.clone())?;
            self.trail.retreat(job, backward, &mut self.buffers, &mut self.instance)?;
            self.add_slopes(job, backward, batch)?;
        }
        Ok(())
    }

    /// Integrates some cells, and unless the job is an adjoint, all others that it can claim.
    fn integrate(&mut self, job: &Job, claimed: Range<usize>) -> Result<(), Error> {
        let Lanes { width, buffers: ports, .. } = job.lanes;
        self.claimed = claimed;
        self.front.waiting = 0;
        self.first_limit = i64::MAX;
        for lane in 0..*width {
            self.admit(job, lane)?;
        }
        // A lane without a cell goes on with what it last had, and nobody looks at the result.
        while self.tenants.iter().any(Option::is_some) {
            if job.backward.is_some() {
                self.trail.push(job.lanes, &self.buffers)?;
            }
            self.attempt(job)?;
            if job.backward.is_some() {
                self.trail.judge(*width, &self.buffers[ports.control]);
            }
            self.rounds += 1;
            note_openings(job, &self.buffers[ports.control], &mut self.openings);
            let doubtful = doubtful_lanes(job.lanes, &self.buffers) | self.spent_lanes(job);
            lanes_in(doubtful).try_for_each(|lane| self.attend(job, lane))?;
        }
        Ok(())
    }

    /// Makes one attempt in every lane.
    fn attempt(&mut self, job: &Job) -> Result<(), Error> {
        let ports = &job.lanes.buffers;
        job.attempt.iter().try_for_each(|call| self.buffers.invoke(&mut self.instance, call))?;
        self.buffers.swap(ports.state, ports.next_state);
        self.buffers.swap(ports.control, ports.next_control);
        Ok(())
    }

    /// Takes the sums of a batch that has gone back on to the cells' inputs.
    fn add_slopes(&mut self, job: &Job, backward: &Backward, batch: Range<usize>) -> Result<(), Error> {
        let Lanes { width, retreat: Some(Retreat { finish: Some(finish), sums, slopes, .. }), .. } = job.lanes else {
            return Ok(());
        };
        for first in batch.clone().step_by(*width) {
            let cells = first..batch.end.min(first + width);
            job.fetch_inputs(cells.clone(), &mut self.buffers[job.lanes.buffers.own]);
            let sums = &mut self.buffers[*sums];
            sums.copy_from_slice(self.trail.sums_from(first, *width, sums.len()));
            self.buffers.invoke(&mut self.instance, finish)?;
            for (row, all) in self.buffers[*slopes].chunks_exact(*width).zip(backward.slopes.chunks(job.cells())) {
                row.iter().zip(&all[cells.clone()]).for_each(|(lane, slope)| slope.set(slope.get() + lane));
            }
        }
        Ok(())
    }

    /// A bit for each lane whose cell has used up its attempts.
    fn spent_lanes(&mut self, job: &Job) -> u64 {
        if self.rounds < self.first_limit {
            return 0;
        }
        let limits = self.tenants.iter().map(|tenant| tenant.map_or(i64::MAX, |tenant| tenant.limit(job)));
        self.first_limit = limits.clone().min().unwrap_or(i64::MAX);
        limits.enumerate().fold(0, |spent, (lane, limit)| spent | u64::from(self.rounds >= limit) << lane)
    }

    /// Moves on a lane that has reached the end of its segment, or that cannot go on.
    fn attend(&mut self, job: &Job, lane: usize) -> Result<(), Error> {
        let Some(tenant) = self.tenants[lane] else { return Ok(()) };
        let has_arrived = self.control(job, lane, Control::Elapsed) >= tenant.stretch.end - tenant.stretch.start;
        let outcome = if has_arrived && tenant.stretch.end >= job.span[1] {
            Outcome::Done
        } else if self.rounds >= tenant.limit(job) {
            Outcome::TooManySteps
        } else if has_arrived {
            let stretch = self.segments.next(&mut self.instance, job, tenant.cell, Some(&tenant.stretch))?;
            self.seat(job, lane, Tenant { stretch, ..tenant });
            return Ok(());
        } else {
            match self.control(job, lane, Control::Cause) {
                INACCURATE => Outcome::Stalled,
                NOT_FINITE => Outcome::NotFinite,
                _ => Outcome::Fault,
            }
        };
        if !tenant.is_strict && self.calls_for_second_try(job, lane, tenant.cell, outcome) {
            return self.start_cell(job, lane, tenant.cell, tenant.came_at, true);
        }
        self.release(job, lane, tenant, outcome);
        if job.backward.is_some() {
            self.trail.end(job.lanes, &self.buffers, lane, tenant.cell);
        }
        self.admit(job, lane)
    }

    /// Whether a cell has ended with an amount that went negative, or has failed as one may make it.
    fn calls_for_second_try(&self, job: &Job, lane: usize, cell: usize, outcome: Outcome) -> bool {
        let Lanes { width, order, is_amount, buffers: ports, .. } = job.lanes;
        let state = &self.buffers[ports.state];
        let abstol = &self.buffers[ports.tolerances][order.len()..];
        let has_gone_negative = |row: usize| {
            let reached = state[row * width + lane] + abstol[row];
            reached < 0.0 && is_amount[row] && reached < job.state[order[row] * job.cells() + cell].get()
        };
        match outcome {
            Outcome::Done => (0..order.len()).any(has_gone_negative),
            Outcome::TooManySteps => false,
            _ => is_amount.contains(&true),
        }
    }

    /// Writes a cell's record, and its state if it is done.
    fn release(&self, job: &Job, lane: usize, tenant: Tenant, mut outcome: Outcome) {
        let Lanes { width, order, buffers: ports, .. } = job.lanes;
        let state = &self.buffers[ports.state];
        let state = (0..order.len()).map(|row| state[row * width + lane]);
        if outcome == Outcome::Done && !state.clone().all(f64::is_finite) {
            outcome = Outcome::NotFinite;
        }
        if outcome == Outcome::Done {
            for (&element, value) in order.iter().zip(state) {
                job.state[element * job.cells() + tenant.cell].set(value);
            }
        }
        let attempts = (self.rounds - tenant.came_at) as u64;
        let control = |row| self.control(job, lane, row);
        job.records[tenant.cell].set(job.record(outcome, attempts, tenant.stretch.start, self.openings[lane], control));
    }

    /// Gives a lane the next cell that needs one, if there is any.
    fn admit(&mut self, job: &Job, lane: usize) -> Result<(), Error> {
        let Lanes { width, buffers: ports, .. } = job.lanes;
        self.tenants[lane] = None;
        while self.front.waiting == 0 {
            if self.claimed.is_empty() && job.backward.is_none() {
                self.claimed = job.claim();
                job.warm_inputs(self.claimed.clone());
            }
            let cells = self.claimed.start..self.claimed.end.min(self.claimed.start + width);
            if cells.is_empty() {
                return Ok(());
            }
            self.claimed.start = cells.end;
            self.stage(job, cells)?;
        }
        let from = self.front.waiting.trailing_zeros() as usize;
        self.front.waiting &= !(1 << from);
        let cell = self.front.cells.start + from;
        let [constants, staged] = self.buffers.pair([ports.constants, ports.staged]);
        copy_lane(constants, lane, staged, from, *width);
        if self.front.under_way & 1 << from == 0 {
            return self.start_cell(job, lane, cell, self.rounds, false);
        }

        let came_at = self.rounds - self.front.attempts as i64;
        self.seat(job, lane, Tenant { cell, came_at, stretch: self.front.stretch, is_strict: false });
        copy_lane(&mut self.buffers[ports.state], lane, self.front.state(), from, *width);
        copy_lane(&mut self.buffers[ports.control], lane, self.front.control(), from, *width);
        self.openings[lane] = self.front.openings[from];
        Ok(())
    }

    /// Puts a lane, which has a cell's constants, at the start of the span.
    fn start_cell(&mut self, job: &Job, lane: usize, cell: usize, came_at: i64, is_strict: bool) -> Result<(), Error> {
        let Lanes { width, order, buffers: ports, .. } = job.lanes;
        let state = &mut self.buffers[ports.state];
        for (row, &element) in order.iter().enumerate() {
            state[row * width + lane] = job.state[element * job.cells() + cell].get();
        }
        if job.backward.is_some() {
            self.trail.start(lane);
        }
        self.openings[lane] = 0.0;
        self.set_control(job, lane, Control::Step, job.first_step(cell));
        self.set_control(job, lane, Control::Rejections, 0.0);
        self.set_control(job, lane, Control::Cause, INACCURATE);
        let stretch = self.segments.next(&mut self.instance, job, cell, None)?;
        self.seat(job, lane, Tenant { cell, came_at, stretch, is_strict });
        Ok(())
    }

    /// Puts a lane at the start of a segment of its cell.
    fn seat(&mut self, job: &Job, lane: usize, tenant: Tenant) {
        let segment = &mut self.buffers[job.lanes.buffers.segment];
        for (row, value) in tenant.stretch.rows(tenant.is_strict) {
            segment[row as usize * job.lanes.width + lane] = value;
        }
        self.set_control(job, lane, Control::Elapsed, 0.0);
        self.first_limit = self.first_limit.min(tenant.limit(job));
        self.tenants[lane] = Some(tenant);
    }

    fn control(&self, job: &Job, lane: usize, row: Control) -> f64 {
        self.buffers[job.lanes.buffers.control][row as usize * job.lanes.width + lane]
    }

    fn set_control(&mut self, job: &Job, lane: usize, row: Control, value: f64) {
        self.buffers[job.lanes.buffers.control][row as usize * job.lanes.width + lane] = value;
    }
}

/// A bit for each lane that has reached the end of its segment after an attempt, or that cannot go on. Most just do,
/// which one pass over a few rows shows.
fn doubtful_lanes(lanes: &Lanes, buffers: &Buffers) -> u64 {
    let Lanes { width, buffers: ports, .. } = lanes;
    let control = |row: Control| &buffers[ports.control][row as usize * width..][..*width];
    let [elapsed, steps, rejections] = [Control::Elapsed, Control::Step, Control::Rejections].map(control);
    let lengths = &buffers[ports.segment][Segment::Length as usize * width..][..*width];
    let mut doubtful = 0;
    for lane in 0..*width {
        let goes_on = (elapsed[lane] < lengths[lane])
            & (elapsed[lane] + steps[lane] > elapsed[lane])
            & (rejections[lane] < MOST_REJECTIONS);
        doubtful |= u64::from(!goes_on) << lane;
    }
    doubtful
}

/// Notes the step that each lane wants after its first, if the records are to keep that.
fn note_openings(job: &Job, control: &[f64], openings: &mut [f64]) {
    if job.resumption == Resumption::AfterFirstStep {
        let [elapsed, steps] = [Control::Elapsed, Control::Step].map(|row| &control[row as usize * job.lanes.width..]);
        for ((opening, &elapsed), &step) in openings.iter_mut().zip(elapsed).zip(steps) {
            *opening = if (*opening == 0.0) & (elapsed > 0.0) { step } else { *opening };
        }
    }
}

/// The lanes whose bits are set, in order.
fn lanes_in(mask: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// Copies a lane of one buffer to a lane of another.
pub fn copy_lane(to: &mut [f64], to_lane: usize, from: &[f64], from_lane: usize, width: usize) {
    let (Some(to), Some(from)) = (to.get_mut(to_lane..), from.get(from_lane..)) else { return };
    let len = to.len().min(from.len());
    let mut place = 0;
    while place < len {
        to[place] = from[place];
        place += width;
    }
}
