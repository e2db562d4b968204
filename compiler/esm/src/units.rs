//! Units, as far as they change a value: an angle that reaches a circular function, and a default in other units.
//!
//! Dimensions are not checked, so a string that cannot be read is merely a unit that is not known.

use std::f64::consts::PI;

/// A multiple of a product of powers of m, kg, s, mol, K, A, cd and rad.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    powers: [f64; 8],
    scale: f64,
}

const BASE: [&str; 8] = ["m", "kg", "s", "mol", "K", "A", "cd", "rad"];

/// Every other symbol, as a multiple of a unit that the table already has.
#[rustfmt::skip]
const DERIVED: &[(&str, f64, &str)] = &[
    ("g", 1e-3, "kg"), ("mg", 1e-6, "kg"), ("ug", 1e-9, "kg"), ("lb", 0.453_592_37, "kg"),
    ("short_ton", 907.184_74, "kg"), ("tonne", 1e3, "kg"),
    ("meter meters", 1.0, "m"), ("dm", 0.1, "m"), ("cm", 0.01, "m"), ("mm", 1e-3, "m"), ("um", 1e-6, "m"),
    ("nm", 1e-9, "m"), ("km", 1e3, "m"), ("ft", 0.3048, "m"), ("mi", 1609.344, "m"),
    ("ms", 1e-3, "s"), ("us", 1e-6, "s"), ("ns", 1e-9, "s"), ("min", 60.0, "s"), ("h hr hour", 3600.0, "s"),
    ("day", 86_400.0, "s"), ("yr year", 31_557_600.0, "s"),
    ("L l", 1e-3, "m^3"), ("mL", 1e-6, "m^3"), ("gal", 0.003_785_411_784, "m^3"),
    ("kmol", 1e3, "mol"), ("mmol", 1e-3, "mol"), ("umol", 1e-6, "mol"), ("nmol", 1e-9, "mol"), ("M", 1e3, "mol/m^3"),
    ("Hz", 1.0, "1/s"), ("N", 1.0, "kg m/s^2"), ("Pa", 1.0, "N/m^2"), ("J", 1.0, "N m"), ("kJ", 1e3, "J"),
    ("cal", 4.184, "J"), ("kcal", 4184.0, "J"), ("erg", 1e-7, "J"), ("BTU", 1_055.055_852_62, "J"),
    ("Wh", 3600.0, "J"), ("kWh", 3.6e6, "J"), ("W", 1.0, "J/s"), ("kW", 1e3, "W"), ("MW", 1e6, "W"),
    ("hp", 745.699_871_582_270_2, "W"),
    ("atm", 101_325.0, "Pa"), ("uatm", 0.101_325, "Pa"), ("bar", 1e5, "Pa"), ("hPa mbar", 100.0, "Pa"),
    ("kPa", 1e3, "Pa"), ("Torr", 101_325.0 / 760.0, "Pa"), ("mmHg", 133.322_387_415, "Pa"),
    ("inHg", 3_386.388_640_341, "Pa"), ("psi", 6_894.757_293_168_361, "Pa"),
    ("C", 1.0, "A s"), ("V", 1.0, "W/A"), ("Ohm", 1.0, "V/A"), ("F", 1.0, "C/V"), ("T", 1.0, "V s/m^2"),
    ("degC Celsius", 1.0, "K"), ("degF", 5.0 / 9.0, "K"), ("deg degree degrees", PI / 180.0, "rad"),
    ("sr", 1.0, "rad^2"), ("ppm ppmv", 1e-6, "1"), ("ppb ppbv", 1e-9, "1"), ("ppt pptv", 1e-12, "1"),
    ("% percent", 0.01, "1"), ("Dobson DU", 2.6867e20, "1/m^2"),
    ("dimensionless psu molec molecule individuals vehicles units count", 1.0, "1"),
];

impl Unit {
    pub const ONE: Unit = Unit { powers: [0.0; 8], scale: 1.0 };
    pub const RADIAN: Unit = Unit::base(7);
    pub const SECOND: Unit = Unit::base(2);

    const fn base(axis: usize) -> Unit {
        let mut unit = Unit::ONE;
        unit.powers[axis] = 1.0;
        unit
    }

    pub fn parse(text: &str) -> Option<Unit> {
        const LONGEST: usize = 200;
        if text.is_empty() || text.len() > LONGEST {
            return text.is_empty().then_some(Unit::ONE);
        }
        let text = in_ascii(text);
        let mut parser = Parser(&text);
        parser.product().filter(|_| parser.0.trim().is_empty())
    }

    fn named(symbol: &str) -> Option<Unit> {
        if let Some(axis) = BASE.iter().position(|base| *base == symbol) {
            return Some(Unit::base(axis));
        }
        let (_, scale, of) = DERIVED.iter().find(|(symbols, ..)| symbols.split(' ').any(|known| known == symbol))?;
        Some(Unit { scale: *scale, ..Unit::ONE }.times(Unit::parse(of)?))
    }

