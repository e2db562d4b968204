//! Compares the backends on a model's initial state, rates and observed values.
//!
//! A fault is a result too: the backends must report the same one.

use super::draw::{self, CYCLE, Drawn};
use super::{Case, Difference, Verification, VerifyOptions};
use crate::messages::printable;
use crate::{Backend, Error, Point};
use esmc_circuit::first_difference;
use esmc_driver::{Lowered, Request};
use esmc_plan::{Input, Interface};
use esmc_runtime::{Instance, Wanted, zeros};
use fastrand::Rng;

/// One result at a point: its cells, or the fault that spoils them.
struct Answer {
    subject: Subject,
    cells: Result<Vec<f64>, String>,
}

/// What a result is, by its position in the interface.
#[derive(Clone, Copy)]
enum Subject {
    Initial(usize),
    Rate(usize),
    Observed(usize),
}

pub fn compare(lowered: &Lowered, options: &VerifyOptions) -> Result<Verification, Error> {
    let cases = options.cases_or(CYCLE)?;
    let mut oracle = start(lowered, Backend::Interp, options)?;
    let others = options.backends.iter().map(|&backend| start(lowered, backend, options));
    let mut others = others.collect::<Result<Vec<_>, _>>()?;
    let initial = usual_state(&mut oracle)?;

    let mut rng = Rng::with_seed(options.seed);
    let mut faulted = 0;
    for number in 0..cases {
        let drawn = draw::point(&oracle, &initial, number, &mut rng);
        let expected = answers(&mut oracle, &drawn)?;
        faulted += u32::from(expected.iter().any(|answer| answer.cells.is_err()));
        for (&backend, instance) in options.backends.iter().zip(&mut others) {
            for (expected, got) in expected.iter().zip(answers(instance, &drawn)?) {
                let Some(how) = difference(expected, &got, backend) else { continue };
                let what = printable(&got.subject.name(oracle.interface()));
                let account = format!("  point {}, t = {:?}\n  {what}: {how}", number + 1, drawn.t);
                let case = replay(&oracle, drawn, got.subject);
                return Ok(Verification::Differed(Difference { backend, account, case }));
            }
        }
    }
    Ok(Verification::Agreed { cases, faulted })
}

fn start(lowered: &Lowered, backend: Backend, options: &VerifyOptions) -> Result<Instance, Error> {
    let request = Request { fast_math: options.fast_math && backend != Backend::Interp, ..Request::default() };
    let mut instance = esmc_driver::compile(&lowered.tape, backend, &request)?.instance()?;
    instance.set_threads(options.threads)?;
    Ok(instance)
}

/// The initial state, with NaN wherever there is none.
fn usual_state(instance: &mut Instance) -> Result<Vec<f64>, Error> {
    let mut u = zeros(instance.state_count())?;
    if instance.partial_initial_state(&mut u).is_err() {
        u.fill(f64::NAN);
    }
    Ok(u)
}

/// Every result of one instance at a point, in an order that all instances share.
fn answers(instance: &mut Instance, drawn: &Drawn) -> Result<Vec<Answer>, Error> {
    let interface = instance.interface().clone();
    set_inputs(instance, &interface, drawn)?;
    let mut answers = Vec::new();
    let mut add_blocks = |instance: &Instance, subject: fn(usize) -> Subject, flat: Result<&[f64], String>| {
        for state in 0..interface.states.len() {
            let cells = flat.clone().map(|flat| flat[instance.state_range(state)].to_vec());
            answers.push(Answer { subject: subject(state), cells });
        }
    };

    let mut flat = zeros(drawn.u.len())?;
    let outcome = instance.partial_initial_state(&mut flat).map_err(|fault| fault.to_string());
    add_blocks(instance, Subject::Initial, outcome.map(|()| &flat[..]));
    flat.fill(0.0);
    let outcome = instance.rhs(drawn.t, &drawn.u, &mut flat).map_err(|fault| fault.to_string());
    add_blocks(instance, Subject::Rate, outcome.map(|()| &flat[..]));

    let room = interface.observed.iter().map(|variable| zeros(instance.count(variable)));
    let mut room = room.collect::<Result<Vec<_>, _>>()?;
    let mut wanted: Vec<_> = room.iter_mut().enumerate().map(|(index, cells)| Wanted::new(index, cells)).collect();
    instance.observe_many(drawn.t, &drawn.u, &mut wanted)?;
    for (index, one) in wanted.into_iter().enumerate() {
        let cells = instance.check_status(one.status).map(|()| one.values.to_vec());
        answers.push(Answer { subject: Subject::Observed(index), cells: cells.map_err(|fault| fault.to_string()) });
    }
    Ok(answers)
}

/// Sets a point's inputs, and undoes those of the point before.
fn set_inputs(instance: &mut Instance, interface: &Interface, drawn: &Drawn) -> Result<(), Error> {
    for (position, input) in interface.inputs.iter().enumerate() {
        match input.default.as_deref() {
            Some(&[value]) => instance.fill_input(Input::new(position), value)?,
            Some(values) => instance.set_input_at(Input::new(position), values)?,
            None => {}
        }
    }
    for (input, cells) in &drawn.inputs {
        instance.set_input_at(*input, cells)?;
    }
    Ok(())
}

/// How a backend's answer differs from the interpreter's, if it does.
fn difference(expected: &Answer, got: &Answer, backend: Backend) -> Option<String> {
    let backend = backend.name();
    let fault = |answer: &Answer| answer.cells.as_ref().map_or_else(|fault| printable(fault), |_| "no fault".into());
    match (&expected.cells, &got.cells) {
        (Ok(a), Ok(b)) => first_difference(a, b)
            .map(|at| format!("cell {} is {:?} from interp, {:?} from {backend}", at + 1, a[at], b[at])),
        (Err(a), Err(b)) if a == b => None,
        _ => Some(format!("\n    interp: {}\n    {backend}: {}", fault(expected), fault(got))),
    }
}

/// What makes an evaluation compute one result at a point.
fn replay(instance: &Instance, drawn: Drawn, subject: Subject) -> Case {
    let interface = instance.interface();
    let block = |(position, state): (usize, &esmc_plan::State)| {
        (state.variable.name.clone(), drawn.u[instance.state_range(position)].into())
    };
    let point = match subject {
        Subject::Initial(_) => Point::default(),
        _ => Point { t: drawn.t, states: interface.states.iter().enumerate().map(block).collect() },
    };
    let setting =
        |(input, cells): (Input, Vec<f64>)| (interface.inputs[input.index()].variable.name.clone(), cells.into());
    let observed = match subject {
        Subject::Observed(index) if !interface.observed[index].is_internal() => Some(subject.name(interface)),
        _ => None,
    };
    Case::Point { point, settings: drawn.inputs.into_iter().map(setting).collect(), observed }
}

impl Subject {
    fn name(self, interface: &Interface) -> String {
        match self {
            Subject::Initial(state) => format!("ic({})", interface.states[state].variable.name),
            Subject::Rate(state) => format!("D({})", interface.states[state].variable.name),
            Subject::Observed(index) => interface.observed[index].name.clone(),
        }
    }
}
