//! Turns the bytes of a text file, as any editor saves it, into a string whose lines end in `\n`.

use std::fmt;

/// Bytes that are not text in any encoding that is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    /// The text before the first bad byte, by which a caller can point at it.
    pub before: String,
    /// The encoding that the file was taken to have.
    pub encoding: &'static str,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.before.matches('\n').count() + 1;
        write!(f, "line {line} is not valid {} text; save the file as UTF-8", self.encoding)
    }
}

impl std::error::Error for DecodeError {}

/// Decodes UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, and rewrites CRLF and CR as `\n`.
///
/// Without a mark, a wide encoding is recognised by the zero bytes of a first character in ASCII.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [_, 0, 0, 0, ..] => utf32(bytes, u32::from_le_bytes),
        [0, 0, 0xFE, 0xFF, ..] | [0, 0, 0, _, ..] => utf32(bytes, u32::from_be_bytes),
        [0xFF, 0xFE, ..] | [_, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, _, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    };
    text.map(tidy).map_err(|error| DecodeError { before: tidy(error.before), ..error })
}

fn tidy(mut text: String) -> String {
    let marks = text.len() - text.trim_start_matches('\u{FEFF}').len();
    text.drain(..marks);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

fn utf8(bytes: &[u8]) -> Result<String, DecodeError> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let before = String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into_owned();
        DecodeError { before, encoding: "UTF-8" }
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (units, rest) = bytes.as_chunks();
    gather(char::decode_utf16(units.iter().copied().map(unit)).map(Result::ok), rest, "UTF-16")
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Result<String, DecodeError> {
    let (units, rest) = bytes.as_chunks();
    gather(units.iter().copied().map(unit).map(char::from_u32), rest, "UTF-32")
}

fn gather(
    characters: impl Iterator<Item = Option<char>>,
    rest: &[u8],
    encoding: &'static str,
) -> Result<String, DecodeError> {
    let mut before = String::new();
    for character in characters {
        match character {
            Some(character) => before.push(character),
            None => return Err(DecodeError { before, encoding }),
        }
    }
    if rest.is_empty() { Ok(before) } else { Err(DecodeError { before, encoding }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        for saved in ["{\"τ_c\":\r\n1}", "\u{FEFF}{\"τ_c\":\r1}"] {
            let encodings: [Vec<u8>; 5] = [
                saved.into(),
                saved.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                saved.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                saved.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
                saved.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
            ];
            for bytes in encodings {
                assert_eq!(decode(&bytes).unwrap(), "{\"τ_c\":\n1}");
            }
        }
    }

    #[test]
    fn latin_1_is_refused_at_its_line() {
        let error = decode(b"{\r\n\"\xB5g\"}").unwrap_err();
        assert_eq!(error.to_string(), "line 2 is not valid UTF-8 text; save the file as UTF-8");
    }
}
