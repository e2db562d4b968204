//! `esmc run --split`, against flows that are composed by hand.

use super::grids::*;
use super::*;

const TIGHT: &str = "--reltol 1e-9 --abstol 1e-12";

/// What one group does to a value between two times.
type Flow<'a> = &'a dyn Fn(f64, [f64; 2]) -> f64;

fn strang(mut x: f64, outer: Flow, inner: Flow, ends: &[f64]) -> f64 {
    for &[start, end] in ends.array_windows() {
        let middle = (start + end) / 2.0;
        x = outer(inner(outer(x, [start, middle]), [start, end]), [middle, end]);
    }
    x
}

fn box_model() -> Value {
    composed(&[], "x=1", "", &[("M", "x = (* -2 x)"), ("Source", "x = (cos t)")])
}

fn decay(x: f64, [start, end]: [f64; 2]) -> f64 {
    x * (-2.0 * (end - start)).exp()
}

fn source(x: f64, [start, end]: [f64; 2]) -> f64 {
    x + end.sin() - start.sin()
}

#[test]
fn groups_take_turns_in_strangs_order_and_steps_end_at_the_times_of_output() {
    let case = Case::new(&box_model());
    let ends = [0.0, 0.5, 0.7, 1.0, 1.2];
    let rows = case.rows(&format!("--split M --split Source --split-step 0.5 --times 0.7,1.2 {TIGHT}"));
    assert_near(&[rows[0][1], rows[1][1]], &[3, 5].map(|len| strang(1.0, &decay, &source, &ends[..len])), 1e-7);

    let done = case.esmc(&format!("run case.esm --split Source --split M --split-step 0.5 --times 1 {TIGHT}"));
    let done = done
        .expect(0, &["2 split steps", "%  Source: explicit", "%  M: explicit", "splitting error is not controlled"]);
    assert_near(&last_row(&done), &[strang(1.0, &source, &decay, &[0.0, 0.5, 1.0])], 1e-7);
}

#[test]
fn a_document_may_ask_for_lies_order_and_one_group_is_not_split_at_all() {
    let mut document = box_model();
    document["solver"] = json!({"splitting": "lie"});
    let case = Case::new(&document);
    let lie = [[0.0, 0.5], [0.5, 1.0]].into_iter().fold(1.0, |x, span| source(decay(x, span), span));
    assert_near(
        &case.rows(&format!("--split M --split Source --split-step 0.5 --times 1 {TIGHT}"))[0],
        &[1.0, lie],
        1e-7,
    );

    let exact = 0.6 * (-2.0_f64).exp() + (2.0 * 1.0_f64.cos() + 1.0_f64.sin()) / 5.0;
    assert_near(&case.rows(&format!("--split M,Source --split-step 0.5 --times 1 {TIGHT}"))[0], &[1.0, exact], 1e-7);
}

#[test]
fn lanes_follow_each_cells_forcing_within_a_step_through_waves_kinks_and_a_short_pulse() {
    let loss = "u = (* -1 (+ 1 (sin (* 3 t)) (max 0 (- t (/ i 23)))) u@ u@)";
    let pulse = "u = (ifelse (and (> t 0.3) (< t 0.301)) (* 100 i) 0)";
    let case = Case::new(&composed(&[("x", 20)], "u[x]=1", "", &[("M", loss), ("Pulse", pulse)]));
    let done = case.esmc("run case.esm --split Pulse --split M --split-step 0.5 --times 1");
    let done = done.expect(0, &["Pulse: Rosenbrock on 20 independent", "M: Rosenbrock on 20 independent"]);

    let of_cell = |i: u8| {
        let i = f64::from(i);
        let integral = |t: f64| t - (3.0 * t).cos() / 3.0 + (t - i / 23.0).max(0.0).powi(2) / 2.0;
        let loss = |u: f64, [start, end]: [f64; 2]| 1.0 / (1.0 / u + integral(end) - integral(start));
        let pulse = |u: f64, [start, end]: [f64; 2]| u + if start < 0.3 && end > 0.301 { 0.1 * i } else { 0.0 };
        strang(1.0, &pulse, &loss, &[0.0, 0.5, 1.0])
    };
    assert_near(&last_row(&done), &(1..=20).map(of_cell).collect::<Vec<_>>(), 2e-5);
}

/// Wind along `x`, mixing along `z`, and a reaction between two fields whose axes are in different orders.
fn region() -> Value {
    let wind = "a = (- (index a (- i 1) j k) a@); b = (* 0.5 (- (index b k j (- i 1)) b@))";
    let mixing = format!(
        "a = (+ (* 3 {}) (ifelse (== k 1) soil@ 0)); soil = (- (index a i j 1) soil@)",
        second_difference("a", "i j k", "k")
    );
    let reaction = "a = (* -1 j (+ 1 t) a@ b@); b = (- (* 0.3 k a@) (* j (+ 1 t) a@ b@)); soil = 0";
    let terms = [("M", reaction), ("Wind", wind), ("Mixing", &mixing)];
    composed(&[("x", 5), ("y", 4), ("z", 3)], "a[x,y,z]=1 b[z,y,x]=2 soil[x,y]=3", "", &terms)
}

