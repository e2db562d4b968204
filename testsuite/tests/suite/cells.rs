//! A model that is repeated over cells gives each the bits that it has alone.

use crate::backends::{Native, sometimes_native};
use crate::{parse, resized};
use esmc_compare::cells::compare_derivatives;
use esmc_compare::derivatives::{Point, library};
use esmc_driver::Sizing;
use esmc_tape::{Input, Tape};

fn on_sets_x_and_y() -> Sizing {
    Sizing::Cells { sets: vec!["x".into(), "y".into()], inputs: Vec::new() }
}

fn columns(rate: &str) -> Tape {
    parse(&format!(
        "port t f64[1]  port u f64[30]  port du f64[30]  state q[3, 2, 5] axes [x, z, y] at 0
        parameter k default [2]  forcing sun[3] axes [x] default [10, 20, 30]
        def q[3, 2, 5] = argument u  def k = input k  def sun[3] = input sun  def rate[3, 2, 5] = map {rate}
        entry rhs(t, u) -> (du) hot write rate to du  observed rate[3, 2, 5] axes [x, z, y] = rate"
    ))
}

#[test]
fn the_columns_of_a_grid_become_cells_with_indices_of_their_own() {
    let tape = resized(&columns("k * q[i0, 1 - i1, i2] + sun[i0] + f64(100 * i2)"), on_sets_x_and_y()).unwrap().tape;
    let mut instance = Native::Jit.instance(&tape, 0);
    let u = [1.0, 2.0, 3.0, 4.0];
    let mut du = [0.0; 4];
    instance.set_sizes(&[2]).unwrap();
    assert!(instance.rhs(0.0, &u, &mut du).unwrap_err().to_string().contains("`index(x)` has no default"));
    instance.set_input("index(x)", &[3.0, 1.0]).unwrap();
    instance.set_input("index(y)", &[1.0, 5.0]).unwrap();
    instance.rhs(0.0, &u, &mut du).unwrap();
    assert_eq!(du, [36.0, 418.0, 32.0, 414.0]);
    instance.set_input("sun", &[0.5, 0.25]).unwrap();
    instance.set_input("k", &[1.0]).unwrap();
    instance.observe(0.0, &u, "rate", &mut du).unwrap();
    assert_eq!(du, [3.5, 404.25, 1.5, 402.25]);
    instance.set_input("index(y)", &[1.0, 6.0]).unwrap();
    let message = "fault in `index(y)` at cell [2]: an index is a whole number from 1 to 5";
    assert_eq!(instance.rhs(0.0, &u, &mut du).unwrap_err().to_string(), message);
}

#[test]
fn cells_that_read_their_neighbours_are_refused() {
    let refusal = resized(&columns("q[i0, i1, i2 + 1]"), on_sets_x_and_y()).unwrap_err();
    assert_eq!(refusal, "`rate` needs `q` from 1 cell away along `y`, and cells must be independent");
}

#[test]
fn a_cells_own_input_decides_its_pattern_and_a_shared_table_sums_its_gradient() {
    let one = parse(
        "port t f64[1]  port u f64[50]  port du f64[50]  state x[50] at 0  parameter n default [1]
        parameter table[7] default [1]  def x[50] = argument u  def n = input n  def table[7] = input table
        def rate[50] = map x[int(n)] * table[int(x[i0])]
            + table[int(x[0])] * fold add(i1 in 0..int(n * 15.0): x[i1] * x[i0])
        entry rhs(t, u) -> (du) hot write rate to du",
    );
    for seed in 0..2 {
        assert!(compare_derivatives(&one, &[Input::new(0)], sometimes_native(seed), seed).unwrap() > 200);
    }
}

#[test]
fn the_columns_of_a_grid_have_a_gradient_for_an_input_at_its_default() {
    let tape = library(&columns("k * q[i0, 1 - i1, i2] + sun[i0] * q[i0, i1, i2]"), on_sets_x_and_y()).unwrap().tape;
    let mut instance = Native::Jit.instance(&tape, 0);
    instance.set_sizes(&[2]).unwrap();
    instance.set_input("index(x)", &[3.0, 1.0]).unwrap();
    instance.set_input("index(y)", &[1.0, 5.0]).unwrap();
    let ones = |count| vec![1.0; count];
    let found = Point { u: vec![1.0, 2.0, 3.0, 4.0], v: ones(4), w: ones(4), dp: ones(8) }.derivatives(&mut instance);
    let found = found.unwrap();
    assert_eq!(found.jv, [32.0, 12.0, 32.0, 12.0]);
    assert_eq!(found.wj, found.jv);
    assert_eq!(found.jp, [4.0, 6.0, 4.0, 6.0]);
    assert_eq!(found.wp, [10.0, 4.0, 6.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(found.jacobian.into_values().collect::<Vec<_>>(), [30.0, 2.0, 10.0, 2.0, 2.0, 30.0, 2.0, 10.0]);
}
