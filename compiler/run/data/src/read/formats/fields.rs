//! The columns of a table that is written as text, and the numbers that their fields spell.

use super::options::Wanted;
use crate::read::arrays::{Array, Arrays, ROWS};
use crate::read::limits::{self, MOST_ROWS};
use crate::read::reader::Read;
use std::collections::HashSet;

/// What people and programs write for a missing number, in any case.
const MISSING: [&str; 7] = ["", "na", "n/a", "#n/a", "nan", "null", "none"];

/// Gives each row of delimited text to `take`, with its line number.
pub fn for_each_row(
    text: &str,
    delimiter: u8,
    comment: Option<u8>,
    mut take: impl FnMut(&csv::StringRecord, u64) -> Read<bool>,
) -> Read<()> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).comment(comment);
    let mut reader = builder.from_reader(text.as_bytes());
    let mut row = csv::StringRecord::new();
    let mut start = 0;
    let mut line = 1;
    while reader.read_record(&mut row)? {
        let end = reader.position().byte() as usize;
        let consumed = &text[start..end];
        let written = without_skipped_lines(consumed, comment);
        let own_line = line + line_breaks(&consumed[..consumed.len() - written.len()]);
        if written.contains('"') && !has_sound_quotes(written, delimiter) {
            return Err(format!("line {own_line} has a quoted field that does not end at its closing quote").into());
        }
        if !take(&row, own_line)? {
            break;
        }
        line += line_breaks(consumed);
        start = end;
    }
    Ok(())
}

fn line_breaks(text: &str) -> u64 {
    text.bytes().filter(|&byte| byte == b'\n').count() as u64
}

/// The `csv` crate counts the blank lines and the comments before a row as part of it.
fn without_skipped_lines(mut text: &str, comment: Option<u8>) -> &str {
    loop {
        text = text.trim_start_matches(['\r', '\n']);
        if comment.is_none() || text.bytes().next() != comment {
            return text;
        }
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
    }
}

/// The `csv` crate reads `"1"2` as 12, and lets a quote that is never closed swallow the rest of the file.
fn has_sound_quotes(row: &str, delimiter: u8) -> bool {
    let delimiter = char::from(delimiter);
    let mut rest = row.trim_end_matches(['\r', '\n']);
    loop {
        if rest.starts_with('"') {
            // A doubled quote is the end of one quoted piece and the start of the next.
            while let Some(quoted) = rest.strip_prefix('"') {
                let Some((_, after)) = quoted.split_once('"') else { return false };
                rest = after;
            }
            if !rest.split(delimiter).next().unwrap_or_default().trim().is_empty() {
                return false;
            }
        }
        let Some((_, next)) = rest.split_once(delimiter) else { return true };
        rest = next;
    }
}

/// The number that a field spells with a point for its decimals, and NaN if it says that there is none.
pub fn number(field: &str) -> Option<f64> {
    let field = field.trim();
    let is = |word: &str| field.eq_ignore_ascii_case(word);
    field.parse().ok().or_else(|| match () {
        () if MISSING.into_iter().any(is) => Some(f64::NAN),
        () if is("true") => Some(1.0),
        () if is("false") => Some(0.0),
        // Typeset minus signs, and Fortran's exponents.
        () => field.replace('−', "-").replace(['d', 'D'], "e").parse().ok(),
    })
}

/// What marks the decimals of a table's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

/// The wanted columns, as they fill.
pub struct Table {
    columns: Vec<Column>,
    unread: Vec<String>,
    /// The line of each row.
    lines: Vec<u64>,
}

struct Column {
    name: String,
    position: usize,
    is_wanted_as_text: bool,
    /// All fields, one after another, and where each ends.
    text: String,
    ends: Vec<usize>,
}

