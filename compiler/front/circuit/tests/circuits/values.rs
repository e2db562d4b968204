//! Outputs, bit for bit.

use crate::{assert_same, random, sample, trials};
use esmc::Backend;
use esmc::circuit::Circuit;
use fastrand::Rng;
use handwired_rs::BatchExecutor;

#[test]
fn built_circuits_give_the_bits_of_the_reference_evaluator() {
    for (seed, backends) in trials(60) {
        let rng = &mut Rng::with_seed(seed);
        let (built, outputs) = random::built(rng, 40);
        let file = built.compile(Some(&outputs)).to_bytes("built");
        let circuit = Circuit::from_bytes(&file).unwrap();
        let inputs = sample(&file, 37, rng);
        let values = inputs.chunks(built.source_size()).map(|record| built.evaluate_reference(record).unwrap());
        let expected: Vec<_> = values.flat_map(|values| outputs.iter().map(move |wire| values[wire.index()])).collect();
        for backend in backends {
            let got = circuit.evaluator(backend).run(&inputs).unwrap();
            assert_same(&got, &expected, format_args!("seed {seed} on {backend:?}"));
        }
    }
}

#[test]
fn raw_layers_give_the_bits_of_the_batch_executor() {
    for (seed, backends) in trials(200) {
        let rng = &mut Rng::with_seed(seed);
        let program = random::raw(rng);
        let file = program.to_bytes("raw");
        let circuit = Circuit::from_bytes(&file).unwrap();
        let inputs = sample(&file, rng.usize(1..100), rng);
        let expected = BatchExecutor::new(&program).run(&inputs);
        for backend in backends {
            let got = circuit.evaluator(backend).run(&inputs).unwrap();
            assert_same(&got, &expected, format_args!("seed {seed} on {backend:?}"));
        }
    }
}

#[test]
fn any_count_of_records_and_threads_gives_the_same_bits() {
    let rng = &mut Rng::with_seed(5);
    let (built, outputs) = random::built(rng, 60);
    let program = built.compile(Some(&outputs));
    let file = program.to_bytes("built");
    let circuit = Circuit::from_bytes(&file).unwrap();
    let inputs = sample(&file, 70_001, rng);
    let expected = BatchExecutor::new(&program).run(&inputs);
    for backend in [Backend::Jit, Backend::Llvm] {
        let mut evaluator = circuit.evaluator(backend);
        for (threads, records) in (0..70).map(|records| (1, records)).chain([(3, 70_001), (3, 2), (2, 0)]) {
            evaluator.set_threads(threads).unwrap();
            let got = evaluator.run(&inputs[..records * circuit.input_count()]).unwrap();
            assert_same(&got, &expected[..records * outputs.len()], format_args!("{records} records on {backend:?}"));
        }
    }
}

/// Thousands of layers, so the body is outlined and no pass may recurse along it.
#[test]
fn a_deep_circuit_runs() {
    let mut built = handwired_rs::Circuit::new(2);
    let mut a = built.source(0);
    let b = built.source(1);
    [a, b].into_iter().for_each(|wire| built.assume_range(wire, -1.0, 1.0));
    for step in 0..1500 {
        a = built.relu(a * -0.9 + b * 0.3 + f64::from(step % 7));
    }
    let program = built.compile(Some(&[a]));
    let file = program.to_bytes("deep");
    let circuit = Circuit::from_bytes(&file).unwrap();
    let inputs = sample(&file, 21, &mut Rng::with_seed(1));
    for backend in [Backend::Interp, Backend::Jit] {
        let got = circuit.evaluator(backend).run(&inputs).unwrap();
        assert_same(&got, &BatchExecutor::new(&program).run(&inputs), format_args!("{backend:?}"));
    }
}
