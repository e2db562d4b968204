//! Element types and extents.

use crate::{Poly, entity};

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// IEEE binary64.
    F64,
    /// IEEE binary32.
    F32,
    /// A signed 64-bit integer whose arithmetic wraps.
    Int,
    /// A condition. It is never stored.
    Bool,
}

impl Type {
    /// Whether this is one of the two float types.
    pub fn is_float(self) -> bool {
        matches!(self, Type::F64 | Type::F32)
    }
}

entity! {
    /// A count that the host gives at run time, such as a tile's width or a number of records.
    Size
}

/// The longest axis.
pub const MAX_EXTENT: i64 = i32::MAX as i64;

/// The length of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extent {
    /// The length; with a `size`, the length when that size is at its maximum.
    pub max: i64,
    /// For an axis whose length is given at run time: the size, and what is added to it (never negative).
    pub size: Option<(Size, i64)>,
}

impl Extent {
    /// A length known when compiling.
    pub fn fixed(len: i64) -> Self {
        Extent { max: len, size: None }
    }

    /// The length, given the value of each size.
    #[inline]
    pub fn len(self, sizes: &[i64]) -> i64 {
        self.size.map_or(self.max, |(size, more)| sizes[size.index()] + more)
    }

    /// The length as a polynomial in the sizes.
    pub fn poly(self) -> Poly {
        self.size.map_or(self.max.into(), |(size, more)| Poly::size(size) + more.into())
    }
}

/// The number of cells of a box.
pub fn cells(shape: &[Extent]) -> Poly {
    shape.iter().fold(1.into(), |product, extent| product * extent.poly())
}

/// The number of cells of a box, given the value of each size. It saturates.
pub fn cell_count(shape: &[Extent], sizes: &[i64]) -> usize {
    shape.iter().fold(1, |count, extent| count.saturating_mul(extent.len(sizes) as usize))
}

/// Where the cells of a box lie in a flat buffer, in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The position of the cell whose subscripts are all 0.
    pub offset: Poly,
    /// The step of each axis.
    pub strides: Vec<Poly>,
}

impl View {
    /// A block without gaps that starts at `offset`, first index fastest.
    pub fn dense(offset: Poly, shape: &[Extent]) -> Self {
        View { offset, strides: (0..shape.len()).map(|axis| cells(&shape[..axis])).collect() }
    }

    /// Where each cell of a box lies, first index fastest, given the value of each size.
    pub fn positions(&self, shape: &[Extent], sizes: &[i64]) -> impl Iterator<Item = usize> {
        (0..cells(shape).at(sizes)).map(move |mut rest| {
            let mut at = self.offset.at(sizes);
            for (extent, stride) in shape.iter().zip(&self.strides) {
                at += rest % extent.len(sizes) * stride.at(sizes);
                rest /= extent.len(sizes);
            }
            at as usize
        })
    }
}
