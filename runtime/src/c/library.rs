//! A library's constants, and the C functions that make and free its instances.
//!
//! The structures mirror those of `prelude.c` in `esmc-link`. Only that generated code makes them.

use super::cpu;
use super::handle::Handle;
use crate::lanes::Integrator;
use crate::native::FloatMode;
use crate::{Code, Instance};
use esmc_plan::{Interface, KernelFn, Plan, Wire};
use std::ffi::{CStr, c_char};
use std::panic::catch_unwind;
use std::sync::{Arc, Once};

/// A library's description of its model.
#[repr(C)]
struct Library {
    interface: Bytes,
    /// The most demanding first.
    variants: *const Variant,
    variant_count: usize,
    integrator: Option<&'static Stiff>,
}

/// A library's integrator, which is a program of its own for the same CPUs.
#[repr(C)]
struct Stiff {
    program: Library,
    lanes: Bytes,
}

/// The model as compiled for one kind of CPU.
#[repr(C)]
struct Variant {
    /// The instruction sets that it needs, with spaces between.
    features: *const c_char,
    plan: Bytes,
    functions: *const KernelFn,
    function_count: usize,
}

/// A constant as [`Wire`] writes it.
#[repr(C)]
pub(super) struct Bytes {
    start: *const u8,
    len: usize,
}

impl Bytes {
    /// `None` if memory runs out.
    pub fn decode<T: Wire>(&self) -> Option<T> {
        // SAFETY: generated code gave the start and the length of a constant.
        T::take(&mut unsafe { std::slice::from_raw_parts(self.start, self.len) })
    }
}

impl Variant {
    /// What this CPU lacks to run it.
    fn lack(&self) -> Option<&'static CStr> {
        // SAFETY: generated code gave a constant string.
        cpu::lack(unsafe { CStr::from_ptr(self.features) })
    }
}

impl Library {
    /// The first variant that this CPU can run, or what the last one lacks.
    fn choose(&self) -> Result<&Variant, &'static CStr> {
        // SAFETY: generated code gave a constant table and its length.
        let variants = unsafe { std::slice::from_raw_parts(self.variants, self.variant_count) };
        let fitting = variants.iter().find(|variant| variant.lack().is_none());
        fitting.ok_or_else(|| variants.last().and_then(Variant::lack).unwrap_or_default())
    }

    fn open(&self) -> Option<Handle> {
        let mut handle = Handle::new(self.code()?).ok()?;
        if let Some(stiff) = self.integrator {
            let code = stiff.program.code()?;
            let new_instance = Box::new(move || Instance::native(code.clone()));
            handle.integrator = Some(Integrator::new(stiff.lanes.decode()?, new_instance).ok()?);
        }
        Some(handle)
    }

    fn code(&self) -> Option<Arc<Code>> {
        let variant = self.choose().ok()?;
        let interface: Interface = self.interface.decode()?;
        let plan: Plan = variant.plan.decode()?;
        // SAFETY: the plan and the table are constants of one variant, which this CPU can run.
        let code = unsafe {
            let functions = std::slice::from_raw_parts(variant.functions, variant.function_count);
            Code::new(Arc::new(interface), plan, functions.to_vec(), Box::new(()))
        };
        Some(code)
    }
}

/// The generated C calls this at the start of every exported function, and the next at its end.
#[unsafe(no_mangle)]
extern "C" fn esmc_enter_standard_mode() -> FloatMode {
    FloatMode::STANDARD.set()
}

#[unsafe(no_mangle)]
extern "C" fn esmc_restore_mode(host: &FloatMode) {
    host.set();
}

/// The version in its symbol keeps a model from linking with the runtime of another release.
#[unsafe(export_name = concat!("esmc_create.", env!("CARGO_PKG_VERSION")))]
extern "C" fn esmc_create(library: &Library) -> Option<Box<Handle>> {
    // The library has a standard library of its own, so this silences nothing of the host's.
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| std::panic::set_hook(Box::new(|_| ())));
    catch_unwind(|| library.open().map(Box::new)).ok()?
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn esmc_destroy(_handle: Option<Box<Handle>>) {}

/// Without an instance it works out again why creation fails, so that no global need remember that.
#[unsafe(no_mangle)]
extern "C" fn esmc_error(library: &Library, handle: Option<&Handle>) -> *const c_char {
    let no_memory = c"there is no instance: the pointer is null, or there was no memory to create one";
    handle.map_or_else(|| library.choose().err().unwrap_or(no_memory), |handle| &handle.error).as_ptr()
}
