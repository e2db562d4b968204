//! Solves with `I - c J`, by a sparse LU whose every operation has a fixed order, so that all machines give the same bits.
//!
//! The pivots lie on the diagonal, in an order that keeps the factors sparse. That suits this matrix, which nears the
//! identity as the step shrinks, and it never mixes the rounding of abundant species into traces. Each factoring is
//! then tried on one right side. If it fails that test, as it does for waves that are far faster than the step, the
//! pivots are chosen again by their size.
//!
//! The [sums](Pattern::sums) `s` of a pattern are further unknowns, which keeps the matrix sparse and changes no solution:
//!
//! ```text
//! x - c (A x + D s) = b        s - B x - C s = 0
//! ```

mod factors;
mod order;
mod pivots;
mod structure;
#[cfg(test)]
mod tests;

use crate::Pattern;
use crate::sparsity::Sparsity;
use factors::Factors;
use order::Order;
use std::cell::RefCell;
use structure::Structure;

/// A test's residual may be this part of its right side, which hardly slows Newton's method.
const HARMLESS: f64 = 1e-3;
/// It may also be this part of the terms of its row, since no choice of pivots does much better.
const ROUNDING: f64 = 1e-11;
/// Pivots off the diagonal may make the factors this many times as large.
const MOST_SWELLING: usize = 10;
/// Where other pivots have not helped, they are not tried again until the test's result is this many times as bad.
const PATIENCE: f64 = 100.0;

/// What the factors of a pattern take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// The entries of L and U together. Each takes 12 bytes, and one product in each solution.
    pub entries: usize,
    /// The products of one factoring.
    pub products: usize,
}

impl Cost {
    /// Counts without factorising. It gives up on reaching `most_entries`, so its time and memory follow the pattern and
    /// that number.
    pub fn of(pattern: &Pattern, most_entries: usize) -> Option<Cost> {
        let sparsity = Some(Sparsity::new(pattern)).filter(|sparsity| sparsity.rows.len() <= most_entries)?;
        let structure = Structure::new(&sparsity, &Order::on_diagonal(&sparsity)?, most_entries)?;
        Some(Cost { entries: structure.entries(), products: structure.products() })
    }
}

pub struct Lu {
    sparsity: Sparsity,
    /// The elements of the state. The sums follow them.
    unknowns: usize,
    /// The entries of the matrix, by columns.
    entries: Vec<f64>,
    factors: Factors,
    /// The entries of the factors that have their pivots on the diagonal.
    least_entries: usize,
    /// The greatest [flaw](Lu::flaw) that does not call for other pivots.
    tolerated: f64,
    /// A right side with the rows of the sums, and then its solution.
    scratch: RefCell<Vec<f64>>,
    /// The `c` of the factors, if there are any.
    pub factored: Option<f64>,
}

impl Lu {
    /// Plans the factors, if there is memory for them.
    pub fn new(pattern: &Pattern) -> Option<Self> {
        let sparsity = Sparsity::new(pattern);
        let factors = Factors::new(&sparsity, Order::on_diagonal(&sparsity)?, usize::MAX)?;
        Some(Lu {
            unknowns: pattern.unknowns(),
            entries: vec![0.0; sparsity.rows.len()],
            least_entries: factors.entries(),
            tolerated: 1.0,
            scratch: RefCell::new(vec![0.0; sparsity.size()]),
            factored: None,
            sparsity,
            factors,
        })
    }

    /// Factorises, given the Jacobian in the order of its pattern. A singular matrix may leave no factors.
    ///
    /// An entry with no finite value, such as the slope of a root at 0, is left out. That can only slow a step.
    ///
    /// Each element is judged by the error that it is `allowed`, so that a trace counts as much as any other.
    pub fn factorise(&mut self, c: f64, jacobian: &[f64], allowed: &[f64]) {
        self.assemble(c, jacobian);
        self.factors.compute(&self.sparsity, &self.entries);
        let scales = self.scales(allowed);
        let flaw = self.flaw(&self.factors, &scales);
        if flaw > self.tolerated {
            self.try_other_pivots(flaw, &scales);
        }
        self.factored = self.factors.is_regular().then_some(c);
    }

    /// Replaces `b` by the solution. Without factors it stays as it is.
    pub fn solve(&self, b: &mut [f64]) {
        if self.factored.is_some() {
            self.factors.solve(b, &mut self.scratch.borrow_mut());
        }
    }

    fn assemble(&mut self, c: f64, jacobian: &[f64]) {
        self.entries.fill(0.0);
        self.sparsity.diagonal.iter().for_each(|&place| self.entries[place] = 1.0);
        for (&place, value) in self.sparsity.places.iter().zip(jacobian).filter(|(_, value)| value.is_finite()) {
            let is_of_state = (self.sparsity.rows[place] as usize) < self.unknowns;
            self.entries[place] -= if is_of_state { c * value } else { *value };
        }
    }

    /// The size of a change that matters, for each element and then for each sum.
    fn scales(&self, allowed: &[f64]) -> Vec<f64> {
        let mut scales = allowed.to_vec();
        scales.resize(self.sparsity.size(), f64::MIN_POSITIVE);
        for column in 0..self.sparsity.size() {
            let below = self.sparsity.diagonal[column] + 1..self.sparsity.starts[column + 1];
            for entry in below.rev().take_while(|&entry| self.sparsity.rows[entry] as usize >= self.unknowns) {
                scales[self.sparsity.rows[entry] as usize] += self.entries[entry].abs() * scales[column];
            }
        }
        scales
    }

    /// How many times too large the worst residual is that some factors leave for a right side of about the `scales`.
    fn flaw(&self, factors: &Factors, scales: &[f64]) -> f64 {
        if !factors.is_regular() {
            return f64::INFINITY;
        }
        let mut noise = fastrand::Rng::with_seed(0);
        let mut residual: Vec<f64> = scales.iter().map(|scale| scale * (noise.f64() - 0.5)).collect();
        let mut solution = residual.clone();
        factors.solve(&mut solution, &mut self.scratch.borrow_mut());

        let mut bounds: Vec<f64> = scales.iter().map(|scale| HARMLESS * scale).collect();
        for (column, unknown) in solution.iter().enumerate() {
            for entry in self.sparsity.column(column) {
                let row = self.sparsity.rows[entry] as usize;
                let term = self.entries[entry] * unknown;
                residual[row] -= term;
                bounds[row] += ROUNDING * term.abs();
            }
        }
        let flaws = residual.iter().zip(bounds).map(|(residual, bound)| residual.abs() / bound);
        flaws.fold(0.0, |worst, flaw| if flaw.is_nan() { f64::INFINITY } else { flaw.max(worst) })
    }

    /// Takes pivots that are chosen by their size, if they do better than the present `flaw`. They stay until they fail
    /// in their turn.
    fn try_other_pivots(&mut self, mut flaw: f64, scales: &[f64]) {
        let most_entries = MOST_SWELLING.saturating_mul(self.least_entries);
        let order = pivots::choose(&self.sparsity, &self.entries, scales, &self.factors.order.columns, most_entries);
        if let Some(mut other) = order.and_then(|order| Factors::new(&self.sparsity, order, most_entries)) {
            other.compute(&self.sparsity, &self.entries);
            let other_flaw = self.flaw(&other, scales);
            if other_flaw < flaw {
                self.factors = other;
                flaw = other_flaw;
            }
        }
        if flaw > self.tolerated && flaw.is_finite() {
            self.tolerated = PATIENCE * flaw;
        }
    }
}
