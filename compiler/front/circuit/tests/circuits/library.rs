//! The C interface, from C.

use crate::functions::example::snowpack_circuit;
use esmc::BuildOptions;
use esmc::circuit::Circuit;
use std::process::Command;

#[test]
fn c_programs_run_the_example() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = BuildOptions::default();
    options.name = Some("snowpack".into());
    options.derivatives = true;
    let circuit = Circuit::from_bytes(&snowpack_circuit().export("snowpack")).unwrap();
    circuit.build(&folder, &options).unwrap();
    let run = |source: &str| {
        let program = folder.path().join("host");
        let folder = folder.path().display();
        let flags = [format!("-I{folder}"), format!("-L{folder}"), format!("-Wl,-rpath,{folder}"), "-lsnowpack".into()];
        let mut compiler = Command::new("cc");
        compiler.args(["-std=c99", "-Wall", "-Wextra", "-Werror", source, "-o"]).arg(&program).args(flags);
        assert!(compiler.status().unwrap().success());
        let output = Command::new(program).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(run("tests/circuits/host.c"), "");
    assert_eq!(run("../../../examples/circuit/host.c"), include_str!("../../../../../examples/circuit/expected.txt"));

    options.fast_math = true;
    assert!(circuit.build(&folder, &options).unwrap_err().to_string().contains("cannot use fast math"));
}
