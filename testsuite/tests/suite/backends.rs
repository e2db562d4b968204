//! Running a tape on a native backend, with the scheduler's choices drawn from a seed.

use esmc_loops::{Options, Schedule, Target, Tuning};
use esmc_runtime::{Code, Engine, Instance};
use esmc_tape::Tape;
use esmc_tape::passes::{faults, optimise};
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
    SharedObject,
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
            Native::SharedObject => shared_object(tape, options, esmc::Backend::Llvm),
            #[cfg(feature = "mlir")]
            Native::Mlir => shared_object(tape, options, esmc::Backend::Mlir),
        }
    }
}

pub fn scheduled(tape: &Tape, options: &Options) -> Schedule {
    esmc_loops::schedule(esmc_loops::hoist(&esmc_tape::passes::expand(&optimise(&faults(tape)))), options).unwrap()
}

fn jit(tape: &Tape, options: &Options) -> Instance {
    let (mut program, interface) = (scheduled(tape, options).program, Arc::new(faults(tape).interface));
    let code = esmc_jit::compile(&program).unwrap_or_else(|error| panic!("{error}"));
    // Threads share only the kernels that take long.
    for step in program.plan.entries.iter_mut().flat_map(|entry| &mut entry.steps) {
        if let esmc_plan::Step::Kernel(kernel) = step {
            kernel.work = (1 << 40).into();
        }
    }
    // SAFETY: the functions were compiled from this plan for this CPU, and live as long as `code`.
    let code = unsafe { Code::new(interface.clone(), program.plan, code.functions().to_vec(), Box::new(code)) };
    let engine: Box<dyn Engine> = Box::new(esmc_runtime::Native::new(code).unwrap());
    Instance::new(interface, engine).unwrap()
}

fn shared_object(tape: &Tape, choices: Options, backend: esmc::Backend) -> Instance {
    let mut options = esmc::CompileOptions::default();
    (options.backend, options.tuning, options.vectors) = (backend, choices.tuning, Some(choices.target));
    let compiled = esmc::Model::from_tape(tape.clone()).compile(&options).unwrap_or_else(|error| panic!("{error}"));
    compiled.instance().unwrap().into_raw()
}
