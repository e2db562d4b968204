//! One scalar of any type, and the operations on it.

use esmc_tape::{BinaryOp, FoldOp, Type, UnaryOp, scalar};

/// A scalar of any type: the bits of a binary64, an integer, or 0 or 1. The default is zero in every type.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cell(u64);

impl Cell {
    pub fn from_bits(bits: u64) -> Cell {
        Cell(bits)
    }

    pub fn float(self) -> f64 {
        f64::from_bits(self.0)
    }

    pub fn int(self) -> i64 {
        self.0.cast_signed()
    }

    pub fn holds(self) -> bool {
        self.0 != 0
    }

    pub fn identity(op: FoldOp, ty: Type) -> Cell {
        if ty == Type::Int { scalar::identity_int(op).into() } else { scalar::identity(op).into() }
    }

    pub fn combine(self, op: FoldOp, ty: Type, term: Cell) -> Cell {
        op.binary().map_or(term, |op| binary(op, ty, self, term))
    }
}

impl From<f64> for Cell {
    fn from(x: f64) -> Cell {
        Cell(x.to_bits())
    }
}

impl From<i64> for Cell {
    fn from(x: i64) -> Cell {
        Cell(x.cast_unsigned())
    }
}

impl From<bool> for Cell {
    fn from(x: bool) -> Cell {
        Cell(x.into())
    }
}

/// The cells of a value, first index fastest.
#[derive(Clone, Default)]
pub(crate) struct Array {
    pub shape: Vec<i64>,
    pub cells: Vec<Cell>,
}

/// `ty` is the type of the result.
pub(crate) fn unary(op: UnaryOp, ty: Type, a: Cell) -> Cell {
    match (op, ty) {
        (UnaryOp::Not, _) => (!a.holds()).into(),
        (UnaryOp::Encode | UnaryOp::Decode, _) => a,
        (UnaryOp::Neg, Type::Int) => a.int().wrapping_neg().into(),
        (UnaryOp::Abs, Type::Int) => a.int().wrapping_abs().into(),
        _ => scalar::unary(op, ty, a.float()).into(),
    }
}

pub(crate) fn binary(op: BinaryOp, ty: Type, a: Cell, b: Cell) -> Cell {
    match ty {
        Type::Int | Type::Bool => scalar::binary_int(op, a.int(), b.int()).into(),
        Type::F64 | Type::F32 => scalar::binary(op, ty, a.float(), b.float()).into(),
    }
}
