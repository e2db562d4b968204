//! Makes a new past of order 3 by one step of a Runge-Kutta method, where the old one fails to foretell the future, as
//! after a kink. To climb back from order 1 would take some twenty steps.

use super::{Bdf, START_STEPS};
use crate::runge_kutta::RungeKutta;
use crate::stepper::{Stepper, ideal_factor};
use crate::tableau::ESDIRK34;
use crate::trial::Trial;
use crate::vectors::weighted_sum;

/// The past is given up after an error of this many tolerances, or after two failures in a row.
const GROSS_ERROR: f64 = 8.0;
/// The order of a new past. For so many steps, its points lie closer together than the estimate of the error assumes,
const NEW_ORDER: usize = 3;
const NEW_STEPS: usize = 2;
/// which makes that too small by about this factor.
pub const NEW_CAUTION: f64 = 3.0;

impl Bdf {
    /// Whether so many failures in a row, the last with this error, are the past's fault.
    pub(super) fn calls_for_renewal(&self, error: f64, in_a_row: u32) -> bool {
        !self.is_renewing && self.steps > 0 && (error >= GROSS_ERROR || in_a_row >= 2)
    }

    /// Leaves the next step to the Runge-Kutta method, which starts with the slope that the past ends with.
    /// Gives a factor for its length.
    pub(super) fn begin_renewal(&mut self) -> f64 {
        let Bdf { differences, order, spacing, base: slope, team, .. } = self;
        team.each([slope], |range, [slope]| {
            weighted_sum(
                slope,
                (1..=*order).map(|k| (1.0 / (k as f64 * *spacing), &differences[k - 1][range.clone()])),
            );
        });
        let renewer = self.renewer.get_or_insert_with(|| RungeKutta::new(ESDIRK34, slope.len(), team.clone()));
        renewer.start(slope);
        self.is_renewing = true;
        // One kink is often like the last.
        self.renewal_length / self.spacing
    }

    /// Takes for the past the cubic that has the values and the rates at both ends of that step.
    pub(super) fn end_renewal(&mut self, u: &[f64], trial: &Trial, error: f64) {
        let [first_rate, last_rate] = self.renewer.as_ref().expect("it has taken the step").end_rates();
        let h = trial.length;
        self.team.each(
            self.differences.each_mut().map(Vec::as_mut_slice),
            |range, [rise, second, third, rest @ ..]| {
                weighted_sum(rise, [(1.0, &trial.state[range.clone()]), (-1.0, &u[range.clone()])]);
                let parts = [&*rise, &first_rate[range.clone()], &last_rate[range.clone()]];
                weighted_sum(second, [6.0, -4.0 * h, -2.0 * h].into_iter().zip(parts));
                weighted_sum(third, [-12.0, 6.0 * h, 6.0 * h].into_iter().zip(parts));
                rest.into_iter().for_each(|values| values.fill(0.0));
            },
        );
        self.order = NEW_ORDER;
        self.spacing = h;
        self.steps = self.steps.max(START_STEPS);
        self.equal_steps = 1;
        self.new_steps = NEW_STEPS;
        self.renewal_length = h * ideal_factor(error, ESDIRK34.error_order);
        self.is_renewing = false;
    }

    pub(super) fn renewer(&self) -> Option<&RungeKutta> {
        self.renewer.as_ref().filter(|_| self.is_renewing)
    }
}
