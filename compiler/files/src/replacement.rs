//! A file that is written aside and then takes the place of an earlier one in a single step.
//!
//! The earlier file is not touched until then, and a reader that has it open or locked keeps it afterwards.

use crate::aside::{Aside, give_name};
use crate::leftovers::Temporary;
use crate::paths::{folder_of, follow_links, is_stream};
use rustix::fs::{Access, FallocateFlags};
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Seek};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// What a file is to hold, as far as that decides how it is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Bytes that are written in order.
    Data,
    /// The same, for a file that may be executed.
    Program,
    /// Bytes of which some are written again later, which a pipe does not allow.
    Revised,
}

/// New contents for a path. If it is dropped before it is shown or finished, the path stays as it was.
pub struct Replacement {
    file: File,
    route: Route,
    has_earlier: bool,
    is_prepared: bool,
}

/// How the new contents reach their place.
enum Route {
    /// They are in the target's folder, at first without a name if the file system allows that.
    Rename { target: PathBuf, name: Option<Temporary> },
    /// They are in `TMPDIR`, or could not be renamed, and are copied over this file at the end.
    Overwrite(File),
    /// They are in `TMPDIR`, and are sent down this pipe at the end.
    Send(File),
    /// They are there.
    Arrived,
}

impl Replacement {
    /// Starts new contents for what `path` leads to. For a FIFO, this waits for a reader.
    pub fn new(path: &Path, contents: Contents) -> io::Result<Self> {
        if is_stream(path) {
            return Replacement::for_stream(path, contents);
        }
        let earlier = replaceable(path)?;
        let has_earlier = earlier.as_ref().is_some_and(|earlier| earlier.len() > 0);
        let target = follow_links(path);
        let mode = if contents == Contents::Program { 0o777 } else { 0o666 };
        match Aside::create(folder_of(&target), mode) {
            Ok(Aside { file, name }) => {
                if let Some(earlier) = &earlier {
                    inherit(&file, earlier);
                }
                Ok(Replacement { file, route: Route::Rename { target, name }, has_earlier, is_prepared: false })
            }
            Err(why) if earlier.is_some() && forbids_new_entries(&why) => {
                let route = Route::Overwrite(OpenOptions::new().write(true).open(&target)?);
                Ok(Replacement { file: tempfile::tempfile()?, route, has_earlier, is_prepared: false })
            }
            Err(why) => Err(why),
        }
    }

    fn for_stream(path: &Path, contents: Contents) -> io::Result<Self> {
        let stream = OpenOptions::new().append(true).open(path)?;
        // A device such as /dev/null takes a write at any offset, and saves the room in `TMPDIR`.
        if contents != Contents::Revised || stream.metadata()?.file_type().is_char_device() {
            return Ok(Replacement { file: stream, route: Route::Arrived, has_earlier: false, is_prepared: false });
        }
        Ok(Replacement {
            file: tempfile::tempfile()?,
            route: Route::Send(stream),
            has_earlier: false,
            is_prepared: false,
        })
    }

    /// Where to write.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Whether there are earlier contents, which have not been replaced yet.
    pub fn has_earlier(&self) -> bool {
        self.has_earlier
    }

    /// Does all that can fail for lack of space, so that several files can then be finished together.
    pub fn prepare(&mut self) -> io::Result<()> {
        let Route::Rename { target, name } = &mut self.route else { return Ok(()) };
        if self.has_earlier {
            // Some file systems report a full disk only now, and a crash must not leave an empty file for a good one.
            self.file.sync_data()?;
        }
        if name.is_none() {
            *name = Some(give_name(&self.file, folder_of(target))?);
        }
        self.is_prepared = true;
        Ok(())
    }

    /// Puts the file in place while it may still grow. Where that would take a copy, it waits for [`Self::finish`].
    pub fn show(&mut self) -> io::Result<()> {
        if !self.is_prepared {
            self.prepare()?;
        }
        let Route::Rename { target, name: Some(name) } = &self.route else { return Ok(()) };
        match fs::rename(name.path(), target) {
            Ok(()) => {
                self.route = Route::Arrived;
                self.has_earlier = false;
            }
            Err(why) if forbids_new_entries(&why) => {
                self.route = Route::Overwrite(OpenOptions::new().write(true).open(target)?);
            }
            Err(why) => return Err(why),
        }
        Ok(())
    }

