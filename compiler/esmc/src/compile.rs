//! Compiles a model to run in this process.

use crate::error::bug;
use crate::options::Passes;
use crate::pipeline::{self, Timings};
use crate::{Backend, CompileOptions, Error, Instance, Model, build};
use esmc_interp::Interpreter;
use esmc_link::{Api, Library, Name, Toolchain};
use esmc_llvm::Machine;
use esmc_plan::Interface;
use esmc_runtime::c::{Bridge, Loaded};
use esmc_runtime::{Code, Engine, Native};
use esmc_source::Diagnostic;
use esmc_tape::Tape;
use std::ffi::c_void;
use std::sync::Arc;

/// A model's code, from which any number of instances are made. A clone shares the code.
#[derive(Clone)]
pub struct Compiled {
    interface: Arc<Interface>,
    executable: Executable,
}

#[derive(Clone)]
enum Executable {
    Tape(Arc<Tape>),
    Code(Arc<Code>),
    Library(Arc<libloading::Library>),
}

impl Model {
    /// Compiles the model to run in this process.
    pub fn compile(&self, options: &CompileOptions) -> Result<Compiled, Error> {
        let passes = options.passes();
        let tape = pipeline::prepare(self, &passes, &mut Timings::default())?;
        let interface = Arc::new(tape.interface.clone());
        let executable = match options.backend {
            Backend::Interp => Executable::Tape(Arc::new(tape)),
            Backend::Jit => Executable::Code(jit(&tape, interface.clone(), &passes)?),
            Backend::Llvm | Backend::Mlir => Executable::Library(Arc::new(shared_object(&tape, &passes)?)),
        };
        Ok(Compiled { interface, executable })
    }
}

impl Compiled {
    /// A new instance, with the inputs at their defaults and one thread.
    pub fn instance(&self) -> Result<Instance, Error> {
        let engine: Box<dyn Engine> = match &self.executable {
            Executable::Tape(tape) => Box::new(Interpreter::new(tape.clone())),
            Executable::Code(code) => Box::new(Native::new(code.clone())?),
            Executable::Library(library) => Box::new(create(library)?),
        };
        Ok(Instance::new(esmc_runtime::Instance::new(self.interface.clone(), engine)?))
    }
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiled").field("name", &self.interface.name).finish_non_exhaustive()
    }
}

fn jit(tape: &Tape, interface: Arc<Interface>, passes: &Passes) -> Result<Arc<Code>, Error> {
    let program = pipeline::schedule(tape, esmc_jit::target(), passes, &mut Timings::default())?.program;
    let code = esmc_jit::compile(&program).map_err(bug)?;
    // SAFETY: the functions were compiled from this plan for this CPU, and live as long as `code`.
    Ok(unsafe { Code::new(interface, program.plan, code.functions().to_vec(), Box::new(code)) })
}

/// Builds a library as `build` does, and loads it.
fn shared_object(tape: &Tape, passes: &Passes) -> Result<libloading::Library, Error> {
    let mut api = Api::new();
    api.bridge();
    let variants = build::variants(tape, &[Machine::new(None, None)?], passes)?;
    let (name, interface) = (Name::suggested_by("model"), &tape.interface);
    let library = Library { name, interface, variants, api, provenance: Default::default() };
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

fn create(library: &Arc<libloading::Library>) -> Result<Loaded, Error> {
    // SAFETY: `shared_object` made the library with these functions, this runtime and the interface of its `Compiled`.
    unsafe {
        let bridge = library.get::<extern "C" fn() -> *const Bridge>(b"model_bridge").map_err(bug)?();
        let handle = library.get::<extern "C" fn() -> *mut c_void>(b"model_create").map_err(bug)?();
        if handle.is_null() {
            return Err(esmc_runtime::Error::Exhausted("there is no memory for an instance".into()).into());
        }
        Ok(Loaded::new(bridge, handle, library.clone()))
    }
}
