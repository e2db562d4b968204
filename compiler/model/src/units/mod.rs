//! Units of measure: the format's registry and grammar, and exact arithmetic on dimensions and scales.
//!
//! Nothing here knows expressions. A frontend follows units through those.

mod definitions;
mod measure;
mod parse;
mod powers;
mod registry;
#[cfg(test)]
mod tests;
mod udunits;

pub use measure::{Base, Measure};
pub use parse::Unreadable;
pub use powers::{Exponent, exponent_near};
pub use udunits::for_udunits;

use powers::Powers;
use registry::Symbol;
use std::fmt;
use std::rc::Rc;

/// A product of the registry's symbols. It keeps them, so that a message can say `cm/s` where the document does.
///
/// Arithmetic gives `None` where an exponent would overflow, and such a unit is then not known.
#[derive(Clone, Debug)]
pub struct Unit(Rc<Parts>);

#[derive(Debug)]
struct Parts {
    symbols: Powers<Symbol>,
    measure: Measure,
    /// The text that it was read from, if it was.
    written: Option<String>,
}

impl Unit {
    /// The unit of a pure number.
    pub fn one() -> Unit {
        Unit(Rc::new(Parts { symbols: Powers::one(), measure: Measure::one(), written: None }))
    }

    /// `s`
    pub fn second() -> Unit {
        Unit::of(Symbol::SECOND)
    }

    /// `rad`
    pub fn radian() -> Unit {
        Unit::of(Symbol::RADIAN)
    }

    fn of(symbol: Symbol) -> Unit {
        Unit(Rc::new(Parts { symbols: Powers::of(symbol), measure: symbol.measure().clone(), written: None }))
    }

    /// Reads a unit as a document spells it. An empty string is a pure number.
    pub fn parse(text: &str) -> Result<Unit, Unreadable> {
        let factors = parse::factors(text)?;
        let product = factors
            .into_iter()
            .try_fold(Unit::one(), |product, (symbol, exponent)| product.times_power(&Unit::of(symbol), exponent));
        let Parts { symbols, measure, .. } = &*product.ok_or(Unreadable::ExponentTooLarge)?.0;
        let written = (!text.is_empty()).then(|| text.to_owned());
        Ok(Unit(Rc::new(Parts { symbols: symbols.clone(), measure: measure.clone(), written })))
    }

    /// Its dimension and its scale.
    pub fn measure(&self) -> &Measure {
        &self.0.measure
    }

    /// This unit times `other` raised to `power`.
    pub fn times_power(&self, other: &Unit, power: Exponent) -> Option<Unit> {
        let symbols = self.0.symbols.clone().times(&other.0.symbols, power)?;
        let measure = self.0.measure.clone().times(&other.0.measure, power)?;
        Some(Unit(Rc::new(Parts { symbols, measure, written: None })))
    }

    /// The product.
    pub fn times(&self, other: &Unit) -> Option<Unit> {
        self.times_power(other, Exponent::ONE)
    }

    /// The quotient.
    pub fn over(&self, other: &Unit) -> Option<Unit> {
        self.times_power(other, -Exponent::ONE)
    }

    /// This unit raised to `power`.
    pub fn power(&self, power: Exponent) -> Option<Unit> {
        Unit::one().times_power(self, power)
    }

    /// Whether it has no dimension, at any scale.
    pub fn is_dimensionless(&self) -> bool {
        self.measure().is_dimensionless()
    }

    /// Whether the two have the same dimension and exactly the same scale.
    pub fn agrees_with(&self, other: &Unit) -> bool {
        let [own, others] = [self, other].map(Unit::measure);
        own.iter().count() == others.iter().count() && own.iter().all(|factor| others.iter().any(|its| its == factor))
    }

    /// What turns a number in this unit into one in `other`, if they measure the same thing.
    pub fn factor_to(&self, other: &Unit) -> Option<f64> {
        self.over(other).filter(Unit::is_dimensionless).map(|ratio| ratio.measure().scale())
    }

    /// What must be added after that factor, which is 0 unless both are temperature scales.
    pub fn offset_to(&self, other: &Unit) -> f64 {
        let zero = |unit: &Unit| unit.0.symbols.lone_base()?.absolute_zero();
        match (zero(self), zero(other), self.factor_to(other)) {
            (Some(own), Some(others), Some(factor)) => others - own * factor,
            _ => 0.0,
        }
    }

    /// The unit as it counts beside `other`. Beside a pure number a power of an angle is one too, and keeps its scale.
    pub fn beside(&self, other: &Unit) -> Unit {
        let is_angle = self.measure().has_only(Base::ANGLE) && !self.is_dimensionless();
        let angle = self.measure().iter().find(|(base, _)| *base == Base::ANGLE);
        let angle = angle.filter(|_| is_angle && other.is_dimensionless());
        angle.and_then(|(_, power)| self.times_power(&Unit::radian(), -power)).unwrap_or_else(|| self.clone())
    }

    /// The registry's unit of time that this equals, if there is one.
    ///
    /// One below a second counts only where it is named, since a kilometre taken for a metre would pass for `ms`.
    pub fn as_time_unit(&self) -> Option<Unit> {
        let usual = ["s", "min", "h", "day", "yr"].into_iter().filter_map(Symbol::named);
        let named = self.0.symbols.iter().map(|(symbol, _)| symbol);
        let times = usual.chain(named).filter(|symbol| symbol.measure().dimension().lone_base() == Some(Base::TIME));
        times.map(Unit::of).find(|time| time.agrees_with(self))
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0.written {
            Some(written) => out.write_str(written),
            None => out.write_str(&self.0.symbols.spell(Symbol::name)),
        }
    }
}
