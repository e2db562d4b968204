//! The files that `esmc build` writes, and the tools that read them.

use crate::{Folder, assert_has};
use serde_json::{Value, json};

#[test]
fn the_same_input_gives_the_same_bytes_and_they_work_anywhere() {
    let folder = Folder::with(&["probe.esm", "probe_host.h", "rate.c", "host.f90"]);
    folder.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(hosts Fortran)\nfind_package(probe REQUIRED)\n\
         add_executable(host host.f90)\ntarget_link_libraries(host probe::fortran)\n",
    );
    for (kind, flag) in [("shared", ""), ("static", "--static")] {
        let said = folder.run(&format!(
            "esmc build probe.esm -o first {flag}
             mkdir -p far; cp probe.esm far; (cd /; esmc build \"$OLDPWD/far/probe.esm\" -o \"$OLDPWD/second\" {flag})
             diff -r first second; rm -r first; mv second {kind}
             cc rate.c $(PKG_CONFIG_PATH=$PWD/{kind} pkg-config --cflags --libs probe); ./a.out
             cmake -B build -Uprobe_DIR -DCMAKE_PREFIX_PATH=$PWD/{kind} >&2; cmake --build build >&2; build/host | tail -1"
        ));
        assert_eq!(said, "-2.5\nM.x 3  0.5  1.0  0.5\n");
    }
    assert_eq!(folder.run("nm --extern-only --defined-only -j static/libprobe.a | cut -d_ -f1 | uniq"), "probe\n");
}

#[test]
fn the_manifest_describes_the_library() {
    let folder = Folder::with(&["probe.esm"]);
    let digest = folder.run("esmc build probe.esm -o out -D N=5 && sha256sum probe.esm | head -c 64");
    let manifest: Value = serde_json::from_str(&folder.read("out/probe.json")).unwrap();
    let expected = json!({
        "/manifest_version": 1, "/abi_version": 1, "/compiler_version": env!("CARGO_PKG_VERSION"),
        "/source_sha256": digest, "/metaparameters": {"N": 5}, "/library": "libprobe.so", "/state_count": 6,
        "/states/1/name": "M.x", "/states/1/shape": [5], "/states/1/axes": ["cells"], "/states/1/units": "m",
        "/states/1/offset": 1, "/inputs/0/default": 0.5, "/inputs/1/kind": "forcing", "/inputs/1/required": true,
        "/observed/0/count": 5,
    });
    for (place, value) in expected.as_object().unwrap() {
        assert_eq!(manifest.pointer(place), Some(value), "{place}");
    }
}

#[test]
fn a_failed_build_leaves_earlier_output_intact() {
    let folder = Folder::with(&["probe.esm"]);
    folder.write("broken.esm", folder.read("probe.esm").replace(r#"["wind"]"#, r#"["gust"]"#));
    folder.run("esmc build probe.esm -o out && cp -r out before");
    for (arguments, message) in [
        ("broken.esm", "broken.esm:"),
        ("probe.esm --cc false", "`false` failed"),
        ("probe.esm --cc no-such-compiler", "cannot run `no-such-compiler`"),
        ("probe.esm --depfile probe.esm/x.d", "cannot write"),
        ("probe.esm --depfile probe.esm", "is an input"),
        ("probe.esm --depfile before", "directory"),
    ] {
        assert_has(&folder.fails(1, &format!("esmc build {arguments} -o out --name probe -D N=9")), message);
        folder.run("diff -r before out");
    }
}

#[test]
fn a_build_does_not_overwrite_what_it_did_not_write() {
    let folder = Folder::with(&["probe.esm", "host.f90"]);
    assert_has(&folder.fails(1, "esmc build probe.esm -o . --name host"), "`./host.f90` was not written by esmc");
    assert_eq!(folder.run("ls -A"), "host.f90\nprobe.esm\n");
}

#[test]
fn cmake_rebuilds_a_model_when_a_mounted_document_changes() {
    let folder = Folder::with(&["probe_host.h", "rate.c"]);
    let part = |rate: i32| {
        let variables = json!({"x": {"type": "unknown", "default": 0}, "wind": {"type": "parameter", "default": 0}});
        let model = json!({"variables": variables, "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": rate}]});
        json!({"esm": "1.3.0", "metadata": {"name": "part"}, "models": {"Part": model}}).to_string()
    };
    let root = json!({"variables": {}, "equations": [], "subsystems": {"Part": {"ref": "./my parts/part.esm"}}});
    folder.write("root.esm", json!({"esm": "1.3.0", "metadata": {"name": "root"}, "models": {"M": root}}).to_string());
    folder.write("my parts/part.esm", part(7));
    folder.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(host C)\ninclude(esmc.cmake)\nesmc_add_model(probe root.esm)\n\
         add_executable(host rate.c)\ntarget_link_libraries(host probe::probe)\n",
    );
    assert_eq!(
        folder.run("esmc cmake > esmc.cmake && (cmake -B build && cmake --build build) >&2 && build/host"),
        "7\n"
    );
    assert!(!folder.run("cmake --build build").contains("Compiling the model"));
    folder.write("my parts/part.esm", part(8));
    assert_eq!(folder.run("cmake --build build >&2 && build/host"), "8\n");
}
