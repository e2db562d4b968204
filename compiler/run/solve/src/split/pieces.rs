//! Cuts the time into pieces, in each of which the coefficients of a group's cells are parabolas.

use super::parabolas::Parabolas;
use crate::simulation::{Forcing, Piece};
use esmc_ode::Bounds;
use esmc_runtime::stops::{Concern, just_after};
use esmc_runtime::{Error, Instance};

/// A piece is not halved to less than this part of its group's turn.
const SHORTEST_PIECE: f64 = 1e-6;
/// Nor is a stride through a crowd of stops cut, to less than this part of what is left of it.
const SHORTEST_STRIDE: f64 = 0.05;
/// A stride that is too long gives way to at least this many times as many.
const MORE_STRIDES: f64 = 1.3;

pub struct Pieces<'p> {
    forcing: Forcing<'p>,
    pub parabolas: Parabolas,
    reltol: f64,
    /// The piece that the parabolas are of, while they hold.
    pub fitted: Option<Piece>,
    /// The length to try next.
    wanted: f64,
}

/// What a piece is for.
#[derive(Clone, Copy)]
pub struct Need {
    pub start: f64,
    /// The end of the turn, and its length.
    pub end: f64,
    pub turn: f64,
    /// The latest time at which the piece may end.
    pub horizon: f64,
}

impl<'p> Pieces<'p> {
    pub fn new(forcing: Forcing<'p>, parabolas: Parabolas, reltol: f64) -> Self {
        Pieces { forcing, parabolas, reltol, fitted: None, wanted: f64::INFINITY }
    }

    /// Starts afresh from a time, as new inputs call for.
    pub fn restart(&mut self, t: f64) {
        self.forcing.restart(just_after(t));
        self.parabolas.forget();
        self.fitted = None;
    }

    /// The present piece if it goes beyond the start of a need, or else the next.
    pub fn cover(&mut self, grid: &mut Instance, need: Need, u: &[f64]) -> Result<Piece, Error> {
        if let Some(piece) = self.fitted.take() {
            if piece.span[1] > need.start {
                return Ok(*self.fitted.insert(piece));
            }
            self.forcing.pass(need.start);
        }
        let piece = self.fit(grid, need, u)?;
        Ok(*self.fitted.insert(piece))
    }

    /// Takes up a piece that a run has found before.
    pub fn recall(&mut self, grid: &mut Instance, piece: Piece, u: &[f64]) -> Result<(), Error> {
        if self.fitted.take() != Some(piece) {
            self.parabolas.fit(grid, piece, u, f64::INFINITY)?;
        }
        self.fitted = Some(piece);
        Ok(())
    }

    /// Fits the coefficients for as long as they are smooth.
    fn fit(&mut self, grid: &mut Instance, need: Need, u: &[f64]) -> Result<Piece, Error> {
        let Need { start, end, turn, horizon } = need;
        // What a piece misses counts for as much of a turn as it lasts.
        let allowance = self.reltol * turn;
        let (bounds, is_stride) = self.bounds(grid, need, allowance)?;
        let limit = bounds.end.min(horizon);
        let mut length = bounds.longest;
        loop {
            let mut until = if limit - start <= 1.001 * length { limit } else { start + length };
            // A piece that ended within a later turn would cost each cell a step.
            if until > end && until < horizon {
                until = end + ((until - end) / turn).floor() * turn;
            }
            until = until.max(start.next_up());
            let piece = Piece { span: [start, until], window: bounds.window };
            let fits = self.parabolas.fit(grid, piece, u, allowance / (until - start))?;
            if fits || until - start <= SHORTEST_PIECE * turn || until == start.next_up() {
                let was_cut = length < bounds.longest;
                self.wanted = if was_cut { 2.0 * length } else { self.wanted.max(2.0 * (until - start)) };
                if is_stride {
                    self.forcing.restart(until);
                }
                return Ok(piece);
            }
            length = (until - start) / 2.0;
        }
    }

    /// How far the next piece may go: to the next stop, or in a stride over slight ones, and whether it is such a stride.
    fn bounds(&mut self, grid: &mut Instance, need: Need, allowance: f64) -> Result<(Bounds, bool), Error> {
        let Need { start, end, horizon, .. } = need;
        let striding =
            |earliest: f64, until: f64| Bounds { end: until, longest: until - start, window: [earliest, until] };
        if let Some(until) = self.stride_at_once(grid, need, allowance)? {
            return Ok((striding(just_after(start), until), true));
        }
        self.forcing.horizon = horizon;
        let bounds = self.forcing.bounds(grid, start, self.wanted.min(horizon - start))?;
        let is_held_up = bounds.end < end && self.forcing.is_next_of_a_crowd();
        let stride = if is_held_up { self.stride(grid, need, bounds.end, allowance)? } else { None };
        Ok(stride.map_or((bounds, false), |until| (striding(bounds.window[0], until), true)))
    }

    /// The end of a stride that needs no stop to be located first, which takes dozens of surveys.
    ///
    /// Bounds on a fall-off law of the temperature may show a turn or a kink in every window, and shrink quickly with the window.
    fn stride_at_once(&mut self, grid: &mut Instance, need: Need, allowance: f64) -> Result<Option<f64>, Error> {
        let Need { start, end, horizon, turn } = need;
        let mut until = (start + self.wanted).min(horizon).max(end);
        while until - start > SHORTEST_STRIDE * turn {
            until = match self.worst(grid, [start, until], allowance)? {
                Concern::None => return Ok(Some(until)),
                // A long stride is halved in whole turns.
                Concern::Balance | Concern::Turn | Concern::Kink if until > end + turn => {
                    end + ((until - end) / (2.0 * turn)).floor() * turn
                }
                _ if until > end => end,
                Concern::Jump => break,
                // The rest of the turn is shared out evenly among somewhat more strides.
                _ => start + (end - start) / (MORE_STRIDES * (end - start) / (until - start)).ceil(),
            };
        }
        Ok(None)
    }

    fn worst(&mut self, grid: &mut Instance, [start, end]: [f64; 2], allowance: f64) -> Result<Concern, Error> {
        self.forcing.worst_unless_slight(grid, [just_after(start), end], allowance / (end - start))
    }

    /// A time between the next stop and the end of the turn, up to which the stops are too slight to cut a piece for.
    /// A sunrise in each column would otherwise cost every cell a step.
    fn stride(&mut self, grid: &mut Instance, need: Need, stop: f64, allowance: f64) -> Result<Option<f64>, Error> {
        let Need { start, end, .. } = need;
        let mut until = end;
        while until > stop && until - start > SHORTEST_STRIDE * (end - start) {
            if self.worst(grid, [start, until], allowance)? == Concern::None {
                return Ok(Some(until));
            }
            until = start + (until - start) / 2.0;
        }
        Ok(None)
    }
}
