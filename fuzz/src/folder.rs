//! The files of one input, on disk for a reader that follows references.

use esmc_testsuite::unbundle;
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

/// How many folders lie between the temporary one and the files, so that `..` stays within it.
const DEPTH: usize = 2;

pub struct Folder {
    root: PathBuf,
    /// The first is the one to read.
    pub files: Vec<PathBuf>,
    _temporary: TempDir,
}

impl Folder {
    /// `None` if a name is not that of a file within the folder, or if the input may refer to a file outside it.
    pub fn holding(bytes: &[u8], unnamed: &str) -> Option<Folder> {
        if may_lead_outside(bytes) {
            return None;
        }
        let temporary = tempfile::tempdir().expect("a temporary folder");
        let root = temporary.path().join("in/".repeat(DEPTH));
        let mut files = Vec::new();
        for (name, contents) in unbundle(bytes, unnamed) {
            if !Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))) {
                return None;
            }
            let path = root.join(name);
            std::fs::create_dir_all(path.parent()?).ok()?;
            std::fs::write(&path, contents).ok()?;
            files.push(path);
        }
        Some(Folder { root, files, _temporary: temporary })
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    pub fn ending_in(&self, extension: &str) -> impl Iterator<Item = PathBuf> {
        self.files.iter().filter(move |path| path.extension().is_some_and(|own| own == extension)).cloned()
    }
}

/// Whether some word looks like an absolute path, or climbs out of the temporary folder.
fn may_lead_outside(bytes: &[u8]) -> bool {
    let is_absolute = |word: &[u8]| matches!(word, [b'/', b'a'..=b'z', ..]);
    let climbs = |word: &[u8]| word.windows(2).filter(|pair| pair == b"..").count() > DEPTH;
    bytes.split(|byte| b"\"' \t\n".contains(byte)).any(|word| is_absolute(word) || climbs(word))
}
