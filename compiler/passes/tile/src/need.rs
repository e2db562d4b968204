//! What the results of a tile need of each value.
//!
//! Along a cut axis, a range of cells `lo..=hi` stands for those from `origin + lo` to `origin + count - 1 + hi`.

use crate::domain::{Cuts, VariableId};
use crate::spans::{Piece, Spans};
use esmc_tape::{Def, Expr, Range, Rule, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A value, and how it is cut. One that depends on no cut variable may be wanted both whole and cut.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CutValue {
    pub value: Value,
    pub cuts: Cuts,
}

impl CutValue {
    /// A value of this rank with none of its axes cut.
    pub fn whole(value: Value, rank: usize) -> Self {
        CutValue { value, cuts: vec![None; rank] }
    }

    pub fn is_cut(&self) -> bool {
        self.cuts.iter().any(Option::is_some)
    }
}

/// What is wanted of one cut axis.
#[derive(Clone)]
pub struct Need {
    pub cells: Range,
    /// The global indices at which the value matters.
    pub live: Spans,
    /// The longest single step on the way from a result. Its rule is blamed for a halo that is too wide.
    pub longest: Step,
}

/// How far one rule reads from its own cell.
#[derive(Clone, Copy)]
pub struct Step {
    pub cells: i64,
    pub rule: Rule,
}

impl Step {
    /// The longer of two steps, and of equal ones the other.
    pub fn max(self, other: Step) -> Step {
        if other.cells >= self.cells { other } else { self }
    }
}

/// One for each axis; none where it is not cut.
pub type Needs = Vec<Option<Need>>;

/// Adds to what is known to be needed of something.
pub fn add_needs<K: Ord>(known: &mut BTreeMap<K, Needs>, key: K, more: &Needs) {
    let merge = |needs: &mut Needs| {
        for (need, more) in needs.iter_mut().flatten().zip(more.iter().flatten()) {
            need.cells = need.cells.hull(more.cells);
            need.live.add(more.live.0.iter().copied());
            need.longest = need.longest.max(more.longest);
        }
    };
    known.entry(key).and_modify(merge).or_insert_with(|| more.clone());
}

/// How a subscript along a cut axis follows its reader.
#[derive(Clone)]
pub struct Reach {
    /// The reader's axis.
    pub axis: usize,
    /// In order.
    pub pieces: Vec<Piece>,
    /// The global indices that it reads.
    pub read: Spans,
}

impl Reach {
    /// The distances at which it reads something.
    pub fn distances(&self) -> impl Iterator<Item = i64> {
        self.pieces.iter().filter_map(|piece| piece.distance)
    }
}

/// A read that matters.
pub struct Read {
    pub source: CutValue,
    /// One for each axis of the source; none where that is not cut.
    pub reaches: Vec<Option<Reach>>,
}

/// A value as a tile computes it.
pub struct Part {
    pub of: CutValue,
    pub needs: Needs,
    /// Its definition and its fault, localised.
    pub def: Def,
    pub fault: Option<Expr>,
    /// A read that is not here can affect no result.
    pub reads: FxHashMap<Expr, Read>,
}

/// Everything that some results need.
pub struct Demand {
    /// The results. Their owned cells are wanted.
    pub roots: Vec<CutValue>,
    /// Operands first.
    pub parts: Vec<Part>,
    pub variables: BTreeMap<VariableId, Needs>,
}
