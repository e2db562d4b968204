//! Members of a small, smooth model, each in a lane of the compiled Rosenbrock method.
//!
//! The lanes judge a step otherwise than a run does, so they are held to tolerances that imply the run's:
//!
//! | a run | the lanes |
//! |---|---|
//! | limits the error of every unknown | limit the root mean square, to `1 / √n` of that or less |
//! | lets `abstol` follow each variable's size, down to a floor | keep it at that floor |
//! | takes no step longer than a limit, and interpolates its records | stop at each record, and at that limit |
//!
//! A member that the lanes cannot finish is left unfinished, to be run alone. Nothing here depends on another member.

use super::job::{Fate, Job, Seat};
use super::members::{Target, Varied};
use crate::probe::{Probe, read};
use crate::run::{Prepared, reltol};
use crate::simulation::LONGEST_STEP;
use crate::start::partial_initial_state;
use crate::values::Settings;
use esmc_driver::{Error, ErrorKind, Executable};
use esmc_ode::Method;
use esmc_plan::Input;
use esmc_plan::lanes::Lanes;
use esmc_runtime::lanes::{Inputs, Integrator, Outcome};
use esmc_runtime::{Instance, OwnThreads};
use std::ops::ControlFlow;

/// A model with more unknowns takes longer to compile for lanes than most ensembles would gain.
const MOST_UNKNOWNS: usize = 100;
/// A member that needs more steps between two stops is likely to be chasing its rounding, which a run does not do.
const MOST_ATTEMPTS: i64 = 20_000;

/// So many members, of a few hundred steps each, repay the slower compiler. Fewer get it if they prove to take long.
const WORTH_THE_BEST_CODE: usize = 700;
/// A run of a model that is not stiff has a method of higher order, whose errors add up to less by about this factor.
const LEAST_TIGHTENING: f64 = 5.0;
/// The least that a run's default `abstol` can be.
const FINEST: f64 = 1e-40;

/// The integrator of a model's members.
pub(super) struct Compiled {
    code: Executable,
    pub lanes: Lanes,
}

/// Compiles the integrator, if lanes can do all that a run of this model would.
pub(super) fn compile(prepared: &Prepared, varied: &[Varied], members: usize) -> Result<Option<Compiled>, Error> {
    if !suits(prepared) {
        return Ok(None);
    }
    let is_own = |input| varied.iter().any(|one| one.target == Target::Input(Input::new(input)));
    match prepared.program.members((0..prepared.program.interface().inputs.len()).map(is_own).collect()) {
        Ok((code, lanes)) => {
            if members >= WORTH_THE_BEST_CODE {
                lanes.attempts.iter().flatten().for_each(|call| code.expect_heavy_use(call.entry));
            }
            Ok(Some(Compiled { code, lanes }))
        }
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        Err(error) => Err(error),
    }
}

/// The answer must not depend on the members, or their bits would depend on one another.
fn suits(prepared: &Prepared) -> bool {
    let Prepared { program, selection, integration, split, .. } = prepared;
    let interface = program.interface();
    let unknowns = interface.unknowns();
    let is_smooth = interface.events.is_empty() && interface.feeds.is_empty() && program.switches.switches.is_empty();
    let has_fixed_coordinates = selection.coordinates.iter().all(Option::is_none);
    let leaves_the_steps_open = matches!(integration.method, None | Some(Method::Rosenbrock))
        && integration.max_steps.is_none()
        && split.is_none();
    (1..=MOST_UNKNOWNS).contains(&unknowns) && is_smooth && has_fixed_coordinates && leaves_the_steps_open
}

/// One thread's lanes.
pub(super) struct Crew<'a> {
    job: &'a Job<'a>,
    integrator: Integrator,
    threads: OwnThreads,
    /// Gives one member at a time its initial state and its observed values.
    instance: Instance,
    /// The observed values that are recorded, sorted and each once.
    observed: Vec<Probe>,
}

/// The members that are still in the lanes. The member is the fastest index of each array.
struct Cohort<'a> {
    /// Their positions among the seats.
    seats: Vec<usize>,
    state: Vec<f64>,
    own: Vec<(Input, Vec<f64>)>,
    shared: &'a Settings,
}

