//! Checks of the inputs, and batches.

use crate::{random, sample, trials};
use esmc::Backend;
use esmc::circuit::Circuit;
use fastrand::Rng;
use handwired_rs::{Range, Wire};

/// The sum of a level on a grid, a tag, a tag that the first selects with 2, and a field that this selects with 0.
fn nested() -> Circuit {
    let mut built = handwired_rs::Circuit::new(4);
    let [level, outer, inner, field] = [0, 1, 2, 3].map(Wire::from_index);
    for (wire, high, step) in [(level, 4.0, 0.25), (outer, 5.0, 1.0), (inner, 1.0, 1.0), (field, 9.0, 1.0)] {
        built.assume_range(wire, 0.0, high);
        built.assume_grid(wire, step);
    }
    built.declare_source_values(1, vec![0.0, 2.0, 5.0]);
    built.declare_source_variant(2, 1, 2, Range::new(0.0, 1.0));
    built.declare_source_variant(3, 2, 0, Range::new(3.0, 9.0));
    let sum = built.affine(level + outer + inner + field);
    Circuit::from_bytes(&built.compile(Some(&[sum])).to_bytes("nested")).unwrap()
}

const VALID: [f32; 4] = [0.75, 2.0, 0.0, 3.0];

#[test]
fn an_invalid_cell_is_named_with_its_record() {
    let cases = [
        ([4.25, 0.0, 0.0, 0.0], "cell 0 (counted from 0): 4.25 is outside the range 0.0 to 4.0"),
        ([f32::NAN, 0.0, 0.0, 0.0], "cell 0 (counted from 0): NaN is outside the range"),
        ([0.3, 0.0, 0.0, 0.0], "cell 0 (counted from 0): 0.3 is off its grid: not a multiple of 0.25"),
        ([0.0, 1.0, 0.0, 0.0], "cell 1 (counted from 0): 1.0 is not one of the allowed values [0.0, 2.0, 5.0]"),
        ([0.0, 5.0, 1.0, 0.0], "cell 2 (counted from 0): 1.0 must be 0, since cell 1 is 5"),
        ([0.0, 5.0, 0.0, 3.0], "cell 3 (counted from 0): 3.0 must be 0, since cell 1 is 5"),
        ([0.0, 2.0, 1.0, 3.0], "cell 3 (counted from 0): 3.0 must be 0, since cell 2 is 1"),
        ([0.0, 2.0, 0.0, 0.0], "cell 3 (counted from 0): 0.0 is outside the range 3.0 to 9.0"),
    ];
    let circuit = nested();
    for backend in [Backend::Interp, Backend::Jit, Backend::Llvm] {
        let mut evaluator = circuit.evaluator(backend);
        for (record, cause) in cases {
            let inputs = [VALID.repeat(21), record.to_vec(), VALID.repeat(30), vec![-1.0; 4]].concat();
            let message = evaluator.run(&inputs).unwrap_err().to_string();
            assert!(message.contains(&format!("record 21, {cause}")), "{backend:?}: {message}");
            assert_eq!(
                circuit.batch(inputs).unwrap_err().to_string().split_once(": ").unwrap().1,
                message.split_once(": ").unwrap().1
            );
        }
        assert_eq!(evaluator.run(&VALID).unwrap(), [5.75]);
        assert!(evaluator.run(&VALID[..3]).unwrap_err().to_string().contains("not a whole number of records"));
    }
}

#[test]
fn kernels_accept_just_what_the_domain_does() {
    let mut refused = 0;
    for (seed, backends) in trials(60) {
        let rng = &mut Rng::with_seed(seed);
        let file = random::raw(rng).to_bytes("raw");
        let circuit = Circuit::from_bytes(&file).unwrap();
        let mut evaluators: Vec<_> = backends.iter().map(|&backend| circuit.evaluator(backend)).collect();
        for _ in 0..30 {
            let mut inputs = sample(&file, rng.usize(1..40), rng);
            let at = rng.usize(..inputs.len());
            let x = inputs[at];
            inputs[at] =
                random::pick(rng, &[x.next_up(), x.next_down(), -x, x + 1.0, x - 0.5, 2.25, f32::INFINITY, f32::NAN]);
            let expected = circuit.batch(inputs.clone()).is_ok();
            refused += usize::from(!expected);
            for evaluator in &mut evaluators {
                let outcome = evaluator.run(&inputs).map(drop).map_err(|error| error.kind());
                assert_eq!(outcome, if expected { Ok(()) } else { Err(esmc::ErrorKind::Invalid) }, "seed {seed}");
            }
        }
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn a_replacement_is_checked_against_every_record_and_is_all_or_nothing() {
    let circuit = nested();
    let mut evaluator = circuit.evaluator(Backend::Jit);
    let mut batch = circuit.batch([VALID, [1.0, 5.0, 0.0, 0.0]].concat()).unwrap();
    batch.replace(0, &[2.0]).unwrap();
    let refusals =
        [(0, 2.1, "record 0, cell 0"), (3, 4.0, "record 1, cell 3"), (1, 2.0, "record 1, cell 3"), (4, 0.0, "0..4")];
    for (cell, value, place) in refusals {
        let message = batch.replace(cell, &[value]).unwrap_err().to_string();
        assert!(message.contains(place), "{message}");
    }
    assert_eq!(evaluator.run_batch(&batch).unwrap(), [7.0, 7.0]);
    batch.replace(1, &[2.0, 0.0, 9.0]).unwrap();
    assert_eq!(evaluator.run_batch(&batch).unwrap(), [13.0, 13.0]);

    let other = Circuit::from_bytes(&handwired_rs::Circuit::new(4).compile(Some(&[])).to_bytes("other")).unwrap();
    let message = evaluator.run_batch(&other.batch(vec![99.0; 4]).unwrap()).unwrap_err().to_string();
    assert!(message.contains("a circuit with other inputs"), "{message}");
    assert_eq!(other.evaluator(Backend::Jit).run(&[1.0; 8]).unwrap().len(), 0);
}
