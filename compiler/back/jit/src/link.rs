//! Compiles functions side by side, and places their code in executable memory.

use crate::{Error, function, symbols};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, ModuleReloc, ModuleRelocTarget, default_libcall_names};
use esmc_loops::in_parallel;
use esmc_loops::ir::{Body, Program};
use esmc_plan::KernelFn;
use std::mem::ManuallyDrop;

/// Compiled functions, and the memory that they lie in.
pub struct Code {
    functions: Vec<KernelFn>,
    module: ManuallyDrop<JITModule>,
}

// SAFETY: a shared `Code` gives out only `functions`; the module is not touched again until it is dropped.
unsafe impl Sync for Code {}

impl Code {
    pub(crate) fn new(program: &Program, isa: &OwnedTargetIsa) -> Result<Code, Error> {
        let blobs = in_parallel(&program.functions, |body| Blob::new(body, &**isa));
        let mut builder = JITBuilder::with_isa(isa.clone(), default_libcall_names());
        builder.symbols(symbols::all().map(|symbol| (symbol.name, symbol.address)));
        let mut code = Code { functions: Vec::new(), module: ManuallyDrop::new(JITModule::new(builder)) };
        let ids = blobs.into_iter().map(|blob| blob?.define(&mut code.module)).collect::<Result<Vec<_>, _>>()?;
        code.module.finalize_definitions().map_err(Error::debug)?;
        // SAFETY: each function was translated with the signature of `KernelFn`, in the platform's C convention.
        let typed = |id| unsafe { std::mem::transmute::<*const u8, KernelFn>(code.module.get_finalized_function(id)) };
        code.functions = ids.into_iter().map(typed).collect();
        Ok(code)
    }

    /// One for each function of the program. They must not be called once this is dropped.
    pub fn functions(&self) -> &[KernelFn] {
        &self.functions
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and whoever calls a `KernelFn` promises that its code is alive.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}

/// The machine code of one function, before it has an address.
struct Blob {
    bytes: Vec<u8>,
    alignment: u32,
    relocations: Vec<FinalizedMachReloc>,
}

impl Blob {
    fn new(body: &Body, isa: &dyn TargetIsa) -> Result<Blob, Error> {
        let mut context = Context::for_function(function::translate(body, isa));
        let compiled = context.compile(isa, &mut ControlPlane::default());
        let buffer = &compiled.map_err(|error| Error(format!("in {}: {:?}", body.name, error.inner)))?.buffer;
        Ok(Blob { bytes: buffer.data().to_vec(), alignment: buffer.alignment, relocations: buffer.relocs().to_vec() })
    }

    fn define(self, module: &mut JITModule) -> Result<FuncId, Error> {
        let id = module.declare_anonymous_function(&module.make_signature()).map_err(Error::debug)?;
        let resolve = |reloc: &FinalizedMachReloc| {
            let name = match &reloc.target {
                FinalizedRelocTarget::Func(offset) => ModuleRelocTarget::FunctionOffset(id, *offset),
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => ModuleRelocTarget::LibCall(*call),
                FinalizedRelocTarget::ExternalName(ExternalName::TestCase(name)) => import(module, name.raw())?,
                other => return Err(Error::debug(other)),
            };
            Ok(ModuleReloc { offset: reloc.offset, kind: reloc.kind, name, addend: reloc.addend })
        };
        let relocations = self.relocations.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
        module.define_function_bytes(id, self.alignment.into(), &self.bytes, &relocations).map_err(Error::debug)?;
        Ok(id)
    }
}

/// Only the address of an import matters here, so its signature is left empty.
fn import(module: &mut JITModule, name: &[u8]) -> Result<ModuleRelocTarget, Error> {
    let known = symbols::all().map(|symbol| symbol.name).find(|symbol| symbol.as_bytes() == name);
    let symbol = known.ok_or_else(|| Error(format!("the runtime has no {}", name.escape_ascii())))?;
    Ok(module.declare_function(symbol, Linkage::Import, &module.make_signature()).map_err(Error::debug)?.into())
}
