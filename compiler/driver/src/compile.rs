//! Compiles a tape to run in this process.

use crate::error::bug;
use crate::machines::{Route, variants};
use crate::{Backend, Error, Log, Request, passes};
use esmc_link::{Api, Library, Name, Toolchain};
use esmc_llvm::Machine;
use esmc_plan::Interface;
use esmc_runtime::c::Bridge;
use esmc_runtime::{Code, Instance};
use esmc_source::Diagnostic;
use esmc_tape::Tape;
use std::ffi::c_void;
use std::sync::Arc;

/// Code from which any number of instances are made. A clone shares it.
#[derive(Clone)]
pub struct Executable {
    interface: Arc<Interface>,
    code: Runnable,
}

#[derive(Clone)]
enum Runnable {
    Interpreted(Arc<Tape>),
    Jit(Arc<Code>),
    Library(Arc<libloading::Library>),
}

/// Takes a frontend's tape through every pass, to code.
pub fn compile(tape: &Tape, backend: Backend, request: &Request) -> Result<Executable, Error> {
    let adapted = passes::adapt(tape, request, &mut Log::default())?;
    compile_adapted(adapted.tape, backend, request)
}

/// The same from [`passes::adapt`] on, for a caller that compiles one tape with and without derivatives.
pub fn compile_adapted(tape: Tape, backend: Backend, request: &Request) -> Result<Executable, Error> {
    compile_completed(passes::complete(tape, request, &mut Log::default())?, backend, request)
}

/// The same from [`passes::complete`] on.
pub fn compile_completed(tape: Tape, backend: Backend, request: &Request) -> Result<Executable, Error> {
    let interface = Arc::new(tape.interface.clone());
    let code = match backend {
        Backend::Interp => Runnable::Interpreted(Arc::new(tape)),
        Backend::Jit => Runnable::Jit(jit(&tape, interface.clone(), request)?),
        Backend::Llvm => Runnable::Library(shared_object(&tape, request, Route::Direct)?.into()),
        Backend::Mlir => Runnable::Library(shared_object(&tape, request, Route::ThroughMlir)?.into()),
    };
    Ok(Executable { interface, code })
}

impl Executable {
    /// The declarations of what was compiled.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// A new instance, with the inputs at their defaults and one thread.
    pub fn instance(&self) -> Result<Instance, Error> {
        match &self.code {
            Runnable::Interpreted(tape) => Ok(esmc_interp::instance(tape.clone())?),
            Runnable::Jit(code) => Ok(Instance::native(code.clone())?),
            Runnable::Library(library) => create(library, self.interface.clone()),
        }
    }
}

fn jit(tape: &Tape, interface: Arc<Interface>, request: &Request) -> Result<Arc<Code>, Error> {
    let program = passes::schedule(tape, esmc_jit::target(), request, &mut Log::default())?.program;
    let code = esmc_jit::compile(&program).map_err(bug)?;
    // SAFETY: the functions were compiled from this plan for this CPU, and live as long as `code`.
    Ok(unsafe { Code::new(interface, program.plan, code.functions().to_vec(), Box::new(code)) })
}

/// Builds a library as `build` does, and loads it.
fn shared_object(tape: &Tape, request: &Request, route: Route) -> Result<libloading::Library, Error> {
    let mut api = Api::new();
    api.bridge();
    let variants = variants(tape, &[Machine::new(None, None)?], request, route, "esmc")?;
    let name = Name::suggested_by("model");
    let library =
        Library { name, interface: &tape.interface, variants, integrator: None, api, provenance: Default::default() };
    let file = library.link(&Toolchain::host())?;
    let unusable = |why: String| {
        let finding = Diagnostic::invalid("load", format!("cannot load a temporary library: {why}"));
        finding.advise("set TMPDIR to a folder from which programs may run, or use `--backend jit`")
    };
    let folder = esmc_files::Scratch::new().map_err(|why| unusable(why.to_string()))?;
    let paths = esmc_link::install(folder.path(), &[file])?;
    // SAFETY: the library was made just now, and runs no code of ours when it loads.
    Ok(unsafe { libloading::Library::new(&paths[0]) }.map_err(|why| unusable(why.to_string()))?)
}

fn create(library: &Arc<libloading::Library>, interface: Arc<Interface>) -> Result<Instance, Error> {
    // SAFETY: `shared_object` made the library with these functions, this runtime and the interface of its `Executable`.
    unsafe {
        let bridge = library.get::<extern "C" fn() -> *const Bridge>(b"model_bridge").map_err(bug)?();
        let handle = library.get::<extern "C" fn() -> *mut c_void>(b"model_create").map_err(bug)?();
        if handle.is_null() {
            return Err(esmc_runtime::Error::Exhausted("there is no memory for an instance".into()).into());
        }
        Ok(Instance::loaded(interface, bridge, handle, library.clone())?)
    }
}
