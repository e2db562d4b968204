//! The gradient of a weighted sum of any of a model's values, as a call. A run's adjoint is made of these.

use crate::entries::{Product, add_reverse};
use crate::refusal::Refusal;
use crate::rhs::Rhs;
use crate::sources::{Block, Sources, input_values};
use crate::sums::name_sums;
use esmc_tape::{Call, Entry, Input, Output, Tape, Type, Value, View, cells};
use std::collections::BTreeMap;
use std::ops::Range;

/// What a pullback is taken with respect to.
#[derive(Clone, Copy)]
pub struct Wrt<'a> {
    /// Whether the state is.
    pub states: bool,
    /// The inputs that are, in order.
    pub inputs: &'a [Input],
    /// Whether the time is.
    pub time: bool,
}

/// The call `(t, u, weights) -> gradient`, and what lies where in its result.
#[derive(Clone, Debug)]
pub struct Pullback {
    /// Its position among the entries is found by this name. There is none if the result would be empty.
    pub call: Call,
    /// The number of weights.
    pub weights: usize,
    /// The length of the state's part, which comes first.
    pub states: usize,
    /// The part of each input that the values depend on.
    pub inputs: Vec<(Input, Range<usize>)>,
    /// The place of the time.
    pub time: Option<usize>,
    /// The length of the result.
    pub len: usize,
}

/// The tape in the form that is cheapest to take pullbacks of. No bit changes.
pub fn with_sums_named(tape: Tape) -> Tape {
    name_sums(&tape, false).unwrap_or(tape)
}

/// Places for the weights of some values, one after another.
pub fn in_a_row(tape: &Tape, values: impl IntoIterator<Item = Value>) -> Vec<(Value, View)> {
    let mut len = 0;
    let place = |value: Value| {
        let shape = &tape[value].shape;
        let view = View::dense(len.into(), shape);
        len += cells(shape).constant();
        (value, view)
    };
    values.into_iter().map(place).collect()
}

/// Adds the pullback of some values, each with the place of its weights, to a whole model's tape.
///
/// The tape must have been through the fault pass, and must go through it again.
pub fn add_pullback(tape: &mut Tape, call: Call, values: &[(Value, View)], wrt: Wrt) -> Result<Pullback, Vec<Refusal>> {
    let weights: i64 = values.iter().map(|(value, _)| cells(&tape[*value].shape).constant()).sum();
    let seed = tape.port("weights", Type::F64, weights.into());
    let outputs = values.iter().map(|(value, view)| Output { value: *value, port: seed, view: view.clone() }).collect();
    let entry = Entry { outputs, hot: true, ..Entry::default() };
    let rhs = Rhs { entry, ..Rhs::find(tape).map_err(|refusal| vec![refusal])? };

    let mut sources = if wrt.states { Sources::states(tape, &rhs) } else { Sources { blocks: vec![], len: 0.into() } };
    let states = sources.len.constant() as usize;
    let mut len = states;
    let mut of_inputs = BTreeMap::<Input, Vec<Value>>::new();
    for (value, input) in input_values(tape, &rhs) {
        if wrt.inputs.binary_search(&input).is_ok() {
            of_inputs.entry(input).or_default().push(value);
        }
    }
    let mut inputs = Vec::new();
    for (input, values) in of_inputs {
        let variable = &tape.interface.inputs[input.index()].variable;
        sources.blocks.push(Block::dense(&(len as i64).into(), &variable.shape, values));
        inputs.push((input, len..len + variable.count(&[])));
        len += variable.count(&[]);
    }
    let time = wrt.time.then_some(len);
    if wrt.time {
        sources.blocks.push(Block::dense(&(len as i64).into(), &[], rhs.arguments(tape, rhs.t)));
        len += 1;
    }

    sources.len = (len as i64).into();
    if len > 0 {
        let result = tape.port("gradient", Type::F64, sources.len.clone());
        add_reverse(tape, &rhs, Product { call: call.clone(), seed, result }, &sources)?;
    }
    Ok(Pullback { call, weights: weights as usize, states, inputs, time, len })
}
