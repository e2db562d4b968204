//! Folds, scans and recurrences, with data that shows their order.

use super::Document;

const INFINITY: f64 = f64::INFINITY;

#[test]
fn folds_run_in_order_from_the_identity() {
    Document::new("x 4 y 2 cells 3 slots 3 sides {kind ragged of [cells] offsets count values edge}")
        .state("u x", "[1e16 1 -1e16 1]")
        .state("v x", "[3 -1 4 -1]")
        .state("a y y", "[[1e16 1] [-1e16 1]]")
        .parameter("count cells", "[2 0 3]")
        .parameter("edge cells slots", "[[1 3 99] [99 99 99] [4 2 3]]")
        .observed("weight x", "(const [1 10 100 1000])")
        .gives("", "(faq [] {i x} (at u i))", &[1])
        .gives("", "(faq [] {i y j y} (at a i j))", &[1])
        .gives("", "(faq [] {i y j y} (at a j i))", &[2])
        .gives("", "(faq [] {i y} (* -0.0 (at a 1 i)))", &[0.0])
        .gives("", "(faq [] {i x} (at v i) :reduce *)", &[12])
        .gives("", "(faq [] {i x} (at v i) :semiring min_sum)", &[-1])
        .gives("", "(faq [] {i x} (sqrt (at v i)) :semiring max_product)", &[f64::NAN])
        .gives("", "(argmax j {j x} (sqrt (at v j)))", &[2])
        .gives("", "(faq [] {i [1 0]} (at v i) :semiring max_sum)", &[-INFINITY])
        .gives("", "(faq [] {i [1 2 4]} (at v i))", &[7])
        .gives("", "(faq [] {} (* (at v k) (at weight k)))", &[-607])
        .gives("x", "(faq [i] {i x j x} (> (at v j) (at v i)) :semiring bool_and_or)", &[1, 1, 0, 1])
        .gives("x", "(faq [i] {i x} (at v i) :reduce min :filter (> (at v i) 0))", &[3.0, INFINITY, 4.0, INFINITY])
        .gives("", "(faq [] {i x} (sqrt (at v i)) :filter (> (at v i) 3))", &[2])
        .gives("x", "(faq [i] {i x} (- (at v i) (faq [] {i x} (at v i))))", &[-2, -6, -1, -6])
        .gives("x", "(faq [i] {i x j x} (at weight j) :filter (<= (abs (- i j)) 1))", &[11, 111, 1110, 1100])
        .gives("x", "(faq [i] {i x j x} (at weight j) :filter (== j (at v i)))", &[100, 0, 1000, 0])
        .gives("x", "(faq [i] {i x j x} (at weight j) :filter (< j (/ (at v i) 1.25)))", &[11, 0, 111, 0])
        .gives("x", "(faq [i] {i x j x} (at weight j) :filter (== (- 5 j) (/ i 2)))", &[0, 1000, 0, 100])
        .gives("cells", "(faq [c] {c cells k {from sides of [c]}} (at weight (at edge c k)))", &[101, 0, 1110])
        .gives("", "(faq [] {z cells k {from sides of [z]}} (at edge z k))", &[13])
        .gives(
            "cells slots",
            "(faq [c k] {c cells k {from sides of [c]}} (at weight (at edge c k)))",
            &[1, 0, 1000, 100, 0, 10, 0, 0, 100],
        )
        .gives("y", "(faq [i] {i y k x} (* k (faq [] {j x} (* i (at v j)))))", &[50, 100])
        .gives("x", "(faq [i] {i x} (at v i) :semiring bool_and_or :filter (> i 1))", &[0, -1, 4, -1])
        .gives("", "(argmin j {j x} (at v j))", &[2])
        .gives("y", "(faq [i] {i y} (argmax j {j x} (at v j) :filter (<= j (* 2 i))))", &[1, 3])
        .gives("y", "(faq [i] {i [1 2 3]} (argmin e {e {from sides of [i]}} (at v e)))", &[1, 2])
        .check();
}

