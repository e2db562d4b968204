//! Runs of a model: what to record and when, and the trajectory on its way to a sink.

mod budgets;
mod ensemble;
mod labels;
mod layout;
mod reactions;
mod recorder;
mod selection;
mod sensitivities;
mod times;

pub use ensemble::{Ensemble, Members, Watch};
pub use labels::{AxisLabels, axis_labels, units_differ};
pub use layout::variable as describe_variable;
pub use selection::Column;
pub use times::Times;

use crate::feed::{self, Absence};
use crate::gradient::{self, Scribe, Wanted};
use crate::program::{Program, Time};
use crate::restart::Restart;
use crate::session::Session;
use crate::simulation::{Course, rounding, simulate};
use crate::split::{self, Choices, GroupSummary, Operator, Plan, Split};
use crate::start::initial_state;
use crate::tolerances::{DEPTH, attainable, scaled};
use crate::values::Settings;
use crate::{DataOptions, Execution, Integration, Sink, Values};
use budgets::Tally;
use esmc_data::Budget;
use esmc_driver::{Document, Error, Lowered, no_sensitivities};
use esmc_model::Model;
use esmc_ode::{Absolute, Method, Setup, Tolerances, Work};
use esmc_runtime::Instance;
use esmc_source::Diagnostic;
use recorder::Recorder;
use selection::{Request, Selection};
use std::path::PathBuf;
use std::sync::Arc;
use times::Clock;

const RELTOL: f64 = 1e-6;

/// What a run covers and records, and how it is integrated. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SolveOptions {
    /// The start and the end. By default, the document's.
    pub span: Option<[f64; 2]>,
    /// The output of an earlier run, to go on from. The run starts at its last record, or at the one for the start of
    /// `span` if that is not 0.
    pub restart: Option<PathBuf>,
    /// Where data come from.
    pub data: DataOptions,
    /// When to record.
    pub times: Times,
    /// What to record, by full name or a tail of it, with subscripts for one cell. `rate(R6)` is the rate of the
    /// reaction with that `id`. By default, the states.
    pub variables: Vec<String>,
    /// Whether to record every observed value as well.
    pub observed: bool,
    /// The names that values will be given to. An input that exists only on request, as
    /// the factor `scale(R6)` on a reaction does, must be among them. Any other name here changes nothing.
    pub inputs: Vec<String>,
    /// For a solver that is to give [gradients](Solver::gradient), the parameters, forcing and states that they are
    /// taken by. An empty list stands for all.
    pub wrt: Option<Vec<String>>,
    /// The bytes of states that a gradient keeps; 448 MB by default. With fewer, it integrates more of the run again.
    pub gradient_memory: Option<usize>,
    /// Scalar parameters. Beside all that is recorded, a run then records its derivative by each, as `d(M.x)_d(M.k)`.
    pub sensitivities: Vec<String>,
    /// The states, or cells of them, whose budgets the [`Summary`] is to have.
    pub budgets: Vec<String>,
    /// How to integrate.
    pub integration: Integration,
    /// Which groups of components to advance in turn, if any.
    pub split: Split,
    /// What runs the model.
    pub execution: Execution,
}

/// A model that is compiled for runs, with the values that have been set.
///
/// Each run starts afresh, so threads may share one solver. A clone shares the code, and has values of its own.
#[derive(Clone)]
pub struct Solver {
    pub(crate) prepared: Arc<Prepared>,
    pub(crate) settings: Settings,
}

/// What all runs of a solver have in common.
pub(crate) struct Prepared {
    pub program: Arc<Program>,
    selection: Selection,
    pub columns: Vec<Column>,
    pub span: [f64; 2],
    data: DataOptions,
    times: Times,
    integration: Integration,
    method: Method,
    pub split: Option<Plan>,
    pub gradient: Option<gradient::Code>,
    /// For the gradient of a run that is not split, its rates as one group.
    whole: Option<Operator>,
}

/// What a complete run took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The integrator's work.
    pub work: Work,
    /// How many times an event or an update fired.
    pub firings: u64,
    /// Which rule's jumps have limited the steps, if any rule's have.
    pub staircase: Option<String>,
    /// What else its user should know, such as that the data ended.
    pub notes: Vec<String>,
    /// Those of [`SolveOptions::budgets`], in their order.
    pub budgets: Vec<Budget>,
    /// For a split run, what each group did. [`Summary::work`] then counts the split steps, as explicit ones.
    pub groups: Vec<GroupSummary>,
}

