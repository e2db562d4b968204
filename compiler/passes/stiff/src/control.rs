//! The length of each lane's step, the verdict on it, and the length of the next.
//!
//! The error is the root mean square of each unknown's estimate over `abstol + reltol * |value|`, as in KPP. Unknowns
//! whose estimate is exactly 0 are not counted, so those that stand still make the others no less accurate.

use crate::buffer::Writer;
use crate::layout::{Evaluation, Layout, Sum, Vector};
use crate::staleness::Staleness;
use crate::system::{FAULTLESS, System};
use esmc_derive::Algebra;
use esmc_plan::lanes::{Buffers, Control, INACCURATE, NOT_FINITE, Segment};
use esmc_tape::{BinaryOp, CompareOp, Expr, Node, Tape, UnaryOp};

/// The next step is this part of the one that would just meet the tolerance.
const SAFETY: f64 = 0.9;
/// It is at most this many times the last, and at least this part of it.
const MOST_GROWTH: f64 = 6.0;
const LEAST_GROWTH: f64 = 0.2;
/// After this many rejections in a row, or an attempt that broke down, the estimate says little.
const DOUBTED_REJECTIONS: f64 = 2.0;
/// The step then shrinks by this factor.
const RETREAT: f64 = 0.1;
/// What a flaw that the estimate does not show adds to the mean square. It about halves the step.
const PENALTY: f64 = 30.0;
/// So small that no cell has unknowns enough for it to add up to a half.
const UNPAIRED: f64 = 1e-6;

/// The step that each lane tries.
pub struct Step {
    pub length: Expr,
    /// The length that was wanted, before it was cut to the end of the segment.
    wanted: Expr,
    is_last: Expr,
    elapsed: Expr,
    rejections: Expr,
    cause: Expr,
    segment: [Expr; Segment::ROWS],
}

/// Where an attempt has led.
pub struct Ending {
    pub state: Vector,
    pub error: Vector,
    pub staleness: Staleness,
    /// The status of its first evaluation that had a fault.
    pub fault: Expr,
}

/// What a lane goes on from.
pub struct Verdict {
    pub state: Vector,
    /// The rows of [`Control`].
    pub control: Vec<Expr>,
}

impl Step {
    pub fn next(writer: &mut Writer, buffers: &Buffers) -> Step {
        let segment = std::array::from_fn(|row| writer.row(buffers.segment, row));
        let [elapsed, wanted, rejections, cause] =
            [Control::Elapsed, Control::Step, Control::Rejections, Control::Cause]
                .map(|row| writer.row(buffers.control, row as usize));
        let left = writer.tape.sub(segment[Segment::Length as usize], elapsed);
        let is_last = writer.tape.compare(CompareOp::Ge, wanted, left);
        let length = writer.tape.select(is_last, left, wanted);
        Step { length: writer.once(length), wanted, is_last, elapsed, rejections, cause, segment }
    }

    /// The time that the model is shown at a part of the step.
    pub fn time(&self, tape: &mut Tape, part: f64) -> Expr {
        let mut elapsed = self.elapsed;
        if part != 0.0 {
            let part = tape.float(part);
            let within = tape.mul(part, self.length);
            elapsed = tape.add(elapsed, within);
        }
        let time = tape.add(self.segment[Segment::Start as usize], elapsed);
        let time = greater(tape, time, self.segment[Segment::Earliest as usize]);
        lesser(tape, time, self.segment[Segment::Latest as usize])
    }

    pub fn judge(
        &self,
        writer: &mut Writer,
        layout: &mut dyn Layout,
        system: &System,
        start: &Evaluation,
        ending: &Ending,
        error_order: f64,
    ) -> Verdict {
        let is_guarded = self.is_guarded(writer);
        let square = mean_square(writer, layout, system, start, ending, is_guarded);
        let tape = &mut *writer.tape;
        let is_faultless = tape.test(ending.fault, CompareOp::Ge, FAULTLESS);
        let is_finite = tape.test(square, CompareOp::Lt, f64::INFINITY);
        let is_sound = tape.and(is_faultless, is_finite);
        let is_accurate = tape.test(square, CompareOp::Le, 1.0);
        let is_accepted = tape.and(is_faultless, is_accurate);

        let mut control = vec![self.cause; Control::ROWS];
        let reached = tape.add(self.elapsed, self.length);
        let reached = tape.select(self.is_last, self.segment[Segment::Length as usize], reached);
        control[Control::Elapsed as usize] = tape.select(is_accepted, reached, self.elapsed);

        let growth = growth(tape, square, error_order);
        let [after_success, after_failure] =
            [self.after_success(tape, growth), self.after_failure(tape, growth, is_sound)];
        control[Control::Step as usize] = tape.select(is_accepted, after_success, after_failure);

        let [zero, one] = [0.0, 1.0].map(|number| tape.float(number));
        let one_more = tape.add(self.rejections, one);
        control[Control::Rejections as usize] = tape.select(is_accepted, zero, one_more);

        let [inaccurate, not_finite] = [INACCURATE, NOT_FINITE].map(|code| tape.float(code));
        let cause = tape.select(is_finite, inaccurate, not_finite);
        let cause = tape.select(is_faultless, cause, ending.fault);
        control[Control::Cause as usize] = tape.select(is_accepted, self.cause, cause);

        // A condition is never stored, so the loop over the unknowns takes it from a number.
        let accepted = tape.select(is_accepted, one, zero);
        let accepted = writer.once(accepted);
        let is_accepted = writer.tape.test(accepted, CompareOp::Gt, 0.0);
        let state = Vector::zip([&ending.state, &start.state], |[new, old]| writer.tape.select(is_accepted, new, old));
        Verdict { state, control }
    }

