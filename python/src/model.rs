//! A model, and all that is compiled from it.

use crate::errors::{caught, raised};
use crate::instance::Code;
use crate::integrator::Integrator;
use crate::keywords::Keywords;
use crate::solver::{Solver, Table};
use crate::waiting::wait;
use crate::{data, options};
use esmc::{CompileOptions, Document, IntegratorOptions};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;

#[pyclass(frozen, module = "esmc._native")]
pub struct Model(esmc::Model);

/// The fields of the package's `Variable`.
#[derive(IntoPyObject)]
struct Variable<'a> {
    name: &'a str,
    units: &'a str,
    description: &'a str,
    shape: Vec<usize>,
    axes: &'a [String],
    default: Option<f64>,
    is_fed: bool,
    has_records: bool,
}

/// The fields of the package's `Verdict`.
#[derive(IntoPyObject)]
struct Verdict {
    name: String,
    held: usize,
    assertions: usize,
    mismatches: Vec<Mismatch>,
    error: Option<String>,
    notes: Vec<String>,
}

#[derive(IntoPyObject)]
struct Mismatch {
    subject: String,
    place: String,
    time: f64,
    expected: f64,
    actual: f64,
    allowed: f64,
}

impl<'a> From<esmc::Variable<'a>> for Variable<'a> {
    fn from(variable: esmc::Variable<'a>) -> Self {
        Variable {
            name: variable.name(),
            units: variable.units(),
            description: variable.description(),
            shape: variable.shape(),
            axes: variable.axes(),
            default: variable.default(),
            is_fed: variable.is_fed(),
            has_records: variable.has_records(),
        }
    }
}

impl From<esmc::Verdict> for Verdict {
    fn from(verdict: esmc::Verdict) -> Self {
        let mismatch = |esmc::Mismatch { subject, place, time, expected, actual, allowed, .. }| Mismatch {
            subject,
            place,
            time,
            expected,
            actual,
            allowed,
        };
        Verdict {
            name: verdict.name,
            held: verdict.held,
            assertions: verdict.assertions,
            mismatches: verdict.mismatches.into_iter().map(mismatch).collect(),
            notes: verdict.notes,
            error: verdict.error.map(|error| error.to_string()),
        }
    }
}

#[pymethods]
impl Model {
    /// Reads the file at `path`, or else `text`.
    #[new]
    fn new(
        path: Option<PathBuf>,
        text: String,
        keywords: &Bound<'_, PyDict>,
        show: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let (options, data) =
            Keywords::read(keywords, |keywords| Ok((options::load(keywords)?, data::options(keywords)?)))?;
        wait(show, move |_| {
            let document = path.map_or_else(|| Document::parse(&text, &options), |path| Document::load(path, &options));
            esmc::Model::with_data(document?, &data).map(Model)
        })
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn equations(&self) -> PyResult<String> {
        caught(|| Ok(self.0.document().equations())).map_err(raised)
    }

    fn event_count(&self) -> usize {
        self.0.event_count()
    }

    /// The text of every document that was read, the root first.
    fn texts(&self) -> Vec<String> {
        let sources = self.0.document().warnings().sources;
        sources.files().map(|file| sources.text(file).to_owned()).collect()
    }

    fn states(&self) -> Vec<Variable<'_>> {
        self.0.states().map(Variable::from).collect()
    }

    fn inputs(&self) -> Vec<Variable<'_>> {
        self.0.inputs().map(Variable::from).collect()
    }

    fn observed(&self) -> Vec<Variable<'_>> {
        self.0.observed().map(Variable::from).collect()
    }

    /// The full name of the state or the input that a name means.
    fn settable(&self, name: &str) -> PyResult<&str> {
        self.0.settable(name).map(esmc::Variable::name).map_err(raised)
    }

    /// The names of an axis's cells, and their listed coordinates. Either may be empty.
    fn labels(&self, axis: &str, len: usize) -> (Vec<String>, Vec<f64>) {
        let labels = self.0.axis_labels(axis, len);
        (labels.members, labels.positions)
    }

    /// Whether two units are both understood, and are not the same.
    #[staticmethod]
    fn units_differ(a: &str, b: &str) -> PyResult<bool> {
        caught(|| Ok(esmc::units_differ(a, b))).map_err(raised)
    }

    fn read_members(&self, path: PathBuf, show: &Bound<'_, PyAny>) -> PyResult<Table> {
        let model = self.0.clone();
        wait(show, move |_| Ok(Table { members: model.read_members(&path)?, file: Some(path) }))
    }

    /// `inputs` are the names that will be set. In an ensemble, the threads share the members and not one evaluation.
    fn solver(
        &self,
        keywords: &Bound<'_, PyDict>,
        inputs: Vec<String>,
        is_for_ensembles: bool,
        show: &Bound<'_, PyAny>,
    ) -> PyResult<Solver> {
        let mut options = Keywords::read(keywords, options::solve)?;
        options.inputs = inputs;
        let threads = options.execution.threads;
        if is_for_ensembles {
            options.execution.threads = 1;
        }
        let model = self.0.clone();
        wait(show, move |_| {
            let sources = [model.document().files(), options.restart.as_slice()].concat();
            Ok(Solver { raw: model.solver(&options)?, threads, sources })
        })
    }

    fn compile(&self, keywords: &Bound<'_, PyDict>, jacobian: bool, show: &Bound<'_, PyAny>) -> PyResult<Code> {
        let execution = Keywords::read(keywords, options::execution)?;
        let mut options = CompileOptions::default();
        options.backend = execution.backend;
        options.fast_math = execution.fast_math;
        options.jacobian = jacobian;
        let model = self.0.clone();
        wait(show, move |_| Ok(Code { compiled: model.compile(&options)?, threads: execution.threads }))
    }

    fn integrator(&self, keywords: &Bound<'_, PyDict>, show: &Bound<'_, PyAny>) -> PyResult<Integrator> {
        let mut options = IntegratorOptions::default();
        let (order, max_steps) = Keywords::read(keywords, |keywords| {
            options.execution = options::execution(keywords)?;
            options.cells.inputs = keywords.names("per_cell")?;
            Ok((keywords.get("order", "3 or 4")?, keywords.get("max_steps", "a whole number above 0")?))
        })?;
        let model = self.0.clone();
        wait(show, move |_| {
            let mut integrator = model.integrator(&options)?;
            integrator.set_order(order)?;
            max_steps.map_or(Ok(()), |steps| integrator.set_max_steps(steps))?;
            Ok(integrator.into())
        })
    }

    fn build(&self, folder: PathBuf, keywords: &Bound<'_, PyDict>, show: &Bound<'_, PyAny>) -> PyResult<Vec<PathBuf>> {
        let options = Keywords::read(keywords, options::build)?;
        let model = self.0.clone();
        wait(show, move |_| model.build(folder, &options))
    }

    fn test(&self, keywords: &Bound<'_, PyDict>, show: &Bound<'_, PyAny>) -> PyResult<Vec<Verdict>> {
        let options = Keywords::read(keywords, options::test)?;
        let model = self.0.clone();
        wait(show, move |_| Ok(model.test(&options)?.into_iter().map(Verdict::from).collect()))
    }
}
