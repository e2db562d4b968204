//! What the left side of an equation asks for.

use crate::ids::{ExprId, Symbol, VarId};
use crate::node::{Faq, Node, Range};
use rustc_hash::FxHashSet;
use std::ops::Index;

/// A left side, classified. Only the first two kinds can be compiled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LeftSide<'a> {
    /// The value of some cells: `x`, `x[1]` or `faq[i](x[i])`.
    Definition(Cells<'a>),
    /// The time derivative of some cells: `D(x)`, `D(x[1])`, `D(x)[1]` or `faq[i](D(x[i]))`.
    Rate(Cells<'a>),
    /// One variable or its derivative, in a form that is not solved for cells of it: summed, filtered or joined,
    /// subscripted twice, or in a `faq` that is not outermost.
    Constraint(Subject),
    /// Anything else, such as `x + y` or `D(D(x))`.
    Implicit,
}

/// Some or all cells of a variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cells<'a> {
    /// The variable.
    pub variable: VarId,
    /// Which cells. Without any subscripts, all of them.
    pub subscripts: &'a [ExprId],
    /// The `faq` whose output indices the subscripts use, and its id. Without one, the right side's `faq` binds any
    /// that they use.
    pub domain: Option<(ExprId, &'a Faq)>,
}

/// The variable that a left side is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    /// The variable.
    pub variable: VarId,
    /// Whether it stands under a time derivative.
    pub is_rate: bool,
    /// How many subscripts it has: the outermost, if it is subscripted twice.
    pub subscript_count: usize,
}

impl<'a> LeftSide<'a> {
    /// Classifies the expression `lhs` of a graph: a model's, or one that a frontend is building.
    pub fn of(exprs: &'a impl Index<ExprId, Output = Node>, lhs: ExprId) -> Self {
        let mut domain = None;
        let mut subscripts: &[ExprId] = &[];
        let mut is_rate = false;
        let mut is_solved = true;
        let mut layer = lhs;
        let variable = loop {
            layer = match &exprs[layer] {
                Node::Var(variable) => break *variable,
                Node::Derivative(operand) if !is_rate => {
                    is_rate = true;
                    *operand
                }
                Node::Index(array, own_subscripts) => {
                    match subscripts {
                        [] => subscripts = own_subscripts,
                        _ => is_solved = false,
                    }
                    *array
                }
                Node::Faq(faq) => {
                    is_solved = is_solved && layer == lhs && is_plain_map(exprs, faq);
                    domain = Some((layer, &**faq));
                    faq.body
                }
                _ => return LeftSide::Implicit,
            };
        };
        if !is_solved {
            return LeftSide::Constraint(Subject { variable, is_rate, subscript_count: subscripts.len() });
        }
        let cells = Cells { variable, subscripts, domain: domain.filter(|_| !subscripts.is_empty()) };
        if is_rate { LeftSide::Rate(cells) } else { LeftSide::Definition(cells) }
    }

    /// The one variable that it is about, whether or not it is solved for that.
    pub fn subject(self) -> Option<Subject> {
        match self {
            LeftSide::Definition(cells) | LeftSide::Rate(cells) => Some(Subject {
                variable: cells.variable,
                is_rate: matches!(self, LeftSide::Rate(_)),
                subscript_count: cells.subscripts.len(),
            }),
            LeftSide::Constraint(subject) => Some(subject),
            LeftSide::Implicit => None,
        }
    }

    /// The cells whose value or rate it gives, if it is solved for any.
    pub fn cells(self) -> Option<Cells<'a>> {
        match self {
            LeftSide::Definition(cells) | LeftSide::Rate(cells) => Some(cells),
            LeftSide::Constraint(_) | LeftSide::Implicit => None,
        }
    }
}

/// Whether each cell of a `faq` is one value of its body. An index that the body uses, and that is no output, is
/// summed over.
fn is_plain_map(exprs: &impl Index<ExprId, Output = Node>, faq: &Faq) -> bool {
    let is_summed = |index| !faq.output.contains(&Some(index)) && is_free(exprs, index, faq.body);
    faq.takes_every_term() && !faq.ranges.iter().any(|&(index, _)| is_summed(index))
}

/// Whether an expression uses a loop index that it does not bind itself.
fn is_free(exprs: &impl Index<ExprId, Output = Node>, index: Symbol, root: ExprId) -> bool {
    let selects_row = |range: &Range| matches!(range, Range::Set(_, parents) if parents.contains(&index));
    let mut seen = FxHashSet::default();
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        match &exprs[id] {
            _ if !seen.insert(id) => {}
            Node::Loop(used) if *used == index => return true,
            Node::Faq(faq) if faq.binds(index) => {}
            Node::Faq(faq) if faq.ranges.iter().any(|(_, range)| selects_row(range)) => return true,
            node => node.for_each_operand(|operand| pending.push(operand)),
        }
    }
    false
}
