//! The line with which every generated text file opens.

use crate::output::MARK;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn banner() -> String {
    format!("{MARK} {VERSION}. Do not edit.")
}
