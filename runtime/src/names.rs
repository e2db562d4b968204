//! Finds a variable by its full name, or by any tail of it that no other variable shares.

use crate::Error;

/// The names of one list of variables. A look-up that succeeds allocates nothing.
#[derive(Clone, Debug)]
pub struct Names {
    full: Vec<String>,
    /// Sorted by their text, with a full name before the tails that spell the same.
    tails: Vec<Tail>,
}

/// A full name, or what follows one of its dots.
#[derive(Clone, Copy, Debug)]
struct Tail {
    variable: usize,
    /// The byte of the full name at which it starts.
    start: usize,
}

impl Tail {
    fn is_full(self) -> bool {
        self.start == 0
    }

    fn text(self, full: &[String]) -> &str {
        &full[self.variable][self.start..]
    }
}

impl Names {
    /// Indexes names such as `Atmosphere.Chemistry.O3`.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let full: Vec<String> = names.into_iter().map(String::from).collect();
        let mut tails = Vec::new();
        for (variable, name) in full.iter().enumerate() {
            tails.push(Tail { variable, start: 0 });
            tails.extend(name.match_indices('.').map(|(dot, _)| Tail { variable, start: dot + 1 }));
        }
        tails.sort_unstable_by_key(|tail| (tail.text(&full), !tail.is_full(), tail.variable));
        Names { full, tails }
    }

    /// The position of the variable that `name` means.
    pub fn get(&self, name: &str) -> Option<usize> {
        match self.matches(name) {
            [only] => Some(only.variable),
            [first, ..] if first.is_full() => Some(first.variable),
            _ => None,
        }
    }

    /// As [`Names::get`], with a message that calls the variables by `what`.
    pub fn find(&self, what: &str, name: &str) -> Result<usize, Error> {
        self.get(name).ok_or_else(|| match self.matches(name) {
            [] => unknown(what, name),
            several => {
                let candidates = list(several.iter().map(|tail| &*self.full[tail.variable]));
                Error::Invalid(format!("`{name}` is ambiguous: {candidates}"))
            }
        })
    }

    /// The position of the variable that has this full name.
    pub(crate) fn exact(&self, name: &str) -> Option<usize> {
        self.matches(name).first().filter(|tail| tail.is_full()).map(|tail| tail.variable)
    }

    /// As [`Names::exact`], with a message that calls the variables by `what`.
    pub(crate) fn find_exact(&self, what: &str, name: &str) -> Result<usize, Error> {
        self.exact(name).ok_or_else(|| unknown(what, name))
    }

    /// Every name that [`Names::get`] accepts, with its answer, sorted by bytes.
    pub fn spellings(&self) -> impl Iterator<Item = (&str, usize)> {
        let all = self.tails.iter().map(|tail| (tail.text(&self.full), tail.variable));
        all.filter(|&(text, variable)| self.get(text) == Some(variable))
    }

    fn matches(&self, name: &str) -> &[Tail] {
        let rest = &self.tails[self.tails.partition_point(|tail| tail.text(&self.full) < name)..];
        &rest[..rest.partition_point(|tail| tail.text(&self.full) == name)]
    }
}

fn unknown(what: &str, name: &str) -> Error {
    Error::Invalid(format!("the model has no {what} `{name}`"))
}

/// The first few names, quoted, and a count of the rest.
pub(crate) fn list<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first: Vec<String> = names.by_ref().take(8).map(|name| format!("`{name}`")).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_is_accepted_where_it_is_unambiguous() {
        let names = Names::new(["Top.A.x", "A.x", "B.x", "B.τ"]);
        assert_eq!(
            ["A.x", "B.x", "τ", "x", "op.A.x"].map(|name| names.get(name)),
            [Some(1), Some(2), Some(3), None, None]
        );
        assert_eq!(names.find("state", "x").unwrap_err().to_string(), "`x` is ambiguous: `Top.A.x`, `A.x`, `B.x`");
        assert_eq!(names.find("state", "y").unwrap_err().to_string(), "the model has no state `y`");
        let spellings: Vec<_> = names.spellings().collect();
        assert_eq!(spellings, [("A.x", 1), ("B.x", 2), ("B.τ", 3), ("Top.A.x", 0), ("τ", 3)]);
    }
}
