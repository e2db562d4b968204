//! Groups of recurrences: arrays that read one another's earlier cells.

use super::{Document, assert_says, rate};
use esmc::{Backend, CompileOptions};

/// A recurrence along `z`, with its first cell and the rule for the others.
fn swept(first: &str, step: &str) -> String {
    format!("(faq [k] {{k z}} (ifelse (<= k 1) {first} {step}))")
}

const A: &str = "(at a (- k 1))";
const B: &str = "(at b (- k 1))";

/// `a` and `b`, which start from a state, so that they are computed on every call.
fn pair(a: &str, b: &str) -> Document {
    Document::new("z 4").state("one", "1").observed("a z", &swept("one", a)).observed("b z", &swept("2", b))
}

#[test]
fn members_read_each_other_at_earlier_cells() {
    pair(&format!("(+ {A} {B})"), &format!("(* {A} {B})"))
        .gives("z", "a", &[1, 3, 5, 11])
        .gives("z", "b", &[2, 2, 6, 30])
        .check();
}

#[test]
fn a_member_comes_after_those_that_it_reads_at_its_own_cell() {
    pair("(+ (at mixed k) 1)", &format!("(+ {A} {B})"))
        .observed("mixed z", "(faq [k] {k [1 4]} (* 10 (at b k)))")
        .gives("z", "a", &[1, 31, 341, 3751])
        .gives("z", "mixed", &[20, 30, 340, 3750])
        .check();
}

#[test]
fn members_may_reduce_have_further_axes_and_stand_on_the_left() {
    let band = "(faq [c k] {c x k z j [1 2]} (ifelse (== k 1) (at seed c) (at b c (- k j))) :filter (< j (max k 2)))";
    Document::new("x 19 z 4")
        .declare("unknown", "seed x", "")
        .equation("(ic seed)", "(faq [c] {c x} c)")
        .equation("(D seed)", "0")
        .observed("a x z", band)
        .declare("unknown", "b x z", "")
        .equation("(faq [c k] {c [1 19] k [1 4]} (at b c k))", "(* k (at a c k))")
        .gives("z", "(faq [k] {k z} (at a 18 k))", &[18, 18, 54, 198])
        .gives("z", "(faq [k] {k z} (at b 1 k))", &[1, 2, 9, 44])
        .check();
}

#[test]
fn each_step_is_rounded_to_its_members_precision() {
    let step = |a: &str| swept("1", &format!("(+ {a} 1e-8)"));
    Document::new("z 3")
        .declare("unknown", "a z", "element_type Float32")
        .equation("a", &step(&format!("(* {A} (> {B} 0))")))
        .observed("b z", &step(&format!("(* {B} (== {A} 1))")))
        .gives("z", "b", &[1.0, 1.0 + 1e-8, 1.0 + 1e-8 + 1e-8])
        .check();
}

#[test]
fn a_fault_names_its_member_and_cell_and_fails_a_reader_of_any_member() {
    pair(&format!("(+ {A} {B})"), &format!("(+ {A} (at b (- k lag)))"))
        .parameter("lag", "1")
        .gives("z", "a", &[1, 3, 6, 12])
        .check_and(|instance| {
            instance.set_input("lag", &[2.0]).unwrap();
            assert_says(&rate(instance, "one").unwrap_err(), &["in `M.b`", "cell [2]", "has not been computed"]);
        });
}

#[test]
fn a_group_has_derivatives() {
    // With `one` as s, a[4] = 2 s^2 + 7 s + 2.
    let model = pair(&format!("(+ {A} {B})"), &format!("(* {A} {B})")).rate("last", "(at a 4)").model();
    for backend in [Backend::Interp, Backend::Jit] {
        let mut options = CompileOptions::default();
        options.backend = backend;
        options.derivatives = true;
        options.jacobian = true;
        let mut instance = model.compile(&options).unwrap().instance().unwrap();
        let u = instance.initial_state().unwrap();
        let mut forward = [0.0; 2];
        let mut reverse = [0.0; 2];
        instance.jvp(0.0, &u, &[0.0, 1.0], &mut forward).unwrap();
        instance.vjp(0.0, &u, &[1.0, 0.0], &mut reverse).unwrap();
        assert_eq!((forward, reverse), ([11.0, 0.0], [0.0, 11.0]));
        let mut terms = vec![0.0; instance.jacobian_pattern().unwrap().columns.len()];
        instance.jacobian(0.0, &u, &mut terms).unwrap();
        assert_eq!(terms.iter().sum::<f64>(), 11.0);
    }
}

#[test]
fn a_group_that_is_not_well_founded_is_refused_by_name() {
    const ILL_FOUNDED: &str = "recurrence_not_wellfounded";
    let plane = |a: &str, b: &str| {
        let over = |body: &str| format!("(faq [c k] {{c x k z}} (ifelse (== (min c k) 1) 1 {body}))");
        Document::new("x 3 z 3").observed("a x z", &over(a)).observed("b x z", &over(b))
    };
    let renamed = "(faq [m] {m z} (ifelse (== m 1) 1 (at a (- m 1))))";
    let cases = [
        (pair("(at b (+ k 1))", A), [ILL_FOUNDED, "no earlier"]),
        (pair("(at b (- k lag))", A).parameter("lag", "1"), [ILL_FOUNDED, "provably"]),
        (pair("(faq [] {j [0 1]} (at b (- k j)))", A), [ILL_FOUNDED, "provably"]),
        (pair(&format!("(+ {A} (at b k))"), "(at a k)"), [ILL_FOUNDED, "through other members"]),
        (pair(&format!("(+ {B} (at (* 2 b) k))"), A), [ILL_FOUNDED, "only cell by cell"]),
        (pair("(at b 1)", A), [ILL_FOUNDED, "own index"]),
        (pair("(at b k)", "(at a k)"), ["observed_cycle", "`M.a` -> `M.b`"]),
        (pair("s", A).observed("s", "(at b 1)"), ["observed_cycle", "`M.s`"]),
        (plane("(at b c (- k 1))", "(at a (- c 1) k)"), ["recurrence_group_axis_mismatch", "`M.b`"]),
        (
            Document::new("z 4").observed("a z", &swept("1", B)).observed("b z", renamed),
            ["recurrence_group_axis_mismatch", "same indices"],
        ),
    ];
    for (document, parts) in cases {
        assert_says(&document.refusal(), &parts);
    }
}
