//! Tensors, and how their types and literals are spelled.

use esmc_tape::{Extent, Type};
use std::fmt::{self, Display};

/// One value of the emitted program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tensor {
    pub name: String,
    pub ty: Type,
    /// Slowest first.
    pub shape: Vec<i64>,
}

impl Tensor {
    pub fn type_text(&self) -> String {
        type_text(self.ty, &self.shape)
    }

    pub fn cells(&self) -> i64 {
        self.shape.iter().product()
    }
}

impl Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%{}", self.name)
    }
}

pub(crate) fn type_text(ty: Type, shape: &[i64]) -> String {
    let element = match ty {
        Type::F64 => "f64",
        Type::F32 => "f32",
        Type::Int => "i64",
        Type::Bool => "i1",
    };
    format!("tensor<{}{element}>", shape.iter().map(|len| format!("{len}x")).collect::<String>())
}

/// The shape of the tensor that holds a box.
pub(crate) fn shape_of(extents: &[Extent]) -> Vec<i64> {
    extents.iter().rev().map(|extent| extent.max).collect()
}

pub(crate) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(crate) fn types<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> String {
    list(tensors.into_iter().map(Tensor::type_text))
}

/// A number as a literal of any type. MLIR wants a point in a float, and the encoding of one that is not finite.
pub(crate) fn literal(ty: Type, x: f64) -> String {
    match ty {
        Type::Bool => (x != 0.0).to_string(),
        Type::Int => (x as i64).to_string(),
        Type::F64 if !x.is_finite() => format!("0x{:016X}", x.to_bits()),
        Type::F32 if !x.is_finite() => format!("0x{:08X}", (x as f32).to_bits()),
        _ => {
            let shortest = format!("{x:?}");
            if shortest.contains('.') { shortest } else { format!("{x:e}").replace('e', ".0e") }
        }
    }
}

/// Any text as an MLIR string.
pub(crate) fn quoted(text: &str) -> String {
    let byte = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(byte).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_are_spelled_as_mlir_reads_them() {
        let spelled = [1.0, -0.0, 1e300, 2.5e-20, f64::NEG_INFINITY].map(|x| literal(Type::F64, x));
        assert_eq!(spelled, ["1.0", "-0.0", "1.0e300", "2.5e-20", "0xFFF0000000000000"]);
        assert_eq!(literal(Type::Int, f64::INFINITY), i64::MAX.to_string());
        assert_eq!(quoted("a\"\\\né"), r#""a\22\5C\0A\C3\A9""#);
    }
}
