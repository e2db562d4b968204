//! Compares the backends on a model's initial state, rates and observed values.
//!
//! A fault is a result too: the backends must report the same one.

use super::{Mismatch, Verdict, Verify, name};
use crate::terminal::printable;
use esmc::{Backend, CompileOptions, Error, Model};
use esmc_circuit::first_difference;
use esmc_plan::{Input, Interface, Variable};
use esmc_runtime::{Instance, Wanted, zeros};
use fastrand::Rng;
use serde_json::{Map, Value, json};

const POINTS: u32 = 12;
/// The first points hold, in every cell, these kinds of value. The rest mix them.
const UNIFORM: [Kind; 4] = [Kind::Usual, Kind::Low, Kind::High, Kind::Zero];

#[derive(Clone, Copy)]
enum Kind {
    Usual,
    Low,
    High,
    Zero,
    Near,
}

/// The arguments and inputs of one evaluation.
struct Point {
    t: f64,
    u: Vec<f64>,
    /// All cells of each input that does not keep its default.
    inputs: Vec<(Input, Vec<f64>)>,
}

/// One result: its name, and its cells or why there are none.
type Answer = (String, Result<Vec<f64>, String>);

impl Verify {
    pub(super) fn model(&self) -> Result<Verdict, Error> {
        let model = self.reading.load(&self.file)?;
        let mut oracle = self.start(&model, Backend::Interp)?;
        let mut others =
            self.backends.iter().map(|&backend| self.start(&model, backend)).collect::<Result<Vec<_>, _>>()?;
        let (cases, mut rng, mut faulted) = (self.cases.unwrap_or(POINTS), Rng::with_seed(self.seed), 0);
        let initial = usual_state(&mut oracle)?;
        for case in 0..cases as usize {
            let point = Point::draw(&oracle, &initial, case, &mut rng);
            let expected = point.evaluate(&mut oracle)?;
            faulted += u32::from(expected.iter().any(|(_, cells)| cells.is_err()));
            for (&backend, instance) in self.backends.iter().zip(&mut others) {
                let got = point.evaluate(instance)?;
                let found = expected.iter().zip(&got).find_map(|(a, b)| Some((&a.0, difference(&a.1, &b.1, backend)?)));
                if let Some((what, how)) = found {
                    let account = format!("  point {}, t = {:?}\n  {}: {how}", case + 1, point.t, printable(what));
                    return Ok(Verdict::Differed(point.replay(&oracle, what, backend, account)));
                }
            }
        }
        let faults = if faulted > 0 { format!(", {faulted} of them with the same faults") } else { String::new() };
        Ok(Verdict::Agreed(format!("{cases} points{faults}")))
    }

    fn start(&self, model: &Model, backend: Backend) -> Result<Instance, Error> {
        let mut options = CompileOptions::default();
        (options.backend, options.fast_math) = (backend, self.fast_math && backend != Backend::Interp);
        let mut instance = model.compile(&options)?.instance()?.into_raw();
        instance.set_threads(self.threads.into())?;
        Ok(instance)
    }
}

/// The initial state, with NaN wherever there is none.
fn usual_state(instance: &mut Instance) -> Result<Vec<f64>, Error> {
    let mut u = zeros(instance.state_count())?;
    if instance.partial_initial_state(&mut u).is_err() {
        u.fill(f64::NAN);
    }
    Ok(u)
}

fn difference(expected: &Result<Vec<f64>, String>, got: &Result<Vec<f64>, String>, backend: Backend) -> Option<String> {
    let backend = name(backend);
    let told =
        |answer: &Result<_, String>| answer.as_ref().map_or_else(|fault| printable(fault), |_| "no fault".into());
    match (expected, got) {
        (Ok(a), Ok(b)) => first_difference(a, b)
            .map(|at| format!("cell {} is {:?} from interp, {:?} from {backend}", at + 1, a[at], b[at])),
        (Err(a), Err(b)) if a == b => None,
        _ => Some(format!("\n    interp: {}\n    {backend}: {}", told(expected), told(got))),
    }
}

impl Kind {
    /// A value for a cell that usually holds `usual`, if that is finite. An end that is not declared lies a few times
    /// as far from zero.
    fn draw(self, variable: &Variable, usual: f64, rng: &mut Rng) -> f64 {
        let usual = if usual.is_finite() { usual } else { 0.5 + rng.f64() };
        let scale = if usual == 0.0 { 1.0 } else { usual.abs().min(1e300) };
        let low = variable.lower.filter(|low| low.is_finite()).unwrap_or(-2.0 * scale);
        let high = variable.upper.filter(|high| high.is_finite()).unwrap_or(4.0 * scale);
        let value = match self {
            Kind::Usual => usual,
            Kind::Low => low,
            Kind::High => high,
            Kind::Zero => 0.0,
            Kind::Near => (usual + scale * (rng.f64() - 0.5)).clamp(f64::MIN, f64::MAX),
        };
        value.max(variable.lower.unwrap_or(value)).min(variable.upper.unwrap_or(f64::MAX))
    }
}

