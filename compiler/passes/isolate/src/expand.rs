//! Writes each rate of a cell as one expression of the grid's indices, with the cell's own unknowns as its leaves.
//!
//! Statements that follow the family's states are written out at the subscripts that the cell reads. What then turns
//! out to read other cells, or cannot be written out, is *frozen*: it stays a read of the grid, and counts as given.

use crate::Family;
use crate::strands::state_of;
use esmc_derive::Algebra;
use esmc_tape::{BinaryOp, Cadence, Call, Def, Expr, Extent, Fold, Node, Subs, Tape, Type, UnaryOp, Value, View, deep};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most unknowns in one cell.
const MOST_UNKNOWNS: usize = 50_000;
/// The most expressions that writing out may add.
const MOST_EXPRESSIONS: usize = 1_500_000;
/// The most terms of a fold that is written out, and the most unknowns among which a subscript may choose.
const MOST_TERMS: i64 = 4096;
/// What is frozen for no direction in particular couples the cells in all.
const EVERY_DIRECTION: u64 = u64::MAX;

/// What an expression reads of the family's states.
#[derive(Clone, Copy, Default)]
struct Reach {
    /// Whether it follows the cell's own unknowns.
    is_own: bool,
    /// One bit for each direction along which something in it is frozen.
    coupling: u64,
}

/// One state of the family.
struct Resident {
    /// Its position in the model, and that of its first unknown in the cell.
    state: usize,
    first: usize,
    view: View,
    shape: Vec<Extent>,
    /// For each axis, the level of the grid's index along it, unless it lies within the cell.
    levels: Vec<Option<usize>>,
    /// Its unknowns in one cell.
    leaves: Vec<Expr>,
}

pub struct Expansion<'t> {
    pub tape: &'t mut Tape,
    /// The cell's unknowns, and the rate of each.
    pub leaves: Vec<Expr>,
    pub rates: Vec<Expr>,
    /// One bit for each direction along which the rates read other cells.
    pub coupling: u64,

    grid: Subs,
    residents: Vec<Resident>,
    /// The values that give the family's rates.
    outputs: Vec<Value>,
    /// For each value of the model, whether it follows the family's states.
    follows: Vec<bool>,
    exprs_follow: FxHashMap<Expr, bool>,
    written: FxHashMap<Expr, Expr>,
    reaches: FxHashMap<Expr, Reach>,
    most_expressions: usize,
}

impl<'t> Expansion<'t> {
    pub fn new(tape: &'t mut Tape, family: &Family) -> Option<Self> {
        if family.unknowns(&tape.interface) > MOST_UNKNOWNS {
            return None;
        }
        let mut this = Expansion {
            grid: tape.axes(&family.shape()),
            outputs: outputs(tape, family)?,
            follows: followers(tape, family),
            most_expressions: tape.expr_count() + MOST_EXPRESSIONS,
            leaves: Vec::new(),
            rates: Vec::new(),
            coupling: 0,
            residents: Vec::new(),
            exprs_follow: FxHashMap::default(),
            written: FxHashMap::default(),
            reaches: FxHashMap::default(),
            tape,
        };
        let cells: Vec<Vec<Subs>> = family.states.iter().map(|&state| this.add_resident(family, state)).collect();
        for (output, cells) in this.outputs.clone().into_iter().zip(cells) {
            for subs in cells {
                let read = this.tape.read(output, &subs);
                let rate = this.expr(read)?;
                this.coupling |= this.reach(rate).coupling;
                this.rates.push(rate);
            }
        }
        Some(this)
    }

    /// The positions of one state's unknowns among the leaves and the rates.
    pub fn unknowns_of(&self, state: usize) -> Range<usize> {
        let resident = &self.residents[self.residents.partition_point(|resident| resident.state < state)];
        resident.first..resident.first + resident.leaves.len()
    }

    /// Whether an expression that has been written out follows the cell's own unknowns.
    pub fn is_own(&mut self, expr: Expr) -> bool {
        self.reach(expr).is_own
    }

    /// The values behind the rates that can fault, unless a fault follows the family's states.
    pub fn faulting_values(&mut self) -> Option<Vec<Value>> {
        let needed = self.tape.needed_by(self.outputs.iter().copied());
        let values: Vec<Value> = self.tape.values().filter(|value| needed[value.index()]).collect();
        let faults: Vec<(Value, Expr)> = values.into_iter().filter_map(|v| Some((v, self.tape[v].fault?))).collect();
        faults.into_iter().map(|(value, fault)| (!self.can_follow(fault)).then_some(value)).collect()
    }

