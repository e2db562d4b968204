//! Gives parameters their values from a document's data sources.
//!
//! [`Feeds`] knows nothing of an integrator, and belongs to no instance: it is moved to a time, and tells which inputs
//! have changed. Below it, each module has one step of the way from a file to a parameter:
//!
//! | module | finds |
//! |---|---|
//! | `timeline` | the record for a time |
//! | `files`, `records` | its file, and its position there |
//! | `binding`, `axes` | the cells that a parameter takes |
//! | `source`, `convert` | their values |
//! | `stream`, `ahead` | the next record, while the present one is in use |
//!
//! `shapes` comes before all this: it reads the data that a model cannot be compiled without.

mod ahead;
pub mod axes;
mod binding;
mod blame;
mod convert;
mod files;
mod options;
mod records;
mod shapes;
mod source;
mod stream;
#[cfg(test)]
mod tests;
mod timeline;

pub use options::{Data, DataOptions};
pub use shapes::settle_shapes;

use crate::probe::dimensions;
use binding::{Binding, source_of};
use esmc_data::read::{Failure, Request};
use esmc_driver::{Error, Lowered};
use esmc_model::{DataSourceId, Model, UpdateValue};
use esmc_plan::{Input, Interface};
use esmc_runtime::Instance;
use esmc_source::Diagnostic;
use source::Source;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use stream::Stream;
use timeline::Timeline;

/// What becomes of a parameter whose data are not there at the start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    Refuse,
    /// It keeps its default, and a note says so.
    Default,
}

/// The sources that a run reads, at one time. The default reads none.
#[derive(Default)]
pub struct Feeds {
    feeds: Vec<Feed>,
    notes: Vec<String>,
    /// Missing values in other files that the run has read, in words.
    pub other_gaps: Vec<String>,
    /// For some inputs, what each cell is multiplied by in every record.
    pub factors: BTreeMap<Input, Vec<f64>>,
}

struct Feed {
    stream: Stream,
    /// One for each of the stream's bindings.
    inputs: Vec<Input>,
    /// Whether the last move gave it other records.
    has_changed: bool,
}

/// The inputs that one source feeds.
#[derive(Default)]
struct Fed {
    inputs: Vec<Input>,
    bindings: Vec<Binding>,
}

impl Feeds {
    /// Opens the sources of those among `wanted` that have one, checks all that they must hold for a span, and reads
    /// the records in effect at its start.
    pub fn open(
        model: &Model,
        interface: &Interface,
        wanted: &[Input],
        options: &DataOptions,
        span: [f64; 2],
        absence: Absence,
    ) -> Result<Feeds, Error> {
        options.check(model)?;
        let mut feeds = Feeds::default();
        let mut findings = Vec::new();
        let mut absent = |finding: Diagnostic, names: &[&str], notes: &mut Vec<String>| match absence {
            Absence::Refuse => findings.push(finding),
            Absence::Default => notes.push(default_note(model, names, &finding)),
        };
        let (sources, unfed) = by_source(model, interface, wanted, options);
        for (name, finding) in unfed {
            absent(finding, &[name], &mut feeds.notes);
        }

        let mut refusals = Vec::new();
        for (source, Fed { inputs, bindings }) in sources {
            let declared = &model.data_sources[source];
            let names: Vec<&str> = bindings.iter().map(|binding| &*binding.parameter).collect();
            match Stream::open(model, declared, bindings.clone().into(), options, span) {
                Ok(stream) => {
                    feeds.notes.extend(stream.note.clone());
                    feeds.feeds.push(Feed { stream, inputs, has_changed: true });
                }
                Err(Failure::Bad(finding)) => refusals.push(finding.label(declared.span, "the source")),
                // Whoever names a file means it to be read, so a slip in its name must not bring in the default.
                Err(failure) if options.given(&declared.name).is_some() => {
                    refusals.push(failure.finding().label(declared.span, "the source"));
                }
                Err(failure) => {
                    let finding = failure.finding().label(declared.span, "the source");
                    absent(with_ways_out(finding, &declared.name, names[0]), &names, &mut feeds.notes);
                }
            }
        }
        findings.append(&mut refusals);
        if findings.is_empty() { Ok(feeds) } else { Err(model.report(findings).into()) }
    }

