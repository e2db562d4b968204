//! Groups stages into kernels that advance together along one axis, so that what passes between them stays in cache.
//!
//! Going backwards, a stage joins the first group that reads it if every such read stays near the reader's own
//! position along that axis. Where all reads are at the same position the group runs in blocks. Where they are
//! shifted it runs row by row, and the producer keeps a few rows in a rolling buffer.

use super::shift::shift;
use super::stages::{Stage, Work};
use crate::reads::{self, Site};
use crate::sections::Section;
use crate::{Tuning, cost};
use esmc_tape::{Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most stages in a group.
const MAX_STAGES: usize = 64;

/// One step of a section.
pub struct Group {
    pub frame: Frame,
    /// In order.
    pub members: Vec<Member>,
    /// The values that never leave the group, and so live in a thread's scratch.
    pub locals: FxHashSet<Value>,
}

/// How a group advances.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Frame {
    /// All at once, on one thread.
    Serial,
    /// One stage, which threads may cut along the axis.
    Whole,
    /// A block of the axis at a time.
    Blocks,
    /// A row at a time.
    Rows { periodic: bool },
    /// A stretch of one row of vectors at a time: for the parts of a long body over several axes.
    Strips,
}

/// A stage in a group.
#[derive(Clone, Debug)]
pub struct Member {
    pub stage: Stage,
    pub track: Track,
}

/// How a stage follows its group.
#[derive(Clone, Copy, Debug, Default)]
pub struct Track {
    /// Its axis along which the group advances.
    pub axis: usize,
    /// A row `r` of the group needs its rows from `r + lag` to `r + lead`.
    pub lag: i64,
    pub lead: i64,
    /// While the group is at row `r`, its rows from `r + oldest` on are still read.
    pub oldest: i64,
}

/// One way for the stages of a group to advance together.
#[derive(Clone, Default)]
struct Course {
    /// One for each stage.
    tracks: Vec<Track>,
    wraps: bool,
    /// Whether the stages differ in length along the axis.
    is_uneven: bool,
}

impl Course {
    fn rolls(&self) -> bool {
        self.is_uneven || self.tracks.iter().any(|track| track.lag != 0 || track.lead != 0)
    }
}

/// A group that still takes producers. Its stages are in reverse order.
struct Draft {
    stages: Vec<Stage>,
    courses: Vec<Course>,
    locals: FxHashSet<Value>,
    is_open: bool,
    /// For each value, the stages that read it and where.
    readers: FxHashMap<Value, Vec<(usize, Site)>>,
}

/// Whether a stage's body is cut into parts.
pub fn is_long(tape: &Tape, stage: &Stage, tuning: &Tuning) -> bool {
    let is_plain = matches!(stage.work, Work::Writes(_)) && stage.sweep.is_none();
    is_plain && cost::size(tape, &stage.roots()) + stage.roots().len() > 2 * tuning.part_size
}

fn runs_in_strips(tape: &Tape, stage: &Stage, tuning: &Tuning) -> bool {
    let is_fixed = stage.shape.iter().all(|extent| extent.size.is_none());
    is_fixed && stage.shape.iter().filter(|extent| extent.max > 1).count() > 1 && is_long(tape, stage, tuning)
}

pub fn form(tape: &mut Tape, stages: Vec<Stage>, section: &Section, tuning: &Tuning) -> Vec<Group> {
    // Drafts are in reverse order. For each value: the last and the first draft that reads it.
    let mut drafts = Vec::<Draft>::new();
    let mut users = FxHashMap::<Value, (usize, usize)>::default();
    for stage in stages.into_iter().rev() {
        let values = stage.values();
        let mut operands = stage.operands(tape);
        operands.extend(if let Work::Scatter(value, ..) = stage.work { Some(value) } else { None });
        let is_large = cost::nominal_cells(&stage.shape) >= tuning.fuse_cells.max(2);
        let is_open = section.hot && is_large && !runs_in_strips(tape, &stage, tuning);
        let first = values.iter().filter_map(|value| Some(users.get(value)?.1)).max().filter(|_| is_open);
        let joined = first.and_then(|at| {
            let is_local =
                |value: &Value| !section.results.contains(value) && users.get(value).is_none_or(|u| u.0 == at);
            let locals: Vec<Value> = values.iter().copied().filter(is_local).collect();
            let courses = drafts[at].courses_with(tape, &stage, locals.len() < values.len(), tuning);
            (!courses.is_empty()).then_some((at, courses, locals))
        });
        let (at, courses, locals) = joined.unwrap_or_else(|| {
            let (locals, readers) = Default::default();
            drafts.push(Draft { stages: Vec::new(), courses: Vec::new(), locals, is_open, readers });
            (drafts.len() - 1, own_courses(&stage), Vec::new())
        });
        drafts[at].take(tape, stage, courses, locals);
        for operand in operands {
            let (last, first) = users.entry(operand).or_insert((at, at));
            *last = at.min(*last);
            *first = at.max(*first);
        }
    }
    drafts.into_iter().rev().map(|draft| draft.finish(tape, tuning)).collect()
}

