//! Nests of loops: entering a fold, and storing an expression over the loops that it uses.

use crate::algebra::Algebra;
use esmc_tape::{CompareOp, Def, Expr, Extent, Fold, Node, Rule, Shape, Subs, Tape, Value, deep};
use rustc_hash::FxHashMap;

/// One loop of a nest. Its level is its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Loop {
    pub index: Expr,
    pub start: Expr,
    pub end: Expr,
}

impl Loop {
    pub fn new(tape: &mut Tape, level: usize, start: Expr, end: Expr) -> Loop {
        Loop { index: tape.counter(level, start, end), start, end }
    }

    pub fn over(tape: &mut Tape, level: usize, extent: Extent) -> Loop {
        Loop { index: tape.axis(level, extent), start: tape.int(0), end: tape.extent(extent) }
    }

    /// The axes of a statement.
    pub fn axes(tape: &mut Tape, shape: &[Extent]) -> Vec<Loop> {
        shape.iter().enumerate().map(|(level, &extent)| Loop::over(tape, level, extent)).collect()
    }

    /// Its length, if that can be an axis.
    pub fn extent(self, tape: &mut Tape) -> Option<Extent> {
        let length = tape.sub(self.end, self.start);
        let (terms, more) = tape.as_affine(length);
        match terms[..] {
            [] if more <= esmc_tape::MAX_EXTENT => Some(Extent::fixed(more.max(0))),
            [(term, 1)] if let (&Node::Size(size), 0..) = (&tape[term], more) => {
                Some(Extent { max: tape.range(length).hi, size: Some((size, more)) })
            }
            _ => None,
        }
    }

    /// The most iterations that it can have.
    pub fn width(self, tape: &mut Tape) -> i64 {
        let length = tape.sub(self.end, self.start);
        tape.range(length).hi.min(tape.range(self.end).hi.saturating_sub(tape.range(self.start).lo)).max(0)
    }

    /// The levels that its bounds use.
    pub fn levels(self, tape: &Tape) -> u64 {
        levels(tape, &[self.start, self.end])
    }

    pub fn reads(self, tape: &Tape) -> bool {
        tape.facts(self.start).reads || tape.facts(self.end).reads
    }
}

/// The levels that any of the expressions uses.
pub(crate) fn levels(tape: &Tape, exprs: &[Expr]) -> u64 {
    exprs.iter().fold(0, |mask, &expr| mask | tape.facts(expr).levels)
}

/// The levels below `depth`.
pub(crate) fn below(depth: usize) -> u64 {
    1u64.checked_shl(depth as u32).unwrap_or(0).wrapping_sub(1)
}

/// The most points that a nest can have.
pub(crate) fn points(tape: &mut Tape, loops: &[Loop]) -> i64 {
    loops.iter().fold(1, |product, one| product.saturating_mul(one.width(tape)))
}

/// The loops of a fold where they are.
pub(crate) fn loops_of(tape: &mut Tape, fold: &Fold) -> Vec<Loop> {
    let level = usize::from(fold.level);
    fold.bounds.iter().enumerate().map(|(k, &(start, end))| Loop::new(tape, level + k, start, end)).collect()
}

/// A fold over the loops of a nest from `level` on.
pub(crate) fn fold_over(op: esmc_tape::FoldOp, level: usize, loops: &[Loop], filter: Expr, term: Expr) -> Fold {
    Fold { op, level: level as u8, bounds: loops.iter().map(|one| (one.start, one.end)).collect(), filter, term }
}

/// The same fold with its loops from `depth` on, so that they hide none of the levels below that.
pub(crate) fn open(tape: &mut Tape, fold: &Fold, depth: usize) -> Fold {
    if usize::from(fold.level) == depth {
        return fold.clone();
    }
    let mut images = vec![None; fold.level.into()];
    let mut loops = Vec::new();
    for &(start, end) in &fold.bounds {
        let bounds = tape.substitute_some(&[start, end], images.clone());
        loops.push(Loop::new(tape, depth + loops.len(), bounds[0], bounds[1]));
        images.push(loops.last().map(|one| one.index));
    }
    let body = tape.substitute_some(&[fold.filter, fold.term], images);
    fold_over(fold.op, depth, &loops, body[0], body[1])
}

/// The condition that subscripts of a sweep name a cell that comes before `cell`.
pub(crate) fn is_earlier(tape: &mut Tape, sweep: Value, subs: &[Expr], cell: &[Expr]) -> Expr {
    let Def::Sweep { axis, reverse, .. } = tape[sweep].def else { unreachable!("only a sweep reads itself") };
    tape.compare(if reverse { CompareOp::Gt } else { CompareOp::Lt }, subs[axis], cell[axis])
}

/// The body of a sweep as any later statement would compute it: from the finished sweep, not from its prior cells.
pub(crate) fn unswept(tape: &mut Tape, sweep: Value, body: Expr) -> Expr {
    let cell = tape.axes(&tape[sweep].shape.clone());
    Unsweep { tape, sweep, cell: cell.clone(), known: FxHashMap::default() }.expr(body, cell.len())
}

struct Unsweep<'a> {
    tape: &'a mut Tape,
    sweep: Value,
    cell: Subs,
    known: FxHashMap<(Expr, usize), Expr>,
}

impl Unsweep<'_> {
    fn expr(&mut self, expr: Expr, depth: usize) -> Expr {
        if !self.tape.facts(expr).prior {
            return expr;
        }
        if let Some(&known) = self.known.get(&(expr, depth)) {
            return known;
        }
        let new = deep(|| match self.tape[expr].clone() {
            Node::Fold(fold) => {
                let fold = open(self.tape, &fold, depth).map(|operand| self.expr(operand, depth + fold.bounds.len()));
                self.tape.fold(fold)
            }
            node => match node.map(|operand| self.expr(operand, depth)) {
                Node::Prior(_, subs) => {
                    let earlier = is_earlier(self.tape, self.sweep, &subs, &self.cell);
                    let read = self.tape.read(self.sweep, &subs);
                    self.tape.mask(earlier, read)
                }
                node => self.tape.make(node),
            },
        });
        self.known.insert((expr, depth), new);
        new
    }
}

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
