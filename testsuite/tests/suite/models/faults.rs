//! Only a read that happens can fault, and every backend names the same rule, cell and cause.

use super::{Document, assert_says, rate};

#[test]
fn faults_name_the_first_rule_and_cell_that_is_really_computed() {
    Document::new("x 4")
        .observed("c x", "(const [1 2 4 8])")
        .state("u x", "[0 0 0 0]")
        .parameter("arm", "0")
        .parameter("term", "0")
        .parameter("inner", "0")
        .parameter("lag", "1")
        .parameter("least", "0")
        .observed("unread", "(at c (+ 9 (at u 1)))")
        .gives("x", "(faq [i] {i x} (ifelse (> (+ i arm (at u i)) 1) (at c (- i 1)) 0))", &[0, 1, 2, 4])
        .gives("x", "(faq [i] {i x j x} (at c (+ i j)) :filter (<= (+ i j (at u j)) (+ 4 term)))", &[14, 12, 8, 0])
        .gives("x", "(faq [i] {i x} (at (faq [k] {k x} (at c (+ k 1))) (+ inner (min i 3))))", &[2, 4, 8, 8])
        .gives("x", "(faq [i] {i x} (and (< i 4) (at c (+ i 1))))", &[1, 1, 1, 0])
        .observed("chain x", "(faq [k] {k x} (ifelse (== k 1) 1 (+ 1 (at chain (- k lag)))))")
        .gives("x", "chain", &[1, 2, 3, 4])
        .gives("", "(argmax k {k x} (at c k) :filter (> (at c k) least))", &[4])
        .check_and(|instance| {
            for (name, value, parts) in [
                ("least", 9.0, ["D(M.case5)", "argmax", "no candidate"]),
                ("lag", 0.0, ["`M.chain`", "cell [2]", "has not been computed"]),
                ("inner", 1.0, ["D(M.case2)", "cell [3]", "outside the constant array `M.c`"]),
                ("term", 1.0, ["D(M.case1)", "cell [1]", "outside the constant array `M.c`"]),
                ("arm", 1.0, ["D(M.case0)", "cell [1]", "outside the constant array `M.c`"]),
            ] {
                instance.set_input(name, &[value]).unwrap();
                assert_says(&rate(instance, "u").unwrap_err(), &parts);
            }
            let u = instance.initial_state().unwrap();
            assert_says(&instance.observe(0.0, &u, "unread", &mut [0.0]).unwrap_err().to_string(), &["`M.unread`"]);
        });
}
