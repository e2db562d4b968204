//! Reads one record of a source for its parameters: decode, `codes`, `record_filter`, `select`, `unit_conversion`.

use super::binding::{Binding, Rows, pick};
use super::convert::convert;
use super::files::{Files, Located};
use super::options::DataOptions;
use super::records::TIME_NAMES;
use super::timeline::Timeline;
use esmc_data::read::{Dimension, Failure, Pick, Wanted};
use esmc_model::{Codes, DataSource, RowFilter, Selector, Unmapped};
use esmc_source::Diagnostic;
use std::sync::Arc;

/// A source, and the parameters that it is read for.
pub struct Source {
    pub files: Files,
    filter: RowFilter,
    bindings: Arc<[Binding]>,
}

/// One record for one parameter.
pub struct Field {
    /// First index fastest.
    pub cells: Vec<f64>,
    /// What messages call the file.
    pub file: String,
    /// The dimensions of the file's variable, and what was read along each.
    pub dimensions: Vec<Dimension>,
    pub picks: Vec<Pick>,
    /// Which of them has the records.
    pub record_axis: Option<usize>,
}

/// A field for each binding.
pub type Record = Vec<Field>;

impl Source {
    pub fn new(
        declared: &DataSource,
        timeline: Option<&Timeline>,
        bindings: Arc<[Binding]>,
        options: &DataOptions,
    ) -> Result<Source, Failure> {
        let mut wanted = Wanted::default();
        wanted.numbers.extend(declared.filter.finite.iter().cloned());
        wanted.texts.extend(declared.filter.coded.iter().map(|(variable, _)| variable.clone()));
        for binding in bindings.iter() {
            let names = if binding.codes.is_some() { &mut wanted.texts } else { &mut wanted.numbers };
            names.insert(binding.variable.clone());
        }
        if timeline.is_some() {
            wanted.texts.extend(TIME_NAMES.map(String::from).into_iter().chain(declared.timing.time_variable.clone()));
        }
        let files = Files::new(declared, timeline.map(|timeline| timeline.schedule.clone()), wanted, options)?;
        Ok(Source { files, filter: declared.filter.clone(), bindings })
    }

    /// Checks that the files have a record, and if asked to, that it has the parameters' shapes.
    pub fn check(&mut self, record: i64, with_shapes: bool) -> Result<(), Failure> {
        let rows = if with_shapes { self.rows(record)? } else { None };
        for binding in self.bindings.iter() {
            let mut check = || {
                let located = self.files.locate(&binding.variable, binding.rank(), record)?;
                if with_shapes {
                    binding.picks(&located, rows.as_ref())?;
                }
                Ok(())
            };
            check().map_err(|failure: Failure| failure.map(|finding| finding.at(binding.span)))?;
        }
        Ok(())
    }

    pub fn read(&mut self, record: i64) -> Result<Record, Failure> {
        let rows = self.rows(record)?;
        let mut fields = Vec::new();
        for binding in self.bindings.iter() {
            let mut read = || {
                let located = self.files.locate(&binding.variable, binding.rank(), record)?;
                Ok(field(binding, located, rows.as_ref())?)
            };
            fields.push(read().map_err(|failure: Failure| failure.map(|finding| finding.at(binding.span)))?);
        }
        Ok(fields)
    }

    /// The number of rows that the source delivers, given its own selector along them.
    pub fn count_rows(&mut self, record: i64, selectors: &[Selector]) -> Result<usize, Failure> {
        let rows = self.rows(record)?;
        let binding = &self.bindings[0];
        let located = self.files.locate(&binding.variable, binding.rank(), record)?;
        let subject = format!("`{}` in {}", binding.variable, located.file.name());
        let unfit = |why: String| Diagnostic::invalid("data_shape", format!("of {subject}, {why}"));

        let mut selectors = selectors.iter();
        for (_, dimension) in record_dimensions(&located) {
            let selector = selectors.next().unwrap_or(&Selector::All);
            let kept = rows.as_ref().filter(|rows| rows.dimension == *dimension).map(|rows| &rows.kept[..]);
            if !matches!(selector, Selector::Fixed(_)) {
                return Ok(pick(selector, dimension, kept).map_err(unfit)?.count());
            }
        }
        Err(unfit("no dimension is left whose rows could be counted".into()).into())
    }