fn free_axes(stage: &Stage) -> impl Iterator<Item = usize> {
    (0..stage.shape.len()).filter(|&axis| stage.shape[axis].max > 1 && stage.sweep.is_none_or(|sweep| sweep.0 != axis))
}

fn own_courses(stage: &Stage) -> Vec<Course> {
    free_axes(stage)
        .map(|axis| Course { tracks: vec![Track { axis, ..Track::default() }], ..Course::default() })
        .collect()
}

impl Draft {
    fn take(&mut self, tape: &Tape, stage: Stage, courses: Vec<Course>, locals: Vec<Value>) {
        if self.is_open {
            for site in reads::sites(tape, &stage.roots(), stage.shape.len()) {
                self.readers.entry(site.value).or_default().push((self.stages.len(), site));
            }
        }
        self.stages.push(stage);
        self.courses = courses;
        self.locals.extend(locals);
    }

    /// The courses that are left if a producer joins. What `escapes` is also read by a later group.
    fn courses_with(&self, tape: &mut Tape, producer: &Stage, escapes: bool, tuning: &Tuning) -> Vec<Course> {
        if !self.is_open || self.stages.len() >= MAX_STAGES {
            return Vec::new();
        }
        let extend = |course: &Course| {
            let follow = |axis: usize| self.follow(tape, course, producer, axis);
            let longer = free_axes(producer).find_map(follow)?;
            let track = longer.tracks[self.stages.len()];
            // Threads would write the rows at their borders twice, and might leave out others.
            let is_owned = (track.lag, track.lead) == (0, 0) && !longer.is_uneven;
            ((is_owned || !escapes) && self.is_good(&longer, producer, tuning)).then_some(longer)
        };
        self.courses.iter().filter_map(extend).collect()
    }

    /// A course with the producer added along one of its axes.
    fn follow(&self, tape: &mut Tape, course: &Course, producer: &Stage, axis: usize) -> Option<Course> {
        let mut track = Track { axis, lag: i64::MAX, lead: i64::MIN, oldest: i64::MAX };
        let mut longer = course.clone();
        for (reader, site) in producer.values().iter().filter_map(|value| self.readers.get(value)).flatten() {
            let ahead = course.tracks[*reader];
            let sub = site.subs[axis];
            let extent = self.stages[*reader].shape[ahead.axis];
            let shift =
                site.is_on_axes(tape, sub).then(|| shift(tape, sub, ahead.axis, extent, producer.shape[axis]))??;
            track.lag = track.lag.min(ahead.lag + shift.range.lo);
            track.lead = track.lead.max(ahead.lead + shift.range.hi);
            track.oldest = track.oldest.min(ahead.lead + shift.range.lo);
            longer.wraps |= shift.wraps;
            longer.is_uneven |= extent != producer.shape[axis];
        }
        longer.tracks.push(track);
        (track.lag <= track.lead && !(longer.wraps && longer.is_uneven)).then_some(longer)
    }

    fn is_good(&self, course: &Course, producer: &Stage, tuning: &Tuning) -> bool {
        self.stages.iter().chain([producer]).zip(&course.tracks).all(|(stage, track)| {
            let len = cost::nominal(stage.shape[track.axis]);
            let has_rows = stage.vector_axis() != Some(track.axis);
            let is_wide = has_rows && cost::nominal_cells(&stage.shape) / len >= tuning.row_cells;
            len >= tuning.row_cells && (is_wide || !course.rolls())
        })
    }

    /// Takes the outermost axis that is long enough to share among threads.
    fn finish(self, tape: &Tape, tuning: &Tuning) -> Group {
        let last = &self.stages[0];
        let best = self.courses.iter().max_by_key(|course| last.shape[course.tracks[0].axis].max.min(16));
        let mut tracks = best.map_or(vec![Track::default()], |course| course.tracks.clone());
        let frame = match best {
            None => Frame::Serial,
            Some(course) if course.rolls() => Frame::Rows { periodic: course.wraps },
            Some(_) if self.stages.len() > 1 => Frame::Blocks,
            Some(_) if runs_in_strips(tape, last, tuning) => {
                tracks[0].axis = last.vector_axis().expect("a box with free axes has a vector axis");
                Frame::Strips
            }
            Some(_) if is_long(tape, last, tuning) => Frame::Blocks,
            Some(_) => Frame::Whole,
        };
        let members = self.stages.into_iter().zip(tracks).rev().map(|(stage, track)| Member { stage, track });
        Group { frame, members: members.collect(), locals: self.locals }
    }
}