    /// Puts the complete file in place.
    pub fn finish(mut self) -> io::Result<()> {
        self.show()?;
        match &mut self.route {
            Route::Overwrite(earlier) => overwrite(earlier, &mut self.file),
            Route::Send(stream) => copy_all(&mut self.file, stream).map(drop),
            Route::Rename { .. } | Route::Arrived => Ok(()),
        }
    }
}

/// The file that is at a path, if there is one and it may be replaced.
fn replaceable(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Ok(found) => {
            // A rename asks only the folder, and would replace a file that its owner has protected.
            rustix::fs::access(path, Access::WRITE_OK)?;
            Ok(Some(found))
        }
        Err(why) if why.kind() == ErrorKind::NotFound => Ok(None),
        Err(why) => Err(why),
    }
}

/// The folder is not ours to change, or the file is mounted there by itself, as into a container.
fn forbids_new_entries(why: &io::Error) -> bool {
    matches!(why.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy)
}

/// Takes over the owner, the group and the permissions, as far as the user and the file system allow.
fn inherit(file: &File, earlier: &Metadata) {
    let _ = fchown(file, None, Some(earlier.gid()));
    let _ = file.set_permissions(Permissions::from_mode(earlier.mode() & 0o777));
    let _ = fchown(file, Some(earlier.uid()), None);
}

fn overwrite(earlier: &mut File, new: &mut File) -> io::Result<()> {
    // Find out about a full disk while the earlier contents are still whole.
    let reserved = rustix::fs::fallocate(&*earlier, FallocateFlags::KEEP_SIZE, 0, new.metadata()?.len());
    if let Err(why @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) = reserved {
        return Err(why.into());
    }
    let len = copy_all(new, earlier)?;
    earlier.set_len(len)
}

fn copy_all(from: &mut File, to: &mut File) -> io::Result<u64> {
    from.rewind()?;
    io::copy(from, to)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paths::identity;
    use std::io::{Read, Write};
    use std::os::unix::fs::symlink;

    fn written(path: &Path, text: &str) -> Replacement {
        let new = Replacement::new(path, Contents::Data).unwrap();
        new.file().write_all(text.as_bytes()).unwrap();
        new
    }

    fn names_in(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn the_earlier_file_stays_until_the_end_and_with_its_reader_afterwards() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("n".repeat(255));
        fs::write(&path, "earlier").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        let mut reader = File::open(&path).unwrap();

        written(&path, "dropped").prepare().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
        written(&path, "new").finish().unwrap();

        let mut kept = String::new();
        reader.read_to_string(&mut kept).unwrap();
        assert_eq!([kept, fs::read_to_string(&path).unwrap()], ["earlier", "new"]);
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o640);
        assert_eq!(names_in(folder.path()).len(), 1);
    }

    #[test]
    fn links_are_followed_even_to_a_file_that_is_not_there_yet() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at("store")).unwrap();
        symlink("store/second", at("first")).unwrap();
        symlink("real", at("store/second")).unwrap();
        assert_eq!(identity(&at("first")), identity(&at("store/../store/real")));
        written(&at("first"), "new").finish().unwrap();
        assert!(at("first").is_symlink() && at("store/second").is_symlink());
        assert_eq!(fs::read_to_string(at("store/real")).unwrap(), "new");

        symlink("loop", at("loop")).unwrap();
        assert!(Replacement::new(&at("loop"), Contents::Data).is_err());
    }

    #[test]
    fn a_file_system_without_unnamed_files_is_left_clean_too() {
        let folder = tempfile::tempdir().unwrap();
        let start = || {
            let Aside { file, name } = Aside::create_named(folder.path(), 0o666).unwrap();
            let route = Route::Rename { target: folder.path().join("out"), name };
            Replacement { file, route, has_earlier: false, is_prepared: false }
        };
        drop(start());
        assert!(names_in(folder.path()).is_empty());
        start().finish().unwrap();
        assert_eq!(names_in(folder.path()), ["out"]);
    }

    #[test]
    fn a_copy_leaves_nothing_of_longer_earlier_contents() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "long earlier contents").unwrap();
        let mut new = written(&path, "new");
        new.route = Route::Overwrite(OpenOptions::new().write(true).open(&path).unwrap());
        new.show().unwrap();
        assert!(new.has_earlier());
        new.finish().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    }
}
