//! The CPUs that a library is for, and its object code for each.

use crate::{BuildOptions, Error, Log, Request, mlir, passes};
use esmc_link::Variant;
use esmc_llvm::Machine;
use esmc_tape::Tape;

/// The way from loops to LLVM IR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Direct,
    ThroughMlir,
}

/// One machine for each CPU that was asked for, the most demanding first. There is at least one.
pub fn machines(options: &BuildOptions) -> Result<Vec<Machine>, Error> {
    let triple = options.target.as_deref();
    if options.cpus.is_empty() {
        return Ok(vec![Machine::new(triple, None)?]);
    }
    let machines = options.cpus.iter().map(|cpu| Machine::new(triple, Some(cpu)));
    let mut machines = machines.collect::<Result<Vec<_>, _>>()?;
    machines.sort_by_key(|machine| std::cmp::Reverse(machine.features().len()));
    // Of two with the same instructions, the second could never be chosen.
    machines.dedup_by_key(|machine| machine.features());
    Ok(machines)
}

/// The machine that `emit` and `report` speak of.
pub fn most_demanding(options: &BuildOptions) -> Result<Machine, Error> {
    Ok(machines(options)?.swap_remove(0))
}

/// Schedules and compiles a completed tape for each machine. Its functions' names start with `symbols`.
pub fn variants(
    tape: &Tape,
    machines: &[Machine],
    request: &Request,
    route: Route,
    symbols: &str,
) -> Result<Vec<Variant>, Error> {
    let mut variants = Vec::new();
    for (number, machine) in machines.iter().enumerate() {
        let program = passes::schedule(tape, machine.target(), request, &mut Log::default())?.program;
        let prefix = format!("{symbols}_cpu{number}_");
        let objects = match route {
            Route::Direct => machine.objects(&program, &prefix)?,
            Route::ThroughMlir => mlir::objects(machine, &program, &prefix)?,
        };
        variants.push(Variant {
            cpu: machine.cpu().to_owned(),
            features: machine.features().to_vec(),
            objects,
            table: esmc_llvm::table_symbol(&prefix),
            functions: program.functions.len(),
            plan: program.plan,
        });
    }
    Ok(variants)
}
