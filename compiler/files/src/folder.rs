//! A folder that is written aside and then takes the place of an earlier one.

use crate::leftovers::{Temporary, uninterrupted};
use crate::paths::{folder_of, follow_links};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// New contents for a folder. If it is dropped before it is shown, the path stays as it was.
///
/// Showing it removes all that the earlier folder held, so the caller must know that this is no loss.
pub struct FolderReplacement {
    folder: File,
    target: PathBuf,
    /// Its hidden name, until it is shown.
    name: Option<Temporary>,
}

fn hidden_beside(target: &Path) -> io::Result<Temporary> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".esmc").permissions(Permissions::from_mode(0o777));
    Temporary::new(|| Ok(builder.tempdir_in(folder_of(target))?.keep()))
}

impl FolderReplacement {
    /// Starts an empty folder for what `path` leads to.
    pub fn new(path: &Path) -> io::Result<Self> {
        // Without its last slash, a link is seen as one.
        let target = follow_links(path.components().as_path());
        let name = hidden_beside(&target)?;
        if let Ok(earlier) = fs::metadata(&target) {
            rustix::fs::access(&target, rustix::fs::Access::WRITE_OK)?;
            fs::set_permissions(name.path(), earlier.permissions())?;
        }
        Ok(FolderReplacement { folder: File::open(name.path())?, target, name: Some(name) })
    }

    /// The open folder, which stays the same when it is shown.
    pub fn folder(&self) -> &File {
        &self.folder
    }

    /// Whether there are earlier contents, which have not been replaced yet.
    pub fn has_earlier(&self) -> bool {
        self.name.is_some() && fs::read_dir(&self.target).is_ok_and(|mut entries| entries.next().is_some())
    }

    /// Puts the folder in place while it may still grow.
    pub fn show(&mut self) -> io::Result<()> {
        let Some(name) = &self.name else { return Ok(()) };
        let exchange = || renameat_with(CWD, name.path(), CWD, &self.target, RenameFlags::EXCHANGE);
        if !self.has_earlier() {
            fs::rename(name.path(), &self.target)?;
        } else if exchange().is_err() {
            // NFS cannot exchange names, and a rename replaces only an empty folder. Between the two renames, a signal
            // would remove both as leftovers.
            let earlier = hidden_beside(&self.target)?;
            uninterrupted(|| {
                fs::rename(&self.target, earlier.path())?;
                fs::rename(name.path(), &self.target).inspect_err(|_| drop(fs::rename(earlier.path(), &self.target)))
            })?;
        }
        // After an exchange, this removes the earlier folder.
        self.name = None;
        Ok(())
    }
}