    /// The rows that survive, if the source drops any.
    fn rows(&mut self, record: i64) -> Result<Option<Rows>, Failure> {
        let finite = self.filter.finite.iter().map(|variable| (variable, None));
        let coded = self.filter.coded.iter().map(|(variable, codes)| (variable, Some(codes)));
        let mut rows: Option<Rows> = None;
        for (variable, codes) in finite.chain(coded) {
            let mut located = self.files.locate(variable, 1, record)?;
            let subject = format!("`{variable}` in {}", located.file.name());
            let unfit = |why: &str| Diagnostic::invalid("data_shape", format!("{subject} chooses the rows, and {why}"));
            let dimension = record_dimensions(&located).next().ok_or_else(|| unfit("has none"))?.1.clone();
            let rows =
                rows.get_or_insert_with(|| Rows { kept: (0..dimension.len).collect(), dimension: dimension.clone() });
            if rows.dimension != dimension {
                return Err(unfit(&format!("does not lie along `{}` as the others do", rows.dimension.name)).into());
            }

            let mut picks: Vec<Pick> =
                located.description.dimensions.iter().map(|own| Pick::Span(0..own.len)).collect();
            if let Some(record) = located.record {
                picks[record.axis] = Pick::one(record.position);
            }
            let cells = decoded(variable, codes, &mut located, &picks)?;
            rows.kept.retain(|&row| cells.iter().skip(row).step_by(dimension.len).all(|cell| cell.is_finite()));
        }
        Ok(rows)
    }
}

/// The dimensions of one record, each with its position among the variable's.
fn record_dimensions<'a>(located: &'a Located) -> impl Iterator<Item = (usize, &'a Dimension)> {
    let time = located.record.map(|record| record.axis);
    located.description.dimensions.iter().enumerate().filter(move |(axis, _)| Some(*axis) != time)
}

fn field(binding: &Binding, mut located: Located, rows: Option<&Rows>) -> Result<Field, Diagnostic> {
    let picks = binding.picks(&located, rows)?;
    let mut cells = decoded(&binding.variable, binding.codes.as_ref(), &mut located, &picks)?;
    if let Some(conversion) = &binding.conversion {
        convert(conversion, &mut cells);
    }
    Ok(Field {
        file: located.file.name().to_owned(),
        dimensions: located.description.dimensions.clone(),
        record_axis: located.record.map(|record| record.axis),
        cells,
        picks,
    })
}

/// The picked cells as numbers. A value that has no code, and whose row is to be dropped, is NaN.
fn decoded(
    variable: &str,
    codes: Option<&Codes>,
    located: &mut Located,
    picks: &[Pick],
) -> Result<Vec<f64>, Diagnostic> {
    let Located { file, description, record, .. } = located;
    let records = record.map(|record| record.axis);
    let Some(codes) = codes else { return file.numbers(variable, picks, records) };

    let subject = format!("`{variable}` in {}", file.name());
    let refusal = |why: String| Diagnostic::invalid("data_code", format!("{subject} {why}"));
    let code = |text: &str| match (codes.get(text), codes.unmapped) {
        (Some(code), _) => Ok(code),
        // It may well be meant for one that has a code.
        _ if text.contains('\u{FFFD}') => Err(refusal(format!("holds `{text}`, which is not UTF-8; save it as that"))),
        (None, Unmapped::Number(code)) => Ok(code),
        (None, Unmapped::Drop) => Ok(f64::NAN),
        (None, Unmapped::Error) => Err(refusal(format!("holds `{text}`, which has no code"))
            .suggest(text, codes.map.keys())
            .advise("add it to `codes.map`, or say in `codes.unmapped` what becomes of it")),
    };
    if description.is_text {
        let texts = file.texts(variable)?;
        return (0..picks[0].count()).map(|position| code(&texts[picks[0].at(position)])).collect();
    }
    let numbers = file.numbers(variable, picks, records)?;
    numbers.iter().map(|number| if number.is_nan() { Ok(f64::NAN) } else { code(&number.to_string()) }).collect()
}
