//! `--units` and `ESMC_UNITS`.

use crate::{Folder, assert_has};

/// 500 m + 2 km, with a test that expects the numbers to be added as they stand.
const MIXED: &str = r#"{"esm": "1.3.0", "metadata": {"name": "mixed"}, "models": {"M": {
    "variables": {
        "u": {"type": "unknown", "default": 0},
        "a": {"type": "parameter", "units": "m", "default": 500},
        "b": {"type": "parameter", "units": "km", "default": 2}},
    "equations": [{"lhs": {"op": "D", "args": ["u"], "wrt": "t"}, "rhs": {"op": "+", "args": ["a", "b"]}}],
    "tests": [{"id": "sum", "time_span": {"start": 0, "end": 1},
        "assertions": [{"variable": "u", "time": 1, "expected": 502}]}]}}}"#;

#[test]
fn every_command_refuses_mixed_units_and_warns_on_request() {
    let folder = Folder::with(&[]);
    folder.write("mixed.esm", MIXED);
    for command in ["check", "eval", "run --span 1", "test", "emit tape", "report", "verify", "build -o out"] {
        let command = format!("esmc {command} mixed.esm");
        assert_has(&folder.fails(1, &format!("{command} > /dev/null")), "error[unit_inconsistency]");
        assert_has(&folder.run(&format!("{command} --units warn 2>&1")), "warning[unit_inconsistency]");
    }
    assert_has(&folder.run("ESMC_UNITS=warn esmc eval mixed.esm"), "502");
    folder.fails(1, "ESMC_UNITS=warn esmc eval mixed.esm --units error");
    folder.fails(2, "ESMC_UNITS=maybe esmc eval mixed.esm");
}

#[test]
fn the_environment_does_not_stop_a_circuit() {
    assert_has(&Folder::with(&["snowpack.hwc"]).run("ESMC_UNITS=warn esmc check snowpack.hwc"), "ok");
}

#[test]
fn only_check_warns_of_a_number_that_hides_a_unit() {
    let folder = Folder::with(&[]);
    folder.write("bare.esm", MIXED.replace(r#"["a", "b"]"#, r#"["a", 2]"#));
    assert_has(&folder.run("esmc check bare.esm 2>&1"), "warning[units_dimensionless_literal_mismatch]");
    assert_eq!(folder.run("esmc eval bare.esm 2>&1 > /dev/null"), "");
}
