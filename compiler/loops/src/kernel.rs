//! Turns a group of stages into a kernel: the width of each stage's vectors, the size of a block, and the scratch.

use crate::fuse::{Frame, Group, Member, Stage, Work};
use crate::ir::Base;
use crate::storage::{self, Lifetime, Part, Places, Request, Slots, Storage, Window};
use crate::{Options, cost};
use esmc_plan::{Advance, Function, Kernel, WORK_PER_NANOSECOND};
use esmc_tape::{Expr, Extent, Node, Poly, Shape, Tape, Type, Value, cells};
use rustc_hash::FxHashMap;

/// Beyond this many cells along a vector axis, a longer block gains nothing.
const LONGEST_BLOCK: i64 = 1024;
/// The most cells of a rolling row that is held at its greatest length.
const LONGEST_FIXED_ROW: i64 = 8192;
/// The fewest blocks that an axis is cut into, so that threads get even shares.
const FEWEST_BLOCKS: i64 = 8;
/// The vector operations that a core completes in a nanosecond.
const OPERATIONS_PER_NANOSECOND: i64 = 4;

/// The decisions for one group.
pub struct Layout {
    /// The lanes of each member.
    pub lanes: Vec<usize>,
    /// The cells of a block or a strip along the axis.
    pub unit: i64,
    /// The widest vector along the axis. Units are multiples of it.
    pub least: i64,
    pub scratch_bytes: Poly,
}

/// The lanes of a stage's vectors.
fn lanes(tape: &Tape, stage: &Stage, options: &Options) -> usize {
    let Some(axis) = stage.vector_axis() else { return 1 };
    let nodes = tape.postorder(&stage.roots());
    let is_narrow = nodes.iter().all(|&expr| tape.ty(expr) != Type::F64);
    let register = options.target.vector_bytes / if is_narrow { 4 } else { 8 };
    let wanted = register * interleaving(tape, &nodes, options);
    let fitting = 1 << stage.shape[axis].max.ilog2();
    wanted.min(options.target.max_lanes).min(fitting)
}

/// How many registers make one vector. A long sum needs several chains to hide the latency of each.
fn interleaving(tape: &Tape, nodes: &[Expr], options: &Options) -> usize {
    let is_long_fold = |node: &Node| matches!(node, Node::Fold(fold) if cost::trips(tape, fold) >= 32);
    let has_calls = nodes.iter().any(|&expr| cost::callee(&tape[expr]).is_some());
    match nodes.iter().filter(|&&expr| is_long_fold(&tape[expr])).count() {
        1 if nodes.len() <= 32 && !has_calls => options.target.registers / 4,
        _ => 1,
    }
}

/// Decides a group's layout, and places its locals.
pub fn lay_out(tape: &Tape, group: &Group, hot: bool, options: &Options, places: &mut Places) -> Layout {
    let lanes_of = |member: &Member| if hot { lanes(tape, &member.stage, options) } else { 1 };
    let lanes: Vec<usize> = group.members.iter().map(lanes_of).collect();
    let along =
        group.members.iter().zip(&lanes).filter(|(member, _)| member.stage.vector_axis() == Some(member.track.axis));
    let least = along.map(|(_, &lanes)| lanes as i64).max().unwrap_or(1);

    let locals = locals(tape, group);
    let unit = match group.frame {
        Frame::Blocks | Frame::Strips => block_length(tape, group, &locals, least, options),
        _ => least,
    };
    // The last block takes in a tail that is shorter than a vector.
    let longest_block = unit + least - 1;
    let scratch_words = place_locals(tape, group, &locals, longest_block, places);
    Layout { lanes, unit, least, scratch_bytes: storage::bytes(scratch_words) }
}

/// Gives each local a slot of the scratch, and says how many words they take in all.
fn place_locals(tape: &Tape, group: &Group, locals: &[Local], block: i64, places: &mut Places) -> Poly {
    let held: Vec<Held> = locals.iter().map(|local| local.held(tape, group, block)).collect();
    let request = |(local, held): (&Local, &Held)| {
        // A rolling buffer is read again in the next row.
        let rolls = matches!(group.frame, Frame::Rows { .. }) && local.slots > 1;
        let words = storage::words(storage::element_of(&tape[local.value]), &held.shape);
        Request { words, lifetime: if rolls { Lifetime::ALWAYS } else { local.lifetime } }
    };
    let Slots { offsets, words } = storage::share(&locals.iter().zip(&held).map(request).collect::<Vec<_>>());
    for ((local, Held { shape, window }), offset) in locals.iter().zip(held).zip(offsets) {
        let mut place = Storage::dense(Base::Scratch, storage::element_of(&tape[local.value]), offset, &shape);
        // Every row of a strip uses the same slot.
        for (axis, stride) in place.view.strides.iter_mut().enumerate() {
            if group.frame == Frame::Strips && axis != local.axis {
                *stride = 0.into();
            }
        }
        places.insert(local.value, Storage { window, ..place });
    }
    words
}

/// What scratch holds of a local.
struct Held {
    shape: Shape,
    window: Option<Window>,
}

/// A value in scratch.
struct Local {
    value: Value,
    /// Its axis along which the group advances.
    axis: usize,
    /// The rows that are in use together.
    slots: i64,
    /// From the member that writes it to the last that reads it.
    lifetime: Lifetime,
}

