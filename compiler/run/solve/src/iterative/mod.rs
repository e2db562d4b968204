//! What a Krylov method needs of a model: products with its Jacobian, and the factors of that Jacobian's blocks.

mod blocks;
mod code;
mod fill;
mod strength;

pub use code::Code;

use crate::Execution;
use crate::crew::Crew;
use crate::follower::Follower;
use blocks::Preconditioner;
use esmc_driver::Error;
use esmc_isolate::Direction;
use esmc_ode::{Blocks, Linearisation};
use esmc_runtime::Instance;
use std::rc::Rc;

/// A direction goes within the blocks at the start if it couples the cells this many times within a step,
const STRONG_AT_FIRST: f64 = 20.0;
/// and later, once the method struggles, if it does so this many times.
const STRONG: f64 = 1.0;
/// The first steps are short, and those that follow are taken to be this part of the run.
const USUAL_STEP: f64 = 1e-3;

/// The products and the blocks of one run.
pub struct Iterative<'p> {
    code: &'p Code,
    execution: Execution,
    crew: Crew,
    duration: f64,
    is_transposed: bool,
    products: Follower,
    /// The directions that lie within a block, and the factors. They are chosen when they are first asked for.
    chosen: Option<(Vec<Direction>, Rc<Preconditioner>)>,
}

impl<'p> Iterative<'p> {
    /// For a run that is this long.
    pub fn new(code: &'p Code, execution: Execution, crew: Crew, duration: f64) -> Result<Self, Error> {
        let products = Follower::new(code.products()?, execution)?;
        Ok(Iterative { code, execution, crew, duration, is_transposed: false, products, chosen: None })
    }

    /// The same with the blocks of the transposed Jacobian.
    pub fn transposed(self) -> Self {
        Iterative { is_transposed: true, ..self }
    }

    pub fn product(&mut self, leader: &Instance, t: f64, u: &[f64], v: &[f64], into: &mut [f64]) -> bool {
        self.products.catch_up(leader).and_then(|_| self.products.instance.jvp(t, u, v, into)).is_ok()
    }

    pub fn blocks(&mut self, leader: &Instance, of: &Linearisation) -> Result<Rc<dyn Blocks>, Error> {
        if self.chosen.is_none() || of.is_struggling {
            self.choose(leader, of)?;
        }
        let (_, preconditioner) = self.chosen.as_ref().expect("blocks have been chosen");
        preconditioner.factor(leader, of.matrix)?;
        Ok(preconditioner.clone())
    }

    /// Takes the directions within the blocks that couple the cells far more strongly than the others do.
    fn choose(&mut self, leader: &Instance, of: &Linearisation) -> Result<(), Error> {
        self.products.catch_up(leader)?;
        let least = match self.chosen {
            Some(_) => STRONG / of.matrix.c,
            None => STRONG_AT_FIRST / of.matrix.c.max(USUAL_STEP * self.duration),
        };
        let mut within = strength::dominant_directions(&mut self.products.instance, of, least)?;
        if self.chosen.as_ref().is_some_and(|(known, _)| within.iter().all(|direction| known.contains(direction))) {
            return Ok(());
        }
        // Larger blocks are no gain if some states then have none.
        while !within.is_empty() && !self.code.blocks(&within, self.is_transposed)?.is_whole {
            within.pop();
        }
        let code = self.code.blocks(&within, self.is_transposed)?;
        self.chosen = Some((within, Rc::new(Preconditioner::new(&code, self.execution, self.crew.clone())?)));
        Ok(())
    }
}
