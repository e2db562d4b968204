//! NetCDF that opens, with whole records, whenever its writer is stopped.
//!
//! In the classic format a record is appended, and counts only once a number in the header says so. Writing the two in
//! that order is the whole guarantee. The NetCDF library cannot give it: HDF5 rewrites its indices in place, and the
//! classic driver flushes the count and the data in one buffer. So the format is written here.

pub(crate) mod classic;
pub(crate) mod conventions;

/// A trajectory as a dataset by the CF conventions, for a program that keeps it in another form than a file.
pub mod cf {
    pub use super::classic::{Attribute, Cells, Dataset, Dimension, Variable};
    pub use super::conventions::dataset;
}

use crate::{Layout, Writer};
use classic::Header;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

/// A large record is encoded and written in pieces of this many bytes.
const PIECE: usize = 1 << 20;

/// Writes NetCDF by the CF conventions.
pub struct NetCdf {
    file: File,
    header: Header,
    records: u64,
    piece: Vec<u8>,
}

impl NetCdf {
    /// Writes the header and the coordinates to an empty file.
    pub fn new(file: File, layout: &Layout) -> io::Result<Self> {
        let mut to = BufWriter::new(&file);
        let header = classic::write_start(&conventions::dataset(layout), &mut to)?;
        to.flush()?;
        drop(to);
        Ok(NetCdf { file, header, records: 0, piece: Vec::new() })
    }

    fn write_cells(&mut self, mut at: u64, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        self.piece.clear();
        self.piece.extend(t.to_be_bytes());
        for cells in values.iter().flat_map(|cells| cells.chunks(PIECE / 8)) {
            if self.piece.len() >= PIECE {
                self.file.write_all_at(&self.piece, at)?;
                at += self.piece.len() as u64;
                self.piece.clear();
            }
            self.piece.extend(cells.iter().flat_map(|cell| cell.to_be_bytes()));
        }
        self.file.write_all_at(&self.piece, at)
    }
}

impl Writer for NetCdf {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        let cells = 1 + values.iter().map(Vec::len).sum::<usize>();
        assert_eq!(8 * cells as u64, self.header.record_bytes, "a record has the cells of the layout");
        let count = self.header.record_count(self.records + 1)?;
        let start = self.header.records_start + self.records * self.header.record_bytes;
        if let Err(why) = self.write_cells(start, t, values) {
            // Readers ignore what is not counted. This only gives the space back.
            let _ = self.file.set_len(start);
            return Err(why);
        }
        self.file.write_all_at(&count.bytes, count.at)?;
        self.records += 1;
        Ok(())
    }

    fn finish(&mut self, failure: Option<&str>) -> io::Result<()> {
        let status = self.header.status(failure.unwrap_or("complete"));
        self.file.write_all_at(&status.bytes, status.at)
    }
}
