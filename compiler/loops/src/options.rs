//! What a caller may choose.

use crate::Target;

/// How to schedule.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The machine.
    pub target: Target,
    /// The thresholds of the cost model.
    pub tuning: Tuning,
}

impl Options {
    /// The measured thresholds.
    pub fn new(target: Target) -> Self {
        Options { target, tuning: Tuning::default() }
    }

    /// The bytes of scratch that one block should stay within.
    pub(crate) fn block_bytes(&self) -> i64 {
        self.for_core_cache(self.tuning.block_bytes)
    }

    /// The fewest bytes of an array whose lines are asked for ahead of their use.
    pub(crate) fn prefetch_bytes(&self) -> i64 {
        self.for_core_cache(self.tuning.prefetch_bytes)
    }

    fn for_core_cache(&self, typical: i64) -> i64 {
        typical.saturating_mul(self.target.cache_bytes) / Target::TYPICAL_CACHE
    }
}

/// The thresholds of the cost model. Results never depend on them, so tests lower them to reach every path with
/// small arrays. A cost is in simple vector operations.
#[derive(Clone, Debug, PartialEq)]
pub struct Tuning {
    /// The extra cost for each cell that is accepted to recompute a value instead of storing it.
    pub recompute_cost: i64,
    /// The fewest cells for which a producer joins the kernel of its consumer.
    pub fuse_cells: i64,
    /// The fewest cells in a row of a rolling buffer, and the shortest axis that a fused kernel advances along.
    pub row_cells: i64,
    /// The bytes of scratch that one block should stay within, on a core with a [typical](Target::TYPICAL_CACHE) cache.
    pub block_bytes: i64,
    /// The operations in one part of an outlined body.
    pub part_size: usize,
    /// The least cost of an arm that is worth a branch.
    pub branch_cost: i64,
    /// The fewest vectors in a row for which a loop over the host's arrays is aligned with them.
    pub aligned_vectors: i64,
    /// The fewest bytes of an array whose lines are asked for ahead of their use, likewise.
    pub prefetch_bytes: i64,
    /// How many bytes ahead.
    pub prefetch_distance: i64,
}

impl Default for Tuning {
    fn default() -> Self {
        Tuning {
            recompute_cost: 2,
            fuse_cells: 4096,
            row_cells: 16,
            block_bytes: 256 << 10,
            part_size: 200,
            branch_cost: 24,
            aligned_vectors: 12,
            prefetch_bytes: 2 << 20,
            prefetch_distance: 4096,
        }
    }
}
