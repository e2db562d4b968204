//! The name of a library: safe in a file name, and as a prefix in C and in Fortran.

use crate::reserved::clash;
use esmc_source::Diagnostic;
use std::fmt;

/// Fortran allows 63 characters, and the longest suffix takes the rest.
const LONGEST: usize = 40;

/// An ASCII letter, and then letters, digits and underscores, which name nothing of the system's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(String);

impl Name {
    /// A name that the user chose, which is taken as it is or refused.
    pub fn new(text: &str) -> Result<Name, Diagnostic> {
        let safe = Name::suggested_by(text);
        if safe.0 == text {
            return Ok(safe);
        }
        let form = || format!("a name is an ASCII letter and then letters, digits or `_`, at most {LONGEST} in all");
        Err(Diagnostic::invalid("library_name", format!("{text:?} cannot name a library"))
            .note(clash(text).unwrap_or_else(form))
            .advise(format!("`{safe}` would do")))
    }

    /// The nearest safe name to any text.
    pub fn suggested_by(text: &str) -> Name {
        let mut name = text.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !name.contains(|c: char| c.is_ascii_alphanumeric()) {
            name = "model".into();
        } else if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || clash(&name).is_some() {
            name = format!("model_{}", name.trim_start_matches('_'));
        }
        name.truncate(LONGEST);
        Name(name)
    }

    /// Our own text, with this name for each `NAME`.
    pub(crate) fn fill(&self, template: &str) -> String {
        template.replace("NAME", &self.0)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_suggests_a_name_that_is_accepted() {
        let long = "x".repeat(99);
        let pairs = [
            ("my model-2", "my_model_2"),
            ("3d", "model_3d"),
            ("τ", "model"),
            ("../x", "model_x"),
            ("esmc", "model_esmc"),
            ("m", "model_m"),
            ("time", "model_time"),
            ("timer", "model_timer"),
            ("C-Int", "model_C_Int"),
            ("c-cycle", "c_cycle"),
        ];
        for (text, safe) in pairs.into_iter().chain([("", "model"), (&long, &long[..LONGEST])]) {
            assert_eq!(Name::suggested_by(text), Name::new(safe).unwrap());
            assert!(Name::new(text).is_err());
        }
    }
}
