use crate::support::{apply, defining, each_cell, equation, everything, load, op, rate, variable};
use crate::terms::coupled;
use esmc_model::{Attribution, ComponentId, Model, Op};
use serde_json::{Value, json};

/// What follows a title of the first component, without the indentation of its entries.
fn section(model: &Model, title: &str) -> String {
    let listing = model.to_string();
    let lines = listing.lines().skip_while(|line| line.trim() != title).skip(1);
    lines.map_while(|line| line.strip_prefix("    ")).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_spelled(rhs: Value, expected: &str) {
    assert_eq!(section(&defining(rhs), "equations"), format!("y = {expected}"));
}

#[test]
fn a_whole_model_reads_as_the_docs_show_it() {
    let docs = include_str!("../../../../docs/model.md");
    let example = docs.split("```text\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let listing = load(everything()).to_string();
    assert!(listing == example, "the listing is now:\n{listing}");
}

#[test]
fn each_term_and_factor_of_a_coupled_rate_names_its_component() {
    let expected = "\
D(x) =
  A:    (1 - x
  B:    + 10 * (sin(x)
  C:    + (x + t)))
  Gain: * Gain.k
  Feed: - Feed.k";
    assert_eq!(section(&load(coupled()), "equations"), expected);
}

#[test]
fn parentheses_show_the_order_of_evaluation_and_nothing_else() {
    assert_spelled(op!("+", op!("+", "a", "b"), "c"), "a + b + c");
    assert_spelled(op!("+", "a", op!("+", "b", "c")), "a + (b + c)");
    assert_spelled(op!("-", "a", op!("-", "b", "c")), "a - (b - c)");
    assert_spelled(op!("*", op!("+", "a", "b"), "c"), "(a + b) * c");
    assert_spelled(op!("+", op!("*", "a", "b"), op!("/", "b", "c")), "a * b + b / c");
    assert_spelled(op!("/", "a", op!("*", "b", "c")), "a / (b * c)");
    assert_spelled(op!("^", op!("^", "a", "b"), "c"), "(a^b)^c");
    assert_spelled(op!("^", "a", op!("^", "b", "c")), "a^(b^c)");
    assert_spelled(op!("<", op!("<", "a", "b"), op!("+", "b", "c")), "(a < b) < b + c");
    assert_spelled(op!("or", op!("and", "a", "b"), op!("not", "c")), "a and b or not c");
    assert_spelled(op!("and", op!("or", "a", "b"), op!("not", op!("<", "b", "c"))), "(a or b) and not (b < c)");
    assert_spelled(op!("index", op!("+", "p", "p"), op!("+", "a", 1)), "(p + p)[a + 1]");
}

#[test]
fn a_sign_is_moved_only_where_that_changes_no_bit() {
    assert_spelled(op!("+", "a", op!("-", "b")), "a - b");
    assert_spelled(op!("+", "a", op!("*", -2, "b")), "a - 2 * b");
    assert_spelled(op!("+", "a", op!("-", op!("+", "b", "c"))), "a - (b + c)");
    assert_spelled(op!("+", "a", op!("+", op!("-", "b"), "c")), "a + (-b + c)");
    assert_spelled(op!("+", "a", op!("-", op!("-", "b"))), "a - (-b)");
    assert_spelled(op!("-", "a", op!("-", "b")), "a - (-b)");
    assert_spelled(op!("-", op!("*", "a", "b")), "-a * b");
    assert_spelled(op!("/", "a", op!("-", op!("*", "b", "c"))), "a / (-b * c)");
    assert_spelled(op!("-", op!("^", "a", 2)), "-a^2");
    assert_spelled(op!("^", op!("-", "a"), -2), "(-a)^(-2)");
    assert_spelled(op!("^", -2, "a"), "(-2)^a");
}

#[test]
fn a_faq_is_a_map_around_a_reduction() {
    let term = op!("*", op!("index", "q", "i", "k"), op!("index", "p", "k"));
    let product = op!("faq"; "output_idx": ["i"], "ranges": {"i": {"from": "cells"}, "k": [1, 2, 3]}, "expr": term,
        "reduce": "max", "filter": (op!("!=", "i", "k")));
    assert_spelled(product, "[i in cells: max(k in 1..3 by 2 if i != k: q[i, k] * p[k])]");
    assert_spelled(each_cell(op!("index", "p", "i")), "[i in cells: p[i]]");
    let least = op!("argmin"; "arg": "k", "ranges": {"k": {"from": "cells"}}, "expr": (op!("index", "p", "k")));
    assert_spelled(least, "argmin[k](k in cells: p[k])");
    let matches = op!("faq"; "output_idx": [], "ranges": {"i": [1, 3], "k": [1, 3]}, "expr": 1,
        "join": [{"on": [["p", "p"]], "syms": ["i", "k"]}]);
    assert_spelled(matches, "sum(i in 1..3, k in 1..3 join p[i] == p[k]: 1)");
}

#[test]
fn operators_on_arrays_show_their_settings() {
    assert_spelled(
        op!("makearray"; "regions": [[[1, 2]], [[3, 3]]], "values": ["a", 0]),
        "makearray([1..2]: a, [3]: 0)",
    );
    assert_spelled(op!("reshape", "p"; "shape": [1, "cells"]), "reshape(p, [1, cells])");
    assert_spelled(op!("transpose", "q"; "perm": [1, 0]), "transpose(q, [1, 0])");
    assert_spelled(op!("concat", "p", "p"; "axis": 0), "concat(p, p, axis 0)");
}

#[test]
fn a_table_is_listed_once_and_called_by_its_name() {
    let model = defining(op!("table_lookup"; "table": "shade", "axes": {"cover": "a"}));
    let table = "  shade: linear, clamped beyond its knots\n    knots = [0, 1]\n    output 0 = [1, 0.25]\n";
    assert!(model.to_string().contains(table));
    assert_eq!(section(&model, "equations"), "y = shade(a)");
}

#[test]
fn long_arrays_are_abridged() {
    let values: Vec<u32> = (1..=1000).collect();
    assert_spelled(op!("const"; "value": values), "[1, 2, 3, …, 1000; 1000]");
    assert_spelled(op!("const"; "value": [[1, 2], [3, 2.5e-9]]), "[1, 2, 3, 2.5e-9; 2 x 2]");
}

#[test]
fn a_variable_keeps_its_prefix_where_an_index_has_its_name() {
    let sum = op!("faq"; "output_idx": [], "ranges": {"a": [1, 3]}, "expr": (op!("*", "a", "M.a", "b")));
    assert_spelled(sum, "sum(a in 1..3: a * M.a * b)");
}

#[test]
fn events_say_what_they_wait_for() {
    let reset = [equation("x", 0)];
    let model = load(json!({"models": {"M": {
        "variables": {"x": {"type": "unknown", "default": 0}},
        "equations": [equation(rate("x"), 1)],
        "continuous_events": [
            {"conditions": ["x", op!(">", "x", 3)], "affects": reset, "affect_neg": [equation("x", 1)]},
        ],
        "discrete_events": [
            {"name": "daily", "trigger": {"type": "periodic", "interval": 24, "initial_offset": 6}, "affects": reset},
            {"trigger": {"type": "preset_times", "times": [1, 2]}, "affects": reset},
        ],
    }}}));
    let expected = "\
when x rises through 0, or x > 3 turns true
  x := 0
  on the way back: x := 1
daily: every 24, offset by 6
  x := 0
at [1, 2]
  x := 0";
    assert_eq!(section(&model, "events"), expected);
}

#[test]
fn a_documents_words_cannot_steer_a_terminal_or_forge_a_line() {
    let mut model = defining(json!("a"));
    model.name = "two\nlines".to_owned();
    let parameter = variable(&mut model, "M.a");
    parameter.name = "M.a\u{1b}[2J".to_owned();
    parameter.units = Some("m\r".to_owned());
    parameter.description = Some("first\nsecond\u{202e}".to_owned());
    assert!(model.to_string().starts_with("model two\\nlines\n"));
    assert!(section(&model, "parameters").starts_with("a\\u{1b}[2J (m\\r) = 1\n  # first\n  # second\\u{202e}\n"));
}

#[test]
fn a_heavy_shared_part_is_written_once() {
    let heavy = (0..30).fold(op!("index", "p", "i"), |inner, _| op!("sin", inner));
    let listed = section(&defining(each_cell(op!("*", heavy, heavy))), "equations");
    assert!(listed.starts_with("y = [i in cells: @1(i) * @1(i)]\n  where @1(i) = sin(sin("), "{listed}");
    assert_eq!(listed.matches("sin").count(), 30);
}

/// The lengths of the lines that list `y` after `grow` has been applied to its value some times.
fn line_lengths(times: usize, grow: impl Fn(&mut Model)) -> Vec<usize> {
    let mut model = defining(json!("a"));
    (0..times).for_each(|_| grow(&mut model));
    model.verify("growing").unwrap();
    section(&model, "equations").lines().map(str::len).collect()
}

#[test]
fn a_graph_that_doubles_at_each_level_has_a_short_listing() {
    let lengths =
        line_lengths(1000, |model| model.equations[0].rhs = apply(model, Op::Add, &[model.equations[0].rhs; 2]));
    assert!(lengths.iter().sum::<usize>() < 100 * 1000);
}

#[test]
fn a_very_deep_expression_needs_no_stack_and_is_broken_into_lines() {
    const DEPTH: usize = 100_000;
    let lengths = line_lengths(DEPTH, |model| {
        let operands = [model.equations[0].rhs, model.equations[0].lhs];
        model.equations[0].rhs = apply(model, Op::Max, &operands);
    });
    assert!(lengths.iter().sum::<usize>() < 20 * DEPTH);
    // The opening `max(` of every level has no space to break at.
    assert!(lengths[2..].iter().all(|&length| length <= 100));
}

#[test]
fn a_very_long_chain_of_couplings_needs_no_stack() {
    const TERMS: usize = 50_000;
    let lengths = line_lengths(TERMS, |model| {
        let equation = model.equations[0];
        let term = model.attributions.push(Attribution::Term(ComponentId::new(0)));
        let sum = model.attributions.push(Attribution::Sum([equation.attribution.unwrap_or(term), term]));
        model.equations[0].attribution = Some(sum);
        model.equations[0].rhs = apply(model, Op::Add, &[equation.rhs, equation.lhs]);
    });
    assert_eq!(lengths.len(), TERMS + 2);
}
