//! Why data cannot be had. A caller may have a use for data that are not there, but never for data that are wrong.

use esmc_source::Diagnostic;

/// Why data cannot be had.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The data end before this: there is no such file, or its last record is earlier.
    Ended(Diagnostic),
    /// They may exist, but are not at hand: a file that has not been downloaded, or a time before the first record.
    OutOfReach(Diagnostic),
    /// They are there, and are not what the document says.
    Bad(Diagnostic),
}

impl Failure {
    /// What to tell the user.
    pub fn finding(self) -> Diagnostic {
        let (Failure::Ended(finding) | Failure::OutOfReach(finding) | Failure::Bad(finding)) = self;
        finding
    }

    /// The same kind of failure, with more to say.
    pub fn map(self, add: impl FnOnce(Diagnostic) -> Diagnostic) -> Failure {
        match self {
            Failure::Ended(finding) => Failure::Ended(add(finding)),
            Failure::OutOfReach(finding) => Failure::OutOfReach(add(finding)),
            Failure::Bad(finding) => Failure::Bad(add(finding)),
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(finding: Diagnostic) -> Self {
        Failure::Bad(finding)
    }
}
