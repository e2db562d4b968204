//! Spells a unit for UDUNITS, which readers of NetCDF use. It shares most of the format's symbols, but reads `gal` as
//! an acceleration, `yr` as a tropical year and `s^0.5` as 5.

use super::parse::factors;
use super::powers::{Exponent, Powers};
use super::registry::Symbol;

/// The unit that a document spells `units`, in the manner of the CF conventions: `kg m-2 s-1`.
///
/// A string that is no unit of the format, such as `degrees_east`, is given back as it is, and so is an empty one.
/// `None` is a unit with a fractional exponent, which UDUNITS cannot express.
pub fn for_udunits(units: &str) -> Option<String> {
    let Some(factors) = factors(units).ok().filter(|_| !units.is_empty()) else { return Some(units.to_owned()) };
    let mut words = Vec::new();
    // Nothing cancels across the bar, since `mol mol-1` says more than `1`.
    for sign in [1, -1] {
        let mut side = Powers::<Symbol>::one();
        for &(symbol, exponent) in factors.iter().filter(|(_, exponent)| exponent.numer().signum() == sign) {
            side = side.times(&Powers::of(symbol), exponent)?;
        }
        for (symbol, exponent) in side.iter().filter(|(symbol, _)| symbol.udunits() != "1") {
            exponent.is_integer().then_some(())?;
            let name = symbol.udunits();
            words.push(if exponent == Exponent::ONE { name.to_owned() } else { format!("{name}{exponent}") });
        }
    }
    Some(match &words[..] {
        [] => "1".to_owned(),
        [only] if only.ends_with(')') => only.trim_matches(['(', ')']).to_owned(),
        _ => words.join(" "),
    })
}
