//! Cuts a cell's time at the switches of its forcing, so that no step passes over one.

use super::job::Job;
use crate::stops::{Concern, Finding, Stops, just_after, stop_in};
use crate::{Error, Instance, zeros};
use esmc_plan::Call;
use esmc_plan::lanes::{Lanes, Segment};

/// A segment ends near enough to a peak if the signal is straight there to within this part of itself.
const FLAT: f64 = 1e-5;
/// Where all cells have the same segments, this many are remembered.
const REMEMBERED: usize = 32;

/// A stretch of time without a switch.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    pub start: f64,
    pub end: f64,
    /// The times that the model may be shown.
    pub earliest: f64,
    pub latest: f64,
    /// The first time that it may be shown in the next.
    resumes_at: f64,
}

impl Stretch {
    /// What an attempt is told of it.
    pub fn rows(&self, is_strict: bool) -> [(Segment, f64); Segment::ROWS] {
        [
            (Segment::Start, self.start),
            (Segment::Length, self.end - self.start),
            (Segment::Earliest, self.earliest),
            (Segment::Latest, self.latest),
            (Segment::Strict, f64::from(is_strict)),
        ]
    }
}

pub struct Segments {
    stops: Stops,
    has_signals: bool,
    /// Room for one input of one cell.
    values: Vec<f64>,
    /// The first segments of the present call, if they are the same for all cells.
    known: Vec<Stretch>,
}

impl Segments {
    pub fn new(instance: &Instance, lanes: &Lanes) -> Result<Self, Error> {
        let interface = instance.interface();
        let elements = lanes.own.iter().map(|input| interface.inputs[input.index()].variable.count(&[]));
        let mut stops = Stops::new(instance);
        let mut values = zeros(elements.max().unwrap_or(0))?;
        values.clear();
        stops.reserve(instance)?;
        let has_signals = interface.entry(Call::Signals).is_some();
        Ok(Segments { stops, has_signals, values, known: Vec::with_capacity(REMEMBERED) })
    }

    /// Forgets the segments of the last call.
    pub fn reset(&mut self) {
        self.known.clear();
    }

    /// A cell's segment after another, or its first.
    pub fn next(
        &mut self,
        instance: &mut Instance,
        job: &Job,
        cell: usize,
        last: Option<&Stretch>,
    ) -> Result<Stretch, Error> {
        let [first, end] = job.span;
        if !self.has_signals {
            return Ok(Stretch { start: first, end, earliest: first, latest: end, resumes_at: end });
        }
        let start = last.map_or(first, |last| last.end);
        if let Some(known) = self.known.iter().find(|known| known.start == start) {
            return Ok(*known);
        }
        if job.lanes.has_own_stops {
            self.set_inputs(instance, job, cell)?;
        }
        let earliest = last.map_or(just_after(first), |last| last.resumes_at).min(end);
        let stretch = self.search(instance, start, [earliest, end])?;
        if !job.lanes.has_own_stops && self.known.len() < REMEMBERED {
            self.known.push(stretch);
        }
        Ok(stretch)
    }

    fn set_inputs(&mut self, instance: &mut Instance, job: &Job, cell: usize) -> Result<(), Error> {
        for &input in &job.lanes.own {
            let own = job.own(input);
            self.values.clear();
            self.values.extend((0..own.elements).map(|element| own.get(element, cell)));
            instance.set_input_at(input, &self.values)?;
        }
        Ok(())
    }

    /// The segment from `start` up to the first switch in a window.
    fn search(&mut self, instance: &mut Instance, start: f64, window: [f64; 2]) -> Result<Stretch, Error> {
        let [earliest, latest] = window;
        let smooth_until = |end: f64| Stretch { start, end, earliest, latest: end, resumes_at: just_after(end) };
        if earliest >= latest {
            return Ok(smooth_until(latest));
        }
        let none_is_harmless = &|_: usize, _: &_| 0.0;
        Ok(match self.stops.search(instance, window, latest - earliest, none_is_harmless, FLAT)? {
            Finding::Clear => smooth_until(latest),
            Finding::Unsure(reached) => smooth_until(reached.max(just_after(earliest)).min(latest)),
            // A peak has no far side to keep a step from.
            Finding::At([_, after]) if self.stops.concerns(none_is_harmless).all(|(_, one)| one <= Concern::Turn) => {
                smooth_until(after)
            }
            Finding::At([before, after]) => {
                let end = stop_in([before, after]);
                Stretch { start, end, earliest, latest: before, resumes_at: after.max(just_after(end)) }
            }
        })
    }
}
