//! Runs and ensembles.

use crate::errors::raised;
use crate::gradient::Linearised;
use crate::keywords::Keywords;
use crate::numbers::Copied;
use crate::outputs::Outputs;
use crate::recording::{self, Ended};
use crate::results::{Budget, Records};
use crate::waiting::wait;
use esmc::messages::Diagnostic;
use esmc::{Members, Sink, Summary};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;

#[pyclass(frozen, module = "esmc._native")]
pub struct Solver {
    pub raw: esmc::Solver,
    /// The threads that share an ensemble's members.
    pub threads: usize,
    /// The files that no output may replace.
    pub sources: Vec<PathBuf>,
}

/// The members of an ensemble.
#[pyclass(frozen, module = "esmc._native")]
pub struct Table {
    pub members: Members,
    pub file: Option<PathBuf>,
}

#[pymethods]
impl Table {
    /// Without names, the members are numbered from 1.
    #[new]
    fn new(count: usize, names: Vec<String>, columns: Vec<(String, Copied)>) -> Self {
        let mut members = if names.is_empty() { Members::new(count) } else { Members::named(names) };
        columns.into_iter().for_each(|(name, numbers)| members.vary(name, numbers.0));
        Table { members, file: None }
    }

    fn varied(&self) -> Vec<&str> {
        self.members.varied().collect()
    }
}

impl Solver {
    /// What gives the solver with some values, once it is known that the outputs spare all that it reads.
    fn preparation(
        &self,
        values: Vec<(String, Copied)>,
        table: Option<&PathBuf>,
    ) -> impl FnOnce(&Outputs) -> Result<esmc::Solver, esmc::Error> + use<> {
        let mut solver = self.raw.clone();
        let sources: Vec<PathBuf> = self.sources.iter().chain(table).cloned().collect();
        move |outputs| {
            values.into_iter().try_for_each(|(name, cells)| solver.set(&name, cells.0))?;
            outputs.check(|| [sources, solver.data_files()].concat())?;
            Ok(solver)
        }
    }

    /// Runs in some way, and gives the records, with what a run that is complete has left.
    fn record<'py, T: Send + 'static>(
        &self,
        values: Vec<(String, Copied)>,
        outputs: Outputs,
        show: &Bound<'py, PyAny>,
        how: fn(&esmc::Solver, &mut dyn Sink) -> Result<T, esmc::Error>,
        summary_of: fn(&T) -> &Summary,
    ) -> PyResult<(Records<'py>, Option<T>)> {
        let prepare = self.preparation(values, None);
        let Ended { trajectory, status, result, outputs } = wait(show, move |status| {
            let solver = prepare(&outputs)?;
            recording::run(&solver, how, outputs, status)
        })?;

        let mut records = Records::new(show.py(), trajectory.layout(), trajectory.times(), &status)?;
        let has_cells: Vec<bool> = trajectory.layout().variables.iter().map(has_cells).collect();
        let variables = trajectory.into_values().into_iter().zip(has_cells);
        records.variables = variables.filter(|(_, has_cells)| *has_cells).map(|(values, _)| values.into()).collect();
        records.warnings = outputs.warnings();
        let left = result.map_err(|error| records.failure = Some(raised(error))).ok();
        if let Some(summary) = left.as_ref().map(summary_of) {
            records.failure = outputs.write_budgets(&summary.budgets).err().map(raised);
            records.budgets = summary.budgets.iter().map(Budget::from).collect();
            records.warnings.extend(summary.staircase.iter().chain(&summary.notes).cloned());
        }
        Ok((records, left))
    }
}

#[pymethods]
impl Solver {
    fn run<'py>(
        &self,
        values: Vec<(String, Copied)>,
        files: &Bound<'py, PyDict>,
        show: &Bound<'py, PyAny>,
    ) -> PyResult<Records<'py>> {
        Ok(self.record(values, Keywords::read(files, Outputs::named)?, show, esmc::Solver::run, |summary| summary)?.0)
    }

    /// The records, and unless the run has failed, the way back through it.
    fn linearise<'py>(
        &self,
        values: Vec<(String, Copied)>,
        show: &Bound<'py, PyAny>,
    ) -> PyResult<(Records<'py>, Option<Linearised>)> {
        let outputs = Keywords::read(&PyDict::new(show.py()), Outputs::named)?;
        let (records, run) = self.record(values, outputs, show, esmc::Solver::linearise, |run| &run.summary)?;
        let sources = [self.sources.clone(), self.raw.data_files()].concat();
        Ok((records, run.map(|run| Linearised { run: run.into(), sources })))
    }

    /// Fails unless the first recorded variable is one number.
    fn check_objective(&self) -> PyResult<()> {
        self.raw.objective(None).map(drop).map_err(raised)
    }

    /// The name of each recorded variable that has cells, with its extents. The first is that of the time.
    fn record_shapes(&self) -> Vec<(String, Vec<usize>)> {
        let (count, variables) = self.raw.record_shapes();
        let shape = |axes: &[esmc::output::Axis]| [count].into_iter().chain(axes.iter().map(|axis| axis.len)).collect();
        variables.into_iter().filter(has_cells).map(|variable| (variable.name, shape(&variable.axes))).collect()
    }

    fn ensemble<'py>(
        &self,
        table: &Table,
        values: Vec<(String, Copied)>,
        files: &Bound<'py, PyDict>,
        show: &Bound<'py, PyAny>,
    ) -> PyResult<Records<'py>> {
        let mut outputs = Keywords::read(files, Outputs::named)?;
        let prepare = self.preparation(values, table.file.as_ref());
        let members = table.members.clone();
        let threads = self.threads;
        let (ensemble, outputs, written) = wait(show, move |status| {
            let ensemble = prepare(&outputs)?.watched_ensemble(&members, threads, &|done| status.report(done))?;
            let written = if ensemble.has_news() { outputs.each(|output| ensemble.write(output)) } else { Ok(()) };
            Ok((ensemble, outputs, written))
        })?;

        let mut records = Records::new(show.py(), ensemble.layout(), ensemble.times(), "complete")?;
        records.failure = written.err().map(|why| raised(Diagnostic::invalid("output", why.to_string()).into()));
        records.warnings = [&outputs.warnings()[..], ensemble.notes()].concat();
        records.warnings.extend(Some(ensemble.members().account().join("\n  ")).filter(|text| !text.is_empty()));
        let variables = ensemble.layout().variables.iter().enumerate().filter(|(_, variable)| has_cells(variable));
        records.places = variables.map(|(position, _)| ensemble.place(position)).map(|at| (at.start, at.end)).collect();
        records.blocks = Some(ensemble.into_blocks().into());
        Ok(records)
    }
}

fn has_cells(variable: &esmc::output::Variable) -> bool {
    variable.axes.iter().all(|axis| axis.len > 0)
}
