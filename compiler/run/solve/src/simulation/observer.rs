//! What a simulation tells whoever watches it.

use esmc_runtime::{Error, Instance};

/// Looks at a simulation at the times of its choice.
pub trait Observer {
    /// The next time that it wants, or infinity.
    fn next_time(&self) -> f64;

    /// Takes the state at that time, or gives a reason to stop.
    fn observe(&mut self, instance: &mut Instance, t: f64, u: &[f64]) -> Result<(), String>;

    /// Hears how far the simulation is, and may give a reason to stop.
    fn progress(&mut self, _t: f64) -> Result<(), String> {
        Ok(())
    }

    /// Hears what an adjoint must know to go back.
    fn hear(&mut self, _news: News) -> Result<(), Error> {
        Ok(())
    }
}

/// Something that has happened. The state is the one after it.
pub enum News<'a> {
    /// A split step is tried, in place of any that has not been kept.
    Attempt,
    /// A group has had its turn in that.
    Turn(Turn, &'a [f64]),
    /// A step has been kept up to this time.
    Reached(f64, &'a [f64]),
    /// The data have moved on to their next records.
    Records(&'a Instance, f64, &'a [f64]),
    /// Events may be about to fire.
    Due(&'a mut Instance, f64, &'a [f64]),
    /// Those at these positions have.
    Fired(&'a Instance, &'a [usize]),
}

/// The flow of one group's rates over a span, at fixed inputs. A run that is not split has one group.
#[derive(Clone)]
pub struct Turn {
    pub group: usize,
    pub span: [f64; 2],
    /// Whether it is in the second half of Strang's order, which goes back through the groups.
    pub is_returning: bool,
    /// For lanes, the pieces that cover it, and the part of the absolute tolerances that held.
    pub pieces: Vec<Piece>,
    pub caution: f64,
}

/// A stretch of time in which each coefficient of some cells is one parabola.
#[derive(Clone, Copy, PartialEq)]
pub struct Piece {
    pub span: [f64; 2],
    /// The times that the model may be shown for it.
    pub window: [f64; 2],
}

impl Turn {
    pub fn new(group: usize, span: [f64; 2]) -> Self {
        Turn { group, span, is_returning: false, pieces: Vec::new(), caution: 1.0 }
    }
}

/// Wants no times.
pub struct Unobserved;

impl Observer for Unobserved {
    fn next_time(&self) -> f64 {
        f64::INFINITY
    }

    fn observe(&mut self, _: &mut Instance, _: f64, _: &[f64]) -> Result<(), String> {
        Ok(())
    }
}
