//! What the caller may ask of a proposed step before it keeps it.

use super::Integrator;
use crate::curve::Curve;
use crate::rates::Rates;
use crate::vectors::add_multiple;
use crate::{System, jumps};

/// How far a difference in the rates would take the state in one step.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    /// As a multiple of the tolerance.
    pub size: f64,
    /// The element that it would take furthest.
    pub element: usize,
}

impl Miss {
    /// Of a step that the caller has taken, which answers to no equation.
    const NONE: Miss = Miss { size: 0.0, element: 0 };
    /// Where the rates have no value.
    const UNBOUNDED: Miss = Miss { size: f64::INFINITY, element: 0 };
}

impl Integrator {
    /// The length of the proposed step.
    pub fn proposed_length(&self) -> f64 {
        self.trial.length
    }

    /// The time at the end of the proposed step.
    pub fn proposed_end(&self) -> f64 {
        self.proposal.end.time
    }

    /// The solution within the proposed step.
    pub fn curve(&mut self) -> Curve<'_> {
        if !std::mem::replace(&mut self.proposal.has_curve, true) {
            if self.proposal.is_adopted {
                self.powers =
                    vec![self.trial.state.iter().zip(&self.state).map(|(last, first)| last - first).collect()];
            } else {
                self.stepper.polynomial(&self.state, &self.trial, &mut self.powers);
            }
        }
        Curve {
            start: self.context.clock,
            end: self.proposal.end.time,
            length: self.trial.length,
            first: &self.state,
            last: &self.trial.state,
            powers: &self.powers,
        }
    }

    /// How far the proposed step's curve is from obeying the equation, at a part of the step.
    pub fn defect(&mut self, system: &mut dyn System, part: f64) -> Miss {
        if self.proposal.is_adopted {
            return Miss::NONE;
        }
        let mut u = self.state.clone();
        let mut slope = u.clone();
        let curve = self.curve();
        curve.state(part, &mut u);
        curve.rate(part, &mut slope);

        let length = self.trial.length;
        let mut defect = vec![0.0; u.len()];
        let mut rates = Rates { system, context: &mut self.context };
        if rates.evaluate(part * length, &u, &mut defect).is_err() {
            return Miss::UNBOUNDED;
        }
        add_multiple(&mut defect, -1.0, &slope);
        self.miss(defect, length)
    }

    /// How far the jump in the rates between two times would take the present state, in a step of the wanted length.
    pub fn jump(&mut self, system: &mut dyn System, times: [f64; 2]) -> Miss {
        if self.proposal.is_adopted {
            return Miss::NONE;
        }
        let mut rates = Rates { system, context: &mut self.context };
        let [before, after] = times.map(|t| {
            let mut du = vec![0.0; self.state.len()];
            rates.evaluate_at(t, &self.state, &mut du).map(|()| du)
        });
        let (Ok(before), Ok(mut jump)) = (before, after) else { return Miss::UNBOUNDED };
        add_multiple(&mut jump, -1.0, &before);
        self.miss(jump, self.wanted)
    }

    /// The same for a jump from the rates `before`, which the system gave until its inputs changed, to those at `t`.
    pub fn jump_from(&mut self, before: &[f64], system: &mut dyn System, t: f64) -> Miss {
        let mut jump = vec![0.0; self.state.len()];
        if (Rates { system, context: &mut self.context }).evaluate_at(t, &self.state, &mut jump).is_err() {
            return Miss::UNBOUNDED;
        }
        add_multiple(&mut jump, -1.0, before);
        self.miss(jump, self.wanted)
    }

    /// Whether the state is at a switch whose two sides each drive it towards the other.
    pub fn is_trapped(&mut self, system: &mut dyn System) -> bool {
        jumps::is_trapped(&mut Rates { system, context: &mut self.context }, &self.state, self.wanted).unwrap_or(false)
    }

    fn miss(&self, mut difference: Vec<f64>, length: f64) -> Miss {
        match &self.newton {
            Some(newton) => newton.damp(&mut difference),
            None => self.stepper.damp(&mut difference),
        }
        let allowance = &self.context.allowance;
        Miss { size: length * allowance.norm(&difference), element: allowance.worst(&difference) }
    }
}
