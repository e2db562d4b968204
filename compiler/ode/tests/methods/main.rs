//! The methods, on systems whose solutions are known.

use esmc_ode::{Failure, Integrator, Method, Pattern, Problem, Step, Work};

const METHODS: [Method; 5] = [Method::Auto, Method::Tsit45, Method::Bdf, Method::Esdirk34, Method::TrBdf2];

/// A scalar equation. A NaN from `rhs` stands for a fault.
struct Scalar {
    rhs: fn(f64, f64) -> f64,
    slope: Option<fn(f64) -> f64>,
    stops: Vec<f64>,
    ends: Vec<f64>,
}

impl Problem for Scalar {
    fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> bool {
        du[0] = (self.rhs)(t, u[0]);
        !du[0].is_nan()
    }

    fn pattern(&mut self) -> Option<Pattern> {
        self.slope.map(|_| Pattern { row_start: vec![0, 1], columns: vec![0] })
    }

    fn jacobian(&mut self, _: f64, u: &[f64], values: &mut [f64]) -> bool {
        values[0] = self.slope.unwrap()(u[0]);
        true
    }

    fn next_stop(&mut self, t: f64) -> f64 {
        self.stops.iter().copied().find(|&stop| stop > t).unwrap_or(f64::INFINITY)
    }

    fn accept(&mut self, step: &mut Step<'_>) -> bool {
        self.ends.push(step.end);
        true
    }
}

impl Scalar {
    fn new(rhs: fn(f64, f64) -> f64, slope: fn(f64) -> f64) -> Self {
        Scalar { rhs, slope: Some(slope), stops: Vec::new(), ends: Vec::new() }
    }

    fn solve(&mut self, method: Method, span: [f64; 2], initial: f64) -> (Result<(), Failure>, f64, f64, Work) {
        let mut integrator = Integrator::new(method, 1e-8, vec![1e-14], 100_000);
        let (mut t, mut u) = (span[0], [initial]);
        let result = integrator.advance(self, &mut t, &mut u, span[1]);
        (result, t, u[0], integrator.work())
    }
}

#[test]
fn every_method_follows_a_decay_and_ends_steps_at_the_stops() {
    for method in METHODS {
        let mut decay = Scalar::new(|_, u| -u, |_| -1.0);
        decay.stops = vec![0.3, 0.3_f64.next_up(), 1.7];
        let (result, t, u, _) = decay.solve(method, [0.1, 2.1], 1.0);
        assert_eq!((result, t), (Ok(()), 2.1), "{method:?}");
        assert!((u / (-2.0_f64).exp() - 1.0).abs() < 1e-4, "{method:?} gave {u}");
        assert!(decay.stops.iter().all(|stop| decay.ends.contains(stop)), "{method:?}");
    }
}

#[test]
fn the_automatic_method_turns_implicit_only_for_a_stiff_system() {
    let (result, _, u, work) =
        Scalar::new(|t, u| -1e7 * (u - t.cos()) - t.sin(), |_| -1e7).solve(Method::Auto, [0.0, 10.0], 2.0);
    assert_eq!(result, Ok(()));
    assert!((u - 10.0_f64.cos()).abs() < 1e-6);
    assert!(work.implicit_steps > 0 && work.explicit_steps < 500, "{work:?}");

    let (_, _, u, work) = Scalar::new(|t, _| t.cos(), |_| 0.0).solve(Method::Auto, [0.0, 500.0], 0.0);
    assert!((u - 500.0_f64.sin()).abs() < 1e-5);
    assert_eq!(work.jacobians, 0);
}

#[test]
fn a_jump_is_crossed_where_floats_are_too_coarse_to_resolve_it() {
    for method in METHODS {
        let mut jump = Scalar::new(|t, _| if t > 1e9 + 50.0 { 1e6 } else { 0.0 }, |_| 0.0);
        let (result, _, u, _) = jump.solve(method, [1e9, 1e9 + 100.0], 0.0);
        assert_eq!(result, Ok(()), "{method:?}");
        assert!((u / 5e7 - 1.0).abs() < 1e-6, "{method:?} gave {u}");
    }
}

#[test]
fn a_failure_leaves_the_last_good_point() {
    for method in [Method::Auto, Method::Tsit45, Method::Bdf] {
        let (result, t, u, _) = Scalar::new(|_, u| u * u, |u| 2.0 * u).solve(method, [0.0, 2.0], 1.0);
        assert!(matches!(result, Err(Failure::Stalled(0) | Failure::NotFinite(0))), "{method:?} gave {result:?}");
        assert!((t - 1.0).abs() < 1e-4 && u > 1e9 && u.is_finite(), "{method:?} ended at {t}, {u}");

        let mut edge = Scalar::new(|t, _| if t > 1.5 { f64::NAN } else { 1.0 }, |_| 0.0);
        let (result, t, ..) = edge.solve(method, [0.0, 2.0], 0.0);
        assert_eq!(result, Err(Failure::Undefined), "{method:?}");
        assert!((t - 1.5).abs() < 1e-9, "{method:?} ended at {t}");
    }
}

#[test]
fn an_infinite_slope_does_not_stop_an_implicit_method() {
    let (result, _, u, _) =
        Scalar::new(|_, u| 1.0 - u.sqrt(), |u| -0.5 / u.sqrt()).solve(Method::Bdf, [0.0, 100.0], 0.0);
    assert_eq!(result, Ok(()));
    assert!((u - 1.0).abs() < 1e-6);
}

#[test]
fn without_a_jacobian_only_the_explicit_method_runs() {
    let mut stiff = Scalar { slope: None, ..Scalar::new(|_, u| 1e7 * (1.0 - u), |_| 0.0) };
    assert_eq!(stiff.solve(Method::Bdf, [0.0, 1.0], 0.0).0, Err(Failure::NoJacobian));
    assert_eq!(stiff.solve(Method::Auto, [0.0, 1e-3], 0.0).0, Ok(()));
    assert_eq!(stiff.solve(Method::Auto, [0.0, 1.0], 0.0).0, Err(Failure::TooManySteps(0)));
}
