//! The calls that find switches, on random tapes.

use crate::backends::{self, Native};
use esmc_driver::{Log, Request, passes};
use esmc_plan::{Call, Event, Trigger};
use esmc_runtime::{Buffer, BufferMut};
use esmc_switches::Caller;
use esmc_tape::{Tape, Variable, passes::faults};
use esmc_testsuite::{Feature, random_tape, seeds};

/// A random tape in which each rate is also a root function and a condition.
fn watched(seed: u64) -> Tape {
    // Bounds are binary64, so they do not follow NaN, infinities, or the 64 bits of an integer.
    let left_out = [Feature::Sizes, Feature::Specials, Feature::Integers];
    let features: Vec<_> = Feature::ALL.iter().copied().filter(|feature| !left_out.contains(feature)).collect();
    let mut tape = random_tape(seed, &features);
    tape.interface.observed.clear();
    tape.observed.clear();
    let rates: Vec<_> = tape.entry(Call::Rhs).unwrap().1.outputs.iter().map(|output| output.value).collect();
    for (position, rate) in rates.into_iter().enumerate() {
        let name = format!("rate{position}");
        let shape = tape[rate].shape.to_vec();
        tape.add_observed(Variable { name: name.clone(), shape, ..Variable::default() }, rate);
        let crossing = Trigger::Crossing { values: vec![name.clone()], direction: 0, right_of_root: false };
        for trigger in [crossing, Trigger::Condition { value: name.clone(), stops: Vec::new() }] {
            let event = Event { name: name.clone(), trigger, saves: vec![], saves_first: false, assignments: vec![] };
            tape.interface.events.push(event);
        }
    }
    let request = Request { stepper: Some(Caller::Own), ..Request::default() };
    passes::adapt(&tape, &request, &mut Log::default()).unwrap_or_else(|error| panic!("seed {seed}: {error}")).tape
}

#[test]
fn bounds_hold_every_value_within_their_window() {
    let mut compared = 0;
    for seed in seeds(150) {
        let tape = watched(seed);
        // These are NaN for most random arguments, and a comparison turns that into a number.
        let text = tape.to_string();
        if ["asin(", "acos(", "acosh(", "atanh("].iter().any(|function| text.contains(function)) {
            continue;
        }
        let mut instance = esmc_interp::instance(faults(&tape)).unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        let width = [0.0, 1e-6, 0.01, 1.0][random.usize(..4)];
        let start = 4.0 * random.f64() - 1.0;
        let low: Vec<f64> = (0..instance.state_count()).map(|_| 4.0 * random.f64() - 1.0).collect();
        let high: Vec<f64> = low.iter().map(|low| low + width).collect();

        let entry = instance.find_entry(Call::RootBounds).unwrap();
        let mut least = vec![0.0; instance.port_len(instance.interface().entries[entry].results[0])];
        let mut greatest = least.clone();
        let window = [start, start + width];
        let mut results = [&mut least[..], &mut greatest].map(BufferMut::F64);
        instance.call_despite_faults(entry, &[&window[..], &low, &high].map(Buffer::F64), &mut results).unwrap();

        let t = start + width * random.f64();
        let u: Vec<f64> = low.iter().map(|low| low + width * random.f64()).collect();
        let mut values = Vec::new();
        for position in 0..instance.interface().observed.len() {
            let mut cells = vec![0.0; instance.count(&instance.interface().observed[position])];
            // A fault leaves the values as they are computed.
            let _ = instance.observe_at(t, &u, position, &mut cells);
            values.extend(cells);
        }
        // Bounds stop short of infinity, and a NaN bounds nothing.
        for (cell, &value) in values.iter().enumerate().filter(|(_, value)| value.abs() < 1e30) {
            let slack = 1e-6 * value.abs() + 1e-12;
            let is_outside = value < least[cell] - slack || value > greatest[cell] + slack;
            assert!(!is_outside, "seed {seed}: {value} is not from {} to {}", least[cell], greatest[cell]);
            compared += usize::from(least[cell] < greatest[cell] && greatest[cell] - least[cell] < 1e30);
        }
    }
    assert!(compared > 1000, "only {compared} bounds said anything");
}

#[test]
fn the_jit_computes_the_bounds_that_the_interpreter_does() {
    let compare = |seed| {
        println!("seed {seed}");
        backends::compare(&watched(seed), Native::Jit, seed).unwrap()
    };
    assert!(seeds(25).map(compare).sum::<usize>() > 100 * seeds(25).count());
}

/// The cells of the signals that a run watches in a rate of the weather `T`, which is blended from records, and of a sun.
fn watched_cells(rate: &str) -> usize {
    let text = format!(
        "tape 2 weather
        port t f64[1]
        port u f64[200]
        port du f64[200]
        forcing pairs[2, 10, 20] records
        forcing times[2] records
        def now = argument t
        def x[10, 20] = argument u
        def pairs[2, 10, 20] = input pairs
        def times[2] = input times
        def weight = map (now - times[0]) / 3600.0
        def T[10, 20] = map (1.0 - weight) * pairs[0, i0, i1] + weight * pairs[1, i0, i1]
        def sun[10, 20] = map max(cos(now + f64(i0)), 0.0)
        def rate[10, 20] = map ({rate}) * x[i0, i1]
        entry rhs(t, u) -> (du) hot
            write rate to du"
    );
    let tape: Tape = text.replace('@', "[i0, i1]").parse().unwrap();
    let request = Request { stepper: Some(Caller::Own), ..Request::default() };
    let layout = passes::adapt(&tape, &request, &mut Log::default()).unwrap().switches;
    layout.signals.iter().map(|site| site.cells).sum()
}

#[test]
fn smooth_functions_of_gridded_data_are_not_watched_and_a_sun_is_watched_once_for_each_longitude() {
    assert_eq!(watched_cells("exp(-300.0 / T@) / (T@ * T@) + max(T@, 0.0)"), 0);
    assert_eq!(watched_cells("exp(-300.0 / T@) * sun@"), 10);
    assert_eq!(watched_cells("exp(-(T@ - 270.0) * (T@ - 270.0))"), 200);
    assert_eq!(watched_cells("max(T@ - 270.0, 0.0) * max(271.0 - T@, 0.0)"), 200);
}
