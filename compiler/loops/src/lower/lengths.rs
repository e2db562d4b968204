//! Gives a light stage of a tile a version of its loops for each of the shortest lengths of a row.
//!
//! In a row of a few vectors, entering and leaving loops costs as much as a light stencil does. Written out, the row has
//! no loop, and the masks at its ends are the same in every row, so they are computed once. The length is known only at run time,
//! so one branch ahead of all loops chooses among the versions.

use super::Lowering;
use super::interleave::Position;
use crate::cost;
use crate::fuse::{Frame, Write};
use crate::ir::{Address, Binary, Compare, Inst, Op, Reg, RegKind};
use esmc_tape::Expr;
use std::ops::Range;

/// The most operations of a body that is worth several versions.
const LIGHT_BODY: usize = 64;
/// The fewest and the most vectors of a row that is written out.
const FEWEST_VECTORS: i64 = 2;
const MOST_VECTORS: i64 = 8;

/// What follows a vector of a row that is written out.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    /// A vector that starts where this one ends.
    Adjacent,
    /// The last vector, which may overlap this one, or nothing.
    Unknown,
}

impl Lowering<'_> {
    /// Whether a body takes so little time that the work around its rows counts.
    pub(super) fn is_light(&self, writes: &[Write]) -> bool {
        let bodies: Vec<Expr> = writes.iter().map(|write| write.body).collect();
        self.job.hot
            && cost::size(self.tape, &bodies) <= LIGHT_BODY
            && cost::total(self.tape, &bodies) <= LIGHT_BODY as i64
    }

    /// Writes a stage's `loops`, in several versions if it is a light stage of a tile and one call covers many rows.
    pub(super) fn for_each_length(&mut self, writes: &[Write], loops: &dyn Fn(&mut Self)) {
        let member = self.job.member;
        let shape = &member.stage.shape;
        let Some(axis) = member.stage.vector_axis().filter(|&axis| shape[axis].size.is_some()) else {
            return loops(self);
        };
        let covers_rows = !matches!(self.job.frame, Frame::Rows { .. }) && member.track.axis != axis;
        let has_several_cuts = shape.iter().filter(|extent| extent.size.is_some()).count() > 1;
        if self.job.lanes == 1
            || !covers_rows
            || !self.is_light(writes)
            || !(has_several_cuts || self.has_edges(writes))
        {
            return loops(self);
        }
        let len = self.tape.extent(shape[axis]);
        let len = self.value(len).reg();
        let most = MOST_VECTORS.min((shape[axis].max - 1) / self.job.lanes as i64 + 1);
        self.versions_for(FEWEST_VECTORS..most + 1, len, loops);
    }

    /// A branch between the version for the first of some counts of vectors and those for all other lengths.
    fn versions_for(&mut self, mut counts: Range<i64>, len: Reg, loops: &dyn Fn(&mut Self)) {
        let Some(vectors) = counts.next() else { return loops(self) };
        let lanes = self.job.lanes as i64;
        let [fewer, most] = [vectors - 1, vectors].map(|count| self.out.int(count * lanes));
        let needs_all = self.out.compare(Compare::Lt, fewer, len);
        let fits = self.out.compare(Compare::Le, len, most);
        let condition = self.out.binary(Binary::And, needs_all, fits);

        let parent = self.out.innermost();
        let scopes = self.scopes.len();
        let arms = [Some(vectors), None].map(|row_vectors| {
            let opened = self.out.open(parent);
            self.row_vectors = row_vectors;
            self.load_floor = opened.block;
            if row_vectors.is_some() {
                loops(self)
            } else {
                self.versions_for(counts.clone(), len, loops)
            }
            self.scopes.truncate(scopes);
            self.out.close(opened)
        });
        self.out.push(parent, Inst::If { condition, arms, results: Vec::new() });
    }

    /// In a row that is written out, the points of a stencil along it come from two loads by a shuffle. Nearly every
    /// load straddles two lines there, and so costs more.
    pub(super) fn load_between(&mut self, position: Position, address: Address) -> Option<Reg> {
        let next = self.next_vector.filter(|_| self.fills_lines())?;
        let size = address.element.bytes();
        let width = self.lanes as i64;

        // Each of these is in range at every cell of the row, and so at the next vector too.
        let offsets = self.interleaved.offsets_of(position.family);
        let first = *offsets.iter().find(|&&offset| position.offset - offset < width * size)?;
        let last = *offsets.iter().rfind(|&&offset| offset - first <= width * size)?;
        let second = if next == Next::Adjacent { first + width * size } else { last };
        if position.offset <= first || position.offset >= second {
            return None;
        }

        let kind = RegKind { ty: address.element.ty(), lanes: self.lanes };
        let [low, high] = [first, second].map(|offset| {
            let moved = Address { offset: address.offset + offset - position.offset, ..address };
            self.out.emit(Op::Load(moved, None), kind)
        });
        let [shift, gap] = [position.offset, second].map(|offset| (offset - first) / size);
        let pick = |element: i64| if element < width { element } else { width + element - gap } as usize;
        Some(self.shuffle(low, high, (shift..shift + width).map(pick).collect()))
    }
}
