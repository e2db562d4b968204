//! Compiles each group of a split run for the solver that its structure calls for.

use super::lanes::LaneCode;
use super::strands::StrandCode;
use super::terms::{Terms, share_out};
use crate::program::{Program, Time};
use crate::tolerances::is_single;
use crate::{Execution, Integration};
use esmc_driver::{Document, Error, Executable, Lowered, RatesAdjoint, bug};
use esmc_model::{Model, Splitting};
use esmc_ode::Method;
use esmc_plan::lanes;
use esmc_plan::{Call, Input, Interface, State};
use esmc_source::Diagnostic;
use std::sync::Arc;

/// A run of more split steps than this would not end.
const MOST_STEPS: f64 = 1e12;

/// Advances groups of components in turn, each by a solver of its own. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Split {
    /// The components of each group, by full name or a tail of it. With no groups, the run is not split.
    pub groups: Vec<Vec<String>>,
    /// The longest split step. Groups need one.
    pub step: Option<f64>,
}

/// What all runs of a split model share.
pub struct Plan {
    pub step: f64,
    pub order: Splitting,
    pub operators: Vec<Operator>,
}

/// One group, compiled.
pub struct Operator {
    /// None for all terms of a run that is not split.
    pub name: Option<String>,
    pub code: Code,
    /// Those of the group's model.
    states: Vec<State>,
}

pub enum Code {
    Lanes(Box<LaneCode>),
    Strands(Vec<StrandCode>, Method),
}

/// What the groups of one model are compiled with.
pub struct Choices<'a> {
    pub integration: Integration,
    pub reltol: f64,
    pub execution: Execution,
    /// For a gradient, the inputs that it follows.
    pub followed: Option<&'a [Input]>,
}

impl Split {
    /// The step, if the run is split.
    pub(crate) fn checked_step(&self, [start, end]: [f64; 2]) -> Result<Option<f64>, Diagnostic> {
        let why = match self.step {
            None if self.groups.is_empty() => return Ok(None),
            None => "a split run needs the length of its steps: give `--split-step`".to_owned(),
            Some(_) if self.groups.is_empty() => "a split step needs groups to split: give `--split`".to_owned(),
            Some(step) if !(step > 0.0 && step.is_finite()) => {
                format!("the split step must be finite and above 0, not {step}")
            }
            Some(step) if MOST_STEPS * step < start.abs().max(end.abs()) => {
                format!("split steps of {step:e} are too short for a run from {start} to {end}")
            }
            Some(_) if self.groups.iter().any(Vec::is_empty) => "a group must name a component".to_owned(),
            step => return Ok(step),
        };
        Err(Diagnostic::invalid("split", why))
    }
}

impl Plan {
    /// `model` has all that the run adds to the document's, and has not been lowered.
    pub fn new(
        document: &Document,
        model: &Model,
        lists: &[Vec<String>],
        step: f64,
        choices: &Choices,
    ) -> Result<Plan, Error> {
        let operator = |terms: Terms| Operator::new(document, terms, choices);
        let operators = share_out(model, lists)?.into_iter().map(operator).collect::<Result<_, _>>()?;
        Ok(Plan { step, order: model.solver.splitting.unwrap_or(Splitting::Strang), operators })
    }

    /// The groups share the whole model's state, and copy its inputs by position.
    pub fn check_variables(&self, whole: &Interface) -> Result<(), Error> {
        let differs = |operator: &&Operator| {
            operator.states != whole.states || operator.executables()[0].interface().inputs != whole.inputs
        };
        let odd = self.operators.iter().find(differs).and_then(|odd| odd.name.as_ref());
        odd.map_or(Ok(()), |odd| Err(bug(format!("the group `{odd}` has other variables than the whole model"))))
    }
}

impl Operator {
    /// The whole of a run that is not split, for its adjoint.
    pub fn whole(program: &Arc<Program>, adjoint: RatesAdjoint, method: Method) -> Self {
        let interface = program.interface();
        let strand =
            StrandCode::new(program.clone(), Some(adjoint), &Vec::from_iter(0..interface.states.len()), interface);
        Operator { name: None, code: Code::Strands(vec![strand], method), states: interface.states.clone() }
    }

    fn new(document: &Document, terms: Terms, choices: &Choices) -> Result<Self, Error> {
        let Terms { name, model, moving } = terms;
        let is_double = !model.variables.as_slice().iter().any(|variable| is_single(&model, variable));
        let mut lowered = Lowered::extended(document, model)?;
        // The whole model gives the initial state, fires the events and is observed.
        lowered.retain_calls(|call| *call == Call::Rhs);
        lowered.tape.observed.clear();
        let interface = &mut lowered.tape.interface;
        interface.observed.clear();
        interface.events.clear();

        let states = interface.states.iter().enumerate();
        let moving: Vec<usize> =
            states.filter(|(_, state)| moving.contains(&state.variable.name)).map(|(k, _)| k).collect();
        let Choices { integration, reltol, execution, followed } = *choices;
        let method = lanes::Method::for_tolerance(reltol);
        let model = lowered.model().expect("it was lowered from a model");
        let request = execution.request();
        let cells =
            is_double.then(|| esmc_driver::cell_integrator(model, &lowered.tape, &moving, method, followed, &request));
        let code = match cells.transpose()?.flatten() {
            Some(tapes) => Code::Lanes(Box::new(LaneCode::new(tapes, method, execution)?)),
            None => {
                // The document's word on stiffness is about the whole, and not about each of its parts.
                let method = integration.method.unwrap_or(Method::Auto);
                let compile = |mut strand: esmc_driver::Strand| {
                    let adjoint = followed.map(|inputs| strand.lowered.add_rates_adjoint(inputs)).transpose()?;
                    let program = Program::new(&strand.lowered, Time::Advances, execution)?;
                    program.compile_for(method)?;
                    Ok::<_, Error>(StrandCode::new(Arc::new(program), adjoint, &strand.states, &lowered.tape.interface))
                };
                let strands = esmc_driver::strands(&lowered, &moving)?.into_iter().map(compile);
                Code::Strands(strands.collect::<Result<_, _>>()?, method)
            }
        };
        Ok(Operator { name: Some(name), code, states: lowered.tape.interface.states })
    }

    /// Tells its code how many turns are ahead.
    pub fn expect_turns(&self, turns: f64) {
        match &self.code {
            Code::Lanes(code) => code.expect_turns(turns),
            Code::Strands(strands, _) => strands.iter().for_each(|strand| strand.expect_turns(turns)),
        }
    }

    /// Its code so far, of which the first is for the whole grid.
    pub fn executables(&self) -> Vec<Executable> {
        match &self.code {
            Code::Lanes(code) => code.executables().cloned().collect(),
            Code::Strands(strands, _) => strands.iter().flat_map(|strand| strand.program.executables()).collect(),
        }
    }
}
