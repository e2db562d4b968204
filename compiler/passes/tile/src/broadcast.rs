//! Gives the cut axis to a value that lacks it, where the value cannot be computed inside its reader.
//!
//! A scan up the column at the last `x` reads `h[39, k]`, at no distance from anything. It is a statement of its own,
//! as is a slice that can fault. Repeated for every `x`, it is needed only where its reader uses it, and there
//! `h[39, k]` is at a fixed distance like any other read.

use crate::ties::{Tie, Ties};
use esmc_tape::{Extent, Node, Tape, Value};
use rustc_hash::FxHashMap;

/// An axis that is added to a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AddedAxis {
    pub direction: usize,
    pub extent: Extent,
}

/// The broadcasts that have been made.
#[derive(Default)]
pub struct Broadcasts {
    made: FxHashMap<(Value, Vec<AddedAxis>), Value>,
    known: FxHashMap<Value, Broadcast>,
}

struct Broadcast {
    /// The value of the whole domain that it repeats.
    original: Value,
    ties: Ties,
}

impl Broadcasts {
    /// A `Map` or a `Sweep` with these `ties`, repeated along further axes after its own.
    pub fn broadcast(&mut self, tape: &mut Tape, value: Value, ties: &[Tie], added: Vec<AddedAxis>) -> Value {
        if let Some(&known) = self.made.get(&(value, added.clone())) {
            return known;
        }
        let statement = tape[value].clone();
        let mut shape = statement.shape.clone();
        let mut ties = ties.to_vec();
        for axis in &added {
            ties[axis.direction] = Tie::Along(shape.len());
            shape.push(axis.extent);
        }
        let new_indices = tape.axes(&shape)[statement.shape.len()..].to_vec();
        let mut with_new_axes = |expr| {
            // The loops of folds make way for the new axes.
            let raised = tape.substitute_above(&[expr], Vec::new(), shape.len());
            let lengthen = |tape: &mut Tape, _, node: &Node| {
                let Node::Prior(ty, subs) = node else { return None };
                Some(tape.make(Node::Prior(*ty, subs.iter().chain(&new_indices).copied().collect())))
            };
            tape.rewrite_reads(&raised, lengthen)[0]
        };
        let def = statement.def.map(&mut with_new_axes);
        let fault = statement.fault.map(with_new_axes);
        let new = tape.define_with_fault(statement.rule, &shape, def, fault);
        self.known.insert(new, Broadcast { original: self.original(value), ties: ties.into() });
        self.made.insert((value, added), new);
        new
    }

    /// The value of the whole domain that a value is, or is a broadcast of.
    pub fn original(&self, value: Value) -> Value {
        self.known.get(&value).map_or(value, |broadcast| broadcast.original)
    }

    /// The ties of a broadcast.
    pub fn ties(&self, value: Value) -> Ties {
        self.known[&value].ties.clone()
    }
}
