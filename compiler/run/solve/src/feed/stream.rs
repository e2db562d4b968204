//! One source during a run: the records that are in effect, and the way to the next.

use super::ahead::Ahead;
use super::binding::Binding;
use super::options::DataOptions;
use super::source::{Field, Record, Source};
use super::timeline::Timeline;
use esmc_data::read::{Failure, show_instant};
use esmc_model::{DataSource, Model};
use std::ops::RangeInclusive;
use std::sync::Arc;

pub struct Stream {
    pub bindings: Arc<[Binding]>,
    /// The record in effect, and the one after it if a parameter holds two. Otherwise both are the same.
    held: [Held; 2],
    /// For each binding that holds two records, the cells of both.
    pairs: Vec<Vec<f64>>,
    /// It is none for a source that is read once.
    course: Option<Course>,
    /// What the user should know.
    pub note: Option<String>,
}

#[derive(Clone)]
struct Held {
    number: i64,
    record: Arc<Record>,
}

struct Course {
    timeline: Timeline,
    reader: Ahead,
    /// The records that are known to be there.
    known: RangeInclusive<i64>,
    has_pairs: bool,
}

impl Stream {
    /// Checks all that a span needs, and reads what is in effect at its start. Only a failure at the start is other than
    /// [`Failure::Bad`]: data that give out half way are no data that a default could stand for.
    pub fn open(
        model: &Model,
        declared: &DataSource,
        bindings: Arc<[Binding]>,
        options: &DataOptions,
        span: [f64; 2],
    ) -> Result<Stream, Failure> {
        let timeline = Timeline::of(model, declared).map_err(Failure::OutOfReach)?;
        let mut source = Source::new(declared, timeline.as_ref(), bindings.clone(), options)?;
        let first = timeline.as_ref().map_or(Ok(0), |timeline| timeline.first_needed(&declared.name, span[0]))?;
        source.check(first, true)?;

        let has_pairs = bindings.iter().any(|binding| binding.is_pair);
        let mut note = None;
        let mut known = first..=first;
        if let Some(timeline) = &timeline {
            let survey = Survey { source: &mut source, timeline, name: &declared.name, has_pairs };
            known = survey.run(span, &bindings[0].variable, &mut note).map_err(Failure::finding)?;
        }
        let held = Held { number: first, record: Arc::new(source.read(first)?) };
        let course = timeline.map(|timeline| Course { timeline, reader: Ahead::new(source), known, has_pairs });
        let pairs = vec![Vec::new(); bindings.len()];
        let mut stream = Stream { bindings, held: [held.clone(), held], pairs, course, note };
        stream.hold(first)?;
        Ok(stream)
    }

    /// The time at which the next record takes effect, or infinity.
    pub fn next_change(&self) -> f64 {
        let next = self.held[0].number + 1;
        let course = self.course.as_ref().filter(|course| course.known.contains(&next));
        course.map_or(f64::INFINITY, |course| course.timeline.time(next))
    }

    /// Takes the records in effect at a time of the span, and says whether they are others.
    pub fn move_to(&mut self, t: f64) -> Result<bool, Failure> {
        let Some(Course { timeline, known, .. }) = &self.course else { return Ok(false) };
        let present = self.held[0].number;
        let record = timeline.record_at(t).unwrap_or(present).clamp(*known.start(), *known.end());
        if record != present {
            self.hold(record)?;
        }
        Ok(record != present)
    }

    fn hold(&mut self, first: i64) -> Result<(), Failure> {
        if let Some(Course { reader, known, has_pairs, .. }) = &mut self.course {
            let is_going_back = first < self.held[0].number;
            let second = (first + i64::from(*has_pairs)).min(*known.end());
            let mut at_hand = self.held.to_vec();
            for (slot, number) in self.held.iter_mut().zip([first, second]) {
                *slot = match at_hand.iter().find(|held| held.number == number) {
                    Some(held) => held.clone(),
                    None => Held { number, record: Arc::new(reader.take(number)?) },
                };
                at_hand.push(slot.clone());
            }
            // The records that are done with go before another comes.
            drop(at_hand);
            let next = if is_going_back { first - 1 } else { second + 1 };
            if known.contains(&next) {
                reader.foresee(next);
            }
        }
        for (position, pair) in self.pairs.iter_mut().enumerate().filter(|(at, _)| self.bindings[*at].is_pair) {
            let [first, second] = self.held.each_ref().map(|held| &held.record[position].cells);
            pair.resize(2 * first.len(), 0.0);
            for (cells, (&first, &second)) in pair.as_chunks_mut().0.iter_mut().zip(first.iter().zip(second)) {
                *cells = [first, second];
            }
        }
        Ok(())
    }

