//! Evaluates a model's rates, observed values and Jacobian at given points.

use crate::feed::{Absence, Feeds, with_notes};
use crate::names::find;
use crate::probe::{Probe, extents, read};
use crate::start::{Blocks, initial_state};
use crate::values::Settings;
use crate::{DataOptions, Execution, Values};
use esmc_driver::{Error, Lowered, Request};
use esmc_plan::{Call, Interface, Variable};
use esmc_runtime::{Instance, Names, zeros};

/// What to evaluate beside the rates, and how. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EvalOptions {
    /// Values for parameters, forcing and initial values, by name.
    pub settings: Vec<(String, Values)>,
    /// Where data come from. A parameter whose file is not there keeps its default.
    pub data: DataOptions,
    /// The observed values to compute.
    pub observed: Vec<String>,
    /// Whether to compute the Jacobian.
    pub jacobian: bool,
    /// What runs the model.
    pub execution: Execution,
}

/// A time and a state. The default is the initial state at time 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Point {
    /// The time.
    pub t: f64,
    /// Some states, by name. The others take their initial values.
    pub states: Vec<(String, Values)>,
}

/// The results at one [`Point`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// The time.
    pub t: f64,
    /// The rate of each state, in the order of the flat state.
    pub rates: Vec<Field>,
    /// The observed values that were asked for, in the model's order.
    pub observed: Vec<Field>,
    /// The Jacobian, if it was asked for.
    pub jacobian: Option<Jacobian>,
    /// What its reader should know, such as that a default stood in for a data file.
    pub notes: Vec<String>,
}

/// The cells of one variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// The variable's full name.
    pub name: String,
    /// The extents; none for a scalar.
    pub shape: Vec<usize>,
    /// The cells, first index fastest.
    pub cells: Vec<f64>,
}

/// The derivative of the rates with respect to the flat state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Jacobian {
    /// Where its entries are.
    pub pattern: Pattern,
    /// The entries, in the order of the pattern.
    pub values: Vec<f64>,
}

/// Where the entries of a Jacobian are, as compressed rows counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pattern {
    /// Where each row starts among the entries, and then their number.
    pub row_start: Vec<usize>,
    /// The column of each entry, ascending within a row.
    pub columns: Vec<usize>,
}

/// The pattern of an instance's Jacobian, given its present inputs.
pub fn pattern_of(instance: &mut Instance) -> Result<Pattern, Error> {
    instance.jacobian_nonzeros()?;
    let pattern = instance.jacobian_pattern()?;
    let columns = pattern.columns().iter().map(|&column| column as usize).collect();
    Ok(Pattern { row_start: pattern.starts().to_vec(), columns })
}

/// Compiles what the points need of a document's model, and evaluates it at each.
pub fn evaluate(lowered: &Lowered, points: &[Point], options: &EvalOptions) -> Result<Vec<Evaluation>, Error> {
    let model = lowered.model().expect("only a document has states");
    let interface = &lowered.tape.interface;
    let states = Names::new(interface.states.iter().map(|state| &*state.variable.name));
    let given = points.iter().map(|point| point.blocks(interface, &states)).collect::<Result<Vec<_>, _>>()?;
    let needs_initial = given.iter().any(|blocks| blocks.len() < interface.states.len());
    let needed = trimmed(lowered, &options.observed, needs_initial)?;
    let mut settings = Settings::new(interface);
    for (name, values) in &options.settings {
        settings.set(interface, name, values)?;
    }

    let mut request = Request { fast_math: options.execution.fast_math, ..Request::default() };
    request.derivatives.jacobian = options.jacobian;
    let code = esmc_driver::compile(&needed.tape, options.execution.backend, &request)?;
    let mut wanted = needed.tape.inputs_read();
    wanted.retain(|&input| !settings.has(input));
    // A new instance has the defaults again, for a time that the data do not cover.
    let start = |t: f64| -> Result<(Instance, Vec<String>), Error> {
        let mut instance = options.execution.start(&code)?;
        settings.apply(&mut instance)?;
        let feeds = Feeds::open(model, interface, &wanted, &options.data, [t, t], Absence::Default)?;
        feeds.give_all(&mut instance)?;
        Ok((instance, feeds.notes().to_vec()))
    };
    let has_records = model.data_sources.as_slice().iter().any(|source| source.timing.start.is_some());
    let mut fed_at = points.first().map_or(0.0, |point| point.t);
    let (mut instance, mut notes) = start(fed_at)?;

    let mut evaluations = Vec::new();
    for (point, blocks) in points.iter().zip(given) {
        if has_records && std::mem::replace(&mut fed_at, point.t) != point.t {
            (instance, notes) = start(point.t)?;
        }
        let evaluation = initial_state(model, &mut instance, point.t, &[settings.initial_values(), blocks].concat())
            .and_then(|u| evaluate_at(&mut instance, point.t, &u, options.jacobian))
            .map_err(|error| with_notes(error, &notes))?;
        evaluations.push(Evaluation { notes: notes.clone(), ..evaluation });
    }
    Ok(evaluations)
}

impl Point {
    /// Its states, each once. Of two values for one state, the last counts.
    fn blocks(&self, interface: &Interface, states: &Names) -> Result<Blocks, Error> {
        let mut blocks = std::collections::BTreeMap::new();
        for (name, values) in &self.states {
            let state = find(states, "state", name)?;
            let variable = &interface.states[state].variable;
            blocks.insert(state, values.fill(variable)?);
        }
        Ok(blocks.into_iter().collect())
    }
}

/// The model without what need not be compiled.
fn trimmed(lowered: &Lowered, observed: &[String], needs_initial: bool) -> Result<Lowered, Error> {
    let declared = lowered.tape.interface.observed.iter().filter(|variable| !variable.is_internal());
    let declared: Vec<&str> = declared.map(|variable| &*variable.name).collect();
    let names = Names::new(declared.iter().copied());
    let mut wanted = Vec::new();
    for name in observed {
        wanted.push(declared[find(&names, "observed value", name)?]);
    }
    let mut trimmed = lowered.clone();
    trimmed.retain_observed(|name| wanted.contains(&name));
    trimmed.retain_calls(|call| *call == Call::Rhs || (*call == Call::Initial && needs_initial));
    Ok(trimmed)
}

fn evaluate_at(instance: &mut Instance, t: f64, u: &[f64], with_jacobian: bool) -> Result<Evaluation, Error> {
    let interface = instance.interface().clone();
    let field = |variable: &Variable, cells| Field { name: variable.name.clone(), shape: extents(variable), cells };

    let mut du = zeros(u.len())?;
    instance.rhs(t, u, &mut du)?;
    let states = interface.states.iter().enumerate();
    let rates = states.map(|(k, state)| field(&state.variable, du[instance.state_range(k)].to_vec())).collect();

    let probes: Vec<Probe> = (0..interface.observed.len()).map(Probe::Observed).collect();
    let mut observed = Vec::new();
    for (variable, cells) in interface.observed.iter().zip(read(instance, t, u, &probes)?) {
        observed.push(field(variable, cells?));
    }

    let jacobian = with_jacobian.then(|| jacobian_at(instance, t, u)).transpose()?;
    Ok(Evaluation { t, rates, observed, jacobian, notes: Vec::new() })
}

fn jacobian_at(instance: &mut Instance, t: f64, u: &[f64]) -> Result<Jacobian, Error> {
    let pattern = pattern_of(instance)?;
    let mut values = zeros(pattern.columns.len())?;
    instance.jacobian(t, u, &mut values)?;
    Ok(Jacobian { pattern, values })
}
