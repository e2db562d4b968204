//! Looks ahead in the forcing, and says where the next step must end.
//!
//! A step ends at each jump, kink and turn of a signal, and is shown no time on the far side of one. Two kinds come too
//! thickly for that, and are passed over under a bound on what they can do:
//!
//! - Jumps that are too small to matter: beside the signal itself, or as measured on the rates at the last stop.
//! - The features of a crowd of cells, such as a sunrise in each column, in strides so short that no cell departs from
//!   a straight line by more than a small part of their size. The error test sees to the rest.

use super::sites::Sites;
use esmc_ode::Bounds;
use esmc_plan::switches::Feature;
use esmc_runtime::stops::{Concern, Finding, Signal, Stops, just_after, stop_in};
use esmc_runtime::{Error, Instance};
use esmc_switches::Site;
use std::collections::{HashMap, VecDeque};

/// A jump is harmless if it costs at most this part of the tolerance.
pub const HARMLESS: f64 = 0.1;
/// The forcing is known for more than this many steps ahead.
const STEPS_KNOWN: f64 = 2.1;
/// Each search goes this many steps ahead.
const STEPS_SEARCHED: f64 = 8.0;
/// A search covers at least this part of the run.
const LEAST_SEARCH: f64 = 1e-6;
/// A step ends near enough to a peak if the signal is straight there to within this part of itself.
const FLAT: f64 = 1e-5;
/// The gaps that are remembered, and the floats by which the next may differ from one of them.
const GAPS: usize = 4;
const GUESS_SLACK: f64 = 8.0;
/// A measurement of jumps serves for this many searches. The state that it was made at then lies too far back.
const MEASUREMENT_LIFE: u32 = 4;
/// A jump tells what its bound would cost only if it is at least this part of it.
const LEAST_REAL_PART: f64 = 1e-3;
/// Stops are passed over only in steps that hold at least this many.
const WORTHWHILE: f64 = 4.0;
/// A signal of this many cells can make a crowd.
const CROWD_CELLS: usize = 16;
/// It does after this many of its stops in a row.
const CROWD_STOPS: u32 = 8;
/// In a crowd, no cell departs from a straight line by more than this part of the size of its members.
const CROWD_DEPARTURE: f64 = 1e-3;

/// A time at which a step must end.
pub struct Stop {
    time: f64,
    /// The last time before the feature, and the first after it.
    pub sides: [f64; 2],
    /// The cells that jump there, each with the bound on its jump.
    jumps: Vec<(usize, f64)>,
    /// The position of the rule that is the cause.
    rule: usize,
    /// If only signals that can make a crowd are the cause, one of their cells.
    member: Option<usize>,
}

/// Jumps that were measured, and found harmless in steps up to some length.
#[derive(Default)]
struct Measurement {
    heights: HashMap<usize, f64>,
    longest: f64,
    life: u32,
}

/// How far a crowd of cells has held up the run.
#[derive(Clone, Copy, Default)]
struct Crowd {
    stops_in_a_row: u32,
    last_stride: f64,
}

/// A stretch that holds features without stops.
#[derive(Clone, Copy)]
struct Limit {
    until: f64,
    longest_step: f64,
}

pub struct Forcing<'a> {
    stops: Stops,
    sites: Sites<'a>,
    span: [f64; 2],
    /// No search goes beyond this time, at which the inputs may change.
    pub horizon: f64,
    reltol: f64,
    /// The first time after the last stop.
    earliest: f64,
    /// Before this time there is no stop.
    clear_until: f64,
    next: Option<Stop>,
    limits: VecDeque<Limit>,
    measurement: Measurement,
    /// The time between the last two stops.
    spacing: f64,
    /// The latest such times before jumps and kinks.
    gaps: VecDeque<f64>,
    crowd: Crowd,
    /// For each signal, the first of its cells that caused stops, each with the largest size that it was seen to have.
    /// They tell how large its features are, which its largest cell would not.
    members: HashMap<usize, Vec<(usize, f64)>>,
    /// For each signal, the largest size that [`Forcing::worst_unless_slight`] has seen.
    peaks: Vec<f64>,
    /// For each rule that jumps, the stops that it has caused.
    pub jumps_by_rule: HashMap<usize, u64>,
}

impl<'a> Forcing<'a> {
    pub fn new(instance: &Instance, signals: &'a [Site], span: [f64; 2], reltol: f64) -> Self {
        Forcing {
            stops: Stops::new(instance),
            sites: Sites::new(signals),
            horizon: span[1],
            earliest: span[0],
            clear_until: span[0],
            next: None,
            limits: VecDeque::new(),
            measurement: Measurement::default(),
            spacing: f64::INFINITY,
            gaps: VecDeque::new(),
            crowd: Crowd::default(),
            members: HashMap::new(),
            peaks: vec![0.0; signals.len()],
            jumps_by_rule: HashMap::new(),
            span,
            reltol,
        }
    }

    /// Forgets what lies ahead, since an event may have changed it, and looks again from a time.
    pub fn restart(&mut self, from: f64) {
        self.earliest = from.min(self.span[1]);
        self.clear_until = self.earliest;
        self.next = None;
        self.limits.clear();
        self.measurement = Measurement::default();
    }

