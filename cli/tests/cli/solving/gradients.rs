//! `esmc gradient`, against closed forms and central differences.

use super::grids::*;
use super::*;

impl Case {
    /// The value and its gradient.
    #[track_caller]
    pub(super) fn gradient(&self, of: &str, flags: &str) -> Value {
        let done = self.esmc(&format!("gradient case.esm --json --of {of} {flags}")).expect(0, &[]);
        serde_json::from_str(&done.out).unwrap()
    }

    /// The last value of a run that has finer tolerances than a gradient's.
    fn result(&self, of: &str, flags: &str) -> f64 {
        self.rows(&format!("--vars {of} --points 2 --reltol 1e-10 {flags}")).pop().unwrap()[1]
    }

    /// Compares the gradient, along a direction in each of some inputs, with central differences from their values.
    #[track_caller]
    pub(super) fn check_gradient(&self, of: &str, flags: &str, inputs: &[(&str, &[f64])]) {
        let set = |name: &str, cells: &[f64]| {
            format!(" --set {name}={}", cells.iter().map(f64::to_string).collect::<Vec<_>>().join(","))
        };
        let flags = inputs.iter().fold(flags.to_owned(), |flags, (name, cells)| flags + &set(name, cells));
        let names: Vec<&str> = inputs.iter().map(|&(name, _)| name).collect();
        let found = self.gradient(of, &format!("{flags} --wrt {}", names.join(",")));
        for ((name, cells), slopes) in inputs.iter().zip(found["gradient"].as_object().unwrap().values()) {
            let step = |k: usize| 1e-4 * (1.0 + (k % 3) as f64) * if cells[k] == 0.0 { 1.0 } else { cells[k] };
            let [lower, higher] = [-1.0, 1.0].map(|sign| {
                let moved: Vec<f64> = (0..cells.len()).map(|k| cells[k] + sign * step(k)).collect();
                self.result(of, &(flags.clone() + &set(name, &moved)))
            });
            let expected = (higher - lower) / 2.0;
            let slopes = numbers(slopes);
            let change: f64 = slopes.iter().enumerate().map(|(k, slope)| slope * step(k % cells.len())).sum();
            assert!(
                expected != 0.0 && (change / expected - 1.0).abs() < 1e-3,
                "{name}: {change:e} is not {expected:e}"
            );
        }
    }
}

pub fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

/// The slopes by some scalars of `M`.
fn slopes(found: &Value, names: &str) -> Vec<f64> {
    names.split(' ').flat_map(|name| numbers(&found["gradient"][format!("M.{name}")])).collect()
}

#[test]
fn by_default_it_is_taken_by_every_parameter_and_initial_value_with_any_method() {
    let case = Case::new(&decay());
    let left = (-1.5_f64).exp();
    for method in ["auto", "bdf", "esdirk34", "tr-bdf2", "rosenbrock"] {
        let found = case.gradient("c", &format!("--span 3 --method {method}"));
        assert_near(&[found["value"].as_f64().unwrap()], &[2.0 * left], 1e-4);
        assert_eq!(found["gradient"].as_object().unwrap().len(), 2);
        assert_near(&slopes(&found, "k c"), &[-6.0 * left, left], 2e-4);
    }
    let of_observed = case.gradient("loss", "--span 3 --every 1 --backend interp");
    assert_near(&slopes(&of_observed, "k c"), &[2.0 * left - 3.0 * left, 0.5 * left], 1e-5);
}

#[test]
fn inputs_are_ranked_written_and_drawn() {
    let case = Case::new(&decay());
    let done = case.esmc("gradient case.esm --span 3 --of c -o slopes.csv --plot slopes.svg");
    let done = done.expect(0, &["M.c = 4.4626", "-1.500e0", "+1.000e0", "the initial M.c"]);
    assert!(done.out.find("M.k").unwrap() < done.out.find("the initial").unwrap());
    assert_near(&rows(&std::fs::read_to_string(case.path("slopes.csv")).unwrap())[0], &[3.0, -1.33878, 0.22313], 1e-4);
    assert!(std::fs::read_to_string(case.path("slopes.svg")).unwrap().contains("M.k"));

    let field = Case::new(&composed(&[("x", 3), ("y", 2)], "u[x,y]=1", "k[x,y]=1", &[("M", "u = (* -1 k@ u@)")]));
    field.esmc("gradient case.esm --span 1 --of u[2,1] -o slopes.nc --plot slopes.png").expect(0, &["over 6 cells"]);
    assert!(field.path("slopes.png").exists() && field.path("slopes.nc").exists());
    field.esmc("gradient case.esm --span 1 --of u").expect(1, &["is a field; name a cell, as `M.u[1,1]`"]);
    field.esmc("gradient case.esm --span 1 --of u[1,1] --wrt kk").expect(1, &["no parameter, forcing or state `kk`"]);
    field.esmc("gradient case.esm --span 1 --of u[1,1] -o case.esm").expect(2, &[]);
}

