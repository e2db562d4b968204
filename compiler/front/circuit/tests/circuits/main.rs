//! Circuits from file to result, on every backend, against handwired-rs.

mod csv;
mod files;
mod functions;
mod gradients;
mod inputs;
mod library;
mod random;
mod values;

use esmc::Backend;
use fastrand::Rng;

/// Each seed below `count` with the backends to try. The interpreter takes every seed, and the slower a backend
/// compiles the fewer it takes. `ESMC_CIRCUIT_SCALE` multiplies the count.
fn trials(count: u64) -> impl Iterator<Item = (u64, Vec<Backend>)> {
    let scale = std::env::var("ESMC_CIRCUIT_SCALE").map_or(1, |scale| scale.parse().expect("a factor"));
    let stride = |backend: Backend| match backend {
        Backend::Interp => 1,
        Backend::Jit => 3,
        _ => 40,
    };
    (0..count * scale).map(move |seed| {
        let backends = [Backend::Interp, Backend::Jit, Backend::Llvm].into_iter();
        (seed, backends.filter(|&backend| seed % stride(backend) == 0).collect())
    })
}

/// Records from the domain of the circuit in a file.
fn sample(file: &[u8], count: usize, rng: &mut Rng) -> Vec<f32> {
    esmc_circuit::sample(esmc_circuit::decode(file).unwrap().domain(), count, rng)
}

#[track_caller]
fn assert_same(got: &[f32], expected: &[f32], context: std::fmt::Arguments) {
    assert_eq!(got.len(), expected.len(), "{context}");
    if let Some(at) = esmc_circuit::first_difference(got, expected) {
        panic!("{context}: cell {at} is {:?}, not {:?}", got[at], expected[at]);
    }
}
