//! The calls that differentiate a model's `rhs`. They fault exactly where it does.

use crate::activity::Activity;
use crate::forward::forward;
use crate::jacobian;
use crate::links::Link;
use crate::nest::{Loop, displacement};
use crate::refusal::Refusal;
use crate::reverse::reverse;
use crate::rhs::Rhs;
use crate::store::Store;
use crate::sums::name_sums;
use crate::transpose::Sum;
use esmc_tape::{Call, Def, Extent, Input, Node, Output, Poly, Port, Rule, Shape, Tape, Type, Value, View, cells};
use std::collections::BTreeMap;

/// Which derivative calls to add. [`esmc_plan::derivative`] describes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    /// `jvp` and `vjp`.
    pub products: bool,
    /// `input_jvp` and `input_vjp`.
    pub inputs: bool,
    /// `jacobian_terms` and `jacobian_tables`.
    pub jacobian: bool,
    /// Whether those leave a wide sum that many cells read an intermediate, as a linear solver wants it. The Jacobian
    /// itself then takes longer to assemble.
    pub bordered: bool,
}

impl Wanted {
    /// Every call.
    pub const ALL: Wanted = Wanted { products: true, inputs: true, jacobian: true, bordered: false };
}

/// Adds derivative calls to a model.
///
/// The tape must have been through [`faults`](esmc_tape::passes::faults), whose status the new calls share, and not yet
/// through [`expand`](esmc_tape::passes::expand).
///
/// A rule without a derivative refuses the model if it depends on the state or the time. If it depends on inputs
/// only, these are listed in [`Interface::underived`](esmc_tape::Interface::underived) instead.
pub fn add_entries(tape: &mut Tape, wanted: Wanted) -> Result<(), Vec<Refusal>> {
    if wanted == Wanted::default() {
        return Ok(());
    }
    if let Some(named) = name_sums(tape, wanted.bordered) {
        *tape = named;
    }
    let rhs = Rhs::find(tape).map_err(|refusal| vec![refusal])?;
    let rates = tape.interface.ports[rhs.du.index()].len.clone();
    let port = |tape: &mut Tape, name: &str, len: &Poly| tape.port(name, Type::F64, len.clone());
    // Both reverse calls take `w`.
    let mut shared_w = None;
    if wanted.products {
        let states = Sources::states(tape, &rhs);
        let jvp = Product { call: Call::Jvp, seed: port(tape, "v", &states.len), result: port(tape, "jv", &rates) };
        add_forward(tape, &rhs, jvp, &states)?;
        let vjp = Product { call: Call::Vjp, seed: port(tape, "w", &rates), result: port(tape, "wj", &states.len) };
        shared_w = Some(vjp.seed);
        add_reverse(tape, &rhs, vjp, &states)?;
    }
    if wanted.inputs {
        let inputs = Sources::inputs_and_time(tape, &rhs);
        let jvp =
            Product { call: Call::InputJvp, seed: port(tape, "dp", &inputs.len), result: port(tape, "jp", &rates) };
        add_forward(tape, &rhs, jvp, &inputs)?;
        let seed = shared_w.unwrap_or_else(|| port(tape, "w", &rates));
        let vjp = Product { call: Call::InputVjp, seed, result: port(tape, "wp", &inputs.len) };
        add_reverse(tape, &rhs, vjp, &inputs)?;
    }
    if wanted.jacobian {
        jacobian::add_entries(tape, &rhs, wanted.bordered)?;
    }
    Ok(())
}

/// The call `call(t, u, seed) -> result`: a product of a derivative and a vector.
struct Product {
    call: Call,
    seed: Port,
    result: Port,
}

/// What a derivative is taken with respect to, as a flat buffer of tangents or adjoints.
struct Sources {
    blocks: Vec<Block>,
    len: Poly,
}

/// Part of that buffer, and the values that it belongs to.
struct Block {
    shape: Shape,
    view: View,
    values: Vec<Value>,
}

