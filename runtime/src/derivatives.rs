//! The derivative calls of an [`Instance`]: products with the Jacobian, gradients, and the Jacobian itself.

use crate::{Buffer, BufferMut, Engine, Error, Instance, Pattern};
use esmc_plan::{Call, Input};
use std::ops::Range;

impl<E: Engine> Instance<E> {
    /// `jv = J v`, where `J` is the derivative of the right-hand side with respect to the state.
    pub fn jvp(&mut self, t: f64, u: &[f64], v: &[f64], jv: &mut [f64]) -> Result<(), Error> {
        self.product(Call::Jvp, t, u, v, jv)
    }

    /// `wj = wᵀ J`.
    pub fn vjp(&mut self, t: f64, u: &[f64], w: &[f64], wj: &mut [f64]) -> Result<(), Error> {
        self.product(Call::Vjp, t, u, w, wj)
    }

    /// `jp = P dp`, where `P` is the derivative of the right-hand side with respect to the inputs and the time.
    pub fn input_jvp(&mut self, t: f64, u: &[f64], dp: &[f64], jp: &mut [f64]) -> Result<(), Error> {
        self.product(Call::InputJvp, t, u, dp, jp)
    }

    /// `wp = wᵀ P`.
    pub fn input_vjp(&mut self, t: f64, u: &[f64], w: &[f64], wp: &mut [f64]) -> Result<(), Error> {
        self.product(Call::InputVjp, t, u, w, wp)
    }

    /// The columns of `P`: the cells of every input that has a derivative, and last the time.
    pub fn gradient_count(&self) -> usize {
        self.gradient_cells(self.interface().inputs.len()) + 1
    }

    /// The columns of `P` that belong to an input. It is an error, which names the rule, if it has no derivative.
    pub fn gradient_range(&self, name: &str) -> Result<Range<usize>, Error> {
        let input = self.find_input(name)?;
        if let Some(reason) = self.underived(input) {
            return Err(Error::Invalid(format!("there is no derivative with respect to `{name}`: {reason}")));
        }
        Ok(self.gradient_block(input))
    }

    /// The same, which are none for an input without a derivative.
    pub(crate) fn gradient_block(&self, input: Input) -> Range<usize> {
        self.gradient_cells(input.index())..self.gradient_cells(input.index() + 1)
    }

    /// The number of entries in the Jacobian's pattern for the present inputs. The caller accepts that pattern.
    pub fn jacobian_nonzeros(&mut self) -> Result<usize, Error> {
        self.jacobian.plain.nonzeros(&mut self.engine)
    }

    /// Where the Jacobian's entries are. It is an error if that has changed since [`Instance::jacobian_nonzeros`].
    pub fn jacobian_pattern(&mut self) -> Result<&Pattern, Error> {
        self.jacobian.plain.pattern(&mut self.engine)
    }

    /// The Jacobian's entries, in the order of [`Instance::jacobian_pattern`].
    pub fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> Result<(), Error> {
        self.jacobian.plain.evaluate(&mut self.engine, t, u, values)
    }

    /// The pattern for the present inputs of a matrix that stays sparse where many rates read one wide sum. The caller
    /// accepts that pattern.
    ///
    /// After the rows and columns of the state it has one of each for every such sum. A sum's row has its partials by
    /// the state and by earlier sums, so the chain rule makes the Jacobian of it.
    pub fn bordered_pattern(&mut self) -> Result<&Pattern, Error> {
        self.jacobian.bordered.nonzeros(&mut self.engine)?;
        self.jacobian.bordered.pattern(&mut self.engine)
    }

    /// Whether that pattern has been asked for, and an input that decides it has been set since.
    pub fn is_bordered_pattern_stale(&self) -> bool {
        self.jacobian.bordered.is_stale()
    }

    /// The entries of that matrix. It is an error if its pattern has changed since [`Instance::bordered_pattern`].
    pub fn bordered_jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> Result<(), Error> {
        self.jacobian.bordered.evaluate(&mut self.engine, t, u, values)
    }

    fn product(&mut self, call: Call, t: f64, u: &[f64], seed: &[f64], result: &mut [f64]) -> Result<(), Error> {
        let arguments = [Buffer::F64(&[t]), Buffer::F64(u), Buffer::F64(seed)];
        self.call(self.engine.find_derivative(call)?, &arguments, &mut [BufferMut::F64(result)])
    }

    fn underived(&self, input: Input) -> Option<&str> {
        self.interface().underived.iter().find(|(other, _)| *other == input).map(|(_, reason)| &**reason)
    }

    /// The columns of `P` that the first inputs have.
    fn gradient_cells(&self, inputs: usize) -> usize {
        let derived = (0..inputs).filter(|&index| self.underived(Input::new(index)).is_none());
        derived.map(|index| self.count(&self.interface().inputs[index].variable)).sum()
    }
}