#[test]
fn each_group_gets_the_solver_of_its_structure_and_the_error_falls_with_the_square_of_the_step() {
    let case = Case::new(&region());
    let exact = last_row(&case.esmc("run case.esm --times 0.5 --reltol 1e-8").expect(0, &[]));
    let run = |flags: &str| {
        let done = case.esmc(&format!("run case.esm --times 0.5 --split Wind --split Mixing --split M {flags}"));
        done.expect(0, &["Wind: explicit", "Mixing: Rosenbrock on 20 independent", "M: Rosenbrock on 60 independent"])
    };
    let error = |done: &Done| last_row(done).iter().zip(&exact).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    let coarse = run("--split-step 0.05");
    let ratio = error(&coarse) / error(&run("--split-step 0.025"));
    assert!(error(&coarse) < 1e-2 && (3.8..4.2).contains(&ratio), "{} and {ratio}", error(&coarse));
    assert_eq!(run("--split-step 0.05 --threads 3 --backend interp").out, coarse.out);
}

#[test]
fn a_step_ends_at_an_event_and_every_group_sees_what_that_sets() {
    let mut document =
        composed(&[("x", 16)], "h=1 v=0 c[x]=0", "g=2", &[("M", "h = v; v = (- g); c = 0"), ("Count", "c = (* g i)")]);
    document["models"]["M"]["continuous_events"] =
        json!([{"name": "bounce", "conditions": ["h"], "affects": equations("v = (- (Pre v))")}]);
    document["models"]["M"]["variables"]["g"]["update"] = json!({"kind": "schedule", "times": [1.25], "expression": 1});
    let case = Case::new(&document);
    let row = case.rows("--split Count --split M --split-step 0.7 --times 2 --vars h,v,c[16]").remove(0);
    // It bounces at 1 with a speed of 2, and is at 0.4375 with a speed of 1.5 when gravity halves.
    assert_near(&row, &[2.0, 0.4375 + 1.5 * 0.75 - 0.75 * 0.75 / 2.0, 0.75, 16.0 * 3.25], 1e-5);
}

#[test]
fn a_split_that_would_lose_or_repeat_a_term_is_refused() {
    let case = Case::new(&box_model());
    let refused = |flags: &str, status, phrases: &[&str]| {
        case.esmc(&format!("run case.esm --span 1 {flags}")).expect(status, phrases)
    };
    refused("--split M --split-step 1", 1, &["error[split]", "`Source` adds to the rate of `M.x`, and is in no group"]);
    refused("--split M --split M,Source --split-step 1", 1, &["`M` is named twice"]);
    refused("--split M --split Sorce --split-step 1", 1, &["Sorce", "Source"]);
    refused("--split M --split Source", 2, &["--split-step"]);
    refused("--split M --split Source --split-step 1e-30", 1, &["too short"]);

    let reads_rate = composed(&[], "x=1 y=0", "", &[("M", "x = (- x); y = (D x)"), ("Source", "x = 1")]);
    Case::new(&reads_rate)
        .esmc("run case.esm --span 1 --split M --split Source --split-step 1")
        .expect(1, &["read a rate"]);
}

#[test]
fn a_cell_that_fails_is_named_with_its_group() {
    let case = Case::new(&composed(&[("x", 5), ("y", 4)], "u[x,y]=1", "", &[("M", "u = (* (== (* i j) 20) u@ u@)")]));
    case.esmc("run case.esm --span 2 --points 2 --split M --split-step 0.75")
        .expect(1, &["stopped at t = 0.75", "in the group `M`: at x = 5, y = 4"]);
}

#[test]
fn fields_that_do_not_read_one_another_take_their_own_steps_and_see_what_other_groups_move() {
    let upwind = |field: &str| format!("(- (index {field} (- i 1)) {field}@)");
    let wind = format!("a = (* speed {}); b = (+ c@ {}); c = (- b@); d = {}", upwind("a"), upwind("b"), upwind("d"));
    let terms = [("M", "a = (* 0.1 d@); b = 0; c = 0; d = 0; speed = 1"), ("Wind", &wind)];
    let case = Case::new(&composed(&[("x", 8000)], "a[x]=1 b[x]=2 c[x]=3 d[x]=4 speed=1", "", &terms));
    let cells = "--times 0.5 --vars a[1],a[2],a[8000],b[1],b[8000],c[2],d[2],speed";
    let exact = last_row(&case.esmc(&format!("run case.esm {cells} --max-step 1")).expect(0, &[]));
    let done = case.esmc(&format!("run case.esm {cells} --split Wind --split M --split-step 0.025"));
    assert_near(&last_row(&done.expect(0, &["Wind: explicit on 3 independent parts"])), &exact, 1e-4);
}

