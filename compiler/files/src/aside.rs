//! A new file that nobody sees until it is renamed.

use crate::leftovers::Temporary;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A new file in a folder.
pub struct Aside {
    pub file: File,
    /// Its hidden name, if it has any.
    pub name: Option<Temporary>,
}

impl Aside {
    /// Without a name, not even SIGKILL leaves the file behind; but NFS, for one, has no such files.
    pub fn create(folder: &Path, mode: u32) -> io::Result<Aside> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        match rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)).map(File::from) {
            // It can be given a name later only through `/proc`.
            Ok(file) if descriptor_path(&file).exists() => Ok(Aside { file, name: None }),
            _ => Aside::create_named(folder, mode),
        }
    }

    pub fn create_named(folder: &Path, mode: u32) -> io::Result<Aside> {
        let mut created = None;
        let name = Temporary::new(|| {
            let (file, path) = hidden().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?.keep()?;
            created = Some(file);
            Ok(path)
        })?;
        Ok(Aside { file: created.expect("it was made with its name"), name: Some(name) })
    }
}

/// A link cannot replace a file, so the new one gets a name of its own first.
pub fn give_name(file: &File, folder: &Path) -> io::Result<Temporary> {
    let link = |name: &Path| Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    Temporary::new(|| Ok(hidden().make_in(folder, link)?.into_temp_path().keep()?))
}

fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".esmc");
    builder
}

fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
