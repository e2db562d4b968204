//! The integrator as a host holds it: its settings, the records of its cells, and one call over all of them.

use super::job::{Backward, Inputs, Job};
use super::record::{Outcome, Record, Resumption, Shared, SharedRecord};
use super::worker::Worker;
use crate::{Error, Fault, Instance, Names, check};
use esmc_plan::lanes::{Lanes, Method};
use esmc_plan::{Input, Interface};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// Until the host says otherwise, the error is relative in any units that a model is likely to have.
const DEFAULT_TOLERANCES: Tolerances = Tolerances { relative: 1e-6, absolute: 1e-30 };
const DEFAULT_ATTEMPTS: u32 = 100_000;

/// The threads that a call may use.
pub trait Threads {
    /// How many there are, the caller's included.
    fn count(&self) -> usize;

    /// Calls `task` on this thread with 0, and on as many of the first `threads` as are free with their numbers.
    fn run(&mut self, threads: usize, task: &(dyn Fn(usize) + Sync));
}

/// What an adjoint changes. In both, the cell is the fastest index.
pub struct Weights<'a> {
    /// The weights on the state at the end, which become the gradient by that at the start.
    pub state: &'a mut [f64],
    /// The gradient by the inputs is added to these. See [`Integrator::slope_rows`].
    pub slopes: &'a mut [f64],
}

#[derive(Clone, Copy)]
struct Tolerances {
    relative: f64,
    absolute: f64,
}

/// Integrates any number of independent cells. Once it has met its numbers of cells and threads, it allocates nothing.
pub struct Integrator {
    lanes: Lanes,
    /// The declarations of one cell.
    interface: Arc<Interface>,
    states: Names,
    new_instance: Box<dyn Fn() -> Result<Instance, Error> + Send>,
    workers: Vec<Mutex<Worker>>,
    /// For each element of a cell's flat state.
    tolerances: Vec<Tolerances>,
    method: Option<Method>,
    most_attempts: u32,
    resumption: Resumption,
    records: Vec<SharedRecord>,
    other_records: Vec<SharedRecord>,
}

impl Tolerances {
    fn new(relative: f64, absolute: f64) -> Result<Self, Error> {
        let is_usable = |tolerance: f64| tolerance.is_finite() && tolerance >= 0.0;
        if !is_usable(relative) || !is_usable(absolute) || relative + absolute == 0.0 {
            let why =
                format!("tolerances must be finite, not negative and not both 0, unlike {relative} and {absolute}");
            return Err(Error::Invalid(why));
        }
        // A value of 0 that stays 0 must not have the error 0 / 0.
        Ok(Tolerances { relative, absolute: absolute.max(f64::MIN_POSITIVE) })
    }
}

impl Integrator {
    /// An integrator of no cells. `new_instance` makes an instance of the tape that `lanes` describes.
    pub fn new(lanes: Lanes, new_instance: Box<dyn Fn() -> Result<Instance, Error> + Send>) -> Result<Self, Error> {
        let worker = Worker::new(new_instance()?, &lanes)?;
        let interface = worker.instance.interface().clone();
        Ok(Integrator {
            states: Names::new(interface.states.iter().map(|state| &*state.variable.name)),
            tolerances: vec![DEFAULT_TOLERANCES; lanes.order.len()],
            workers: vec![Mutex::new(worker)],
            method: None,
            most_attempts: DEFAULT_ATTEMPTS,
            resumption: Resumption::default(),
            records: Vec::new(),
            other_records: Vec::new(),
            lanes,
            interface,
            new_instance,
        })
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.records.len()
    }

    /// Chooses the number of cells. If it changes, every record is forgotten. After a failure there are none.
    pub fn set_cells(&mut self, count: usize) -> Result<(), Error> {
        if count != self.cells() {
            self.records.clear();
            let no_memory = |_| Error::Exhausted(format!("there is no memory for the records of {count} cells"));
            self.records.try_reserve_exact(count).map_err(no_memory)?;
            self.records.resize_with(count, SharedRecord::default);
        }
        Ok(())
    }

    /// Sets the tolerances of one state, or of all.
    pub fn set_tolerances(&mut self, state: Option<&str>, relative: f64, absolute: f64) -> Result<(), Error> {
        let tolerances = Tolerances::new(relative, absolute)?;
        let mut elements = 0..self.tolerances.len();
        if let Some(name) = state {
            let state = &self.interface.states[self.states.find("state", name)?];
            let start = state.offset.constant() as usize;
            elements = start..start + state.variable.count(&[]);
        }
        self.tolerances[elements].fill(tolerances);
        Ok(())
    }

