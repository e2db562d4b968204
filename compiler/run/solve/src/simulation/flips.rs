//! Looks into each step for switches that follow the state.
//!
//! The error test sees a step's rates at a few points only, and misses a switch that flips and flips back between them.
//! So bounds on the step's curve find each flip, and the equation is checked on both sides of it. If the curve is too far
//! off there, the step is taken again: up to the flip, and then across it in a step that is short enough not to matter.

use super::equations::Equations;
use super::sites::Sites;
use esmc_ode::Integrator;
use esmc_runtime::Error;
use esmc_runtime::stops::{Finding, Halving};
use esmc_switches::Site;

/// A defect of this many tolerances leaves about one in the result, since it holds for a part of the step only.
const SOUND_DEFECT: f64 = 10.0;
/// A defect this large, or one that changes by this much across a flip, shows a switch that hides something.
const SHARP_DEFECT: f64 = 1000.0;
const SHARP_CHANGE: f64 = 1.0;
/// The part of a step to which a flip is located.
const FINEST_FOR_RATES: f64 = 1.0 / (1 << 26) as f64;
const FINEST_FOR_EVENTS: f64 = 1.0 / (1u64 << 50) as f64;
/// The most windows that are tried in search of one flip.
const BUDGET: u32 = 200;
/// A flip within this part of a step is at its start.
const AT_START: f64 = 1e-6;
/// A step is cut to this part of the way to a flip, so that its last stage stays on the near side.
const APPROACH: f64 = 0.99;
/// A flip within this part of a step is near enough to be crossed.
const NEAR: f64 = 0.05;
/// A switch that has never been sharp rests after this many flips.
const FLIPS_TO_TRUST: u32 = 32;
/// One that has rested before rests again after this many.
const FLIPS_TO_TRUST_AGAIN: u32 = 8;
/// A scalar switch is worth muting only if it flips this often in one step.
const BUSY_FLIPS: u32 = 8;
/// Each rest is twice as long as the last, up to this many steps.
const LONGEST_REST: u64 = 256;

/// What a step's flips call for.
pub enum Verdict {
    /// Nothing.
    Sound,
    /// Another attempt, of at most this length.
    TooLong(f64),
    /// A look at the events, whose conditions may change between these two times.
    Triggers([f64; 2]),
}

/// What a switch has done so far. The limiters of a transport scheme flip in some cell at every step, and never matter.
#[derive(Clone, Default)]
struct Record {
    is_sharp: bool,
    /// Its flips since it last rested.
    flips: u32,
    /// Those in the present step.
    flips_in_step: u32,
    /// The length of its last rest, and the step at which that ends.
    rest: u64,
    rests_until: u64,
    /// The step that it last ended, for the sake of an event.
    triggered: Option<u64>,
}

pub struct Flips<'a> {
    sites: Sites<'a>,
    records: Vec<Record>,
    /// The cells that are passed over in the present step.
    muted: Vec<bool>,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

/// A step that has been proposed.
pub struct Proposed<'s, 'a, 'p> {
    pub integrator: &'s mut Integrator,
    pub equations: &'s mut Equations<'a, 'p>,
    /// The times that the model may be shown.
    pub window: [f64; 2],
}

impl<'a> Flips<'a> {
    pub fn new(switches: &'a [Site], states: usize) -> Self {
        let bound = vec![0.0; if switches.is_empty() { 0 } else { states }];
        Flips {
            sites: Sites::new(switches),
            records: vec![Record::default(); switches.len()],
            muted: vec![false; switches.iter().map(|site| site.cells).sum()],
            low: bound.clone(),
            high: bound,
        }
    }

