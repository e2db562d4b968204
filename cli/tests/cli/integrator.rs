//! `--integrator`, from the flag to a C host.

use crate::{Folder, assert_has};

const DECAY: &str = r#"{"esm": "1.0.0", "metadata": {"name": "box"}, "models": {"M": {"variables": {
    "x": {"type": "unknown", "default": 8}, "k": {"type": "parameter", "default": 1}},
    "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": {"op": "*", "args": [-1, "k", "x"]}}]}}}"#;

#[test]
fn a_host_integrates_cells_and_learns_which_failed() {
    let folder = Folder::with(&["integrator.c"]);
    folder.write("box.esm", DECAY);
    folder.run("esmc build box.esm -o . --cells --per-cell k --integrator");
    let said = folder.run("cc -Wall -Wextra -Werror integrator.c -I. -L. -lbox -lm -Wl,-rpath,. -o host && ./host");
    assert_has(&said, "cell [2]");
    assert_has(&said, "not finite");
    let manifest: serde_json::Value = serde_json::from_str(&folder.read("box.json")).unwrap();
    assert_eq!(manifest["integrator"], true);
}

#[test]
fn with_derivatives_a_host_has_the_adjoint_unless_the_state_decides_a_jump() {
    let rate = r#"{"op": "-", "args": [{"op": "*", "args": [-1, "k", "x", "x"]},
        {"op": "*", "args": [{"op": ">", "args": ["t", "start"]}, "loss", "x"]}]}"#;
    let parameters =
        r#""start": {"type": "parameter", "default": 0.5}, "loss": {"type": "parameter", "default": 0}, "k":"#;
    let document = DECAY.replace(r#"{"op": "*", "args": [-1, "k", "x"]}"#, rate).replace(r#""k":"#, parameters);
    let folder = Folder::with(&["adjoint.c"]);
    let host = "esmc build box.esm -o . --cells --per-cell k --integrator --derivatives \
        && cc -Wall -Wextra -Werror adjoint.c -I. -L. -lbox -lm -Wl,-rpath,. -o host && ./host";
    folder.write("box.esm", &document);
    folder.run(host);
    folder.write("box.esm", document.replace(r#"["t", "start"]"#, r#"["x", "start"]"#));
    assert_has(&folder.fails(1, host), "has no adjoint: `D(M.x)` jumps at a time that the state decides");
}

#[test]
fn events_tiles_and_neighbours_are_refused_by_name() {
    let folder = Folder::with(&[]);
    folder.write("smog.esm", include_str!("../../../examples/integration/smog.esm"));
    folder.write("channel.esm", include_str!("../../../examples/mpi/channel.esm"));
    let cases = [
        ("smog.esm", "traffic"),
        ("channel.esm --cut y", "tile"),
        ("channel.esm --cells=x,y", "cells must be independent"),
    ];
    for (arguments, message) in cases {
        assert_has(&folder.fails(1, &format!("esmc build {arguments} --integrator -o out")), message);
    }
}
