//! Finds where the rates jump at a time that the state or an input decides, and takes weights back across that.
//!
//! A site flips where its level `g` passes a threshold, so its time moves by `-dg / ġ`. For each unit of time by which
//! it comes later, the state gains the rates before it, less those after it.

use super::slopes::{Slopes, dot, pull};
use crate::program::Program;
use esmc_driver::Jumps;
use esmc_ode::Past;
use esmc_runtime::stops::just_after;
use esmc_runtime::{Buffer, BufferMut, Error, Instance, zeros};

/// A flip is located to this part of the run.
const FINEST: f64 = 1e-10;
/// A site of more cells than this is looked at less and less often while its flips leave the rates as they are, as those
/// of an upwind scheme and of a table's intervals do.
const FEW_CELLS: usize = 64;
const FLIPS_TO_TRUST: u32 = 32;
const LONGEST_REST: u32 = 64;
/// A jump that would change each unknown by less than this part of itself over the whole run is none.
const NO_JUMP: f64 = 1e-6;

/// How finely a run tells the time.
#[derive(Clone, Copy)]
pub struct Clockwork {
    pub span: [f64; 2],
    /// The least change of the time that the model can see.
    pub grain: f64,
}

impl Clockwork {
    pub fn duration(self) -> f64 {
        self.span[1] - self.span[0]
    }

    /// A time that is next to nothing, and yet moves every level.
    pub fn moment(self, t: f64) -> f64 {
        (FINEST * self.duration()).max(8.0 * self.grain.max(f64::EPSILON * t.abs()))
    }
}

/// All sites at one point.
pub struct Survey {
    pub t: f64,
    pub u: Vec<f64>,
    sides: Vec<f64>,
    levels: Vec<f64>,
}

/// A cell of a site that has passed its threshold.
pub struct Cause {
    pub cell: usize,
    /// The gradient of its time, at the places of the levels' pullback that are not 0.
    pub timing: Vec<(usize, f64)>,
}

impl Survey {
    pub fn new(instance: &mut Instance, jumps: &Jumps, t: f64, u: Vec<f64>) -> Result<Survey, Error> {
        let [mut sides, mut levels] = [zeros(jumps.levels.weights)?, zeros(jumps.levels.weights)?];
        let mut results = [&mut sides[..], &mut levels].map(BufferMut::F64);
        let entry = instance.find_entry(jumps.survey.clone())?;
        instance.call_despite_faults(entry, &[Buffer::F64(&[t]), Buffer::F64(&u)], &mut results)?;
        Ok(Survey { t, u, sides, levels })
    }

    /// The cells that are on another side in a later survey.
    pub fn flipped<'a>(&'a self, later: &'a Survey) -> impl Iterator<Item = usize> + 'a {
        (0..self.sides.len()).filter(|&cell| (self.sides[cell] - later.sides[cell]).abs() > 0.0)
    }

    /// Those of them that have passed their thresholds, where the state has these rates. The levels of the others have
    /// jumped because those have.
    pub fn causes(
        &self,
        later: &Survey,
        instance: &mut Instance,
        jumps: &Jumps,
        rates: &[f64],
        moment: f64,
    ) -> Result<Vec<Cause>, Error> {
        let pullback = &jumps.levels;
        let time = pullback.time.expect("levels have a slope in time");
        let change: Vec<f64> = later.u.iter().zip(&self.u).map(|(after, before)| after - before).collect();
        let [mut seeds, mut gradient] = [zeros(pullback.weights)?, Vec::new()];
        let mut causes = Vec::new();
        for cell in self.flipped(later) {
            seeds[cell] = 1.0;
            pull(instance, pullback, self.t, &self.u, &seeds, &mut gradient)?;
            seeds[cell] = 0.0;
            let pace = gradient[time] + dot(&gradient, rates);
            let expected = gradient[time] * (later.t - self.t) + dot(&gradient, &change);
            let surprise = later.levels[cell] - self.levels[cell] - expected;
            if pace != 0.0 && surprise.abs() <= 0.5 * expected.abs() + 16.0 * moment * pace.abs() {
                let slopes = gradient[..time].iter().enumerate().filter(|(_, slope)| **slope != 0.0);
                causes.push(Cause { cell, timing: slopes.map(|(place, slope)| (place, -slope / pace)).collect() });
            }
        }
        Ok(causes)
    }

