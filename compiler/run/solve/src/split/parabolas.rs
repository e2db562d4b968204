//! Follows the coefficients of a grid's cells through a piece of time, as one parabola each.
//!
//! A rate constant costs far more than the rate that it scales. So the grid computes each at the two ends and the
//! middle of a piece, and the cells take it from the parabola through those at every stage of every step. A piece is
//! shortened until that is as accurate as the steps are.

use crate::cells::Sample;
use crate::simulation::Piece;
use esmc_isolate::{Coefficients, Power};
use esmc_runtime::{Error, Instance};
use std::array::from_fn;

/// The time from the middle of a piece, in halves of it, at which a parabola is furthest from a cubic.
const CHECK_AT: f64 = -0.577;
/// The cells that are drawn at a time.
const BLOCK: usize = 128;

pub struct Parabolas {
    coefficients: Coefficients,
    cells: usize,
    /// The coefficients at the start and the end. The start gives way to those of a check.
    first: Sample,
    last: Sample,
    /// The time of `last`, while it holds for the present inputs.
    last_at: Option<f64>,
    /// The factors of each power of the time from the middle.
    values: Sample,
    slopes: Sample,
    curves: Sample,
    /// For each row of the cells' own and each shared number that moves, the largest size that it has had.
    peaks: [Vec<f64>; 2],
}

/// The same coefficient for all cells, at three times.
struct Row<'a> {
    first: &'a [f64],
    middle: &'a mut [f64],
    last: &'a [f64],
}

impl Parabolas {
    pub fn new(coefficients: Coefficients, cells: usize) -> Result<Self, Error> {
        let all = || Sample::of_all(&coefficients, cells);
        let moving = || Sample::new(coefficients.own.moving, cells, coefficients.shared.moving);
        Ok(Parabolas {
            first: all()?,
            last: all()?,
            last_at: None,
            values: all()?,
            slopes: moving()?,
            curves: moving()?,
            peaks: [coefficients.own, coefficients.shared].map(|count| vec![0.0; count.moving]),
            coefficients,
            cells,
        })
    }

    /// The factors of one power: the rows of the cells' own, and the shared ones.
    pub fn factors(&self, power: Power) -> [&[f64]; 2] {
        [&self.values, &self.slopes, &self.curves][power as usize].parts()
    }

    /// Hears that the inputs have changed.
    pub fn forget(&mut self) {
        self.last_at = None;
    }

    /// Fits the parabolas of a piece, and says whether each is within `tolerance` of its coefficient's largest size.
    pub fn fit(
        &mut self,
        grid: &mut Instance,
        Piece { span: [start, end], window }: Piece,
        u: &[f64],
        tolerance: f64,
    ) -> Result<bool, Error> {
        let half = (end - start) / 2.0;
        let shown = |t: f64| t.max(window[0]).min(window[1]);
        self.values.take(grid, &self.coefficients, shown(start + half), u)?;
        if self.peaks.iter().all(Vec::is_empty) {
            return Ok(true);
        }
        if self.last_at.take() == Some(shown(start)) && !self.coefficients.read_states {
            std::mem::swap(&mut self.first, &mut self.last);
        } else {
            self.first.take(grid, &self.coefficients, shown(start), u)?;
        }
        self.last.take(grid, &self.coefficients, shown(end), u)?;
        self.last_at = Some(shown(end));

        // Where a straight line would do, the parabola surely does.
        if self.draw(half) <= tolerance {
            return Ok(true);
        }
        self.first.take(grid, &self.coefficients, shown(start + half + CHECK_AT * half), u)?;
        Ok(self.miss(CHECK_AT * half) <= tolerance)
    }

