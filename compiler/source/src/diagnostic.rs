//! One finding about an input: what is wrong, where, and what to do about it.

use crate::Span;

/// What a diagnostic asks of its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// The input is wrong, and its author should mend it.
    Invalid,
    /// The input may be right, but esmc cannot compile it.
    Unsupported,
    /// esmc is wrong.
    Bug,
    /// The input compiles, but deserves a look.
    Warning,
}

/// A place that a diagnostic points at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The place.
    pub span: Span,
    /// What to print under it, which may be nothing.
    pub text: String,
}

/// One finding, built by chaining.
///
/// ```
/// use esmc_source::{Diagnostic, Span};
///
/// let finding = Diagnostic::invalid("undefined_variable", "`M` has no variable `tempreature`")
///     .at(Span::NONE)
///     .suggest("tempreature", ["temperature", "pressure"]);
/// assert_eq!(finding.help(), ["did you mean `temperature`?"]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic(Box<Parts>);

/// Boxed, so that a `Result` with a diagnostic stays small.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Parts {
    severity: Severity,
    code: &'static str,
    message: String,
    labels: Vec<Label>,
    notes: Vec<String>,
    help: Vec<String>,
}

impl Diagnostic {
    /// A finding of any severity. `code` is in snake case, and is the format's own where it defines one.
    pub fn new(severity: Severity, code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Parts { severity, code, message, labels: Vec::new(), notes: Vec::new(), help: Vec::new() }))
    }

    /// The input is wrong.
    pub fn invalid(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Invalid, code, message)
    }

    /// The input is beyond what esmc compiles.
    pub fn unsupported(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Unsupported, code, message)
    }

    /// esmc broke one of its own rules.
    pub fn bug(message: impl Into<String>) -> Self {
        Self::new(Severity::Bug, "internal", message)
    }

    /// The input compiles, but deserves a look.
    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    /// Points at a place. The first place given is the main one.
    #[must_use]
    pub fn at(self, span: Span) -> Self {
        self.label(span, "")
    }

    /// Points at a place and says something about it.
    #[must_use]
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        if span != Span::NONE {
            self.0.labels.push(Label { span, text: text.into() });
        }
        self
    }

    /// Adds a fact.
    #[must_use]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.0.notes.push(text.into());
        self
    }

    /// Adds advice.
    #[must_use]
    pub fn advise(mut self, text: impl Into<String>) -> Self {
        self.0.help.push(text.into());
        self
    }

    /// Adds "did you mean" if one of `known` is close to `name`.
    #[must_use]
    pub fn suggest<S: AsRef<str>>(self, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        match closest(name, known) {
            Some(near) => self.advise(format!("did you mean `{}`?", near.as_ref())),
            None => self,
        }
    }

    /// What the finding asks of its reader.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// Whether the finding stops a compilation.
    pub fn is_error(&self) -> bool {
        self.0.severity != Severity::Warning
    }

    /// The stable name of this kind of finding.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// The headline.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The places, the main one first.
    pub fn labels(&self) -> &[Label] {
        &self.0.labels
    }

    /// The added facts.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// The added advice.
    pub fn help(&self) -> &[String] {
        &self.0.help
    }
}

/// The one of `known` that `name` is most likely a slip for, if any is near enough.
pub fn closest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    // A distance takes time in the product of the lengths.
    const LONGEST: usize = 200;
    if name.len() > LONGEST {
        return None;
    }
    let lower = name.to_lowercase();
    let allowed = name.chars().count() / 3;
    known
        .into_iter()
        .filter(|other| other.as_ref() != name && other.as_ref().len().abs_diff(name.len()) <= 2 * allowed)
        .map(|other| (strsim::osa_distance(&lower, &other.as_ref().to_lowercase()), other))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, other)| other)
}
