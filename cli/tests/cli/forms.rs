//! The ways out through MLIR and StableHLO.

use crate::{Folder, assert_has};

#[test]
fn stablehlo_has_derivatives_on_request() {
    let folder = Folder::with(&["probe.esm"]);
    let functions =
        |options| folder.run(&format!("esmc emit stablehlo probe.esm {options} | grep -o 'public @[a-z_]*' | xargs"));
    assert_eq!(functions("").replace("public ", ""), "@main @rhs @rhs_with_tables @tables @initial @defaults\n");
    assert_has(&functions("--derivatives"), "@jvp public @jvp_with_tables public @vjp");
}

#[cfg(feature = "mlir")]
#[test]
fn mlir_is_accepted_by_its_tools_and_gives_the_same_numbers() {
    let folder = Folder::with(&["probe.esm"]);
    assert_has(&folder.run("esmc emit mlir probe.esm -D N=64 | mlir-opt-22 --mlir-print-debuginfo"), "loc(\"D(M.x)\")");
    let eval = |backend| folder.run(&format!("esmc eval probe.esm -D N=37 --set wind=0.3 --json --backend {backend}"));
    assert_eq!(eval("mlir"), eval("interp"));
    folder.run("esmc build probe.esm -o out --backend mlir && test -s out/libprobe.so");
}

#[cfg(not(feature = "mlir"))]
#[test]
fn a_build_without_mlir_says_how_to_get_it() {
    let folder = Folder::with(&["probe.esm"]);
    for command in ["emit mlir probe.esm", "eval probe.esm --backend mlir", "build probe.esm -o out --backend mlir"] {
        assert_has(&folder.fails(1, &format!("esmc {command}")), "--features mlir");
    }
}
