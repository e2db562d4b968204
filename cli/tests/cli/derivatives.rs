//! `eval --jacobian`, and libraries built with `--derivatives`.

use crate::{Folder, assert_has};
use serde_json::{Value, json};

#[test]
fn eval_prints_the_same_jacobian_on_every_backend() {
    let folder = Folder::with(&["pull.esm"]);
    folder.write("at.json", r#"[{"t": 5, "u": {"M.x": [1, 2, 4]}}]"#);
    let expected = json!({
        "offsets": {"M.x": 0, "M.y": 3},
        "row_start": [0, 2, 4, 6, 7],
        "columns": [0, 3, 1, 3, 2, 3, 1],
        "values": [1.5, 0.5, 1.5, 1.0, 1.5, 2.0, 5.0],
    });
    let eval = "esmc eval pull.esm --at at.json --set pick=2 --jacobian";
    for backend in ["interp", "jit", "llvm"] {
        let answer: Value = serde_json::from_str(&folder.run(&format!("{eval} --json --backend {backend}"))).unwrap();
        assert_eq!(answer[0]["jacobian"], expected, "{backend}");
    }
    assert_has(&folder.run(eval), "  d D(M.x)[3] / d M.y = 2.0\n  d D(M.y) / d M.x[2] = 5.0\n");
}

#[test]
fn c_and_fortran_hosts_get_every_derivative() {
    let folder = Folder::with(&["pull.esm", "derivatives.c", "derivatives.f90"]);
    let link = "-Wall -Wextra -pedantic -Werror -Iout -Lout -Wl,-rpath,out -lpull";
    let printed = folder.run(&format!(
        "esmc build pull.esm --derivatives -o out
         cc -std=c99 derivatives.c {link} -o c; ./c
         gfortran -std=f2008 out/pull.f90 derivatives.f90 {link} -o fortran; ./fortran"
    ));
    assert_eq!(printed, " 0 3 1 3 2 3 0 1.5 0.5 1.5 1.0 1.5 2.0 5.0 21.0\n");
    assert!(!folder.run("esmc build pull.esm -o out; cat out/pull.h").contains("jacobian"));
}
