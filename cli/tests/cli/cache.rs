//! A long run gets LLVM's code without a C compiler, and the cache of that code can change no result.

use crate::outputs::{document, folder_with};
use crate::{Folder, assert_has};
use serde_json::json;

/// A model whose rate is a sum of 20,000 terms, with this factor in each.
fn slow_model(factor: f64) -> serde_json::Value {
    let mut document = document(&[]);
    let scaled = json!({"op": "*", "args": [factor, {"op": "index", "args": ["u", 1]}]});
    let term = json!({"op": "/", "args": [1, {"op": "+", "args": ["i", scaled]}]});
    document["models"]["M"]["equations"][0]["rhs"] =
        json!({"op": "faq", "args": [], "output_idx": [], "ranges": {"i": [1, 20_000]}, "expr": term});
    document
}

/// Runs a script with a cache of its own, in which `run` is `esmc run` without any tool on its path.
#[track_caller]
fn with_cache(folder: &Folder, script: &str) {
    folder.run(&format!(
        "export XDG_CACHE_HOME=$PWD/cache ESMC_CODE_CACHE_MB=
         esmc=$(type -p esmc)
         run() {{ PATH=/nowhere $esmc run --span 1 --points 3 \"$@\"; }}
         {script}"
    ));
}

#[test]
fn a_long_run_leaves_code_that_a_short_one_starts_with() {
    with_cache(
        &folder_with(&slow_model(1.0)),
        "run m.esm --max-step 0.002 --backend jit > expected
         test ! -e cache
         run m.esm --max-step 0.002 | cmp - expected
         touch -d 2001-01-01 cache/esmc/code/* then
         ls -i cache/esmc/code > files
         $esmc run m.esm --span 1e-9 --max-step 1 > /dev/null
         test -n \"$(find cache/esmc/code -type f -newer then)\"
         ls -i cache/esmc/code | cmp - files",
    );
}

#[test]
fn a_cache_that_is_wrong_damaged_full_or_missing_changes_nothing() {
    let folder = folder_with(&slow_model(1.0));
    folder.write("other.esm", slow_model(2.0).to_string());
    with_cache(
        &folder,
        "once() { run --max-step 1 --backend llvm \"$@\"; }
         once other.esm > /dev/null
         mv cache/esmc/code/* others
         run m.esm --max-step 1 --backend jit > expected
         (ulimit -f 0; once m.esm 2> /dev/null) | cmp - expected
         test -z \"$(ls -A cache/esmc/code)\"
         once m.esm > first & once m.esm | cmp - expected; wait $!; cmp first expected
         ours=$(echo cache/esmc/code/*); cp $ours whole
         cp others $ours; once m.esm | cmp - expected; cmp $ours whole
         truncate -s 300 $ours; once m.esm | cmp - expected; cmp $ours whole
         XDG_CACHE_HOME=$PWD/expected once m.esm | cmp - expected",
    );
    assert_has(&folder.fails(1, "ESMC_CODE_CACHE_MB=lots esmc run m.esm --span 1"), "whole number of megabytes");
}
