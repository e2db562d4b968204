//! Models from a few lines of tape text, and the properties that every model's derivatives must have.

use esmc_derive::{Wanted, add_entries};
use esmc_runtime::Instance;
use esmc_tape::{Tape, passes};
use fastrand::Rng;
use std::fmt::Write;

/// A model with the states `(name, shape)`, the parameters `k` and `p[4]`, and the time `t`.
/// `body` defines `dx` for each state `x`.
pub fn text(states: &[(&str, &[usize])], body: &str) -> String {
    let mut head = String::new();
    let mut writes = String::new();
    let mut count = 0;
    for (name, shape) in states {
        let extents = if shape.is_empty() { String::new() } else { format!("{shape:?}") };
        writeln!(head, "state {name}{extents} at {count}\ndef {name}{extents} = argument u at {count}").unwrap();
        write!(writes, " write d{name} to du at {count}").unwrap();
        count += shape.iter().product::<usize>();
    }
    format!(
        "tape 2 test\nport t f64[1]\nport u f64[{count}]\nport du f64[{count}]\n\
         parameter k default [0.7]\nparameter p[4] default [1.3, 0.4, 2.2, 0.9]\n\
         def k = input k\ndef p[4] = input p\ndef t = argument t\n{head}{body}\nentry rhs(t, u) -> (du) hot{writes}\n"
    )
}

pub fn parse(text: &str) -> Tape {
    passes::faults(&text.parse().unwrap_or_else(|error| panic!("{error}\n{text}")))
}

pub fn derive(text: &str, wanted: Wanted) -> Tape {
    let mut tape = parse(text);
    add_entries(&mut tape, wanted).unwrap_or_else(|refusals| panic!("{refusals:?}\n{text}"));
    tape.verify("derive").unwrap_or_else(|error| panic!("{error}\n{text}"));
    passes::optimise(&tape)
}

/// A running model with all derivatives, at one point.
pub struct Subject {
    pub instance: Instance,
    pub t: f64,
    pub u: Vec<f64>,
    text: String,
    rng: Rng,
}

impl Subject {
    pub fn new(states: &[(&str, &[usize])], body: &str) -> Subject {
        Subject::from_text(text(states, body), &[])
    }

    pub fn from_text(text: String, sizes: &[i64]) -> Subject {
        Subject::derived(text, sizes, Wanted::ALL)
    }

    pub fn derived(text: String, sizes: &[i64], wanted: Wanted) -> Subject {
        let mut instance = esmc_interp::instance(derive(&text, wanted)).unwrap();
        instance.set_sizes(sizes).unwrap();
        let mut rng = Rng::with_seed(1);
        let u = (0..instance.state_count()).map(|_| 0.5 + rng.f64()).collect();
        Subject { instance, t: 0.37, u, text, rng }
    }

    pub fn at(self, u: &[f64]) -> Subject {
        Subject { u: u.to_vec(), ..self }
    }

    pub fn jvp(&mut self, v: &[f64]) -> Vec<f64> {
        let mut jv = vec![f64::NAN; v.len()];
        self.instance.jvp(self.t, &self.u, v, &mut jv).map(|()| jv).unwrap()
    }

    pub fn vjp(&mut self, w: &[f64]) -> Vec<f64> {
        let mut wj = vec![f64::NAN; w.len()];
        self.instance.vjp(self.t, &self.u, w, &mut wj).map(|()| wj).unwrap()
    }

    pub fn gradient(&mut self, w: &[f64]) -> Vec<f64> {
        let mut wp = vec![f64::NAN; self.instance.gradient_count()];
        self.instance.input_vjp(self.t, &self.u, w, &mut wp).map(|()| wp).unwrap()
    }

    /// Each row's columns and values.
    pub fn rows(&mut self) -> Vec<Vec<(usize, f64)>> {
        let mut values = vec![f64::NAN; self.instance.jacobian_nonzeros().unwrap()];
        self.instance.jacobian(self.t, &self.u, &mut values).unwrap();
        let pattern = self.instance.jacobian_pattern().unwrap();
        let row = |ends: &[usize]| (ends[0]..ends[1]).map(|k| (pattern.columns()[k] as usize, values[k])).collect();
        pattern.starts().windows(2).map(row).collect()
    }