    /// The cells of the parameter of a binding, first index fastest.
    pub fn cells(&self, binding: usize) -> &[f64] {
        if self.bindings[binding].is_pair { &self.pairs[binding] } else { &self.held[0].record[binding].cells }
    }

    /// Says that a cell of a parameter has no value, and where it is in its file.
    pub fn describe_gap(&self, binding: usize, cell: usize) -> String {
        let Binding { parameter, variable, axes, is_pair, .. } = &self.bindings[binding];
        let records = 1 + usize::from(*is_pair);
        let held = &self.held[cell % records];
        let Field { file, dimensions, picks, record_axis, .. } = &held.record[binding];

        let mut rest = cell / records;
        let mut record = String::new();
        let mut places = Vec::new();
        for (axis, (dimension, pick)) in dimensions.iter().zip(picks).enumerate() {
            let index = pick.at(rest % pick.count());
            rest /= pick.count();
            match self.course.as_ref().filter(|_| *record_axis == Some(axis)) {
                Some(course) => {
                    let date = show_instant(course.timeline.schedule.instant(held.number));
                    record = format!(" in record {index} ({date})");
                }
                None => places
                    .push(format!("{} {index}", if dimension.name.is_empty() { "index" } else { &dimension.name })),
            }
        }
        let place = if places.is_empty() { String::new() } else { format!(" at {}", places.join(", ")) };
        let counting = if dimensions.is_empty() { "" } else { ", counting from 0" };
        let lens = is_pair.then_some(2).into_iter().chain(axes.iter().map(|axis| axis.len));
        let fed = esmc_data::cell_name(parameter, lens, cell);
        format!("`{variable}` in {file} has no value{record}{place}{counting}; that is `{fed}`")
    }
}

/// Looks through the files of a span before a run starts.
struct Survey<'a> {
    source: &'a mut Source,
    timeline: &'a Timeline,
    name: &'a str,
    has_pairs: bool,
}

impl Survey<'_> {
    /// The records that the run will read. `variable` is one of those that it will.
    fn run(self, span: [f64; 2], variable: &str, note: &mut Option<String>) -> Result<RangeInclusive<i64>, Failure> {
        let Survey { source, timeline, name, has_pairs } = self;
        let (first, last_needed) = timeline.needed(name, span)?.into_inner();
        let mut files = source.files.locations(variable, first)?;
        let mut check = |record: i64| {
            let earlier = std::mem::replace(&mut files, source.files.locations(variable, record)?);
            source.check(record, earlier != files)
        };
        (first + 1..=last_needed).try_for_each(&mut check)?;

        // The last pair reaches one record further. A record at the very end is only for output there, if it exists.
        let last_of_pair = last_needed + i64::from(has_pairs);
        let last_of_use = timeline.record_at(span[1]).unwrap_or(last_needed) + i64::from(has_pairs);
        let mut last = last_needed;
        while last < last_of_use && timeline.has(last + 1) {
            match check(last + 1) {
                Ok(()) => last += 1,
                Err(_) if last >= last_of_pair => break,
                Err(Failure::Ended(finding)) if timeline.schedule.end.is_infinite() => {
                    *note = Some(format!("`{name}` ends, and its last record comes twice: {}", finding.message()));
                    break;
                }
                Err(failure) => {
                    let why = "a parameter holds the record after the present one, until the source's `temporal.end`";
                    return Err(failure.map(|finding| finding.note(why)));
                }
            }
        }
        Ok(first..=last)
    }
}
