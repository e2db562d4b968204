//! Measures how strongly a model's cells are coupled along each direction.
//!
//! With `s` a sign that changes only along one direction, `J (s v) - s (J v)` is made of just those entries of `J` that
//! join different places along it.

use crate::probe::extents;
use esmc_isolate::{Direction, Family, directions_of};
use esmc_ode::{Linearisation, Matrix};
use esmc_runtime::{Error, Instance, zeros};
use std::collections::BTreeSet;

/// Directions within a block must be this many times as strong as any that is left out, or little is gained.
const DOMINANCE: f64 = 3.0;
/// The most unknowns in a block that has a direction within it.
const MOST_UNKNOWNS: usize = 1500;

/// The directions that a block should hold, strongest first. Each has a rate of at least `least`.
pub fn dominant_directions(products: &mut Instance, of: &Linearisation, least: f64) -> Result<Vec<Direction>, Error> {
    let interface = products.interface().clone();
    let all = interface.states.iter().flat_map(|state| directions_of(&state.variable)).flatten();
    let mut probe = Probe::new(products, of)?;
    let mut rates = Vec::new();
    for direction in all.collect::<BTreeSet<_>>() {
        rates.push((probe.rate_along(&direction)?, direction));
    }
    rates.sort_by(|(a, _), (b, _)| b.total_cmp(a));

    let strongest = |count: usize| rates[..count].iter().map(|(_, direction)| direction.clone()).collect::<Vec<_>>();
    let serves = |&count: &usize| {
        let left_out = rates.get(count).map_or(0.0, |&(rate, _)| rate);
        let families = Family::all(&interface, &strongest(count));
        rates[count - 1].0 >= least.max(DOMINANCE * left_out)
            && families.iter().all(|family| family.unknowns(&interface) <= MOST_UNKNOWNS)
    };
    Ok(strongest((1..=rates.len()).rfind(serves).unwrap_or(0)))
}

struct Probe<'a> {
    products: &'a mut Instance,
    matrix: Matrix<'a>,
    random: fastrand::Rng,
    /// Random signs, times one size for each state. Sizes of each cell's own would make a front look like a coupling.
    v: Vec<f64>,
    jv: Vec<f64>,
}

impl<'a> Probe<'a> {
    fn new(products: &'a mut Instance, of: &Linearisation<'a>) -> Result<Self, Error> {
        let mut random = fastrand::Rng::with_seed(0);
        let mut v = zeros(of.scales.len())?;
        for cells in (0..products.interface().states.len()).map(|state| products.state_range(state)) {
            let size = of.scales[cells.clone()].iter().copied().fold(0.0, f64::max);
            v[cells].fill_with(|| if random.bool() { size } else { -size });
        }
        let mut jv = zeros(v.len())?;
        products.jvp(of.matrix.t, of.matrix.u, &v, &mut jv)?;
        Ok(Probe { products, matrix: of.matrix, random, v, jv })
    }

    /// The root mean square of the coupling, in the state that has the most.
    fn rate_along(&mut self, direction: &Direction) -> Result<f64, Error> {
        let signs = self.signs_along(direction)?;
        let flipped: Vec<f64> = signs.iter().zip(&self.v).map(|(sign, v)| sign * v).collect();
        let mut product = zeros(flipped.len())?;
        self.products.jvp(self.matrix.t, self.matrix.u, &flipped, &mut product)?;

        let of_state = |state: usize| {
            let cells = self.products.state_range(state);
            let rates = cells.clone().map(|k| (product[k] - signs[k] * self.jv[k]) / self.v[k]);
            let squares = rates.filter(|rate| rate.is_finite()).map(|rate| rate * rate);
            (squares.sum::<f64>() / cells.len().max(1) as f64).sqrt()
        };
        Ok((0..self.products.interface().states.len()).map(of_state).fold(0.0, f64::max))
    }

    /// Random signs, but for the first two places, which always differ.
    fn signs_along(&mut self, direction: &Direction) -> Result<Vec<f64>, Error> {
        let sign = |place: usize| if place == 1 || (place > 1 && self.random.bool()) { -1.0 } else { 1.0 };
        let of_places: Vec<f64> = (0..direction.len).map(sign).collect();
        let mut signs = zeros(self.v.len())?;
        signs.fill(1.0);
        for (position, state) in self.products.interface().states.iter().enumerate() {
            let axes = directions_of(&state.variable);
            let Some(axis) = axes.iter().position(|own| own.as_ref() == Some(direction)) else { continue };
            let stride = extents(&state.variable)[..axis].iter().product::<usize>().max(1);
            let runs = signs[self.products.state_range(position)].chunks_mut(stride);
            runs.zip(of_places.iter().cycle()).for_each(|(run, &sign)| run.fill(sign));
        }
        Ok(signs)
    }
}