    /// What the user should be told, such as that a default stands in for a file.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The next time at which any input changes, or infinity. A step must end there.
    pub fn next_change(&self) -> f64 {
        self.feeds.iter().map(|feed| feed.stream.next_change()).fold(f64::INFINITY, f64::min)
    }

    /// Takes the records in effect at any time of the span, earlier or later.
    pub fn move_to(&mut self, t: f64) -> Result<(), esmc_runtime::Error> {
        for feed in &mut self.feeds {
            let moved = feed.stream.move_to(t);
            feed.has_changed = moved.map_err(|why| esmc_runtime::Error::Invalid(why.finding().message().to_owned()))?;
        }
        Ok(())
    }

    /// Each input that is fed, with its cells, first index fastest.
    pub fn present(&self) -> impl Iterator<Item = (Input, &[f64])> {
        self.feeds.iter().flat_map(Feed::inputs)
    }

    /// Those that the last move changed.
    pub fn changed(&self) -> impl Iterator<Item = (Input, &[f64])> {
        self.feeds.iter().filter(|feed| feed.has_changed).flat_map(Feed::inputs)
    }

    /// Sets every input that is fed, as a new instance needs.
    pub fn give_all(&self, instance: &mut Instance) -> Result<(), esmc_runtime::Error> {
        self.present().try_for_each(|(input, cells)| self.give(instance, input, cells))
    }

    /// Sets the inputs that the last move changed.
    pub fn give_changed(&self, instance: &mut Instance) -> Result<(), esmc_runtime::Error> {
        self.changed().try_for_each(|(input, cells)| self.give(instance, input, cells))
    }

    fn give(&self, instance: &mut Instance, input: Input, cells: &[f64]) -> Result<(), esmc_runtime::Error> {
        let Some(factors) = self.factors.get(&input) else { return instance.set_input_at(input, cells) };
        let records = instance.interface().inputs[input.index()].variable.records();
        let scaled =
            cells.chunks(records).zip(factors).flat_map(|(pair, factor)| pair.iter().map(move |cell| factor * cell));
        instance.set_input_at(input, &scaled.collect::<Vec<_>>())
    }
}

impl Feed {
    fn inputs(&self) -> impl Iterator<Item = (Input, &[f64])> {
        self.inputs.iter().enumerate().map(|(binding, &input)| (input, self.stream.cells(binding)))
    }
}

/// The name within `scale(NAME)`.
pub fn scaled_name(text: &str) -> Option<&str> {
    text.strip_prefix("scale(")?.strip_suffix(')')
}

