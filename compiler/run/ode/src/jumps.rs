//! Finds a jump in the rates by evaluating them, along a straight way through time and state.

use crate::rates::Rates;
use crate::vectors::add_multiple;

/// Quartering a way this often leaves less than its last bit.
const QUARTERINGS: u32 = 27;
/// A trap is sought this many steps ahead,
const TRAP_STEPS: f64 = 16.0;
/// or as far as it takes to move by this many tolerances.
const TRAP_TOLERANCES: f64 = 200.0;

/// A straight way from the start of the step.
pub struct Way<'a> {
    pub from: &'a [f64],
    pub to: &'a [f64],
    /// The time that it takes.
    pub length: f64,
}

/// A point of a way, and the rates there.
#[derive(Clone)]
pub struct Sample {
    pub part: f64,
    t: f64,
    u: Vec<f64>,
    pub du: Vec<f64>,
}

/// Two points as near each other as floats allow, with rates that are not.
pub struct Jump {
    pub before: Sample,
    pub after: Sample,
}

impl Way<'_> {
    fn sample(&self, rates: &mut Rates, part: f64) -> Option<Sample> {
        let u: Vec<f64> = self.from.iter().zip(self.to).map(|(from, to)| from + part * (to - from)).collect();
        let mut sample = Sample { part, t: rates.time(part * self.length), du: vec![0.0; u.len()], u };
        rates.evaluate_at(sample.t, &sample.u, &mut sample.du).ok().map(|()| sample)
    }

    /// A jump of more than `least` in the rate of an element, between two parts of the way.
    ///
    /// A smooth rate rises alike in each quarter of a short way, so this follows the quarter that is out of line.
    pub fn find_jump(&self, rates: &mut Rates, [from, to]: [f64; 2], element: usize, least: f64) -> Option<Jump> {
        let mut jump = Jump { before: self.sample(rates, from)?, after: self.sample(rates, to)? };
        for _ in 0..QUARTERINGS {
            let Jump { before, after } = jump;
            let inner =
                [0.25, 0.5, 0.75].map(|part| self.sample(rates, before.part + part * (after.part - before.part)));
            let points: Vec<Sample> =
                [Some(before)].into_iter().chain(inner).chain([Some(after)]).collect::<Option<_>>()?;

            let rises = std::array::from_fn(|quarter| points[quarter + 1].du[element] - points[quarter].du[element]);
            let odd = out_of_line(rises, least)?;
            jump = Jump { before: points[odd].clone(), after: points[odd + 1].clone() };
        }
        Some(jump)
    }
}

/// The quarter whose rise is furthest from the median, if that is by more than `least`.
fn out_of_line(rises: [f64; 4], least: f64) -> Option<usize> {
    let mut sorted = rises;
    sorted.sort_by(f64::total_cmp);
    let median = (sorted[1] + sorted[2]) / 2.0;
    let oddness = |quarter: usize| (rises[quarter] - median).abs();
    let by_height = |a: usize, b: usize| rises[a].abs().total_cmp(&rises[b].abs());
    let odd = (0..4).max_by(|&a, &b| oddness(a).total_cmp(&oddness(b)).then(by_height(a, b)))?;
    if oddness(odd) <= least { None } else { Some(odd) }
}

impl Jump {
    pub fn height(&self, element: usize) -> f64 {
        (self.after.du[element] - self.before.du[element]).abs()
    }

    /// Whether the equations may have a switch here. If not, the jump is rounding.
    pub fn is_switch(&self, rates: &mut Rates) -> bool {
        let pairs = || self.before.u.iter().zip(&self.after.u);
        let low: Vec<f64> = pairs().map(|(before, after)| before.min(*after)).collect();
        let high: Vec<f64> = pairs().map(|(before, after)| before.max(*after)).collect();
        rates.system.may_switch([self.before.t, self.after.t], &low, &high)
    }
}

/// Whether the rates lead from `u` to a switch nearby, and those beyond it lead straight back.
pub fn is_trapped(rates: &mut Rates, u: &[f64], step: f64) -> Option<bool> {
    let here = Way { from: u, to: u, length: 0.0 }.sample(rates, 0.0)?;
    let length = (TRAP_STEPS * step).max(TRAP_TOLERANCES / rates.context.allowance.norm(&here.du));
    let mut ahead = u.to_vec();
    add_multiple(&mut ahead, length, &here.du);
    let way = Way { from: u, to: &ahead, length };

    // The jump is sought in the element whose rate changes most along the way.
    let mut change = way.sample(rates, 1.0)?.du;
    add_multiple(&mut change, -1.0, &here.du);
    let element = rates.context.allowance.worst(&change);
    let jump = way.find_jump(rates, [0.0, 1.0], element, change[element].abs() / 16.0)?;

    // Follow the rates from just beyond it. On the switch itself, `sign` has a third value.
    let across = way.sample(rates, jump.after.part + 1e-7)?;
    let onwards = length / 64.0;
    let mut beyond = across.u.clone();
    add_multiple(&mut beyond, onwards, &across.du);
    rates.evaluate_at(rates.time(across.part * length + onwards), &beyond, &mut change).ok()?;
    let distance = |side: &Sample| (change[element] - side.du[element]).abs();
    Some(distance(&here) < distance(&across) && jump.is_switch(rates))
}
