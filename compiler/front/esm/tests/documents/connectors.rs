//! The equations of `couple` entries: none is dropped, and the order of the entries decides nothing.

use crate::support::*;
use serde_json::{Value, json};

/// `D(A.x) = 0.1` beside `B.s = 5`, with one `couple` entry for each list of equations.
fn connected(entries: &[&str]) -> Value {
    let entry = |equations: &&str| x(&format!("{{type couple systems [A B] connector {{equations [{equations}]}}}}"));
    let models = json!({"A": model("x=0", "", &["(D x) = 0.1"]), "B": model("", "s=5", &[])});
    document("2.5.0", json!({"models": models, "coupling": entries.iter().map(entry).collect::<Vec<_>>()}))
}

fn equation(transform: &str, value: &str) -> String {
    format!("{{from B.s to A.x transform {transform} expression {value}}}")
}

#[test]
fn entries_that_commute_give_the_same_bits_in_any_order() {
    for (transform, values) in [("additive", ["1e16", "0.7", "-1e16"]), ("multiplicative", ["0.3", "0.7", "1.9"])] {
        let [a, b, c] = values.map(|value| equation(transform, value));
        let listed = rates(&load(&connected(&[&a, &b, &c]), &[]));
        for order in [[&a, &c, &b], [&b, &a, &c], [&b, &c, &a], [&c, &a, &b], [&c, &b, &a]] {
            assert_same_bits(&rates(&load(&connected(&order.map(String::as_str)), &[])), &listed);
        }
    }
}

#[test]
fn a_sum_and_a_product_have_an_order_only_within_one_connector() {
    let sum = equation("additive", "B.s");
    let product = equation("multiplicative", "2");
    assert_eq!(rates(&load(&connected(&[&format!("{sum} {product}")]), &[])), [10.2]);
    assert_eq!(rates(&load(&connected(&[&format!("{product} {sum}")]), &[])), [5.2]);
    assert_eq!(refusal(&connected(&[&sum, &product]), &[]), ["connector_conflict"]);
    assert_eq!(refusal(&connected(&[&product, &sum]), &[]), ["connector_conflict"]);
    let both = format!("{product} {sum}");
    for entries in [[&both, &sum], [&product, &both]] {
        assert_eq!(refusal(&connected(&entries.map(String::as_str)), &[])[0], "connector_conflict");
    }
}

#[test]
fn a_replacement_undoes_no_other_equation() {
    let sum = equation("additive", "B.s");
    let replacement = equation("replacement", "2");
    assert_eq!(rates(&load(&connected(&[&format!("{replacement} {sum}")]), &[])), [7.0]);
    let undone = format!("{sum} {replacement}");
    for entries in [&[&*undone][..], &[&sum, &replacement], &[&replacement, &sum], &[&replacement, &replacement]] {
        assert_eq!(refusal(&connected(entries), &[]), ["connector_conflict"], "{entries:?}");
    }
}

#[test]
fn the_ends_of_an_equation_are_full_names() {
    let ends = |from: &str, to: &str| connected(&[&format!("{{from {from} to {to} transform additive}}")]);
    let report = try_load(&ends("s", "x"), &[], &Default::default()).map(drop).unwrap_err().to_string();
    assert!(report.contains("did you mean `B.s`?") && report.contains("did you mean `A.x`?"), "{report}");
    for [from, to] in [["B.s", "x"], ["x", "x"], ["source", "target"]] {
        assert_eq!(refusal(&ends(from, to), &[])[0], "unresolved_scoped_ref");
    }
    assert_eq!(warnings(&load(&ends("none", "none"), &[])), ["empty_connector"]);
}
