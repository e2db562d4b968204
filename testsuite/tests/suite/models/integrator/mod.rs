//! The stiff integrator of cells, on every backend.

mod accuracy;
mod failures;
mod lanes;
mod sums;
mod unrolled;

use super::{Document, assert_says};
use esmc::Backend;
use esmc_driver::{Log, Lowered, Request, Sizing};
use esmc_plan::{Input, Interface};
use esmc_runtime::lanes::{Inputs, Integrator, Outcome};
use esmc_runtime::{Error, OwnThreads};

/// Makes an attempt one call, or several with the factors written out, or several with tables.
#[derive(Clone, Copy, Debug)]
enum Layout {
    Inline,
    Unrolled,
    Tables,
}

const LAYOUTS: [Layout; 3] = [Layout::Inline, Layout::Unrolled, Layout::Tables];

/// How an integrator is compiled.
#[derive(Clone, Copy, Debug)]
struct Build {
    backend: Backend,
    layout: Layout,
    width: usize,
}

const USUAL: Build = Build { backend: Backend::Jit, layout: Layout::Inline, width: 8 };

/// An integrator with what a library keeps for it.
struct Cells {
    integrator: Integrator,
    /// The declarations of one cell.
    interface: Interface,
    inputs: Given,
    threads: usize,
}

struct Given(Vec<Option<Vec<f64>>>);

impl Inputs for Given {
    fn values(&self, input: Input) -> Option<&[f64]> {
        self.0[input.index()].as_deref()
    }
}

fn lowered(text: &str) -> Lowered {
    let document = esmc_driver::Document::parse(text, &Default::default());
    document.and_then(|document| Lowered::document(&document)).unwrap_or_else(|error| panic!("{error}"))
}

impl Cells {
    /// `count` cells of a box, each with inputs of its own.
    fn of(document: &Document, count: usize, build: Build) -> Cells {
        Cells::on_sets(document, &[], count, build).unwrap_or_else(|error| panic!("{error}"))
    }

    fn on_sets(document: &Document, sets: &[&str], count: usize, build: Build) -> Result<Cells, esmc::Error> {
        let sizing = Sizing::Cells { sets: sets.iter().map(|&set| set.into()).collect(), inputs: Vec::new() };
        let adjust = |stiff: &mut esmc_stiff::Request| {
            stiff.width = build.width;
            stiff.inline_limit = if matches!(build.layout, Layout::Inline) { usize::MAX } else { 0 };
            stiff.unroll_limit = if matches!(build.layout, Layout::Tables) { 0 } else { usize::MAX };
        };
        let request = Request { sizing, ..Request::default() };
        let made =
            esmc_driver::integrator(&lowered(&document.json.to_string()), &request, adjust, &mut Log::default())?;
        let interface = made.tape.interface.clone();
        let code = esmc_driver::compile_completed(made.tape, build.backend, &made.request)?;
        let mut integrator = Integrator::new(made.lanes, Box::new(move || Ok(code.instance().unwrap())))?;
        integrator.set_cells(count)?;
        Ok(Cells { integrator, inputs: Given(vec![None; interface.inputs.len()]), interface, threads: 1 })
    }

    fn within(mut self, reltol: f64, abstol: f64) -> Cells {
        self.integrator.set_tolerances(None, reltol, abstol).unwrap();
        self
    }

    fn set(&mut self, name: &str, values: &[f64]) {
        let is_named = |input: &esmc_plan::InputDecl| input.variable.name.ends_with(&format!(".{name}"));
        self.inputs.0[self.interface.inputs.iter().position(is_named).unwrap()] = Some(values.to_vec());
    }

    fn integrate(&mut self, span: [f64; 2], u: &mut [f64]) -> Result<(), Error> {
        self.integrator.integrate(span, u, &self.inputs, OwnThreads::new(self.threads)?.lend())
    }

    /// The state at the end of a span.
    #[track_caller]
    fn after(&mut self, span: [f64; 2], u: &[f64]) -> Vec<f64> {
        let mut u = u.to_vec();
        self.integrate(span, &mut u).unwrap();
        u
    }

    fn outcomes(&self) -> Vec<Outcome> {
        self.integrator.records().map(|record| record.outcome).collect()
    }

    fn attempts(&self) -> Vec<u32> {
        self.integrator.records().map(|record| record.attempts).collect()
    }
}

/// Robertson's three reactions among `A`, `B` and `C`. The first has the rate constant `k`.
fn robertson() -> Document {
    let side = |species: &str| {
        let one = |name: char| serde_json::json!({"species": name.to_string(), "stoichiometry": 1});
        species.chars().map(one).collect::<Vec<_>>()
    };
    let reaction = |id: &str, from: &str, to: &str, rate: serde_json::Value| serde_json::json!({"id": id, "substrates": side(from), "products": side(to), "rate": rate});
    let mut document = Document::new("");
    document.json.as_object_mut().unwrap().remove("models");
    document.json["reaction_systems"] = serde_json::json!({"R": {
        "species": {"A": {"default": 1}, "B": {"default": 0}, "C": {"default": 0}},
        "parameters": {"k": {"default": 0.04}},
        "reactions": [
            reaction("1", "A", "B", "k".into()),
            reaction("2", "BB", "BC", 3e7.into()),
            reaction("3", "BC", "AC", 1e4.into())]}});
    document
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], relative: f64) {
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= relative * b.abs();
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?} is not {expected:?}");
}