    /// The first switch that was undecided when the equations were last asked.
    pub fn undecided(&self, equations: &Equations) -> Option<&'a Site> {
        equations.undecided.iter().position(|&cell| cell != 0.0).map(|cell| self.sites.of(cell))
    }

    /// After [`Verdict::Triggers`], `low` and `high` bound the state between its two times.
    pub fn examine(&mut self, step: &mut Proposed) -> Result<Verdict, Error> {
        let steps = step.integrator.work().steps();
        for (position, record) in self.records.iter_mut().enumerate() {
            self.muted[self.sites.cells(position)].fill(record.rests_until > steps);
            record.flips_in_step = 0;
        }
        let mut from = 0.0;
        while self.muted.contains(&false) {
            let Some(parts) = self.first_flip(step, [from, 1.0], FINEST_FOR_RATES)? else { break };
            let mut flipping = self.flipping(step, parts)?;
            from = parts[1];
            if flipping.is_empty() {
                continue;
            }
            let defects = parts.map(|part| step.integrator.defect(step.equations, part).size);
            flipping.iter().for_each(|&position| self.note_flip(position, defects, steps));
            // The errors at a jump have the same sign each time that it is crossed, so it is allowed less.
            let defect = defects[0].max(defects[1]).max(SOUND_DEFECT * (defects[0] - defects[1]).abs());
            if defect > SOUND_DEFECT {
                return Ok(Verdict::TooLong(step.integrator.proposed_length() * shortening(parts[0], defect)));
            }
            // An event that puts the state back on its own threshold fires at the end of each step, and not for ever.
            let is_again =
                |record: &Record| parts[0] < AT_START && record.triggered.is_some_and(|last| last + 1 == steps);
            flipping.retain(|&position| self.sites.all[position].triggers && !is_again(&self.records[position]));
            if !flipping.is_empty() {
                flipping.iter().for_each(|&position| self.records[position].triggered = Some(steps));
                return self.bracket(step, parts).map(Verdict::Triggers);
            }
        }
        Ok(Verdict::Sound)
    }

    /// Locates a flip as finely as an event needs. Gives the times on its two sides, and bounds the state between them.
    fn bracket(&mut self, step: &mut Proposed, parts: [f64; 2]) -> Result<[f64; 2], Error> {
        let finer = self.first_flip(step, parts, FINEST_FOR_EVENTS)?.unwrap_or(parts);
        let curve = step.integrator.curve();
        let [before, mut after] = finer.map(|part| curve.time(part));
        while curve.part(after) < finer[1] {
            after = after.next_up();
        }
        curve.bounds([finer[0], curve.part(after)], &mut self.low, &mut self.high);
        Ok([before, after])
    }

    /// Hears that the step ended before the flip that [`Verdict::Triggers`] named, which is thus still to come.
    pub fn postpone(&mut self) {
        self.records.iter_mut().for_each(|record| record.triggered = None);
    }

    /// The first narrow stretch of the step in which a cell that is not muted may flip.
    fn first_flip(&mut self, step: &mut Proposed, span: [f64; 2], finest: f64) -> Result<Option<[f64; 2]>, Error> {
        let mut halving = Halving { span, first: span[1] - span[0], finest, budget: BUDGET };
        loop {
            let finding = halving.search(|parts| {
                self.straddle(step, parts)?;
                Ok(self.heeded(step.equations).next().is_none())
            })?;
            match finding {
                Finding::Clear => return Ok(None),
                Finding::At(parts) => return Ok(Some(parts)),
                // Bounds that are too loose to decide much are asked about wider stretches.
                Finding::Unsure(reached) => {
                    halving.span[0] = reached;
                    halving.finest *= 64.0;
                }
            }
        }
    }

    /// The switches that flip in the stretch that was just found.
    ///
    /// A cell that is still undecided a little later is muted instead. Its two sides move together, as neighbours in a
    /// uniform field do, and bounds cannot tell them apart.
    fn flipping(&mut self, step: &mut Proposed, [from, to]: [f64; 2]) -> Result<Vec<usize>, Error> {
        let cells: Vec<usize> = self.heeded(step.equations).collect();
        let width = to - from;
        let later = if to + 8.0 * width < 1.0 { to + 7.0 * width } else { (from - 8.0 * width).max(0.0) };
        self.straddle(step, [later, later + width])?;
        cells.iter().for_each(|&cell| self.muted[cell] = step.equations.undecided[cell] != 0.0);
        let mut positions: Vec<_> =
            cells.into_iter().filter(|&cell| !self.muted[cell]).map(|cell| self.sites.position(cell)).collect();
        positions.dedup();
        Ok(positions)
    }

    fn straddle(&mut self, step: &mut Proposed, parts: [f64; 2]) -> Result<(), Error> {
        let curve = step.integrator.curve();
        curve.bounds(parts, &mut self.low, &mut self.high);
        let [earliest, latest] = step.window;
        step.equations.straddle(parts.map(|part| curve.time(part).max(earliest).min(latest)), &self.low, &self.high)
    }

    fn heeded(&self, equations: &Equations) -> impl Iterator<Item = usize> {
        (0..self.muted.len()).filter(|&cell| equations.undecided[cell] != 0.0 && !self.muted[cell])
    }

    fn note_flip(&mut self, position: usize, [before, after]: [f64; 2], steps: u64) {
        let site = &self.sites.all[position];
        let record = &mut self.records[position];
        record.is_sharp |= before.max(after) > SHARP_DEFECT || (before - after).abs() > SHARP_CHANGE;
        record.flips += 1;
        record.flips_in_step += 1;
        let is_busy = site.cells > 1 || record.flips_in_step >= BUSY_FLIPS;
        let flips_to_trust = if record.rest > 0 { FLIPS_TO_TRUST_AGAIN } else { FLIPS_TO_TRUST };
        // However sharp its first flips were, one that flips this often within a sound step is part of a ramp.
        let is_trusted = (!record.is_sharp && record.flips >= flips_to_trust)
            || (site.cells == 1 && record.flips_in_step >= FLIPS_TO_TRUST);
        if is_busy && is_trusted && !site.triggers {
            record.flips = 0;
            record.rest = (2 * record.rest).clamp(1, LONGEST_REST);
            record.rests_until = steps + record.rest;
            self.muted[self.sites.cells(position)].fill(true);
        }
    }
}

/// The factor for the length of a step that has this defect at a flip in this part of it.
fn shortening(part: f64, defect: f64) -> f64 {
    if part < NEAR { (2.0 * part).max(SOUND_DEFECT / (2.0 * defect)).clamp(1e-6, 0.5) } else { APPROACH * part }
}
