//! What a path leads to.

use std::fs;
use std::path::{Path, PathBuf};

/// Whether a path leads to what is written where it is: a FIFO, a device, or an open descriptor such as `/dev/stdout`.
pub fn is_stream(path: &Path) -> bool {
    let Ok(found) = fs::metadata(path) else { return false };
    !found.is_dir() && (!found.is_file() || is_descriptor(&follow_links(path)))
}

/// A path that is the same for all the ways to name one file, whether or not that exists.
pub fn identity(path: &Path) -> PathBuf {
    let target = follow_links(path);
    match (folder_of(&target).canonicalize(), target.file_name()) {
        (Ok(folder), Some(name)) => folder.join(name),
        _ => std::path::absolute(&target).unwrap_or(target),
    }
}

/// The end of a chain of symbolic links, which need not exist.
pub fn follow_links(path: &Path) -> PathBuf {
    /// Where Linux gives up too.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _link in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(next) if !is_descriptor(&path) => path = folder_of(&path).join(next),
            _ => break,
        }
    }
    path
}

fn is_descriptor(path: &Path) -> bool {
    folder_of(path).canonicalize().is_ok_and(|folder| folder.starts_with("/proc"))
}

/// The folder that holds a path, which for a bare name is the working one.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
