//! Templates of one component: references, rules, priorities and constraints.

use crate::support::*;
use serde_json::{Value, json};

/// A document in which `y` is `rhs`, with templates given as `{name {params [..] body ..} ..}`.
fn defining(rhs: &str, templates: &str) -> Value {
    let component =
        with(model("y", "a[x]=1 b[z]=2 k=3", &[&format!("y = {rhs}")]), json!({"expression_templates": x(templates)}));
    with(single(component), sets(&[("x", json!(2)), ("z", json!(2))]))
}

#[track_caller]
fn rewritten(rhs: &str, templates: &str) -> String {
    equations(&load(&defining(rhs, templates), &[]))[0].replace("M.", "").replace("y = ", "")
}

#[test]
fn a_parameter_does_not_capture_a_free_name_of_another_template() {
    let templates = "{outer {params [k] body (+ k (apply_expression_template :name inner :bindings {v k}))} inner {params [v] body (* v k)}}";
    assert_eq!(rewritten("(apply_expression_template :name outer :bindings {k 5})", templates), "(5 + (5 * k))");
}

#[test]
fn a_parameter_may_stand_in_a_range_or_a_keyword() {
    let templates =
        "{over {params [S n how] body (faq :output_idx [] :reduce how :ranges {i {from S} j [1 n]} :expr j)}}";
    let call = |bindings| format!("(apply_expression_template :name over :bindings {bindings})");
    assert_eq!(rewritten(&call("{S z n (+ 1 2) how max}"), templates), "faq[; i in z, j in 1:3](j)");
    assert_eq!(refusal(&defining(&call("{S z n 3 how most}"), templates), &[]), ["schema"]);
}

#[test]
fn rules_fire_outermost_first_by_priority_and_then_by_order() {
    let templates = "{first {params [f] match (D f :wrt x) body (* 2 f)} second {params [f] match (D f :wrt x) body (* 3 f)}
        only_b {params [] match (D b :wrt x) body 4 priority 1} square {params [f] match (* (D f :wrt x) (D f :wrt x)) body (abs f)}}";
    assert_eq!(rewritten("(+ (D a :wrt x) (D b :wrt x))", templates), "((2 * a) + 4)");
    assert_eq!(rewritten("(* (D a :wrt x) (D a :wrt x))", templates), "abs(a)");
    assert_eq!(rewritten("(* (D a :wrt x) (D k :wrt x))", templates), "((2 * a) * (2 * k))");
    assert_eq!(rewritten("(D a k :wrt x)", templates), "partial?(a, k)");
}

#[test]
fn a_rule_may_produce_what_another_lowers() {
    let templates = "{sugar {params [f d] match (grad f :dim d) body (D (D f :wrt d) :wrt d)} along {params [f] match (D f :wrt z) body (- f)}}";
    assert_eq!(rewritten("(grad b :dim z)", templates), "--b");
}

#[test]
fn a_constraint_selects_by_declared_shape() {
    let templates = "{on_x {params [f] match (div f) where {f {shape [x]}} body 1} on_z {params [f] match (div f) where {f {shape [z]}} body 2}}";
    assert_eq!(rewritten("(+ (div a) (div b) (div k) (div (- a)))", templates), "(1 + 2 + div?(k) + div?(-a))");
    assert_eq!(
        refusal(&defining("1", &templates.replace("[z]", "[w]")), &[]),
        ["template_constraint_unknown_index_set"]
    );
}

#[test]
fn a_pattern_does_not_see_into_a_reference_that_has_nothing_to_rewrite() {
    let templates = "{flux {params [] body (* k a)} product {params [p q] match (div (* p q)) body q priority 1} any {params [f] match (div f) body (- f)}}";
    assert_eq!(
        rewritten("(+ (div (* k a)) (div (apply_expression_template :name flux :bindings {})))", templates),
        "(a + -(k * a))"
    );
}

#[test]
fn faulty_templates_are_refused() {
    let call = "(apply_expression_template :name f :bindings {v 1})";
    for (rhs, templates, code) in [
        (call, "{g {params [v] body v}}", "apply_expression_template_unknown_template"),
        (call, "{f {params [v w] body v}}", "apply_expression_template_bindings_mismatch"),
        (call, "{f {params [] body 1}}", "apply_expression_template_bindings_mismatch"),
        ("1", "{f {params [v v] body v}}", "apply_expression_template_invalid_declaration"),
        ("1", &format!("{{f {{params [v] body {call}}}}}"), "apply_expression_template_recursive_body"),
        ("(grad k)", "{f {params [v] match (grad v) body (- (grad v))}}", "rewrite_rule_nonterminating"),
        ("(grad k)", "{f {params [v] match (grad v) body (grad v)}}", "rewrite_rule_nonterminating"),
    ] {
        for version in ["1.3.0", "2.5.0"] {
            assert_eq!(refusal(&at_version(version, defining(rhs, templates)), &[]), [code], "{version} {templates}");
        }
    }
}

#[test]
fn a_template_that_reads_one_number_applies_to_each_cell_of_a_field() {
    let templates = x(
        "{pick {params [table n] body (+ (index table (+ n 1)) (faq :output_idx [] :ranges {j [1 3]} :filter (<= j n) :expr 100))}}",
    );
    let picking = |argument: &str| {
        let call = format!(
            "y = (apply_expression_template :name pick :bindings {{table (const :value [1 2 4 8]) n {argument}}})"
        );
        let component = with(
            model("u[x,z]=0 y", "a[x]=[0,1] b[z]=[0,2]", &[&call, "(D u) = y"]),
            json!({"expression_templates": templates}),
        );
        with(single(component), sets(&[("x", json!(2)), ("z", json!(2))]))
    };
    assert_eq!(rates(&load(&picking("(+ b a)"), &[])), [1.0, 102.0, 204.0, 308.0]);
    assert_eq!(refusal(&picking("(const :value [0 1])"), &[]), ["array_shape_mismatch"; 2]);
}

/// The outer templates read no number themselves, and one's argument is made only after other expansions.
#[test]
fn a_field_is_found_where_an_inner_template_reads_one_number() {
    let call =
        |name: &str, argument: &str| format!("(apply_expression_template :name {name} :bindings {{n {argument}}})");
    let templates = x(&format!(
        "{{pick {{params [n] body (index (const :value [1 2 4 8]) n)}}
          middle {{params [n] body (* 10 {})}} outer {{params [n] body (+ {} {})}}}}",
        call("pick", "(+ n 1)"),
        call("pick", "1"),
        call("middle", "(* n 2)"),
    ));
    let equation = format!("y = (+ {} {})", call("outer", "a"), call("middle", "(+ a 2)"));
    let component =
        with(model("u[x]=0 y", "a[x]=[0,1]", &[&equation, "(D u) = y"]), json!({"expression_templates": templates}));
    assert_eq!(rates(&load(&with(single(component), sets(&[("x", json!(2))])), &[])), [51.0, 121.0]);
}

#[test]
fn a_reference_must_bind_every_parameter_whatever_else_it_says() {
    let templates = "{double {params [k] body (* 2 k)}}";
    for reference in ["(apply_expression_template :name double)", "(apply_expression_template :name double :attrs {})"]
    {
        assert_eq!(refusal(&defining(reference, templates), &[]), ["apply_expression_template_bindings_mismatch"]);
    }
}
