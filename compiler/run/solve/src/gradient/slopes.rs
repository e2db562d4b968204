//! The gradient by the inputs while it is summed, and the call that gives each of its terms.

use esmc_driver::Pullback;
use esmc_plan::{Input, Interface};
use esmc_runtime::{Buffer, BufferMut, Error, Instance, zeros};

/// For each input that is followed, the slope by each of its cells.
pub struct Slopes(Vec<Vec<f64>>);

impl Slopes {
    pub fn new(interface: &Interface, followed: &[Input]) -> Result<Self, Error> {
        let mut slopes = vec![Vec::new(); interface.inputs.len()];
        for input in followed {
            slopes[input.index()] = zeros(interface.inputs[input.index()].variable.count(&[]))?;
        }
        Ok(Slopes(slopes))
    }

    pub fn of(&mut self, input: Input) -> &mut [f64] {
        &mut self.0[input.index()]
    }

    /// Gives an input's slopes, and starts them again from 0.
    pub fn take(&mut self, input: Input) -> Vec<f64> {
        let fresh = vec![0.0; self.of(input).len()];
        std::mem::replace(&mut self.0[input.index()], fresh)
    }

    /// Adds the result of a pullback, and its part for the state to `weights`.
    pub fn add(&mut self, pullback: &Pullback, gradient: &[f64], weights: &mut [f64]) {
        add(weights, &gradient[..pullback.states]);
        pullback.inputs.iter().for_each(|(input, cells)| add(self.of(*input), &gradient[cells.clone()]));
    }

    /// The same for a multiple of some places of such a result.
    pub fn add_sparse(&mut self, pullback: &Pullback, factor: f64, terms: &[(usize, f64)], weights: &mut [f64]) {
        for &(place, term) in terms {
            if place < pullback.states {
                weights[place] += factor * term;
            } else if let Some((input, cells)) = pullback.inputs.iter().find(|(_, cells)| cells.contains(&place)) {
                self.of(*input)[place - cells.start] += factor * term;
            }
        }
    }
}

pub fn add(total: &mut [f64], terms: &[f64]) {
    total.iter_mut().zip(terms).for_each(|(total, term)| *total += term);
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Calls a pullback.
pub fn pull(
    instance: &mut Instance,
    pullback: &Pullback,
    t: f64,
    u: &[f64],
    weights: &[f64],
    gradient: &mut Vec<f64>,
) -> Result<(), Error> {
    gradient.resize(pullback.len, 0.0);
    if gradient.is_empty() {
        return Ok(());
    }
    let entry = instance.find_entry(pullback.call.clone())?;
    instance.call(entry, &[&[t], u, weights].map(Buffer::F64), &mut [BufferMut::F64(gradient)])
}
