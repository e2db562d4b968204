//! What a call differentiates with respect to, and where each part of that lies in its buffer.

use crate::activity::Activity;
use crate::rhs::Rhs;
use esmc_tape::{Def, Extent, Input, Node, Poly, Shape, Tape, Value, View, cells};
use std::collections::BTreeMap;

/// What a derivative is taken with respect to, as a flat buffer of tangents or adjoints.
pub(crate) struct Sources {
    pub blocks: Vec<Block>,
    pub len: Poly,
}

/// Part of that buffer, and the values that it belongs to.
pub(crate) struct Block {
    pub shape: Shape,
    pub view: View,
    pub values: Vec<Value>,
}

impl Block {
    pub fn dense(offset: &Poly, shape: &[Extent], values: Vec<Value>) -> Block {
        Block { shape: shape.into(), view: View::dense(offset.clone(), shape), values }
    }

    /// Whether it is a declared block with further axes of one cell, as in one column of a grid.
    fn pads(&self, declared: &Block) -> bool {
        let long_axes =
            |block: &Block| block.shape.iter().copied().filter(|&extent| extent != Extent::fixed(1)).collect();
        let [own_axes, declared_axes]: [Shape; 2] = [self, declared].map(long_axes);
        self.shape.len() > declared.shape.len()
            && own_axes == declared_axes
            && self.view == View::dense(declared.view.offset.clone(), &self.shape)
    }
}

impl Sources {
    /// The declared states, and then any other views of `u`.
    pub fn states(tape: &Tape, rhs: &Rhs) -> Sources {
        let states = tape.interface.states.iter();
        let mut blocks: Vec<Block> =
            states.map(|state| Block::dense(&state.offset, &state.variable.shape, Vec::new())).collect();
        for value in rhs.arguments(tape, rhs.u) {
            let Def::Argument(_, view) = &tape[value].def else { continue };
            let own = Block { shape: tape[value].shape.clone(), view: view.clone(), values: vec![value] };
            if let Some(block) = blocks.iter_mut().find(|block| block.view == own.view && block.shape == own.shape) {
                block.values.push(value);
            } else if let Some(block) = blocks.iter_mut().find(|block| block.values.is_empty() && own.pads(block)) {
                *block = own;
            } else {
                blocks.push(own);
            }
        }
        Sources { blocks, len: tape.interface.ports[rhs.u.index()].len.clone() }
    }

    /// The inputs that have a derivative, and then the time. The others are noted in the interface.
    pub fn inputs_and_time(tape: &mut Tape, rhs: &Rhs) -> Sources {
        let values = input_values(tape, rhs);
        let underived = underived_inputs(tape, rhs, &values);
        let mut blocks = Vec::new();
        let mut len = Poly::default();
        for (index, decl) in tape.interface.inputs.iter().enumerate() {
            let input = Input::new(index);
            if !underived.contains_key(&input) {
                let own: Vec<Value> = values.iter().filter(|(_, of)| **of == input).map(|(&value, _)| value).collect();
                // In one column of a grid, the values have further axes of one cell.
                let shape = own.first().map_or(&decl.variable.shape[..], |&value| &tape[value].shape[..]);
                blocks.push(Block::dense(&len, shape, own));
                len = len + cells(&decl.variable.shape);
            }
        }
        blocks.push(Block::dense(&len, &[], rhs.arguments(tape, rhs.t)));
        tape.interface.underived = underived.into_iter().collect();
        Sources { blocks, len: len + 1.into() }
    }

    /// Whether the blocks follow one another and fill the buffer.
    pub fn fill_buffer(&self) -> bool {
        let follow = |end: Poly, block: &Block| {
            (block.view == View::dense(end.clone(), &block.shape)).then(|| end + cells(&block.shape))
        };
        self.blocks.iter().try_fold(Poly::default(), follow).as_ref() == Some(&self.len)
    }
}

/// The values that `du` needs and that hold the cells of an input.
///
/// In a tile, a map chooses between an input and a table of its defaults. That map stands for the input, which would
/// otherwise have the derivative zero until the host sets it.
pub(crate) fn input_values(tape: &Tape, rhs: &Rhs) -> BTreeMap<Value, Input> {
    let mut values = BTreeMap::new();
    for value in rhs.given(tape, |def| matches!(def, Def::Input(_) | Def::Map(_))) {
        if let Def::Input(input) = tape[value].def {
            values.insert(value, input);
        } else if let Some(given) = given_unless_default(tape, value)
            && let Some(input) = values.remove(&given)
        {
            values.insert(value, input);
        }
    }
    values
}

/// The value of an input, if this one copies it when it has been provided.
fn given_unless_default(tape: &Tape, value: Value) -> Option<Value> {
    let Def::Map(body) = tape[value].def else { return None };
    let Node::Select(condition, first, second) = tape[body] else { return None };
    let [flag] = tape.values_read(&[condition])[..] else { return None };
    let Def::Provided(input) = tape[flag].def else { return None };
    tape.values_read(&[first, second]).into_iter().find(|&given| tape[given].def == Def::Input(input))
}

/// The inputs among some values that reach `du` through a rule without a derivative, each with the first such refusal.
fn underived_inputs(tape: &Tape, rhs: &Rhs, values: &BTreeMap<Value, Input>) -> BTreeMap<Input, String> {
    let mut activity = Activity::new(tape, values.keys().copied());
    let mut underived = BTreeMap::new();
    for obstacle in activity.path(tape, &rhs.outputs()).obstacles {
        for value in activity.path(tape, &[obstacle.value]).values {
            if let Some(&input) = values.get(&value) {
                underived.entry(input).or_insert_with(|| obstacle.refusal.to_string());
            }
        }
    }
    underived
}
