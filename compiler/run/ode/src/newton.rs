//! Solves `z = base + c f(z)` for the implicit methods.
//!
//! A small update is no proof of convergence: a Jacobian that is far too steep, as that of `sqrt(h)` is once `h` has
//! left 0, makes every update small. So an element counts as converged only if its residual is small, or has shrunk, or
//! is shown by a probe to be what a change within the tolerance would cause.

use crate::lu::Lu;
use crate::rates::Rates;
use crate::trial::Setback;
use crate::vectors::add_multiple;
use crate::{Failure, Pattern};

const ITERATIONS: u32 = 5;
/// The part of a step's tolerance that the solution may be off by.
const ACCURACY: f64 = 0.05;
/// Updates that shrink more slowly than this are not converging.
const SLOWEST_RATE: f64 = 0.9;
/// A residual that keeps this part of its size has not shrunk.
const STUBBORN: f64 = 0.5;
/// An update must undo at least this part of a probe.
const LEAST_PULL: f64 = 0.3;
/// The factors serve for any `c` within this part of their own.
const DRIFT: f64 = 0.3;
/// The Jacobian is evaluated again after this many solutions.
const LIFETIME: u32 = 60;

/// One implicit equation.
pub struct Equation<'a> {
    /// Its time, from the start of the step.
    pub offset: f64,
    pub base: &'a [f64],
    pub c: f64,
}

pub struct Newton {
    lu: Lu,
    jacobian: Vec<f64>,
    /// The solutions that the Jacobian may still serve.
    life: u32,
    guess: Vec<f64>,
    residual: Vec<f64>,
    earlier_residual: Vec<f64>,
    update: Vec<f64>,
}

impl Newton {
    pub fn new(pattern: &Pattern) -> Result<Self, Failure> {
        let vector = vec![0.0; pattern.unknowns()];
        Ok(Newton {
            lu: Lu::new(pattern).ok_or(Failure::NoMemory)?,
            jacobian: vec![0.0; pattern.columns.len()],
            life: 0,
            guess: vector.clone(),
            residual: vector.clone(),
            earlier_residual: vector.clone(),
            update: vector,
        })
    }

    /// Turns a change in the rates into what is left of it once the fast elements have relaxed.
    pub fn damp(&self, change: &mut [f64]) {
        self.lu.solve(change);
    }

    /// Moves `z` from a guess to the solution.
    pub fn solve(&mut self, rates: &mut Rates, equation: &Equation, z: &mut [f64]) -> Result<(), Setback> {
        // The Jacobian that is at hand gets the first try.
        if self.life > 0 {
            self.life -= 1;
            self.guess.copy_from_slice(z);
            if self.iterate(rates, equation, z).is_ok() {
                return Ok(());
            }
            z.copy_from_slice(&self.guess);
        }
        self.renew_jacobian(rates, equation, z);
        self.iterate(rates, equation, z)
    }

    /// Where it has no value it counts as 0, which leaves a fixed-point iteration.
    fn renew_jacobian(&mut self, rates: &mut Rates, equation: &Equation, z: &[f64]) {
        rates.context.work.jacobians += 1;
        if !rates.system.jacobian(rates.time(equation.offset), z, &mut self.jacobian) {
            self.jacobian.fill(0.0);
        }
        self.lu.factored = None;
        self.life = LIFETIME;
    }

    fn iterate(&mut self, rates: &mut Rates, equation: &Equation, z: &mut [f64]) -> Result<(), Setback> {
        if !self.lu.factored.is_some_and(|c| (equation.c / c - 1.0).abs() <= DRIFT) {
            self.lu.factorise(equation.c, &self.jacobian, &rates.context.allowance.allowed);
        }
        // With factors for another `c`, stiff elements need one scale and the others none. This lies between.
        let scale = 2.0 / (1.0 + equation.c / self.lu.factored.ok_or(Setback::Diverged(0))?);
        let mut earlier_size = None;
        for _ in 0..ITERATIONS {
            std::mem::swap(&mut self.residual, &mut self.earlier_residual);
            residual(rates, equation, z, &mut self.residual)?;
            self.update.iter_mut().zip(&self.residual).for_each(|(update, residual)| *update = scale * residual);
            self.lu.solve(&mut self.update);

            let allowance = &rates.context.allowance;
            let size = allowance.norm(&self.update);
            let rate = earlier_size.replace(size).map(|earlier| size / earlier);
            if !size.is_finite() || (size > ACCURACY && rate.is_some_and(|rate| rate > SLOWEST_RATE)) {
                break;
            }
            let is_solved = size <= ACCURACY && allowance.norm(&self.residual) <= ACCURACY;
            let is_settling = rate.is_some_and(|rate| size <= ACCURACY || size * rate <= ACCURACY * (1.0 - rate));
            let has_converged = is_solved || (is_settling && self.residuals_agree(rates, equation, z)?);
            add_multiple(z, 1.0, &self.update);
            if has_converged {
                return Ok(());
            }
        }
        Err(Setback::Diverged(rates.context.allowance.worst(&self.residual)))
    }

    /// Whether the residuals bear out that the updates are small because `z` is near the solution.
    ///
    /// A truly stiff element keeps a large residual too, from rounding. To tell the two apart, each stubborn element is
    /// pushed a little. If the Jacobian is as steep as it claims, the next update pulls it back.
    fn residuals_agree(&self, rates: &mut Rates, equation: &Equation, z: &[f64]) -> Result<bool, Setback> {
        let allowed = &rates.context.allowance.allowed;
        let push = |k: usize| {
            let size = self.residual[k].abs();
            let is_stubborn = size > ACCURACY * allowed[k] && size > STUBBORN * self.earlier_residual[k].abs();
            // Away from 0, where a root has no value.
            is_stubborn.then(|| (k, (ACCURACY * allowed[k]).max(4.0 * f64::EPSILON * z[k].abs()).copysign(z[k])))
        };
        let pushes: Vec<(usize, f64)> = (0..z.len()).filter_map(push).collect();
        if pushes.is_empty() {
            return Ok(true);
        }
        let mut probe = z.to_vec();
        pushes.iter().for_each(|&(k, push)| probe[k] += push);
        let mut pull = vec![0.0; z.len()];
        residual(rates, equation, &probe, &mut pull)?;
        add_multiple(&mut pull, -1.0, &self.residual);
        self.lu.solve(&mut pull);
        Ok(pushes.iter().all(|&(k, push)| -pull[k] / push >= LEAST_PULL))
    }
}

/// `base + c f(z) - z`.
fn residual(rates: &mut Rates, equation: &Equation, z: &[f64], into: &mut [f64]) -> Result<(), Failure> {
    rates.evaluate(equation.offset, z, into)?;
    for ((residual, base), z) in into.iter_mut().zip(equation.base).zip(z) {
        *residual = (base - z) + equation.c * *residual;
    }
    Ok(())
}