    /// What limits a step from `t` that would have this length.
    pub fn bounds(&mut self, instance: &mut Instance, t: f64, length: f64) -> Result<Bounds, Error> {
        self.limits.retain(|limit| limit.until > t);
        let mut longest = self.limits.iter().map(|limit| limit.longest_step).fold(length, f64::min);
        let last = self.horizon.min(self.span[1]);
        while self.next.is_none() && self.clear_until < last && self.clear_until <= t + STEPS_KNOWN * longest {
            if !self.stride(instance)? {
                self.search(instance, t, longest)?;
            }
            longest = self.limits.back().map_or(longest, |limit| longest.min(limit.longest_step));
        }
        let end = self.next.as_ref().map_or(self.clear_until, |stop| stop.time);
        let latest = self.next.as_ref().map_or(self.span[1], |stop| stop.sides[0]);
        Ok(Bounds { end, longest, window: [self.earliest, latest] })
    }

    /// Whether the next stop is one of many, each for a few cells.
    pub fn is_next_of_a_crowd(&self) -> bool {
        self.next.as_ref().is_some_and(|stop| stop.member.is_some())
    }

    /// The worst concern in a window that is not slight. A slight one is of a crowd, and its cell departs from a
    /// straight line by at most a part of its signal's largest size. One that is not of a crowd counts as a jump.
    pub fn worst_unless_slight(
        &mut self,
        instance: &mut Instance,
        window: [f64; 2],
        part: f64,
    ) -> Result<Concern, Error> {
        self.stops.survey(instance, window)?;
        for (position, peak) in self.peaks.iter_mut().enumerate() {
            *peak = self.sites.cells(position).map(|cell| self.stops.signal(cell).size).fold(*peak, f64::max);
        }
        let weighed = self.stops.concerns(&|_, _| 0.0).map(|(cell, concern)| {
            let allowed = part * self.peaks[self.sites.position(cell)];
            match can_crowd(self.sites.of(cell)) {
                true if self.stops.signal(cell).departure(window[1] - window[0]) <= allowed => Concern::None,
                true => concern,
                false => Concern::Jump,
            }
        });
        Ok(weighed.max().unwrap_or_default())
    }

    /// Moves past the stop, if a step has ended there.
    pub fn pass(&mut self, t: f64) -> Option<Stop> {
        let stop = self.next.take_if(|stop| stop.time <= t)?;
        self.spacing = t - self.earliest;
        // A peak is not located finely enough to repeat.
        if stop.sides[0] < stop.sides[1] {
            self.gaps.truncate(GAPS - 1);
            self.gaps.push_front(self.spacing);
        }
        self.earliest = just_after(t).max(stop.sides[1]).min(self.span[1]);
        self.clear_until = self.earliest;
        self.crowd.stops_in_a_row = if stop.member.is_some() { self.crowd.stops_in_a_row + 1 } else { 0 };
        if let Some(cell) = stop.member {
            let members = self.members.entry(self.sites.position(cell)).or_default();
            if members.len() < CROWD_STOPS as usize {
                members.push((cell, 0.0));
            }
        }
        if stop.may_jump() {
            *self.jumps_by_rule.entry(stop.rule).or_default() += 1;
        }
        Some(stop)
    }

    /// Learns from the jump at a stop, which would cost a whole tolerance in a step of length `costly`.
    pub fn learn(&mut self, instance: &mut Instance, stop: &Stop, costly: f64) -> Result<(), Error> {
        let mut longest = HARMLESS * costly;
        if longest < WORTHWHILE * self.spacing || stop.jumps.iter().any(|&(cell, _)| self.sites.of(cell).triggers) {
            return Ok(());
        }
        let mut values_at = |t: f64| -> Result<Vec<f64>, Error> {
            self.stops.survey(instance, [t, t])?;
            Ok(stop.jumps.iter().map(|&(cell, _)| self.stops.signal(cell).value).collect())
        };
        let [before, after] = [values_at(stop.sides[0])?, values_at(stop.sides[1])?];

        // What is excused is a bound, and a bound that is far above the real jump says nothing about the next.
        let bounds = stop.jumps.iter().map(|&(cell, bound)| (cell, 2.0 * bound));
        let real_parts =
            bounds.clone().zip(before.iter().zip(&after)).map(|((_, bound), (a, b))| (a - b).abs() / bound);
        let real_part = real_parts.fold(1.0, f64::min);
        longest *= real_part;
        if real_part > LEAST_REAL_PART && longest >= WORTHWHILE * self.spacing {
            if self.measurement.life == 0 {
                self.measurement = Measurement { heights: HashMap::new(), longest, life: MEASUREMENT_LIFE };
            }
            self.measurement.heights.extend(bounds);
            self.measurement.longest = self.measurement.longest.min(longest);
        }
        Ok(())
    }

