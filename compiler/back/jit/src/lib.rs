//! The Cranelift backend: from loops to code in this process, with no linker.
//!
//! It translates one operation at a time and decides nothing about loops, lanes or memory. A vector has two lanes.
//! Two binary32 lanes lie in the low half of an `f32x4`, whose high half holds anything and never meets memory.

mod arithmetic;
mod error;
mod function;
mod link;
mod memory;
mod symbols;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use esmc_loops::Target;
use esmc_loops::ir::Program;

pub use error::Error;
pub use link::Code;
pub use symbols::{Symbol, all as imports};

/// What the scheduler needs to know of this backend.
pub fn target() -> Target {
    let registers = if cfg!(target_arch = "aarch64") { 32 } else { 16 };
    Target { vector_bytes: 16, max_lanes: 2, registers, cache_bytes: Target::TYPICAL_CACHE }
}

/// Compiles a program for this CPU.
pub fn compile(program: &Program) -> Result<Code, Error> {
    Code::new(checked(program)?, &host(true)?)
}

/// Compiles a program as for the oldest CPU of this architecture, which has no fused multiply-add.
pub fn compile_for_baseline(program: &Program) -> Result<Code, Error> {
    Code::new(checked(program)?, &host(false)?)
}

/// The program as Cranelift IR.
pub fn clif_text(program: &Program) -> Result<String, Error> {
    let isa = host(true)?;
    let bodies = checked(program)?.functions.iter();
    let texts = bodies.map(|body| format!("{}{}", body.comment(";"), function::translate(body, &*isa).display()));
    Ok(texts.collect::<Vec<_>>().join("\n"))
}

fn checked(program: &Program) -> Result<&Program, Error> {
    if cfg!(debug_assertions) {
        program.verify().map_err(Error)?;
    }
    match program.functions.iter().find(|body| body.kinds.iter().any(|kind| kind.lanes > target().max_lanes)) {
        Some(body) => Err(Error(format!("{} was scheduled for wider vectors", body.name))),
        None => Ok(program),
    }
}

fn host(with_extensions: bool) -> Result<OwnedTargetIsa, Error> {
    let mut flags = settings::builder();
    for (name, value) in [
        // The scheduler has numbered, hoisted and ordered the operations; the optimiser would only undo the order.
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
        // The functions that it calls may lie anywhere in the address space.
        ("use_colocated_libcalls", "false"),
        ("is_pic", "false"),
    ] {
        flags.set(name, value).map_err(Error::debug)?;
    }
    let isa: isa::Builder = cranelift_native::builder_with_options(with_extensions).map_err(Error::debug)?;
    isa.finish(settings::Flags::new(flags)).map_err(Error::debug)
}
