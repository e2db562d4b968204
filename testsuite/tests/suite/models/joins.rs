//! Joins, keys and derived sets. A side has more than eight rows wherever the sort itself is under test.

use super::{Document, assert_says, rate};

const KEYS: &str = "[7 9 7 4 0 9 7 1 2 3]";

#[test]
fn joins_count_their_matches() {
    let fuels = "{kind categorical members [coal oil coal gas a b c d e f]}";
    Document::new(&format!("left 3 right 10 fuels {fuels} burnt {{kind categorical members [oil peat coal]}}"))
        .parameter("want left", "[7 5 9]")
        .parameter("have right", KEYS)
        .parameter("side left", "[1 1 0]")
        .state("w right", "[1 2 4 8 16 32 64 128 256 512]")
        .observed("odd right", "(faq [j] {j right} (- j (* 2 (floor (/ j 2)))))")
        .observed("before right", "(- have 2)")
        .observed("bin left", "(faq [i] {i left} (skolem (at want i) (at side i)))")
        .observed("other right", "(faq [j] {j right} (skolem (at have j) (> j 2)))")
        .gives("left", "(faq [i] {i left j right} (at w j) :join [{on [[want have]]}])", &[69, 0, 34])
        .gives("right", "(faq [j] {i left j right} i :join [{on [[want have]]}])", &[1, 3, 1, 0, 0, 3, 1, 0, 0, 0])
        .gives("", "(faq [] {i left j right} (* i (at w j)) :join [{on [[want have] [side odd]]}])", &[171])
        .gives("left", "(faq [i] {i left j right} (at w j) :join [{on [[bin other]]}])", &[68, 0, 2])
        .gives("left", "(faq [i] {i left j right} (at w j) :join [{on [[want have]]}] :filter (> j 2))", &[68, 0, 32])
        .gives("left", "(faq [i] {i left j right} (at w j) :filter (== (at have j) (+ i 6)))", &[69, 0, 34])
        .gives("left", "(faq [i] {i left j right} (at w j) :filter (== (at w j) (* i i)))", &[1, 4, 0])
        .gives("left", "(faq [i] {i left j right} (at w j) :join [{on [[want j]]}])", &[64, 16, 256])
        .gives("burnt", "(faq [i] {i burnt j fuels} (at w j) :join [{on [[burnt fuels]]}])", &[2, 0, 5])
        .gives(
            "right",
            "(faq [a] {a right b right} (at w b) :join [{on [[before have]]}])",
            &[0, 69, 0, 256, 0, 69, 0, 0, 16, 128],
        )
        .gives(
            "right",
            "(faq [a] {a right b right} (at w b) :join [{on [[before have]] syms [b a]}])",
            &[34, 0, 34, 0, 256, 0, 34, 512, 8, 0],
        )
        .gives("right", "(faq [j] {j right} (rank (at have j)))", &[5, 6, 5, 4, 0, 6, 5, 1, 2, 3])
        .declare("unknown", "part left", "default 0")
        .equation("(D (at part 1))", "-1")
        .equation(
            "(faq [i] {i [2 3]} (D (at part i)))",
            "(faq [i] {i left j right} (at w j) :join [{on [[want have]]}])",
        )
        .expect("part", &[-1, 0, 34])
        .gives("left", "(faq [i] {i left} (rank (at bin i)))", &[1, 0, 2])
        .check_and(|instance| {
            instance.set_input("want", &[4.0, f64::NAN, -0.0]).unwrap();
            instance.set_input("side", &[0.0; 3]).unwrap();
            assert_says(&rate(instance, "case0").unwrap_err(), &["rank", "NaN"]);
            instance.set_input("want", &[4.0, 8.0, -0.0]).unwrap();
            assert_eq!(rate(instance, "case0").unwrap(), [8.0, 0.0, 16.0]);
        });
}

#[test]
fn a_derived_set_holds_its_distinct_keys_in_order() {
    let corners = "{from corners of [f]}";
    let sets = "faces 2 slots 4 corners {kind ragged of [faces] offsets valence values vertex} right 10
        edges {kind derived from_faq edge_set} codes {kind derived from_faq code_set member_factor code}
        pairs {kind derived from_faq pair_set}";
    let set = |id: &str, ranges: &str, fields: &str| {
        format!("(faq [e] {{{ranges}}} 1 :semiring bool_and_or :distinct true :id {id} {fields})")
    };
    Document::new(sets)
        .observed("valence faces", "(const [3 3])")
        .observed("vertex faces slots", "(const [[1 2 3 0] [4 3 2 0]])")
        .parameter("have right", KEYS)
        .parameter("least", "4")
        .declare("parameter", "code codes", "")
        .observed(
            "is_edge edges",
            &set("edge_set", &format!("f faces a {corners} b {corners}"), ":filter (< a b) :key (skolem a b)"),
        )
        .observed("is_code codes", &set("code_set", "j right", ":filter (>= (at have j) least) :key (at have j)"))
        .observed("is_pair pairs", &set("pair_set", "a right b right", ":join [{on [[have have]]}] :key (skolem a b)"))
        .observed("unnamed", &set("unnamed_set", "j right", ":key (at have j)"))
        .state("length edges", "[1 2 4 8 16]")
        .gives("", "(faq [] {e edges} (* (at is_edge e) (at length e)))", &[31])
        .gives("edges", "(faq [e] {e edges} (rank edges))", &[0, 1, 2, 3, 4])
        .gives("codes", "code", &[4, 7, 9])
        .gives("", "(faq [] {p pairs} 1)", &[18])
        .gives("", "(faq [] {} (at unnamed k))", &[7])
        .check_and(|instance| {
            instance.set_input("least", &[0.0]).unwrap();
            assert_says(&rate(instance, "case2").unwrap_err(), &["`M.least`", "`codes`", "new build"]);
        });
}

#[test]
fn a_key_may_lie_along_an_index_of_an_enclosing_faq() {
    let nearest = "(argmin g {g sites} (abs (- (at point i) (at site g))) :join [{on [[point_bin site_bin]]}])";
    Document::new("points 2 sites 3")
        .state("point points", "[0.9 1.2]")
        .parameter("site sites", "[0.1 1.05 1.9]")
        .observed("point_bin points", "(floor point)")
        .observed("site_bin sites", "(floor site)")
        .gives("points", &format!("(faq [i] {{i points}} {nearest})"), &[1, 2])
        .check();
}
