//! The state of the air, which MICM calls its conditions.

use crate::expr::{Expr, VariableId};
use crate::mechanism::{Mechanism, Role, Variable};

/// The SI's defining constants, per mol and in J/K.
pub const AVOGADRO: f64 = 6.022_140_76e23;
pub const BOLTZMANN: f64 = 1.380_649e-23;
pub const GAS_CONSTANT: f64 = AVOGADRO * BOLTZMANN;
/// The molecules in a cm³ at 1 mol/m³.
pub const MOLECULES_PER_CM3: f64 = AVOGADRO * 1e-6;

const TEMPERATURE_KEY: &str = "ENV.temperature";
const PRESSURE_KEY: &str = "ENV.pressure";
pub const DENSITY_KEY: &str = "ENV.air_density";

/// A density that is this near to an ideal gas's is that, with the digits that a file gives.
const SAME_DENSITY: f64 = 1e-6;

/// As numbers without units, in K, Pa and mol/m³.
pub struct Air {
    pub temperature: Expr,
    pub pressure: Expr,
    pub density: Expr,
}

impl Air {
    pub fn declare(mechanism: &mut Mechanism) -> Air {
        let mut plain = |variable: Variable, name: &str| {
            let id = mechanism.add(variable);
            mechanism.plain(id, name)
        };
        let input = |name: &str| Variable::new(name, Role::Parameter(None));
        let temperature = plain(input("temperature").in_units("K").with_key(TEMPERATURE_KEY), "T");
        let pressure = plain(input("pressure").in_units("Pa").with_key(PRESSURE_KEY), "P");
        let ideal = Variable::new("air_density", Role::Defined(&pressure / (&temperature * GAS_CONSTANT)));
        let density = plain(ideal.in_units("mol/m^3").with_key(DENSITY_KEY), "air");
        Air { temperature, pressure, density }
    }
}

/// Makes the density a parameter, unless it is an ideal gas's. Then it goes on following the temperature and pressure.
pub fn give_density(mechanism: &mut Mechanism, density: VariableId, value: f64) {
    let given = |key: &str| mechanism.variables.iter().find(|variable| variable.key.as_deref() == Some(key))?.preset();
    let ideal =
        given(PRESSURE_KEY).zip(given(TEMPERATURE_KEY)).map(|(pressure, kelvins)| pressure / (GAS_CONSTANT * kelvins));
    if !ideal.is_some_and(|ideal| (value / ideal - 1.0).abs() < SAME_DENSITY) {
        mechanism[density].role = Role::Parameter(Some(value));
    }
}
