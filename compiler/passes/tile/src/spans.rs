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

/// Cuts spans of the index at `level` into stretches on which `decide` has one answer. It gets the expression and the
/// index, both narrowed.
fn stretches<T: PartialEq>(
    tape: &mut Tape,
    (expr, level): (Expr, usize),
    spans: &Spans,
    decide: impl Fn(&mut Tape, Expr, Expr) -> Option<T>,
) -> Option<Vec<(Range, T)>> {
    let (mut done, mut pending): (Vec<(Range, T)>, Vec<Range>) = (Vec::new(), spans.0.iter().rev().copied().collect());
    for _ in 0..MAX_STEPS {
        let Some(range) = pending.pop() else { return Some(done) };
        let index = tape.make(Node::Index { level: level as u8, range, size: None });
        let narrowed = tape.substitute_one(&[expr], level, index)[0];
        let middle = range.lo.midpoint(range.hi);
        match (decide(tape, narrowed, index), done.last_mut()) {
            (Some(answer), Some((last, same))) if *same == answer && last.hi + 1 == range.lo => last.hi = range.hi,
            (Some(answer), _) => done.push((range, answer)),
            (None, _) if range.lo == range.hi => return None,
            (None, _) => pending.extend([Range { lo: middle + 1, ..range }, Range { hi: middle, ..range }]),
        }
    }
    None
}

/// For each stretch of the reader's axis, how far from it a subscript lies; none where it is outside its `extent`.
pub fn distances(
    tape: &mut Tape,
    sub: Expr,
    level: usize,
    spans: &Spans,
    extent: Extent,
) -> Option<Vec<(Range, Option<i64>)>> {
    let decide = |tape: &mut Tape, sub: Expr, index: Expr| {
        let inside = tape.in_range(sub, extent);
        let distance = tape.affine(&[(sub, 1), (index, -1)], 0);
        if tape.as_bool(inside)? { tape.as_int(distance).map(Some) } else { Some(None) }
    };
    stretches(tape, (sub, level), spans, decide).filter(|pieces| pieces.len() <= MAX_PIECES)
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
                let decided =
                    stretches(tape, (condition, self.level), &self.whole, |tape, narrowed, _| tape.as_bool(narrowed));
                let fitting =
                    |all: Vec<(Range, bool)>| Spans(all.iter().filter(|one| one.1 == holds).map(|one| one.0).collect());
                decided.map_or(self.whole.clone(), fitting)
            }
            _ => self.whole.clone(),
        });
        self.outcomes.insert((condition, holds), spans.clone());
        spans
    }
}
