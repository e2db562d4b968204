//! Versions of the format. Every file is held to its own.

use esmc_source::Diagnostic;
use std::fmt;

/// Patch levels do not change the format, and are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.0", self.major, self.minor)
    }
}

impl Version {
    pub const NEWEST: Version = Version::new(2, 5);
    const LAST_OF_1: Version = Version::new(1, 3);
    /// The version after 1.0. The format's own fixtures of 1.0 rely on a few things that its rules forbid, so those
    /// are refused from here on.
    pub const STRICT: Version = Version::new(1, 1);
    /// The version that removed every function outside the expression language.
    pub const TEMPLATES_ONLY: Version = Version::new(2, 0);
    /// The version from which a field that reaches one state of a component lifts all of them.
    pub const WHOLE_LIFT: Version = Version::new(2, 2);
    /// The version that made templates into operators.
    pub const OPERATORS: Version = Version::new(2, 4);
    /// The version that lets `ic` stand anywhere in an equation.
    pub const GENERAL_IC: Version = Version::new(2, 5);

    pub const fn new(major: u64, minor: u64) -> Version {
        Version { major, minor }
    }

    /// The version spelled as `1.3.0`.
    pub fn parse(text: &str) -> Option<Version> {
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let [major, minor, _patch] = text.split('.').map(number).collect::<Option<Vec<u64>>>()?[..] else {
            return None;
        };
        Some(Version { major, minor })
    }

    /// The last known version of this generation, if this one is later.
    pub fn beyond(self) -> Option<Version> {
        let last = if self.major == 1 { Self::LAST_OF_1 } else { Self::NEWEST };
        (self > last).then_some(last)
    }

    /// The finding for a construct that esmc does not know: a slip, unless the file is newer than esmc.
    pub fn unknown(self, message: String) -> Diagnostic {
        match self.beyond() {
            None => Diagnostic::invalid("schema", message),
            Some(known) => Diagnostic::unsupported("unknown_construct", message)
                .note(format!("the file declares format {self}, and esmc knows the constructs of {known}")),
        }
    }
}
