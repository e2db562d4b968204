//! The MLIR backend, or the way to get it in a build without the feature `mlir`.

use crate::Error;
use esmc_llvm::Machine;
use esmc_loops::ir::Program;

#[cfg(feature = "mlir")]
pub fn text(program: &Program) -> Result<String, Error> {
    Ok(esmc_mlir::text(program)?)
}

#[cfg(feature = "mlir")]
pub fn objects(machine: &Machine, program: &Program, prefix: &str) -> Result<Vec<Vec<u8>>, Error> {
    Ok(machine.objects_through(&esmc_mlir::Mlir, program, prefix)?)
}

#[cfg(not(feature = "mlir"))]
pub fn text(_: &Program) -> Result<String, Error> {
    Err(missing())
}

#[cfg(not(feature = "mlir"))]
pub fn objects(_: &Machine, _: &Program, _: &str) -> Result<Vec<Vec<u8>>, Error> {
    Err(missing())
}

#[cfg(not(feature = "mlir"))]
fn missing() -> Error {
    let finding = esmc_source::Diagnostic::unsupported("no_mlir", "this esmc was built without MLIR");
    finding.advise("in a checkout, run `scripts/setup` and then `cargo build --release --features mlir`").into()
}
