//! The calls that differentiate a model's `rhs`. They fault exactly where it does.

use crate::activity::{Activity, Refusal};
use crate::links::Link;
use crate::loops::{Loop, Store};
use crate::transpose::Sum;
use crate::{forward, jacobian, reverse};
use esmc_plan::Call;
use esmc_tape::{
    Def, Entry, Extent, Input, Output, Poly, Port, Rule, Shape, Signature, Tape, Type, Value, View, cells,
};

/// Which derivative calls to add. [`esmc_plan::derivative`] describes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    /// `jvp` and `vjp`.
    pub products: bool,
    /// `input_jvp` and `input_vjp`.
    pub inputs: bool,
    /// `jacobian_terms` and `jacobian_tables`.
    pub jacobian: bool,
}

impl Wanted {
    /// Every call.
    pub const ALL: Wanted = Wanted { products: true, inputs: true, jacobian: true };
}

/// Adds derivative calls to a model that has been through the fault pass.
///
/// A rule without a derivative refuses the model if it depends on the state or the time. If it depends on inputs
/// only, these are listed in [`Interface::underived`](esmc_tape::Interface::underived) instead.
pub fn add_entries(tape: &mut Tape, wanted: Wanted) -> Result<(), Vec<Refusal>> {
    if wanted == Wanted::default() {
        return Ok(());
    }
    let model = Model::find(tape).map_err(|refusal| vec![refusal])?;
    let length = |tape: &Tape, port: Port| tape.interface.ports[port.index()].len.clone();
    let states = length(tape, model.u);
    let rates = length(tape, model.du);
    if wanted.products {
        let blocks = model.state_blocks(tape);
        model.add_forward(tape, Call::Jvp, ["v", "jv"], [states.clone(), rates.clone()], &blocks)?;
        model.add_reverse(tape, Call::Vjp, ["w", "wj"], [rates.clone(), states], &blocks)?;
    }
    if wanted.inputs {
        let (blocks, count) = model.input_blocks(tape);
        model.add_forward(tape, Call::InputJvp, ["dp", "jp"], [count.clone(), rates.clone()], &blocks)?;
        model.add_reverse(tape, Call::InputVjp, ["w", "wp"], [rates, count], &blocks)?;
    }
    if wanted.jacobian {
        jacobian::add_entries(tape, &model)?;
    }
    Ok(())
}

/// The call `rhs(t, u) -> du`.
pub(crate) struct Model {
    pub t: Port,
    pub u: Port,
    pub du: Port,
    pub rhs: Entry,
    /// The rule of statements that belong to no equation.
    pub rule: Rule,
}

/// Part of a flat buffer of tangents or adjoints, and the values that it belongs to.
struct Block {
    shape: Shape,
    view: View,
    sources: Vec<Value>,
}

impl Model {
    fn find(tape: &mut Tape) -> Result<Model, Refusal> {
        let rule = tape.rule("derivatives", "");
        match tape.entry(Call::Rhs).map(|(signature, rhs)| (&signature.arguments[..], &signature.results[..], rhs)) {
            Some((&[t, u], &[du], rhs)) => Ok(Model { t, u, du, rhs: rhs.clone(), rule }),
            _ => {
                Err(Refusal { rule: "rhs".into(), place: String::new(), reason: "it is not `rhs(t, u) -> du`".into() })
            }
        }
    }

    pub fn outputs(&self) -> Vec<Value> {
        self.rhs.outputs.iter().map(|output| output.value).collect()
    }

    /// The values that `du` needs and whose definitions `chosen` accepts.
    pub fn given(&self, tape: &Tape, chosen: impl Fn(&Def) -> bool) -> Vec<Value> {
        let needed = tape.needed_by(self.outputs());
        tape.values().filter(|&value| needed[value.index()] && chosen(&tape[value].def)).collect()
    }

    pub fn arguments(&self, tape: &Tape, port: Port) -> Vec<Value> {
        self.given(tape, |def| matches!(def, Def::Argument(of, _) if *of == port))
    }

