//! Groups stages into kernels that advance together along one axis, so that what passes between them stays in cache.
//!
//! Going backwards, a stage joins the first group that reads it if every such read stays near the reader's own
//! position along that axis. Where all reads are at the same position the group runs in blocks. Where they are
//! shifted it runs row by row, and the producer keeps a few rows in a rolling buffer.

use super::shift::shift;
use super::stage::{Stage, Work};
use crate::reads::{self, ReadSite};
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
#[derive(Default)]
struct Draft {
    stages: Vec<Stage>,
    courses: Vec<Course>,
    locals: FxHashSet<Value>,
    /// Whether it is hot and large enough to gain from taking producers.
    is_open: bool,
    /// For each value, where it is read. Only an open draft keeps these.
    readers: FxHashMap<Value, Vec<Reader>>,
}

/// A read by one of a draft's stages.
struct Reader {
    stage: usize,
    site: ReadSite,
}

/// The drafts that read a value. Drafts are made backwards, so the one that runs first has the higher position.
#[derive(Clone, Copy)]
struct Users {
    first_to_run: usize,
    last_to_run: usize,
}

/// How a stage comes into a draft.
struct Joining {
    draft: usize,
    /// The draft's courses that are left with it.
    courses: Vec<Course>,
    /// Its values that only that draft reads.
    locals: Vec<Value>,
}

/// Whether a stage's body is cut into parts.
pub fn is_long(tape: &Tape, stage: &Stage, tuning: &Tuning) -> bool {
    let is_plain = matches!(stage.work, Work::Writes(_)) && stage.sweep.is_none();
    is_plain && cost::size(tape, &stage.roots()) + stage.roots().len() > 2 * tuning.part_size
}

/// Whether a long body has several axes, so that a block of whole rows would hand too much from part to part.
fn runs_in_strips(tape: &Tape, stage: &Stage, tuning: &Tuning) -> bool {
    let is_fixed = stage.shape.iter().all(|extent| extent.size.is_none());
    is_fixed && stage.shape.iter().filter(|extent| extent.max > 1).count() > 1 && is_long(tape, stage, tuning)
}

/// The groups of a section, in order.
pub fn form(tape: &mut Tape, stages: Vec<Stage>, section: &Section, tuning: &Tuning) -> Vec<Group> {
    let mut grouper = Grouper { tape, section, tuning, drafts: Vec::new(), users: FxHashMap::default() };
    for stage in stages.into_iter().rev() {
        grouper.add(stage);
    }
    grouper.drafts.into_iter().rev().map(|draft| draft.finish(tape, tuning)).collect()
}

struct Grouper<'a> {
    tape: &'a mut Tape,
    section: &'a Section,
    tuning: &'a Tuning,
    /// In reverse order.
    drafts: Vec<Draft>,
    users: FxHashMap<Value, Users>,
}

impl Grouper<'_> {
    /// Puts a stage before all that have been added: into the draft of its first reader, or else into a new one.
    fn add(&mut self, stage: Stage) {
        let is_large = cost::nominal_cells(&stage.shape) >= self.tuning.fuse_cells.max(2);
        let can_fuse = self.section.hot && is_large && !runs_in_strips(self.tape, &stage, self.tuning);
        let joining = if can_fuse { self.join_first_reader(&stage) } else { None };
        let joining = joining.unwrap_or_else(|| self.open_draft(&stage, can_fuse));
        self.note_user(&stage, joining.draft);
        self.drafts[joining.draft].take(self.tape, stage, joining);
    }

    /// Any later draft would compute the stage too late for that reader.
    fn join_first_reader(&mut self, stage: &Stage) -> Option<Joining> {
        let values = stage.values();
        let draft = values.iter().filter_map(|value| Some(self.users.get(value)?.first_to_run)).max()?;
        let is_local = |value: &Value| {
            !self.section.results.contains(value)
                && self.users.get(value).is_none_or(|users| users.last_to_run == draft)
        };
        let locals: Vec<Value> = values.iter().copied().filter(is_local).collect();
        let escapes = locals.len() < values.len();
        let courses = self.drafts[draft].courses_with(self.tape, stage, escapes, self.tuning);
        (!courses.is_empty()).then_some(Joining { draft, courses, locals })
    }

    /// A stage by itself can advance along any of its free axes.
    fn open_draft(&mut self, stage: &Stage, is_open: bool) -> Joining {
        self.drafts.push(Draft { is_open, ..Draft::default() });
        let along = |axis| Course { tracks: vec![Track { axis, ..Track::default() }], ..Course::default() };
        Joining { draft: self.drafts.len() - 1, courses: stage.free_axes().map(along).collect(), locals: Vec::new() }
    }

    fn note_user(&mut self, stage: &Stage, draft: usize) {
        let mut operands = stage.operands(self.tape);
        // A scatter reads the totals so far.
        if let Work::Scatter { value, .. } = stage.work {
            operands.push(value);
        }
        for operand in operands {
            let users = self.users.entry(operand).or_insert(Users { first_to_run: draft, last_to_run: draft });
            users.first_to_run = users.first_to_run.max(draft);
            users.last_to_run = users.last_to_run.min(draft);
        }
    }
}

impl Draft {
    fn take(&mut self, tape: &Tape, stage: Stage, joining: Joining) {
        if self.is_open {
            for site in reads::sites(tape, &stage.roots(), stage.shape.len()) {
                self.readers.entry(site.value).or_default().push(Reader { stage: self.stages.len(), site });
            }
        }
        self.stages.push(stage);
        self.courses = joining.courses;
        self.locals.extend(joining.locals);
    }

    /// The courses that are left if a producer joins. What `escapes` is also read by a later group.
    fn courses_with(&self, tape: &mut Tape, producer: &Stage, escapes: bool, tuning: &Tuning) -> Vec<Course> {
        if !self.is_open || self.stages.len() >= MAX_STAGES {
            return Vec::new();
        }
        let extend = |course: &Course| {
            let follow = |axis: usize| self.follow(tape, course, producer, axis);
            let longer = producer.free_axes().find_map(follow)?;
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
        for Reader { stage: reader, site } in
            producer.values().iter().filter_map(|value| self.readers.get(value)).flatten()
        {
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

    /// Whether the axis is long enough to advance along, and any rolling rows are wide enough for vectors.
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
