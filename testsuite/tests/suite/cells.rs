//! A model that is repeated over cells gives each the bits that it has alone.

use crate::backends::Native;
use crate::{parse, resized};
use esmc_driver::Sizing;
use esmc_tape::{Input, passes::faults};
use esmc_testsuite::{Feature, random_tape, seeds};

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
        let mut rng = fastrand::Rng::with_seed(seed);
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
        let set =
            interface.inputs.iter().enumerate().filter(|(at, input)| input.default.is_none() || (at + count) % 2 == 0);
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

fn columns(rate: &str) -> esmc_tape::Tape {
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
