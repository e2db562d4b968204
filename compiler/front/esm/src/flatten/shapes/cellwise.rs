//! A template that reads an argument as one number applies to each cell of a field that it is given.
//!
//! Scalar operators do that of themselves. What is rewritten here is a subscript or a reduction over such an
//! argument: `table[f(x)]` with a field `x` becomes `faq[p](table[f(x[p])])`.

use crate::findings::{Findings, deep};
use crate::flatten::draft::{Axis, Drafts, Expr, Initial, KnownAxes, Marker, Store};
use esmc_model::{ExprId, Faq, Node, Range, Reaction, SetId, Symbol};
use esmc_source::Diagnostic;
use rustc_hash::FxHashMap;

/// Rewrites every right side.
pub fn apply(
    store: &mut Store,
    drafts: &mut Drafts,
    initials: &mut [Initial],
    reactions: &mut [Reaction],
    findings: &Findings,
) {
    let mut walk = Walk { store, drafts, findings, known: KnownAxes::default(), done: FxHashMap::default() };
    for id in walk.drafts.ids() {
        let mut draft = walk.drafts[id];
        draft.rewrite_terms(|side| walk.at_cell(side, Position::Outside));
        walk.drafts[id] = draft;
    }
    for Initial { equation, .. } in initials {
        equation.rhs = walk.at_cell(equation.rhs, Position::Outside);
    }
    for reaction in reactions {
        reaction.speed = walk.at_cell(reaction.speed, Position::Outside);
    }
}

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

struct Walk<'a> {
    store: &'a mut Store,
    drafts: &'a mut Drafts,
    findings: &'a Findings,
    known: KnownAxes,
    done: FxHashMap<(ExprId, Position), ExprId>,
}

impl Walk<'_> {
    fn at_cell(&mut self, id: ExprId, position: Position) -> ExprId {
        if let Some(&result) = self.done.get(&(id, position)) {
            return result;
        }
        let result = deep(|| self.rewrite(id, position)).unwrap_or(id);
        self.done.insert((id, position), result);
        result
    }

    /// `None` leaves the expression as it is.
    fn rewrite(&mut self, id: ExprId, position: Position) -> Option<ExprId> {
        match self.store.graph.expr(id).clone() {
            Expr::Plain(node) => self.rewrite_node(id, node, position),
            Expr::Marked(like @ Marker::Like(_), body) => {
                let body = self.at_cell(body, position);
                Some(self.add_for(id, Expr::Marked(like, body)))
            }
            Expr::Marked(Marker::Argument, inner) if position != Position::Outside => {
                Some(self.at_cell(inner, Position::Argument))
            }
            Expr::Marked(..) => None,
        }
    }

    fn rewrite_node(&mut self, id: ExprId, mut node: Node, position: Position) -> Option<ExprId> {
        match &mut node {
            Node::Apply(_, operands) | Node::Lookup(_, operands, _) => self.rewrite_each(operands, position),
            Node::Call(function, operands) => self.rewrite_each(&mut operands[function.queries()], position),
            Node::Index(..) | Node::Faq(_) if position == Position::Outside => return self.for_each_cell(id),
            Node::Index(_, subscripts) => self.rewrite_each(subscripts, Position::Inside),
            Node::Faq(faq) if faq.output.is_empty() => {
                self.rewrite_each([&mut faq.body].into_iter().chain(&mut faq.filter), Position::Inside);
            }
            _ if position == Position::Argument => return self.read_at_cell(id),
            _ => return None,
        }
        Some(self.add_for(id, node))
    }

    fn rewrite_each<'n>(&mut self, operands: impl IntoIterator<Item = &'n mut ExprId>, position: Position) {
        for operand in operands {
            *operand = self.at_cell(*operand, position);
        }
    }

    /// `field[p]`, or `None` for a scalar.
    fn read_at_cell(&mut self, field: ExprId) -> Option<ExprId> {
        let axes = self.known.finder(self.store, self.drafts).of(field);
        let mut subscripts = Vec::new();
        for set in self.sets_of(field, &axes)? {
            let index = self.cell_index(set);
            subscripts.push(self.add_for(field, Node::Loop(index)));
        }
        Some(self.add_for(field, Node::Index(field, subscripts)))
    }

    /// `faq[p](..)` around a subscript or a reduction, or `None` if all its arguments are scalars.
    fn for_each_cell(&mut self, id: ExprId) -> Option<ExprId> {
        let axes = self.known.finder(self.store, self.drafts).of_arguments(id);
        let sets = self.sets_of(id, &axes)?;
        let mut ranges: Vec<_> =
            sets.into_iter().map(|set| (self.cell_index(set), Range::Set(set, Vec::new()))).collect();
        let output = ranges.iter().map(|(index, _)| Some(*index)).collect();
        ranges.sort_by_key(|(index, _)| self.store.graph.name(*index));
        let body = self.at_cell(id, Position::Inside);
        Some(self.add_for(id, Node::Faq(Box::new(Faq::over(ranges, output, body)))))
    }

    /// Adds an expression that has the place of `original` in the document.
    fn add_for(&mut self, original: ExprId, expr: impl Into<Expr>) -> ExprId {
        let span = self.store.graph.span(original);
        self.store.graph.add(expr, span)
    }

    /// The loop index over a set.
    fn cell_index(&mut self, set: SetId) -> Symbol {
        self.store.graph.private_symbol(&format!("cell of {}", self.store.sets[set].name))
    }

    /// The index sets of a field, or `None` for a scalar.
    fn sets_of(&self, id: ExprId, axes: &[Axis]) -> Option<Vec<SetId>> {
        let Some(sets) = Axis::sets(axes) else {
            let message = "a template is applied to each cell of an array that has no index sets";
            let finding = Diagnostic::invalid("array_shape_mismatch", message).at(self.store.graph.span(id));
            return self.findings.fail(finding.advise("define a variable with a `shape`, and pass that"));
        };
        (!sets.is_empty()).then_some(sets)
    }
}
