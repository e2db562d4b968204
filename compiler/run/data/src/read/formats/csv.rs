//! CSV, as programs and spreadsheets save it: with any usual delimiter, a title above the header, and empty rows.

use super::archive::read_whole;
use super::fields::{Decimal, Table, for_each_row};
use super::options::{Options, Wanted};
use crate::read::arrays::Arrays;
use crate::read::reader::Read;
use std::path::Path;

/// `numeric_columns` changes nothing, since any column that a parameter reads without `codes` must hold numbers.
pub const OPTIONS: &[&str] = &["delimiter", "header_row", "comment", "decimal", "numeric_columns"];

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is among so many first rows.
const MOST_TITLE_ROWS: usize = 200;

/// Where the names of the columns are.
#[derive(Clone, Copy)]
struct Header {
    delimiter: u8,
    /// Among the rows that are not blank, from 0.
    row: usize,
}

pub fn read(path: &Path, options: &Options, wanted: &Wanted) -> Read<Arrays> {
    let bytes = read_whole(std::fs::File::open(path)?)?;
    // Bytes that are not UTF-8 do no harm in a column that is not read, and spell no number in one that is.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.trim_start_matches('\u{FEFF}');
    if text.contains('\0') {
        return Err("it has a NUL character, as a workbook or unmarked UTF-16 has; save it as CSV in UTF-8".into());
    }
    options.list("numeric_columns")?;
    let comment = options.character("comment")?;
    let header = find_header(text, options, comment, wanted)?;
    let table = read_rows(text, header, comment, wanted)?;
    let decimal = match options.character("decimal")? {
        Some(b',') => Decimal::Comma,
        None if table.shows_decimal(',') => Decimal::Comma,
        // Spreadsheets part fields by semicolons where a point groups thousands.
        None if header.delimiter == b';'
            && let Some(number) = table.doubtful_point() =>
        {
            return Err(
                format!("`{number}` may be in thousands; if it is not, set `reader_options.decimal` to `.`").into()
            );
        }
        Some(b'.') | None => Decimal::Point,
        Some(_) => return Err("the option `decimal` must be `.` or `,`".into()),
    };
    Ok(table.finish(decimal))
}

/// The header is the first row that names the most of the wanted columns. If none names any, it is the widest, so that
/// the error can list the columns that there are.
fn find_header(text: &str, options: &Options, comment: Option<u8>, wanted: &Wanted) -> Read<Header> {
    let delimiters = options.character("delimiter")?.map_or(DELIMITERS.to_vec(), |given| vec![given]);
    let given_row = options.count("header_row")?;
    let mut best = Header { delimiter: delimiters[0], row: given_row.unwrap_or(0) };
    let mut best_merit = (0, 0);
    let in_any_case = wanted.in_any_case();
    let is_wanted = |name: &&str| wanted.has(name) || in_any_case.contains_key(&name.to_lowercase());
    for delimiter in delimiters {
        let mut row = 0;
        // With the wrong delimiter, quotes seem to be out of place. With the right one, the error comes again.
        let _ = for_each_row(text, delimiter, comment, |fields, _| {
            let named = fields.iter().map(str::trim).filter(is_wanted).count();
            let is_better = named > best_merit.0 || (best_merit.0 == 0 && fields.len() > best_merit.1);
            if is_better && given_row.is_none_or(|given| given == row) {
                best = Header { delimiter, row };
                best_merit = (named, fields.len());
            }
            row += 1;
            Ok(row <= given_row.unwrap_or(MOST_TITLE_ROWS))
        });
    }
    Ok(best)
}

fn read_rows(text: &str, header: Header, comment: Option<u8>, wanted: &Wanted) -> Read<Table> {
    let mut above = header.row;
    let mut table: Option<Table> = None;
    let mut width = 0;
    let mut total_line = None;
    for_each_row(text, header.delimiter, comment, |row, line| {
        let filled = row.iter().enumerate().filter(|(_, field)| !field.trim().is_empty());
        let used = filled.last().map_or(0, |(position, _)| position + 1);
        match &mut table {
            None if above > 0 => above -= 1,
            None => {
                width = used;
                table.insert(Table::new(row.iter().take(width), wanted)?).check_room(text)?;
            }
            // In a table of one column, an empty field is a missing value. In any other it is an empty row.
            Some(_) if used == 0 && (width > 1 || row.len() > 1) => {}
            Some(_) if used > width || row.len() < width => {
                return Err(format!("line {line} has {} fields, and the header has {width}", row.len()).into());
            }
            Some(table) => {
                total_line = is_total(&row[0]).then_some(line);
                table.push(row, line);
            }
        }
        Ok(true)
    })?;
    if let Some(line) = total_line {
        return Err(format!("the last row, in line {line}, is a total, which would be counted twice; remove it").into());
    }
    table.ok_or_else(|| "it has no header".into())
}

fn is_total(label: &str) -> bool {
    let label = label.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word))
}
