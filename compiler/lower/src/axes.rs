//! The axes of an array.

use crate::limits::{MAX_CELLS, MAX_RANK};
use crate::refusal::{Lowered, Refusal};
use esmc_model::{Model, SetId};
use esmc_tape::{Extent, Shape};
use smallvec::SmallVec;

/// One axis of an array, or the values of one loop index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    /// The number of cells; for a ragged set or a ring, the most that there can be.
    pub len: i64,
    /// The subscript of the first cell.
    pub start: i64,
    /// The distance between the subscripts of two neighbours.
    pub step: i64,
    /// The index set that it runs over.
    pub set: Option<SetId>,
    /// Whether a variable's `shape` or a `faq`'s range names the set, so that the axis aligns by that name alone.
    pub declared: bool,
}

/// The axes of an array, first index fastest. A scalar has none.
pub type Axes = SmallVec<[Axis; 2]>;

impl Axis {
    /// The subscripts from 1 to `len`, of no index set.
    pub fn plain(len: i64) -> Axis {
        Axis { len, start: 1, step: 1, set: None, declared: false }
    }

    /// Whether both axes are named, and differently.
    pub fn conflicts_with(self, other: Axis) -> bool {
        self.declared && other.declared && self.set != other.set
    }
}

/// The axes of numbers that a document nests in lists of these lengths.
pub fn plain_axes(lens: &[usize]) -> Axes {
    lens.iter().map(|&len| Axis::plain(len as i64)).collect()
}

/// The box of an array.
pub fn extents(axes: &[Axis]) -> Shape {
    axes.iter().map(|axis| Extent::fixed(axis.len)).collect()
}

/// The number of cells, or the greatest integer if there are more.
pub fn cell_count(axes: &[Axis]) -> i64 {
    axes.iter().fold(1, |count, axis| count.saturating_mul(axis.len))
}

/// A shape as it reads in a message, such as `[lat: 3, 2]`.
pub fn show_axes(model: &Model, axes: &[Axis]) -> String {
    let show = |axis: &Axis| match axis.set {
        Some(set) => format!("{}: {}", model.sets[set].name, axis.len),
        None => axis.len.to_string(),
    };
    format!("[{}]", axes.iter().map(show).collect::<Vec<_>>().join(", "))
}

/// Refuses an array that is beyond the limits.
pub fn check_size(model: &Model, axes: &[Axis]) -> Lowered<()> {
    if axes.len() > MAX_RANK {
        let text = format!("an array has {} axes, and the limit is {MAX_RANK}", axes.len());
        return Err(Refusal::beyond_limit(None, text));
    }
    if cell_count(axes) > MAX_CELLS || axes.iter().any(|axis| axis.len > MAX_CELLS) {
        let text = format!("an array of shape {} has more cells than the limit of {MAX_CELLS}", show_axes(model, axes));
        return Err(Refusal::beyond_limit(None, text));
    }
    Ok(())
}
