//! Cuts a very long body into parts, each a stage of its own, so that compile time stays linear.
//!
//! What one part hands to a later one goes through scratch. Loads, comparisons and index arithmetic are repeated
//! instead. The term of a fold and the body of a sweep are not cut.

use super::groups::{Group, Member, is_long};
use super::stage::{Stage, Work, Write};
use crate::{Tuning, cost};
use esmc_tape::{Def, Expr, Node, Tape, Type, UnaryOp, Value, deep};
use rustc_hash::{FxHashMap, FxHashSet};

/// The operations that bring one field of some records into lanes.
const TRANSPOSITION: usize = 4;

/// Replaces each long stage of a group by its parts.
pub fn outline(tape: &mut Tape, group: &mut Group, tuning: &Tuning) {
    for Member { stage, track } in std::mem::take(&mut group.members) {
        match &stage.work {
            Work::Writes(writes) if is_long(tape, &stage, tuning) => {
                let mut cut = Cut::plan(tape, &stage, writes, tuning.part_size);
                let parts = cut.parts(writes).into_iter().filter(|writes| !writes.is_empty());
                let part = |writes| Stage { shape: stage.shape.clone(), sweep: None, work: Work::Writes(writes) };
                group.members.extend(parts.map(|writes| Member { stage: part(writes), track }));
                group.locals.extend(cut.handed.values());
            }
            _ => group.members.push(Member { stage, track }),
        }
    }
}

/// When something is computed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    part: usize,
    /// The operations of the whole body up to and with it.
    clock: usize,
}

/// The cutting of one stage.
struct Cut<'a> {
    tape: &'a mut Tape,
    stage: &'a Stage,
    /// The moment of each expression that is computed only once.
    moments: FxHashMap<Expr, Moment>,
    /// The moment of each of the stage's own writes.
    ends: Vec<Moment>,
    /// What an expression is within a part.
    local: FxHashMap<(Expr, usize), Expr>,
    /// The temporary for each expression that crosses into a later part.
    handed: FxHashMap<Expr, Value>,
    /// The expressions that the stage itself stores within the part that computes them, so that they need no temporary.
    stored: FxHashMap<Expr, Value>,
    /// The stores of all parts: the stage's own, and those to temporaries.
    writes: Vec<(Moment, Write)>,
}

impl<'a> Cut<'a> {
    /// Walks each write's operands depth first, which keeps few values alive, and starts a new part now and then.
    fn plan(tape: &'a mut Tape, stage: &'a Stage, writes: &[Write], part_size: usize) -> Self {
        let mut moments = FxHashMap::default();
        let mut ends = Vec::new();
        let mut seen = FxHashSet::default();
        let mut clock = 0;
        let mut tick = |size: usize| {
            clock += size;
            Moment { part: (clock - size) / part_size, clock }
        };
        for expr in strided_reads(tape, stage) {
            seen.insert(expr);
            moments.insert(expr, tick(TRANSPOSITION));
        }
        for write in writes {
            let mut stack = vec![(write.body, false)];
            while let Some((expr, is_done)) = stack.pop() {
                if is_done {
                    let is_fold = matches!(tape[expr], Node::Fold(_));
                    let moment = tick(if is_fold { size_within(tape, expr) } else { 1 });
                    moments.extend((!is_repeated(tape, expr)).then_some((expr, moment)));
                } else if !tape.is_literal(expr) && seen.insert(expr) {
                    stack.push((expr, true));
                    stack.extend(inputs(tape, expr).into_iter().rev().map(|input| (input, false)));
                }
            }
            ends.push(tick(1));
        }
        let axes = tape.axes(&stage.shape);
        let is_stored_at_once = |(write, end): &(&Write, &Moment)| {
            write.subs == axes && moments.get(&write.body).is_some_and(|moment| moment.part == end.part)
        };
        let stored = writes.iter().zip(&ends).filter(is_stored_at_once).map(|(write, _)| (write.body, write.value));
        Cut {
            stored: stored.collect(),
            tape,
            stage,
            moments,
            ends,
            local: FxHashMap::default(),
            handed: FxHashMap::default(),
            writes: Vec::new(),
        }
    }

    /// The stores of each part, in order.
    fn parts(&mut self, writes: &[Write]) -> Vec<Vec<Write>> {
        for (write, moment) in writes.iter().zip(self.ends.clone()) {
            let body = self.within(write.body, moment.part);
            self.writes.push((moment, Write { body, ..write.clone() }));
        }
        self.writes.sort_by_key(|&(moment, _)| moment);
        let parts = self.writes.chunk_by(|(a, _), (b, _)| a.part == b.part);
        parts.map(|part| part.iter().map(|(_, write)| write.clone()).collect()).collect()
    }

