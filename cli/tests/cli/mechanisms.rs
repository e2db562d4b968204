//! `esmc import`, and what a chemist asks of a run.

use crate::{Folder, assert_has};
use serde_json::{Value, json};

/// `R1` and `R2` are one expression. `A` falls as `exp(-3 t)`, and `R4` takes `D` below 0 at the speed of `B`'s growth.
const BRANCHES: &str = "\
#DEFVAR A = IGNORE; B = IGNORE; C = IGNORE; D = IGNORE;
#EQUATIONS
<R1> A = B : half(2.) * TEMP / 300;
<R2> A = 2C : half(2.) * TEMP / 300;
<R3> A = PROD : EXP(0.);
<R4> A = A - 0.5D : 2;
#INITVALUES A = 6;
#INLINE F90_INIT
  TEND = 1; TEMP = 300
#ENDINLINE
#INLINE F90_RATES
  REAL FUNCTION half(x)
    half = times(x, 0.5)
  END FUNCTION
  REAL FUNCTION times(y, x)
    times = x * y * LOG(TEMP) / LOG(TEMP)
  END FUNCTION
#ENDINLINE
";

fn imported() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("box.def", BRANCHES);
    folder.run("esmc import box.def -o box.esm");
    folder
}

fn last_row(csv: &str) -> Vec<f64> {
    csv.lines().last().unwrap().split(',').skip(1).map(|field| field.parse().unwrap()).collect()
}

/// The component or the reaction of each row of a budget's CSV, with its amount.
fn amounts(csv: &str) -> Vec<(String, f64)> {
    let row = |line: &str| {
        let [_, amount, _, reaction, component, ..] = line.rsplit(',').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        (if reaction.is_empty() { component } else { reaction }.to_owned(), amount.parse().unwrap())
    };
    csv.lines().skip(1).map(row).collect()
}

#[track_caller]
fn assert_near(found: &[f64], wanted: &[f64]) {
    let is_near = |(found, wanted): (&f64, &f64)| (found - wanted).abs() < 1e-4 * wanted.abs().max(1e-6);
    assert!(found.len() == wanted.len() && found.iter().zip(wanted).all(is_near), "{found:?} is not {wanted:?}");
}

#[track_caller]
fn assert_budget(csv: &str, wanted: &[(&str, f64)]) {
    let (names, found): (Vec<_>, Vec<_>) = amounts(csv).into_iter().unzip();
    let (wanted_names, wanted): (Vec<_>, Vec<_>) = wanted.iter().copied().unzip();
    assert_eq!(names, wanted_names);
    assert_near(&found, &wanted);
}

#[test]
fn an_imported_mechanism_checks_without_a_warning_and_runs() {
    let folder = imported();
    assert_eq!(folder.run("esmc check box.esm 2>&1"), "box.esm: ok (4 states, 1 input, 1 observed value)\n");
    let gone = 6.0 * (1.0 - (-3.0_f64).exp());
    assert_near(&last_row(&folder.run("esmc run box.esm")), &[6.0 - gone, gone / 3.0, gone / 1.5, -gone / 3.0]);
    assert_has(&folder.fails(1, "esmc import box.def -o box.def"), "it is an input");
}

