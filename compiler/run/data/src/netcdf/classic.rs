//! The classic format with 64-bit offsets (CDF-2), as "File Format Specifications" in the NetCDF guide defines it.
//!
//! ```text
//! magic, record count, dimensions, attributes, variables | the cells that never change | record, record, ...
//! ```
//!
//! Numbers are big-endian, and everything is padded to four bytes. A dataset with a variable of 4 GiB takes CDF-5, in
//! which every count has eight bytes in place of four, and which fewer programs read.

use crate::names::cut;
use std::io::{self, Write};

const DIMENSION_LIST: u32 = 10;
const VARIABLE_LIST: u32 = 11;
const ATTRIBUTE_LIST: u32 = 12;

const CHAR: u32 = 2;
const INT: u32 = 4;
const DOUBLE: u32 = 6;

/// The record count follows the four bytes of the magic.
const RECORD_COUNT_AT: u64 = 4;
/// The bytes that `esmc_status` and `source` share, and the most of them that the status's text takes.
const STATUS_ROOM: usize = 1024;
const LONGEST_STATUS: usize = 900;
/// Linux does not cut short a write within one page, even for SIGKILL.
const PAGE: usize = 4096;

/// Dimensions, variables and attributes.
pub struct Dataset {
    /// The model's name.
    pub title: String,
    /// Beside `title`, `esmc_status` and `source`.
    pub attributes: Vec<Attribute>,
    /// The first is that of the records. No other is empty.
    pub dimensions: Vec<Dimension>,
    /// Those that are recorded are in the order of the layout, which lacks only those without cells.
    pub variables: Vec<Variable>,
}

/// One dimension.
pub struct Dimension {
    /// Its name.
    pub name: String,
    /// 0 for that of the records.
    pub len: usize,
}

/// One variable or coordinate.
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Positions among the dataset's, slowest first.
    pub dimensions: Vec<usize>,
    /// Its attributes.
    pub attributes: Vec<Attribute>,
    /// Its cells.
    pub cells: Cells,
}

/// The cells of a variable, with its last dimension fastest.
pub enum Cells {
    /// Binary64 numbers in each record.
    Recorded,
    /// Numbers that never change.
    Doubles(Vec<f64>),
    /// Integers that never change.
    Ints(Vec<i32>),
    /// Texts in UTF-8, padded with zeros to the last dimension.
    Chars(Vec<u8>),
}