    pub fn times(self, other: Unit) -> Unit {
        Unit {
            powers: std::array::from_fn(|axis| self.powers[axis] + other.powers[axis]),
            scale: self.scale * other.scale,
        }
    }

    pub fn over(self, other: Unit) -> Unit {
        Unit {
            powers: std::array::from_fn(|axis| self.powers[axis] - other.powers[axis]),
            scale: self.scale / other.scale,
        }
    }

    pub fn power(self, exponent: f64) -> Unit {
        Unit { powers: self.powers.map(|power| power * exponent), scale: libm::pow(self.scale, exponent) }
    }

    /// What turns a number in this unit into one in `other`, if they measure the same thing.
    pub fn factor_to(self, other: Unit) -> Option<f64> {
        let ratio = self.over(other);
        // Scales that cancel on paper may leave a rounding error, which must not reach the model.
        let exact = [1.0, PI / 180.0].into_iter().find(|exact| (ratio.scale / exact - 1.0).abs() < 1e-13);
        ratio.powers.iter().all(|power| power.abs() < 1e-9).then_some(exact.unwrap_or(ratio.scale))
    }

    pub fn agrees_with(self, other: Unit) -> bool {
        self.factor_to(other) == Some(1.0)
    }
}

/// The function that turns a value in the units `from` into one in `to`, with the offsets of temperature scales.
pub fn conversion(from: &str, to: &str) -> Option<impl Fn(f64) -> f64> {
    let offset = |units: &str| match in_ascii(units).trim() {
        "degC" | "Celsius" => 273.15,
        "degF" => 459.67,
        _ => 0.0,
    };
    let (factor, before, after) = (Unit::parse(from)?.factor_to(Unit::parse(to)?)?, offset(from), offset(to));
    Some(move |value: f64| if before == after { value * factor } else { (value + before) * factor - after })
}

fn in_ascii(text: &str) -> String {
    let (mut ascii, mut raised) = (String::new(), false);
    for c in text.replace("°C", "degC").replace("°F", "degF").replace("**", "^").chars() {
        let lowered = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().zip("0123456789-".chars()).find(|pair| pair.0 == c).map(|pair| pair.1);
        ascii.extend((lowered.is_some() && !raised).then_some('^'));
        raised = lowered.is_some();
        match c {
            '·' | '⋅' => ascii.push('*'),
            '\u{B5}' | '\u{3BC}' => ascii.push('u'),
            '\u{2126}' | '\u{3A9}' => ascii.push_str("Ohm"),
            _ => ascii.push(lowered.unwrap_or(c)),
        }
    }
    ascii
}

/// The text that is still to be read.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn eat(&mut self, token: char) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let word;
        (word, self.0) = text
            .split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.').unwrap_or(text.len()));
        word
    }

    fn product(&mut self) -> Option<Unit> {
        let mut unit = self.factor()?;
        while !matches!(self.0.trim_start().chars().next(), None | Some(')')) {
            let divides = !self.eat('*') && self.eat('/');
            unit = if divides { unit.over(self.factor()?) } else { unit.times(self.factor()?) };
        }
        Some(unit)
    }

    fn factor(&mut self) -> Option<Unit> {
        let unit = if self.eat('(') {
            self.product().filter(|_| self.eat(')'))?
        } else {
            match if self.eat('%') { "%" } else { self.word() } {
                "1" => Unit::ONE,
                symbol => Unit::named(symbol)?,
            }
        };
        if !self.eat('^') {
            return Some(unit);
        }
        if !self.eat('(') {
            return Some(unit.power(self.number()?));
        }
        let above = self.number().filter(|_| self.eat('/'))?;
        Some(unit.power(above / self.number().filter(|_| self.eat(')'))?))
    }

    fn number(&mut self) -> Option<f64> {
        let sign = if self.eat('-') { -1.0 } else { 1.0 };
        Some(self.word()).filter(|word| !word.contains(char::is_alphabetic))?.parse().ok().map(|size: f64| sign * size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_symbol_is_defined() {
        for symbol in DERIVED.iter().flat_map(|(symbols, ..)| symbols.split(' ')) {
            assert!(Unit::parse(symbol).is_some(), "{symbol}");
        }
    }

    #[test]
    fn values_convert() {
        let convert = |from, to, value| conversion(from, to).map(|function| function(value));
        assert_eq!(convert("km/h", "m s⁻¹", 36.0), Some(10.0));
        assert_eq!(convert("J/mol*K", "(kg·m²/s^2) K mol**-1", 3.0), Some(3.0));
        assert_eq!(convert("(km^2)^(1/2)", "m", 2.0), Some(2000.0));
        assert_eq!(convert("°C", "K", 25.0), Some(298.15));
        assert_eq!(convert("kg", "K", 1.0), None);
        assert_eq!(convert("m/s2", "m/s^2", 1.0), None);
    }
}
