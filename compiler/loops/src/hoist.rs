//! Moves the parts of a statement that change less often into statements of their own.
//!
//! ```text
//! rate[9] = map exp(-E / R) * u[i0]       =>      factor = map exp(-E / R)
//!                                                 rate[9] = map factor * u[i0]
//! ```
//!
//! A subscript from constant data becomes a 32-bit table, and a constant array that is read across its rows gets a copy
//! in the order of its reader. A part is left where it is if loading it would cost as much as computing it, if it has
//! more cells than what it is made from, or if no hot call needs its statement.
//!
//! Two kinds of part move out without changing cadence: a costly scalar out of a loop, and the costly terms of a
//! scalar fold, which can then be computed in vectors. Neither leaves an arm that a branch might skip.

use crate::cost::{self, TreeCosts};
use crate::reads;
use esmc_tape::{
    BinaryOp, Boxed, Cadence, Copier, Def, Expr, Extent, Node, Rewrite, Rule, Shape, Statement, Tape, Type, Value, deep,
};
use rustc_hash::FxHashMap;

/// The least cost of a part that is worth an array.
const ARRAY_COST: i64 = 3;
/// The least cost of a scalar part that is worth taking out of a loop of the same cadence.
const SCALAR_COST: i64 = 8;
/// So many cells are always affordable.
const FEW_CELLS: i64 = 1 << 16;

/// Moves the parts of each statement that change less often than it does into statements of their own.
///
/// The tape must have been through [`faults`](esmc_tape::passes::faults), since faults that are still on statements are
/// dropped. It should have been through [`expand`](esmc_tape::passes::expand), so that parts of an expansion can move.
pub fn hoist(tape: &Tape) -> Tape {
    let hot = tape.needed_by_hot_calls();
    let mut copier = Copier::new(tape);
    let mut memory = Memory::default();
    for value in tape.live_values() {
        let statement = &tape[value];
        let mut def = copier.def(&statement.def);
        if let Def::Routine(_, arguments) = &mut def {
            arguments.iter_mut().for_each(|argument| *argument = in_own_memory(&mut copier.to, *argument));
        }
        if hot[value.index()] {
            let cells = cost::nominal_cells(&statement.shape);
            let rule = statement.rule;
            let cadence = statement.cadence;
            let mut hoist = Hoist { tape: &mut copier.to, memory: &mut memory, rule, cadence, cells, in_arm: false };
            def = def.map(|root| hoist.lighten(root));
        }
        let new = copier.to.define(statement.rule, &statement.shape, def);
        copier.bind(value, new);
    }
    copier.finish()
}

/// A routine takes dense arrays of the instance's own, so a view of the host's buffer is copied first.
fn in_own_memory(tape: &mut Tape, value: Value) -> Value {
    let Statement { rule, shape, def: Def::Argument(..), .. } = tape[value].clone() else { return value };
    let axes = tape.axes(&shape);
    let cell = tape.read(value, &axes);
    tape.define(rule, &shape, Def::Map(cell))
}

/// An expression, and all about its place that decides what it becomes.
#[derive(PartialEq, Eq, Hash)]
struct Occurrence {
    expr: Expr,
    cadence: Cadence,
    in_loop: bool,
    in_arm: bool,
}

/// What all statements share.
#[derive(Default)]
struct Memory {
    costs: TreeCosts,
    /// What each expression has become.
    lightened: FxHashMap<Occurrence, Expr>,
    /// The statement for a part, by its own body and shape.
    hoisted: FxHashMap<(Expr, Shape), Value>,
}

/// The hoisting out of one statement.
struct Hoist<'a> {
    tape: &'a mut Tape,
    memory: &'a mut Memory,
    rule: Rule,
    cadence: Cadence,
    cells: i64,
    /// Whether the current part is in an arm of a condition that holds for all cells or for none.
    in_arm: bool,
}

