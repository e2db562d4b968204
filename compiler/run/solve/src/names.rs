//! Looks up the names that users type.

use esmc_runtime::Names;
use esmc_source::Diagnostic;

/// The position of a name in a list of `what`. If it is not there, the error suggests a near one.
pub fn find(names: &Names, what: &str, name: &str) -> Result<usize, Diagnostic> {
    names.find(what, name).map_err(|why| {
        let known = names.spellings().map(|(spelling, _)| spelling);
        Diagnostic::invalid("request", why.to_string()).suggest(name, known)
    })
}
