//! Forcing that a step could pass over, with default settings.

use super::*;
use std::f64::consts::{PI, TAU};

/// A hundred times the default `reltol`.
const ALLOWED: f64 = 1e-4;
const DAY: f64 = 86_400.0;

/// A document in which `c` adds up a rate, from 0. `TABLE` in the rate stands for `table`.
fn integral_of(rate: &str, table: Value) -> Value {
    let mut document = document("c=0 TABLE", "", &format!("(D c) = {rate}; TABLE = 0"));
    document["models"]["M"]["equations"][1]["rhs"] = table;
    document
}

fn interpolated(knots: &[f64], samples: &[f64], at: &str) -> Value {
    let list = |values: &[f64]| json!({"op": "const", "args": [], "value": values});
    json!({"op": "fn", "name": "interp.linear", "args": [list(samples), list(knots), expr(at)]})
}

fn calendar(field: &str) -> Value {
    json!({"op": "fn", "name": format!("datetime.{field}"), "args": ["t"]})
}

/// A forcing, and its integral over a run.
#[derive(Debug)]
struct Drawn {
    rate: String,
    table: Value,
    integral: f64,
}

/// Draws a feature that lies well within a run, and may be a millionth of it wide.
fn draw(random: &mut fastrand::Rng, kind: u64, start: f64, span: f64) -> Drawn {
    let mut between = |low: f64, high: f64| low + (high - low) * random.f64();
    // Floats must be able to place its edges to well within the tolerance.
    let width = (span * 10f64.powf(between(-6.0, -2.0))).max(start.abs() * 1e-9);
    let at = start + span * between(0.3, 0.7);
    let end = at + width;
    let repeats = between(2.0, 40.0).floor();
    let period = span / repeats;
    let phase = period * between(0.0, 0.5);
    let x = format!("(/ (- t {at:e}) {width:e})");
    let since = format!("(- t {start:e})");
    let in_period = format!("(- {since} (* {period:e} (floor (/ {since} {period:e}))))");

    let plain = |rate: String, integral: f64| Drawn { rate, table: json!(0), integral };
    match kind {
        0 => plain(format!("(ifelse (and (>= t {at:e}) (< t {end:e})) 1 0)"), width),
        1 => plain(format!("(< (abs (- {in_period} {:e})) {:e})", phase + width / 2.0, width / 2.0), repeats * width),
        2 => plain(format!("(max 0 (- 1 (abs {x})))"), width),
        3 => plain(format!("(exp (- (^ {x} 2)))"), width * PI.sqrt()),
        4 => plain(format!("(/ 1 (^ (cosh {x}) 2))"), 2.0 * width),
        5 => plain(format!("(- (tanh {x}) (tanh (- {x} 3)))"), 6.0 * width),
        6 => {
            let swept = ((start + span - at) / width).atan() - ((start - at) / width).atan();
            plain(format!("(/ 1 (+ 1 (* {x} {x})))"), width * swept)
        }
        7 => plain(format!("(- (sign {x}) (sign (- {x} 1)))"), 2.0 * width),
        8 => plain(format!("(max 0 (sin (/ (* {TAU} (+ {since} {phase:e})) {period:e})))"), span / PI),
        9 => plain(format!("(== (ceil {x}) 1)"), width),
        10 => plain(format!("(* (/ 1 (+ 1 (exp (- {x})))) (/ 1 (+ 1 (exp {x}))))"), width),
        11 => plain(format!("(atan2 0 (* (- t {at:e}) (- t {end:e})))"), PI * width),
        12 => {
            let hat = format!("(- 1 (sqrt (^ {x} 2)))");
            plain(format!("(+ {hat} (sqrt (^ {hat} 2)))"), 2.0 * width)
        }
        _ => {
            let table =
                interpolated(&[start, at, end, end + 2.0 * width, start + span], &[0.0, 0.0, 1.0, 0.0, 0.0], "t");
            Drawn { rate: "TABLE".into(), table, integral: 1.5 * width }
        }
    }
}

