//! Files as people save them, and what is said about those that are not JSON.

use crate::support::*;
use esmc_esm::Options;
use serde_json::json;

const TEXT: &str = r#"{"esm": "1.3.0", "metadata": {"name": "d"},
"index_sets": {"x": {"kind": "interval", "size": 2}},
"models": {"M": {"variables": {"τ_c": {"type": "parameter", "default": 4}, "u": {"type": "unknown", "shape": ["x"], "default": 1}},
"equations": [{"lhs": {"op": "D", "args": ["u"], "wrt": "t"}, "rhs": {"op": "/", "args": ["u", "τ_c"]}}]}}}"#;

#[test]
fn encodings_line_ends_and_spellings_give_one_model() {
    let windows = format!("\u{FEFF}{}", TEXT.replace('\n', "\r\n"));
    let respelled = TEXT.replace("\"size\": 2", "\"size\": 2.0e0").replacen('τ', "\\u03c4", 1);
    let saved =
        [windows.clone().into(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), respelled.into_bytes()];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a model.esm");
    for bytes in saved {
        std::fs::write(&path, bytes).unwrap();
        let model = esmc_esm::load(&path, &Options::default()).unwrap();
        assert_eq!(equations(&model), ["D(M.u) = (M.u / M.τ_c)"]);
        assert_eq!(rates(&model), [0.25, 0.25]);
    }
}

#[test]
fn the_order_of_keys_decides_nothing() {
    let a = model("q=1 p=2", "", &["(D q) = p", "(D p) = 3"]);
    let b = model("p=2 q=1", "", &["(D q) = p", "(D p) = 3"]);
    let one = load(&document("1.3.0", json!({"models": {"A": a, "B": a}})), &[]);
    let other = load(&document("1.3.0", json!({"models": {"B": b, "A": b}})), &[]);
    assert_eq!(equations(&one), equations(&other));
    assert_eq!(start(&one), start(&other));
}

#[test]
fn a_slip_in_the_json_is_named_and_pointed_at() {
    for (text, message, place) in [
        ("{\"a\": [1, 2,]}", "no trailing comma", "1:12"),
        ("{\"a\": 1,\n}", "no trailing comma", "1:8"),
        ("{\n  // why\n}", "no comments", "2:3"),
        ("{\"a\": 1 /* why */}", "no comments", "1:9"),
        ("{'a': 1}", "straight double quotes", "1:2"),
        ("{\"a\": NaN}", "only finite numbers", "1:7"),
        ("{\"a\": 1e999}", "too large", "1:7"),
        ("{\"a\": .5}", "not a JSON number", "1:7"),
        ("{\"a\": 1 \"b\": 2}", "expected `,` or `}`", "1:9"),
        ("{\"a\": \"C:\\data\"}", "not an escape", "1:10"),
        ("{\"a\": \"\\ud800\"}", "not an escape", "1:8"),
        ("{\"a\": [", "never closed", "1:8"),
        ("{} {}", "the end of the file", "1:4"),
        ("", "the file ends", "1:1"),
    ] {
        let report = load_text(text).unwrap_err().to_string();
        assert!(report.contains(message) && report.contains(&format!("text.esm:{place}")), "{text}\n{report}");
    }
}

#[test]
fn a_repeated_key_is_an_error_unless_it_repeats_the_value() {
    let report = load_text(&TEXT.replace("\"default\": 4", "\"default\": 4,\n\"default\": 5")).unwrap_err().to_string();
    assert!(report.contains("the key `default` appears twice") && report.contains("text.esm:4:1"), "{report}");
    let model = load_text(&TEXT.replace("\"default\": 4", "\"default\": 4, \"default\": 4")).unwrap();
    assert_eq!(warnings(&model), ["duplicate_key"]);
}

#[test]
fn every_error_is_reported_at_its_own_place_with_a_suggestion() {
    let wrong = model("u=1", "rate=1", &["(D u) = (+ rats (sin u u))"]);
    let right = model("u=1", "rats=1", &["(D u) = rats"]);
    let wrong = with(wrong, json!({"variables": {"u": {"defualt": 1}}}));
    let report = try_load(&document("1.3.0", json!({"models": {"B": wrong, "A": right}})), &[], &Options::default())
        .unwrap_err();
    let found: Vec<_> = report.diagnostics.iter().map(|finding| (finding.code(), finding.help().join(""))).collect();
    let expected =
        [("schema", "did you mean `default`?"), ("undefined_variable", "did you mean `rate`?"), ("operator_arity", "")];
    assert_eq!(found, expected.map(|(code, help)| (code, help.to_owned())));
    let span = report.diagnostics[1].labels()[0].span;
    assert_eq!(report.sources.text(span.file).find("\"rats\""), Some(span.start as usize));
}

#[test]
fn no_damaged_copy_of_a_document_panics_or_fails_without_a_reason() {
    let rule = json!({"params": ["f"], "match": x("(grad f :dim x)"), "where": {"f": {"shape": ["x"]}}, "body":
        x("(makearray :regions [[[1 N]]] :values [(faq :output_idx [i] :ranges {i [1 N] j {from x}} :join [{on [[i j]]}] :expr (index f j))])")});
    let transport = with(
        model("u[x]=1", "k=1", &["(D u) = (* k (grad u :dim x))", "(ic u) = (const :value [1 2])"]),
        json!({
        "expression_templates": {"rule": rule},
        "continuous_events": [{"conditions": ["k"], "affects": [{"lhs": "u", "rhs": x("(Pre u)")}]}],
        "tests": [{"id": "a", "time_span": {"start": 0, "end": 1}, "parameter_overrides": {"k": 2},
            "assertions": [{"variable": "u", "time": 0, "expected": 1, "coords": {"x": 1}}]}]}),
    );
    let whole = document(
        "1.3.0",
        with(
            sets(&[("x", json!("N"))]),
            json!({
        "metaparameters": {"N": {"type": "integer", "default": 2}},
        "models": {"M": transport}, "reaction_systems": {"R": reactions("A=1", "j=1", &["A -> : j"])},
        "coupling": [{"type": "variable_map", "from": "M.u", "to": "R.j", "transform": "conversion_factor", "factor": 2}]}),
        ),
    );
    let mut pointers = vec![String::new()];
    while let Some(pointer) = pointers.pop() {
        match whole.pointer(&pointer).unwrap() {
            serde_json::Value::Array(items) => pointers.extend((0..items.len()).map(|k| format!("{pointer}/{k}"))),
            serde_json::Value::Object(fields) => pointers.extend(fields.keys().map(|key| format!("{pointer}/{key}"))),
            _ => {}
        }
        for damage in [json!(null), json!(-1.5), json!("x"), json!([]), json!({})] {
            let mut damaged = whole.clone();
            *damaged.pointer_mut(&pointer).unwrap() = damage;
            if let Err(report) = load_text(&damaged.to_string()) {
                assert!(report.has_errors() && !report.to_string().contains("compiler bug"), "{pointer}: {report}");
            }
        }
    }
    assert!(load_text(&whole.to_string()).is_ok());
}
