use crate::support::{add, apply, defining, equation, everything, id_of, load, number, op, rate, variable};
use esmc_model::{
    Array, Attribution, AttributionId, ComponentId, DataSourceId, Equation, ExprId, Faq, Function, Literal, Model,
    Node, Op, Range, Region, SetId, Symbol, TableId, Trigger, UpdateValue, VarId, Variable, When, events,
};
use serde_json::json;
use std::sync::Arc;

const TABLE: TableId = TableId::new(0);
const SOURCE: DataSourceId = DataSourceId::new(0);
const FIRST: ExprId = ExprId::new(0);

/// A change that makes a valid model invalid, and some words of the message.
type Breach = (fn(&mut Model), &'static str);

#[track_caller]
fn assert_break(rule: u8, breaches: &[Breach]) {
    let mut valid = load(everything());
    valid.tables = defining(json!(0)).tables;
    for (change, words) in breaches {
        let mut model = valid.clone();
        change(&mut model);
        let invalid = model.verify("a change").expect_err(words);
        assert!(invalid.rule == rule && invalid.message.contains(words), "expected `{words}`, and found: {invalid}");
    }
}

fn add_const(model: &mut Model, shape: &[usize], values: &[f64]) {
    add(model, Node::Const(Literal(Arc::new(Array { shape: shape.into(), values: values.into() }))));
}

/// A `faq` with these outputs, whose indices all have `range`.
fn add_faq(model: &mut Model, indices: &[&str], outputs: &[&str], range: Range) {
    let ranges = indices.iter().map(|index| (model.exprs.symbol(index), range.clone())).collect();
    let outputs = outputs.iter().map(|index| Some(model.exprs.symbol(index))).collect();
    add(model, Node::Faq(Box::new(Faq::over(ranges, outputs, FIRST))));
}

fn unbound(model: &mut Model) -> ExprId {
    let index = model.exprs.symbol("stray");
    add(model, Node::Loop(index))
}

fn coupled_equation(model: &mut Model) -> &mut Equation {
    let attributions = &model.attributions;
    let is_sum = |attribution| matches!(attributions[attribution], Attribution::Sum(_));
    model.equations.iter_mut().find(|equation| equation.attribution.is_some_and(is_sum)).unwrap()
}

fn push_copy(model: &mut Model, name: &str, is_added: bool) {
    let copy = Variable { name: name.to_owned(), is_added, ..variable(model, "Pond.rim").clone() };
    model.variables.push(copy);
}

fn every(period: f64) -> Trigger {
    Trigger::Schedule { times: Vec::new(), interval: Some(period), offset: 0.0 }
}

#[test]
fn the_step_is_blamed() {
    let mut model = load(everything());
    model.reactions[0].products[0].stoichiometry = 0.0;
    let expected = "the model is invalid after `import`: the reaction `R1` has the stoichiometry 0 (rule 13)";
    assert_eq!(model.verify("import").unwrap_err().to_string(), expected);
}

#[test]
fn what_lowering_refuses_is_valid() {
    let unknown = json!({"type": "unknown", "default": 0});
    let lends_an_index = op!("D", "z"; "wrt": "t", "output_idx": ["k"]);
    let equations = [
        equation(op!("*", "x", "x"), 2),
        equation(rate("y"), op!("grad", "y"; "dim": "cells")),
        equation("y", "y"),
        equation(lends_an_index, "k"),
    ];
    let variables = json!({"x": unknown, "y": unknown, "z": unknown});
    let mut model = load(json!({"models": {"M": {"variables": variables, "equations": equations}}}));
    events::expose(&mut model);
    assert_eq!(model.verify("events"), Ok(()));
}

#[test]
fn ids_name_entries() {
    assert_break(
        1,
        &[
            (|model| model.equations[0].rhs = ExprId::new(9999), "ExprId(9999)"),
            (|model| model.equations[0].component = ComponentId::new(9), "ComponentId(9)"),
            (|model| model.equations[0].attribution = Some(AttributionId::new(99)), "AttributionId(99)"),
            (
                |model| variable(model, "Pond.rain").updates[0].trigger = Trigger::Record(DataSourceId::new(1)),
                "DataSourceId(1)",
            ),
            (|model| variable(model, "Pond.rain").shape = Some(vec![SetId::new(1)]), "SetId(1)"),
            (|model| _ = add(model, Node::Var(VarId::new(99))), "VarId(99)"),
            (|model| _ = add(model, Node::Loop(Symbol::new(99))), "Symbol(99)"),
            (|model| _ = add(model, Node::Lookup(TableId::new(1), vec![FIRST], 0)), "TableId(1)"),
        ],
    );
}

#[test]
fn parts_precede_wholes() {
    assert_break(
        2,
        &[
            (|model| _ = add(model, Node::Pre(ExprId::new(model.exprs.len()))), "its operands"),
            (|model| model.components[ComponentId::new(0)].parent = Some(ComponentId::new(1)), "its parent"),
            (|model| _ = model.attributions.push(Attribution::Converted(model.attributions.len().into())), "its parts"),
        ],
    );
}

#[test]
fn operators_have_their_operands() {
    assert_break(
        3,
        &[
            (|model| _ = apply(model, Op::Div, &[FIRST]), "`/` has 1"),
            (|model| _ = add(model, Node::Call(Function::Linear, vec![FIRST])), "`interp.linear` has 1"),
            (|model| _ = add(model, Node::Concat(Vec::new(), 0)), "`concat` has 0"),
            (|model| _ = add(model, Node::Skolem(Vec::new())), "`skolem` has 0"),
            (|model| _ = add(model, Node::Lookup(TABLE, vec![FIRST; 2], 0)), "`shade` has 2"),
            (|model| _ = add(model, Node::Lookup(TABLE, vec![FIRST], 1)), "no output 1"),
        ],
    );
}

#[test]
fn arrays_fill_their_shapes() {
    assert_break(
        4,
        &[
            (|model| add_const(model, &[], &[1.0]), "no axis"),
            (|model| add_const(model, &[2], &[1.0]), "`const` is malformed"),
            (|model| add_const(model, &[1], &[f64::NAN]), "`const` is malformed"),
            (|model| variable(model, "Pond.depth").default.as_mut().unwrap().values.push(4.0), "`Pond.depth`"),
            (|model| model.tables[TABLE].outputs[0].values.clear(), "`shade`"),
            (|model| model.tests[0].parameters[0].value.values.clear(), "`fills`"),
        ],
    );
}

#[test]
fn ranges_and_regions_are_well_formed() {
    assert_break(
        5,
        &[
            (|model| add_faq(model, &["j", "i"], &[], Range::Inferred), "not sorted"),
            (|model| add_faq(model, &["i"], &["j"], Range::Inferred), "`j` has no range"),
            (|model| add_faq(model, &["i"], &[], Range::Dense { start: 1, step: 0, stop: 2 }), "step of `i`"),
            (
                |model| _ = add(model, Node::MakeArray(vec![Region { bounds: vec![[3, 1]], value: FIRST }])),
                "from 3 to 1",
            ),
        ],
    );
}

#[test]
fn indices_are_bound() {
    assert_break(
        6,
        &[
            (|model| model.events[0].affects[0].value = unbound(model), "`stray`"),
            (|model| model.reactions[0].rate = unbound(model), "`stray`"),
            (
                |model| variable(model, "Pond.open").updates[0].value = UpdateValue::Expression(unbound(model)),
                "`stray`",
            ),
            (
                |model| {
                    events::reader(model, id_of(model, "Pond.rim"));
                    model.equations.last_mut().unwrap().rhs = unbound(model);
                },
                "`stray`",
            ),
        ],
    );
}

#[test]
fn names_are_sorted() {
    assert_break(
        7,
        &[
            (|model| push_copy(model, "A.first", false), "`A.first` follows"),
            (|model| push_copy(model, "Source.flux", false), "`Source.flux` follows"),
            (|model| ["$twice"; 2].into_iter().for_each(|name| push_copy(model, name, true)), "added twice"),
            (|model| variable(model, "Chem.A").is_added = true, "follows an added one"),
            (|model| _ = model.data_sources.push(model.data_sources[SOURCE].clone()), "data source `Weather`"),
            (
                |model| {
                    let copy = model.sets.push(model.sets[SetId::new(0)].clone());
                    model.sets[copy].name = "axis".to_owned();
                },
                "index set `axis`",
            ),
        ],
    );
}

#[test]
fn bounds_agree() {
    assert_break(
        8,
        &[
            (|model| variable(model, "Pond.depth").bounds[1] = Some(9.0), "both a number and a variable"),
            (|model| variable(model, "Pond.rim").bounds = [Some(2.0), Some(1.0)], "from 2 to 1"),
        ],
    );
}

#[test]
fn tables_fit_their_axes() {
    assert_break(
        9,
        &[
            (|model| model.tables[TABLE].axes[0].reverse(), "do not ascend"),
            (|model| model.tables[TABLE].axes[0].push(2.0), "is not [3]"),
            (|model| model.tables[TABLE].axis_units.clear(), "units"),
            (
                |model| {
                    let copy = model.tables.push(model.tables[TABLE].clone());
                    model.tables[copy].axes.clear();
                },
                "0 axes",
            ),
            (
                |model| {
                    let copy = model.tables.push(model.tables[TABLE].clone());
                    model.tables[copy].outputs.clear();
                },
                "no output",
            ),
        ],
    );
}

#[test]
fn data_sources_can_be_read() {
    assert_break(
        10,
        &[
            (|model| model.data_sources[SOURCE].timing.records_per_file = Some(0), "no records"),
            (|model| model.data_sources[SOURCE].timing = Default::default(), "`Pond.rain` and its source"),
        ],
    );
}

#[test]
fn terms_add_up() {
    assert_break(
        11,
        &[
            (|model| coupled_equation(model).rhs = number(model, 0.0), "`D(Chem.A)` do not add up"),
            (|model| coupled_equation(model).rhs = apply(model, Op::Mul, &[FIRST; 2]), "do not add up"),
            (|model| coupled_equation(model).rhs = apply(model, Op::Add, &[FIRST; 3]), "do not add up"),
            (
                |model| {
                    let copy = *coupled_equation(model);
                    model.equations.push(copy);
                },
                "used twice",
            ),
        ],
    );
}

#[test]
fn an_initial_condition_has_a_subject() {
    assert_break(12, &[(|model| model.initial_conditions[0].lhs = number(model, 1.0), "no one variable")]);
}

#[test]
fn something_takes_part_in_a_reaction() {
    assert_break(
        13,
        &[
            (|model| model.reactions[1].substrates.clear(), "`R2`"),
            (|model| model.reactions[0].substrates[1].stoichiometry = -2.0, "stoichiometry -2"),
        ],
    );
}

#[test]
fn triggers_can_fire() {
    assert_break(
        14,
        &[
            (|model| model.events[0].when = When::Discrete(Trigger::Remesh), "trigger of an update"),
            (|model| model.events[0].when = When::Discrete(every(0.0)), "period of event 1"),
            (|model| variable(model, "Pond.open").updates[0].trigger = every(f64::NAN), "`Pond.open`"),
            (
                |model| {
                    model.events[0].when = When::Continuous { conditions: vec![], falling: None, right_of_root: false }
                },
                "watches nothing",
            ),
        ],
    );
}

#[test]
fn updates_belong_to_parameters() {
    assert_break(
        15,
        &[
            (
                |model| variable(model, "Pond.total").updates = variable(model, "Pond.open").updates.clone(),
                "`Pond.total`",
            ),
            (|model| variable(model, "Pond.open").updates[0].trigger = Trigger::Wiener, "noise"),
            (|model| variable(model, "Pond.open").updates[0].value = UpdateValue::Noise, "noise"),
        ],
    );
}

#[test]
fn settings_make_sense() {
    assert_break(
        16,
        &[
            (|model| model.solver.reltol = Some(0.0), "tolerance of the solver"),
            (|model| model.solver.time_span = Some([1.0, 1.0]), "forward"),
            (|model| model.tests[0].assertions[0].tolerance.abs = -1.0, "`fills`"),
            (|model| model.coordinates[0].values.clear(), "`cells`"),
        ],
    );
}
