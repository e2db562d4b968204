//! Table reads.
//!
//! Each record has a table of its own, so the general form is a tree of selects over the entries that the index can
//! reach. A long table of literals and input cells is read from memory instead.

use super::lanes::Lanes;
use crate::bounds::Bounds;
use crate::graph::{NodeId, Table};
use esmc_tape::{CompareOp, Def, Expr, Extent, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Up to this many entries, selects are faster than a gather from memory.
const SHORT_TABLE: usize = 24;

/// Stands for the input cell of an entry that is a literal.
const NO_CELL: i64 = -1;

/// A float whose floor picks an entry.
#[derive(Clone, Copy)]
pub struct Index {
    pub expr: Expr,
    pub bounds: Option<Bounds>,
}

impl Index {
    /// The entry that it picks, or the nearest one; the first for a NaN.
    pub fn select(self, lanes: &mut Lanes, entries: &[Expr]) -> Expr {
        self.select_among(lanes, entries, self.reach(entries.len()))
    }

    /// `entry`, or +0 beyond an end where the table says so.
    pub fn zero_outside(self, lanes: &mut Lanes, table: &Table, mut entry: Expr) -> Expr {
        let count = table.entries.len() as f32;
        if table.zero_below && self.bounds.is_none_or(|bounds| bounds.low < 0.0) {
            let is_below = lanes.test(self.expr, CompareOp::Lt, 0.0);
            entry = lanes.replace(is_below, 0.0, entry);
        }
        if table.zero_above && self.bounds.is_none_or(|bounds| bounds.high >= count) {
            let is_above = lanes.test(self.expr, CompareOp::Ge, count);
            entry = lanes.replace(is_above, 0.0, entry);
        }
        entry
    }

    /// The entries of a table of `count` that it can pick, once it is held within them.
    fn reach(self, count: usize) -> Range<usize> {
        let entry = |x: f32| (x as usize).min(count - 1);
        self.bounds.map_or(0..count, |bounds| entry(bounds.low)..entry(bounds.high) + 1)
    }

    fn select_among(self, lanes: &mut Lanes, entries: &[Expr], reach: Range<usize>) -> Expr {
        if reach.len() == 1 {
            return entries[reach.start];
        }
        let middle = reach.start.midpoint(reach.end);
        let lower = self.select_among(lanes, entries, reach.start..middle);
        let upper = self.select_among(lanes, entries, middle..reach.end);
        let is_upper = lanes.test(self.expr, CompareOp::Ge, middle as f32);
        lanes.tape.select(is_upper, upper, lower)
    }
}

/// Reads tables, and keeps those that are in memory.
pub struct Tables {
    /// The first nodes are the cells of a record of inputs, and this many.
    input_count: usize,
    stored: FxHashMap<Vec<NodeId>, Stored>,
}

impl Tables {
    pub fn new(input_count: usize) -> Self {
        Tables { input_count, stored: FxHashMap::default() }
    }

    /// The value of a table read. `nodes` has the expression of each node.
    pub fn look_up(&mut self, lanes: &mut Lanes, nodes: &[Expr], index: Index, table: &Table) -> Expr {
        let entry = self.choose(lanes, nodes, index, &table.entries);
        let entry = index.zero_outside(lanes, table, entry);
        if index.bounds.is_some() {
            return entry;
        }
        let is_nan = lanes.tape.compare(CompareOp::Ne, index.expr, index.expr);
        lanes.replace(is_nan, f32::NAN, entry)
    }

    /// The entry at the index, or the nearest one; the first for a NaN.
    pub fn choose(&mut self, lanes: &mut Lanes, nodes: &[Expr], index: Index, entries: &[NodeId]) -> Expr {
        if index.reach(entries.len()).len() > SHORT_TABLE
            && let Some(stored) = self.store(lanes, nodes, entries)
        {
            return stored.load(lanes, index.expr);
        }
        let exprs: Vec<Expr> = entries.iter().map(|entry| nodes[entry.0]).collect();
        index.select(lanes, &exprs)
    }

    /// The table as literal arrays, unless an entry is computed.
    fn store(&mut self, lanes: &mut Lanes, nodes: &[Expr], entries: &[NodeId]) -> Option<Stored> {
        if let Some(&stored) = self.stored.get(entries) {
            return Some(stored);
        }
        let mut cells = vec![NO_CELL; entries.len()];
        let mut literals = vec![0.0; entries.len()];
        for (k, entry) in entries.iter().enumerate() {
            match lanes.tape.as_float(nodes[entry.0]) {
                Some(literal) => literals[k] = literal,
                None if entry.0 < self.input_count => cells[k] = entry.0 as i64,
                None => return None,
            }
        }

        let shape = [Extent::fixed(entries.len() as i64)];
        let has_literals = cells.contains(&NO_CELL);
        let has_cells = cells.iter().any(|&cell| cell != NO_CELL);
        let stored = Stored {
            len: entries.len(),
            literals: has_literals.then(|| lanes.define(&shape, Def::Floats(Type::F32, literals.into()))),
            cells: has_cells.then(|| lanes.define(&shape, Def::Ints(cells.into()))),
        };
        self.stored.insert(entries.to_vec(), stored);
        Some(stored)
    }
}

/// A table in memory.
#[derive(Clone, Copy)]
struct Stored {
    len: usize,
    /// The literal of each entry, if any entry is one.
    literals: Option<Value>,
    /// The input cell of each entry, if any entry is one.
    cells: Option<Value>,
}

impl Stored {
    fn load(self, lanes: &mut Lanes, index: Expr) -> Expr {
        let held = lanes.clamp(index, 0.0, (self.len - 1) as f32);
        let whole = lanes.tape.unary(UnaryOp::Floor, held);
        let at = lanes.tape.convert(Type::Int, whole);
        let literal = match self.literals {
            Some(literals) => lanes.tape.read(literals, &[at]),
            None => lanes.number(0.0),
        };
        let Some(cells) = self.cells else { return literal };
        let cell = lanes.tape.read(cells, &[at]);
        let input = lanes.tape.read(lanes.inputs.value, &[cell, lanes.record]);
        if self.literals.is_none() {
            return input;
        }
        let is_input = lanes.test(cell, CompareOp::Ge, 0.0);
        lanes.tape.select(is_input, input, literal)
    }
}
