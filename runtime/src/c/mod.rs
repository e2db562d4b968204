//! The C functions, all named `esmc_*`, that a library's generated `NAME_*` entry points call.
//!
//! They are private to the library. Each checks its pointers, returns a [`Status`], and lets no panic out.

mod bridge;
mod call;
mod circuit;
mod cpu;
mod derivatives;
mod events;
mod tiles;
mod variables;

pub use bridge::{Bridge, Loaded};

use crate::stops::Stops;
use crate::{Code, Error, Events, FloatMode, HostLoop, Instance, Native, ParallelForFn};
use esmc_plan::{Interface, KernelFn, Plan, Wire};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// What an `int` result means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    /// Success.
    Ok = 0,
    /// [`Error::Fault`].
    Fault = 1,
    /// [`Error::Invalid`].
    Invalid = 2,
    /// [`Error::Exhausted`].
    Exhausted = 3,
    /// [`Error::Bug`].
    Bug = 4,
}

/// A `NAME_instance`.
pub struct Handle {
    /// The running model.
    pub instance: Instance<Native>,
    error: CString,
    /// Copies of arguments that a result overlaps.
    spare: [Vec<u64>; call::MOST_BUFFERS],
    variables: variables::Catalogue,
    events: Events,
    stops: Stops,
    /// For a circuit, from its first call on.
    circuit: Option<crate::circuit::Runner>,
}

/// A library's constant description of its model.
#[repr(C)]
pub struct Library {
    /// As [`Wire`] writes it.
    interface: Bytes,
    variants: *const Variant,
    variant_count: usize,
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

#[repr(C)]
struct Bytes(*const u8, usize);

impl Bytes {
    fn decode<T: Wire>(&self) -> Option<T> {
        // SAFETY: only generated code makes a `Bytes`, from a constant and its length.
        T::take(&mut unsafe { std::slice::from_raw_parts(self.0, self.1) })
    }
}

impl Library {
    /// The first variant that this CPU can run, or what the last one lacks.
    fn choose(&self) -> Result<&Variant, &'static CStr> {
        // SAFETY: only generated code makes a `Library`, from constant tables and strings.
        let lack = |variant: &Variant| cpu::lack(unsafe { CStr::from_ptr(variant.features) });
        // SAFETY: as above.
        let variants = unsafe { std::slice::from_raw_parts(self.variants, self.variant_count) };
        let fitting = variants.iter().find(|variant| lack(variant).is_none());
        fitting.ok_or_else(|| variants.last().and_then(lack).unwrap_or_default())
    }

    fn open(&self) -> Option<Handle> {
        let variant = self.choose().ok()?;
        let (interface, plan): (Arc<Interface>, Plan) = (Arc::new(self.interface.decode()?), variant.plan.decode()?);
        // SAFETY: the plan and the table are constants of one variant, which this CPU can run.
        let code = unsafe {
            let functions = std::slice::from_raw_parts(variant.functions, variant.function_count);
            Code::new(interface.clone(), plan, functions.to_vec(), Box::new(()))
        };
        let instance = Instance::new(interface, Native::new(code).ok()?).ok()?;
        let variables = variables::Catalogue::new(&instance);
        let events = Events::new(&instance).ok()?;
        Some(Handle {
            events,
            stops: Stops::new(&instance),
            instance,
            circuit: None,
            error: CString::default(),
            spare: Default::default(),
            variables,
        })
    }
}

/// Runs the body of a C function, and keeps its error for `NAME_error`.
pub fn guarded(handle: Option<&mut Handle>, body: impl FnOnce(&mut Handle) -> Result<(), Error>) -> Status {
    let Some(handle) = handle else { return Status::Invalid };
    let outcome = catch_unwind(AssertUnwindSafe(|| body(handle))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Bug(message.unwrap_or("the runtime failed").to_owned()))
    });
    let Err(error) = outcome else { return Status::Ok };
    handle.error = c_string(&error.to_string());
    match error {
        Error::Fault(_) => Status::Fault,
        Error::Invalid(_) => Status::Invalid,
        Error::Exhausted(_) => Status::Exhausted,
        Error::Bug(_) => Status::Bug,
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{FFFD}")).unwrap_or_default()
}

/// The host's name for a variable.
///
/// # Safety
/// `name` is null or a C string that outlives the call.
pub unsafe fn text<'a>(name: *const c_char) -> Result<&'a str, Error> {
    if name.is_null() {
        return Err(Error::Invalid("the name is a null pointer".into()));
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }.to_str().map_err(|_| Error::Invalid("the name is not UTF-8".into()))
}

/// The host's buffer, whose elements are yet to be trusted. An empty one may be null.
pub fn buffer<T>(what: &str, start: *const T, len: usize) -> Result<*mut [T], Error> {
    let problem = match len {
        0 => return Ok(std::ptr::slice_from_raw_parts_mut(std::ptr::dangling_mut(), 0)),
        _ if start.is_null() => "is a null pointer",
        _ if !start.is_aligned() => "is not aligned to its element type",
        _ if len > isize::MAX as usize / size_of::<T>() => "is longer than memory",
        _ => return Ok(std::ptr::slice_from_raw_parts_mut(start.cast_mut(), len)),
    };
    Err(Error::Invalid(format!("`{what}` {problem}")))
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
    static SILENCE: std::sync::Once = std::sync::Once::new();
    SILENCE.call_once(|| std::panic::set_hook(Box::new(|_| ())));
    catch_unwind(|| library.open().map(Box::new)).ok()?
}

#[unsafe(no_mangle)]
extern "C" fn esmc_destroy(_handle: Option<Box<Handle>>) {}

/// Works out again why creation fails, so that no global need remember it.
#[unsafe(no_mangle)]
extern "C" fn esmc_error(library: &Library, handle: Option<&Handle>) -> *const c_char {
    let no_memory = c"there is no instance: the pointer is null, or there was no memory to create one";
    handle.map_or_else(|| library.choose().err().unwrap_or(no_memory), |handle| &handle.error).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn esmc_set_threads(handle: Option<&mut Handle>, threads: c_int) -> Status {
    guarded(handle, |handle| handle.instance.set_threads(threads as usize))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_parallel_for(
    handle: Option<&mut Handle>,
    tasks: c_int,
    parallel_for: Option<ParallelForFn>,
    context: *mut c_void,
    mode: FloatMode,
) -> Status {
    guarded(handle, |handle| {
        let function = parallel_for.ok_or_else(|| Error::Invalid("`parallel_for` is a null pointer".into()))?;
        // SAFETY: the header states what the function must do.
        unsafe { handle.instance.engine_mut().set_parallel_for(tasks as usize, HostLoop { function, context, mode }) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_sizes(handle: Option<&mut Handle>, sizes: *const i64) -> Status {
    guarded(handle, |handle| {
        // SAFETY: generated code passes one value for each size.
        let sizes = unsafe { &*buffer("sizes", sizes, handle.instance.sizes().len())? };
        handle.set_sizes(sizes)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_input(
    handle: Option<&mut Handle>,
    name: *const c_char,
    values: *const f64,
    count: usize,
) -> Status {
    // SAFETY: the header asks for a string and for `count` values.
    guarded(handle, |handle| unsafe { handle.instance.set_input(text(name)?, &*buffer("values", values, count)?) })
}

impl Handle {
    /// As [`Instance::set_sizes`], keeping the host's view of the variables up to date.
    pub fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        let outcome = self.instance.set_sizes(sizes);
        self.variables.measure(&self.instance);
        outcome
    }
}
