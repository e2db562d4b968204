//! Tiles and cells, from the flags to a C host.

use crate::{Folder, assert_has};

const CHANNEL: &str = include_str!("../../../examples/mpi/channel.esm");
const BOX: &str = r#"{"esm": "1.0.0", "metadata": {"name": "box"}, "models": {"M": {"variables": {
    "x": {"type": "unknown", "default": 8}, "k": {"type": "parameter", "default": 1},
    "s": {"type": "parameter", "default": 0}}, "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"},
    "rhs": {"op": "-", "args": ["s", {"op": "*", "args": ["k", "x"]}]}}]}}}"#;

fn channel() -> Folder {
    let folder = Folder::with(&["tiles.c", "cells.c", "sized_derivatives.c"]);
    folder.write("channel.esm", CHANNEL);
    folder
}

fn compile_and_run(host: &str, libraries: &str) -> String {
    format!("cc -std=c99 -Wall -Wextra -Werror {host}.c -I. -L. {libraries} -Wl,-rpath,. -o host && ./host")
}

#[test]
fn a_tile_across_a_seam_and_at_a_wall_has_the_bits_of_the_whole() {
    let folder = channel();
    let said = folder.run("esmc build channel.esm -o . --name tile --cut x --cut y --periodic x 2>&1");
    assert_has(&said, "halo of `Water.u`: 0 below and 1 above along `x`, 0 below and 0 above along `y`");
    let manifest: serde_json::Value = serde_json::from_str(&folder.read("tile.json")).unwrap();
    assert_eq!(manifest["halos"]["Water.v"], serde_json::json!([[0, 0], [0, 1]]));
    assert_eq!(manifest["cuts"][0], serde_json::json!({"sets": ["x"], "length": 96, "periodic": true}));
    folder.run("esmc build channel.esm -o . --name whole");
    let expected = "fault in `tile`: no tile has been set\n\
                    a tile has 1 or more of the cells 0 to 95 along cut 0, not 7 from 90\n\
                    1 1 1 1\n";
    assert_eq!(folder.run(&compile_and_run("tiles", "-ltile -lwhole")), expected);
}

#[test]
fn each_cell_has_its_own_state_and_inputs() {
    let folder = channel();
    folder.write("box.esm", BOX);
    folder.run("esmc build --cells box.esm -o . --per-cell k");
    assert_eq!(folder.run(&compile_and_run("cells", "-lbox")), "3 92 84 76\n1 92\n");
}

#[test]
fn a_host_assembles_the_derivatives_of_tiles_and_of_cells() {
    let folder = channel();
    folder.write("box.esm", BOX);
    folder.run("esmc build box.esm -o . --derivatives --cells --per-cell k");
    folder.run("esmc build channel.esm -o . --derivatives --name tile --cut x --cut y --periodic x 2>&1");
    folder.run("esmc build channel.esm -o . --derivatives --name whole");
    let expected = "3 entries: -1 -2 -3, gradient -8 -80 -800, shared 111\n\
                    the Jacobian's pattern has changed since its nonzeros were counted; count them again\n\
                    1 entry: -1\n\
                    tiles agree: 1 1 1 1\n";
    assert_eq!(folder.run(&compile_and_run("sized_derivatives", "-lbox -ltile -lwhole -lm")), expected);
    for module in ["box.f90", "tile.f90"] {
        assert_has(&folder.read(module), "_jacobian_pattern(");
    }
}

#[test]
fn wrong_flags_and_narrow_halos_are_refused() {
    let folder = channel();
    let cases = [
        (1, "--cut y --halo 0", "from 1 cell away along `y`, and the halo is 0"),
        (1, "--cut x", "add `--periodic x`"),
        (1, "--cut z", "no state or input has cells along `z`"),
        (1, "--cut x,y", "give each direction a `--cut` of its own"),
        (1, "--cut y --cut y", "`y` is named twice"),
        (1, "--cut y --periodic x", "`x` is said to be periodic, but it is not cut"),
        (1, "--cut y --halo 4000000000", "a halo cannot be 4000000000 cells wide"),
        (1, "--cells=x,y", "cells must be independent"),
        (1, "--cells --per-cell G", "`G`"),
        (2, "--halo 1", "--cut"),
        (2, "--cut x --cells", "cannot be used with"),
    ];
    for (status, flags, message) in cases {
        assert_has(&folder.fails(status, &format!("esmc build channel.esm -o out {flags}")), message);
    }
}