#[test]
fn a_stiff_mechanism_has_the_gradient_of_central_differences() {
    let rates = "(D a) = (- (* k3 b c) (* k1 a)); (D b) = (- (* k1 a) (+ (* k2 b b) (* k3 b c))); (D c) = (* k2 b b)";
    let case = Case::new(&document("a=1 b=0 c=0", "k1=0.04 k2=3e7 k3=1e4", rates));
    case.check_gradient("b", "--span 1e4", &[("k1", &[0.04]), ("k2", &[3e7]), ("k3", &[1e4]), ("a", &[1.0])]);

    let smog = Case::new(&example("smog.esm"));
    smog.check_gradient("O3", "--span 60000", &[("NO2", &[10.0]), ("VOC", &[30.0])]);
}

#[test]
fn an_input_that_is_zero_has_the_slope_of_what_it_would_add() {
    let added = "(D x) = (+ (* wave (sin (* 200 t))) (* pulse (ifelse (and (> t 0.3) (< t 0.3001)) 1 0)))";
    let found = Case::new(&document("x=1", "wave=0 pulse=0", added)).gradient("x", "--span 1");
    let slopes = slopes(&found, "wave pulse");
    assert_near(&[200.0 * slopes[0], 1e4 * slopes[1]], &[1.0 - 200.0_f64.cos(), 1.0], 1e-4);
}

#[test]
fn initial_values_follow_parameters_and_one_another() {
    let mut document = document("x y", "a=3", "(D x) = (- x); (D y) = x; (ic x) = (* a a); (ic y) = (* 2 (ic x))");
    document["esm"] = json!("2.5.0");
    let case = Case::new(&document);
    let by_x = 3.0 - (-1.0_f64).exp();
    assert_near(&slopes(&case.gradient("y", "--span 1"), "a x y"), &[6.0 * by_x, by_x, 1.0], 1e-5);
    assert_near(&slopes(&case.gradient("y", "--span 1 --set x=2"), "a x y"), &[0.0, by_x, 1.0], 1e-5);
    assert_near(&slopes(&case.gradient("y", "--span 0"), "a x y"), &[12.0, 2.0, 1.0], 1e-12);
}

#[test]
fn a_jump_of_the_rates_moves_with_the_inputs_and_the_state_that_decide_its_time() {
    let timed = document("x=0", "start=1 k=3", "(D x) = (ifelse (> t start) k 0)");
    for flags in ["", "--every 1", "--method bdf"] {
        let found = Case::new(&timed).gradient("x", &format!("--span 2 {flags}"));
        assert_near(&slopes(&found, "start k x"), &[-3.0, 1.0, 1.0], 1e-6);
    }

    // The level is reached at (level - x) / 1, and the rate is then k.
    let levelled = Case::new(&document("x=0", "level=1 k=3", "(D x) = (ifelse (> x level) k 1)"));
    for flags in ["", "--every 0.5", "--every 1"] {
        assert_near(
            &slopes(&levelled.gradient("x", &format!("--span 2 {flags}")), "level k x"),
            &[-2.0, 1.0, 3.0],
            1e-4,
        );
    }

    // At midnight the hour jumps back across its threshold, which the length of the day alone decides.
    let daily = "hour = (- t (* day (floor (/ t day)))); (D x) = (- (ifelse (> hour dawn) 1 0) (* 0.2 x))";
    let daily = Case::new(&document("x=0 hour", "day=1.1 dawn=0.4", daily));
    daily.check_gradient("x", "--span 4", &[("day", &[1.1]), ("dawn", &[0.4])]);

    let together = [("M", "u = (ifelse (> t start@) i 0); total = (+ (index u 1) (* 2 (index u 2)) (index u 3))")];
    let together = Case::new(&composed(&[("x", 3)], "u[x]=0 total=0", "start[x]=1", &together));
    assert_near(&slopes(&together.gradient("total", "--span 2"), "start"), &[-1.0, -4.0, -3.0], 1e-5);
}

fn ball() -> Value {
    let mut document = document("h=1 v=0", "g=2 keep=0.8 floor=0.1", "(D h) = v; (D v) = (- g)");
    let bounce =
        json!({"name": "bounce", "conditions": [expr("(- h floor)")], "affects": equations("v = (* -1 keep (Pre v))")});
    document["models"]["M"]["continuous_events"] = json!([bounce]);
    document
}

