//! Helps the memory system: aligned vectors, and prefetches of arrays that are larger than a core's caches.

use super::emit::{INT, Span};
use super::nest::vectors_of_row;
use super::{Lanes, Lowering};
use crate::cost;
use crate::fuse::{Frame, Write};
use crate::ir::{Address, Base, Binary, Compare, Inst, Op, Reg};
use esmc_plan::ALIGN;
use esmc_tape::{Expr, Extent, Node, Value};

/// How many terms ahead a long fold asks for the lines of a large array.
const TERMS_AHEAD: i64 = 4;

/// The access to an array that is furthest ahead.
pub struct Leading {
    value: Value,
    /// How far, in elements.
    ahead: i64,
    address: Address,
}

impl Lowering<'_> {
    /// Notes a contiguous access of the body being lowered. Of a stencil's loads, the furthest meets new memory first.
    pub(super) fn note_access(&mut self, value: Value, subs: &[Expr], address: Address) {
        let is_in_row = address.index.is_some_and(|index| self.out.home(index) == self.out.innermost());
        if address.base == Base::Scratch || !is_in_row {
            return;
        }
        if self.scopes.len() > self.job.member.stage.shape.len() {
            return self.prefetch_later_term(value, subs, address);
        }
        // Steps of run-time length are not part of the offset, so they are taken at their longest.
        let longest: Vec<i64> = self.tape.interface.sizes.iter().map(|size| size.max).collect();
        let steps = subs.iter().zip(&self.places[&value].view.strides).filter(|(_, stride)| stride.fixed().is_none());
        let further = steps.map(|(&sub, stride)| self.tape.as_affine(sub).1.saturating_mul(stride.at(&longest)));
        let ahead = further.fold(address.offset / address.element.bytes(), i64::saturating_add);
        let access = Leading { value, ahead, address };
        match self.leading.iter_mut().find(|known| known.value == value) {
            Some(known) if known.ahead < ahead => *known = access,
            Some(_) => {}
            None => self.leading.push(access),
        }
    }

    /// Asks for the lines that the body will reach soon: further along the row, or in the next block.
    pub(super) fn prefetch(&mut self) {
        let stage = &self.job.member.stage;
        let tuning = &self.options.tuning;
        let is_in_blocks = self.job.frame == Frame::Blocks && stage.vector_axis() == Some(self.job.member.track.axis);
        for Leading { value, address, .. } in std::mem::take(&mut self.leading) {
            let size = address.element.bytes();
            let bytes = cost::nominal_cells(&self.tape[value].shape).saturating_mul(size);
            let ahead = if is_in_blocks { self.job.layout.unit * size } else { tuning.prefetch_distance };
            let is_scattered =
                is_in_blocks && self.job.layout.scratch_bytes.constant() >= self.options.block_bytes() / 2;
            let index = address.index.expect("only an access with an index is noted");
            if (bytes >= self.options.prefetch_bytes() || is_scattered) && self.out.is_open(self.out.home(index)) {
                self.prefetch_vector(address, ahead);
            }
        }
    }

    /// The terms of a product with a matrix lie a whole row apart, which is further than a CPU looks by itself.
    fn prefetch_later_term(&mut self, value: Value, subs: &[Expr], address: Address) {
        let level = self.scopes.last().expect("a fold is open").level;
        let is_counter =
            |&sub: &Expr| matches!(self.tape[sub], Node::Index { level: own, .. } if usize::from(own) == level);
        let stride = subs.iter().position(is_counter).and_then(|axis| self.places[&value].view.strides[axis].fixed());
        let size = address.element.bytes();
        let bytes = cost::nominal_cells(&self.tape[value].shape).saturating_mul(size);
        let is_loop = self.out.as_int(self.scopes[self.scopes.len() - 1].index.reg()).is_none();
        if let Some(stride) = stride.filter(|_| is_loop && bytes >= self.options.prefetch_bytes()) {
            self.prefetch_vector(address, TERMS_AHEAD * stride * size);
        }
    }

    fn prefetch_vector(&mut self, address: Address, ahead: i64) {
        for line in (0..self.lanes as i64 * address.element.bytes()).step_by(ALIGN) {
            let wanted = Address { offset: address.offset + ahead + line, ..address };
            self.out.push(self.out.innermost(), Inst::Prefetch(wanted));
        }
    }

    /// The host's array that a loop should be aligned with, if a short body works on such arrays alone. They start
    /// anywhere, and a vector that straddles two cache lines costs two accesses.
    pub(super) fn array_to_align_with(&self, writes: &[Write]) -> Option<Value> {
        let stage = &self.job.member.stage;
        let roots = Vec::from_iter(writes.iter().map(|write| write.body));
        let is_hosts = |value: Value| {
            let place = &self.places[&value];
            let fills_register = place.element.bytes() as usize * self.job.lanes == self.options.target.vector_bytes;
            matches!(place.base, Base::Port(_)) && place.view.strides[0].fixed() == Some(1) && fills_register
        };
        let mut arrays = self.tape.values_read(&roots);
        arrays.retain(|&value| !self.tape[value].shape.is_empty());
        arrays.extend(writes.iter().map(|write| write.value));
        let is_long = stage.shape[0].max >= self.options.tuning.aligned_vectors.saturating_mul(self.job.lanes as i64);
        let suits = is_long && stage.vector_axis() == Some(0) && arrays.iter().all(|&value| is_hosts(value));
        arrays.into_iter().find(|&value| suits && self.tape[value].shape == stage.shape)
    }

    /// Where a loop over a span of the first axis starts, up to a vector early, so that its vectors are aligned.
    pub(super) fn aligned_start(&mut self, array: Value, subs: &[Expr], Span { start, end }: Span) -> Reg {
        self.bind(0, Lanes::Uniform(start));
        let mut subs = subs.to_vec();
        subs[0] = self.tape.axis(0, self.tape[array].shape[0]);
        let first = self.address_of(array, &subs);
        self.scopes.pop();
        let size = first.element.bytes();
        let base = self.out.emit(Op::AddressOf(first.base), INT);
        let base = self.out.with(Binary::Shr, base, size.ilog2().into());
        let terms = first.index.into_iter().chain([base]).map(|reg| (Lanes::Uniform(reg), 1)).collect();
        let element = self.sum(terms, first.offset / size).reg();
        let excess = self.out.with(Binary::And, element, self.job.lanes as i64 - 1);
        let early = self.out.binary(Binary::Sub, start, excess);
        let has_cells = self.out.compare(Compare::Lt, start, end);
        self.out.select(has_cells, early, end)
    }

    /// In an aligned loop whose vectors fill a line, a neighbour along the row comes from two aligned loads.
    pub(super) fn load_neighbour(&mut self, value: Value, subs: &[Expr]) -> Option<Reg> {
        let lanes = self.lanes as i64;
        let &sub = subs.first().filter(|_| self.is_aligned && self.fills_lines())?;
        let (terms, shift) = self.tape.as_affine(sub);
        let [(index, 1)] = terms[..] else { return None };
        let is_along_row =
            matches!(self.value(index), Lanes::Affine(_, 1)) && !subs[1..].iter().any(|&sub| self.varies(sub));
        let lane = shift.rem_euclid(lanes);
        let halves = [shift - lane, shift - lane + lanes].map(|by| self.tape.offset(index, by));
        let inside = self.tape.in_box(&halves, &[self.tape[value].shape[0]; 2]);
        if lane == 0 || !is_along_row || self.tape.as_bool(inside) != Some(true) {
            return None;
        }
        let [low, high] = halves.map(|half| self.load(value, &[&[half], &subs[1..]].concat()));
        Some(self.shuffle(low, high, (lane as usize..).take(self.lanes).collect()))
    }

    /// In a row that is written out, a neighbour along it comes from the row's own vectors, which are loaded once.
    /// Nearly every load there straddles two lines, and so costs more than a shuffle.
    pub(super) fn load_in_short_row(&mut self, value: Value, subs: &[Expr]) -> Option<Reg> {
        let width = self.lanes as i64;
        let len = self.short_row.filter(|_| self.fills_lines() && width > 1)?;
        let (terms, shift) = self.tape.as_affine(*subs.first()?);
        let [(index, 1)] = terms[..] else { return None };
        let Lanes::Affine(own, 1) = self.value(index) else { return None };
        let own = self.out.as_int(own)?;
        let is_row = self.tape[value].shape[0] == Extent::fixed(len) && !subs[1..].iter().any(|&sub| self.varies(sub));
        let firsts = Vec::from_iter(vectors_of_row(len, width));
        if !is_row || firsts.contains(&(own + shift)) {
            return None;
        }
        // Beyond either end of the row there is a vector of zeros.
        let place = firsts.iter().position(|&first| first == own)?;
        let beside = place.checked_add_signed(shift.signum() as isize).and_then(|place| firsts.get(place).copied());
        let other = beside.unwrap_or(own + shift.signum() * width);
        let pick = |cell: i64| {
            let lane = |first: i64| (0..width).contains(&(cell - first)).then_some(cell - first);
            lane(own).or(lane(other).map(|lane| width + lane)).map(|pick| pick as usize)
        };
        let picks = (own + shift..own + shift + width).map(pick).collect::<Option<Vec<_>>>()?;
        let mut vector_at = |first: i64| {
            let sub = self.tape.offset(index, first - own);
            self.load(value, &[&[sub], &subs[1..]].concat())
        };
        let (own, beside) = (vector_at(own), beside.map(vector_at));
        let other = beside.unwrap_or_else(|| self.out.like(own, 0));
        Some(self.shuffle(own, other, picks))
    }

    /// Whether one vector register is one cache line.
    pub(super) fn fills_lines(&self) -> bool {
        self.options.target.vector_bytes == ALIGN
    }
}
