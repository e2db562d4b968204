//! Stretches of a cut axis: where a read matters, and at what distance it reads there.
//!
//! Both come from narrowing the range of the axis's index until the tape's builder can decide an expression.

use esmc_tape::{BinaryOp, Expr, Extent, Node, Range, Tape, Type, UnaryOp, deep};
use rustc_hash::FxHashMap;

/// How often an axis is halved for one expression. Each change along it takes at most 62 steps to find.
const MAX_STEPS: usize = 800;
/// The most distances of one subscript.
const MAX_PIECES: usize = 24;

/// A set of indices, as ranges that ascend and do not touch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spans(pub Vec<Range>);

impl Spans {
    pub fn whole(extent: Extent) -> Spans {
        Spans((extent.max > 0).then_some(Range { lo: 0, hi: extent.max - 1 }).into_iter().collect())
    }

    pub fn add(&mut self, more: impl IntoIterator<Item = Range>) {
        self.0.extend(more);
        self.0.sort_by_key(|range| range.lo);
        self.0.dedup_by(|next, kept| {
            let touches = next.lo <= kept.hi + 1;
            kept.hi = if touches { kept.hi.max(next.hi) } else { kept.hi };
            touches
        });
    }

    fn meet(&self, other: &Spans) -> Spans {
        let pairs =
            self.0.iter().flat_map(|a| other.0.iter().map(|b| Range { lo: a.lo.max(b.lo), hi: a.hi.min(b.hi) }));
        Spans(pairs.filter(|range| range.lo <= range.hi).collect())
    }
}

/// A range of the index on which some question has one answer.
#[derive(Clone, Copy)]
struct Stretch<T> {
    range: Range,
    answer: T,
}

/// Cuts spans of the index at `level` into stretches on which `decide` has one answer, by halving a range for as long
/// as it has none. `decide` gets the expression and the index, both narrowed.
fn stretches<T: PartialEq>(
    tape: &mut Tape,
    expr: Expr,
    level: usize,
    spans: &Spans,
    decide: impl Fn(&mut Tape, Expr, Expr) -> Option<T>,
) -> Option<Vec<Stretch<T>>> {
    let mut done: Vec<Stretch<T>> = Vec::new();
    let mut pending: Vec<Range> = spans.0.iter().rev().copied().collect();
    for _ in 0..MAX_STEPS {
        let Some(range) = pending.pop() else { return Some(done) };
        let narrowed = tape.narrow(&[expr], level, range);
        let middle = range.lo.midpoint(range.hi);
        match (decide(tape, narrowed.exprs[0], narrowed.index), done.last_mut()) {
            (Some(answer), Some(last)) if last.answer == answer && last.range.hi + 1 == range.lo => {
                last.range.hi = range.hi
            }
            (Some(answer), _) => done.push(Stretch { range, answer }),
            (None, _) if range.lo == range.hi => return None,
            (None, _) => pending.extend([Range { lo: middle + 1, ..range }, Range { hi: middle, ..range }]),
        }
    }
    None
}

/// A range of the reader's global index on which a subscript keeps its distance from it.
#[derive(Clone, Copy)]
pub struct Piece {
    pub range: Range,
    /// None where the subscript is outside its axis, so that the read gives 0.
    pub distance: Option<i64>,
}

/// The pieces of a subscript into an axis of this `extent`, where the reader's index at `level` lies in `spans`.
pub fn pieces(tape: &mut Tape, sub: Expr, extent: Extent, level: usize, spans: &Spans) -> Option<Vec<Piece>> {
    let decide = |tape: &mut Tape, sub: Expr, index: Expr| {
        let inside = tape.in_range(sub, extent);
        let distance = tape.affine(&[(sub, 1), (index, -1)], 0);
        if tape.as_bool(inside)? { tape.as_int(distance).map(Some) } else { Some(None) }
    };
    let found = stretches(tape, sub, level, spans, decide).filter(|found| found.len() <= MAX_PIECES)?;
    Some(found.into_iter().map(|stretch| Piece { range: stretch.range, distance: stretch.answer }).collect())
}

/// Where along one axis of a statement each expression that reads can affect the result.
pub struct Liveness {
    level: usize,
    whole: Spans,
    /// Where a condition may have an outcome.
    outcomes: FxHashMap<(Expr, bool), Spans>,
    pub live: FxHashMap<Expr, Spans>,
}

impl Liveness {
    /// The roots matter on `whole`.
    pub fn new(tape: &mut Tape, roots: &[Expr], level: usize, whole: &Spans) -> Liveness {
        let live = roots.iter().map(|&root| (root, whole.clone())).collect();
        let mut this = Liveness { level, whole: whole.clone(), outcomes: Default::default(), live };
        for expr in tape.postorder_where(roots, |expr| tape.facts(expr).reads).into_iter().rev() {
            let node = tape[expr].clone();
            let own = this.live[&expr].clone();
            let operands = node.operands();
            for (at, &operand) in operands.iter().enumerate() {
                // An arm matters only where it is taken, and a term only where its filter holds.
                let condition = match &node {
                    _ if !tape.facts(operand).reads => continue,
                    Node::Select(condition, ..) if at > 0 => Some((*condition, at == 1)),
                    Node::Fold(fold) if at + 1 == operands.len() => Some((fold.filter, true)),
                    _ => None,
                };
                let spans =
                    condition.map_or(own.clone(), |(condition, holds)| own.meet(&this.outcome(tape, condition, holds)));
                this.live.entry(operand).or_default().add(spans.0);
            }
        }
        this
    }

    /// Where a condition may hold, or may fail. One that indices alone do not decide may do so anywhere.
    fn outcome(&mut self, tape: &mut Tape, condition: Expr, holds: bool) -> Spans {
        if let Some(known) = self.outcomes.get(&(condition, holds)) {
            return known.clone();
        }
        let facts = *tape.facts(condition);
        let spans = deep(|| match tape[condition] {
            Node::Unary(UnaryOp::Not, opposite) => self.outcome(tape, opposite, !holds),
            Node::Binary(op, a, b) => {
                let mut a = self.outcome(tape, a, holds);
                let b = self.outcome(tape, b, holds);
                if holds == (op == BinaryOp::And) {
                    return a.meet(&b);
                }
                a.add(b.0);
                a
            }
            Node::Compare(_, a, _) if tape.ty(a) == Type::Int && facts.levels == 1 << self.level && !facts.reads => {
                match stretches(tape, condition, self.level, &self.whole, |tape, narrowed, _| tape.as_bool(narrowed)) {
                    Some(all) => Spans(all.iter().filter(|one| one.answer == holds).map(|one| one.range).collect()),
                    None => self.whole.clone(),
                }
            }
            _ => self.whole.clone(),
        });
        self.outcomes.insert((condition, holds), spans.clone());
        spans
    }
}
