//! CSV: a header, then a row for each time with a column for each cell. Every number reads back to the same bits.

use crate::{Layout, Writer, cell_name};
use std::io::{self, BufWriter, Write};

/// Writes CSV. Each row reaches the file as it is computed.
pub struct Csv<W: Write>(BufWriter<W>);

impl<W: Write> Csv<W> {
    /// Writes the header.
    pub fn new(to: W, layout: &Layout) -> io::Result<Self> {
        let mut to = BufWriter::new(to);
        write!(to, "{}", quoted(&layout.time))?;
        for variable in &layout.variables {
            let extents = || variable.axes.iter().map(|axis| axis.len);
            for cell in 0..extents().product() {
                write!(to, ",{}", quoted(&cell_name(&variable.name, extents(), cell)))?;
            }
        }
        writeln!(to)?;
        Ok(Csv(to))
    }
}

impl<W: Write> Writer for Csv<W> {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        write!(self.0, "{t:?}")?;
        values.iter().flatten().try_for_each(|value| write!(self.0, ",{value:?}"))?;
        writeln!(self.0)?;
        self.0.flush()
    }

    fn finish(&mut self, _: Option<&str>) -> io::Result<()> {
        self.0.flush()
    }
}

fn quoted(name: &str) -> String {
    if name.contains([',', '"', '\n', '\r']) { format!("\"{}\"", name.replace('"', "\"\"")) } else { name.to_owned() }
}
