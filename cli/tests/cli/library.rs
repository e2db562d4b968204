//! Libraries, called from C, C++ and Fortran.

use crate::{Folder, assert_has};
use serde_json::{Value, json};

const WARNINGS: &str = "-Wall -Wextra -pedantic -Werror";
const LINK: &str = "-Iout -Lout -Wl,-rpath,out -lprobe";
/// Valgrind does not know every instruction of the newest CPUs.
const VALGRIND_CPUS: &str = if cfg!(target_arch = "x86_64") { "x86-64,x86-64-v3" } else { "generic" };

#[test]
fn the_header_keeps_its_promises_in_c_and_cpp_and_under_valgrind() {
    let folder = Folder::with(&["probe.esm", "probe_host.h", "contract.c", "host.f90"]);
    let quiet = folder.expect(
        0,
        &format!(
            "esmc build probe.esm -o out 2>/dev/null
             cc -std=c99 {WARNINGS} contract.c {LINK} -o c; c++ -x c++ {WARNINGS} contract.c {LINK} -o cpp
             ./c && ./cpp"
        ),
    );
    assert_eq!((quiet.stdout, quiet.stderr), (vec![], vec![]));

    let symbols = folder.run("nm --dynamic --defined-only --format=just-symbols out/libprobe.so");
    let manifest: Value = serde_json::from_str(&folder.read("out/probe.json")).unwrap();
    let mut listed: Vec<&str> = manifest["functions"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    listed.sort_unstable();
    assert_eq!(symbols.lines().collect::<Vec<_>>(), listed);
    let needed = folder.run("objdump -p out/libprobe.so | awk '$1 == \"NEEDED\" { print $2 }'");
    assert!(
        needed.lines().all(|name| ["libc.", "libm.", "ld-linux"].iter().any(|ok| name.starts_with(ok))),
        "{needed}"
    );

    let fortran = format!("gfortran -std=f2008 {WARNINGS} out/probe.f90 host.f90 {LINK} -o fortran && ./fortran");
    assert_eq!(folder.run(&fortran), "the model has no parameter or forcing `gust`\nM.x 3  0.5  1.0  0.5\n");

    folder.run(&format!("esmc build probe.esm -o out --cpu {VALGRIND_CPUS}"));
    folder
        .run("valgrind -q --error-exitcode=9 --leak-check=full --errors-for-leak-kinds=all --show-leak-kinds=all ./c");
}

#[test]
fn threads_agree_sleep_when_idle_and_allocate_nothing() {
    let folder = Folder::with(&["probe.esm", "probe_host.h", "threads.c"]);
    folder.run(&format!("esmc build probe.esm -o out -D N=300007 && cc -O1 threads.c {LINK} -lm -pthread && ./a.out"));
}

/// A host of a grid and of cells with an integrator, as `a.out`.
fn sharing_host(flags: &str) -> Folder {
    let folder = Folder::with(&["probe.esm", "probe_host.h", "sharing.c"]);
    folder.write("box.esm", include_str!("../../../examples/cvode/robertson.esm"));
    folder.run(&format!(
        "esmc build probe.esm -o out -D N=200003 --derivatives {flags}
         esmc build box.esm -o out --cells --integrator --derivatives {flags}
         cc -O1 {WARNINGS} sharing.c {LINK} -lbox -pthread"
    ));
    folder
}

#[test]
fn threads_of_either_kind_share_kernels_and_lanes_and_change_no_bit() {
    sharing_host("").run("./a.out && ./a.out own");
}

#[test]
fn helgrind_finds_no_race_in_kernels_or_lanes() {
    // Without fair turns, the first thread would finish all the work.
    sharing_host(&format!("--cpu {VALGRIND_CPUS}"))
        .run("valgrind -q --tool=helgrind --fair-sched=yes --error-exitcode=9 ./a.out");
}

#[test]
fn without_memory_there_is_no_instance_and_no_abort() {
    let folder = Folder::with(&["probe.esm", "probe_host.h", "rate.c"]);
    let with_array = folder
        .read("probe.esm")
        .replace(r#""pick": {"#, r#""big": {"type": "parameter", "shape": ["cells"], "default": 1}, "pick": {"#);
    folder.write("probe.esm", with_array);
    folder.run(&format!("esmc build probe.esm -o out -D N=100000000 && cc rate.c {LINK}"));
    assert_has(&folder.run("ulimit -v 300000 && ./a.out"), "no memory");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_library_picks_its_kernels_by_the_cpu_or_says_what_it_lacks() {
    let folder = Folder::with(&["probe.esm", "probe_host.h", "rate.c"]);
    folder.run(&format!("esmc build probe.esm -o out -D N=99 --cpu x86-64-v3,x86-64-v2,x86-64-v4 && cc rate.c {LINK}"));
    assert_eq!(folder.run("./a.out && qemu-x86_64 -cpu Nehalem a.out"), "-145.5\n-145.5\n");
    assert_has(&folder.run("qemu-x86_64 -cpu core2duo a.out"), "this CPU lacks the sse4.1 instructions");
    assert_has(&folder.fails(1, "esmc build probe.esm -o out --cpu x86-65"), "x86-64-v2");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn another_target_gets_an_object_unless_its_runtime_is_given() {
    let folder = Folder::with(&["probe.esm"]);
    let build = "esmc build probe.esm -o out --target aarch64-unknown-linux-gnu";
    let object = folder.run(&format!("{build} && readelf --file-header --symbols out/probe.o"));
    ["AArch64", "probe_rhs", "UND esmc_call"].into_iter().for_each(|part| assert_has(&object, part));
    assert_has(&folder.fails(1, &format!("ar rc empty.a && {build} --runtime empty.a")), "esmc_create.");
}

#[test]
fn any_name_reaches_generated_code_only_as_harmless_text() {
    let folder = Folder::with(&[]);
    let name = "τ\"\\ */ NAME ??/ /* x";
    let equation = json!({"lhs": {"op": "D", "args": [name], "wrt": "t"}, "rhs": 1});
    let variables = json!({name: {"type": "unknown", "default": 1, "description": "/* ' !\n"}});
    let model = json!({"variables": variables, "equations": [equation]});
    folder.write(
        "a b/2-d $x.esm",
        json!({"esm": "1.3.0", "metadata": {"name": format!("{name}\n#error x")}, "models": {"M": model}}).to_string(),
    );
    let literal: String = name.bytes().map(|byte| format!("\\{byte:03o}")).collect();
    folder.write(
        "host.c",
        format!(
            "#include \"model_2_d__x.h\"\nint main(void) {{ return model_2_d__x_state_offset(\"{literal}\") != 0; }}\n"
        ),
    );
    folder.run(&format!(
        "esmc build 'a b/2-d $x.esm' -o 'a b/out'; gfortran -c 'a b'/out/*.f90
         cc -std=c99 {WARNINGS} host.c -I'a b/out' 'a b'/out/*.so; LD_LIBRARY_PATH='a b/out' ./a.out"
    ));
    for wrong in ["../up", "a b", "esmc", ""] {
        assert_has(
            &folder.fails(1, &format!("esmc build 'a b/2-d $x.esm' -o never --name '{wrong}'")),
            "cannot name a library",
        );
    }
    assert!(!folder.path("never").exists());
}

#[test]
fn the_longest_name_fits_fortran() {
    let folder = Folder::with(&["probe.esm"]);
    let name = "n".repeat(40);
    folder.run(&format!(
        "esmc build probe.esm -o out --derivatives --name {name}; gfortran -std=f2008 {WARNINGS} -c out/*.f90"
    ));
}
