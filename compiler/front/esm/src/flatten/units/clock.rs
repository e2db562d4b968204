//! What a model counts time in.
//!
//! A document does not declare it: the unit of a tendency beside that of its state does. `D(x) = k * x` with `k` in
//! `1/day` counts days. Components that run together share one independent variable, so they must all count alike.

use esmc_model::units::Unit;
use esmc_source::Span;

/// The unit of time of some components.
#[derive(Default)]
pub struct Clock {
    pub setting: Option<Setting>,
    /// Whether other tendencies imply another unit.
    is_disputed: bool,
}

/// A unit of time, and the tendency or the date that implies it.
pub struct Setting {
    pub unit: Unit,
    pub span: Span,
}

impl Clock {
    /// The second wins a dispute, since it is the format's own unit of time. Otherwise the first setting does.
    pub fn set(&mut self, new: Setting) {
        let differs = self.setting.as_ref().is_some_and(|setting| !setting.unit.agrees_with(&new.unit));
        self.is_disputed |= differs;
        if self.setting.is_none() || (differs && new.unit.agrees_with(&Unit::second())) {
            self.setting = Some(new);
        }
    }

    /// The unit that all tendencies agree on.
    pub fn unit(&self) -> Option<&Unit> {
        self.setting.as_ref().filter(|_| !self.is_disputed).map(|setting| &setting.unit)
    }

    /// The unit of the independent variable, which is the second unless tendencies say otherwise.
    pub fn reading(&self) -> Option<Unit> {
        (!self.is_disputed).then(|| self.unit().cloned().unwrap_or_else(Unit::second))
    }
}
