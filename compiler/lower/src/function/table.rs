//! Searching and interpolating in tables. A search is a bisection without branches, which tables on one axis share.

use crate::context::{Lowered, Lowerer};
use crate::place::{At, Axis};
use esmc_model::{Array, ExprId, Literal, TableId};
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Tape, Type, UnaryOp, Value};
use std::sync::Arc;

/// Ascending knots.
#[derive(Clone, Copy)]
struct Knots {
    value: Value,
    len: i64,
}

impl Knots {
    fn at(self, tape: &mut Tape, position: Expr, by: i64) -> Expr {
        let position = tape.offset(position, by);
        tape.read(self.value, &[position])
    }

    fn ends(self, tape: &mut Tape) -> [Expr; 2] {
        let first = tape.int(0);
        [0, self.len - 1].map(|by| self.at(tape, first, by))
    }

    /// How many of the `len` knots from `first` on pass a test that fails from some knot on.
    fn count(self, tape: &mut Tape, first: i64, len: i64, passes: impl Fn(&mut Tape, Expr) -> Expr) -> Expr {
        let (mut count, none) = (tape.int(0), tape.int(0));
        let mut choices = len + 1;
        while choices > 1 {
            let half = choices / 2;
            let knot = self.at(tape, count, first + half - 1);
            let (passed, step) = (passes(tape, knot), tape.int(half));
            let step = tape.select(passed, step, none);
            count = tape.binary(BinaryOp::Add, count, step);
            choices -= half;
        }
        count
    }

    /// The knots below `x`; all of them for a NaN.
    fn below(self, tape: &mut Tape, x: Expr) -> Expr {
        self.count(tape, 0, self.len, |tape, knot| {
            let is_reached = tape.compare(CompareOp::Ge, knot, x);
            tape.unary(UnaryOp::Not, is_reached)
        })
    }

    /// The last interval that starts at or below `x`, and how far along it `x` lies.
    fn locate(self, tape: &mut Tape, x: Expr) -> (Expr, Expr) {
        let interval = self.count(tape, 1, self.len - 2, |tape, knot| tape.compare(CompareOp::Le, knot, x));
        let (low, high) = (self.at(tape, interval, 0), self.at(tape, interval, 1));
        let (past, width) = (tape.binary(BinaryOp::Sub, x, low), tape.binary(BinaryOp::Sub, high, low));
        (interval, tape.binary(BinaryOp::Div, past, width))
    }

    /// `inside`, or one of `ends` where `x` is at or beyond that end.
    fn flat_beyond(self, tape: &mut Tape, x: Expr, ends: [Expr; 2], inside: Expr) -> Expr {
        let [first, last] = self.ends(tape);
        let (is_low, is_high) = (tape.compare(CompareOp::Le, x, first), tape.compare(CompareOp::Ge, x, last));
        let upper = tape.select(is_high, ends[1], inside);
        tape.select(is_low, ends[0], upper)
    }
}

fn blend(tape: &mut Tape, [a, b]: [Expr; 2], weight: Expr) -> Expr {
    let rise = tape.binary(BinaryOp::Sub, b, a);
    let part = tape.binary(BinaryOp::Mul, weight, rise);
    tape.binary(BinaryOp::Add, a, part)
}

fn linear(tape: &mut Tape, table: Value, knots: Knots, x: Expr) -> Expr {
    let (samples, (interval, weight)) = (Knots { value: table, ..knots }, knots.locate(tape, x));
    let (pair, ends) = ([0, 1].map(|by| samples.at(tape, interval, by)), samples.ends(tape));
    let inside = blend(tape, pair, weight);
    knots.flat_beyond(tape, x, ends, inside)
}

fn bilinear(tape: &mut Tape, table: Value, axes: &[Knots], point: &[Expr]) -> Expr {
    let [(i, along_x), (j, along_y)] = [0, 1].map(|k| {
        let ends = axes[k].ends(tape);
        let clamped = axes[k].flat_beyond(tape, point[k], ends, point[k]);
        axes[k].locate(tape, clamped)
    });
    let rows = [0, 1].map(|up| {
        let pair = [0, 1].map(|across| {
            let cell = [tape.offset(i, across), tape.offset(j, up)];
            tape.read(table, &cell)
        });
        blend(tape, pair, along_x)
    });
    blend(tape, rows, along_y)
}

/// The sample at the nearest knot; of two, the lower.
fn nearest(tape: &mut Tape, table: Value, knots: Knots, x: Expr) -> Expr {
    let low = knots.count(tape, 1, knots.len - 2, |tape, knot| tape.compare(CompareOp::Lt, knot, x));
    let (below, above, high) = (knots.at(tape, low, 0), knots.at(tape, low, 1), tape.offset(low, 1));
    let (down, up) = (tape.binary(BinaryOp::Sub, x, below), tape.binary(BinaryOp::Sub, above, x));
    let (is_upper, is_number) = (tape.compare(CompareOp::Lt, up, down), tape.compare(CompareOp::Eq, x, x));
    let position = tape.select(is_upper, high, low);
    let sample = tape.read(table, &[position]);
    tape.select(is_number, sample, x)
}

