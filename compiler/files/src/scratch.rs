//! A folder for a tool to work in.

use crate::leftovers::{Temporary, run_listed};
use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// A new folder under `TMPDIR`, which is removed when this is dropped, or by [`abandon`](crate::abandon).
pub struct Scratch(Temporary);

impl Scratch {
    /// Makes the folder.
    pub fn new() -> io::Result<Self> {
        Temporary::new(|| Ok(tempfile::Builder::new().prefix("esmc").tempdir()?.keep())).map(Scratch)
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A tool that works in this folder, and keeps its own temporary files here too.
    pub fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).env("TMPDIR", self.path());
        command
    }

    /// Runs a tool to its end.
    ///
    /// It has a process group of its own, so that [`abandon`](crate::abandon) reaches what it starts too.
    pub fn run(command: &mut Command) -> io::Result<Output> {
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        run_listed(command)
    }
}
