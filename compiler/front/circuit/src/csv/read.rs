//! Reads records, one from each line.

use super::error::CsvError;
use super::fields::{Separator, is_blank};
use super::numbers::{self, DecimalMarks};

/// What spreadsheets and scripts write for a missing value.
const MISSING: [&str; 5] = ["na", "n/a", "#n/a", "null", "none"];

/// Records read from text.
#[derive(Debug, Default)]
pub struct Rows {
    /// The cells, one record after another.
    pub cells: Vec<f32>,
    /// The line that each record came from, counted from 1.
    pub lines: Vec<usize>,
}

/// Reads records of `width` cells.
pub fn read(bytes: &[u8], width: usize) -> Result<Rows, CsvError> {
    read_rows(bytes, width, &format!("the circuit takes {width} inputs"))
}

/// Reads the weights of a gradient, one to a line.
pub fn read_weights(bytes: &[u8]) -> Result<Rows, CsvError> {
    read_rows(bytes, 1, "a line holds the one weight of its record")
}

/// `why_width` completes the message about a line of another width.
fn read_rows(bytes: &[u8], width: usize, why_width: &str) -> Result<Rows, CsvError> {
    let text = esmc_source::decode(bytes).map_err(CsvError::Encoding)?;
    let lines = filled_lines(&text);
    let Some(first) = lines.first() else { return Ok(Rows::default()) };

    // Names may hold any punctuation, so the line after a possible header is consulted too.
    let second = lines.get(1).unwrap_or(first);
    let separator = Separator::choose(&[first.text, second.text], width);

    let mut rows = Rows::default();
    let mut marks = DecimalMarks::default();
    for line in &lines {
        let fields = line.fields(separator, width, why_width)?;
        if line.number == first.number && is_header(&fields) {
            continue;
        }
        for (column, field) in (1..).zip(fields) {
            rows.cells.push(numbers::number(field).map_err(|what| line.refuse(format!("column {column} {what}")))?);
            marks.note(field, line.number);
        }
        rows.lines.push(line.number);
    }
    marks.check()?;
    Ok(rows)
}

struct Line<'a> {
    /// Counted from 1.
    number: usize,
    text: &'a str,
}

impl<'a> Line<'a> {
    fn fields(&self, separator: Separator, width: usize, why_width: &str) -> Result<Vec<&'a str>, CsvError> {
        match separator.split(self.text, width) {
            Some(fields) if fields.len() == width => Ok(fields),
            Some(fields) => {
                Err(self.refuse(format!("{} fields separated by {}, but {why_width}", fields.len(), separator.name())))
            }
            None => Err(self.refuse("a quotation mark is not closed".into())),
        }
    }

    fn refuse(&self, cause: String) -> CsvError {
        CsvError::Line { number: self.number, cause }
    }
}

/// The lines that hold a header or a record.
fn filled_lines(text: &str) -> Vec<Line<'_>> {
    let lines = (1..).zip(text.lines()).map(|(number, text)| Line { number, text });
    let mut filled = lines.filter(|line| !is_blank(line.text)).peekable();
    // Spreadsheets take a line such as `sep=;` as a hint of the separator, which the data shows anyway.
    filled.next_if(|line| line.text.strip_prefix("sep=").is_some_and(|hint| hint.len() == 1));
    filled.collect()
}

/// A header holds no number, and some word that is neither a mistyped number nor a missing one.
fn is_header(fields: &[&str]) -> bool {
    let is_word = |field: &&str| {
        let first = field.chars().find(|c| c.is_alphanumeric());
        first.is_some_and(char::is_alphabetic) && !MISSING.iter().any(|word| field.eq_ignore_ascii_case(word))
    };
    fields.iter().all(|field| numbers::parse(field).is_none()) && fields.iter().any(is_word)
}
