//! Searching and interpolating in tables. A search is a bisection without branches, which tables on one axis share.

use super::faults::with_faults_of_each;
use super::positions::read_at;
use super::writer::Writer;
use crate::axes::Axis;
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, FunctionTable, Literal};
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Tape, Type, UnaryOp, Value};
use std::sync::Arc;

/// How knots must be ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ascent {
    /// Each above the one before, as for interpolation.
    Strict,
    /// None below the one before, as for a search.
    Weak,
}

/// Ascending knots, or the samples at them.
#[derive(Clone, Copy)]
pub struct Knots {
    pub value: Value,
    pub len: i64,
}

/// A place between two neighbouring knots.
struct Between {
    /// The position of the lower knot.
    low: Expr,
    /// How far towards the other it lies, from 0 to 1.
    weight: Expr,
}

impl Knots {
    /// Refuses literal knots that are out of order. For other knots it gives an expression that then faults.
    pub fn check_order(self, writer: &mut Writer, ascent: Ascent, culprit: Option<ExprId>) -> Lowered<Expr> {
        let (code, text) = match ascent {
            Ascent::Strict => ("interp_non_monotonic_axis", "the knots of a table do not ascend strictly"),
            Ascent::Weak => ("searchsorted_non_monotonic", "the list that is searched is not sorted"),
        };
        let always = writer.tape.bool(true);
        if let Def::Floats(ty, data) = &writer.tape[self.value].def {
            if data.is_sorted_by(|a, b| a < b || (a == b && ascent == Ascent::Weak)) {
                return Ok(always);
            }
            let precision = if *ty == Type::F32 { " in binary32" } else { "" };
            return Err(Refusal::invalid(culprit, code, format!("{text}{precision}")));
        }

        let gaps = [Axis::plain((self.len - 1).max(0))];
        let gap = writer.checked_cell(&gaps)?[0];
        let [low, high] = self.pair(&mut writer.tape, gap);
        let op = if ascent == Ascent::Strict { CompareOp::Lt } else { CompareOp::Le };
        let ascends = writer.tape.compare(op, low, high);
        let checked = writer.guard(ascends, || text.to_owned(), low);
        let checked = writer.store(&gaps, checked);
        Ok(writer.faults_of_all(checked))
    }

    /// The subscript of the first knot that is not below `x`; one past the last if there is none, or for a NaN.
    pub fn search(self, tape: &mut Tape, x: Expr) -> Expr {
        let below = self.count(tape, 0, self.len, |tape, knot| {
            let is_reached = tape.compare(CompareOp::Ge, knot, x);
            tape.unary(UnaryOp::Not, is_reached)
        });
        tape.offset(below, 1)
    }

    /// The knot at a position, and the next.
    fn pair(self, tape: &mut Tape, position: Expr) -> [Expr; 2] {
        [0, 1].map(|by| read_at(tape, self.value, by, position))
    }

    fn ends(self, tape: &mut Tape) -> [Expr; 2] {
        let first = tape.int(0);
        [0, self.len - 1].map(|by| read_at(tape, self.value, by, first))
    }

    /// How many of the `len` knots from `first` on pass a test that fails from some knot on.
    fn count(self, tape: &mut Tape, first: i64, len: i64, passes: impl Fn(&mut Tape, Expr) -> Expr) -> Expr {
        let none = tape.int(0);
        let mut count = none;
        let mut choices = len + 1;
        while choices > 1 {
            let half = choices / 2;
            let knot = read_at(tape, self.value, first + half - 1, count);
            let has_passed = passes(tape, knot);
            let step = tape.int(half);
            let step = tape.select(has_passed, step, none);
            count = tape.binary(BinaryOp::Add, count, step);
            choices -= half;
        }
        count
    }

    /// The last interval whose lower knot has `knot op x`, or else the first.
    fn interval(self, tape: &mut Tape, op: CompareOp, x: Expr) -> Expr {
        self.count(tape, 1, self.len - 2, |tape, knot| tape.compare(op, knot, x))
    }

    fn locate(self, tape: &mut Tape, x: Expr) -> Between {
        let low = self.interval(tape, CompareOp::Le, x);
        let [below, above] = self.pair(tape, low);
        let past = tape.binary(BinaryOp::Sub, x, below);
        let width = tape.binary(BinaryOp::Sub, above, below);
        Between { low, weight: tape.binary(BinaryOp::Div, past, width) }
    }

    /// `inside`, or one of two other values where `x` is at or beyond that end.
    fn flat_beyond(self, tape: &mut Tape, x: Expr, [at_first, at_last]: [Expr; 2], inside: Expr) -> Expr {
        let [first, last] = self.ends(tape);
        let is_low = tape.compare(CompareOp::Le, x, first);
        let is_high = tape.compare(CompareOp::Ge, x, last);
        let upper = tape.select(is_high, at_last, inside);
        tape.select(is_low, at_first, upper)
    }