/// Compiles a document for runs. `lowered` is that document's own tape.
pub fn solver(document: &Document, lowered: &Lowered, options: &SolveOptions) -> Result<Solver, Error> {
    let mut model = document.model().clone();
    let refusals = model.report(esmc_model::events::refusals_for_run(&model));
    if refusals.has_errors() {
        return Err(refusals.into());
    }
    options.integration.check()?;
    esmc_runtime::check_threads(options.execution.threads)?;
    options.data.check(&model)?;
    let mut span = options.times.span(options.span.or(model.solver.time_span))?;
    let integration = options.integration.or_document(&model);

    // A recorded parameter and each question about reactions add variables. Only that takes a new tape.
    let SolveOptions { variables, budgets, wrt, execution, .. } = options;
    let inputs = &[&options.inputs[..], &options.sensitivities[..], wrt.as_deref().unwrap_or_default()].concat();
    let mut selection = Selection::new(&mut model, Request { variables, observed: options.observed, inputs, budgets })?;
    let has_grown = model.variables.len() > document.model().variables.len();
    let mut lowered = if has_grown { Lowered::extended(document, model.clone())? } else { lowered.clone() };
    lowered.retain_observed(|name| selection.may_read(name));
    if !options.sensitivities.is_empty() {
        if !options.split.groups.is_empty() || wrt.is_some() {
            return Err(no_sensitivities("in a split run or beside a gradient").into());
        }
        let parameters = sensitivities::parameters(&lowered.tape.interface, &options.sensitivities)?;
        lowered.add_sensitivities(&parameters)?;
        selection.add_sensitivities(&lowered.tape.interface, &parameters);
    }
    let columns = selection.columns(&lowered.tape.interface)?;

    // Only now are all states known.
    let start = options.span.map(|[start, _]| start).filter(|&start| start != 0.0);
    let restart = options.restart.as_deref().map(|path| Restart::read(path, &model, &lowered.tape.interface, start));
    let restart = restart.transpose()?;
    if let Some(restart) = &restart {
        span = options.times.span(Some(restart.span_until(span[1])?))?;
    }
    let split_step = options.split.checked_step(span)?;

    let wanted = wrt.as_ref().map(|names| Wanted::new(&lowered.tape.interface, names)).transpose()?;
    let followed = wanted.as_ref().map(|wanted| &wanted.followed[..]);
    let choices = Choices { integration, reltol: reltol(&model, integration), execution: *execution, followed };
    let split =
        split_step.map(|step| Plan::new(document, &model, &options.split.groups, step, &choices)).transpose()?;
    let adjoint = followed.filter(|_| split.is_none()).map(|inputs| lowered.add_rates_adjoint(inputs)).transpose()?;
    let gradient = wanted
        .map(|wanted| gradient::Code::new(&mut lowered, wanted, &columns, options.gradient_memory))
        .transpose()?;

    let time = if split.is_some() { Time::IsSplit } else { Time::Advances };
    let program = Arc::new(Program::new(&lowered, time, *execution)?);
    split.iter().try_for_each(|plan| plan.check_variables(program.interface()))?;
    let method = if split.is_some() { Method::Tsit45 } else { program.method(integration.method) };
    program.compile_for(method)?;
    let whole = adjoint.map(|adjoint| Operator::whole(&program, adjoint, method));

    let mut settings = Settings::new(program.interface());
    restart.map_or(Ok(()), |restart| settings.restore(program.interface(), restart))?;
    let prepared = Prepared {
        program,
        selection,
        columns,
        span,
        data: options.data.clone(),
        times: options.times.clone(),
        integration,
        method,
        split,
        gradient,
        whole,
    };
    Ok(Solver { prepared: Arc::new(prepared), settings })
}

fn reltol(model: &Model, integration: Integration) -> f64 {
    attainable(model, integration.reltol.unwrap_or(RELTOL))
}

impl Solver {
    /// The start and the end of a run.
    pub fn span(&self) -> [f64; 2] {
        self.prepared.span
    }

    /// Gives a parameter, a forcing or a state's initial value for all later runs. The name may be any tail of the
    /// full one that no other shares. After an error, nothing has changed.
    pub fn set(&mut self, name: &str, values: impl Into<Values>) -> Result<(), Error> {
        self.settings.set(self.prepared.program.interface(), name, &values.into())
    }

    /// How many records a complete run has, and the variables in each.
    pub fn record_shapes(&self) -> (usize, Vec<esmc_data::Variable>) {
        let Prepared { program, columns, times, span, .. } = &*self.prepared;
        let variables = columns.iter().map(|column| layout::of_column(program.model(), program.interface(), column));
        (Clock::new(times, *span).count(), variables.collect())
    }

