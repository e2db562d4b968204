//! Forward mode: beside each statement, one of the same kind for its tangent.
//!
//! ```text
//! y[i] = exp(x[i-1]) * k        =>        dy[i] = dx[i-1] * exp(x[i-1]) * k
//! ```

use crate::activity::Activity;
use crate::algebra::Algebra;
use crate::folds::{Share, share_in_fold, share_in_scatter};
use crate::refusal::Refusal;
use crate::rules::{Choice, choice, is_bounded, is_singular, scale_safely, zero_with};
use crate::saturation::tamed;
use crate::sweeps::unswept;
use esmc_tape::{BinaryOp, Def, Expr, Fold, FoldOp, Node, Tape, Value, deep};
use rustc_hash::FxHashMap;

/// The tangent of each output, or none where it is zero. A seed is a source and its tangent, of one shape and type.
pub(crate) fn forward(
    tape: &mut Tape,
    seeds: &[(Value, Value)],
    outputs: &[Value],
) -> Result<Vec<Option<Value>>, Vec<Refusal>> {
    let mut activity = Activity::new(tape, seeds.iter().map(|&(source, _)| source));
    let path = activity.path(tape, outputs).differentiable()?;
    let values = seeds
        .iter()
        .map(|&(source, tangent)| (source, Stored { value: tangent, hazards: Hazards::default() }))
        .collect();
    let mut pass = Forward { tape, activity, values, exprs: FxHashMap::default(), sweep: None };
    for value in path {
        if !pass.activity.is_source(value) {
            pass.statement(value);
        }
    }
    Ok(outputs.iter().map(|output| pass.values.get(output).map(|tangent| tangent.value)).collect())
}

/// Forward mode within expressions, from one leaf at a time.
pub(crate) struct Seeded<'a>(Forward<'a>);

impl<'a> Seeded<'a> {
    pub fn new(tape: &'a mut Tape) -> Self {
        let activity = Activity::new(tape, []);
        Seeded(Forward { tape, activity, values: FxHashMap::default(), exprs: FxHashMap::default(), sweep: None })
    }

    /// `cone` is a leaf and then all that changes with it, each after its operands. `found` gets each one whose
    /// derivative is not 0, that derivative, and whether it is steep.
    pub fn tangents(&mut self, cone: &[Expr], mut found: impl FnMut(Expr, Expr, bool)) {
        let pass = &mut self.0;
        let seed = Tangent { expr: pass.tape.like(cone[0], 1.0), hazards: Hazards::default() };
        pass.exprs.insert(cone[0], Some(seed));
        pass.activity.declare(pass.tape, cone, true);
        for &expr in cone {
            if let Some(tangent) = pass.expr(expr) {
                found(expr, tangent.expr, tangent.hazards.steep);
            }
        }
        pass.activity.declare(pass.tape, cone, false);
        // Clearing would take as long for each later cone as for the largest so far.
        pass.exprs = FxHashMap::default();
    }
}

/// The tangent of a value.
#[derive(Clone, Copy)]
struct Stored {
    value: Value,
    hazards: Hazards,
}

/// The sweep whose tangent is being made.
#[derive(Clone, Copy)]
struct OpenSweep {
    value: Value,
    /// What is assumed of the tangent's prior cells.
    hazards: Hazards,
}

/// The tangent of an expression.
#[derive(Clone, Copy)]
struct Tangent {
    expr: Expr,
    hazards: Hazards,
}

/// Where a product with a tangent must take zero times infinity as zero.
#[derive(Clone, Copy, Default)]
struct Hazards {
    /// Whether it may be zero because an arm was not taken.
    gated: bool,
    /// Whether it may be infinite although every value is finite.
    steep: bool,
}

impl Hazards {
    const ZERO: Hazards = Hazards { gated: true, steep: false };

    /// Those of a sum, which is zero for want of an arm only if both terms are.
    fn sum(self, other: Hazards) -> Hazards {
        Hazards { gated: self.gated && other.gated, steep: self.steep || other.steep }
    }

    /// Those of a choice between two tangents.
    fn either(self, other: Hazards) -> Hazards {
        Hazards { gated: self.gated || other.gated, steep: self.steep || other.steep }
    }

    fn gated_if(self, gated: bool) -> Hazards {
        Hazards { gated: self.gated || gated, ..self }
    }
}

struct Forward<'a> {
    tape: &'a mut Tape,
    activity: Activity,
    /// The tangent of each value so far.
    values: FxHashMap<Value, Stored>,
    exprs: FxHashMap<Expr, Option<Tangent>>,
    sweep: Option<OpenSweep>,
}

