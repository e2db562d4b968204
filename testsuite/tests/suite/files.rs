//! The tapes in `tapes/`: what they answer, and how few loops they become.
//!
//! After a change of the scheduler, `INSTA_UPDATE=always cargo test -p esmc-testsuite files` writes the snapshots again.

use crate::backends::{Native, scheduled};
use crate::interpreted;
use esmc_loops::ir::{Inst, Program};
use esmc_loops::{Options, Target};
use esmc_plan::Step;
use esmc_tape::Tape;
use esmc_testsuite::transcript;

fn loops(block: &[Inst]) -> usize {
    let within = |inst: &Inst| match inst {
        Inst::Loop { body, .. } => 1 + loops(body),
        Inst::If { arms, .. } => loops(&arms[0]) + loops(&arms[1]),
        _ => 0,
    };
    block.iter().map(within).sum()
}

/// The kernels, the stages and the loops of some steps.
pub fn count(program: &Program, steps: &[Step]) -> (usize, usize, usize) {
    let kernels: Vec<_> =
        steps.iter().filter_map(|step| if let Step::Kernel(kernel) = step { Some(kernel) } else { None }).collect();
    let bodies: Vec<_> = kernels
        .iter()
        .flat_map(|kernel| &kernel.stages)
        .map(|stage| &program.functions[stage.function.index()])
        .collect();
    (kernels.len(), bodies.len(), bodies.iter().map(|body| loops(&body.block)).sum())
}

#[test]
fn each_tape_file_matches_its_snapshot() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tapes");
    let paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|ending| ending == "tape")).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let tape: Tape =
            std::fs::read_to_string(&path).unwrap().parse().unwrap_or_else(|error| panic!("{name}:{error}"));
        let answers = interpreted(&tape, 0);
        assert_eq!(answers.difference(&transcript(&mut Native::Jit.instance(&tape, 0), 0)), None, "{name}");
        let mut options =
            Options::new(Target { vector_bytes: 32, max_lanes: 16, registers: 16, cache_bytes: Target::TYPICAL_CACHE });
        options.tuning.fuse_cells = 256;
        let program = scheduled(&tape, &options).program;
        let calls = tape
            .interface
            .entries
            .iter()
            .map(|entry| entry.call.name())
            .zip(program.plan.entries.iter().map(|entry| &entry.steps));
        let sections = [("const", &program.plan.constant), ("segment", &program.plan.segment)].into_iter().chain(calls);
        let line = |(section, steps): (&str, &Vec<Step>)| {
            let (kernels, stages, loops) = count(&program, steps);
            format!("{section}: kernels {kernels}, stages {stages}, loops {loops}\n")
        };
        let snapshot = format!("{}\n{answers}", sections.map(line).collect::<String>());
        insta::with_settings!({snapshot_path => &folder, prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, snapshot);
        });
    }
}
