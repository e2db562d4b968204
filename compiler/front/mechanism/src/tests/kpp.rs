use super::{System, assert_near, assert_refused, import};

const SPECIES: &str =
    "#include atoms.kpp\n#DEFVAR\nA = IGNORE; { The first }\nB = N + 2O;\nE1 = IGNORE;\n#DEFFIX\nF = IGNORE;\n";
const EQUATIONS: &str = "\
// A comment; with a semicolon.
#EQUATIONS { and # another }
<J1> A + hv = 2B + .5 F : 1.d-2*SUN;      {one},{two}
<7>  A + A {+M} = 2E1 + 1.5e-1 B
     - 0.25F : - 2.0_dp * (- 3);
     B + F = PROD : ARR_ab(2.0, - 100.0e0);
<N>  A + B = E1 - 1.25 B - 0.5A : 1;
";
const MAIN: &str = "\
#INCLUDE m.spc // the species
#INCLUDE m.eqn { the equations }
#LANGUAGE Fortran90
#MONITOR A; N;
#LOOKATALL
#INITVALUES
  A = 2; CFACTOR = 10; ALL_SPEC = 0.5; B = 3;
#INLINE C_INIT
  if (1) { TEMP = 1; }
#ENDINLINE
#INLINE F90_INIT { times }
  TSTART = 12*3600 ! noon
  TEND = TSTART + 0.5*3600
  TEMP = 250
#ENDINLINE
";

fn whole(change: impl Fn(&str) -> String) -> System {
    import(&[("m.def", &change(MAIN)), ("m.spc", &change(SPECIES)), ("m.eqn", &change(EQUATIONS))])
}

/// A mechanism with a reaction `A = B` for each rate.
pub fn with_rates(rates: &[&str], rest: &str) -> String {
    let equations: String = rates.iter().map(|rate| format!("A = B : {rate};\n")).collect();
    format!("#DEFVAR A = IGNORE; B = IGNORE;\n#EQUATIONS\n{equations}{rest}")
}

