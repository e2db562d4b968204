//! Events and parameter updates, in `esmc run` and in a library.

use super::*;

fn with(mut document: Value, key: &str, events: Value) -> Value {
    document["models"]["M"][key] = events;
    document
}

fn updated(mut document: Value, update: Value) -> Value {
    document["models"]["M"]["variables"]["p"]["update"] = update;
    document
}

fn discrete(document: Value, trigger: Value, affects: &str) -> Case {
    Case::new(&with(document, "discrete_events", json!([{"trigger": trigger, "affects": equations(affects)}])))
}

fn ball(side: &str, affects: &str) -> Value {
    let event = json!({"name": "bounce", "conditions": ["h"], "affects": equations(affects), "root_find": side});
    with(document("h=1 n=0 v=0", "", "(D h) = v; (D v) = -2"), "continuous_events", json!([event]))
}

const BOUNCE: &str = "v = (* -0.5 (Pre v)); n = (+ (Pre n) 1)";

/// One column of the rows.
fn column(rows: Vec<Vec<f64>>, index: usize) -> Vec<f64> {
    rows.iter().map(|row| row[index]).collect()
}

#[test]
fn a_ball_bounces_once_at_each_root_with_any_method_and_side() {
    // It lands at 1, 2, 2.5, 2.75 and so on.
    for (side, method) in [("left", "auto"), ("right", "auto"), ("left", "bdf"), ("right", "esdirk34")] {
        let rows = Case::new(&ball(side, BOUNCE))
            .rows(&format!("--times 1.5,2.625 --reltol 1e-9 --abstol 1e-12 --method {method}"));
        assert_near(&rows.concat(), &[1.5, 0.25, 1.0, 0.0, 2.625, 1.0 / 64.0, 3.0, 0.0], 1e-6);
    }
}

#[test]
fn bounces_without_end_stop_the_run_and_the_ball_does_not_fall_through() {
    for affects in [BOUNCE.to_owned(), format!("{BOUNCE}; h = 0")] {
        let done = Case::new(&ball("left", &affects)).esmc("run case.esm --span 4");
        done.expect(1, &["stopped at t = 2.99999", "`M.bounce` fires ever faster"]);
    }
}

#[test]
fn rising_and_falling_crossings_have_their_own_affects() {
    let event =
        json!({"conditions": [expr("(sin t)")], "affects": equations("on = 1"), "affect_neg": equations("on = 0")});
    let case = Case::new(&with(document("c=0 on=1", "", "(D c) = on"), "continuous_events", json!([event])));
    let pi = std::f64::consts::PI;
    assert_near(&case.rows("--times 5,7").concat(), &[5.0, pi, 0.0, 7.0, 7.0 - pi, 1.0], 1e-9);
}

#[test]
fn any_cell_of_an_array_may_cross_and_an_affect_may_be_an_array() {
    let event = json!({"conditions": [expr("(- u 10)")], "affects": equations("u = (* 0.5 (Pre u))")});
    let case = Case::new(&with(document("u[x]=[1,9,3]", "", "(D u) = 1"), "continuous_events", json!([event])));
    assert_near(&case.rows("--times 2")[0], &[2.0, 2.0, 6.0, 3.0], 1e-9);
}

#[test]
fn output_at_a_scheduled_time_is_from_before_the_event() {
    let still = || document("c=0", "", "(D c) = 0");
    let periodic = discrete(still(), json!({"type": "periodic", "interval": 0.7}), "c = (+ c 1)");
    assert_eq!(column(periodic.rows("--times 0.1,0.7,0.71,2.1,2.2"), 1), [0.0, 0.0, 1.0, 2.0, 3.0]);
    let offset = discrete(still(), json!({"type": "periodic", "interval": 2, "initial_offset": 0.5}), "c = (+ c 1)");
    assert_eq!(column(offset.rows("--times 0.4,0.6,3"), 1), [0.0, 1.0, 2.0]);
    let listed = discrete(still(), json!({"type": "preset_times", "times": [3, 0, -1]}), "c = (+ c 1)");
    assert_eq!(column(listed.rows("--times 0,1,4"), 1), [0.0, 1.0, 2.0]);
}

#[test]
fn a_condition_on_the_time_is_met_exactly() {
    let trigger = json!({"type": "condition", "expression": expr("(== t when)")});
    let case = discrete(document("c=0", "when=1.234", "(D c) = 1"), trigger, "c = (* 10 (Pre c))");
    assert_near(&case.rows("--times 2 --set when=0.377")[0], &[2.0, 3.77 + 1.623], 1e-12);
}

/// How often a condition fires, and when it last did.
fn firings(condition: &str, span: &str) -> Vec<f64> {
    let observed = "hours = (/ t 3600); clock = (- hours (* 24 (floor (/ hours 24)))); (D age) = 0.3";
    let model = document("age=0 at=-1 n=0 hours clock", "start=1000 wait=500.1", observed);
    let case = discrete(model, json!({"type": "condition", "expression": expr(condition)}), "n = (+ n 1); at = t");
    case.rows(&format!("--span {span} --points 2 --vars n,at"))[1][1..].to_vec()
}

