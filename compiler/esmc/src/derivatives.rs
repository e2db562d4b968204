//! The derivatives of a running model.

use crate::{Error, Instance, Pattern};
use std::ops::Range;

/// These need [`CompileOptions::derivatives`](crate::CompileOptions::derivatives). `J` is the derivative of the
/// right-hand side with respect to the state, and `P` with respect to the inputs and the time.
impl Instance {
    /// Writes `J v` to `jv`.
    pub fn jvp(&mut self, t: f64, u: &[f64], v: &[f64], jv: &mut [f64]) -> Result<(), Error> {
        Ok(self.raw.jvp(t, u, v, jv)?)
    }

    /// Writes `wᵀ J` to `wj`.
    pub fn vjp(&mut self, t: f64, u: &[f64], w: &[f64], wj: &mut [f64]) -> Result<(), Error> {
        Ok(self.raw.vjp(t, u, w, wj)?)
    }

    /// Writes `P dp` to `jp`.
    pub fn input_jvp(&mut self, t: f64, u: &[f64], dp: &[f64], jp: &mut [f64]) -> Result<(), Error> {
        Ok(self.raw.input_jvp(t, u, dp, jp)?)
    }

    /// Writes `wᵀ P` to `wp`: the gradient of `w · du` with respect to every parameter and forcing, and the time.
    pub fn input_vjp(&mut self, t: f64, u: &[f64], w: &[f64], wp: &mut [f64]) -> Result<(), Error> {
        Ok(self.raw.input_vjp(t, u, w, wp)?)
    }

    /// The length of `dp` and of `wp`. The last place is that of the time.
    pub fn gradient_count(&self) -> usize {
        self.raw.gradient_count()
    }

    /// Where an input's block lies in `dp` and in `wp`. If it has no derivative, the error names the rule.
    pub fn gradient_range(&self, name: &str) -> Result<Range<usize>, Error> {
        Ok(self.raw.gradient_range(name)?)
    }

    /// The pattern of `J`, given the present inputs.
    pub fn jacobian_pattern(&mut self) -> Result<Pattern, Error> {
        esmc_solve::pattern_of(&mut self.raw)
    }

    /// Writes the entries of `J` to `values`, in the order of the pattern.
    ///
    /// It is an error if an input has changed the pattern since [`Instance::jacobian_pattern`] last gave it.
    pub fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> Result<(), Error> {
        Ok(self.raw.jacobian(t, u, values)?)
    }
}
