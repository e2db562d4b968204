//! Solves `z = base + c f(z)` for the implicit methods.
//!
//! A small update is no proof of convergence: a Jacobian that is far too steep, as that of `sqrt(h)` is once `h` has
//! left 0, makes every update small. So an element counts as converged only if its residual is small, or has shrunk, or
//! is shown by a probe to be what a change within the tolerance would cause.

use crate::linear::Linear;
use crate::rates::{Rates, finite};
use crate::system::Matrix;
use crate::team::Team;
use crate::trial::Setback;
use crate::vectors::add_multiple;
use std::ops::Range;

const ITERATIONS: u32 = 5;
/// The part of a step's tolerance that the solution may be off by.
const ACCURACY: f64 = 0.05;
/// Updates that shrink more slowly than this are not converging.
const SLOWEST_RATE: f64 = 0.9;
/// A residual that keeps this part of its size has not shrunk.
const STUBBORN: f64 = 0.5;
/// An update must undo at least this part of a probe.
const LEAST_PULL: f64 = 0.3;
/// The part of that which a Krylov method may leave.
const LINEAR_PART: f64 = 0.5;
/// The elements that are searched at a time for stubborn ones.
const SEARCHED: usize = 256;

/// One implicit equation.
pub struct Equation<'a> {
    /// Its time, from the start of the step.
    pub offset: f64,
    pub base: &'a [f64],
    pub c: f64,
    /// Where the search starts.
    pub guess: &'a [f64],
}

pub struct Newton {
    linear: Linear,
    team: Team,
    /// The solutions that the Jacobian may still serve.
    life: u32,
    residual: Vec<f64>,
    earlier_residual: Vec<f64>,
    update: Vec<f64>,
}

/// A probe's change of one element.
struct Push {
    element: usize,
    from: f64,
    by: f64,
}

impl Equation<'_> {
    fn matrix<'a>(&self, rates: &Rates, z: &'a [f64]) -> Matrix<'a> {
        Matrix { t: rates.time(self.offset), u: z, c: self.c }
    }

    /// Turns a block of the rates at `z` into the residual `base + c f(z) - z`.
    fn residual(&self, range: Range<usize>, z: &[f64], rates: &mut [f64]) {
        for ((residual, base), z) in rates.iter_mut().zip(&self.base[range.clone()]).zip(&z[range]) {
            *residual = (base - z) + self.c * *residual;
        }
    }
}

impl Newton {
    pub fn new(linear: Linear, size: usize, team: Team) -> Self {
        let [residual, earlier_residual, update] = std::array::from_fn(|_| vec![0.0; size]);
        Newton { linear, team, life: 0, residual, earlier_residual, update }
    }

    /// Turns a change in the rates into what is left of it once the fast elements have relaxed.
    pub fn damp(&self, change: &mut [f64]) {
        self.linear.damp(change);
    }

    /// Hears that another integrator has used the system, whose blocks are thus no longer these.
    pub fn forget_blocks(&mut self) {
        if let Linear::Iterative(_) = self.linear {
            self.life = 0;
        }
    }

    /// Moves `z` from the guess to the solution.
    pub fn solve(&mut self, rates: &mut Rates, equation: &Equation, z: &mut [f64]) -> Result<(), Setback> {
        // The Jacobian that is at hand gets the first try.
        if self.life > 0 {
            self.life -= 1;
            if self.iterate(rates, equation, z).is_ok() {
                return Ok(());
            }
            z.copy_from_slice(equation.guess);
        }
        self.life = self.linear.renew(rates, equation.matrix(rates, z));
        self.iterate(rates, equation, z)
    }

