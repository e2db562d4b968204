//! Translates one call: its flat arguments, its statements and its flat results.

use crate::inputs::Inputs;
use crate::scope::Emitter;
use crate::tables::Tables;
use crate::tensor::{Tensor, list, shape_of, types};
use crate::writer::Writer;
use esmc_tape::{Def, Entry, Extent, Interface, NO_FAULT, Port, Signature, Tape, Value, View, cells};

/// A function whose body has been written.
pub(crate) struct Function {
    parameters: Vec<Tensor>,
    results: Vec<Tensor>,
    body: String,
}

impl Function {
    fn finish(mut writer: Writer, parameters: Vec<Tensor>, results: Vec<Tensor>) -> Function {
        Function { body: writer.close("return", &results), parameters, results }
    }

    pub fn text(&self, name: &str) -> String {
        let parameters = list(self.parameters.iter().map(|tensor| format!("{tensor}: {}", tensor.type_text())));
        format!("  func.func public @{name}({parameters}) -> ({}) {{\n{}}}\n", types(&self.results), self.body)
    }

    /// A function that only calls this one, which is called `name`.
    pub fn alias(&self, name: &str) -> Function {
        let mut writer = Writer::new();
        let parameters = self.parameters.clone();
        let results: Vec<_> = self.results.iter().map(|result| writer.fresh(result.ty, &result.shape)).collect();
        let signature = format!("({}) -> ({})", types(&parameters), types(&results));
        writer.line(&format!("{} = call @{name}({}) : {signature}", list(&results), list(&parameters)));
        Function::finish(writer, parameters, results)
    }

    /// `(p[, forcing]) -> (each table)`.
    pub fn of_tables(tape: &Tape, tables: &Tables) -> Function {
        let inputs = Inputs::of(&tape.interface);
        let mut emitter = Emitter::new(tape);
        emitter.write_values(&tape.needed_by(tables.values.iter().copied()), &inputs);
        let results = tables.values.iter().map(|value| emitter.values[value].clone()).collect();
        let groups = [&inputs.parameters].into_iter().chain(inputs.forcing_if_any());
        Function::finish(emitter.writer, groups.map(|group| group.tensor.clone()).collect(), results)
    }

    /// `() -> (p[, forcing])`: the default of each input, and NaN for one that has none.
    pub fn defaults(interface: &Interface) -> Function {
        let inputs = Inputs::of(interface);
        let mut writer = Writer::new();
        let mut results = vec![inputs.parameters.defaults(interface, &mut writer)];
        results.extend(inputs.forcing_if_any().map(|forcing| forcing.defaults(interface, &mut writer)));
        Function::finish(writer, Vec::new(), results)
    }

    /// `(u, p, t, forcing, the call's other arguments, the tables) -> (its results, status)`, less those that it lacks.
    pub fn of_call(tape: &Tape, signature: &Signature, entry: &Entry, tables: &Tables) -> Function {
        let inputs = Inputs::of(&tape.interface);
        let mut emitter = Emitter::new(tape);
        let given = tables.tensors(tape);
        emitter.values.extend(tables.values.iter().copied().zip(given.iter().cloned()));
        emitter.write_values(&tables.still_needed_by(tape, entry.roots()), &inputs);
        let mut results: Vec<_> = signature.results.iter().map(|&port| emitter.result(port, entry)).collect();
        results.extend(entry.status.map(|status| emitter.status(status)));
        Function::finish(emitter.writer, [parameters(tape, signature, &inputs), given].concat(), results)
    }
}

/// What a call takes, in the order that is usual for the right-hand side of a differential equation.
fn parameters(tape: &Tape, signature: &Signature, inputs: &Inputs) -> Vec<Tensor> {
    let state = tape.interface.state_port();
    let time = tape.interface.time_port();
    let if_taken = |port: Option<Port>| port.filter(|port| signature.arguments.contains(port));
    let others = signature.arguments.iter().filter(|&&port| Some(port) != state && Some(port) != time);

    let mut parameters = Vec::new();
    parameters.extend(if_taken(state).map(|port| port_tensor(tape, port)));
    parameters.push(inputs.parameters.tensor.clone());
    parameters.extend(if_taken(time).map(|port| port_tensor(tape, port)));
    parameters.extend(inputs.forcing_if_any().map(|forcing| forcing.tensor.clone()));
    parameters.extend(others.map(|&port| port_tensor(tape, port)));
    parameters
}

