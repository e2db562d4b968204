//! Runs a document's inline tests. The tests of one component share its code, and each has an instance of its own.

mod assertion;
mod overrides;
mod trial;

use crate::probe::readable;
use crate::{Program, Settings, Target};
use esmc::Error;
use esmc_esm::Options;
use esmc_model::{Model, Reference, Test};
use esmc_source::Report;
use std::collections::HashSet;
use std::path::Path;

/// How to run tests.
#[derive(Clone, Debug, Default)]
pub struct TestOptions {
    /// How to read the document.
    pub load: Options,
    /// What runs it.
    pub target: Target,
    /// How to integrate.
    pub settings: Settings,
    /// Only the tests whose `component/id` contains this are run.
    pub filter: String,
}

/// The result of one test.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// `component/id`
    pub name: String,
    /// How many assertions held.
    pub held: usize,
    /// How many it has.
    pub assertions: usize,
    /// The assertions that were checked and do not hold.
    pub mismatches: Vec<Mismatch>,
    /// Why some or all assertions could not be checked.
    pub error: Option<Error>,
}

/// An assertion that does not hold.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The value that it is about, such as `max of M.u`.
    pub subject: String,
    /// `file:line:column`
    pub place: String,
    /// The time.
    pub time: f64,
    /// What the document expects.
    pub expected: f64,
    /// What the model gives.
    pub actual: f64,
    /// The difference that the tolerance allows.
    pub allowed: f64,
}

impl Verdict {
    /// Whether every assertion was checked and holds.
    pub fn passed(&self) -> bool {
        self.error.is_none() && self.held == self.assertions
    }

    fn unchecked(model: &Model, test: &Test, error: Option<Error>) -> Self {
        Verdict { name: name(model, test), held: 0, assertions: test.assertions.len(), mismatches: Vec::new(), error }
    }
}

/// The names under which a program offers what one assertion reads.
#[derive(Clone)]
struct Sources {
    value: String,
    reference: Option<String>,
}

/// Runs the tests of the document at `path`, and gives their verdicts in the document's order.
///
/// `warn` is given the errors about units that the options made warnings of, since tests may pass in spite of them.
pub fn test_file(path: &Path, options: &TestOptions, warn: fn(&Report)) -> Result<Vec<Verdict>, Error> {
    esmc::internal::refuse_circuit(path)?;
    let whole = esmc_esm::load(path, &options.load)?;
    warn(&whole.report(whole.warnings.iter().filter(|warning| warning.code().contains("unit")).cloned()));
    let chosen = (0..whole.tests.len()).filter(|&test| name(&whole, &whole.tests[test]).contains(&options.filter));
    let chosen: Vec<_> = chosen.collect();
    let together = |&a: &usize, &b: &usize| {
        let (a, b) = (&whole.tests[a], &whole.tests[b]);
        a.component == b.component && !a.own_model && !b.own_model
    };
    let mut verdicts = Vec::new();
    for group in chosen.chunk_by(together) {
        verdicts.extend(test_group(path, &whole, group, options).unwrap_or_else(|error| {
            group.iter().map(|&test| Verdict::unchecked(&whole, &whole.tests[test], Some(error.clone()))).collect()
        }));
    }
    Ok(verdicts)
}

fn test_group(path: &Path, whole: &Model, group: &[usize], options: &TestOptions) -> Result<Vec<Verdict>, Error> {
    let mut model = isolate(path, whole, group[0], &options.load)?;
    let names: HashSet<_> = group.iter().map(|&test| name(whole, &whole.tests[test])).collect();
    let mut tests: Vec<_> = model.tests.iter().filter(|test| names.contains(&name(&model, test))).cloned().collect();
    if tests.len() < group.len() {
        return Err(esmc_source::Diagnostic::bug("a component lost its tests when it was loaded alone").into());
    }
    let sources: Vec<_> = tests.iter_mut().map(|test| add_sources(&mut model, test)).collect();
    let started = tests.iter().flat_map(|test| &test.initial_conditions).map(|one| &model.variables[one.variable].name);
    let wanted: HashSet<_> = sources.iter().flatten().map(|sources| &sources.value).chain(started).cloned().collect();
    let mut program = Program::new(model, |name| wanted.contains(name), &options.target)?;
    if tests.iter().any(|test| test.assertions.iter().any(|assertion| assertion.time > test.time_span[0])) {
        program = program.for_integration();
    }
    let verdict = |(test, sources): (&Test, &Vec<Sources>)| {
        trial::run(&program, test, sources, options.settings)
            .unwrap_or_else(|error| Verdict::unchecked(program.flat(), test, Some(error)))
    };
    Ok(tests.iter().zip(&sources).map(verdict).collect())
}

/// The test's component with what it is coupled to, under the templates that the test brings.
fn isolate(path: &Path, whole: &Model, position: usize, load: &Options) -> Result<Model, Report> {
    let test = &whole.tests[position];
    let alone = whole.components.as_slice().iter().filter(|component| component.parent.is_none()).count() == 1;
    if alone && !test.own_model {
        return Ok(whole.clone());
    }
    let model = (!alone).then(|| whole.components[test.component].name.clone());
    esmc_esm::load(path, &Options { model, test: test.own_model.then_some(position), ..load.clone() })
}

/// Makes what a test reads observable. What stands in the way joins the test's problems.
fn add_sources(model: &mut Model, test: &mut Test) -> Vec<Sources> {
    let mut sources = Vec::new();
    for assertion in &test.assertions {
        let reference = match assertion.reference {
            Some(Reference::Expression(expr)) if test.problems.is_empty() => {
                let added = esmc_model::events::reference(model, expr, assertion.variable, assertion.span);
                added.map_err(|problem| test.problems.push(problem)).ok()
            }
            _ => None,
        };
        sources.push(Sources { value: readable(model, assertion.variable), reference });
    }
    sources
}

fn name(model: &Model, test: &Test) -> String {
    format!("{}/{}", model.components[test.component].name, test.id)
}