    /// The paths on this machine that a run may read data from, given the values that have been set.
    pub fn data_files(&self) -> Vec<PathBuf> {
        let Prepared { program, data, span, .. } = &*self.prepared;
        let mut wanted = program.inputs_read();
        wanted.retain(|&input| !self.settings.has(input));
        feed::paths(program.model(), program.interface(), &wanted, data, *span)
    }

    /// Integrates from the start to the end, and gives each record to the sink.
    ///
    /// A run that cannot reach its end is an error, which says when and why it stopped. The sink then has the records
    /// up to that time.
    pub fn run(&self, sink: &mut dyn Sink) -> Result<Summary, Error> {
        let (session, u, course) = self.start()?;
        self.run_from(session, u, &course, None, sink)
    }

    /// A session with its inputs, the initial state, and how to integrate from there.
    pub(crate) fn start(&self) -> Result<(Session<'_>, Vec<f64>, Course), Error> {
        let Prepared { program, span, method, data, .. } = &*self.prepared;
        let prepare = |instance: &mut Instance| self.settings.apply(instance);
        let mut session = Session::new(program, &prepare, program.factors_whole(*method))?;
        session.feed(data, *span, Absence::Refuse)?;
        session.scale_data(&self.settings.factors)?;
        session.feeds.other_gaps = self.settings.gaps();
        let u = initial_state(program.model(), &mut session.instance, span[0], &self.settings.initial_values())?;
        let course = self.prepared.course(&mut session.instance)?;
        Ok((session, u, course))
    }

    pub(crate) fn run_from(
        &self,
        mut session: Session,
        u: Vec<f64>,
        course: &Course,
        scribe: Option<&mut Scribe>,
        sink: &mut dyn Sink,
    ) -> Result<Summary, Error> {
        let Prepared { program, selection, columns, span, times, split, .. } = &*self.prepared;
        let layout = layout::describe(program.model(), &mut session.instance, span[0], &u, selection, columns)?;
        let tally = Tally::start(&selection.accounts, program.model(), &session.instance, *span, &u)?;

        let unwritten = |why: std::io::Error| Diagnostic::invalid("output", why.to_string());
        sink.start(&layout, *span).map_err(unwritten)?;
        let recorder = &mut Recorder::new(Clock::new(times, *span), columns, tally, scribe, sink);
        let (outcome, groups) = match split {
            Some(plan) => split::simulate(plan, &mut session, u, course, recorder),
            None => (simulate(&mut session, u, course, recorder), Vec::new()),
        };
        let budgets = std::mem::take(&mut recorder.budgets);
        let stop = outcome.stop.map(|stop| stop.to_string());
        let finished = sink.finish(stop.as_deref());

        if let Some(stop) = stop {
            let finding = Diagnostic::invalid("integration", format!("the run {stop}"));
            return Err(finished.err().iter().map(ToString::to_string).fold(finding, Diagnostic::note).into());
        }
        finished.map_err(unwritten)?;
        Ok(Summary {
            work: outcome.work,
            firings: outcome.firings,
            staircase: outcome.staircase,
            budgets,
            notes: session.feeds.notes().to_vec(),
            groups,
        })
    }
}

impl std::fmt::Debug for Solver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = &self.prepared.program.interface().name;
        f.debug_struct("Solver").field("name", name).field("span", &self.span()).finish_non_exhaustive()
    }
}

impl Prepared {
    /// The groups whose turns make up a run, for its adjoint.
    pub fn operators(&self) -> &[Operator] {
        self.split.as_ref().map_or(self.whole.as_slice(), |plan| &plan.operators)
    }

    /// How to integrate, for an instance that has its inputs.
    fn course(&self, instance: &mut Instance) -> Result<Course, Error> {
        let Integration { abstol, max_step, max_steps, .. } = self.integration;
        let relative = reltol(self.program.model(), self.integration);
        let absolute = abstol.map_or_else(|| scaled(instance, DEPTH * relative, |_| f64::INFINITY), Absolute::Fixed);
        let setup = Setup {
            span: self.span,
            method: self.method,
            tolerances: Tolerances { relative, absolute },
            rounding: rounding::of(&self.program, instance, self.span)?,
        };
        Ok(Course { setup, max_step, max_steps: max_steps.unwrap_or(u64::MAX), stop_for_output: false })
    }
}
