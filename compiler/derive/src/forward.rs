//! Forward mode: beside each statement, one of the same kind for its tangent.
//!
//! ```text
//! y[i] = exp(x[i-1]) * k        =>        dy[i] = dx[i-1] * exp(x[i-1]) * k
//! ```

use crate::activity::{Activity, Refusal};
use crate::algebra::Algebra;
use crate::folds::{Share, share_in_fold, share_in_scatter};
use crate::loops::unswept;
use crate::rules::{choice, is_bounded, is_singular, scale};
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Fold, FoldOp, Node, Tape, Value, deep};
use rustc_hash::FxHashMap;

/// The tangent of each output, or none where it is zero. A seed is a source and its tangent, of one shape and type.
pub fn forward(
    tape: &mut Tape,
    seeds: &[(Value, Value)],
    outputs: &[Value],
) -> Result<Vec<Option<Value>>, Vec<Refusal>> {
    let mut activity = Activity::new(tape, seeds.iter().map(|&(source, _)| source));
    let path = activity.path(tape, outputs).clear()?;
    let values = seeds.iter().map(|&(source, tangent)| (source, (tangent, false))).collect();
    let mut pass = Forward { tape, activity, values, exprs: FxHashMap::default(), sweep: None };
    for value in path {
        if !pass.activity.is_source(value) {
            pass.statement(value);
        }
    }
    Ok(outputs.iter().map(|output| pass.values.get(output).map(|&(tangent, _)| tangent)).collect())
}

#[derive(Clone, Copy)]
struct Tangent {
    expr: Expr,
    /// Whether it may be zero because an arm was not taken. Such a zero stays zero when multiplied by infinity.
    gated: bool,
}

struct Forward<'a> {
    tape: &'a mut Tape,
    activity: Activity,
    /// The tangent of each value so far, and whether it is gated.
    values: FxHashMap<Value, (Value, bool)>,
    exprs: FxHashMap<Expr, Option<Tangent>>,
    /// The sweep whose tangent is being made.
    sweep: Option<Value>,
}

impl Forward<'_> {
    fn statement(&mut self, value: Value) {
        let statement = self.tape[value].clone();
        let (def, gated) = match statement.def {
            Def::Map(body) => {
                let tangent = self.or_zero(body);
                (Def::Map(tangent.expr), tangent.gated)
            }
            Def::Sweep { axis, reverse, body } => {
                let (body, outer) = (unswept(self.tape, value, body), std::mem::take(&mut self.exprs));
                self.sweep = Some(value);
                let tangent = self.or_zero(body);
                (self.sweep, self.exprs) = (None, outer);
                (Def::Sweep { axis, reverse, body: tangent.expr }, tangent.gated)
            }
            Def::Pack(cells) => {
                let cells: Vec<Tangent> = cells.into_iter().map(|cell| self.or_zero(cell)).collect();
                (Def::Pack(cells.iter().map(|cell| cell.expr).collect()), cells.iter().any(|cell| cell.gated))
            }
            Def::Scatter { fold, subs } => {
                let share = share_in_scatter(self.tape, value);
                (Def::Scatter { fold: self.sum(&fold, share), subs }, true)
            }
            _ => unreachable!("what is given is a source or does not vary, and a routine is refused"),
        };
        let tangent = self.tape.define(statement.rule, &statement.shape, def);
        self.values.insert(value, (tangent, gated));
    }

    fn or_zero(&mut self, expr: Expr) -> Tangent {
        self.expr(expr).unwrap_or_else(|| Tangent { expr: self.tape.like(expr, 0.0), gated: true })
    }

    fn expr(&mut self, expr: Expr) -> Option<Tangent> {
        if !self.activity.expr(self.tape, expr) {
            return None;
        }
        if let Some(&known) = self.exprs.get(&expr) {
            return known;
        }
        let tangent = deep(|| self.derive(expr)).filter(|tangent| !self.tape.is_zero(tangent.expr));
        self.exprs.insert(expr, tangent);
        tangent
    }

    fn derive(&mut self, expr: Expr) -> Option<Tangent> {
        if let Some((condition, a, b)) = choice(self.tape, expr) {
            let (a, b) = (self.or_zero(a), self.or_zero(b));
            return Some(Tangent { expr: self.tape.select(condition, a.expr, b.expr), gated: a.gated || b.gated });
        }
        match self.tape[expr].clone() {
            Node::Read(value, subs) if self.sweep == Some(value) => {
                Some(Tangent { expr: self.tape.make(Node::Prior(self.tape.ty(expr), subs)), gated: true })
            }
            Node::Read(value, subs) => {
                let (tangent, gated) = self.values[&value];
                let inside = self.tape.in_box(&subs, &self.tape[value].shape.clone());
                Some(Tangent { expr: self.tape.read(tangent, &subs), gated: gated || !self.tape.is_true(inside) })
            }
            Node::Fold(fold) => {
                let share = share_in_fold(self.tape, &fold);
                let sum = self.sum(&fold, share);
                let gated = !self.tape.is_true(sum.filter) || self.or_zero(fold.term).gated;
                Some(Tangent { expr: self.tape.fold(sum), gated })
            }
            Node::Convert(ty, a) => self.expr(a).map(|a| Tangent { expr: self.tape.convert(ty, a.expr), ..a }),
            Node::Binary(BinaryOp::Div, a, b) if self.expr(a).is_some() && self.expr(b).is_some() => {
                Some(self.quotient(expr, a, b))
            }
            node => self.smooth(expr, &node.operands()),
        }
    }

    fn smooth(&mut self, expr: Expr, operands: &[Expr]) -> Option<Tangent> {
        let (mut terms, mut gated) = (Vec::new(), true);
        for (position, &operand) in operands.iter().enumerate() {
            let Some(tangent) = self.expr(operand) else { continue };
            let term = scale(self.tape, expr, expr, position, tangent.expr);
            let is_risky = is_singular(self.tape, expr) || tangent.gated && !is_bounded(self.tape, expr, position);
            terms.push(if is_risky { self.zero_with(tangent.expr, term) } else { term });
            gated &= tangent.gated;
        }
        Some(Tangent { expr: self.tape.sum(&terms)?, gated })
    }

    /// `(da - q * db) / b`, which divides once.
    fn quotient(&mut self, quotient: Expr, a: Expr, b: Expr) -> Tangent {
        let (da, db) = (self.or_zero(a), self.or_zero(b));
        let product = self.times(db, quotient);
        let (top, gated) = (self.tape.sub(da.expr, product), da.gated && db.gated);
        let expr = self.tape.div(top, b);
        Tangent { expr: if gated { self.zero_with(top, expr) } else { expr }, gated }
    }

    fn times(&mut self, tangent: Tangent, factor: Expr) -> Expr {
        let product = self.tape.mul(tangent.expr, factor);
        if tangent.gated { self.zero_with(tangent.expr, product) } else { product }
    }

    /// `term`, but zero wherever `tangent` is.
    fn zero_with(&mut self, tangent: Expr, term: Expr) -> Expr {
        let counts = self.tape.test(tangent, CompareOp::Ne, 0.0);
        self.tape.mask(counts, term)
    }

    fn sum(&mut self, fold: &Fold, share: Share) -> Fold {
        let tangent = self.or_zero(fold.term);
        let (filter, term) = match share {
            Share::Whole => (fold.filter, tangent.expr),
            Share::Chosen(chosen) => (self.tape.and(fold.filter, chosen), tangent.expr),
            Share::Weighted(weight) => (fold.filter, self.times(tangent, weight)),
        };
        Fold { op: FoldOp::Add, filter, term, ..fold.clone() }
    }
}
