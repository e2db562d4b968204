//! Reads and writes files as esmc itself does, and cleans up for a program that ends on a signal.

use esmc_files::{Contents, Replacement};
use std::io::{self, Write};
use std::path::Path;

pub use esmc_files::{abandon, identity, is_stream, uninterrupted};

/// The text of a file, in any encoding that a document may have, with lines that end in `\n`.
pub fn read_text(path: &Path) -> io::Result<String> {
    esmc_source::decode(&std::fs::read(path)?).map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why))
}

/// Writes a file. An earlier one stays as it is until the new one is whole.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let new = Replacement::new(path, Contents::Data)?;
    new.file().write_all(contents)?;
    new.finish()
}
