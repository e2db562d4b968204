//! What the reader of each format offers.

use std::collections::BTreeMap;
use std::ops::Range;

/// A result, or the reason why there is none. The caller adds the names of the file and the variable.
pub type Read<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Why a variable of text gives no numbers.
pub const IS_TEXT: &str = "it holds text; `codes` in the parameter's `from` can give a number for each value";

/// An open file.
pub trait Reader: Send {
    /// The names of its variables, as far as they can be listed.
    fn names(&self) -> Vec<String>;

    /// What a variable is, if the file has it.
    fn describe(&mut self, name: &str) -> Read<Option<Description>>;

    /// The numbers as they are stored, in a box that is within the variable and is not empty.
    fn block(&mut self, name: &str, ranges: &[Range<usize>]) -> Read<Block>;

    /// All of a variable of text that has one dimension.
    fn texts(&mut self, name: &str) -> Read<Vec<String>>;

    /// An attribute of the file as a whole.
    fn attribute(&self, _name: &str) -> Option<Attribute> {
        None
    }
}

/// Numbers with the last index fastest. Single precision is kept until the cells are put in order, which halves the
/// traffic for the commonest kind of archive.
pub enum Block {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

/// One dimension of a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// Its name, which may be empty.
    pub name: String,
    /// Its length.
    pub len: usize,
}

impl Dimension {
    /// A dimension of this name and length.
    pub fn new(name: impl Into<String>, len: usize) -> Self {
        Dimension { name: name.into(), len }
    }
}

/// Dimensions as in `(y: 3, x: 4)`.
pub fn show_dimensions(dimensions: &[Dimension]) -> String {
    let show = |Dimension { name, len }: &Dimension| match name.as_str() {
        "" => len.to_string(),
        _ => format!("{name}: {len}"),
    };
    format!("({})", dimensions.iter().map(show).collect::<Vec<_>>().join(", "))
}

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// Text.
    Text(String),
    /// One number or several.
    Numbers(Vec<f64>),
}

/// What a variable is.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// Its dimensions, outermost first.
    pub dimensions: Vec<Dimension>,
    /// Whether it can be read as text.
    pub is_text: bool,
    pub(super) attributes: BTreeMap<String, Attribute>,
    /// The shape of the pieces that are decoded whole, if it is stored so.
    pub(super) chunks: Option<Vec<usize>>,
    /// A stored number that means "missing" although no attribute says so.
    pub(super) implied_fill: Option<f64>,
    /// For integers, their width.
    pub(super) integer_bits: Option<u32>,
}

impl Description {
    /// An attribute that is text.
    pub fn text(&self, name: &str) -> Option<&str> {
        if let Attribute::Text(text) = self.attributes.get(name)? { Some(text) } else { None }
    }

    /// The numbers of an attribute. Some writers put them in quotes.
    fn numbers(&self, name: &str) -> Vec<f64> {
        match self.attributes.get(name) {
            Some(Attribute::Numbers(numbers)) => numbers.clone(),
            Some(Attribute::Text(text)) => text.trim().parse().into_iter().collect(),
            None => Vec::new(),
        }
    }

    /// Puts NaN in place of the stored numbers that mean "missing".
    pub(super) fn mark_missing(&self, block: &mut Block) {
        let declared = ["_FillValue", "missing_value"].into_iter().flat_map(|name| self.numbers(name));
        for fill in declared.chain(self.implied_fill).filter(|fill| !fill.is_nan()) {
            match block {
                // An attribute in double precision means the number that it rounds to.
                Block::Single(cells) => replace(cells, fill as f32, f32::NAN),
                Block::Double(cells) => replace(cells, fill, f64::NAN),
            }
        }
    }

    /// Turns stored numbers into what they stand for, by the CF conventions.
    pub(super) fn unpack(&self, cells: &mut [f64]) -> Read<()> {
        const EXACT: f64 = (1u64 << 53) as f64;
        if let Some(bits) = self.integer_bits.filter(|_| self.text("_Unsigned") == Some("true")) {
            let wrap = f64::from(bits).exp2();
            cells.iter_mut().filter(|cell| **cell < 0.0).for_each(|cell| *cell += wrap);
        }
        // A count of nanoseconds may lose its last digits. A key may not.
        if self.integer_bits == Some(64)
            && !self.text("units").is_some_and(|units| units.contains(" since "))
            && let Some(large) = cells.iter().find(|cell| cell.abs() >= EXACT)
        {
            return Err(format!("it holds an integer near {large:e}, which binary64 cannot tell from the next").into());
        }
        let [scale, offset] = ["scale_factor", "add_offset"].map(|name| self.numbers(name).first().copied());
        if scale.is_some() || offset.is_some() {
            let scale = scale.unwrap_or(1.0);
            let offset = offset.unwrap_or(0.0);
            cells.iter_mut().for_each(|cell| *cell = *cell * scale + offset);
        }
        Ok(())
    }
}

fn replace<T: Copy + PartialEq>(cells: &mut [T], old: T, new: T) {
    // Most fields have no gaps, and to look costs less than to write. Without an early exit, the loops are vectorised.
    for piece in cells.chunks_mut(1024).filter(|piece| piece.iter().fold(false, |found, &cell| found | (cell == old))) {
        piece.iter_mut().for_each(|cell| *cell = if *cell == old { new } else { *cell });
    }
}
