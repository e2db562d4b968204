//! A second process that takes back a write which SIGKILL has cut short.
//!
//! Linux copies a write into a file page by page, and SIGKILL stops it between any two. Half a row of CSV then reads as
//! other numbers, and the process that knew where the row began is gone. So esmc starts itself again, with the file as
//! standard output, and announces each such write on standard input. That pipe closes when the writer dies.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// The only argument of the second process.
pub const ARGUMENT: &str = "--keep-rows-whole";

/// The writer's end.
pub struct Keeper(Child);

impl Keeper {
    pub fn start(file: &File) -> io::Result<Keeper> {
        let mut command = Command::new("/proc/self/exe");
        // In a group of its own, it outlives a signal to the writer's whole group, such as `timeout` sends.
        command.arg0("esmc").arg(ARGUMENT).process_group(0);
        command.stdin(Stdio::piped()).stdout(file.try_clone()?).stderr(Stdio::null()).spawn().map(Keeper)
    }

    /// Says which bytes of the file the next write fills.
    pub fn announce(&mut self, write: Range<u64>) {
        let message = [write.start.to_ne_bytes(), write.end.to_ne_bytes()];
        // If the keeper has been killed, the output is no worse for going on without it.
        let _ = self.0.stdin.as_mut().map(|pipe| pipe.write_all(message.as_flattened()));
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Cuts a file at `start`. A shell shares our place in a file that it redirects to, so that moves back too.
pub fn take_back(mut file: &File, start: u64) -> io::Result<()> {
    file.set_len(start)?;
    file.seek(SeekFrom::Start(start)).map(drop)
}

/// The whole life of the second process.
pub fn serve() -> io::Result<()> {
    let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut message = [[0; 8]; 2];
    let mut last = 0..0;
    while io::stdin().read_exact(message.as_flattened_mut()).is_ok() {
        last = u64::from_ne_bytes(message[0])..u64::from_ne_bytes(message[1]);
    }
    if last.contains(&file.metadata()?.len()) { take_back(&file, last.start) } else { Ok(()) }
}