fn port_tensor(tape: &Tape, port: Port) -> Tensor {
    let is_time = tape.interface.time_port() == Some(port);
    let port = &tape.interface.ports[port.index()];
    let shape = if is_time { Vec::new() } else { vec![port.len.constant()] };
    Tensor { name: port.name.clone(), ty: port.ty, shape }
}

/// Whether the cells of a box follow one another in a buffer.
fn is_block(view: &View, shape: &[Extent]) -> bool {
    (0..shape.len()).all(|axis| shape[axis].max == 1 || view.strides[axis] == cells(&shape[..axis]))
}

impl Emitter<'_> {
    /// Writes every value that is needed, with the name of each rule as a comment before its first.
    fn write_values(&mut self, needed: &[bool], inputs: &Inputs) {
        let tape = self.tape;
        let mut last_rule = None;
        for value in tape.values().filter(|value| needed[value.index()]) {
            let rule = tape[value].rule;
            if last_rule != Some(rule) && !tape[value].def.is_given() {
                self.writer.line(&format!("// {}", tape.rules[rule.index()].name.escape_debug()));
            }
            last_rule = Some(rule);
            let tensor = self.value(value, inputs);
            self.values.insert(value, tensor);
        }
    }

    fn value(&mut self, value: Value, inputs: &Inputs) -> Tensor {
        let tape = self.tape;
        let statement = &self.tape[value];
        match statement.def {
            _ if cells(&statement.shape).constant() == 0 => {
                self.writer.filled(0.0, statement.ty, &shape_of(&statement.shape))
            }
            Def::Argument(port, ref view) => self.part(&port_tensor(tape, port), view, &statement.shape),
            Def::Input(input) => {
                let (buffer, offset) = inputs.find(input);
                self.part(buffer, &View::dense(offset.into(), &statement.shape), &statement.shape)
            }
            _ => self.statement(statement),
        }
    }

    fn positions(&mut self, view: &View, shape: &[Extent]) -> Tensor {
        let strides: Vec<_> = view.strides.iter().rev().map(|stride| stride.constant()).collect();
        self.writer.positions(view.offset.constant(), &strides, &shape_of(shape))
    }

    fn part(&mut self, buffer: &Tensor, view: &View, shape: &[Extent]) -> Tensor {
        if buffer.shape.is_empty() {
            return self.writer.broadcast(buffer, &[], &shape_of(shape));
        }
        if !is_block(view, shape) {
            let positions = self.positions(view, shape);
            return self.writer.take(buffer, &positions);
        }
        let block = self.writer.slice(buffer, 0, view.offset.constant(), 1, cells(shape).constant());
        self.writer.reshape(&block, &shape_of(shape))
    }

    /// The outputs that are blocks, in order, with the others scattered into the gaps.
    fn result(&mut self, port: Port, entry: &Entry) -> Tensor {
        let tape = self.tape;
        let whole = port_tensor(self.tape, port);
        let outputs =
            entry.outputs.iter().filter(|output| output.port == port && self.values[&output.value].cells() > 0);
        let (mut blocks, strided): (Vec<_>, Vec<_>) =
            outputs.partition(|output| is_block(&output.view, &tape[output.value].shape));
        blocks.sort_by_key(|output| output.view.offset.constant());
        let mut parts = Vec::new();
        let mut filled = 0;
        for block in blocks.iter().map(Some).chain([None]) {
            let start = block.map_or(whole.cells(), |block| block.view.offset.constant());
            if start > filled {
                parts.push(self.writer.filled(0.0, whole.ty, &[start - filled]));
            }
            let cells = block.map(|block| self.values[&block.value].clone());
            filled = start + cells.as_ref().map_or(0, Tensor::cells);
            parts.extend(cells);
        }
        let joined = self.writer.join(&parts, whole.ty);
        strided.iter().fold(joined, |result, output| {
            let positions = self.positions(&output.view, &tape[output.value].shape);
            self.writer.scatter(&result, &positions, &self.values[&output.value], None)
        })
    }

    /// 0 for no fault, else one more than the tape's status.
    fn status(&mut self, status: Value) -> Tensor {
        let writer = &mut self.writer;
        let status = &self.values[&status];
        let none = writer.int(NO_FAULT, &[]);
        let shifted = writer.with_int("add", status, 1);
        let faulted = writer.compare("NE", status, &none);
        writer.or_else(&faulted, &shifted, 0.0)
    }
}
