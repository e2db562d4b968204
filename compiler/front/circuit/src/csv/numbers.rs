//! Reads fields as numbers, with a decimal point or a decimal comma.

use super::error::CsvError;

/// The most characters of a field that a message repeats.
const MOST_SHOWN: usize = 40;

/// The number that a field spells with either decimal mark, or the bit that `true` or `false` stands for.
pub fn parse(field: &str) -> Option<f32> {
    if let Some(bit) = ["false", "true"].iter().position(|word| field.eq_ignore_ascii_case(word)) {
        return Some(bit as f32);
    }
    field.parse().or_else(|_| field.replace(',', ".").parse()).ok()
}

/// The number in a field, or the end of a sentence that says what is there instead.
pub fn number(field: &str) -> Result<f32, String> {
    match parse(field) {
        None if field.is_empty() => Err("is empty".into()),
        None => Err(format!("is {:?}, which is not a number", field.chars().take(MOST_SHOWN).collect::<String>())),
        Some(value) if value.is_infinite() && field.contains(|c: char| c.is_ascii_digit()) => {
            Err(format!("is {field}, which is too large for binary32"))
        }
        Some(value) => Ok(value),
    }
}

/// Whether the mark between these two parts of a number could be one that groups thousands.
pub fn may_group_thousands(whole: &str, fraction: &str) -> bool {
    let whole = whole.trim_start_matches(['+', '-', '−']);
    (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3
}

/// The lines on which a file first uses each decimal mark.
#[derive(Default)]
pub struct DecimalMarks {
    point: Option<usize>,
    comma: Option<usize>,
    /// Whether some comma cannot be one that groups thousands.
    comma_is_decimal: bool,
}

impl DecimalMarks {
    /// Takes note of a number on a line.
    pub fn note(&mut self, field: &str, line: usize) {
        if let Some((whole, fraction)) = field.split_once(',') {
            self.comma_is_decimal |= !may_group_thousands(whole, fraction);
            self.comma.get_or_insert(line);
        } else if field.contains('.') {
            self.point.get_or_insert(line);
        }
    }

    /// Refuses a file whose commas may not be the decimal marks that they were read as.
    pub fn check(&self) -> Result<(), CsvError> {
        match (self.comma, self.point) {
            (Some(comma), Some(point)) => {
                let cause =
                    format!("numbers have a comma on line {comma} and a point on line {point}; use one decimal mark");
                Err(CsvError::Line { number: comma.max(point), cause })
            }
            (Some(number), None) if !self.comma_is_decimal => {
                let cause = "a comma in a number could mark decimals or thousands; use a decimal point".into();
                Err(CsvError::Line { number, cause })
            }
            _ => Ok(()),
        }
    }
}
