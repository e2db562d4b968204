//! Finds, reads and parses the files that a document refers to. Each is read once.

use crate::findings::Findings;
use crate::json::Json;
use crate::limits::MAX_FILE_BYTES;
use crate::{dialect, schema, stdlib};
use esmc_source::{Diagnostic, Report, Sources, Span, decode};
use rustc_hash::FxHashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Files {
    pub sources: Sources,
    /// The files on disk that were read, in order.
    pub read: Vec<PathBuf>,
    documents: FxHashMap<PathBuf, Option<Json>>,
    std_dir: Option<PathBuf>,
    /// The findings of the whole load, which every value of every file shares.
    pub findings: Findings,
}

impl Files {
    pub fn new(std_dir: Option<PathBuf>) -> Self {
        Self { std_dir, ..Self::default() }
    }

    /// Takes the findings so far, and joins them with the files that they point into.
    pub fn report(&self) -> Report {
        Report::new(&self.sources, self.findings.take())
    }

    /// The JSON in a file. `from` is the reference that names it, and `code` says what kind of reference that is.
    pub fn json(&mut self, path: &Path, from: Option<Span>, code: &'static str) -> Option<Json> {
        let name = path.display().to_string();
        let site = from.unwrap_or(Span::NONE);
        let bytes = match read_bounded(path) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return self.findings.fail(too_large(&name).at(site)),
            Err(error) => {
                let finding = Diagnostic::invalid(code, format!("cannot read `{name}`: {error}")).at(site);
                let wanted = path.file_name().unwrap_or_default().to_string_lossy();
                return self.findings.misspelt(finding, &wanted, neighbours(path));
            }
        };
        self.read.push(path.to_owned());
        match decode(&bytes) {
            Ok(text) => self.parse(&name, &text, path.parent(), from),
            Err(error) => {
                let start = error.before.len() as u32;
                let file = self.sources.add(name, format!("{}\u{FFFD}", error.before), from);
                let span = Span { file, start, end: start };
                self.findings.fail(Diagnostic::invalid("encoding", error.to_string()).at(span))
            }
        }
    }

    fn parse(&mut self, name: &str, text: &str, folder: Option<&Path>, from: Option<Span>) -> Option<Json> {
        let file = self.sources.add(name, text, from);
        Json::parse(text, file, folder.map(Path::to_owned), &self.findings)
    }

    /// The document in a string.
    pub fn document_in(&mut self, name: &str, text: &str, folder: Option<&Path>, from: Option<Span>) -> Option<Json> {
        if text.len() as u64 > MAX_FILE_BYTES {
            return self.findings.fail(too_large(name));
        }
        checked(self.parse(name, text.trim_start_matches('\u{FEFF}'), folder, from)?)
    }

    /// The document in a file.
    pub fn document(&mut self, path: &Path, from: Option<Span>, code: &'static str) -> Option<Json> {
        let Ok(identity) = path.canonicalize() else { return checked(self.json(path, from, code)?) };
        if !self.documents.contains_key(&identity) {
            let document = self.json(path, from, code).and_then(checked);
            self.documents.insert(identity.clone(), document);
        }
        self.documents[&identity].clone()
    }

    /// The document that a `ref` field names.
    pub fn follow(&mut self, reference: &Json, code: &'static str) -> Option<Json> {
        let target = match expand_variables(&reference.text()?, |name| std::env::var(name).ok()) {
            Ok(target) => target,
            Err(name) => return reference.fail(code, format!("the environment variable `{name}` is not set")),
        };
        if let Some(path) = target.strip_prefix("esm:") {
            return match path.strip_prefix("std/") {
                Some(name) => self.standard(reference, name, code),
                None => not_standard(reference, code),
            };
        }
        if target.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1 && !scheme.contains('/')) {
            let finding = Diagnostic::unsupported(code, format!("`{target}` is a URL, and esmc fetches nothing"));
            return self.findings.fail(finding.at(reference.span()).advise("save a copy and refer to it by its path"));
        }
        let Some(folder) = reference.folder() else { return self.standard(reference, &target, code) };
        let mut path: PathBuf = folder.join(&target).components().collect();
        if target.contains('\\') && !path.exists() {
            path = folder.join(target.replace('\\', "/")).components().collect();
        }
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return reference.fail(code, format!("`{}` is not a regular file", path.display()));
        }
        self.document(&path, Some(reference.span()), code)
    }

    /// A file of the standard library.
    fn standard(&mut self, reference: &Json, name: &str, code: &'static str) -> Option<Json> {
        let from = Some(reference.span());
        if let Some(folder) = self.std_dir.as_ref().filter(|_| !name.contains(['/', '\\', '?'])) {
            return self.document(&folder.join(name), from, code);
        }
        let Some(file) = stdlib::FILES.iter().find(|file| file.name == name) else {
            return not_standard(reference, code);
        };
        let identity = PathBuf::from(file.reference());
        if !self.documents.contains_key(&identity) {
            let document = self.document_in(&file.reference(), file.text, None, from);
            self.documents.insert(identity.clone(), document);
        }
        self.documents[&identity].clone()
    }
}

/// Refuses a reference to something that the standard library lacks.
fn not_standard(reference: &Json, code: &'static str) -> Option<Json> {
    let written = reference.text()?;
    let finding = Diagnostic::invalid(code, format!("the standard library has no `{written}`")).at(reference.span());
    reference.findings().misspelt(finding, &written, stdlib::FILES.iter().map(stdlib::File::reference))
}

fn too_large(name: &str) -> Diagnostic {
    Diagnostic::unsupported("limit_exceeded", format!("`{name}` is larger than {} MiB", MAX_FILE_BYTES >> 20))
}

fn checked(document: Json) -> Option<Json> {
    dialect::declare_version(&document)?;
    schema::check_document(&document);
    // Every mention of a loader would be reported as an unknown name.
    document.key("data_loaders").is_none().then_some(document)
}

/// The bytes of a file, or `None` if it has too many.
fn read_bounded(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = std::fs::File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= MAX_FILE_BYTES).then_some(bytes))
}

/// The names of the files beside one that is missing.
fn neighbours(path: &Path) -> impl Iterator<Item = String> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.take(10_000).filter_map(|entry| entry.file_name().into_string().ok())
}

/// Replaces each `${NAME}`, or gives the first name that has no value.
fn expand_variables(text: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        match piece.split_once('}').filter(|(name, _)| schema::is_identifier(name)) {
            Some((name, rest)) => expanded.extend([&lookup(name).ok_or(name)?, rest]),
            None => expanded.extend(["${", piece]),
        }
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_braced_identifiers_are_expanded() {
        let lookup = |name: &str| (name == "ROOT").then(|| "/lib".to_owned());
        assert_eq!(expand_variables("${ROOT}/$ROOT/${1x}/a.esm", lookup).unwrap(), "/lib/$ROOT/${1x}/a.esm");
        assert_eq!(expand_variables("${OTHER}/a.esm", lookup).unwrap_err(), "OTHER");
    }
}