#[test]
fn a_mechanism_in_place_of_a_model_is_answered_with_how_to_import_it() {
    let folder = imported();
    folder.write("m.json", r#"{"version": "1.0.0", "species": [], "reactions": []}"#);
    folder.write("other.json", "{}");
    for command in ["check box.def", "run m.json", "build box.def -o out", "emit model m.json", "test box.def"] {
        assert_has(&folder.run(&format!("esmc {command} 2>&1 || true")), "`esmc import ");
    }
    assert_has(&folder.fails(1, "esmc check other.json"), "error[schema]");
}

#[test]
fn a_factor_acts_on_one_reaction_and_is_in_its_rate_and_in_budgets() {
    let folder = imported();
    let left = 6.0 * (-5.0_f64).exp();
    let share = (6.0 - left) / 5.0;
    let run = "esmc run box.esm --set 'scale(R2)=3'";
    let table = folder.run(&format!("{run} --vars 'B,C,rate(R1),box.rate(R2),scale(R2),scale(R3)'"));
    assert_has(&table, "t,box.B,box.C,box.rate(R1),box.rate(R2),box.scale(R2),box.scale(R3)\n");
    assert_near(&last_row(&table), &[share, 6.0 * share, left, 3.0 * left, 3.0, 1.0]);

    // The budget is of the whole span, although the last record is earlier.
    let files = "--budget-output b.csv --budget-output b.svg";
    let table = folder.run(&format!("{run} --set 'scale(R3)=1' --span 1 --times 0.5 -o run.csv --budget A,C {files}"));
    assert_has(&table, "box.A in molec/cm^3, from t = 0 to 1\n");
    assert_has(&table, "60.0%  R2  A -> 2 C\n");
    let wanted = [("R2", -3.0 * share), ("R1", -share), ("R3", -share), ("", 0.0), ("R2", 6.0 * share), ("", 0.0)];
    assert_budget(&folder.read("b.csv"), &wanted);
    assert_has(&folder.read("b.svg"), "Budget of box.C");
    assert_eq!(folder.read("run.csv").lines().map(|line| line.split(',').count()).collect::<Vec<_>>(), [5, 5]);

    assert_has(&folder.fails(1, "esmc run box.esm --vars 'rate(R9)'"), "as in `box.rate(R1)`");
    assert_has(&folder.fails(1, "esmc run box.esm --budget TEMP"), "no budget");
    assert_has(&folder.fails(1, "esmc run box.esm --budget A -o b.csv --budget-output b.csv"), "named twice");
}

/// The box in two cells, where a field adds 3 and 6 a second to `A`, and a connector then doubles its whole rate.
fn on_a_grid(folder: &Folder) {
    let mut document: Value = serde_json::from_str(&folder.read("box.esm")).unwrap();
    document["esm"] = "2.2.0".into();
    document["index_sets"] = json!({"x": {"kind": "interval", "size": 2}});
    let variables = json!({"flux": {"type": "parameter", "shape": ["x"], "default": [3, 6]}, "two": {"type": "parameter", "default": 2}});
    document["models"] = json!({"Source": {"variables": variables, "equations": []}});
    let link =
        |from: &str, transform: &str| json!({"from": from, "to": "box.A", "transform": transform, "expression": from});
    let equations = [link("Source.flux", "additive"), link("Source.two", "multiplicative")];
    document["coupling"] =
        json!([{"type": "couple", "systems": ["Source", "box"], "connector": {"equations": equations}}]);
    folder.write("grid.esm", document.to_string());
}

#[test]
fn a_budget_on_a_grid_has_the_other_components_and_their_factors() {
    let folder = imported();
    on_a_grid(&folder);
    // With the source `s`, `A` goes from 6 to `s / 3` as `exp(-6 t)`.
    let budget = |source: f64| {
        let each = -2.0 * (source / 3.0 + (6.0 - source / 3.0) * (1.0 - (-6.0_f64).exp()) / 6.0);
        [("Source", 2.0 * source), ("R1", each), ("R2", each), ("R3", each), ("", 0.0)]
    };
    let table = folder.run("esmc run grid.esm --budget 'A,A[2]' --budget-output b.csv");
    assert_has(&table, "as the mean of 2 cells");
    assert_budget(&folder.read("b.csv"), &[budget(4.5), budget(6.0)].concat());
    assert_near(&last_row(&folder.run("esmc run grid.esm --span 9 --vars 'rate(R4)'")), &[2.0, 4.0]);
}

#[test]
fn a_split_run_has_a_budget_that_closes() {
    let folder = imported();
    on_a_grid(&folder);
    // Strang's order gives half of the source, lets `A` decay for a second, and gives the other half.
    let each = -(6.0 + 4.5) * (1.0 - (-6.0_f64).exp()) / 3.0;
    folder
        .run("esmc run grid.esm --split Source --split box --split-step 1 --points 2 --budget A --budget-output b.csv");
    assert_budget(&folder.read("b.csv"), &[("Source", 9.0), ("R1", each), ("R2", each), ("R3", each), ("", 0.0)]);
}
