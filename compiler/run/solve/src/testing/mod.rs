//! Runs a document's inline tests. The tests of one component share its code, and each has an instance of its own.

mod assertion;
mod overrides;
mod trial;

use crate::feed::settle_shapes;
use crate::probe::readable;
use crate::program::{Program, Time};
use crate::{DataOptions, Execution, Integration};
use esmc_driver::{Document, Error, Lowered};
use esmc_model::{Model, Reference, Test};
use std::collections::HashSet;

/// Which tests to run, and how. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TestOptions {
    /// Only the tests whose `component/id` contains this are run.
    pub filter: String,
    /// Where data come from. A parameter whose file is not there keeps its default.
    pub data: DataOptions,
    /// How to integrate. By default the tolerances are fine enough for each test's assertions.
    pub integration: Integration,
    /// What runs the model.
    pub execution: Execution,
}

/// The result of one test.
#[derive(Clone, Debug)]
#[non_exhaustive]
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
    /// What its reader should know, such as that a default stood in for a data file.
    pub notes: Vec<String>,
}

/// An assertion that does not hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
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
        Verdict {
            name: name(model, test),
            held: 0,
            assertions: test.assertions.len(),
            mismatches: Vec::new(),
            error,
            notes: Vec::new(),
        }
    }
}

/// The names under which a program offers what one assertion reads.
#[derive(Clone)]
struct Sources {
    value: String,
    reference: Option<String>,
}

/// Runs the tests of a document, and gives their verdicts in the document's order.
pub fn test(document: &Document, options: &TestOptions) -> Result<Vec<Verdict>, Error> {
    options.integration.check()?;
    esmc_runtime::check_threads(options.execution.threads)?;
    let whole = document.model();
    options.data.check(whole)?;
    // Where one component was loaded, the tests of the others keep their positions, and say why they cannot run.
    let is_left_out = |test: &Test| {
        document.options().model.is_some() && test.problems.iter().any(|problem| problem.code() == "undefined_system")
    };
    let is_chosen =
        |&test: &usize| !is_left_out(&whole.tests[test]) && name(whole, &whole.tests[test]).contains(&options.filter);
    let chosen: Vec<_> = (0..whole.tests.len()).filter(is_chosen).collect();
    let share_code = |&a: &usize, &b: &usize| {
        let [a, b] = [&whole.tests[a], &whole.tests[b]];
        a.component == b.component && !a.own_model && !b.own_model
    };
    let mut verdicts = Vec::new();
    for group in chosen.chunk_by(share_code) {
        match test_group(document, group, options) {
            Ok(found) => verdicts.extend(found),
            Err(error) => {
                let unchecked = |&test: &usize| Verdict::unchecked(whole, &whole.tests[test], Some(error.clone()));
                verdicts.extend(group.iter().map(unchecked));
            }
        }
    }
    Ok(verdicts)
}

/// Runs the tests at some positions in the document, which share their code.
fn test_group(document: &Document, group: &[usize], options: &TestOptions) -> Result<Vec<Verdict>, Error> {
    let whole = document.model();
    let part = settle_shapes(&isolate(document, group[0])?, &options.data)?;
    let mut model = part.model().clone();
    let names: HashSet<_> = group.iter().map(|&test| name(whole, &whole.tests[test])).collect();
    let mut tests: Vec<_> = model.tests.iter().filter(|test| names.contains(&name(&model, test))).cloned().collect();
    if tests.len() < group.len() {
        return Err(esmc_driver::bug("a component lost its tests when it was loaded alone"));
    }

    // Only the observed values that a test asserts, or gives an initial value for, are compiled.
    let sources: Vec<_> = tests.iter_mut().map(|test| add_sources(&mut model, test)).collect();
    let started = tests.iter().flat_map(|test| &test.initial_conditions).map(|one| &model.variables[one.variable].name);
    let wanted: HashSet<_> = sources.iter().flatten().map(|sources| &sources.value).chain(started).cloned().collect();
    let mut lowered = Lowered::extended(&part, model)?;
    lowered.retain_observed(|name| wanted.contains(name));

    let advances = |test: &Test| test.assertions.iter().any(|assertion| assertion.time > test.time_span[0]);
    let time = if tests.iter().any(advances) { Time::Advances } else { Time::Stands };
    let program = Program::new(&lowered, time, options.execution)?;
    let verdict = |(test, sources): (&Test, &Vec<Sources>)| {
        trial::run(&program, test, sources, options)
            .unwrap_or_else(|error| Verdict::unchecked(program.model(), test, Some(error)))
    };
    Ok(tests.iter().zip(&sources).map(verdict).collect())
}

/// The test's component with what it is coupled to, under the templates that the test brings.
fn isolate(document: &Document, position: usize) -> Result<Document, Error> {
    let whole = document.model();
    let test = &whole.tests[position];
    let is_alone = whole.components.as_slice().iter().filter(|component| component.parent.is_none()).count() == 1;
    if is_alone && !test.own_model {
        return Ok(document.clone());
    }
    let component = (!is_alone).then(|| whole.components[test.component].name.clone());
    document.reread(component, test.own_model.then_some(position))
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
