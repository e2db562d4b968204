//! Prints a model as it is at one stage of its compilation.

use crate::error::bug;
use crate::lowered::Source;
use crate::machines::most_demanding;
use crate::shown::shown;
use crate::{BuildOptions, Error, Log, Lowered, mlir, passes};
use esmc_derive::Wanted;
use esmc_source::{Diagnostic, Report};

/// A stage of compilation, as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// The flat model, as equations. It shows what the couplings made.
    Model,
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

/// The text of a stage. A stage that depends on the CPU is for the most demanding that `options` names.
pub fn emit(lowered: &Lowered, form: Form, options: &BuildOptions) -> Result<String, Error> {
    let mut request = lowered.library_request(options)?;
    if form == Form::Stablehlo {
        // A module has the two products, and none of the other derivatives.
        request.derivatives = Wanted { products: request.derivatives.products, ..Wanted::default() };
    }
    if form == Form::Model {
        return equations(lowered);
    }
    let tape = shown(lowered, options, &mut request, &mut Log::default())?;
    let loops = |target| Ok::<_, Error>(passes::schedule(&tape, target, &request, &mut Log::default())?.program);
    match form {
        Form::Model | Form::Tape => Ok(tape.to_string()),
        Form::Stablehlo => {
            let hoisted = passes::for_whole_arrays(&tape, &mut Log::default())?;
            esmc_stablehlo::emit(&hoisted).map_err(|findings| Report::new(&Default::default(), findings).into())
        }
        Form::Clif => esmc_jit::clif_text(&loops(esmc_jit::target())?).map_err(bug),
        Form::Loops => Ok(loops(most_demanding(options)?.target())?.to_string()),
        Form::Mlir => mlir::text(&loops(most_demanding(options)?.target())?),
        Form::Llvm => {
            let machine = most_demanding(options)?;
            Ok(machine.llvm_text(&loops(machine.target())?)?)
        }
        Form::Asm => {
            let machine = most_demanding(options)?;
            Ok(machine.assembly(&loops(machine.target())?)?)
        }
    }
}

fn equations(lowered: &Lowered) -> Result<String, Error> {
    match &lowered.source {
        Source::Document { document, .. } => Ok(document.equations()),
        Source::Circuit(_) => {
            Err(Diagnostic::invalid("request", "a circuit has no equations").advise("its first form is `tape`").into())
        }
    }
}
