//! Each crate uses only what stands beside it in this table, and what those use.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

/// The crates, without `esmc-`. `docs/architecture.md` gives the reasons.
const LAYERS: &[(&str, &[&str])] = &[
    ("source", &[]),
    ("math", &[]),
    ("plan", &[]),
    ("files", &[]),
    ("runtime", &["plan", "math"]),
    ("model", &["source", "plan"]),
    ("esm", &["model"]),
    ("mechanism", &["source"]),
    ("tape", &["plan", "math"]),
    ("lower", &["model", "tape"]),
    ("derive", &["tape"]),
    ("switches", &["tape"]),
    ("stiff", &["derive"]),
    ("isolate", &["derive"]),
    ("tile", &["tape", "source"]),
    ("circuit", &["derive", "source"]),
    ("loops", &["tape"]),
    ("interp", &["tape", "runtime"]),
    ("stablehlo", &["interp", "source"]),
    ("jit", &["loops"]),
    ("llvm", &["loops"]),
    ("mlir", &["llvm"]),
    ("link", &["runtime", "source", "files"]),
    (
        "driver",
        &["esm", "lower", "circuit", "stiff", "isolate", "switches", "tile", "stablehlo", "jit", "mlir", "link"],
    ),
    ("ode", &[]),
    ("data", &["source", "files"]),
    ("plot", &["data"]),
    ("solve", &["driver", "ode", "data"]),
    ("esmc", &["mechanism", "solve", "plot"]),
];

/// For each package of the workspace, the others that its own code depends on. Tests may use any.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--format-version=1", "--no-deps", "--offline"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |package: &Value| package["name"].as_str().unwrap().trim_start_matches("esmc-").to_owned();
    let ours = |package: &Value| {
        let all = package["dependencies"].as_array().unwrap().iter();
        all.filter(|dependency| dependency["path"].is_string() && dependency["kind"] != "dev").map(name).collect()
    };
    metadata["packages"].as_array().unwrap().iter().map(|package| (name(package), ours(package))).collect()
}

fn may_use(user: &str, used: &str) -> bool {
    let (_, beside) = LAYERS.iter().find(|(name, _)| *name == user).unwrap_or_else(|| panic!("`{user}` has no layer"));
    beside.iter().any(|&lower| lower == used || may_use(lower, used))
}

#[test]
fn each_crate_uses_only_the_layers_below_it() {
    let mut dependencies = dependencies();
    dependencies.retain(|name, _| !["cli", "compare", "fuzz", "python", "testsuite"].contains(&name.as_str()));
    assert_eq!(dependencies.len(), LAYERS.len(), "{:?}", dependencies.keys());
    for (user, all) in &dependencies {
        for used in all {
            assert!(may_use(user, used), "`{user}` uses `{used}`");
        }
    }
}

#[test]
fn the_command_line_and_python_use_only_the_public_crate() {
    let dependencies = dependencies();
    for user in ["cli", "python"] {
        assert_eq!(dependencies[user], BTreeSet::from(["esmc".to_owned()]), "{user}");
    }
}
