use crate::support::{each_cell, equation, load, op, rate};
use esmc_model::LeftSide;
use serde_json::{Value, json};

/// The class of a left side, with the number of its subscripts and whether a `faq` binds them.
fn classified(lhs: Value) -> String {
    let unknown = json!({"type": "unknown", "shape": ["cells"], "default": 0});
    let model = load(json!({"models": {"M": {"variables": {"x": unknown}, "equations": [equation(lhs, 1)]}}}));
    let side = model.left_side(&model.equations[0]);
    let class = match side {
        LeftSide::Definition(_) => "definition",
        LeftSide::Rate(_) => "rate",
        LeftSide::Constraint(subject) if subject.is_rate => "constraint on a rate",
        LeftSide::Constraint(_) => "constraint",
        LeftSide::Implicit => "implicit",
    };
    let Some(subject) = side.subject() else { return class.to_owned() };
    assert_eq!(model.variables[subject.variable].name, "M.x");
    let has_domain = side.cells().is_some_and(|cells| cells.domain.is_some());
    format!("{class} {}{}", subject.subscript_count, if has_domain { " in a faq" } else { "" })
}

fn over_two(body: Value) -> Value {
    op!("faq"; "output_idx": ["i"], "ranges": {"i": [1, 3], "k": [1, 3]}, "expr": body)
}

#[test]
fn a_side_that_names_cells_is_a_definition_or_a_rate() {
    let cell = op!("index", "x", "i");
    assert_eq!(classified(json!("x")), "definition 0");
    assert_eq!(classified(op!("index", "x", 2)), "definition 1");
    assert_eq!(classified(each_cell(cell.clone())), "definition 1 in a faq");
    assert_eq!(classified(rate("x")), "rate 0");
    assert_eq!(classified(rate(op!("index", "x", 2))), "rate 1");
    assert_eq!(classified(op!("index", rate("x"), 2)), "rate 1");
    assert_eq!(classified(each_cell(rate(cell))), "rate 1 in a faq");
    assert_eq!(classified(each_cell(rate("x"))), "rate 0");
}

#[test]
fn a_side_that_is_not_solved_for_cells_still_has_a_subject() {
    let cell = op!("index", "x", "i");
    let mut filtered = each_cell(rate(cell.clone()));
    filtered["filter"] = op!(">", "i", 1);
    assert_eq!(classified(filtered), "constraint on a rate 1");
    assert_eq!(classified(over_two(op!("index", "x", "k"))), "constraint 1");
    assert_eq!(classified(op!("index", op!("index", "x", 1), 1)), "constraint 1");
    assert_eq!(classified(rate(each_cell(cell))), "constraint on a rate 1");
}

#[test]
fn only_an_index_that_the_body_uses_is_summed_over() {
    assert_eq!(classified(over_two(op!("index", "x", "i"))), "definition 1 in a faq");
    let binds_its_own = op!("faq"; "output_idx": [], "ranges": {"k": [1, 1]}, "expr": (op!("*", "i", "k")));
    assert_eq!(classified(over_two(op!("index", "x", binds_its_own))), "definition 1 in a faq");
}

#[test]
fn anything_else_is_implicit() {
    assert_eq!(classified(op!("*", "x", "x")), "implicit");
    assert_eq!(classified(rate(rate("x"))), "implicit");
    assert_eq!(classified(rate(op!("*", 2, "x"))), "implicit");
}
