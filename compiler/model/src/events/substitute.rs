//! Walks and rewrites an expression of the flat model, without recursion and once for each shared node.

use crate::{ExprId, Model, Node};
use rustc_hash::{FxHashMap, FxHashSet};

/// The nodes under `root`, operands first.
pub fn nodes(model: &Model, root: ExprId) -> Vec<ExprId> {
    let (mut seen, mut pending) = (FxHashSet::from_iter([root]), vec![root]);
    while let Some(id) = pending.pop() {
        model.exprs[id].for_each_operand(|operand| pending.extend(seen.insert(operand).then_some(operand)));
    }
    let mut all = Vec::from_iter(seen);
    all.sort_unstable();
    all
}

/// Replaces each node for which `rule` has an answer. The rule sees a node whose operands are rewritten already.
pub fn substitute(
    model: &mut Model,
    root: ExprId,
    rule: &mut dyn FnMut(&mut Model, &Node) -> Option<ExprId>,
) -> ExprId {
    let mut new = FxHashMap::default();
    for id in nodes(model, root) {
        let mut node = model.exprs[id].clone();
        operands(&mut node).into_iter().for_each(|operand| *operand = new[operand]);
        let span = model.exprs.span(id);
        new.insert(id, rule(model, &node).unwrap_or_else(|| model.exprs.add(node, span)));
    }
    new[&root]
}

fn operands(node: &mut Node) -> Vec<&mut ExprId> {
    match node {
        Node::Number(_) | Node::Const(_) | Node::Time | Node::Var(_) | Node::Loop(_) | Node::Coordinate(..) => vec![],
        Node::Derivative(a) | Node::Pre(a) | Node::Reshape(a, _) | Node::Transpose(a, _) => vec![a],
        Node::Index(array, subscripts) => std::iter::once(array).chain(subscripts).collect(),
        Node::Faq(faq) => std::iter::once(&mut faq.body).chain(&mut faq.filter).chain(&mut faq.key).collect(),
        Node::MakeArray(regions) => regions.iter_mut().map(|region| &mut region.value).collect(),
        Node::IntersectPolygon(_, pair) | Node::IntersectionArea(_, pair) => pair.iter_mut().collect(),
        Node::Apply(_, list)
        | Node::Concat(list, _)
        | Node::Call(_, list)
        | Node::Lookup(_, list, _)
        | Node::Skolem(list)
        | Node::Rank(list)
        | Node::Unlowered(_, list) => list.iter_mut().collect(),
    }
}
