//! Names in a `shape` or a subscript that nothing declares, and results that declare no shape.

use crate::support::*;
use serde_json::{Value, json};

fn over_cells(model: Value) -> Value {
    with(single(model), sets(&[("cells", json!(3)), ("rows", json!(2))]))
}

const LOOP: &str =
    "(faq :output_idx [i] :ranges {i [1 3]} :expr (D (index u i))) = (faq :output_idx [i] :ranges {i [1 3]} :expr i)";

#[test]
fn a_misspelt_set_is_refused_wherever_it_stands() {
    for model in [
        model("u[cels]=1", "", &["(D u) = (- u)"]),
        model("u[cells,row]=1", "", &["(D u) = (- u)"]),
        model("u[cels]=1", "", &[LOOP]),
        model("u=1", "k[cels]=[1,2,3]", &["(D u) = (index k 1)"]),
        model("u=1 w[cels]", "", &["(D u) = 1", "w = 2"]),
    ] {
        for version in ["1.3.0", "2.5.0"] {
            assert_eq!(late_refusal(&at_version(version, over_cells(model.clone())), &[]), ["undefined_index_set"]);
        }
    }
    let decay = single(model("u[cells]=1", "", &["(D u) = (- u)"]));
    assert_eq!(late_refusal(&decay, &[]), ["undefined_index_set"]);
    assert_eq!(run_refusal(&load(&at_version("1.0.0", decay), &[])), ["undefined_index_set"]);
}

#[test]
fn an_axis_needs_no_set_where_equations_give_its_extent() {
    assert_eq!(rates(&load(&over_cells(model("u[i]=1", "", &[LOOP])), &[])), [1.0, 2.0, 3.0]);
    let weighted = "(D u) = (faq :output_idx [] :ranges {k [1 9]} :expr (* (index (+ w 0) k) (index (+ p 0) k)))";
    let borrowing = model("u=0 w[n]", "p[n]=10", &["w = (const :value [1 2])", weighted]);
    assert_eq!(rates(&load(&single(borrowing), &[])), [30.0]);
}

#[test]
fn a_short_faq_is_a_rate_only_in_format_1_0_and_then_cannot_be_run() {
    let short = over_cells(model("u[cells]=1", "", &["(D u) = (aggregate :output_idx [i] :ranges {i [2 3]} :expr i)"]));
    assert_eq!(late_refusal(&short, &[]), ["array_shape_mismatch"]);
    let early = load(&at_version("1.0.0", short), &[]);
    assert_eq!(rates(&early), [2.0, 3.0, 0.0]);
    assert_eq!(run_refusal(&early), ["array_shape_mismatch"]);
}

#[test]
fn an_undeclared_subscript_is_summed_over_only_where_it_can_be_no_slip() {
    let with_rate = |rate: &str| {
        over_cells(model(
            "u[rows]=0",
            "A[rows,cells]=[[1,2,3],[4,5,6]] v[cells]=[1,0,2] w[rows]=1",
            &[&format!("(D u) = {rate}")],
        ))
    };
    for (rate, expected) in [
        ("(faq :output_idx [] :expr (index v k))", [3.0, 3.0]),
        ("(faq :output_idx [i] :expr (index A i k))", [6.0, 15.0]),
        ("(faq :output_idx [i] :ranges {i {from rows}} :expr (* (index A i k) (index v k)))", [7.0, 16.0]),
    ] {
        let model = load(&with_rate(rate), &[]);
        assert_eq!(rates(&model), expected.to_vec(), "{rate}");
        assert!(model.warnings.is_empty(), "{rate}");
    }
    for rate in [
        "(faq :output_idx [i] :ranges {i {from rows}} :expr (* (index u i) (index w j)))",
        "(faq :output_idx [i] :ranges {i {from rows}} :expr (* (index u j) (index w j)))",
        "(faq :output_idx [i] :expr (index u ii))",
    ] {
        assert_eq!(refusal(&with_rate(rate), &[]), ["unbound_index_symbol"], "{rate}");
    }
}

#[test]
fn from_format_2_an_undeclared_result_has_its_sets_in_the_order_of_their_appearance() {
    let parameters = "a[rows]=[1,10] b[cells,rows]=[[1,2],[3,4],[5,6]]";
    let equations = ["k = (* a b)", "(D u) = (index k 2 1)", "(D w) = (index (* a b) 2 1)"];
    let product = over_cells(model("k u=0 w=0", parameters, &equations));
    assert_eq!(rates(&load(&product, &[])), [3.0, 3.0]);
    for version in ["2.0.0", "2.5.0"] {
        assert_eq!(rates(&load(&at_version(version, product.clone()), &[])), [20.0, 20.0]);
    }
}
