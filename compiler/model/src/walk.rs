//! The one walk over the ids that a model holds, which serves reading, renumbering and substitution.
//!
//! The table at the end of this file lists the fields of each type that lead to ids. A new field that holds one must
//! be added there. Ids of components, function tables, data sources and attributions never change once they are
//! given, and are listed so that the verifier can find them.

use crate::equation::{Attribution, Equation};
use crate::event::{Affect, Event, Trigger, Update, UpdateValue, When};
use crate::ids::{AttributionId, ComponentId, DataSourceId, ExprId, SetId, Symbol, TableId, VarId};
use crate::inline_test::{Assertion, Override, Reference, Test};
use crate::model::{Component, Model};
use crate::node::{Extent, Faq, Join, JoinKey, Node, Range, Reduce, Region};
use crate::reaction::{Participant, Reaction};
use crate::set::{IndexSet, SetKind};
use crate::settings::Coordinate;
use crate::table::Table;
use crate::variable::Variable;
use rustc_hash::FxHashSet;

/// A part of a model that holds ids. The walk does not follow them: that of a node meets its operands and stops, and
/// that of a [`Model`] meets every id outside the graph of expressions.
pub trait HoldsIds {
    /// Calls `visit` with each id.
    fn for_each_id(&self, visit: &mut impl FnMut(Id));

    /// Calls `visit` with each id, in the same order, to change it.
    fn for_each_id_mut(&mut self, visit: &mut impl FnMut(IdMut));

    /// Calls `visit` with each id of an expression.
    fn for_each_expr(&self, mut visit: impl FnMut(ExprId)) {
        self.for_each_id(&mut |id| {
            if let Id::Expr(expr) = id {
                visit(expr);
            }
        });
    }
}

impl Node {
    /// Calls `visit` on each operand, in reading order. The columns of a join are variables, not operands.
    pub fn for_each_operand(&self, visit: impl FnMut(ExprId)) {
        self.for_each_expr(visit);
    }

    /// The same operation on other operands.
    pub fn map_operands(&self, mut replace: impl FnMut(ExprId) -> ExprId) -> Node {
        let mut node = self.clone();
        node.for_each_id_mut(&mut |id| {
            if let IdMut::Expr(operand) = id {
                *operand = replace(*operand);
            }
        });
        node
    }
}

impl Model {
    /// The nodes that only describe reactions, such as a rate law from which mass action cancelled a substrate.
    /// Nothing evaluates them, so they must not count as users of their operands.
    pub fn only_in_reactions(&self) -> FxHashSet<ExprId> {
        if self.reactions.is_empty() {
            return FxHashSet::default();
        }
        let mut mentions = vec![0_usize; self.exprs.len()];
        self.for_each_expr(|root| mentions[root.index()] += 1);
        let rates = self.reactions.iter().flat_map(|reaction| [reaction.rate, reaction.speed]);
        rates.clone().for_each(|rate| mentions[rate.index()] -= 1);
        let other_roots = self.exprs.ids().filter(|id| mentions[id.index()] > 0);
        let evaluated = FxHashSet::from_iter(self.exprs.reachable(other_roots, |_| true));
        FxHashSet::from_iter(self.exprs.reachable(rates, |id| !evaluated.contains(&id)))
    }
}

macro_rules! kinds_of_id {
    ($($variant:ident($type:ty),)*) => {
        /// An id of any kind.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Id {
            $(#[doc = concat!("Of the type [`", stringify!($type), "`].")] $variant($type),)*
        }

        /// An id of any kind, where it is stored.
        #[derive(Debug)]
        pub enum IdMut<'a> {
            $(#[doc = concat!("Of the type [`", stringify!($type), "`].")] $variant(&'a mut $type),)*
        }

        $(impl HoldsIds for $type {
            fn for_each_id(&self, visit: &mut impl FnMut(Id)) {
                visit(Id::$variant(*self));
            }

            fn for_each_id_mut(&mut self, visit: &mut impl FnMut(IdMut)) {
                visit(IdMut::$variant(self));
            }
        })*
    };
}

kinds_of_id! {
    Expr(ExprId),
    Variable(VarId),
    Set(SetId),
    Component(ComponentId),
    Table(TableId),
    DataSource(DataSourceId),
    Attribution(AttributionId),
    Symbol(Symbol),
}

/// Walks each item of a collection.
macro_rules! collections {
    ($([$($generics:tt)*] $type:ty => $items:ident, $items_mut:ident;)*) => {$(
        impl<$($generics)*> HoldsIds for $type {
            fn for_each_id(&self, visit: &mut impl FnMut(Id)) {
                self.$items().iter().for_each(|item| item.for_each_id(visit));
            }

            fn for_each_id_mut(&mut self, visit: &mut impl FnMut(IdMut)) {
                self.$items_mut().iter_mut().for_each(|item| item.for_each_id_mut(visit));
            }
        }
    )*};
}

collections! {
    [T: HoldsIds] Option<T> => as_slice, as_mut_slice;
    [T: HoldsIds] Vec<T> => as_slice, as_mut_slice;
    [T: HoldsIds] [T; 2] => as_slice, as_mut_slice;
    [I: From<usize>, T: HoldsIds] Table<I, T> => as_slice, as_mut_slice;
}