impl Hoist<'_> {
    /// An expression with reads in the place of its largest parts that are worth taking out.
    fn lighten(&mut self, expr: Expr) -> Expr {
        let key = Occurrence { expr, cadence: self.cadence, in_loop: self.cells > 1, in_arm: self.in_arm };
        if let Some(&known) = self.memory.lightened.get(&key) {
            return known;
        }
        let new = deep(|| self.forwarded(expr).or_else(|| self.taken_out(expr)).unwrap_or_else(|| self.rebuilt(expr)));
        self.memory.lightened.insert(key, new);
        new
    }

    /// The same operation on lightened operands.
    fn rebuilt(&mut self, expr: Expr) -> Expr {
        let node = match self.tape[expr].clone() {
            Node::Read(value, subs) => {
                let shape = self.tape[value].shape.clone();
                Node::Read(value, subs.iter().zip(shape).map(|(&sub, extent)| self.subscript(sub, extent)).collect())
            }
            Node::Select(condition, a, b) if self.tape.facts(condition).levels == 0 => {
                let condition = self.lighten(condition);
                let outside = std::mem::replace(&mut self.in_arm, true);
                let a = self.lighten(a);
                let b = self.lighten(b);
                self.in_arm = outside;
                Node::Select(condition, a, b)
            }
            node => node.map(|operand| self.lighten(operand)),
        };
        if node == self.tape[expr] { expr } else { self.tape.make(node) }
    }

    /// A subscript that will be a table is first brought to just outside its axis, so that it fits 32 bits.
    fn subscript(&mut self, sub: Expr, extent: Extent) -> Expr {
        let facts = self.tape.facts(sub);
        if facts.cadence == self.cadence || !facts.reads || facts.prior || self.tape.range(sub).within(i32::MAX.into())
        {
            return self.lighten(sub);
        }
        let below = self.tape.int(-1);
        let above = self.tape.int(extent.max);
        let raised = self.tape.binary(BinaryOp::Max, sub, below);
        let clamped = self.tape.binary(BinaryOp::Min, raised, above);
        self.lighten(clamped)
    }

    /// A read of an earlier array that is no more than a copy or a broadcast goes to the source.
    fn forwarded(&mut self, expr: Expr) -> Option<Expr> {
        let Node::Read(value, subs) = self.tape[expr].clone() else { return None };
        let Def::Map(body) = self.tape[value].def else { return None };
        let is_broadcast = !subs.is_empty() && self.tape.facts(body).levels == 0;
        let is_copy = matches!(&self.tape[body], Node::Read(_, from) if from.is_sorted_by_key(|&sub| self.tape.facts(sub).levels));
        let is_free = is_broadcast || self.memory.costs.of(self.tape, body) <= i64::from(is_copy);
        (self.tape[value].cadence < self.cadence && is_free).then(|| {
            let cell = reads::in_place_of(self.tape, value, body, &subs);
            self.lighten(cell)
        })
    }

    fn is_worth_taking_out(&mut self, expr: Expr) -> bool {
        let facts = *self.tape.facts(expr);
        let is_earlier = facts.cadence < self.cadence;
        // A scalar in a loop would be computed once, and the term of a scalar fold in vectors.
        let changes_lanes = !self.in_arm && (facts.levels == 0) == (self.cells > 1);
        if facts.ty == Type::Bool || facts.prior || !(is_earlier || changes_lanes) {
            return false;
        }
        let cost = self.memory.costs.of(self.tape, expr);
        match &self.tape[expr] {
            Node::Read(_, subs) if cost <= 1 => is_earlier && self.runs_across_rows(subs),
            _ if !is_earlier && facts.levels == 0 => cost >= SCALAR_COST,
            _ if !is_earlier => facts.ty.is_float() && cost >= cost::SERIAL_TERM,
            _ if facts.levels == 0 => cost >= 1,
            _ => cost >= ARRAY_COST,
        }
    }

    /// Whether the statement's first axis, along which vectors lie, is not the array's first.
    fn runs_across_rows(&self, subs: &[Expr]) -> bool {
        let mut moves = subs.iter().map(|&sub| self.tape.facts(sub).levels & 1 == 1);
        self.cells > 1 && moves.next() == Some(false) && moves.any(|moves| moves)
    }

    /// A read of a new statement, which has an axis for each index that the expression uses.
    fn taken_out(&mut self, expr: Expr) -> Option<Expr> {
        if !self.is_worth_taking_out(expr) {
            return None;
        }
        let boxed = Boxed::of(self.tape, expr).filter(|boxed| self.can_afford(expr, &boxed.shape))?;
        let body = boxed.body(self.tape, expr);
        let value = self.statement_for(body, boxed.shape.clone());
        let subs = boxed.subscripts(self.tape);
        Some(self.tape.read(value, &subs))
    }

    /// Whether a box is worth its memory: it is small, or no larger than the statement or than something that it reads.
    fn can_afford(&self, expr: Expr, shape: &[Extent]) -> bool {
        let cells = cost::nominal_cells(shape);
        if cells <= 1 {
            return shape.is_empty();
        }
        let is_as_large = |value: &Value| cells <= cost::nominal_cells(&self.tape[*value].shape);
        cells <= self.cells.max(FEW_CELLS) || self.tape.values_read(&[expr]).iter().any(is_as_large)
    }

    /// The statement for a part, from which parts that are earlier still are taken out in turn.
    fn statement_for(&mut self, body: Expr, shape: Shape) -> Value {
        if let Some(&known) = self.memory.hoisted.get(&(body, shape.clone())) {
            return known;
        }
        let rule = self.rule;
        let cadence = self.tape.facts(body).cadence;
        let cells = cost::nominal_cells(&shape);
        let lighter = Hoist { tape: self.tape, memory: self.memory, rule, cadence, cells, in_arm: false }.rebuilt(body);
        let value = self.tape.define(rule, &shape, Def::Map(lighter));
        self.memory.hoisted.insert((body, shape), value);
        value
    }
}
