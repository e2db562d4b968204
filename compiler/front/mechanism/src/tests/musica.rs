use super::{assert_near, assert_refused, import};
use std::f64::consts::PI;

const R: f64 = 8.31446261815324;
const PER_MOLE: f64 = 6.02214076e17;
const CONDITIONS: &str = "ENV.temperature,250\nENV.pressure,5e4\nCONC.A,2\nCONC.B,3\nENV.time_step,60\n";
const AIR: f64 = 5e4 / (R * 250.0);

/// Version 1, with each reaction from `A` to `B` unless it says otherwise.
fn version_1(reactions: &[&str]) -> String {
    let complete = |reaction: &&str| {
        let has_sides = ["reactants", "products"].iter().any(|key| reaction.contains(key));
        let sides = if has_sides { "" } else { ", reactants: [{species name: A}], products: [{name: B}]" };
        format!("- {{gas phase: gas, type: {reaction}{sides}}}\n")
    };
    let head = "\
version: 1.4.0
name: Small one
species:
- {name: A, 'molecular weight [kg mol-1]': 0.05, __description: Première}
- {name: B}
- {name: M, is third body: true}
- {name: X, 'constant mixing ratio [mol mol-1]': 0.2}
- {name: Y, 'constant concentration [mol m-3]': 7}
phases:
- {name: gas, species: [{name: A, 'diffusion coefficient [m2 s-1]': 1e-5}, B]}
reactions:
";
    head.to_owned() + &String::from_iter(reactions.iter().map(complete))
}

#[test]
fn each_type_of_reaction_follows_its_formula() {
    let text = version_1(&[
        "ARRHENIUS, A: 2, B: 1.5, Ea: 1.380649e-21, D: 200, E: 1e-5",
        "TAYLOR_SERIES, A: 2, C: 50, taylor coefficients: [1, 0.5, 0.25]",
        "TUNNELING, A: 2, B: 100, C: 1e6",
        "TROE, k0_A: 0.1, k0_B: -2, kinf_A: 3, kinf_C: 25, Fc: 0.5, N: 1.5",
        "TERNARY_CHEMICAL_ACTIVATION, k0_A: 0.1, kinf_A: 3",
        "TERNARY_CHEMICAL_ACTIVATION_JPL19, k0_A: 0.1, k0_B: -2, kinf_A: 3, kint_A: 5, kint_B: 1, kint_D: 125",
        "SURFACE, name: s, reaction probability: 0.1, gas-phase species: A, gas-phase products: [B]",
        "PHOTOLYSIS, name: jA->B, scaling factor: 2",
        "EMISSION, name: e, products: [B]",
        "FIRST_ORDER_LOSS, reactants: [A]",
        "USER_DEFINED, name: u, reactants: [A, {name: M, coefficient: 2}, X, Y], products: [M, {name: B, coefficient: -0.5}]",
        "LAMBDA_RATE_CONSTANT, lambda function: '[](double K, double p) { return std::pow(K, 2) / p + 1 / 2; }'",
    ]);
    let inputs = "SURF.s,1e-7,1e9\nPHOTO.jA->B,0.25\nEMIS.e,4\nLOSS.R10,5\nUSER.u,6";
    let system = import(&[("m.yaml", &text), ("c.csv", &format!("{CONDITIONS}{inputs}"))]);
    let troe = |low: f64, high: f64, fc: f64, n: f64| {
        low * high / (low + high) * fc.powf(n / (n + (low / high).log10().powi(2)))
    };
    let association = troe(0.1 * (298.0_f64 / 250.0).powi(2) * AIR, 3.0, 0.6, 1.0);
    let speed = (8.0 * R * 250.0 / (PI * 0.05)).sqrt();
    for (id, wanted) in [
        ("R1", 2.0 * (-0.4_f64).exp() * 1.25_f64.powf(1.5) * 1.5),
        ("R2", 2.0 * 0.2_f64.exp() * (1.0 + 125.0 + 15625.0)),
        ("R3", 2.0 * (-0.4_f64 + 0.064).exp()),
        ("R4", troe(0.1 * 1.44 * AIR, 3.0 * 0.1_f64.exp(), 0.5, 1.5)),
        ("R5", troe(0.1 * AIR, 3.0, 0.6, 1.0) / AIR),
        ("R6", association + 10.0 * (1.0 - association / 3.0)),
        ("s", 4.0 * PI * 1e9 * 1e-14 / (1e-2 + 40.0 / speed)),
        ("jA_B", 0.5),
        ("R12", 1.25),
    ] {
        assert_near(system.tendency(id, "B"), wanted * 2.0);
    }
    assert_near(system.tendency("e", "B"), 4.0);
    assert_near(system.tendency("R10", "A"), -10.0);
    assert_near(system.tendency("u", "B"), -0.5 * 6.0 * 2.0 * 0.2 * AIR.powi(3) * 7.0);
    assert_eq!(system.json["species"]["A"]["description"], "Première");
    assert!(system.imported.inputs.is_empty());
}

