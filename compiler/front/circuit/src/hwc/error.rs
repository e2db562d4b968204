//! Why bytes are not a circuit.

use std::fmt;

/// The versions of the format from 1 to this can be read.
pub const NEWEST_VERSION: u32 = 3;

/// Why bytes are not a circuit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// They do not start as a circuit file does.
    NotACircuit,
    /// They are in a version of the format that is not known.
    Version(u32),
    /// They end inside a part.
    Truncated {
        /// Where the part starts.
        at: usize,
        /// Its name.
        part: &'static str,
    },
    /// They do not match their checksum.
    Checksum,
    /// Their parts do not fit together.
    Inconsistent {
        /// The offset just after the field at fault.
        before: usize,
        /// What is wrong.
        cause: String,
    },
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotACircuit => write!(f, "not a circuit: the file does not start with the magic bytes HWCIRC"),
            Self::Version(version) => {
                write!(f, "unsupported circuit format version {version}; versions 1 to {NEWEST_VERSION} can be read")
            }
            Self::Truncated { at, part } => {
                write!(f, "truncated or damaged circuit: the file is too short for {part} at byte {at}")
            }
            Self::Checksum => write!(f, "damaged circuit: the checksum does not match the contents"),
            Self::Inconsistent { before, cause } => write!(f, "inconsistent circuit: {cause} (before byte {before})"),
        }
    }
}

impl std::error::Error for DecodeError {}
