//! How large a document may be. Beyond a limit it is refused before anything is allocated for it.

/// Bytes in one file.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Levels of operators in an expression, after templates are expanded.
pub const MAX_DEPTH: usize = 200_000;

/// Levels of arrays and objects in a file. An operator takes two.
pub const MAX_NESTING: usize = 2 * MAX_DEPTH + 64;

/// Distinct expression nodes that templates may add to those that the files spell out.
pub const MAX_EXPANSION: usize = 2_000_000;

/// Passes of rewriting, and templates that refer to one another in a chain. The format sets this, and before 2.4
/// allows a chain half as long.
pub const MAX_TEMPLATE_DEPTH: usize = 64;

/// Levels of subsystems, mounts or imports.
pub const MAX_FILE_DEPTH: usize = 100;

/// Components in a model, counting a file once for each place where it is mounted.
pub const MAX_COMPONENTS: usize = 100_000;

/// Templates in the scope of one component or library.
pub const MAX_TEMPLATES: usize = 100_000;

/// Axes of a variable or a literal array.
pub const MAX_RANK: usize = 16;

/// The size of an index set, and the magnitude of a bound of a range or a region.
pub const MAX_EXTENT: i64 = 1 << 40;