    fn iterate(&mut self, rates: &mut Rates, equation: &Equation, z: &mut [f64]) -> Result<(), Setback> {
        let scale = self.linear.prepare(rates, equation.matrix(rates, z))?;
        let mut earlier_size = None;
        for _ in 0..ITERATIONS {
            std::mem::swap(&mut self.residual, &mut self.earlier_residual);
            rates.evaluate_unchecked(equation.offset, z, &mut self.residual)?;
            self.team.each([&mut self.residual, &mut self.update], |range, [residual, update]| {
                equation.residual(range, z, residual);
                update.iter_mut().zip(residual).for_each(|(update, residual)| *update = scale * *residual);
            });
            self.linear.substitute(&mut self.update);
            let matrix = equation.matrix(rates, z);
            let leeway = if earlier_size.is_none() { self.linear.leeway(equation.c) } else { 1.0 };
            let size = self.linear.refine(rates, matrix, leeway * LINEAR_PART * ACCURACY, &mut self.update)?;

            if !size.is_finite() && !rates.context.domain.is_wary() {
                finite(&self.team, &self.residual)?;
            }
            let rate = earlier_size.replace(size).map(|earlier| size / earlier);
            if !size.is_finite() || (size > ACCURACY && rate.is_some_and(|rate| rate > SLOWEST_RATE)) {
                break;
            }
            let is_solved = size <= ACCURACY && rates.context.allowance.norm(&self.residual) <= ACCURACY;
            let is_settling = rate.is_some_and(|rate| size <= ACCURACY || size * rate <= ACCURACY * (1.0 - rate));
            let has_converged = is_solved || (is_settling && self.residuals_agree(rates, equation, z)?);
            let update = &self.update;
            self.team.each([z], |range, [z]| add_multiple(z, 1.0, &update[range]));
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
    fn residuals_agree(&mut self, rates: &mut Rates, equation: &Equation, z: &mut [f64]) -> Result<bool, Setback> {
        let pushes = self.pushes(&rates.context.allowance.allowed, z);
        if pushes.is_empty() {
            return Ok(true);
        }
        // The earlier residual has served its turn.
        let Newton { earlier_residual: pull, residual: unpushed, linear, team, .. } = self;
        pushes.iter().for_each(|push| z[push.element] += push.by);
        let outcome = rates.evaluate(equation.offset, z, pull);
        team.each([pull], |range, [pull]| {
            equation.residual(range.clone(), z, pull);
            add_multiple(pull, -1.0, &unpushed[range]);
        });
        pushes.iter().for_each(|push| z[push.element] = push.from);
        outcome?;

        linear.substitute(pull);
        let undoes = |pull: &[f64]| pushes.iter().all(|push| -pull[push.element] / push.by >= LEAST_PULL);
        if undoes(pull) {
            return Ok(true);
        }
        // Blocks alone mistake a neighbour's push for part of their own.
        linear.refine(rates, equation.matrix(rates, z), LEAST_PULL * ACCURACY, pull)?;
        Ok(undoes(pull))
    }

    /// A push for each element whose residual is neither small nor shrinking.
    fn pushes(&self, allowed: &[f64], z: &[f64]) -> Vec<Push> {
        // Few blocks have any, which a loop without a branch shows far sooner.
        let has_any = |block: &Range<usize>| {
            let [residual, earlier, allowed] =
                [&self.residual, &self.earlier_residual, allowed].map(|all| &all[block.clone()]);
            let elements = residual.iter().zip(earlier).zip(allowed);
            elements.fold(false, |any, ((&residual, &earlier), &allowed)| any | is_stubborn(residual, earlier, allowed))
        };
        let blocks = (0..z.len()).step_by(SEARCHED).map(|start| start..z.len().min(start + SEARCHED));
        let stubborn = blocks
            .filter(has_any)
            .flatten()
            .filter(|&k| is_stubborn(self.residual[k], self.earlier_residual[k], allowed[k]));
        // Away from 0, where a root has no value.
        let by = |k: usize| (ACCURACY * allowed[k]).max(4.0 * f64::EPSILON * z[k].abs()).copysign(z[k]);
        stubborn.map(|element| Push { element, from: z[element], by: by(element) }).collect()
    }
}

fn is_stubborn(residual: f64, earlier: f64, allowed: f64) -> bool {
    (residual.abs() > ACCURACY * allowed) & (residual.abs() > STUBBORN * earlier.abs())
}
