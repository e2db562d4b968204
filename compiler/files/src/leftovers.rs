//! A list of what would outlive the process if it ended now: temporary files and folders, and running tools.

use rustix::process::{Pid, Signal, kill_process_group};
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Duration;
use std::{fs, io, mem, thread};

struct Leftovers {
    paths: Vec<PathBuf>,
    /// The process group of each running tool.
    groups: Vec<Pid>,
}

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers { paths: Vec::new(), groups: Vec::new() });

/// Shared by the steps that must not be cut short.
static STEPS: RwLock<()> = RwLock::new(());

fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a brief step that [`abandon`] waits for. Steps do not nest.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _running = STEPS.read().unwrap_or_else(PoisonError::into_inner);
    step()
}

/// Kills the running tools and removes every temporary file and folder, for a process that is about to exit.
///
/// Any thread that uses this crate afterwards waits for ever. So it makes nothing new, and does not get to report the
/// loss of its tool or its folder as an error.
pub fn abandon() {
    mem::forget(STEPS.write());
    let list = leftovers();
    for &group in &list.groups {
        let _ = kill_process_group(group, Signal::KILL);
    }
    for path in &list.paths {
        // A dying tool or another thread may still add a file to a folder while it is being emptied.
        for _attempt in 0..10 {
            if remove(path).is_ok() {
                break;
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
    mem::forget(list);
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// A file or a folder that is removed when this is dropped, or by [`abandon`].
pub(crate) struct Temporary(PathBuf);

impl Temporary {
    /// `make` creates it and gives its path. There is no moment at which it exists and is not listed.
    pub fn new(make: impl FnOnce() -> io::Result<PathBuf>) -> io::Result<Self> {
        let mut list = leftovers();
        let path = make()?;
        list.paths.push(path.clone());
        Ok(Temporary(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut list = leftovers();
        let _ = remove(&self.0);
        list.paths.retain(|path| *path != self.0);
    }
}

/// A new folder under `TMPDIR`, which is removed when this is dropped, or by [`abandon`].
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

    /// Runs a tool to its end. It has a process group of its own, so that [`abandon`] reaches what it starts too.
    pub fn run(command: &mut Command) -> io::Result<Output> {
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut list = leftovers();
        let child = command.spawn()?;
        let group = Pid::from_child(&child);
        list.groups.push(group);
        drop(list);

        let output = child.wait_with_output();
        leftovers().groups.retain(|&listed| listed != group);
        output
    }
}