#[test]
fn scans_fold_in_their_own_direction() {
    let scan = |filter: &str| format!("(faq [i] {{i x j x}} (at u j) :filter {filter})");
    Document::new("x 4 y 2 faces 5")
        .state("u x", "[1e16 1 -1e16 1]")
        .state("v x", "[1 10 100 1000]")
        .gives("x", &scan("(<= j i)"), &[1e16, 1e16, 0.0, 1.0])
        .gives("x", &scan("(> i j)"), &[0.0, 1e16, 1e16, 0.0])
        .gives("x", &scan("(>= j i)"), &[0.0, -1e16, -1e16, 1.0])
        .gives("x", &scan("(< i j)"), &[-1e16, -1e16, 1.0, 0.0])
        .gives("x", "(faq [i] {i x j x} (+ (at u j) (* 0 i)) :filter (>= j i))", &[0.0, -1e16, -1e16, 1.0])
        .gives("x", "(faq [i] {i x} (faq [] {j x} (at u j) :filter (>= j i)))", &[1.0, -1e16, -1e16, 1.0])
        .gives("x", "(faq [i] {i x} (faq [] {j x} (at v j) :filter (<= j (- i 2))))", &[0, 0, 1, 11])
        .gives("x", "(faq [i] {i x j x} (at v j) :reduce min :filter (> j i))", &[10.0, 100.0, 1000.0, INFINITY])
        .gives("x", "(faq [i] {i x j x} (at v j) :filter (and (<= j i) (!= (at v j) 10)))", &[1, 1, 101, 1101])
        .gives("faces", "(faq [i] {i faces j [2 3]} (at v j) :filter (<= j i))", &[0, 10, 110, 110, 110])
        .gives("faces", "(faq [i] {i faces j [2 3]} (at v j) :filter (>= j i))", &[110, 110, 100, 0, 0])
        .gives("y x", "(faq [c i] {c y i x j x} (* c (at v j)) :filter (< j i))", &[0, 0, 1, 2, 11, 22, 111, 222])
        .gives("x", "(faq [i] {i x j x} (at (const [1 2 4]) j) :filter (< j i))", &[0, 1, 3, 7])
        .check();
}

#[test]
fn recurrences_read_their_earlier_cells() {
    Document::new("x 5 y 2")
        .state("u y", "[1 3]")
        .parameter("lag", "2")
        .observed(
            "fibonacci x",
            "(faq [k] {k x} (ifelse (<= k 2) (at u 1) (+ (at fibonacci (- k 1)) (at fibonacci (- k 2)))))",
        )
        .observed("rows y x", "(faq [c k] {c y k x} (ifelse (== k 1) (at u c) (* 2 (at rows c (- k 1)))))")
        .observed("late x", "(faq [k] {k x} (ifelse (<= k lag) k (* 10 (at late (- k lag)))))")
        .observed("band x", "(faq [k] {k x a [0 3]} (ifelse (== a 0) (at u 1) (at band (- k a))) :filter (< a k))")
        .declare("unknown", "wrapped x", "")
        .equation(
            "(faq [k] {k x} (at wrapped k))",
            "(faq [k] {k x} (ifelse (> k 1) (+ k (at wrapped (- k 1))) (at u 1)))",
        )
        .declare("unknown", "framed x", "")
        .equation("(faq [k] {k x} (at framed k))", "(ifelse (> k 1) (* k (at framed (- k 1))) (at u 1))")
        .gives("x", "framed", &[1, 2, 6, 24, 120])
        .gives("x", "fibonacci", &[1, 1, 2, 3, 5])
        .gives("y x", "rows", &[1, 3, 2, 6, 4, 12, 8, 24, 16, 48])
        .gives("x", "late", &[1, 2, 10, 20, 100])
        .gives("x", "band", &[1, 2, 4, 8, 15])
        .gives("x", "wrapped", &[1, 3, 6, 10, 15])
        .check();
}
