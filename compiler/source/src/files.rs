//! The text of every file that a compilation has read, and spans in it.

use std::fmt;
use std::sync::{Arc, OnceLock};

/// One reading of a file. A file that is mounted twice has two, since each has its own chain of mounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A range of bytes in a decoded file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The file.
    pub file: FileId,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of something that no file spells. It is never printed.
    pub const NONE: Span = Span { file: FileId(u32::MAX), start: 0, end: 0 };
}

/// A place as an editor counts it, from 1 and in characters. It prints as `file:line:column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The file's name, as it was given.
    pub file: &'a str,
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Bytes between two entries of a file's table of character counts.
const BLOCK: usize = 256;

struct File {
    name: String,
    text: Arc<str>,
    reached_from: Option<Span>,
    line_starts: OnceLock<Vec<usize>>,
    /// The characters before each block, so that a column of a very long line is found in constant time.
    block_characters: OnceLock<Vec<usize>>,
}

fn count_characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

impl File {
    fn line_starts(&self) -> &[usize] {
        let after_newlines = self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(after_newlines).collect())
    }

    fn characters_before(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let blocks = self.block_characters.get_or_init(|| {
            let totals = bytes.chunks(BLOCK).scan(0, |total, block| {
                *total += count_characters(block);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        });
        blocks[offset / BLOCK] + count_characters(&bytes[offset / BLOCK * BLOCK..offset])
    }
}

/// The files of one compilation. A clone shares their text.
#[derive(Clone, Default)]
pub struct Sources {
    files: Vec<Arc<File>>,
}

impl Sources {
    /// Records a file. `reached_from` is the mount or import that named it.
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<Arc<str>>, reached_from: Option<Span>) -> FileId {
        let file = File {
            name: name.into(),
            text: text.into(),
            reached_from,
            line_starts: OnceLock::new(),
            block_characters: OnceLock::new(),
        };
        self.files.push(Arc::new(file));
        FileId(self.files.len() as u32 - 1)
    }

    /// Every file, in the order of reading.
    pub fn files(&self) -> impl ExactSizeIterator<Item = FileId> + use<> {
        (0..self.files.len() as u32).map(FileId)
    }

    /// The name under which the file was read.
    pub fn name(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].name
    }

    /// The decoded text of the file.
    pub fn text(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].text
    }

    /// The mounts and imports through which the file was reached, innermost first.
    pub fn chain(&self, file: FileId) -> impl Iterator<Item = Span> {
        let parent = |file: FileId| self.files.get(file.0 as usize)?.reached_from;
        std::iter::successors(parent(file), move |span| parent(span.file))
    }

    /// Where the span starts, or `None` for [`Span::NONE`].
    pub fn locate(&self, span: Span) -> Option<Location<'_>> {
        let file = self.files.get(span.file.0 as usize)?;
        let offset = (span.start as usize).min(file.text.len());
        let line = file.line_starts().partition_point(|&start| start <= offset);
        let column = file.characters_before(offset) - file.characters_before(file.line_starts()[line - 1]) + 1;
        Some(Location { file: &file.name, line, column })
    }

    /// The line on which the span starts, and the part of that line which the span covers.
    pub(crate) fn first_line(&self, span: Span) -> Option<(&str, std::ops::Range<usize>)> {
        let number = self.locate(span)?.line;
        let file = &self.files[span.file.0 as usize];
        let begin = file.line_starts()[number - 1];
        let line = file.text[begin..].lines().next().unwrap_or("");
        let clamp = |offset: u32| line.floor_char_boundary((offset as usize).saturating_sub(begin));
        Some((line, clamp(span.start)..clamp(span.end.max(span.start))))
    }
}

impl fmt::Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.files.iter().map(|file| &file.name)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters() {
        let mut sources = Sources::default();
        let text = format!("first\n{}x", "τ".repeat(300));
        let start = text.len() as u32 - 1;
        let file = sources.add("a.esm", text, None);
        assert_eq!(sources.locate(Span { file, start, end: start + 1 }).unwrap().to_string(), "a.esm:2:301");
        assert_eq!(sources.locate(Span::NONE), None);
    }
}
