//! Bounds any expression of the tape over a window of time and a box of states.

mod enclosure;
mod folds;
mod smooth;
mod statements;
mod switching;
mod tables;

pub use enclosure::Enclosure;
pub use statements::narrowed;

use crate::interval::Interval;
use crate::number::{Builder, Number};
use esmc_plan::switches::Feature;
use esmc_tape::{BinaryOp, Cadence, Def, Expr, Node, Port, Rule, Type, UnaryOp, Value, deep};
use rustc_hash::FxHashMap;
use statements::{Stored, Sweep};

/// The ports that the bounds are computed from.
#[derive(Clone, Copy)]
pub struct Ports {
    /// The model's own port of the time.
    pub time: Port,
    /// The model's own port of the state.
    pub state: Port,
    /// The two ends of the window.
    pub window: Port,
    /// The bounds on the state, each laid out as the state is.
    pub low: Port,
    pub high: Port,
}

/// An end of the window, by its position in that port.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Early = 0,
    Late = 1,
}

/// What a value changes with during a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Follows {
    Nothing,
    Time,
    /// The state, and perhaps the time too.
    State,
}

/// Appends the statements that bound values, and remembers them.
pub struct Encloser<'t> {
    pub builder: Builder<'t>,
    pub ports: Ports,
    /// The rule of the statement that is being enclosed.
    rule: Rule,
    /// That statement, if it is a sweep.
    sweep: Option<Sweep<'t>>,
    /// For each value that the tape had at first.
    values_follow: Vec<Follows>,
    exprs_follow: FxHashMap<Expr, Follows>,
    stored: FxHashMap<Value, Stored>,
    known: FxHashMap<Expr, Enclosure<'t>>,
}

impl<'t> Encloser<'t> {
    pub fn new(builder: Builder<'t>, ports: Ports) -> Self {
        let mut encloser = Encloser {
            builder,
            ports,
            rule: Rule::new(0),
            sweep: None,
            values_follow: Vec::new(),
            exprs_follow: FxHashMap::default(),
            stored: FxHashMap::default(),
            known: FxHashMap::default(),
        };
        let values = builder.tape().values();
        for value in values {
            let follows = match builder.statement(value).def {
                Def::Argument(port, _) if port == ports.time => Some(Follows::Time),
                Def::Argument(..) => Some(Follows::State),
                Def::Routine(_, arguments) => arguments.iter().map(|&value| encloser.value_follows(value)).max(),
                def => def.roots().into_iter().map(|root| encloser.reads_follow(root)).max(),
            };
            encloser.values_follow.push(follows.unwrap_or(Follows::Nothing));
        }
        encloser
    }

    pub fn value_follows(&self, value: Value) -> Follows {
        self.values_follow[value.index()]
    }

    /// What an expression of the present statement follows.
    pub fn follows(&mut self, expr: Expr) -> Follows {
        match &self.sweep {
            Some(sweep) if self.builder.facts(expr).prior => self.value_follows(sweep.value),
            _ => self.reads_follow(expr),
        }
    }

    fn reads_follow(&mut self, expr: Expr) -> Follows {
        if self.builder.facts(expr).cadence != Cadence::Continuous {
            return Follows::Nothing;
        }
        if let Some(&known) = self.exprs_follow.get(&expr) {
            return known;
        }
        let node = self.builder.node(expr);
        let own = if let Node::Read(value, _) = node { self.value_follows(value) } else { Follows::Nothing };
        let follows =
            deep(|| node.operands().into_iter().map(|operand| self.reads_follow(operand)).fold(own, Ord::max));
        self.exprs_follow.insert(expr, follows);
        follows
    }

