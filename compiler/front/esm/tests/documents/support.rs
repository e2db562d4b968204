//! A short way to write documents, and to load and evaluate them.

use esmc_esm::Options;
use esmc_model::Model;
use esmc_source::Report;
use esmc_testsuite::{bundle, keep_seed};
use serde_json::{Map, Value, json};
use std::path::Path;

/// An expression from prefix text. In `(op a b :key value)`, `[..]` is an array and `{key value ..}` an object.
pub fn x(text: &str) -> Value {
    let spaced: String = text.chars().map(|c| if "()[]{}".contains(c) { format!(" {c} ") } else { c.into() }).collect();
    let mut words = spaced.split_whitespace();
    let value = read(&mut words).expect("an expression");
    assert_eq!(words.next(), None, "{text}");
    value
}

/// The next value, or `None` at a closing bracket.
fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Value> {
    Some(match words.next().expect("a closing bracket") {
        ")" | "]" | "}" => return None,
        "[" => std::iter::from_fn(|| read(words)).collect(),
        "{" => Value::Object(std::iter::from_fn(|| Some((read(words)?.as_str()?.to_owned(), read(words)?))).collect()),
        "(" => {
            let mut node = json!({"op": words.next(), "args": []});
            while let Some(item) = read(words) {
                match item.as_str().and_then(|word| word.strip_prefix(':')) {
                    Some(key) => node[key] = read(words).expect("a value"),
                    None => node["args"].as_array_mut().unwrap().push(item),
                }
            }
            node
        }
        word => serde_json::from_str(word).unwrap_or_else(|_| word.into()),
    })
}

/// `base` with the fields of `more`, merged at every depth.
pub fn with(mut base: Value, more: Value) -> Value {
    match (&mut base, more) {
        (Value::Object(fields), Value::Object(more)) => {
            for (key, value) in more {
                let slot = fields.entry(key).or_insert(Value::Null);
                *slot = with(slot.take(), value);
            }
            base
        }
        (_, more) => more,
    }
}

/// Variables such as `u[x,y]=1 y`: a name, perhaps a shape, and perhaps a default.
fn declare(list: &str, kind: &str) -> Map<String, Value> {
    let declaration = |word: &str| {
        let (head, default) = word.split_once('=').map_or((word, None), |(head, default)| (head, Some(default)));
        let (name, shape) = head.split_once('[').map_or((head, None), |(name, shape)| (name, Some(shape)));
        let mut variable = json!({"type": kind});
        shape.inspect(|shape| variable["shape"] = x(&format!("[{}", shape.replace(',', " "))));
        default.inspect(|default| variable["default"] = serde_json::from_str(default).unwrap());
        (name.to_owned(), variable)
    };
    list.split_whitespace().map(declaration).collect()
}

/// A model with equations such as `(D u) = (* k u)`.
pub fn model(unknowns: &str, parameters: &str, equations: &[&str]) -> Value {
    let mut variables = declare(unknowns, "unknown");
    variables.extend(declare(parameters, "parameter"));
    let equation =
        |text: &&str| text.split_once(" = ").map(|(lhs, rhs)| json!({"lhs": x(lhs), "rhs": x(rhs)})).unwrap();
    json!({"variables": variables, "equations": equations.iter().map(equation).collect::<Vec<_>>()})
}

/// A reaction system with reactions such as `A 2B -> C : k`.
pub fn reactions(species: &str, parameters: &str, reactions: &[&str]) -> Value {
    let untyped = |list| {
        let mut variables = declare(list, "");
        variables.values_mut().for_each(|variable| drop(variable.as_object_mut().unwrap().remove("type")));
        variables
    };
    let side = |text: &str| {
        let entry = |word: &str| {
            let (amount, name) = word.split_at(word.find(char::is_alphabetic).unwrap());
            json!({"species": name, "stoichiometry": amount.parse().unwrap_or(1.0)})
        };
        Some(text.split_whitespace().map(entry).collect::<Vec<_>>()).filter(|entries| !entries.is_empty())
    };
    let reaction = |text: &&str| {
        let (sides, rate) = text.split_once(" : ").unwrap();
        let (substrates, products) = sides.split_once("->").unwrap();
        json!({"id": text, "substrates": side(substrates), "products": side(products), "rate": x(rate)})
    };
    let reactions: Vec<Value> = reactions.iter().map(reaction).collect();
    json!({"species": untyped(species), "parameters": untyped(parameters), "reactions": reactions})
}

pub fn document(version: &str, contents: Value) -> Value {
    with(json!({"esm": version, "metadata": {"name": "test"}}), contents)
}

/// A document of format 1.3.0 whose one model is `M`.
pub fn single(model: Value) -> Value {
    document("1.3.0", json!({"models": {"M": model}}))
}

