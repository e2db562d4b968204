//! The functions of a library that has a stiff integrator.

use super::exports::Api;
use esmc_runtime::lanes::Outcome;

impl Api {
    /// For a model with an integrator. One that has no cells counts as one cell.
    pub fn integrator(&mut self) {
        self.forward(
            "Takes each cell of `u` from t0 to t1. One that fails keeps its state, and the result is NAME_FAULT.",
            "int NAME_integrate(NAME_instance *instance, double t0, double t1, double *u)",
        );
        self.integrator_settings();
        self.integrator_records();
    }

    /// For one that has derivatives too.
    pub fn integrator_adjoint(&mut self) {
        self.forward(
            "Takes weights `w` on the result of NAME_integrate from `u` back to t0. Unless it is NULL, `wp` gets the gradient by the inputs.",
            "int NAME_integrate_adjoint(NAME_instance *instance, double t0, double t1, const double *u, double *w, double *wp)",
        );
    }

    fn integrator_settings(&mut self) {
        self.forward(
            "The tolerances of every state: 1e-6 and 1e-30 at first.",
            "int NAME_set_tolerances(NAME_instance *instance, double reltol, double abstol)",
        );
        self.forward(
            "The tolerances of one state.",
            "int NAME_set_state_tolerances(NAME_instance *instance, const char *name, double reltol, double abstol)",
        );
        self.forward(
            "3 for Rodas3, 4 for Rodas4, or as at first 0: Rodas4 if any reltol is below 1e-4.",
            "int NAME_set_order(NAME_instance *instance, int order)",
        );
        self.forward(
            "The most steps, rejected ones included, of one cell in one call: 100000 at first.",
            "int NAME_set_max_steps(NAME_instance *instance, int64_t steps)",
        );
    }

    fn integrator_records(&mut self) {
        let outcomes = [
            ("An outcome: the cell reached t1.", "NAME_DONE", Outcome::Done),
            ("It used up its steps.", "NAME_TOO_MANY_STEPS", Outcome::TooManySteps),
            ("A value was not finite, or the matrix was singular.", "NAME_NOT_FINITE", Outcome::NotFinite),
            ("No step was short enough to meet the tolerances.", "NAME_STALLED", Outcome::Stalled),
            ("A rule of the model had no value.", "NAME_RULE_FAULT", Outcome::Fault),
        ];
        for (doc, name, outcome) in outcomes {
            self.constant(doc, name, outcome as i64);
        }
        self.forward(
            "The outcome of the last NAME_integrate for each cell.",
            "int NAME_cell_outcomes(NAME_instance *instance, int *outcomes)",
        );
        self.forward(
            "When and why a cell, counted from 0, failed; empty if it did not. It replaces the text of NAME_error.",
            "const char *NAME_cell_error(NAME_instance *instance, size_t cell)",
        );
        self.forward(
            "The steps that each cell tried in the last NAME_integrate, rejected ones included.",
            "int NAME_step_counts(NAME_instance *instance, int64_t *counts)",
        );
        self.forward(
            "The step with which each cell starts its next NAME_integrate, or 0 for none. Save them for a restart.",
            "int NAME_next_steps(NAME_instance *instance, double *steps)",
        );
        self.forward("Sets those steps.", "int NAME_set_next_steps(NAME_instance *instance, const double *steps)");
        self.forward(
            "Sets them all to 0, as when the cells stand for other places from now on.",
            "int NAME_forget_steps(NAME_instance *instance)",
        );
    }
}
