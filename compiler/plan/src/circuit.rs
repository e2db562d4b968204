//! The calls of a circuit, the records that it accepts, and why it refuses the others.

use std::fmt;

/// The most records in one call. A circuit's only size is the number of records.
pub const MAX_RECORDS: usize = 1 << 17;

/// What a call says of each record. It is a result and not a fault, so that it is worked out in the same loop as the
/// others, from cells that are already in their lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Its results hold.
    Sound = 0,
    /// It is outside the [`Domain`].
    Invalid = 1,
    /// Its gradient reaches a bit, under [`BitRule::Refuse`].
    ReachesBit = 2,
    /// Its gradient reaches a table read, under [`IndexRule::Refuse`].
    ReachesIndex = 3,
}

impl Verdict {
    /// The number that stands for it in the port.
    pub fn code(self) -> f32 {
        f32::from(self as u8)
    }
}

/// What a gradient does where a score is rounded to a bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BitRule {
    /// It is an error for a gradient other than zero to get there.
    #[default]
    Refuse = 0,
    /// The gradient passes to the score unchanged.
    StraightThrough = 1,
}

/// What a gradient does at a table read. Unless it is refused, it passes to the entry that was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexRule {
    /// It is an error for a gradient other than zero to get there.
    #[default]
    Refuse = 0,
    /// The index gets none.
    Zero = 1,
    /// The index gets the gradient times the entry less the entry before it.
    BackwardDifference = 2,
}

/// What a circuit declares about its inputs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Domain {
    /// One for each cell of a record.
    pub cells: Vec<CellRule>,
}

/// The values that one cell may hold where it is in use. Elsewhere it must be 0.
#[derive(Clone, Debug, PartialEq)]
pub struct CellRule {
    /// The least value.
    pub low: f32,
    /// The greatest value.
    pub high: f32,
    /// A power of two that divides every value.
    pub step: Option<f32>,
    /// When the cell is in use; without this, always.
    pub variant: Option<Variant>,
    /// The only values, if they are listed.
    pub values: Option<Vec<f32>>,
}

/// A field of an enum is in use where its tag is in use and selects it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variant {
    /// The tag's cell, which is an earlier one.
    pub tag: usize,
    /// What the tag holds for this variant.
    pub value: f32,
}

/// A cell that breaks its rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The record, counted from 0.
    pub record: usize,
    /// The cell, counted from 0.
    pub cell: usize,
    /// Its value, and what is wrong with that.
    pub cause: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "record {}, cell {} (counted from 0): {}", self.record, self.cell, self.cause)
    }
}

impl CellRule {
    /// Whether the cell may hold `x` where it is in use.
    pub fn admits(&self, x: f32) -> bool {
        self.spans(x) && self.is_on_grid(x) && self.values.as_ref().is_none_or(|values| values.contains(&x))
    }

    /// The variant that takes this cell out of use, given the same for each earlier cell of the record.
    pub fn closed_by(&self, record: &[f32], earlier: &[Option<Variant>]) -> Option<Variant> {
        let variant = self.variant?;
        if record[variant.tag] == variant.value { earlier[variant.tag] } else { Some(variant) }
    }

    fn spans(&self, x: f32) -> bool {
        self.low <= x && x <= self.high
    }

    fn is_on_grid(&self, x: f32) -> bool {
        // Binary64 holds every such quotient exactly.
        let steps = self.step.map_or(0.0, |step| f64::from(x) / f64::from(step));
        steps == steps.floor()
    }

    fn complaint(&self, x: f32) -> String {
        match self.step {
            _ if !self.spans(x) => format!("{x:?} is outside the range {:?} to {:?}", self.low, self.high),
            Some(step) if !self.is_on_grid(x) => format!("{x:?} is off its grid: not a multiple of {step:?}"),
            _ => format!("{x:?} is not one of the allowed values {:?}", self.values.as_deref().unwrap_or_default()),
        }
    }
}

impl Domain {
    /// Finds the first cell that breaks its rule in whole records, of which the first has the number `first`.
    pub fn check(&self, records: &[f32], first: usize) -> Result<(), Violation> {
        let mut closed_by = Vec::new();
        for (number, record) in (first..).zip(records.chunks_exact(self.cells.len().max(1))) {
            closed_by.clear();
            for (cell, (rule, &x)) in self.cells.iter().zip(record).enumerate() {
                let closed = rule.closed_by(record, &closed_by);
                closed_by.push(closed);
                let cause = match closed {
                    None if !rule.admits(x) => rule.complaint(x),
                    Some(Variant { tag, value }) if x != 0.0 => {
                        format!(
                            "{x:?} must be 0, since cell {tag} is {} and so does not select variant {value}",
                            record[tag]
                        )
                    }
                    _ => continue,
                };
                return Err(Violation { record: number, cell, cause });
            }
        }
        Ok(())
    }
}
