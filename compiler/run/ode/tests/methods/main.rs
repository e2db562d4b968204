//! The methods, on systems whose solutions are known.

use esmc_ode::{
    Absolute, Bounds, Failure, Field, Integrator, Method, Pattern, Rounding, Setup, System, Tolerances, Work,
};

const METHODS: [Method; 5] = [Method::Auto, Method::Tsit45, Method::Bdf, Method::Esdirk34, Method::TrBdf2];
const IMPLICIT: [Method; 3] = [Method::Bdf, Method::Esdirk34, Method::TrBdf2];

/// A scalar equation. An infinity from `rhs` stands for a fault.
struct Scalar {
    rhs: fn(f64, f64) -> f64,
    slope: Option<fn(f64) -> f64>,
    stops: Vec<f64>,
    absolute: Absolute,
    switches: bool,
}

impl System for Scalar {
    fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> bool {
        du[0] = (self.rhs)(t, u[0]);
        du[0] != f64::NEG_INFINITY
    }

    fn pattern(&mut self, _: f64, _: &[f64]) -> Option<Pattern> {
        self.slope.map(|_| Pattern { row_start: vec![0, 1], columns: vec![0], sums: 0 })
    }

    fn jacobian(&mut self, _: f64, u: &[f64], values: &mut [f64]) -> bool {
        values[0] = self.slope.unwrap()(u[0]);
        true
    }

    fn may_switch(&mut self, _: [f64; 2], _: &[f64], _: &[f64]) -> bool {
        self.switches
    }
}

#[derive(Debug)]
struct Solution {
    result: Result<(), Failure>,
    time: f64,
    value: f64,
    work: Work,
}

impl Scalar {
    fn new(rhs: fn(f64, f64) -> f64, slope: fn(f64) -> f64) -> Self {
        let absolute = Absolute::Scaled {
            depth: 1e-12,
            fields: vec![Field { start: 0, shape: Vec::new(), most: f64::INFINITY, has_troughs: true }],
        };
        Scalar { rhs, slope: Some(slope), stops: Vec::new(), absolute, switches: false }
    }

    fn solve(&mut self, method: Method, span: [f64; 2], initial: f64) -> Solution {
        self.solve_and(method, span, initial, &mut |_| {})
    }

    /// Shows each step to `look` before it is kept.
    fn solve_and(
        &mut self,
        method: Method,
        span: [f64; 2],
        initial: f64,
        look: &mut dyn FnMut(&mut Integrator),
    ) -> Solution {
        let tolerances = Tolerances { relative: 1e-8, absolute: self.absolute.clone() };
        let mut integrator =
            Integrator::new(Setup { span, method, tolerances, rounding: Rounding::default() }, &[initial]);
        let mut result = Ok(());
        while result.is_ok() && integrator.time() < span[1] {
            let end = self.stops.iter().copied().find(|&stop| stop > integrator.time()).unwrap_or(span[1]);
            result = integrator.propose(self, Bounds { end, longest: f64::INFINITY, window: span }).map(|()| {
                look(&mut integrator);
                integrator.keep();
            });
        }
        Solution { result, time: integrator.time(), value: integrator.state()[0], work: integrator.work() }
    }
}

impl Solution {
    #[track_caller]
    fn expect(self, value: f64, error: f64) -> Work {
        assert!(self.result.is_ok() && (self.value - value).abs() <= error, "{self:?} is not {value}");
        self.work
    }
}

#[test]
fn every_method_follows_a_decay_and_ends_steps_at_the_stops() {
    for method in METHODS {
        let mut decay = Scalar::new(|_, u| -u, |_| -1.0);
        decay.stops = vec![0.3, 0.3_f64.next_up(), 1.7];
        let mut ends = Vec::new();
        let solution = decay.solve_and(method, [0.1, 2.1], 1.0, &mut |step| ends.push(step.proposed_end()));
        solution.expect((-2.0_f64).exp(), 1e-6);
        assert!(decay.stops.iter().all(|stop| ends.contains(stop)), "{method:?}");
    }
}

#[test]
fn the_curve_of_a_step_is_as_good_as_its_end_and_lies_within_its_bounds() {
    for method in METHODS {
        let mut stiff = Scalar::new(|t, u| -1e3 * (u - t.sin()) + t.cos(), |_| -1e3);
        let mut look = |step: &mut Integrator| {
            let curve = step.curve();
            let [mut low, mut high, mut u] = [[0.0]; 3];
            curve.bounds([0.25, 0.75], &mut low, &mut high);
            for part in [0.25, 0.4, 0.6, 0.75] {
                curve.state(part, &mut u);
                assert!((u[0] - curve.time(part).sin()).abs() < 1e-6, "{method:?}");
                assert!(low[0] - 1e-15 <= u[0] && u[0] <= high[0] + 1e-15, "{method:?}");
            }
        };
        stiff.solve_and(method, [0.0, 4.0], 0.0, &mut look).expect(4.0_f64.sin(), 1e-7);
    }
}

