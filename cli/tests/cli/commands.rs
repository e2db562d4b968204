//! `check`, `eval`, `emit` and `report`, and what all commands share.

use crate::{Folder, assert_has};

#[test]
fn every_command_has_an_example_and_wrong_usage_is_status_2() {
    let folder = Folder::with(&[]);
    let help = folder.run("esmc --help");
    let listed =
        help.lines().skip_while(|&line| line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|&name| name != "help").collect();
    assert!(commands.contains(&"build"));
    for command in commands {
        assert_has(&folder.run(&format!("esmc {command} --help")), &format!("\n  esmc {command} "));
    }
    for wrong in
        ["", "build a.esm", "eval a.esm --threads 0", "check a.esm -D N=1.5", "eval a.esm --set k", "emit x a.esm"]
    {
        folder.fails(2, &format!("esmc {wrong}"));
    }
    assert_has(&folder.fails(1, "esmc check missing.esm"), "missing.esm");
}

#[test]
fn eval_prints_the_same_text_on_every_backend() {
    let folder = Folder::with(&["probe.esm"]);
    folder.write("points.json", r#"[{"t": 0.5, "u": {"M.x": [0.1, 2, 1.7e308]}}, {"u": {"pick": 3}}]"#);
    let expected = r#"[{"t": 0.5, "du": {"M.pick": [10.0], "M.x": [0.95,-0.8999999999999999,null]}},
 {"t": 0.0, "du": {"M.pick": [15.0], "M.x": [0.5,1.0,0.5]}}]
"#;
    for backend in ["interp", "jit", "llvm --threads 2"] {
        let eval = format!("esmc eval probe.esm --backend {backend} --set wind=1");
        assert_eq!(folder.run(&format!("{eval} --at points.json --json")), expected);
        assert_has(&folder.fails(1, &format!("{eval} --set pick=9")), "fault in `D(M.pick)`");
    }
}

#[test]
fn eval_takes_settings_and_shows_cells_or_a_summary() {
    let folder = Folder::with(&["probe.esm"]);
    folder.write("x.json", "[4, 8]");
    let eval = "esmc eval probe.esm -D N=2 --set wind=0 --set M.k=2";
    let cells =
        "t = 0.0\n  D(M.pick) = 5.0\n  D(M.x)[1] = -8.0\n  D(M.x)[2] = -28.0\n  M.loss[1] = 8.0\n  M.loss[2] = 32.0\n";
    assert_eq!(folder.run(&format!("{eval} --set x=4,8 --observe loss")), cells);
    assert_has(&folder.run(&format!("{eval} --set x=@x.json --summary")), "D(M.x): min -28.0, max -8.0, mean -18.0");
    assert_has(&folder.fails(1, &format!("{eval} --set x=1,2,3")), "`M.x` has the shape [2], not [3]");
    assert_has(&folder.fails(1, &format!("{eval} --set wint=1")), "did you mean `wind`?");
    assert_has(&folder.fails(1, "esmc eval probe.esm"), "`M.wind`");
}

#[test]
fn a_state_without_a_default_must_come_from_the_point() {
    let folder = Folder::with(&["probe.esm"]);
    folder.write("probe.esm", folder.read("probe.esm").replace(r#", "default": 2}"#, "}"));
    let eval = "esmc eval probe.esm --set wind=0 --json --at /dev/stdin <<<";
    assert_has(&folder.run(&format!(r#"{eval} '[{{"u": {{"pick": [1]}}}}]'"#)), r#""M.pick": [5.0]"#);
    for (points, message) in [
        ("[{}]", "no initial value for `M.pick`"),
        ("[{]", "line 1 column 3"),
        ("[1]", "a point is an object"),
        (r#"[{"time": 1}]"#, "no `time`"),
        (r#"[{}, {"u": {"x": [1]}}]"#, "in point 2"),
        (r#"[{"u": {"x": [[1], 2, 3]}}]"#, "not a flat array"),
        (r#"[{"u": {"pick": 1, "M.pick": 2}}]"#, "already given"),
    ] {
        assert_has(&folder.fails(1, &format!("{eval} '{points}'")), message);
    }
}

#[test]
fn an_initial_condition_follows_its_own_point_only() {
    let folder = Folder::with(&[]);
    folder.write(
        "start.esm",
        r#"{"esm": "2.5.0", "metadata": {"name": "start"}, "models": {"M": {
            "variables": {"x": {"type": "unknown", "default": 1}, "y": {"type": "unknown"}},
            "equations": [
                {"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": 0},
                {"lhs": {"op": "D", "args": ["y"], "wrt": "t"}, "rhs": "y"},
                {"lhs": {"op": "ic", "args": ["y"]}, "rhs": {"op": "*", "args": [10, {"op": "ic", "args": ["x"]}]}}]}}}"#,
    );
    folder.write("points.json", r#"[{"u": {"x": 5}}, {}]"#);
    assert_eq!(folder.run("esmc eval start.esm --at points.json | grep M.y"), "  D(M.y) = 50.0\n  D(M.y) = 10.0\n");
}

#[test]
fn check_emit_and_report_describe_the_model() {
    let folder = Folder::with(&["probe.esm"]);
    assert_eq!(folder.run("esmc check probe.esm"), "probe.esm: ok (2 states, 2 inputs, 1 observed value)\n");
    for (form, part) in
        [("tape", "entry rhs"), ("loops", "D(M.x)"), ("clif", "fmul"), ("llvm", "<4 x double>"), ("asm", "ymm")]
    {
        assert_has(
            &folder.run(&format!("esmc emit {form} probe.esm -D N=4 --target x86_64-linux-gnu --cpu x86-64-v3")),
            part,
        );
    }
    let report = folder.run("esmc report probe.esm");
    ["M.loss", "slab", "\nschedule "].into_iter().for_each(|part| assert_has(&report, part));
}

#[test]
fn a_closed_pipe_is_no_failure_but_a_full_disk_is() {
    let folder = Folder::with(&["probe.esm"]);
    let eval = "esmc eval probe.esm -D N=20000 --set wind=0";
    assert_eq!(folder.run(&format!("{eval} | head -1")), "t = 0.0\n");
    assert_has(&folder.fails(1, &format!("{eval} > /dev/full")), "cannot write to standard output");
}
