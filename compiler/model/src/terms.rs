//! Reads a right side that couplings have put together, by way of its [`Attribution`].

use crate::equation::{Attribution, Equation};
use crate::ids::{AttributionId, ComponentId, ExprId};
use crate::model::Model;
use crate::node::Node;
use crate::operator::Op;

/// What one component added to a right side, before any factor that a coupling put on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// The component.
    pub component: ComponentId,
    /// What it wrote.
    pub value: ExprId,
}

/// A node at the top of a right side, with its attribution.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub value: ExprId,
    pub attribution: AttributionId,
}

/// What a [`Part`] is made of. The variants are those of [`Attribution`].
#[derive(Clone, Copy)]
pub(crate) enum Makeup {
    Term(ComponentId),
    Sum([Part; 2]),
    Converted { factor: ExprId, part: Part },
    Scaled { part: Part, factor: ExprId, by: ComponentId },
}

impl Part {
    /// The whole right side of an equation, if couplings have put it together.
    pub fn whole(equation: &Equation) -> Option<Part> {
        Some(Part { value: equation.rhs, attribution: equation.attribution? })
    }

    /// `None` if the node is not what its attribution says, which the verifier rules out.
    pub fn try_makeup(self, model: &Model) -> Option<Makeup> {
        let operands = |wanted: Op| match &model.exprs[self.value] {
            Node::Apply(op, operands) if *op == wanted => <[ExprId; 2]>::try_from(&operands[..]).ok(),
            _ => None,
        };
        Some(match model.attributions[self.attribution] {
            Attribution::Term(component) => Makeup::Term(component),
            Attribution::Sum(attributions) => {
                let values = operands(Op::Add)?;
                Makeup::Sum([0, 1].map(|side| Part { value: values[side], attribution: attributions[side] }))
            }
            Attribution::Converted(attribution) => {
                let [factor, value] = operands(Op::Mul)?;
                Makeup::Converted { factor, part: Part { value, attribution } }
            }
            Attribution::Scaled(attribution, by) => {
                let [value, factor] = operands(Op::Mul)?;
                Makeup::Scaled { part: Part { value, attribution }, factor, by }
            }
        })
    }

    pub fn makeup(self, model: &Model) -> Makeup {
        self.try_makeup(model).expect("an attribution mirrors its expression")
    }

    /// This part and all within it, in reading order. Each precedes its own parts.
    pub fn flattened(self, model: &Model) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut pending = vec![self];
        while let Some(part) = pending.pop() {
            parts.push(part);
            pending.extend(part.makeup(model).parts().iter().rev());
        }
        parts
    }
}

impl Makeup {
    pub fn parts(&self) -> &[Part] {
        match self {
            Makeup::Term(_) => &[],
            Makeup::Sum(parts) => parts,
            Makeup::Converted { part, .. } | Makeup::Scaled { part, .. } => std::slice::from_ref(part),
        }
    }
}

impl Model {
    /// The terms of an equation's right side, in the order in which they were added.
    pub fn terms(&self, equation: &Equation) -> Vec<Term> {
        let Some(whole) = Part::whole(equation) else {
            return vec![Term { component: equation.component, value: equation.rhs }];
        };
        let as_term = |part: Part| match part.makeup(self) {
            Makeup::Term(component) => Some(Term { component, value: part.value }),
            _ => None,
        };
        whole.flattened(self).into_iter().filter_map(as_term).collect()
    }

    /// An equation's right side with only the terms of the `chosen` components, or `None` if they added none.
    ///
    /// What remains keeps its order, its nesting and its factors. With every component chosen it is `equation.rhs`.
    pub fn select_terms(&mut self, equation: &Equation, chosen: impl Fn(ComponentId) -> bool) -> Option<ExprId> {
        let Some(whole) = Part::whole(equation) else { return chosen(equation.component).then_some(equation.rhs) };
        // Backwards, each part comes after those within it, and finds what remains of its first on top of the stack.
        let mut remainders: Vec<Option<ExprId>> = Vec::new();
        for part in whole.flattened(self).into_iter().rev() {
            let makeup = part.makeup(self);
            let span = self.exprs.span(part.value);
            let mut apply = |op, operands: [ExprId; 2]| self.exprs.add(Node::Apply(op, operands.into()), span);
            let mut next = || remainders.pop().flatten();
            let remainder = match makeup {
                Makeup::Term(component) => chosen(component).then_some(part.value),
                Makeup::Sum(_) => match [next(), next()] {
                    [Some(first), Some(second)] => Some(apply(Op::Add, [first, second])),
                    [first, second] => first.or(second),
                },
                Makeup::Converted { factor, .. } => next().map(|value| apply(Op::Mul, [factor, value])),
                Makeup::Scaled { factor, .. } => next().map(|value| apply(Op::Mul, [value, factor])),
            };
            remainders.push(remainder);
        }
        remainders.pop().flatten()
    }
}
