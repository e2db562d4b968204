//! Documents with their right values, on every backend: one module for each part of `docs/semantics.md`.

mod alignment;
mod arrays;
mod equations;
mod faults;
mod filters;
mod functions;
mod geometry;
mod groups;
mod integrator;
mod joins;
mod notation;
mod reductions;
mod refusals;
mod regions;
mod scale;
mod scatters;

use esmc::{Backend, CompileOptions, Instance, LoadOptions, Model};
use notation::parse;
use serde_json::{Value, json};

/// A document under construction, with the derivatives that it should have at its initial state.
struct Document {
    json: Value,
    expected: Vec<(String, Vec<f64>, f64)>,
}

impl Document {
    /// Starts a document with index sets, such as `x 3 fuel {kind categorical members [coal oil]}`.
    fn new(sets: &str) -> Self {
        let mut sets = parse(&format!("{{{sets}}}"));
        for set in sets.as_object_mut().unwrap().values_mut().filter(|set| set.is_number()) {
            *set = json!({"kind": "interval", "size": set});
        }
        let models = json!({"M": {"variables": {}, "equations": []}});
        Document {
            json: json!({"esm": "1.3.0", "metadata": {"name": "m"}, "index_sets": sets, "models": models}),
            expected: Vec::new(),
        }
    }

    /// Sets a key at the top of the document.
    fn with(mut self, key: &str, value: &str) -> Self {
        self.json[key] = parse(value);
        self
    }

    /// Declares a variable from its name and index sets, such as `u x y`, and further fields.
    fn declare(mut self, kind: &str, heading: &str, fields: &str) -> Self {
        let (name, shape) =
            heading.split_once(' ').map_or((heading, String::new()), |(name, sets)| (name, format!("shape [{sets}]")));
        self.json["models"]["M"]["variables"][name] = parse(&format!("{{type {kind} {shape} {fields}}}"));
        self
    }

    fn equation(mut self, lhs: &str, rhs: &str) -> Self {
        self.json["models"]["M"]["equations"]
            .as_array_mut()
            .unwrap()
            .push(json!({"lhs": parse(lhs), "rhs": parse(rhs)}));
        self
    }

    fn parameter(self, heading: &str, default: &str) -> Self {
        self.declare("parameter", heading, &format!("default {default}"))
    }

    /// A state that keeps its initial value, so that nothing which reads it is folded away.
    fn state(self, heading: &str, default: &str) -> Self {
        self.declare("unknown", heading, &format!("default {default}")).equation(&format!("(D {})", name(heading)), "0")
    }

    fn observed(self, heading: &str, rhs: &str) -> Self {
        self.declare("unknown", heading, "").equation(name(heading), rhs)
    }

    /// A state with this derivative.
    fn rate(self, heading: &str, rhs: &str) -> Self {
        self.declare("unknown", heading, "default 0").equation(&format!("(D {})", name(heading)), rhs)
    }

    /// Expects these bits of a state's derivative, first index fastest.
    fn expect<T: Into<f64> + Copy>(mut self, state: &str, values: &[T]) -> Self {
        self.expected.push((state.into(), values.iter().map(|&value| value.into()).collect(), 0.0));
        self
    }

    /// Expects an expression over some index sets to have these bits.
    fn gives<T: Into<f64> + Copy>(self, sets: &str, expression: &str, values: &[T]) -> Self {
        let state = format!("case{}", self.expected.len());
        self.rate(format!("{state} {sets}").trim(), expression).expect(&state, values)
    }

    /// The same, to a relative error of 1e-13.
    fn gives_about(self, sets: &str, expression: &str, values: &[f64]) -> Self {
        let mut document = self.gives(sets, expression, values);
        document.expected.last_mut().unwrap().2 = 1e-13;
        document
    }

    fn model(&self) -> Model {
        esmc_testsuite::keep_seed("document", self.json.to_string().as_bytes());
        Model::parse(&self.json.to_string(), &LoadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Why the document is refused.
    fn refusal(&self) -> String {
        Model::parse(&self.json.to_string(), &LoadOptions::default()).map(drop).expect_err("a refusal").to_string()
    }

    /// Checks what is expected on each backend.
    fn check(&self) {
        self.check_and(|_| {});
    }

    /// The same, and then goes on with each instance.
    fn check_and(&self, more: impl Fn(&mut Instance)) {
        let model = self.model();
        for backend in [Backend::Interp, Backend::Jit, Backend::Llvm] {
            let mut instance = instance(&model, backend);
            for (state, wanted, slack) in &self.expected {
                let got = rate(&mut instance, state).unwrap_or_else(|fault| panic!("{backend:?}: {fault}"));
                let agree = |(a, b): (&f64, &f64)| {
                    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()) || (a - b).abs() < slack * b.abs()
                };
                let is_right = got.len() == wanted.len() && got.iter().zip(wanted).all(agree);
                assert!(is_right, "{backend:?}: {state} is {got:?}, not {wanted:?}");
            }
            more(&mut instance);
        }
    }
}

fn name(heading: &str) -> &str {
    heading.split(' ').next().unwrap()
}

fn instance(model: &Model, backend: Backend) -> Instance {
    let mut options = CompileOptions::default();
    options.backend = backend;
    model.compile(&options).and_then(|compiled| compiled.instance()).unwrap_or_else(|error| panic!("{error}"))
}

/// One state's derivative at the initial state and the time 2, or the fault.
fn rate(instance: &mut Instance, state: &str) -> Result<Vec<f64>, String> {
    let u = instance.initial_state().map_err(|error| error.to_string())?;
    let mut du = vec![0.0; u.len()];
    instance.rhs(2.0, &u, &mut du).map_err(|error| error.to_string())?;
    Ok(du[instance.state_range(state).unwrap()].to_vec())
}

#[track_caller]
fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}
