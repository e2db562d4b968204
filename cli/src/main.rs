//! The `esmc` command.

mod appends;
mod arguments;
mod circuit;
mod commands;
mod keeper;
mod progress;
mod signals;
mod terminal;

use clap::{Parser, Subcommand};
use commands::*;
use std::process::ExitCode;
use terminal::Outcome;

const EXAMPLES: &str = "\
Examples:
  esmc check model.esm                  read and verify a document
  esmc eval model.esm                   print the rates at the initial state
  esmc test model.esm                   run the document's own tests
  esmc run model.esm --span 60          integrate, and print the trajectory
  esmc gradient model.esm --of O3       rank the inputs by their effect on a result
  esmc import saprc99.def -o model.esm  convert a mechanism of KPP or MUSICA
  esmc build model.esm -o out           write out/libmodel.so and out/model.h
  cc host.c -Iout -Lout -lmodel         link a program against them

Exit status: 0 for success, 1 for a refused input or a failed test, 2 for wrong usage, 70 for a bug in esmc.";

/// Compiles earth-system models to native libraries for C and Fortran.
#[derive(Parser)]
#[command(name = "esmc", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Build(build::Build),
    Check(check::Check),
    Eval(eval::Eval),
    Test(test::Test),
    Run(run::Run),
    Gradient(gradient::Gradient),
    Import(import::Import),
    Emit(emit::Emit),
    Report(report::Report),
    Verify(verify::Verify),
    Cmake(cmake::Cmake),
}

impl Command {
    /// What the progress line says until the command says otherwise.
    fn first_phase(&self) -> &'static str {
        match self {
            Command::Check(_) => "checking",
            Command::Eval(_) => "compiling and evaluating",
            Command::Report(_) => "compiling",
            Command::Verify(_) => "compiling and comparing",
            _ => "reading",
        }
    }

    fn run(self) -> Outcome {
        match self {
            Command::Build(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Test(command) => command.run(),
            Command::Run(command) => command.run(),
            Command::Gradient(command) => command.run(),
            Command::Import(command) => command.run(),
            Command::Emit(command) => command.run(),
            Command::Report(command) => command.run(),
            Command::Verify(command) => command.run(),
            Command::Cmake(command) => command.run(),
        }
    }
}

fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq([keeper::ARGUMENT]) {
        return keeper::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let command = Arguments::parse().command;
    signals::watch();
    progress::phase(command.first_phase());
    progress::start();
    terminal::conclude(|| command.run())
}
