//! The symbols that a unit may be made of. The table is flat: there are no prefixes.

/// `times / over` of `of`.
pub struct Definition {
    pub times: u128,
    pub over: u128,
    /// Units of earlier rows, or [`HALF_TURN`]. A base unit names itself.
    pub of: &'static str,
}

/// One unit.
struct Row {
    /// Its spellings, separated by spaces. Messages use the first.
    spellings: &'static str,
    definition: Definition,
    /// How to write it for UDUNITS, where that would not know the first spelling or would take it for another unit.
    udunits: Option<&'static str>,
}

const fn row(spellings: &'static str, times: u128, over: u128, of: &'static str) -> Row {
    Row { spellings, definition: Definition { times, over, of }, udunits: None }
}

const fn base(symbol: &'static str) -> Row {
    row(symbol, 1, 1, symbol)
}

const fn ten(power: u32) -> u128 {
    10_u128.pow(power)
}

impl Row {
    const fn written(self, udunits: &'static str) -> Row {
        Row { udunits: Some(udunits), ..self }
    }
}

/// Stands for π radians, which no fraction gives.
pub const HALF_TURN: &str = "pi rad";

const ROWS: &[Row] = &[
    base("m meter meters"),
    base("kg"),
    base("s"),
    base("mol"),
    base("K"),
    base("A"),
    base("cd"),
    base("rad"),
    // Mass.
    row("g", 1, ten(3), "kg"),
    row("mg", 1, ten(6), "kg"),
    row("ug", 1, ten(9), "kg"),
    row("ng", 1, ten(12), "kg"),
    row("lb", 45_359_237, ten(8), "kg"),
    row("short_ton", 2000, 1, "lb"),
    row("tonne", 1000, 1, "kg"),
    // Length and volume.
    row("dm", 1, 10, "m"),
    row("cm", 1, 100, "m"),
    row("mm", 1, ten(3), "m"),
    row("um", 1, ten(6), "m"),
    row("nm", 1, ten(9), "m"),
    row("km", 1000, 1, "m"),
    row("ft", 3048, ten(4), "m"),
    row("mi", 5280, 1, "ft"),
    row("L l", 1, 1, "dm^3"),
    row("mL", 1, 1, "cm^3"),
    row("gal", 231, 12 * 12 * 12, "ft^3").written("(3.785411784 L)"),
    // Time.
    row("ms", 1, ten(3), "s"),
    row("us", 1, ten(6), "s"),
    row("ns", 1, ten(9), "s"),
    row("min", 60, 1, "s"),
    row("h hr hour", 60, 1, "min"),
    row("day", 24, 1, "h"),
    row("yr year", 36_525, 100, "day").written("Julian_year"),
    row("Hz", 1, 1, "1/s"),
    // Amount.
    row("kmol", 1000, 1, "mol"),
    row("mmol", 1, ten(3), "mol"),
    row("umol", 1, ten(6), "mol"),
    row("nmol", 1, ten(9), "mol"),
    row("M", 1, 1, "mol/L").written("(mol L-1)"),
    // Force, energy and power.
    row("N", 1, 1, "kg*m/s^2"),
    row("mN", 1, ten(3), "N"),
    row("dyn", 1, ten(5), "N").written("dyne"),
    row("J", 1, 1, "N*m"),
    row("kJ", ten(3), 1, "J"),
    row("MJ", ten(6), 1, "J"),
    row("erg", 1, ten(7), "J"),
    row("cal", 4184, 1000, "J").written("thermochemical_calorie"),
    row("kcal", 1000, 1, "cal").written("(4184 J)"),
    row("BTU", 105_505_585_262, ten(8), "J"),
    row("W", 1, 1, "J/s"),
    row("kW", ten(3), 1, "W"),
    row("MW", ten(6), 1, "W"),
    row("Wh", 1, 1, "W*h").written("(W h)"),
    row("kWh", 1, 1, "kW*h").written("(kW h)"),
    // 550 foot-pounds of force a second, under standard gravity.
    row("hp", 550 * 980_665, ten(5), "ft*lb*m/s^3").written("(550 ft lbf s-1)"),
    // Pressure.
    row("Pa", 1, 1, "N/m^2"),
    row("hPa", 100, 1, "Pa"),
    row("kPa", 1000, 1, "Pa"),
    row("bar", ten(5), 1, "Pa"),
    row("mbar", 1, 1000, "bar"),
    row("atm", 101_325, 1, "Pa"),
    row("uatm", 1, ten(6), "atm"),
    row("Torr", 1, 760, "atm").written("(133.32236842105263 Pa)"),
    row("mmHg", 133_322_387_415, ten(9), "Pa"),
    row("inHg", 254, 10, "mmHg"),
    row("psi", 12 * 12 * 980_665, ten(5), "lb*m/(s^2*ft^2)"),
    // Electromagnetism.
    row("C", 1, 1, "A*s"),
    row("V", 1, 1, "W/A"),
    row("Ohm", 1, 1, "V/A").written("ohm"),
    row("F", 1, 1, "C/V"),
    row("T", 1, 1, "V*s/m^2"),
    // Temperature and angle.
    row("degC Celsius", 1, 1, "K"),
    row("degF", 5, 9, "K"),
    row("deg degree degrees", 1, 180, HALF_TURN).written("degree"),
    row("sr", 1, 1, "rad^2"),
    // Fractions.
    row("% percent", 1, 100, "1"),
    row("ppm", 1, ten(6), "1"),
    row("ppmv", 1, ten(6), "1"),
    row("ppb", 1, ten(9), "1"),
    row("ppbv", 1, ten(9), "1"),
    row("ppt", 1, ten(12), "1"),
    row("pptv", 1, ten(12), "1"),
    row("psu", 1, 1, "1").written("1"),
    // Counts. UDUNITS takes a molecule for an amount of substance, and `units` for a luminance.
    row("count", 1, 1, "1"),
    row("molec molecule", 1, 1, "1").written("count"),
    row("individuals", 1, 1, "1").written("count"),
    row("vehicles", 1, 1, "1").written("count"),
    row("units", 1, 1, "1").written("count"),
    row("DU Dobson", 26_867 * ten(16), 1, "1/m^2").written("(2.6867e20 m-2)"),
];

