//! Running a tape on a native backend, with the scheduler's choices drawn from a seed.

use crate::{Compared, interpreted, prepared};
use esmc_driver::{Backend, Log, Request, passes};
use esmc_loops::{Options, Schedule, Target, Tuning};
use esmc_runtime::{Code, Instance};
use esmc_tape::Tape;
use esmc_testsuite::transcript;
use fastrand::Rng;
use std::sync::Arc;

/// Everything that results must not depend on.
#[derive(Debug)]
pub struct Choices {
    /// The vectors, and the thresholds of the scheduler.
    pub options: Options,
    /// How many threads share the work.
    pub threads: usize,
}

impl Choices {
    /// Any vector width, and thresholds so low that small arrays are blocked, rolled, outlined and aligned.
    fn random(seed: u64, most: Target) -> Choices {
        let mut rng = Rng::with_seed(!seed);
        let mut pick = |choices: &[i64]| choices[rng.usize(..choices.len())];
        let target = Target {
            vector_bytes: pick(&[16, 32, 64]) as usize,
            max_lanes: most.max_lanes.min(pick(&[1, 2, 4, 8, 16, 32]) as usize),
            registers: pick(&[4, 16, 32]) as usize,
            ..most
        };
        let tuning = Tuning {
            recompute_cost: pick(&[-1, 0, 2, 2, 30]),
            fuse_cells: pick(&[1, 1, 1, 4096]),
            row_cells: pick(&[1, 2, 4, 16]),
            block_bytes: pick(&[64, 512, 4096, 256 << 10]),
            part_size: pick(&[4, 12, 40, 500, 500]) as usize,
            branch_cost: pick(&[0, 3, 24]),
            aligned_vectors: pick(&[1, 1, 12]),
            prefetch_bytes: pick(&[0, 1 << 40]),
            ..Tuning::default()
        };
        Choices { options: Options { tuning, ..Options::new(target) }, threads: pick(&[1, 1, 2, 3]) as usize }
    }
}

/// A native backend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Native {
    /// Cranelift.
    Jit,
    /// LLVM, in this process.
    Llvm,
    /// MLIR, and then LLVM.
    #[cfg(feature = "mlir")]
    Mlir,
}

impl Native {
    /// The choices of a seed, within what this backend can do.
    pub fn choices(self, seed: u64) -> Choices {
        let widest = Target { max_lanes: 32, ..esmc_jit::target() };
        Choices::random(seed, if self == Native::Jit { esmc_jit::target() } else { widest })
    }

    /// An instance with the choices of a seed.
    pub fn instance(self, tape: &Tape, seed: u64) -> Instance {
        let Choices { options, threads } = self.choices(seed);
        let mut instance = self.compiled(tape, options);
        instance.set_threads(threads).unwrap();
        instance
    }

    /// An instance on one thread.
    pub fn compiled(self, tape: &Tape, options: Options) -> Instance {
        if self == Native::Jit { jit(tape, &options) } else { by_the_driver(tape, options, self.backend()) }
    }

    /// What the driver calls it.
    pub fn backend(self) -> Backend {
        match self {
            Native::Jit => Backend::Jit,
            Native::Llvm => Backend::Llvm,
            #[cfg(feature = "mlir")]
            Native::Mlir => Backend::Mlir,
        }
    }
}

/// The JIT for one seed in three, and else none, which stands for the interpreter.
pub fn sometimes_native(seed: u64) -> Option<Native> {
    seed.is_multiple_of(3).then_some(Native::Jit)
}

/// An instance of an adapted tape on a native backend, or on the interpreter.
pub fn instance_on(backend: Option<Native>, tape: Tape, seed: u64) -> Instance {
    match backend {
        Some(native) => native.instance(&tape, seed),
        None => esmc_interp::instance(tape).unwrap(),
    }
}

/// Holds all that a backend answers, faults included, to the interpreter's answers.
pub fn compare(tape: &Tape, backend: Native, seed: u64) -> Compared {
    let expected = interpreted(tape, seed);
    if let Some(difference) = expected.difference(&transcript(&mut backend.instance(tape, seed), seed)) {
        panic!("{difference}");
    }
    Ok(expected.numbers().filter(|x| x.is_finite()).count())
}

/// The loops of a frontend's tape.
pub fn scheduled(tape: &Tape, options: &Options) -> Schedule {
    let request = request(options);
    let schedule = passes::schedule(&prepared(tape, &request), options.target.clone(), &request, &mut Log::default());
    schedule.unwrap_or_else(|error| panic!("{error}"))
}

fn request(options: &Options) -> Request {
    Request { tuning: options.tuning.clone(), vectors: Some(options.target.clone()), ..Request::default() }
}

fn jit(tape: &Tape, options: &Options) -> Instance {
    let mut program = scheduled(tape, options).program;
    let interface = Arc::new(prepared(tape, &Request::default()).interface);
    let code = esmc_jit::compile(&program).unwrap_or_else(|error| panic!("{error}"));
    // Threads share only the kernels that take long.
    for step in program.plan.entries.iter_mut().flat_map(|entry| &mut entry.steps) {
        if let esmc_plan::Step::Kernel(kernel) = step {
            kernel.work = (1 << 40).into();
        }
    }
    // SAFETY: the functions were compiled from this plan for this CPU, and live as long as `code`.
    let code = unsafe { Code::new(interface, program.plan, code.functions().to_vec(), Box::new(code)) };
    Instance::native(code).unwrap()
}

fn by_the_driver(tape: &Tape, options: Options, backend: Backend) -> Instance {
    let code = esmc_driver::compile(tape, backend, &request(&options));
    code.and_then(|code| code.instance()).unwrap_or_else(|error| panic!("{error}"))
}