#[test]
fn a_mechanism_keeps_its_species_values_span_and_chemistry() {
    let system = whole(str::to_owned).with(&[("t", 43200.0)]);
    assert_eq!(["A", "B", "E1", "F", "TEMP"].map(|name| system.value(name)), [20.0, 30.0, 5.0, 5.0, 250.0]);
    assert_eq!(
        system.json["species"]["A"].to_string(),
        r#"{"units":"molec/cm^3","default":20,"description":"The first"}"#
    );
    assert_eq!(system.json["species"]["F"]["constant"], true);
    assert!(system.imported.text.contains(r#""time_span": {"start": 43200, "end": 45000}"#));
    assert_eq!(system.reaction("R7")["name"], "A + A -> 2 E1 + 0.15 B - 0.25 F");
    assert_eq!(system.reaction("R7")["rate"]["units"], "cm^3/(molec*s)");

    assert_near(system.tendency("J1", "B"), 2.0 * 1e-2 * 20.0);
    assert_near(system.tendency("R7", "A"), -2.0 * 6.0 * 400.0);
    assert_near(system.tendency("R7", "E1"), 2.0 * 6.0 * 400.0);
    assert_near(system.tendency("R7", "B"), 0.15 * 6.0 * 400.0);
    assert_near(system.tendency("R3", "B"), -2.0 * 0.4_f64.exp() * 150.0);
    // A negative product is consumed, and has no part in the speed.
    assert_eq!(["A", "B", "E1"].map(|species| system.tendency("N", species).round()), [-900.0, -1350.0, 600.0]);
}

#[test]
fn line_ends_tabs_marks_and_case_change_nothing() {
    let plain = whole(str::to_owned).imported.text;
    assert_eq!(whole(|text| format!("\u{FEFF}{}", text.replace('\n', "\r\n").replace(' ', "\t"))).imported.text, plain);
    assert_eq!(whole(str::to_uppercase).imported.text.to_lowercase(), plain.to_lowercase());
    // Here the species `a` and `b` have the names of the parameters of `ARR_ab`.
    assert_eq!(whole(str::to_lowercase).tendency("R3", "b"), whole(str::to_owned).tendency("R3", "B"));
}

#[test]
fn half_a_mechanism_finds_its_other_half_and_leaves_fixed_species_to_the_host() {
    let from_equations = import(&[("m.eqn", EQUATIONS), ("m.spc", SPECIES)]).imported;
    assert_eq!(from_equations.inputs, ["F", "TEMP"]);
    assert_eq!(import(&[("m.spc", SPECIES), ("m.eqn", EQUATIONS)]).imported.text, from_equations.text);
    let given = import(&[
        ("m.eqn", EQUATIONS),
        ("m.spc", SPECIES),
        ("c.csv", "name,value\nconc.f,4\nTEMP,2.8d2,,\n# A\n\nA,1"),
    ]);
    assert_eq!(["F", "TEMP", "A"].map(|name| given.value(name)), [4.0, 280.0, 1.0]);
}

#[test]
fn species_can_be_fixed_and_families_count_net_changes() {
    let text = "#DEFVAR A = IGNORE; B = IGNORE; C = IGNORE; #SETFIX C;\n#FAMILIES\nPX : A + 2B; LX : A + 2B;\n\
                #EQUATIONS A = B : 1; B + C = 0.5A : 1; A + A = B : 1; #INITVALUES ALL_SPEC = 1;";
    let system = import(&[("m.kpp", "#MODEL n"), ("n.def", text)]);
    assert_eq!(system.json["species"]["C"]["constant"], true);
    assert_eq!(
        ["R1", "R2", "R3"].map(|id| ["PX", "LX"].map(|family| system.tendency(id, family))),
        [[1.0, 0.0], [0.0, 1.5], [0.0, 0.0]]
    );
    assert_eq!(system.value("PX"), 0.0);
}

#[test]
fn the_standard_laws_follow_their_formulas() {
    let rates = [
        "ARR_abc(2., 100., 3.)",
        "arr_ac(2., 3.)",
        "EP2(1., 10., 2., 20., 3e-6, 30.)",
        "EP3(1., 10., 2e-6, 20.)",
        "FALL(4e-6, 0., -2., 3., 0., 1., 0.6)",
        "k3rd_jpl(5., 2., 1.5, 3., 0.5, 0.6)",
        "k3rd_iupac(5., 2., 1.5, 3., 0.5, 0.4)",
        "both(1)",
        "both(2)",
        "SUN",
    ];
    let rest = "#INITVALUES CFACTOR = 5;\n#INLINE F90_RCONST\nboth = k3rd_jpl_activation(5., 2., 1.5, 3., 0.5, 7., 50.)\n#ENDINLINE";
    let system =
        import(&[("m.def", &with_rates(&rates, rest))]).with(&[("TEMP", 250.0), ("t", 86400.0 + 15.75 * 3600.0)]);
    let warm: f64 = 250.0 / 300.0;
    let activated = |a: f64, b: f64| a * (-b / 250.0).exp();
    let troe = |low: f64, high: f64, fc: f64, width: f64| {
        low * high / (low + high) * fc.powf(1.0 / (1.0 + ((low / high).log10() / width).powi(2)))
    };
    let limits = |warm: f64| [10.0 * warm.powf(-1.5), 3.0 * warm.powf(-0.5)];
    let [low, high] = limits(warm);
    let [low_298, high_298] = limits(250.0 / 298.0);
    let association = troe(low_298, high_298, 0.6, 1.0);
    let wanted = [
        activated(2.0, 100.0) * warm.powi(3),
        2.0 * warm.powi(3),
        activated(1.0, 10.0) + 1.0 / (1.0 / activated(15.0, 30.0) + 1.0 / activated(2.0, 20.0)),
        activated(1.0, 10.0) + activated(10.0, 20.0),
        troe(20.0 / warm.powi(2), 3.0 * warm, 0.6, 1.0),
        troe(low, high, 0.6, 1.0),
        troe(low, high, 0.4, 0.75 - 1.27 * 0.4_f64.log10()),
        association,
        activated(7.0, 50.0) * (1.0 - association / high_298),
        (1.0 + 0.5_f64.sqrt()) / 2.0,
    ];
    for (number, wanted) in (1..).zip(wanted) {
        assert_near(system.rate_constant(&format!("R{number}")), wanted);
    }
    assert_eq!(system.with(&[("t", 20.0 * 3600.0)]).rate_constant("R10"), 0.0);
}

#[test]
fn mistakes_are_refused_at_their_line() {
    for (text, parts) in [
        ("A = C : 1;", ["no species `C`", "m.eqn:3:5"]),
        ("A = B : 1\nB = A : 2;", ["needs a `;`", "m.eqn:3:1"]),
        ("A = B : 1", ["needs a `;`", "m.eqn:3:1"]),
        ("A B = B : 1;", ["a `+` or a `-`", "m.eqn:3:3"]),
        ("0.5A = B : 1;", ["whole number", "m.eqn:3:1"]),
        ("A = B : 2 *;", ["the expression ends", "m.eqn:3:11"]),
        ("A = B : 1e999;", ["too large", "m.eqn:3:9"]),
        ("A = B : ARR_ab(1.);", ["takes 2 arguments", "m.eqn:3:9"]),
        ("A = B : AR_ab(1., 2.);", ["did you mean `ARR_ab`", "m.eqn:3:9"]),
        ("{ é", ["no `}`", "m.eqn:3:1"]),
        ("#DEFVAR a = IGNORE;", ["declared twice", "m.eqn:3:9"]),
        ("#EQUATION", ["did you mean `EQUATIONS`", "m.eqn:3:1"]),
        ("#INCLUDE other.spc", ["no file `other.spc`", "m.eqn:3:1"]),
        ("#INCLUDE m.eqn", ["limit_exceeded", "m.eqn:3:1"]),
        ("#INLINE F90_INIT", ["no `#ENDINLINE`", "m.eqn:3:1"]),
        ("#INLINE C_RCONST\nk = 1;\n#ENDINLINE", ["no `F90_RCONST`", "m.eqn:3:1"]),
    ] {
        assert_refused(&[("m.eqn", &with_rates(&[], text))], &parts);
    }
}

#[test]
fn a_file_that_is_cut_anywhere_is_imported_or_refused() {
    let text = format!("{SPECIES}{EQUATIONS}{{é}}{}", &MAIN[MAIN.find("#LANGUAGE").unwrap()..]);
    let imported =
        text.char_indices().filter(|&(end, _)| super::try_import(&[("m.def", &text[..end])]).is_ok()).count();
    assert!((20..text.len() / 2).contains(&imported), "{imported}");
}