#[test]
fn the_automatic_method_turns_implicit_only_for_a_stiff_system() {
    let mut stiff = Scalar::new(|t, u| -1e7 * (u - t.cos()) - t.sin(), |_| -1e7);
    let work = stiff.solve(Method::Auto, [0.0, 10.0], 2.0).expect(10.0_f64.cos(), 1e-6);
    assert!(work.implicit_steps > 0 && work.explicit_steps < 500, "{work:?}");

    let mut mild = Scalar::new(|t, _| t.cos(), |_| 0.0);
    assert_eq!(mild.solve(Method::Auto, [0.0, 500.0], 0.0).expect(500.0_f64.sin(), 1e-5).jacobians, 0);
}

#[test]
fn a_jump_is_crossed_where_floats_are_too_coarse_to_resolve_it() {
    for method in METHODS {
        let mut jump = Scalar::new(|t, _| if t > 1e9 + 50.0 { 1e6 } else { 0.0 }, |_| 0.0);
        jump.switches = true;
        jump.solve(method, [1e9, 1e9 + 100.0], 0.0).expect(5e7, 50.0);
    }
}

#[test]
fn backward_differences_need_not_start_again_from_tiny_steps_after_a_kink() {
    // A source that rises from nothing and falls back, fifteen times over.
    let mut system = Scalar::new(|t, u| 1.0 - (t % 2.0 - 1.0).abs() - u, |_| -1.0);
    system.stops = (1..30).map(f64::from).collect();
    let mut shortest = f64::INFINITY;
    let mut look = |step: &mut Integrator| {
        if step.time() > 2.5 {
            shortest = shortest.min(step.proposed_length());
        }
    };
    system.solve_and(Method::Bdf, [0.0, 30.0], 0.0, &mut look).expect(0.5_f64.tanh(), 1e-7);
    // At order 1 the tolerance would allow no more than 2e-4.
    assert!(shortest > 1e-3, "{shortest}");
}

#[test]
fn a_failure_leaves_the_last_good_point() {
    for method in [Method::Auto, Method::Tsit45, Method::Bdf] {
        let pole = Scalar::new(|_, u| u * u, |u| 2.0 * u).solve(method, [0.0, 2.0], 1.0);
        assert!(matches!(pole.result, Err(Failure::Stalled(0) | Failure::NotFinite(0))), "{method:?}: {pole:?}");
        assert!((pole.time - 1.0).abs() < 1e-4 && pole.value > 1e9 && pole.value.is_finite(), "{method:?}: {pole:?}");

        let mut edge = Scalar::new(|t, _| if t > 1.5 { f64::NEG_INFINITY } else { 1.0 }, |_| 0.0);
        let edge = edge.solve(method, [0.0, 2.0], 0.0);
        assert!(edge.result == Err(Failure::Undefined) && (edge.time - 1.5).abs() < 1e-9, "{method:?}: {edge:?}");
    }
}

#[test]
fn the_result_does_not_depend_on_the_jacobian_being_good() {
    let right: fn(f64) -> f64 = |u| -0.5 / (u + 1e-20).sqrt();
    let stale: fn(f64) -> f64 = |u| if u < 1e-3 { -5e5 } else { -0.5 / u.sqrt() };
    for method in IMPLICIT {
        for slope in [right, stale, |u| -0.5 / u.sqrt(), |_| 0.0, |_| 30.0, |_| -3e3] {
            let mut store = Scalar::new(|_, u| 1.0 - (u.max(0.0) + 1e-20).sqrt(), slope);
            store.absolute = Absolute::Fixed(1e-8);
            // With s = sqrt(u), the solution has -2 s - 2 ln(1 - s) = t.
            store.solve(method, [0.0, 1.0], 0.0).expect(0.4876095348, 2e-5);
        }
    }
}

#[test]
fn a_store_that_runs_dry_stays_on_its_edge_wherever_that_is() {
    for method in METHODS {
        Scalar::new(|_, u| -u.sqrt(), |u| -0.5 / u.sqrt()).solve(method, [0.0, 50.0], 4.0).expect(0.0, 0.0);
        let mut raised = Scalar::new(|_, u| -(u - 3.0).sqrt(), |u| -0.5 / (u - 3.0).sqrt());
        raised.solve(method, [0.0, 50.0], 4.0).expect(3.0, 1e-12);
        let mut filling = Scalar::new(|_, u| (1.0 - u).powf(0.3), |u| -0.3 * (1.0 - u).powf(-0.7));
        filling.solve(method, [0.0, 50.0], 0.0).expect(1.0, 1e-12);

        let leaving = Scalar::new(|_, u| -1.0 - u.sqrt(), |u| -0.5 / u.sqrt()).solve(method, [0.0, 50.0], 1.0);
        assert_eq!(leaving.result, Err(Failure::NotFinite(0)), "{method:?}");
    }
}

#[test]
fn a_species_is_not_driven_below_zero_where_it_would_run_away() {
    for method in METHODS {
        let mut pairs = Scalar::new(|_, u| -u * u, |u| -2.0 * u);
        pairs.absolute = Absolute::Fixed(1e-2);
        let mut look = |step: &mut Integrator| assert!(step.state()[0] >= 0.0, "{method:?}");
        pairs.solve_and(method, [0.0, 1e12], 1.0, &mut look).expect(0.0, 1e-2);
    }
}