/// A row of the registry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Symbol(usize);

impl Symbol {
    pub const SECOND: Symbol = Symbol(2);
    pub const RADIAN: Symbol = Symbol(7);

    pub fn named(spelling: &str) -> Option<Symbol> {
        ROWS.iter().position(|row| row.spellings.split(' ').any(|known| known == spelling)).map(Symbol)
    }

    /// Every spelling of every symbol.
    pub fn spellings() -> impl Iterator<Item = &'static str> {
        ROWS.iter().flat_map(|row| row.spellings.split(' '))
    }

    pub fn name(self) -> &'static str {
        let spellings = ROWS[self.0].spellings;
        spellings.split_once(' ').map_or(spellings, |(first, _)| first)
    }

    pub fn udunits(self) -> &'static str {
        ROWS[self.0].udunits.unwrap_or_else(|| self.name())
    }

    /// Every symbol. The base units come first, in the order of their axes, and each other follows what defines it.
    pub fn all() -> impl Iterator<Item = Symbol> {
        (0..ROWS.len()).map(Symbol)
    }

    /// Its place in [`all`](Self::all).
    pub fn position(self) -> usize {
        self.0
    }

    pub fn definition(self) -> &'static Definition {
        &ROWS[self.0].definition
    }

    /// Where a temperature scale puts absolute zero, in its own degrees.
    pub fn absolute_zero(self) -> Option<f64> {
        match self.name() {
            "K" => Some(0.0),
            "degC" => Some(-273.15),
            "degF" => Some(-459.67),
            _ => None,
        }
    }
}
