//! Takes up the next records of the data at the end of a step.

use super::forcing::HARMLESS;
use super::{News, Simulation};
use esmc_ode::{Bounds, Method, System};
use esmc_runtime::Error;
use esmc_runtime::stops::just_after;

impl Simulation<'_, '_> {
    /// Ends a step at the next change of the data. A model that works out from the time which records it has must not
    /// be shown that instant while it still has the old ones.
    pub(super) fn within_records(&self, bounds: Bounds) -> Bounds {
        let change = self.equations.session.feeds.next_change();
        let [earliest, latest] = bounds.window;
        Bounds { end: bounds.end.min(change), window: [earliest, latest.min(change.next_down())], ..bounds }
    }

    /// Gives the model the records that are due. Only if the rates jump for them does the method lose its past.
    pub(super) fn take_records(&mut self, is_split: bool) -> Result<(), Error> {
        if self.time < self.equations.session.feeds.next_change() {
            return Ok(());
        }
        let mut before = vec![0.0; self.state.len()];
        let had_rates = !is_split && self.equations.rhs(self.time.next_down(), &self.state, &mut before);
        let session = &mut *self.equations.session;
        session.move_data(self.time)?;
        self.observer.hear(News::Records(&session.instance, self.time, &self.state))?;

        let is_outdated = self.forget_what_inputs_decide();
        let after = just_after(self.time);
        if is_outdated || !had_rates || self.integrator.jump_from(&before, &mut self.equations, after).size > HARMLESS {
            self.integrator.forget_past();
        }
        self.forcing.restart(after);
        self.firing.look_ahead(&mut self.equations.session.instance, self.time, &self.state, true)
    }

    /// Has the integrator ask again for what new inputs may have outdated, and says whether there is any such.
    pub(super) fn forget_what_inputs_decide(&mut self) -> bool {
        // Rosenbrock steps are tried on a copy of the inputs, and subscripts from data may decide the pattern.
        let is_outdated = self.course.setup.method == Method::Rosenbrock
            || self.equations.session.instance.is_bordered_pattern_stale();
        if is_outdated {
            self.integrator.forget_pattern();
        }
        is_outdated
    }

    /// Adds to a failure the missing value in the data that is its cause, if there is one.
    pub(super) fn blame_data(&mut self, error: Error) -> Error {
        let session = &mut *self.equations.session;
        match session.feeds.blame(&mut session.instance, just_after(self.time), &self.state) {
            Some(cause) => Error::Invalid(format!("{error}: {cause}")),
            None => error,
        }
    }
}
