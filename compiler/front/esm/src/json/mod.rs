//! A place in a parsed file. Asking it for a value of the wrong type records an error that points at it.

mod arrays;
mod canonical;
mod parse;

use crate::findings::Findings;
use crate::version::Version;
use esmc_source::{Diagnostic, FileId, Span};
use parse::{Token, parse};
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use parse::Value;

/// A string that is cheap to copy.
pub type Text = Rc<str>;

struct File {
    id: FileId,
    tokens: Vec<Token>,
    /// The folder that its references are relative to. A file of the built-in library has none.
    folder: Option<PathBuf>,
    version: Cell<Version>,
    warned: RefCell<FxHashSet<String>>,
    findings: Findings,
}

/// One value of a file.
#[derive(Clone)]
pub struct Json {
    file: Rc<File>,
    token: usize,
}

/// A key of an object, with its value.
#[derive(Clone)]
pub struct Entry {
    pub name: Text,
    pub span: Span,
    pub value: Json,
}

impl Json {
    /// The root value of a file.
    pub fn parse(text: &str, id: FileId, folder: Option<PathBuf>, findings: &Findings) -> Option<Json> {
        let file = File {
            id,
            tokens: findings.accept(parse(text, id, &mut |finding| findings.add(finding)))?,
            folder,
            version: Cell::new(Version::NEWEST),
            warned: RefCell::default(),
            findings: findings.clone(),
        };
        Some(Json { file: Rc::new(file), token: 0 })
    }

    fn at(&self, token: usize) -> Json {
        Json { file: self.file.clone(), token }
    }

    pub fn value(&self) -> &Value {
        &self.file.tokens[self.token].value
    }

    pub fn span(&self) -> Span {
        let token = &self.file.tokens[self.token];
        Span { file: self.file.id, start: token.start, end: token.end }
    }

    /// The whole document that this value is part of.
    pub fn root(&self) -> Json {
        self.at(0)
    }

    pub fn folder(&self) -> Option<&Path> {
        self.file.folder.as_deref()
    }

    /// The version that this value's file declares.
    pub fn version(&self) -> Version {
        self.file.version.get()
    }

    pub fn set_version(&self, version: Version) {
        self.file.version.set(version);
    }

    pub fn findings(&self) -> &Findings {
        &self.file.findings
    }

    /// Records an error about this value.
    pub fn report(&self, code: &'static str, message: impl Into<String>) {
        self.findings().add(Diagnostic::invalid(code, message).at(self.span()));
    }

    /// Records an error about this value, and gives up on it.
    pub fn fail<T>(&self, code: &'static str, message: impl Into<String>) -> Option<T> {
        self.report(code, message);
        None
    }

    /// Records an error about this value unless `holds`.
    pub fn check(&self, holds: bool, code: &'static str, message: &str) -> Option<()> {
        if holds { Some(()) } else { self.fail(code, message) }
    }

    /// Records a warning unless this file already has one with the same message.
    pub fn warn_once(&self, code: &'static str, message: String, span: Span) {
        if self.file.warned.borrow_mut().insert(message.clone()) {
            self.findings().add(Diagnostic::warning(code, message).at(span));
        }
    }

