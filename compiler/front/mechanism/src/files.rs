//! Reads the files of one import, and keeps their text for messages.

use crate::limits::{self, MAX_BYTES, MAX_FILES};
use esmc_source::{Diagnostic, FileId, Sources, Span};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Default)]
pub struct Files {
    pub sources: Sources,
    /// Each file once.
    pub paths: Vec<PathBuf>,
    bytes: u64,
}

/// Some text, and where it stands.
#[derive(Clone)]
pub struct Passage {
    pub text: Rc<str>,
    file: FileId,
    start: usize,
}

impl Passage {
    /// Text that stands in no file.
    pub fn detached(text: &str) -> Passage {
        Passage { text: text.into(), file: Span::NONE.file, start: 0 }
    }

    /// The place of some of its bytes.
    pub fn span(&self, bytes: Range<usize>) -> Span {
        Span { file: self.file, start: (self.start + bytes.start) as u32, end: (self.start + bytes.end) as u32 }
    }

    pub fn whole(&self) -> Span {
        self.span(0..self.text.len())
    }

    /// Some of its bytes.
    pub fn part(&self, bytes: Range<usize>) -> Passage {
        self.respelled(bytes.start, &self.text[bytes])
    }

    /// Other text in the place of that which starts at a byte, such as the same with blanks for its comments.
    pub fn respelled(&self, start: usize, text: &str) -> Passage {
        Passage { text: text.into(), file: self.file, start: self.start + start }
    }

    /// Without white space at its ends.
    pub fn trimmed(&self) -> Passage {
        let start = self.text.len() - self.text.trim_start().len();
        self.respelled(start, self.text.trim())
    }

    /// What stands before and after the first `mark`, trimmed.
    pub fn split(&self, mark: char) -> Option<[Passage; 2]> {
        let at = self.text.find(mark)?;
        Some([0..at, at + mark.len_utf8()..self.text.len()].map(|bytes| self.part(bytes).trimmed()))
    }
}

impl Files {
    /// `named_at` is where another file names this one.
    pub fn read(&mut self, path: &Path, named_at: Option<Span>) -> Result<Passage, Diagnostic> {
        let place = named_at.unwrap_or(Span::NONE);
        if self.sources.files().len() == MAX_FILES {
            return Err(limits::exceeded(MAX_FILES, "files", place));
        }
        let unreadable = |why: &dyn std::fmt::Display| {
            Diagnostic::invalid("io", format!("cannot read `{}`: {why}", path.display())).at(place)
        };
        let mut bytes = Vec::new();
        let room = MAX_BYTES - self.bytes;
        let read = std::fs::File::open(path).and_then(|file| file.take(room + 1).read_to_end(&mut bytes));
        self.bytes += read.map_err(|why| unreadable(&why))? as u64;
        if self.bytes > MAX_BYTES {
            return Err(limits::exceeded(MAX_BYTES >> 20, "MiB in its files", place));
        }
        let text = esmc_source::decode(&bytes).map_err(|why| unreadable(&why))?;
        if !self.has_read(path) {
            self.paths.push(path.to_owned());
        }
        let file = self.sources.add(path.display().to_string(), &*text, named_at);
        Ok(Passage { text: text.into(), file, start: 0 })
    }

    pub fn has_read(&self, path: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let wanted = real(path);
        self.paths.iter().any(|known| known.file_name() == path.file_name() && real(known) == wanted)
    }

    /// The file `name` in the folder of the file that names it, or else in that of the first file.
    pub fn find(&self, name: &str, named_at: Span) -> Option<PathBuf> {
        let naming = Path::new(self.sources.name(named_at.file));
        [naming, &self.paths[0]].into_iter().find_map(|beside| in_any_case(&beside.parent()?.join(name)))
    }

    /// The text at a place, on one line.
    pub fn quote(&self, span: Span) -> String {
        let text = &self.sources.text(span.file)[span.start as usize..span.end as usize];
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// The file at `path`, or the only one whose name differs in case alone, as files from Windows and macOS may.
pub fn in_any_case(path: &Path) -> Option<PathBuf> {
    if path.is_file() {
        return Some(path.to_owned());
    }
    let name = path.file_name()?;
    let entries = Path::new(".").join(path.parent()?).read_dir().ok()?;
    let mut alike = entries.flatten().map(|entry| entry.file_name()).filter(|other| other.eq_ignore_ascii_case(name));
    let only = alike.next().filter(|_| alike.next().is_none())?;
    Some(path.with_file_name(only)).filter(|path| path.is_file())
}
