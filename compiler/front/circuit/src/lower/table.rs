//! Table reads and one-hot gathers.
//!
//! Each record has a table of its own, so the general form is a tree of selects over the entries that the index can
//! reach. A long table of literals and input cells is read from memory instead.

use super::Lowering;
use crate::bounds::Bounds;
use crate::graph::{GroupId, NodeId, Table};
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Extent, Type, UnaryOp, Value};
use std::ops::Range;

/// Up to this many entries, selects are faster than a gather from memory.
const SHORT_TABLE: usize = 24;

/// A float whose floor picks an entry.
#[derive(Clone, Copy)]
pub struct Index {
    pub expr: Expr,
    pub bounds: Option<Bounds>,
}

impl Index {
    /// The entries of a table of `count` that it can pick, once it is held within them.
    pub fn reach(self, count: usize) -> Range<usize> {
        let entry = |x: f32| (x as usize).min(count - 1);
        self.bounds.map_or(0..count, |bounds| entry(bounds.low)..entry(bounds.high) + 1)
    }
}

#[derive(Clone, Copy)]
pub struct Group {
    pub position: Index,
    pub mass: Expr,
}

/// A table in memory: each entry's input cell or -1, and each entry's literal. Either may be of no use.
#[derive(Clone, Copy)]
pub struct Stored {
    cells: Option<Value>,
    literals: Option<Value>,
}

impl Lowering<'_> {
    pub(super) fn index(&self, node: NodeId) -> Index {
        Index { expr: self.expr(node), bounds: self.bounds.of(node) }
    }

    pub(super) fn group(&mut self, id: GroupId) -> Group {
        // A group's members come before every gather that reads it or a later group.
        while self.groups.len() <= id.0 {
            let members = self.circuit.members(GroupId(self.groups.len()));
            let (position, mass) = (self.wide_sum(members, |k| k as f64), self.wide_sum(members, |_| 1.0));
            let mass = self.tape.convert(Type::F32, mass.expr);
            self.groups.push(Group { position, mass });
        }
        self.groups[id.0]
    }

    /// `Σ weight(k) * members[k]` as binary64 would compute it, in binary32 where neither rounds.
    fn wide_sum(&mut self, members: &[NodeId], weight: fn(usize) -> f64) -> Index {
        let terms: Vec<_> = members.iter().enumerate().map(|(k, &member)| (member, weight(k) as f32)).collect();
        let bounds = self.bounds.exact_sum(terms.iter().copied()).filter(|_| members.len() <= 1 << 24);
        if bounds.is_some() {
            return Index { expr: self.sum(0.0, &terms), bounds };
        }
        let mut sum = self.tape.float(0.0);
        for (k, &member) in members.iter().enumerate() {
            let (x, factor) = (self.tape.convert(Type::F64, self.expr(member)), self.tape.float(weight(k)));
            let product = self.tape.binary(BinaryOp::Mul, x, factor);
            sum = self.tape.binary(BinaryOp::Add, sum, product);
        }
        Index { expr: sum, bounds }
    }

    /// The value of a table read.
    pub(super) fn look_up(&mut self, index: Index, table: &Table) -> Expr {
        let entry = self.choose(index, &table.entries);
        let entry = self.zero_outside(index, table, entry);
        if index.bounds.is_some() {
            return entry;
        }
        let is_nan = self.tape.compare(CompareOp::Ne, index.expr, index.expr);
        self.replace(is_nan, f32::NAN, entry)
    }

    /// `entry`, or +0 beyond an end where the table says so.
    pub(super) fn zero_outside(&mut self, index: Index, table: &Table, mut entry: Expr) -> Expr {
        let count = table.entries.len() as f32;
        if table.zero_below && index.bounds.is_none_or(|bounds| bounds.low < 0.0) {
            let below = self.test(index.expr, CompareOp::Lt, 0.0);
            entry = self.replace(below, 0.0, entry);
        }
        if table.zero_above && index.bounds.is_none_or(|bounds| bounds.high >= count) {
            let above = self.test(index.expr, CompareOp::Ge, count);
            entry = self.replace(above, 0.0, entry);
        }
        entry
    }

    /// The entry at the index, or the nearest one; the first for a NaN.
    pub(super) fn choose(&mut self, index: Index, entries: &[NodeId]) -> Expr {
        let reach = index.reach(entries.len());
        if reach.len() > SHORT_TABLE
            && let Some(stored) = self.store(entries)
        {
            return self.load(stored, index.expr, entries.len());
        }
        let exprs: Vec<_> = entries.iter().map(|&entry| self.expr(entry)).collect();
        self.select_among(index.expr, &exprs, reach)
    }

    pub(super) fn select_among(&mut self, index: Expr, entries: &[Expr], reach: Range<usize>) -> Expr {
        if reach.len() == 1 {
            return entries[reach.start];
        }
        let middle = reach.start.midpoint(reach.end);
        let lower = self.select_among(index, entries, reach.start..middle);
        let upper = self.select_among(index, entries, middle..reach.end);
        let is_upper = self.test(index, CompareOp::Ge, middle as f32);
        self.tape.select(is_upper, upper, lower)
    }

    /// The table as literal arrays, unless an entry is computed.
    fn store(&mut self, entries: &[NodeId]) -> Option<Stored> {
        if let Some(&stored) = self.tables.get(entries) {
            return Some(stored);
        }
        let inputs = self.circuit.input_count();
        let given = |&entry: &NodeId| match self.tape.as_float(self.expr(entry)) {
            Some(literal) => Some((-1, literal)),
            None => (entry.0 < inputs).then_some((entry.0 as i64, 0.0)),
        };
        let (cells, literals): (Vec<_>, Vec<_>) = entries.iter().map(given).collect::<Option<_>>()?;
        let shape = [Extent::fixed(entries.len() as i64)];
        let mut define = |def| self.tape.define(self.rule, &shape, def);
        let stored = Stored {
            literals: cells.contains(&-1).then(|| define(Def::Floats(Type::F32, literals.into()))),
            cells: cells.iter().any(|&cell| cell >= 0).then(|| define(Def::Ints(cells.into()))),
        };
        self.tables.insert(entries.to_vec(), stored);
        Some(stored)
    }

    fn load(&mut self, stored: Stored, index: Expr, count: usize) -> Expr {
        let held = self.clamp(index, 0.0, (count - 1) as f32);
        let whole = self.tape.unary(UnaryOp::Floor, held);
        let at = self.tape.convert(Type::Int, whole);
        let literal = match stored.literals {
            Some(literals) => self.tape.read(literals, &[at]),
            None => self.number(0.0),
        };
        let Some(cells) = stored.cells else { return literal };
        let cell = self.tape.read(cells, &[at]);
        let input = self.tape.read(self.inputs, &[cell, self.record]);
        if stored.literals.is_none() {
            return input;
        }
        let is_input = self.test(cell, CompareOp::Ge, 0.0);
        self.tape.select(is_input, input, literal)
    }
}
