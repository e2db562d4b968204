//! Runs calls on XLA, through `replay.py`, and on the interpreter.

use esmc_runtime::{Buffer, BufferMut};
use esmc_tape::{Cadence, Call, Input, Tape};
use fastrand::Rng;
use serde_json::{Value, json};
use std::io::Write;
use std::process::{Command, Stdio};

/// One call, and what the interpreter makes of it.
pub struct Case {
    label: String,
    request: Value,
    expected: Result<Vec<f64>, String>,
    /// The error allowed, as a share of the cell and of the largest cell. With none, the bits must be the same.
    tolerance: (f64, f64),
}

impl Case {
    /// The right-hand side at one state.
    pub fn at(label: &str, tape: Tape, u: &[f64], tolerance: f64) -> Case {
        Case::new(label.to_owned(), tape, "rhs", u, &mut Rng::with_seed(0), (tolerance, 0.0))
    }

    /// A call at a random state.
    pub fn random(tape: Tape, name: &str, seed: u64) -> Case {
        let mut rng = Rng::with_seed(seed);
        let state = tape.entry(Call::Rhs).unwrap().0.arguments[1];
        let u = numbers(&mut rng, tape.interface.ports[state.index()].len.constant() as usize);
        Case::new(format!("{name} of seed {seed}"), tape, name, &u, &mut rng, (1e-9, 1e-11))
    }

    /// The same call, by way of `tables` and the function that takes them.
    pub fn with_tables(mut self) -> Case {
        self.request["keeps_tables"] = true.into();
        self
    }

    fn new(label: String, tape: Tape, name: &str, u: &[f64], rng: &mut Rng, tolerance: (f64, f64)) -> Case {
        let program = esmc_stablehlo::emit(&tape).unwrap();
        let mut instance = esmc_interp::instance(tape).unwrap();
        let interface = instance.interface().clone();
        let entry = instance.find_entry(Call::named(name)).unwrap();
        let mut p = Vec::new();
        let mut forcing = Vec::new();
        for (at, input) in interface.inputs.iter().enumerate() {
            let values = numbers(rng, instance.count(&input.variable));
            instance.set_input_at(Input::new(at), &values).unwrap();
            if input.cadence == Cadence::Const { &mut p } else { &mut forcing }.extend(values);
        }
        let t = numbers(rng, 1);
        let direction = numbers(rng, u.len());
        let signature = &interface.entries[entry];
        let given = [("t", &t[..]), ("u", u), ("direction", &direction)];
        let given = &given[..signature.arguments.len()];
        let mut result = vec![0.0; instance.port_len(signature.results[0])];
        let buffers: Vec<_> = given.iter().map(|(_, values)| Buffer::F64(values)).collect();
        let outcome = instance.call(entry, &buffers, &mut [BufferMut::F64(&mut result)]);
        let encoded = |&(key, values): &(&str, &[f64])| (key.to_owned(), values.iter().map(|x| x.to_bits()).collect());
        let arguments: serde_json::Map<_, _> =
            given.iter().chain(&[("p", &p[..]), ("forcing", &forcing)]).map(encoded).collect();
        let request = json!({"program": program, "name": name, "arguments": arguments, "keeps_tables": false});
        Case { label, request, expected: outcome.map(|()| result).map_err(|error| error.to_string()), tolerance }
    }

    fn difference(&self, answer: &Value) -> Option<String> {
        let wanted = match (&self.expected, answer["fault"].as_str()) {
            (Ok(wanted), None) => wanted,
            (Err(wanted), Some(fault)) if wanted == fault => return None,
            (wanted, fault) => return Some(format!("{fault:?}, not {:?}", wanted.as_ref().err())),
        };
        let got: Vec<_> =
            answer["result"].as_array().unwrap().iter().map(|bits| f64::from_bits(bits.as_u64().unwrap())).collect();
        assert_eq!(got.len(), wanted.len());
        let largest = wanted.iter().filter(|x| x.is_finite()).fold(0.0, |largest, x| x.abs().max(largest));
        let agree = |at: &usize| {
            let a = got[*at];
            let b = wanted[*at];
            let slack = self.tolerance.0 * b.abs() + self.tolerance.1 * largest;
            // XLA flushes subnormal numbers to zero.
            let is_close = self.tolerance.0 > 0.0 && b.is_finite() && (a - b).abs() <= slack + f64::MIN_POSITIVE;
            a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan() || is_close
        };
        let wrong = (0..got.len())
            .filter(|at| !agree(at))
            .take(12)
            .map(|at| format!("[{at}] is {:?}, not {:?}; ", got[at], wanted[at]));
        Some(wrong.collect::<String>()).filter(|wrong| !wrong.is_empty())
    }
}

fn numbers(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| rng.f64() * 5.0 - 1.5).collect()
}

/// Fails unless XLA agrees with the interpreter in every case.
pub fn check(cases: &[Case]) {
    let here = env!("CARGO_MANIFEST_DIR");
    let mut python = Command::new(format!("{here}/../../../target/venv/bin/python"));
    python.args(["-B", &format!("{here}/tests/xla/replay.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut python = python.spawn().expect("scripts/setup has made target/venv");
    let requests: Value = cases.iter().map(|case| case.request.clone()).collect();
    python.stdin.take().unwrap().write_all(requests.to_string().as_bytes()).unwrap();
    let answers: Vec<Value> = serde_json::from_slice(&python.wait_with_output().unwrap().stdout).expect("XLA has run");
    assert_eq!(answers.len(), cases.len());
    let difference = |(case, answer): (&Case, _)| Some(format!("{}: {}", case.label, case.difference(answer)?));
    let differences: Vec<_> = cases.iter().zip(&answers).filter_map(difference).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