#[test]
fn any_forcing_with_a_known_integral_is_integrated_to_within_a_hundred_tolerances() {
    const KINDS: u64 = 14;
    let seeds = esmc_testsuite::seeds(6 * KINDS);
    let mut worst = 0.0_f64;
    for seed in seeds.clone() {
        let mut random = fastrand::Rng::with_seed(seed);
        let start = [0.0, -5e4, 1.72e9][random.usize(..3)] * (1.0 + random.f64() / 8.0);
        let span = 10f64.powf(if start > 0.0 { 3.0 + 5.0 * random.f64() } else { 9.0 * random.f64() - 1.0 });
        let Drawn { rate, table, integral } = draw(&mut random, seed % KINDS, start, span);
        let height = 10f64.powi(random.i32(-15..12));
        // Half stand on a steady source that adds as much, and half feed a stiff species too.
        let base = if random.bool() { integral / span } else { 0.0 };
        let mut document = integral_of(&format!("(* {height:e} (+ {base:e} {rate}))"), table);
        if random.bool() {
            let model = &mut document["models"]["M"];
            model["variables"]["fast"] = json!({"type": "unknown", "default": 0});
            let relaxing = equations(&format!("(D fast) = (* {:e} (- c fast))", 1e8 / span));
            model["equations"].as_array_mut().unwrap().push(relaxing[0].clone());
        }
        let found =
            Case::new(&document).rows(&format!("--span {start:e},{:e} --points 2 --vars c", start + span))[1][1];
        let error = (found / (height * (integral + base * span)) - 1.0).abs();
        assert!(error <= ALLOWED, "seed {seed} is off by {error:e}: {rate} from {start} for {span}");
        worst = worst.max(error);
    }
    println!("of the seeds {seeds:?}, the worst is off by {worst:e}");
}

#[test]
fn a_daily_emission_is_whole_over_any_span_and_with_any_method() {
    let hour = "(- (/ t 3600) (* 24 (floor (/ t 86400))))";
    let case = Case::new(&integral_of(&format!("(/ (< (abs (- {hour} 8)) 1) 7200)"), json!(0)));
    for (days, method) in
        [(20.0, "auto"), (30.0, "bdf"), (31.0, "esdirk34"), (90.0, "tr-bdf2"), (60.0, "rosenbrock"), (365.0, "auto")]
    {
        assert_near(&case.rows(&format!("--times {} --method {method}", days * DAY))[0][1..], &[days], 1e-9);
    }
}

#[test]
fn windows_in_the_calendar_are_met() {
    const YEAR_2024: &str = "--span 1704067200,1735689600 --points 2";
    for (field, value, seconds) in [("hour", 6, 366.0 * 3600.0), ("day", 31, 7.0 * DAY), ("day_of_year", 60, DAY)] {
        let case = Case::new(&integral_of(&format!("(== TABLE {value})"), calendar(field)));
        assert_near(&case.rows(YEAR_2024)[1][1..], &[seconds], 1e-9);
    }
    let smooth = Case::new(&integral_of("(cos (* 6.283185307179586 TABLE))", calendar("julian_day")));
    assert!(smooth.steps(&format!("--span {DAY}")) < 1000);
}

#[test]
fn a_hundred_days_of_sun_add_up() {
    let case = Case::new(&integral_of(&format!("(max 0 (- (cos (* {} t))))", TAU / DAY), json!(0)));
    assert_near(&case.rows("--times 8640000")[0][1..], &[100.0 * DAY / PI], 1e-5);
}

#[test]
fn each_cell_of_an_array_and_each_term_of_a_sum_has_its_own_pulse() {
    let pulse = "(< (abs (- t when)) 0.01)";
    let mut document = document("u[x]=0 c=0", "when[x]=[1234.5,5000,8765]", &format!("(D u) = {pulse}; (D c) = 0"));
    let term = expr("(* (+ 1 (* 0 c)) (< (abs (- t (+ (index when i) 7))) 0.01))");
    document["models"]["M"]["equations"][1]["rhs"] =
        json!({"op": "faq", "args": [], "output_idx": [], "ranges": {"i": {"from": "x"}}, "expr": term});
    assert_near(&Case::new(&document).rows("--times 1e4")[0][1..], &[0.06, 0.02, 0.02, 0.02], 1e-8);
}