#[test]
fn a_branched_reaction_has_its_yield_at_the_reference_and_less_in_thin_air() {
    let text = version_1(&[
        "BRANCHED_NO_RO2, name: b, X: 2, Y: 293, a0: 0.15, n: 6, reactants: [A], alkoxy products: [B], nitrate products: []",
    ]);
    let system =
        import(&[("m.yaml", &text)]).with(&[("temperature", 293.0), ("pressure", 2.45e19 / PER_MOLE * R * 293.0)]);
    let total = 2.0 * (-1.0_f64).exp();
    assert_near(system.rate_constant("b_nitrate"), 0.15 * total);
    let system = system.with(&[("pressure", 1e4)]);
    assert_near(system.rate_constant("b_nitrate") + system.rate_constant("b_alkoxy"), total);
    assert!(system.rate_constant("b_nitrate") < 0.1 * total);
}

const SPECIES_0: &str = r#"{"camp-data": [{"type": "RELATIVE_TOLERANCE", "value": 1e-4},
 {"name": "A", "type": "CHEM_SPEC"}, {"name": "B", "type": "CHEM_SPEC", "absolute tolerance": 1e-12},
 {"name": "M", "type": "CHEM_SPEC", "tracer type": "THIRD_BODY"}, {"name": "K", "type": "CHEM_SPEC", "tracer type": "CONSTANT"}]}"#;
const REACTIONS_0: &str = r#"{"camp-data": [{"type": "MECHANISM", "name": "old", "reactions": [
 {"type": "ARRHENIUS", "A": 1e-33, "reactants": {"A": {"qty": 2}, "M": {}}, "products": {"B": {"yield": 0.5}, "M": {}}},
 {"type": "TROE", "k0_A": 1e-30, "kinf_A": 1e-11, "Fc": 1, "reactants": {"A": {}, "B": {}}, "products": {}},
 {"type": "EMISSION", "MUSICA name": "A", "species": "A"},
 {"type": "PHOTOLYSIS", "MUSICA name": "A", "reactants": {"K": {}}, "products": {"A": {}}}]}]}"#;

