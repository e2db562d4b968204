//! Takes a call's keywords one by one, and refuses those that are left.

use crate::errors::{raised, refused};
use esmc::messages::Diagnostic;
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub struct Keywords<'py> {
    given: Bound<'py, PyDict>,
    known: Vec<&'static str>,
}

impl<'py> Keywords<'py> {
    /// What `read` makes of some keywords, which must all be ones that it asks for.
    pub fn read<T>(given: &Bound<'py, PyDict>, read: impl FnOnce(&mut Self) -> PyResult<T>) -> PyResult<T> {
        let mut keywords = Keywords { given: given.clone(), known: Vec::new() };
        let result = read(&mut keywords)?;
        for name in given.keys() {
            let name: String = name.extract()?;
            if !keywords.known.contains(&&*name) {
                let finding = Diagnostic::invalid("request", format!("there is no keyword `{name}` here"));
                return Err(raised(finding.suggest(&name, &keywords.known).into()));
            }
        }
        Ok(result)
    }

    /// The value of a keyword, unless it is absent or `None`. `what` completes "it must be".
    pub fn get<T: FromPyObjectOwned<'py>>(&mut self, name: &'static str, what: &str) -> PyResult<Option<T>> {
        self.known.push(name);
        let Some(value) = self.given.get_item(name)?.filter(|value| !value.is_none()) else { return Ok(None) };
        value.extract().map(Some).map_err(|_| refused(format!("`{name}` must be {what}, not {value:?}")))
    }

    pub fn flag(&mut self, name: &'static str) -> PyResult<bool> {
        Ok(self.get(name, "True or False")?.unwrap_or(false))
    }

    /// One name, or a list of them.
    pub fn names(&mut self, name: &'static str) -> PyResult<Vec<String>> {
        Ok(self.get::<Several<String>>(name, "a name or a list of names")?.map_or_else(Vec::new, Several::list))
    }

    /// The value that a table has for the word that is given.
    pub fn choice<T: Copy>(&mut self, name: &'static str, table: &[(&str, T)]) -> PyResult<Option<T>> {
        let words: Vec<String> = table.iter().map(|row| format!("'{}'", row.0)).collect();
        let what = format!("one of {}", words.join(", "));
        let Some(word) = self.get::<String>(name, &what)? else { return Ok(None) };
        let found = table.iter().find(|row| row.0.eq_ignore_ascii_case(&word));
        found.map(|row| Some(row.1)).ok_or_else(|| refused(format!("`{name}` must be {what}, not '{word}'")))
    }
}

/// One value or a list, where the command line has a flag that may be repeated.
#[derive(FromPyObject)]
pub enum Several<T> {
    List(Vec<T>),
    One(T),
}

impl<T> Several<T> {
    pub fn list(self) -> Vec<T> {
        match self {
            Several::List(all) => all,
            Several::One(one) => vec![one],
        }
    }
}