#[test]
fn an_equality_fires_once_however_it_is_written() {
    let conditions = [
        ("(== (- t start) wait)", 1500.1),
        ("(== hours 6)", 21600.0),
        ("(== (* t 0.1) 0.7)", 7.0),
        ("(== (* t t) 2)", 2.0_f64.sqrt()),
        ("(== (+ t 1.7e9) 1700000001)", 1.0),
        ("(== (- 9 t) 4)", 5.0),
        ("(and (>= t 5) (<= t 5))", 5.0),
        ("(== t 0)", 0.0),
        ("(== age 3)", 10.0),
        ("(== age 258)", 860.0),
    ];
    for (condition, time) in conditions {
        let found = firings(condition, "86000");
        assert!(found[0] == 1.0 && (found[1] - time).abs() < 1e-6, "{condition} gave {found:?}");
    }
    assert_near(&firings("(== (tan t) 1)", "10"), &[3.0, 2.25 * std::f64::consts::PI], 1e-12);
    assert_near(&firings("(== clock 6)", "864000"), &[10.0, 9.25 * 86400.0], 1e-12);
    assert_near(&firings("(== clock 0)", "1000,900000"), &[10.0, 864000.0], 1e-12);
}

#[test]
fn events_that_coincide_each_fire_once() {
    let counting = |name: &str| equations(&format!("{name} = (+ {name} 1)"));
    let on = |condition, name| json!({"trigger": {"type": "condition", "expression": expr(condition)}, "affects": counting(name)});
    let model = document("a=0 age=0 b=0 c=0", "", "(D age) = 1");
    let model = with(model, "discrete_events", json!([on("(== age 5)", "a"), on("(== t 5)", "b")]));
    let model =
        with(model, "continuous_events", json!([{"conditions": [expr("(- age 5)")], "affects": counting("c")}]));
    for method in ["auto", "bdf", "esdirk34"] {
        assert_eq!(
            Case::new(&model).rows(&format!("--times 10 --vars a,b,c --method {method}"))[0],
            [10.0, 1.0, 1.0, 1.0]
        );
    }
}

#[test]
fn an_inequality_fires_where_it_turns_true() {
    for (condition, time) in [("(> t 5)", 5.0), ("(< (abs (- t 50)) 1e-3)", 49.999), ("(> age 1)", 1.0 / 0.3)] {
        let trigger = json!({"type": "condition", "expression": expr(&format!("(and (< at 0) {condition})"))});
        let case = discrete(document("age=0 at=-1", "", "(D age) = 0.3"), trigger, "at = t");
        assert_near(&case.rows("--times 1000 --vars at")[0][1..], &[time], 1e-12);
    }
}

#[test]
fn an_event_that_holds_the_state_on_its_threshold_does_not_stop_time() {
    let trigger = json!({"type": "condition", "expression": expr("(> c 5)")});
    let case = discrete(document("c=0", "", "(D c) = 1"), trigger, "c = 5");
    assert_near(&case.rows("--span 100 --points 2 --max-steps 5000")[1], &[100.0, 5.0], 0.21);
}

fn crossing(condition: &str) -> Case {
    let model = document("age=0 at=0 n=0 hot", "", "(D age) = 1; hot = (> (sin age) 0.5)");
    let event = json!({"conditions": [expr(condition)], "affects": equations("n = (+ n 1); at = t")});
    Case::new(&with(model, "continuous_events", json!([event])))
}

#[test]
fn a_comparison_given_as_a_crossing_fires_where_it_turns_true() {
    let last_rise = 12.0 * std::f64::consts::PI + 0.5_f64.asin();
    for (condition, expected) in
        [("(> age 3.3)", [1.0, 3.3]), ("hot", [7.0, last_rise]), ("(ifelse hot 1 0)", [7.0, last_rise])]
    {
        assert_near(&crossing(condition).rows("--times 40 --vars n,at")[0][1..], &expected, 1e-9);
    }
    crossing("(== age 3)").esmc("run case.esm --span 5").expect(1, &["crossing_equality", "`a - b`"]);
}

#[test]
fn two_crossings_within_a_step_both_fire() {
    for condition in ["(- (^ (- age 500) 2) 1e-6)", "(- (exp (- (^ (* 1000 (- t 500)) 2))) 0.36787944117144233)"] {
        assert_near(&crossing(condition).rows("--times 1e4 --vars n,at")[0][1..], &[2.0, 500.001], 1e-10);
    }
}

