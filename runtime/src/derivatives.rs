//! The derivative calls of an [`Instance`]: products with the Jacobian, gradients, and the Jacobian itself.

use crate::instance::check_count;
use crate::jacobian::{Jacobian, Pattern};
use crate::{Buffer, BufferMut, Engine, Error, Instance};
use esmc_plan::{Call, Input};
use std::ops::Range;

/// An instance's Jacobian, from its first use on.
#[derive(Default)]
pub(crate) struct Cache {
    jacobian: Option<Box<Jacobian>>,
    /// Whether something that decides the pattern has been set since it was built.
    is_stale: bool,
    /// Whether the pattern differs from the one whose nonzeros the host last counted.
    has_changed: bool,
}

impl Cache {
    pub fn changed(&mut self, input: Input) {
        self.is_stale |= self.jacobian.as_ref().is_some_and(|jacobian| jacobian.depends_on(input));
    }

    pub fn resized(&mut self) {
        self.is_stale = true;
    }
}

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
        Ok(self.gradient_cells(input.index())..self.gradient_cells(input.index() + 1))
    }

    /// The number of entries in the Jacobian's pattern for the present inputs. The caller accepts that pattern.
    pub fn jacobian_nonzeros(&mut self) -> Result<usize, Error> {
        // A host that makes room for the 0 nonzeros of a failure must not be given more.
        self.jacobian.has_changed = true;
        self.refresh_jacobian()?;
        self.jacobian.has_changed = false;
        Ok(self.jacobian_pattern()?.nonzeros())
    }

    /// Where the Jacobian's entries are. It is an error if that has changed since [`Instance::jacobian_nonzeros`].
    pub fn jacobian_pattern(&mut self) -> Result<&Pattern, Error> {
        self.refresh_jacobian()?;
        let current = self.jacobian.jacobian.as_deref().filter(|_| !self.jacobian.has_changed);
        let message = "the Jacobian's pattern has changed since its nonzeros were counted; count them again";
        current.map(Jacobian::pattern).ok_or_else(|| Error::Invalid(message.into()))
    }

    /// The Jacobian's entries, in the order of [`Instance::jacobian_pattern`].
    pub fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> Result<(), Error> {
        check_count("the Jacobian", self.jacobian_pattern()?.nonzeros(), values.len())?;
        let mut jacobian = self.jacobian.jacobian.take().expect("the pattern has just been built");
        let outcome = jacobian.evaluate(self, t, u, values);
        self.jacobian.jacobian = Some(jacobian);
        outcome
    }

    /// As [`Instance::find_entry`], with advice.
    pub(crate) fn derivative_entry(&self, call: Call) -> Result<usize, Error> {
        let found = self.interface().entry(call);
        found.ok_or_else(|| Error::Invalid("the model was compiled without these derivatives".into()))
    }

    fn product(&mut self, call: Call, t: f64, u: &[f64], seed: &[f64], result: &mut [f64]) -> Result<(), Error> {
        let arguments = [Buffer::F64(&[t]), Buffer::F64(u), Buffer::F64(seed)];
        self.call(self.derivative_entry(call)?, &arguments, &mut [BufferMut::F64(result)])
    }

    fn underived(&self, input: Input) -> Option<&str> {
        self.interface().underived.iter().find(|(other, _)| *other == input).map(|(_, reason)| &**reason)
    }

    /// The columns of `P` that the first inputs have.
    fn gradient_cells(&self, inputs: usize) -> usize {
        let derived = (0..inputs).filter(|&index| self.underived(Input::new(index)).is_none());
        derived.map(|index| self.count(&self.interface().inputs[index].variable)).sum()
    }

    fn refresh_jacobian(&mut self) -> Result<(), Error> {
        if self.jacobian.jacobian.is_none() || self.jacobian.is_stale {
            let (new, cache) = (Jacobian::new(self)?, &mut self.jacobian);
            cache.has_changed |= cache.jacobian.as_ref().is_some_and(|old| old.pattern() != new.pattern());
            (cache.jacobian, cache.is_stale) = (Some(Box::new(new)), false);
        }
        Ok(())
    }
}
