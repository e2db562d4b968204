//! Finds a variable by its full name, or by any tail of it that no other variable shares.

use crate::Error;

/// The names of one list of variables. A look-up that succeeds allocates nothing.
#[derive(Clone, Debug)]
pub struct Names {
    full: Vec<String>,
    /// A variable, and the byte at which one of its tails starts; sorted by the tail, with a full name first.
    tails: Vec<(usize, usize)>,
}

impl Names {
    /// Indexes names such as `Atmosphere.Chemistry.O3`.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let full: Vec<String> = names.into_iter().map(String::from).collect();
        let mut tails = Vec::new();
        for (index, name) in full.iter().enumerate() {
            tails.push((index, 0));
            tails.extend(name.match_indices('.').map(|(dot, _)| (index, dot + 1)));
        }
        tails.sort_unstable_by_key(|&(index, start)| (&full[index][start..], start != 0, index));
        Names { full, tails }
    }

    /// The position of the variable that `name` means.
    pub fn get(&self, name: &str) -> Option<usize> {
        match *self.matches(name) {
            [(index, _)] | [(index, 0), ..] => Some(index),
            _ => None,
        }
    }

    /// As [`Names::get`], with a message that calls the variables by `kind`.
    pub fn find(&self, kind: &str, name: &str) -> Result<usize, Error> {
        self.get(name).ok_or_else(|| {
            Error::Invalid(match self.matches(name) {
                [] => format!("the model has no {kind} `{name}`"),
                several => {
                    format!("`{name}` is ambiguous: {}", list(several.iter().map(|&(index, _)| &*self.full[index])))
                }
            })
        })
    }

    /// Every name that [`Names::get`] accepts, with its answer, sorted by bytes.
    pub fn spellings(&self) -> impl Iterator<Item = (&str, usize)> {
        let all = self.tails.iter().map(|&tail| (self.text(tail), tail.0));
        all.filter(|&(text, index)| self.get(text) == Some(index))
    }

    fn text(&self, (index, start): (usize, usize)) -> &str {
        &self.full[index][start..]
    }

    fn matches(&self, name: &str) -> &[(usize, usize)] {
        let rest = &self.tails[self.tails.partition_point(|&tail| self.text(tail) < name)..];
        &rest[..rest.partition_point(|&tail| self.text(tail) == name)]
    }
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
