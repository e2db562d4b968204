//! Reverse mode: from the last statement to the first, each one's adjoint from the statements that read it.
//!
//! ```text
//! y[i] = k * x[i-1]        =>        x'[i] = k * y'[i+1]
//! ```
//!
//! A sweep's adjoint is a sweep in the other direction. Adjoints of values are binary64 whatever the values are.

use crate::activity::Activity;
use crate::adjoint::{Adjoint, Context};
use crate::algebra::Algebra;
use crate::invert::{Inverse, invert};
use crate::links::{Link, links};
use crate::nest::fold_over;
use crate::refusal::Refusal;
use crate::rules::wide;
use crate::store::Store;
use crate::transpose::{Sum, Usage};
use esmc_tape::{CompareOp, Def, Expr, Extent, FoldOp, Node, Tape, Type, Value};
use rustc_hash::FxHashMap;

/// The binary64 adjoint of each source, or none where it is zero.
///
/// A seed is an output and its adjoint: a value of the same shape, of either float type.
pub(crate) fn reverse(
    tape: &mut Tape,
    seeds: &[(Value, Value)],
    sources: &[Value],
) -> Result<Vec<Option<Value>>, Vec<Refusal>> {
    let mut activity = Activity::new(tape, sources.iter().copied());
    let outputs: Vec<Value> = seeds.iter().map(|&(output, _)| output).collect();
    let path = activity.path(tape, &outputs).differentiable()?;
    let mut pass = Reverse { tape, activity, store: Store::default(), sums: FxHashMap::default() };
    path.iter().for_each(|&value| pass.store.offer(pass.tape, value));
    for &(output, seed) in seeds {
        let axes = pass.tape.axes(&pass.tape[output].shape.clone());
        let seed = pass.tape.read(seed, &axes);
        let seed = wide(pass.tape, seed);
        sum_of(&mut pass.sums, pass.tape, output).add_total(seed);
    }
    let mut found = FxHashMap::default();
    for value in path.into_iter().rev() {
        let Some(adjoint) = pass.adjoint(value) else { continue };
        if pass.activity.is_source(value) {
            found.insert(value, adjoint.value);
        } else {
            pass.hand_to_operands(value, adjoint);
        }
    }
    Ok(sources.iter().map(|source| found.get(source).copied()).collect())
}

impl Context for Activity {
    fn varies(&mut self, tape: &Tape, expr: Expr) -> bool {
        self.expr_varies(tape, expr)
    }

    fn saturates(&mut self, tape: &Tape, expr: Expr, position: usize) -> bool {
        self.infinities.saturates(tape, expr, position)
    }
}

/// The adjoint of a value.
#[derive(Clone, Copy)]
struct Stored {
    value: Value,
    usage: Usage,
}

struct Reverse<'a> {
    tape: &'a mut Tape,
    activity: Activity,
    store: Store,
    /// What the statements that are done have handed to each value.
    sums: FxHashMap<Value, Sum>,
}

fn sum_of<'a>(sums: &'a mut FxHashMap<Value, Sum>, tape: &Tape, value: Value) -> &'a mut Sum {
    sums.entry(value).or_insert_with(|| Sum::new(tape[value].rule, &tape[value].shape))
}

impl Reverse<'_> {
    /// The adjoint of a value whose readers are all done.
    fn adjoint(&mut self, value: Value) -> Option<Stored> {
        let sum = self.sums.remove(&value)?;
        let statement = self.tape[value].clone();
        let mut usage = sum.usage;
        let outside = sum.finish(self.tape)?;
        let adjoint = match statement.def {
            Def::Sweep { axis, reverse, .. } if !self.activity.is_source(value) => {
                let body = self.recurrence(value, axis, outside, &mut usage);
                self.tape.define(statement.rule, &statement.shape, Def::Sweep { axis, reverse: !reverse, body })
            }
            _ => self.store.define(self.tape, statement.rule, &statement.shape, outside),
        };
        Some(Stored { value: adjoint, usage })
    }

    /// The adjoint of a cell of a sweep: what later statements give it, and what the later cells that read it do.
    fn recurrence(&mut self, sweep: Value, axis: usize, outside: Expr, usage: &mut Usage) -> Expr {
        let ty = self.tape[sweep].ty;
        let shape = self.tape[sweep].shape.clone();
        let tape = &mut *self.tape;
        let unit = |tape: &mut Tape, _: &[Expr]| {
            let one = tape.literal(ty, 1.0);
            Adjoint::total(tape, one)
        };
        let mut total = outside;
        let mut links = links(tape, &mut self.store, &mut self.activity, sweep, unit);
        links.retain(|link| link.source == sweep);
        usage.is_steep |= links.iter().any(|link| link.steep);
        for link in links {
            for inverse in invert(tape, &link.loops, link.rank, &link.column, &shape) {
                let term = from_later_cells(tape, &shape, axis, &link, &inverse, *usage);
                total = tape.add(total, term);
            }
        }
        total
    }

    /// Adds a statement's share to the adjoint of each value that it reads.
    fn hand_to_operands(&mut self, value: Value, Stored { value: adjoint, usage }: Stored) {
        let ty = self.tape[value].ty;
        let rule = self.tape[value].rule;
        let seed = |tape: &mut Tape, cell: &[Expr]| {
            let seed = tape.read(adjoint, cell);
            let seed = tape.convert(ty, seed);
            let mut seed = if usage.is_total { Adjoint::total(tape, seed) } else { Adjoint::partial(tape, seed) };
            seed.steep = usage.is_steep;
            seed
        };
        let mut links = links(self.tape, &mut self.store, &mut self.activity, value, seed);
        links.retain(|link| link.source != value);
        // The weights of one statement share most of their work, which shifted copies of them would each repeat.
        let is_pointwise =
            |link: &Link| link.column == link.row && self.tape[link.source].shape == self.tape[value].shape;
        let stores = !links.iter().all(is_pointwise);
        for mut link in links {
            if stores && link.loops.len() == link.rank {
                link.weight = self.store.keep(self.tape, rule, &link.loops, link.weight);
            }
            sum_of(&mut self.sums, self.tape, link.source).add_link(self.tape, &mut self.store, &link);
        }
    }
}

/// What some of the later cells of a sweep give the cell that they read: their adjoints, which are prior cells of the
/// reversed sweep, times the link's weight.
fn from_later_cells(
    tape: &mut Tape,
    shape: &[Extent],
    axis: usize,
    link: &Link,
    inverse: &Inverse,
    usage: Usage,
) -> Expr {
    let moved = tape.substitute_all(&[link.filter, link.weight], &inverse.images);
    let weight = moved[1];
    let mut reader = tape.axes(shape);
    reader[axis] = inverse.images[axis];
    let later = tape.make(Node::Prior(Type::F64, reader));
    let mut filter = tape.and(inverse.condition, moved[0]);
    let term = tape.mul(later, weight);

    // A factor of zero wins if it may stand for an arm that was not taken, or if the other may be infinite.
    let later_wins = !usage.is_total || link.steep;
    let weight_wins = !tape.is_true(link.gate) || usage.is_steep;
    for (factor, wins) in [(later, later_wins), (weight, weight_wins)] {
        let counts = if wins { tape.test(factor, CompareOp::Ne, 0.0) } else { tape.bool(true) };
        filter = tape.and(filter, counts);
    }
    match inverse.loops[..] {
        [] => tape.mask(filter, term),
        ref loops => tape.fold(fold_over(FoldOp::Add, shape.len(), loops, filter, term)),
    }
}
