//! The diagnostics of one load. A step that fails records why here and returns `None`, and its caller goes on to the
//! next thing that it can check, so that a document's errors are reported together.

use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashSet;
use std::cell::RefCell;
use std::rc::Rc;

/// A search for a similar name reads every name, so it is left out once there are more errors than anyone reads.
pub const MOST_SUGGESTIONS: usize = 100;

/// A shared list of diagnostics, each held once.
#[derive(Clone, Default)]
pub struct Findings(Rc<RefCell<List>>);

#[derive(Default)]
struct List {
    ordered: Vec<Diagnostic>,
    seen: FxHashSet<Diagnostic>,
    errors: usize,
}

impl Findings {
    pub fn add(&self, finding: Diagnostic) {
        let mut list = self.0.borrow_mut();
        list.errors += usize::from(finding.is_error());
        if list.seen.insert(finding.clone()) {
            list.ordered.push(finding);
        }
    }

    /// Records an error and gives up on the value.
    pub fn fail<T>(&self, finding: Diagnostic) -> Option<T> {
        self.add(finding);
        None
    }

    /// Records each of some errors, and gives up if there are any.
    pub fn refuse_all(&self, findings: impl IntoIterator<Item = Diagnostic>) -> Option<()> {
        all(findings.into_iter().map(|finding| self.fail::<()>(finding))).map(drop)
    }

    /// The value of a step that gives back its error.
    pub fn accept<T>(&self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_or_else(|finding| self.fail(finding), Some)
    }

    /// Records an error about `name`, with the nearest of `known` as a suggestion.
    pub fn add_misspelt(&self, finding: Diagnostic, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) {
        self.add(if self.errors() < MOST_SUGGESTIONS { finding.suggest(name, known) } else { finding });
    }

    /// Records such an error and gives up on the value.
    pub fn misspelt<T>(
        &self,
        finding: Diagnostic,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Option<T> {
        self.add_misspelt(finding, name, known);
        None
    }

    /// Records as a warning all that an error says.
    pub fn warn(&self, error: &Diagnostic) {
        let warning = Diagnostic::warning(error.code(), error.message());
        let labelled = error.labels().iter().fold(warning, |warning, label| warning.label(label.span, &label.text));
        let noted = error.notes().iter().fold(labelled, Diagnostic::note);
        self.add(error.help().iter().fold(noted, Diagnostic::advise));
    }

    /// How often an error was recorded, repeats included.
    pub fn errors(&self) -> usize {
        self.0.borrow().errors
    }

    /// The errors and then the warnings, each in the order of their places.
    pub fn take(&self) -> Vec<Diagnostic> {
        let mut findings = std::mem::take(&mut self.0.borrow_mut().ordered);
        findings.sort_by_key(|finding| (!finding.is_error(), finding.labels().first().map(|label| label.span)));
        findings
    }
}

pub fn is_inside(inner: Span, outer: Span) -> bool {
    inner.file == outer.file && outer.start <= inner.start && inner.end <= outer.end
}

/// Runs one level of a recursion whose depth a document decides, on a new piece of stack if this one is nearly full.
pub fn deep<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}

/// Every result, if none failed. Unlike `collect`, it goes on after a failure, so that each is reported.
pub fn all<T>(results: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    let mut complete = true;
    let values = results.into_iter().inspect(|result| complete &= result.is_some()).flatten().collect();
    complete.then_some(values)
}
