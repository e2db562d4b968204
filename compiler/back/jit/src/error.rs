//! Why the backend gave no code.

use std::fmt;

/// Why the backend gave no code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl Error {
    /// One of Cranelift's errors, of which only the debug form says enough.
    pub(crate) fn debug(why: impl fmt::Debug) -> Self {
        Error(format!("{why:?}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "code generation failed: {}", self.0)
    }
}

impl std::error::Error for Error {}
