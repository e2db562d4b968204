//! Gradients, against handwired-rs's backward pass.

use crate::{random, sample, trials};
use esmc::Backend;
use esmc::circuit::{BitRule, Circuit, GradientOptions, IndexRule};
use fastrand::Rng;
use handwired_rs::{BackpropOptions, BooleanGradient, IndexGradient, Wire};

const BITS: [(BitRule, BooleanGradient); 2] =
    [(BitRule::Refuse, BooleanGradient::Reject), (BitRule::StraightThrough, BooleanGradient::StraightThrough)];
const INDICES: [(IndexRule, IndexGradient); 3] = [
    (IndexRule::Refuse, IndexGradient::Reject),
    (IndexRule::Zero, IndexGradient::Zero),
    (IndexRule::BackwardDifference, IndexGradient::BackwardDifference),
];

/// The summed gradient, or the first record that is refused.
fn reference(
    built: &handwired_rs::Circuit,
    output: Wire,
    inputs: &[f32],
    weights: &[f32],
    options: BackpropOptions,
) -> Result<Vec<f64>, usize> {
    let mut sums = vec![0.0; built.source_size()];
    let mut seeds = vec![0.0; built.width()];
    for (number, (record, &weight)) in inputs.chunks(sums.len()).zip(weights).enumerate() {
        seeds[output.index()] = weight;
        let values = built.evaluate_reference(record).unwrap();
        let slopes = built.backpropagate_reference(&values, &seeds, options).map_err(|_| number)?;
        sums.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += f64::from(slope));
    }
    Ok(sums)
}

#[test]
fn random_circuits_agree_with_the_backward_pass_under_every_rule() {
    let mut sloped = 0;
    let mut refused = 0;
    for (seed, backends) in trials(80) {
        let rng = &mut Rng::with_seed(seed);
        let (built, outputs) = random::built(rng, 25);
        let circuit = Circuit::from_handwired(&built, &outputs).unwrap();
        let file = built.compile(Some(&outputs)).to_bytes("built");
        let batch = circuit.batch(sample(&file, 19, rng)).unwrap();
        let weights: Vec<f32> = (0..batch.len()).map(|_| random::pick(rng, &[1.0, -2.0, 0.5, 0.0])).collect();
        for backend in backends {
            let mut evaluator = circuit.evaluator(backend);
            let rules = BITS.into_iter().flat_map(|bits| INDICES.map(|indices| (bits, indices)));
            for ((bits, boolean_gradient), (indices, index_gradient)) in rules {
                let output = rng.usize(..outputs.len());
                let mut options = GradientOptions::default();
                options.weights = Some(&weights[..]);
                options.bits = bits;
                options.indices = indices;
                let theirs = BackpropOptions { boolean_gradient, index_gradient, ..Default::default() };
                let expected = reference(&built, outputs[output], batch.cells(), &weights, theirs);
                let got = evaluator.gradient(&batch, output, &options).map_err(|error| error.to_string());
                let agree = match (&got, &expected) {
                    (Ok(got), Ok(expected)) => {
                        got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-5 * (1.0 + b.abs()))
                    }
                    (Err(message), Err(record)) => {
                        message.contains(&format!("record {record} (counted from 0): a gradient reaches"))
                    }
                    _ => false,
                };
                assert!(agree, "seed {seed} on {backend:?} with {bits:?}, {indices:?}: {got:?}, not {expected:?}");
                sloped += usize::from(expected.as_ref().is_ok_and(|sums| sums.iter().any(|&sum| sum != 0.0)));
                refused += usize::from(expected.is_err());
            }
        }
    }
    assert!(sloped > 200 && refused > 50, "{sloped} with a slope, {refused} refused");
}

/// `a * b`, plus whichever of `a` and `b` two one-hot bits pick, read from a file.
fn exported() -> Circuit {
    let mut built = handwired_rs::Circuit::new(4);
    let [a, b, first, second] = [0, 1, 2, 3].map(Wire::from_index);
    [a, b].into_iter().for_each(|wire| built.assume_range(wire, -2e7, 2e7));
    [first, second].into_iter().for_each(|wire| built.assume_bit(wire));
    built.assume_one_hot(&[first, second], false);
    let [product, left, right] = [(a, b), (a, first), (b, second)].map(|(x, y)| built.multiply(x, y));
    let picked = built.affine(left + right);
    let program = built.compile(Some(&[product, picked]));
    assert_eq!(program.gather_read_count(), 1);
    Circuit::from_bytes(&program.to_bytes("exported")).unwrap()
}

#[test]
fn a_file_keeps_the_slopes_of_products_at_zero_and_of_gathers() {
    let circuit = exported();
    let mut evaluator = circuit.evaluator(Backend::Jit);
    let batch = circuit.batch(vec![3.0, 0.0, 0.0, 1.0]).unwrap();
    let mut gradient = |output| evaluator.gradient(&batch, output, &GradientOptions::default());
    assert_eq!(gradient(0).unwrap(), [0.0, 3.0, 0.0, 0.0]);
    assert_eq!(gradient(1).unwrap(), [0.0, 1.0, 3.0, 0.0]);
    assert!(gradient(2).unwrap_err().to_string().contains("there is no output 2"));
}

#[test]
fn records_are_summed_in_binary64() {
    let circuit = exported();
    let records = [vec![16_777_216.0, 1.0, 1.0, 0.0], [1.0, -1.0, 1.0, 0.0].repeat(40_001)].concat();
    let mut evaluator = circuit.evaluator(Backend::Jit);
    let batch = circuit.batch(records).unwrap();
    evaluator.set_threads(3).unwrap();
    let mut options = GradientOptions::default();
    assert_eq!(evaluator.gradient(&batch, 0, &options).unwrap(), [-40_000.0, 16_817_217.0, 0.0, 0.0]);
    options.weights = Some(&[1.0]);
    assert!(
        evaluator
            .gradient(&batch, 0, &options)
            .unwrap_err()
            .to_string()
            .contains("`weights` has 1 value, and needs 40002")
    );
}
