//! A list of what would outlive the process if it ended now: temporary files and folders, and running tools.

use rustix::process::{Pid, Signal, kill_process_group};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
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
pub struct Temporary(PathBuf);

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

/// Runs a command that starts a process group of its own, which is listed meanwhile.
pub fn run_listed(command: &mut Command) -> io::Result<Output> {
    let mut list = leftovers();
    let child = command.spawn()?;
    let group = Pid::from_child(&child);
    list.groups.push(group);
    drop(list);

    let output = child.wait_with_output();
    leftovers().groups.retain(|&listed| listed != group);
    output
}
