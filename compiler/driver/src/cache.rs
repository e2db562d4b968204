//! Files of compiled code that outlast the process.
//!
//! The cache only saves time. Whatever goes wrong with it is a miss or a write that did not happen, and never an error.
//! A file appears whole, by a rename, so runs share the folder without locks. A checksum finds any that is damaged.

use crate::Error;
use esmc_files::{Contents, Replacement};
use esmc_plan::Wire;
use esmc_source::Diagnostic;
use hmac_sha256::Hash;
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::SystemTime;

/// A file holds this, the SHA-256 of the rest, and the fingerprint and the objects as [`Wire`] writes them.
const HEADER: &[u8] = b"esmc code 1\n";
const BOUND_VARIABLE: &str = "ESMC_CODE_CACHE_MB";
const DEFAULT_MEGABYTES: u64 = 256;
/// A file counts for at least this many bytes, so that the folder stays quick to list.
const LEAST_BYTES: u64 = 50_000;

pub struct Cache {
    folder: PathBuf,
    /// The most bytes of all files together.
    bound: u64,
}

/// The object files of one program.
#[derive(Debug, PartialEq)]
pub struct Compiled {
    /// A digest of everything that shaped them.
    pub fingerprint: Vec<u8>,
    pub objects: Vec<Vec<u8>>,
}

impl Cache {
    /// The user's, unless it is turned off or there is no home for it.
    pub fn of_user() -> Result<Option<Cache>, Error> {
        Cache::described_by(|name| std::env::var_os(name))
    }

    fn described_by(variable: impl Fn(&str) -> Option<OsString>) -> Result<Option<Cache>, Error> {
        let megabytes = match variable(BOUND_VARIABLE).filter(|text| !text.is_empty()) {
            None => DEFAULT_MEGABYTES,
            Some(text) => text.to_str().and_then(|text| text.trim().parse().ok()).ok_or_else(|| {
                let why = format!("{BOUND_VARIABLE} must be a whole number of megabytes, not `{}`", text.display());
                Diagnostic::invalid("request", why).advise("0 turns the cache of compiled code off")
            })?,
        };
        // The XDG specification has a relative path ignored.
        let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let cache =
            |home: PathBuf| Cache { folder: home.join("esmc/code"), bound: megabytes.saturating_mul(1_000_000) };
        Ok(home.filter(|_| megabytes > 0).map(cache))
    }

    /// Whether anything is there under a name.
    pub fn has(&self, name: u64) -> bool {
        self.path(name).is_file()
    }

    /// What was last written under a name, if it is whole.
    pub fn read(&self, name: u64) -> Option<Compiled> {
        // To open a FIFO would be to wait for ever.
        let mut file = self.has(name).then(|| File::open(self.path(name)))?.ok()?;
        let found = file.metadata().ok()?;
        // It will be executed, so another user's is not to be trusted.
        if found.uid() != rustix::process::geteuid().as_raw() || found.len() > self.bound {
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (checksum, mut rest) = bytes.strip_prefix(HEADER)?.split_first_chunk()?;
        if Hash::hash(rest) != *checksum {
            return None;
        }
        // The files that have gone unused for longest are the first to be removed.
        let _ = file.set_modified(SystemTime::now());
        Some(Compiled { fingerprint: Wire::take(&mut rest)?, objects: Wire::take(&mut rest)? })
    }

    /// Keeps some code under a name, if it can.
    pub fn write(&self, name: u64, compiled: &Compiled) {
        let mut rest = Vec::new();
        compiled.fingerprint.put(&mut rest);
        compiled.objects.put(&mut rest);
        let bytes = [HEADER, &Hash::hash(&rest), &rest].concat();
        if bytes.len() as u64 <= self.bound {
            let _ = self.replace(name, &bytes);
            let _ = self.trim();
        }
    }

    fn path(&self, name: u64) -> PathBuf {
        self.folder.join(format!("{name:016x}"))
    }

    fn replace(&self, name: u64, bytes: &[u8]) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        // Whatever is there goes first, so that the new file is ours and is written through no link.
        let _ = fs::remove_file(self.path(name));
        let new = Replacement::new(&self.path(name), Contents::Data)?;
        new.file().write_all(bytes)?;
        new.finish()
    }

