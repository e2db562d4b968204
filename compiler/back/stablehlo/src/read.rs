//! Translates reads: slices, pads and concatenations where a subscript is linear in pieces, else a gather.

use crate::pieces::{Piece, pieces};
use crate::scope::{Dimension, Emitter, Field, Space};
use crate::tensor::Tensor;
use esmc_tape::{Expr, Range};

/// How one dimension of an array is read.
enum Access {
    /// Along the dimension of this level, or at one fixed position.
    Sliced(Option<usize>, Vec<Piece>),
    /// At positions that the program computes.
    Computed(Field),
}

impl Emitter<'_> {
    pub fn read(&mut self, array: &Tensor, subs: &[Expr]) -> Field {
        if array.cells() == 0 {
            return self.zero(array.ty);
        }
        let subs: Vec<_> = subs.iter().rev().copied().collect();
        let accesses: Vec<_> = (0..subs.len()).map(|dim| self.access(&subs, dim, array.shape[dim])).collect();
        let cells = self.cells(array, &accesses);
        let computed = (0..subs.len()).filter(|&dim| matches!(accesses[dim], Access::Computed(_)));
        let checks: Vec<_> = computed.filter_map(|dim| self.is_inside(subs[dim], array.shape[dim])).collect();
        match self.all(checks) {
            Some(inside) => self.zip(&[inside, cells], |writer, both| writer.or_else(&both[0], &both[1], 0.0)),
            None => cells,
        }
    }

    /// Whether a subscript is in range; nothing if it always is.
    pub fn is_inside(&mut self, sub: Expr, len: i64) -> Option<Field> {
        if (Range { lo: 0, hi: len - 1 }).covers(self.tape.range(sub)) {
            return None;
        }
        let sub = self.field(sub);
        Some(self.zip(&[sub], |writer, sub| {
            let from = writer.compare_with("GE", &sub[0], 0.0);
            let to = writer.compare_with("LT", &sub[0], len as f64);
            writer.apply("and", &[&from, &to])
        }))
    }

    fn access(&mut self, subs: &[Expr], dim: usize, len: i64) -> Access {
        let tape = self.tape;
        let sub = subs[dim];
        if let Some(at) = tape.as_int(sub) {
            return Access::Sliced(None, vec![Piece { start: 0, len: 1, ends: [at; 2] }]);
        }
        // A slice will not do if another subscript moves with the same index, as on a diagonal.
        let others =
            (0..subs.len()).filter(|&other| other != dim).fold(0, |all, other| all | tape.facts(subs[other]).levels);
        let own = self.only_index(sub).filter(|index| !self.space(others).levels.contains(&index.level));
        let side = |at: i64| (at >= 0, at < len);
        let sliced = own.and_then(|Dimension { level, start, len: count }| {
            Some(Access::Sliced(Some(level), pieces(tape, sub, start, count, |[a, b]| side(a) == side(b))?))
        });
        sliced.unwrap_or_else(|| Access::Computed(self.field(sub)))
    }

    /// The cells that some accesses reach. Computed positions are clamped.
    fn cells(&mut self, array: &Tensor, accesses: &[Access]) -> Field {
        // Single positions go first, since they leave the least to move.
        let (mut tensor, remaining) = self.take_single_positions(array, accesses);

        let mut gathered = Vec::new();
        let mut levels = Vec::new();
        for (dim, access) in remaining.into_iter().enumerate() {
            match access {
                Access::Computed(at) => gathered.push((dim, at)),
                Access::Sliced(level, pieces) => {
                    tensor = self.assemble(&tensor, dim, pieces);
                    levels.extend(level);
                }
            }
        }

        // One gather serves all computed positions, and puts their dimensions first.
        if !gathered.is_empty() {
            let space = Space::union(gathered.iter().map(|(_, at)| at.space()));
            let (dims, positions): (Vec<_>, Vec<_>) =
                gathered.iter().map(|&(dim, at)| (dim, self.spread(at, &space))).unzip();
            tensor = self.writer.gather(&tensor, &dims, &positions);
            levels.splice(0..0, space.levels);
        }
        self.in_order_of_levels(&tensor, &levels)
    }

    /// The array without the dimensions that are read at one position, and the accesses of the others.
    fn take_single_positions<'a>(&mut self, array: &Tensor, accesses: &'a [Access]) -> (Tensor, Vec<&'a Access>) {
        let mut tensor = array.clone();
        let mut dropped = Vec::new();
        let mut remaining = Vec::new();
        for (dim, access) in accesses.iter().enumerate() {
            tensor = match access {
                Access::Computed(at) if at.levels.is_empty() => self.writer.layer(&tensor, dim, &at.tensor),
                Access::Sliced(None, pieces) => self.assemble(&tensor, dim, pieces),
                _ => {
                    remaining.push(access);
                    continue;
                }
            };
            dropped.push(dim);
        }
        (self.writer.squeeze(&tensor, &dropped), remaining)
    }

    /// The field of a tensor whose dimensions have these levels, in any order.
    fn in_order_of_levels(&mut self, tensor: &Tensor, levels: &[usize]) -> Field {
        let mut order: Vec<_> = (0..levels.len()).collect();
        order.sort_unstable_by_key(|&dim| std::cmp::Reverse(levels[dim]));
        Field { tensor: self.writer.transpose(tensor, &order), levels: order.iter().map(|&dim| levels[dim]).collect() }
    }

    /// One slice for each piece, or zeros for a piece that lies outside the array.
    fn assemble(&mut self, array: &Tensor, dim: usize, pieces: &[Piece]) -> Tensor {
        let writer = &mut self.writer;
        let inside = |piece: &Piece| (0..array.shape[dim]).contains(&piece.ends[0]);
        let len = |pieces: &[Piece]| pieces.iter().map(|piece| piece.len).sum();
        let Some((first, last)) = pieces.iter().position(inside).zip(pieces.iter().rposition(inside)) else {
            return writer.zeros_along(array, dim, len(pieces));
        };
        let part = |piece: &Piece| match inside(piece) {
            true => writer.slice(array, dim, piece.ends[0], piece.step(), piece.len),
            false => writer.zeros_along(array, dim, piece.len),
        };
        let parts: Vec<_> = pieces[first..=last].iter().map(part).collect();
        let middle = writer.concatenate(&parts, dim);
        writer.pad(&middle, dim, len(&pieces[..first]), len(&pieces[last + 1..]))
    }
}