    /// The declared states, and then any other views of `u`.
    fn state_blocks(&self, tape: &Tape) -> Vec<Block> {
        let declared = tape.interface.states.iter().map(|state| dense(&state.offset, &state.variable.shape));
        let mut blocks: Vec<Block> = declared.collect();
        for value in self.arguments(tape, self.u) {
            let Def::Argument(_, view) = &tape[value].def else { continue };
            match blocks.iter_mut().find(|block| block.view == *view && block.shape == tape[value].shape) {
                Some(block) => block.sources.push(value),
                None => {
                    blocks.push(Block { shape: tape[value].shape.clone(), view: view.clone(), sources: vec![value] })
                }
            }
        }
        blocks
    }

    /// The inputs that have a derivative and then the time, and their cells in all.
    fn input_blocks(&self, tape: &mut Tape) -> (Vec<Block>, Poly) {
        let values = self.given(tape, |def| matches!(def, Def::Input(_)));
        let mut activity = Activity::new(tape, values.iter().copied());
        let mut underived = std::collections::BTreeMap::new();
        for (obstacle, refusal) in activity.path(tape, &self.outputs()).obstacles {
            for value in activity.path(tape, &[obstacle]).values {
                if let Def::Input(input) = tape[value].def {
                    underived.entry(input).or_insert_with(|| refusal.to_string());
                }
            }
        }
        let mut blocks = Vec::new();
        let mut count = Poly::default();
        for (index, decl) in tape.interface.inputs.iter().enumerate() {
            let input = Input::new(index);
            if !underived.contains_key(&input) {
                let sources = values.iter().copied().filter(|&value| tape[value].def == Def::Input(input)).collect();
                blocks.push(Block { sources, ..dense(&count, &decl.variable.shape) });
                count = count + cells(&decl.variable.shape);
            }
        }
        blocks.push(Block { sources: self.arguments(tape, self.t), ..dense(&count, &[]) });
        tape.interface.underived = underived.into_iter().collect();
        (blocks, count + 1.into())
    }

    /// `names` are those of the call's third argument and of its result; `lengths` those of the two buffers.
    fn add_forward(
        &self,
        tape: &mut Tape,
        call: Call,
        names: [&str; 2],
        lengths: [Poly; 2],
        blocks: &[Block],
    ) -> Outcome {
        let [seed, result] = ports(tape, &call, names, lengths);
        let mut seeds = Vec::new();
        for block in blocks {
            let tangent = tape.define(self.rule, &block.shape, Def::Argument(seed, block.view.clone()));
            seeds.extend(block.sources.iter().map(|&source| (source, tangent)));
        }
        let mut outputs = self.rhs.outputs.clone();
        for (output, tangent) in outputs.iter_mut().zip(forward(tape, &seeds, &self.outputs())?) {
            let shape = tape[output.value].shape.clone();
            output.port = result;
            output.value = tangent.unwrap_or_else(|| self.total(tape, &shape, &[]));
        }
        self.add_call(tape, call, seed, result, outputs);
        Ok(())
    }

    fn add_reverse(
        &self,
        tape: &mut Tape,
        call: Call,
        names: [&str; 2],
        lengths: [Poly; 2],
        blocks: &[Block],
    ) -> Outcome {
        let [seed, port] = ports(tape, &call, names, lengths.clone());
        let [_, length] = lengths;
        let mut seeds = Vec::new();
        for output in &self.rhs.outputs {
            let shape = tape[output.value].shape.clone();
            seeds.push((output.value, tape.define(self.rule, &shape, Def::Argument(seed, output.view.clone()))));
        }
        let sources: Vec<Value> = blocks.iter().flat_map(|block| block.sources.iter().copied()).collect();
        let mut adjoints = reverse(tape, &seeds, &sources)?.into_iter();
        let mut outputs = Vec::new();
        for block in blocks {
            let own: Vec<Value> = adjoints.by_ref().take(block.sources.len()).flatten().collect();
            outputs.push(Output { value: self.total(tape, &block.shape, &own), port, view: block.view.clone() });
        }
        if !is_tiling(blocks, &length) {
            outputs = vec![self.overlay(tape, port, &length, &outputs)?];
        }
        self.add_call(tape, call, seed, port, outputs);
        Ok(())
    }

