//! What a reader is told: the document's `reader_options`, and the variables that are wanted.

use crate::read::reader::Read;
use esmc_source::Diagnostic;
use serde_json::{Map, Value};
use std::collections::{HashMap, HashSet};

/// The names of the variables that may be asked for. A file need not have them all.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// Those that are read as numbers.
    pub numbers: HashSet<String>,
    /// Those that are read as text, if they can be.
    pub texts: HashSet<String>,
}

impl Wanted {
    pub(super) fn has(&self, name: &str) -> bool {
        self.numbers.contains(name) || self.texts.contains(name)
    }

    /// The names that a header may spell in any case, by their lower case. Short ones are symbols, and `T` is not `t`.
    pub(super) fn in_any_case(&self) -> HashMap<String, &str> {
        const SHORTEST_WORD: usize = 4;
        let mut names: Vec<&str> = self.numbers.union(&self.texts).map(String::as_str).collect();
        names.retain(|name| name.chars().count() >= SHORTEST_WORD);
        names.sort_unstable();
        names.into_iter().map(|name| (name.to_lowercase(), name)).collect()
    }
}

/// Options whose keys the reader knows.
pub struct Options(Map<String, Value>);

impl Options {
    pub fn new(json: Option<&str>, reader: &str, known: &[&str]) -> Result<Options, Diagnostic> {
        let invalid = |message: String| Diagnostic::invalid("data_source_invalid", message);
        let options: Map<String, Value> = serde_json::from_str(json.unwrap_or("{}"))
            .map_err(|_| invalid("`reader_options` must be an object".into()))?;
        let Some(unknown) = options.keys().find(|key| !known.contains(&key.as_str())) else {
            return Ok(Options(options));
        };
        let listed = if known.is_empty() { "none".to_owned() } else { format!("`{}`", known.join("`, `")) };
        let finding = invalid(format!("the reader `{reader}` has no option `{unknown}`"));
        Err(finding.note(format!("it has {listed}")).suggest(unknown, known))
    }

    fn typed<'a, T>(&'a self, key: &str, what: &str, take: impl Fn(&'a Value) -> Option<T>) -> Read<Option<T>> {
        let given = self.0.get(key).filter(|value| !value.is_null());
        given.map(|value| take(value).ok_or_else(|| format!("the option `{key}` must be {what}").into())).transpose()
    }

    pub fn text(&self, key: &str) -> Read<Option<&str>> {
        self.typed(key, "a string", Value::as_str)
    }

    pub fn character(&self, key: &str) -> Read<Option<u8>> {
        let byte = |value: &Value| if let [byte] = value.as_str()?.as_bytes() { Some(*byte) } else { None };
        self.typed(key, "one ASCII character", byte)
    }

    pub fn flag(&self, key: &str) -> Read<bool> {
        Ok(self.typed(key, "`true` or `false`", Value::as_bool)?.unwrap_or(false))
    }

    pub fn number(&self, key: &str) -> Read<Option<f64>> {
        self.typed(key, "a number", Value::as_f64)
    }

    pub fn count(&self, key: &str) -> Read<Option<usize>> {
        let whole = |value: &Value| value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        Ok(self.typed(key, "a whole number from 0", whole)?.map(|number| number as usize))
    }

    pub fn list(&self, key: &str) -> Read<Vec<&str>> {
        let texts = self.typed(key, "a list of strings", |value| value.as_array()?.iter().map(Value::as_str).collect());
        Ok(texts?.unwrap_or_default())
    }
}
