//! What the check of a rule is written with.

/// A broken rule, in words.
pub(super) type Check = Result<(), String>;

/// Fails with a formatted message unless a condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if $holds { Ok(()) } else { Err(format!($($message)+)) }?
    };
}
pub(super) use require;
