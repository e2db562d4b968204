//! Reads arrays from the files of a data source.
//!
//! A [`Template`] names the file for a date, a [`Schedule`] says which dates have records, and a [`File`] of any format
//! gives the cells that are picked from one of its variables. What those mean to a model is not known here.

mod arrays;
mod contain;
mod dates;
mod download;
mod failure;
mod file;
mod formats;
mod gather;
mod limits;
mod reader;
mod schedule;
mod template;

pub use arrays::{Arrays, ROWS};
pub use dates::{parse_instant, show_instant};
pub use download::{Download, Downloads, Progress};
pub use failure::Failure;
pub use file::{Dates, File};
pub use formats::{Request, Wanted};
pub use gather::Pick;
pub use limits::MOST_CELLS;
pub use reader::{Attribute, Description, Dimension, show_dimensions};
pub use schedule::{Declared, FileSpan, Schedule};
pub use template::Template;
