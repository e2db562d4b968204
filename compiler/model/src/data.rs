//! Where the data that feed parameters come from. Nothing here opens a file.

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
    /// Its `reader_options`, as JSON. Only the reader can judge them, and the same holds for the next two.
    pub reader_options: Option<String>,
    /// Its `select`, as JSON.
    pub select: Option<String>,
    /// Its `record_filter`, as JSON.
    pub record_filter: Option<String>,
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
    /// From the file's units to the parameter's: a factor or an expression, as JSON.
    pub unit_conversion: Option<String>,
    /// Which of its records or columns to take, as JSON.
    pub select: Option<String>,
    /// The number that each of its text values stands for, as JSON.
    pub codes: Option<String>,
    /// Whether its source does not vary in time, and so is read once.
    pub is_static: bool,
}