    /// Looks for the next stop, some steps ahead.
    fn search(&mut self, instance: &mut Instance, t: f64, length: f64) -> Result<(), Error> {
        let [start, end] = self.span;
        let measured = (self.measurement.life > 0).then_some(&self.measurement);
        let length = measured.map_or(length, |measured| length.min(measured.longest));
        let reach = (STEPS_SEARCHED * length).max(LEAST_SEARCH * (end - start));
        let until = just_after((self.clear_until + reach).min(self.horizon)).min(end);
        let harmless = |cell: usize, signal: &Signal| match self.sites.of(cell).triggers {
            true => 0.0,
            false => {
                let height = measured.and_then(|measured| measured.heights.get(&cell));
                (HARMLESS * self.reltol * signal.size).max(height.copied().unwrap_or(0.0))
            }
        };

        let mut finding = Finding::Clear;
        let mut from = self.clear_until;
        for to in self.guesses().into_iter().filter(|&guess| guess < until).chain([until]) {
            if to > from && finding == Finding::Clear {
                finding = self.stops.search(instance, [from, to], reach, &harmless, FLAT)?;
                from = to;
            }
        }
        match finding {
            Finding::Clear => self.clear_until = until,
            Finding::Unsure(reached) => self.clear_until = reached,
            Finding::At(sides) => {
                let concerns: Vec<_> = self.stops.concerns(&harmless).collect();
                let stop = self.stop_for(&concerns, sides, t);
                self.clear_until = stop.sides[0];
                self.next = Some(stop);
            }
        }
        if self.measurement.life > 0 {
            self.measurement.life -= 1;
            self.limits.push_back(Limit { until: self.clear_until, longest_step: self.measurement.longest });
        }
        Ok(())
    }

    /// The stop after `t` for a feature between two times, given the cells that are of concern there.
    fn stop_for(&self, concerns: &[(usize, Concern)], sides: [f64; 2], t: f64) -> Stop {
        let jumping = concerns.iter().filter(|(_, concern)| *concern == Concern::Jump);
        let worst = concerns.iter().max_by_key(|(_, concern)| concern);
        // A peak has no far side to keep a step from.
        let is_peak = worst.is_some_and(|&(_, concern)| concern <= Concern::Turn);
        let sides = if is_peak { [sides[1]; 2] } else { sides };
        let is_of_crowds = concerns.iter().all(|&(cell, _)| can_crowd(self.sites.of(cell)));
        Stop {
            time: Some(stop_in(sides)).filter(|&time| time > t).unwrap_or(sides[1]),
            jumps: jumping.map(|&(cell, _)| (cell, self.stops.signal(cell).jump)).collect(),
            rule: worst.map_or(0, |&(cell, _)| Feature::rule(self.stops.signal(cell).mark)),
            member: worst.filter(|_| is_of_crowds).map(|&(cell, _)| cell),
            sides,
        }
    }

    /// Times just before and just after where the next stop would be, if the gaps between stops repeat, in order.
    ///
    /// They mostly do, and a search that is cut there needs a tenth of the halvings.
    fn guesses(&self) -> Vec<f64> {
        let slack = GUESS_SLACK * f64::EPSILON * self.earliest.abs();
        let around = |gap: &f64| [self.earliest + gap - slack, self.earliest + gap + slack];
        let mut guesses: Vec<f64> = self.gaps.iter().flat_map(around).collect();
        guesses.sort_by(f64::total_cmp);
        guesses
    }

    /// Goes on through a crowd without a stop, if a worthwhile stride is tame.
    fn stride(&mut self, instance: &mut Instance) -> Result<bool, Error> {
        let Crowd { stops_in_a_row, last_stride } = self.crowd;
        if stops_in_a_row < CROWD_STOPS {
            return Ok(false);
        }
        let least = WORTHWHILE * self.spacing;
        let mut stride = least.max(1.5 * last_stride).min(self.span[1] - self.span[0]);
        while stride >= least {
            let window = [self.clear_until, just_after(self.clear_until + stride).min(self.span[1])];
            self.stops.survey(instance, window)?;
            if self.is_tame(stride) {
                self.clear_until = window[1];
                self.crowd.last_stride = stride;
                self.limits.push_back(Limit { until: window[1], longest_step: stride });
                return Ok(true);
            }
            stride /= 2.0;
        }
        self.crowd = Crowd::default();
        Ok(false)
    }

    /// Whether the window that was surveyed last, of this width, holds only slight features of crowds.
    fn is_tame(&mut self, width: f64) -> bool {
        for (cell, peak) in self.members.values_mut().flatten() {
            *peak = self.stops.signal(*cell).size.max(*peak);
        }
        self.stops.concerns(&|_, _| 0.0).all(|(cell, _)| {
            let members = self.members.get(&self.sites.position(cell));
            let size = members.and_then(|members| members.iter().map(|&(_, peak)| peak).reduce(f64::min));
            size.is_some_and(|size| self.stops.signal(cell).departure(width) <= CROWD_DEPARTURE * size)
        })
    }
}

fn can_crowd(site: &Site) -> bool {
    site.cells >= CROWD_CELLS && !site.triggers
}

impl Stop {
    pub fn may_jump(&self) -> bool {
        !self.jumps.is_empty()
    }
}
