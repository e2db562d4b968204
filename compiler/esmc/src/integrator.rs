//! The stiff integrator of many independent cells, in this process.

use crate::{Cells, Error, Execution, Variable};
use esmc_driver::{Log, Lowered, Request, Sizing};
use esmc_plan::lanes::Method;
use esmc_plan::{Input, Interface};
use esmc_runtime::lanes::{self, Inputs};
use esmc_runtime::{Names, OwnThreads};
use std::collections::BTreeMap;

pub use esmc_runtime::lanes::{Outcome as CellOutcome, Record as CellRecord};

/// How to compile an [`Integrator`]. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IntegratorOptions {
    /// What a cell is. By default it is the whole model, and has every input for itself.
    pub cells: Cells,
    /// What runs it. The threads share the cells.
    pub execution: Execution,
}

/// The integrator that a library has with [`BuildOptions::integrator`](crate::BuildOptions::integrator), with the same
/// bits: each lane of a vector holds one cell, with its own time and step.
///
/// It keeps each cell's next step between calls. The cells' state and their own inputs stay the caller's.
///
/// ```
/// use esmc::{IntegratorOptions, LoadOptions, Model};
///
/// let document = r#"{"esm": "1.0.0", "metadata": {"name": "decay"}, "models": {"M": {
///     "variables": {"x": {"type": "unknown", "default": 8}, "k": {"type": "parameter", "default": -1}},
///     "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": {"op": "*", "args": ["k", "x"]}}]}}}"#;
/// let mut integrator = Model::parse(document, &LoadOptions::default())?.integrator(&IntegratorOptions::default())?;
/// integrator.set_cells(2)?;
/// let mut u = [1.0, 1.0];
/// integrator.integrate([0.0, 1.0], &mut u, &[("k", &[0.0, 1.0])])?;
/// assert!(u[0] == 1.0 && (u[1] - std::f64::consts::E).abs() < 1e-5);
/// # Ok::<(), esmc::Error>(())
/// ```
pub struct Integrator {
    raw: lanes::Integrator,
    threads: OwnThreads,
    /// The declarations of one cell.
    interface: Interface,
    inputs: Names,
    /// The inputs that are read and that all cells share, each with the values that it has been given.
    shared: BTreeMap<Input, Option<Vec<f64>>>,
}

/// For each input, the values that one call was given.
struct Given<'a>(Vec<Option<&'a [f64]>>);

impl Inputs for Given<'_> {
    fn values(&self, input: Input) -> Option<&[f64]> {
        self.0[input.index()]
    }
}

fn invalid(why: String) -> Error {
    esmc_runtime::Error::Invalid(why).into()
}

fn input_names(interface: &Interface) -> Names {
    Names::new(interface.inputs.iter().map(|input| &*input.variable.name))
}

fn find_input(names: &Names, name: &str) -> Result<Input, Error> {
    Ok(Input::new(esmc_solve::find(names, "parameter or forcing", name)?))
}

impl Integrator {
    pub(crate) fn new(lowered: &Lowered, options: &IntegratorOptions) -> Result<Integrator, Error> {
        let IntegratorOptions { cells, execution } = options;
        let threads = OwnThreads::new(execution.threads)?;
        let names = input_names(&lowered.tape.interface);
        let inputs = cells.inputs.iter().map(|name| find_input(&names, name)).collect::<Result<_, _>>()?;
        let sizing = Sizing::Cells { sets: cells.sets.clone(), inputs };
        let request = Request { sizing, fast_math: execution.fast_math, ..Request::default() };

        let made = esmc_driver::integrator(lowered, &request, |_| (), &mut Log::default())?;
        let interface = made.tape.interface.clone();
        let shared = made.lanes.shared.iter().map(|&input| (input, None)).collect();
        let code = esmc_driver::compile_completed(made.tape, execution.backend, &made.request)?;
        let raw = esmc_driver::lane_integrator(code, made.lanes)?;
        Ok(Integrator { raw, threads, inputs: input_names(&interface), interface, shared })
    }

