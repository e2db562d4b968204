//! A model that is repeated over cells gives each the bits that it has alone.

use crate::backends::{Native, instance_on};
use crate::derivatives::{Point, assert_near, library};
use crate::{Compared, bits, count_finite, resized};
use esmc_driver::Sizing;
use esmc_runtime::Instance;
use esmc_tape::{Input, Tape, passes::faults};
use fastrand::Rng;

/// One cell's share of an array whose first axis counts the cells.
pub(crate) fn share(all: &[f64], cell: usize, count: usize) -> Vec<f64> {
    all.iter().copied().skip(cell).step_by(count).collect()
}

/// Some of a tape's inputs, for each cell to have for itself.
pub fn some_inputs(tape: &Tape, seed: u64) -> Vec<Input> {
    let mut rng = Rng::with_seed(seed);
    (0..tape.interface.inputs.len()).filter(|_| rng.bool()).map(Input::new).collect()
}

/// Compares the initial state, the rates and the faults of each of some cells with those of one alone.
pub fn compare(one: &Tape, own: &[Input], backend: Option<Native>, seed: u64) -> Compared {
    let many = resized(one, Sizing::Cells { sets: Vec::new(), inputs: own.to_vec() })?;
    let mut many = instance_on(backend, many.tape, seed);
    let mut rng = Rng::with_seed(seed);
    let count = rng.usize(1..if backend.is_some() { 20 } else { 6 });
    many.set_sizes(&[count as i64]).unwrap();

    let mut numbers = |count: usize| (0..count).map(|_| rng.f64() * 3.0 - 0.5).collect::<Vec<f64>>();
    let mut given = Vec::new();
    for (at, input) in many.interface().clone().inputs.iter().enumerate() {
        if input.default.is_none() || (at + count).is_multiple_of(2) {
            let values = numbers(many.count(&input.variable));
            many.set_input_at(Input::new(at), &values).unwrap();
            given.push((Input::new(at), input.variable.is_sized(), values));
        }
    }
    let u = numbers(many.state_count());
    let [mut u0, mut du] = [(); 2].map(|()| vec![0.0; u.len()]);
    _ = many.initial_state(&mut u0);
    let is_sound = many.rhs(0.5, &u, &mut du).is_ok();

    let mut are_sound = true;
    let mut alone = esmc_interp::instance(faults(one)).unwrap();
    for cell in 0..count {
        for (input, is_own, values) in &given {
            assert_eq!(*is_own, own.is_empty() || own.contains(input));
            alone.set_input_at(*input, &if *is_own { share(values, cell, count) } else { values.clone() }).unwrap();
        }
        let mut expected = vec![0.0; alone.state_count()];
        _ = alone.initial_state(&mut expected);
        assert_eq!(bits(&share(&u0, cell, count)), bits(&expected), "the initial state of cell {cell}");
        are_sound &= alone.rhs(0.5, &share(&u, cell, count), &mut expected).is_ok();
        assert_eq!(bits(&share(&du, cell, count)), bits(&expected), "the rates of cell {cell}");
    }
    assert_eq!(is_sound, are_sound, "whether there is no fault");
    Ok(count_finite(&du))
}

/// Compares the derivatives of each cell with those of a library of one, at two numbers of cells in turn.
pub fn compare_derivatives(one: &Tape, own: &[Input], backend: Option<Native>, seed: u64) -> Compared {
    let many = library(one, Sizing::Cells { sets: Vec::new(), inputs: own.to_vec() })?;
    let mut many = instance_on(backend, many.tape, seed);
    let mut alone = esmc_interp::instance(library(one, Sizing::Whole).unwrap().tape).unwrap();
    let mut rng = Rng::with_seed(seed);
    // Only native code, which is fast, needs enough cells to fill a vector.
    let counts = [rng.usize(2..if backend.is_some() { 12 } else { 4 }), rng.usize(0..4)];
    let [first, second] = counts.map(|count| compare_cells(&mut many, &mut alone, count, &mut rng));
    Ok(first? + second.unwrap_or(0))
}

fn compare_cells(many: &mut Instance, alone: &mut Instance, count: usize, rng: &mut Rng) -> Compared {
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
    let found = point.derivatives(many).ok_or("the rates have a fault")?;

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
    Ok(found.count())
}
