//! Cuts a line into fields.
//!
//! The `csv` crate would not do: it reads `"1"2` as 12, accepts a quotation mark that is never closed, overlooks one
//! that follows padding, and has no separator for a run of spaces.

/// What stands between two fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    /// `,`
    Comma,
    /// `;`
    Semicolon,
    /// One tab.
    Tab,
    /// Any run of white space.
    Spaces,
}

impl Separator {
    /// In order of preference.
    const ALL: [Separator; 4] = [Separator::Comma, Separator::Semicolon, Separator::Tab, Separator::Spaces];

    /// The separator that cuts the most of these lines into `width` fields, or else into the most fields.
    pub fn choose(lines: &[&str], width: usize) -> Separator {
        // With one column no separator shows, and a comma may as well mean two columns as a decimal.
        if width == 1 {
            return Separator::Comma;
        }
        // Two tabs may hold an empty field, so they are not taken for mere spacing.
        let has_two_tabs = lines.iter().any(|line| line.contains("\t\t"));
        let possible = Separator::ALL.into_iter().filter(|&separator| separator != Separator::Spaces || !has_two_tabs);

        let merit = |separator: &Separator| {
            let counts = lines.iter().map(|line| separator.split(line, width).map_or(0, |fields| fields.len()));
            (counts.clone().filter(|&count| count == width).count(), counts.sum::<usize>())
        };
        // Of equals, `max_by_key` takes the last.
        possible.rev().max_by_key(merit).unwrap_or(Separator::Comma)
    }

    /// What a message calls several of them.
    pub fn name(self) -> &'static str {
        match self {
            Separator::Comma => "commas",
            Separator::Semicolon => "semicolons",
            Separator::Tab => "tabs",
            Separator::Spaces => "spaces",
        }
    }

    fn matches(self, character: char) -> bool {
        match self {
            Separator::Comma => character == ',',
            Separator::Semicolon => character == ';',
            Separator::Tab => character == '\t',
            Separator::Spaces => character.is_whitespace(),
        }
    }

    /// The fields of a line, less quotes, padding and empty ones beyond `width`; `None` if a quote is open.
    pub fn split(self, line: &str, width: usize) -> Option<Vec<&str>> {
        let mut is_quoted = false;
        let separates = |character: char| {
            is_quoted ^= character == '"';
            !is_quoted && self.matches(character)
        };
        let pieces = line.split(separates).filter(|piece| self != Separator::Spaces || !piece.is_empty());
        let mut fields: Vec<&str> = pieces.map(unquote).collect();
        while fields.len() > width && fields.last() == Some(&"") {
            fields.pop();
        }
        (!is_quoted).then_some(fields)
    }
}

/// Whether a line holds nothing but separators, as a spreadsheet saves an empty row.
pub fn is_blank(line: &str) -> bool {
    line.chars().all(|character| Separator::ALL.iter().any(|separator| separator.matches(character)))
}

fn unquote(field: &str) -> &str {
    let field = field.trim();
    field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(field, str::trim)
}
