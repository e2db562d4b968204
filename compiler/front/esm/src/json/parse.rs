//! A JSON parser that keeps the place of every value, refuses a repeated key, and does not recurse.

use super::Text;
use crate::limits::MAX_NESTING;
use esmc_source::{Diagnostic, FileId, Severity, Span};
use rustc_hash::FxHashSet;

/// A value or a key. The contents of an array or an object follow it, keys and values in turn.
pub struct Token {
    pub value: Value,
    pub start: u32,
    pub end: u32,
    /// The token after this one's contents.
    pub after: u32,
}

pub enum Value {
    Null,
    Flag(bool),
    Number(f64),
    Text(Text),
    Array,
    Object,
}

/// Parses `text`. A repeated key goes to `report` and the parse continues; any other fault ends it.
pub fn parse(text: &str, file: FileId, report: &mut dyn FnMut(Diagnostic)) -> Result<Vec<Token>, Diagnostic> {
    let mut parser = Parser { text, file, at: 0, tokens: Vec::new(), open: Vec::new(), strings: FxHashSet::default() };
    loop {
        let mut first = parser.value()?;
        while !parser.next_element(first, report)? {
            if parser.open.is_empty() {
                return parser.finish();
            }
            first = false;
        }
    }
}

/// A key of an object, with its value as it is spelled.
struct Key<'a> {
    text: &'a Text,
    span: Span,
    value: &'a str,
}

struct Parser<'a> {
    text: &'a str,
    file: FileId,
    at: usize,
    tokens: Vec<Token>,
    /// The arrays and objects that are not closed yet.
    open: Vec<usize>,
    strings: FxHashSet<Text>,
}