    /// Leaves out of the rates what is merely added to them, such as the inflow from a neighbour.
    pub fn drop_addends(&mut self) {
        let mut known = FxHashMap::default();
        self.rates = self.rates.clone().into_iter().map(|rate| self.without_addends(rate, &mut known)).collect();
    }

    fn without_addends(&mut self, expr: Expr, known: &mut FxHashMap<Expr, Expr>) -> Expr {
        if !self.is_own(expr) {
            return self.tape.like(expr, 0.0);
        }
        if let Some(&known) = known.get(&expr) {
            return known;
        }
        // The operands in which the node is linear.
        let node = self.tape[expr].clone();
        let linear = match node {
            Node::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) | Node::Select(_, a, b) => vec![a, b],
            Node::Unary(UnaryOp::Neg, a) => vec![a],
            Node::Binary(BinaryOp::Mul | BinaryOp::Div, a, b) if !self.is_own(b) => vec![a],
            Node::Binary(BinaryOp::Mul, a, b) if !self.is_own(a) => vec![b],
            _ => Vec::new(),
        };
        let node = deep(|| node.map(|one| if linear.contains(&one) { self.without_addends(one, known) } else { one }));
        let rest = self.tape.make(node);
        known.insert(expr, rest);
        rest
    }

    /// Makes the leaves of a state, and gives their subscripts in the grid.
    fn add_resident(&mut self, family: &Family, position: usize) -> Vec<Subs> {
        let state = self.tape.interface.states[position].clone();
        let shape = state.variable.shape.clone();
        let view = View::dense(state.offset, &shape);
        let levels = family.levels_of(&state.variable);
        let within = family.shape_within(&state.variable);

        // A view of their own tells the leaves from every read that the model has.
        let port = self.tape.interface.state_port().expect("the tape is a model's");
        let rule = self.tape.rule(&state.variable.name, "");
        let own = self.tape.define(rule, &shape, Def::Argument(port, view.clone()));
        let mut cells = Vec::new();
        let mut leaves = Vec::new();
        for position in 0..esmc_tape::cells(&within).constant() {
            let mut literals = self.tape.subscripts_at(position, &within).into_iter();
            let sub = |level: &Option<usize>| level.map(|level| self.grid[level]).or_else(|| literals.next());
            let subs: Subs = levels.iter().filter_map(sub).collect();
            let leaf = self.tape.read(own, &subs);
            self.settle(leaf, Reach { is_own: true, coupling: 0 });
            leaves.push(leaf);
            cells.push(subs);
        }
        let first = self.leaves.len();
        self.leaves.extend(&leaves);
        self.residents.push(Resident { state: position, first, view, shape, levels, leaves });
        cells
    }

    /// Declares an expression written out as it is.
    fn settle(&mut self, expr: Expr, reach: Reach) -> Expr {
        self.exprs_follow.insert(expr, true);
        self.written.insert(expr, expr);
        self.reaches.insert(expr, reach);
        expr
    }

    fn freeze(&mut self, node: Node, coupling: u64) -> Expr {
        let expr = self.tape.make(node);
        if self.tape.is_literal(expr) { expr } else { self.settle(expr, Reach { is_own: false, coupling }) }
    }

    fn reach(&mut self, expr: Expr) -> Reach {
        if !self.can_follow(expr) {
            return Reach::default();
        }
        if let Some(&known) = self.reaches.get(&expr) {
            return known;
        }
        let mut all = Reach::default();
        for operand in self.tape[expr].operands() {
            let Reach { is_own, coupling } = deep(|| self.reach(operand));
            all = Reach { is_own: all.is_own | is_own, coupling: all.coupling | coupling };
        }
        self.reaches.insert(expr, all);
        all
    }

    fn can_follow(&mut self, expr: Expr) -> bool {
        if !self.tape.facts(expr).reads {
            return false;
        }
        if let Some(&known) = self.exprs_follow.get(&expr) {
            return known;
        }
        let follows = matches!(self.tape[expr], Node::Read(value, _) if self.value_follows(value))
            || deep(|| self.tape[expr].operands().into_iter().any(|operand| self.can_follow(operand)));
        self.exprs_follow.insert(expr, follows);
        follows
    }

    fn value_follows(&self, value: Value) -> bool {
        self.follows.get(value.index()) == Some(&true)
    }

    /// Writes out an expression whose only free indices are the grid's. None if that grows too long.
    fn expr(&mut self, expr: Expr) -> Option<Expr> {
        if !self.can_follow(expr) {
            return Some(expr);
        }
        if let Some(&known) = self.written.get(&expr) {
            return Some(known);
        }
        if self.tape.expr_count() > self.most_expressions {
            return None;
        }
        let written = deep(|| match self.tape[expr].clone() {
            Node::Fold(fold) => self.fold(expr, &fold),
            node => self.operation(&node),
        })?;
        self.written.insert(expr, written);
        Some(written)
    }

    fn operation(&mut self, node: &Node) -> Option<Expr> {
        let operands: Vec<Expr> = node.operands().into_iter().map(|one| self.expr(one)).collect::<Option<_>>()?;
        let mut operands = operands.into_iter();
        Some(match node.map(|_| operands.next().expect("there is one for each operand")) {
            Node::Read(value, subs) if self.value_follows(value) => self.read(value, &subs)?,
            // A lane divides at every stage, and the grid only once.
            Node::Binary(BinaryOp::Div, a, b) if self.is_own(a) && self.is_steady_float(b) => {
                let one = self.tape.float(1.0);
                let reciprocal = self.tape.div(one, b);
                self.tape.binary(BinaryOp::Mul, a, reciprocal)
            }
            node => self.tape.make(node),
        })
    }

    fn is_steady_float(&self, expr: Expr) -> bool {
        self.tape.ty(expr) == Type::F64 && self.tape.facts(expr).cadence < Cadence::Continuous
    }

    /// Whether something that follows the states with these indices alone is the same for all cells, as a mean is.
    fn is_global(&self, exprs: &[Expr]) -> bool {
        !self.grid.is_empty() && exprs.iter().all(|&expr| self.tape.facts(expr).levels == 0)
    }

    /// A cell of a value that follows the states.
    fn read(&mut self, value: Value, subs: &Subs) -> Option<Expr> {
        let whole = Node::Read(value, subs.clone());
        let body = match self.tape[value].def {
            Def::Argument(..) => return Some(self.read_state(value, subs)),
            _ if self.is_global(subs) => return Some(self.freeze(whole, EVERY_DIRECTION)),
            Def::Map(body) => self.tape.substitute(body, subs),
            Def::Sweep { axis, body, .. } if self.tape.is_literal(subs[axis]) => {
                let body = esmc_derive::unswept(self.tape, value, body);
                self.tape.substitute(body, subs)
            }
            Def::Sweep { axis, .. } if self.grid.contains(&subs[axis]) => {
                return Some(self.freeze(whole, self.tape.facts(subs[axis]).levels));
            }
            Def::Pack(ref parts) => {
                let parts = parts.clone();
                let position = position(self.tape, subs, &self.tape[value].shape.clone());
                self.tape.choose(position, 0, &parts)
            }
            _ => return Some(self.freeze(whole, EVERY_DIRECTION)),
        };
        let cell = self.expr(body)?;
        let reach = self.reach(cell);
        // What only other cells decide is in the grid already.
        if !reach.is_own && reach.coupling != 0 {
            return Some(self.freeze(whole, reach.coupling));
        }
        let inside = self.tape.in_box(subs, &self.tape[value].shape.clone());
        Some(self.tape.mask(inside, cell))
    }

    /// An unknown of this cell, or else a frozen read.
    fn read_state(&mut self, value: Value, subs: &Subs) -> Expr {
        let whole = Node::Read(value, subs.clone());
        let statement = &self.tape[value];
        let is_viewed = |resident: &&Resident| {
            statement.shape[..] == resident.shape
                && matches!(&statement.def, Def::Argument(_, view) if *view == resident.view)
        };
        let Some(resident) = self.residents.iter().find(is_viewed) else { return self.freeze(whole, EVERY_DIRECTION) };

        let mut coupling = 0;
        let mut within = Subs::new();
        let mut shape = Vec::new();
        for ((&sub, level), &extent) in subs.iter().zip(&resident.levels).zip(&resident.shape) {
            if let Some(level) = *level {
                coupling |= u64::from(sub != self.grid[level]) << level;
            } else {
                within.push(sub);
                shape.push(extent);
            }
        }
        if coupling != 0 {
            return self.freeze(whole, coupling);
        }
        let position = position(self.tape, &within, &shape);
        let range = self.tape.range(position);
        let first = range.lo.max(0);
        let choices =
            resident.leaves.get(first as usize..=range.hi.clamp(0, resident.leaves.len() as i64 - 1) as usize);
        let Some(choices) = choices.filter(|choices| (1..=MOST_TERMS as usize).contains(&choices.len())) else {
            return self.freeze(whole, EVERY_DIRECTION);
        };
        let chosen = self.tape.choose(position, first, choices);
        let inside = self.tape.in_box(&within, &shape);
        self.tape.mask(inside, chosen)
    }

    /// A fold term by term. Bounds from data are run over all that they can cover.
    fn fold(&mut self, whole: Expr, fold: &Fold) -> Option<Expr> {
        let widest = |&(start, end): &(Expr, Expr)| self.tape.range(start).lo..self.tape.range(end).hi;
        let loops: Vec<_> = fold.bounds.iter().map(widest).collect();
        let lengths: Vec<i64> = loops.iter().map(|range| range.end.saturating_sub(range.start).max(0)).collect();
        let points = lengths.iter().fold(1, |points: i64, &length| points.saturating_mul(length));
        if points > MOST_TERMS || self.is_global(&[whole]) {
            return Some(self.settle(whole, Reach { is_own: false, coupling: EVERY_DIRECTION }));
        }

        let operands: Vec<Expr> = fold.operands().collect();
        let mut total = self.tape.identity(fold.op, self.tape.ty(fold.term));
        for mut point in 0..points {
            let mut indices = vec![None; usize::from(fold.level) + loops.len()];
            for ((index, range), length) in indices[fold.level.into()..].iter_mut().zip(&loops).zip(&lengths).rev() {
                *index = Some(self.tape.int(range.start + point % length));
                point /= length;
            }
            let here = self.tape.substitute_some(&operands, indices.clone());
            let [bounds @ .., filter, term] = &here[..] else { unreachable!("a fold has a filter and a term") };
            let mut counts = *filter;
            for (index, bounds) in indices.into_iter().flatten().zip(bounds.chunks(2)) {
                let is_within = self.tape.between(index, bounds[0], bounds[1]);
                counts = self.tape.and(counts, is_within);
            }
            if self.tape.as_bool(counts) != Some(false) {
                let counts = self.expr(counts)?;
                let term = self.expr(*term)?;
                let with_term = self.tape.combine(fold.op, total, term);
                total = self.tape.select(counts, with_term, total);
            }
        }
        let reach = self.reach(total);
        Some(if reach.is_own || reach.coupling == 0 { total } else { self.settle(whole, reach) })
    }
}

