//! Writes to the end of a file that arrive whole or not at all, so that the file never ends within a row.

use crate::keeper::{Keeper, take_back};
use crate::progress;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

/// The smallest page. SIGKILL cannot cut short a write that stays within one.
const PAGE: u64 = 4096;
/// How much [`Lines`] gathers before it writes.
const BATCH: usize = 1 << 16;

/// Each call of `write` is one such write. A pipe or a terminal cannot take anything back, and gets what it gets.
pub struct Appends {
    file: File,
    medium: Medium,
    /// Started by the first write that needs it, if the system allows.
    keeper: Option<io::Result<Keeper>>,
}

enum Medium {
    Regular,
    Terminal,
    Other,
}

impl Appends {
    pub fn new(file: File) -> io::Result<Self> {
        let medium = match file.metadata()?.is_file() {
            true => Medium::Regular,
            false if file.is_terminal() => Medium::Terminal,
            false => Medium::Other,
        };
        Ok(Appends { file, medium, keeper: None })
    }

    pub fn standard_output() -> io::Result<Self> {
        Appends::new(io::stdout().as_fd().try_clone_to_owned()?.into())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Standard error may go to the same file, so its length is asked for each time.
        let start = self.file.metadata()?.len();
        let end = start + bytes.len() as u64;
        if start % PAGE + bytes.len() as u64 > PAGE
            && let Ok(keeper) = self.keeper.get_or_insert_with(|| Keeper::start(&self.file))
        {
            keeper.announce(start..end);
        }
        let written = self.file.write_all(bytes);
        if written.is_err() {
            let _ = take_back(&self.file, start);
            self.keeper = None;
        }
        written
    }
}

impl Write for Appends {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.medium {
            Medium::Regular => esmc::files::uninterrupted(|| self.append(bytes))?,
            Medium::Terminal => progress::aside(|| self.file.write_all(bytes))?,
            Medium::Other => self.file.write_all(bytes)?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gathers text, and appends it in whole lines. `flush` appends the rest.
pub struct Lines {
    to: Appends,
    text: Vec<u8>,
}

impl Lines {
    pub fn new(to: Appends) -> Self {
        Lines { to, text: Vec::new() }
    }
}

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.text.extend(line);
            if self.text.len() >= BATCH && line.ends_with(b"\n") {
                self.flush()?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.to.write_all(&self.text);
        self.text.clear();
        written
    }
}
