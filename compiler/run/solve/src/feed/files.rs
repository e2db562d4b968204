//! The files of one source: which holds a variable's record, and where. Only those that are in use stay open.

use super::options::{Data, DataOptions};
use super::records::{Records, Sought, time_dimension};
use esmc_data::read::{Arrays, Description, Downloads, Failure, File, FileSpan, Request, Schedule, Template, Wanted};
use esmc_model::DataSource;
use esmc_source::Diagnostic;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

pub struct Files {
    name: String,
    origin: Origin,
    schedule: Option<Schedule>,
    /// Whether one file holds every record from the first.
    is_one_file: bool,
    timing: esmc_model::Timing,
    request: Request,
    downloads: Downloads,
    /// By variable where each has files of its own, and else under the empty name.
    open: HashMap<String, Open>,
}

enum Origin {
    /// In the order in which they are tried.
    Templates(Vec<Template>),
    Memory(Arc<Arrays>),
}

impl Origin {
    fn any(&self, holds: fn(&Template) -> bool) -> bool {
        matches!(self, Origin::Templates(templates) if templates.iter().any(holds))
    }
}

struct Open {
    /// All that were to be tried.
    locations: Vec<String>,
    file: File,
    /// By the name of the dimension.
    records: HashMap<String, Records>,
}

/// A variable in an open file.
pub struct Located<'a> {
    pub file: &'a mut File,
    pub description: Arc<Description>,
    /// It is none for a variable that is the same for all of the file's time.
    pub record: Option<RecordPlace>,
    /// Whether the file should hold several records.
    pub is_of_several: bool,
}

#[derive(Clone, Copy)]
pub struct RecordPlace {
    pub axis: usize,
    pub position: usize,
}

impl Files {
    pub fn new(
        source: &DataSource,
        schedule: Option<Schedule>,
        wanted: Wanted,
        options: &DataOptions,
    ) -> Result<Files, Failure> {
        let given = options.given(&source.name);
        let origin = match given {
            Some(Data::Arrays(arrays)) => Origin::Memory(arrays.clone()),
            Some(Data::Location(text)) => Origin::Templates(vec![Template::parse(text).map_err(misnamed)?]),
            None => {
                let templates = source.locations.iter().map(|text| Template::parse(text)).collect::<Result<_, _>>();
                Origin::Templates(templates.map_err(|why| Failure::OutOfReach(misnamed(why)))?)
            }
        };
        // A name without a date is a cycle, such as a year of monthly means, only if the document itself says so.
        let lost_date = given.is_some() && source.locations.iter().any(|text| text.contains("{date:"));
        Ok(Files {
            name: source.name.clone(),
            is_one_file: !origin.any(Template::has_date) && (source.timing.file_period.is_none() || lost_date),
            timing: source.timing.clone(),
            request: Request { format: source.format.clone(), options: source.reader_options.clone(), wanted },
            downloads: options.downloads(),
            open: HashMap::new(),
            origin,
            schedule,
        })
    }

    /// Where a record of a variable may be, in the order in which to try. Arrays in memory are nowhere.
    pub fn locations(&self, variable: &str, record: i64) -> Result<Vec<String>, Failure> {
        let Origin::Templates(templates) = &self.origin else { return Ok(Vec::new()) };
        let anchor = self.schedule.as_ref().map(|schedule| schedule.file_of(record).anchor);
        templates.iter().map(|template| template.expand(variable, anchor)).collect::<Option<_>>().ok_or_else(|| {
            let why = match anchor {
                Some(_) => "a year before 0 or after 9999 cannot be written",
                None => "it needs a date, and the source has no `temporal.start`",
            };
            Failure::OutOfReach(misnamed(format!("no file of `{}` can be named: {why}", self.name)))
        })
    }

    /// Whether files of other dates have other names.
    pub fn has_dates(&self) -> bool {
        self.origin.any(Template::has_date)
    }

    /// The files on this machine that are open.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.open.values().filter_map(|open| Some(open.file.path()?.to_owned()))
    }

    /// Finds a record of a variable, each of whose records should have `rank` dimensions.
    pub fn locate(&mut self, variable: &str, rank: usize, record: i64) -> Result<Located<'_>, Failure> {
        let key = if self.origin.any(Template::has_variable) { variable } else { "" };
        let locations = self.locations(variable, record)?;
        if self.open.get(key).is_none_or(|open| open.locations != locations) {
            self.open.remove(key);
            let file = self.open_first(&locations)?;
            self.open.insert(key.to_owned(), Open { locations, file, records: HashMap::new() });
        }
        let Open { file, records, .. } = self.open.get_mut(key).expect("it has been opened");

        let description = file.describe(variable)?;
        let Some(schedule) = &self.schedule else {
            return Ok(Located { file, description, record: None, is_of_several: false });
        };
        let mut span = schedule.file_of(record);
        let has_count = self.timing.records_per_file.is_some();
        if self.is_one_file {
            span = FileSpan { first: 0, count: if has_count { span.count } else { i64::MAX }, ..span };
        }
        let is_of_several = span.count > 1;
        let named = self.timing.time_variable.as_deref().filter(|name| !name.is_empty());
        let Some(time) = time_dimension(file, &description, named, rank)? else {
            return Ok(Located { file, description, record: None, is_of_several });
        };

        let records = match records.entry(description.dimensions[time.axis].name.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Records::read(file, &description, &time)?),
        };
        let is_counted = (has_count || !is_of_several) && record - span.first < span.count;
        let has_period = self.is_one_file || has_count || self.timing.file_period.is_some();
        let position = records.position(&Sought { schedule, record, span, is_counted, has_period })?;
        Ok(Located { file, description, record: Some(RecordPlace { axis: time.axis, position }), is_of_several })
    }

    /// Opens the first location that can be read. If none can, the gravest failure stands for all.
    fn open_first(&self, locations: &[String]) -> Result<File, Failure> {
        if let Origin::Memory(arrays) = &self.origin {
            return Ok(File::of_arrays(format!("the data given for `{}`", self.name), arrays.clone()));
        }
        let mut failures = Vec::new();
        for location in locations {
            match File::open(location, &self.request, &self.downloads) {
                Ok(file) => return Ok(file),
                Err(failure) => failures.push(failure),
            }
        }
        failures.sort_by_key(|failure| match failure {
            Failure::Bad(_) => 0,
            Failure::OutOfReach(_) => 1,
            Failure::Ended(_) => 2,
        });
        let with_note = |gravest: Failure, other: Failure| gravest.map(|first| first.note(other.finding().message()));
        let nowhere = || Failure::OutOfReach(misnamed(format!("the place of `{}` is not known", self.name)));
        Err(failures.into_iter().reduce(with_note).unwrap_or_else(nowhere))
    }
}

fn misnamed(why: String) -> Diagnostic {
    Diagnostic::invalid("data_source_invalid", why)
}
