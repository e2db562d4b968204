//! A model that has been read, checked and lowered.

use crate::messages::Report;
use crate::verify::{Verification, VerifyOptions};
use crate::{AxisLabels, Integrator, IntegratorOptions, Members, Variable};
use crate::{
    BuildOptions, CompileOptions, Compiled, DataOptions, Document, Error, EvalOptions, Evaluation, Form, LoadOptions,
    Point, SolveOptions, Solver, TestOptions, Verdict,
};
use esmc_driver::{Lowered, Request};
use esmc_plan::Interface;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A checked model, ready for any backend. A clone shares it.
#[derive(Clone)]
pub struct Model {
    document: Document,
    lowered: Arc<Lowered>,
    data: DataOptions,
}

impl Model {
    /// Reads the document at `path`, with everything that it mounts and imports.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Model, Error> {
        Model::new(Document::load(path, options)?)
    }

    /// Reads a document from memory. Files that it names are relative to the working directory.
    pub fn parse(text: &str, options: &LoadOptions) -> Result<Model, Error> {
        Model::new(Document::parse(text, options)?)
    }

    /// Checks that a document can be compiled. Data files that decide its shapes are read.
    pub fn new(document: Document) -> Result<Model, Error> {
        Model::with_data(document, &DataOptions::default())
    }

    /// The same, with a choice of data. It holds for every run, evaluation and test, under what their options say.
    pub fn with_data(document: Document, data: &DataOptions) -> Result<Model, Error> {
        let document = Document(esmc_solve::settle_shapes(&document.0, data)?);
        Ok(Model { lowered: Arc::new(Lowered::document(&document.0)?), document, data: data.clone() })
    }

    /// Holds the data files that are there against what the model reads from them, over the document's time span or
    /// else at time 0. It gives a note for each source whose files are not.
    pub fn check_data(&self) -> Result<Vec<String>, Error> {
        esmc_solve::check_data(&self.lowered, &self.data)
    }

    /// The document that it was made from.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The name that the document gives itself.
    pub fn name(&self) -> &str {
        self.document.name()
    }

    /// What deserves a look although the document loaded, ready to print.
    pub fn warnings(&self) -> Vec<String> {
        let Report { sources, diagnostics } = self.document.warnings();
        diagnostics.into_iter().map(|warning| Report::new(&sources, [warning]).to_string()).collect()
    }

    /// The blocks of the flat state, in order.
    pub fn states(&self) -> impl ExactSizeIterator<Item = Variable<'_>> {
        self.interface().states.iter().map(|state| Variable::new(&state.variable))
    }

    /// The parameters and the forcing.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Variable<'_>> {
        (0..self.interface().inputs.len()).map(|position| Variable::input(self.interface(), position))
    }

    /// The values that an instance can observe.
    pub fn observed(&self) -> impl Iterator<Item = Variable<'_>> {
        self.interface().observed.iter().filter(|variable| !variable.is_internal()).map(Variable::new)
    }

    /// The state or the input that a name means, in full or as a tail that no other shares.
    pub fn settable(&self, name: &str) -> Result<Variable<'_>, Error> {
        let all: Vec<_> = self.states().chain(self.inputs()).collect();
        let names = esmc_runtime::Names::new(all.iter().map(|variable| variable.name()));
        Ok(all[esmc_solve::find(&names, "parameter, forcing or state", name)?])
    }

    /// What labels the cells along an index set of this length.
    pub fn axis_labels(&self, set: &str, len: usize) -> AxisLabels {
        esmc_solve::axis_labels(self.document.0.model(), set, len)
    }

    /// How many events and updates of parameters it has. A [`Solver`] fires them, and so must a library's host.
    pub fn event_count(&self) -> usize {
        self.interface().events.len()
    }

    /// Compiles the model for runs from a start to an end.
    pub fn solver(&self, options: &SolveOptions) -> Result<Solver, Error> {
        let mut options = options.clone();
        options.data = options.data.over(&self.data);
        esmc_solve::solver(&self.document.0, &self.lowered, &options)
    }

    /// Compiles the model, to call its rates in this process.
    pub fn compile(&self, options: &CompileOptions) -> Result<Compiled, Error> {
        let code = esmc_driver::compile(&self.lowered.tape, options.backend, &Request::for_process(options))?;
        Ok(Compiled { code, lowered: self.lowered.clone() })
    }

    /// Compiles the stiff integrator of many independent copies of the model.
    pub fn integrator(&self, options: &IntegratorOptions) -> Result<Integrator, Error> {
        Integrator::new(&self.lowered, options)
    }

    /// Reads the members of an ensemble from a table in CSV. Its header names parameters and states.
    pub fn read_members(&self, path: impl AsRef<Path>) -> Result<Members, Error> {
        Ok(crate::members::read(path.as_ref(), self.interface())?)
    }

    /// Compiles no more of the model than some points need, and evaluates it at each.
    pub fn evaluate(&self, points: &[Point], options: &EvalOptions) -> Result<Vec<Evaluation>, Error> {
        let mut options = options.clone();
        options.data = options.data.over(&self.data);
        esmc_solve::evaluate(&self.lowered, points, &options)
    }

    /// Reads and checks points from a JSON file such as `[{"t": 0, "u": {"M.x": [1, 2]}}]`.
    pub fn read_points(&self, path: impl AsRef<Path>) -> Result<Vec<Point>, Error> {
        Ok(crate::points::read(path.as_ref(), self.interface())?)
    }

    /// Runs the document's own tests, as [`Document::test`] does.
    pub fn test(&self, options: &TestOptions) -> Result<Vec<Verdict>, Error> {
        let mut options = options.clone();
        options.data = options.data.over(&self.data);
        self.document.test(&options)
    }

    /// Compares backends with the interpreter, bit for bit, on the initial state, the rates, the observed values and
    /// the faults at seeded points.
    pub fn verify(&self, options: &VerifyOptions) -> Result<Verification, Error> {
        crate::verify::model::compare(&self.lowered, options)
    }

    /// Writes `libNAME.so`, `NAME.h` and the files for Fortran, pkg-config and CMake into `folder`, and gives their
    /// paths, the library's first. After a failure, earlier output is as it was.
    pub fn build(&self, folder: impl AsRef<Path>, options: &BuildOptions) -> Result<Vec<PathBuf>, Error> {
        esmc_driver::build(&self.lowered, folder.as_ref(), options)
    }

    /// What a host must know of the tiles or cells that some options ask for, a line at a time.
    pub fn tile_notes(&self, options: &BuildOptions) -> Result<Vec<String>, Error> {
        esmc_driver::tile_notes(&self.lowered, options)
    }

    /// The text of a stage. One that depends on the CPU is for the most demanding that `options` names.
    pub fn emit(&self, form: Form, options: &BuildOptions) -> Result<String, Error> {
        esmc_driver::emit(&self.lowered, form, options)
    }

    /// How often each rule runs, what was fused and vectorised, the memory, and the time of each pass.
    pub fn report(&self, options: &BuildOptions) -> Result<String, Error> {
        esmc_driver::report(&self.lowered, options)
    }

    fn interface(&self) -> &Interface {
        &self.lowered.tape.interface
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model").field("name", &self.name()).finish_non_exhaustive()
    }
}