/// A name and a value.
pub enum Attribute {
    /// With a text.
    Text(&'static str, String),
    /// With an integer.
    Int(&'static str, i32),
}

/// What a writer needs to know about the header that it has written.
pub struct Header {
    is_wide: bool,
    status_at: u64,
    pub records_start: u64,
    pub record_bytes: u64,
}

/// New bytes for a part of the header.
pub struct Patch {
    pub at: u64,
    pub bytes: Vec<u8>,
}

impl Header {
    pub fn record_count(&self, records: u64) -> io::Result<Patch> {
        if !self.is_wide && i32::try_from(records).is_err() {
            return Err(io::Error::other(format!("NetCDF holds no more than {} records", i32::MAX)));
        }
        let mut encoder = Encoder::new(self.is_wide);
        encoder.count(records as usize);
        Ok(Patch { at: RECORD_COUNT_AT, bytes: encoder.bytes })
    }

    pub fn status(&self, status: &str) -> Patch {
        let mut encoder = Encoder::new(self.is_wide);
        encoder.status(status);
        Patch { at: self.status_at, bytes: encoder.bytes }
    }
}

/// Writes all that precedes the records, with the status `incomplete`.
pub fn write_start(dataset: &Dataset, to: &mut impl Write) -> io::Result<Header> {
    let sizes: Vec<usize> = dataset.variables.iter().map(|variable| size(dataset, variable)).collect();
    let mut encoder = Encoder::new(sizes.iter().any(|&size| size > u32::MAX as usize - 3));
    encoder.dimensions(&dataset.dimensions);
    let status_at = encoder.global_attributes(dataset);
    let offset_fields = encoder.variables(&dataset.variables, &sizes);

    // Now that the header's length is known, the cells get their places: those that never change come first.
    let is_recorded = |&index: &usize| matches!(dataset.variables[index].cells, Cells::Recorded);
    let (recorded, fixed): (Vec<usize>, Vec<usize>) = (0..sizes.len()).partition(is_recorded);
    let mut offset = encoder.bytes.len() as u64;
    for &index in fixed.iter().chain(&recorded) {
        encoder.bytes[offset_fields[index]..][..8].copy_from_slice(&offset.to_be_bytes());
        offset += sizes[index] as u64;
    }
    let record_bytes = recorded.iter().map(|&index| sizes[index] as u64).sum();

    to.write_all(&encoder.bytes)?;
    for variable in &dataset.variables {
        write_fixed(&variable.cells, to)?;
    }
    Ok(Header { is_wide: encoder.is_wide, status_at, records_start: offset - record_bytes, record_bytes })
}

/// The bytes of a variable, or of its part of one record.
fn size(dataset: &Dataset, variable: &Variable) -> usize {
    match &variable.cells {
        Cells::Recorded => 8 * variable.dimensions[1..].iter().map(|&id| dataset.dimensions[id].len).product::<usize>(),
        Cells::Doubles(cells) => 8 * cells.len(),
        Cells::Ints(cells) => 4 * cells.len(),
        Cells::Chars(cells) => cells.len().next_multiple_of(4),
    }
}

fn write_fixed(cells: &Cells, to: &mut impl Write) -> io::Result<()> {
    match cells {
        Cells::Recorded => Ok(()),
        Cells::Doubles(cells) => cells.iter().try_for_each(|cell| to.write_all(&cell.to_be_bytes())),
        Cells::Ints(cells) => cells.iter().try_for_each(|cell| to.write_all(&cell.to_be_bytes())),
        Cells::Chars(cells) => {
            to.write_all(cells)?;
            to.write_all(&[0; 3][..cells.len().next_multiple_of(4) - cells.len()])
        }
    }
}

struct Encoder {
    bytes: Vec<u8>,
    /// Whether this is CDF-5.
    is_wide: bool,
}

impl Encoder {
    fn new(is_wide: bool) -> Self {
        Encoder { bytes: Vec::new(), is_wide }
    }

    /// The start of the file, up to the end of the dimensions.
    fn dimensions(&mut self, dimensions: &[Dimension]) {
        self.bytes.extend(if self.is_wide { b"CDF\x05" } else { b"CDF\x02" });
        self.count(0);
        self.list(DIMENSION_LIST, dimensions.len());
        for dimension in dimensions {
            self.string(&dimension.name, 0);
            self.count(dimension.len);
        }
    }

    /// Gives the place of the status.
    fn global_attributes(&mut self, dataset: &Dataset) -> u64 {
        self.list(ATTRIBUTE_LIST, dataset.attributes.len() + 3);
        dataset.attributes.iter().for_each(|attribute| self.attribute(attribute));

        // The title is padded if the status would otherwise straddle two pages.
        let title_at = self.bytes.len();
        self.text("title", &dataset.title, 0);
        let left_in_page = PAGE - self.bytes.len() % PAGE;
        if left_in_page < STATUS_ROOM {
            self.bytes.truncate(title_at);
            self.text("title", &dataset.title, left_in_page);
        }
        let status_at = self.bytes.len();
        self.status("incomplete");
        status_at as u64
    }

    /// Two attributes that always fill [`STATUS_ROOM`], so that a new status moves nothing. Programs compare the
    /// status, so the slack goes to the end of `source`, as the null characters that end a C string.
    fn status(&mut self, status: &str) {
        let source = concat!("esmc ", env!("CARGO_PKG_VERSION"));
        let end = self.bytes.len() + STATUS_ROOM;
        self.text("esmc_status", cut(status, LONGEST_STATUS), 0);
        let source_at = self.bytes.len();
        self.text("source", source, 0);
        let slack = end - self.bytes.len();
        self.bytes.truncate(source_at);
        self.text("source", source, slack);
    }

    /// Gives the place of each variable's offset, which is still to be filled in.
    fn variables(&mut self, variables: &[Variable], sizes: &[usize]) -> Vec<usize> {
        self.list(VARIABLE_LIST, variables.len());
        let mut offset_fields = Vec::new();
        for (variable, &size) in variables.iter().zip(sizes) {
            self.string(&variable.name, 0);
            self.count(variable.dimensions.len());
            variable.dimensions.iter().for_each(|&id| self.count(id));
            self.list(ATTRIBUTE_LIST, variable.attributes.len());
            variable.attributes.iter().for_each(|attribute| self.attribute(attribute));
            self.word(match variable.cells {
                Cells::Recorded | Cells::Doubles(_) => DOUBLE,
                Cells::Ints(_) => INT,
                Cells::Chars(_) => CHAR,
            });
            self.count(size);
            offset_fields.push(self.bytes.len());
            self.bytes.extend([0; 8]);
        }
        offset_fields
    }

    fn attribute(&mut self, attribute: &Attribute) {
        match attribute {
            Attribute::Text(name, text) => self.text(name, text, 0),
            Attribute::Int(name, value) => {
                self.string(name, 0);
                self.word(INT);
                self.count(1);
                self.bytes.extend(value.to_be_bytes());
            }
        }
    }

    /// An attribute of text. A null character within it would end it early for a reader in C.
    fn text(&mut self, name: &str, text: &str, nulls: usize) {
        self.string(name, 0);
        self.word(CHAR);
        self.string(&text.replace('\0', " "), nulls);
    }

    /// A counted string, with this many null characters at its end.
    fn string(&mut self, text: &str, nulls: usize) {
        self.count(text.len() + nulls);
        self.bytes.extend(text.as_bytes());
        self.bytes.resize((self.bytes.len() + nulls).next_multiple_of(4), 0);
    }

    /// The start of a list. An empty one has no tag.
    fn list(&mut self, tag: u32, len: usize) {
        self.word(if len == 0 { 0 } else { tag });
        self.count(len);
    }

    fn count(&mut self, count: usize) {
        if self.is_wide { self.bytes.extend((count as u64).to_be_bytes()) } else { self.word(count as u32) }
    }

    fn word(&mut self, word: u32) {
        self.bytes.extend(word.to_be_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_of_any_length_is_one_write_of_one_size_within_a_page() {
        for title_len in (0..2 * PAGE).step_by(37) {
            let dataset =
                Dataset { title: "x".repeat(title_len), attributes: vec![], dimensions: vec![], variables: vec![] };
            let header = write_start(&dataset, &mut io::sink()).unwrap();
            let patch = header.status(&"é".repeat(title_len / 8));
            assert_eq!(patch.bytes.len(), STATUS_ROOM);
            assert!(patch.at as usize % PAGE + STATUS_ROOM <= PAGE, "{title_len}");
        }
    }
}
