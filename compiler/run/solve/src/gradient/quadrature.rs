//! Integrates the rates of the slopes over a step of the adjoint, by Simpson's rule on halves until that agrees.
//!
//! Neither the run's steps nor the adjoint's need follow them: the rate of an input that is 0 shows in no state.

use super::slopes::Slopes;
use esmc_driver::Pullback;
use esmc_runtime::Error;

/// A stretch is halved at most this often.
const MOST_HALVINGS: u32 = 6;
/// Its error is measured against its own integral, and this part of all those before it.
const PART_OF_THE_TOTAL: f64 = 0.02;

/// Writes the rates at a part of the step.
pub type Integrand<'a> = &'a mut dyn FnMut(f64, &mut Vec<f64>) -> Result<(), Error>;

pub struct Quadrature<'p> {
    pullback: &'p Pullback,
    reltol: f64,
    /// The integral so far, laid out as the pullback's result.
    total: Vec<f64>,
    /// For each input, the sum of the largest cells of the stretches so far.
    sizes: Vec<f64>,
    /// The rates at the end of the last step, if they hold for the start of the next.
    last: Option<Vec<f64>>,
    spare: Vec<Vec<f64>>,
}

/// One step's integrand, and its length.
struct Step<'a> {
    rates: Integrand<'a>,
    length: f64,
}

impl<'p> Quadrature<'p> {
    pub fn new(pullback: &'p Pullback, reltol: f64) -> Self {
        let sizes = vec![0.0; pullback.inputs.len()];
        Quadrature { total: vec![0.0; pullback.len], sizes, last: None, spare: Vec::new(), pullback, reltol }
    }

    /// Hears that the rates may jump before the next step.
    pub fn interrupt(&mut self) {
        self.spare.extend(self.last.take());
    }

    /// Adds a step, whose rates are smooth between some parts of it. Those ascend, and 1 follows them.
    pub fn add(&mut self, rates: Integrand, length: f64, cuts: impl Iterator<Item = f64>) -> Result<(), Error> {
        if self.total.is_empty() {
            return Ok(());
        }
        let step = &mut Step { rates, length };
        let mut from = 0.0;
        let mut first = self.last.take().map_or_else(|| self.sample(step, from), Ok)?;
        for to in cuts.chain([1.0]) {
            let [middle, last] = [self.sample(step, (from + to) / 2.0)?, self.sample(step, to)?];
            let width = length * (to - from);
            // A straight line is the roughest check, and often passes.
            if !self.add_if_close(width, [&first, &middle, &last], [1.0 / 6.0, 2.0 / 3.0, 1.0 / 6.0], [0.25, 0.5, 0.25])
            {
                self.halve(step, [from, to], [&first, &middle, &last], 0)?;
            }
            self.spare.extend([middle, std::mem::replace(&mut first, last)]);
            from = to;
        }
        self.last = Some(first);
        Ok(())
    }

    /// Moves the integral to the slopes.
    pub fn deliver(&mut self, slopes: &mut Slopes) {
        slopes.add(self.pullback, &self.total, &mut []);
        self.total.fill(0.0);
    }

    fn sample(&mut self, step: &mut Step, part: f64) -> Result<Vec<f64>, Error> {
        let mut rates = self.spare.pop().unwrap_or_default();
        (step.rates)(part, &mut rates).map(|()| rates)
    }

    fn halve(&mut self, step: &mut Step, [from, to]: [f64; 2], known: [&[f64]; 3], halvings: u32) -> Result<(), Error> {
        const BOOLE: [f64; 5] = [7.0 / 90.0, 32.0 / 90.0, 12.0 / 90.0, 32.0 / 90.0, 7.0 / 90.0];
        const SIMPSON: [f64; 5] = [1.0 / 12.0, 1.0 / 3.0, 1.0 / 6.0, 1.0 / 3.0, 1.0 / 12.0];
        let [first, middle, last] = known;
        let half = (from + to) / 2.0;
        let [early, late] = [self.sample(step, (from + half) / 2.0)?, self.sample(step, (half + to) / 2.0)?];
        let check = if halvings < MOST_HALVINGS { SIMPSON } else { BOOLE };
        if !self.add_if_close(step.length * (to - from), [first, &early, middle, &late, last], BOOLE, check) {
            self.halve(step, [from, half], [first, &early, middle], halvings + 1)?;
            self.halve(step, [half, to], [middle, &late, last], halvings + 1)?;
        }
        self.spare.extend([early, late]);
        Ok(())
    }

    /// Adds the integral by one rule if a lesser rule agrees with it, and says whether it has.
    fn add_if_close<const N: usize>(
        &mut self,
        width: f64,
        samples: [&[f64]; N],
        rule: [f64; N],
        lesser: [f64; N],
    ) -> bool {
        let sum = |weights: &[f64; N], k: usize| (0..N).fold(0.0, |sum, n| sum + weights[n] * samples[n][k]);
        let difference: [f64; N] = std::array::from_fn(|n| rule[n] - lesser[n]);
        let greater = |a: f64, b: f64| if b > a { b } else { a };
        let mut sizes = Vec::new();
        for ((_, cells), so_far) in self.pullback.inputs.iter().zip(&self.sizes) {
            let measures = cells.clone().map(|k| [sum(&rule, k).abs(), sum(&difference, k).abs()]);
            let [size, error] = measures.fold([0.0; 2], |most, own| [0, 1].map(|n| greater(most[n], own[n])));
            if width * error > self.reltol * (width * size + PART_OF_THE_TOTAL * so_far) {
                return false;
            }
            sizes.push(so_far + width * size);
        }
        self.sizes = sizes;
        self.total.iter_mut().enumerate().for_each(|(k, total)| *total += width * sum(&rule, k));
        true
    }
}