impl Inputs for Cohort<'_> {
    fn values(&self, input: Input) -> Option<&[f64]> {
        let own = self.own.iter().find(|(own, _)| *own == input);
        own.map(|(_, values)| &values[..]).or_else(|| self.shared.input(input))
    }
}

impl<'a> Crew<'a> {
    pub fn new(job: &'a Job<'a>, compiled: &Compiled) -> Result<Self, Error> {
        let Prepared { program, columns, integration, .. } = &*job.solver.prepared;
        let mut integrator = esmc_driver::lane_integrator(compiled.code.clone(), compiled.lanes.clone())?;
        let tightening = (compiled.lanes.order.len() as f64).sqrt().max(LEAST_TIGHTENING);
        let relative = reltol(program.model(), *integration);
        integrator.set_tolerances(None, relative / tightening, integration.abstol.unwrap_or(FINEST) / tightening)?;
        integrator.set_most_attempts(MOST_ATTEMPTS)?;

        let mut instance = program.code(program.has_compiled_jacobian())?.instance()?;
        job.solver.settings.apply(&mut instance)?;
        let probes = columns.iter().map(|column| column.probe);
        let mut observed: Vec<Probe> = probes.filter(|probe| matches!(probe, Probe::Observed(_))).collect();
        observed.sort_unstable();
        observed.dedup();
        Ok(Crew { job, integrator, threads: OwnThreads::new(1)?, instance, observed })
    }

    /// Takes the unfinished members among `seats` as far as the lanes can.
    pub fn run(&mut self, seats: &mut [Seat]) -> Result<(), Error> {
        let mut cohort = self.gather(seats)?;
        let [start, end] = self.job.solver.span();
        let mut now = start;
        for (record, &time) in self.job.times.iter().enumerate() {
            if self.advance(&mut cohort, seats, [now, time])?.is_break() {
                return Ok(());
            }
            self.record(&mut cohort, seats, record)?;
            now = time;
        }
        if self.advance(&mut cohort, seats, [now, end])?.is_continue() {
            cohort.seats.iter().for_each(|&seat| seats[seat].outcome.fate = Fate::CompleteInLane);
        }
        Ok(())
    }

    /// The members that have an initial state, each with its inputs and no memory of any step.
    fn gather(&mut self, seats: &[Seat]) -> Result<Cohort<'a>, Error> {
        let job = self.job;
        let mut starters = Vec::new();
        let mut states = Vec::new();
        for (position, seat) in seats.iter().enumerate().filter(|(_, seat)| seat.outcome.fate == Fate::Unfinished) {
            if let Ok(state) = self.initial_state(seat.member) {
                starters.push(position);
                states.push(state);
            }
        }
        let elements = 0..self.instance.state_count();
        let state = elements.flat_map(|element| states.iter().map(move |state| state[element])).collect();