#[test]
fn a_sunrise_in_each_cell_does_not_cost_every_cell_a_step() {
    let growth = "u = (max 0 (sin (- t (/ i 400))))";
    let case = Case::new(&composed(&[("x", 200)], "u[x]=1", "", &[("M", growth)]));
    let done = case.esmc("run case.esm --times 3 --split M --split-step 0.05 --reltol 1e-2").expect(0, &[]);
    assert!(count(&done, "steps each") < 120, "{}", done.err);
    let exact: Vec<f64> = (1..=200).map(|i| 2.0 - (3.0 - f64::from(i) / 400.0).cos()).collect();
    assert_near(&last_row(&done), &exact, 1e-3);
}

#[test]
fn an_amount_within_a_loose_absolute_tolerance_neither_stays_below_zero_nor_runs_away() {
    let mut document = composed(&[("x", 16)], "a[x]=1e-3 b[x]=0", "", &[("M", "a = (- a@); b = (- a@ (* 1e9 b@ b@))")]);
    for name in ["a", "b"] {
        document["models"]["M"]["variables"][name]["lb"] = json!(0);
    }
    document["esm"] = json!("2.2.0");
    let rows = Case::new(&document).rows("--span 300 --every 100 --split M --split-step 100 --abstol 1e-2");
    assert!(rows.iter().all(|row| row[1..].iter().all(|amount| (0.0..=1e-2).contains(amount))), "{rows:?}");
}

/// Six species mix in columns. Two are emitted at the ground and two are lost there, each by coefficients of its own.
/// One only mixes, and one follows another law altogether.
pub fn columns() -> Value {
    let mixes = |name: &str| format!("(* (+ spread (* t i)) {})", second_difference(name, "i j", "j"));
    let at_ground = |name: &str, term: &str| format!("{name} = (+ {} (ifelse (== j 1) {term} 0))", mixes(name));
    let terms = [
        at_ground("a", "source@"),
        at_ground("b", "(* 2 i)"),
        at_ground("c", "(* (- loss) c@)"),
        at_ground("d", "(* (* -40 loss) d@)"),
        format!("e = (- (sin {}) (* e@ e@))", mixes("e")),
        format!("f = {}", mixes("f")),
    ];
    let unknowns = "a[x,z]=1 b[x,z]=2 c[x,z]=3 d[x,z]=4 e[x,z]=5 f[x,z]=6";
    composed(&[("x", 20), ("z", 8)], unknowns, "spread=2 loss=0.1 source[x]=3", &[("M", &terms.join(";"))])
}

#[test]
fn species_that_mix_by_one_law_each_keep_their_own_coefficients_and_steps() {
    let case = Case::new(&columns());
    let exact = last_row(&case.esmc("run case.esm --times 0.5 --reltol 1e-9").expect(0, &[]));
    let done = case.esmc("run case.esm --times 0.5 --split M --split-step 0.125 --reltol 1e-7");
    assert_near(&last_row(&done.expect(0, &["M: Rosenbrock on 120 independent parts"])), &exact, 1e-5);
}

#[test]
fn columns_of_many_species_stay_in_lanes_however_many_unknowns_they_have_in_all() {
    let names: Vec<String> = (0..130).map(|species| format!("s{species}")).collect();
    let unknowns: Vec<String> = names.iter().map(|name| format!("{name}[x,z]=1")).collect();
    let mixes = |name: &String| format!("{name} = (* i {})", second_difference(name, "i j", "j"));
    let terms = names.iter().map(mixes).collect::<Vec<_>>().join(";");
    let case = Case::new(&composed(&[("x", 16), ("z", 47)], &unknowns.join(" "), "", &[("M", &terms)]));
    let cells = "--times 0.1 --vars s0[1,1],s129[16,2]";
    let done = case.esmc(&format!("run case.esm {cells} --split M --split-step 0.1"));
    let found = last_row(&done.expect(0, &["M: Rosenbrock on 2080 independent parts"]));

    // The sum of the modes of a column whose ends are held at 0.
    let exact = |rate: f64, level: f64| {
        let mode = |m: u8| {
            let angle = f64::from(m) * std::f64::consts::PI / 48.0;
            (angle * level).sin() / (angle / 2.0).tan() / 24.0 * (0.2 * rate * (angle.cos() - 1.0)).exp()
        };
        (1..48).step_by(2).map(mode).sum::<f64>()
    };
    assert_near(&found, &[exact(1.0, 1.0), exact(16.0, 2.0)], 1e-5);
}
