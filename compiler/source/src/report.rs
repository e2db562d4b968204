//! Prints diagnostics with the lines that they point at.

use crate::{Diagnostic, Label, Severity, Sources};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;

/// Diagnostics beyond this many are counted and not printed.
const MOST_PRINTED: usize = 100;

/// Diagnostics, with the files that they point into. `Display` prints them without colour.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The files.
    pub sources: Sources,
    /// The findings, in the order in which they are printed.
    pub diagnostics: Vec<Diagnostic>,
}

impl Report {
    /// Joins findings with their files.
    pub fn new(sources: &Sources, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self { sources: sources.clone(), diagnostics: diagnostics.into_iter().collect() }
    }

    /// Whether any finding stops a compilation.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The text for a terminal or a log, with no newline at its end.
    pub fn render(&self, colour: bool) -> String {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let printed = self.diagnostics.iter().take(MOST_PRINTED);
        let mut parts: Vec<String> = printed.map(|finding| renderer.render(&[self.group(finding)])).collect();
        if self.diagnostics.len() > MOST_PRINTED {
            parts.push(format!("and {} more", self.diagnostics.len() - MOST_PRINTED));
        }
        parts.join("\n\n")
    }

    fn group<'a>(&'a self, finding: &'a Diagnostic) -> Group<'a> {
        let level = match finding.severity() {
            Severity::Invalid => Level::ERROR,
            Severity::Unsupported => Level::ERROR.with_name("unsupported"),
            Severity::Bug => Level::ERROR.with_name("compiler bug"),
            Severity::Warning => Level::WARNING,
        };
        let snippets = finding.labels().iter().enumerate().filter_map(|(k, label)| self.snippet(label, k == 0));
        let chain = finding.labels().first().into_iter().flat_map(|label| self.sources.chain(label.span.file));
        let mounts = chain.filter_map(|span| self.sources.locate(span)).map(|place| format!("reached from {place}"));
        let plea = (finding.severity() == Severity::Bug).then_some("this is a fault in esmc, not in the input");
        let notes = finding.notes().iter().cloned().chain(mounts).chain(plea.map(String::from));
        Group::with_title(level.primary_title(finding.message()).id(finding.code()))
            .elements(snippets)
            .elements(notes.map(|note| Level::NOTE.message(printable(&note))))
            .elements(finding.help().iter().map(|advice| Level::HELP.message(printable(advice))))
    }

    fn snippet<'a>(&'a self, label: &'a Label, main: bool) -> Option<Snippet<'a, annotate_snippets::Annotation<'a>>> {
        let place = self.sources.locate(label.span)?;
        let (line, range) = self.sources.first_line(label.span)?;
        let kind = if main { AnnotationKind::Primary } else { AnnotationKind::Context };
        let mark = kind.span(range).label((!label.text.is_empty()).then_some(label.text.as_str()));
        Some(Snippet::source(line).line_start(place.line).path(place.file).annotation(mark))
    }
}

/// Text from a document must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{FFFD}")
}

impl From<Diagnostic> for Report {
    /// A report of one finding that points into no file.
    fn from(finding: Diagnostic) -> Self {
        Self { sources: Sources::default(), diagnostics: vec![finding] }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Report {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Span;

    #[test]
    fn a_finding_shows_its_line_its_mounts_and_a_suggestion() {
        let mut sources = Sources::default();
        let root = sources.add("root.esm", "{\n  \"ref\": \"leaf.esm\"\n}", None);
        let file = sources.add("leaf.esm", "{\"rhs\": \"rats\"}", Some(Span { file: root, start: 11, end: 21 }));
        let finding = Diagnostic::invalid("undefined_variable", "there is no variable `rats`")
            .label(Span { file, start: 8, end: 14 }, "not declared")
            .suggest("rats", ["rate", "area"]);
        let expected = "\
error[undefined_variable]: there is no variable `rats`
 --> leaf.esm:1:9
  |
1 | {\"rhs\": \"rats\"}
  |         ^^^^^^ not declared
  |
  = note: reached from root.esm:2:10
  = help: did you mean `rate`?";
        assert_eq!(Report::new(&sources, [finding]).to_string(), expected);
    }

    #[test]
    fn the_three_kinds_of_error_read_differently() {
        let first_word = |finding| Report::from(finding).to_string().split('[').next().unwrap().to_owned();
        assert_eq!(first_word(Diagnostic::invalid("a", "b")), "error");
        assert_eq!(first_word(Diagnostic::unsupported("a", "b")), "unsupported");
        assert_eq!(first_word(Diagnostic::bug("b")), "compiler bug");
    }
}
