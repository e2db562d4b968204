//! An open file of any format, whose errors name it.

use super::arrays::Arrays;
use super::dates::{Counting, parse_instant};
use super::download::Downloads;
use super::failure::Failure;
use super::formats::{self, Request};
use super::gather::{Pick, combinations, scatter, stretches};
use super::limits::{self, MOST_CELLS, MOST_DATES, MOST_ROWS};
use super::reader::{Attribute, Block, Description, Read, Reader};
use esmc_source::Diagnostic;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most cells of one variable that are kept because they share their chunks with the record that was asked for.
const MOST_KEPT: usize = 1 << 24;
/// The most names that a message lists.
const MOST_LISTED: usize = 20;

/// An open file.
pub struct File {
    /// Its path or its URL in quotes, or what else to call it.
    name: String,
    path: Option<PathBuf>,
    reader: Box<dyn Reader>,
    descriptions: HashMap<String, Option<Arc<Description>>>,
    /// By variable and by the box without its records: the records that came out of the same chunks as the last one.
    kept: HashMap<(String, Vec<Range<usize>>), Slab>,
}

/// A box of a variable, with its missing values marked.
struct Slab {
    ranges: Vec<Range<usize>>,
    block: Block,
}

/// The dates of a file's records, as seconds since 1970. One that is no day of the Gregorian calendar is NaN.
#[derive(Debug, Default)]
pub struct Dates {
    /// What the time coordinate says.
    pub stamps: Vec<f64>,
    /// Where the period of each record starts, if the coordinate has `bounds`.
    pub starts: Vec<f64>,
    /// The name of the calendar, if it is one in which years have other lengths.
    pub other_calendar: Option<String>,
}

impl File {
    /// Opens a path or a URL.
    pub fn open(location: &str, request: &Request, downloads: &Downloads) -> Result<File, Failure> {
        let (reader, path) = formats::open(location, request, downloads)?;
        Ok(File { path, ..File::with(format!("`{location}`"), reader) })
    }

    /// Treats arrays as a file, which messages call `name`.
    pub fn of_arrays(name: String, arrays: Arc<Arrays>) -> File {
        File::with(name, Box::new(arrays))
    }

    fn with(name: String, reader: Box<dyn Reader>) -> File {
        File { name, path: None, reader, descriptions: HashMap::new(), kept: HashMap::new() }
    }

    /// What messages call it, with any quotes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it is on this machine.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The names of its variables, as far as they can be listed.
    pub fn names(&self) -> Vec<String> {
        self.reader.names()
    }

    /// An attribute of the file as a whole.
    pub fn attribute(&self, name: &str) -> Option<Attribute> {
        self.reader.attribute(name)
    }

    /// What a variable is, if the file has it.
    pub fn find(&mut self, variable: &str) -> Result<Option<Arc<Description>>, Diagnostic> {
        if !self.descriptions.contains_key(variable) {
            let found = self.reader.describe(variable).map_err(|why| self.unreadable(variable, why))?;
            self.descriptions.insert(variable.to_owned(), found.map(Arc::new));
        }
        Ok(self.descriptions[variable].clone())
    }

    /// What a variable is, which the file must have.
    pub fn describe(&mut self, variable: &str) -> Result<Arc<Description>, Diagnostic> {
        self.find(variable)?.ok_or_else(|| {
            let names = self.names();
            let mut finding =
                Diagnostic::invalid("data_variable", format!("{} has no variable `{variable}`", self.name));
            if !names.is_empty() {
                let more = if names.len() > MOST_LISTED { ", and more" } else { "" };
                finding =
                    finding.note(format!("it has `{}`{more}", names[..names.len().min(MOST_LISTED)].join("`, `")));
            }
            finding.suggest(variable, &names)
        })
    }

    /// The picked cells of a variable, unpacked, with the first index fastest and NaN for a missing value. There is a
    /// pick within each dimension. Later calls are likely to ask for the next index along the dimension `records`.
    pub fn numbers(&mut self, variable: &str, picks: &[Pick], records: Option<usize>) -> Result<Vec<f64>, Diagnostic> {
        let description = self.describe(variable)?;
        self.gather(variable, &description, picks, records).map_err(|why| self.unreadable(variable, why))
    }

    /// All cells of a variable, in the same way.
    pub fn all_numbers(&mut self, variable: &str) -> Result<Vec<f64>, Diagnostic> {
        let description = self.describe(variable)?;
        let picks: Vec<Pick> = description.dimensions.iter().map(|dimension| Pick::Span(0..dimension.len)).collect();
        self.numbers(variable, &picks, None)
    }

    /// All of a variable of text, which must have one dimension.
    pub fn texts(&mut self, variable: &str) -> Result<Vec<String>, Diagnostic> {
        let [along] = &self.describe(variable)?.dimensions.clone()[..] else {
            return Err(self.unreadable(variable, "text is read only along one dimension"));
        };
        let texts = limits::check(along.len, MOST_ROWS, "entries").and_then(|()| self.reader.texts(variable));
        texts.map_err(|why| self.unreadable(variable, why))
    }

