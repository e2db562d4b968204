//! From loops to code in this process: by Cranelift, or by LLVM with its cache.
//!
//! A file of the cache is *named* after the tape, which is quick, so that a miss costs next to nothing. It is *used* only
//! if its fingerprint is that of the very IR, machine and settings that LLVM would get now.

use crate::account::Level;
use crate::cache::{Cache, Compiled};
use crate::error::bug;
use crate::{Error, Request, mlir};
use esmc_llvm::{Loaded, Machine};
use esmc_loops::Target;
use esmc_loops::ir::Program;
use esmc_plan::{Interface, SectionId};
use esmc_runtime::Code;
use esmc_tape::{Expr, Tape};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

const PREFIX: &str = "esmc_";

/// Compiles a program of a tape with this interface by Cranelift.
pub fn cranelift(interface: &Arc<Interface>, program: Program) -> Result<Arc<Code>, Error> {
    let code = esmc_jit::compile(&program).map_err(bug)?;
    // SAFETY: the functions were compiled from this plan for this CPU, and live as long as `code`.
    Ok(unsafe { Code::new(interface.clone(), program.plan, code.functions().to_vec(), Box::new(code)) })
}

/// Which of a tape's programs some code is of.
#[derive(Clone, Copy, Hash)]
pub enum Subject {
    Whole,
    Section(SectionId, Level),
}

/// LLVM, for the programs of one tape on this CPU.
pub struct Llvm {
    interface: Arc<Interface>,
    machine: Machine,
    cache: Option<Cache>,
    /// It has taken in the tape, the request and the machine.
    namer: DefaultHasher,
}

impl Llvm {
    pub fn new(tape: &Tape, interface: &Arc<Interface>, request: &Request, machine: Machine) -> Result<Self, Error> {
        let cache = Cache::of_user()?;
        let mut namer = DefaultHasher::new();
        if cache.is_some() {
            (env!("CARGO_PKG_VERSION"), machine.cpu(), machine.features(), request.fast_math).hash(&mut namer);
            hash_code_of(tape, &mut namer);
        }
        Ok(Llvm { interface: interface.clone(), machine, cache, namer })
    }

    /// What to schedule for.
    pub fn target(&self) -> Target {
        self.machine.target()
    }

    /// Whether it is worth making a subject's loops, in order to [recall](Llvm::recall) it.
    pub fn may_have(&self, subject: Subject) -> bool {
        self.cache.as_ref().is_some_and(|cache| cache.has(self.name(subject)))
    }

    /// The code of a program, if the cache has it.
    pub fn recall(&self, subject: Subject, program: &Program) -> Result<Option<Arc<Code>>, Error> {
        let Some(found) = self.cache.as_ref().and_then(|cache| cache.read(self.name(subject))) else { return Ok(None) };
        (found.fingerprint == self.fingerprint(subject, program)?)
            .then(|| self.load(&found.objects, program))
            .transpose()
    }

    /// Compiles a program, and leaves its code in the cache.
    pub fn compile(&self, subject: Subject, program: &Program) -> Result<Arc<Code>, Error> {
        let objects = self.machine_for(subject).objects(program, PREFIX)?;
        let code = self.load(&objects, program)?;
        if let Some(cache) = &self.cache {
            cache.write(self.name(subject), &Compiled { fingerprint: self.fingerprint(subject, program)?, objects });
        }
        Ok(code)
    }

    /// Compiles a program by way of MLIR. That is not cached.
    pub fn through_mlir(&self, program: &Program) -> Result<Arc<Code>, Error> {
        self.load(&mlir::objects(&self.machine, program, PREFIX)?, program)
    }

    fn name(&self, subject: Subject) -> u64 {
        let mut namer = self.namer.clone();
        subject.hash(&mut namer);
        namer.finish()
    }

    fn machine_for(&self, subject: Subject) -> Machine {
        if matches!(subject, Subject::Section(_, Level::Quick)) { self.machine.hasty() } else { self.machine.clone() }
    }

    fn fingerprint(&self, subject: Subject, program: &Program) -> Result<Vec<u8>, Error> {
        Ok(hmac_sha256::Hash::hash(&self.machine_for(subject).recipe(program, PREFIX)?).to_vec())
    }

    /// `objects` are those of `program`, or have its fingerprint.
    fn load(&self, objects: &[Vec<u8>], program: &Program) -> Result<Arc<Code>, Error> {
        let imports = esmc_jit::imports().map(|symbol| (symbol.name, symbol.address));
        // SAFETY: the objects were compiled from this program for this CPU, and the functions live as long as `loaded`.
        unsafe {
            let loaded = Loaded::new(objects, PREFIX, program.functions.len(), imports)?;
            Ok(Code::new(self.interface.clone(), program.plan.clone(), loaded.functions().to_vec(), Box::new(loaded)))
        }
    }
}

/// Hashes what tells the code of one tape from another's. Defaults and literal arrays are no part of the code.
fn hash_code_of(tape: &Tape, hasher: &mut impl Hasher) {
    for expr in (0..tape.expr_count()).map(Expr::new) {
        tape[expr].hash(hasher);
    }
    for value in tape.values() {
        (&tape[value].shape, tape[value].cadence as u8, tape[value].roots()).hash(hasher);
    }
    for entry in &tape.entries {
        entry.roots().for_each(|root| root.hash(hasher));
    }
    tape.observed.iter().for_each(|observed| observed.value.hash(hasher));
}