    /// An expression over the stage's axes, as one part computes or loads it.
    fn within(&mut self, expr: Expr, part: usize) -> Expr {
        if let Some(&known) = self.local.get(&(expr, part)) {
            return known;
        }
        let new = deep(|| match (self.moments.get(&expr), self.tape[expr].clone()) {
            (Some(&moment), _) if moment.part < part => self.handed_over(expr, moment),
            (_, Node::Fold(fold)) => {
                let mut inner = FxHashMap::default();
                let fold = fold.map(|operand| self.within_fold(operand, fold.level, part, &mut inner));
                self.tape.fold(fold)
            }
            (_, node) => {
                let node = node.map(|operand| self.within(operand, part));
                self.tape.make(node)
            }
        });
        self.local.insert((expr, part), new);
        new
    }

    /// An operand of a fold whose loops start at `level`. Only what does not change with them can come from another
    /// part.
    fn within_fold(&mut self, expr: Expr, level: u8, part: usize, inner: &mut FxHashMap<Expr, Expr>) -> Expr {
        if self.tape.facts(expr).levels >> level == 0 {
            // A load here would name every axis, and the fold may have reused some.
            return if usize::from(level) < self.stage.shape.len() { expr } else { self.within(expr, part) };
        }
        if let Some(&known) = inner.get(&expr) {
            return known;
        }
        let node = deep(|| self.tape[expr].clone().map(|operand| self.within_fold(operand, level, part, inner)));
        let new = self.tape.make(node);
        inner.insert(expr, new);
        new
    }

    /// A load of what an earlier part has computed. A condition is stored as a number.
    fn handed_over(&mut self, expr: Expr, moment: Moment) -> Expr {
        let axes = self.tape.axes(&self.stage.shape);
        let ty = self.tape.ty(expr);
        if let Some(&value) = self.stored.get(&expr) {
            return self.tape.read(value, &axes);
        }
        if !self.handed.contains_key(&expr) {
            let body = self.within(expr, moment.part);
            let body = self.tape.convert(if ty == Type::Bool { Type::F64 } else { ty }, body);
            let rule = self.tape[self.first_value()].rule;
            let value = self.tape.define(rule, &self.stage.shape, Def::Map(body));
            self.writes.push((moment, Write { value, subs: axes.clone(), body }));
            self.handed.insert(expr, value);
        }
        let cell = self.tape.read(self.handed[&expr], &axes);
        self.tape.convert(ty, cell)
    }

    fn first_value(&self) -> Value {
        let Work::Writes(writes) = &self.stage.work else { unreachable!("only writes are cut") };
        writes[0].value
    }
}

/// The reads of the host's records, whose lanes lie apart, in the order of memory.
/// They come first and together, so that each tile is transposed once.
fn strided_reads(tape: &Tape, stage: &Stage) -> Vec<Expr> {
    let Some(axis) = stage.vector_axis() else { return Vec::new() };
    let is_outside_folds = |expr: Expr| tape.facts(expr).reads && !matches!(tape[expr], Node::Fold(_));
    let placed = |expr: Expr| {
        let Node::Read(value, subs) = &tape[expr] else { return None };
        let Def::Argument(port, view) = &tape[*value].def else { return None };
        let along = subs.iter().position(|&sub| tape.facts(sub).levels == 1 << axis && !tape.facts(sub).reads)?;
        let steps = subs.iter().zip(&view.strides).map(|(&sub, stride)| tape.as_affine(sub).1 * stride.constant());
        (view.strides[along].fixed() != Some(1)).then(|| (*port, view.offset.constant() + steps.sum::<i64>(), expr))
    };
    let mut found: Vec<_> =
        tape.postorder_where(&stage.roots(), is_outside_folds).into_iter().filter_map(placed).collect();
    found.sort_unstable();
    found.into_iter().map(|(.., expr)| expr).collect()
}

/// Whether each part that needs an expression computes it again.
fn is_repeated(tape: &Tape, expr: Expr) -> bool {
    let facts = tape.facts(expr);
    match &tape[expr] {
        Node::Read(..) => cost::own(tape, expr) <= 1,
        Node::Compare(..) | Node::Unary(UnaryOp::Neg, _) => true,
        Node::Fold(_) => false,
        _ => !facts.reads && !facts.ty.is_float(),
    }
}

/// The operands of an expression; for a fold, the parts of it that do not change with its loops.
fn inputs(tape: &Tape, expr: Expr) -> Vec<Expr> {
    let Node::Fold(fold) = &tape[expr] else { return tape[expr].operands().to_vec() };
    let mut fixed = Vec::new();
    tape.postorder_where(&tape[expr].operands(), |inner| {
        let varies = tape.facts(inner).levels >> fold.level != 0;
        fixed.extend((!varies).then_some(inner));
        varies
    });
    fixed
}

/// The operations within the loops of a fold, and a few for the loops themselves.
fn size_within(tape: &Tape, expr: Expr) -> usize {
    let Node::Fold(fold) = &tape[expr] else { return 1 };
    tape.postorder_where(&tape[expr].operands(), |inner| tape.facts(inner).levels >> fold.level != 0).len() + 4
}
