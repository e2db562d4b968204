//! Each construct of the tape, against differences. Where the pattern can be exact, it must be.

use crate::harness::Subject;

fn line(body: &str) -> Subject {
    Subject::new(&[("x", &[7])], body)
}

fn plane(body: &str) -> Subject {
    Subject::new(&[("x", &[5, 4]), ("y", &[4])], body)
}

#[test]
fn every_function() {
    for function in ["sqrt", "exp", "log", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh"] {
        line(&format!("def dx[7] = map {function}(0.6 * k * x[i0] + 0.1 * t)")).check_tight();
    }
    for function in ["tanh", "asinh", "atanh", "abs", "neg"] {
        line(&format!("def dx[7] = map {function}(k * x[i0] - 0.8)")).check_tight();
    }
    for function in ["pow", "atan2", "div", "sub"] {
        line(&format!("def dx[7] = map {function}(x[i0] * k, x[6 - i0] + t) * 1.5")).check_tight();
    }
    line("def dx[7] = map acosh(1.0 + x[i0]) + fma(x[i0], x[i0 + 1], k * x[i0 - 1])").check_tight();
    line("def dx[7] = map max(x[i0], x[i0 + 1]) * min(k * x[i0], x[2]) + floor(3.0 * x[i0]) * sign(x[0])").check();
}

#[test]
fn subscripts_that_shift_wrap_clamp_mirror_and_stride() {
    for sub in [
        "i0 - 2",
        "6 - i0",
        "3",
        "mod(i0 + 3, 7)",
        "select(i0 < 1, i0 + 6, i0 - 1)",
        "min(i0 + 2, 6)",
        "max(i0 - 1, 0)",
        "abs(i0 - 2)",
        "2 * i0 - 1",
        "8 - 3 * i0",
        "i0 / 2",
        "mod(i0 * i0, 7)",
        "i0 + int(p[0])",
    ] {
        line(&format!("def y[7] = map sin(x[i0]) * k\ndef dx[7] = map x[i0] * exp(y[{sub}])")).check_tight();
    }
}

#[test]
fn permutations_broadcasts_diagonals_and_reshapes() {
    for read in ["x[i1, i0]", "y[i1]", "y[i0]", "x[i1, i1]", "x[4 - i0, 2]", "flat[i0 + 5 * i1]", "flat[i0 + i1]"] {
        let flat = "def flat[20] = map exp(x[mod(i0, 5), i0 / 5])";
        plane(&format!("{flat}\ndef dx[5, 4] = map x[i0, i1] * cos(1.0 + {read})\ndef dy[4] = map x[0, i0]"))
            .check_tight();
    }
}

#[test]
fn regions() {
    line("def dx[7] = map select(i0 < 2, x[0] * x[1], select(i0 == 6, k, x[i0 + 1] / x[i0 - 1]))").check_tight();
}

#[test]
fn folds_of_every_kind() {
    for op in ["add", "mul", "min", "max", "last"] {
        for loops in ["i1 in 0..7", "i1 in i0..7", "i1 in 0..7 if i1 != i0", "i1 in 0..2, i2 in i1..4", "i1 in 2..5"] {
            let mut subject = line(&format!("def dx[7] = map sin(fold {op}({loops}: k * x[i1] + 0.1 * x[i0]))"));
            if matches!(op, "min" | "max") { subject.check() } else { subject.check_tight() }
        }
    }
    line("def dx[7] = map fold add(i1 in 0..7 if x[i1] < x[i0]: x[i1] * x[i0])").check();
    line("def dx[7] = map fold add(i1 in -1..2: p[i1 + 1] * sin(x[mod(i0 + i1, 7)]))").check_tight();
    line("def dx[7] = map fold add(i1 in 0..i0 + 1: x[i1] * x[i0 - i1])").check_tight();
    line("def dx[7] = map fold add(i1 in 0..7: exp(x[i1] - fold max(i2 in 0..7: x[i2] * x[i0])))").check();
    line("def dx[7] = map fold add(i1 in 0..int(4.0 * x[i0]): x[i1] * x[i0])").check();
}

#[test]
fn a_fold_that_hides_an_axis() {
    line("def dx[7] = map sin(x[i0]) * fold add(i0 in 0..7: sin(x[i0]))").check_tight();
}

#[test]
fn ragged_rows_from_a_table_or_from_parameters() {
    let rows = "def ends[8] = data int [0, 2, 2, 5, 6, 6, 9, 10]\ndef to[10] = data int [1, 3, 0, 0, 6, 2, 5, 4, 1, 6]";
    line(&format!("{rows}\ndef dx[7] = map fold add(i1 in ends[i0]..ends[i0 + 1]: x[to[i1]] * x[i0])")).check_tight();
    let y = "def y[7] = map exp(x[i0])";
    for rows in ["i1 in int(p[i0])..int(3.0 * p[i0 + 1])", "i1 in 0..int(p[2]), i2 in 0..i1 + int(p[0])"] {
        line(&format!("{y}\ndef dx[7] = map fold add({rows}: y[i1] * x[i0])")).check_tight();
    }
    line("def dx[7] = map fold add(i1 in 0..int(p[2]), i2 in i1..int(2.0 * p[i1]): x[i1 + i2 + i0])").check_tight();
}