    /// The rates here, with the sites on some sides.
    fn held(&self, instance: &mut Instance, jumps: &Jumps, sides: &[f64]) -> Result<Vec<f64>, Error> {
        let mut rates = zeros(self.u.len())?;
        let entry = instance.find_entry(jumps.held.clone())?;
        let time = [self.t];
        let arguments = [&time, &self.u[..], sides].map(Buffer::F64);
        instance.call_despite_faults(entry, &arguments, &mut [BufferMut::F64(&mut rates)])?;
        Ok(rates)
    }
}

/// A point of a turn.
#[derive(Clone, Copy)]
pub struct Point {
    pub age: f64,
    /// The time that the model is shown.
    pub t: f64,
}

/// Two points between which the rates need not be smooth.
pub struct Break {
    pub sides: [Point; 2],
    /// Whether they jump at a time that has a gradient.
    pub is_flip: bool,
}

/// What is known of a site's flips.
#[derive(Clone, Copy, Default)]
struct Record {
    gentle_flips: u32,
    has_jumped: bool,
    /// The steps for which it has last been left alone, and those of them that are left.
    rest: u32,
    resting: u32,
}

/// Looks for the breaks in the turns of one strand.
pub struct Lookout<'p> {
    program: &'p Program,
    jumps: Option<&'p Jumps>,
    clockwork: Clockwork,
    records: Vec<Record>,
    /// Where the cells of each site end.
    ends: Vec<usize>,
}

impl<'p> Lookout<'p> {
    pub fn new(program: &'p Program, jumps: Option<&'p Jumps>, clockwork: Clockwork) -> Self {
        let counts = jumps.iter().flat_map(|jumps| &jumps.sites).map(|&(_, cells)| cells);
        let ends: Vec<usize> = counts.scan(0, |end, cells| Some(*end + cells).inspect(|&next| *end = next)).collect();
        Lookout { records: vec![Record::default(); ends.len()], program, jumps, clockwork, ends }
    }

    /// The breaks of a turn that ends at the time `end`, with one at its start and one at its end.
    ///
    /// The run went on from the state `last`, which may be across a threshold from where these steps have ended. So the
    /// last break leads to that state, and each flip counts once.
    pub fn breaks(
        &mut self,
        instance: &mut Instance,
        past: &Past,
        end: f64,
        last: &[f64],
    ) -> Result<Vec<Break>, Error> {
        let mut breaks: Vec<Break> = Vec::new();
        let mut reached: Option<(Point, f64)> = None;
        for step in past.steps() {
            let [from, to] = step.ages.map(|age| point(past, age, step.window));
            match reached {
                None => breaks.push(Break { sides: [from; 2], is_flip: false }),
                Some((_, earliest)) if earliest == step.window[0] => {}
                Some((before, _)) => breaks.push(self.between(instance, past, [before, from], None)?),
            }
            self.search(instance, past, [from, to], step.window, &mut breaks)?;
            reached = Some((to, step.window[0]));
        }
        let (before, _) = reached.expect("a turn has a step");
        breaks.push(self.between(instance, past, [before, Point { t: just_after(end), ..before }], Some(last))?);
        Ok(breaks)
    }

    /// Takes the weights back across a flip. `last` is given for the last break.
    pub fn cross(
        &self,
        instance: &mut Instance,
        past: &Past,
        flip: &Break,
        last: Option<&[f64]>,
        weights: &mut [f64],
        slopes: &mut Slopes,
    ) -> Result<(), Error> {
        let jumps = self.jumps.expect("only a site flips");
        let [before, after] = surveys(instance, jumps, past, flip.sides, last)?;
        let mut rates = before.held(instance, jumps, &before.sides)?;
        let causes = before.causes(&after, instance, jumps, &rates, self.clockwork.moment(before.t))?;

        // Cells that flip together do so one after another, and those that merely follow go with the last.
        let mut sides = before.sides.clone();
        let mut gains = Vec::new();
        for (position, cause) in causes.iter().enumerate() {
            sides[cause.cell] = after.sides[cause.cell];
            let next = before.held(instance, jumps, if position + 1 < causes.len() { &sides } else { &after.sides })?;
            gains.push(weights.iter().zip(&rates).zip(&next).map(|((weight, a), b)| weight * (a - b)).sum());
            rates = next;
        }
        for (cause, gain) in causes.iter().zip(gains) {
            slopes.add_sparse(&jumps.levels, gain, &cause.timing, weights);
        }
        Ok(())
    }

