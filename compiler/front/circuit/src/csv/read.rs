//! Records as text: reads CSV as spreadsheets and scripts save it, and writes it plainly.
//!
//! One separator serves a whole file. Whatever could mean two different things is refused.

use std::fmt::{self, Write};

/// Records read from text.
#[derive(Debug, Default)]
pub struct Rows {
    /// The cells, one record after another.
    pub cells: Vec<f32>,
    /// The line that each record came from, counted from 1.
    pub lines: Vec<usize>,
}

/// Why text is not a list of records.
#[derive(Debug)]
pub struct CsvError {
    /// The line at fault, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub cause: String,
}

impl fmt::Display for CsvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for CsvError {}

/// In order of preference. A space stands for any run of white space.
const SEPARATORS: [char; 4] = [',', ';', '\t', ' '];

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
    let text = decode_text(bytes).replace("\r\n", "\n");
    let blank = |line: &str| line.chars().all(|c| c.is_whitespace() || SEPARATORS.contains(&c));
    let mut lines: Vec<_> = (1..).zip(text.split(['\n', '\r'])).filter(|(_, line)| !blank(line)).collect();
    // Spreadsheets take this line as a hint of the separator, which the data shows anyway.
    if lines.first().is_some_and(|(_, line)| line.starts_with("sep=") && line.len() == 5) {
        lines.remove(0);
    }
    // Names may hold any punctuation, so the line after a possible header is the better guide.
    let Some((_, sample)) = lines.get(1).or(lines.first()) else { return Ok(Rows::default()) };
    let separator = choose_separator(&[lines[0].1, sample], width);

    let (mut rows, mut marks) = (Rows::default(), DecimalMarks::default());
    for &(line, text) in &lines {
        let fail = |cause| CsvError { line, cause };
        let fields = split(text, separator, width).ok_or_else(|| fail("a quotation mark is not closed".into()))?;
        if fields.len() != width {
            let (count, name) = (fields.len(), separator_name(separator));
            return Err(fail(format!("{count} fields separated by {name}, but {why_width}")));
        }
        if line == lines[0].0 && is_header(&fields) {
            continue;
        }
        for (column, field) in (1..).zip(fields) {
            let value = marks.number(field, line);
            rows.cells.push(value.map_err(|cause| fail(format!("column {column} {cause}")))?);
        }
        rows.lines.push(line);
    }
    marks.settle()?;
    Ok(rows)
}

/// One record as a line, without its ending. Each number reads back as the same bits.
pub fn row<T: fmt::Display>(record: &[T]) -> String {
    let mut line = String::new();
    for (k, value) in record.iter().enumerate() {
        let separator = if k == 0 { "" } else { "," };
        // Writing to a string cannot fail.
        let _ = write!(line, "{separator}{value}");
    }
    line
}

/// UTF-8, or UTF-16 after a byte-order mark. Other bytes can only be in names, or make a bad number.
fn decode_text(bytes: &[u8]) -> String {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let units = pairs.iter().copied().map(unit).chain(odd.iter().map(|_| 0xfffd));
        String::from_utf16_lossy(&units.collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// The separator that cuts the most of these lines into `width` fields, or else into the most fields.
fn choose_separator(lines: &[&str], width: usize) -> char {
    let merit = |&separator: &char| {
        let counts = lines.iter().map(|line| split(line, separator, width).map_or(0, |fields| fields.len()));
        (counts.clone().filter(|&count| count == width).count(), counts.sum::<usize>())
    };
    // With one column no separator shows, and a comma may as well mean two columns as a decimal.
    if width == 1 {
        return ',';
    }
    // Two tabs may hold an empty field, so they are not taken for mere spacing.
    let possible = |&separator: &char| separator != ' ' || lines.iter().all(|line| !line.contains("\t\t"));
    SEPARATORS.into_iter().filter(possible).rev().max_by_key(merit).unwrap_or(',')
}

fn separator_name(separator: char) -> &'static str {
    match separator {
        ',' => "commas",
        ';' => "semicolons",
        '\t' => "tabs",
        _ => "spaces",
    }
}

/// The fields of a line, less quotes, padding and empty ones beyond `width`; `None` if a quote is open.
fn split(line: &str, separator: char, width: usize) -> Option<Vec<&str>> {
    let mut quoted = false;
    let separates = |c: char| {
        quoted ^= c == '"';
        !quoted && (c == separator || (separator == ' ' && c.is_whitespace()))
    };
    let pieces = line.split(separates).filter(|piece| separator != ' ' || !piece.is_empty());
    let mut fields: Vec<_> = pieces.map(unquote).collect();
    while fields.len() > width && fields.last() == Some(&"") {
        fields.pop();
    }
    (!quoted).then_some(fields)
}

fn unquote(field: &str) -> &str {
    let field = field.trim();
    field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(field, str::trim)
}

/// A header holds no number, and some word that is neither a mistyped number nor a missing one.
fn is_header(fields: &[&str]) -> bool {
    let missing =
        |field: &str| ["na", "n/a", "#n/a", "null", "none"].iter().any(|word| field.eq_ignore_ascii_case(word));
    let word = |field: &&str| {
        let first = field.chars().find(|c| c.is_alphanumeric());
        first.is_some_and(char::is_alphabetic) && !missing(field)
    };
    fields.iter().all(|field| parse(&field.replace(',', ".")).is_none()) && fields.iter().any(word)
}

fn parse(field: &str) -> Option<f32> {
    let truth = ["false", "true"].iter().position(|word| field.eq_ignore_ascii_case(word));
    truth.map(|bit| bit as f32).or_else(|| field.parse().ok())
}

/// The lines on which a file first uses each decimal mark.
#[derive(Default)]
struct DecimalMarks {
    point: Option<usize>,
    comma: Option<usize>,
    /// Whether some comma cannot be one that groups thousands.
    proven: bool,
}

impl DecimalMarks {
    fn number(&mut self, field: &str, line: usize) -> Result<f32, String> {
        let value = if let Some((whole, fraction)) = field.split_once(',') {
            let whole = whole.trim_start_matches(['+', '-']);
            let groups = (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3;
            self.proven |= !groups;
            self.comma.get_or_insert(line);
            parse(&field.replace(',', "."))
        } else {
            self.point = self.point.or(field.contains('.').then_some(line));
            parse(field)
        };
        match value {
            None if field.is_empty() => Err("is empty".into()),
            None => Err(format!("is {:?}, which is not a number", field.chars().take(40).collect::<String>())),
            Some(value) if value.is_infinite() && field.contains(|c: char| c.is_ascii_digit()) => {
                Err(format!("is {field}, which is too large for binary32"))
            }
            Some(value) => Ok(value),
        }
    }

    fn settle(&self) -> Result<(), CsvError> {
        match (self.comma, self.point) {
            (Some(comma), Some(point)) => Err(CsvError {
                line: comma.max(point),
                cause: format!(
                    "numbers have a comma on line {comma} and a point on line {point}; use one decimal mark"
                ),
            }),
            (Some(line), None) if !self.proven => Err(CsvError {
                line,
                cause: "a comma in a number could mark decimals or thousands; use a decimal point".into(),
            }),
            _ => Ok(()),
        }
    }
}
