//! Arrays in memory: those that a caller gives in place of a file, and the columns of a table that has been read.

use super::gather::combinations;
use super::reader::{Attribute, Block, Description, Dimension, IS_TEXT, Read, Reader};
use esmc_source::Diagnostic;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// The dimension along the rows of a table.
pub const ROWS: &str = "index";

/// Named arrays that stand for the files of a data source.
#[derive(Default)]
pub struct Arrays {
    arrays: BTreeMap<String, Array>,
    /// The columns of a table that nobody asked for.
    pub(super) unread: Vec<String>,
}

/// One variable.
pub(super) struct Array {
    pub description: Description,
    /// Its cells with the last index fastest, or why they are not numbers.
    pub numbers: Result<Vec<f64>, String>,
    pub texts: Vec<String>,
}

impl Array {
    pub fn of_numbers(dimensions: Vec<Dimension>, numbers: Vec<f64>) -> Self {
        let description = Description { dimensions, ..Description::default() };
        Array { description, numbers: Ok(numbers), texts: Vec::new() }
    }

    pub fn of_texts(dimension: &str, texts: Vec<String>) -> Self {
        let dimensions = vec![Dimension::new(dimension, texts.len())];
        let description = Description { dimensions, is_text: true, ..Description::default() };
        Array { description, numbers: Err(IS_TEXT.into()), texts }
    }

    /// A column of a table.
    pub fn column(numbers: Vec<f64>) -> Self {
        Array::of_numbers(vec![Dimension::new(ROWS, numbers.len())], numbers)
    }

    /// The same numbers as times, in a unit such as `seconds` since the start of 1970.
    pub fn counting(mut self, unit: &str) -> Self {
        self.description.attributes.insert("units".into(), Attribute::Text(format!("{unit} since 1970-01-01")));
        self
    }
}

impl Arrays {
    /// Adds a variable. Its dimensions are listed outermost first, its cells have the last index fastest, as NumPy's
    /// do, and NaN is a missing value.
    pub fn add_numbers(&mut self, name: &str, dimensions: &[(&str, usize)], cells: Vec<f64>) -> Result<(), Diagnostic> {
        let count = dimensions.iter().map(|&(_, len)| len).fold(1, usize::saturating_mul);
        if count != cells.len() {
            let message = format!("`{name}` has {} numbers, and its dimensions call for {count}", cells.len());
            return Err(Diagnostic::invalid("data_shape", message));
        }
        let dimensions = dimensions.iter().map(|&(name, len)| Dimension::new(name, len)).collect();
        self.insert(name, Array::of_numbers(dimensions, cells));
        Ok(())
    }

    /// Adds a variable of text along one dimension, for a parameter with `codes`.
    pub fn add_texts(&mut self, name: &str, dimension: &str, texts: Vec<String>) {
        self.insert(name, Array::of_texts(dimension, texts));
    }

    /// Gives the records along a dimension their dates, as seconds since 1970-01-01T00:00:00Z.
    pub fn add_dates(&mut self, dimension: &str, seconds: Vec<f64>) {
        let dimensions = vec![Dimension::new(dimension, seconds.len())];
        self.insert(dimension, Array::of_numbers(dimensions, seconds).counting("seconds"));
    }

    pub(super) fn insert(&mut self, name: &str, array: Array) {
        self.arrays.insert(name.to_owned(), array);
    }
}

impl std::fmt::Debug for Arrays {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.arrays.keys()).finish()
    }
}

impl Reader for Arc<Arrays> {
    fn names(&self) -> Vec<String> {
        self.arrays.keys().chain(&self.unread).cloned().collect()
    }

    fn describe(&mut self, name: &str) -> Read<Option<Description>> {
        Ok(self.arrays.get(name).map(|array| array.description.clone()))
    }

    fn block(&mut self, name: &str, ranges: &[Range<usize>]) -> Read<Block> {
        let Array { description, numbers, .. } = &self.arrays[name];
        let numbers = numbers.as_ref().map_err(String::clone)?;
        let Some((row, outer)) = ranges.split_last() else { return Ok(Block::Double(numbers.clone())) };

        let single_indices = |range: &Range<usize>| range.clone().map(|index| index..index + 1).collect();
        let outer: Vec<Vec<Range<usize>>> = outer.iter().map(single_indices).collect();
        let mut cells = Vec::with_capacity(ranges.iter().map(Range::len).product());
        for indices in combinations(&outer) {
            let lens = description.dimensions[1..].iter().map(|dimension| dimension.len);
            let start = indices.iter().zip(lens).fold(0, |start, (index, len)| (start + index.start) * len);
            cells.extend_from_slice(&numbers[start..][row.clone()]);
        }
        Ok(Block::Double(cells))
    }

    fn texts(&mut self, name: &str) -> Read<Vec<String>> {
        Ok(self.arrays[name].texts.clone())
    }
}
