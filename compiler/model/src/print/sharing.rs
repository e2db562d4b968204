//! Chooses the shared subexpressions that the listing names. Spelled out at every use, a graph grows exponentially.

use super::text::MOST_ITEMS;
use crate::terms::{Makeup, Part};
use crate::{ExprId, HoldsIds, Join, Model, Node, Table};

/// The greatest weight of an expression that is repeated. It is about that of an Arrhenius law times its substrates.
const HEAVIEST_REPEATED: usize = 24;

/// Whether each node is written once, under a name. Any other is light or has one use, so the listing is at most
/// [`HEAVIEST_REPEATED`] times as large as the graph.
pub(super) fn choose_named(model: &Model) -> Table<ExprId, bool> {
    let uses = count_uses(model);
    let mut is_named = Table::default();
    let mut weights: Table<ExprId, usize> = Table::default();
    for id in model.exprs.ids() {
        let node = &model.exprs[id];
        let mut weight = own_weight(node);
        node.for_each_operand(|operand| weight = weight.saturating_add(weights[operand]));
        let needs_name = uses[id] > 1 && weight > HEAVIEST_REPEATED;
        is_named.push(needs_name);
        weights.push(if needs_name { 1 } else { weight });
    }
    is_named
}

/// How many times the listing comes to each node, if it goes below each only once.
fn count_uses(model: &Model) -> Table<ExprId, usize> {
    let mut uses: Table<ExprId, usize> = model.exprs.ids().map(|_| 0).collect();
    for root in roots(model) {
        uses[root] += 1;
    }
    for id in model.exprs.ids().rev() {
        if uses[id] > 0 {
            model.exprs[id].for_each_operand(|operand| uses[operand] += 1);
        }
    }
    uses
}

/// The expressions that the listing starts from. It spells the sums that couplings made by their attributions, so of
/// those only the terms and the factors count.
fn roots(model: &Model) -> Vec<ExprId> {
    let mut roots = Vec::new();
    model.sets.for_each_expr(|root| roots.push(root));
    model.variables.for_each_expr(|root| roots.push(root));
    roots.extend(model.reactions.iter().map(|reaction| reaction.rate));
    model.events.for_each_expr(|root| roots.push(root));
    for equation in [&model.equations, &model.initial_conditions, &model.initialization].into_iter().flatten() {
        roots.push(equation.lhs);
        let Some(whole) = Part::whole(equation, model) else {
            roots.push(equation.rhs);
            continue;
        };
        roots.extend(whole.flattened(model).into_iter().filter_map(|part| match part.makeup(model) {
            Makeup::Term(_) => Some(part.value),
            Makeup::Converted { factor, .. } | Makeup::Scaled { factor, .. } => Some(factor),
            Makeup::Sum(_) => None,
        }));
    }
    roots
}

/// About how many names and numbers a node is written with, apart from its operands.
fn own_weight(node: &Node) -> usize {
    let join_weight = |join: &Join| match join {
        Join::On { pairs, .. } => 1 + 2 * pairs.len(),
        Join::Overlap { source, target, .. } => 1 + source.len() + target.len(),
    };
    1 + match node {
        Node::Const(literal) => literal.0.values.len().min(MOST_ITEMS),
        Node::Faq(faq) => {
            let mut ids = 0;
            faq.ranges.for_each_id(&mut |_| ids += 1);
            ids + faq.output.len() + faq.joins.iter().map(join_weight).sum::<usize>()
        }
        Node::MakeArray(regions) => regions.iter().map(|region| region.bounds.len()).sum(),
        Node::Reshape(_, extents) => extents.len(),
        Node::Transpose(_, order) => order.as_ref().map_or(0, Vec::len),
        _ => 0,
    }
}