    /// All three forms give exactly this matrix.
    #[track_caller]
    pub fn assert_matrix<const N: usize>(&mut self, expected: [[f64; N]; N]) {
        let rows = self.rows();
        for k in 0..N {
            let unit: Vec<f64> = (0..N).map(|other| f64::from(other == k)).collect();
            assert_eq!(self.jvp(&unit), expected.map(|row| row[k]), "column {k} by J v");
            assert_eq!(self.vjp(&unit), expected[k], "row {k} by w J");
            let mut dense = [0.0; N];
            rows[k].iter().for_each(|&(column, value)| dense[column] = value);
            assert_eq!(dense, expected[k], "row {k} of the Jacobian");
        }
    }

    /// The pattern has no entry that is zero here, besides all that [`Subject::check`] asks.
    #[track_caller]
    pub fn check_tight(&mut self) {
        self.check();
        let rows = self.rows();
        assert!(rows.iter().flatten().all(|&(_, value)| value != 0.0), "{rows:?}\n{}", self.text);
    }

    #[track_caller]
    pub fn check(&mut self) {
        self.check_within(1e-6, 1e-11);
    }

    /// Forward mode agrees with central differences, and reverse mode and the Jacobian with forward mode.
    #[track_caller]
    pub fn check_within(&mut self, differences: f64, rounding: f64) {
        let states = self.u.len();
        let inputs = self.instance.gradient_count();
        let [v, w, dp] = [states, states, inputs].map(|n| (0..n).map(|_| self.rng.f64() - 0.4).collect::<Vec<_>>());
        let jv = self.jvp(&v);
        let mut jp = vec![f64::NAN; states];
        self.instance.input_jvp(self.t, &self.u, &dp, &mut jp).unwrap();
        for (what, exact, v, dp) in [("J v", &jv, &v, &vec![0.0; inputs]), ("P dp", &jp, &vec![0.0; states], &dp)] {
            // A step that crosses a kink says nothing, so either of two steps may agree.
            let steps = [differences, differences / 16.0].map(|step| self.difference(v, dp, step));
            let error = distance(exact, &steps[0]).min(distance(exact, &steps[1]));
            assert!(error < 10.0 * differences, "{what}: {exact:?}\nbut {:?}\n{}", steps[0], self.text);
        }
        let wj = self.vjp(&w);
        let wp = self.gradient(&w);
        for (what, left, right) in [("w J", dot(&w, &jv), dot(&wj, &v)), ("w P", dot(&w, &jp), dot(&wp, &dp))] {
            let is_close = (left.0 - right.0).abs() <= rounding * (1.0 + left.1 + right.1);
            assert!(is_close, "{what}: {} but {}\n{}", right.0, left.0, self.text);
        }
        let rows = self.rows();
        assert!(rows.iter().all(|row| row.is_sorted_by(|a, b| a.0 < b.0)), "{rows:?}\n{}", self.text);
        let product: Vec<f64> = rows.iter().map(|row| row.iter().map(|&(k, value)| value * v[k]).sum()).collect();
        assert!(distance(&product, &jv) <= rounding, "Jacobian: {product:?}\nbut {jv:?}\n{}", self.text);
    }

    fn difference(&mut self, v: &[f64], dp: &[f64], step: f64) -> Vec<f64> {
        let [above, below, _] = [step, -step, 0.0].map(|step| self.moved(v, dp, step));
        above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * step)).collect()
    }

    fn moved(&mut self, v: &[f64], dp: &[f64], step: f64) -> Vec<f64> {
        let along = |x: &[f64], dx: &[f64]| x.iter().zip(dx).map(|(x, dx)| x + step * dx).collect::<Vec<_>>();
        for input in &self.instance.interface().clone().inputs {
            if let Ok(range) = self.instance.gradient_range(&input.variable.name) {
                let values = along(input.default.as_ref().unwrap(), &dp[range]);
                self.instance.set_input(&input.variable.name, &values).unwrap();
            }
        }
        let mut du = vec![f64::NAN; v.len()];
        self.instance.rhs(self.t + step * dp[dp.len() - 1], &along(&self.u, v), &mut du).map(|()| du).unwrap()
    }
}

/// The product, and the sum of its terms' sizes.
fn dot(a: &[f64], b: &[f64]) -> (f64, f64) {
    a.iter().zip(b).fold((0.0, 0.0), |(sum, size), (a, b)| (sum + a * b, size + (a * b).abs()))
}

/// The largest difference, relative to the largest number or to 1. It is infinite if any is NaN.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    let scale = a.iter().fold(1.0, |scale: f64, x| scale.max(x.abs()));
    let gaps = a.iter().zip(b).map(|(a, b)| (a - b).abs() / scale);
    gaps.fold(0.0, |worst, gap| if gap.is_nan() { f64::INFINITY } else { gap.max(worst) })
}
