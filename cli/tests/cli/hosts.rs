//! A library as the guest of a host that has its own floating-point mode, processes, headers and libraries.

use crate::{Folder, assert_has};
use serde_json::{Value, json};

fn op(name: &str, args: Value) -> Value {
    json!({"op": name, "args": args})
}

fn rate(name: &str, rhs: Value) -> Value {
    json!({"lhs": {"op": "D", "args": [name], "wrt": "t"}, "rhs": rhs})
}

/// Two crossings, a schedule from the time 0, a sweep whose Jacobian has 0 times infinity, and work for several threads.
fn guest() -> Value {
    let along_z =
        |body| json!({"op": "faq", "args": [], "output_idx": ["k"], "ranges": {"k": {"from": "z"}}, "expr": body});
    let root = op("sqrt", json!([op("index", json!(["u", "k"]))]));
    let below = op("index", json!(["s", op("-", json!(["k", 1]))]));
    let sweep = along_z(op("ifelse", json!([op("==", json!(["k", 1])), root, op("+", json!([below, root]))])));
    let crossing = |name: &str, level| json!({"conditions": [op("-", json!([name, level]))], "affects": [{"lhs": name, "rhs": 0}]});
    let model = json!({
        "variables": {
            "a": {"type": "unknown", "default": 1},
            "b": {"type": "unknown", "default": 2},
            "s": {"type": "unknown", "shape": ["z"]},
            "u": {"type": "unknown", "shape": ["z"], "default": 0},
            "w": {"type": "unknown", "shape": ["x"], "default": 1},
        },
        "equations": [
            rate("a", json!(1)),
            rate("b", json!(1)),
            {"lhs": "s", "rhs": sweep},
            rate("u", op("*", json!(["u", "s"]))),
            rate("w", op("exp", json!(["w"]))),
        ],
        "continuous_events": [crossing("b", 7), crossing("a", 9)],
        "discrete_events": [{"trigger": {"type": "preset_times", "times": [0, 0.1]}, "affects": [{"lhs": "a", "rhs": 5}]}],
    });
    let sets = json!({"z": {"kind": "interval", "size": 4}, "x": {"kind": "interval", "size": 200_000}});
    json!({"esm": "2.5.0", "metadata": {"name": "guest"}, "index_sets": sets, "models": {"M": model}})
}

#[test]
fn a_library_is_the_same_in_any_mode_with_any_overlap_and_after_a_fork() {
    let folder = Folder::with(&["guest.c"]);
    folder.write("guest.esm", guest().to_string());
    folder.run(
        "esmc build guest.esm -o . --derivatives; cc -c guest.c
         cc -Ofast guest.o -L. -lguest -lm -pthread -Wl,-rpath,. && ./a.out",
    );
}

#[test]
fn a_library_hides_nothing_of_the_system() {
    let folder = Folder::with(&["probe.esm"]);
    folder.write(
        "host.c",
        "#include <math.h>\n#include <time.h>\n#include \"model_m.h\"\n#include \"model_time.h\"\n\
         int main(void) { return !model_m_create() || !model_time_create() || log(time(0)) < 1; }",
    );
    folder.run(
        "for name in m time; do cp probe.esm $name.esm; esmc build $name.esm -o out; done
         cc -Werror=implicit host.c -Iout -Lout -lmodel_m -lmodel_time -lm -Wl,-rpath,out && ./a.out",
    );
    assert_has(&folder.fails(1, "esmc build probe.esm -o out --name stdio"), "hide the system's `stdio.h`");
}

#[test]
fn the_fortran_module_compiles_under_any_word_that_it_uses_unless_that_is_refused() {
    let folder = Folder::with(&[]);
    folder.write("guest.esm", guest().to_string());
    folder.run(
        r"esmc build guest.esm -o . --derivatives
          for word in $(grep -v '^ *!' guest.f90 | grep -oE '[A-Za-z]\w*' | grep -v guest | sort -u); do
              sed s/guest/$word/g guest.f90 > renamed.f90
              gfortran -std=f2008 -fsyntax-only renamed.f90 2> /dev/null && continue
              test $word != len
              (esmc build guest.esm -o out --name $word 2>&1 || true) | grep 'cannot name a library'
          done",
    );
}
