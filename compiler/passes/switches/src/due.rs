//! Whether a condition holds at an instant, where the instant is the few floats around a stop.
//!
//! `t > 5` is false at 5 and true at the next float, and `t / 10 == 0.7` may be true at no float at all. Both are due
//! at their stop: a condition is evaluated at the window's end, with each equality true if its sides pass each other.

use crate::enclose::{Encloser, End, Follows};
use crate::number::{Number, Test};
use esmc_tape::{CompareOp, Def, Expr, Node, Value, deep};
use rustc_hash::FxHashMap;

/// The two ends of the window that stands for an instant.
pub struct Instant {
    start: AtEnd,
    end: AtEnd,
}

impl Instant {
    pub fn new() -> Self {
        let at = |end| AtEnd { end, values: FxHashMap::default(), exprs: FxHashMap::default() };
        Instant { start: at(End::Early), end: at(End::Late) }
    }

    /// A cell of a condition: whether it has just become true, or is true just after.
    pub fn is_due<'t>(&mut self, encloser: &mut Encloser<'t>, condition: Value) -> Number<'t> {
        let builder = encloser.builder;
        let cell = builder.axes(&builder.statement(condition).shape);
        let holds = |value| !builder.read(value, &cell).vanishes();
        let has_become_true = holds(condition) & !holds(self.start.value(encloser, condition));
        (has_become_true | holds(self.end.value(encloser, condition))).number()
    }
}

/// Copies of values, with one end of the window for the time.
struct AtEnd {
    end: End,
    values: FxHashMap<Value, Value>,
    /// Each with its statement, if it reads that statement's earlier cells.
    exprs: FxHashMap<(Expr, Option<Value>), Expr>,
}

impl AtEnd {
    fn value(&mut self, encloser: &mut Encloser, value: Value) -> Value {
        if encloser.value_follows(value) == Follows::Nothing {
            return value;
        }
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let copy = encloser.within(value, |encloser, statement| {
            let def = match &statement.def {
                Def::Argument(..) if encloser.is_time(value) => return encloser.window(self.end),
                Def::Argument(..) => return value,
                Def::Routine(routine, arguments) => {
                    Def::Routine(*routine, arguments.iter().map(|&argument| self.value(encloser, argument)).collect())
                }
                def => def.map(|root| self.expr(encloser, value, root)),
            };
            encloser.builder.define(statement.rule, &statement.shape, def)
        });
        self.values.insert(value, copy);
        copy
    }

    fn expr(&mut self, encloser: &mut Encloser, owner: Value, expr: Expr) -> Expr {
        if encloser.follows(expr) == Follows::Nothing {
            return expr;
        }
        let builder = encloser.builder;
        let reads_own_cells = builder.facts(expr).prior;
        let key = (expr, reads_own_cells.then_some(owner));
        if let Some(&known) = self.exprs.get(&key) {
            return known;
        }
        let node = builder.node(expr);
        let mut copy = builder.make(match deep(|| node.map(|operand| self.expr(encloser, owner, operand))) {
            Node::Read(value, subs) => Node::Read(self.value(encloser, value), subs),
            node => node,
        });
        if let Node::Compare(CompareOp::Eq, left, right) = node
            && self.end == End::Late
            && !reads_own_cells
        {
            copy = meets(encloser, left, right, builder.test(copy)).expr;
        }
        self.exprs.insert(key, copy);
        copy
    }
}

/// Whether two sides come to be equal. Sides that jump, or are at rest, are `equal` or not as they stand.
fn meets<'t>(encloser: &mut Encloser<'t>, left: Expr, right: Expr, equal: Test<'t>) -> Test<'t> {
    let [left, right] = [left, right].map(|side| encloser.expr(side));
    let gap = left.range - right.range;
    let closing = left.slope - right.slope;
    let zero = gap.low.constant(0.0);
    let glides = (left.jump + right.jump).vanishes() & !(gap.is_point() & closing.vanishes());

    // Rounding can make the sides equal at several floats in a row. They meet at the first.
    let has_met = gap.is_point()
        | zero.below(closing.low) & gap.low.vanishes()
        | closing.high.is_negative() & gap.high.vanishes();
    let meet_now = gap.low.at_most(zero) & gap.high.is_not_negative() & !has_met;
    glides & meet_now | !glides & equal
}
