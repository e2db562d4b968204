//! What a document says of the cells along an axis, by which a caller can tell the order of its own arrays.

use super::layout::{axis, listed_axis};
use esmc_model::Model;
use esmc_model::units::Unit;

/// The labels of the cells along one axis. Each list is empty, or has an entry for each cell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AxisLabels {
    /// The members of a categorical set.
    pub members: Vec<String>,
    /// The values of the coordinate that labels the axis in the output, if the document lists them.
    pub positions: Vec<f64>,
}

/// The labels of the index set of this name and length.
pub fn axis_labels(model: &Model, name: &str, len: usize) -> AxisLabels {
    let wanted = axis(model, name, len);
    let mut listed = model.coordinates.iter().filter(|coordinate| coordinate.source.is_none());
    let found = listed.find(|one| listed_axis(model, one) == wanted && (one.axis.is_some() || one.name == name));
    AxisLabels { members: wanted.members, positions: found.map_or_else(Vec::new, |one| one.values.clone()) }
}

/// Whether two units are both understood, and a number in one is not the same number in the other.
pub fn units_differ(a: &str, b: &str) -> bool {
    let (Ok(a), Ok(b)) = (Unit::parse(a), Unit::parse(b)) else { return false };
    !a.agrees_with(&b) || a.offset_to(&b) != 0.0
}
