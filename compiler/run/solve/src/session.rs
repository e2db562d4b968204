//! One instance of a program, which gives way to one with the Jacobian when a method first asks for that.

use crate::feed::{Absence, DataOptions, Feeds};
use crate::probe::extents;
use crate::program::Program;
use esmc_driver::Error;
use esmc_ode::Pattern;
use esmc_plan::Event;
use esmc_runtime::Instance;
use esmc_runtime::lanes::Trials;

/// Gives a new instance its inputs.
pub type Prepare<'a> = &'a dyn Fn(&mut Instance) -> Result<(), Error>;

/// One instance of a program.
pub struct Session<'p> {
    pub instance: Instance,
    /// The data that the instance has. It has none until it is [fed](Session::feed).
    pub feeds: Feeds,
    program: &'p Program,
    prepare: Prepare<'p>,
    has_jacobian: bool,
    no_jacobian: Option<Error>,
}

impl<'p> Session<'p> {
    /// Makes and prepares an instance. It has the Jacobian from the start if that is asked for, or is compiled already.
    pub fn new(program: &'p Program, prepare: Prepare<'p>, jacobian: bool) -> Result<Self, Error> {
        let has_jacobian = jacobian || program.has_compiled_jacobian();
        let mut instance = program.execution.start(program.code(has_jacobian)?)?;
        prepare(&mut instance)?;
        Ok(Session { instance, feeds: Feeds::default(), program, prepare, has_jacobian, no_jacobian: None })
    }

    /// Opens the data of the inputs that are read and have not been set, and gives them their values at a span's start.
    pub fn feed(&mut self, options: &DataOptions, span: [f64; 2], absence: Absence) -> Result<(), Error> {
        let mut wanted = self.program.inputs_read();
        wanted.retain(|&input| !self.instance.was_set(input));
        self.feeds = Feeds::open(self.program.model(), self.program.interface(), &wanted, options, span, absence)?;
        Ok(self.feeds.give_all(&mut self.instance)?)
    }

    pub fn program(&self) -> &'p Program {
        self.program
    }

    /// Whether events can set a parameter.
    pub fn inputs_change(&self) -> bool {
        updated(&self.instance.interface().events).next().is_some()
    }

    /// The pattern of the Jacobian at the present inputs, for a simulation that has come to `t` and `u`.
    pub fn pattern(&mut self, t: f64, u: &[f64]) -> Option<Pattern> {
        self.try_pattern(t, u).map_err(|error| self.no_jacobian = Some(error)).ok()
    }

    fn try_pattern(&mut self, t: f64, u: &[f64]) -> Result<Pattern, Error> {
        if !self.has_jacobian {
            *self = self.with_jacobian(t, u)?;
        }
        let pattern = self.instance.bordered_pattern()?;
        let row_start = pattern.starts().to_vec();
        let columns = pattern.columns().iter().map(|&column| column as usize).collect();
        Ok(Pattern { sums: row_start.len() - 1 - u.len(), row_start, columns })
    }

    /// A new session that has the Jacobian and the present inputs.
    fn with_jacobian(&mut self, t: f64, u: &[f64]) -> Result<Self, Error> {
        let mut next = Session::new(self.program, self.prepare, true)?;
        self.copy_updates(t, u, &mut next.instance)?;
        next.feeds = std::mem::take(&mut self.feeds);
        Ok(next)
    }

    /// What tries Rosenbrock steps at the present inputs, for a simulation that has come to `t` and `u`.
    pub fn trials(&mut self, t: f64, u: &[f64]) -> Option<Trials> {
        let mut make = || {
            let (code, lanes) = self.program.rosenbrock()?;
            let mut instance = code.instance()?;
            (self.prepare)(&mut instance)?;
            self.copy_updates(t, u, &mut instance)?;
            Ok(Trials::new(instance, lanes.clone())?)
        };
        make().map_err(|error| self.no_jacobian = Some(error)).ok()
    }

    /// Gives another instance the values that data and events have given to the parameters of this one.
    fn copy_updates(&mut self, t: f64, u: &[f64], other: &mut Instance) -> Result<(), Error> {
        self.feeds.give_all(other)?;
        let interface = self.instance.interface().clone();
        for (parameter, reader) in updated(&interface.events) {
            let reader = self.instance.find_observed(reader)?;
            let mut values = vec![0.0; self.instance.count(&interface.observed[reader])];
            // One that cannot be read has not been set, and stays so.
            if self.instance.observe_at(t, u, reader, &mut values).is_ok() {
                other.set_input(parameter, &values)?;
            }
        }
        Ok(())
    }

    pub fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> bool {
        self.instance.bordered_jacobian(t, u, values).is_ok()
    }

    /// Why the Jacobian was asked for in vain, if it was.
    pub fn no_jacobian(&self) -> Option<&str> {
        Some(self.no_jacobian.as_ref()?.report().diagnostics.first()?.message())
    }

    /// The name of an element of the flat state, such as `M.u[3,2]`.
    pub fn element_name(&self, element: usize) -> String {
        let states = &self.instance.interface().states;
        let Some(state) = (0..states.len()).find(|&state| self.instance.state_range(state).contains(&element)) else {
            return String::new();
        };
        let variable = &states[state].variable;
        let start = self.instance.state_range(state).start;
        esmc_data::cell_name(&variable.name, extents(variable), element - start)
    }
}

/// Each parameter that an event sets, with the observed value that reads it.
fn updated(events: &[Event]) -> impl Iterator<Item = (&str, &str)> {
    let assignments = events.iter().flat_map(|event| &event.assignments);
    assignments.filter_map(|assignment| Some((assignment.target.as_str(), assignment.present.as_deref()?)))
}
