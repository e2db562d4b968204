//! Running a tape on a native backend, with the scheduler's choices drawn from a seed.

use crate::prepared;
use esmc_driver::{Log, Request, passes};
use esmc_loops::{Options, Schedule, Target, Tuning};
use esmc_runtime::{Code, Instance};
use esmc_tape::Tape;
use fastrand::Rng;
use std::sync::Arc;

/// Everything that results must not depend on.
#[derive(Debug)]
pub struct Choices {
    pub options: Options,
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
#[derive(Clone, Copy, PartialEq)]
pub enum Native {
    Jit,
    Llvm,
    #[cfg(feature = "mlir")]
    Mlir,
}

impl Native {
    pub fn choices(self, seed: u64) -> Choices {
        let widest = Target { max_lanes: 32, ..esmc_jit::target() };
        Choices::random(seed, if self == Native::Jit { esmc_jit::target() } else { widest })
    }

    pub fn instance(self, tape: &Tape, seed: u64) -> Instance {
        let Choices { options, threads } = self.choices(seed);
        let mut instance = self.compiled(tape, options);
        instance.set_threads(threads).unwrap();
        instance
    }

    pub fn compiled(self, tape: &Tape, options: Options) -> Instance {
        match self {
            Native::Jit => jit(tape, &options),
            Native::Llvm => by_the_driver(tape, options, esmc::Backend::Llvm),
            #[cfg(feature = "mlir")]
            Native::Mlir => by_the_driver(tape, options, esmc::Backend::Mlir),
        }
    }
}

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

fn by_the_driver(tape: &Tape, options: Options, backend: esmc::Backend) -> Instance {
    let code = esmc_driver::compile(tape, backend, &request(&options));
    code.and_then(|code| code.instance()).unwrap_or_else(|error| panic!("{error}"))
}