    /// That of an element of a cell's flat state.
    pub fn absolute_tolerance(&self, element: usize) -> f64 {
        self.tolerances[element].absolute
    }

    /// Chooses the method, or with none leaves that to the tolerances.
    pub fn set_method(&mut self, method: Option<Method>) {
        self.method = method;
    }

    /// Chooses which step the records keep for the next call.
    pub fn set_resumption(&mut self, resumption: Resumption) {
        self.resumption = resumption;
    }

    /// Limits the attempts of one cell in one call.
    pub fn set_most_attempts(&mut self, attempts: i64) -> Result<(), Error> {
        if attempts < 1 {
            return Err(Error::Invalid(format!("a cell needs at least 1 step, not {attempts}")));
        }
        self.most_attempts = attempts.try_into().unwrap_or(u32::MAX);
        Ok(())
    }

    /// What became of each cell in the last call.
    pub fn records(&self) -> impl ExactSizeIterator<Item = Record> {
        self.records.iter().map(SharedRecord::get)
    }

    /// Gives each cell the step that its next call starts with, or 0 for none. After an error nothing has changed.
    pub fn set_next_steps(&mut self, steps: &[f64]) -> Result<(), Error> {
        check::count("the list of steps", self.cells(), steps.len())?;
        if let Some(cell) = steps.iter().position(|step| !(step.is_finite() && *step >= 0.0)) {
            return Err(Error::Invalid(format!("a step must be finite and not negative, unlike {}", steps[cell])));
        }
        self.records.iter().zip(steps).for_each(|(record, &step)| record.next_step.set(step));
        Ok(())
    }

    /// Exchanges the records with a second set, for a caller whose calls are of two kinds in turn.
    pub fn exchange_records(&mut self) -> Result<(), Error> {
        let cells = self.cells();
        std::mem::swap(&mut self.records, &mut self.other_records);
        self.set_cells(cells)
    }

    /// Makes every cell start its next call as it did its first.
    pub fn forget_steps(&mut self) {
        self.records.iter().for_each(|record| record.next_step.set(0.0));
    }

    /// Takes each cell of `u`, which has the cell as its fastest index, from the start of a span to its end.
    ///
    /// A cell that fails stops no other, and keeps its state. The error then names the first.
    pub fn integrate(
        &mut self,
        span: [f64; 2],
        u: &mut [f64],
        inputs: &dyn Inputs,
        threads: &mut dyn Threads,
    ) -> Result<(), Error> {
        self.run(span, u, None, inputs, threads)
    }

    /// How the runtime drives its tape.
    pub fn lanes(&self) -> &Lanes {
        &self.lanes
    }

    /// Each input that has slopes, with its rows among them.
    pub fn slope_rows(&self) -> impl Iterator<Item = (Input, Range<usize>)> {
        self.lanes.retreat.iter().flat_map(|retreat| &retreat.inputs).scan(0, |start, &input| {
            let rows = *start..*start + self.interface.inputs[input.index()].variable.count(&[]);
            *start = rows.end;
            Some((input, rows))
        })
    }

    /// The number of those slopes, for all cells.
    pub fn slope_count(&self) -> usize {
        self.cells() * self.slope_rows().last().map_or(0, |(_, rows)| rows.end)
    }

    /// As [`Integrator::integrate`], and then takes weights on the result back through those steps.
    pub fn pull_back(
        &mut self,
        span: [f64; 2],
        u: &mut [f64],
        weights: Weights,
        inputs: &dyn Inputs,
        threads: &mut dyn Threads,
    ) -> Result<(), Error> {
        if self.lanes.retreat.is_none() {
            return Err(Error::Invalid(format!("the integrator has no adjoint: {}", self.lanes.why_no_retreat)));
        }
        check::count("the list of weights", u.len(), weights.state.len())?;
        check::count("the list of slopes", self.slope_count(), weights.slopes.len())?;
        self.run(span, u, Some(weights), inputs, threads)
    }

