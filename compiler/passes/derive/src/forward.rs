//! Forward mode: beside each statement, one of the same kind for its tangent.
//!
//! ```text
//! y[i] = exp(x[i-1]) * k        =>        dy[i] = dx[i-1] * exp(x[i-1]) * k
//! ```

use crate::activity::{Activity, Refusal};
use crate::algebra::Algebra;
use crate::folds::{Share, share_in_fold, share_in_scatter};
use crate::loops::unswept;
use crate::rules::{choice, is_bounded, is_singular, scale_safely, zero_with};
use crate::saturation::tamed;
use esmc_tape::{BinaryOp, Def, Expr, Fold, FoldOp, Node, Tape, Value, deep};
use rustc_hash::FxHashMap;

/// The tangent of each output, or none where it is zero. A seed is a source and its tangent, of one shape and type.
pub fn forward(
    tape: &mut Tape,
    seeds: &[(Value, Value)],
    outputs: &[Value],
) -> Result<Vec<Option<Value>>, Vec<Refusal>> {
    let mut activity = Activity::new(tape, seeds.iter().map(|&(source, _)| source));
    let path = activity.path(tape, outputs).clear()?;
    let values = seeds.iter().map(|&(source, tangent)| (source, (tangent, Kind::default()))).collect();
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
    kind: Kind,
}

/// Where a product with a tangent must take zero times infinity as zero.
#[derive(Clone, Copy, Default)]
struct Kind {
    /// Whether it may be zero because an arm was not taken.
    gated: bool,
    /// Whether it may be infinite although every value is finite.
    steep: bool,
}

impl Kind {
    const ZERO: Kind = Kind { gated: true, steep: false };

    fn sum(self, other: Kind) -> Kind {
        Kind { gated: self.gated && other.gated, steep: self.steep || other.steep }
    }

    fn either(self, other: Kind) -> Kind {
        Kind { gated: self.gated || other.gated, steep: self.steep || other.steep }
    }

    fn gated_if(self, gated: bool) -> Kind {
        Kind { gated: self.gated || gated, ..self }
    }
}

struct Forward<'a> {
    tape: &'a mut Tape,
    activity: Activity,
    /// The tangent of each value so far.
    values: FxHashMap<Value, (Value, Kind)>,
    exprs: FxHashMap<Expr, Option<Tangent>>,
    /// The sweep whose tangent is being made, and the kind of that tangent's prior cells.
    sweep: Option<(Value, Kind)>,
}

