//! Follows the coefficients of a grid's cells through a piece of time, as one parabola each.
//!
//! A rate constant costs far more than the rate that it scales. So the grid computes each at the two ends and the
//! middle of a piece, and the cells take it from the parabola through those at every stage of every step. A piece is
//! shortened until that is as accurate as the steps are.

use crate::cells::Sample;
use esmc_isolate::{Coefficients, Power};
use esmc_plan::Input;
use esmc_runtime::lanes::Inputs;
use esmc_runtime::{Error, Instance};

/// The time from the middle of a piece, in halves of it, at which a parabola is furthest from a cubic.
const CHECK_AT: f64 = -0.577;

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

    /// Hears that the inputs have changed.
    pub fn forget(&mut self) {
        self.last_at = None;
    }

    /// Fits the parabolas between two times, and says whether each is within `tolerance` of its coefficient's largest
    /// size. The model is shown no time outside `window`.
    pub fn fit(
        &mut self,
        grid: &mut Instance,
        [start, end]: [f64; 2],
        window: [f64; 2],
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
        let mut departure = 0.0;
        let mut size = *peak;
        let samples = self.first.iter().zip(self.middle).zip(self.last);
        for (((&first, middle), &last), (slope, curve)) in samples.zip(slopes.iter_mut().zip(curves)) {
            let mean = 0.5 * (first + last);
            let bow = mean - *middle;
            // What is not finite at some time is held at its middle value. A rate that uses it then fails.
            let is_finite = bow.abs() < f64::INFINITY;
            // A parabola keeps the sign of its ends if its middle is at least half their mean.
            let keeps_sign = (first * last >= 0.0) & (*middle * mean >= 0.0) & (2.0 * middle.abs() < mean.abs());
            let held = if is_finite & keeps_sign { 0.5 * mean } else { *middle };
            *slope = if is_finite { 0.5 * (last - first) * per_half } else { 0.0 };
            *curve = if is_finite { (mean - held) * per_half * per_half } else { 0.0 };
            *middle = held;
            departure = greater(departure, if is_finite { bow.abs() } else { 0.0 });
            size = greater(size, if is_finite { greater(held.abs(), mean.abs()) } else { 0.0 });
        }
        *peak = size;
        if departure > 0.0 { departure / size } else { 0.0 }
    }
}

fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

impl Inputs for Parabolas {
    fn values(&self, input: Input) -> Option<&[f64]> {
        Power::ALL.into_iter().zip([&self.values, &self.slopes, &self.curves]).find_map(|(power, sample)| {
            let kind = [power.own(), power.shared()].iter().position(|&one| one == input)?;
            Some(sample.parts()[kind])
        })
    }
}
