//! Ranges of integers. Their arithmetic gives none where a result could wrap.

/// The integers from `lo` to `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The least.
    pub lo: i64,
    /// The greatest.
    pub hi: i64,
}

impl Range {
    /// Every integer.
    pub const ALL: Range = Range { lo: i64::MIN, hi: i64::MAX };

    /// One integer.
    pub fn at(x: i64) -> Range {
        Range { lo: x, hi: x }
    }

    /// The least range that holds both.
    pub fn hull(self, other: Range) -> Range {
        Range { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// Whether all of `other` lies in this range.
    pub fn covers(self, other: Range) -> bool {
        self.lo <= other.lo && other.hi <= self.hi
    }

    /// Whether no member is further from 0 than `limit`.
    pub fn within(self, limit: i64) -> bool {
        Range { lo: -limit, hi: limit }.covers(self)
    }

    /// The range between two ends, unless one of them would wrap.
    fn wide(lo: i128, hi: i128) -> Option<Range> {
        Some(Range { lo: lo.try_into().ok()?, hi: hi.try_into().ok()? })
    }

    pub(crate) fn add(self, other: Range) -> Option<Range> {
        Range::wide(i128::from(self.lo) + i128::from(other.lo), i128::from(self.hi) + i128::from(other.hi))
    }

    pub(crate) fn mul(self, other: Range) -> Option<Range> {
        let corners = [self.lo, self.hi].map(|a| [other.lo, other.hi].map(|b| i128::from(a) * i128::from(b)));
        let corners = corners.as_flattened();
        Range::wide(*corners.iter().min()?, *corners.iter().max()?)
    }

    pub(crate) fn neg(self) -> Option<Range> {
        self.mul(Range::at(-1))
    }

    pub(crate) fn min(self, other: Range) -> Range {
        Range { lo: self.lo.min(other.lo), hi: self.hi.min(other.hi) }
    }

    pub(crate) fn max(self, other: Range) -> Range {
        Range { lo: self.lo.max(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The bounds of a float literal.
    pub(crate) fn around(x: f64) -> Option<Range> {
        (!x.is_nan()).then(|| Range { lo: x.floor() as i64, hi: x.ceil() as i64 })
    }
}
