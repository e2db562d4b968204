//! A rate that is finite and flat has the slope 0, though a value within it is infinite.

use crate::harness::Subject;

/// Each is a function of `x[0]`, in steps that use the one before as `$`, and the places where it is flat.
const FLAT: [(&[&str], &[f64]); 18] = [
    (&["$ * $ * $", "1.0 / (1.0 + $)"], &[1e160]),
    (&["exp(100.0 * $)", "1.0 + $", "k / $"], &[13.0, 7.09, 7.05, 4.0]),
    (&["cosh(50.0 * $)", "$ * $", "1.0 / $"], &[20.0, -20.0, 14.2, 8.0, 7.1]),
    (&["cosh($)", "pow($, -2.5)"], &[800.0, 710.0]),
    (&["sinh($)", "$ + $ * $", "1.0 / $"], &[800.0]),
    (&["k / $", "pow($, p[2])", "1.0 / (1.0 + $)"], &[0.0, 1e-200]),
    (&["k / $", "$ * $", "1.0 / (1.0 + $)"], &[0.0]),
    (&["pow($, p[2])", "$ / (pow(k, p[2]) + $)"], &[0.0]),
    (&["log($)", "exp(p[2] * $)", "$ / (k + $)"], &[0.0]),
    (&["pow(10.0, $)", "1.0 / (1.0 + $)"], &[400.0, 308.1]),
    (&["-k / $", "exp($)"], &[0.0]),
    (&["exp($)", "exp(-$)"], &[800.0]),
    (&["exp($)", "tanh($)"], &[800.0]),
    (&["exp($)", "atan($)"], &[800.0]),
    (&["exp($)", "atan2($, k)"], &[800.0]),
    (&["exp($)", "pow(k, $)"], &[800.0]),
    (&["exp($)", "k / (1.0 + $)", "sqrt($)"], &[800.0]),
    (&["fold add(i1 in 0..2: exp($ + f64(i1)))", "1.0 / $"], &[800.0]),
];

/// `dx[0]` is `x[1]`, and `dx[1]` is `x[1]` times the function. A step is a statement if its bit of `stored` is set.
fn body(steps: &[&str], stored: usize) -> String {
    let mut statements = String::new();
    let mut last = "x[0]".to_owned();
    for (k, step) in steps.iter().enumerate() {
        last = format!("({})", step.replace('$', &last));
        if stored >> k & 1 == 1 {
            statements += &format!("def s{k} = map {last}\n");
            last = format!("s{k}");
        }
    }
    format!("{statements}def dx[2] = map x[1] * select(i0 == 0, 1.0, {last})")
}

#[track_caller]
fn assert_flat(body: &str, x: f64) {
    let mut subject = Subject::new(&[("x", &[2])], body).at(&[x, 1.0]);
    let mut rate = [0.0; 2];
    subject.instance.rhs(0.0, &[x, 1.0], &mut rate).unwrap();
    let mut by_inputs = [f64::NAN; 2];
    subject.instance.input_jvp(0.0, &[x, 1.0], &[1.0; 6], &mut by_inputs).unwrap();
    let row: Vec<f64> = subject.rows()[1].iter().map(|&(_, value)| value).collect();
    let forward = vec![subject.jvp(&[1.0, 0.0])[1], subject.jvp(&[0.0, 1.0])[1]];
    for slopes in [row, forward, subject.vjp(&[0.0, 1.0])] {
        let is_right = slopes[0].abs() < 1e-30 && (slopes[1] - rate[1]).abs() < 1e-30;
        assert!(is_right, "{slopes:?} at {x}, where the rate is {}:\n{body}", rate[1]);
    }
    let gradient = subject.gradient(&[0.0, 1.0]);
    assert!(
        gradient.iter().chain(&by_inputs).all(|slope| slope.abs() < 1e-30),
        "{gradient:?} {by_inputs:?} at {x}:\n{body}"
    );
}

#[test]
fn every_form_of_derivative_is_zero_however_the_rule_is_divided() {
    for (steps, places) in FLAT {
        for stored in 0..1 << steps.len() {
            places.iter().for_each(|&x| assert_flat(&body(steps, stored), x));
            Subject::new(&[("x", &[2])], &body(steps, stored)).at(&[0.02, 1.0]).check_within(1e-5, 1e-11);
        }
    }
}

#[test]
fn so_it_is_through_a_sweep_and_in_binary32() {
    let swept = "def e[2] = sweep up 0: prior f64[i0 - 1] + exp(x[0])\ndef dx[2] = map x[1] / (1.0 + e[i0])";
    assert_flat(swept, 800.0);
    let single = "def dx[2] = map x[1] * f64(f32(1.0) / (f32(1.0) + exp(f32(100.0) * f32(x[0]))))";
    [0.88, 2.0].into_iter().for_each(|x| assert_flat(single, x));
}

#[test]
fn a_slope_that_is_truly_infinite_stays_so() {
    let mut subject = Subject::new(&[("x", &[2])], "def dx[2] = map 1.0 / (exp(k) + sqrt(x[i0]))").at(&[0.0, 0.0]);
    assert_eq!(subject.rows()[0], [(0, f64::NEG_INFINITY)]);
    assert_eq!(subject.jvp(&[1.0, 0.0]), [f64::NEG_INFINITY, 0.0]);
}