/// Walks the listed fields of whichever pattern fits. One pattern binds shared or mutable references as it is given.
macro_rules! fields {
    ($($type:ty { $($pattern:pat => [$($field:ident),*],)* })*) => {$(
        impl HoldsIds for $type {
            fn for_each_id(&self, visit: &mut impl FnMut(Id)) {
                match self { $($pattern => { $($field.for_each_id(visit);)* })* }
            }

            fn for_each_id_mut(&mut self, visit: &mut impl FnMut(IdMut)) {
                match self { $($pattern => { $($field.for_each_id_mut(visit);)* })* }
            }
        }
    )*};
}

fields! {
    Node {
        Node::Number(_) | Node::Const(_) | Node::Time => [],
        Node::Var(variable) => [variable],
        Node::Loop(index) => [index],
        Node::Coordinate(name, set) => [name, set],
        Node::Derivative(operand) | Node::Pre(operand) | Node::Transpose(operand, _) => [operand],
        Node::Apply(_, operands) | Node::Call(_, operands) | Node::Concat(operands, _) => [operands],
        Node::Skolem(operands) | Node::Rank(operands) => [operands],
        Node::Index(array, subscripts) => [array, subscripts],
        Node::Faq(faq) => [faq],
        Node::MakeArray(regions) => [regions],
        Node::Reshape(array, extents) => [array, extents],
        Node::Lookup(table, inputs, _) => [table, inputs],
        Node::IntersectPolygon(_, polygons) | Node::IntersectionArea(_, polygons) => [polygons],
        Node::Unlowered(name, operands) => [name, operands],
    }
    Faq {
        Faq { output, ranges, reduce, body, filter, joins, distinct: _, key } =>
            [body, filter, key, output, ranges, reduce, joins],
    }
    (Symbol, Range) {
        (index, Range::Set(set, parents)) => [index, set, parents],
        (index, Range::Dense { .. } | Range::Inferred) => [index],
    }
    Reduce {
        Reduce::ArgMin(index) | Reduce::ArgMax(index) => [index],
        Reduce::Sum | Reduce::Product | Reduce::Max | Reduce::Min | Reduce::Any => [],
    }
    Join {
        Join::On { pairs, symbols } => [pairs, symbols],
        Join::Overlap { source, target, eps: _ } => [source, target],
    }
    JoinKey {
        JoinKey::Loop(index) => [index],
        JoinKey::Set(set) => [set],
        JoinKey::Column(variable) => [variable],
    }
    Region { Region { value, .. } => [value], }
    Extent {
        Extent::Set(set) => [set],
        Extent::Fixed(_) => [],
    }

    Model {
        Model {
            components, sets, variables, equations, attributions, reactions, initial_conditions, initialization,
            events, coordinates, tests, ..
        } => [
            components, sets, variables, equations, attributions, reactions, initial_conditions, initialization,
            events, coordinates, tests
        ],
    }
    Component { Component { parent, .. } => [parent], }
    IndexSet { IndexSet { kind, .. } => [kind], }
    SetKind {
        SetKind::Interval(_) | SetKind::Categorical(_) => [],
        SetKind::Derived { producer, member_factor } => [producer, member_factor],
        SetKind::Ragged { parents, offsets, values } => [parents, offsets, values],
    }
    Variable {
        Variable { component, shape, bound_variables, updates, .. } => [component, shape, bound_variables, updates],
    }
    Equation { Equation { lhs, rhs, component, attribution, .. } => [lhs, rhs, component, attribution], }
    Attribution {
        Attribution::Term(component) | Attribution::Reactions(component, _) => [component],
        Attribution::Sum(parts) => [parts],
        Attribution::Converted(part) => [part],
        Attribution::Scaled(part, component) => [part, component],
    }
    Reaction { Reaction { component, substrates, products, rate, speed, .. } => [component, substrates, products, rate, speed], }
    Participant { Participant { species, .. } => [species], }
    Coordinate { Coordinate { source, .. } => [source], }

    Event { Event { component, when, affects, .. } => [component, when, affects], }
    When {
        When::Discrete(trigger) => [trigger],
        When::Continuous { conditions, falling, .. } => [conditions, falling],
    }
    Affect { Affect { target, value, .. } => [target, value], }
    Update { Update { trigger, value, .. } => [trigger, value], }
    Trigger {
        Trigger::Condition(condition) | Trigger::Crossing(condition, _) => [condition],
        Trigger::Record(source) => [source],
        Trigger::Schedule { .. } | Trigger::Remesh | Trigger::Wiener => [],
    }
    UpdateValue {
        UpdateValue::Expression(value) => [value],
        UpdateValue::File(_) | UpdateValue::Handler(_) | UpdateValue::Noise => [],
    }

    Test {
        Test { component, initial_conditions, parameters, assertions, .. } =>
            [component, initial_conditions, parameters, assertions],
    }
    Override { Override { variable, .. } => [variable], }
    Assertion { Assertion { variable, coords, reference, .. } => [variable, coords, reference], }
    (SetId, f64) { (set, _) => [set], }
    Reference {
        Reference::Expression(field) => [field],
        Reference::File(_) => [],
    }
}