impl Point {
    fn draw(instance: &Instance, initial: &[f64], case: usize, rng: &mut Rng) -> Point {
        // Half of the mixed points stay near the usual values, where results are likeliest to be finite.
        let kind = |rng: &mut Rng| {
            let which = if case < UNIFORM.len() {
                case
            } else if case.is_multiple_of(2) {
                usize::MAX
            } else {
                rng.usize(..12)
            };
            UNIFORM.get(which).copied().unwrap_or(Kind::Near)
        };
        let (interface, mut u, mut inputs) = (instance.interface(), initial.to_vec(), Vec::new());
        for (number, state) in interface.states.iter().enumerate() {
            u[instance.state_range(number)].iter_mut().for_each(|x| *x = kind(rng).draw(&state.variable, *x, rng));
        }
        // A parameter may be a count or a subscript, so the first two thirds of each dozen keep the defaults.
        for (number, input) in interface.inputs.iter().enumerate().filter(|(_, input)| is_settable(&input.variable)) {
            let default = input.default.as_deref().unwrap_or_default();
            if default.is_empty() || case % 12 >= 8 {
                let usual = default.iter().copied().cycle().chain(std::iter::repeat(f64::NAN));
                let cells =
                    usual.take(instance.count(&input.variable)).map(|x| kind(rng).draw(&input.variable, x, rng));
                inputs.push((Input::new(number), cells.collect()));
            }
        }
        Point { t: if case < UNIFORM.len() { 0.0 } else { 10_f64.powi(rng.i32(0..6)) * rng.f64() }, u, inputs }
    }

    fn evaluate(&self, instance: &mut Instance) -> Result<Vec<Answer>, Error> {
        let interface = instance.interface().clone();
        self.set_inputs(instance, &interface)?;
        let mut answers = Vec::new();
        let (mut initial, mut du) = (zeros(self.u.len())?, zeros(self.u.len())?);
        let outcomes = [instance.partial_initial_state(&mut initial), instance.rhs(self.t, &self.u, &mut du)];
        for ((label, cells), outcome) in [("ic", initial), ("D", du)].into_iter().zip(outcomes) {
            for (number, state) in interface.states.iter().enumerate() {
                let block = outcome.as_ref().map(|()| cells[instance.state_range(number)].to_vec());
                answers.push((format!("{label}({})", state.variable.name), block.map_err(ToString::to_string)));
            }
        }
        let mut cells =
            interface.observed.iter().map(|one| zeros(instance.count(one))).collect::<Result<Vec<_>, _>>()?;
        let mut wanted: Vec<_> = cells.iter_mut().enumerate().map(|(index, cells)| Wanted::new(index, cells)).collect();
        instance.observe_many(self.t, &self.u, &mut wanted)?;
        for (variable, one) in interface.observed.iter().zip(wanted) {
            let cells = instance.check_status(one.status).map(|()| one.values.to_vec());
            answers.push((variable.name.clone(), cells.map_err(|fault| fault.to_string())));
        }
        Ok(answers)
    }

    /// Sets this point's inputs, and undoes those of the point before.
    fn set_inputs(&self, instance: &mut Instance, interface: &Interface) -> Result<(), Error> {
        for (number, input) in interface.inputs.iter().enumerate() {
            match input.default.as_deref() {
                Some(&[value]) => instance.fill_input(Input::new(number), value)?,
                Some(values) => instance.set_input_at(Input::new(number), values)?,
                None => {}
            }
        }
        self.inputs.iter().try_for_each(|(input, cells)| Ok(instance.set_input_at(*input, cells)?))
    }

    /// The files and arguments with which `esmc eval` computes `what` at this point.
    fn replay(&self, instance: &Instance, what: &str, backend: Backend, account: String) -> Mismatch {
        let interface = instance.interface();
        let states = interface.states.iter().enumerate();
        let blocks = states.map(|(k, state)| (state.variable.name.clone(), self.u[instance.state_range(k)].into()));
        // A point without states is at the initial state.
        let u: Map<_, _> = blocks.filter(|_| !what.starts_with("ic(")).collect();
        let t = if u.is_empty() && !self.u.is_empty() { 0.0 } else { self.t };
        let mut files = vec![("points.json".to_owned(), json!([{"t": t, "u": u}]).to_string())];
        let mut arguments = vec!["--at".to_owned(), "{}/points.json".to_owned()];
        for (input, cells) in &self.inputs {
            let (name, file) = (&interface.inputs[input.index()].variable.name, format!("input{}.json", input.index()));
            let value = if let [value] = cells[..] { format!("{value:?}") } else { format!("@{{}}/{file}") };
            files.extend((cells.len() != 1).then(|| (file, Value::from(&cells[..]).to_string())));
            arguments.extend(["--set".to_owned(), format!("{name}={value}")]);
        }
        // What events add, under names that start with `$`, cannot be asked for.
        if interface.observed.iter().any(|variable| variable.name == what) && !what.starts_with('$') {
            arguments.extend(["--observe".to_owned(), what.to_owned()]);
        }
        Mismatch { backend, account, files, arguments }
    }
}

/// The inputs named `ic(...)` carry a run's start, and are not the document's own.
fn is_settable(variable: &Variable) -> bool {
    !variable.name.starts_with("ic(")
}
