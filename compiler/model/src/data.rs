//! Where the data that feed parameters come from. Nothing here opens a file.

use crate::ingest::{Codes, Conversion, RowFilter, Selector};
use esmc_source::Span;

/// A family of data files.
#[derive(Clone, Debug)]
pub struct DataSource {
    /// Its name, under which a host is told of it.
    pub name: String,
    /// How its data are laid out.
    pub layout: DataLayout,
    /// Where its files are: the `url_template`, and then its mirrors in the order in which to try them. The
    /// substitutions of mounts are made and a relative path is resolved, while `{date:..}` and `{var}` remain.
    /// One that cannot be resolved is left out, so there may be none.
    pub locations: Vec<String>,
    /// The reader that it asks for, such as `netcdf`.
    pub format: Option<String>,
    /// When its records hold.
    pub timing: Timing,
    /// The metaparameter that the number of its rows decides.
    pub extent: Option<String>,
    /// Whether that metaparameter still has its default, which only holds the place of the number.
    pub lacks_extent: bool,
    /// Its `reader_options`, as JSON. Only the reader can judge them.
    pub reader_options: Option<String>,
    /// What a parameter that has no `select` of its own takes along each dimension but the time.
    pub select: Option<Vec<Selector>>,
    /// Which of its rows count.
    pub filter: RowFilter,
    /// Its key in the document.
    pub span: Span,
}

/// How the data of a source are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataLayout {
    /// `grid`
    Grid,
    /// `points`
    Points,
    /// `static`
    Static,
}

/// When the records of a source hold. Instants (RFC 3339) and periods (ISO 8601) are as the document writes them.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// The instant of the first record.
    pub start: Option<String>,
    /// The first instant that the data do not cover.
    pub end: Option<String>,
    /// The period from one record to the next.
    pub frequency: Option<String>,
    /// The period that one file covers.
    pub file_period: Option<String>,
    /// The number of records in a file, where the document gives a number.
    pub records_per_file: Option<usize>,
    /// The file's variable that holds the time.
    pub time_variable: Option<String>,
}

impl Timing {
    /// Whether the data hold for a whole run. A source that has records and omits their `start` is still meant to
    /// change, and its host may change it.
    pub fn is_static(&self) -> bool {
        self.start.is_none() && self.frequency.is_none() && self.file_period.is_none()
    }
}

/// Which variable of a data file feeds a parameter.
#[derive(Clone, Debug)]
pub struct FileBinding {
    /// Its name in the file.
    pub variable: String,
    /// From the file's units to the parameter's: a factor or an expression, as JSON for a host.
    pub unit_conversion: Option<String>,
    /// The same, as esmc carries it out.
    pub conversion: Option<Conversion>,
    /// What to take along each dimension but the time, in place of what the source says.
    pub select: Option<Vec<Selector>>,
    /// The number that each of its text values stands for.
    pub codes: Option<Codes>,
    /// Whether `records_per_sample` asks for two records. From format 2 a record axis does, with or without it.
    pub asks_for_pair: bool,
    /// Whether its source does not vary in time, and so is read once.
    pub is_static: bool,
}