    /// Whether this step may not leave an amount negative.
    fn is_guarded(&self, writer: &mut Writer) -> Expr {
        let one = writer.tape.float(1.0);
        let guarded = writer.tape.select(self.is_last, one, self.segment[Segment::Strict as usize]);
        let guarded = writer.once(guarded);
        writer.tape.test(guarded, CompareOp::Gt, 0.0)
    }

    fn after_success(&self, tape: &mut Tape, growth: Expr) -> Expr {
        // A step that follows a rejection does not grow.
        let was_rejected = tape.test(self.rejections, CompareOp::Gt, 0.0);
        let [one, most] = [1.0, MOST_GROWTH].map(|number| tape.float(number));
        let most = tape.select(was_rejected, one, most);
        let factor = lesser(tape, growth, most);
        let next = tape.mul(factor, self.length);
        // One that was cut short, and had next to no error, says nothing against the length that was wanted.
        let was_easy = tape.test(growth, CompareOp::Ge, MOST_GROWTH);
        let longer = greater(tape, next, self.wanted);
        tape.select(was_easy, longer, next)
    }

    fn after_failure(&self, tape: &mut Tape, growth: Expr, is_sound: Expr) -> Expr {
        let is_early = tape.test(self.rejections, CompareOp::Lt, DOUBTED_REJECTIONS);
        let is_believed = tape.and(is_sound, is_early);
        let [least, retreat] = [LEAST_GROWTH, RETREAT].map(|number| tape.float(number));
        let believed = greater(tape, growth, least);
        let factor = tape.select(is_believed, believed, retreat);
        tape.mul(factor, self.length)
    }
}

/// The square of the error's norm, where 1 just meets the tolerance.
fn mean_square(
    writer: &mut Writer,
    layout: &mut dyn Layout,
    system: &System,
    start: &Evaluation,
    ending: &Ending,
    is_guarded: Expr,
) -> Expr {
    let [reltol, abstol] = [0, 1].map(|column| {
        let column = writer.tape.int(column);
        layout.rows(writer).map(|row| writer.tape.read(system.tolerances, &[row, column]))
    });
    let is_amount = layout.flags(writer, &system.is_amount);
    let tape = &mut *writer.tape;
    let [zero, one] = [0.0, 1.0].map(|number| tape.float(number));
    let penalty = tape.float(PENALTY * system.unknowns() as f64);

    let allowed = Vector::zip([&start.state, &ending.state, &reltol, &abstol], |[before, after, reltol, abstol]| {
        let [size_before, size_after] = [before, after].map(|value| tape.unary(UnaryOp::Abs, value));
        let size = greater(tape, size_before, size_after);
        tape.make(Node::Fma(reltol, size, abstol))
    });
    let amounts = [&start.state, &start.rates, &ending.state, &abstol, &is_amount];
    let is_negative = Vector::zip(amounts, |[before, rate, after, abstol, is_amount]| {
        let floor = floor(tape, before, rate, abstol);
        let is_below = tape.compare(CompareOp::Lt, after, floor);
        let is_held = tape.and(is_amount, is_guarded);
        tape.and(is_held, is_below)
    });
    let is_frozen = ending.staleness.hides_error(tape, &ending.error, &allowed);
    let parts = [&ending.error, &allowed, &is_negative, &is_frozen];
    let squares = Vector::zip(parts, |[error, allowed, is_negative, is_frozen]| {
        let part = tape.div(error, allowed);
        let square = tape.mul(part, part);
        let is_flawed = tape.or(is_negative, is_frozen);
        let penalised = tape.add(square, penalty);
        tape.select(is_flawed, penalised, square)
    });
    let moving = ending.error.map(|error| {
        let is_still = tape.test(error, CompareOp::Eq, 0.0);
        tape.select(is_still, zero, one)
    });

    let total = layout.sum(writer, &squares);
    let count = layout.sum(writer, &moving);
    let count = greater(writer.tape, count, one);
    let mean = writer.tape.div(total, count);
    let past_pole = pole_penalty(writer, layout, start, ending);
    let mean = writer.tape.add(mean, past_pole);
    writer.once(mean)
}

