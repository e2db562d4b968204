//! Compiles the runtime a second time, as the static library that goes into every model's library.
//!
//! It is always optimised and always for the baseline CPU, however esmc itself is being built.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What the runtime is made of, from the root of the workspace.
const SOURCES: [&str; 6] =
    ["Cargo.lock", "Cargo.toml", "runtime/Cargo.toml", "runtime/src", "compiler/plan/src", "compiler/math/src"];

/// The settings of this build, which must not reach the runtime's.
const NOT_INHERITED: [&str; 3] = ["RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS", "CARGO_BUILD_TARGET"];

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn main() {
    let root = Path::new(&variable("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("a workspace").to_owned();
    for source in SOURCES {
        // Relative, so that a target folder which two checkouts share does not keep the other's runtime.
        println!("cargo::rerun-if-changed=../../{source}");
    }
    let target = variable("TARGET");
    let archive = compile(&root, &target);
    println!("cargo::rustc-env=ESMC_HOST={target}");
    println!("cargo::rustc-env=ESMC_RUNTIME={}", archive.display());
}

fn compile(root: &Path, target: &str) -> PathBuf {
    let folder = Path::new(&variable("OUT_DIR")).join("runtime");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(root).args(["rustc", "--quiet", "--package=esmc-runtime", "--lib", "--crate-type=staticlib"]);
    cargo.args(["--profile=embedded", "--target", target, "--target-dir"]).arg(&folder);
    for name in NOT_INHERITED {
        cargo.env_remove(name);
    }
    // This also overrides any flags in cargo's configuration, such as a `target-cpu`.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "--cap-lints=allow").env("CARGO_BUILD_BUILD_DIR", &folder);
    assert!(cargo.status().expect("cargo runs").success(), "the runtime does not compile for {target}");
    folder.join(target).join("embedded/libesmc_runtime.a")
}