fn locals(tape: &Tape, group: &Group) -> Vec<Local> {
    let mut found = Vec::<Local>::new();
    let mut positions = FxHashMap::default();
    for (k, Member { stage, track }) in group.members.iter().enumerate() {
        for value in stage.values().into_iter().filter(|value| group.locals.contains(value)) {
            let slots = ((track.lead - track.oldest + 1) as u64).next_power_of_two() as i64;
            positions.insert(value, found.len());
            found.push(Local { value, axis: track.axis, slots, lifetime: Lifetime::at(k) });
        }
        for position in stage.operands(tape).iter().filter_map(|value| positions.get(value)) {
            found[*position].lifetime.last = k;
        }
    }
    found
}

impl Local {
    /// The box that scratch holds of it when a block has at most `block` cells. Rows start on cache lines.
    fn held(&self, tape: &Tape, group: &Group, block: i64) -> Held {
        let mut shape = tape[self.value].shape.clone();
        let (len, part) = match group.frame {
            Frame::Serial | Frame::Whole => return Held { shape, window: None },
            Frame::Blocks | Frame::Strips => (block.min(shape[self.axis].max), Part::Block),
            Frame::Rows { periodic } => {
                (self.slots, Part::Rolling { slots: self.slots, period: periodic.then_some(shape[self.axis].max) })
            }
        };
        if group.frame == Frame::Strips {
            shape.fill(Extent::fixed(1));
        }
        shape[self.axis] = Extent::fixed(len);
        // A few rows of run-time length are given their longest, so that they too start on cache lines.
        if matches!(part, Part::Rolling { .. }) && shape.len() == 2 && shape[0].max <= LONGEST_FIXED_ROW {
            shape[0].size = None;
        }
        if shape[0].size.is_none() && shape[0].max > 8 {
            shape[0].max = (shape[0].max + 7) / 8 * 8;
        }
        Held { shape, window: Some(Window { axis: self.axis, part }) }
    }
}

/// The longest block whose locals stay within the budget.
fn block_length(tape: &Tape, group: &Group, locals: &[Local], least: i64, options: &Options) -> i64 {
    // The bytes that come into use and go out of it at each member, for one cell of the block.
    let mut changes = vec![0i64; group.members.len() + 1];
    for local in locals {
        let bytes = cost::nominal_cells(&local.held(tape, group, 1).shape).saturating_mul(8).min(1 << 40);
        changes[local.lifetime.first] += bytes;
        changes[local.lifetime.last + 1] -= bytes;
    }
    let in_use = changes.iter().scan(0, |bytes, change| {
        *bytes += change;
        Some(*bytes)
    });
    let affordable = options.block_bytes() / in_use.max().unwrap_or(1).max(1);
    let shares = if group.frame == Frame::Strips { 1 } else { FEWEST_BLOCKS };
    let len = affordable.min(LONGEST_BLOCK).min(extent(group).max / shares);
    (len / least).max(1) * least
}

/// The axis that a group advances along.
fn extent(group: &Group) -> Extent {
    match (group.frame, group.members.last()) {
        (Frame::Serial, _) | (_, None) => Extent::fixed(1),
        (_, Some(member)) => member.stage.shape[member.track.axis],
    }
}

impl Layout {
    /// The strips in a row of this length.
    pub fn strips(&self, len: i64) -> i64 {
        (len / self.unit + i64::from(len % self.unit >= self.least)).max(1)
    }

    /// What the runtime needs to know of a group, whose members are the functions from `first` on.
    pub fn kernel(&self, tape: &Tape, group: &Group, first: usize) -> Kernel {
        let mut extent = extent(group);
        let advance = match group.frame {
            Frame::Serial | Frame::Whole => Advance::Whole { unit: self.unit },
            Frame::Blocks => Advance::Blocks { unit: self.unit, least: self.least },
            Frame::Rows { periodic } => Advance::Rows { periodic },
            Frame::Strips => {
                let rows = cost::nominal_cells(&group.members[0].stage.shape) / extent.max;
                extent = Extent::fixed(rows * self.strips(extent.max));
                Advance::Blocks { unit: 1, least: 1 }
            }
        };
        let stages = group.members.iter().enumerate().map(|(k, Member { stage, track })| {
            let extent = if let Frame::Rows { .. } = group.frame { stage.shape[track.axis] } else { extent };
            esmc_plan::Stage { function: Function::new(first + k), extent, lag: track.lag, lead: track.lead }
        });
        Kernel { extent, advance, stages: stages.collect(), work: self.work(tape, group) }
    }

    /// An estimate of a group's work, from which the runtime decides how many threads are worth waking.
    fn work(&self, tape: &Tape, group: &Group) -> Poly {
        group.members.iter().zip(&self.lanes).fold(Poly::default(), |sum, (member, &lanes)| {
            let stores = if let Work::Writes(writes) = &member.stage.work { writes.len() as i64 } else { 0 };
            let operations = cost::total(tape, &member.stage.roots()).saturating_add(2 * stores);
            let each = operations.saturating_mul(WORK_PER_NANOSECOND / OPERATIONS_PER_NANOSECOND) / lanes.min(8) as i64;
            sum + cells(&member.stage.shape) * each.max(1).into()
        })
    }
}