/// The penalty for a step that is too long for something which grows, or 0. The matrix then has a negative determinant,
/// and the step may pass through infinity with no error to show: Rodas3 is exact on both sides of the pole of `x' = x²`.
fn pole_penalty(writer: &mut Writer, layout: &mut dyn Layout, start: &Evaluation, ending: &Ending) -> Expr {
    let pivots = layout.pivots(writer);
    let tape = &mut *writer.tape;
    let [zero, half, unpaired, penalty] = [0.0, 0.5, UNPAIRED, PENALTY].map(|number| tape.float(number));
    let halves = Vector::zip([&pivots, &start.state, &ending.state], |[pivot, before, after]| {
        // What would grow if there were any of it does not count.
        let has_moved = tape.compare(CompareOp::Ne, before, after);
        let is_negative = tape.test(pivot, CompareOp::Lt, 0.0);
        let counts = tape.and(has_moved, is_negative);
        // Two poles leave the determinant positive, so an unknown that has changed its sign can never be paired off.
        let [was_below, is_below] = [before, after].map(|value| tape.test(value, CompareOp::Lt, 0.0));
        let [weight_if_below, weight_if_not] =
            [[half, unpaired], [unpaired, half]].map(|[a, b]| tape.select(was_below, a, b));
        let weight = tape.select(is_below, weight_if_below, weight_if_not);
        tape.select(counts, weight, zero)
    });
    let mut pairs = layout.sum(writer, &halves);
    if let Some(of_sums) = pairs_among_sums(writer, layout) {
        pairs = writer.tape.add(pairs, of_sums);
    }
    let whole_pairs = writer.tape.unary(UnaryOp::Floor, pairs);
    let is_odd = writer.tape.compare(CompareOp::Gt, pairs, whole_pairs);
    writer.tape.select(is_odd, penalty, zero)
}

/// What the pivots of any sums add to the pairs of negative ones. Whether a sum has changed its sign is not known, so two
/// sums are never paired off.
fn pairs_among_sums(writer: &mut Writer, layout: &dyn Layout) -> Option<Expr> {
    let sums = layout.sums(writer);
    let tape = &mut *writer.tape;
    let [half, unpaired] = [0.5, UNPAIRED].map(|number| tape.float(number));
    let half_if_negative = |Sum { pivot, change }| {
        let has_moved = tape.test(change, CompareOp::Ne, 0.0);
        let is_negative = tape.test(pivot, CompareOp::Lt, 0.0);
        let counts = tape.and(has_moved, is_negative);
        tape.mask(counts, half)
    };
    let halves: Vec<Expr> = sums.into_iter().map(half_if_negative).collect();
    let pairs = tape.sum(&halves)?;
    let are_several = tape.compare(CompareOp::Gt, pairs, half);
    Some(tape.select(are_several, unpaired, pairs))
}

/// The least that an amount may be after a step: `abstol` below 0, or below where it was if that is less. One that the
/// equations themselves drive down from 0, as when a host has handed over negative amounts, has no floor.
fn floor(tape: &mut Tape, before: Expr, rate: Expr, abstol: Expr) -> Expr {
    let is_falling = tape.test(rate, CompareOp::Lt, 0.0);
    let none = tape.float(f64::NEG_INFINITY);
    let below_itself = tape.sub(before, abstol);
    let when_empty = tape.select(is_falling, none, below_itself);
    let is_present = tape.test(before, CompareOp::Gt, 0.0);
    let below_zero = tape.neg(abstol);
    tape.select(is_present, below_zero, when_empty)
}

/// The factor that would bring a step with this squared error to its aim.
fn growth(tape: &mut Tape, square: Expr, error_order: f64) -> Expr {
    // The factor is clamped anyway, and within these bounds the logarithm has no special case.
    let [least, most] = [1e-12, 1e12].map(|number| tape.float(number));
    let square = greater(tape, square, least);
    let square = lesser(tape, square, most);
    let logarithm = tape.unary(UnaryOp::Log, square);
    let exponent = tape.float(-0.5 / error_order);
    let exponent = tape.mul(exponent, logarithm);
    let power = tape.unary(UnaryOp::Exp, exponent);
    let safety = tape.float(SAFETY);
    tape.binary(BinaryOp::Mul, safety, power)
}

/// `a` if it is greater, or else `b`. Unlike `max`, which looks for a NaN, it is one instruction.
fn greater(tape: &mut Tape, a: Expr, b: Expr) -> Expr {
    let is_greater = tape.compare(CompareOp::Gt, a, b);
    tape.select(is_greater, a, b)
}

fn lesser(tape: &mut Tape, a: Expr, b: Expr) -> Expr {
    let is_less = tape.compare(CompareOp::Lt, a, b);
    tape.select(is_less, a, b)
}
