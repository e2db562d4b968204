//! Several files as one input of a fuzzer, and the tests' own inputs as its seeds.
//!
//! ```text
//! ==> m.def
//! #INCLUDE m.spc
//! ==> m.spc
//! #DEFVAR A = IGNORE;
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

const MARK: &[u8] = b"\n==> ";

/// Files by name, joined. The first is the one to read.
pub fn bundle<N: AsRef<str>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (N, C)>) -> Vec<u8> {
    let part = |(name, contents): (N, C)| [MARK, name.as_ref().as_bytes(), b"\n", contents.as_ref()].concat();
    files.into_iter().flat_map(part).skip(1).collect()
}

/// The files of a bundle. Bytes that start without a name are a file called `unnamed`.
pub fn unbundle<'a>(bytes: &'a [u8], unnamed: &str) -> Vec<(String, &'a [u8])> {
    let Some(mut rest) = bytes.strip_prefix(&MARK[1..]) else { return vec![(unnamed.to_owned(), bytes)] };
    let mut files = Vec::new();
    loop {
        let end = rest.windows(MARK.len()).position(|window| window == MARK);
        let part = &rest[..end.unwrap_or(rest.len())];
        let name = part.split(|&byte| byte == b'\n').next().unwrap_or_default();
        files.push((String::from_utf8_lossy(name).into_owned(), part.get(name.len() + 1..).unwrap_or_default()));
        let Some(end) = end else { return files };
        rest = &rest[end + MARK.len()..];
    }
}

/// Saves what a test is about to read as a seed of a fuzz target, if `ESMC_FUZZ_SEEDS` names a folder.
pub fn keep_seed(target: &str, bytes: &[u8]) {
    let Some(root) = std::env::var_os("ESMC_FUZZ_SEEDS") else { return };
    let folder = PathBuf::from(root).join(target);
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    std::fs::create_dir_all(&folder).expect("a folder for seeds");
    std::fs::write(folder.join(format!("{:016x}", hasher.finish())), bytes).expect("room for a seed");
}