    /// The sum of some values of one shape.
    fn total(&self, tape: &mut Tape, shape: &[Extent], values: &[Value]) -> Value {
        if let [only] = *values {
            return only;
        }
        let axes = tape.axes(shape);
        let mut sum = Sum::new(self.rule, shape);
        values.iter().for_each(|&value| sum.add_total(tape.read(value, &axes)));
        let body = sum.finish(tape).unwrap_or_else(|| tape.float(0.0));
        tape.define(self.rule, shape, Def::Map(body))
    }

    /// One output for a whole buffer, from views that overlap or leave gaps.
    fn overlay(&self, tape: &mut Tape, port: Port, length: &Poly, parts: &[Output]) -> Result<Output, Vec<Refusal>> {
        let zero = tape.int(0);
        let end = tape.poly(length);
        let always = tape.bool(true);
        let reason = "its views of the state overlap, and the state's length is given at run time";
        let extent = Loop::new(tape, 0, zero, end).extent(tape);
        let shape = [extent.ok_or_else(|| vec![Refusal::new(tape, self.rule, reason)])?];
        let mut sum = Sum::new(self.rule, &shape);
        let mut store = Store::default();
        for &Output { value: source, ref view, .. } in parts {
            let part = tape[source].shape.clone();
            let loops = Loop::axes(tape, &part);
            let row = tape.axes(&part);
            let place = jacobian::displacement(tape, view, &row);
            let offset = tape.poly(&view.offset);
            let column = [tape.affine(&[(place, 1), (offset, 1)], 0)][..].into();
            let weight = tape.read(source, &row);
            let [filter, gate, region] = [always; 3];
            let link =
                Link { rank: loops.len(), loops, filter, row, source, column, weight, gate, region, steep: false };
            sum.add_link(tape, &mut store, &link);
        }
        let body = sum.finish(tape).unwrap_or_else(|| tape.float(0.0));
        Ok(Output { value: tape.define(self.rule, &shape, Def::Map(body)), port, view: View::dense(0.into(), &shape) })
    }

    /// Adds `call(t, u, argument) -> result`.
    pub fn add_call(&self, tape: &mut Tape, call: Call, argument: Port, result: Port, outputs: Vec<Output>) {
        let signature = Signature { call, arguments: vec![self.t, self.u, argument], results: vec![result] };
        tape.add_entry(signature, Entry { outputs, ..self.rhs.clone() });
    }
}

type Outcome = Result<(), Vec<Refusal>>;

fn dense(offset: &Poly, shape: &[Extent]) -> Block {
    Block { shape: shape.into(), view: View::dense(offset.clone(), shape), sources: Vec::new() }
}

/// Whether the blocks follow one another and fill a buffer.
fn is_tiling(blocks: &[Block], length: &Poly) -> bool {
    let follow = |end: Poly, block: &Block| {
        (block.view == View::dense(end.clone(), &block.shape)).then(|| end + cells(&block.shape))
    };
    blocks.iter().try_fold(Poly::default(), follow).as_ref() == Some(length)
}

fn ports(tape: &mut Tape, call: &Call, [argument, result]: [&str; 2], [first, second]: [Poly; 2]) -> [Port; 2] {
    // Both reverse calls take `w`.
    let shared = tape.entry(Call::Vjp).filter(|_| *call == Call::InputVjp).map(|(signature, _)| signature.arguments[2]);
    [shared.unwrap_or_else(|| tape.port(argument, Type::F64, first)), tape.port(result, Type::F64, second)]
}
