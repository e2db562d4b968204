//! What the two users of a grid's cells share: where the cells lie, and the call that gives their coefficients.

use esmc_isolate::{Coefficients, Family};
use esmc_plan::Interface;
use esmc_runtime::lanes::Places;
use esmc_runtime::{Buffer, BufferMut, Error, Instance};

pub fn places(family: &Family, interface: &Interface) -> Places {
    let extents: Vec<usize> = family.directions.iter().map(|direction| direction.len).collect();
    Places::new(&extents, family.elements(interface).iter().map(|element| (element.start, &element.strides[..])))
}

/// The coefficients of all cells at one time.
pub struct Sample {
    numbers: Vec<f64>,
    /// Where those that the cells share start.
    own_len: usize,
}

impl Sample {
    /// Room for so many rows of the cells' own, and so many shared numbers.
    pub fn new(rows: usize, cells: usize, shared: usize) -> Result<Self, Error> {
        Ok(Sample { numbers: esmc_runtime::zeros(rows * cells + shared)?, own_len: rows * cells })
    }

    pub fn of_all(coefficients: &Coefficients, cells: usize) -> Result<Self, Error> {
        Sample::new(coefficients.own.all, cells, coefficients.shared.all)
    }

    pub fn take(&mut self, grid: &mut Instance, of: &Coefficients, t: f64, u: &[f64]) -> Result<(), Error> {
        let entry = grid.find_entry(of.call.clone())?;
        grid.call(entry, &[Buffer::F64(&[t]), Buffer::F64(u)], &mut [BufferMut::F64(&mut self.numbers)])
    }

    pub fn numbers(&self) -> &[f64] {
        &self.numbers
    }

    /// The cells' own numbers, and the shared ones.
    pub fn parts(&self) -> [&[f64]; 2] {
        self.numbers.split_at(self.own_len).into()
    }

    pub fn parts_mut(&mut self) -> [&mut [f64]; 2] {
        self.numbers.split_at_mut(self.own_len).into()
    }
}
