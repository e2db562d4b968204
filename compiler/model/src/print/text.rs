//! Numbers, arrays and a document's own words, as the listing spells them.

use crate::Array;

/// The most items of a list that are shown.
pub(super) const MOST_ITEMS: usize = 8;

/// The most characters of a name that are shown, since a name is repeated at every use.
const LONGEST_NAME: usize = 200;

/// A document's text, with whatever could break a line or steer a terminal written as an escape.
pub(super) fn escaped(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        let separates_or_reorders = matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || separates_or_reorders {
            plain.extend(c.escape_default());
        } else {
            plain.push(c);
        }
    }
    plain
}

/// A name, escaped and of bounded length.
pub(super) fn name(text: &str) -> String {
    match text.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => escaped(&text[..end]) + "…",
        None => escaped(text),
    }
}

/// The shortest digits that read back as the same number.
pub(super) fn number(value: f64) -> String {
    if value == 0.0 || (1e-4..1e7).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

/// Items between commas. Of a long list, the first few and the last.
pub(super) fn abridged<T>(items: &[T], spell: impl Fn(&T) -> String) -> String {
    let spell_all = |items: &[T]| items.iter().map(&spell).collect::<Vec<_>>().join(", ");
    match items {
        [.., last] if items.len() > MOST_ITEMS => format!("{}, …, {}", spell_all(&items[..3]), spell(last)),
        _ => spell_all(items),
    }
}

/// Numbers in brackets, with their count if some are left out.
pub(super) fn numbers(values: &[f64]) -> String {
    let list = abridged(values, |&value| number(value));
    if values.len() > MOST_ITEMS { format!("[{list}; {}]", values.len()) } else { format!("[{list}]") }
}

/// An array in reading order, with its shape unless the numbers show it.
pub(super) fn array(array: &Array) -> String {
    match array.shape[..] {
        [] => number(array.values[0]),
        [_] => numbers(&array.values),
        _ => {
            let shape: Vec<String> = array.shape.iter().map(usize::to_string).collect();
            format!("[{}; {}]", abridged(&array.values, |&value| number(value)), shape.join(" x "))
        }
    }
}