    /// Records that this value is not `wanted`.
    pub fn mistyped<T>(&self, wanted: &str) -> Option<T> {
        let found = match self.value() {
            Value::Null => "`null`".into(),
            Value::Flag(flag) => format!("`{flag}`"),
            Value::Number(number) => format!("the number {number}"),
            Value::Text(_) => "a string".into(),
            Value::Array => "an array".into(),
            Value::Object => "an object".into(),
        };
        self.fail("schema", format!("expected {wanted}, found {found}"))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.value(), Value::Array)
    }

    pub fn is_object(&self) -> bool {
        matches!(self.value(), Value::Object)
    }

    /// The string that this is, with no complaint if it is something else.
    pub fn as_text(&self) -> Option<&Text> {
        if let Value::Text(text) = self.value() { Some(text) } else { None }
    }

    pub fn is_text(&self, text: &str) -> bool {
        self.as_text().is_some_and(|own| **own == *text)
    }

    pub fn text(&self) -> Option<Text> {
        self.as_text().cloned().or_else(|| self.mistyped("a string"))
    }

    pub fn number(&self) -> Option<f64> {
        if let Value::Number(number) = self.value() { Some(*number) } else { self.mistyped("a number") }
    }

    pub fn positive(&self) -> Option<f64> {
        Some(self.number()?).filter(|&number| number > 0.0).or_else(|| self.mistyped("a number above 0"))
    }

    /// The whole number that this is, however it is spelled, with no complaint if it is something else.
    pub fn as_integer(&self) -> Option<i64> {
        if let Value::Number(number) = self.value() { whole(*number) } else { None }
    }

    pub fn integer(&self) -> Option<i64> {
        self.as_integer().or_else(|| self.mistyped("an integer"))
    }

    pub fn flag(&self) -> Option<bool> {
        if let Value::Flag(flag) = self.value() { Some(*flag) } else { self.mistyped("`true` or `false`") }
    }

    /// The meaning of a string that must be one of a few.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text()?;
        choices.iter().find(|(name, _)| **name == *text).map(|(_, meaning)| *meaning).or_else(|| {
            let names = choices.iter().map(|(name, _)| *name);
            let listed = names.clone().collect::<Vec<_>>().join("`, `");
            let finding = self.version().unknown(format!("`{text}` is not one of `{listed}`"));
            self.findings().misspelt(finding.at(self.span()), &text, names)
        })
    }

    /// A string that must be one of a few.
    pub fn keyword(&self, words: &[&'static str]) -> Option<&'static str> {
        self.choice(&words.iter().map(|&word| (word, word)).collect::<Vec<_>>())
    }

    /// Whether this string occurs anywhere inside.
    pub fn mentions(&self, text: &str) -> bool {
        let inside = &self.file.tokens[self.token..self.file.tokens[self.token].after as usize];
        inside.iter().any(|token| matches!(&token.value, Value::Text(found) if **found == *text))
    }

    fn children(&self) -> impl Iterator<Item = usize> {
        let tokens = &self.file.tokens;
        let end = tokens[self.token].after as usize;
        let inside = move |token: usize| Some(token).filter(|&token| token < end);
        std::iter::successors(inside(self.token + 1), move |&token| inside(tokens[token].after as usize))
    }

    /// The elements of an array.
    pub fn items(&self) -> Vec<Json> {
        if !self.is_array() {
            return self.mistyped("an array").unwrap_or_default();
        }
        self.children().map(|token| self.at(token)).collect()
    }

    /// The elements of an array that must have some.
    pub fn some_items(&self) -> Vec<Json> {
        self.check(!self.is_array() || self.children().next().is_some(), "schema", "this array must not be empty");
        self.items()
    }

    fn keys(&self) -> impl Iterator<Item = (&Text, usize)> {
        self.children().step_by(2).filter(|_| self.is_object()).filter_map(|token| {
            if let Value::Text(key) = &self.file.tokens[token].value { Some((key, token)) } else { None }
        })
    }

    /// The entries of an object, in the order of the file.
    pub fn entries(&self) -> Vec<Entry> {
        if !self.is_object() {
            return self.mistyped("an object").unwrap_or_default();
        }
        let entry = |(key, token): (&Text, _)| Entry {
            name: key.clone(),
            span: self.at(token).span(),
            value: self.at(token + 1),
        };
        let mut seen = FxHashSet::default();
        self.keys().filter(|(key, _)| seen.insert(key.as_ptr())).map(entry).collect()
    }

    /// The same in the order of the keys, so that the order of the file decides nothing.
    pub fn sorted_entries(&self) -> Vec<Entry> {
        let mut entries = self.entries();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries
    }

    /// Checks that this is an object, and reports each key that is not among `known`.
    pub fn fields(&self, known: &[&str]) -> Option<&Self> {
        if !self.is_object() {
            return self.mistyped("an object");
        }
        for (key, token) in self.keys().filter(|(key, _)| !known.contains(&&***key)) {
            let finding = self.version().unknown(format!("`{key}` is not a field here"));
            self.findings().add_misspelt(finding.at(self.at(token).span()), key, known);
        }
        Some(self)
    }

    /// The span of a key, if the object has it at all, even with `null`.
    pub fn key(&self, key: &str) -> Option<Span> {
        self.keys().find(|(name, _)| ***name == *key).map(|(_, token)| self.at(token).span())
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// An optional field. `null` counts as absent.
    pub fn get(&self, key: &str) -> Option<Json> {
        let (_, token) = self.keys().find(|(name, _)| ***name == *key)?;
        Some(self.at(token + 1)).filter(|value| !matches!(value.value(), Value::Null))
    }

    /// A required field.
    pub fn need(&self, key: &str) -> Option<Json> {
        if !self.is_object() {
            return self.mistyped("an object");
        }
        self.get(key).or_else(|| self.fail("schema", format!("this object needs the field `{key}`")))
    }

    /// What `read` makes of an optional field. The outer `None` is a failure.
    pub fn optional<T>(&self, key: &str, read: impl FnOnce(&Json) -> Option<T>) -> Option<Option<T>> {
        self.get(key).map_or(Some(None), |field| read(&field).map(Some))
    }

    /// The elements of an optional array.
    pub fn list(&self, key: &str) -> Vec<Json> {
        self.get(key).map(|list| list.items()).unwrap_or_default()
    }

    /// The entries of an optional object whose keys are declared names, sorted.
    pub fn map(&self, key: &str) -> Vec<Entry> {
        let entries = self.get(key).map(|map| map.sorted_entries()).unwrap_or_default();
        for entry in entries.iter().filter(|entry| entry.name.contains(|c: char| c.is_ascii_control())) {
            self.findings()
                .add(Diagnostic::invalid("schema", "a name must not hold a control character").at(entry.span));
        }
        entries
    }

    /// An optional string field.
    pub fn string_at(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.text()?.to_string())
    }

    /// The same, with no complaint if it is something else.
    pub fn unchecked_string(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.as_text()?.to_string())
    }

    /// An optional number field.
    pub fn number_at(&self, key: &str) -> Option<f64> {
        self.get(key)?.number()
    }

    /// An optional boolean field.
    pub fn flag_at(&self, key: &str) -> Option<bool> {
        self.get(key)?.flag()
    }
}

/// The integer that `number` equals, if binary64 can tell it from its neighbours.
pub fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() <= (1u64 << 53) as f64).then_some(number as i64)
}
