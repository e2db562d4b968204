//! Holds the dimensions of a file against the axes of a variable. Their names need not agree, but must not contradict.

use esmc_data::read::Dimension;

/// Names that stand for one direction.
const SYNONYMS: [&[&str]; 3] = [
    &["x", "lon", "longitude", "west_east", "col"],
    &["y", "lat", "latitude", "south_north", "row"],
    &["z", "lev", "level", "layer", "lay", "bottom_top"],
];

/// The axes that are longer or shorter than 1. The others do not change which cell is which.
pub fn long(axes: &[Dimension]) -> Vec<&Dimension> {
    axes.iter().filter(|axis| axis.len != 1).collect()
}

fn lens(axes: &[Dimension]) -> Vec<usize> {
    long(axes).iter().map(|axis| axis.len).collect()
}

pub fn have_same_lens(given: &[Dimension], wanted: &[Dimension]) -> bool {
    lens(given) == lens(wanted)
}

/// Whether the lengths are the same in some order.
pub fn are_permuted(given: &[Dimension], wanted: &[Dimension]) -> bool {
    let [mut given, mut wanted] = [given, wanted].map(lens);
    given.sort_unstable();
    wanted.sort_unstable();
    given == wanted
}

/// For axes of the same lengths, whether a dimension is named like an axis in another place and not like that in its
/// own. On a square grid, nothing else shows that a file is transposed.
pub fn are_out_of_order(given: &[Dimension], wanted: &[Dimension]) -> bool {
    let wanted = long(wanted);
    long(given).iter().zip(&wanted).any(|(dimension, own)| {
        let is_like = |axis: &&Dimension| are_alike(&dimension.name, &axis.name);
        !is_like(own) && wanted.iter().any(is_like)
    })
}

/// An index set often has a prefix, as `met_lat` has.
fn are_alike(dimension: &str, axis: &str) -> bool {
    let [dimension, axis] = [dimension, axis].map(str::to_ascii_lowercase);
    let is_called =
        |name: &str| axis.strip_suffix(name).is_some_and(|stem| stem.is_empty() || stem.ends_with(['_', '.']));
    let synonyms = SYNONYMS.into_iter().find(|names| names.contains(&&*dimension)).unwrap_or_default();
    !dimension.is_empty() && (is_called(&dimension) || synonyms.iter().copied().any(is_called))
}