        let mut own = Vec::new();
        for one in job.varied {
            if let Target::Input(input) = one.target {
                let row = |cell| starters.iter().map(move |&seat| one.cell(seats[seat].member, cell));
                own.push((input, (0..one.variable.count(&[])).flat_map(row).collect()));
            }
        }
        self.integrator.set_cells(starters.len())?;
        self.integrator.forget_steps();
        Ok(Cohort { seats: starters, state, own, shared: &job.solver.settings })
    }

    fn initial_state(&mut self, member: usize) -> Result<Vec<f64>, esmc_runtime::Error> {
        self.take_inputs_of(member)?;
        // Of two values for one state, the last counts.
        let mut given = self.job.solver.settings.initial_values();
        for one in self.job.varied {
            if let Target::State(state) = one.target {
                given.push((state, one.cells(member)));
            }
        }
        partial_initial_state(&mut self.instance, self.job.solver.span()[0], &given)
    }

    fn take_inputs_of(&mut self, member: usize) -> Result<(), esmc_runtime::Error> {
        for one in self.job.varied {
            match (one.target, one.of(member)) {
                (Target::Input(input), &[value]) => self.instance.fill_input(input, value)?,
                (Target::Input(input), cells) => self.instance.set_input_at(input, cells)?,
                (Target::State(_), _) => {}
            }
        }
        Ok(())
    }

    /// Integrates from one time to another, in equal pieces that are no longer than a step may be.
    fn advance(&mut self, cohort: &mut Cohort, seats: &mut [Seat], span: [f64; 2]) -> Result<ControlFlow<()>, Error> {
        let [start, end] = self.job.solver.span();
        let longest = self.job.solver.prepared.integration.max_step.unwrap_or(LONGEST_STEP * (end - start));
        let [from, to] = span;
        // Rounding must not make two pieces of one.
        let pieces = ((to - from) / longest * (1.0 - 1e-9)).ceil() as u64;
        let mut now = from;
        for piece in 1..=pieces {
            let next = if piece == pieces { to } else { from + (to - from) * (piece as f64 / pieces as f64) };
            self.integrate(cohort, [now, next])?;
            now = next;
            let work = cohort.seats.iter().map(|&seat| seats[seat].reach((now - start) / (end - start))).sum();
            if self.job.tally.add(work).is_break() || cohort.seats.is_empty() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn integrate(&mut self, cohort: &mut Cohort, span: [f64; 2]) -> Result<(), Error> {
        let mut state = std::mem::take(&mut cohort.state);
        let result = self.integrator.integrate(span, &mut state, cohort, self.threads.lend());
        cohort.state = state;
        let stays: Vec<bool> = match result {
            Ok(()) => return Ok(()),
            Err(esmc_runtime::Error::Fault(_)) => {
                self.integrator.records().map(|record| record.outcome == Outcome::Done).collect()
            }
            // An input has no value, which each member's own run puts into words.
            Err(esmc_runtime::Error::Invalid(_)) => vec![false; cohort.seats.len()],
            Err(error) => return Err(error.into()),
        };
        self.thin(cohort, &stays)
    }

    /// Writes one record of each member.
    fn record(&mut self, cohort: &mut Cohort, seats: &mut [Seat], record: usize) -> Result<(), Error> {
        let count = cohort.seats.len();
        for (variable, column) in self.job.solver.prepared.columns.iter().enumerate() {
            let Probe::State(state) = column.probe else { continue };
            let first = self.instance.state_range(state).start + column.cell.unwrap_or(0);
            for (element, place) in (first..).zip(self.job.places.of_record(variable, record)) {
                for (&seat, &value) in cohort.seats.iter().zip(&cohort.state[element * count..]) {
                    seats[seat].block[place] = value;
                }
            }
        }
        if self.observed.is_empty() {
            return Ok(());
        }
        let mut stays = Vec::new();
        for (position, &seat) in cohort.seats.iter().enumerate() {
            let state: Vec<f64> = cohort.state[position..].iter().step_by(count).copied().collect();
            stays.push(self.observe(&mut seats[seat], &state, record).is_ok());
        }
        self.thin(cohort, &stays)
    }

    fn observe(&mut self, seat: &mut Seat, state: &[f64], record: usize) -> Result<(), esmc_runtime::Error> {
        self.take_inputs_of(seat.member)?;
        let fields = read(&mut self.instance, self.job.times[record], state, &self.observed)?;
        let fields = fields.into_iter().collect::<Result<Vec<_>, _>>()?;
        for (variable, column) in self.job.solver.prepared.columns.iter().enumerate() {
            if let Ok(field) = self.observed.binary_search(&column.probe) {
                let cells = &mut seat.block[self.job.places.of_record(variable, record)];
                cells.copy_from_slice(&fields[field][column.cell.unwrap_or(0)..][..cells.len()]);
            }
        }
        Ok(())
    }

    /// Drops some members. Those that stay keep their next steps, and so their bits.
    fn thin(&mut self, cohort: &mut Cohort, stays: &[bool]) -> Result<(), Error> {
        if !stays.contains(&false) {
            return Ok(());
        }
        let mut steps: Vec<f64> = self.integrator.records().map(|record| record.next_step).collect();
        retain_members(&mut steps, stays);
        retain_members(&mut cohort.seats, stays);
        retain_members(&mut cohort.state, stays);
        cohort.own.iter_mut().for_each(|(_, values)| retain_members(values, stays));
        self.integrator.set_cells(cohort.seats.len())?;
        Ok(self.integrator.set_next_steps(&steps)?)
    }
}

fn retain_members<T>(rows: &mut Vec<T>, stays: &[bool]) {
    let mut stays = stays.iter().cycle();
    rows.retain(|_| stays.next() == Some(&true));
}
