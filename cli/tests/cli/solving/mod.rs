//! `esmc test` and `esmc run`, on small documents whose solutions are known.

mod accuracy;
mod data;
mod ensembles;
mod events;
mod forcing;
mod gradients;
mod grids;
mod inline_tests;
mod krylov;
mod netcdf;
mod run;
mod split;
mod sums;

use crate::Folder;
use serde_json::{Map, Value, json};
use std::path::Path;
use std::process::Command;

/// An expression from prefix notation, such as `(* k (Pre x))`.
fn expr(text: &str) -> Value {
    let mut open: Vec<Vec<Value>> = vec![Vec::new()];
    for token in text.replace('(', " ( ").replace(')', " ) ").split_whitespace() {
        let value = match token {
            "(" => {
                open.push(Vec::new());
                continue;
            }
            ")" => match &open.pop().unwrap()[..] {
                [op, args @ ..] if op == "D" => json!({"op": op, "args": args, "wrt": "t"}),
                [op, args @ ..] => json!({"op": op, "args": args}),
                [] => panic!("`()` in {text}"),
            },
            _ => serde_json::from_str(token).unwrap_or_else(|_| token.into()),
        };
        open.last_mut().unwrap().push(value);
    }
    open[0].remove(0)
}

/// Equations or affects, from `lhs = rhs; ...`.
fn equations(text: &str) -> Value {
    let sides = text.split(';').filter_map(|one| one.split_once(" = "));
    sides.map(|(lhs, rhs)| json!({"lhs": expr(lhs), "rhs": expr(rhs)})).collect()
}

/// A document with one model, `M`. Variables are listed as `name=default` or `name`, with `[x,y]` after a name that has
/// those axes, of 3 and 2 cells.
fn document(unknowns: &str, parameters: &str, equations_text: &str) -> Value {
    let mut variables = Map::new();
    for (kind, list) in [("unknown", unknowns), ("parameter", parameters)] {
        for entry in list.split_whitespace() {
            let (name, default) = entry.split_once('=').unwrap_or((entry, ""));
            let (name, axes) = name.trim_end_matches(']').split_once('[').unwrap_or((name, ""));
            let mut variable = json!({"type": kind, "shape": axes.split_terminator(',').collect::<Vec<_>>()});
            if !default.is_empty() {
                variable["default"] = serde_json::from_str(default).unwrap();
            }
            variables.insert(name.into(), variable);
        }
    }
    json!({
        "esm": "1.3.0",
        "metadata": {"name": "case"},
        "index_sets": {"x": {"kind": "interval", "size": 3}, "y": {"kind": "interval", "size": 2}},
        "models": {"M": {"variables": variables, "equations": equations(equations_text)}},
    })
}

fn decay() -> Value {
    document("c=2 loss", "k=0.5", "(D c) = (- loss); loss = (* k c)")
}

fn example(name: &str) -> Value {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/integration").join(name);
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// A folder that holds a document as `case.esm`.
struct Case(Folder);

impl std::ops::Deref for Case {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.0
    }
}

/// What a command did.
struct Done {
    status: i32,
    out: String,
    err: String,
}

impl Case {
    fn new(document: &Value) -> Case {
        let case = Case(Folder::with(&[]));
        case.write("case.esm", format!("{document:#}"));
        case
    }

    fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).args(words.split_whitespace());
        command
    }

    fn execute(&self, program: &str, words: &str) -> Done {
        let output = self.command(program, words).output().unwrap_or_else(|why| panic!("{program}: {why}"));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Done { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    fn esmc(&self, words: &str) -> Done {
        self.execute(env!("CARGO_BIN_EXE_esmc"), words)
    }

    /// The rows of a run that succeeds.
    #[track_caller]
    fn rows(&self, words: &str) -> Vec<Vec<f64>> {
        rows(&self.esmc(&format!("run case.esm {words}")).expect(0, &[]).out)
    }

    /// The steps of a run that succeeds.
    #[track_caller]
    fn steps(&self, words: &str) -> u64 {
        self.esmc(&format!("run case.esm {words}")).expect(0, &[]).steps()
    }
}

impl Done {
    /// The steps of every method, from a run's summary.
    #[track_caller]
    fn steps(&self) -> u64 {
        let counts = self.err.lines().last().unwrap().split(", ").filter(|count| count.contains("plicit step"));
        let steps = counts.map(|count| count.split(' ').next().unwrap().parse::<u64>().unwrap()).sum();
        assert!(steps > 0, "{}", self.err);
        steps
    }

    /// Checks the status, and that each phrase is on one of the two streams.
    #[track_caller]
    fn expect(self, status: i32, phrases: &[&str]) -> Done {
        let all = format!("{}{}", self.out, self.err);
        assert_eq!(self.status, status, "{all}");
        phrases.iter().for_each(|phrase| assert!(all.contains(phrase), "no `{phrase}` in:\n{all}"));
        self
    }
}

fn rows(csv: &str) -> Vec<Vec<f64>> {
    csv.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

#[track_caller]
fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64) {
    let near = |(a, e): (&f64, &f64)| (a - e).abs() <= tolerance * e.abs().max(1.0);
    assert!(actual.len() == expected.len() && actual.iter().zip(expected).all(near), "{actual:?} is not {expected:?}");
}
