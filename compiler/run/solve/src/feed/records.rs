//! Finds the record for a date in one file.
//!
//! Where a file dates its records, the date must be among them: counting would feed a run another day's data in
//! silence. Records are counted only in a file without dates, or in one that holds just what the source says it does.

use esmc_data::read::{Dates, Description, Failure, File, FileSpan, ROWS, Schedule, show_instant};
use esmc_source::Diagnostic;

/// A stamp within this part of a period is the record's. Days since 1900 in single precision are off by minutes.
const SLACK: f64 = 0.05;
/// What the variable with the dates is looked for as, unless the source says.
pub const TIME_NAMES: [&str; 8] = ["time", "Time", "TIME", "date", "Date", "DATE", "datetime", "timestamp"];
/// What else a dimension of records is called, in any case.
const RECORD_DIMENSIONS: [&str; 6] = ["time", "t", "tstep", "record", "month", ""];

/// The dimension along which a variable has its records, and the name of the variable that may date them.
pub struct TimeDimension {
    pub axis: usize,
    pub dated_by: String,
}

/// `named` is the source's `time_variable`, and `rank` the number of dimensions that one record should have.
pub fn time_dimension(
    file: &mut File,
    variable: &Description,
    named: Option<&str>,
    rank: usize,
) -> Result<Option<TimeDimension>, Diagnostic> {
    let axis_of = |name: &str| variable.dimensions.iter().position(|dimension| dimension.name == name);
    let found = |axis, name: &str| Ok(Some(TimeDimension { axis, dated_by: name.to_owned() }));
    if let Some(axis) = axis_of(named.unwrap_or("time")) {
        return found(axis, named.unwrap_or("time"));
    }
    // Any weaker sign counts only if there is a dimension to spare.
    let is_table = axis_of(ROWS) == Some(0);
    if variable.dimensions.len() <= rank || (is_table && rank > 0) {
        return Ok(None);
    }
    for name in named.into_iter().chain(TIME_NAMES) {
        if let Some(clock) = file.find(name)?
            && let Some(axis) = clock.dimensions.first().and_then(|dimension| axis_of(&dimension.name))
        {
            return found(axis, name);
        }
    }
    if let Some(name) = named.filter(|_| is_table) {
        file.describe(name)?;
    }
    for (axis, dimension) in variable.dimensions.iter().enumerate() {
        let coordinate = if dimension.name.is_empty() { None } else { file.find(&dimension.name)? };
        let has_dates =
            coordinate.is_some_and(|found| found.text("units").is_some_and(|units| units.contains(" since ")));
        if has_dates || is_table || RECORD_DIMENSIONS.iter().any(|name| dimension.name.eq_ignore_ascii_case(name)) {
            return found(axis, &dimension.name);
        }
    }
    Ok(None)
}

/// The records along one dimension of a file.
pub struct Records {
    file: String,
    len: usize,
    dates: Option<Index>,
    /// If the time is in plain numbers, the first position before which those skip a record.
    skip: Option<usize>,
}

struct Index {
    dates: Dates,
    /// The stamps, and the starts of the records' periods, each in order with its position in the file.
    sorted: [Vec<(f64, usize)>; 2],
    /// Whether two rows of one date are different things, such as stations, and not one record that is there twice.
    is_table: bool,
}

/// The record that is wanted, and what the source says about its file.
pub struct Sought<'a> {
    pub schedule: &'a Schedule,
    pub record: i64,
    pub span: FileSpan,
    /// Whether the source says how many records a file has, or leaves room for just one.
    pub is_counted: bool,
    /// Whether the source says how much time a file covers.
    pub has_period: bool,
}

impl Sought<'_> {
    /// Whether a stamp is nearer to a record's date than the records beside it are.
    fn is_near(&self, stamp: f64, record: i64) -> bool {
        let [before, own, after] = [-1, 0, 1].map(|step| self.schedule.instant(record + step));
        before + SLACK * (own - before) < stamp && stamp < after - SLACK * (after - own)
    }
}

impl Records {
    pub fn read(file: &mut File, variable: &Description, time: &TimeDimension) -> Result<Records, Diagnostic> {
        let dimension = &variable.dimensions[time.axis];
        let clock = if time.dated_by.is_empty() { None } else { file.find(&time.dated_by)? };
        let fits = clock.is_some_and(|clock| clock.dimensions.iter().map(|own| own.len).eq([dimension.len]));
        let dates = if fits { file.dates(&time.dated_by)? } else { None };
        let skip = if fits && dates.is_none() { first_skip(&file.all_numbers(&time.dated_by)?) } else { None };
        let index = |dates: Dates| {
            let sorted = [&dates.stamps, &dates.starts].map(|instants| {
                let mut pairs: Vec<(f64, usize)> =
                    instants.iter().copied().zip(0..).filter(|(instant, _)| instant.is_finite()).collect();
                pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
                pairs
            });
            Index { dates, sorted, is_table: dimension.name == ROWS }
        };
        Ok(Records { file: file.name().to_owned(), len: dimension.len, dates: dates.map(index), skip })
    }

