//! The backend `auto`: each section is compiled when it is first run, and again whenever its [`Account`] says so.
//!
//! The call that finds it worth while does the compiling, on all cores, and other instances wait for it. To go on with
//! the slow code meanwhile would take a core from the compiler, and would leave a thread in LLVM when the process ends.

use crate::account::{Account, Level};
use crate::error::too_large;
use crate::in_process::{Llvm, Subject, cranelift};
use crate::{Backend, Error, ErrorKind, Log, Request, passes};
use esmc_llvm::Machine;
use esmc_loops::ir::Program;
use esmc_loops::{Care, Piecewise, Target, in_parallel};
use esmc_plan::{Interface, SectionId};
use esmc_runtime::{Code, Tier, Tiers};
use esmc_tape::Tape;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub struct Tiering {
    interface: Arc<Interface>,
    layout: Arc<Code>,
    piecewise: Piecewise,
    /// None on a machine that only Cranelift knows.
    llvm: Option<Llvm>,
    sections: Vec<Mutex<Standing>>,
}

/// How far one section has come.
#[derive(Default)]
struct Standing {
    /// None until it is first run.
    tier: Option<Tier>,
    account: Account,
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
        self.standing(section).account.expect_heavy_use();
    }

    /// Counts on a section taking this long on Cranelift's code.
    pub fn expect(&self, section: SectionId, time: Duration) {
        self.standing(section).account.expect(time);
    }

    /// Counts on each section running `factor` times as long from now on as it has so far.
    pub fn foresee(&self, factor: f64) {
        self.sections.iter().for_each(|standing| lock(standing).account.foresee(factor));
    }

    /// Who compiled the present code of a section, if it has any.
    pub fn backend_of(&self, section: SectionId) -> Option<Backend> {
        let standing = self.standing(section);
        let backend = if standing.account.level() == Level::Cranelift { Backend::Jit } else { Backend::Llvm };
        standing.tier.as_ref().map(|_| backend)
    }

    fn standing(&self, section: SectionId) -> MutexGuard<'_, Standing> {
        lock(&self.sections[section.index()])
    }

    /// The first code of a section, or better code, or else the same.
    fn improve(&self, section: SectionId, Standing { tier, account }: &mut Standing) -> Result<Tier, Error> {
        let mut is_last = true;
        if let Some(llvm) = &self.llvm {
            match self.by_llvm(llvm, section, account) {
                Ok(Some(code)) => return Ok(Tier { code, is_last: account.level() == Level::Thorough }),
                Ok(None) => is_last = false,
                Err(error) if error.kind() == ErrorKind::Bug => return Err(error),
                // The system has no room for LLVM's code, and any other gives the same results.
                Err(_) => {}
            }
        }
        if let Some(Tier { code, .. }) = tier {
            return Ok(Tier { code: code.clone(), is_last });
        }
        let program = self.schedule(section, esmc_jit::target(), Care::AsDeclared)?;
        account.guess_from(&program);
        is_last |= program.functions.is_empty();
        Ok(Tier { code: cranelift(&self.interface, program)?, is_last })
    }

    /// Better code from LLVM, if it is in the cache or is deserved.
    fn by_llvm(&self, llvm: &Llvm, section: SectionId, account: &mut Account) -> Result<Option<Arc<Code>>, Error> {
        let present = account.level();
        let cached = [Level::Thorough, Level::Quick].into_iter().filter(|&level| level > present);
        let cached: Vec<Level> = cached.filter(|&level| llvm.may_have(Subject::Section(section, level))).collect();
        if cached.is_empty() && account.deserved() == present {
            return Ok(None);
        }
        let program = self.schedule(section, llvm.target(), Care::Hot)?;
        account.measure(&program);
        let deserved = account.deserved();

        for level in cached.into_iter().filter(|&level| level >= deserved) {
            if let Some(code) = llvm.recall(Subject::Section(section, level), &program)? {
                account.rise_to(level);
                return Ok(Some(code));
            }
        }
        if deserved == present {
            return Ok(None);
        }
        let code = llvm.compile(Subject::Section(section, deserved), &program)?;
        account.rise_to(deserved);
        Ok(Some(code))
    }

    fn schedule(&self, section: SectionId, target: Target, care: Care) -> Result<Program, Error> {
        self.piecewise.schedule(section, target, care).map_err(too_large)
    }
}

// SAFETY: every section is scheduled by the one `Piecewise` that gave the layout, and gets the same interface.
unsafe impl Tiers for Tiering {
    fn layout(&self) -> Arc<Code> {
        self.layout.clone()
    }

    fn code(&self, section: SectionId) -> Result<Tier, esmc_runtime::Error> {
        let mut standing = self.standing(section);
        let is_content = standing.account.deserved() == standing.account.level();
        if let Some(tier) = standing.tier.as_ref().filter(|tier| tier.is_last || is_content) {
            return Ok(tier.clone());
        }
        // The caller may be any thread of a host, and the compiler needs a large stack.
        let mut improved = in_parallel(&[Mutex::new(&mut *standing)], |lent| self.improve(section, &mut lock(lent)));
        Ok(standing.tier.insert(improved.remove(0).map_err(for_the_runtime)?).clone())
    }

    fn spent(&self, section: SectionId, time: Duration) {
        self.standing(section).account.spend(time);
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A section that cannot be compiled needs too much memory, or has met a bug.
fn for_the_runtime(error: Error) -> esmc_runtime::Error {
    let why = error.report().diagnostics.first().map_or("", |finding| finding.message()).to_owned();
    if error.kind() == ErrorKind::Bug { esmc_runtime::Error::Bug(why) } else { esmc_runtime::Error::Exhausted(why) }
}
