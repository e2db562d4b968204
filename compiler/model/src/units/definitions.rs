//! Works out the measure of each symbol from its definition in the registry.

use super::measure::{AXES, Base, Measure};
use super::parse::factors;
use super::powers::Exponent;
use super::registry::{Definition, HALF_TURN, Symbol};
use std::sync::LazyLock;

static MEASURES: LazyLock<Vec<Measure>> = LazyLock::new(|| {
    let mut measures: Vec<Measure> = (0..AXES.len()).map(|axis| Measure::of(Base::Axis(axis))).collect();
    for symbol in Symbol::all().skip(AXES.len()) {
        let measure = evaluate(symbol.definition(), &measures).expect("a row is defined by earlier ones");
        measures.push(measure);
    }
    measures
});

impl Symbol {
    pub fn measure(self) -> &'static Measure {
        &MEASURES[self.position()]
    }
}

fn evaluate(definition: &Definition, earlier: &[Measure]) -> Option<Measure> {
    let scale = Measure::integer(definition.times).times(&Measure::integer(definition.over), -Exponent::ONE)?;
    if definition.of == HALF_TURN {
        return scale.times(&Measure::of(Base::Pi), Exponent::ONE)?.times(&Measure::of(Base::ANGLE), Exponent::ONE);
    }
    let mut factors = factors(definition.of).ok()?.into_iter();
    factors.try_fold(scale, |product, (symbol, power)| product.times(earlier.get(symbol.position())?, power))
}
