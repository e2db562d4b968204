//! The program behind `scripts/compare`.

use clap::Parser;
use esmc_compare::backends::Native::{self, Jit, Llvm};
use esmc_compare::{Check, Source, Tally, Trial};
use std::process::ExitCode;

/// Each trial, and one in how many seeds it takes. The dearer a trial, the fewer.
const TRIALS: &[(Check, Source, Native, u64)] = &[
    (Check::Backends, Source::Models, Jit, 1),
    (Check::Backends, Source::Models, Llvm, 20),
    (Check::Backends, Source::Tapes, Jit, 20),
    (Check::Backends, Source::Tapes, Llvm, 400),
    (Check::Derivatives, Source::Models, Jit, 100),
    (Check::Derivatives, Source::Models, Llvm, 2000),
    (Check::Derivatives, Source::Tapes, Jit, 400),
    (Check::Tiles, Source::Models, Jit, 50),
    (Check::Tiles, Source::Models, Llvm, 1000),
    (Check::Tiles, Source::Tapes, Jit, 200),
    (Check::TileDerivatives, Source::Models, Jit, 200),
    (Check::TileDerivatives, Source::Tapes, Jit, 500),
    (Check::Cells, Source::Models, Jit, 50),
    (Check::Cells, Source::Models, Llvm, 1000),
    (Check::Cells, Source::Tapes, Jit, 200),
    (Check::CellDerivatives, Source::Models, Jit, 200),
    (Check::CellDerivatives, Source::Tapes, Jit, 500),
    (Check::Lanes, Source::Models, Jit, 100),
    (Check::Lanes, Source::Models, Llvm, 2000),
];

/// Draws random models and tapes, compares every way of running them with the interpreter, and shrinks what differs.
#[derive(Parser)]
struct Arguments {
    /// How many seeds. The JIT takes a model for each, and dearer comparisons take some of them.
    #[arg(default_value_t = 2000)]
    count: u64,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Only these comparisons.
    #[arg(long, value_delimiter = ',')]
    check: Vec<Check>,
    /// Only models, or only tapes.
    #[arg(long)]
    source: Option<Source>,
    /// Only this backend.
    #[arg(long, value_parser = ["jit", "llvm"])]
    backend: Option<String>,
    /// Gives every seed to every comparison.
    #[arg(long)]
    every: bool,
    /// Prints each seed before it runs, to find one that crashes, and why cases were passed over.
    #[arg(long)]
    verbose: bool,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut differences = 0;
    for &(check, source, backend, stride) in TRIALS {
        let is_chosen = (arguments.check.is_empty() || arguments.check.contains(&check))
            && arguments.source.is_none_or(|only| only == source)
            && arguments.backend.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(&format!("{backend:?}")));
        if is_chosen {
            let trial = Trial { check, source, backend: Some(backend) };
            differences += run(trial, if arguments.every { 1 } else { stride }, &arguments);
        }
    }
    println!("{differences} differences");
    ExitCode::from(u8::from(differences > 0))
}

/// Prints each difference, with the first one shrunk, and then the tally. Gives the number of differences.
fn run(trial: Trial, stride: u64, arguments: &Arguments) -> usize {
    let mut tally = Tally::default();
    let mut differences = 0;
    for seed in (arguments.from..).take(arguments.count as usize).filter(|seed| seed.is_multiple_of(stride)) {
        if arguments.verbose {
            eprintln!("seed {seed}");
        }
        let Err(difference) = trial.run(seed, &mut tally) else { continue };
        println!("{difference}");
        if differences == 0 {
            println!("{}", difference.shrunk());
        }
        differences += 1;
    }
    if arguments.verbose {
        tally.passed_over.iter().for_each(|why| eprintln!("passed over: {why}"));
    }

    let traits = tally.traits().filter(|&(_, count)| count > 0).map(|(name, count)| format!(", {count} with {name}"));
    let Trial { check, source, backend } = trial;
    println!(
        "{check:?} of {source:?} on {}: {} cases{}; {} numbers; {} passed over; {differences} differences",
        backend.map_or("the interpreter".into(), |backend| format!("{backend:?}")),
        tally.cases,
        traits.collect::<String>(),
        tally.numbers,
        tally.passed_over.len(),
    );
    differences
}
