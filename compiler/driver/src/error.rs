//! The one error type.

use esmc_derive::Refusal;
use esmc_source::{Diagnostic, Report, Severity};
use std::fmt;

/// Why something failed. `Display` prints every finding, with its place in the document.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    report: Report,
}

/// What an [`Error`] asks of its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The document or the request is wrong, or a file or a tool is not usable.
    Invalid,
    /// The document may be right, but esmc cannot compile it.
    Unsupported,
    /// A rule has no value for these arguments and inputs. The instance stays usable.
    Fault,
    /// The system refused memory or a thread.
    Exhausted,
    /// esmc is wrong.
    Bug,
}

impl Error {
    /// The kind; of several findings, the gravest.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The findings, each with its code, its message and its places.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        let has = |severity| report.diagnostics.iter().any(|finding| finding.severity() == severity);
        let kind = if has(Severity::Bug) {
            ErrorKind::Bug
        } else if has(Severity::Invalid) {
            ErrorKind::Invalid
        } else {
            ErrorKind::Unsupported
        };
        Error { kind, report }
    }
}

impl From<Diagnostic> for Error {
    fn from(finding: Diagnostic) -> Self {
        Report::from(finding).into()
    }
}

#[doc(hidden)]
impl From<esmc_runtime::Error> for Error {
    fn from(error: esmc_runtime::Error) -> Self {
        let (kind, finding) = match error {
            esmc_runtime::Error::Fault(fault) => (ErrorKind::Fault, Diagnostic::invalid("fault", fault.to_string())),
            esmc_runtime::Error::Invalid(why) => (ErrorKind::Invalid, Diagnostic::invalid("request", why)),
            esmc_runtime::Error::Exhausted(why) => (ErrorKind::Exhausted, Diagnostic::invalid("exhausted", why)),
            esmc_runtime::Error::Bug(why) => (ErrorKind::Bug, Diagnostic::bug(why)),
        };
        Error { kind, report: finding.into() }
    }
}

#[doc(hidden)]
impl From<esmc_llvm::Error> for Error {
    fn from(error: esmc_llvm::Error) -> Self {
        if error.is_bug() { bug(error) } else { Diagnostic::unsupported("target", error.to_string()).into() }
    }
}

/// A fault in esmc itself.
pub fn bug(why: impl fmt::Display) -> Error {
    Diagnostic::bug(why.to_string()).into()
}

pub(crate) fn underivable(refusals: Vec<Refusal>) -> Error {
    let finding = |refusal: Refusal| {
        let finding = Diagnostic::unsupported("derivative", refusal.to_string());
        if refusal.place.is_empty() { finding } else { finding.note(format!("the rule is at {}", refusal.place)) }
    };
    Report { diagnostics: refusals.into_iter().map(finding).collect(), ..Report::default() }.into()
}

pub(crate) fn without_integrator(refusal: esmc_stiff::Refusal) -> Error {
    let finding = Diagnostic::unsupported("integrator", format!("there can be no integrator: {}", refusal.message));
    if refusal.place.is_empty() { finding } else { finding.note(format!("the rule is at {}", refusal.place)) }.into()
}

pub(crate) fn too_large(why: esmc_loops::TooLarge) -> Error {
    Diagnostic::unsupported("limit", why.to_string()).into()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report.fmt(f)
    }
}

/// The same text, so that `unwrap` and an error from `main` can be read.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