pub fn at_version(version: &str, document: Value) -> Value {
    with(document, json!({"esm": version}))
}

/// The `index_sets` field, with intervals.
pub fn sets(sizes: &[(&str, Value)]) -> Value {
    let set = |(name, size): &(&str, Value)| (name.to_string(), json!({"kind": "interval", "size": size}));
    json!({"index_sets": sizes.iter().map(set).collect::<Map<_, _>>()})
}

/// Loads `root` from a folder that also holds `others`.
pub fn try_load(root: &Value, others: &[(&str, Value)], options: &Options) -> Result<Model, Report> {
    let folder = tempfile::tempdir().unwrap();
    let files = [("root.esm", root)].into_iter().chain(others.iter().map(|(name, contents)| (*name, contents)));
    keep_seed("document", &bundle(files.clone().map(|(name, contents)| (name, contents.to_string()))));
    for (name, contents) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, serde_json::to_string_pretty(contents).unwrap()).unwrap();
    }
    esmc_esm::load(&folder.path().join("root.esm"), options).inspect(verify)
}

fn verify(model: &Model) {
    model.verify("reading").unwrap_or_else(|invalid| panic!("{invalid}"));
}

#[track_caller]
pub fn load_with(root: &Value, others: &[(&str, Value)], options: &Options) -> Model {
    try_load(root, others, options).unwrap_or_else(|report| panic!("{report}"))
}

#[track_caller]
pub fn load(root: &Value, others: &[(&str, Value)]) -> Model {
    load_with(root, others, &Options::default())
}

pub fn load_text(text: &str) -> Result<Model, Report> {
    esmc_esm::load_str("text.esm", text, Path::new("."), &Options::default()).inspect(verify)
}

/// The codes of the errors, in the order of the report.
#[track_caller]
pub fn codes(outcome: Result<Model, Report>) -> Vec<&'static str> {
    let report = outcome.map(|model| equations(&model)).expect_err("a refusal");
    report.diagnostics.iter().filter(|finding| finding.is_error()).map(|finding| finding.code()).collect()
}

#[track_caller]
pub fn refusal(root: &Value, others: &[(&str, Value)]) -> Vec<&'static str> {
    codes(try_load(root, others, &Options::default()))
}

pub fn warnings(model: &Model) -> Vec<&'static str> {
    model.warnings.iter().map(|warning| warning.code()).collect()
}

pub fn equations(model: &Model) -> Vec<String> {
    model.equations.iter().map(|equation| model.show_equation(equation)).collect()
}

/// The names of a variable's index sets.
pub fn shape<'a>(model: &'a Model, name: &str) -> Vec<&'a str> {
    let variable = &model.variables[model.variable_named(name).expect(name)];
    variable.shape.iter().flatten().map(|&set| model.sets[set].name.as_str()).collect()
}

/// The initial state and its rate of change, from the interpreter.
#[track_caller]
pub fn start(model: &Model) -> (Vec<f64>, Vec<f64>) {
    let tape = lower(model).unwrap_or_else(|report| panic!("{report}"));
    let mut instance = esmc_interp::instance(esmc_tape::passes::faults(&tape)).unwrap();
    let mut u = vec![0.0; instance.state_count()];
    let mut du = vec![0.0; instance.state_count()];
    instance.initial_state(&mut u).unwrap();
    instance.rhs(0.0, &u, &mut du).unwrap();
    (u, du)
}

#[track_caller]
pub fn rates(model: &Model) -> Vec<f64> {
    start(model).1
}

/// Checks that two lists of numbers have the same bits, taking any NaN for any other.
#[track_caller]
pub fn assert_same_bits(a: &[f64], b: &[f64]) {
    let bits = |numbers: &[f64]| numbers.iter().map(|x| (!x.is_nan()).then(|| x.to_bits())).collect::<Vec<_>>();
    assert!(!a.is_empty() && bits(a) == bits(b), "{a:?} and {b:?}");
}

/// The codes of the errors of a document that loads, and that cannot be lowered.
#[track_caller]
pub fn late_refusal(root: &Value, others: &[(&str, Value)]) -> Vec<&'static str> {
    let report = lower(&load(root, others)).map(drop).expect_err("a refusal");
    report.diagnostics.iter().map(|finding| finding.code()).collect()
}

/// The codes of what would keep a model from being run.
pub fn run_refusal(model: &Model) -> Vec<&'static str> {
    model.findings_of(&model.run_obstacles).map(|finding| finding.code()).collect()
}

/// The tape of a model, or why there is none.
pub fn lower(model: &Model) -> Result<esmc_tape::Tape, esmc_source::Report> {
    esmc_lower::lower(model, |tape, cells| esmc_interp::evaluate(esmc_tape::passes::faults(tape), cells))
}