impl Forward<'_> {
    fn statement(&mut self, value: Value) {
        let statement = self.tape[value].clone();
        let (def, hazards) = match statement.def {
            Def::Map(body) => {
                let tangent = self.or_zero(body);
                (Def::Map(tangent.expr), tangent.hazards)
            }
            Def::Sweep { axis, reverse, body } => {
                let tangent = self.sweep_body(value, body);
                (Def::Sweep { axis, reverse, body: tangent.expr }, tangent.hazards)
            }
            Def::Pack(cells) => {
                let cells: Vec<Tangent> = cells.into_iter().map(|cell| self.or_zero(cell)).collect();
                let hazards = cells.iter().fold(Hazards::default(), |hazards, cell| hazards.either(cell.hazards));
                (Def::Pack(cells.iter().map(|cell| cell.expr).collect()), hazards)
            }
            Def::Scatter { fold, subs } => {
                let share = share_in_scatter(self.tape, value);
                (Def::Scatter { fold: self.sum(&fold, share), subs }, self.or_zero(fold.term).hazards.gated_if(true))
            }
            _ => unreachable!("what is given is a source or does not vary, and a routine is refused"),
        };
        let tangent = self.tape.define(statement.rule, &statement.shape, def);
        self.values.insert(value, Stored { value: tangent, hazards });
    }

    /// The hazards of the prior cells are those of the result, which is not known yet. So the body is derived as if
    /// they were not steep, and again if it turns out that they are.
    fn sweep_body(&mut self, sweep: Value, body: Expr) -> Tangent {
        let body = unswept(self.tape, sweep, body);
        // In this body a read of the sweep is a prior cell, and elsewhere it is not.
        let outside = std::mem::take(&mut self.exprs);
        self.sweep = Some(OpenSweep { value: sweep, hazards: Hazards::ZERO });
        let mut tangent = self.or_zero(body);
        if tangent.hazards.steep {
            self.sweep = Some(OpenSweep { value: sweep, hazards: tangent.hazards.gated_if(true) });
            self.exprs.clear();
            tangent = self.or_zero(body);
        }
        self.sweep = None;
        self.exprs = outside;
        tangent
    }

    fn or_zero(&mut self, expr: Expr) -> Tangent {
        self.expr(expr).unwrap_or_else(|| Tangent { expr: self.tape.like(expr, 0.0), hazards: Hazards::ZERO })
    }

    /// The tangent of an expression, or none where it is zero.
    fn expr(&mut self, expr: Expr) -> Option<Tangent> {
        if !self.activity.expr_varies(self.tape, expr) {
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
        if let Some(Choice { condition, first, second }) = choice(self.tape, expr) {
            let first = self.or_zero(first);
            let second = self.or_zero(second);
            let expr = self.tape.select(condition, first.expr, second.expr);
            return Some(Tangent { expr, hazards: first.hazards.either(second.hazards) });
        }
        match self.tape[expr].clone() {
            Node::Read(value, subs)
                if let Some(OpenSweep { hazards, .. }) = self.sweep.filter(|sweep| sweep.value == value) =>
            {
                Some(Tangent { expr: self.tape.make(Node::Prior(self.tape.ty(expr), subs)), hazards })
            }
            Node::Read(value, subs) => {
                let Stored { value: tangent, hazards } = self.values[&value];
                let inside = self.tape.in_box(&subs, &self.tape[value].shape.clone());
                Some(Tangent {
                    expr: self.tape.read(tangent, &subs),
                    hazards: hazards.gated_if(!self.tape.is_true(inside)),
                })
            }
            Node::Fold(fold) => {
                let share = share_in_fold(self.tape, &fold);
                let sum = self.sum(&fold, share);
                let hazards = self.or_zero(fold.term).hazards.gated_if(!self.tape.is_true(sum.filter));
                Some(Tangent { expr: self.tape.fold(sum), hazards })
            }
            Node::Convert(ty, a) => self.expr(a).map(|a| Tangent { expr: self.tape.convert(ty, a.expr), ..a }),
            Node::Binary(BinaryOp::Div, a, b) if self.expr(a).is_some() && self.expr(b).is_some() => {
                Some(self.quotient(expr, a, b))
            }
            node => self.smooth(expr, &node.operands()),
        }
    }

    /// The chain rule: the sum of each operand's tangent times its partial.
    fn smooth(&mut self, expr: Expr, operands: &[Expr]) -> Option<Tangent> {
        let mut terms = Vec::new();
        let mut hazards = Hazards { gated: true, steep: is_singular(self.tape, expr) };
        for (position, &operand) in operands.iter().enumerate() {
            let Some(tangent) = self.expr(operand) else { continue };
            let tangent = self.entering(expr, position, tangent);
            let term = scale_safely(self.tape, expr, position, tangent.expr, tangent.hazards.steep);
            let is_risky = tangent.hazards.gated && !is_bounded(self.tape, expr, position);
            terms.push(if is_risky { zero_with(self.tape, tangent.expr, term) } else { term });
            hazards = hazards.sum(tangent.hazards);
        }
        Some(Tangent { expr: self.tape.sum(&terms)?, hazards })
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
        let hazards = da.hazards.sum(db.hazards);
        let expr = self.tape.div(top, b);
        Tangent { expr: if hazards.gated { zero_with(self.tape, top, expr) } else { expr }, hazards }
    }

    fn times(&mut self, tangent: Tangent, factor: Expr) -> Expr {
        let product = self.tape.mul(tangent.expr, factor);
        let product = if tangent.hazards.gated { zero_with(self.tape, tangent.expr, product) } else { product };
        if tangent.hazards.steep { zero_with(self.tape, factor, product) } else { product }
    }

    /// The tangent of a reduction, as a sum over the same loops.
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
