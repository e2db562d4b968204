//! The commands on a circuit, and `esmc verify`. `snowpack.hwc` is what `examples/circuit` exports.

use crate::{Folder, assert_has};

fn snowpack() -> Folder {
    let folder = Folder::with(&["snowpack.hwc"]);
    folder.write("days.csv", "\u{feff}depth;celsius;rain;rate\r\n120;-5;12;3\r\n\r\n80;4,5;2;3\r\n");
    folder
}

#[test]
fn a_circuit_goes_through_every_command() {
    let folder = snowpack();
    assert_has(&folder.run("esmc check snowpack.hwc"), "4 inputs, 2 outputs");
    for backend in ["interp", "jit", "llvm"] {
        let rows = folder.run(&format!("esmc eval snowpack.hwc --records days.csv --backend {backend}"));
        assert_eq!(rows, "132,0\n66.5,15.5\n");
    }
    folder.write("weights.csv", "weight\n1\n2\n");
    let gradient =
        "esmc eval snowpack.hwc --records days.csv --gradient 1 --weights weights.csv --bits straight-through";
    assert_eq!(folder.run(gradient), "0,6,2,9\n");
    assert_has(&folder.run("esmc emit tape snowpack.hwc"), "entry run(inputs)");
    assert_has(&folder.run("esmc report snowpack.hwc"), "lanes");
    folder.run("cp snowpack.hwc snow.bin && esmc build snow.bin -o out && cd out && gfortran -c snow.f90");
    assert_has(&folder.read("out/snow.h"), "int snow_run(");
    assert_has(&folder.run("esmc verify snowpack.hwc --threads 2"), "ok (jit and llvm match interp on 1003 records)");
}

#[test]
fn a_refusal_names_the_file_and_the_cause() {
    let folder = snowpack();
    folder.write("hot.csv", "1,2,3,4\n\n1,45,3,4\n");
    assert_has(&folder.fails(1, "esmc eval snowpack.hwc --records hot.csv"), "hot.csv, line 3: record 1, cell 1");
    assert_has(&folder.fails(1, "head -c 900 snowpack.hwc > cut.hwc; esmc check cut.hwc"), "cut.hwc: truncated");
    assert_has(&folder.fails(1, "esmc eval snowpack.hwc"), "--records");
    assert_has(&folder.fails(1, "esmc check snowpack.hwc -D NX=3"), "apply to models");
    assert_has(&folder.fails(1, "esmc run snowpack.hwc"), "is a circuit");
    assert_has(&folder.fails(1, "esmc test snowpack.hwc 1>&2"), "is a circuit");
    assert_has(&folder.fails(2, "esmc eval snowpack.hwc --records days.csv --set x=1"), "cannot be used with");
}

/// `D(x) = x * k + c / 3`, whose last bit fast math changes.
const THIRDS: &str = r#"{"esm": "1.0.0", "metadata": {"name": "thirds"}, "models": {"M": {
    "variables": {"x": {"type": "unknown", "default": 1}, "k": {"type": "parameter", "default": -0.3},
                  "c": {"type": "parameter"}},
    "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"},
                   "rhs": {"op": "+", "args": [{"op": "*", "args": ["x", "k"]}, {"op": "/", "args": ["c", 3]}]}}]}}}"#;

#[test]
fn verify_finds_a_mismatch_and_its_commands_replay_it() {
    let folder = Folder::with(&[]);
    folder.write("thirds.esm", THIRDS);
    assert_has(&folder.run("esmc verify thirds.esm"), "ok (jit and llvm match interp on 12 points)");

    let report = folder.expect(1, "TMPDIR=$PWD esmc verify thirds.esm --backend jit --fast-math --cases 50").stdout;
    let report = String::from_utf8(report).unwrap();
    let replays = report.lines().filter(|line| line.starts_with("  esmc eval")).map(|command| folder.run(command));
    let values: Vec<_> = replays.map(|table| table.trim_end().rsplit(' ').next().unwrap().to_owned()).collect();
    assert_ne!(values[0], values[1]);
    assert_has(&report, &format!("D(M.x): cell 1 is {} from interp, {} from jit", values[0], values[1]));
}
