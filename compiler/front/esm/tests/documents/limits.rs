//! Large documents load, and those beyond a limit are refused, on the small stack of a test's thread.

use crate::support::*;
use esmc_esm::limits::{MAX_DEPTH, MAX_FILE_BYTES};
use serde_json::{Map, Value, json};

fn with_rhs(rhs: &str) -> String {
    single(model("u=1", "", &["(D u) = RHS"])).to_string().replace("\"RHS\"", rhs)
}

#[test]
fn a_sum_of_100_000_terms_loads_flat_or_nested() {
    let terms: Vec<String> = (0..100_000).map(|k| k.to_string()).collect();
    let flat = load_text(&with_rhs(&format!(r#"{{"op":"+","args":[{}]}}"#, terms.join(",")))).unwrap();
    assert_eq!(flat.exprs.len(), 100_003);
    let nested = format!(r#"{}"u"{}"#, r#"{"op":"+","args":[1,"#.repeat(100_000), "]}".repeat(100_000));
    assert_eq!(load_text(&with_rhs(&nested)).unwrap().exprs.len(), 100_003);
}

#[test]
fn templates_that_double_thirty_times_cost_their_shared_graph() {
    let level = |k: usize| {
        let call = format!("(apply_expression_template :name f{} :bindings {{v (+ v 1)}})", k + 1);
        (
            format!("f{k}"),
            json!({"params": ["v"], "body": if k < 30 { x(&format!("(* {call} {call})")) } else { x("(grad v)") }}),
        )
    };
    let mut templates: Map<String, Value> = (0..=30).map(level).collect();
    templates.insert("rule".into(), x("{params [f] match (grad f) body (sin f)}"));
    let calling = model("u=1", "", &["(D u) = (apply_expression_template :name f0 :bindings {v u})"]);
    let doubling = single(with(calling, json!({"expression_templates": templates})));
    for version in ["1.3.0", "2.5.0"] {
        assert_eq!(load(&at_version(version, doubling.clone()), &[]).exprs.len(), 64);
    }
}

#[test]
fn what_is_beyond_a_limit_is_refused() {
    assert_eq!(codes(load_text(&"[".repeat(3 * MAX_DEPTH))), ["limit_exceeded"]);
    assert_eq!(
        codes(load_text(&with_rhs(&x(&format!("(const :value {}1{})", "[".repeat(17), "]".repeat(17))).to_string()))),
        ["limit_exceeded"]
    );
    assert_eq!(refusal(&with(single(model("", "", &[])), sets(&[("x", json!(1e15))])), &[]), ["limit_exceeded"]);
    let leaf = r#"{"variables":{},"equations":[]"#;
    let nested = format!("{}{leaf}{}}}", format!(r#"{leaf},"subsystems":{{"S":"#).repeat(500), "}}".repeat(500));
    assert_eq!(
        codes(load_text(&single(json!("M")).to_string().replace(":\"M\"", &format!(":{nested}")))),
        ["limit_exceeded"]
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert_eq!(codes(esmc_esm::load(file.path(), &Default::default())), ["limit_exceeded"]);
}
