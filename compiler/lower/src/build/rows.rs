//! The result of a routine that finds, for each left item, its partners among some right items.
//!
//! It is one list: where the row of each left item starts, where each ends, and then the columns of all rows. A column
//! is the position of a right item. Some routines add more after these.

use super::positions::{clamped, read_at};
use esmc_tape::{BinaryOp, Expr, Tape, Value};

/// The rows that a routine found, and which of them is wanted.
#[derive(Clone, Copy)]
pub struct Rows {
    pub result: Value,
    /// The number of left items.
    pub count: i64,
    /// The number of columns in all rows together.
    pub room: i64,
    /// The present left item.
    pub row: Expr,
    /// How many of the routine's right keys, one after another, belong to each right item.
    pub keys_per_item: i64,
}

impl Rows {
    /// The first slot of the present row, and the one after its last.
    pub fn bounds(self, tape: &mut Tape) -> [Expr; 2] {
        [0, self.count].map(|offset| {
            let bound = read_at(tape, self.result, offset, self.row);
            clamped(tape, bound, self.room)
        })
    }

    /// The right item in a slot.
    pub fn column(self, tape: &mut Tape, slot: Expr) -> Expr {
        let column = read_at(tape, self.result, 2 * self.count, slot);
        if self.keys_per_item == 1 {
            return column;
        }
        let key = clamped(tape, column, self.room);
        let each = tape.int(self.keys_per_item);
        tape.binary(BinaryOp::Div, key, each)
    }
}

/// The room for the pairs among so many left and right items: enough for any two meshes, and never all pairs of two
/// large ones.
pub fn room_for_pairs(left: i64, right: i64) -> i64 {
    left.saturating_mul(right).min((16 * (left + right)).max(1 << 18))
}
