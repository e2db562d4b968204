//! Tolerances, precision, the edges of a model's domain, and switches that follow the state, with default settings.

use super::*;
use std::f64::consts::PI;

const METHODS: [&str; 5] = ["auto", "bdf", "esdirk34", "tr-bdf2", "rosenbrock"];

#[track_caller]
fn assert_relative(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual / expected - 1.0).abs() <= tolerance, "{actual:e} is not {expected:e}");
}

fn single(mut document: Value) -> Case {
    document["domain"] = json!({"element_type": "Float32"});
    Case::new(&document)
}

#[test]
fn a_trace_that_starts_at_zero_takes_its_scale_from_the_solution() {
    let scalar = Case::new(&document("OH=0 T=288", "", "(D OH) = (- 1e-13 OH); (D T) = 1e-4"));
    let in_array = Case::new(&document("OH[x]=[0,0.8,0]", "q[x]=[1e-11,0.8,1e-3]", "(D OH) = (- q OH)"));
    for method in METHODS {
        let flags = format!("--span 3600 --times 2,18 --method {method}");
        for (case, source) in [(&scalar, 1e-13), (&in_array, 1e-11)] {
            for row in case.rows(&flags) {
                assert_relative(row[1], source * (1.0 - (-row[0]).exp()), 1e-4);
            }
        }
    }
}

#[test]
fn a_small_seed_that_grows_is_followed_from_the_start() {
    let case = Case::new(&document("c=0", "", "(D c) = (+ 1e-25 c)"));
    assert_relative(case.rows("--times 60")[0][1], 1e-25 * 60.0_f64.exp_m1(), 1e-4);
}

#[test]
fn a_population_grows_back_from_almost_nothing() {
    let case = Case::new(&document("c=1", "", "(D c) = (ifelse (< t 40) (- c) c)"));
    for method in ["auto", "bdf"] {
        assert_relative(case.rows(&format!("--times 80 --method {method}"))[0][1], 1.0, 1e-3);
    }
}

#[test]
fn a_pole_or_a_cliff_is_not_taken_for_rounding() {
    let uptake = Case::new(&document("a=1 b=0 rate", "", "rate = (/ a (+ 1e-5 a)); (D a) = (- rate); (D b) = rate"));
    let released = "(D c) = (* (+ 1 (* 1e10 (- 1 (tanh (* (- t 1) 1e7))))) (- (cos t) c))";
    let released = Case::new(&document("c=1", "", released));
    for method in METHODS {
        assert_near(&uptake.rows(&format!("--times 10 --method {method}"))[0], &[10.0, 0.0, 1.0], 1e-6);
        assert_near(&released.rows(&format!("--times 2 --method {method}"))[0], &[2.0, 0.191178], 1e-4);
    }
}

#[test]
fn idle_cells_do_not_dilute_the_error_of_the_others() {
    let beside = |cells: u32| {
        let mut document = document("a=1 b=0 idle[x]=1", "", "(D a) = b; (D b) = (- a); (D idle) = 0");
        document["index_sets"]["x"]["size"] = json!(cells);
        Case::new(&document).rows("--times 30 --vars a")[0][1]
    };
    assert_near(&[beside(1), beside(5000)], &[30.0_f64.cos(); 2], 1e-5);
}

#[test]
fn a_steep_slope_at_the_start_does_not_freeze_an_implicit_method() {
    let case = Case::new(&document("h=0", "", "(D h) = (- 1 (sqrt (+ (max h 0) 1e-20)))"));
    for method in METHODS {
        for tolerance in ["", "--abstol 1e-8"] {
            assert_relative(case.rows(&format!("--times 1 --method {method} {tolerance}"))[0][1], 0.4876095348, 1e-4);
        }
    }
}

#[test]
fn tanks_run_dry_and_keep_their_water() {
    let flows = "flow = (* 0.5 (^ (- h floor) power)); (D h) = (- flow); (D out) = flow";
    let case = Case::new(&document("h=4 out=0 flow", "floor=0 power=0.5", flows));
    for method in METHODS {
        for (settings, floor) in [("", 0.0), ("--set power=0.3", 0.0), ("--set floor=1", 1.0)] {
            let rows = case.rows(&format!("--span 40 --vars h,out,flow --method {method} {settings}"));
            assert_near(&rows[200][1..], &[floor, 4.0 - floor, 0.0], 1e-5);
            assert!(rows.iter().all(|row| row[1] >= floor && row[3] >= 0.0), "{method} {settings}");
        }
    }
}

#[test]
fn a_species_that_reacts_with_itself_is_never_negative() {
    let case = Case::new(&super::run::robertson());
    for row in case.rows("--span 1e13 --abstol 1e-4 --reltol 1e-3") {
        assert!(row[1..].iter().all(|&value| (-1e-4..1.01).contains(&value)), "{row:?}");
    }
}

