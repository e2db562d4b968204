//! The name of a source's file, with `{date:FORMAT}` for its start and `{var}` for the variable that is read.

use super::dates::civil;
use jiff::civil::DateTime;

/// A path or a URL, with places for a date and a variable.
#[derive(Clone, Debug)]
pub struct Template {
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Variable,
    /// With a format that has been checked.
    Date(String),
}

impl Template {
    /// The template, or what is wrong with it. A brace that starts no `{name}` or `{name:format}` is text.
    pub fn parse(text: &str) -> Result<Template, String> {
        if text.contains("${") {
            return Err(format!("`{text}` uses the environment, which the format does not allow"));
        }
        let mut pieces = Vec::new();
        let mut parts = text.split('{');
        pieces.extend(parts.next().map(|first| Piece::Text(first.to_owned())));
        for part in parts {
            match part.split_once('}').filter(|(token, _)| starts_with_name(token)) {
                Some((token, rest)) => {
                    pieces.push(piece(token).map_err(|why| format!("`{{{token}}}` in `{text}` {why}"))?);
                    pieces.push(Piece::Text(rest.to_owned()));
                }
                None => pieces.push(Piece::Text(format!("{{{part}"))),
            }
        }
        Ok(Template { pieces })
    }

    /// Whether it names another file for another date.
    pub fn has_date(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Date(_)))
    }

    /// Whether it names another file for another variable.
    pub fn has_variable(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Variable))
    }

    /// The file for a variable that starts at an instant. It is none if a date is needed, and there is none to write.
    pub fn expand(&self, variable: &str, instant: Option<f64>) -> Option<String> {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => Some(text.clone()),
            Piece::Variable => Some(variable.to_owned()),
            Piece::Date(format) => write_date(format, civil(instant?).filter(|date| date.year() >= 0)?),
        };
        self.pieces.iter().map(text).collect()
    }
}

fn starts_with_name(token: &str) -> bool {
    let name = token.split(':').next().unwrap_or_default();
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
}

fn piece(token: &str) -> Result<Piece, &'static str> {
    match token.split_once(':').unwrap_or((token, "")) {
        ("var", "") => Ok(Piece::Variable),
        ("date", format) if !format.is_empty() && write_date(format, DateTime::ZERO).is_some() => {
            Ok(Piece::Date(format.to_owned()))
        }
        ("date", _) => Err("needs a format made of `%Y`, `%y`, `%m`, `%d`, `%j`, `%H`, `%M`, `%S` and `%%`"),
        _ => Err("has no value; the `url_substitutions` of a mount can give it one"),
    }
}

/// The format fixes these directives, so that no locale decides which file is read.
fn write_date(format: &str, date: DateTime) -> Option<String> {
    let mut text = String::new();
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        let directive = if character == '%' { Some(characters.next()?) } else { None };
        text += &match directive {
            None | Some('%') => character.to_string(),
            Some('Y') => format!("{:04}", date.year()),
            Some('y') => format!("{:02}", date.year() % 100),
            Some('m') => format!("{:02}", date.month()),
            Some('d') => format!("{:02}", date.day()),
            Some('j') => format!("{:03}", date.day_of_year()),
            Some('H') => format!("{:02}", date.hour()),
            Some('M') => format!("{:02}", date.minute()),
            Some('S') => format!("{:02}", date.second()),
            Some(_) => return None,
        };
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::parse_instant;

    #[test]
    fn tokens_are_replaced_and_other_braces_are_text() {
        let template = Template::parse("{{var}/{\"a\":1}{date:%Y-%y%m%d.%j %H:%M:%S%%}").unwrap();
        let expanded = template.expand("T", parse_instant("2016-02-29T07:05:09.9Z"));
        assert_eq!(expanded.unwrap(), "{T/{\"a\":1}2016-160229.060 07:05:09%");
        assert_eq!(template.expand("T", None), None);
        for text in ["{sector}.nc", "{date}", "{date:%B}", "{date:%}", "{var:x}", "${HOME}/a.nc"] {
            assert!(Template::parse(text).is_err(), "{text}");
        }
    }
}
