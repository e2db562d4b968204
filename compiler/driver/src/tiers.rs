//! The backend `auto`: each section is compiled when it is first run, by Cranelift, and again by LLVM once that pays.
//!
//! It pays when the section has run for as long as LLVM will take over it. A run that ends just then has lost that much
//! again, and a longer one gains. Time that a caller foresees counts as time that has been spent.
//!
//! The call that finds it worth while does the compiling, on all cores, and other instances wait for it. To go on with
//! the slow code meanwhile would take a core from the compiler, and would leave a thread in LLVM when the process ends.

use crate::in_process::{Llvm, cranelift};
use crate::{Backend, Error, ErrorKind, Log, Request, passes};
use esmc_llvm::Machine;
use esmc_loops::ir::Program;
use esmc_loops::{Care, Piecewise, Target, in_parallel};
use esmc_plan::{Interface, SectionId};
use esmc_runtime::{Code, Tier, Tiers};
use esmc_tape::Tape;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// What LLVM takes on one core: for any section, and for each instruction of its loops.
const SECTION_PRICE: Duration = Duration::from_millis(10);
const INSTRUCTION_PRICE: Duration = Duration::from_micros(70);

pub struct Tiering {
    interface: Arc<Interface>,
    layout: Arc<Code>,
    piecewise: Piecewise,
    /// None on a machine that only Cranelift knows.
    llvm: Option<Llvm>,
    sections: Vec<Mutex<Account>>,
}

/// What is known of one section.
#[derive(Default)]
struct Account {
    /// Its code so far, and who compiled it.
    best: Option<(Tier, Backend)>,
    spent: Duration,
    foreseen: Duration,
    /// The time that LLVM is thought to need.
    price: Duration,
}

impl Account {
    fn can_afford_llvm(&self) -> bool {
        self.spent.max(self.foreseen) > self.price
    }

    fn adopt(&mut self, code: Arc<Code>, backend: Backend, is_last: bool) -> Tier {
        self.best.insert((Tier { code, is_last }, backend)).0.clone()
    }
}

impl Tiering {
    /// Lays out the memory of a completed tape, and compiles nothing yet.
    pub fn new(tape: &Tape, interface: &Arc<Interface>, request: &Request) -> Result<Self, Error> {
        let (piecewise, plan) = passes::schedule_piecewise(tape, request, &mut Log::default())?;
        let machine = Machine::new(None, None).ok();
        Ok(Tiering {
            // SAFETY: the plan is of this tape, and has no steps.
            layout: unsafe { Code::new(interface.clone(), plan, Vec::new(), Box::new(())) },
            llvm: machine.map(|machine| Llvm::new(tape, interface, request, machine)).transpose()?,
            sections: (0..SectionId::count(tape.entries.len())).map(|_| Mutex::default()).collect(),
            interface: interface.clone(),
            piecewise,
        })
    }

    /// Has LLVM compile a section when it is next asked for.
    pub fn expect_heavy_use(&self, section: SectionId) {
        self.account(section).spent = Duration::MAX;
    }

    /// Counts on each section running `factor` times as long from now on as it has so far.
    pub fn foresee(&self, factor: f64) {
        for mut account in self.sections.iter().map(lock) {
            let seconds = (account.spent.as_secs_f64() * factor).max(0.0);
            account.foreseen = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        }
    }

    /// Who compiled the present code of a section, if it has any.
    pub fn backend_of(&self, section: SectionId) -> Option<Backend> {
        self.account(section).best.as_ref().map(|(_, backend)| *backend)
    }

    fn account(&self, section: SectionId) -> MutexGuard<'_, Account> {
        lock(&self.sections[section.index()])
    }

    /// Gives a section its first code, or tries for better.
    fn improve(&self, section: SectionId, account: &mut Account) -> Result<Tier, Error> {
        let mut is_last = true;
        if let Some(llvm) = &self.llvm {
            match self.by_llvm(llvm, section, account) {
                Ok(Some(code)) => return Ok(account.adopt(code, Backend::Llvm, true)),
                Ok(None) => is_last = false,
                Err(error) if error.kind() == ErrorKind::Bug => return Err(error),
                // The system has no room for LLVM's code, and Cranelift's gives the same results.
                Err(_) => {}
            }
        }
        let code = match &account.best {
            Some((tier, _)) => tier.code.clone(),
            None => {
                let program = self.schedule(section, esmc_jit::target(), Care::AsDeclared)?;
                account.price = price_of(&program);
                is_last |= program.functions.is_empty();
                cranelift(&self.interface, program)?
            }
        };
        Ok(account.adopt(code, Backend::Jit, is_last))
    }

    /// LLVM's code, if it is in the cache or is worth its price.
    fn by_llvm(&self, llvm: &Llvm, section: SectionId, account: &mut Account) -> Result<Option<Arc<Code>>, Error> {
        let schedule = || self.schedule(section, llvm.target(), Care::Hot);
        if !account.can_afford_llvm() {
            return llvm.recall(section, schedule);
        }
        // Until now the price was guessed from Cranelift's loops, and these may be much longer.
        let program = schedule()?;
        account.price = price_of(&program);
        account.can_afford_llvm().then(|| llvm.code(Some(section), program)).transpose()
    }

    fn schedule(&self, section: SectionId, target: Target, care: Care) -> Result<Program, Error> {
        self.piecewise.schedule(section, target, care).map_err(crate::error::too_large)
    }
}

// SAFETY: every section is scheduled by the one `Piecewise` that gave the layout, and gets the same interface.
unsafe impl Tiers for Tiering {
    fn layout(&self) -> Arc<Code> {
        self.layout.clone()
    }

    fn code(&self, section: SectionId) -> Result<Tier, esmc_runtime::Error> {
        let mut account = self.account(section);
        match &account.best {
            Some((tier, _)) if tier.is_last || !account.can_afford_llvm() => Ok(tier.clone()),
            _ => {
                // The caller may be any thread of a host, and the compiler needs a large stack.
                let account = Mutex::new(&mut *account);
                let mut improved = in_parallel(&[account], |account| self.improve(section, &mut lock(account)));
                improved.remove(0).map_err(for_the_runtime)
            }
        }
    }

    fn spent(&self, section: SectionId, time: Duration) {
        let mut account = self.account(section);
        account.spent = account.spent.saturating_add(time);
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn price_of(program: &Program) -> Duration {
    let instructions: usize = program.functions.iter().map(|body| body.instructions().count()).sum();
    SECTION_PRICE + INSTRUCTION_PRICE.mul_f64(instructions as f64)
}

/// A section that cannot be compiled needs too much memory, or has met a bug.
fn for_the_runtime(error: Error) -> esmc_runtime::Error {
    let why = error.report().diagnostics.first().map_or("", |finding| finding.message()).to_owned();
    if error.kind() == ErrorKind::Bug { esmc_runtime::Error::Bug(why) } else { esmc_runtime::Error::Exhausted(why) }
}
