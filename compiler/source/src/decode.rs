//! Turns the bytes of a text file into a string whose lines end in `\n`.

use encoding_rs::{DecoderResult, UTF_8};
use std::fmt;

/// Bytes that are not text in an encoding that is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    /// The text before the first bad byte, by which a caller can point at it.
    pub before: String,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    NotUtf8,
    NotUtf16,
    /// No text has one, but a wider encoding that is taken for UTF-8 or UTF-16 is full of them.
    Nul,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.before.matches('\n').count() + 1;
        let cause = match self.cause {
            Cause::NotUtf8 => "is not valid UTF-8 text",
            Cause::NotUtf16 => "is not valid UTF-16 text",
            Cause::Nul => "has a NUL character, as in UTF-32, or UTF-16 without a byte-order mark",
        };
        write!(f, "line {line} {cause}; save the file as UTF-8")
    }
}

impl std::error::Error for DecodeError {}

/// Decodes UTF-8, or UTF-16 after a byte-order mark. The mark is dropped, and CRLF and CR become `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    // This decoder follows a byte-order mark, and stops before the first malformed bytes.
    let mut decoder = UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).expect("the bytes fit in memory");
    let mut text = String::with_capacity(room);
    let (outcome, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);

    let cause = if let Some(nul) = text.find('\0') {
        text.truncate(nul);
        Cause::Nul
    } else if outcome == DecoderResult::InputEmpty {
        return Ok(tidy(text));
    } else if decoder.encoding() == UTF_8 {
        Cause::NotUtf8
    } else {
        Cause::NotUtf16
    };
    Err(DecodeError { before: tidy(text), cause })
}

fn tidy(mut text: String) -> String {
    // A tool that converts a file often puts its own mark before the one that was there.
    let marks = text.len() - text.trim_start_matches('\u{FEFF}').len();
    text.drain(..marks);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MARKED: &str = "\u{FEFF}{\"τ_c\":\r\n1,\r\"𝜌\":2}";

    fn utf16(text: &str) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| text.encode_utf16().flat_map(bytes).collect())
    }

    fn utf32(text: &str) -> [Vec<u8>; 2] {
        [u32::to_le_bytes, u32::to_be_bytes].map(|bytes| text.chars().map(u32::from).flat_map(bytes).collect())
    }

    fn unmarked() -> &'static str {
        MARKED.trim_start_matches('\u{FEFF}')
    }

    #[test]
    fn utf8_and_marked_utf16_give_the_same_text() {
        let twice_marked = format!("\u{FEFF}{MARKED}");
        let utf8 = [unmarked(), MARKED, &twice_marked].map(Vec::from);
        for bytes in [&utf8[..], &utf16(MARKED), &utf16(&twice_marked)].concat() {
            assert_eq!(decode(&bytes).unwrap(), "{\"τ_c\":\n1,\n\"𝜌\":2}");
        }
        assert_eq!(decode(b"").unwrap(), "");
        assert_eq!(decode(b"1").unwrap(), "1");
    }

    #[test]
    fn utf32_and_unmarked_utf16_are_refused_by_name() {
        for bytes in [utf16(unmarked()), utf32(unmarked()), utf32(MARKED), utf16("1")].concat() {
            assert_eq!(
                decode(&bytes).unwrap_err().to_string(),
                "line 1 has a NUL character, as in UTF-32, or UTF-16 without a byte-order mark; save the file as UTF-8"
            );
        }
    }

    #[test]
    fn malformed_bytes_are_refused_at_their_place() {
        // The replacement character is valid text, and is not the place of the fault.
        let latin_1 = decode(b"{\xEF\xBF\xBD\r\n\"\xB5g\"}").unwrap_err();
        assert_eq!(latin_1.to_string(), "line 2 is not valid UTF-8 text; save the file as UTF-8");
        assert_eq!(latin_1.before, "{\u{FFFD}\n\"");

        for bytes in utf16(MARKED) {
            let cut = decode(&bytes[..bytes.len() - 1]).unwrap_err();
            assert_eq!(cut.to_string(), "line 3 is not valid UTF-16 text; save the file as UTF-8");
        }
        assert!(decode(b"\xEF\xBB").is_err());
    }
}