#[test]
fn ragged_rows_with_more_terms_than_one_pass_holds() {
    let body = "def dx[40] = map fold add(i1 in 0..int(40.0 * p[3]): sin(x[i1] * x[i0]))";
    Subject::new(&[("x", &[40])], body).check_tight();
}

#[test]
fn sweeps() {
    for sweep in [
        "up 0: x[i0] + prior f64[i0 - 1]",
        "down 0: sin(x[i0] + k * prior f64[i0 + 1])",
        "up 0: select(i0 < 2, x[i0], prior f64[i0 - 1] / (prior f64[i0 - 2] + x[i0]))",
        "up 0: x[i0] + 0.3 * fold add(i1 in 0..7: sin(prior f64[i1]))",
        "up 0: x[i0] * cos(prior f64[i0 / 2])",
        "up 0: x[i0] * cos(prior f64[0])",
        "down 0: x[i0] * cos(prior f64[i0 + int(p[2])])",
    ] {
        line(&format!("def y[7] = sweep {sweep}\ndef dx[7] = map y[6 - i0] * x[i0]")).check_tight();
        line(&format!("def dx[7] = sweep {sweep}")).check_tight();
    }
    line("def dx[7] = sweep up 0: x[i0] + sin(prior f64[int(3.0 * x[i0])])").check();
    line("def dx[7] = sweep up 0: max(x[i0], 0.9 * prior f64[i0 - 1])").check();
    let columns = "def a[5, 4] = sweep up 1: x[i0, i1] / (y[i1] + prior f64[i0, i1 - 1])
        def dx[5, 4] = sweep down 1: a[i0, i1] + a[i0, i1] * prior f64[i0, i1 + 1]
        def dy[4] = map a[i0, 3]";
    plane(columns).check_tight();
}

#[test]
fn packs() {
    let pack = "def y[2, 2] = pack [x[0] * x[1], k, sin(x[6]), fold add(i0 in 2..4: x[i0] * p[1])]";
    line(&format!("{pack}\ndef dx[7] = map y[mod(i0, 2), i0 / 4] * y[0, 1]")).check_tight();
    line("def dx[7] = pack [x[1], x[0] * x[2], 0.0, x[3] * t, x[3], p[0] * x[5], p[1]]").check_tight();
    let few = "def dx[40] = map x[1] * x[5] * x[9] * x[20] * x[33] * x[i0]";
    Subject::new(&[("x", &[40])], few).check_tight();
}

#[test]
fn scatters() {
    for op in ["add", "mul", "min", "max", "last"] {
        let scatter =
            format!("scatter {op}(i0 in 0..7, i1 in 0..2 if i0 != 3: x[i0] * p[i1] to [mod(i0 * i0, 4) + i1])");
        line(&format!("def y[2] = {scatter}\ndef dx[7] = map y[mod(i0, 2)] * x[i0]")).check();
    }
    line("def dx[7] = scatter add(i0 in 0..7: sin(x[i0]) to [i0 * int(p[2]) - 3])").check_tight();
    line("def dx[7] = scatter add(i0 in 0..7: sin(x[i0]) to [int(4.0 * x[i0])])").check();
}

#[test]
fn a_subscript_that_follows_the_state_reaches_its_range_and_no_more() {
    let mut subject = line("def dx[7] = map sin(x[i0 + select(x[i0] < 1.0, -1, 1)])");
    subject.check();
    assert_eq!(subject.rows().iter().map(Vec::len).collect::<Vec<_>>(), [2, 3, 3, 3, 3, 3, 2]);
}

#[test]
fn long_sums_into_one_parameter() {
    let body = "def dx[150] = map select(i0 > 2, sin(k * x[i0]), t) * p[2]
        def dy[35, 3] = map fold add(i2 in 1..3 if i0 != i1: p[1] * y[i0, i2]) / k";
    Subject::new(&[("x", &[150]), ("y", &[35, 3])], body).check();
}

#[test]
fn binary32() {
    let body = "def y[7] = sweep up 0: exp(f32(x[i0])) * f32(k) + sin(prior f32[i0 - 1])
        def dx[7] = map f64(fold add(i1 in 0..3: y[i0 + i1] / f32(x[i1])))";
    line(body).check_within(3e-3, 1e-5);
}

#[test]
fn extents_that_are_given_at_run_time() {
    let text = "tape 2 tile size n max 1000000
        port t f64[1] port u f64[3 * n + 6] port du f64[3 * n + 6]
        parameter k default [0.7] state x[n + 2, 3] at 0
        def k = input k def x[n + 2, 3] = argument u
        def y[n + 2, 3] = sweep up 1: sin(x[i0 - 1, i1]) * k + prior f64[i0, i1 - 1]
        def dx[n + 2, 3] = map y[min(i0 + 1, size(n) + 1), i1] * x[max(i0 - 1, 0), 2 - i1]
            + fold add(i2 in 0..i0: x[i2, 0]) + x[size(n) + 1 - i0, i1]
        entry rhs(t, u) -> (du) hot write dx to du";
    for n in [0, 1, 6] {
        Subject::from_text(text.into(), &[n]).check();
    }
}

#[test]
fn views_of_the_state_that_overlap() {
    let views = "def even[4] = argument u at 0 by [2]\ndef tail[3] = argument u at 4";
    line(&format!("{views}\ndef dx[7] = map even[i0] * tail[i0 - 1] + sin(x[i0])")).check();
}
