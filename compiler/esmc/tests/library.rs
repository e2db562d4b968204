//! The public crate, as a program uses it. The command line's tests cover the rest of what it does.

use esmc::output::{Format, Output};
use esmc::verify::{Verification, VerifyOptions};
use esmc::{Backend, Document, EvalOptions, Form, LoadOptions, Model, Point, Sink, SolveOptions, Times, Trajectory};
use serde_json::{Value, json};
use std::io;

fn rate(state: &str, rhs: Value) -> Value {
    json!({"lhs": {"op": "D", "args": [state], "wrt": "t"}, "rhs": rhs})
}

/// `x' = k x` in `Decay` with a test, and `y' = y²` in `Burst`, which has no solution from `t = 1` on.
fn document() -> String {
    let test = json!({"id": "halves", "time_span": {"start": 0, "end": 1}, "assertions": [
        {"variable": "x", "time": 1, "expected": 8.0 / std::f64::consts::E}]});
    let document = json!({"esm": "1.0.0", "metadata": {"name": "pair"}, "models": {
        "Burst": {
            "variables": {"y": {"type": "unknown", "default": 1}},
            "equations": [rate("y", json!({"op": "*", "args": ["y", "y"]}))]},
        "Decay": {
            "variables": {
                "x": {"type": "unknown", "default": 8},
                "k": {"type": "parameter", "default": -1},
                "flux": {"type": "unknown"}},
            "equations": [{"lhs": "flux", "rhs": {"op": "*", "args": ["k", "x"]}}, rate("x", json!("flux"))],
            "tests": [test]}}});
    document.to_string()
}

fn component(name: &str) -> Model {
    let mut options = LoadOptions::default();
    options.model = Some(name.into());
    Model::parse(&document(), &options).unwrap()
}

fn until(end: f64) -> SolveOptions {
    let mut options = SolveOptions::default();
    options.span = Some([0.0, end]);
    options.times = Times::Count(5);
    options
}

fn trajectory(solver: &esmc::Solver) -> Trajectory {
    let mut trajectory = Trajectory::default();
    solver.run(&mut trajectory).unwrap();
    trajectory
}

#[track_caller]
fn assert_says<T>(result: Result<T, esmc::Error>, part: &str) {
    let message = result.map(drop).expect_err(part).to_string();
    assert!(message.contains(part), "`{part}` is not in: {message}");
}

#[test]
fn one_component_is_loaded_by_name() {
    assert_eq!(component("Decay").states().map(|state| state.name()).collect::<Vec<_>>(), ["Decay.x"]);
    let mut options = LoadOptions::default();
    options.model = Some("Decai".into());
    assert_says(Model::parse(&document(), &options), "did you mean `Decay`");
}

#[test]
fn a_run_follows_the_last_values_set_and_records_parameters_and_observed_values() {
    let mut options = until(2.0);
    options.variables = ["x", "k", "flux"].map(String::from).into();
    let mut solver = component("Decay").solver(&options).unwrap();
    solver.set("k", 3.0).unwrap();
    solver.set("Decay.k", -0.5).unwrap();
    solver.set("x", [2.0]).unwrap();
    assert_says(solver.set("x", [1.0, 2.0]), "has the shape [], not [2]");
    assert_says(solver.set("flux", 1.0), "no parameter, forcing or state `flux`");

    let result = trajectory(&solver);
    assert_eq!(result.times(), [0.0, 0.5, 1.0, 1.5, 2.0]);
    assert_eq!(result.values("k").unwrap(), [-0.5; 5]);
    for (t, x) in result.times().iter().zip(result.values("x").unwrap()) {
        assert!((x - 2.0 * (-0.5 * t).exp()).abs() < 1e-6, "{x} at {t}");
    }
    assert_eq!(result.last("flux").unwrap(), [-0.5 * result.last("x").unwrap()[0]]);
    assert_says(result.values("flax"), "did you mean `flux`");
}