    /// The position of a record in the file.
    pub fn position(&self, sought: &Sought) -> Result<usize, Failure> {
        let offset = (sought.record - sought.span.first) as usize;
        let Some(index) = &self.dates else { return self.counted(offset, sought) };
        if sought.is_counted && sought.span.count == self.len as i64 && index.agrees_with_count(offset, sought) {
            return Ok(offset);
        }
        let instant = sought.schedule.instant(sought.record);
        let slack = SLACK * (sought.schedule.instant(sought.record + 1) - instant);
        match index.sorted.iter().map(|sorted| nearest(sorted, instant, slack)).find(|found| !found.is_empty()) {
            Some([first, second, ..]) if index.is_table => {
                let [first, second] = [first.1, second.1];
                let message =
                    format!("rows {first} and {second} of {} are both for {}", self.file, show_instant(instant));
                Err(Diagnostic::invalid("data_record", message).into())
            }
            Some(found) => Ok(found[0].1),
            None => Err(self.not_found(index, sought)),
        }
    }

    fn counted(&self, offset: usize, sought: &Sought) -> Result<usize, Failure> {
        let Records { file, len, .. } = self;
        if !sought.has_period && *len > 1 {
            let message = format!("{file} has {len} records without dates, and its source has one in each file");
            return Err(Diagnostic::invalid("data_record", message).advise("give the source a `file_period`").into());
        }
        let skip = self.skip.filter(|&skip| skip <= offset);
        if offset < *len && skip.is_none() {
            return Ok(offset);
        }
        let date = show_instant(sought.schedule.instant(sought.record));
        if let Some(skip) = skip {
            let message =
                format!("the times in {file} skip a step before record {skip}, so that for {date} is in doubt");
            return Err(Diagnostic::invalid("data_record", message)
                .note("its records have no dates, and are counted")
                .into());
        }
        let message =
            format!("{file} has {len} records, and that for {date} would be record {offset}, counting from 0");
        Err(Failure::Ended(Diagnostic::invalid("data_record", message)))
    }

    fn not_found(&self, index: &Index, sought: &Sought) -> Failure {
        let instant = sought.schedule.instant(sought.record);
        let message = format!("{} has no record for {}", self.file, show_instant(instant));
        let mut finding = Diagnostic::invalid("data_record", message);
        let stamps = &index.sorted[0];
        let (Some(&(first, _)), Some(&(last, _))) = (stamps.first(), stamps.last()) else {
            return Failure::Ended(finding.note("it has no dated record at all"));
        };
        finding = finding.note(format!("its records are from {} to {}", show_instant(first), show_instant(last)));
        if let Some(calendar) = &index.dates.other_calendar {
            finding = finding.note(format!("its calendar is `{calendar}`, and records are matched by their dates"));
        }
        let after = stamps.partition_point(|&(stamp, _)| stamp < instant);
        let beside = stamps[after.saturating_sub(1)..stamps.len().min(after + 1)].iter();
        if let Some(&(stamp, _)) = beside.rev().find(|(stamp, _)| sought.is_near(*stamp, sought.record)) {
            let advice =
                "put `temporal.start` on a record's date, or give `records_per_file` to take the records in turn";
            return Failure::Bad(finding.note(format!("one is for {}", show_instant(stamp))).advise(advice));
        }
        match after {
            0 => Failure::OutOfReach(finding),
            _ if after == stamps.len() => Failure::Ended(finding),
            _ => Failure::Bad(finding),
        }
    }
}

impl Index {
    /// Whether the stamps bear out that the records are those of the file's period, in order. In another calendar they
    /// drift from the real dates, so only the first can tell.
    fn agrees_with_count(&self, offset: usize, sought: &Sought) -> bool {
        let Dates { stamps, other_calendar, .. } = &self.dates;
        sought.is_near(stamps[0], sought.span.first)
            && (other_calendar.is_some() || sought.is_near(stamps[offset], sought.record))
    }
}

/// The entries with the instant that is nearest to one, if that is within the slack.
fn nearest(sorted: &[(f64, usize)], instant: f64, slack: f64) -> &[(f64, usize)] {
    let after = sorted.partition_point(|&(stamp, _)| stamp < instant);
    let beside = sorted[after.saturating_sub(1)..sorted.len().min(after + 1)].iter().map(|&(stamp, _)| stamp);
    let best = beside.min_by(|a, b| (a - instant).abs().total_cmp(&(b - instant).abs()));
    let Some(best) = best.filter(|best| (best - instant).abs() <= slack) else { return &[] };
    &sorted[sorted.partition_point(|&(stamp, _)| stamp < best)..sorted.partition_point(|&(stamp, _)| stamp <= best)]
}

/// Where times that go up in whole multiples of one step first take more than one.
fn first_skip(times: &[f64]) -> Option<usize> {
    // A number such as 2020022823 is a date, and jumps at the end of each day or month.
    let is_date = |time: f64| [1e2, 1e4, 1e6, 1e8, 1e10].iter().any(|scale| (1900.0..2200.0).contains(&(time / scale)));
    let steps = || times.windows(2).map(|pair| pair[1] - pair[0]);
    let least = steps().fold(f64::INFINITY, f64::min);
    let is_multiple = |step: f64| (step / least - (step / least).round()).abs() < SLACK / 10.0;
    let is_regular = least > 0.0 && steps().all(is_multiple) && !is_date(*times.first()?);
    steps().position(|step| is_regular && step > 1.5 * least).map(|position| position + 1)
}