#[test]
fn a_root_that_is_grazed_or_touched_fires() {
    assert_eq!(
        crossing("(+ (* age age) (* -6.6 age) 10.88999999)").rows("--times 10 --vars n --method bdf")[0][1],
        2.0
    );
    assert_eq!(crossing("(abs (- t 5.3))").rows("--times 10 --vars n")[0][1], 1.0);
}

#[test]
fn an_affect_sees_earlier_affects_except_through_pre() {
    let model = document("a=1 b=2 c=0 d=0 sum", "", "sum = (+ a b)");
    let case =
        discrete(model, json!({"type": "preset_times", "times": [1]}), "a = 10; b = (Pre a); c = sum; d = (Pre sum)");
    assert_eq!(case.rows("--times 2")[0], [2.0, 10.0, 1.0, 11.0, 3.0]);
}

#[test]
fn the_rules_of_a_parameter_apply_in_order_and_share_one_pre() {
    let rule = |value| json!({"kind": "schedule", "times": [1], "expression": expr(value)});
    let document = updated(document("c=0", "p=3", "(D c) = p"), json!([rule("(* 2 p)"), rule("(+ (* 10 p) (Pre p))")]));
    assert_near(&Case::new(&document).rows("--times 2 --vars c,p")[0], &[2.0, 66.0, 63.0], 1e-12);
}

#[test]
fn a_crossing_updates_a_parameter_in_its_direction_only() {
    let update = json!({"kind": "crossing", "when": expr("(cos t)"), "direction": "up", "expression": "t"});
    let case = Case::new(&updated(document("w", "p=0", "w = p"), update));
    assert_near(&column(case.rows("--times 3,9"), 1), &[0.0, 1.5 * std::f64::consts::PI], 1e-12);
}

#[test]
fn an_update_is_kept_when_the_method_turns_implicit() {
    let update = json!({"kind": "schedule", "times": [1], "expression": 1e6});
    let case = Case::new(&updated(document("c=1", "p=0", "(D c) = (- 1 (* p c))"), update));
    let done = case.esmc("run case.esm --times 5 --abstol 1e-12").expect(0, &["explicit", "implicit"]);
    assert_near(&[1e6 * rows(&done.out)[0][1]], &[1.0], 1e-5);
}

#[test]
fn what_cannot_be_carried_out_is_refused_by_name() {
    let handler = json!({"kind": "schedule", "interval": 1, "handler": {"handler_id": "controller"}});
    let case = Case::new(&updated(document("c=0", "p=0", "(D c) = p"), handler));
    case.esmc("run case.esm --span 2").expect(1, &["`M.p`", "`controller`"]);

    let mut noisy = updated(document("c=0", "p", "(D c) = p"), json!({"kind": "wiener"}));
    noisy["models"]["M"]["variables"]["p"]["distribution"] = json!({"kind": "normal", "mean": 0, "std": 1});
    Case::new(&noisy).esmc("run case.esm --span 2").expect(1, &["`M.p`"]);
    Case::new(&document("c=1", "", "(* c c) = 2")).esmc("run case.esm --span 2").expect(1, &["implicit"]);

    let case = discrete(decay(), json!({"type": "periodic", "interval": 1}), "loss = 0");
    case.esmc("run case.esm --span 2").expect(1, &["an event sets `M.loss`"]);
    case.esmc("build case.esm -o out").expect(1, &["an event sets `M.loss`"]);
}

#[test]
fn a_model_with_events_runs_and_evaluates_alike_on_every_backend() {
    let case = Case::new(&ball("left", BOUNCE));
    for command in ["eval case.esm", "run case.esm --span 2.6"] {
        let on = |backend| case.esmc(&format!("{command} --backend {backend}")).expect(0, &["M.n"]).out;
        assert_eq!([on("interp"), on("llvm")], [on("jit"), on("jit")]);
    }
}

#[test]
fn a_host_finds_and_fires_the_events_of_a_library() {
    let mut document = ball("left", BOUNCE);
    let update = json!({"kind": "schedule", "times": [2.25], "expression": 1});
    document["models"]["M"]["variables"]["p"] =
        json!({"type": "parameter", "shape": [], "default": 2, "update": update});
    document["models"]["M"]["equations"] = equations("(D h) = v; (D v) = (- p)");
    let case = Case::new(&document);
    case.esmc("build case.esm -o . --name model").expect(0, &["2 events"]);
    case.write("host.c", include_str!("../../../../examples/integration/events.c"));
    let libraries = "-lmodel -lsundials_cvode -lsundials_nvecserial -lm";
    case.execute("cc", &format!("-Wall -Werror host.c -o host -I. -L. -Wl,-rpath,. {libraries}")).expect(0, &[]);
    let done = case.execute(case.path("host").to_str().unwrap(), "2.5");
    let lines = ["M.bounce at 1.0000", "M.bounce at 2.0000", "M.p at 2.2500", "u[0] = 0.0312", "u[1] = 2.0000"];
    done.expect(0, &lines);
}
