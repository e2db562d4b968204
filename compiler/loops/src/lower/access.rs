//! Loads and stores: addresses, bounds, and the cheapest way to reach all lanes.

use super::emit::{INT, Span};
use super::interleave::{Family, Position};
use super::{Lanes, Lowering};
use crate::ir::{Address, Base, Binary, Compare, Element, Op, Reg, RegKind};
use crate::storage::{Part, Window};
use esmc_tape::{BinaryOp, Expr, Node, Size, Subs, Value};

/// The cells that the lanes name.
#[derive(Clone, Copy)]
struct Location {
    position: Position,
    /// With the register of `index`.
    address: Address,
    index: Lanes,
}

/// The subscripts of a read, and the conditions that they are in range. One that always holds is none.
struct Bounded {
    /// Those that `row_inside` tests are clamped to their axes.
    subs: Subs,
    /// For the subscripts that need a mask.
    lanes_inside: Option<Expr>,
    /// For those that all lanes share, along axes of fixed length.
    row_inside: Option<Expr>,
}

impl Lowering<'_> {
    pub(super) fn size(&mut self, size: Size) -> Reg {
        let element = Element::I64;
        let address = Address { base: Base::Kept, offset: size.index() as i64 * element.bytes(), index: None, element };
        self.out.emit(Op::Load(address, None), INT)
    }

    /// Where a cell lies, leaving aside any window: what moves, and a constant in bytes. The constant parts of all
    /// subscripts go into the latter, so the points of a stencil share one index.
    pub(super) fn position(&mut self, value: Value, subs: &[Expr]) -> Position {
        let place = &self.places[&value];
        let mut parts = vec![(self.tape.poly(&place.view.offset), 1)];
        for (axis, (&sub, stride)) in subs.iter().zip(&place.view.strides).enumerate() {
            if !matches!(place.window, Some(Window { axis: along, part: Part::Rolling { .. } }) if along == axis) {
                let stride = self.tape.poly(stride);
                parts.push((self.tape.binary(BinaryOp::Mul, sub, stride), 1));
            }
        }
        let position = self.tape.affine(&parts, 0);
        let (moving, constant) = self.tape.as_affine(position);
        let family = Family { base: place.base, element: place.element, moving: self.tape.affine(&moving, 0) };
        Position { family, offset: constant.wrapping_mul(place.element.bytes()) }
    }

    fn locate(&mut self, value: Value, subs: &[Expr]) -> Location {
        let place = &self.places[&value];
        let position = self.position(value, subs);
        let (moving, _) = self.tape.as_affine(position.family.moving);
        let mut terms: Vec<_> = moving.iter().map(|&(term, by)| (self.value(term), by)).collect();
        if let Some(Window { axis, part }) = place.window {
            // A block is held from its own first row, and a rolling row in its slot.
            let (row, sign) = match part {
                Part::Block => (self.span.start, -1),
                Part::Rolling { slots, period } => (self.slot(subs[axis], slots, period), 1),
            };
            let stride = self.tape.poly(&place.view.strides[axis]);
            let stride = self.value(stride).reg();
            terms.push((Lanes::Uniform(self.outside_loops(|this| this.out.binary(Binary::Mul, row, stride))), sign));
        }
        // The position of a vector that is written out is a constant too, so all vectors of a short row share an index.
        let mut offset = position.offset;
        for (term, scale) in &mut terms {
            if let (Lanes::Affine(_, step), Some(first)) = (*term, self.out.as_int(term.reg())) {
                offset += first * *scale * place.element.bytes();
                *term = Lanes::Affine(self.out.int(0), step);
            }
        }
        let index = self.outside_loops(|this| this.sum(terms, 0));
        Location {
            position,
            address: Address { base: place.base, offset, index: Some(index.reg()), element: place.element },
            index,
        }
    }

    /// The address of the first lane's cell, which is in range.
    pub(super) fn address_of(&mut self, value: Value, subs: &[Expr]) -> Address {
        self.locate(value, subs).address
    }

    /// Makes pure operations as far out as their operands allow.
    fn outside_loops<R>(&mut self, make: impl FnOnce(&mut Self) -> R) -> R {
        let floor = self.out.floor;
        self.out.floor = self.out.root();
        let made = make(self);
        self.out.floor = floor;
        made
    }

    /// The slot of a rolling buffer that holds a row: by its distance from the current row, the shorter way around.
    fn slot(&mut self, sub: Expr, slots: i64, period: Option<i64>) -> Reg {
        let wanted = self.value(sub).reg();
        let Span { start: row, end: unwrapped } = self.span;
        self.outside_loops(|Self { out, .. }| {
            let mut distance = out.binary(Binary::Sub, wanted, row);
            if let Some(period) = period {
                let twice = out.with(Binary::Mul, distance, 2);
                let above = out.int(period);
                let below = out.int(-period);
                let is_above = out.compare(Compare::Lt, above, twice);
                let is_below = out.compare(Compare::Le, twice, below);
                let lowered = out.with(Binary::Sub, distance, period);
                let raised = out.with(Binary::Add, distance, period);
                distance = out.select(is_above, lowered, distance);
                distance = out.select(is_below, raised, distance);
            }
            let row = out.binary(Binary::Add, unwrapped, distance);
            out.with(Binary::And, row, slots - 1)
        })
    }

    /// A read that gives 0 out of range. A row that is out of range as a whole is loaded from the nearest one and
    /// then dropped, so that only lanes need masks.
    pub(super) fn load(&mut self, value: Value, subs: &[Expr]) -> Reg {
        let neighbour =
            |this: &mut Self| this.load_neighbour(value, subs).or_else(|| this.load_in_short_row(value, subs));
        if let Some(reg) = self.load_either(value, subs).or_else(|| neighbour(self)) {
            return reg;
        }
        let Bounded { subs, lanes_inside, row_inside } = self.bounded(value, subs);
        let location = self.locate(value, &subs);
        if let Lanes::Affine(_, 1) = location.index {
            self.note_access(value, &subs, location.address);
        }
        let mask = lanes_inside.map(|inside| self.value(inside));
        let loaded = self.load_lanes(location, mask);
        let Some(row_inside) = row_inside else { return loaded };
        let row_inside = self.reg(row_inside, self.out.kind(loaded).lanes > 1);
        let zero = self.out.like(loaded, 0);
        self.out.select(row_inside, loaded, zero)
    }

    fn bounded(&mut self, value: Value, subs: &[Expr]) -> Bounded {
        let shape = self.tape[value].shape.clone();
        let always = self.tape.bool(true);
        let mut subs = Subs::from_slice(subs);
        let mut lanes_inside = always;
        let mut row_inside = always;
        for (sub, extent) in subs.iter_mut().zip(shape) {
            let inside = self.tape.in_range(*sub, extent);
            if inside != always && extent.size.is_none() && !self.varies(*sub) {
                let first = self.tape.int(0);
                let last = self.tape.int(extent.max - 1);
                let raised = self.tape.binary(BinaryOp::Max, *sub, first);
                *sub = self.tape.binary(BinaryOp::Min, raised, last);
                row_inside = self.tape.and(row_inside, inside);
            } else {
                lanes_inside = self.tape.and(lanes_inside, inside);
            }
        }
        let unless_certain = |condition: Expr| (condition != always).then_some(condition);
        Bounded { subs, lanes_inside: unless_certain(lanes_inside), row_inside: unless_certain(row_inside) }
    }

    /// Where a wrap falls within a vector, two masked loads are cheaper than a gather.
    fn load_either(&mut self, value: Value, subs: &[Expr]) -> Option<Reg> {
        let axis = subs.iter().position(|&sub| self.varies(sub))?;
        let (terms, constant) = self.tape.as_affine(subs[axis]);
        let [(choice, 1)] = terms[..] else { return None };
        let Node::Select(condition, a, b) = self.tape[choice] else { return None };
        let is_windowed = self.places[&value].window.is_some_and(|window| window.axis == axis);
        if !self.varies(condition) || is_windowed || ![a, b].iter().all(|&arm| self.tape.is_linear_in_indices(arm)) {
            return None;
        }
        let [a, b] = [a, b].map(|arm| {
            let mut subs = Subs::from_slice(subs);
            subs[axis] = self.tape.offset(arm, constant);
            self.tape.read(value, &subs)
        });
        let either = self.tape.select(condition, a, b);
        Some(self.reg(either, true))
    }

    /// The cheapest load for the way that the lanes lie.
    fn load_lanes(&mut self, Location { position, address, index }: Location, mask: Option<Lanes>) -> Reg {
        let scalar = RegKind { ty: address.element.ty(), lanes: 1 };
        let lanes = self.lanes;
        let vector = RegKind { lanes, ..scalar };
        let at = |index: Reg| Address { index: Some(index), ..address };
        match (index, mask) {
            (Lanes::Uniform(index), None | Some(Lanes::Uniform(_))) => {
                self.out.emit(Op::Load(at(index), mask.map(Lanes::reg)), scalar)
            }
            (Lanes::Affine(_, 1), None) if let Some(cells) = self.load_between(position, address) => cells,
            (Lanes::Affine(first, 1), _) => {
                let mask = mask.map(|mask| self.vector(mask));
                self.out.emit(Op::Load(at(first), mask), vector)
            }
            (Lanes::Affine(_, step @ 2..), None)
                if let Some(cells) = self.load_from_tile(position, address, step * address.element.bytes()) =>
            {
                cells
            }
            (Lanes::Affine(first, -1), None) => {
                let last = self.out.with(Binary::Sub, first, lanes as i64 - 1);
                let reversed = self.out.emit(Op::Load(at(last), None), vector);
                self.shuffle(reversed, reversed, (0..lanes).rev().collect())
            }
            // Scalar loads are as fast as the gather instruction where it is good, and much faster elsewhere.
            (_, None) => {
                let addresses = self.each_lane(address, index);
                let scalars =
                    addresses.into_iter().map(|address| self.out.emit(Op::Load(address, None), scalar)).collect();
                self.out.emit(Op::Pack(scalars), vector)
            }
            (_, Some(mask)) => {
                let index = self.vector(index);
                let mask = self.vector(mask);
                self.out.emit(Op::Load(at(index), Some(mask)), vector)
            }
        }
    }

    fn each_lane(&mut self, address: Address, index: Lanes) -> Vec<Address> {
        let one = |lane: usize| match index {
            Lanes::Varying(indices) => Address { index: Some(self.out.extract(indices, lane)), ..address },
            Lanes::Uniform(first) => Address { index: Some(first), ..address },
            Lanes::Affine(first, step) => {
                let offset = address.offset + lane as i64 * step * address.element.bytes();
                Address { index: Some(first), offset, ..address }
            }
        };
        (0..self.lanes).map(one).collect()
    }

    /// A load of one cell that is in range, at the current point.
    pub(super) fn reload(&mut self, value: Value, subs: &[Expr]) -> Reg {
        let location = self.locate(value, subs);
        self.out.floor = self.out.innermost();
        self.load_lanes(location, None)
    }

    /// A store to cells that are in range.
    pub(super) fn store(&mut self, value: Value, subs: &[Expr], cells: Reg) {
        let Location { address, index, .. } = self.locate(value, subs);
        if let Lanes::Affine(_, 1) = index {
            self.note_access(value, subs, address);
        }
        match index {
            Lanes::Uniform(_) | Lanes::Affine(_, 1) => self.out.store(address, cells),
            Lanes::Affine(_, step) => self.store_in_tile(address, step * address.element.bytes(), cells),
            Lanes::Varying(_) => {
                for (lane, address) in self.each_lane(address, index).into_iter().enumerate() {
                    let cell = self.out.extract(cells, lane);
                    self.out.store(address, cell);
                }
            }
        }
    }
}
