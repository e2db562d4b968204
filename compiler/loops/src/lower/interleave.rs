//! Records to lanes and back.
//!
//! Where lanes are a constant step apart and a body uses neighbouring elements too, as with the fields of records or
//! the rows of a sparse matrix, a tile is moved as short contiguous rows and transposed in registers.

use super::Lowering;
use crate::ir::{Address, Base, Element, Op, Reg, RegKind};
use esmc_tape::{Expr, Node};
use rustc_hash::FxHashMap;

/// Accesses whose addresses differ by constants only.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Family {
    pub base: Base,
    pub element: Element,
    /// The part of the position that is not constant, in elements.
    pub moving: Expr,
}

/// One access of a family.
#[derive(Clone, Copy)]
pub struct Position {
    pub family: Family,
    /// In bytes.
    pub offset: i64,
}

/// Stores at consecutive offsets that wait for their tile to fill.
#[derive(Default)]
struct Waiting {
    /// The bytes from lane to lane.
    step: i64,
    stores: Vec<Store>,
}

struct Store {
    /// That of the first lane.
    address: Address,
    cells: Reg,
}

/// The strided accesses of the body being lowered.
#[derive(Default)]
pub struct Interleaved {
    /// The byte offsets that are read, in order.
    offsets: FxHashMap<Family, Vec<i64>>,
    waiting: Waiting,
}

impl Interleaved {
    /// The byte offsets at which the body reads a family, and is always in range. They ascend.
    pub fn offsets_of(&self, family: Family) -> &[i64] {
        self.offsets.get(&family).map_or(&[], Vec::as_slice)
    }
}

impl Lowering<'_> {
    /// Notes the reads of a body that are always in range.
    pub(super) fn survey_reads(&mut self, roots: &[Expr]) {
        let mut offsets = FxHashMap::<Family, Vec<i64>>::default();
        let is_outside_folds = |expr: Expr| self.tape.facts(expr).reads && !matches!(self.tape[expr], Node::Fold(_));
        for expr in self.tape.postorder_where(roots, is_outside_folds) {
            let Node::Read(value, subs) = self.tape[expr].clone() else { continue };
            let inside = self.tape.in_box(&subs, &self.tape[value].shape.clone());
            if self.tape.as_bool(inside) == Some(true) && matches!(self.places[&value].base, Base::Port(_)) {
                let Position { family, offset } = self.position(value, &subs);
                offsets.entry(family).or_default().push(offset);
            }
        }
        offsets.values_mut().for_each(|offsets| offsets.sort_unstable());
        self.interleaved.offsets = offsets;
    }

    /// The most elements in a row of a tile.
    fn widest_tile(&self, element: Element) -> usize {
        self.lanes.min(self.options.target.vector_bytes / element.bytes() as usize)
    }

    /// A load whose lanes are `step` bytes apart, if enough of its neighbours are read too. A tile lies between two
    /// elements that are read, so all of it is valid memory.
    pub(super) fn load_from_tile(
        &mut self,
        Position { family, offset: member }: Position,
        address: Address,
        step: i64,
    ) -> Option<Reg> {
        let offsets = self.interleaved.offsets.get(&family).filter(|all| all.binary_search(&member).is_ok())?;
        // Positions count elements from the least that is read. The tile is the `width` of them from `first` on.
        let least = offsets[0];
        let size = address.element.bytes();
        let at = (member - least) / size;
        let span = (offsets[offsets.len() - 1] - least) / size + 1;
        let width = (self.widest_tile(address.element) as i64).min(1 << span.ilog2());
        let first = (at / width * width).min(span - width);
        let [from, to] = [first, first + width].map(|end| offsets.partition_point(|&x| x < least + end * size));
        if to - from < 2.max(width as usize / 4) {
            return None;
        }
        let kind = RegKind { ty: address.element.ty(), lanes: width as usize };
        let row = |lane: usize| {
            let offset = address.offset + (first - at) * size + lane as i64 * step;
            self.out.emit(Op::Load(Address { offset, ..address }, None), kind)
        };
        let mut rows: Vec<Reg> = (0..self.lanes).map(row).collect();
        while rows.len() > kind.lanes {
            // Vector `j` ends up with the rows `j`, `j + width`, `j + 2 * width` and so on.
            let pairs = rows.chunks(2 * kind.lanes).flat_map(|rows| rows.iter().zip(&rows[kind.lanes..]));
            rows = pairs.map(|(&a, &b)| self.shuffle(a, b, (0..2 * self.out.kind(a).lanes).collect())).collect();
        }
        Some(self.transposed(rows)[(at - first) as usize])
    }

    /// Stores a vector whose lanes are `step` bytes apart, once its neighbours are known.
    pub(super) fn store_in_tile(&mut self, address: Address, step: i64, cells: Reg) {
        let waiting = &self.interleaved.waiting;
        let is_next = |last: &Store| {
            Address { offset: last.address.offset + last.address.element.bytes(), ..last.address } == address
        };
        if waiting.step != step || !waiting.stores.last().is_some_and(is_next) {
            self.flush_tiles();
        }
        let waiting = &mut self.interleaved.waiting;
        waiting.step = step;
        waiting.stores.push(Store { address, cells });
        if waiting.stores.len() == self.widest_tile(address.element) {
            self.flush_tiles();
        }
    }

    /// Makes the stores that are waiting.
    pub(super) fn flush_tiles(&mut self) {
        let Waiting { step, mut stores } = std::mem::take(&mut self.interleaved.waiting);
        while let Some(&Store { address, .. }) = stores.first() {
            let width = 1 << stores.len().ilog2();
            let rows = self.transposed(stores.drain(..width).map(|store| store.cells).collect());
            for lane in 0..self.lanes {
                let rows = rows[lane % width];
                let first = lane / width * width;
                let row = match width {
                    1 => self.out.extract(rows, lane),
                    _ if width == self.lanes => rows,
                    _ => self.shuffle(rows, rows, (first..first + width).collect()),
                };
                self.out.store(Address { offset: address.offset + lane as i64 * step, ..address }, row);
            }
        }
    }

    /// Transposes each square that `n` vectors form with `n` consecutive lanes.
    fn transposed(&mut self, mut vectors: Vec<Reg>) -> Vec<Reg> {
        let lanes = self.lanes;
        for bit in (0..vectors.len().ilog2()).map(|power| 1 << power) {
            for low in (0..vectors.len()).filter(|k| k & bit == 0) {
                let a = vectors[low];
                let b = vectors[low | bit];
                let picks = |half: usize| {
                    (0..lanes).map(|k| if k & bit == 0 { k | half } else { lanes + ((k ^ bit) | half) }).collect()
                };
                vectors[low] = self.shuffle(a, b, picks(0));
                vectors[low | bit] = self.shuffle(a, b, picks(bit));
            }
        }
        vectors
    }

    pub(super) fn shuffle(&mut self, a: Reg, b: Reg, picks: Vec<usize>) -> Reg {
        let kind = RegKind { lanes: picks.len(), ..self.out.kind(a) };
        self.out.emit(Op::Shuffle(a, b, picks), kind)
    }
}
