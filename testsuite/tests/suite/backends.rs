//! Running a tape on a native backend, with the scheduler's choices drawn from a seed.

use esmc_loops::{Options, Schedule, Target, Tuning};
use esmc_runtime::{Code, Instance, Native};
use esmc_tape::Tape;
use esmc_tape::passes::{faults, optimise};
use esmc_testsuite::{Transcript, transcript};
use fastrand::Rng;
use std::sync::Arc;

/// Everything that results must not depend on.
#[derive(Debug)]
pub struct Choices {
    pub options: Options,
    pub threads: usize,
}

impl Choices {
    /// Any vector width, and thresholds so low that small arrays are blocked, rolled, outlined and streamed.
    pub fn random(seed: u64, most: Target) -> Choices {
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
            stream_bytes: pick(&[0, 24 << 20]),
            ..Tuning::default()
        };
        Choices { options: Options { tuning, ..Options::new(target) }, threads: pick(&[1, 1, 2, 3]) as usize }
    }
}

pub fn scheduled(tape: &Tape, options: &Options) -> Schedule {
    esmc_loops::schedule(&optimise(&faults(tape)), options).unwrap()
}

/// What the JIT answers.
pub fn jitted(tape: &Tape, seed: u64) -> Transcript {
    let (choices, interface) = (Choices::random(seed, esmc_jit::target()), Arc::new(faults(tape).interface));
    let mut program = scheduled(tape, &choices.options).program;
    let code = esmc_jit::compile(&program).unwrap_or_else(|error| panic!("{error}"));
    // Threads share only the kernels that take long.
    for step in program.plan.entries.iter_mut().flat_map(|entry| &mut entry.steps) {
        if let esmc_plan::Step::Kernel(kernel) = step {
            kernel.work = (1 << 40).into();
        }
    }
    // SAFETY: the functions were compiled from this plan for this CPU, and live as long as `code`.
    let code = unsafe { Code::new(interface.clone(), program.plan, code.functions().to_vec(), Box::new(code)) };
    let mut instance = Instance::new(interface, Native::new(code).unwrap()).unwrap();
    instance.set_threads(choices.threads).unwrap();
    transcript(&mut instance, seed)
}
