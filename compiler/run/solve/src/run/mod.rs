//! One run of a model: what to record and when, and the trajectory on its way to the writers.

mod layout;
mod selection;
mod times;

pub use times::Times;

use crate::probe::{Probe, read};
use crate::session::Prepare;
use crate::settings::{DEPTH, attainable, scaled};
use crate::simulation::{Course, Sink, rounding, simulate};
use crate::{Outcome, Program, Session, Settings, Target, initial_state};
use esmc::Error;
use esmc_data::{Layout, Writer};
use esmc_model::{Model, UpdateValue};
use esmc_ode::{Absolute, Setup, Tolerances};
use esmc_runtime::Instance;
use esmc_source::{Diagnostic, Report};
use selection::{Column, Selection};
use std::collections::HashSet;
use times::Clock;

const RELTOL: f64 = 1e-6;

/// What a caller asks of a run.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The start and the end. By default, the document's.
    pub span: Option<[f64; 2]>,
    /// When to record.
    pub times: Times,
    /// What to record, by full name or a tail of it, with subscripts for one cell. By default, the states.
    pub variables: Vec<String>,
    /// Whether to record every observed value as well.
    pub observed: bool,
    /// How to integrate.
    pub settings: Settings,
}

/// A lowered model, and the plan for its run.
pub struct Run {
    program: Program,
    selection: Selection,
    span: [f64; 2],
    request: Request,
}

/// A run at its start, with everything checked that can be.
pub struct Started<'a> {
    /// What the records will hold.
    pub layout: Layout,
    session: Session<'a>,
    u: Vec<f64>,
    course: Course,
    columns: Vec<Column>,
    clock: Clock,
}

impl Run {
    /// Lowers the model for this request.
    pub fn new(mut model: Model, request: Request, target: &Target) -> Result<Self, Error> {
        let refusals = model.report(esmc_model::events::refusals_for_run(&model));
        if refusals.has_errors() {
            return Err(refusals.into());
        }
        let span = request.times.span(request.span.or(model.solver.time_span))?;
        let selection = Selection::new(&mut model, &request.variables, request.observed)?;
        let program = Program::new(model, |name| selection.may_read(name), target)?.for_integration();
        Ok(Run { program, selection, span, request })
    }

    /// The start and the end.
    pub fn span(&self) -> [f64; 2] {
        self.span
    }

    /// The model's warnings.
    pub fn warnings(&self) -> Report {
        let model = self.program.flat();
        model.report(model.warnings.iter().cloned())
    }

    /// Data files are not read, and a default in place of their values would give a wrong result that looks right.
    fn require_data(&self, instance: &Instance) -> Result<(), Report> {
        let model = self.program.flat();
        let inputs = self.program.inputs_read().into_iter().filter(|&input| !instance.was_set(input));
        let unset: HashSet<&str> =
            inputs.map(|input| &*instance.interface().inputs[input.index()].variable.name).collect();
        let unfed = model.variables.as_slice().iter().filter(|variable| unset.contains(&*variable.name));
        let report = model.report(unfed.filter_map(|variable| {
            let update = variable.updates.iter().find(|update| matches!(update.value, UpdateValue::File(_)))?;
            let name = &variable.name;
            let finding = Diagnostic::unsupported(
                "data_not_read",
                format!("`{name}` comes from a data file, which esmc does not read"),
            );
            Some(
                finding.at(update.span).advise(format!("`--set {name}=VALUE` holds it at one value for the whole run")),
            )
        }));
        if report.has_errors() { Err(report) } else { Ok(()) }
    }

    /// Compiles the model, and finds its initial state.
    pub fn start<'a>(&'a self, prepare: Prepare<'a>) -> Result<Started<'a>, Error> {
        let (model, settings) = (self.program.flat(), self.request.settings.or_document(self.program.flat()));
        let columns = self.selection.columns(self.program.interface())?;
        let method = settings.method(&self.program);
        let mut session = Session::new(&self.program, prepare, method.is_implicit())?;
        self.require_data(&session.instance)?;
        let u = initial_state(model, &mut session.instance, self.span[0], &session.given)?;
        let layout = layout::describe(model, &mut session.instance, self.span[0], &u, &self.selection, &columns)?;

        let relative = attainable(model, settings.reltol.unwrap_or(RELTOL));
        let by_default = || scaled(&session.instance, DEPTH * relative, |_| f64::INFINITY);
        let tolerances = Tolerances { relative, absolute: settings.abstol.map_or_else(by_default, Absolute::Fixed) };
        let rounding = rounding::of(&self.program, &mut session.instance, self.span)?;
        let course = Course {
            setup: Setup { span: self.span, method, tolerances, rounding },
            max_step: settings.max_step,
            max_steps: settings.max_steps.unwrap_or(u64::MAX),
            stop_for_output: false,
        };
        Ok(Started { layout, session, u, course, columns, clock: Clock::new(&self.request.times, self.span) })
    }
}

impl Started<'_> {
    /// Integrates, and gives each record to the writer. `progress` hears the time, and may give a reason to stop.
    pub fn finish(mut self, writer: &mut dyn Writer, progress: &mut dyn FnMut(f64) -> Result<(), String>) -> Outcome {
        let mut probes: Vec<_> = self.columns.iter().map(|column| column.probe).collect();
        probes.sort_unstable();
        probes.dedup();
        let mut recorder = Recorder { clock: self.clock, columns: self.columns, probes, writer, progress };
        simulate(&mut self.session, self.u, &self.course, &mut recorder)
    }
}

struct Recorder<'a> {
    clock: Clock,
    columns: Vec<Column>,
    /// Those of the columns, sorted and each once.
    probes: Vec<Probe>,
    writer: &'a mut dyn Writer,
    progress: &'a mut dyn FnMut(f64) -> Result<(), String>,
}

impl Sink for Recorder<'_> {
    fn next_time(&self) -> f64 {
        self.clock.next()
    }

    fn record(&mut self, instance: &mut Instance, t: f64, u: &[f64]) -> Result<(), String> {
        let fields = read(instance, t, u, &self.probes).and_then(|fields| fields.into_iter().collect());
        let fields: Vec<Vec<f64>> = fields.map_err(|error| error.to_string())?;
        let cells = |column: &Column| {
            let field = &fields[self.probes.partition_point(|&probe| probe < column.probe)];
            column.cell.map_or_else(|| field.clone(), |cell| vec![field[cell]])
        };
        let values: Vec<_> = self.columns.iter().map(cells).collect();
        self.writer.record(t, &values).map_err(|error| error.to_string())?;
        self.clock.advance();
        (self.progress)(t)
    }

    fn progress(&mut self, t: f64) -> Result<(), String> {
        (self.progress)(t)
    }
}