    /// Removes the oldest files until the rest are within the bound. Those include any of other versions, and any that
    /// a killed writer has left.
    fn trim(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let found = entry.metadata().ok()?;
            Some((found.modified().ok()?, found.len().max(LEAST_BYTES), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        let mut total: u64 = 0;
        for (_, bytes, path) in files.iter().rev() {
            total = total.saturating_add(*bytes);
            if total > self.bound {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use esmc_files::Scratch;
    use std::time::Duration;

    fn compiled(byte: u8) -> Compiled {
        Compiled { fingerprint: vec![byte; 4], objects: vec![vec![byte; 9], Vec::new()] }
    }

    fn cache_in(scratch: &Scratch, bound: u64) -> Cache {
        Cache { folder: scratch.path().join("esmc/code"), bound }
    }

    #[test]
    fn a_file_that_is_cut_short_or_changed_anywhere_is_a_miss_until_it_is_written_again() {
        let scratch = Scratch::new().unwrap();
        let cache = cache_in(&scratch, 1 << 20);
        assert_eq!(cache.read(7), None);
        cache.write(7, &compiled(1));
        assert_eq!(cache.read(7), Some(compiled(1)));
        let whole = fs::read(cache.path(7)).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&whole[..at], &changed] {
                fs::write(cache.path(7), damaged).unwrap();
                assert_eq!(cache.read(7), None, "at byte {at}");
            }
        }
        cache.write(7, &compiled(2));
        assert_eq!(cache.read(7), Some(compiled(2)));
    }

    #[test]
    fn the_files_that_have_gone_unused_for_longest_make_room() {
        let scratch = Scratch::new().unwrap();
        let cache = cache_in(&scratch, 3 * LEAST_BYTES);
        for name in 0..3 {
            cache.write(name, &compiled(0));
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(name);
            File::open(cache.path(name)).unwrap().set_modified(long_ago).unwrap();
        }
        cache.read(0).unwrap();
        cache.write(3, &compiled(0));
        cache.write(4, &Compiled { objects: vec![vec![0; 3 * LEAST_BYTES as usize]], ..compiled(0) });
        assert_eq!([0, 1, 2, 3, 4].map(|name| cache.read(name).is_some()), [true, false, true, true, false]);
    }

    #[test]
    fn writers_and_readers_at_once_see_only_whole_files() {
        let scratch = Scratch::new().unwrap();
        let cache = &cache_in(&scratch, 1 << 20);
        std::thread::scope(|scope| {
            for byte in 0..4 {
                scope.spawn(move || {
                    for _ in 0..10 {
                        cache.write(0, &compiled(byte));
                        assert!(cache.read(0).is_none_or(|found| found == compiled(found.fingerprint[0])));
                    }
                });
            }
        });
        assert!(cache.read(0).is_some());
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    }

    #[test]
    fn the_environment_gives_the_folder_and_the_bound() {
        let described = |variables: &[(&str, &str)]| {
            let variable = |name: &str| variables.iter().find(|one| one.0 == name).map(|one| one.1.into());
            Cache::described_by(variable).map(|cache| cache.map(|cache| (cache.folder, cache.bound)))
        };
        let home = ("HOME", "/h");
        let usual = Some(("/h/.cache/esmc/code".into(), 256_000_000));
        assert_eq!(described(&[home, ("XDG_CACHE_HOME", "relative")]).unwrap(), usual);
        let chosen = described(&[home, ("XDG_CACHE_HOME", "/x"), (BOUND_VARIABLE, "3")]);
        assert_eq!(chosen.unwrap(), Some(("/x/esmc/code".into(), 3_000_000)));
        assert_eq!(described(&[home, (BOUND_VARIABLE, "0")]).unwrap(), None);
        assert_eq!(described(&[]).unwrap(), None);
        assert!(described(&[home, (BOUND_VARIABLE, "1GB")]).unwrap_err().to_string().contains("not `1GB`"));
    }
}