    /// Works out the factors, and gives how far any parabola is from a straight line, as a part of its peak.
    fn draw(&mut self, half: f64) -> f64 {
        let mut worst: f64 = 0.0;
        for (kind, len) in [self.cells, 1].into_iter().enumerate() {
            for (position, peak) in self.peaks[kind].iter_mut().enumerate() {
                let cells = position * len..(position + 1) * len;
                let row = Row {
                    first: &self.first.parts()[kind][cells.clone()],
                    middle: &mut self.values.parts_mut()[kind][cells.clone()],
                    last: &self.last.parts()[kind][cells.clone()],
                };
                let [slopes, curves] =
                    [&mut self.slopes, &mut self.curves].map(|one| one.parts_mut().into_iter().nth(kind));
                let [slopes, curves] = [slopes, curves].map(|part| &mut part.expect("there are two")[cells.clone()]);
                worst = worst.max(row.draw(half, slopes, curves, peak));
            }
        }
        worst
    }

    /// How far the parabolas are from the check, at this time from the middle, as a part of their peaks.
    fn miss(&self, t: f64) -> f64 {
        let mut worst: f64 = 0.0;
        for (kind, len) in [self.cells, 1].into_iter().enumerate() {
            for (position, peak) in self.peaks[kind].iter().enumerate() {
                let [exact, values, slopes, curves] = [&self.first, &self.values, &self.slopes, &self.curves]
                    .map(|sample| &sample.parts()[kind][position * len..][..len]);
                let misses = (0..len).map(|k| values[k] + t * (slopes[k] + t * curves[k]) - exact[k]);
                let miss = misses.filter(|miss| miss.is_finite()).fold(0.0, |most, miss| miss.abs().max(most));
                worst = worst.max(if miss > 0.0 { miss / peak } else { 0.0 });
            }
        }
        worst
    }
}

impl Row<'_> {
    /// Writes the factors and raises the peak. Gives the largest departure from a straight line, as a part of that.
    fn draw(self, half: f64, slopes: &mut [f64], curves: &mut [f64], peak: &mut f64) -> f64 {
        let per_half = half.recip();
        // The arithmetic has loops of its own, which are vectorised, and the maxima follow while a block is at hand.
        let mut departure = 0.0;
        for start in (0..self.middle.len()).step_by(BLOCK) {
            let cells = start..self.middle.len().min(start + BLOCK);
            let [mut bows, mut sizes] = [[0.0; BLOCK]; 2];
            let [first, last] = [self.first, self.last].map(|values| &values[cells.clone()]);
            let [middle, slopes, curves] = [&mut *self.middle, slopes, curves].map(|values| &mut values[cells.clone()]);
            for k in 0..cells.len() {
                let mean = 0.5 * (first[k] + last[k]);
                let bow = (mean - middle[k]).abs();
                // What is not finite at some time is held at its middle value. A rate that uses it then fails.
                let is_finite = bow < f64::INFINITY;
                // A parabola keeps the sign of its ends if its middle is at least half their mean.
                let would_dip =
                    (first[k] * last[k] >= 0.0) & (middle[k] * mean >= 0.0) & (2.0 * middle[k].abs() < mean.abs());
                let held = if is_finite & would_dip { 0.5 * mean } else { middle[k] };
                let if_finite = |value: f64| f64::from_bits(value.to_bits() & u64::from(is_finite).wrapping_neg());
                slopes[k] = if_finite(0.5 * (last[k] - first[k]) * per_half);
                curves[k] = if_finite((mean - held) * per_half * per_half);
                middle[k] = held;
                bows[k] = if_finite(bow);
                sizes[k] = if_finite(greater(held.abs(), mean.abs()));
            }
            departure = greater(departure, greatest(bows));
            *peak = greater(*peak, greatest(sizes));
        }
        if departure > 0.0 { departure / *peak } else { 0.0 }
    }
}

fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

fn greatest(block: [f64; BLOCK]) -> f64 {
    let of_lanes = block.as_chunks::<8>().0.iter().fold([0.0; 8], |most, row| from_fn(|k| greater(most[k], row[k])));
    of_lanes.into_iter().fold(0.0, greater)
}