#[test]
fn a_bouncing_ball_has_the_gradient_of_central_differences() {
    let inputs: &[(&str, &[f64])] = &[("g", &[2.0]), ("keep", &[0.8]), ("floor", &[0.1]), ("h", &[1.0]), ("v", &[0.0])];
    Case::new(&ball()).check_gradient("h", "--span 4", inputs);
    Case::new(&ball()).check_gradient("v", "--span 4 --split M --split-step 0.3", &inputs[..2]);
}

#[test]
fn events_pass_on_what_they_set_and_the_times_of_their_conditions() {
    for condition in ["(== t when)", "(and (>= t when) (< done 0.5))", "(and (> clock when) (< done 0.5))"] {
        let mut document = document("x=1 clock=0 done=0", "k=1 when=0.7 dose=2", "(D x) = (* -1 k x); (D clock) = 1");
        let trigger = json!({"type": "condition", "expression": expr(condition)});
        let affects = equations("x = (+ (Pre x) (* dose t)); done = 1");
        document["models"]["M"]["discrete_events"] = json!([{"name": "dose", "trigger": trigger, "affects": affects}]);
        document["models"]["M"]["variables"]["k"]["update"] =
            json!({"kind": "schedule", "times": [0.5, 1.5], "expression": expr("(* (Pre k) x)")});
        let inputs: &[(&str, &[f64])] = &[("k", &[1.0]), ("when", &[0.7]), ("dose", &[2.0]), ("x", &[1.0])];
        Case::new(&document).check_gradient("x", "--span 2", inputs);
    }
}

#[test]
fn what_has_no_derivative_is_refused_by_name() {
    let mut twins = document("a=1 b=1", "", "(D a) = -1; (D b) = -1");
    let event = json!({"name": "refill", "conditions": ["a", "b"], "affects": equations("a = 1; b = 2")});
    twins["models"]["M"]["continuous_events"] = json!([event]);
    let done = Case::new(&twins).esmc("gradient case.esm --span 1.5 --of a");
    done.expect(1, &["error[gradient]", "the time of the event `M.refill` has no derivative"]);

    let steep = Case::new(&document("x=1", "k=0", "(D x) = (sqrt k)"));
    steep.esmc("gradient case.esm --span 1 --of x").expect(1, &["the derivative by `M.k` is not finite"]);
    assert_near(&slopes(&steep.gradient("x", "--span 1 --wrt x"), "x"), &[1.0], 1e-9);
}

/// Wind along `x`, mixing along `z`, and a stiff reaction that follows the time and a field that another group moves.
fn region(sizes: [u64; 3]) -> Case {
    let wind = "a = (* speed (- (index a (- i 1) j k) a@)); heat = (- (index heat (- i 1) j k) heat@)";
    let mixing = format!("a = (+ (* spread {}) (ifelse (== k 1) source@ 0))", second_difference("a", "i j k", "k"));
    let fast = "(* stiffness (- a@ (* b@ b@)))";
    let reaction = format!("a = (- (+ {fast} (* (exp (* loss t heat@)) a@))); b = {fast}; heat = 0");
    let terms = [("M", &*reaction), ("Wind", wind), ("Mixing", &mixing)];
    let sets: Vec<_> = ["x", "y", "z"].into_iter().zip(sizes).collect();
    let parameters = "speed=1 spread=3 stiffness=1e5 loss=0.5 source[x,y]=1";
    Case::new(&composed(&sets, "a[x,y,z]=1 b[x,y,z]=1 heat[x,y,z]=1", parameters, &terms))
}

#[test]
fn a_split_run_has_the_gradient_of_central_differences_and_the_same_bits_on_any_threads() {
    let case = region([5, 4, 3]);
    let split = "--span 0.5 --split Wind --split Mixing --split M --split-step 0.125";
    let inputs: &[(&str, &[f64])] =
        &[("speed", &[1.0]), ("spread", &[3.0]), ("loss", &[0.5]), ("source", &[1.0; 20]), ("heat", &[1.0; 60])];
    case.check_gradient("b[3,2,2]", split, inputs);
    assert_eq!(case.gradient("b[3,2,2]", split), case.gradient("b[3,2,2]", &format!("{split} --threads 3")));
}

#[test]
fn species_that_share_a_tape_have_the_slopes_of_their_own_coefficients() {
    let case = Case::new(&super::split::columns());
    let split = "--span 0.5 --split M --split-step 0.25";
    case.check_gradient("a[3,2]", split, &[("spread", &[2.0]), ("source", &[3.0; 20])]);
    case.check_gradient("d[3,2]", split, &[("spread", &[2.0]), ("loss", &[0.1]), ("d", &[4.0; 160])]);
}

#[test]
fn cells_in_lanes_have_the_slope_of_a_pulse_whose_height_is_zero() {
    let terms = [("M", "u = (* -1 i u@ (+ 0.01 (* loss (ifelse (and (> t 0.4) (< t 0.43)) 1 0))))"), ("S", "u = 0.1")];
    let case = Case::new(&composed(&[("x", 16)], "u[x]=1", "loss=0", &terms));
    case.check_gradient("u[5]", "--span 1 --split S --split M --split-step 1", &[("loss", &[0.0])]);
}

