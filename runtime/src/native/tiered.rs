//! An engine that gets the code of each section when it first needs it, and takes better code between two calls.
//!
//! All versions of all sections share one layout of the kept arena, and nothing else outlasts a call. So new code finds
//! the inputs, the sizes, the kept results and the threads as the old code left them.

use super::code::Code;
use super::engine::Native;
use super::float_mode::FloatMode;
use super::machine::Machine;
use super::meter::Meter;
use super::observe::Agenda;
use crate::{Buffer, BufferMut, Engine, Error, Wanted, check};
use esmc_plan::{Cadence, Input, SectionId};
use std::sync::Arc;
use std::time::Duration;

/// Supplies code for the sections of one model, to any number of instances.
///
/// # Safety
/// Each code that it gives has the interface and the kept arena of [`Tiers::layout`], which is always the same.
pub unsafe trait Tiers: Send + Sync {
    /// The interface and the kept arena, with its images. Its steps are never run.
    fn layout(&self) -> Arc<Code>;

    /// The best code for a section that is worth having by now. It may take long.
    fn code(&self, section: SectionId) -> Result<Tier, Error>;

    /// Hears that an instance has spent this much more time in a section.
    fn spent(&self, section: SectionId, time: Duration);
}

/// One version of a section.
#[derive(Clone)]
pub struct Tier {
    /// Its plan has the steps of that section, and the slab and the scratch that they need.
    pub code: Arc<Code>,
    /// Whether none better will follow, so that the section need not be timed.
    pub is_last: bool,
}

pub(crate) struct Tiered {
    tiers: Arc<dyn Tiers>,
    /// Of the layout. It takes the settings.
    native: Native,
    /// For each section, its code, if the machine is known to have the memory for that.
    slots: Vec<Option<Slot>>,
}

struct Slot {
    code: Arc<Code>,
    agenda: Agenda,
    /// None for the last tier.
    meter: Option<Meter>,
    /// Whether time has been reported since the code was asked for.
    is_due: bool,
}

impl Tiered {
    pub fn new(tiers: Arc<dyn Tiers>) -> Result<Self, Error> {
        let layout = tiers.layout();
        let slots = (0..SectionId::count(layout.interface.entries.len())).map(|_| None).collect();
        Ok(Tiered { native: Native::new(layout)?, tiers, slots })
    }

    /// Does a section's work with its best code, on a machine that has the memory for it.
    #[inline]
    fn run<R>(&mut self, section: SectionId, work: impl FnOnce(&mut Machine, &mut Slot) -> R) -> Result<R, Error> {
        if self.slots[section.index()].as_ref().is_none_or(|slot| slot.is_due) {
            self.fetch(section)?;
        }
        let slot = self.slots[section.index()].as_mut().expect("it has been fetched");
        let started = slot.meter.as_mut().and_then(Meter::start);
        let result = work(&mut self.native.machine, slot);
        if let (Some(meter), Some(started)) = (&mut slot.meter, started) {
            self.tiers.spent(section, meter.stop(started));
            slot.is_due = true;
        }
        Ok(result)
    }

    #[cold]
    fn fetch(&mut self, section: SectionId) -> Result<(), Error> {
        let Tier { code, is_last } = self.tiers.code(section)?;
        match &mut self.slots[section.index()] {
            Some(slot) if Arc::ptr_eq(&slot.code, &code) && !is_last => slot.is_due = false,
            slot => {
                self.native.machine.reserve(&code)?;
                let meter = (!is_last).then(Meter::new);
                *slot = Some(Slot { agenda: Agenda::new(&code), code, meter, is_due: false });
            }
        }
        Ok(())
    }

    /// Runs the sections that are out of date.
    #[inline]
    fn refresh(&mut self) -> Result<(), Error> {
        if self.native.stale == Cadence::Const {
            // SAFETY: these steps read no port.
            self.run(SectionId::Constant, |machine, Slot { code, .. }| unsafe {
                machine.run(code, &code.plan.constant)
            })?;
        }
        if self.native.stale <= Cadence::Segment {
            // SAFETY: nor do these.
            self.run(SectionId::Segment, |machine, Slot { code, .. }| unsafe {
                machine.run(code, &code.plan.segment)
            })?;
        }
        self.native.stale = Cadence::Continuous;
        Ok(())
    }

    /// After new sizes or threads, each section must have its memory made sure of again.
    fn forget_code(&mut self) {
        self.slots.fill_with(|| None);
    }
}

impl Engine for Tiered {
    fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        self.native.set_input(input, values)
    }

    fn input(&self, input: Input) -> Option<&[f64]> {
        self.native.input(input)
    }

    fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        self.forget_code();
        self.native.set_sizes(sizes)
    }

    fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        self.forget_code();
        self.native.set_threads(threads)
    }

    fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        check::call(&self.native.code.interface, self.native.machine.sizes(), entry, arguments, results)?;
        // The compiler folds constants, so it too must run in the standard mode.
        let _mode = FloatMode::STANDARD.enter();
        self.refresh()?;
        // SAFETY: the request has passed the check.
        self.run(SectionId::Entry(entry), |machine, slot| unsafe {
            machine.call(&slot.code, entry, arguments, results)
        })
    }

    fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error> {
        check::observation(&self.native.code.interface, self.native.machine.sizes(), arguments, wanted)?;
        if wanted.is_empty() {
            return Ok(());
        }
        let _mode = FloatMode::STANDARD.enter();
        self.refresh()?;
        self.run(SectionId::Observe, |machine, Slot { code, agenda, .. }| {
            machine.bind_arguments(code.interface.rhs_arguments(), arguments);
            // SAFETY: the arguments of `rhs` have just been bound to buffers that passed the check.
            unsafe { agenda.run(code, machine, wanted) }
        })
    }
}
