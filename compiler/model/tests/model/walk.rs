use crate::support::{defining, each_cell, everything, id_of, load, number, op};
use esmc_model::{Array, ExprId, HoldsIds, Id, IdMut, Model, Node, VarId};

fn shown(model: &Model, ids: impl IntoIterator<Item = ExprId>) -> Vec<String> {
    ids.into_iter().map(|id| model.show(id)).collect()
}

#[test]
fn operands_come_in_reading_order() {
    let mut filtered = each_cell(op!("index", "q", "i", 2));
    filtered["filter"] = "a".into();
    let model = defining(filtered);
    let reached = model.exprs.reachable([model.equations[0].rhs], |_| true);
    assert_eq!(shown(&model, reached[1..].iter().copied()), ["M.q[i, 2]", "M.q", "i", "2", "M.a"]);
}

#[test]
fn a_shared_node_is_reached_once_and_nothing_under_a_refused_one() {
    let model = defining(op!("+", op!("sin", "a"), op!("cos", "b"), op!("sin", "a")));
    let reached = model.exprs.reachable([model.equations[0].rhs], |id| model.show(id) != "cos(M.b)");
    assert_eq!(shown(&model, reached[1..].iter().copied()), ["sin(M.a)", "M.a"]);
}

#[test]
fn substitution_rewrites_every_use() {
    let mut model = defining(op!("+", op!("sin", "a"), each_cell(op!("index", "p", "a"))));
    let replaced = Node::Var(id_of(&model, "M.a"));
    let rewritten =
        model.substitute(model.equations[0].rhs, |model, node| (*node == replaced).then(|| number(model, 2.0)));
    assert_eq!(model.show(rewritten), "(sin(2) + faq[i; i in cells](M.p[2]))");
}

/// The debugging form shows every field, so it counts the ids without the walk's table.
#[test]
fn the_walk_of_a_model_misses_no_id() {
    let model = load(everything());
    let mut walked = Vec::new();
    model.for_each_id(&mut |id| walked.push(format!("{id:?}")));
    let outside_the_graph = format!("{:?}", Model { exprs: Default::default(), ..model });
    for id in ["ExprId(", "VarId(", "SetId(", "ComponentId(", "DataSourceId(", "AttributionId("] {
        let held = outside_the_graph.matches(id).count();
        assert!(held > 0, "the document has no {id}..)");
        assert_eq!(walked.iter().filter(|walked| walked.contains(id)).count(), held, "{id}..)");
    }
}

#[test]
fn renumbering_changes_what_reading_sees() {
    let variables = |model: &Model| {
        let mut positions = Vec::new();
        model.for_each_id(&mut |id| positions.extend(if let Id::Variable(id) = id { Some(id.index()) } else { None }));
        positions
    };
    let mut model = load(everything());
    let expected: Vec<usize> = variables(&model).into_iter().map(|position| position + 100).collect();
    model.for_each_id_mut(&mut |id| {
        if let IdMut::Variable(id) = id {
            *id = VarId::new(id.index() + 100);
        }
    });
    assert_eq!(variables(&model), expected);
}

#[test]
fn a_rate_law_that_mass_action_cancelled_is_only_in_its_reaction() {
    let model = load(everything());
    assert_eq!(shown(&model, model.only_in_reactions()), ["((3 * Chem.k) / Chem.C)"]);
}

#[test]
fn a_private_symbol_is_not_the_documents() {
    let mut exprs = Model::default().exprs;
    let private = exprs.private_symbol("i");
    assert_ne!(exprs.symbol("i"), private);
    assert_eq!(exprs.private_symbol("i"), private);
    assert_eq!(exprs.name(private), "i");
}

#[test]
fn an_array_is_turned_to_the_order_of_the_tape() {
    let array = Array { shape: vec![2, 3], values: vec![11.0, 12.0, 13.0, 21.0, 22.0, 23.0] };
    assert_eq!(array.first_index_fastest(), [11.0, 21.0, 12.0, 22.0, 13.0, 23.0]);
}
