//! Translates one call: its flat arguments, its statements and its flat results.

use crate::scope::Emitter;
use crate::tensor::{Tensor, list, literal, shape_of, types};
use crate::writer::Writer;
use esmc_tape::{
    Cadence, Def, Entry, Extent, Input, Interface, NO_FAULT, Port, Signature, Tape, Type, Value, View, cells,
};

/// The inputs of one cadence, which a function takes as one flat tensor.
pub(crate) struct InputGroup {
    pub name: &'static str,
    /// Each with its offset.
    pub inputs: Vec<(Input, i64)>,
    pub len: i64,
}

impl InputGroup {
    /// The parameters and the forcing.
    pub fn both(interface: &Interface) -> [InputGroup; 2] {
        [("p", Cadence::Const), ("forcing", Cadence::Segment)].map(|(name, cadence)| {
            let mut group = InputGroup { name, inputs: Vec::new(), len: 0 };
            for (number, input) in interface.inputs.iter().enumerate().filter(|(_, input)| input.cadence == cadence) {
                group.inputs.push((Input::new(number), group.len));
                group.len += cells(&input.variable.shape).constant();
            }
            group
        })
    }

    /// Whether functions take it: the parameters always, the forcing if there is any.
    fn is_taken(&self) -> bool {
        self.name == "p" || !self.inputs.is_empty()
    }

    fn tensor(&self) -> Tensor {
        Tensor { name: self.name.to_owned(), ty: Type::F64, shape: vec![self.len] }
    }
}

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
        let (mut writer, parameters) = (Writer::new(), self.parameters.clone());
        let results: Vec<_> = self.results.iter().map(|result| writer.fresh(result.ty, &result.shape)).collect();
        let signature = format!("({}) -> ({})", types(&parameters), types(&results));
        writer.line(&format!("{} = call @{name}({}) : {signature}", list(&results), list(&parameters)));
        Function::finish(writer, parameters, results)
    }

    /// `() -> (p[, forcing])`: the default of each input, and NaN for one that has none.
    pub fn defaults(interface: &Interface) -> Function {
        let (mut writer, mut results) = (Writer::new(), Vec::new());
        for group in InputGroup::both(interface).iter().filter(|group| group.is_taken()) {
            let (mut parts, mut listed) = (Vec::new(), Vec::new());
            let flush = |writer: &mut Writer, listed: &mut Vec<f64>| {
                let shape = [listed.len() as i64];
                (!listed.is_empty())
                    .then(|| writer.table(listed.drain(..).map(|x| literal(Type::F64, x)), Type::F64, &shape))
            };
            for input in group.inputs.iter().map(|(input, _)| &interface.inputs[input.index()]) {
                match (input.default.as_deref().unwrap_or(&[f64::NAN]), cells(&input.variable.shape).constant()) {
                    (&[value], len) if len != 1 => {
                        parts.extend(flush(&mut writer, &mut listed));
                        parts.push(writer.filled(value, Type::F64, &[len]));
                    }
                    (values, _) => listed.extend(values),
                }
            }
            parts.extend(flush(&mut writer, &mut listed));
            results.push(writer.join(&parts, Type::F64));
        }
        Function::finish(writer, Vec::new(), results)
    }

    /// `(u, p, t, forcing, the call's other arguments) -> (its results, status)`, less those that it lacks.
    pub fn of_call(tape: &Tape, signature: &Signature, entry: &Entry) -> Function {
        let (mut emitter, groups) = (Emitter::new(tape), InputGroup::both(&tape.interface));
        let needed = tape.needed_by(entry.roots());
        let mut rule = None;
        for value in tape.values().filter(|value| needed[value.index()]) {
            if rule.replace(tape[value].rule) != Some(tape[value].rule) && !tape[value].def.is_given() {
                emitter.writer.line(&format!("// {}", tape.rules[tape[value].rule.index()].name.escape_debug()));
            }
            let tensor = emitter.value(value, &groups);
            emitter.values.insert(value, tensor);
        }
        let mut results: Vec<_> = signature.results.iter().map(|&port| emitter.result(port, entry)).collect();
        results.extend(entry.status.map(|status| emitter.status(status)));
        let arguments = signature.arguments.iter().map(|&port| port_tensor(tape, port));
        let mut parameters: Vec<_> =
            groups.iter().filter(|group| group.is_taken()).map(InputGroup::tensor).chain(arguments).collect();
        parameters
            .sort_by_key(|tensor| ["u", "p", "t", "forcing"].iter().position(|&name| name == tensor.name).unwrap_or(4));
        Function::finish(emitter.writer, parameters, results)
    }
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
    fn value(&mut self, value: Value, groups: &[InputGroup]) -> Tensor {
        let (tape, statement) = (self.tape, &self.tape[value]);
        match statement.def {
            _ if cells(&statement.shape).constant() == 0 => {
                self.writer.filled(0.0, statement.ty, &shape_of(&statement.shape))
            }
            Def::Argument(port, ref view) => self.part(&port_tensor(tape, port), view, &statement.shape),
            Def::Input(input) => {
                let find =
                    |group: &InputGroup| Some((group.tensor(), group.inputs.iter().find(|(own, _)| *own == input)?.1));
                let (buffer, offset) = groups.iter().find_map(find).expect("an input is a parameter or a forcing");
                self.part(&buffer, &View::dense(offset.into(), &statement.shape), &statement.shape)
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
        let (tape, whole) = (self.tape, port_tensor(self.tape, port));
        let outputs =
            entry.outputs.iter().filter(|output| output.port == port && self.values[&output.value].cells() > 0);
        let (mut blocks, strided): (Vec<_>, Vec<_>) =
            outputs.partition(|output| is_block(&output.view, &tape[output.value].shape));
        blocks.sort_by_key(|output| output.view.offset.constant());
        let (mut parts, mut filled) = (Vec::new(), 0);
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
        let (writer, status) = (&mut self.writer, &self.values[&status]);
        let (none, shifted) = (writer.int(NO_FAULT, &[]), writer.with_int("add", status, 1));
        let faulted = writer.compare("NE", status, &none);
        writer.or_else(&faulted, &shifted, 0.0)
    }
}
