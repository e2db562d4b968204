//! Names that a format can hold, and that stay different from one another.

use std::collections::{HashMap, HashSet};

/// A name for each of `wanted`, of at most `longest` bytes. `legal` mends what the format does not allow.
///
/// A name that needs no mending stays as it is, unless an earlier one is the same. Any other takes `_2`, `_3` and so
/// on where it would otherwise be another's.
pub fn distinct(wanted: &[&str], longest: usize, legal: impl Fn(&str) -> String) -> Vec<String> {
    let mut names: Vec<String> = wanted.iter().map(|name| cut(&legal(name), longest).to_owned()).collect();
    let mut taken = HashSet::new();
    let mut others = Vec::new();
    for (position, name) in names.iter().enumerate() {
        if name != wanted[position] || !taken.insert(name.clone()) {
            others.push(position);
        }
    }

    let mut last_numbers: HashMap<String, usize> = HashMap::new();
    for position in others {
        let stem = names[position].clone();
        let number = last_numbers.entry(stem.clone()).or_insert(1);
        while !taken.insert(names[position].clone()) {
            *number += 1;
            let suffix = format!("_{number}");
            names[position] = format!("{}{suffix}", cut(&stem, longest - suffix.len()));
        }
    }
    names
}

/// The start of a text, in whole characters.
pub fn cut(text: &str, most_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(most_bytes)]
}

/// The name of one cell of an array, such as `u[2,3]`, with subscripts from 1.
pub fn cell_name(name: &str, extents: impl IntoIterator<Item = usize>, mut cell: usize) -> String {
    let subscript = |len: usize| {
        let subscript = cell % len + 1;
        cell /= len;
        subscript.to_string()
    };
    let subscripts: Vec<_> = extents.into_iter().map(subscript).collect();
    if subscripts.is_empty() { name.to_owned() } else { format!("{name}[{}]", subscripts.join(",")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mended_name_gives_way_to_one_that_is_legal() {
        let wanted = ["a b", "a_b", "a_b", "a_b_2", "ééé1", "ééé2"];
        let names = distinct(&wanted, 6, |name| name.replace(' ', "_"));
        assert_eq!(names, ["a_b_3", "a_b", "a_b_4", "a_b_2", "ééé", "éé_2"]);
    }
}
