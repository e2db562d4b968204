//! Takes weights back through the turns of a group whose cells are independent.
//!
//! The lanes give the gradient by the factors of each parabola. That is summed over all turns within one piece, and only
//! then goes back through the grid's coefficients, at the three times that the parabolas were drawn through.

use super::lanes::InLanes;
use crate::cells::Sample;
use crate::gradient::{Slopes, pull};
use crate::simulation::{Piece, Turn};
use esmc_isolate::Power;
use esmc_runtime::lanes::Weights;
use esmc_runtime::{Error, Instance, zeros};

/// What an adjoint keeps from turn to turn.
#[derive(Default)]
pub struct Owed {
    /// The piece whose slopes have not yet gone back through the grid.
    piece: Option<Piece>,
    slopes: Vec<f64>,
    /// The weights on the group's states, with the cell as the fastest index.
    weights: Vec<f64>,
    gradient: Vec<f64>,
}

/// Each piece of a turn, with the part of the turn that lies in it.
fn stretches(turn: &Turn) -> Vec<(Piece, [f64; 2])> {
    let [mut reached, end] = turn.span;
    let stretch = |(position, piece): (usize, &Piece)| {
        let until = if position + 1 == turn.pieces.len() { end } else { piece.span[1].clamp(reached, end) };
        (*piece, [std::mem::replace(&mut reached, until), until])
    };
    turn.pieces.iter().enumerate().map(stretch).filter(|(_, [from, to])| from < to).collect()
}

impl InLanes<'_> {
    /// Takes `u` through a turn that a run has taken before.
    pub fn replay(&mut self, leader: &Instance, turn: &Turn, u: &mut [f64], slopes: &mut Slopes) -> Result<(), Error> {
        self.take_up(leader, turn, u, slopes)?;
        for (piece, span) in stretches(turn) {
            self.recall(piece, u)?;
            self.integrate(piece, span, None)?;
        }
        self.scatter(u);
        Ok(())
    }

    /// Takes weights from the end of such a turn to its start, where the state is `u`.
    pub fn retreat(
        &mut self,
        leader: &Instance,
        turn: &Turn,
        u: &[f64],
        weights: &mut [f64],
        slopes: &mut Slopes,
    ) -> Result<(), Error> {
        self.take_up(leader, turn, u, slopes)?;
        let stretches = stretches(turn);
        let mut starts = Vec::new();
        for &(piece, span) in &stretches[..stretches.len().saturating_sub(1)] {
            starts.push(self.cells.clone());
            self.recall(piece, u)?;
            self.integrate(piece, span, None)?;
        }

        let mut owed = std::mem::take(&mut self.owed);
        if owed.weights.is_empty() {
            owed.weights = zeros(self.cells.len())?;
            owed.slopes = zeros(self.integrator.slope_count())?;
        }
        self.places.gather(weights, &mut owed.weights);
        for &(piece, span) in stretches.iter().rev() {
            if owed.piece != Some(piece) {
                self.pay(&mut owed, u, weights, slopes)?;
            }
            self.recall(piece, u)?;
            self.integrate(piece, span, Some(Weights { state: &mut owed.weights, slopes: &mut owed.slopes }))?;
            owed.piece = Some(piece);
            self.cells = starts.pop().unwrap_or_else(|| std::mem::take(&mut self.cells));
        }
        if self.code.coefficients.read_states {
            self.pay(&mut owed, u, weights, slopes)?;
        }
        self.places.scatter(&owed.weights, weights);
        self.owed = owed;
        Ok(())
    }

    /// Adds to the slopes all that is still owed to them. `u` is any state.
    pub fn settle(&mut self, u: &[f64], slopes: &mut Slopes) -> Result<(), Error> {
        let mut owed = std::mem::take(&mut self.owed);
        // Nothing is left owing that reads the states.
        self.pay(&mut owed, u, &mut [], slopes)?;
        self.owed = owed;
        Ok(())
    }

    /// Gets ready for the start of a turn.
    fn take_up(&mut self, leader: &Instance, turn: &Turn, u: &[f64], slopes: &mut Slopes) -> Result<(), Error> {
        if self.grid.is_behind(leader) {
            self.settle(u, slopes)?;
        }
        if self.grid.catch_up(leader)? || self.code.coefficients.read_states {
            self.pieces.restart(turn.span[0]);
        }
        self.face(turn);
        self.caution = turn.caution;
        // What the states will later grow to must not loosen the tolerances here.
        self.peaks.fill(0.0);
        self.places.gather(u, &mut self.cells);
        Ok(())
    }

    fn recall(&mut self, piece: Piece, u: &[f64]) -> Result<(), Error> {
        self.pieces.recall(&mut self.grid.instance, piece, u)
    }

    /// Takes the slopes of a piece back through the grid's coefficients.
    fn pay(&mut self, owed: &mut Owed, u: &[f64], weights: &mut [f64], slopes: &mut Slopes) -> Result<(), Error> {
        let Some(Piece { span: [start, end], window }) = owed.piece.take() else { return Ok(()) };
        let pullback = self.code.pullback.as_ref().expect("the code is for an adjoint");
        let half = (end - start) / 2.0;
        let [slope, curve] = [0.5 / half, 0.5 / (half * half)];
        // Each time, with the share that its coefficients have in the value, the slope and the curve.
        let samples =
            [(start + half, [1.0, 0.0, -2.0 * curve]), (start, [0.0, -slope, curve]), (end, [0.0, slope, curve])];
        let coefficients = &self.code.coefficients;
        let count = if coefficients.own.moving + coefficients.shared.moving == 0 { 1 } else { 3 };
        for (t, shares) in samples.into_iter().take(count) {
            let seeds = self.weights_on_sample(&owed.slopes, shares)?;
            let shown = t.max(window[0]).min(window[1]);
            pull(&mut self.grid.instance, pullback, shown, u, seeds.numbers(), &mut owed.gradient)?;
            slopes.add(pullback, &owed.gradient, weights);
        }
        owed.slopes.fill(0.0);
        Ok(())
    }

    fn weights_on_sample(&self, slopes: &[f64], shares: [f64; 3]) -> Result<Sample, Error> {
        let cells = self.count();
        let mut sample = Sample::of_all(&self.code.coefficients, cells)?;
        for (input, rows) in self.integrator.slope_rows() {
            let slopes = &slopes[rows.start * cells..rows.end * cells];
            let [own, shared] = sample.parts_mut();
            for (power, share) in Power::ALL.into_iter().zip(shares).filter(|&(_, share)| share != 0.0) {
                if input == power.own() {
                    own.iter_mut().zip(slopes).for_each(|(weight, slope)| *weight += share * slope);
                } else if input == power.shared() {
                    let sums = slopes.chunks(cells).map(|row| row.iter().sum::<f64>());
                    shared.iter_mut().zip(sums).for_each(|(weight, sum)| *weight += share * sum);
                }
            }
        }
        Ok(sample)
    }
}
