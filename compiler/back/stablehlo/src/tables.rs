//! The values that the calls need and that follow from the inputs alone, which a host can therefore keep between calls.

use crate::tensor::{Tensor, shape_of};
use esmc_tape::{Cadence, Entry, Tape, Value, cells};

/// The values that pass from the function `tables` to the functions that take them.
#[derive(Default)]
pub(crate) struct Tables {
    /// Ascending.
    pub values: Vec<Value>,
}

impl Tables {
    /// Each computed value that changes with the inputs at most, and that one of some calls reads or gives.
    pub fn of(tape: &Tape, calls: &[&Entry]) -> Tables {
        let roots = || calls.iter().flat_map(|entry| entry.roots());
        let needed = tape.needed_by(roots());
        let changes = |value: Value| tape[value].cadence == Cadence::Continuous;
        let changing = tape.values().filter(|&value| needed[value.index()] && changes(value));
        let mut values: Vec<Value> = changing.flat_map(|value| tape.operands_of(value)).chain(roots()).collect();
        values.retain(|&value| {
            !changes(value) && !tape[value].def.is_given() && cells(&tape[value].shape).constant() > 0
        });
        values.sort_unstable();
        values.dedup();
        Tables { values }
    }

    /// The tables as the parameters of a function.
    pub fn tensors(&self, tape: &Tape) -> Vec<Tensor> {
        let tensor = |(number, &value): (usize, &Value)| Tensor {
            name: format!("table{number}"),
            ty: tape[value].ty,
            shape: shape_of(&tape[value].shape),
        };
        self.values.iter().enumerate().map(tensor).collect()
    }

    /// For each value, whether some roots need it computed when the tables are given.
    pub fn still_needed_by(&self, tape: &Tape, roots: impl IntoIterator<Item = Value>) -> Vec<bool> {
        let mut needed = vec![false; tape.values().len()];
        let mut waiting: Vec<Value> = roots.into_iter().collect();
        while let Some(value) = waiting.pop() {
            let is_table = self.values.binary_search(&value).is_ok();
            if !is_table && !std::mem::replace(&mut needed[value.index()], true) {
                waiting.extend(tape.operands_of(value));
            }
        }
        needed
    }
}