impl Forward<'_> {
    fn statement(&mut self, value: Value) {
        let statement = self.tape[value].clone();
        let (def, kind) = match statement.def {
            Def::Map(body) => {
                let tangent = self.or_zero(body);
                (Def::Map(tangent.expr), tangent.kind)
            }
            Def::Sweep { axis, reverse, body } => {
                let body = unswept(self.tape, value, body);
                let outer = std::mem::take(&mut self.exprs);
                self.sweep = Some((value, Kind::ZERO));
                let mut tangent = self.or_zero(body);
                if tangent.kind.steep {
                    self.sweep = Some((value, tangent.kind.gated_if(true)));
                    self.exprs = FxHashMap::default();
                    tangent = self.or_zero(body);
                }
                self.sweep = None;
                self.exprs = outer;
                (Def::Sweep { axis, reverse, body: tangent.expr }, tangent.kind)
            }
            Def::Pack(cells) => {
                let cells: Vec<Tangent> = cells.into_iter().map(|cell| self.or_zero(cell)).collect();
                let kind = cells.iter().fold(Kind::default(), |kind, cell| kind.either(cell.kind));
                (Def::Pack(cells.iter().map(|cell| cell.expr).collect()), kind)
            }
            Def::Scatter { fold, subs } => {
                let share = share_in_scatter(self.tape, value);
                (Def::Scatter { fold: self.sum(&fold, share), subs }, self.or_zero(fold.term).kind.gated_if(true))
            }
            _ => unreachable!("what is given is a source or does not vary, and a routine is refused"),
        };
        let tangent = self.tape.define(statement.rule, &statement.shape, def);
        self.values.insert(value, (tangent, kind));
    }

    fn or_zero(&mut self, expr: Expr) -> Tangent {
        self.expr(expr).unwrap_or_else(|| Tangent { expr: self.tape.like(expr, 0.0), kind: Kind::ZERO })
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
            let a = self.or_zero(a);
            let b = self.or_zero(b);
            return Some(Tangent { expr: self.tape.select(condition, a.expr, b.expr), kind: a.kind.either(b.kind) });
        }
        match self.tape[expr].clone() {
            Node::Read(value, subs) if let Some((_, kind)) = self.sweep.filter(|&(sweep, _)| sweep == value) => {
                Some(Tangent { expr: self.tape.make(Node::Prior(self.tape.ty(expr), subs)), kind })
            }
            Node::Read(value, subs) => {
                let (tangent, kind) = self.values[&value];
                let inside = self.tape.in_box(&subs, &self.tape[value].shape.clone());
                Some(Tangent { expr: self.tape.read(tangent, &subs), kind: kind.gated_if(!self.tape.is_true(inside)) })
            }
            Node::Fold(fold) => {
                let share = share_in_fold(self.tape, &fold);
                let sum = self.sum(&fold, share);
                let kind = self.or_zero(fold.term).kind.gated_if(!self.tape.is_true(sum.filter));
                Some(Tangent { expr: self.tape.fold(sum), kind })
            }
            Node::Convert(ty, a) => self.expr(a).map(|a| Tangent { expr: self.tape.convert(ty, a.expr), ..a }),
            Node::Binary(BinaryOp::Div, a, b) if self.expr(a).is_some() && self.expr(b).is_some() => {
                Some(self.quotient(expr, a, b))
            }
            node => self.smooth(expr, &node.operands()),
        }
    }

    fn smooth(&mut self, expr: Expr, operands: &[Expr]) -> Option<Tangent> {
        let mut terms = Vec::new();
        let mut kind = Kind { gated: true, steep: is_singular(self.tape, expr) };
        for (position, &operand) in operands.iter().enumerate() {
            let Some(tangent) = self.expr(operand) else { continue };
            let tangent = self.entering(expr, position, tangent);
            let term = scale_safely(self.tape, expr, position, tangent.expr, tangent.kind.steep);
            let is_risky = tangent.kind.gated && !is_bounded(self.tape, expr, position);
            terms.push(if is_risky { zero_with(self.tape, tangent.expr, term) } else { term });
            kind = kind.sum(tangent.kind);
        }
        Some(Tangent { expr: self.tape.sum(&terms)?, kind })
    }

    /// An operand's tangent, as far as it counts in `expr`.
    fn entering(&mut self, expr: Expr, position: usize, tangent: Tangent) -> Tangent {
        if !self.activity.infinities.saturates(self.tape, expr, position) {
            return tangent;
        }
        Tangent { expr: tamed(self.tape, expr, position, tangent.expr), ..tangent }
    }

    /// `(da - q * db) / b`, which divides once.
    fn quotient(&mut self, quotient: Expr, a: Expr, b: Expr) -> Tangent {
        let da = self.or_zero(a);
        let db = self.or_zero(b);
        let db = self.entering(quotient, 1, db);
        let product = self.times(db, quotient);
        let top = self.tape.sub(da.expr, product);
        let kind = da.kind.sum(db.kind);
        let expr = self.tape.div(top, b);
        Tangent { expr: if kind.gated { zero_with(self.tape, top, expr) } else { expr }, kind }
    }

    fn times(&mut self, tangent: Tangent, factor: Expr) -> Expr {
        let product = self.tape.mul(tangent.expr, factor);
        let product = if tangent.kind.gated { zero_with(self.tape, tangent.expr, product) } else { product };
        if tangent.kind.steep { zero_with(self.tape, factor, product) } else { product }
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
