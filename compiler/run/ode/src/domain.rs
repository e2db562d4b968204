//! Keeps the state where the right-hand side has a value.
//!
//! A tank that drains as `-sqrt(h)` is empty after a finite time, and every step across that time overshoots. A state
//! that is beyond the edge by no more than its tolerance stands for the one on the edge.

use crate::Failure;
use crate::team::Team;

/// An element is moved by at most this many times its tolerance.
const REACH: f64 = 10.0;
/// Enough to find the last float before an edge.
const BISECTIONS: u32 = 54;
/// If steps in a row are moved by this many tolerances in all, the solution itself leaves the domain.
const PATIENCE: f64 = 100.0;
/// A longer state is not copied at each evaluation until one has failed.
const FEW_ELEMENTS: usize = 10_000;

/// The right-hand side at a fixed time. It fails where it is not finite.
pub type Strict<'a> = dyn FnMut(&[f64], &mut [f64]) -> Result<(), Failure> + 'a;

pub struct Domain {
    /// The last state at which the right-hand side had a value.
    inside: Vec<f64>,
    /// Whether that is kept up to date.
    is_wary: bool,
    /// What went wrong at the last state that had to be moved, if any ever was.
    edge: Option<Failure>,
    /// How far the latest steps were moved, in tolerances.
    moved: f64,
    team: Team,
}

impl Domain {
    pub fn new(u: &[f64], team: Team) -> Self {
        Domain { inside: u.to_vec(), is_wary: u.len() <= FEW_ELEMENTS, edge: None, moved: 0.0, team }
    }

    /// Whether the solution has ever come to an edge.
    pub fn has_edge(&self) -> bool {
        self.edge.is_some()
    }

    /// Whether it keeps what it needs to find an edge.
    pub fn is_wary(&self) -> bool {
        self.is_wary
    }

    /// Hears that an attempt from this state has failed, so that an edge may be near.
    pub fn grow_wary(&mut self, start: &[f64]) {
        if !std::mem::replace(&mut self.is_wary, true) {
            self.inside.copy_from_slice(start);
        }
    }

    /// Where the last evaluation, which succeeded at `u`, was really made.
    pub fn inside<'a>(&'a self, u: &'a [f64]) -> &'a [f64] {
        if self.is_wary { &self.inside } else { u }
    }

    pub fn evaluate(&mut self, allowed: &[f64], u: &[f64], du: &mut [f64], rhs: &mut Strict) -> Result<(), Failure> {
        match rhs(u, du) {
            outcome if !self.is_wary => return outcome,
            Ok(()) => self.team.copy(&mut self.inside, u),
            Err(failure @ Failure::NotFinite(_)) => {
                let edge = self.at_zero(allowed, u, du, rhs).or_else(|| self.bisected(allowed, u, du, rhs));
                self.inside = edge.ok_or(failure)?;
                self.edge = Some(failure);
            }
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    /// Counts how far a step's end was moved, and fails if the solution keeps pushing outwards.
    pub fn count_move(&mut self, tolerances: f64) -> Result<(), Failure> {
        self.moved = if tolerances > 0.0 { self.moved + tolerances } else { 0.0 };
        self.edge.filter(|_| self.moved > PATIENCE).map_or(Ok(()), Err)
    }

    /// The usual edge: `u` with 0 for each element that has just gone below it.
    fn at_zero(&self, allowed: &[f64], u: &[f64], du: &mut [f64], rhs: &mut Strict) -> Option<Vec<f64>> {
        let overshot = |k: usize| self.inside[k] >= 0.0 && (-REACH * allowed[k]..0.0).contains(&u[k]);
        let state: Vec<f64> = (0..u.len()).map(|k| if overshot(k) { 0.0 } else { u[k] }).collect();
        (state != u && rhs(&state, du).is_ok()).then_some(state)
    }

    /// Any other edge: the elements that have hardly moved go back towards the last good state, as little as they must.
    fn bisected(&self, allowed: &[f64], u: &[f64], du: &mut [f64], rhs: &mut Strict) -> Option<Vec<f64>> {
        let is_near = |k: usize| (u[k] - self.inside[k]).abs() <= REACH * allowed[k];
        let mut good: Vec<f64> = (0..u.len()).map(|k| if is_near(k) { self.inside[k] } else { u[k] }).collect();
        if good == u || rhs(&good, du).is_err() {
            return None;
        }
        let mut bad = u.to_vec();
        for _ in 0..BISECTIONS {
            let middle: Vec<f64> = good.iter().zip(&bad).map(|(good, bad)| good + (bad - good) / 2.0).collect();
            if middle == good || middle == bad {
                break;
            }
            let side = if rhs(&middle, du).is_ok() { &mut good } else { &mut bad };
            *side = middle;
        }
        rhs(&good, du).ok().map(|()| good)
    }
}
