//! Copies of remote files, in a cache. A file is there whole or not at all.

use super::failure::Failure;
use curl::easy::Easy;
use esmc_files::{Contents, Replacement};
use esmc_source::Diagnostic;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// The pauses before the second and later attempts at one file.
const PAUSES: [Duration; 4] =
    [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];
/// An attempt ends if it takes this long to connect, or if nothing arrives for as long.
const PATIENCE: Duration = Duration::from_secs(30);
/// So much of the end of a URL is in the name of its copy, for whoever looks into the cache.
const NAME_TAIL: usize = 80;

/// How far a download has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Download<'a> {
    /// What is being downloaded.
    pub url: &'a str,
    /// The bytes so far.
    pub received: u64,
    /// The bytes in all, if the server has said.
    pub total: Option<u64>,
}

/// Hears of downloads as they go on, from any thread.
pub type Progress = Arc<dyn Fn(Download) + Send + Sync>;

/// The cache, and whether it may be added to.
#[derive(Clone, Default)]
pub struct Downloads {
    /// Whether the network may be used.
    pub is_allowed: bool,
    /// Who hears of progress.
    pub progress: Option<Progress>,
}

/// Why one attempt failed.
enum Setback {
    NotThere,
    Passing(String),
    Lasting(String),
}

impl Downloads {
    /// The path of the copy of a URL, which is downloaded first if need be.
    pub(super) fn copy_of(&self, url: &str) -> Result<PathBuf, Failure> {
        let Some(address) = address(url) else {
            let message = format!("`{url}` is neither a path nor a URL of `https`, `http` or `s3`");
            return Err(Failure::OutOfReach(Diagnostic::unsupported("data_remote", message)));
        };
        let failed = |why: String| Diagnostic::invalid("data_download", format!("cannot download `{url}`: {why}"));
        let not_there = || Failure::Ended(Diagnostic::invalid("data_missing", format!("the server has no `{url}`")));
        let path = cache_folder().map(|folder| folder.join(cache_name(url)));
        // A Zarr store leaves out the chunks that hold only its fill value, and a later run must know that offline.
        let absence = |path: &Path| path.with_added_extension("absent");
        match &path {
            Some(path) if path.is_file() => return Ok(path.clone()),
            _ if self.is_allowed => {}
            Some(path) if absence(path).exists() => return Err(not_there()),
            _ => {
                let message = format!("`{url}` has not been downloaded");
                let advice = "pass `--download` to fetch it, or `--data SOURCE=PATH` to read a copy of your own";
                return Err(Failure::OutOfReach(Diagnostic::invalid("data_remote", message).advise(advice)));
            }
        }
        let path = path.ok_or_else(|| failed("there is no cache; set XDG_CACHE_HOME or HOME".into()))?;

        let mut pauses = PAUSES.into_iter();
        loop {
            match self.attempt(url, &address, &path) {
                Ok(()) => return Ok(path),
                Err(Setback::NotThere) => {
                    // Without the mark, a later run merely has to ask again.
                    let _ = std::fs::write(absence(&path), "");
                    return Err(not_there());
                }
                Err(Setback::Lasting(why)) => return Err(failed(why).into()),
                Err(Setback::Passing(why)) => match pauses.next() {
                    Some(pause) => std::thread::sleep(pause),
                    None => return Err(failed(format!("{why}, in each of {} attempts", PAUSES.len() + 1)).into()),
                },
            }
        }
    }

    fn attempt(&self, url: &str, address: &str, path: &Path) -> Result<(), Setback> {
        let unwritten = |why: io::Error| Setback::Lasting(format!("cannot write `{}`: {why}", path.display()));
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(unwritten)?;
        let copy = Replacement::new(path, Contents::Data).map_err(unwritten)?;

        let mut written = Ok(());
        let mut request = Easy::new();
        let transferred = prepare(&mut request, address).and_then(|()| {
            let mut transfer = request.transfer();
            transfer.write_function(|bytes| {
                written = copy.file().write_all(bytes);
                Ok(if written.is_ok() { bytes.len() } else { 0 })
            })?;
            transfer.progress_function(|total, received, _, _| {
                let download =
                    Download { url, received: received as u64, total: (total > 0.0).then_some(total as u64) };
                self.progress.iter().for_each(|hear| hear(download));
                true
            })?;
            transfer.perform()
        });
        written.map_err(unwritten)?;

        let status = request.response_code().unwrap_or(0);
        let answer = format!("the server answered {status}");
        match (status, transferred) {
            (200, Ok(())) => copy.file().sync_data().and_then(|()| copy.finish()).map_err(unwritten),
            (404 | 410, _) => Err(Setback::NotThere),
            (408 | 429 | 500.., _) => Err(Setback::Passing(answer)),
            (400.., _) | (_, Ok(())) => Err(Setback::Lasting(answer)),
            (_, Err(why)) if is_lasting(&why) => Err(Setback::Lasting(why.to_string())),
            (_, Err(why)) => Err(Setback::Passing(why.to_string())),
        }
    }
}

fn prepare(request: &mut Easy, address: &str) -> Result<(), curl::Error> {
    request.url(address)?;
    request.useragent(concat!("esmc/", env!("CARGO_PKG_VERSION")))?;
    request.follow_location(true)?;
    request.max_redirections(20)?;
    request.fail_on_error(true)?;
    request.progress(true)?;
    request.connect_timeout(PATIENCE)?;
    request.low_speed_limit(1)?;
    request.low_speed_time(PATIENCE)?;
    // The curl command reads these, and its library does not.
    let authorities = ["CURL_CA_BUNDLE", "SSL_CERT_FILE"].into_iter().find_map(std::env::var_os);
    authorities.map_or(Ok(()), |file| request.cainfo(file))
}

fn is_lasting(why: &curl::Error) -> bool {
    let is_distrust = why.is_peer_failed_verification() || why.is_ssl_cacert() || why.is_ssl_cacert_badfile();
    is_distrust || why.is_url_malformed() || why.is_unsupported_protocol() || why.is_too_many_redirects()
}

/// Where to ask for a URL. A public bucket of S3 answers over HTTPS.
fn address(url: &str) -> Option<String> {
    match url.split_once("://")? {
        ("https" | "http", _) => Some(url.to_owned()),
        ("s3", rest) => rest.split_once('/').map(|(bucket, key)| format!("https://{bucket}.s3.amazonaws.com/{key}")),
        _ => None,
    }
}

/// The last folder is the version of the cache's layout.
fn cache_folder() -> Option<PathBuf> {
    let folder = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?;
    Some(caches.join("esmc/data/1"))
}

fn cache_name(url: &str) -> String {
    let hash: String = hmac_sha256::Hash::hash(url.as_bytes())[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let last = url.rsplit('/').next().unwrap_or_default();
    let plain = last.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'), "_");
    format!("{hash}-{}", &plain[plain.len().saturating_sub(NAME_TAIL)..])
}
