//! A document's text, as a plot can show it.

/// The most characters of a title, or of the name of an axis.
pub const LONGEST_LABEL: usize = 60;

/// `name (units)`, or the one of them that there is.
pub fn labelled(name: &str, units: &str) -> String {
    let label = match (name, units) {
        (_, "" | "1") => name.to_owned(),
        ("", _) => units.to_owned(),
        _ => format!("{name} ({units})"),
    };
    legible(&label, LONGEST_LABEL)
}

/// A document's text without the characters that XML cannot hold, and without its middle if it is too long.
pub fn legible(text: &str, longest: usize) -> String {
    let spell = |c: char| match c {
        _ if c.is_whitespace() => ' ',
        _ if c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}') => '\u{FFFD}',
        _ => c,
    };
    let mut letters: Vec<char> = text.chars().map(spell).collect();
    if letters.len() > longest {
        let head = longest / 2;
        let tail = longest - head - 1;
        letters.splice(head..letters.len() - tail, ['…']);
    }
    letters.into_iter().collect()
}