#[test]
fn a_sunrise_in_each_of_many_columns_does_not_cost_a_stop_each() {
    let steps = |columns: u32| {
        let mut document = document("u[x]=0", "", "(D u) = 0");
        document["index_sets"]["x"]["size"] = json!(columns);
        let sun = expr(&format!("(max 0 (sin (+ t (* i {}))))", 1.0 / f64::from(columns)));
        document["models"]["M"]["equations"][0]["rhs"] =
            json!({"op": "faq", "args": [], "output_idx": ["i"], "ranges": {"i": {"from": "x"}}, "expr": sun});
        let case = Case::new(&document);
        let done = case.esmc(&format!("run case.esm --times {TAU}")).expect(0, &[]);
        assert_near(&rows(&done.out)[0][1..], &vec![2.0; columns as usize], ALLOWED);
        done.steps()
    };
    assert!(steps(4000) < 2000);
}

#[test]
fn one_large_cell_does_not_hide_the_pulses_of_the_others() {
    let mut document = document("u[x]=0", "", "(D u) = 0");
    document["index_sets"]["x"]["size"] = json!(100);
    let rate = expr("(ifelse (== i 1) 1e4 (< (abs (- t i)) 0.01))");
    document["models"]["M"]["equations"][0]["rhs"] =
        json!({"op": "faq", "args": [], "output_idx": ["i"], "ranges": {"i": {"from": "x"}}, "expr": rate});
    assert_near(&Case::new(&document).rows("--times 1000")[0][2..], &[0.02; 99], 1e-9);
}

#[test]
fn a_staircase_that_limits_the_steps_is_named_and_one_too_slight_to_matter_is_passed_over() {
    let case = Case::new(&document("c=0 tick", "", "(D c) = tick; tick = (- (floor t) (* 2 (floor (/ t 2))))"));
    let done = case.esmc("run case.esm --times 5000").expect(0, &["`M.tick` (case.esm:", "limits the steps"]);
    assert_near(&rows(&done.out)[0], &[5000.0, 2500.0], 1e-9);
    case.esmc("run case.esm --times 5000 --max-steps 900").expect(1, &["900 steps were not enough", "`M.tick`"]);

    for rate in ["(+ 1 (* 1e-12 (floor t)))", "(+ (- 1 (* 1e-30 c)) (* 1e-9 (- t (floor t))))"] {
        let done = Case::new(&document("c=1e6", "", &format!("(D c) = {rate}"))).esmc("run case.esm --times 1e6");
        assert_near(&rows(&done.out)[0][1..], &[2e6], 1e-6);
        assert!(done.expect(0, &[]).steps() < 1000, "{rate}");
    }
}

#[test]
fn terms_that_cancel_do_not_hold_a_run_up() {
    for rate in [
        "(+ (^ (sin t) 2) (^ (cos t) 2))",
        "(+ 1 (- (max (sin t) (* p (sin t))) (sin t)))",
        "(>= (exp t) (* p (exp t)))",
    ] {
        let case = Case::new(&document("c=0", "p=1", &format!("(D c) = {rate}")));
        assert_near(&case.rows("--times 50 --max-steps 5000")[0], &[50.0, 50.0], 1e-9);
    }
}

#[test]
fn the_sun_of_the_standard_library_takes_few_steps() {
    let mut document = document("OH=0 now", "mu=0", "(D OH) = (- (max mu 0) OH); now = (+ 1467331200 t)");
    document["esm"] = json!("2.5.0");
    document["models"]["Solar"] = json!({"ref": "esm:std/solar.esm"});
    let feed = |from, to| json!({"type": "variable_map", "from": from, "to": to, "transform": "param_to_var"});
    document["coupling"] = json!([feed("M.now", "Solar.t_utc"), feed("Solar.cos_zenith", "M.mu")]);
    assert!(Case::new(&document).steps(&format!("--span {DAY} --units warn")) < 5000);
}

#[test]
fn a_host_is_given_the_stops_of_a_model_without_events() {
    let rate = "(+ (and (> t on) (< t 4300)) (exp (- (^ (- t 9000) 2))))";
    let case = Case::new(&document("c=0", "on=4000", &format!("(D c) = {rate}")));
    case.write("host.c", include_str!("../files/stops.c"));
    for (options, define) in [("", ""), ("--cells", "-DCELLS")] {
        case.esmc(&format!("build case.esm -o . --name model {options}")).expect(0, &[]);
        case.execute("cc", &format!("-Wall -Werror {define} host.c -o host -I. -L. -Wl,-rpath,. -lmodel"))
            .expect(0, &[]);
        let said = case.execute(case.path("host").to_str().unwrap(), "").expect(0, &[]).out;
        assert_eq!(said, "4000 4300 9000 inf\n1234.5 4300 9000 inf\n");
    }
}