impl Parser<'_> {
    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    fn fault(&self, start: usize, end: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::invalid("json_syntax", message).at(self.span(start, end))
    }

    fn peek(&mut self) -> Option<u8> {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest.iter().take_while(|byte| matches!(byte, b' ' | b'\n' | b'\t' | b'\r')).count();
        self.text.as_bytes().get(self.at).copied()
    }

    /// Says what stands where `wanted` should, naming the slips that people make.
    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let rest = &self.text[self.at..];
        let Some(found) = rest.chars().next() else {
            let end = self.text.trim_end().len();
            let fault = self.fault(end, end, format!("the file ends where {wanted} should follow"));
            let opening = self.open.last().map(|&open| self.tokens[open].start as usize);
            return fault.label(opening.map_or(Span::NONE, |at| self.span(at, at + 1)), "this is never closed");
        };
        if rest.starts_with("//") || rest.starts_with("/*") || found == '#' {
            let end = self.at + rest.find('\n').unwrap_or(rest.len());
            return self.fault(self.at, end, "JSON has no comments").advise("move the text to a `description` field");
        }
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()).max(found.len_utf8());
        let shown: String = rest[..word].chars().take(40).flat_map(char::escape_debug).collect();
        let fault = self.fault(self.at, self.at + word, format!("expected {wanted}, found `{shown}`"));
        match &rest[..word] {
            "'" | "“" | "”" | "‘" | "’" => fault.advise("JSON strings take straight double quotes"),
            "NaN" | "Infinity" | "nan" | "inf" | "Inf" => fault.note("JSON has only finite numbers"),
            "True" | "False" | "None" => fault.advise("JSON spells these `true`, `false` and `null`"),
            _ => fault,
        }
    }

    fn push(&mut self, value: Value, start: usize) {
        let after = self.tokens.len() as u32 + 1;
        self.tokens.push(Token { value, start: start as u32, end: self.at as u32, after });
    }

    /// Reads a scalar, or the opening of an array or an object, and says whether it was an opening.
    fn value(&mut self) -> Result<bool, Diagnostic> {
        let byte = self.peek();
        let start = self.at;
        let value = match byte {
            Some(b'"') => Value::Text(self.string()?),
            Some(b'-' | b'+' | b'.' | b'0'..=b'9') => Value::Number(self.number()?),
            Some(b'[') => self.opening(Value::Array)?,
            Some(b'{') => self.opening(Value::Object)?,
            _ => {
                let words = [("true", Value::Flag(true)), ("false", Value::Flag(false)), ("null", Value::Null)];
                let found = words.into_iter().find(|(word, _)| self.text[start..].starts_with(word));
                let (word, value) = found.ok_or_else(|| self.unexpected("a value"))?;
                self.at += word.len();
                value
            }
        };
        self.push(value, start);
        Ok(matches!(byte, Some(b'[' | b'{')))
    }

    fn opening(&mut self, value: Value) -> Result<Value, Diagnostic> {
        if self.open.len() == MAX_NESTING {
            let message = format!("arrays and objects are nested more than {MAX_NESTING} deep");
            return Err(Diagnostic::unsupported("limit_exceeded", message).at(self.span(self.at, self.at + 1)));
        }
        self.open.push(self.tokens.len());
        self.at += 1;
        Ok(value)
    }

    /// Moves to the next value of the innermost array or object, or closes it and returns false.
    fn next_element(&mut self, first: bool, report: &mut dyn FnMut(Diagnostic)) -> Result<bool, Diagnostic> {
        let Some(&open) = self.open.last() else { return Ok(false) };
        let is_object = matches!(self.tokens[open].value, Value::Object);
        let close = if is_object { b'}' } else { b']' };
        if self.peek() == Some(close) {
            self.at += 1;
            self.open.pop();
            self.tokens[open].end = self.at as u32;
            self.tokens[open].after = self.tokens.len() as u32;
            if is_object {
                self.check_keys(open, report);
            }
            return Ok(false);
        }
        if !first {
            self.expect(b',', if is_object { "`,` or `}`" } else { "`,` or `]`" })?;
            let comma = self.at - 1;
            if self.peek() == Some(close) {
                return Err(self.fault(comma, comma + 1, "JSON allows no trailing comma").advise("remove it"));
            }
        }
        if is_object {
            if self.peek() != Some(b'"') {
                return Err(self.unexpected("a key in double quotes"));
            }
            self.value()?;
            self.expect(b':', "`:`")?;
        }
        Ok(true)
    }

    fn expect(&mut self, byte: u8, wanted: &str) -> Result<(), Diagnostic> {
        if self.peek() != Some(byte) {
            return Err(self.unexpected(wanted));
        }
        self.at += 1;
        Ok(())
    }

    /// A key that is repeated with the same value is not ambiguous, and only earns a warning.
    fn check_keys(&self, object: usize, report: &mut dyn FnMut(Diagnostic)) {
        let mut keys = Vec::new();
        let mut next = object + 1;
        while let Some([Token { value: Value::Text(key), start, end, .. }, value]) = self.tokens.get(next..next + 2) {
            let spelled = &self.text[value.start as usize..value.end as usize];
            keys.push(Key { text: key, span: Span { file: self.file, start: *start, end: *end }, value: spelled });
            next = value.after as usize;
        }
        // Strings are interned, so equal keys have one address.
        keys.sort_by_key(|key| key.text.as_ptr());
        for (first, again) in keys.iter().zip(keys.iter().skip(1)).filter(|(a, b)| Text::ptr_eq(a.text, b.text)) {
            let severity = if first.value == again.value { Severity::Warning } else { Severity::Invalid };
            let finding = Diagnostic::new(severity, "duplicate_key", format!("the key `{}` appears twice", first.text));
            report(finding.label(again.span, "given again here").label(first.span, "first given here"));
        }
    }

    fn finish(mut self) -> Result<Vec<Token>, Diagnostic> {
        match self.peek() {
            None => Ok(self.tokens),
            Some(_) => Err(self.unexpected("the end of the file")),
        }
    }

    fn number(&mut self) -> Result<f64, Diagnostic> {
        let start = self.at;
        let rest = &self.text.as_bytes()[start..];
        self.at += rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let spelled = &self.text[start..self.at];
        match spelled.parse::<f64>() {
            Ok(number) if is_json_number(spelled) && number.is_finite() => Ok(number),
            Ok(_) if is_json_number(spelled) => {
                Err(self.fault(start, self.at, "this number is too large for binary64"))
            }
            _ => {
                Err(self.fault(start, self.at, "this is not a JSON number").note("numbers look like `-0.5` or `1e-3`"))
            }
        }
    }

    fn string(&mut self) -> Result<Text, Diagnostic> {
        let opening = self.at;
        let mut unescaped = String::new();
        self.at += 1;
        loop {
            let rest = &self.text[self.at..];
            let plain = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20)).unwrap_or(rest.len());
            self.at += plain;
            match rest.as_bytes().get(plain) {
                Some(b'"') if unescaped.is_empty() => return Ok(self.close_string(&rest[..plain])),
                Some(b'"') => return Ok(self.close_string(&(unescaped + &rest[..plain]))),
                Some(b'\\') => {
                    unescaped.push_str(&rest[..plain]);
                    unescaped.push(self.escape()?);
                }
                Some(b'\n') | None => {
                    return Err(self.fault(opening, self.at, "this string is not closed on its line"));
                }
                Some(_) => return Err(self.fault(self.at, self.at + 1, "a control character must be escaped")),
            }
        }
    }

    fn close_string(&mut self, text: &str) -> Text {
        self.at += 1;
        self.strings.get(text).cloned().unwrap_or_else(|| {
            let text = Text::from(text);
            self.strings.insert(text.clone());
            text
        })
    }

    fn escape(&mut self) -> Result<char, Diagnostic> {
        let start = self.at;
        let letter = self.text.as_bytes().get(start + 1).copied();
        if let Some(found) = b"\"\\/bfnrt".iter().position(|&known| Some(known) == letter) {
            self.at += 2;
            return Ok(b"\"\\/\x08\x0C\n\r\t"[found].into());
        }
        let unit = |at: usize| {
            let digits = self.text.get(at..at + 6)?.strip_prefix("\\u")?;
            u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
        };
        let units = [start, start + 6].into_iter().map_while(unit);
        let character = char::decode_utf16(units).next().and_then(Result::ok).ok_or_else(|| {
            self.fault(start, start + 2, "this is not an escape that JSON knows").advise("write a backslash as `\\\\`")
        })?;
        self.at += 6 * character.len_utf16();
        Ok(character)
    }
}

/// Whether a string that Rust reads as a number also follows JSON's narrower grammar.
fn is_json_number(spelled: &str) -> bool {
    let mantissa = spelled.strip_prefix('-').unwrap_or(spelled).split(['e', 'E']).next().unwrap_or("");
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    digits(whole) && digits(fraction) && (whole == "0" || !whole.starts_with('0'))
}
