//! The two ways to solve with `I - c J`: by its factors, or where those would fill in, by a Krylov method.

use crate::krylov::Krylov;
use crate::lu::{Cost, Lu};
use crate::rates::Rates;
use crate::system::Matrix;
use crate::trial::Setback;
use crate::{Failure, Pattern};

/// The factors serve for any `c` within this part of their own.
const DRIFT: f64 = 0.3;
/// The Jacobian is evaluated again after this many solutions.
const LIFETIME: u32 = 60;
/// Its blocks cost less, and a stale one costs products.
const LIFETIME_OF_BLOCKS: u32 = 20;

/// The factors are costly beyond so many entries, or products, for each element of the state.
const MOST_ENTRIES_EACH: usize = 500;
const MOST_PRODUCTS_EACH: usize = 50_000;

pub enum Linear {
    Direct(Box<Direct>),
    Iterative(Krylov),
}

pub struct Direct {
    lu: Lu,
    jacobian: Vec<f64>,
}

impl Linear {
    /// Whether the factors of a pattern would cost far more than a Krylov method does.
    pub fn is_costly(pattern: &Pattern) -> bool {
        let size = pattern.unknowns();
        Cost::of(pattern, MOST_ENTRIES_EACH * size).is_none_or(|cost| cost.products > MOST_PRODUCTS_EACH * size)
    }

    pub fn direct(pattern: &Pattern) -> Result<Self, Failure> {
        let lu = Lu::new(pattern).ok_or(Failure::NoMemory)?;
        Ok(Linear::Direct(Box::new(Direct { lu, jacobian: vec![0.0; pattern.columns.len()] })))
    }

    /// Takes a new Jacobian, and gives the number of solutions that it may serve.
    pub fn renew(&mut self, rates: &mut Rates, matrix: Matrix) -> u32 {
        match self {
            Linear::Direct(direct) => {
                rates.context.work.jacobians += 1;
                // Where it has no value it counts as 0, which leaves a fixed-point iteration.
                if !rates.system.jacobian(matrix.t, matrix.u, &mut direct.jacobian) {
                    direct.jacobian.fill(0.0);
                }
                direct.lu.factored = None;
                LIFETIME
            }
            Linear::Iterative(krylov) => {
                krylov.factored = None;
                LIFETIME_OF_BLOCKS
            }
        }
    }

    /// Sees to it that the factors serve for a matrix. Gives what a right side is to be multiplied by.
    pub fn prepare(&mut self, rates: &mut Rates, matrix: Matrix) -> Result<f64, Setback> {
        let serves = |factored: Option<f64>| factored.is_some_and(|c| (matrix.c / c - 1.0).abs() <= DRIFT);
        match self {
            Linear::Direct(direct) => {
                if !serves(direct.lu.factored) {
                    direct.lu.factorise(matrix.c, &direct.jacobian, &rates.context.allowance.allowed);
                }
                // With factors for another `c`, stiff elements need one scale and the others none. This lies between.
                Ok(2.0 / (1.0 + matrix.c / direct.lu.factored.ok_or(Setback::Diverged(0))?))
            }
            Linear::Iterative(krylov) => {
                if !serves(krylov.factored) {
                    krylov.factorise(rates, matrix);
                }
                Ok(1.0)
            }
        }
    }

    /// Replaces `b` by what the factors make of it.
    pub fn substitute(&self, b: &mut [f64]) {
        match self {
            Linear::Direct(direct) => direct.lu.solve(b),
            Linear::Iterative(krylov) => krylov.precondition(b),
        }
    }

    /// How many times less accurate an update may be if another follows, which then needs no products.
    pub fn leeway(&self, c: f64) -> f64 {
        match self {
            Linear::Direct(_) => 1.0,
            Linear::Iterative(krylov) => krylov.missed(c).map_or(1.0, f64::recip),
        }
    }

    /// Takes that on to the solution, within a part of what each element is allowed, and gives its norm.
    pub fn refine(&mut self, rates: &mut Rates, matrix: Matrix, accuracy: f64, x: &mut [f64]) -> Result<f64, Setback> {
        match self {
            Linear::Direct(_) => Ok(rates.context.allowance.norm(x)),
            Linear::Iterative(krylov) => krylov.refine(rates, matrix, accuracy, x),
        }
    }

    /// Turns a change in the rates into what is left of it once the fast elements have relaxed.
    pub fn damp(&self, change: &mut [f64]) {
        match self {
            Linear::Direct(direct) => direct.lu.solve(change),
            Linear::Iterative(krylov) => krylov.damp(change),
        }
    }
}
