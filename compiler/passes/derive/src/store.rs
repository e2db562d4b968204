//! Gives an expression a statement of its own, over the loops that it uses, so that it is computed once.

use crate::algebra::Algebra;
use crate::nest::{Loop, below};
use esmc_tape::{Def, Expr, Extent, Node, Rule, Shape, Subs, Tape, Value};
use rustc_hash::FxHashMap;

/// Expressions that have been given statements of their own.
#[derive(Default)]
pub(crate) struct Store {
    known: FxHashMap<(Expr, Shape), Value>,
}

impl Store {
    /// Lets a statement that is already there serve for its expression.
    pub fn offer(&mut self, tape: &Tape, value: Value) {
        if let Def::Map(body) = tape[value].def {
            self.known.entry((body, tape[value].shape.clone())).or_insert(value);
        }
    }

    /// The one statement with this shape and body.
    pub fn define(&mut self, tape: &mut Tape, rule: Rule, shape: &[Extent], body: Expr) -> Value {
        *self.known.entry((body, shape.into())).or_insert_with(|| tape.define(rule, shape, Def::Map(body)))
    }

    /// A read that equals `expr` within the loops; `expr` itself if it is cheap or the loops that it uses are no box.
    pub fn keep(&mut self, tape: &mut Tape, rule: Rule, loops: &[Loop], expr: Expr) -> Expr {
        if tape.is_cheap(expr) {
            return expr;
        }
        let used = tape.facts(expr).levels;
        let mut shape = Shape::new();
        let mut subs = Subs::new();
        let mut images = vec![None; loops.len()];
        for (level, one) in loops.iter().enumerate().filter(|&(level, _)| used >> level & 1 == 1) {
            let Some(extent) = one.extent(tape).filter(|_| one.levels(tape) == 0) else { return expr };
            let axis = tape.axis(shape.len(), extent);
            images[level] = Some(tape.add(axis, one.start)).filter(|&image| image != one.index);
            subs.push(tape.sub(one.index, one.start));
            shape.push(extent);
        }
        let body = tape.substitute_some(&[expr], images)[0];
        let value = self.define(tape, rule, &shape, body);
        tape.read(value, &subs)
    }

    /// Stores the folds in `expr` that are constant along some loop, so that no order of the loops repeats them.
    pub fn keep_folds(&mut self, tape: &mut Tape, rule: Rule, loops: &[Loop], expr: Expr) -> Expr {
        let mut folds = Vec::new();
        let order = tape.postorder_where(&[expr], |next| {
            let is_fold = matches!(tape[next], Node::Fold(_));
            folds.extend(is_fold.then_some(next));
            !is_fold
        });
        folds.retain(|&fold| tape.facts(fold).levels != below(loops.len()));
        if folds.is_empty() {
            return expr;
        }
        let mut new: FxHashMap<Expr, Expr> = folds.into_iter().map(|f| (f, self.keep(tape, rule, loops, f))).collect();
        for old in order {
            let node = tape[old].map(|operand| new.get(&operand).copied().unwrap_or(operand));
            new.insert(old, tape.make(node));
        }
        new[&expr]
    }
}
