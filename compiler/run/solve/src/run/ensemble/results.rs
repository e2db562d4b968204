//! The records of all members, and what became of each.

use super::job::{Fate, Outcome, Places, are_same};
use super::members::{Target, Varied};
use crate::Sink;
use crate::names::find;
use esmc_data::{Axis, Coordinate, Layout, MemberAxis, Variable};
use esmc_driver::Error;
use esmc_model::units::for_udunits;
use esmc_runtime::Names;
use std::io;
use std::ops::Range;

const INTERRUPTED: &str = "the ensemble was interrupted before this member's end";

/// The records of every member of an ensemble. A member that failed has NaN from there on.
#[derive(Clone)]
pub struct Ensemble {
    pub(super) layout: Layout,
    pub(super) span: [f64; 2],
    pub(super) times: Vec<f64>,
    pub(super) places: Places,
    /// The block of one member after another.
    pub(super) blocks: Vec<f64>,
    pub(super) notes: Vec<String>,
    pub(super) in_lanes: usize,
    /// The members that were cut short, or never started, because the caller stopped the ensemble.
    pub(super) unfinished: usize,
}

impl Ensemble {
    /// The variables, each with the members as its last axis. The values that set the members apart are coordinates.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The time of each record.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// The members' names, and why each did not reach the end.
    pub fn members(&self) -> &MemberAxis {
        self.layout.members.as_ref().expect("an ensemble's layout has members")
    }

    /// What its user should know of any member's run, as in [`Summary::notes`](crate::Summary::notes).
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// How many members were integrated in the lanes of vectors.
    pub fn in_lanes(&self) -> usize {
        self.in_lanes
    }

    /// Whether it is worth more than an earlier output: it was not stopped, or some member had reached the end by then.
    pub fn has_news(&self) -> bool {
        self.unfinished == 0 || self.members().failures.contains(&None)
    }

    /// The cells of one member's variable, in one record after another. Members count from 0.
    pub fn values(&self, member: usize, name: &str) -> Result<&[f64], Error> {
        let names = Names::new(self.layout.variables.iter().map(|variable| &*variable.name));
        let place = self.place(find(&names, "recorded variable", name)?);
        let block = self.blocks.chunks(self.places.block_len()).nth(member);
        let missing = || esmc_runtime::Error::Invalid(format!("the ensemble has no member {member}"));
        Ok(&block.ok_or_else(missing)?[place])
    }

    /// Where the variable at a position of the layout lies in each of [`Ensemble::into_blocks`].
    pub fn place(&self, variable: usize) -> Range<usize> {
        self.places.of_variable(variable)
    }

    /// All numbers, as blocks of one length: that of one member after another.
    pub fn into_blocks(self) -> Vec<f64> {
        self.blocks
    }

    /// Gives a sink all records, as those of one run that has the members as a further axis.
    pub fn write(&self, sink: &mut dyn Sink) -> io::Result<()> {
        sink.start(&self.layout, self.span)?;
        let written = self.write_records(sink);
        let stop = match &written {
            Err(why) => Some(why.to_string()),
            Ok(()) => (self.unfinished > 0).then(|| "it was interrupted".to_owned()),
        };
        let finished = sink.finish(stop.as_deref());
        written.and(finished)
    }

    fn write_records(&self, sink: &mut dyn Sink) -> io::Result<()> {
        let mut values = vec![Vec::new(); self.layout.variables.len()];
        for (record, &t) in self.times.iter().enumerate() {
            for (variable, cells) in values.iter_mut().enumerate() {
                let place = self.places.of_record(variable, record);
                cells.clear();
                cells.extend(self.blocks.chunks(self.places.block_len()).flat_map(|block| &block[place.clone()]));
            }
            sink.record(t, &values)?;
            sink.progress(t)?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Ensemble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Ensemble");
        fields.field("name", &self.layout.title).field("members", &self.members().axis.len).finish_non_exhaustive()
    }
}

/// The layout of all members, from that of one.
pub(super) fn with_members(mut layout: Layout, names: &[String], varied: &[Varied], outcomes: &[Outcome]) -> Layout {
    let axis = Axis { name: axis_name(&layout), len: outcomes.len(), members: names.to_vec() };
    for (position, coordinate) in layout.coordinates.iter_mut().enumerate() {
        let shared = &coordinate.values;
        let each = || outcomes.iter().map(|outcome| outcome.coordinates.as_ref().map_or(shared, |own| &own[position]));
        if each().any(|own| !std::ptr::eq(own, shared) && !are_same(own, shared)) {
            coordinate.values = each().flatten().copied().collect();
            coordinate.variable.axes.push(axis.clone());
        }
    }
    let is_recorded = |name: &str| layout.variables.iter().any(|variable| variable.name == name);
    let settings = varied.iter().filter(|one| one.width == 1).map(|one| as_coordinate(one, &axis));
    let settings: Vec<_> = settings.filter(|coordinate| !is_recorded(&coordinate.variable.name)).collect();
    layout.coordinates.extend(settings);

    layout.variables.iter_mut().for_each(|variable| variable.axes.push(axis.clone()));
    let failure = |outcome: &Outcome| match &outcome.fate {
        Fate::CompleteInLane | Fate::CompleteAlone => None,
        Fate::Unfinished => Some(INTERRUPTED.to_owned()),
        Fate::Failed(why) => Some(why.clone()),
    };
    layout.members = Some(MemberAxis { axis, failures: outcomes.iter().map(failure).collect() });
    layout
}

/// `member`, unless the model has something of that name.
fn axis_name(layout: &Layout) -> String {
    let arrays = layout.variables.iter().chain(layout.coordinates.iter().map(|coordinate| &coordinate.variable));
    let mut taken = vec![&*layout.time];
    for array in arrays {
        taken.push(&array.name);
        taken.extend(array.axes.iter().map(|axis| &*axis.name));
    }
    let mut name = "member".to_owned();
    while taken.contains(&&*name) {
        name.insert_str(0, "ensemble_");
    }
    name
}

/// The one number that each member gives a variable.
fn as_coordinate(varied: &Varied, axis: &Axis) -> Coordinate {
    let declared = varied.variable;
    let variable = Variable {
        name: match varied.target {
            Target::State(_) => format!("{}_initial", declared.name),
            Target::Input(_) => declared.name.clone(),
        },
        units: declared.units.clone(),
        udunits: for_udunits(&declared.units).unwrap_or_default(),
        description: declared.description.clone(),
        axes: vec![axis.clone()],
    };
    Coordinate { variable, values: varied.numbers.clone(), ..Coordinate::default() }
}
