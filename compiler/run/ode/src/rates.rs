//! Evaluates the system for a method, at times that count from the start of the step.

use crate::domain::Domain;
use crate::team::Team;
use crate::tolerance::Allowance;
use crate::vectors::{are_finite, first_not_finite};
use crate::{Failure, System, Work};

/// A time in two parts, so that steps far shorter than the spacing of floats still add up.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// The nearest float.
    pub time: f64,
    /// The rest.
    pub rest: f64,
}

impl Clock {
    pub fn at(time: f64) -> Self {
        Clock { time, rest: 0.0 }
    }

    pub fn after(self, length: f64) -> Self {
        let ahead = self.rest + length;
        let time = self.time + ahead;
        Clock { time, rest: ahead - (time - self.time) }
    }

    pub fn until(self, time: f64) -> f64 {
        (time - self.time) - self.rest
    }
}

/// What lasts from one evaluation to the next.
pub struct Context {
    /// The start of the present step.
    pub clock: Clock,
    /// The earliest and the latest time that the system is shown. They keep a step on its own side of a switch.
    pub window: [f64; 2],
    pub allowance: Allowance,
    pub domain: Domain,
    pub work: Work,
    pub team: Team,
}

/// A system, with the context of its evaluation.
pub struct Rates<'a> {
    pub system: &'a mut dyn System,
    pub context: &'a mut Context,
}

impl Rates<'_> {
    /// The time that the system is shown, this long into the step.
    pub fn time(&self, offset: f64) -> f64 {
        let [earliest, latest] = self.context.window;
        self.context.clock.after(offset).time.max(earliest).min(latest)
    }

    /// The right-hand side, or for a state just beyond the edge of the system's domain, that at the edge.
    pub fn evaluate(&mut self, offset: f64, u: &[f64], du: &mut [f64]) -> Result<(), Failure> {
        let t = self.time(offset);
        let Context { allowance, domain, work, team, .. } = &mut *self.context;
        domain.evaluate(&allowance.allowed, u, du, &mut |u, du| strictly(self.system, work, team, t, u, du))
    }

    /// The same for a caller that will itself notice what is not finite. That spares a long state two passes, for as
    /// long as no edge is suspected.
    pub fn evaluate_unchecked(&mut self, offset: f64, u: &[f64], du: &mut [f64]) -> Result<(), Failure> {
        if self.context.domain.is_wary() {
            return self.evaluate(offset, u, du);
        }
        self.context.work.rhs_calls += 1;
        if self.system.rhs(self.time(offset), u, du) { Ok(()) } else { Err(Failure::Undefined) }
    }

    /// The right-hand side at this very time and state.
    pub fn evaluate_at(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> Result<(), Failure> {
        strictly(self.system, &mut self.context.work, &self.context.team, t, u, du)
    }
}

fn strictly(
    system: &mut dyn System,
    work: &mut Work,
    team: &Team,
    t: f64,
    u: &[f64],
    du: &mut [f64],
) -> Result<(), Failure> {
    finite(team, u)?;
    work.rhs_calls += 1;
    if system.rhs(t, u, du) { finite(team, du) } else { Err(Failure::Undefined) }
}

/// Fails, and blames the first, if any value is not finite.
pub fn finite(team: &Team, values: &[f64]) -> Result<(), Failure> {
    let has_flaw = team.any(values.len(), |range| !are_finite(&values[range]));
    if has_flaw { Err(Failure::NotFinite(first_not_finite(values).unwrap_or(0))) } else { Ok(()) }
}