#[test]
fn sunrise_is_the_same_from_any_origin_of_time() {
    let photolysis = "j = (* 3e-5 (max 0 (- (cos (* 7.27220521664304e-05 (+ t origin))))))";
    let rates = "(D O3) = (- (* 9e8 O1D) (* j O3)); (D O1D) = (- (* j O3) (* 1e9 O1D))";
    let case = Case::new(&document("O3=1e12 O1D=0 j", "origin=0", &format!("{photolysis}; {rates}")));
    for span in ["0,86400", "1720051200,1720137600", "86400 --set origin=1720051200"] {
        let rows = case.rows(&format!("--points 2 --vars O3 --reltol 1e-10 --max-steps 50000 --span {span}"));
        assert_relative(rows[1][1], 1e12 * (-0.1 * 3e-5 * 86400.0 / PI).exp(), 1e-7);
    }
}

#[test]
fn a_narrow_window_in_the_state_is_not_stepped_over() {
    let windows = [
        ("(and (> age 500) (< age 500.01))", 0.01),
        ("(< (^ (- age 500) 2) 1e-4)", 0.02),
        ("(max 0 (- 0.1 (abs (- age 500))))", 0.01),
        ("(> (sin age) 0.999999)", 159.0 * 2.0 * 0.999999_f64.acos()),
        ("(exp (- (^ (* 100 (- age 500)) 2)))", 0.01 * PI.sqrt()),
        ("(exp (* 1e6 (- (cos (/ (- age 500) 100)) 1)))", 0.1 * (2.0 * PI).sqrt()),
        ("(and (> t (+ mark 1)) (< t (+ mark 1.01)))", 0.01),
    ];
    for (window, integral) in windows {
        let case =
            Case::new(&document("age=0 c=0 mark=700", "", &format!("(D age) = 1; (D mark) = 0; (D c) = {window}")));
        for method in ["auto", "bdf"] {
            let found = case.rows(&format!("--times 1000 --vars c --method {method}"))[0][1];
            assert!((found / integral - 1.0).abs() < 1e-4, "{window} gave {found} with {method}");
        }
    }
}

#[test]
fn each_cell_passes_through_its_own_window_in_the_state() {
    let mut document = document("age[x]=0 c[x]=0", "", "(D age) = 0; (D c) = (< (abs (- age 50)) 0.001)");
    document["index_sets"]["x"]["size"] = json!(60);
    document["models"]["M"]["equations"][0]["rhs"] =
        json!({"op": "faq", "args": [], "output_idx": ["i"], "ranges": {"i": {"from": "x"}}, "expr": "i"});
    let found = Case::new(&document).rows("--times 100 --vars c").remove(0);
    (1..=60).for_each(|cell| assert_relative(found[cell], 0.002 / cell as f64, 1e-4));
}

#[test]
fn a_switch_that_chatters_is_named_and_one_that_is_merely_busy_is_not() {
    for (start, level) in [(-5, 0), (290, 293)] {
        let pumped = format!("pump = (ifelse (> h {level}) 3 0); (D h) = (- 1 pump)");
        let case = Case::new(&document(&format!("h={start} pump"), "", &pumped));
        for method in METHODS {
            case.esmc(&format!("run case.esm --span 1e4 --method {method}"))
                .expect(1, &["`M.pump` (case.esm:", "chatters"]);
        }
    }
    let tracking = Case::new(&document("h=1", "", "(D h) = (* -2 (sign (- h (sin t))))"));
    tracking.esmc("run case.esm --span 10").expect(1, &["`D(M.h)`", "chatters"]);

    // Its period is 8.
    let relay = Case::new(&document("h=2 v=0", "", "(D h) = v; (D v) = (- (sign h))"));
    assert_near(&relay.rows("--times 80 --vars h")[0], &[80.0, 2.0], 1e-3);
}

#[test]
fn a_binary32_state_is_stored_in_binary32() {
    let creeping = single(document("c=1", "", "(D c) = 1e-9"));
    let decaying = single(document("c=0.1", "", "(D c) = (- c)"));
    creeping.esmc("run case.esm --span 1 --method rosenbrock").expect(1, &["`M.c` is binary32"]);
    for method in METHODS.into_iter().filter(|&method| method != "rosenbrock") {
        assert_eq!(creeping.rows(&format!("--times 10 --method {method}"))[0], [10.0, 1.0]);
        for row in decaying.rows(&format!("--span 2 --points 9 --method {method}")) {
            assert_eq!(row[1], f64::from(row[1] as f32));
            assert_relative(row[1], 0.1 * (-row[0]).exp(), 2e-4);
        }
    }
}

#[test]
fn a_binary32_clock_that_cannot_tell_the_time_is_refused() {
    let refusal = ["float32_unsupported", "`M.elapsed`", "steps of 128"];
    let case = single(document("c=0 elapsed", "start=0", "elapsed = (- t start); (D c) = elapsed"));
    case.esmc("run case.esm --span 1720000000,1720000150 --set start=1720000000").expect(1, &refusal);
    case.esmc("run case.esm --span 150 --set start=-1720000000").expect(1, &refusal);
    assert_near(&case.rows("--times 86400 --vars c")[0][1..], &[0.5 * 86400.0 * 86400.0], 1e-5);
}
