//! The limit on a model's memories.

use esmc_plan::Plan;
use std::fmt;

/// The most bytes that an instance may need for what it keeps, for its slab, or for a thread's scratch.
const MAX_BYTES: i64 = 256 << 30;

/// A model needs more than 256 GiB in one of its memories.
#[derive(Clone, Debug)]
pub struct TooLarge {
    bytes: i64,
}

impl TooLarge {
    pub(crate) fn check(plan: &Plan) -> Result<(), TooLarge> {
        let memories = [&plan.kept_bytes, &plan.slab_bytes, &plan.scratch_bytes];
        match memories.map(|bytes| bytes.constant()).into_iter().max() {
            Some(bytes) if bytes > MAX_BYTES => Err(TooLarge { bytes }),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needed = self.bytes >> 30;
        let limit = MAX_BYTES >> 30;
        write!(f, "the model's intermediate arrays need {needed} GiB, and the limit is {limit} GiB")
    }
}

impl std::error::Error for TooLarge {}
