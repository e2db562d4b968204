//! One ensemble while it runs, as its threads share it.

use super::members::Varied;
use crate::run::Solver;
use esmc_data::Layout;
use esmc_driver::Error;
use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Hears which part of an ensemble's work is done, from 0 to 1, and may stop it. Each thread calls it, and often.
pub type Watch<'a> = &'a (dyn Fn(f64) -> ControlFlow<()> + Sync);

/// The work of one member is counted in this many parts.
const PARTS: f64 = 1000.0;

pub(super) struct Job<'a> {
    pub solver: &'a Solver,
    pub varied: &'a [Varied<'a>],
    /// That of one member's run.
    pub layout: &'a Layout,
    pub times: &'a [f64],
    pub places: &'a Places,
    pub tally: Tally<'a>,
    /// Those of all members' runs.
    pub notes: Mutex<BTreeSet<String>>,
}

/// Where each number lies in a member's block: variable after variable, each with one record after another.
#[derive(Clone, Debug)]
pub(super) struct Places {
    pub records: usize,
    /// For each variable, the cells of one record that lie before its own, and then the cells of all.
    before: Vec<usize>,
}

/// One member, with the room for its results.
pub(super) struct Seat<'a> {
    pub member: usize,
    pub block: &'a mut [f64],
    pub outcome: &'a mut Outcome,
    /// How many parts of its work have been added to the tally.
    pub counted: u64,
}

/// What became of a member.
#[derive(Clone, Default)]
pub(super) struct Outcome {
    pub fate: Fate,
    /// The values of its coordinates, if they are not those of the job's layout.
    pub coordinates: Option<Vec<Vec<f64>>>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) enum Fate {
    #[default]
    Unfinished,
    CompleteInLane,
    CompleteAlone,
    Failed(String),
}

/// Adds up the work that is done, and passes on the caller's wish to stop.
pub(super) struct Tally<'a> {
    watch: Watch<'a>,
    members: usize,
    done: AtomicU64,
    is_stopped: AtomicBool,
}

/// The solver with one member's values.
pub(super) fn solver_of(solver: &Solver, varied: &[Varied], member: usize) -> Result<Solver, Error> {
    let mut own = solver.clone();
    for one in varied {
        own.set(&one.variable.name, one.of(member))?;
    }
    Ok(own)
}

/// Whether two coordinates have the same bits, which a NaN has too.
pub(super) fn are_same(a: &[f64], b: &[f64]) -> bool {
    a.iter().map(|value| value.to_bits()).eq(b.iter().map(|value| value.to_bits()))
}

impl Places {
    pub fn new(layout: &Layout, records: usize) -> Self {
        let mut before = vec![0];
        for variable in &layout.variables {
            before.push(before[before.len() - 1] + variable.axes.iter().map(|axis| axis.len).product::<usize>());
        }
        Places { records, before }
    }

    /// The length of a block. It is not 0, so that each member has one.
    pub fn block_len(&self) -> usize {
        self.before[self.before.len() - 1].saturating_mul(self.records).max(1)
    }

    /// All records of a variable.
    pub fn of_variable(&self, variable: usize) -> Range<usize> {
        self.records * self.before[variable]..self.records * self.before[variable + 1]
    }

    pub fn of_record(&self, variable: usize, record: usize) -> Range<usize> {
        let cells = self.before[variable + 1] - self.before[variable];
        let start = self.records * self.before[variable] + record * cells;
        start..start + cells
    }
}

impl Seat<'_> {
    /// Notes that this part of the member's span is done, and gives the work that has not been counted yet.
    pub fn reach(&mut self, part: f64) -> u64 {
        let new = ((part * PARTS) as u64).saturating_sub(self.counted);
        self.counted += new;
        new
    }
}

impl<'a> Tally<'a> {
    pub fn new(watch: Watch<'a>, members: usize) -> Self {
        Tally { watch, members, done: AtomicU64::new(0), is_stopped: AtomicBool::new(false) }
    }

    /// Counts some work, and says whether to go on.
    pub fn add(&self, work: u64) -> ControlFlow<()> {
        let done = if work == 0 { self.done.load(Relaxed) } else { self.done.fetch_add(work, Relaxed) + work };
        if (self.watch)(done as f64 / (PARTS * self.members as f64)).is_break() {
            self.is_stopped.store(true, Relaxed);
        }
        if self.is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }
}
