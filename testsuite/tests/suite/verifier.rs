//! Each rule of the verifier refuses something.

use esmc_tape::{BinaryOp, Def, Tape};

const PORTS: &str = "tape 2 x  size n max 9  port u f64[4]  port du f64[4]  def x[4] = argument u\n";

#[test]
fn each_broken_rule_is_named() {
    let cases = [
        ("def a = map x", "an array of rank 1 has 0 subscripts"),
        ("def a[4] = map x[1.0]", "a subscript must be Int, not F64"),
        ("def a[4] = map shl(i0, 64)", "`shl` needs 0 to 63"),
        ("def a[4, 4] = map fold add(i0 in 0..3: x[i1])", "the fold over i0 uses an index above its own"),
        ("def a[4] = map fold add(i0 in 0..i0: 1)", "a bound of i0 uses a later index"),
        ("def a[4] = map x[i0{0, 2}]", "v1 of `a`: i0 runs from 0 to 3, not from 0 to 2"),
        ("def a[9] = map x[i0{0, 8, n}]", "i0 does not follow the size that it names"),
        ("def a[2] = pack [x[i0], 1.0]", "i0 is not bound"),
        ("def a = map guard(x[0] < 1.0, big, 1.0) fault 0", "a guard is left inside the statement"),
        ("def a = map true", "a condition cannot be stored"),
        ("def a[4] = argument u at 1", "a view reaches outside `u`"),
        ("def a[n] = argument u", "a view reaches outside `u`"),
        ("def a[5] = routine matches [1] [x, x]", "the routine's result has a number of cells"),
        ("def a[4] = map prior f64[i0 - 1]", "only a sweep has prior cells"),
        ("def a[4, 4] = sweep up 0: prior f64[i0 - 1, i1 - 1]", "a prior cell lies off the sweep's axis"),
        ("def a[4] = sweep up 0: f64(prior f32[i0 - 1])", "a prior cell is F64, not F32"),
        ("def a[4] = sweep up 0: fold add(i0 in 0..4: prior f64[i0])", "a fold of prior cells shadows an axis"),
        ("def a = map 1.0 fault 1.0", "a fault must be Int, not F64"),
        ("entry f(u) -> (du)", "the call `f`: its outputs do not have as many cells as `du`"),
        ("entry f(u) -> (du) write x to du by [0]", "it writes element 0 of `du` twice"),
        ("def a[4] = map i0  entry f() -> (du) write a to du", "`du` holds F64, not Int"),
        ("entry f() -> (du) write x to du", "it reads `u`, which it is not given"),
        ("observed y[4] = x", "an observed value: it reads `u`, which it is not given"),
        ("entry f(u) -> () status x", "a status is not a scalar integer"),
        ("site 0 a[4] causes [c]  site 3 b causes [c]", "the fault site of `b` is malformed or out of order"),
        ("parameter p[3] default [1, 2]", "the default of `p` does not fit"),
    ];
    for (text, message) in cases {
        let error = format!("{PORTS}{text}").parse::<Tape>().expect_err(text).message;
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn the_pass_is_blamed() {
    let mut tape: Tape = PORTS.parse().unwrap();
    let x = tape.values().next().unwrap();
    let zero = tape.int(0);
    let rule = tape.rule("M.y", "");
    let cell = tape.read(x, &[zero]);
    let mixed = tape.binary(BinaryOp::Mul, cell, zero);
    tape.define(rule, &[], Def::Map(mixed));
    let message = "the tape is invalid after `lower`: v1 of `M.y`: `mul` does not take F64 and Int";
    assert_eq!(tape.verify("lower").unwrap_err().to_string(), message);
}
