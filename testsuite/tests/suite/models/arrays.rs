//! Operators, subscripts, broadcasting, regions and precision.

use super::Document;

type Function = fn(f64) -> f64;

#[test]
fn operators_work_cell_by_cell() {
    let functions: [(&str, Function); 16] = [
        ("exp", f64::exp),
        ("log", f64::ln),
        ("log10", f64::log10),
        ("sqrt", f64::sqrt),
        ("sin", f64::sin),
        ("cos", f64::cos),
        ("tan", f64::tan),
        ("asin", f64::asin),
        ("acos", f64::acos),
        ("atan", f64::atan),
        ("sinh", f64::sinh),
        ("cosh", f64::cosh),
        ("tanh", f64::tanh),
        ("asinh", f64::asinh),
        ("atanh", f64::atanh),
        ("abs", f64::abs),
    ];
    let document = Document::new("x 4")
        .state("u x", "[-2.5 0 1 3]")
        .state("h", "0.3")
        .observed("nan", "(sqrt (- h))")
        .gives("x", "(- u)", &[2.5, -0.0, -1.0, -3.0])
        .gives("x", "(- 0 u)", &[2.5, 0.0, -1.0, -3.0])
        .gives("x", "(/ (* u u 2) (+ 1 1 2))", &[3.125, 0.0, 0.5, 4.5])
        .gives("x", "(+ (floor u) (* 10 (ceil u)))", &[-23, 0, 11, 33])
        .gives("x", "(sign (- u))", &[1, 0, -1, -1])
        .gives("x", "(+ (sign nan) (min 9 u 2) (max u -9))", &[-5, 0, 2, 5])
        .gives("x", "(min 9 u nan)", &[f64::NAN; 4])
        .gives("x", "(max nan u 2)", &[f64::NAN; 4])
        .gives(
            "x",
            "(+ (< u 1) (* 2 (<= u 1)) (* 4 (> u 0)) (* 8 (>= u 0)) (* 16 (== u 1)) (* 32 (!= u nan)))",
            &[35, 43, 62, 44],
        )
        .gives("x", "(+ (and u (> u 0) 7) (* 2 (or (< u 0) (> u 2))) (* 4 (not u)))", &[2, 4, 1, 3])
        .gives("x", "(ifelse (> u 0) (^ u 2) t)", &[2, 2, 1, 9])
        .gives("x", "(broadcast u :fn -)", &[2.5, -0.0, -1.0, -3.0])
        .gives_about(
            "",
            "(+ (atan2 h -1) (pow h 1.7) (acosh (+ h 1)))",
            &[0.3f64.atan2(-1.0) + 0.3f64.powf(1.7) + 1.3f64.acosh()],
        );
    functions
        .iter()
        .fold(document, |document, (name, f)| document.gives_about("", &format!("({name} h)"), &[f(0.3)]))
        .check();
}

#[test]
fn subscripts_shift_wrap_and_gather() {
    Document::new("x 4 y 2")
        .state("u x", "[10 20 30 40]")
        .state("a x y", "[[1 2] [3 4] [5 6] [7 8]]")
        .state("where x", "[2.5 -0.5 1.49 9]")
        .parameter("next x", "[2 3 4 1]")
        .observed("twice x", "(* 2 u)")
        .gives("x", "(faq [i] {i x} (at u (+ i 1)))", &[20, 30, 40, 0])
        .gives("x", "(faq [i] {i x} (at twice (- i 1)))", &[0, 20, 40, 60])
        .gives("x", "(faq [i] {i x} (at (+ u 1) (- i 2)))", &[0, 0, 11, 21])
        .gives("x", "(faq [i] {i x} (at u (ifelse (< i 2) 4 (- i 1))))", &[40, 10, 20, 30])
        .gives("x", "(faq [i] {i x} (+ (at u (- 5 i)) (at u 1) i))", &[51, 42, 33, 24])
        .gives("y x", "(faq [j i] {i x j y} (at a i j))", &[1, 2, 3, 4, 5, 6, 7, 8])
        .gives("x", "(faq [i] {i x} (at u (at next i)))", &[20, 30, 40, 10])
        .gives("x", "(faq [i] {i x} (at u (at where i)))", &[30, 0, 10, 0])
        .gives("x", "(faq [i] {i x} (at u (+ 1 (sqrt (at where i)))))", &[30, 0, 20, 40])
        .gives("x", "(at u next)", &[20, 30, 40, 10])
        .gives("y", "(at a 3)", &[5, 6])
        .gives("x", "(faq [i] {i x} (at (faq [j] {j x} (* i (at u j))) (+ i 1)))", &[20, 60, 120, 0])
        .gives("x", "(faq [i] {i x} (at (const [[1 2 3 4] [5 6 7 8]]) 2 i))", &[5, 6, 7, 8])
        .gives("x", "(faq [i] {i [7 -2 1]} i)", &[7, 5, 3, 1])
        .check();
}

