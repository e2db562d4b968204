//! The rates and the Jacobian that the integrator writes out are the model's own, whatever it is made of.

use super::*;
use esmc_derive::Wanted;
use esmc_driver::passes;
use esmc_runtime::lanes::{Trials, Tried};
use esmc_testsuite::{Purpose, random_model_for, seeds};
use fastrand::Rng;

/// Compares one random model, unless it has no moderate rates.
fn compare(seed: u64) -> Option<()> {
    let lowered = lowered(&random_model_for(Purpose::Integrator, seed));
    let derived = Request { derivatives: Wanted { products: true, ..Wanted::default() }, ..Request::default() };
    let mut model = esmc_driver::compile(&lowered.tape, Backend::Interp, &derived).unwrap().instance().unwrap();
    let size = model.state_count();
    let mut rng = Rng::with_seed(seed);
    let [u, side] = [(); 2].map(|()| (0..size).map(|_| 0.5 + rng.f64()).collect::<Vec<_>>());
    let mut rates = vec![0.0; size];
    model.rhs(0.25, &u, &mut rates).ok().filter(|()| rates.iter().all(|rate| rate.abs() < 1e4))?;

    let adapted = passes::adapt(&lowered.tape, &Request::default(), &mut Log::default()).unwrap();
    let made = esmc_driver::trials(lowered.model().unwrap(), &adapted.tape, &Request::default()).unwrap();
    let gamma = made.lanes.trial.as_ref().unwrap().gamma;
    let instance =
        esmc_driver::compile_completed(made.tape, Backend::Interp, &made.request).unwrap().instance().unwrap();
    let mut trials = Trials::new(instance, made.lanes).unwrap();
    let attempt = |trials: &mut Trials, length: f64| {
        let [mut state, mut error, mut bow, mut skew] = [(); 4].map(|()| vec![0.0; size]);
        let tried = Tried { state: &mut state, error: &mut error, bow: &mut bow, skew: &mut skew };
        trials.attempt(0.25, length, [0.25, 0.25], &u, tried).map(|()| state)
    };

    // A very short step follows the rates.
    let short = 1e-10;
    for ((after, before), rate) in attempt(&mut trials, short).unwrap().iter().zip(&u).zip(&rates) {
        assert!(((after - before) / short - rate).abs() < 1e-4 * (1.0 + rate.abs()), "seed {seed}: {rate}");
    }

    // The factors solve `(I - γ h J) x = side`, with the product of the Jacobian from differentiation. They are made
    // whether or not a later stage has a value.
    let length = 0.01;
    let _ = attempt(&mut trials, length);
    let mut x = side.clone();
    trials.damp(&mut x).unwrap();
    let mut product = vec![0.0; size];
    model.jvp(0.25, &u, &x, &mut product).unwrap();
    for ((x, product), side) in x.iter().zip(&product).zip(&side) {
        assert!((x - gamma * length * product - side).abs() < 1e-9 * (1.0 + x.abs()), "seed {seed}");
    }
    Some(())
}

#[test]
fn random_models_have_their_own_rates_and_jacobian() {
    let seeds = seeds(60);
    let compared = seeds.clone().filter_map(compare).count();
    assert!(10 * compared >= 9 * seeds.count(), "only {compared} were compared");
}