    /// Bounds on an expression of the present statement. A condition is 1 or 0.
    pub fn expr(&mut self, expr: Expr) -> Enclosure<'t> {
        let follows = self.follows(expr);
        if follows == Follows::Nothing {
            return Enclosure::steady(self.builder.number(expr));
        }
        if let Some(&known) = self.known_for(expr).get(&expr) {
            return known;
        }
        let mut enclosure = deep(|| self.node(expr));
        if self.builder.facts(expr).ty == Type::F32 {
            enclosure.range = enclosure.range.map(|x| x.rounded(Type::F32));
        }
        if follows == Follows::State {
            // The state's own slope is not given.
            enclosure.slope = enclosure.slope.constant(0.0);
        }
        self.known_for(expr).insert(expr, enclosure);
        enclosure
    }

    /// What reads a sweep's own cells means something else in each sweep.
    fn known_for(&mut self, expr: Expr) -> &mut FxHashMap<Expr, Enclosure<'t>> {
        match &mut self.sweep {
            Some(sweep) if self.builder.facts(expr).prior => &mut sweep.known,
            _ => &mut self.known,
        }
    }

    /// The mark of a feature in the present rule.
    fn mark(&self, feature: Feature) -> Number<'t> {
        self.builder.constant(feature.mark(self.rule.index()))
    }

    fn node(&mut self, expr: Expr) -> Enclosure<'t> {
        let ty = self.builder.facts(expr).ty;
        match self.builder.node(expr) {
            Node::Affine(terms, constant) => {
                let constant = Enclosure::steady(self.builder.constant(constant as f64));
                terms.iter().fold(constant, |sum, &(term, scale)| {
                    let scale = Enclosure::steady(self.builder.constant(scale as f64));
                    let term = self.expr(term);
                    self.sum(sum, self.product(term, scale))
                })
            }
            Node::Unary(UnaryOp::Encode | UnaryOp::Decode, _) => self.opaque(expr),
            Node::Unary(op, operand) => {
                let operand = self.expr(operand);
                self.switching_unary(op, operand).unwrap_or_else(|| self.smooth_unary(op, operand))
            }
            Node::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Shl | BinaryOp::Shr, ..) if ty == Type::Int => {
                self.opaque(expr)
            }
            Node::Binary(op, left, right) => {
                let operands = [self.expr(left), self.expr(right)];
                let switching = self.switching_binary(op, ty, operands);
                let enclosure = switching.unwrap_or_else(|| self.smooth_binary(op, operands, left == right));
                self.across_knots(expr, enclosure)
            }
            Node::Fma(left, right, addend) => {
                let [left, right, addend] = [left, right, addend].map(|operand| self.expr(operand));
                self.sum(self.product(left, right), addend)
            }
            // A test for NaN.
            Node::Compare(op, left, right) if left == right => {
                let bound = self.expr(left).range.low;
                Enclosure::steady(bound.compare(op, bound).number())
            }
            Node::Compare(op, left, right) => {
                let operands = [self.expr(left), self.expr(right)];
                self.comparison(op, operands)
            }
            Node::Select(condition, taken, other) => {
                let [condition, taken, other] = [condition, taken, other].map(|operand| self.expr(operand));
                self.selection(condition, taken, other)
            }
            Node::Convert(Type::Int, operand) => {
                let operand = self.expr(operand);
                self.staircase(operand, operand.range.map(|x| x.rounded(Type::Int)))
            }
            Node::Convert(_, operand) | Node::Guarded { value: operand, .. } => self.expr(operand),
            Node::Read(value, subs) => self.at_subscripts(&subs, |this, subs| this.cell(value, subs)),
            Node::Prior(_, subs) => self.at_subscripts(&subs, |this, subs| this.prior(subs)),
            Node::Fold(fold) => self.fold(&fold),
            Node::Float(..) | Node::Int(_) | Node::Bool(_) | Node::Index { .. } | Node::Size(_) => {
                Enclosure::steady(self.builder.number(expr))
            }
        }
    }

    /// An operation on bits has no bounds unless its operands are known.
    fn opaque(&mut self, expr: Expr) -> Enclosure<'t> {
        let node = self.builder.node(expr);
        self.at_subscripts(&node.operands(), |this, operands| {
            let mut operands = operands.iter().copied();
            let known = node.map(|old| operands.next().unwrap_or(old));
            Enclosure::steady(this.builder.number(this.builder.make(known)))
        })
    }

    /// What `at` gives if each subscript has one value in the window, and else a jump of any size.
    fn at_subscripts(&mut self, subs: &[Expr], at: impl FnOnce(&mut Self, &[Expr]) -> Enclosure<'t>) -> Enclosure<'t> {
        let mut are_known = self.builder.always();
        let mut mark = self.mark(Feature::Jump);
        let mut lowest = subs.to_vec();
        for sub in &mut lowest {
            if self.follows(*sub) != Follows::Nothing {
                let bounds = self.expr(*sub);
                are_known = are_known & bounds.range.is_point();
                mark = mark.or_more(bounds.mark);
                *sub = bounds.range.low.converted(self.builder.facts(*sub).ty);
            }
        }
        Enclosure::choose(are_known, at(self, &lowest), Enclosure::unknown(mark))
    }

    /// Bounds that hold for an integer, as an integer with the range that the tape knows for it.
    fn widest(&mut self, integer: Expr, end: fn(Interval<'t>) -> Number<'t>) -> Expr {
        if self.follows(integer) == Follows::Nothing {
            return integer;
        }
        let bound = end(self.expr(integer).range).converted(Type::Int);
        let mut tape = self.builder.tape();
        let range = tape.range(integer);
        let [least, most] = [range.lo, range.hi].map(|limit| tape.int(limit));
        let raised = tape.binary(BinaryOp::Max, bound, least);
        tape.binary(BinaryOp::Min, raised, most)
    }
}