#[test]
fn threads_share_a_solver_and_each_run_has_the_bits_that_it_has_alone() {
    let solver = component("Decay").solver(&until(1.0)).unwrap();
    let end = |k: f64| {
        let mut own = solver.clone();
        own.set("k", k).unwrap();
        trajectory(&own).last("x").unwrap()[0]
    };
    let alone = [-1.0, -2.0].map(end);
    let together =
        std::thread::scope(|scope| [-1.0, -2.0].map(|k| scope.spawn(move || end(k))).map(|t| t.join().unwrap()));
    assert_eq!(together, alone);
    assert_ne!(alone[0], alone[1]);
    assert_eq!(trajectory(&solver).last("x").unwrap(), [alone[0]]);
}

#[test]
fn a_run_that_cannot_reach_its_end_is_an_error_and_keeps_its_records() {
    let mut result = Trajectory::default();
    assert_says(component("Burst").solver(&until(3.0)).unwrap().run(&mut result), "the run stopped at t =");
    assert_eq!(result.times(), [0.0, 0.75]);
    assert!((result.last("y").unwrap()[0] - 4.0).abs() < 1e-4);
}

#[test]
fn a_sink_can_stop_a_run_and_hears_why() {
    struct Impatient(Option<String>);
    impl Sink for Impatient {
        fn record(&mut self, t: f64, _: &[Vec<f64>]) -> io::Result<()> {
            if t < 0.5 { Ok(()) } else { Err(io::Error::other("enough")) }
        }
        fn finish(&mut self, stop: Option<&str>) -> io::Result<()> {
            self.0 = stop.map(String::from);
            Ok(())
        }
    }
    let mut sink = Impatient(None);
    assert_says(component("Decay").solver(&until(1.0)).unwrap().run(&mut sink), "enough");
    assert!(sink.0.unwrap().ends_with("enough"));
}

#[test]
fn options_that_no_run_could_follow_are_refused() {
    let model = component("Decay");
    let refuses = |part: &str, change: fn(&mut SolveOptions)| {
        let mut options = until(1.0);
        change(&mut options);
        assert_says(model.solver(&options), part);
    };
    refuses("no time span", |options| options.span = None);
    refuses("cannot go from", |options| options.span = Some([0.0, f64::NAN]));
    refuses("cannot go from", |options| options.span = Some([1.0, 0.0]));
    refuses("at least 2", |options| options.times = Times::Count(0));
    refuses("above 0", |options| options.times = Times::Every(f64::NAN));
    refuses("is empty", |options| options.times = Times::Listed(Vec::new()));
    refuses("not in the span", |options| options.times = Times::Listed(vec![0.5, f64::NAN]));
    refuses("`reltol` must be", |options| options.integration.reltol = Some(0.0));
    refuses("`abstol` must be", |options| options.integration.abstol = Some(f64::NAN));
    refuses("`max_step` must be", |options| options.integration.max_step = Some(-1.0));
    refuses("threads", |options| options.execution.threads = 0);
}

#[test]
fn an_output_replaces_a_file_only_with_something_worth_more() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.csv");
    let mut output = Output::file(&path, Format::Csv);
    component("Decay").solver(&until(1.0)).unwrap().run(&mut output).unwrap();
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.starts_with("t,Decay.x\n0.0,8.0\n0.25,") && text.lines().count() == 6, "{text}");

    assert_says(component("Burst").solver(&until(8.0)).unwrap().run(&mut output), "the run stopped");
    assert!(output.is_spared());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
}

