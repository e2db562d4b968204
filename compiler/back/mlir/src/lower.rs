//! Lowers the standard dialects to LLVM IR, in this process.

use crate::buffers::{Buffer, buffers};
use crate::session::Session;
use esmc_llvm::{Error, Translation};
use esmc_loops::ir::Body;
use inkwell::context::Context;
use inkwell::module::Module;
use melior::pass::PassManager;
use melior::utility::{parse_pass_pipeline, register_all_llvm_translations, register_all_passes};

const PIPELINE: &str =
    "builtin.module(convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts)";

/// The way from loops to LLVM IR through MLIR, for [`esmc_llvm::Machine::objects_through`].
pub struct Mlir;

impl Translation for Mlir {
    /// These undo what the detour adds: a call, the descriptors of memrefs, and loops that test at their start.
    const PASSES: &str = "always-inline,function(early-cse,simplifycfg,loop(loop-rotate))";

    fn translate<'c>(&self, context: &'c Context, bodies: &[&Body], prefix: &str) -> Result<Module<'c>, Error> {
        let inner = |body: &Body| format!("{}.memrefs", body.name);
        let module = lower(context, bodies, inner)?;
        let int = |value: i64| context.i64_type().const_int(value.cast_unsigned(), false).into();
        for body in bodies {
            let callee =
                module.get_function(&inner(body)).ok_or_else(|| Error::Bug(format!("{} is lost", body.name)))?;
            // A memref arrives as its allocation, its data, an offset, a length and a stride. Nothing reads the length.
            esmc_llvm::forward(context, &module, prefix, body, callee, |base| {
                let descriptor =
                    |buffer: &Buffer| [base(buffer.base), base(buffer.base), int(0), int(i64::MAX), int(1)];
                buffers(body).iter().flat_map(descriptor).collect()
            })?;
        }
        Ok(module)
    }
}

fn lower<'c>(context: &'c Context, bodies: &[&Body], name: impl Fn(&Body) -> String) -> Result<Module<'c>, Error> {
    let session = Session::new();
    let mut module = session.module(bodies.iter().copied(), name)?;
    register_all_passes();
    register_all_llvm_translations(&session.context);
    let passes = PassManager::new(&session.context);
    passes.enable_verifier(cfg!(debug_assertions));
    parse_pass_pipeline(passes.as_operation_pass_manager(), PIPELINE).map_err(|why| session.failure(why))?;
    passes.run(&mut module).map_err(|why| session.failure(why))?;
    // SAFETY: the module and the context are alive, and the context is of the same LLVM that MLIR is linked with.
    let lowered =
        unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(module.as_operation().to_raw(), context.raw().cast()) };
    if lowered.is_null() {
        return Err(session.failure("MLIR cannot translate the module to LLVM IR"));
    }
    // SAFETY: the translation gives up a new module of `context`.
    Ok(unsafe { Module::new(lowered.cast()) })
}
