//! Keeps an instance's Jacobian from call to call, and tells a host when its pattern has changed.

use super::assemble::{Form, Jacobian};
use super::pattern::Pattern;
use crate::checked::Checked;
use crate::{Engine, Error, check};
use esmc_plan::Input;

/// An instance's Jacobian in each of its forms.
pub(crate) struct Cache {
    pub plain: Kept,
    pub bordered: Kept,
}

/// One form of it, from its first use on.
pub(crate) struct Kept {
    form: Form,
    jacobian: Option<Box<Jacobian>>,
    /// Whether something that decides the pattern has been set since it was built.
    is_stale: bool,
    /// Whether the pattern differs from the one whose nonzeros the host last counted.
    has_changed: bool,
}

impl Default for Cache {
    fn default() -> Self {
        let kept = |form| Kept { form, jacobian: None, is_stale: false, has_changed: false };
        Cache { plain: kept(Form::Plain), bordered: kept(Form::Bordered) }
    }
}

impl Cache {
    /// Hears that an input has been set.
    pub fn note_input(&mut self, input: Input) {
        for kept in [&mut self.plain, &mut self.bordered] {
            kept.is_stale |= kept.jacobian.as_ref().is_some_and(|jacobian| jacobian.depends_on(input));
        }
    }

    /// Hears that a size has changed.
    pub fn note_sizes(&mut self) {
        self.plain.is_stale = true;
        self.bordered.is_stale = true;
    }
}

impl Kept {
    /// Whether an input that decides the pattern has been set since that was found.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// Counts the entries of the present pattern, which the host thereby accepts.
    pub fn nonzeros(&mut self, engine: &mut Checked<impl Engine>) -> Result<usize, Error> {
        // A host that makes room for the 0 nonzeros of a failure must not be given more.
        self.has_changed = true;
        self.refresh(engine)?;
        self.has_changed = false;
        Ok(self.pattern(engine)?.nonzeros())
    }

    pub fn pattern(&mut self, engine: &mut Checked<impl Engine>) -> Result<&Pattern, Error> {
        Ok(self.accepted(engine)?.pattern())
    }

    pub fn evaluate(
        &mut self,
        engine: &mut Checked<impl Engine>,
        t: f64,
        u: &[f64],
        values: &mut [f64],
    ) -> Result<(), Error> {
        let jacobian = self.accepted(engine)?;
        check::count("the Jacobian", jacobian.pattern().nonzeros(), values.len())?;
        jacobian.evaluate(engine, t, u, values)
    }

    /// The Jacobian for the present inputs, unless the host has made room for another pattern.
    fn accepted(&mut self, engine: &mut Checked<impl Engine>) -> Result<&mut Jacobian, Error> {
        self.refresh(engine)?;
        match &mut self.jacobian {
            Some(jacobian) if !self.has_changed => Ok(jacobian),
            _ => Err(Error::Invalid(
                "the Jacobian's pattern has changed since its nonzeros were counted; count them again".into(),
            )),
        }
    }

    fn refresh(&mut self, engine: &mut Checked<impl Engine>) -> Result<(), Error> {
        if self.jacobian.is_none() || self.is_stale {
            let new = Jacobian::new(engine, self.form)?;
            self.has_changed |= self.jacobian.as_ref().is_some_and(|old| old.pattern() != new.pattern());
            self.jacobian = Some(Box::new(new));
            self.is_stale = false;
        }
        Ok(())
    }
}
