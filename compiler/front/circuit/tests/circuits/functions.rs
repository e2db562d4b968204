//! `#[handwired]` functions, called with their own types.

use esmc::circuit::{BitRule, Function, GradientOptions};
use handwired_rs::dsl::{Attrs, Compiled, HwType};
use handwired_rs::{BackpropOptions, BooleanGradient, handwired};

#[path = "../../../../../examples/circuit/src/snowpack.rs"]
pub mod example;

#[handwired]
fn runoff(
    #[range(0, 3)] cover: u8,
    #[range(0.0, 1.0)] shares: [f32; 4],
    #[range(1, 9)] depth: Option<u8>,
) -> (f32, u8) {
    (shares[cover as usize], depth.unwrap_or(0) + cover)
}

#[test]
fn typed_records_give_the_results_of_the_function() {
    let mut function = Function::new(runoff_circuit()).unwrap();
    let shares = [0.5, 0.25, 1.0, 0.0];
    let mut batch = function.batch(&[(1, shares, None), (2, shares, Some(7))]).unwrap();
    assert_eq!(function.run_batch(&batch).unwrap(), [(0.25, 1), (1.0, 9)]);
    function.replace(&mut batch, 2, &Some(4_u8)).unwrap();
    assert_eq!(function.run_batch(&batch).unwrap(), [(0.25, 5), (1.0, 6)]);
    assert!(function.replace(&mut batch, 3, &0_u8).is_err() && function.replace(&mut batch, 1, &0_u8).is_err());
    assert!(function.run(&[(4, shares, None)]).unwrap_err().to_string().contains("record 0, cell 0"));
    assert_eq!(function.run(&[]).unwrap(), []);
    assert_eq!(function.verify(500, 1).unwrap().checked, 500);
}

#[test]
fn gradients_are_those_of_handwired_rs() {
    let compiled = example::snowpack_circuit();
    let mut rng = fastrand::Rng::with_seed(1);
    let theirs = BackpropOptions { boolean_gradient: BooleanGradient::StraightThrough, ..Default::default() };
    let mut function = Function::new(example::snowpack_circuit()).unwrap();
    let mut options = GradientOptions::default();
    options.bits = BitRule::StraightThrough;
    for _ in 0..200 {
        // Halves, so that many records lie on a corner.
        let [depth, celsius, rain, rate] = [0..9, -4..9, 0..5, 0..5].map(|range| rng.i16(range)).map(f32::from);
        let day = [(depth / 2.0, celsius / 2.0, rain / 2.0, rate / 2.0)];
        let output = rng.usize(..2);
        let expected = compiled.gradients(&day, output, None, theirs).unwrap();
        let got = function.gradient(&function.batch(&day).unwrap(), output, &options).unwrap();
        assert_eq!(format!("{got:?}"), format!("{expected:?}"), "output {output} at {day:?}");
    }
}

#[test]
fn verify_finds_a_function_that_its_circuit_does_not_compute() {
    const BYTE: &[Attrs] = &[Attrs::NONE];
    let identity = Compiled::<(u8,), u8>::build(|(x,)| x.min(254), BYTE, |inputs| u8::declare(inputs, &BYTE[0]));
    let message = Function::new(identity).unwrap().verify(10, 1).unwrap_err().to_string();
    assert!(message.contains("(255,)") && message.contains("254"), "{message}");
}
