//! The backend `auto` changes from Cranelift to LLVM, section by section, and no result changes with it.

use crate::backends::Native;
use crate::{interpreted, lowered, parse};
use esmc_driver::{Backend, Executable, Request};
use esmc_runtime::Instance;
use esmc_tape::{Call, Tape};
use esmc_testsuite::{Feature, random_model, random_tape, seeds, transcript};

/// With Cranelift alone, with LLVM's entries on what Cranelift's code has kept, and with LLVM alone.
fn agrees_at_every_stage(tape: &Tape, seed: u64) {
    let choices = Native::Jit.choices(seed);
    let request = Request { tuning: choices.options.tuning, ..Request::default() };
    let code = esmc_driver::compile(tape, Backend::Auto, &request).unwrap();
    let expected = interpreted(tape, seed);
    let check = |stage: &str| {
        let mut instance = code.instance().unwrap();
        instance.set_threads(choices.threads).unwrap();
        assert_eq!(expected.difference(&transcript(&mut instance, seed)), None, "seed {seed}, {stage}");
    };
    check("at first");
    let entries = 0..code.interface().entries.len();
    entries.clone().for_each(|entry| code.expect_heavy_use(entry));
    check("mixed");
    assert!(entries.into_iter().all(|entry| code.backend_of(entry) == Backend::Llvm));
    code.foresee(f64::INFINITY);
    check("at last");
}

#[test]
fn sections_of_either_backend_work_together() {
    seeds(4).for_each(|seed| agrees_at_every_stage(&random_tape(seed, Feature::ALL), seed));
    seeds(2).for_each(|seed| agrees_at_every_stage(&lowered(&random_model(seed)), seed));
}

/// `du[i] = sqrt(k) * sin(u[i])`, with its Jacobian.
fn waves() -> (Executable, usize) {
    let tape = parse(
        "port t f64[1]\nport u f64[37]\nport du f64[37]\nparameter k default [1.0]\nstate x[37] at 0
         def k = input k\ndef x[37] = argument u\ndef dx[37] = map sqrt(k) * sin(x[i0])
         entry rhs(t, u) -> (du) hot write dx to du",
    );
    let mut request = Request::default();
    request.derivatives.jacobian = true;
    let code = esmc_driver::compile(&tape, Backend::Auto, &request).unwrap();
    let rhs = code.interface().entry(Call::Rhs).unwrap();
    (code, rhs)
}

fn rates(instance: &mut Instance) -> [f64; 37] {
    let mut du = [0.0; 37];
    instance.rhs(0.0, &[std::f64::consts::FRAC_PI_2; 37], &mut du).unwrap();
    du
}

#[test]
fn an_entry_that_is_much_used_goes_to_llvm_by_itself_and_keeps_its_inputs() {
    let (code, rhs) = waves();
    let mut instance = code.instance().unwrap();
    instance.set_input("k", &[9.0]).unwrap();
    assert_eq!(code.backend_of(rhs), Backend::Auto);
    assert_eq!(rates(&mut instance), [3.0; 37]);
    assert_eq!(code.backend_of(rhs), Backend::Jit);

    // No machine makes so many calls in the hundredth of a second that it waits for.
    for _ in (0..10_000_000).take_while(|_| code.backend_of(rhs) == Backend::Jit) {
        assert_eq!(rates(&mut instance), [3.0; 37]);
    }
    assert_eq!(code.backend_of(rhs), Backend::Llvm);
    let mut others = (0..code.interface().entries.len()).filter(|&entry| entry != rhs);
    assert!(others.all(|entry| code.backend_of(entry) == Backend::Auto), "what is not called is not compiled");
    instance.set_input("k", &[4.0]).unwrap();
    assert_eq!(rates(&mut instance), [2.0; 37]);
}

#[test]
fn a_caller_who_knows_better_leaves_cranelift_out() {
    let (code, rhs) = waves();
    code.expect_heavy_use(rhs);
    assert_eq!(rates(&mut code.instance().unwrap()), [1.0; 37]);
    assert_eq!(code.backend_of(rhs), Backend::Llvm);
}
