//! What cannot be compiled is refused by name.

use super::{Document, assert_says};

fn base() -> Document {
    Document::new("x 3 y 2").state("u x", "1").state("w y", "1").state("s", "1")
}

#[test]
fn each_bad_rule_has_its_own_message() {
    let rate = |rhs: &str| base().rate("r x", rhs);
    let recurrence = |body: &str| base().observed("v x", &format!("(faq [k] {{k x}} {body})"));
    let noise = "distribution {kind normal mean 0 std 1} update {kind wiener}";
    let cases = [
        (rate("(* u w)"), ["array_shape_mismatch", "`M.w` has the shape [y: 2]"]),
        (rate("(const [1 2])"), ["array_shape_mismatch", "[2], where [x: 3]"]),
        (rate("(at u 1 1)"), ["array_shape_mismatch", "2 subscripts"]),
        (rate("(faq [i] {i x} u)"), ["array_shape_mismatch", "a scalar is needed"]),
        (rate("(reshape w :shape [3])"), ["array_shape_mismatch", "`reshape`"]),
        (rate("(transpose u :perm [0 0])"), ["array_shape_mismatch", "D(M.r)"]),
        (rate("(makearray :regions [[[1 3]]] :values [w])"), ["array_shape_mismatch", "`M.w`"]),
        (rate("(grad u :dim x)"), ["unlowered_operator", "`grad`"]),
        (rate("(at (laplacian u) 1)"), ["unlowered_operator", "`laplacian`"]),
        (rate("(ln u)"), ["unlowered_operator", "did you mean `log`?"]),
        (rate("(** u 2)"), ["unlowered_operator", "did you mean `^`?"]),
        (rate("(broadcast u :fn ln)"), ["invalid_broadcast_fn", "did you mean `log`?"]),
        (rate("(SQRT u)"), ["unlowered_operator", "did you mean `sqrt`?"]),
        (rate("(log2 u)"), ["unlowered_operator", "log(x) / log(2)"]),
        (rate("(D (exp s))"), ["unlowered_operator", "exp"]),
        (rate("(D r)"), ["implicit_equation", "`D(M.r)` -> `D(M.r)`"]),
        (rate("(+ 1 (skolem s s))"), ["unevaluable_operator", "not a number"]),
        (rate("(faq [i] {i x j x k x} 1 :join [{on [[u u]]}])"), ["join_side_ambiguous", "`syms`"]),
        (
            Document::new("x 2 kinds {kind categorical members [a b]}")
                .rate("r x", "(faq [i] {i x j kinds} 1 :join [{on [[i j]]}])"),
            ["join_key_type_mismatch", "names with numbers"],
        ),
        (base().observed("a", "(+ b 1)").observed("b", "a"), ["observed_cycle", "`M.a` -> `M.b` -> `M.a`"]),
        (recurrence("(at v (+ k 1))"), ["recurrence_not_wellfounded", "no earlier"]),
        (recurrence("(at v k)"), ["recurrence_not_wellfounded", "by itself"]),
        (recurrence("(at v (* 2 k))"), ["recurrence_not_wellfounded", "own index"]),
        (recurrence("(at (* 2 v) (- k 1))"), ["recurrence_not_wellfounded", "`M.v`"]),
        (
            base().observed("v x", "(makearray :regions [[[1 1]] [[2 3]]] :values [1 (at v 1)])"),
            ["recurrence_unsupported_form", "`M.v`"],
        ),
        (base().declare("unknown", "h", "").equation("(* h h)", "s"), ["implicit_equation", "(M.h * M.h) = M.s"]),
        (base().observed("h", "(cos h)"), ["unsupported[implicit_equation]", "`M.h` -> `M.h`"]),
        (
            base().declare("unknown", "h", "").parameter("k", "2").equation("k", "(* h h)"),
            ["implicit_equation", "M.k ="],
        ),
        (base().with("esm", "2.5.0").equation("(* (ic s) (ic s))", "2"), ["implicit_equation", "initial condition"]),
        (base().equation("s", "2"), ["implicit_equation", "the state `M.s`"]),
        (base().equation("(D s)", "2"), ["conflicting_derivative", "D(M.s)"]),
        (base().declare("unknown", "idle", ""), ["equation_count_mismatch", "`M.idle`"]),
        (base().parameter("k", "1").equation("k", "2"), ["equation_defines_parameter", "`M.k`"]),
        (base().declare("parameter", "n", noise), ["stochastic_parameter", "`M.n`"]),
        (base().declare("unknown", "r x", "").equation("(D (at r 2))", "1"), ["missing_derivative", "[1]"]),
        (base().declare("unknown", "r y", "").equation("(D (at r 3))", "1"), ["array_shape_mismatch", "outside"]),
        (
            base().declare("unknown", "v x", "").equation("(at v 1)", "1"),
            ["indexed_definition_unsupported_form", "`M.v`"],
        ),
        (
            base().declare("parameter", "k", "default 1 element_type Float32").rate("r", "(* s k)"),
            ["mixed_element_type", "`M.k` (Float32)"],
        ),
        (Document::new("big 2000000").rate("r big big", "1"), ["limit_exceeded", "more cells"]),
        (base().observed("v", &format!("(reshape s :shape [{}])", "1 ".repeat(17))), ["limit_exceeded", "axes"]),
        (rate("(faq [] {i [1 3000000000]} i)"), ["limit_exceeded", "`i`"]),
    ];
    for (document, parts) in cases {
        assert_says(&document.refusal(), &parts);
    }
}

#[test]
fn every_bad_rule_is_reported_at_once_and_their_readers_are_not() {
    let document = base()
        .observed("a x", "(grad u :dim x)")
        .observed("b x", "w")
        .rate("fine x", "(+ a b)")
        .rate("c", "(D (exp s))");
    let refusal = document.refusal();
    assert_says(&refusal, &["in `M.a`", "in `M.b`", "in `D(M.c)`", "document:1:"]);
    assert!(!refusal.contains("M.fine"), "{refusal}");
}
