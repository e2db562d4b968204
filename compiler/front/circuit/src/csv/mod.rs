//! Records as text: reads CSV as spreadsheets and scripts save it, and writes it plainly.
//!
//! One separator serves a whole file. Whatever could mean two different things is refused.

mod error;
mod fields;
mod numbers;
mod read;
mod write;

pub use error::CsvError;
pub use fields::{Separator, is_blank};
pub use numbers::{DecimalMarks, may_group_thousands};
pub use read::{Rows, read, read_weights};
pub use write::row;
