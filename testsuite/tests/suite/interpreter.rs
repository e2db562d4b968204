//! The interpreter against values worked out from the meaning of each construct.

use crate::parse;
use esmc_runtime::Instance;
use esmc_tape::{BinaryOp, Def, Variable, passes::faults};

const U: [f64; 4] = [1.0, 2.0, 4.0, 8.0];
const RHS: &str = "port t f64[1]  port u f64[4]  def x[4] = argument u  entry rhs(t, u) -> ()\n";

fn observe(instance: &mut Instance, name: &str) -> Result<Vec<f64>, String> {
    let at = instance.find_observed(name).unwrap();
    let mut cells = vec![0.0; instance.count(&instance.interface().observed[at])];
    instance.observe(0.0, &U, name, &mut cells).map(|()| cells).map_err(|error| error.to_string())
}

fn cells(shape: &str, def: &str) -> Result<Vec<f64>, String> {
    let tape = parse(&format!("{RHS} def y{shape} = {def}  observed y{shape} = y"));
    observe(&mut esmc_interp::instance(faults(&tape)).unwrap(), "y")
}

#[test]
fn each_construct_has_its_meaning() {
    let cases: [(&str, &str, &[f64]); 14] = [
        ("[4]", "map x[i0 + 1] - x[i0 - 1]", &[2.0, 3.0, 6.0, -4.0]),
        ("[2, 2]", "argument u at 3 by [-2, -1]", &[8.0, 2.0, 4.0, 1.0]),
        ("[4]", "map x[int(x[i0] * 0.25)]", &[1.0, 2.0, 2.0, 4.0]),
        ("[4]", "map fold add(i1 in 0..i0 if i1 != 1: x[i1])", &[0.0, 1.0, 1.0, 5.0]),
        ("", "map fold last(i0 in 0..2, i1 in 0..2 if i0 != i1: x[2 * i0 + i1])", &[4.0]),
        ("[2]", "map x[i0] + fold add(i0 in 0..4: x[i0]) * x[i0]", &[16.0, 32.0]),
        ("", "map fold min(i0 in 0..int(x[0]) - 1: x[i0])", &[f64::INFINITY]),
        ("[4]", "sweep up 0: prior f64[i0 - 1] + x[i0]", &[1.0, 3.0, 7.0, 15.0]),
        ("[2, 2]", "sweep down 1: prior f64[i0, i1 + 1] + x[i0 + 2 * i1]", &[5.0, 10.0, 4.0, 8.0]),
        ("[4]", "sweep up 0: prior f64[1] + x[i0]", &[1.0, 2.0, 6.0, 10.0]),
        ("[3]", "scatter mul(i0 in 0..4: x[i0] to [2 * mod(i0, 3)])", &[8.0, 1.0, 2.0]),
        ("[2]", "pack [x[3], -x[0]]", &[8.0, -1.0]),
        ("", "map f64(f32(x[0]) + f32(1e-10))", &[1.0]),
        ("[4]", "map f64((i0 - 2) / 2 + mod(i0 - 2, 3))", &[0.0, 1.0, 0.0, 1.0]),
    ];
    for (shape, def, expected) in cases {
        assert_eq!(cells(shape, def).unwrap(), expected, "{def}");
    }
}

#[test]
fn a_fault_names_its_first_cell_and_cause() {
    let cases = [
        ("[2, 2]", "map guard(x[i0 + 2 * i1] < 2.0, big, 1.0)", "fault in `y` at cell [2, 1]: big"),
        ("[4]", "map guard(x[i0] < 8.0, big, 1.0) + guard(x[i0] != 4.0, four, 1.0)", "fault in `y` at cell [3]: four"),
        ("[4]", "map fold add(i1 in 0..i0: guard(x[i1] < 2.0, big, 1.0))", "fault in `y` at cell [3]: big"),
        (
            "[4]",
            "sweep up 0: guard(prior f64[i0 - 1] < 3.0, big, prior f64[i0 - 1] + x[i0])",
            "fault in `y` at cell [3]: big",
        ),
        ("[2, 2]", "sweep down 0: guard(i0 == i1, off, prior f64[i0 + 1, i1])", "fault in `y` at cell [2, 1]: off"),
        ("[2]", "pack [1.0, guard(x[0] < 0.0, big, 1.0)]", "fault in `y`: big"),
        ("[2]", "scatter add(i0 in 0..4: 1.0 to [guard(x[i0] < 8.0, big, i0)])", "fault in `y`: big"),
    ];
    for (shape, def, message) in cases {
        assert_eq!(cells(shape, def).unwrap_err(), message, "{def}");
    }
}

#[test]
fn what_is_not_computed_does_not_fault() {
    let cases = [
        "map select(x[0] < 0.0, guard(false, never, 2.0), 1.0)",
        "map fold add(i1 in 0..4 if x[i1] < 2.0: guard(x[i1] < 2.0, never, 1.0))",
        "sweep up 0: guard(prior f64[i0] == 0.0, never, 1.0)",
    ];
    cases.into_iter().for_each(|def| assert_eq!(cells("[2]", def), Ok(vec![1.0; 2]), "{def}"));
}

#[test]
fn kept_values_follow_their_inputs_and_sizes() {
    let tape = parse(&format!(
        "{RHS} size n max 5  parameter k default [2]  forcing f[n]  def k = input k  def f[n] = input f
        def square = map k * k  def y[n] = sweep down 0: guard(f[i0] > 0.0, low, prior f64[i0 + 1] + square * f[i0])
        observed y[n] = y  observed square = square"
    ));
    let mut instance = esmc_interp::instance(faults(&tape)).unwrap();
    let unset = Err("fault in `f`: the input `f` has no default and has not been set".into());
    instance.set_sizes(&[2]).unwrap();
    assert_eq!((observe(&mut instance, "y"), observe(&mut instance, "square")), (unset.clone(), Ok(vec![4.0])));
    instance.set_input("f", &[1.0, 2.0]).unwrap();
    assert_eq!(observe(&mut instance, "y"), Ok(vec![12.0, 8.0]));
    instance.set_input("k", &[1.0]).unwrap();
    assert_eq!(observe(&mut instance, "y"), Ok(vec![3.0, 2.0]));
    instance.set_sizes(&[3]).unwrap();
    assert_eq!(observe(&mut instance, "y"), unset);
    instance.set_input("f", &[0.0, 0.0, 1.0]).unwrap();
    assert_eq!(observe(&mut instance, "y"), Err("fault in `y` at cell [2]: low".into()));
}

#[test]
fn a_deep_shared_graph_costs_its_size() {
    let mut tape = parse(RHS);
    let x = tape.values().next().unwrap();
    let zero = tape.int(0);
    let rule = tape.rule("y", "");
    let one = tape.read(x, &[zero]);
    let doubled = (0..100).fold(one, |x, _| tape.binary(BinaryOp::Add, x, x));
    let deep = (0..50_000).fold(doubled, |x, _| tape.binary(BinaryOp::Div, x, one));
    let y = tape.define(rule, &[], Def::Map(deep));
    tape.add_observed(Variable { name: "y".into(), ..Variable::default() }, y);
    assert_eq!(observe(&mut esmc_interp::instance(faults(&tape)).unwrap(), "y"), Ok(vec![2f64.powi(100)]));
}
