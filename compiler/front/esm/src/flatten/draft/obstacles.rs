//! Refusals that wait until the model is compiled or run.

use crate::findings::Findings;
use esmc_model::Obstacle;
use esmc_source::Diagnostic;

#[derive(Default)]
pub struct Obstacles {
    pub to_compiling: Vec<Obstacle>,
    pub to_running: Vec<Obstacle>,
}

impl Obstacles {
    /// Refuses to compile any model that holds this variable.
    pub fn hinder_compiling(&mut self, finding: Diagnostic, variable: &str) {
        self.to_compiling.push(Obstacle { variable: Some(variable.to_owned()), finding });
    }

    /// Warns of something that a host may be able to live with, and makes `run` and `test` refuse it.
    pub fn hinder_running(&mut self, finding: Diagnostic, variable: Option<&str>, findings: &Findings) {
        findings.warn(&finding);
        self.to_running.push(Obstacle { variable: variable.map(str::to_owned), finding });
    }
}
