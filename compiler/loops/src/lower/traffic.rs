//! Helps the memory system with arrays that are larger than a core's caches.

use super::emit::INT;
use super::{Lanes, Lowering};
use crate::cost;
use crate::fuse::{Frame, Write};
use crate::ir::{Address, Base, Binary, Compare, Inst, Op, Reg};
use esmc_plan::ALIGN;
use esmc_tape::Value;

const LINE: i64 = ALIGN as i64;

impl Lowering<'_> {
    /// Notes a contiguous load of the body being lowered. Of a stencil's loads, the furthest meets new memory first.
    pub(super) fn note_load(&mut self, value: Value, address: Address) {
        let is_in_row = address.index.is_some_and(|index| self.out.home(index) == self.out.innermost());
        if address.base == Base::Scratch || !is_in_row || self.scopes.len() > self.job.member.stage.shape.len() {
            return;
        }
        match self.leading.iter_mut().find(|(known, _)| *known == value) {
            Some((_, known)) if known.offset < address.offset => *known = address,
            Some(_) => {}
            None => self.leading.push((value, address)),
        }
    }

    /// Asks for the lines that the body's loads will reach soon: further along the row, or in the next block.
    pub(super) fn prefetch(&mut self) {
        let (stage, tuning) = (&self.job.member.stage, &self.options.tuning);
        let is_in_blocks = self.job.frame == Frame::Blocks && stage.vector_axis() == Some(self.job.member.track.axis);
        for (value, address) in std::mem::take(&mut self.leading) {
            let size = address.element.bytes();
            let bytes = cost::nominal_cells(&self.tape[value].shape).saturating_mul(size);
            let ahead = if is_in_blocks { self.job.layout.unit * size } else { tuning.prefetch_distance };
            let is_scattered = is_in_blocks && self.job.layout.scratch_bytes.constant() >= tuning.block_bytes / 2;
            if (bytes >= tuning.prefetch_bytes || is_scattered)
                && self.out.is_open(self.out.home(address.index.expect("noted")))
            {
                for line in (0..self.lanes as i64 * size).step_by(ALIGN) {
                    self.out.push(
                        self.out.innermost(),
                        Inst::Prefetch(Address { offset: address.offset + ahead + line, ..address }),
                    );
                }
            }
        }
    }

    /// Copies a stretch of the first axis: whole lines past the caches, and the cells before and after as usual.
    pub(super) fn stream(&mut self, copy: &Write, (start, end): (Reg, Reg)) {
        self.load_floor = self.out.innermost();
        self.bind(0, Lanes::Uniform(start));
        let first = self.address_of(copy.value, &copy.subs);
        self.scopes.pop();
        let (size, base) = (first.element.bytes(), self.out.emit(Op::AddressOf(first.base), INT));
        let terms = [(base, -1), (first.index.expect("a location has an index"), -size)];
        let gap = self.sum(terms.map(|(reg, scale)| (Lanes::Uniform(reg), scale)).into(), -first.offset).reg();
        let (gap, odd, zero) =
            (self.out.with(Binary::And, gap, LINE - 1), self.out.with(Binary::And, gap, size - 1), self.out.int(0));
        let (head, can_align) = (self.out.with(Binary::Div, gap, size), self.out.compare(Compare::Eq, odd, zero));
        let from = self.out.binary(Binary::Add, start, head);
        let from = self.out.select(can_align, from, end);
        let from = self.out.min(from, end);
        let rest = self.out.binary(Binary::Sub, end, from);
        let lines = self.out.with(Binary::And, rest, -(LINE / size));
        let to = self.out.binary(Binary::Add, from, lines);
        for (span, lanes) in [((start, from), 1), ((from, to), LINE / size), ((to, end), 1)] {
            let opened = self.out.open(self.out.innermost());
            let index = self.out.fresh(INT, opened.block);
            self.lanes = lanes as usize;
            self.bind(0, if lanes == 1 { Lanes::Uniform(index) } else { Lanes::Affine(index, 1) });
            let (cells, address) = (self.reg(copy.body, lanes > 1), self.address_of(copy.value, &copy.subs));
            self.out.store(address, cells, lanes > 1);
            self.scopes.pop();
            self.out.close_loop(opened, index, span, lanes, Vec::new());
        }
        self.lanes = 1;
    }
}