#[test]
fn a_group_whose_rates_jump_with_an_input_leaves_the_lanes() {
    let terms = [("M", "u = (- (ifelse (> t start) i 0) (* u@ u@))"), ("Source", "u = (sin t)")];
    let case = Case::new(&composed(&[("x", 16)], "u[x]=1", "start=0.3", &terms));
    case.check_gradient(
        "u[5]",
        "--span 1 --split Source --split M --split-step 0.25",
        &[("start", &[0.3]), ("u", &[1.0])],
    );
}

#[test]
fn a_grid_has_the_gradient_of_central_differences_with_an_lu_and_with_a_krylov_method() {
    region([5, 4, 3]).check_gradient("b[3,2,2]", "--span 0.5", &[("speed", &[1.0]), ("source", &[1.0; 20])]);

    let reaction = [("M", "a = (* -1000 i (- a@ (* rate b@ b@))); b = (- a@ (* 2 b@))")];
    let cells = Case::new(&composed(&[("x", 1200)], "a[x]=1 b[x]=1", "rate=0.5", &reaction));
    assert!(count(&cells.esmc("run case.esm --span 1 --points 2").expect(0, &[]), "Krylov") > 0);
    cells.check_gradient("b[7]", "--span 1 --method bdf", &[("rate", &[0.5]), ("b", &[1.0])]);
}

#[test]
fn forward_sensitivities_are_recorded_for_states_and_observed_values_with_any_method() {
    let case = Case::new(&decay());
    for method in ["auto", "bdf", "rosenbrock"] {
        for row in case.rows(&format!("--span 3 --every 1 --vars c,loss,k --sensitivity k,M.k --method {method}")) {
            let (t, c) = (row[0], 2.0 * (-0.5 * row[0]).exp());
            assert_near(&row[4..], &[-t * c, c - 0.5 * t * c, 1.0], 1e-4);
        }
    }
    case.esmc("run case.esm --span 3 --sensitivity k -o first.nc").expect(0, &[]);
    let rest = case.esmc("run case.esm --restart first.nc --times 4 --sensitivity k").expect(0, &["d(M.c)_d(M.k)"]);
    assert_near(&rows(&rest.out)[0][2..], &[-8.0 * (-2.0_f64).exp()], 1e-4);
}

#[test]
fn a_forward_sensitivity_starts_as_the_initial_value_follows_the_parameter() {
    let mut document = document("x y", "k=2", "(D x) = (- x); (D y) = 0; (ic x) = (* k k); (ic y) = (+ (ic x) k)");
    document["esm"] = json!("2.5.0");
    let case = Case::new(&document);
    let slopes = |flags: &str| case.rows(&format!("--times 1 --sensitivity k {flags}"))[0][3..].to_vec();
    assert_near(&slopes(""), &[4.0 / 1_f64.exp(), 5.0], 1e-5);
    assert_near(&slopes("--set x=4"), &[0.0, 1.0], 1e-5);
    assert_near(&slopes("--set y=4"), &[4.0 / 1_f64.exp(), 0.0], 1e-5);
}

#[test]
fn forward_sensitivities_on_a_grid_agree_with_the_adjoint() {
    let case = region([5, 4, 3]);
    let forward = case.rows("--times 0.5 --vars b[3,2,2] --sensitivity speed,loss");
    let back = case.gradient("b[3,2,2]", "--span 0.5 --wrt speed,loss");
    let back: Vec<f64> = back["gradient"].as_object().unwrap().values().flat_map(numbers).collect();
    assert_near(&forward[0][2..], &back, 1e-3);
}

#[test]
fn forward_sensitivities_refuse_what_they_would_miss() {
    let refuses = |document: &Value, flags: &str, why: &str| {
        Case::new(document).esmc(&format!("run case.esm --span 1 --sensitivity {flags}")).expect(1, &[why]);
    };
    let jumping = |condition: &str| document("x=1", "k=0.5", &format!("(D x) = (ifelse {condition} -1 0)"));
    refuses(&jumping("(> x 0.5)"), "k", "jumps at a time that the state decides");
    refuses(&jumping("(> t k)"), "k", "`M.k`, which decides when a rate jumps");
    refuses(&ball(), "g", "through the event");
    refuses(&decay(), "c", "`M.c`, which is not a parameter");
    refuses(&decay(), "k --split M --split-step 1", "in a split run");
    refuses(&composed(&[("x", 3)], "u[x]=1", "k[x]=1", &[("M", "u = k@")]), "k", "which is an array");
}
