//! Why the backend gave no code.

use inkwell::builder::BuilderError;
use inkwell::support::LLVMString;
use std::fmt;

/// Why the backend gave no code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The target or the CPU that was asked for is not one that esmc compiles for, or the system will not load code.
    Machine(String),
    /// A fault of the compiler.
    Bug(String),
}

impl Error {
    /// Whether the compiler is at fault, and not the request.
    pub fn is_bug(&self) -> bool {
        matches!(self, Error::Bug(_))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Machine(why) => f.write_str(why),
            Error::Bug(why) => write!(f, "code generation failed: {why}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<BuilderError> for Error {
    fn from(error: BuilderError) -> Self {
        Error::Bug(error.to_string())
    }
}

impl From<LLVMString> for Error {
    fn from(error: LLVMString) -> Self {
        Error::Bug(error.to_string_lossy().into_owned())
    }
}
