//! Moves what is selected from the store into the model, and gives it its final ids.

use super::select::Selection;
use crate::flatten::draft::{Expr, Graph, Store, Variables};
use crate::flatten::units::Conversions;
use esmc_model::{Equation, ExprId, Exprs, HoldsIds, IdMut, Model, Node, Op, Real, SetId, Table, VarId};
use esmc_source::Span;

/// A variable that is another name for `source`.
struct Synonym {
    variable: VarId,
    source: VarId,
    span: Span,
}

pub fn renumber(model: &mut Model, mut store: Store, selection: &Selection, conversions: &Conversions) {
    let synonyms = observe_aliases(&selection.variables, &mut store.variables);
    let own_ids = positions(&selection.variables, store.variables.ids().count());
    let mut ids = FinalIds {
        exprs: store.graph.ids().map(|_| None).collect(),
        variables: store.variables.ids().map(|variable| own_ids[store.variables.current(variable)]).collect(),
        sets: positions(&selection.sets, store.sets.ids().count()),
    };
    model.variables = selection.variables.iter().map(|&variable| store.variables[variable].clone()).collect();
    model.sets = selection.sets.iter().map(|&set| store.sets[set].clone()).collect();

    // An expression keeps the place where it is first added, so what is evaluated comes before what only describes.
    let mut exprs = store.graph.symbols();
    ids.copy(&selection.exprs, &store.graph, conversions, &mut exprs);
    let mut alias_equations = Vec::new();
    for Synonym { variable, source, span } in synonyms {
        let [lhs, rhs] = [variable, source].map(|id| exprs.add(Node::Var(kept(own_ids[id])), span));
        alias_equations.push(Equation::new(lhs, rhs, store.variables[variable].component, span));
    }
    ids.copy(&selection.rate_laws, &store.graph, conversions, &mut exprs);

    ids.apply(model);
    model.equations.extend(alias_equations);
    model.exprs = exprs;
}

/// An alias stays in the model as an observed variable, so that its name can still be asked for.
fn observe_aliases(kept: &[VarId], variables: &mut Variables) -> Vec<Synonym> {
    let mut synonyms = Vec::new();
    for &variable in kept {
        let Some(alias) = variables.alias(variable).filter(|alias| !alias.stays_state) else { continue };
        let source = variables.current(variable);
        variables[variable].shape = variables[source].shape.clone();
        variables[variable].precision = variables[source].precision;
        variables.make_observed(variable);
        synonyms.push(Synonym { variable, source, span: alias.span });
    }
    synonyms
}

/// The final id of everything that is kept. That of an alias is its source's.
struct FinalIds {
    exprs: Table<ExprId, Option<ExprId>>,
    variables: Table<VarId, Option<VarId>>,
    sets: Table<SetId, Option<SetId>>,
}

impl FinalIds {
    fn apply(&self, holder: &mut impl HoldsIds) {
        holder.for_each_id_mut(&mut |id| match id {
            IdMut::Expr(id) => *id = kept(self.exprs[*id]),
            IdMut::Variable(id) => *id = kept(self.variables[*id]),
            IdMut::Set(id) => *id = kept(self.sets[*id]),
            _ => {}
        });
    }

    /// Copies expressions without their markers, and turns each angle into radians where it enters a circular function.
    fn copy(&mut self, selected: &[ExprId], graph: &Graph, conversions: &Conversions, exprs: &mut Exprs) {
        for &id in selected {
            let mut node = match graph.expr(id) {
                Expr::Plain(node) => node.clone(),
                Expr::Marked(_, inner) => {
                    self.exprs[id] = self.exprs[*inner];
                    continue;
                }
            };
            self.apply(&mut node);
            let span = graph.span(id);
            if let (Some(&factor), Node::Apply(_, operands)) = (conversions.get(&id), &mut node) {
                let factor = exprs.add(Node::Number(Real(factor)), span);
                operands[0] = exprs.add(Node::Apply(Op::Mul, vec![operands[0], factor]), span);
            }
            self.exprs[id] = Some(exprs.add(node, span));
        }
    }
}

fn kept<I>(id: Option<I>) -> I {
    id.expect("whatever a kept part of the model refers to is kept")
}

/// For each of `count` old ids, its position in `order`.
fn positions<I: Copy + From<usize> + Into<usize>>(order: &[I], count: usize) -> Table<I, Option<I>> {
    let mut positions: Table<I, Option<I>> = (0..count).map(|_| None).collect();
    for (position, &old) in order.iter().enumerate() {
        positions[old] = Some(I::from(position));
    }
    positions
}
