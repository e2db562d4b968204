use super::*;

fn unit(text: &str) -> Unit {
    Unit::parse(text).unwrap_or_else(|why| panic!("{text}: {why:?}"))
}

#[test]
fn scales_are_those_of_their_definitions() {
    for (symbol, base, scale) in [
        ("ft", "m", 0.3048),
        ("mi/h", "m/s", 0.44704),
        ("lb", "kg", 0.453_592_37),
        ("short_ton", "kg", 907.184_74),
        ("ng", "kg", 1e-12),
        ("hp", "kg*m^2/s^3", 745.699_871_582_270_2),
        ("gal", "m^3", 0.003_785_411_784),
        ("inHg", "Pa", 3_386.388_640_341),
        ("Torr", "Pa", 101_325.0 / 760.0),
        ("psi", "kg/(m*s^2)", 6_894.757_293_168_361),
        ("BTU", "J", 1_055.055_852_62),
        ("kcal", "J", 4184.0),
        ("kWh", "MJ", 3.6),
        ("dyn", "mN", 0.01),
        ("yr", "s", 31_557_600.0),
        ("M", "mol/m^3", 1000.0),
        ("DU", "molec/cm^2", 2.6867e16),
        ("pptv", "%", 1e-10),
        ("degF", "K", 5.0 / 9.0),
        ("deg", "rad", std::f64::consts::PI / 180.0),
        ("F*Ohm", "s", 1.0),
        ("T*C*m/s", "N", 1.0),
    ] {
        let found = unit(symbol).factor_to(&unit(base)).expect(symbol);
        assert!((found / scale - 1.0).abs() < 4e-16, "{symbol} is {found}");
    }
}

#[test]
fn spellings_of_one_unit_agree_exactly() {
    for (a, b) in [
        ("J/mol*K", "(kg·m²/s^2) K mol**-1"),
        ("L/mol/s", "dm³ mol⁻¹ s⁻¹"),
        ("(km^2)^(1/2)", "km"),
        ("1/s^0.5", "Hz^(-1/-2)"),
        ("(m/s)^( -1 / 3 )", "(s/m)^(2/6)"),
        ("m^- 1", "1/meters"),
        ("%h", "percent * hour"),
        ("µg/m^3", "μg m^-3"),
        ("°C/min", "K/min"),
        ("Ω⋅m", "Ohm m"),
        ("", "dimensionless"),
        ("molec*units*count/individuals", "1"),
        ("mi/h * m*h/(mi*s)", "m/s"),
        ("sr", "rad^2"),
    ] {
        assert!(unit(a).agrees_with(&unit(b)), "{a} and {b}");
    }
    for (a, b) in [("Torr", "mmHg"), ("J/mol*K", "J/(mol*K)"), ("C", "K"), ("molec", "mol"), ("rad", "1")] {
        assert!(!unit(a).agrees_with(&unit(b)), "{a} and {b}");
    }
}

#[test]
fn what_the_grammar_does_not_derive_is_no_unit() {
    let strings = " |m^+2|m^1e3|m^|m^(2)|m^(1/0)|m^(1.5/2)|m^2^3|m^.5|m^1.|m* *2|m//s|(m|m)|()|g/hp-hr|°|°K|m.s|é";
    for text in strings.split('|') {
        assert!(matches!(Unit::parse(text), Err(Unreadable::Expected(..))), "{text}");
    }
    for text in ["ton", "t", "d", "feet", "mph", "kmolec", "cm3", "m/s2", "s1", "kgm", "1s", "1/time"] {
        assert!(matches!(Unit::parse(text), Err(Unreadable::UnknownSymbol(_))), "{text}");
    }
    for text in ["1000/s", "0.5 m", "01/s", "1.0/s", "(m/s)^-1/3"] {
        assert!(matches!(Unit::parse(text), Err(Unreadable::ScalingFactor(_))), "{text}");
    }
    for text in ["m^99999999999", "(km^999999999)^9", "ppt^999999999", "m^0.33333333333"] {
        assert_eq!(Unit::parse(text).err(), Some(Unreadable::ExponentTooLarge), "{text}");
    }
    assert_eq!(Unit::parse(&"(".repeat(100_000)).err(), Some(Unreadable::TooLong));
    assert!(Unit::parse(&"(".repeat(500)).is_err());
}

#[test]
fn a_derived_unit_is_spelled_in_the_symbols_that_made_it() {
    let loss = unit("cm/s").times(&unit("ppb")).unwrap().over(&unit("m")).unwrap();
    assert_eq!(loss.to_string(), "cm*ppb/(s*m)");
    assert_eq!(unit("s").power(Exponent::new(-1, 2)).unwrap().to_string(), "1/s^(1/2)");
}

#[test]
fn a_number_stands_for_the_fraction_that_it_rounds() {
    assert_eq!(exponent_near(1.0 / 3.0), Some(Exponent::new(1, 3)));
    assert_eq!(exponent_near(-0.286), Some(Exponent::new(-143, 500)));
    assert_eq!(exponent_near(1.0 / 3.0 + 1.0 / 7.0 - 1.0), Some(Exponent::new(-11, 21)));
    assert_eq!(exponent_near(0.0), Some(Exponent::ZERO));
    for value in [std::f64::consts::PI, 0.333_333_333_3, 1e300, f64::NAN, f64::INFINITY] {
        assert_eq!(exponent_near(value), None, "{value}");
    }
}

#[test]
fn udunits_is_given_what_it_reads_as_the_same_unit() {
    for (units, spelled) in [
        ("kg/(m^2*s)", "kg m-2 s-1"),
        ("mol/mol/s", "mol mol-1 s-1"),
        ("W/m²", "W m-2"),
        ("°C", "degC"),
        ("deg", "degree"),
        ("dimensionless", "1"),
        ("psu/yr", "Julian_year-1"),
        ("cm^3/(molec*s)", "cm3 count-1 s-1"),
        ("units/gal", "count (3.785411784 L)-1"),
        ("kg percent", "kg %"),
        ("M", "mol L-1"),
        ("1/(M*s)", "(mol L-1)-1 s-1"),
        ("degrees_east", "degrees_east"),
        ("", ""),
    ] {
        assert_eq!(for_udunits(units).as_deref(), Some(spelled));
    }
    assert_eq!(for_udunits("1/s^0.5"), None);
}