impl Column {
    fn fields(&self) -> impl Iterator<Item = &str> {
        let starts = std::iter::once(0).chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.text[start..end])
    }

    fn numbers(&self, lines: &[u64], decimal: Decimal) -> Result<Vec<f64>, String> {
        let read = |field: &str| match decimal {
            Decimal::Point => number(field),
            Decimal::Comma => number(&field.replace(',', ".")).filter(|_| !field.contains('.')),
        };
        let explain = |field: &str, line: u64| {
            let advice = match decimal {
                Decimal::Comma if field.contains('.') => "other numbers have a decimal comma",
                _ if field.contains(',') => "if its comma marks decimals, set `reader_options.decimal` to `,`",
                _ => "for text, give the parameter `codes`",
            };
            format!("`{}` in line {line} is not a number; {advice}", crate::names::cut(field, 60))
        };
        self.fields().zip(lines).map(|(field, &line)| read(field).ok_or_else(|| explain(field, line))).collect()
    }
}

impl Table {
    pub fn new<'a>(header: impl Iterator<Item = &'a str>, wanted: &Wanted) -> Read<Table> {
        let mut table = Table { columns: Vec::new(), unread: Vec::new(), lines: Vec::new() };
        let mut seen = HashSet::new();
        let header: Vec<&str> = header.map(str::trim).collect();
        let spelled: HashSet<&str> = header.iter().copied().collect();
        let in_any_case = wanted.in_any_case();
        for (position, written) in header.into_iter().enumerate() {
            let other = in_any_case.get(&written.to_lowercase()).filter(|name| !spelled.contains(*name));
            let name = other.copied().filter(|_| !wanted.has(written)).unwrap_or(written);
            if !wanted.has(name) {
                table.unread.push(name.to_owned());
            } else if seen.insert(name) {
                let is_wanted_as_text = wanted.texts.contains(name);
                let name = name.to_owned();
                table.columns.push(Column { name, position, is_wanted_as_text, text: String::new(), ends: Vec::new() });
            } else {
                return Err(format!("two columns are called `{name}`").into());
            }
        }
        Ok(table)
    }

    /// Refuses text that would take it beyond the limit, before any row of that is read.
    pub fn check_room(&self, text: &str) -> Read<()> {
        if self.lines.len() + text.len() <= MOST_ROWS {
            return Ok(());
        }
        let lines = [b'\n', b'\r'].map(|end| text.bytes().filter(|&byte| byte == end).count());
        limits::check(self.lines.len() + lines[0].max(lines[1]), MOST_ROWS, "lines")
    }

    /// Adds a row that has every column.
    pub fn push(&mut self, row: &csv::StringRecord, line: u64) {
        for column in &mut self.columns {
            column.text.push_str(row[column.position].trim());
            column.ends.push(column.text.len());
        }
        self.lines.push(line);
    }

    /// The fields that spell a number with this mark in it.
    fn numbers_with(&self, mark: char) -> impl Iterator<Item = &str> {
        let fields = self.columns.iter().filter(|column| !column.is_wanted_as_text).flat_map(Column::fields);
        fields.filter(move |field| field.contains(mark) && field.replace(mark, ".").parse::<f64>().is_ok())
    }

    /// Whether any number shows that this marks decimals. `1,234` does not, since it may be a thousand.
    pub fn shows_decimal(&self, mark: char) -> bool {
        let may_be_grouped = |(whole, fraction): (&str, &str)| {
            let digits = whole.trim_start_matches(['-', '+']);
            fraction.len() == 3 && (1..=3).contains(&digits.len()) && !digits.starts_with('0')
        };
        self.numbers_with(mark).any(|field| !field.split_once(mark).is_some_and(may_be_grouped))
    }

    /// A number with a point, if none shows that points mark decimals.
    pub fn doubtful_point(&self) -> Option<&str> {
        self.numbers_with('.').next().filter(|_| !self.shows_decimal('.'))
    }

    pub fn finish(self, decimal: Decimal) -> Arrays {
        let mut arrays = Arrays::default();
        for column in self.columns {
            let texts = if column.is_wanted_as_text { column.fields().map(String::from).collect() } else { Vec::new() };
            let mut array = Array::of_texts(ROWS, texts);
            array.description.dimensions[0].len = self.lines.len();
            array.description.is_text = column.is_wanted_as_text;
            array.numbers = column.numbers(&self.lines, decimal);
            arrays.insert(&column.name, array);
        }
        arrays.unread = self.unread;
        arrays
    }
}
