//! A model that is repeated over cells gives each the bits that it has alone.

use crate::backends::Native;
use crate::derivatives::{Point, assert_near, library, on_some_backend};
use crate::{lowered, parse, resized};
use esmc_driver::Sizing;
use esmc_runtime::Instance;
use esmc_tape::{Input, Tape, passes::faults};
use esmc_testsuite::{Feature, random_model, random_tape, seeds};
use fastrand::Rng;

fn on_sets_x_and_y() -> Sizing {
    Sizing::Cells { sets: vec!["x".into(), "y".into()], inputs: Vec::new() }
}

/// One cell's share of an array whose first axis counts the cells.
fn share(all: &[f64], cell: usize, count: usize) -> Vec<f64> {
    all.iter().copied().skip(cell).step_by(count).collect()
}

fn bits(values: &[f64]) -> Vec<Option<u64>> {
    values.iter().map(|x| (!x.is_nan()).then(|| x.to_bits())).collect()
}

#[test]
fn each_cell_of_a_random_tape_is_independent() {
    let features: Vec<_> = Feature::ALL.iter().copied().filter(|&feature| feature != Feature::Sizes).collect();
    for seed in seeds(40) {
        let mut one = random_tape(seed, &features);
        let mut rng = Rng::with_seed(seed);
        one.entries.truncate(2);
        one.interface.entries.truncate(2);
        let own: Vec<Input> = (0..one.interface.inputs.len()).filter(|_| rng.bool()).map(Input::new).collect();
        let many = resized(&one, Sizing::Cells { sets: Vec::new(), inputs: own.clone() }).unwrap().tape;
        let count = rng.usize(1..6);
        let mut many =
            if seed % 3 == 0 { Native::Jit.instance(&many, seed) } else { esmc_interp::instance(many).unwrap() };
        many.set_sizes(&[count as i64]).unwrap();
        let mut numbers = |count: usize| (0..count).map(|_| rng.f64() * 3.0 - 0.5).collect::<Vec<f64>>();
        let interface = many.interface().clone();
        let set = interface
            .inputs
            .iter()
            .enumerate()
            .filter(|(at, input)| input.default.is_none() || (at + count).is_multiple_of(2));
        let set: Vec<_> = set.map(|(at, input)| (Input::new(at), numbers(many.count(&input.variable)))).collect();
        set.iter().for_each(|(input, values)| many.set_input_at(*input, values).unwrap());
        let u = numbers(many.state_count());
        let mut du = vec![0.0; many.state_count()];
        let mut u0 = vec![0.0; many.state_count()];
        _ = many.initial_state(&mut u0);
        let is_sound = many.rhs(0.5, &u, &mut du).is_ok();
        let mut are_sound = true;
        let mut alone = esmc_interp::instance(faults(&one)).unwrap();
        for cell in 0..count {
            for (input, values) in &set {
                let is_own = own.is_empty() || own.contains(input);
                alone.set_input_at(*input, &if is_own { share(values, cell, count) } else { values.clone() }).unwrap();
            }
            let mut expected = vec![0.0; alone.state_count()];
            _ = alone.initial_state(&mut expected);
            assert_eq!(bits(&share(&u0, cell, count)), bits(&expected), "seed {seed}");
            are_sound &= alone.rhs(0.5, &share(&u, cell, count), &mut expected).is_ok();
            assert_eq!(bits(&share(&du, cell, count)), bits(&expected), "seed {seed}");
        }
        assert_eq!(is_sound, are_sound, "seed {seed}");
    }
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

/// Compares the derivatives of each cell with those of a library of one, at two numbers of cells in turn. Returns
/// whether there were any to compare.
fn compare_derivatives(one: &Tape, own: &[Input], seed: u64) -> bool {
    println!("seed {seed}");
    let Some(many) = library(one, Sizing::Cells { sets: Vec::new(), inputs: own.to_vec() }) else { return false };
    let mut many = on_some_backend(many.tape, seed);
    let mut alone = esmc_interp::instance(library(one, Sizing::Whole).unwrap().tape).unwrap();
    let mut rng = Rng::with_seed(seed);
    // Only native code, which is fast, needs enough cells to fill a vector.
    let counts = [rng.usize(2..if seed.is_multiple_of(3) { 12 } else { 4 }), rng.usize(0..4)];
    counts.map(|count| compare_cells(&mut many, &mut alone, count, &mut rng))[0]
}

fn compare_cells(many: &mut Instance, alone: &mut Instance, count: usize, rng: &mut Rng) -> bool {
    many.set_sizes(&[count as i64]).unwrap();
    let interface = many.interface().clone();
    let mut inputs = Vec::new();
    // For each place of one cell's `dp`: where the first cell has it, and the step to the next cell's.
    let mut places = Vec::new();
    for (at, input) in interface.inputs.iter().enumerate() {
        let values: Vec<f64> = (0..many.count(&input.variable)).map(|_| 0.2 + 3.0 * rng.f64()).collect();
        many.set_input_at(Input::new(at), &values).unwrap();
        inputs.push(values);
        let is_own = input.variable.is_sized();
        if let Ok(range) = many.gradient_range(&input.variable.name) {
            places.extend(range.step_by(if is_own { count.max(1) } else { 1 }).map(|at| (at, usize::from(is_own))));
        }
    }
    places.push((many.gradient_count() - 1, 0));
    let point = Point::random(many, rng);
    let Some(found) = point.derivatives(many) else { return false };

    let mut wp = vec![0.0; found.wp.len()];
    let mut entries = 0;
    for cell in 0..count {
        let share = |all: &[f64]| share(all, cell, count);
        for (at, values) in inputs.iter().enumerate() {
            let values = if interface.inputs[at].variable.is_sized() { share(values) } else { values.clone() };
            alone.set_input_at(Input::new(at), &values).unwrap();
        }
        let dp = places.iter().map(|&(first, step)| point.dp[first + cell * step]).collect();
        let own = Point { u: share(&point.u), v: share(&point.v), w: share(&point.w), dp };
        let expected = own.derivatives(alone).expect("only the cell alone has a fault");
        for (all, expected) in [(&found.jv, &expected.jv), (&found.wj, &expected.wj), (&found.jp, &expected.jp)] {
            assert_eq!(bits(&share(all)), bits(expected));
        }
        for (&(first, step), &part) in places.iter().zip(&expected.wp) {
            wp[first + cell * step] += part;
            assert!(step == 0 || bits(&[found.wp[first + cell]]) == bits(&[part]));
        }
        for (&(row, column), &value) in &expected.jacobian {
            assert_eq!(bits(&[found.jacobian[&(row * count + cell, column * count + cell)]]), bits(&[value]));
        }
        entries += expected.jacobian.len();
    }
    assert_eq!(found.jacobian.len(), entries);
    assert_near("wp", &found.wp, &wp, 1e-12);
    true
}

fn some_inputs(tape: &Tape, seed: u64) -> Vec<Input> {
    let mut rng = Rng::with_seed(seed);
    (0..tape.interface.inputs.len()).filter(|_| rng.bool()).map(Input::new).collect()
}

#[test]
fn each_cell_of_a_random_tape_has_its_own_derivatives() {
    let features: Vec<_> = Feature::ALL.iter().copied().filter(|&feature| feature != Feature::Sizes).collect();
    let compare = |&seed: &u64| {
        let mut one = random_tape(seed, &features);
        one.entries.truncate(2);
        one.interface.entries.truncate(2);
        compare_derivatives(&one, &some_inputs(&one, seed), seed)
    };
    let compared = seeds(16).filter(compare).count();
    assert!(compared >= seeds(16).count() / 4, "only {compared} tapes were compared");
}

#[test]
fn each_cell_of_a_random_model_has_its_own_derivatives() {
    let compare = |&seed: &u64| {
        let one = lowered(&random_model(seed));
        compare_derivatives(&one, &some_inputs(&one, seed), seed)
    };
    let compared = seeds(12).filter(compare).count();
    assert!(compared >= seeds(12).count() / 4, "only {compared} models were compared");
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
    assert!((0..2).all(|seed| compare_derivatives(&one, &[Input::new(0)], seed)));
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
