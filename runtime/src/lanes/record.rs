//! What is kept for each cell from one call to the next.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU8, AtomicU32, AtomicU64};

/// How the last call ended for a cell. Unless it is done, the cell has the state that it came with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Outcome {
    /// It reached the end, or there has been no call.
    #[default]
    Done = 0,
    /// It used up its attempts.
    TooManySteps = 1,
    /// Its state, a rate or a stage was not finite, however short the step.
    NotFinite = 2,
    /// No step was short enough to meet the tolerance, as where a solution grows without bound.
    Stalled = 3,
    /// A rule of the model had no value, however short the step.
    Fault = 4,
}

/// Which step a cell starts its next call with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resumption {
    /// The one that it wanted after its last, as suits a state that goes on from where it was.
    #[default]
    AfterLastStep,
    /// The one that it wanted after its first, as suits a state that is upset in the same way before each call.
    AfterFirstStep,
}

/// One cell's last call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Record {
    /// How it ended.
    pub outcome: Outcome,
    /// The steps that were tried, rejected ones included.
    pub attempts: u32,
    /// The step with which the next call starts, or 0 for none.
    pub next_step: f64,
    /// The time that was reached.
    pub reached: f64,
    /// For [`Outcome::Fault`], its status.
    pub(super) status: i64,
}

/// A binary64 that any thread may write. Each has one writer in a call, so no order is needed.
#[derive(Default)]
#[repr(transparent)]
pub struct Shared(AtomicU64);

impl Shared {
    /// Lends numbers to several threads.
    pub fn all(numbers: &mut [f64]) -> &[Shared] {
        const { assert!(align_of::<Shared>() == align_of::<f64>()) };
        // SAFETY: the two types have one size and alignment, any bits are a value of either, and the numbers stay
        // borrowed exclusively for as long as the result lives.
        unsafe { std::slice::from_raw_parts(numbers.as_mut_ptr().cast(), numbers.len()) }
    }

    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    pub fn set(&self, value: f64) {
        self.0.store(value.to_bits(), Relaxed);
    }
}

/// A [`Record`] that any thread may write.
#[derive(Default)]
pub struct SharedRecord {
    pub next_step: Shared,
    reached: Shared,
    status: AtomicI64,
    attempts: AtomicU32,
    outcome: AtomicU8,
}

impl SharedRecord {
    #[inline]
    pub fn get(&self) -> Record {
        use Outcome::*;
        Record {
            outcome: [Done, TooManySteps, NotFinite, Stalled, Fault][usize::from(self.outcome.load(Relaxed))],
            attempts: self.attempts.load(Relaxed),
            next_step: self.next_step.get(),
            reached: self.reached.get(),
            status: self.status.load(Relaxed),
        }
    }

    pub fn set(&self, record: Record) {
        self.outcome.store(record.outcome as u8, Relaxed);
        self.attempts.store(record.attempts, Relaxed);
        self.next_step.set(record.next_step);
        self.reached.set(record.reached);
        self.status.store(record.status, Relaxed);
    }
}
