//! The only ways in which text from a document reaches generated source.

/// A C string literal. Octal escapes have a fixed length, and leave no room for a trigraph.
pub fn c_string(text: &str) -> String {
    let spell = |byte: u8| match byte {
        b' ' | b'.' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(spell).collect::<String>())
}

/// Text for the inside of a C comment: on one line, of bounded length, and unable to open or close anything.
pub fn comment(text: &str) -> String {
    const LONGEST: usize = 80;
    let spell = |c: char| match c {
        '*' => '·',
        _ if c.is_alphanumeric() || " ._-+/^()[],%°=".contains(c) => c,
        _ => '\u{FFFD}',
    };
    text.chars().take(LONGEST).map(spell).chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_escapes_a_literal_or_a_comment() {
        assert_eq!(c_string("M.τ1\"??/\n"), r#""M.\317\2041\042\077\077\057\012""#);
        assert_eq!(comment("τ */ x\n??/\\\u{202e}"), "τ ·/ x���/��");
    }
}