impl Block {
    fn dense(offset: &Poly, shape: &[Extent], values: Vec<Value>) -> Block {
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
    fn states(tape: &Tape, rhs: &Rhs) -> Sources {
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
    fn inputs_and_time(tape: &mut Tape, rhs: &Rhs) -> Sources {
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
    fn fill_buffer(&self) -> bool {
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
fn input_values(tape: &Tape, rhs: &Rhs) -> BTreeMap<Value, Input> {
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

/// The seed is laid out as the sources are, and the result as `du` is.
fn add_forward(tape: &mut Tape, rhs: &Rhs, product: Product, sources: &Sources) -> Result<(), Vec<Refusal>> {
    let mut seeds = Vec::new();
    for block in &sources.blocks {
        let tangent = tape.define(rhs.rule, &block.shape, Def::Argument(product.seed, block.view.clone()));
        seeds.extend(block.values.iter().map(|&source| (source, tangent)));
    }
    let mut outputs = rhs.entry.outputs.clone();
    for (output, tangent) in outputs.iter_mut().zip(forward(tape, &seeds, &rhs.outputs())?) {
        let shape = tape[output.value].shape.clone();
        output.port = product.result;
        output.value = tangent.unwrap_or_else(|| total(tape, rhs.rule, &shape, &[]));
    }
    rhs.add_call(tape, product.call, product.seed, product.result, outputs);
    Ok(())
}

/// The seed is laid out as `du` is, and the result as the sources are.
fn add_reverse(tape: &mut Tape, rhs: &Rhs, product: Product, sources: &Sources) -> Result<(), Vec<Refusal>> {
    let mut seeds = Vec::new();
    for output in &rhs.entry.outputs {
        let shape = tape[output.value].shape.clone();
        seeds.push((output.value, tape.define(rhs.rule, &shape, Def::Argument(product.seed, output.view.clone()))));
    }
    let values: Vec<Value> = sources.blocks.iter().flat_map(|block| block.values.iter().copied()).collect();
    let mut adjoints = reverse(tape, &seeds, &values)?.into_iter();
    let mut outputs = Vec::new();
    for block in &sources.blocks {
        let own: Vec<Value> = adjoints.by_ref().take(block.values.len()).flatten().collect();
        let value = total(tape, rhs.rule, &block.shape, &own);
        outputs.push(Output { value, port: product.result, view: block.view.clone() });
    }
    if !sources.fill_buffer() {
        outputs = vec![overlay(tape, rhs.rule, product.result, &outputs).map_err(|refusal| vec![refusal])?];
    }
    rhs.add_call(tape, product.call, product.seed, product.result, outputs);
    Ok(())
}

/// The sum of some values of one shape.
fn total(tape: &mut Tape, rule: Rule, shape: &[Extent], values: &[Value]) -> Value {
    if let [only] = *values {
        return only;
    }
    let axes = tape.axes(shape);
    let mut sum = Sum::new(rule, shape);
    values.iter().for_each(|&value| sum.add_total(tape.read(value, &axes)));
    let body = sum.finish(tape).unwrap_or_else(|| tape.float(0.0));
    tape.define(rule, shape, Def::Map(body))
}

/// One output for a whole port, from views of it that overlap or leave gaps. Each view is a read of the port, so their
/// sum is that of links.
fn overlay(tape: &mut Tape, rule: Rule, port: Port, parts: &[Output]) -> Result<Output, Refusal> {
    let zero = tape.int(0);
    let end = tape.poly(&tape.interface.ports[port.index()].len.clone());
    let always = tape.bool(true);
    let Some(extent) = Loop::new(tape, 0, zero, end).extent(tape) else {
        let reason = "its views of the state overlap, and the state's length is given at run time";
        return Err(Refusal::new(tape, rule, reason));
    };
    let shape = [extent];
    let mut sum = Sum::new(rule, &shape);
    let mut store = Store::default();
    for part in parts {
        let part_shape = tape[part.value].shape.clone();
        let loops = Loop::axes(tape, &part_shape);
        let row = tape.axes(&part_shape);
        let within_view = displacement(tape, &part.view, &row);
        let offset = tape.poly(&part.view.offset);
        let link = Link {
            rank: loops.len(),
            loops,
            filter: always,
            source: part.value,
            column: [tape.affine(&[(within_view, 1), (offset, 1)], 0)][..].into(),
            weight: tape.read(part.value, &row),
            row,
            gate: always,
            region: always,
            steep: false,
        };
        sum.add_link(tape, &mut store, &link);
    }
    let body = sum.finish(tape).unwrap_or_else(|| tape.float(0.0));
    Ok(Output { value: tape.define(rule, &shape, Def::Map(body)), port, view: View::dense(0.into(), &shape) })
}
