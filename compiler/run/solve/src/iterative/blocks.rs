//! The factors of the Jacobian's blocks, for every family of cells.

use super::code::BlockCode;
use crate::Execution;
use crate::cells::{Sample, places};
use crate::crew::Crew;
use crate::follower::Follower;
use esmc_driver::Error;
use esmc_isolate::{Coefficients, Power};
use esmc_ode::Matrix;
use esmc_runtime::Instance;
use esmc_runtime::lanes::Blocks;
use std::cell::RefCell;

/// The integrator solves with it while the run factors it anew, so it changes behind a shared reference.
pub struct Preconditioner {
    crew: Crew,
    grid: RefCell<Follower>,
    families: RefCell<Vec<Factors>>,
}

struct Factors {
    coefficients: Coefficients,
    sample: Sample,
    blocks: Blocks,
}

impl Preconditioner {
    pub fn new(code: &BlockCode, execution: Execution, crew: Crew) -> Result<Self, Error> {
        let mut families = Vec::new();
        for one in &code.families {
            let instances = (0..crew.count()).map(|_| one.code.instance()).collect::<Result<_, _>>()?;
            families.push(Factors {
                coefficients: one.coefficients.clone(),
                sample: Sample::of_all(&one.coefficients, one.family.cells())?,
                blocks: Blocks::new(one.factoring.clone(), places(&one.family, code.grid.interface()), instances)?,
            });
        }
        let grid = Follower::new(&code.grid, execution)?;
        Ok(Preconditioner { crew, grid: grid.into(), families: families.into() })
    }

    pub fn factor(&self, leader: &Instance, Matrix { t, u, c }: Matrix) -> Result<(), Error> {
        let mut grid = self.grid.borrow_mut();
        grid.catch_up(leader)?;
        for Factors { coefficients, sample, blocks } in &mut *self.families.borrow_mut() {
            sample.take(&mut grid.instance, coefficients, t, u)?;
            let [own, shared] = sample.parts();
            blocks.set_input(Power::Value.shared(), shared)?;
            self.crew.lend(|threads| blocks.factor(c, u, own, threads))?;
        }
        Ok(())
    }
}

impl esmc_ode::Blocks for Preconditioner {
    fn solve(&self, vector: &mut [f64]) {
        let solve = |factors: &Factors| self.crew.lend(|threads| factors.blocks.solve(vector, threads));
        if self.families.borrow().iter().try_for_each(solve).is_err() {
            // The step then fails, as it does with a singular block.
            vector.fill(f64::NAN);
        }
    }
}