    fn run(
        &mut self,
        span: [f64; 2],
        u: &mut [f64],
        weights: Option<Weights>,
        inputs: &dyn Inputs,
        threads: &mut dyn Threads,
    ) -> Result<(), Error> {
        let [start, end] = span;
        if !(end - start).is_finite() || end < start {
            return Err(Error::Invalid(format!("the cells cannot be integrated from {start} to {end}")));
        }
        check::count("`u`", self.cells() * self.lanes.order.len(), u.len())?;
        self.check_inputs(inputs)?;
        if start == end {
            let idle =
                |record: &SharedRecord| Record { next_step: record.next_step.get(), reached: end, ..Record::default() };
            self.records.iter().for_each(|record| record.set(idle(record)));
            return Ok(());
        }
        let crew = threads.count().min(self.cells().div_ceil(self.lanes.width)).max(1);
        self.prepare_workers(crew, inputs)?;

        let job = Job {
            lanes: &self.lanes,
            interface: &self.interface,
            attempt: &self.lanes.attempts[self.method() as usize],
            most_attempts: self.most_attempts,
            resumption: self.resumption,
            state: Shared::all(u),
            records: &self.records,
            threads: crew,
            unclaimed: 0.into(),
            backward: weights.zip(self.lanes.retreat.as_ref()).map(|(weights, retreat)| Backward {
                step: &retreat.steps[self.method() as usize],
                weights: Shared::all(weights.state),
                slopes: Shared::all(weights.slopes),
            }),
            span,
            inputs,
        };
        let failure = Mutex::new(Ok(()));
        let workers = &self.workers[..crew];
        threads.run(crew, &|thread| {
            let Some(worker) = workers.get(thread) else { return };
            if let Err(error) = worker.lock().unwrap_or_else(PoisonError::into_inner).work(&job) {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Err(error);
            }
        });
        failure.into_inner().unwrap_or_else(PoisonError::into_inner)?;
        self.check_records()
    }

    /// When and why a cell failed in the last call, if it did.
    pub fn failure(&self, cell: usize) -> Option<String> {
        let why = self.cause(cell)?;
        Some(format!("it stopped at t = {:?}: {why}", self.records[cell].get().reached))
    }

    /// Only why.
    pub fn cause(&self, cell: usize) -> Option<String> {
        let record = self.records.get(cell)?.get();
        Some(match record.outcome {
            Outcome::Done => return None,
            Outcome::TooManySteps => format!("{} steps were not enough", record.attempts),
            Outcome::NotFinite => "its state, an input or a rate is not finite, or its matrix is singular".into(),
            Outcome::Stalled => "no step is short enough to meet the tolerances".into(),
            Outcome::Fault => Error::check(&self.interface, &[], record.status).err()?.to_string(),
        })
    }

    fn method(&self) -> Method {
        let tightest = || self.tolerances.iter().map(|tolerances| tolerances.relative).fold(1.0, f64::min);
        self.method.unwrap_or_else(|| Method::for_tolerance(tightest()))
    }

    fn check_inputs(&self, inputs: &dyn Inputs) -> Result<(), Error> {
        let own = self.lanes.own.iter().map(|&input| (input, self.cells()));
        for (input, copies) in own.chain(self.lanes.shared.iter().map(|&input| (input, 1))) {
            let declared = &self.interface.inputs[input.index()];
            let name = &declared.variable.name;
            match inputs.values(input) {
                // Whoever picks rows has more of them.
                Some(_) if inputs.rows(input).is_some() => {}
                Some(values) => {
                    check::count(format_args!("`{name}`"), copies * declared.variable.count(&[]), values.len())?
                }
                None if declared.default.is_some() || self.cells() == 0 => {}
                None => return Err(Error::Invalid(format!("`{name}` has no default, and has not been set"))),
            }
        }
        Ok(())
    }

    /// Makes so many workers, and gives each the shared inputs and the tolerances.
    fn prepare_workers(&mut self, count: usize, inputs: &dyn Inputs) -> Result<(), Error> {
        while self.workers.len() < count {
            self.workers.push(Mutex::new(Worker::new((self.new_instance)()?, &self.lanes)?));
        }
        for worker in &mut self.workers[..count] {
            let worker = worker.get_mut().unwrap_or_else(PoisonError::into_inner);
            for &input in &self.lanes.shared {
                inputs.values(input).map_or(Ok(()), |values| worker.instance.set_input_at(input, values))?;
            }
            let (relative, absolute) =
                worker.buffers[self.lanes.buffers.tolerances].split_at_mut(self.lanes.order.len());
            for (row, &element) in self.lanes.order.iter().enumerate() {
                relative[row] = self.tolerances[element].relative;
                absolute[row] = self.tolerances[element].absolute;
            }
        }
        Ok(())
    }

    fn check_records(&self) -> Result<(), Error> {
        let mut failed = self.records().enumerate().filter(|(_, record)| record.outcome != Outcome::Done);
        let Some((first, _)) = failed.next() else { return Ok(()) };
        let others = match failed.count() {
            0 => String::new(),
            1 => "; 1 more cell failed".to_owned(),
            count => format!("; {count} more cells failed"),
        };
        let cause = self.failure(first).unwrap_or_default() + &others;
        Err(Error::Fault(Fault { rule: "integrate".into(), cell: vec![first as i64 + 1], cause }))
    }
}
