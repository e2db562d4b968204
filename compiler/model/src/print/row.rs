//! A run of text that knows where it may be broken, and its layout in lines.

use std::fmt;

/// The width that lines are broken to, where they can be.
const WIDTH: usize = 100;

/// The least room for text, however far a line is indented.
const LEAST_ROOM: usize = 40;

/// Brackets beyond this many indent a line no further.
const DEEPEST_INDENT: usize = 12;

/// Text that belongs together, such as one term of a rate.
#[derive(Default)]
pub(super) struct Row {
    text: String,
    gaps: Vec<Gap>,
    /// How many brackets are open at the end of the text.
    open_brackets: usize,
}

/// A space at which a line may end.
#[derive(Clone, Copy)]
struct Gap {
    /// Its offset in the text.
    at: usize,
    /// How many brackets it lies in. The next line is indented by that.
    brackets: usize,
    /// How deep in the expression it lies. A shallow gap makes the better break.
    depth: usize,
}

impl Row {
    /// Prose, which may be broken at any space.
    pub fn prose(text: &str) -> Self {
        let gaps = text.match_indices(' ').map(|(at, _)| Gap { at, brackets: 0, depth: 0 }).collect();
        Row { text: text.to_owned(), gaps, open_brackets: 0 }
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.open_brackets += text.matches(['(', '[']).count();
        self.open_brackets = self.open_brackets.saturating_sub(text.matches([')', ']']).count());
    }

    pub fn push_gap(&mut self, depth: usize) {
        self.gaps.push(Gap { at: self.text.len(), brackets: self.open_brackets, depth });
        self.text.push(' ');
    }

    /// Writes the row after `first` on one line, and after `rest` on any further ones.
    pub fn write(&self, out: &mut fmt::Formatter, first: &str, rest: &str) -> fmt::Result {
        let mut prefix = first.to_owned();
        let mut start = 0;
        let mut gaps = &self.gaps[..];
        loop {
            let room = WIDTH.saturating_sub(prefix.len()).max(LEAST_ROOM);
            if self.text.len() - start <= room || gaps.is_empty() {
                return writeln!(out, "{prefix}{}", &self.text[start..]);
            }
            let chosen = best_gap(gaps, start, room);
            writeln!(out, "{prefix}{}", &self.text[start..gaps[chosen].at])?;
            prefix = rest.to_owned() + &"  ".repeat(gaps[chosen].brackets.min(DEEPEST_INDENT));
            start = gaps[chosen].at + 1;
            gaps = &gaps[chosen + 1..];
        }
    }
}

/// Which of `gaps` ends a line that begins at `start`: the last of the shallowest that leave it a quarter full. Failing
/// that the last that fits, and failing that the first.
fn best_gap(gaps: &[Gap], start: usize, room: usize) -> usize {
    let fitting = gaps.partition_point(|gap| gap.at <= start + room);
    let early = gaps.partition_point(|gap| gap.at < start + room / 4);
    (early..fitting)
        .rev()
        .min_by_key(|&position| (gaps[position].brackets, gaps[position].depth))
        .unwrap_or(fitting.saturating_sub(1))
}