/// Sorts inputs by the source that is to be read for them. Those that files should feed, and cannot, come apart.
fn by_source<'m>(
    model: &'m Model,
    interface: &Interface,
    wanted: &[Input],
    options: &DataOptions,
) -> (BTreeMap<DataSourceId, Fed>, Vec<(&'m str, Diagnostic)>) {
    let mut sources: BTreeMap<DataSourceId, Fed> = BTreeMap::new();
    let mut unfed = Vec::new();
    for input in wanted.iter().copied().collect::<BTreeSet<Input>>() {
        let declared = &interface.inputs[input.index()].variable;
        let Some(id) = model.variable_named(&declared.name) else { continue };
        let parameter = &model.variables[id];
        let name = parameter.name.as_str();
        let Some(rule) = parameter.updates.iter().find(|rule| matches!(rule.value, UpdateValue::File(_))) else {
            continue;
        };
        let binding = match source_of(model, id) {
            Some(source) if options.reads(&model.data_sources[source].name) => {
                Binding::new(model, id, dimensions(declared))
            }
            None if !options.defaults => {
                let message = format!("`{name}` comes from a file, and only a rule of the kind `data` says from which");
                Err(Diagnostic::unsupported("data_not_read", message).at(rule.span))
            }
            _ if parameter.default.is_none() && parameter.updates.len() == 1 => {
                let message = format!("no data are read for `{name}`, and it has no default");
                Err(Diagnostic::invalid("data_not_read", message).at(parameter.span))
            }
            _ => continue,
        };
        match binding {
            Ok(binding) => {
                let fed = sources.entry(binding.source).or_default();
                fed.inputs.push(input);
                fed.bindings.push(binding);
            }
            Err(finding) => unfed.push((name, finding.advise(format!("`--set {name}=VALUE` holds it at one value")))),
        }
    }
    (sources, unfed)
}

/// An error with what was noted about the data, since their absence may be its cause.
pub fn with_notes(error: Error, notes: &[String]) -> Error {
    let mut report = error.report().clone();
    match report.diagnostics.first_mut().filter(|_| !notes.is_empty()) {
        Some(first) => *first = notes.iter().fold(first.clone(), Diagnostic::note),
        None => return error,
    }
    report.into()
}

fn with_ways_out(mut finding: Diagnostic, source: &str, parameter: &str) -> Diagnostic {
    if finding.help().is_empty() {
        finding = finding.advise(format!("`--data {source}=PATH` reads another file"));
    }
    finding.advise(format!("`--no-data` keeps every default, and `--set {parameter}=VALUE` holds one parameter"))
}

fn default_note(model: &Model, names: &[&str], why: &Diagnostic) -> String {
    const MOST_NAMED: usize = 3;
    let has_default = |name: &&str| model.variable_named(name).is_some_and(|id| model.variables[id].default.is_some());
    let outcome = if names.iter().all(has_default) { "the default stands" } else { "there are no data" };
    let mut listed = format!("`{}`", names[..names.len().min(MOST_NAMED)].join("`, `"));
    if names.len() > MOST_NAMED {
        listed += &format!(" and {} more", names.len() - MOST_NAMED);
    }
    format!("{outcome} for {listed}, since {}", why.message())
}

/// Checks the files that are there against what a model reads from them, over the span that its document gives or else
/// at time 0. It gives notes on those that are not.
pub fn check_data(lowered: &Lowered, options: &DataOptions) -> Result<Vec<String>, Error> {
    let model = lowered.model().expect("only a document has data");
    let wanted = lowered.tape.inputs_read();
    let span = model.solver.time_span.unwrap_or_default();
    Ok(Feeds::open(model, &lowered.tape.interface, &wanted, options, span, Absence::Default)?.notes)
}

/// The paths on this machine that a run over a span may read for some inputs. Nothing is opened.
pub fn paths(
    model: &Model,
    interface: &Interface,
    wanted: &[Input],
    options: &DataOptions,
    span: [f64; 2],
) -> Vec<PathBuf> {
    let mut paths = BTreeSet::new();
    for (source, Fed { bindings, .. }) in by_source(model, interface, wanted, options).0 {
        let declared = &model.data_sources[source];
        let Ok(timeline) = Timeline::of(model, declared) else { continue };
        let Ok(source) = Source::new(declared, timeline.as_ref(), bindings.clone().into(), options) else { continue };
        let needed = timeline.as_ref().map_or(Ok(0..=0), |timeline| timeline.needed(&declared.name, span));
        let Ok((mut record, last)) = needed.map(|needed| needed.into_inner()) else { continue };
        // A pair at the very end reaches two records further.
        while record <= last + 2 {
            let locations =
                bindings.iter().flat_map(|binding| source.files.locations(&binding.variable, record)).flatten();
            let local: Vec<PathBuf> =
                locations.filter_map(|text| Some(Request::local_path(&text)?.to_owned())).collect();
            let is_any_there = local.iter().any(|path| path.exists());
            paths.extend(local);
            let Some(timeline) = timeline.as_ref().filter(|_| is_any_there && source.files.has_dates()) else { break };
            let file = timeline.schedule.file_of(record);
            record = file.first + file.count.max(1);
        }
    }
    paths.into_iter().collect()
}