#[test]
fn a_rate_that_is_only_rounding_is_not_followed() {
    for method in METHODS {
        let mut noise = Scalar::new(|t, _| (t + 0.1) * 3.0 - (3.0 * t + 0.3), |_| 0.0);
        assert!(noise.solve(method, [1.0, 100.0], 0.0).expect(0.0, 1e-10).steps() < 5000, "{method:?}");
        let mut stairs = Scalar::new(|t, _| 1.0 - t.cos(), |_| 0.0);
        stairs.stops = vec![1e-9];
        let work = stairs.solve(method, [0.0, 1.0], 0.0).expect(1.0 - 1.0_f64.sin(), 1e-6);
        assert!(work.steps() < 20_000, "{method:?} took {work:?}");
    }
}

#[test]
fn without_a_jacobian_only_the_explicit_method_runs() {
    let mut stiff = Scalar { slope: None, ..Scalar::new(|_, u| 1e7 * (1.0 - u), |_| 0.0) };
    assert_eq!(stiff.solve(Method::Bdf, [0.0, 1.0], 0.0).result, Err(Failure::NoJacobian));
    assert_eq!(stiff.solve(Method::Auto, [0.0, 1e-3], 0.0).expect(1.0, 1e-7).implicit_steps, 0);
}

/// Takes a decay at each of two rates from 1 through forty turns of length 1, and gives how each ends its last.
fn in_turns(shares_room: bool) -> [(f64, Work); 2] {
    let mut systems = [Scalar::new(|_, u| -0.01 * u, |_| -0.01), Scalar::new(|_, u| -0.3 * u, |_| -0.3)];
    let tolerances = Tolerances { relative: 1e-5, absolute: Absolute::Fixed(1e-12) };
    let setup = Setup { span: [0.0, 40.0], method: Method::Auto, tolerances, rounding: Rounding::default() };
    let mut integrators = [(); 2].map(|()| Integrator::new(setup.clone(), &[1.0]));
    for start in (0..40).map(f64::from) {
        for (position, system) in systems.iter_mut().enumerate() {
            let [integrator, other] = integrators.get_disjoint_mut([position, 1 - position]).unwrap();
            if shares_room {
                integrator.take_room_of(other);
            }
            integrator.resume_at(start, &[1.0]);
            let bounds = Bounds { end: start + 1.0, longest: f64::INFINITY, window: setup.span };
            while integrator.time() < bounds.end {
                integrator.propose(system, bounds).unwrap();
                integrator.keep();
            }
        }
    }
    integrators.map(|integrator| (integrator.state()[0], integrator.work()))
}

#[test]
fn an_easy_turn_takes_fewer_stages_and_a_shared_room_changes_nothing() {
    let [(slow, easy), (fast, hard)] = in_turns(false);
    assert!((slow - (-0.01_f64).exp()).abs() < 1e-9 && (fast - (-0.3_f64).exp()).abs() < 1e-6, "{slow} {fast}");
    assert!(easy.rhs_calls < 6 * 40 + 20 && hard.rhs_calls >= 7 * 40, "{easy:?} {hard:?}");
    assert_eq!(
        in_turns(true).map(|(value, work)| (value, work.rhs_calls)),
        [(slow, easy.rhs_calls), (fast, hard.rhs_calls)]
    );
}

/// So many decays that their stages are not checked one by one. One has no rate after the time 1.
struct Long;

const LONG: usize = 10_001;

impl System for Long {
    fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> bool {
        du.iter_mut().zip(u).for_each(|(du, u)| *du = -u);
        du[7] = if t > 1.0 { f64::NAN } else { du[7] };
        true
    }

    fn pattern(&mut self, _: f64, _: &[f64]) -> Option<Pattern> {
        Some(Pattern { row_start: (0..=LONG).collect(), columns: (0..LONG).collect(), sums: 0 })
    }

    fn jacobian(&mut self, _: f64, _: &[f64], values: &mut [f64]) -> bool {
        values.fill(-1.0);
        true
    }

    fn may_switch(&mut self, _: [f64; 2], _: &[f64], _: &[f64]) -> bool {
        true
    }
}

#[test]
fn no_step_of_a_long_state_passes_over_a_rate_that_is_not_finite() {
    for method in [Method::Tsit45, Method::Bdf] {
        let tolerances = Tolerances { relative: 1e-2, absolute: Absolute::Fixed(1e-6) };
        let setup = Setup { span: [0.0, 10.0], method, tolerances, rounding: Rounding::default() };
        let mut integrator = Integrator::new(setup, &vec![1.0; LONG]);
        while integrator.time() < 0.99 {
            integrator.propose(&mut Long, Bounds { end: 10.0, longest: 10.0, window: [0.0, 10.0] }).unwrap();
            integrator.keep();
        }
        let error = integrator.state()[7] - (-integrator.time()).exp();
        assert!(integrator.time() <= 1.0 && error.abs() < 1e-2, "{method:?}: {error} at {}", integrator.time());
    }
}