    /// The condition that `x` is not beyond either end, which holds for a NaN.
    fn admits(self, tape: &mut Tape, x: Expr) -> Expr {
        let [first, last] = self.ends(tape);
        let is_low = tape.compare(CompareOp::Lt, x, first);
        let is_high = tape.compare(CompareOp::Gt, x, last);
        let is_outside = tape.binary(BinaryOp::Or, is_low, is_high);
        tape.unary(UnaryOp::Not, is_outside)
    }
}

/// The samples of a function at the knots of one or two axes.
pub struct Table {
    pub samples: Value,
    pub axes: Vec<Knots>,
}

impl Table {
    /// One output of a table that the document declares.
    pub fn declared(writer: &mut Writer, declared: &FunctionTable, output: usize, ty: Type) -> Lowered<Table> {
        let samples = writer.literal_array(&Literal(Arc::new(declared.outputs[output].clone())), ty)?;
        let mut axes = Vec::new();
        for knots in &declared.axes {
            axes.push(Knots { value: writer.literal_list(knots.clone(), ty)?, len: knots.len() as i64 });
        }
        Ok(Table { samples, axes })
    }

    /// Its value at a point, by the rules of its declaration.
    pub fn look_up(&self, writer: &mut Writer, declared: &FunctionTable, mut point: Vec<Expr>) -> Lowered<Expr> {
        for (x, &knots) in point.iter_mut().zip(&self.axes) {
            // Rounding to binary32 may have made neighbours equal.
            knots.check_order(writer, Ascent::Strict, None)?;
            if declared.strict {
                let is_inside = knots.admits(&mut writer.tape, *x);
                let message = || format!("an input is beyond the knots of the strict table `{}`", declared.name);
                *x = writer.guard(is_inside, message, *x);
            }
        }
        Ok(match self.axes[..] {
            [_] if declared.nearest => self.sample(&mut writer.tape, &point, Table::nearest),
            _ => self.interpolate(&mut writer.tape, &point),
        })
    }

    /// Its value at a point: linear along each axis, and flat beyond the ends.
    pub fn interpolate(&self, tape: &mut Tape, point: &[Expr]) -> Expr {
        self.sample(tape, point, if self.axes.len() == 1 { Table::linear } else { Table::bilinear })
    }

    /// The faults of the point are set aside meanwhile, or every step of the search would repeat them.
    fn sample(&self, tape: &mut Tape, point: &[Expr], method: fn(&Table, &mut Tape, &[Expr]) -> Expr) -> Expr {
        let bare: Vec<Expr> = point.iter().map(|&x| tape.unguarded(x)).collect();
        let value = method(self, tape, &bare);
        with_faults_of_each(tape, point.iter().rev().copied(), value)
    }

    fn linear(&self, tape: &mut Tape, point: &[Expr]) -> Expr {
        let knots = self.axes[0];
        let samples = Knots { value: self.samples, ..knots };
        let between = knots.locate(tape, point[0]);
        let pair = samples.pair(tape, between.low);
        let ends = samples.ends(tape);
        let inside = blend(tape, pair, between.weight);
        knots.flat_beyond(tape, point[0], ends, inside)
    }

    fn bilinear(&self, tape: &mut Tape, point: &[Expr]) -> Expr {
        let [x, y] = [0, 1].map(|k| {
            let knots = self.axes[k];
            let ends = knots.ends(tape);
            let held = knots.flat_beyond(tape, point[k], ends, point[k]);
            knots.locate(tape, held)
        });
        let rows = [0, 1].map(|up| {
            let pair = [0, 1].map(|across| {
                let cell = [tape.offset(x.low, across), tape.offset(y.low, up)];
                tape.read(self.samples, &cell)
            });
            blend(tape, pair, x.weight)
        });
        blend(tape, rows, y.weight)
    }

    /// The sample at the nearest knot; of two, the lower.
    fn nearest(&self, tape: &mut Tape, point: &[Expr]) -> Expr {
        let knots = self.axes[0];
        let x = point[0];
        let low = knots.interval(tape, CompareOp::Lt, x);
        let [below, above] = knots.pair(tape, low);
        let high = tape.offset(low, 1);
        let way_down = tape.binary(BinaryOp::Sub, x, below);
        let way_up = tape.binary(BinaryOp::Sub, above, x);
        let is_upper = tape.compare(CompareOp::Lt, way_up, way_down);
        let is_number = tape.compare(CompareOp::Eq, x, x);
        let position = tape.select(is_upper, high, low);
        let sample = tape.read(self.samples, &[position]);
        tape.select(is_number, sample, x)
    }
}

fn blend(tape: &mut Tape, [a, b]: [Expr; 2], weight: Expr) -> Expr {
    let rise = tape.binary(BinaryOp::Sub, b, a);
    let part = tape.binary(BinaryOp::Mul, weight, rise);
    tape.binary(BinaryOp::Add, a, part)
}
