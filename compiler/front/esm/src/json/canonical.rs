//! One spelling for a value, whatever the order of its keys and the layout of its file.

use super::{Json, Value};
use crate::findings::deep;
use std::fmt::Write;

impl Json {
    /// The value as JSON on one line, with its keys sorted. Equal values give equal texts.
    pub fn canonical(&self) -> String {
        let mut text = String::new();
        self.spell(&mut text);
        text
    }

    fn spell(&self, text: &mut String) {
        match self.value() {
            Value::Null => text.push_str("null"),
            Value::Flag(flag) => _ = write!(text, "{flag}"),
            Value::Number(number) => _ = write!(text, "{number:?}"),
            Value::Text(string) => quote(string, text),
            Value::Array => {
                text.push('[');
                for (position, item) in self.items().iter().enumerate() {
                    text.extend((position > 0).then_some(','));
                    deep(|| item.spell(text));
                }
                text.push(']');
            }
            Value::Object => {
                text.push('{');
                for (position, entry) in self.sorted_entries().iter().enumerate() {
                    text.extend((position > 0).then_some(','));
                    quote(&entry.name, text);
                    text.push(':');
                    deep(|| entry.value.spell(text));
                }
                text.push('}');
            }
        }
    }
}

fn quote(string: &str, text: &mut String) {
    text.push('"');
    for c in string.chars() {
        match c {
            '"' | '\\' => text.extend(['\\', c]),
            ..' ' => _ = write!(text, "\\u{:04x}", u32::from(c)),
            _ => text.push(c),
        }
    }
    text.push('"');
}
