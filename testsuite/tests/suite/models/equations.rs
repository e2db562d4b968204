//! Left sides, `D` on the right, initial values and inputs.

use super::{Document, assert_says, instance, rate};
use esmc::Backend;

#[test]
fn left_sides_write_boxes_and_scattered_cells() {
    let many = Document::new("x 5 y 2 long 14").declare("unknown", "listed long", "default 0");
    let many = many.equation("(faq [i] {i long} (D (at listed i)))", "-1");
    (2..13)
        .fold(many, |document, k| document.equation(&format!("(D (at listed {k}))"), &format!("(* t {k})")))
        .expect("listed", &[-1, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, -1, -1])
        .declare("unknown", "shifted", "default 0")
        .equation("(faq [i] {i [1 3]} (D (at shifted (+ i 1))))", "(faq [i] {i [1 3]} (* t i))")
        .equation("(D (at shifted 1))", "7")
        .equation("(D (at shifted 5))", "8")
        .expect("shifted", &[7, 2, 4, 6, 8])
        .declare("unknown", "turned y x", "default 0")
        .equation("(faq [i j] {i x j y} (D (at turned j (- 6 i))))", "(faq [j i] {i x j y} (+ (* 10 i) j))")
        .expect("turned", &[51, 52, 41, 42, 31, 32, 21, 22, 11, 12])
        .declare("unknown", "cells y y", "default 0")
        .equation("(D (at cells 2 2))", "4")
        .equation("(D (at cells 1 2))", "3")
        .equation("(D (at cells 1 1))", "1")
        .equation("(D (at cells 2 1))", "t")
        .expect("cells", &[1, 2, 3, 4])
        .parameter("to y", "[4 2]")
        .declare("unknown", "scattered x", "default 0")
        .equation("(faq [i] {i [1 2 5]} (D (at scattered i)))", "(faq [i] {i [1 2 5]} (* i t))")
        .equation("(faq [j] {j y} (D (at scattered (at to j))))", "(faq [j] {j y} (- j))")
        .expect("scattered", &[2, -2, 6, -1, 10])
        .declare("unknown", "inner x", "")
        .equation("(faq [i] {i [2 3]} (at inner i))", "(faq [i] {i [2 3]} (* i t))")
        .gives("x", "inner", &[0, 4, 6, 0, 0])
        .check_and(|instance| {
            instance.set_input("to", &[2.0, 2.0]).unwrap();
            assert_says(&rate(instance, "scattered").unwrap_err(), &["D(M.scattered)", "[2]", "more than once"]);
            instance.set_input("to", &[2.0, 6.0]).unwrap();
            assert_says(&rate(instance, "scattered").unwrap_err(), &["outside the variable"]);
        });
}

#[test]
fn equations_stand_in_any_order_and_may_read_derivatives() {
    let data = "update {kind data source met from {file_variable W}}";
    Document::new("x 2")
        .with("data_sources", "{met {kind grid source {url_template met.nc}}}")
        .observed("last", "(+ first 1)")
        .observed("first", "(* k a)")
        .parameter("k", "3")
        .declare("parameter", "wind x", data)
        .declare("unknown", "a", "default 2")
        .declare("unknown", "b x", "default [4 8]")
        .equation("(D a)", "5")
        .equation("(D b)", "(* b (D a))")
        .observed("blown x", "(* wind b)")
        .expect("b", &[20, 40])
        .gives("", "last", &[7])
        .gives("", "(D last)", &[15])
        .gives("x", "(D (* a b k))", &[180, 360])
        .gives("x", "(D (/ b a))", &[5, 10])
        .gives("", "(D (- (at b 2) k))", &[40])
        .check_and(|instance| {
            let u = instance.initial_state().unwrap();
            let mut blown = [0.0; 2];
            assert_says(&instance.observe(0.0, &u, "blown", &mut blown).unwrap_err().to_string(), &["M.wind"]);
            instance.set_input("wind", &[1.0, -2.0]).unwrap();
            instance.observe(0.0, &u, "blown", &mut blown).unwrap();
            assert_eq!(blown, [4.0, -16.0]);
            instance.set_input("k", &[10.0]).unwrap();
            assert_eq!(rate(instance, "case1").unwrap(), [21.0]);
        });
}

#[test]
fn initial_values_follow_their_equations_and_defaults() {
    Document::new("x 3 y 2")
        .parameter("k", "2")
        .observed("profile x", "(faq [i] {i x} (+ t (* k i)))")
        .state("a x y", "[[1 2] [3 4] [5 6]]")
        .state("b x y", "0")
        .equation("(ic b)", "profile")
        .state("c x", "9")
        .equation("(ic c)", "(faq [i] {i [2 3]} (* 10 i))")
        .check_and(|instance| {
            assert_eq!(
                instance.initial_state().unwrap(),
                [1, 3, 5, 2, 4, 6, 2, 4, 6, 2, 4, 6, 9, 20, 30].map(f64::from)
            );
            instance.set_input("k", &[1.0]).unwrap();
            instance.set_input("ic(t)", &[100.0]).unwrap();
            assert_eq!(instance.initial_state().unwrap()[6..9], [101.0, 102.0, 103.0]);
        });
}

#[test]
fn a_state_without_a_default_fails_only_when_the_initial_state_is_asked_for() {
    let model = Document::new("").declare("unknown", "u", "").equation("(D u)", "(- u)").model();
    let mut instance = instance(&model, Backend::Interp);
    let mut du = [0.0];
    instance.rhs(0.0, &[3.0], &mut du).unwrap();
    assert_eq!(du, [-3.0]);
    assert_says(&instance.initial_state().unwrap_err().to_string(), &["M.u"]);
}

#[test]
fn whole_literals_round_in_binary32_unless_they_meet_an_index() {
    Document::new("x 2")
        .with("domain", "{element_type Float32}")
        .gives("", "(> (+ 16777216 1) 16777216)", &[0])
        .gives("x", "(faq [i] {i x} (> (+ 16777216 i) 16777216))", &[1, 1])
        .check();
}