    /// The dates that a variable of one dimension holds. It is none for plain numbers.
    pub fn dates(&mut self, variable: &str) -> Result<Option<Dates>, Diagnostic> {
        let description = self.describe(variable)?;
        let count = description.dimensions.first().map_or(1, |along| along.len);
        limits::check(count, MOST_DATES, "dates").map_err(|why| self.unreadable(variable, why))?;
        if description.is_text && self.all_numbers(variable).is_err() {
            return self.written_dates(variable).map(Some);
        }
        let calendar = description.text("calendar").unwrap_or_default();
        let counting = Counting::new(description.text("units").unwrap_or_default(), calendar);
        let Some(counting) = counting.map_err(|why| self.unreadable(variable, why))? else { return Ok(None) };

        let instants = |counts: &[f64]| counts.iter().map(|&count| counting.instant(count)).collect();
        let mut dates = Dates { stamps: instants(&self.all_numbers(variable)?), ..Dates::default() };
        dates.other_calendar = (!counting.is_real()).then(|| calendar.to_owned());
        if let Some(bounds) = description.text("bounds")
            && let Some(found) = self.find(bounds)?
            && found.dimensions.iter().map(|dimension| dimension.len).eq([dates.stamps.len(), 2])
        {
            dates.starts = instants(&self.all_numbers(bounds)?[..dates.stamps.len()]);
        }
        Ok(Some(dates))
    }

    fn written_dates(&mut self, variable: &str) -> Result<Dates, Diagnostic> {
        let texts = self.texts(variable)?;
        let instant = |text: &String| {
            let why = || format!("`{text}` is not a date with its year first, such as `2020-02-28 06:00`");
            parse_instant(text).ok_or_else(|| self.unreadable(variable, why()))
        };
        Ok(Dates { stamps: texts.iter().map(instant).collect::<Result<_, _>>()?, ..Dates::default() })
    }

    fn unreadable(&self, variable: &str, why: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::invalid("data_unreadable", format!("cannot read `{variable}` in {}: {why}", self.name))
    }

    fn gather(&mut self, name: &str, about: &Description, picks: &[Pick], records: Option<usize>) -> Read<Vec<f64>> {
        let count = picks.iter().map(Pick::count).fold(1, usize::saturating_mul);
        if count > MOST_CELLS {
            return Err(format!("{count} cells are asked for, and the limit is {MOST_CELLS}").into());
        }
        let mut cells = Vec::new();
        cells.try_reserve_exact(count).map_err(|_| format!("there is no memory for {count} cells"))?;
        if count == 0 {
            return Ok(cells);
        }

        let lists = stretches(about, picks);
        let is_one_box = lists.iter().all(|list| list.len() == 1);
        for chosen in combinations(&lists) {
            let bounds = |(pick, stretch): (&Pick, &Range<usize>)| pick.at(stretch.start)..pick.at(stretch.end - 1) + 1;
            let ranges: Vec<Range<usize>> = picks.iter().zip(&chosen).map(bounds).collect();
            let fresh;
            let slab = match records.filter(|_| is_one_box).and_then(|axis| neighbours(about, &ranges, axis)) {
                Some((axis, wider)) => self.kept_slab(name, about, ranges, axis, wider)?,
                None => {
                    fresh = read_slab(&mut *self.reader, name, about, ranges)?;
                    &fresh
                }
            };
            scatter(&slab.block, &slab.ranges, picks, &chosen, &mut cells);
        }
        about.unpack(&mut cells)?;
        Ok(cells)
    }

    /// The box with all of `wider` along an axis, which is read only if it was not the last time.
    fn kept_slab(
        &mut self,
        name: &str,
        description: &Description,
        mut ranges: Vec<Range<usize>>,
        axis: usize,
        wider: Range<usize>,
    ) -> Read<&Slab> {
        ranges[axis] = 0..0;
        let key = (name.to_owned(), ranges.clone());
        ranges[axis] = wider;
        let slab = match self.kept.remove(&key).filter(|slab| slab.ranges == ranges) {
            Some(slab) => slab,
            None => read_slab(&mut *self.reader, name, description, ranges)?,
        };
        Ok(self.kept.entry(key).or_insert(slab))
    }
}

/// The axis, and the records along it that are decoded together with the box's one, if there are any others.
fn neighbours(description: &Description, ranges: &[Range<usize>], axis: usize) -> Option<(usize, Range<usize>)> {
    let chunk = description.chunks.as_ref()?[axis].max(1);
    let depth = chunk.min(MOST_KEPT / ranges.iter().map(Range::len).product::<usize>());
    if depth < 2 || ranges[axis].len() > 1 {
        return None;
    }
    let record = ranges[axis].start;
    let chunk_start = record - record % chunk;
    let start = record - (record - chunk_start) % depth;
    Some((axis, start..(start + depth).min(chunk_start + chunk).min(description.dimensions[axis].len)))
}

fn read_slab(reader: &mut dyn Reader, name: &str, description: &Description, ranges: Vec<Range<usize>>) -> Read<Slab> {
    let mut block = reader.block(name, &ranges)?;
    description.mark_missing(&mut block);
    Ok(Slab { ranges, block })
}
