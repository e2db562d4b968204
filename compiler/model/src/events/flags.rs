//! Tells a root function that is a number from one that is true or false.
//!
//! `x > 3` is 0 or 1, and so never crosses zero. Given as a crossing, it means the moment at which it turns true.

use crate::{ExprId, Model, Node, Op, Real, Subject, Trigger, VarId, When};
use rustc_hash::FxHashMap;

/// Every value whose crossing an event or an update waits for.
pub fn crossings(model: &Model) -> impl Iterator<Item = ExprId> {
    let of_events = model.events.iter().flat_map(|event| match &event.when {
        When::Continuous { conditions, .. } => &conditions[..],
        When::Discrete(_) => &[],
    });
    let updates = model.variables.as_slice().iter().flat_map(|variable| &variable.updates);
    let of_updates = updates.filter_map(|update| match update.trigger {
        Trigger::Crossing(value, _) => Some(value),
        _ => None,
    });
    of_events.copied().chain(of_updates)
}

/// What kind of value a crossing watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watched {
    /// A comparison of order, or logic over such.
    Flag,
    /// The same with an equality, which may be true for no time at all.
    Equality,
    /// A number.
    Number,
}

/// Classifies expressions, and remembers what it has found.
pub struct Flags {
    /// The right side of each observed value that has just one equation.
    definitions: FxHashMap<VarId, Option<ExprId>>,
    known: FxHashMap<ExprId, Watched>,
}

impl Flags {
    pub fn new(model: &Model) -> Self {
        let mut definitions = FxHashMap::default();
        for equation in &model.equations {
            if let Some(Subject { variable, is_rate: false, .. }) = model.left_side(equation).subject() {
                definitions.entry(variable).and_modify(|only| *only = None).or_insert(Some(equation.rhs));
            }
        }
        Flags { definitions, known: FxHashMap::default() }
    }

    /// Whether the expression is true or false.
    pub fn is_flag(&mut self, model: &Model, root: ExprId) -> bool {
        self.classify(model, root) != Watched::Number
    }

    pub fn classify(&mut self, model: &Model, root: ExprId) -> Watched {
        if let Some(&known) = self.known.get(&root) {
            return known;
        }
        // A recurrence that comes back to itself is a number.
        self.known.insert(root, Watched::Number);
        let watched = stacker::maybe_grow(64 << 10, 1 << 20, || self.of_node(model, &model.exprs[root]));
        self.known.insert(root, watched);
        watched
    }

    fn of_node(&mut self, model: &Model, node: &Node) -> Watched {
        let is_bit = |&arm: &ExprId| matches!(model.exprs[arm], Node::Number(Real(0.0 | 1.0)));
        match node {
            Node::Apply(Op::Lt | Op::Le | Op::Gt | Op::Ge, _) => Watched::Flag,
            Node::Apply(Op::Eq | Op::Ne, _) => Watched::Equality,
            Node::Apply(Op::And | Op::Or | Op::Not, operands) => self.logic(model, operands),
            Node::Apply(Op::IfElse, operands) if operands[1..].iter().all(is_bit) => self.logic(model, &operands[..1]),
            Node::Index(inner, _) | Node::Pre(inner) => self.classify(model, *inner),
            Node::Faq(faq) if faq.output.len() == faq.ranges.len() => self.classify(model, faq.body),
            Node::Var(variable) => match self.definitions.get(variable) {
                Some(&Some(definition)) => self.classify(model, definition),
                _ => Watched::Number,
            },
            _ => Watched::Number,
        }
    }

    fn logic(&mut self, model: &Model, operands: &[ExprId]) -> Watched {
        let has_equality = operands.iter().any(|&operand| self.classify(model, operand) == Watched::Equality);
        if has_equality { Watched::Equality } else { Watched::Flag }
    }
}
