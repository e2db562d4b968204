//! How large a model's arrays may be. Beyond a limit it is refused before anything is allocated for it.

/// Axes of one array.
pub const MAX_RANK: usize = 16;

/// Cells of one array, and values of one loop index.
pub const MAX_CELLS: i64 = i32::MAX as i64;

/// Cells of all states together.
pub const MAX_STATE_CELLS: i64 = 1 << 34;

/// Parts of one `skolem` key.
pub const MAX_KEY_PARTS: usize = 64;

/// Loops inside one another, the axes of the result included.
pub const MAX_LOOPS: usize = 48;

/// Combinations of indices that are listed to find the members of one derived index set.
pub const MAX_TUPLES: usize = 1 << 24;