/// The value that gives the rates of each of a family's states, unless they are laid out in another way.
fn outputs(tape: &Tape, family: &Family) -> Option<Vec<Value>> {
    let (_, rhs) = tape.entry(Call::Rhs)?;
    let output = |&position: &usize| {
        let state = &tape.interface.states[position];
        let output = rhs.outputs.get(position)?;
        let is_block = tape[output.value].shape[..] == state.variable.shape
            && output.view == View::dense(state.offset.clone(), &state.variable.shape);
        is_block.then_some(output.value)
    };
    family.states.iter().map(output).collect()
}

/// For each value, whether it depends on a family's states.
fn followers(tape: &Tape, family: &Family) -> Vec<bool> {
    let mut follows = Vec::new();
    for value in tape.values() {
        follows.push(match &tape[value].def {
            Def::Argument(..) => state_of(tape, value).is_some_and(|state| family.states.binary_search(&state).is_ok()),
            _ => tape.operands_of(value).iter().any(|operand| follows[operand.index()]),
        });
    }
    follows
}

/// Where subscripts lie in a box, first index fastest.
pub fn position(tape: &mut Tape, subs: &[Expr], shape: &[Extent]) -> Expr {
    let strides = View::dense(0.into(), shape).strides;
    let terms: Vec<_> = subs.iter().zip(strides).map(|(&sub, stride)| (sub, stride.constant())).collect();
    tape.affine(&terms, 0)
}
