//! The tables by which the runtime assembles a model's Jacobian.
//!
//! The model computes *terms*: each is the partial of one row with respect to one column. Rows count through `du`
//! and then through the *intermediates*, columns through `u` and then through the same intermediates. Terms at one
//! place add up, and the runtime eliminates the intermediates by the chain rule.
//!
//! Where the number of terms depends on inputs, they come in several *passes* of a fixed capacity.
//!
//! A model that is repeated over cells gives the bands of one cell. Its terms, its counts of intermediates and of
//! passes, and its rows and columns each come once for every cell, with the cell fastest. So do its places if their
//! length depends on the number of cells; otherwise the cells share them.

/// The column of a term that is no part of the Jacobian.
pub const ABSENT: i64 = i64::MIN;

/// A sum of this many terms is wide: where several rules read it, a linear solver keeps it as an unknown of its own.
pub const WIDE_SUM: usize = 32;

/// A block of `height` times `width` terms. For `r < height` and `m < width`:
///
/// ```text
/// term    terms[first + r * down + m * across]
/// row     row_offset + places[rows + r]
/// column  column_offset + places[columns + r + m * height], unless that place is ABSENT
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Band<T = i64> {
    /// The number of rows.
    pub height: T,
    /// The number of terms in each row.
    pub width: T,
    /// Where the first term is.
    pub first: T,
    /// The step from one row's terms to the next row's.
    pub down: T,
    /// The step between the terms of a row.
    pub across: T,
    /// What is added to each row.
    pub row_offset: T,
    /// Where the rows are.
    pub rows: T,
    /// What is added to each column.
    pub column_offset: T,
    /// Where the columns are.
    pub columns: T,
    /// 1 if each pass has other terms, and 0 if only the first pass counts.
    pub continues: T,
}

/// The integers in the record of one band.
pub const BAND_FIELDS: usize = 10;

impl<T> Band<T> {
    /// The record.
    pub fn fields(self) -> [T; BAND_FIELDS] {
        let Band { height, width, first, down, across, row_offset, rows, column_offset, columns, continues } = self;
        [height, width, first, down, across, row_offset, rows, column_offset, columns, continues]
    }

    /// The band that a record describes.
    pub fn from_fields(fields: [T; BAND_FIELDS]) -> Self {
        let [height, width, first, down, across, row_offset, rows, column_offset, columns, continues] = fields;
        Band { height, width, first, down, across, row_offset, rows, column_offset, columns, continues }
    }
}
