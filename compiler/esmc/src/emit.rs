//! Prints a model as it is at one stage of its compilation.

use crate::error::bug;
use crate::pipeline::{self, Timings};
use crate::{BuildOptions, Error, Model, build, mlir};

/// A stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The tape after its passes.
    Tape,
    /// The loops that LLVM gets.
    Loops,
    /// Cranelift IR.
    Clif,
    /// LLVM IR.
    Llvm,
    /// Assembly.
    Asm,
    /// The loops in MLIR's standard dialects.
    Mlir,
    /// The tape as StableHLO.
    Stablehlo,
}

impl Form {
    /// Each form under its name on the command line.
    pub const ALL: &[(&str, Form)] = &[
        ("tape", Form::Tape),
        ("loops", Form::Loops),
        ("clif", Form::Clif),
        ("llvm", Form::Llvm),
        ("asm", Form::Asm),
        ("mlir", Form::Mlir),
        ("stablehlo", Form::Stablehlo),
    ];
}

/// The text of a stage, for the most demanding of the CPUs that `options` names.
pub fn emit(model: &Model, form: Form, options: &BuildOptions) -> Result<String, Error> {
    let (machine, mut passes) = (&build::machines(options)?[0], options.passes());
    if form == Form::Stablehlo {
        passes.derivatives = esmc_derive::Wanted { products: options.derivatives, ..Default::default() };
    }
    let tape = pipeline::prepare(&model.shaped(options)?.model, &passes, &mut Timings::default())?;
    let program = |target| pipeline::schedule(&tape, target, &passes, &mut Timings::default()).map(|done| done.program);
    Ok(match form {
        Form::Tape => tape.to_string(),
        Form::Loops => program(machine.target())?.to_string(),
        Form::Clif => esmc_jit::clif_text(&program(esmc_jit::target())?).map_err(bug)?,
        Form::Llvm => machine.llvm_text(&program(machine.target())?)?,
        Form::Asm => machine.assembly(&program(machine.target())?)?,
        Form::Mlir => mlir::text(&program(machine.target())?)?,
        Form::Stablehlo => esmc_stablehlo::emit(&tape)
            .map_err(|diagnostics| esmc_source::Report { sources: Default::default(), diagnostics })?,
    })
}
