//! Visits every id that a part of a model holds, to collect them or to renumber them.

use super::*;

/// What is done with each id.
pub trait Ids {
    fn expr(&mut self, id: &mut ExprId);
    fn variable(&mut self, id: &mut VarId);
    fn set(&mut self, id: &mut SetId);
}

impl Node {
    pub fn visit_ids(&mut self, ids: &mut impl Ids) {
        match self {
            Node::Number(_) | Node::Const(_) | Node::Time | Node::Loop(_) => {}
            Node::Var(variable) => ids.variable(variable),
            Node::Coordinate(_, set) => set.iter_mut().for_each(|set| ids.set(set)),
            Node::Derivative(inner) | Node::Pre(inner) | Node::Transpose(inner, _) => ids.expr(inner),
            Node::Index(array, subscripts) => std::iter::once(array).chain(subscripts).for_each(|id| ids.expr(id)),
            Node::Faq(faq) => faq.visit_ids(ids),
            Node::MakeArray(regions) => regions.iter_mut().for_each(|region| ids.expr(&mut region.value)),
            Node::Reshape(array, extents) => {
                ids.expr(array);
                for extent in extents {
                    if let Extent::Set(set) = extent {
                        ids.set(set);
                    }
                }
            }
            Node::IntersectPolygon(_, pair) | Node::IntersectionArea(_, pair) => {
                pair.iter_mut().for_each(|id| ids.expr(id))
            }
            Node::Apply(_, list)
            | Node::Concat(list, _)
            | Node::Call(_, list)
            | Node::Lookup(_, list, _)
            | Node::Skolem(list)
            | Node::Rank(list)
            | Node::Unlowered(_, list) => list.iter_mut().for_each(|id| ids.expr(id)),
        }
    }
}

impl Faq {
    fn visit_ids(&mut self, ids: &mut impl Ids) {
        [&mut self.body].into_iter().chain(&mut self.filter).chain(&mut self.key).for_each(|id| ids.expr(id));
        for (_, range) in &mut self.ranges {
            if let Range::Set(set, _) = range {
                ids.set(set);
            }
        }
        for join in &mut self.joins {
            match join {
                Join::Overlap { source, target, .. } => source.iter_mut().chain(target).for_each(|id| ids.variable(id)),
                Join::On { pairs, .. } => pairs.iter_mut().flatten().for_each(|key| match key {
                    JoinKey::Loop(_) => {}
                    JoinKey::Set(set) => ids.set(set),
                    JoinKey::Column(variable) => ids.variable(variable),
                }),
            }
        }
    }
}

impl SetKind {
    pub fn visit_ids(&mut self, ids: &mut impl Ids) {
        match self {
            SetKind::Interval(_) | SetKind::Categorical(_) => {}
            SetKind::Derived { producer, member_factor } => {
                ids.expr(producer);
                member_factor.iter_mut().for_each(|variable| ids.variable(variable));
            }
            SetKind::Ragged { parents, offsets, values } => {
                parents.iter_mut().for_each(|set| ids.set(set));
                [offsets, values].into_iter().for_each(|variable| ids.variable(variable));
            }
        }
    }
}

impl Trigger {
    fn visit_ids(&mut self, ids: &mut impl Ids) {
        if let Trigger::Condition(condition) | Trigger::Crossing(condition, _) = self {
            ids.expr(condition);
        }
    }
}

impl Update {
    pub fn visit_ids(&mut self, ids: &mut impl Ids) {
        self.trigger.visit_ids(ids);
        if let UpdateValue::Expression(value) = &mut self.value {
            ids.expr(value);
        }
    }
}

impl Event {
    pub fn visit_ids(&mut self, ids: &mut impl Ids) {
        let falling = match &mut self.when {
            When::Discrete(trigger) => {
                trigger.visit_ids(ids);
                None
            }
            When::Continuous { conditions, falling, .. } => {
                conditions.iter_mut().for_each(|condition| ids.expr(condition));
                falling.as_mut()
            }
        };
        for affect in self.affects.iter_mut().chain(falling.into_iter().flatten()) {
            ids.variable(&mut affect.target);
            ids.expr(&mut affect.value);
        }
    }
}

impl Test {
    pub fn visit_ids(&mut self, ids: &mut impl Ids) {
        self.initial_conditions
            .iter_mut()
            .chain(&mut self.parameters)
            .for_each(|entry| ids.variable(&mut entry.variable));
        for assertion in &mut self.assertions {
            ids.variable(&mut assertion.variable);
            assertion.coords.iter_mut().for_each(|(set, _)| ids.set(set));
            if let Some(Reference::Expression(reference)) = &mut assertion.reference {
                ids.expr(reference);
            }
        }
    }
}

impl Model {
    /// Visits the ids outside the graph of expressions.
    pub fn visit_ids(&mut self, ids: &mut impl Ids) {
        self.sets.ids().for_each(|set| self.sets[set].kind.visit_ids(ids));
        for variable in self.variables.ids() {
            let variable = &mut self.variables[variable];
            variable.shape.iter_mut().flatten().for_each(|set| ids.set(set));
            variable.bound_variables.iter_mut().flatten().for_each(|bound| ids.variable(bound));
            variable.updates.iter_mut().for_each(|update| update.visit_ids(ids));
        }
        for equation in
            [&mut self.equations, &mut self.initial_conditions, &mut self.initialization].into_iter().flatten()
        {
            ids.expr(&mut equation.lhs);
            ids.expr(&mut equation.rhs);
        }
        self.events.iter_mut().for_each(|event| event.visit_ids(ids));
        self.tests.iter_mut().for_each(|test| test.visit_ids(ids));
        self.coordinates
            .iter_mut()
            .flat_map(|coordinate| &mut coordinate.source)
            .for_each(|source| ids.variable(source));
    }
}
