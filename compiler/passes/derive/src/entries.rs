//! The calls that differentiate a model's `rhs`. They fault exactly where it does.

use crate::forward::forward;
use crate::jacobian;
use crate::links::Link;
use crate::nest::{Loop, displacement};
use crate::refusal::Refusal;
use crate::reverse::reverse;
use crate::rhs::Rhs;
use crate::sources::Sources;
use crate::store::Store;
use crate::sums::name_sums;
use crate::transpose::Sum;
use esmc_tape::{Call, Def, Extent, Output, Poly, Port, Rule, Tape, Type, Value, View};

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
pub(crate) struct Product {
    pub call: Call,
    pub seed: Port,
    pub result: Port,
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
pub(crate) fn add_reverse(tape: &mut Tape, rhs: &Rhs, product: Product, sources: &Sources) -> Result<(), Vec<Refusal>> {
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
