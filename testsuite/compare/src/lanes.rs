//! The lane integrator gives a cell the same bits on any backend, at any width, on any threads and beside any cells.

use crate::backends::Native;
use crate::cells::share;
use crate::{Compared, bits, refusal};
use esmc_driver::{Backend, Log, Lowered, Request, Sizing};
use esmc_plan::Input;
use esmc_plan::lanes::Method;
use esmc_runtime::lanes::{Inputs, Outcome};
use esmc_runtime::{Error, OwnThreads};
use fastrand::Rng;

/// How many cells differ. The interpreter integrates each once, and the other backend many copies in any order.
const KINDS: usize = 3;

/// A random model may need any number of steps, and the interpreter is slow.
const MOST_ATTEMPTS: i64 = 25;

/// What must not change a cell's bits.
struct Way {
    backend: Backend,
    request: Request,
    width: usize,
    threads: usize,
    /// The kind of each cell.
    kinds: Vec<usize>,
}

/// How the integration of one cell ended.
#[derive(Clone, Debug, PartialEq)]
struct End {
    state: Vec<Option<u64>>,
    outcome: Outcome,
    attempts: u32,
    next_step: u64,
}

struct Given(Vec<Vec<f64>>);

impl Inputs for Given {
    fn values(&self, input: Input) -> Option<&[f64]> {
        Some(&self.0[input.index()])
    }
}

/// Integrates a few cells on the interpreter, and many of the same in another way.
pub fn compare(lowered: &Lowered, native: Option<Native>, seed: u64) -> Compared {
    let plain = Way {
        backend: Backend::Interp,
        request: Request::default(),
        width: 1,
        threads: 1,
        kinds: (0..KINDS).collect(),
    };
    let expected = integrate(lowered, &plain, seed)?;

    let mut rng = Rng::with_seed(!seed);
    let choices = native.unwrap_or(Native::Jit).choices(seed);
    let other = Way {
        backend: native.map_or(Backend::Interp, Native::backend),
        request: Request {
            tuning: choices.options.tuning,
            vectors: Some(choices.options.target),
            ..Request::default()
        },
        width: 1 << rng.usize(..5),
        threads: choices.threads,
        kinds: (0..rng.usize(1..if native.is_some() { 70 } else { 6 })).map(|_| rng.usize(..KINDS)).collect(),
    };
    let found = integrate(lowered, &other, seed).expect("only one way is refused");
    for (cell, (found, &kind)) in found.iter().zip(&other.kinds).enumerate() {
        assert_eq!(*found, expected[kind], "cell {cell} of {}, in {} lanes", other.kinds.len(), other.width);
    }
    // A cell that fails keeps the state that it came with, which shows little.
    Ok(found.iter().filter(|end| end.outcome == Outcome::Done).map(|end| end.state.len()).sum())
}

/// The seed decides all that may change the result: the layout, the method, and each kind's inputs and state.
fn integrate(lowered: &Lowered, way: &Way, seed: u64) -> Result<Vec<End>, String> {
    let mut rng = Rng::with_seed(seed);
    let adjust = |stiff: &mut esmc_stiff::Request| {
        stiff.width = way.width;
        [stiff.inline_limit, stiff.unroll_limit] = [[usize::MAX; 2], [0, usize::MAX], [0, 0]][rng.usize(..3)];
    };
    let request = Request { sizing: Sizing::Cells { sets: Vec::new(), inputs: Vec::new() }, ..way.request.clone() };
    let made = esmc_driver::integrator(lowered, &request, adjust, &mut Log::default()).map_err(refusal)?;
    let code = esmc_driver::compile_completed(made.tape, way.backend, &made.request).map_err(refusal)?;
    let mut integrator = esmc_driver::lane_integrator(code, made.lanes).unwrap();
    integrator.set_cells(way.kinds.len()).unwrap();
    integrator.set_tolerances(None, 1e-2, 1e-3).unwrap();
    integrator.set_most_attempts(MOST_ATTEMPTS).unwrap();
    integrator.set_method([None, Some(Method::Rodas3), Some(Method::Rodas4)][rng.usize(..3)]);

    let mut for_each_cell = |elements: usize| {
        let by_kind: Vec<[f64; KINDS]> = (0..elements).map(|_| [(); KINDS].map(|()| 0.2 + 2.0 * rng.f64())).collect();
        by_kind.iter().flat_map(|element| way.kinds.iter().map(|&kind| element[kind])).collect::<Vec<f64>>()
    };
    let one = &lowered.tape.interface;
    let inputs = Given(one.inputs.iter().map(|input| for_each_cell(input.variable.count(&[]))).collect());
    let mut u = for_each_cell(one.unknowns());

    // The second call starts with the steps that the first has left.
    let mut threads = OwnThreads::new(way.threads).unwrap();
    for span in [[0.0, 0.01], [0.01, 0.05]] {
        let outcome = integrator.integrate(span, &mut u, &inputs, threads.lend());
        assert!(!matches!(outcome, Err(Error::Bug(_) | Error::Invalid(_))), "{outcome:?}");
    }
    let ends = integrator.records().enumerate().map(|(cell, record)| End {
        state: bits(&share(&u, cell, way.kinds.len())),
        outcome: record.outcome,
        attempts: record.attempts,
        next_step: record.next_step.to_bits(),
    });
    Ok(ends.collect())
}
