//! A file that a user names for values, which may be the output of a run.

use esmc_data::read::{Attribute, Description, Dimension, Downloads, Failure, File, Pick, Request};
use esmc_source::Diagnostic;
use std::path::Path;

pub struct Stored {
    pub file: File,
    /// Those of its variables.
    pub names: Vec<String>,
}

impl Stored {
    /// The file's ending tells its format. Of a table, only the `wanted` columns are read.
    pub fn open(path: &Path, wanted: impl Iterator<Item = String>) -> Result<Stored, Diagnostic> {
        let mut request = Request::default();
        request.wanted.numbers.extend(wanted);
        let file = File::open(&path.to_string_lossy(), &request, &Downloads::default()).map_err(Failure::finding)?;
        Ok(Stored { names: file.names(), file })
    }

    /// The version of its layout, if it is NetCDF or Zarr that esmc wrote.
    pub fn version(&self) -> Option<f64> {
        let Attribute::Numbers(numbers) = self.file.attribute("esmc_output_version")? else { return None };
        numbers.first().copied()
    }

    /// The number of records of a variable, if the file is a run's output and the variable is one that it recorded.
    pub fn record_count(&mut self, variable: &Description) -> Result<Option<usize>, Diagnostic> {
        let Some(first) = variable.dimensions.first().filter(|_| self.version().is_some()) else { return Ok(None) };
        let is_time = self.file.find(&first.name)?.is_some_and(|found| found.text("axis") == Some("T"));
        Ok(is_time.then_some(first.len))
    }

    /// What the file calls a variable of a model. Output changes a name that its format cannot hold.
    pub fn name_of(&mut self, variable: &str) -> Result<String, Diagnostic> {
        let is_own = self.file.find(variable)?.is_some_and(|found| found.text("esmc_name").is_none());
        for name in self.names.iter().filter(|_| !is_own) {
            if self.file.find(name)?.is_some_and(|found| found.text("esmc_name") == Some(variable)) {
                return Ok(name.clone());
            }
        }
        Ok(variable.to_owned())
    }

    /// The axes of a recorded variable of a run's output in the document's order, and its cells in one record with the
    /// first index fastest.
    pub fn record(&mut self, name: &str, record: usize) -> Result<(Vec<Dimension>, Vec<f64>), Diagnostic> {
        let description = self.file.describe(name)?;
        let Some((_, axes)) = description.dimensions.split_first().filter(|(time, _)| record < time.len) else {
            let message = format!("`{name}` in {} has no record {record}", self.file.name());
            return Err(Diagnostic::invalid("data_record", message));
        };
        let picks = std::iter::once(Pick::one(record)).chain(axes.iter().map(|axis| Pick::Span(0..axis.len)));
        let cells = self.file.numbers(name, &picks.collect::<Vec<_>>(), None)?;

        // Output has the axes in reverse, so the file's first index is the document's last.
        let axes: Vec<Dimension> = axes.iter().rev().cloned().collect();
        let nested = esmc_model::Array { shape: axes.iter().map(|axis| axis.len).collect(), values: cells };
        Ok((axes, nested.first_index_fastest()))
    }
}
