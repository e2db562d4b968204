//! Keys: tuples of numbers that are compared and ranked, and never computed with.

use super::equations::Equations;
use crate::limits::MAX_KEY_PARTS;
use crate::refusal::Refusal;
use esmc_model::{ExprId, Exprs, Member, Model, Node, SetKind, Table, VarId};
use esmc_tape::deep;

/// The width of a key that is empty or too long.
const BEYOND_LIMIT: usize = MAX_KEY_PARTS + 1;

/// How many numbers make each key, and which number stands for each member of a categorical set.
pub struct Keys<'m> {
    exprs: &'m Exprs,
    variable_widths: Table<VarId, usize>,
    /// The texts among the members of all categorical sets, sorted.
    texts: Vec<&'m str>,
}

impl<'m> Keys<'m> {
    pub fn find(model: &'m Model, equations: &Equations) -> Self {
        let variable_widths = model.variables.ids().map(|_| 1).collect();
        let mut keys = Keys { exprs: &model.exprs, variable_widths, texts: member_texts(model) };
        for variable in equations.defined_in_order() {
            if let Some(skolem) = skolem_of(&model.exprs, equations, variable) {
                keys.variable_widths[variable] = keys.width(skolem);
            }
        }
        keys
    }

    /// How many numbers make the key that an expression gives: 1 unless it is a `skolem` or reads one.
    ///
    /// A key that is empty or too long counts as one more than the limit.
    pub fn width(&self, id: ExprId) -> usize {
        match &self.exprs[id] {
            Node::Skolem(parts) if parts.is_empty() => BEYOND_LIMIT,
            Node::Skolem(parts) => {
                let mut width = 0;
                for &part in parts {
                    width += deep(|| self.width(part));
                    // Parts may be shared, so the whole sum could take exponential time.
                    if width > MAX_KEY_PARTS {
                        return BEYOND_LIMIT;
                    }
                }
                width
            }
            Node::Index(array, _) => self.width(*array),
            Node::Var(variable) => self.variable_width(*variable),
            _ => 1,
        }
    }

    /// The same for the cells of a variable.
    pub fn variable_width(&self, variable: VarId) -> usize {
        self.variable_widths[variable]
    }

    /// The number that stands for a member in a join, unless binary64 cannot hold it.
    pub fn member_code(&self, member: &Member) -> Option<f64> {
        match member {
            Member::Integer(code) => (code.unsigned_abs() <= 1 << 53).then_some(*code as f64),
            // A text becomes a number so small that it is no identifier and no measurement.
            Member::Text(text) => {
                let earlier = self.texts.partition_point(|other| *other < text.as_str());
                Some(1e-300 * (1 + earlier) as f64)
            }
        }
    }
}

/// The `skolem` that gives each cell of a variable.
pub fn skolem_of(exprs: &Exprs, equations: &Equations, variable: VarId) -> Option<ExprId> {
    let [piece] = equations[variable].definitions[..] else { return None };
    let body = match &exprs[piece.rhs] {
        Node::Faq(faq) if !faq.distinct => faq.body,
        _ => piece.rhs,
    };
    matches!(exprs[body], Node::Skolem(_)).then_some(body)
}

/// Refuses a key of several parts that stands where a number is needed.
pub fn key_is_no_number(culprit: ExprId) -> Refusal {
    let text = "a `skolem` key of several parts can be joined, compared and ranked, but it is not a number";
    Refusal::invalid(culprit, "unevaluable_operator", text)
}

fn member_texts(model: &Model) -> Vec<&str> {
    let mut texts = Vec::new();
    for set in model.sets.as_slice() {
        let SetKind::Categorical(members) = &set.kind else { continue };
        for member in members {
            if let Member::Text(text) = member {
                texts.push(text.as_str());
            }
        }
    }
    texts.sort_unstable();
    texts.dedup();
    texts
}
