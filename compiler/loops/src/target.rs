//! What the scheduler knows of a CPU and of the backend that will translate its loops.

/// The machine to schedule for. Results never depend on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The bytes of one vector register: 16, 32 or 64.
    pub vector_bytes: usize,
    /// The most lanes that the backend takes: a power of two. Where a vector is wider than a register, the backend
    /// uses several registers, which interleaves independent chains of operations.
    pub max_lanes: usize,
    /// The number of vector registers.
    pub registers: usize,
    /// The bytes of the cache that a core has to itself. It decides the length of blocks, and what is prefetched.
    pub cache_bytes: i64,
}

impl Target {
    /// The cache of a CPU that is known only by its name.
    pub const TYPICAL_CACHE: i64 = 1 << 20;
}
