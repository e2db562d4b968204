//! Solves with `I - c J` where its factors would fill in: by products with `J`, and the factors of its blocks.

use crate::gmres::Gmres;
use crate::rates::Rates;
use crate::system::{Blocks, Linearisation, Matrix};
use crate::team::Team;
use crate::trial::Setback;
use crate::vectors::add_multiple;
use std::rc::Rc;

/// The effort is judged after this many solutions,
const PERIOD: u32 = 40;
/// and is too much if they took this many products each.
const STRUGGLE: u32 = 6;
/// Blocks that miss more than this part of a solution are never relied on alone.
const MOST_MISSED: f64 = 0.4;
/// What they miss is taken to be at least this part, since another right side may fare worse.
const LEAST_MISSED: f64 = 0.02;
/// It is measured again after they have given this many solutions alone.
const TRUST: u32 = 16;

/// How near the blocks alone were seen to come to a solution.
#[derive(Clone, Copy)]
struct Fit {
    /// The part that they missed, with this `c`.
    missed: f64,
    c: f64,
    /// The solutions that it may still vouch for.
    life: u32,
}

pub struct Krylov {
    gmres: Gmres,
    team: Team,
    /// Without any, the products alone must do.
    blocks: Option<Rc<dyn Blocks>>,
    /// The `c` of the blocks' factors, once the system has been asked for them.
    pub factored: Option<f64>,
    /// The largest [reach](crate::gmres::Solved::reach) that these factors have shown, once they have been tried.
    reach: Option<f64>,
    fit: Fit,
    /// The blocks' own solution, while the fit is measured.
    first_guess: Vec<f64>,
    /// The solutions since the effort was last judged, and the products that they took.
    solutions: u32,
    products: u32,
}

impl Krylov {
    pub fn new(size: usize, team: Team) -> Self {
        let gmres = Gmres::new(size, team.clone());
        let fit = Fit { missed: 1.0, c: 1.0, life: 0 };
        Krylov {
            gmres,
            team,
            fit,
            first_guess: vec![0.0; size],
            blocks: None,
            factored: None,
            reach: None,
            solutions: 0,
            products: 0,
        }
    }

    /// Has the system factor the blocks of a matrix.
    pub fn factorise(&mut self, rates: &mut Rates, matrix: Matrix) {
        let is_struggling = self.products > STRUGGLE * PERIOD.max(self.solutions);
        if is_struggling || self.solutions >= PERIOD {
            self.solutions = 0;
            self.products = 0;
        }
        rates.context.work.jacobians += 1;
        let scales = &rates.context.allowance.allowed;
        self.blocks = rates.system.blocks(&Linearisation { matrix, scales, is_struggling });
        self.factored = Some(matrix.c);
        self.reach = self.missed(matrix.c).map(|missed| 1.0 / (1.0 - missed));
    }

    /// The part of a solution that the blocks alone miss, if that is known to be small. It grows at most as `c` does.
    pub fn missed(&self, c: f64) -> Option<f64> {
        let Fit { missed, c: measured_at, life } = self.fit;
        let missed = (missed * (c / measured_at).max(1.0)).max(LEAST_MISSED);
        (life > 0 && missed <= MOST_MISSED).then_some(missed)
    }

    /// Replaces `b` by the solution for the blocks alone.
    pub fn precondition(&self, b: &mut [f64]) {
        self.blocks.iter().for_each(|blocks| blocks.solve(b));
    }

    /// Replaces `b` by an estimate of the solution that is not too small.
    pub fn damp(&self, b: &mut [f64]) {
        if let Some(reach) = self.reach {
            self.precondition(b);
            b.iter_mut().for_each(|value| *value *= reach);
        }
    }

    /// Takes what [`Krylov::precondition`] has left to the solution, within a part of what each element is allowed.
    /// Gives the solution's norm.
    pub fn refine(
        &mut self,
        rates: &mut Rates,
        Matrix { t, u, c }: Matrix,
        accuracy: f64,
        x: &mut [f64],
    ) -> Result<f64, Setback> {
        let missed = self.missed(c);
        let Rates { system, context } = rates;
        let size = context.allowance.norm(x);
        if size == 0.0 || !size.is_finite() || self.reach.is_some_and(|reach| reach * size <= accuracy) {
            return Ok(size);
        }
        if missed.is_some_and(|missed| missed * size <= accuracy) {
            self.fit.life -= 1;
            return Ok(size);
        }
        self.team.copy(&mut self.first_guess, x);
        let mut product = |v: &[f64], into: &mut [f64]| {
            let has_value = system.product(t, u, v, into);
            // A slope with no finite value, such as that of a root at 0, is left out. That can only slow a step.
            self.team.each([into], |range, [into]| {
                for (into, v) in into.iter_mut().zip(&v[range]) {
                    *into = v - if has_value && into.is_finite() { c * *into } else { 0.0 };
                }
            });
            self.blocks.iter().for_each(|blocks| blocks.solve(into));
        };
        let solved = self.gmres.solve(&mut product, &context.allowance.allowed, accuracy, x);
        context.work.products += u64::from(solved.products);
        self.solutions += 1;
        self.products += solved.products;
        self.reach = Some(self.reach.map_or(solved.reach, |reach| reach.max(solved.reach)));
        if !solved.is_accurate {
            self.fit.life = 0;
            return Err(Setback::Diverged(context.allowance.worst(x)));
        }
        self.team.each([&mut self.first_guess], |range, [change]| add_multiple(change, -1.0, &x[range]));
        let missed = (context.allowance.norm(&self.first_guess) + solved.left) / size;
        self.fit = Fit { missed: missed.max(1.0 - solved.reach.recip()), c, life: TRUST };
        Ok(context.allowance.norm(x))
    }
}
