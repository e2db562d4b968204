//! Reads a right side that couplings have put together, by way of its [`Attribution`].

use crate::equation::{Attribution, Equation};
use crate::ids::{AttributionId, ComponentId, ExprId, SumId};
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

/// A [`Term`], which may be divided further among reactions.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub component: ComponentId,
    pub value: ExprId,
    sum: Option<SumId>,
}

impl Leaf {
    fn whole(equation: &Equation) -> Leaf {
        Leaf { component: equation.component, value: equation.rhs, sum: None }
    }

    /// If reactions make it up, their serials and the term of each.
    pub fn by_reaction<'a>(&'a self, model: &'a Model) -> Option<(&'a [usize], &'a [ExprId])> {
        let serials = model.sums.as_slice().get(self.sum?.index())?;
        let terms = match &model.exprs[self.value] {
            Node::Apply(Op::Add, terms) if serials.len() > 1 => terms,
            _ => std::slice::from_ref(&self.value),
        };
        (terms.len() == serials.len()).then_some((serials, terms))
    }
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
    /// The whole right side of an equation, if it has an attribution.
    pub fn root(equation: &Equation) -> Option<Part> {
        Some(Part { value: equation.rhs, attribution: equation.attribution? })
    }

    /// The same, if couplings have put it together.
    pub fn whole(equation: &Equation, model: &Model) -> Option<Part> {
        Part::root(equation).filter(|root| root.leaf(model).is_none_or(|leaf| leaf.component != equation.component))
    }

    fn leaf(self, model: &Model) -> Option<Leaf> {
        match model.attributions[self.attribution] {
            Attribution::Term(component) => Some(Leaf { component, value: self.value, sum: None }),
            Attribution::Reactions(component, sum) => Some(Leaf { component, value: self.value, sum: Some(sum) }),
            _ => None,
        }
    }

    /// `None` if the node is not what its attribution says, which the verifier rules out.
    pub fn try_makeup(self, model: &Model) -> Option<Makeup> {
        let operands = |wanted: Op| match &model.exprs[self.value] {
            Node::Apply(op, operands) if *op == wanted => <[ExprId; 2]>::try_from(&operands[..]).ok(),
            _ => None,
        };
        Some(match model.attributions[self.attribution] {
            Attribution::Term(component) => Makeup::Term(component),
            Attribution::Reactions(component, _) => {
                self.leaf(model)?.by_reaction(model).map(|_| Makeup::Term(component))?
            }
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
        self.leaves(equation).into_iter().map(|Leaf { component, value, .. }| Term { component, value }).collect()
    }

    pub(crate) fn leaves(&self, equation: &Equation) -> Vec<Leaf> {
        let Some(root) = Part::root(equation) else { return vec![Leaf::whole(equation)] };
        root.flattened(self).into_iter().filter_map(|part| part.leaf(self)).collect()
    }

    /// An equation's right side with only the terms of the `chosen` components, or `None` if they added none.
    ///
    /// What remains keeps its order, its nesting and its factors. With every component chosen it is `equation.rhs`.
    pub fn select_terms(&mut self, equation: &Equation, chosen: impl Fn(ComponentId) -> bool) -> Option<ExprId> {
        self.rebuild_terms(equation, |_, leaf| chosen(leaf.component).then_some(leaf.value))
    }

    /// An equation's right side with each term replaced, or left out where `replace` gives `None`.
    pub(crate) fn rebuild_terms(
        &mut self,
        equation: &Equation,
        mut replace: impl FnMut(&mut Model, Leaf) -> Option<ExprId>,
    ) -> Option<ExprId> {
        let Some(whole) = Part::root(equation) else { return replace(self, Leaf::whole(equation)) };
        // Backwards, each part comes after those within it, and finds what remains of its first on top of the stack.
        let mut remainders: Vec<Option<ExprId>> = Vec::new();
        for part in whole.flattened(self).into_iter().rev() {
            let makeup = part.makeup(self);
            let span = self.exprs.span(part.value);
            let mut apply = |op, operands: [ExprId; 2]| self.exprs.add(Node::Apply(op, operands.into()), span);
            let mut next = || remainders.pop().flatten();
            let remainder = match makeup {
                Makeup::Term(_) => part.leaf(self).and_then(|leaf| replace(self, leaf)),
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
