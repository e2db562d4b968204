//! Reads the fields of an operation that are not expressions. Each method refuses a term of the wrong form.

use super::resolution::{Call, Resolution};
use super::scope::Scope;
use crate::json::Text;
use crate::limits::{MAX_EXTENT, MAX_RANK};
use crate::term::TermId;
use esmc_source::Diagnostic;
use std::collections::BTreeMap;

/// Applies `read` to an optional field. The outer `None` is a failure.
pub fn optional<T>(field: Option<TermId>, read: impl FnOnce(TermId) -> Option<T>) -> Option<Option<T>> {
    field.map_or(Some(None), |field| read(field).map(Some))
}

impl Resolution<'_> {
    pub fn required(&self, call: Call, field: &str) -> Option<TermId> {
        let op = &call.operation.op;
        call.field(field).or_else(|| self.refuse(call.id, "schema", format!("`{op}` needs the field `{field}`")))
    }

    pub fn word(&self, id: TermId) -> Option<Text> {
        self.terms.name(id).or_else(|| self.refuse(id, "schema", "expected a string"))
    }

    /// The meaning of a word that must be one of a few.
    pub fn choice<T: Copy>(&self, id: TermId, code: &'static str, choices: &[(&str, T)]) -> Option<T> {
        let word = self.word(id)?;
        choices.iter().find(|(name, _)| **name == *word).map(|(_, meaning)| *meaning).or_else(|| {
            let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
            let message = format!("`{word}` is not one of `{}`", names.join("`, `"));
            self.findings().misspelt(self.finding(id, code, message), &word, names)
        })
    }

    pub fn list(&self, id: TermId) -> Option<Vec<TermId>> {
        self.terms.items(id).or_else(|| self.refuse(id, "schema", "expected an array"))
    }

    pub fn filled_list(&self, id: TermId) -> Option<Vec<TermId>> {
        let items = self.list(id)?;
        if items.is_empty() { self.refuse(id, "schema", "this array must not be empty") } else { Some(items) }
    }

    /// A list with one item for each axis.
    pub fn axis_list(&self, id: TermId) -> Option<Vec<TermId>> {
        let items = self.list(id)?;
        if items.len() > MAX_RANK {
            self.exceed(id, format!("this has more than {MAX_RANK} axes"))
        } else {
            Some(items)
        }
    }

    pub fn pair(&self, id: TermId) -> Option<[TermId; 2]> {
        self.list(id)?.try_into().ok().or_else(|| self.refuse(id, "schema", "expected an array of two"))
    }

    pub fn object(&self, id: TermId) -> Option<BTreeMap<Text, TermId>> {
        let entries = self.terms.entries(id).or_else(|| self.refuse(id, "schema", "expected an object"))?;
        Some(entries.into_iter().collect())
    }

    /// An object that may have only these keys.
    pub fn record(&self, id: TermId, keys: &[&str]) -> Option<BTreeMap<Text, TermId>> {
        let record = self.object(id)?;
        let Some(key) = record.keys().find(|key| !keys.contains(&key.as_ref())) else { return Some(record) };
        self.findings().misspelt(self.finding(id, "schema", format!("`{key}` is not a field here")), key, keys)
    }

    /// An integer, which may be an expression over metaparameters.
    pub fn integer(&self, id: TermId, scope: Scope) -> Option<i64> {
        let value =
            self.terms.fold(id, self.site, &|name| self.assembly().metaparameter(self.instance(scope), name))?;
        if !(-MAX_EXTENT..=MAX_EXTENT).contains(&value) {
            return self.exceed(id, format!("{value} is beyond {MAX_EXTENT}"));
        }
        Some(value)
    }

    pub fn count(&self, id: TermId, scope: Scope) -> Option<usize> {
        self.integer(id, scope)?.try_into().ok().or_else(|| self.refuse(id, "schema", "this cannot be negative"))
    }

    fn exceed<T>(&self, id: TermId, message: String) -> Option<T> {
        self.findings().fail(Diagnostic::unsupported("limit_exceeded", message).at(self.span(id)))
    }
}
