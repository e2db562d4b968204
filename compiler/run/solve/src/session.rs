//! One instance of a program, which gives way to one with the Jacobian when a method first asks for that.

use crate::crew::Crew;
use crate::feed::{Absence, DataOptions, Feeds};
use crate::iterative::Iterative;
use crate::probe::extents;
use crate::program::Program;
use esmc_driver::Error;
use esmc_ode::{Blocks, Linearisation, Method, Pattern};
use esmc_plan::{Event, Input};
use esmc_runtime::Instance;
use esmc_runtime::lanes::Trials;
use esmc_source::Diagnostic;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Gives a new instance its inputs.
pub type Prepare<'a> = &'a dyn Fn(&mut Instance) -> Result<(), Error>;

/// One instance of a program.
pub struct Session<'p> {
    pub instance: Instance,
    /// The data that the instance has. It has none until it is [fed](Session::feed).
    pub feeds: Feeds,
    program: &'p Program,
    pub crew: Crew,
    /// For a Krylov method, once one has asked.
    pub iterative: Option<Iterative<'p>>,
    has_jacobian: bool,
    no_jacobian: Option<Error>,
}

impl<'p> Session<'p> {
    /// Makes and prepares an instance. It has the Jacobian from the start if that is asked for, or is compiled already.
    pub fn new(program: &'p Program, prepare: Prepare, jacobian: bool) -> Result<Self, Error> {
        let mut session = Session::bare(program, Crew::new(program.execution.threads), jacobian)?;
        prepare(&mut session.instance)?;
        Ok(session)
    }

    /// A session for a group of a split run, which is given its inputs at each turn.
    pub fn following(program: &'p Program, crew: Crew, method: Method) -> Result<Self, Error> {
        Session::bare(program, crew, program.factors_whole(method))
    }

    fn bare(program: &'p Program, crew: Crew, jacobian: bool) -> Result<Self, Error> {
        let has_jacobian = jacobian || program.has_compiled_jacobian();
        let instance = program.execution.start(program.code(has_jacobian)?)?;
        Ok(Session {
            instance,
            feeds: Feeds::default(),
            program,
            crew,
            iterative: None,
            has_jacobian,
            no_jacobian: None,
        })
    }

    /// Opens the data of the inputs that are read and have not been set, and gives them their values at a span's start.
    pub fn feed(&mut self, options: &DataOptions, span: [f64; 2], absence: Absence) -> Result<(), Error> {
        let mut wanted = self.program.inputs_read();
        wanted.retain(|&input| !self.instance.was_set(input));
        self.feeds = Feeds::open(self.program.model(), self.program.interface(), &wanted, options, span, absence)?;
        Ok(self.feeds.give_all(&mut self.instance)?)
    }

    /// Multiplies the data of some inputs by a factor for each cell, from now on.
    pub fn scale_data(&mut self, factors: &BTreeMap<Input, Vec<f64>>) -> Result<(), Error> {
        if factors.is_empty() {
            return Ok(());
        }
        if let Some(input) = factors.keys().find(|&&input| self.feeds.present().all(|(fed, _)| fed != input)) {
            let name = &self.program.interface().inputs[input.index()].variable.name;
            let message = format!("`scale({name})` is a factor on data, and this run reads none for `{name}`");
            return Err(Diagnostic::invalid("request", message).into());
        }
        self.feeds.factors = factors.clone();
        Ok(self.feeds.give_all(&mut self.instance)?)
    }

    /// Gives the instance the records that are in effect at a time.
    pub fn move_data(&mut self, t: f64) -> Result<(), esmc_runtime::Error> {
        self.feeds.move_to(t)?;
        self.feeds.give_changed(&mut self.instance)
    }

    pub fn program(&self) -> &'p Program {
        self.program
    }

    /// Whether events can set a parameter.
    pub fn inputs_change(&self) -> bool {
        updated(&self.instance.interface().events).next().is_some()
    }

    /// The pattern of the Jacobian at the present inputs.
    pub fn pattern(&mut self) -> Option<Pattern> {
        self.try_pattern().map_err(|error| self.no_jacobian = Some(error)).ok()
    }

    fn try_pattern(&mut self) -> Result<Pattern, Error> {
        if !self.has_jacobian {
            let mut instance = self.program.execution.start(self.program.code(true)?)?;
            instance.copy_inputs(&self.instance, 0)?;
            self.instance = instance;
            self.has_jacobian = true;
        }
        let pattern = self.instance.bordered_pattern()?;
        let row_start = pattern.starts().to_vec();
        let columns = pattern.columns().iter().map(|&column| column as usize).collect();
        Ok(Pattern { sums: row_start.len() - 1 - self.instance.state_count(), row_start, columns })
    }

    /// What tries Rosenbrock steps at the present inputs.
    pub fn trials(&mut self) -> Option<Trials> {
        let make = || {
            let (code, lanes) = self.program.rosenbrock()?;
            let mut instance = code.instance()?;
            instance.copy_inputs(&self.instance, 0)?;
            Ok(Trials::new(instance, lanes.clone())?)
        };
        make().map_err(|error| self.no_jacobian = Some(error)).ok()
    }

    /// Makes sure of [`Session::iterative`], for a run of this length, unless the model has no derivative.
    pub fn prepare_products(&mut self, duration: f64) -> bool {
        if self.iterative.is_none() {
            self.iterative = self.new_iterative(duration).map_err(|error| self.no_jacobian = Some(error)).ok();
        }
        self.iterative.is_some()
    }

    pub fn new_iterative(&self, duration: f64) -> Result<Iterative<'p>, Error> {
        Iterative::new(&self.program.iterative, self.program.execution, self.crew.clone(), duration)
    }

    /// Without blocks a Krylov method still converges, in shorter steps.
    pub fn blocks(&mut self, of: &Linearisation) -> Option<Rc<dyn Blocks>> {
        self.iterative.as_mut()?.blocks(&self.instance, of).map_err(|error| self.no_jacobian = Some(error)).ok()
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
