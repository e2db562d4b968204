//! Links object files into this process, with LLVM's own linker for that. It needs no tool and no file.

use crate::Error;
use crate::emit::table_symbol;
use crate::machine::register_targets;
use esmc_plan::KernelFn;
use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::{LLVMConsumeError, LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use inkwell::llvm_sys::orc2::lljit::*;
use inkwell::llvm_sys::orc2::*;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

/// Compiled functions, and the memory that they lie in.
pub struct Loaded {
    functions: Vec<KernelFn>,
    linker: LLVMOrcLLJITRef,
}

// SAFETY: a `Loaded` gives out only `functions`. The linker is not touched again until it is dropped, which any thread
// may do.
unsafe impl Send for Loaded {}
// SAFETY: as above.
unsafe impl Sync for Loaded {}

impl Loaded {
    /// Links the objects of a program that has so many functions. `imports` are the names and the addresses of the
    /// functions that they may call.
    ///
    /// # Safety
    /// The objects are what [`Machine::objects`](crate::Machine::objects) gives for this machine, such a program and
    /// this prefix.
    pub unsafe fn new(
        objects: &[Vec<u8>],
        prefix: &str,
        functions: usize,
        imports: impl Iterator<Item = (&'static str, *const u8)>,
    ) -> Result<Loaded, Error> {
        let mut loaded = Loaded::empty()?;
        // An empty table has no address.
        if functions == 0 {
            return Ok(loaded);
        }
        loaded.define(imports)?;
        objects.iter().try_for_each(|object| loaded.add(object))?;
        let table = loaded.look_up(&table_symbol(prefix))?;
        // SAFETY: by the caller's promise, the table holds the addresses of so many functions of this type.
        loaded.functions = unsafe { std::slice::from_raw_parts(table as *const KernelFn, functions) }.to_vec();
        Ok(loaded)
    }

    /// One for each function of the program. They must not be called once this is dropped.
    pub fn functions(&self) -> &[KernelFn] {
        &self.functions
    }

    fn empty() -> Result<Loaded, Error> {
        /// LLVM would print it. The look-up that it spoils fails too.
        extern "C" fn ignore(_: *mut c_void, error: LLVMErrorRef) {
            // SAFETY: a reporter owns the error that it gets.
            unsafe { LLVMConsumeError(error) }
        }
        register_targets();
        let mut linker = null_mut();
        // SAFETY: no builder stands for the default one, and the linker is used only if it was made.
        unsafe {
            outcome(LLVMOrcCreateLLJIT(&mut linker, null_mut()))?;
            LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(linker), ignore, null_mut());
        }
        Ok(Loaded { functions: Vec::new(), linker })
    }

    fn define(&self, imports: impl Iterator<Item = (&'static str, *const u8)>) -> Result<(), Error> {
        let flags = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8
            | LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsCallable as u8;
        let pair = |(name, address): (&str, *const u8)| LLVMOrcCSymbolMapPair {
            // SAFETY: the linker is live, and copies the name.
            Name: unsafe { LLVMOrcLLJITMangleAndIntern(self.linker, c_name(name).as_ptr()) },
            Sym: LLVMJITEvaluatedSymbol {
                Address: address as u64,
                Flags: LLVMJITSymbolFlags { GenericFlags: flags, TargetFlags: 0 },
            },
        };
        let mut pairs: Vec<_> = imports.map(pair).collect();
        // SAFETY: the unit takes over the interned names, and the linker takes over the unit.
        unsafe {
            let unit = LLVMOrcAbsoluteSymbols(pairs.as_mut_ptr(), pairs.len());
            outcome(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(self.linker), unit))
        }
    }

    fn add(&self, object: &[u8]) -> Result<(), Error> {
        // SAFETY: the buffer is a copy of a slice, and the linker takes it over.
        unsafe {
            let copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), c"".as_ptr());
            outcome(LLVMOrcLLJITAddObjectFile(self.linker, LLVMOrcLLJITGetMainJITDylib(self.linker), copy))
        }
    }

    /// Links all that a symbol needs, and gives its address.
    fn look_up(&self, name: &str) -> Result<usize, Error> {
        let mut address = 0;
        // SAFETY: the linker is live, and the name outlasts the call.
        unsafe { outcome(LLVMOrcLLJITLookup(self.linker, &mut address, c_name(name).as_ptr())) }?;
        Ok(address as usize)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the linker is not used again, and whoever calls a `KernelFn` promises that its code is alive.
        let _ = unsafe { outcome(LLVMOrcDisposeLLJIT(self.linker)) };
    }
}

fn c_name(name: &str) -> CString {
    CString::new(name).expect("a symbol is an identifier")
}

/// # Safety
/// `error` is null, or an error that nothing else will consume.
unsafe fn outcome(error: LLVMErrorRef) -> Result<(), Error> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: this consumes the error, and the message is copied before it is freed.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let why = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(Error::Machine(format!("cannot load compiled code into this process: {why}")))
    }
}
