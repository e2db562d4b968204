//! Linear interpolation in a table. Its operations jump at each knot, one by one, but together they only kink.
//!
//! Knowing that lets a step hold the knots of many cells at once, as it must where each column has its own sun.

use super::smooth::chain;
use super::{Encloser, Enclosure, Follows};
use crate::interval::Interval;
use crate::number::Number;
use esmc_plan::switches::Feature;
use esmc_tape::{BinaryOp, Def, Expr, Fold, FoldOp, Node, Value};

/// `samples[piece] + (x - knots[piece]) / (knots[piece + 1] - knots[piece]) * (samples[piece + 1] - samples[piece])`,
/// where `piece` is the one that holds `x`.
struct Interpolation {
    samples: Value,
    knots: Value,
    piece: Expr,
    x: Expr,
}

impl<'t> Encloser<'t> {
    /// Better bounds than `plain` for a window that holds a knot, if the expression interpolates.
    pub(super) fn across_knots(&mut self, expr: Expr, plain: Enclosure<'t>) -> Enclosure<'t> {
        let Some(table) = self.as_interpolation(expr) else { return plain };
        let x = self.expr(table.x);
        let pieces = self.expr(table.piece).range;
        let first_piece = self.widest(table.piece, |pieces| pieces.low);

        let past_knot = x.range.low - self.builder.read(table.knots, &[first_piece]);
        let first = self.builder.read(table.samples, &[first_piece]) + past_knot * self.rise(&table, first_piece);
        let slopes = Interval { low: self.steepest(&table, FoldOp::Min), high: self.steepest(&table, FoldOp::Max) };
        let distance = Interval { low: first.constant(0.0), high: x.range.high - x.range.low };
        let mut kinked = chain(Interval::point(first) + slopes * distance, &[(x, slopes)]);
        kinked.mark = kinked.mark.or_more(self.mark(Feature::Kink));
        Enclosure::choose(pieces.is_point(), plain, kinked)
    }

    /// The slope of one piece.
    fn rise(&self, table: &Interpolation, piece: Expr) -> Number<'t> {
        let next = self.builder.tape().offset(piece, 1);
        let difference = |value| self.builder.read(value, &[next]) - self.builder.read(value, &[piece]);
        difference(table.samples) / difference(table.knots)
    }

    /// The least or the greatest slope of any piece.
    fn steepest(&self, table: &Interpolation, op: FoldOp) -> Number<'t> {
        let count = self.builder.statement(table.knots).shape[0].max - 1;
        let [start, end] = [0, count].map(|bound| self.builder.make(Node::Int(bound)));
        let piece = self.builder.tape().counter(0, start, end);
        let term = self.rise(table, piece).expr;
        let fold = Fold {
            op,
            level: 0,
            bounds: [(start, end)].into_iter().collect(),
            filter: self.builder.always().expr,
            term,
        };
        let extreme = self.builder.make(Node::Fold(Box::new(fold)));
        self.builder.read(self.builder.define(self.rule, &[], Def::Map(extreme)), &[])
    }

    fn as_interpolation(&mut self, expr: Expr) -> Option<Interpolation> {
        let [sample, part] = self.operands_of(BinaryOp::Add, expr)?;
        let [weight, rise] = self.operands_of(BinaryOp::Mul, part)?;
        let [past_knot, width] = self.operands_of(BinaryOp::Div, weight)?;
        let [x, knot] = self.operands_of(BinaryOp::Sub, past_knot)?;
        let (samples, piece) = self.as_difference(rise, sample)?;
        let (knots, same_piece) = self.as_difference(width, knot)?;
        // A piece that is found by comparing `x` with the knots is the one that holds it.
        let is_search = |node: &Node| matches!(*node, Node::Compare(_, a, b) if a == x || b == x);
        let under_piece = self.builder.tape().postorder_where(&[piece], |expr| expr != x);
        let is_searched = under_piece.into_iter().any(|expr| is_search(&self.builder.node(expr)));
        (piece == same_piece && is_searched && self.follows(x) != Follows::Nothing).then_some(Interpolation {
            samples,
            knots,
            piece,
            x,
        })
    }

    fn operands_of(&self, wanted: BinaryOp, expr: Expr) -> Option<[Expr; 2]> {
        match self.builder.node(expr) {
            Node::Binary(op, left, right) if op == wanted => Some([left, right]),
            _ => None,
        }
    }

    /// The list and the subscript, if `difference` is `list[subscript + 1] - lower` and `lower` is `list[subscript]`.
    fn as_difference(&self, difference: Expr, lower: Expr) -> Option<(Value, Expr)> {
        let Node::Read(list, subs) = self.builder.node(lower) else { return None };
        let [subscript] = subs[..] else { return None };
        let next = self.builder.tape().offset(subscript, 1);
        let upper = self.builder.tape().read(list, &[next]);
        let is_fixed = self.value_follows(list) == Follows::Nothing;
        (is_fixed && self.operands_of(BinaryOp::Sub, difference)? == [upper, lower]).then_some((list, subscript))
    }
}