impl Lowerer<'_> {
    pub(super) fn search_sorted(&mut self, id: ExprId, knots: ExprId, x: ExprId, at: At) -> Lowered<Expr> {
        let (own, mut faults) = (self.own_precision(&[knots, x], at), Vec::new());
        let (knots, x) = (self.knots(id, knots, false, own, &mut faults)?, self.cell(x, own)?);
        let bare = self.tape.unguarded(x);
        let below = knots.below(&mut self.tape, bare);
        faults.push(x);
        let subscript = self.tape.offset(below, 1);
        let subscript = self.tape.convert(at.ty, subscript);
        Ok(faults.into_iter().fold(subscript, |value, fault| self.with_faults_of(fault, value)))
    }

    /// `interp.linear` or `interp.bilinear`.
    pub(super) fn interpolate(
        &mut self,
        id: ExprId,
        table: ExprId,
        axes: &[ExprId],
        point: &[ExprId],
        at: At,
    ) -> Lowered<Expr> {
        let mut faults = Vec::new();
        let axes = axes.iter().map(|&axis| self.knots(id, axis, true, at, &mut faults)).collect::<Lowered<Vec<_>>>()?;
        let (shape, wanted): (_, Vec<Axis>) =
            (self.shape(table), axes.iter().map(|knots| Axis::plain(knots.len)).collect());
        if !shape.iter().map(|axis| axis.len).eq(axes.iter().map(|knots| knots.len)) {
            let text =
                format!("a table of shape {} does not fit knots of shape {}", self.show(&shape), self.show(&wanted));
            return Err(self.invalid(id, "interp_axis_length_mismatch", text));
        }
        let table = self.whole_array(table, at, &mut faults)?;
        let point = point.iter().map(|&x| self.cell(x, at)).collect::<Lowered<Vec<_>>>()?;
        let value = self.sample(table, &axes, false, &point);
        Ok(faults.into_iter().fold(value, |value, fault| self.with_faults_of(fault, value)))
    }

    fn sample(&mut self, table: Value, axes: &[Knots], is_nearest: bool, point: &[Expr]) -> Expr {
        let bare: Vec<Expr> = point.iter().map(|&x| self.tape.unguarded(x)).collect();
        let value = match *axes {
            [knots] if is_nearest => nearest(&mut self.tape, table, knots, bare[0]),
            [knots] => linear(&mut self.tape, table, knots, bare[0]),
            _ => bilinear(&mut self.tape, table, axes, &bare),
        };
        point.iter().rev().fold(value, |value, &x| self.with_faults_of(x, value))
    }

    fn whole_array(&mut self, id: ExprId, at: At, faults: &mut Vec<Expr>) -> Lowered<Value> {
        if !self.traits[id].free.is_empty() {
            return Err(self.unsupported(id, "interp_table_not_const", "a table or its knots depend on a loop index"));
        }
        let axes = self.shape(id);
        let stored = self.temporary(id, at.cell_of(&axes, &[]))?;
        faults.push(self.faults_of_all(stored));
        Ok(stored.value)
    }

    fn knots(&mut self, id: ExprId, knots: ExprId, is_strict: bool, at: At, faults: &mut Vec<Expr>) -> Lowered<Knots> {
        let len = match self.shape(knots)[..] {
            [Axis { len, .. }] if len >= 2 || !is_strict => len,
            _ => return Err(self.invalid(id, "interp_axis_too_short", "knots must be a list of at least two numbers")),
        };
        let knots = Knots { value: self.whole_array(knots, at, faults)?, len };
        faults.push(self.check_order(id, knots, is_strict)?);
        Ok(knots)
    }

    /// Refuses literal knots that are out of order. For other knots it gives an expression that then faults.
    fn check_order(&mut self, id: impl Into<Option<ExprId>>, knots: Knots, is_strict: bool) -> Lowered<Expr> {
        let (code, text) = match is_strict {
            true => ("interp_non_monotonic_axis", "the knots of a table do not ascend strictly"),
            false => ("searchsorted_non_monotonic", "the list that is searched is not sorted"),
        };
        let always = self.tape.bool(true);
        if let Def::Floats(ty, data) = &self.tape[knots.value].def {
            let precision = if *ty == Type::F32 { " in binary32" } else { "" };
            let is_sorted = data.is_sorted_by(|a, b| a < b || (a == b && !is_strict));
            return if is_sorted { Ok(always) } else { Err(self.invalid(id, code, format!("{text}{precision}"))) };
        }
        let gaps = self.tabulate(&[Axis::plain((knots.len - 1).max(0))], &[], |this, _, gap| {
            let [low, high] = [0, 1].map(|by| knots.at(&mut this.tape, gap[0], by));
            let ascends = this.tape.compare(if is_strict { CompareOp::Lt } else { CompareOp::Le }, low, high);
            Ok(this.guard(ascends, |_| text.to_owned(), low))
        })?;
        Ok(self.faults_of_all(gaps))
    }

    pub fn table_lookup(&mut self, table: TableId, inputs: &[ExprId], output: usize, at: At) -> Lowered<Expr> {
        let table = &self.model.tables[table];
        let mut data = |array: Array| self.literal_array(&Literal(Arc::new(array)), at.ty);
        let samples = data(table.outputs[output].clone())?;
        let knots = |axis: &Vec<f64>| {
            Ok(Knots { value: data(Array { shape: vec![axis.len()], values: axis.clone() })?, len: axis.len() as i64 })
        };
        let axes = table.axes.iter().map(knots).collect::<Lowered<Vec<_>>>()?;
        let mut point = inputs.iter().map(|&x| self.cell(x, at)).collect::<Lowered<Vec<_>>>()?;
        for (x, &knots) in point.iter_mut().zip(&axes) {
            self.check_order(None, knots, true)?;
            if table.strict {
                let [first, last] = knots.ends(&mut self.tape);
                let (is_low, is_high) =
                    (self.tape.compare(CompareOp::Lt, *x, first), self.tape.compare(CompareOp::Gt, *x, last));
                let is_outside = self.tape.binary(BinaryOp::Or, is_low, is_high);
                let is_inside = self.tape.unary(UnaryOp::Not, is_outside);
                *x = self.guard(
                    is_inside,
                    |_| format!("an input is beyond the knots of the strict table `{}`", table.name),
                    *x,
                );
            }
        }
        Ok(self.sample(samples, &axes, table.nearest, &point))
    }
}
