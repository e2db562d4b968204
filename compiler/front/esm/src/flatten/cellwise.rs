//! A template that reads an argument as one number applies to each cell of a field that it is given.
//!
//! Scalar operators do that of themselves. What is rewritten here is a subscript or a reduction over such an
//! argument: `table[f(x)]` with a field `x` becomes `faq[p](table[f(x[p])])`.

use super::Flattener;
use super::lift::{Axis, Known};
use super::marker::Marker;
use crate::findings::deep;
use esmc_model::{ExprId, Faq, Node, Range, SetId};
use esmc_source::Diagnostic;
use rustc_hash::FxHashMap;

/// Where a walk is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Position {
    /// Among the operators that apply cell by cell to the whole right side.
    Outside,
    /// In a subscript or a reduction, where only an argument is read at the cell.
    Inside,
    /// In an argument.
    Argument,
}

#[derive(Default)]
struct Walk {
    known: Known,
    done: FxHashMap<(ExprId, Position), ExprId>,
}

impl Flattener<'_, '_> {
    pub(super) fn apply_to_cells(&mut self) {
        let mut walk = Walk::default();
        for position in 0..self.drafts.len() {
            let mut draft = self.drafts[position];
            for side in [&mut draft.rhs, &mut draft.kept].into_iter().flatten() {
                *side = self.at_cell(*side, Position::Outside, &mut walk);
            }
            self.drafts[position] = draft;
        }
        for position in 0..self.initials.len() {
            self.initials[position].equation.rhs =
                self.at_cell(self.initials[position].equation.rhs, Position::Outside, &mut walk);
        }
    }

    fn at_cell(&mut self, id: ExprId, position: Position, walk: &mut Walk) -> ExprId {
        if let Some(&result) = walk.done.get(&(id, position)) {
            return result;
        }
        let result = deep(|| self.rewrite_at_cell(id, position, walk)).unwrap_or(id);
        walk.done.insert((id, position), result);
        result
    }

    /// `None` leaves the node as it is.
    fn rewrite_at_cell(&mut self, id: ExprId, position: Position, walk: &mut Walk) -> Option<ExprId> {
        if let Some((Marker::Like(pattern), body)) = Marker::of(id, &self.model.exprs) {
            let node = Marker::Like(pattern).around(self.at_cell(body, position, walk), &mut self.model.exprs);
            return Some(self.add(node, self.model.exprs.span(id)));
        }
        if let Some((marker, inner)) = Marker::of(id, &self.model.exprs) {
            let is_read = marker == Marker::Argument && position != Position::Outside;
            return is_read.then(|| self.at_cell(inner, Position::Argument, walk));
        }
        let (mut node, span) = (self.model.exprs[id].clone(), self.model.exprs.span(id));
        let (operands, next): (Vec<&mut ExprId>, _) = match &mut node {
            Node::Apply(_, operands) | Node::Lookup(_, operands, _) => (operands.iter_mut().collect(), position),
            Node::Call(function, operands) => (operands[function.queries()].iter_mut().collect(), position),
            Node::Index(..) | Node::Faq(_) if position == Position::Outside => return self.for_each_cell(id, walk),
            Node::Index(_, subscripts) => (subscripts.iter_mut().collect(), Position::Inside),
            Node::Faq(faq) if faq.output.is_empty() => {
                ([&mut faq.body].into_iter().chain(&mut faq.filter).collect(), Position::Inside)
            }
            _ if position == Position::Argument => {
                let axes = self.axes_of(id, &mut walk.known);
                let subscripts = self.named(id, &axes)?.into_iter().map(|set| self.cell_index(set));
                let subscripts = subscripts
                    .collect::<Vec<_>>()
                    .into_iter()
                    .map(|symbol| self.add(Node::Loop(symbol), span))
                    .collect();
                return Some(self.add(Node::Index(id, subscripts), span));
            }
            _ => return None,
        };
        operands.into_iter().for_each(|operand| *operand = self.at_cell(*operand, next, walk));
        Some(self.add(node, span))
    }

    fn for_each_cell(&mut self, id: ExprId, walk: &mut Walk) -> Option<ExprId> {
        let axes = self.argument_axes(id, &mut walk.known);
        let sets = self.named(id, &axes)?;
        let mut ranges: Vec<_> =
            sets.into_iter().map(|set| (self.cell_index(set), Range::Set(set, Vec::new()))).collect();
        let output = ranges.iter().map(|(symbol, _)| Some(*symbol)).collect();
        ranges.sort_by_key(|(symbol, _)| self.model.exprs.name(*symbol));
        let body = self.at_cell(id, Position::Inside, walk);
        Some(self.add(Node::Faq(Box::new(Faq::over(ranges, output, body))), self.model.exprs.span(id)))
    }

    /// The loop index over a set. No document can spell its name.
    fn cell_index(&mut self, set: SetId) -> esmc_model::Symbol {
        self.model.exprs.symbol(&format!("cell of {}", self.model.sets[set].name))
    }

    /// The index sets of a field, or `None` for a scalar.
    fn named(&self, id: ExprId, axes: &[Axis]) -> Option<Vec<SetId>> {
        let sets: Option<Vec<SetId>> = axes.iter().map(|axis| axis.set()).collect();
        let sets = sets.or_else(|| {
            let message = "a template is applied to each cell of an array that has no index sets";
            let finding = Diagnostic::invalid("array_shape_mismatch", message).at(self.model.exprs.span(id));
            self.findings.fail(finding.advise("define a variable with a `shape`, and pass that"))
        });
        sets.filter(|sets| !sets.is_empty())
    }
}