#[test]
fn arrays_align_and_are_laid_out_anew() {
    Document::new("x 2 y 2 z 3 six 6 five 5")
        .state("p x", "[1 2]")
        .state("q y", "[10 20]")
        .state("r z", "[1 2 3]")
        .state("a y x", "[[1 2] [3 4]]")
        .state("b x z", "[[1 2 3] [4 5 6]]")
        .observed("outer", "(* p q)")
        .gives("x y", "(+ p q)", &[11, 12, 21, 22])
        .gives("x y", "q", &[10, 10, 20, 20])
        .gives("x y", "a", &[1, 2, 3, 4])
        .gives("y x", "outer", &[10, 20, 20, 40])
        .gives("x y", "7", &[7, 7, 7, 7])
        .gives("x y", "(const [5 6])", &[5, 6, 5, 6])
        .gives("x z", "(+ p (reshape r :shape [1 3]))", &[2, 3, 3, 4, 4, 5])
        .gives("x z", "(faq [1 k] {k z} (at r k))", &[1, 1, 2, 2, 3, 3])
        .gives("six", "(reshape b :shape [6])", &[1, 4, 2, 5, 3, 6])
        .gives("z x", "(reshape b :shape [z 2])", &[1, 4, 2, 5, 3, 6])
        .gives("z x", "(transpose b)", &[1, 2, 3, 4, 5, 6])
        .gives(
            "x y z",
            "(transpose (faq [k i j] {i x j y k z} (+ i (* 10 j) (* 100 k))) :perm [1 2 0])",
            &[111, 112, 121, 122, 211, 212, 221, 222, 311, 312, 321, 322],
        )
        .gives("five", "(concat p r :axis 0)", &[1, 2, 1, 2, 3])
        .gives("x five", "(concat b a :axis 1)", &[1, 4, 2, 5, 3, 6, 1, 3, 2, 4])
        .gives(
            "six",
            "(makearray :regions [[[1 6]] [[2 4]] [[4 4]] [[3 2]]] :values [9 r (at q 1) 5])",
            &[9, 1, 2, 10, 9, 9],
        )
        .gives("six", "(makearray :regions [[[2 3]] [[5 5]]] :values [p 8])", &[0, 1, 2, 0, 8, 0])
        .gives("x z", "(makearray :regions [[[1 1] [1 3]] [[2 2] [2 3]]] :values [r q])", &[1, 0, 2, 10, 3, 20])
        .gives(
            "z",
            "(makearray :regions [[[1 1]] [[2 3]]] :values [0 (faq [k] {k [2 3]} (at (const [4 5 6]) (- k 1)))])",
            &[0, 4, 5],
        )
        .check();
}

#[test]
fn binary32_rounds_after_every_operation() {
    let third = 1.0f32 / 3.0;
    let big = 16_777_216.0f32;
    Document::new("x 3")
        .with("domain", "{element_type Float32}")
        .state("u x", "[16777216 1 1]")
        .state("one", "1")
        .parameter("tenth", "0.1")
        .declare("parameter", "code", "default 2260007005 element_type Float64")
        .declare("parameter", "codes x", "default [2260007005 2260007015 7] element_type Float64")
        .declare("unknown", "bucket", "default 0 element_type Float64")
        .equation("(D bucket)", "(* (floor (/ code 1000)) 1000)")
        .expect("bucket", &[2_260_007_000.0])
        .gives("", "(+ (/ one 3) tenth)", &[third + 0.1])
        .gives("", "(* 100 (/ (/ (- 100 73.5) 100) (- 100 73.5)))", &[100.0f32 * (26.5 / 100.0 / 26.5)])
        .gives("", "(faq [] {i x} (at u i))", &[big])
        .gives("x", "(faq [i] {i x j x} (at u j) :filter (>= j i))", &[big + 2.0, 2.0, 1.0])
        .gives("x", "(* u (== codes code))", &[big, 0.0, 0.0])
        .gives("", "(interp.linear (const [0 0.1]) (const [0 3]) one)", &[third * 0.1])
        .gives("", "(datetime.second (+ code 7))", &[(2_260_007_012u32 % 60)])
        .observed("chain x", "(faq [k] {k x} (ifelse (== k 1) (at u 1) (+ (at chain (- k 1)) (at u k))))")
        .gives("x", "chain", &[big; 3])
        .check();
}