    /// The break between two points that are next to each other.
    fn between(
        &mut self,
        instance: &mut Instance,
        past: &Past,
        sides: [Point; 2],
        last: Option<&[f64]>,
    ) -> Result<Break, Error> {
        let Some(jumps) = self.jumps else { return Ok(Break { sides, is_flip: false }) };
        let [before, after] = surveys(instance, jumps, past, sides, last)?;
        Ok(Break { sides, is_flip: self.has_flipped(&before, &after) && self.does_jump(instance, &before, &after)? })
    }

    /// Adds the flips within a step.
    fn search(
        &mut self,
        instance: &mut Instance,
        past: &Past,
        [mut from, to]: [Point; 2],
        window: [f64; 2],
        breaks: &mut Vec<Break>,
    ) -> Result<(), Error> {
        let Some(jumps) = self.jumps else { return Ok(()) };
        self.records.iter_mut().for_each(|record| record.resting = record.resting.saturating_sub(1));
        let [mut first, last] = surveys(instance, jumps, past, [from, to], None)?;
        while self.has_flipped(&first, &last) {
            let mut sides = [from, to];
            loop {
                let middle = point(past, sides[0].age + (sides[1].age - sides[0].age) / 2.0, window);
                let is_narrow = sides[1].age - sides[0].age <= FINEST * self.clockwork.duration();
                if is_narrow || sides.iter().any(|side| side.age == middle.age) {
                    break;
                }
                sides[usize::from(self.has_flipped(&first, &survey(instance, jumps, past, middle)?))] = middle;
            }
            let [before, after] = surveys(instance, jumps, past, sides, None)?;
            if self.does_jump(instance, &before, &after)? {
                breaks.push(Break { sides, is_flip: true });
            }
            from = sides[1];
            first = after;
        }
        Ok(())
    }

    fn site_of(&self, cell: usize) -> usize {
        self.ends.partition_point(|&end| end <= cell)
    }

    /// Whether a cell of a site that is not resting is on another side.
    fn has_flipped(&self, before: &Survey, after: &Survey) -> bool {
        before.flipped(after).any(|cell| self.records[self.site_of(cell)].resting == 0)
    }

    /// Whether the rates jump at a flip. It is an error if they do for a site whose earlier flips were passed over.
    fn does_jump(&mut self, instance: &mut Instance, before: &Survey, after: &Survey) -> Result<bool, Error> {
        let jumps = self.jumps.expect("only a site flips");
        let duration = self.clockwork.duration();
        let [old, new] = [before.held(instance, jumps, &before.sides)?, before.held(instance, jumps, &after.sides)?];
        let is_smooth = |k: usize| (old[k] - new[k]).abs() <= NO_JUMP * (old[k].abs() + before.u[k].abs() / duration);
        let does_jump = !(0..old.len()).all(is_smooth);

        let mut sites: Vec<usize> = before.flipped(after).map(|cell| self.site_of(cell)).collect();
        sites.dedup();
        let is_alone = sites.len() == 1;
        for site in sites {
            let (rule, cells) = jumps.sites[site];
            let record = &mut self.records[site];
            if does_jump && is_alone && record.rest > 0 {
                let rule = self.program.describe_rule(rule.index());
                return Err(Error::Invalid(format!(
                    "{rule} jumps at some of its switches, and has too many to follow"
                )));
            }
            record.has_jumped |= does_jump && record.rest == 0;
            record.gentle_flips += 1;
            if cells > FEW_CELLS && !record.has_jumped && record.gentle_flips >= FLIPS_TO_TRUST {
                record.rest = (2 * record.rest).clamp(1, LONGEST_REST);
                record.resting = record.rest;
            }
        }
        Ok(does_jump)
    }
}

fn point(past: &Past, age: f64, [earliest, latest]: [f64; 2]) -> Point {
    Point { age, t: (past.origin() + age).max(earliest).min(latest) }
}

fn survey(instance: &mut Instance, jumps: &Jumps, past: &Past, point: Point) -> Result<Survey, Error> {
    let mut u = zeros(instance.state_count())?;
    past.state(point.age, &mut u);
    Survey::new(instance, jumps, point.t, u)
}

/// Those at two points. The second has the state `last`, if that is given.
fn surveys(
    instance: &mut Instance,
    jumps: &Jumps,
    past: &Past,
    [before, after]: [Point; 2],
    last: Option<&[f64]>,
) -> Result<[Survey; 2], Error> {
    let second = match last {
        Some(u) => Survey::new(instance, jumps, after.t, u.to_vec())?,
        None => survey(instance, jumps, past, after)?,
    };
    Ok([survey(instance, jumps, past, before)?, second])
}
