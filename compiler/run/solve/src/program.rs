//! A lowered model with its code. The Jacobian is compiled only when a method first asks for it.

use crate::{Execution, iterative};
use esmc_driver::{Error, Executable, Log, Lowered, Request, passes};
use esmc_model::{Model, Stiffness};
use esmc_ode::{Fill, Method};
use esmc_plan::lanes::Lanes;
use esmc_plan::{Cadence, Input, Interface};
use esmc_switches::Caller;
use esmc_tape::Tape;
use std::sync::{Arc, OnceLock};

pub struct Program {
    model: Arc<Model>,
    /// The tape that all compilations start from.
    tape: Arc<Tape>,
    /// What the calls that find its switches give.
    pub switches: esmc_switches::Layout,
    pub execution: Execution,
    plain: OnceLock<Result<Executable, Error>>,
    with_jacobian: OnceLock<Result<Executable, Error>>,
    rosenbrock: OnceLock<Result<(Executable, Lanes), Error>>,
    pub iterative: iterative::Code,
}

/// Whether the time will advance, which takes the calls that find switches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Time {
    Stands,
    Advances,
    /// It advances by the steps of other programs, which have the terms of its rates.
    IsSplit,
}

impl Program {
    pub fn new(lowered: &Lowered, time: Time, execution: Execution) -> Result<Self, Error> {
        let stepper = match time {
            Time::Stands => None,
            Time::Advances => Some(Caller::Own),
            Time::IsSplit => Some(Caller::Splitter),
        };
        let adapted = passes::adapt(&lowered.tape, &Request { stepper, ..Request::default() }, &mut Log::default())?;
        let tape = Arc::new(adapted.tape);
        Ok(Program {
            model: lowered.model().expect("a program is made from a document").clone(),
            iterative: iterative::Code::new(tape.clone(), execution),
            tape,
            switches: adapted.switches,
            execution,
            plain: OnceLock::new(),
            with_jacobian: OnceLock::new(),
            rosenbrock: OnceLock::new(),
        })
    }

    /// The flat model, with the variables that were added to it.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The model's declarations.
    pub fn interface(&self) -> &Interface {
        &self.tape.interface
    }

    /// The code, with or without the Jacobian.
    pub fn code(&self, jacobian: bool) -> Result<&Executable, Error> {
        let compile = || {
            let mut request = self.execution.request();
            request.derivatives.jacobian = jacobian;
            request.derivatives.bordered = jacobian;
            esmc_driver::compile_adapted(Tape::clone(&self.tape), self.execution.backend, &request)
        };
        let slot = if jacobian { &self.with_jacobian } else { &self.plain };
        slot.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    /// The code that tries the steps of the Rosenbrock method, and how to call it.
    pub fn rosenbrock(&self) -> Result<&(Executable, Lanes), Error> {
        let compile = || {
            let request = self.execution.request();
            let made = esmc_driver::trials(&self.model, &self.tape, &request)?;
            Ok((esmc_driver::compile_completed(made.tape, self.execution.backend, &made.request)?, made.lanes))
        };
        self.rosenbrock.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    /// The code that integrates the members of an ensemble in lanes. `is_own` says which inputs differ among them.
    pub fn members(&self, is_own: Vec<bool>) -> Result<(Executable, Lanes), Error> {
        let made = esmc_driver::members(&self.model, &self.tape, is_own, &self.execution.request())?;
        Ok((esmc_driver::compile_completed(made.tape, self.execution.backend, &made.request)?, made.lanes))
    }

    /// Compiles all that a method needs from its first step.
    pub fn compile_for(&self, method: Method) -> Result<(), Error> {
        if method == Method::Rosenbrock {
            self.rosenbrock()?;
        }
        if method.needs_jacobian() && self.iterative.fill() == Fill::Much {
            self.iterative.products()?;
        }
        self.code(self.factors_whole(method)).map(drop)
    }

    /// Whether a method factors the whole Jacobian from its first step.
    pub fn factors_whole(&self, method: Method) -> bool {
        method.needs_jacobian() && self.iterative.fill() != Fill::Much
    }

    /// The code for the rates and for Krylov methods that has been compiled so far.
    pub fn executables(&self) -> Vec<Executable> {
        let of_rates = [&self.plain, &self.with_jacobian].into_iter().filter_map(|slot| slot.get()?.as_ref().ok());
        of_rates.cloned().chain(self.iterative.executables()).collect()
    }

    /// Whether the code with the Jacobian is there already.
    pub fn has_compiled_jacobian(&self) -> bool {
        matches!(self.with_jacobian.get(), Some(Ok(_)))
    }

    /// The method for a caller's choice. The document's `stiffness` is advice, and is passed over for a model that has
    /// no Jacobian.
    pub fn method(&self, chosen: Option<Method>) -> Method {
        if self.interface().states.is_empty() {
            return Method::Tsit45;
        }
        let is_stiff = || self.model.solver.stiffness == Some(Stiffness::High) && self.compile_for(Method::Bdf).is_ok();
        chosen.unwrap_or_else(|| if is_stiff() { Method::Bdf } else { Method::Auto })
    }

    /// The name and the place of the rule at a position.
    pub fn describe_rule(&self, position: usize) -> String {
        let rule = &self.tape.rules[position];
        if rule.place.is_empty() { format!("`{}`", rule.name) } else { format!("`{}` ({})", rule.name, rule.place) }
    }

    /// The parameters and forcing that a call or an observed value depends on.
    pub fn inputs_read(&self) -> Vec<Input> {
        self.tape.inputs_read()
    }

    /// Whether an observed value depends on the time or the state.
    pub fn varies(&self, name: &str) -> bool {
        let position = self.interface().observed.iter().position(|variable| variable.name == name);
        position.is_some_and(|position| self.tape[self.tape.observed[position].value].cadence == Cadence::Continuous)
    }
}
