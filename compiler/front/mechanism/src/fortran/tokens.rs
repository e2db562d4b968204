//! Splits Fortran into statements of tokens, without comments and continuations.

use crate::files::Passage;
use esmc_source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Name,
    Number,
    /// A string, without its quotes.
    Text,
    Mark,
}

pub struct Token {
    pub class: Class,
    pub written: String,
    /// In lower case, and for an operator such as `.GT.` in its newer spelling. Empty for a string.
    pub word: String,
    pub span: Span,
}

/// The tokens of one statement. There is at least one.
pub type Line = Vec<Token>;

const LONG_MARKS: [&str; 7] = ["**", "==", "/=", "<=", ">=", "::", "=>"];
const OLD_OPERATORS: [(&str, &str); 6] =
    [(".eq.", "=="), (".ne.", "/="), (".lt.", "<"), (".le.", "<="), (".gt.", ">"), (".ge.", ">=")];

pub fn lines(passage: &Passage) -> Vec<Line> {
    let text = &*passage.text;
    let mut lines = Vec::new();
    let mut line = Line::new();
    // An `&` that ends a line joins it to the next that has a token. Another may open that one.
    let mut is_continued = false;
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        at += match first {
            '!' => rest.find('\n').unwrap_or(rest.len()),
            '\n' | ';' => {
                if !is_continued && !line.is_empty() {
                    lines.push(std::mem::take(&mut line));
                }
                1
            }
            '&' => {
                is_continued = true;
                1
            }
            _ if first.is_whitespace() => first.len_utf8(),
            _ => {
                let (class, len) = measure(rest, first);
                line.push(token(class, &rest[..len], passage.span(at..at + len)));
                is_continued = false;
                len
            }
        };
    }
    lines.extend(Some(line).filter(|line| !line.is_empty()));
    lines
}

fn token(class: Class, written: &str, span: Span) -> Token {
    if class == Class::Text {
        return Token { class, written: written.trim_matches(['"', '\'']).to_owned(), word: String::new(), span };
    }
    let word = written.to_ascii_lowercase();
    let newer = OLD_OPERATORS.iter().find(|(old, _)| *old == word);
    Token { class, written: written.to_owned(), word: newer.map_or(word, |(_, new)| (*new).to_owned()), span }
}

/// The class and the length of the token that `rest` starts with.
fn measure(rest: &str, first: char) -> (Class, usize) {
    let starts_number = first.is_ascii_digit() || (first == '.' && digits(&rest[1..]) > 0);
    match first {
        _ if starts_number => (Class::Number, number(rest)),
        _ if first.is_ascii_alphabetic() || first == '_' => (Class::Name, word(rest)),
        '"' | '\'' => {
            let inside = rest[1..].find([first, '\n']).unwrap_or(rest.len() - 1);
            (Class::Text, 1 + inside + usize::from(rest[1 + inside..].starts_with(first)))
        }
        _ if LONG_MARKS.iter().any(|mark| rest.starts_with(mark)) => (Class::Mark, 2),
        _ => (Class::Mark, dotted(rest).unwrap_or(first.len_utf8())),
    }
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn word(text: &str) -> usize {
    text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()
}

/// The length of an operator or a constant such as `.AND.`.
fn dotted(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('.')?;
    let letters = inside.bytes().take_while(u8::is_ascii_alphabetic).count();
    (letters > 0 && inside[letters..].starts_with('.')).then_some(letters + 2)
}

/// The length of a number with its exponent and its kind, as `1.5e-3_dp`.
fn number(text: &str) -> usize {
    let mut len = digits(text);
    // The dot of `1.AND.x` is not the number's.
    if text[len..].starts_with('.') && dotted(&text[len..]).is_none() {
        len += 1 + digits(&text[len + 1..]);
    }
    if let Some(exponent) = text[len..].strip_prefix(['e', 'E', 'd', 'D']) {
        let sign = usize::from(exponent.starts_with(['+', '-']));
        if digits(&exponent[sign..]) > 0 {
            len += 1 + sign + digits(&exponent[sign..]);
        }
    }
    if text[len..].starts_with('_') { len + word(&text[len..]) } else { len }
}

/// The word at a position, or nothing beyond the end.
pub fn word_at(tokens: &[Token], position: usize) -> &str {
    tokens.get(position).map_or("", |token| &token.word)
}

/// The place of some tokens.
pub fn span_of(tokens: &[Token]) -> Span {
    tokens.first().zip(tokens.last()).map_or(Span::NONE, |(first, last)| Span { end: last.span.end, ..first.span })
}

fn nesting(token: &Token) -> isize {
    isize::from(matches!(&*token.word, "(" | "[")) - isize::from(matches!(&*token.word, ")" | "]"))
}

/// What is within the brackets that `tokens` start with, and what follows them.
pub fn bracketed(tokens: &[Token]) -> Option<[&[Token]; 2]> {
    if word_at(tokens, 0) != "(" {
        return None;
    }
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += nesting(token);
        depth == 0
    })?;
    Some([&tokens[1..close], &tokens[close + 1..]])
}

/// What follows the brackets that `tokens` start with, or all of them if there are none.
pub fn after_brackets(tokens: &[Token]) -> &[Token] {
    bracketed(tokens).map_or(tokens, |[_, rest]| rest)
}

/// The parts between the marks that are outside all brackets.
pub fn split<'a>(tokens: &'a [Token], mark: &str) -> Vec<&'a [Token]> {
    let mut depth = 0;
    let is_mark = |token: &Token| {
        depth += nesting(token);
        depth == 0 && token.word == mark
    };
    tokens.split(is_mark).collect()
}
