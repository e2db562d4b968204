//! The diagnostics of one load. A step that fails records why here and returns `None`, and its caller goes on to the
//! next thing that it can check, so that a document's errors are reported together.

use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;
use std::cell::RefCell;
use std::rc::Rc;

/// A search for a similar name reads every name, so it is left out once there are more errors than anyone reads.
const MOST_SUGGESTIONS: usize = 100;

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

    /// Records an error about `name`, with the nearest of `known` as a suggestion.
    pub fn misspelt<T, S: AsRef<str>>(
        &self,
        finding: Diagnostic,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Option<T> {
        self.fail(if self.errors() < MOST_SUGGESTIONS { finding.suggest(name, known) } else { finding })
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