    /// The blocks of one cell's state, in order.
    pub fn states(&self) -> impl ExactSizeIterator<Item = Variable<'_>> {
        self.interface.states.iter().map(|state| Variable::new(&state.variable))
    }

    /// Whether all cells share an input. If not, a call takes its values for each cell.
    pub fn is_shared(&self, name: &str) -> Result<bool, Error> {
        Ok(self.shared.contains_key(&find_input(&self.inputs, name)?))
    }

    /// Sets every element of an input that all cells share, for all later calls.
    pub fn set_shared(&mut self, name: &str, values: &[f64]) -> Result<(), Error> {
        let shared = self.shared.get_mut(&find_input(&self.inputs, name)?);
        *shared.ok_or_else(|| invalid(format!("the cells do not share `{name}`")))? = Some(values.to_vec());
        Ok(())
    }

    /// Chooses the number of cells, which is 0 at first. If it changes, their steps are forgotten.
    pub fn set_cells(&mut self, count: usize) -> Result<(), Error> {
        Ok(self.raw.set_cells(count)?)
    }

    /// Sets the tolerances of one state, or of all. They are 1e-6 and 1e-30 at first.
    pub fn set_tolerances(&mut self, state: Option<&str>, reltol: f64, abstol: f64) -> Result<(), Error> {
        Ok(self.raw.set_tolerances(state, reltol, abstol)?)
    }

    /// Chooses Rodas3 or Rodas4 by its order. With none, as at first, it is Rodas4 if any `reltol` is below 1e-4.
    pub fn set_order(&mut self, order: Option<u32>) -> Result<(), Error> {
        self.raw.set_method(match order {
            None => None,
            Some(3) => Some(Method::Rodas3),
            Some(4) => Some(Method::Rodas4),
            Some(order) => return Err(invalid(format!("the order is 3 or 4, not {order}"))),
        });
        Ok(())
    }

    /// Limits the steps of one cell in one call, rejected ones included. They are 100,000 at first.
    pub fn set_max_steps(&mut self, steps: u64) -> Result<(), Error> {
        Ok(self.raw.set_most_attempts(steps.try_into().unwrap_or(i64::MAX))?)
    }

    /// Takes every cell of `u` from the start of a span to its end, in place.
    ///
    /// The cell is the fastest index of `u` and of each of `own`, which are the inputs that the cells have for
    /// themselves. One that is left out has its default. A cell that fails stops no other and keeps its state, and the error, of the
    /// kind [`Fault`](crate::ErrorKind::Fault), names the first.
    pub fn integrate(&mut self, span: [f64; 2], u: &mut [f64], own: &[(&str, &[f64])]) -> Result<(), Error> {
        let mut given = Given(vec![None; self.interface.inputs.len()]);
        for (input, values) in &self.shared {
            given.0[input.index()] = values.as_deref();
        }
        for &(name, values) in own {
            let input = find_input(&self.inputs, name)?;
            if self.shared.contains_key(&input) {
                return Err(invalid(format!("all cells share `{name}`")));
            }
            given.0[input.index()] = Some(values);
        }
        Ok(self.raw.integrate(span, u, &given, self.threads.lend())?)
    }

    /// What became of each cell in the last call.
    pub fn records(&self) -> impl ExactSizeIterator<Item = CellRecord> {
        self.raw.records()
    }

    /// When and why a cell, counted from 0, failed in the last call.
    pub fn failure(&self, cell: usize) -> Option<String> {
        self.raw.failure(cell)
    }

    /// Gives each cell the step that its next call starts with, or 0 for none. A restart that restores
    /// [`CellRecord::next_step`] has the same bits.
    pub fn set_next_steps(&mut self, steps: &[f64]) -> Result<(), Error> {
        Ok(self.raw.set_next_steps(steps)?)
    }
}

impl std::fmt::Debug for Integrator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Integrator").field("name", &self.interface.name).finish_non_exhaustive()
    }
}
