//! Compiles a tape to run in this process.

use crate::in_process::{Llvm, Subject, cranelift};
use crate::tiers::Tiering;
use crate::{Backend, Error, Log, Request, passes};
use esmc_llvm::Machine;
use esmc_plan::{Input, Interface, SectionId};
use esmc_runtime::{Code, Instance};
use esmc_tape::Tape;
use std::sync::Arc;
use std::time::Duration;

/// Code from which any number of instances are made. A clone shares it.
#[derive(Clone)]
pub struct Executable {
    interface: Arc<Interface>,
    inputs_read: Arc<[Input]>,
    code: Runnable,
}

#[derive(Clone)]
enum Runnable {
    Interpreted(Arc<Tape>),
    Native(Arc<Code>, Backend),
    Tiered(Arc<Tiering>),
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

/// The same from [`passes::complete`] on. With [`Backend::Auto`], an entry costs little until it is first called.
pub fn compile_completed(tape: Tape, backend: Backend, request: &Request) -> Result<Executable, Error> {
    let interface = Arc::new(tape.interface.clone());
    let inputs_read = tape.inputs_read().into();
    let schedule = |target| passes::schedule(&tape, target, request, &mut Log::default()).map(|made| made.program);
    let code = match backend {
        Backend::Auto => Runnable::Tiered(Arc::new(Tiering::new(&tape, &interface, request)?)),
        Backend::Interp => Runnable::Interpreted(Arc::new(tape)),
        Backend::Jit => Runnable::Native(cranelift(&interface, schedule(esmc_jit::target())?)?, backend),
        Backend::Llvm | Backend::Mlir => {
            let llvm = Llvm::new(&tape, &interface, request, Machine::new(None, None)?)?;
            let program = schedule(llvm.target())?;
            let code = if backend == Backend::Mlir {
                llvm.through_mlir(&program)
            } else {
                llvm.recall(Subject::Whole, &program)?.map_or_else(|| llvm.compile(Subject::Whole, &program), Ok)
            };
            Runnable::Native(code?, backend)
        }
    };
    Ok(Executable { interface, inputs_read, code })
}

impl Executable {
    /// The declarations of what was compiled.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// As [`Tape::inputs_read`].
    pub fn inputs_read(&self) -> &[Input] {
        &self.inputs_read
    }

    /// A new instance, with the inputs at their defaults and one thread.
    pub fn instance(&self) -> Result<Instance, Error> {
        Ok(match &self.code {
            Runnable::Interpreted(tape) => esmc_interp::instance(tape.clone())?,
            Runnable::Native(code, _) => Instance::native(code.clone())?,
            Runnable::Tiered(tiering) => Instance::tiered(tiering.clone())?,
        })
    }

    /// Says that the entry at this position will run for some tenths of a second or more. [`Backend::Auto`] then
    /// leaves Cranelift out. If the entry is never called, nothing is lost.
    pub fn expect_heavy_use(&self, entry: usize) {
        if let Runnable::Tiered(tiering) = &self.code {
            tiering.expect_heavy_use(SectionId::Entry(entry));
        }
    }

    /// Says about how many seconds that entry would take in all on Cranelift's code, which spares it code that would
    /// not last.
    pub fn expect(&self, entry: usize, seconds: f64) {
        if let Runnable::Tiered(tiering) = &self.code {
            tiering.expect(SectionId::Entry(entry), Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        }
    }

    /// Says that the work to come is about `factor` times all that its instances have done so far, as it is 99 times
    /// after the first of 100 equal steps. [`Backend::Auto`] then gives LLVM at once what it would have given it later.
    pub fn foresee(&self, factor: f64) {
        if let Runnable::Tiered(tiering) = &self.code {
            tiering.foresee(factor);
        }
    }

    /// What runs the entry at this position at present. It is [`Backend::Auto`] only until the entry is first called.
    pub fn backend_of(&self, entry: usize) -> Backend {
        match &self.code {
            Runnable::Interpreted(_) => Backend::Interp,
            Runnable::Native(_, backend) => *backend,
            Runnable::Tiered(tiering) => tiering.backend_of(SectionId::Entry(entry)).unwrap_or(Backend::Auto),
        }
    }
}