#[test]
fn version_0_is_converted_from_molecules_however_it_is_saved() {
    let saved = |change: fn(&str) -> String| {
        let files = [r#"{"camp-files": ["s.json", "r.json"]}"#, SPECIES_0, REACTIONS_0, CONDITIONS].map(change);
        import(&[("config.json", &files[0]), ("s.json", &files[1]), ("r.json", &files[2]), ("c.csv", &files[3])])
    };
    let system = saved(str::to_owned);
    assert_near(system.tendency("R1", "B"), 0.5 * 1e-33 * PER_MOLE.powi(2) * 4.0 * AIR);
    assert_near(system.rate_constant("R2"), PER_MOLE / (1e30 / (AIR * PER_MOLE) + 1e11));
    assert_eq!(system.imported.inputs, ["K", "EMIS_A", "PHOTO_A"]);
    assert_eq!(system.reaction("R4")["rate"], "PHOTO_A");

    let windows = saved(|text| format!("\u{FEFF}{}", text.replace('\n', "\r\n\t").replace(": ", ":\t")));
    assert_eq!(windows.imported.text, system.imported.text);
    assert_eq!(saved(str::to_uppercase).imported.text.to_lowercase(), system.imported.text.to_lowercase());
}

#[test]
fn json_may_escape_any_character_and_places_still_hold() {
    let text = r#"{"version": "1.0.0", "species": [{"name": "A", "__description": "\u00e9\ud83d\ude00 \\ud83d\\ude00"}],
"reactions": [{"type": "FIRST_ORDER_LOSS", "reactants": [{"name": "A"}]}]}"#;
    assert_eq!(import(&[("m.json", text)]).json["species"]["A"]["description"], r"é😀 \ud83d\ude00");
    assert_refused(&[("m.json", &text.replace("FIRST", "SECOND"))], &["m.json:2:24"]);
    assert_refused(&[("m.json", text), ("c.csv", "\n")], &["has no rows"]);
}

#[test]
fn the_density_follows_the_temperature_unless_another_is_given() {
    let text = version_1(&["ARRHENIUS, reactants: [A, M], products: []"]);
    let with_density = |density: f64| {
        let system = import(&[("m.yaml", &text), ("c.csv", &format!("{CONDITIONS}ENV.air_density,{density:.6}"))]);
        system.with(&[("temperature", 500.0)]).rate_constant("R1")
    };
    assert_near(with_density(AIR), AIR / 2.0);
    assert_near(with_density(10.0), 10.0);
}

#[test]
fn mistakes_are_refused_at_their_line() {
    for (reaction, parts) in [
        ("ARHENIUS", ["did you mean `ARRHENIUS`", "m.yaml:12:26"]),
        ("TROE, k0_AA: 1", ["did you mean `k0_A`", "m.yaml:12:32"]),
        ("ARRHENIUS, A: fast", ["finite number", "m.yaml:12:40"]),
        ("ARRHENIUS, A: 1, A: 2", ["given twice", "m.yaml:12:43"]),
        ("ARRHENIUS, C: 1, Ea: 2", ["not both", "m.yaml:12:3"]),
        ("ARRHENIUS, reactants: [Z], products: []", ["no species `Z`", "m.yaml:12:49"]),
        ("ARRHENIUS, reactants: [A]", ["needs `products`", "m.yaml:12:3"]),
        ("SURFACE, gas-phase species: B, gas-phase products: []", ["diffusion coefficient of `B`", "m.yaml:12:3"]),
        (
            "LAMBDA_RATE_CONSTANT, lambda function: '[](double T) { return T != 1; }'",
            ["not translated", "m.yaml:12:65"],
        ),
        ("ARRHENIUS, A: [", ["not YAML", "m.yaml:12:"]),
    ] {
        assert_refused(&[("m.yaml", &version_1(&[reaction]))], &parts);
    }
    for (row, part) in [
        ("PHOTO.jj,1", "no `PHOTO.jj`"),
        ("CONC.A,1", "given twice"),
        ("CONC.Y,1,5", "one value"),
        ("CONC.Y,nan", "finite"),
        ("CONC.M,1", "follows from"),
    ] {
        assert_refused(
            &[("m.yaml", &version_1(&["ARRHENIUS"])), ("c.csv", &format!("{CONDITIONS}{row}"))],
            &[part, "c.csv:6:1"],
        );
    }
    let doubling = (0..40).map(|level| format!("k{}: &a{0} [*a{level}, *a{level}]\n", level + 1));
    assert_refused(&[("m.yaml", &format!("k0: &a0 1\n{}", String::from_iter(doubling)))], &["values in a file"]);
}
