//! The tokens of the text form.

use std::fmt::{self, Write};

/// Text that is not a valid tape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for SyntaxError {}

pub(super) type Parsed<T> = Result<T, SyntaxError>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TokenKind {
    Word,
    Integer,
    Float,
    Quoted,
    Sign,
    End,
}

/// A cursor over tokens.
pub(super) struct Lexer<'a> {
    source: &'a str,
    /// Where the next token starts.
    pub start: usize,
    pub kind: TokenKind,
    pub text: &'a str,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut lexer = Lexer { source, start: 0, kind: TokenKind::End, text: "" };
        lexer.take();
        lexer
    }

    /// Gives the next token's text, and moves on.
    pub fn take(&mut self) -> &'a str {
        let mut rest = self.source[self.start + self.text.len()..].trim_start();
        while rest.starts_with("//") {
            rest = rest.trim_start_matches(|c| c != '\n').trim_start();
        }
        let (kind, len) = measure(rest);
        self.start = self.source.len() - rest.len();
        self.kind = kind;
        std::mem::replace(&mut self.text, &rest[..len])
    }

    /// Moves past the next token if it is this word or sign.
    pub fn eat(&mut self, text: &str) -> bool {
        self.text == text && !self.take().is_empty()
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        let found = if self.kind == TokenKind::End { "the end".into() } else { format!("`{:.40}`", self.text) };
        self.error(self.start, format!("expected {what}, found {found}"))
    }

    pub fn error(&self, offset: usize, message: String) -> SyntaxError {
        let before = &self.source[..offset];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        SyntaxError { line: before.matches('\n').count() + 1, column, message }
    }

    /// An integer with its sign.
    pub fn integer(&mut self) -> Parsed<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let value = self.text.parse::<i128>().ok().and_then(|digits| i64::try_from(sign * digits).ok());
        value.ok_or_else(|| self.expected("a 64-bit integer")).inspect(|_| _ = self.take())
    }

    /// An integer that is not negative.
    pub fn count(&mut self) -> Parsed<usize> {
        self.text.parse().map_err(|_| self.expected("a count")).inspect(|_| _ = self.take())
    }

    /// A float with its sign.
    pub fn float(&mut self) -> Parsed<f64> {
        let negative = self.eat("-");
        let value: f64 = self.text.parse().map_err(|_| self.expected("a number"))?;
        self.take();
        Ok(if negative { -value } else { value })
    }

    /// A word, or any text in quotes.
    pub fn name(&mut self) -> Parsed<String> {
        let name = match self.kind {
            TokenKind::Word => Some(self.text.to_owned()),
            TokenKind::Quoted => unquote(self.text),
            _ => None,
        };
        name.ok_or_else(|| self.expected("a name or a well-formed string")).inspect(|_| _ = self.take())
    }
}

/// The kind and the length of the token that opens `text`.
fn measure(text: &str) -> (TokenKind, usize) {
    let bytes = text.as_bytes();
    let at = |index: usize| bytes.get(index).copied().unwrap_or(0);
    let run = |from: usize, goes_on: &dyn Fn(usize) -> bool| {
        (from..bytes.len()).find(|&k| !goes_on(k)).unwrap_or(bytes.len())
    };
    let is_letter = |index: usize| at(index).is_ascii_alphanumeric() || at(index) == b'_';
    match text.chars().next() {
        None => (TokenKind::End, 0),
        Some('0'..='9') => {
            let is_inner = |k: usize| at(k) == b'.' || at(k) == b'-' && at(k - 1) == b'e';
            let len = run(1, &|k| is_letter(k) || is_inner(k) && at(k + 1).is_ascii_digit());
            (if bytes[..len].iter().all(u8::is_ascii_digit) { TokenKind::Integer } else { TokenKind::Float }, len)
        }
        Some(first) if is_letter(0) || first == '%' => {
            (TokenKind::Word, run(1, &|k| is_letter(k) || at(k) == b'.' && is_letter(k + 1)))
        }
        Some('"') => (TokenKind::Quoted, text[1..].find('"').map_or(text.len(), |end| end + 2)),
        _ if ["..", "<=", ">=", "==", "!=", "->"].iter().any(|sign| text.starts_with(sign)) => (TokenKind::Sign, 2),
        Some(other) => (TokenKind::Sign, other.len_utf8()),
    }
}

/// A name as one token. In quotes, `\u{..}` stands for a quote, a backslash or a control character.
pub(super) fn quote(name: &str) -> String {
    if measure(name) == (TokenKind::Word, name.len()) {
        return name.to_owned();
    }
    let mut quoted = String::from('"');
    for c in name.chars() {
        if c == '"' || c == '\\' || c.is_control() {
            _ = write!(quoted, "{}", c.escape_unicode());
        } else {
            quoted.push(c);
        }
    }
    quoted + "\""
}

fn unquote(token: &str) -> Option<String> {
    let mut parts = token.strip_prefix('"')?.strip_suffix('"')?.split('\\');
    let first = parts.next()?.to_owned();
    parts.try_fold(first, |mut text, part| {
        let (digits, rest) = part.strip_prefix("u{")?.split_once('}')?;
        text.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
        Some(text + rest)
    })
}
