//! Reads nested lists of numbers as arrays.

use super::{Json, Value};
use crate::limits::MAX_RANK;
use esmc_model::Array;
use esmc_source::Diagnostic;

impl Json {
    /// A number or an array. Unlike in [`Json::array`], `true` on its own is no number.
    pub fn numbers(&self) -> Option<Array> {
        if self.is_array() { self.array() } else { self.number().map(Array::scalar) }
    }

    /// A number, or arrays of numbers nested to one depth and one length on each level.
    pub fn array(&self) -> Option<Array> {
        let mut shape = Vec::new();
        let mut level = Some(self.clone());
        while let Some(array) = level.filter(Json::is_array) {
            if shape.len() == MAX_RANK {
                let message = format!("this array has more than {MAX_RANK} axes");
                return self.findings().fail(Diagnostic::unsupported("limit_exceeded", message).at(self.span()));
            }
            shape.push(array.children().count());
            level = array.children().next().map(|token| self.at(token));
        }
        let mut values = Vec::new();
        self.gather(&shape, &mut values)?;
        Some(Array { shape, values })
    }

    fn gather(&self, shape: &[usize], values: &mut Vec<f64>) -> Option<()> {
        let Some((&length, inner)) = shape.split_first() else {
            values.push(if let Value::Flag(flag) = self.value() { f64::from(*flag) } else { self.number()? });
            return Some(());
        };
        if !self.is_array() || self.children().count() != length {
            return self
                .fail("ragged_array", format!("expected an array of length {length}, like the first of its level"));
        }
        self.children().try_for_each(|token| self.at(token).gather(inner, values))
    }
}
