//! Gives the cut axis to a value that lacks it, where the value cannot be computed inside its reader.
//!
//! A scan up the column at the last `x` reads `h[39, k]`, at no distance from anything. It is a statement of its own, as
//! is a slice that can fault. Repeated for every `x`, it is needed only where its reader uses it, and there `h[39, k]`
//! is at a fixed distance like any other read.

use crate::domain::Tie;
use esmc_tape::{Extent, Node, Tape, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The axes that are added to a value: the direction of each, and its extent.
pub type Added = Vec<(usize, Extent)>;

/// The values that have been stretched.
#[derive(Default)]
pub struct Stretched {
    made: FxHashMap<(Value, Added), Value>,
    /// The original of each, and its ties.
    origins: FxHashMap<Value, (Value, Rc<[Tie]>)>,
}

impl Stretched {
    /// A `Map` or a `Sweep` with these `ties`, repeated along further axes after its own.
    pub fn stretch(&mut self, tape: &mut Tape, value: Value, ties: &[Tie], added: Added) -> Value {
        let key = (value, added);
        if let Some(&known) = self.made.get(&key) {
            return known;
        }
        let statement = tape[value].clone();
        let mut shape = statement.shape.clone();
        let mut ties = ties.to_vec();
        for &(direction, extent) in &key.1 {
            ties[direction] = Tie::Along(shape.len());
            shape.push(extent);
        }
        let new_indices = tape.axes(&shape)[statement.shape.len()..].to_vec();
        let mut widen = |expr| {
            // The loops of folds make way for the new axes.
            let raised = tape.substitute_above(&[expr], Vec::new(), shape.len());
            let lengthen = |tape: &mut Tape, _, node: &Node| {
                let Node::Prior(ty, subs) = node else { return None };
                Some(tape.make(Node::Prior(*ty, subs.iter().chain(&new_indices).copied().collect())))
            };
            tape.rewrite_reads(&raised, lengthen)[0]
        };
        let def = statement.def.map(&mut widen);
        let fault = statement.fault.map(widen);
        let stretched = tape.define_with_fault(statement.rule, &shape, def, fault);
        self.origins.insert(stretched, (self.original(value), ties.into()));
        self.made.insert(key, stretched);
        stretched
    }

    /// The value of the whole domain that a value is, or was stretched from.
    pub fn original(&self, value: Value) -> Value {
        self.origins.get(&value).map_or(value, |(original, _)| *original)
    }

    /// The ties of a value that has been stretched.
    pub fn ties(&self, value: Value) -> Rc<[Tie]> {
        self.origins[&value].1.clone()
    }
}