#[test]
fn a_point_takes_the_initial_values_of_the_states_that_it_leaves_out() {
    let model = Model::parse(&document(), &LoadOptions::default()).unwrap();
    let mut options = EvalOptions::default();
    options.settings = vec![("k".into(), 2.0.into())];
    options.observed = vec!["flux".into()];
    options.jacobian = true;
    let point = Point { t: 0.0, states: vec![("y".into(), 3.0.into())] };
    let found = model.evaluate(&[point], &options).unwrap().remove(0);
    assert_eq!(found.rates.iter().map(|field| field.cells[0]).collect::<Vec<_>>(), [9.0, 16.0]);
    assert_eq!(found.observed[0].cells, [16.0]);
    assert_eq!(found.jacobian.unwrap().values, [6.0, 2.0]);
}

#[test]
fn a_model_runs_the_tests_of_the_part_that_was_loaded() {
    let verdicts = component("Decay").test(&Default::default()).unwrap();
    assert_eq!(verdicts.iter().map(|one| (&*one.name, one.passed())).collect::<Vec<_>>(), [("Decay/halves", true)]);
    assert!(component("Burst").test(&Default::default()).unwrap().is_empty());
}

#[test]
fn backends_are_compared_and_an_empty_comparison_is_refused() {
    let mut options = VerifyOptions::default();
    options.backends = vec![Backend::Jit];
    let verification = component("Decay").verify(&options).unwrap();
    assert!(matches!(verification, Verification::Agreed { cases: 12, faulted: 0 }), "{verification:?}");
    options.cases = Some(0);
    assert_says(component("Decay").verify(&options), "at least one case");
}

#[test]
fn a_document_that_does_not_compile_still_shows_its_equations() {
    let equations = component("Decay").emit(Form::Model, &Default::default()).unwrap();
    assert!(equations.contains("flux"), "{equations}");

    let text = document().replace(r#""rhs":"flux""#, r#""rhs":{"op":"grad","args":["flux"],"dim":"z"}"#);
    let unlowered = Document::parse(&text, &LoadOptions::default()).unwrap();
    assert!(unlowered.equations().contains("grad("), "{}", unlowered.equations());
    assert_says(Model::new(unlowered), "unlowered_operator");
}

#[test]
fn a_gradient_that_has_no_room_for_its_states_finds_them_again_across_events() {
    let document = r#"{"esm": "1.3.0", "metadata": {"name": "dosed"}, "models": {"M": {
        "variables": {"x": {"type": "unknown", "default": 1}, "k": {"type": "parameter", "default": 0.5, "shape": [], "update":
            {"kind": "schedule", "interval": 0.37, "expression": {"op": "*", "args": [1.01, {"op": "Pre", "args": ["k"]}]}}}},
        "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": {"op": "*", "args": [-1, "k", "x", "x"]}}],
        "discrete_events": [{"trigger": {"type": "periodic", "interval": 0.37}, "affects": [
            {"lhs": "x", "rhs": {"op": "*", "args": [1.2, {"op": "Pre", "args": ["x"]}]}}]}]}}}"#;
    let model = esmc::Model::parse(document, &Default::default()).unwrap();
    let by_k = |memory| {
        let mut options = esmc::SolveOptions::default();
        options.span = Some([0.0, 10.0]);
        options.times = esmc::Times::Count(700);
        options.wrt = Some(vec!["k".into()]);
        options.gradient_memory = memory;
        model.solver(&options).unwrap().gradient("x").unwrap().by("k").unwrap().cells[0]
    };
    // The reciprocal of `x` grows at the rate `k`, and so does its derivative by the logarithm of that.
    let [mut reciprocal, mut slope, mut k] = [1.0, 0.0, 0.5];
    for _ in 0..27 {
        reciprocal = (reciprocal + 0.37 * k) / 1.2;
        slope = (slope + 0.37 * k) / 1.2;
        k *= 1.01;
    }
    let exact = -(slope + 0.01 * k) / 0.5 / (reciprocal + 0.01 * k) / (reciprocal + 0.01 * k);
    for found in [by_k(None), by_k(Some(0))] {
        assert!((found / exact - 1.0).abs() < 1e-5, "{found} is not {exact}");
    }
}
