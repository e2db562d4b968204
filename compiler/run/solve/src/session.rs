//! A model's code and one instance of it. The Jacobian is compiled only when a method first asks for it.

use crate::Blocks;
use esmc::{CompileOptions, Compiled, Error};
use esmc_ode::Pattern;
use esmc_plan::{Cadence, Event, Input, Variable};
use esmc_runtime::Instance;
use esmc_switches::{Driver, Layout};
use esmc_tape::{Def, Value};
use std::cell::OnceCell;

/// What runs a model.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The backend and its options.
    pub options: CompileOptions,
    /// The most threads that one evaluation uses.
    pub threads: usize,
}

/// A lowered model, with its code once that is needed.
pub struct Program {
    model: esmc::Model,
    target: Target,
    /// What the calls that find its switches give.
    pub switches: Layout,
    /// Without the Jacobian, and with it.
    code: [OnceCell<Result<Compiled, Error>>; 2],
}

impl Program {
    /// Lowers a model. Of the document's observed values, it keeps those that are `wanted`.
    pub fn new(flat: esmc_model::Model, wanted: impl Fn(&str) -> bool, target: &Target) -> Result<Self, Error> {
        let mut model = esmc::Model::from_flat(flat)?;
        model.retain_observed(wanted);
        Ok(Program { model, target: target.clone(), switches: Layout::default(), code: Default::default() })
    }

    /// Adds what it takes to advance the time.
    pub fn for_integration(mut self) -> Self {
        self.switches = esmc_switches::add_calls(self.model.tape_mut(), Driver::Own);
        self
    }

    /// The name and the place of the rule at a position.
    pub fn describe_rule(&self, position: usize) -> String {
        let rule = &self.model.tape().rules[position];
        if rule.place.is_empty() { format!("`{}`", rule.name) } else { format!("`{}` ({})", rule.name, rule.place) }
    }

    /// The parameters and forcing that a call or an observed value depends on.
    pub fn inputs_read(&self) -> Vec<Input> {
        let tape = self.model.tape();
        let input = |value: Value| if let Def::Input(input) = tape[value].def { Some(input) } else { None };
        tape.live_values().into_iter().filter_map(input).collect()
    }

    /// The flat model.
    pub fn flat(&self) -> &esmc_model::Model {
        self.model.flat().expect("a program is made from a flat model")
    }

    /// The model's declarations.
    pub fn interface(&self) -> &esmc_plan::Interface {
        &self.model.tape().interface
    }

    /// Whether an observed value depends on the time or the state.
    pub fn varies(&self, name: &str) -> bool {
        let tape = self.model.tape();
        let mut all = tape.interface.observed.iter().zip(&tape.observed);
        all.any(|(variable, observed)| variable.name == name && tape[observed.value].cadence == Cadence::Continuous)
    }

    /// The code, with or without the Jacobian.
    pub(crate) fn code(&self, jacobian: bool) -> Result<&Compiled, Error> {
        let compile = || {
            let mut options = self.target.options.clone();
            options.jacobian = jacobian;
            self.model.compile(&options)
        };
        self.code[usize::from(jacobian)].get_or_init(compile).as_ref().map_err(Error::clone)
    }
}

/// Gives a new instance its inputs, and returns the initial values that replace the document's.
pub type Prepare<'a> = &'a dyn Fn(&mut Instance) -> Result<Blocks, Error>;

/// One instance of a program.
pub struct Session<'p> {
    pub(crate) instance: Instance,
    pub(crate) given: Blocks,
    program: &'p Program,
    prepare: Prepare<'p>,
    has_jacobian: bool,
    no_jacobian: Option<Error>,
}

impl<'p> Session<'p> {
    /// Makes and prepares an instance. It has the Jacobian from the start if that is asked for, or is compiled already.
    pub(crate) fn new(program: &'p Program, prepare: Prepare<'p>, jacobian: bool) -> Result<Self, Error> {
        let has_jacobian = jacobian || matches!(program.code[1].get(), Some(Ok(_)));
        let mut instance = program.code(has_jacobian)?.instance()?.into_raw();
        instance.set_threads(program.target.threads.max(1))?;
        let given = prepare(&mut instance)?;
        Ok(Session { instance, given, program, prepare, has_jacobian, no_jacobian: None })
    }

    pub(crate) fn program(&self) -> &'p Program {
        self.program
    }

    /// Whether events can set a parameter.
    pub(crate) fn inputs_change(&self) -> bool {
        updated(&self.instance.interface().events).next().is_some()
    }

    /// The pattern of the Jacobian at the present inputs, for a simulation that has come to `t` and `u`.
    pub(crate) fn pattern(&mut self, t: f64, u: &[f64]) -> Option<Pattern> {
        self.try_pattern(t, u).map_err(|error| self.no_jacobian = Some(error)).ok()
    }

    fn try_pattern(&mut self, t: f64, u: &[f64]) -> Result<Pattern, Error> {
        if !self.has_jacobian {
            let mut next = Session::new(self.program, self.prepare, true)?;
            let interface = self.instance.interface().clone();
            for (parameter, reader) in updated(&interface.events) {
                let mut values =
                    vec![0.0; self.instance.count(&interface.observed[self.instance.find_observed(reader)?])];
                // One that cannot be read has not been set, and stays so.
                if self.instance.observe(t, u, reader, &mut values).is_ok() {
                    next.instance.set_input(parameter, &values)?;
                }
            }
            *self = next;
        }
        self.instance.jacobian_nonzeros()?;
        let pattern = self.instance.jacobian_pattern()?;

        Ok(Pattern {
            row_start: pattern.starts().to_vec(),
            columns: pattern.columns().iter().map(|&at| at as usize).collect(),
        })
    }

    pub(crate) fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> bool {
        self.instance.jacobian(t, u, values).is_ok()
    }

    /// Why the Jacobian was asked for in vain, if it was.
    pub(crate) fn no_jacobian(&self) -> Option<&str> {
        Some(self.no_jacobian.as_ref()?.report().diagnostics.first()?.message())
    }

    /// The name of an element of the flat state, such as `M.u[3,2]`.
    pub(crate) fn element_name(&self, element: usize) -> String {
        let states = &self.instance.interface().states;
        let Some(state) = (0..states.len()).find(|&state| self.instance.state_range(state).contains(&element)) else {
            return String::new();
        };
        let (variable, start) = (&states[state].variable, self.instance.state_range(state).start);
        esmc_data::cell_name(&variable.name, extents(variable), element - start)
    }
}

/// Each parameter that an event sets, with the observed value that reads it.
fn updated(events: &[Event]) -> impl Iterator<Item = (&str, &str)> {
    let assignments = events.iter().flat_map(|event| &event.assignments);
    assignments.filter_map(|assignment| Some((assignment.target.as_str(), assignment.present.as_deref()?)))
}

/// The extents of a variable of a whole model, which has no sizes to choose.
pub(crate) fn extents(variable: &Variable) -> Vec<usize> {
    variable.shape.iter().map(|extent| extent.max as usize).collect()
}
