//! Takes weights back through the turns of a group whose cells are independent.
//!
//! The lanes give the gradient by the factors of each parabola. That is summed over all turns within one piece, and only
//! then goes back through the grid's coefficients, at the three times that the parabolas were drawn through.

use super::lanes::InLanes;
use super::member::Cells;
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
    members: Vec<Debt>,
    gradient: Vec<f64>,
}

/// One member's part of that. In both, the cell is the fastest index.
struct Debt {
    slopes: Vec<f64>,
    /// The weights on its states.
    weights: Vec<f64>,
}

impl Debt {
    fn new(cells: &Cells) -> Result<Self, Error> {
        Ok(Debt { slopes: zeros(cells.integrator.slope_count())?, weights: zeros(cells.state.len())? })
    }

    fn lend(&mut self) -> Weights<'_> {
        Weights { state: &mut self.weights, slopes: &mut self.slopes }
    }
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
            self.go_over(piece, span, u)?;
        }
        self.members.iter().for_each(|cells| cells.scatter(u));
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
            starts.push(Vec::from_iter(self.members.iter().map(|cells| cells.state.clone())));
            self.go_over(piece, span, u)?;
        }

        let mut owed = std::mem::take(&mut self.owed);
        if owed.members.is_empty() {
            owed.members = self.members.iter().map(Debt::new).collect::<Result<_, _>>()?;
        }
        for (cells, debt) in self.members.iter().zip(&mut owed.members) {
            cells.places.gather(weights, &mut debt.weights);
        }
        for &(piece, span) in stretches.iter().rev() {
            if owed.piece != Some(piece) {
                self.pay(&mut owed, u, weights, slopes)?;
            }
            self.recall(piece, u)?;
            for (member, debt) in owed.members.iter_mut().enumerate() {
                self.integrate(member, piece, span, Some(debt.lend()))?;
            }
            owed.piece = Some(piece);
            self.members
                .iter_mut()
                .zip(starts.pop().unwrap_or_default())
                .for_each(|(cells, start)| cells.state = start);
        }
        if self.code.coefficients.read_states {
            self.pay(&mut owed, u, weights, slopes)?;
        }
        self.members.iter().zip(&owed.members).for_each(|(cells, debt)| cells.places.scatter(&debt.weights, weights));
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
        self.face(turn)?;
        self.caution = turn.caution;
        for cells in &mut self.members {
            // What the states will later grow to must not loosen the tolerances here.
            cells.peaks.fill(0.0);
            cells.gather(u);
        }
        Ok(())
    }

    /// Takes all members through a span of a piece.
    fn go_over(&mut self, piece: Piece, span: [f64; 2], u: &[f64]) -> Result<(), Error> {
        self.recall(piece, u)?;
        (0..self.members.len()).try_for_each(|member| self.integrate(member, piece, span, None))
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
        let sums = self.sums(&owed.members)?;
        for (t, shares) in samples.into_iter().take(count) {
            let mut seeds = Sample::of_all(coefficients, self.cells())?;
            for (sum, share) in sums.iter().zip(shares).filter(|&(_, share)| share != 0.0) {
                for (seeds, sums) in seeds.parts_mut().into_iter().zip(sum.parts()) {
                    seeds.iter_mut().zip(sums).for_each(|(seed, sum)| *seed += share * sum);
                }
            }
            let shown = t.max(window[0]).min(window[1]);
            pull(&mut self.grid.instance, pullback, shown, u, seeds.numbers(), &mut owed.gradient)?;
            slopes.add(pullback, &owed.gradient, weights);
        }
        owed.members.iter_mut().for_each(|debt| debt.slopes.fill(0.0));
        Ok(())
    }

    /// For each power, the slopes of the grid's coefficients over all members.
    fn sums(&self, debts: &[Debt]) -> Result<[Sample; 3], Error> {
        let count = self.cells();
        let zero = || Sample::of_all(&self.code.coefficients, count);
        let mut sums = [zero()?, zero()?, zero()?];
        for (cells, debt) in self.members.iter().zip(debts) {
            for (input, rows) in cells.integrator.slope_rows() {
                let power = Power::of(input);
                let [own, shared] = sums[power as usize].parts_mut();
                for (element, slopes) in debt.slopes[rows.start * count..rows.end * count].chunks(count).enumerate() {
                    if input == power.own() {
                        let row = &mut own[cells.member.own[element] * count..];
                        row.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
                    } else {
                        shared[cells.member.shared[element]] += slopes.iter().sum::<f64>();
                    }
                }
            }
        }
        Ok(sums)
    }
}
