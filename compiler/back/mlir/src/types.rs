//! How MLIR spells the types of registers and of elements.

use esmc_loops::ir::{Element, RegKind};
use esmc_plan::Type;

/// A scalar type in so many lanes.
pub(crate) fn widened(scalar: &str, lanes: usize) -> String {
    if lanes == 1 { scalar.to_owned() } else { format!("vector<{lanes}x{scalar}>") }
}

pub(crate) fn kind_text(kind: RegKind) -> String {
    let scalar = match kind.ty {
        Type::F64 => "f64",
        Type::F32 => "f32",
        Type::Int => "i64",
        Type::Bool => "i1",
    };
    widened(scalar, kind.lanes)
}

pub(crate) fn element_text(element: Element) -> &'static str {
    match element {
        Element::F64 => "f64",
        Element::F32 => "f32",
        Element::I32 => "i32",
        Element::I64 => "i64",
    }
}
