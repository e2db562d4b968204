//! Repeats the derivative calls of one cell over all cells.
//!
//! They are derived for one cell and then repeated, not the other way round. So each cell has the bits and the pattern
//! that it has alone, and one cell's tables of rows and columns serve them all.

use crate::repeat::{Repeater, cell_axis};
use esmc_source::Diagnostic;
use esmc_tape::{
    BinaryOp, Call, Copier, Def, Entry, Expr, Extent, Fold, FoldOp, Input, Interface, Node, Output, Poly, Port,
    Rewrite, Rule, Signature, Tape, Value, View, cells, deep, passes,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// How a port of one cell's call becomes that of all cells.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// It stays as it is.
    Shared,
    /// Each element becomes a run of one for each cell.
    Repeated,
    /// As `Repeated` if anything in it differs among the cells, else as `Shared`.
    AsNeeded,
    /// Each input's block is as the input is, and the time's is shared.
    Gradient,
}

/// The layouts of a derivative call's last argument and then of its results; none for any other call.
fn layouts(call: &Call) -> Option<&'static [Layout]> {
    use Layout::*;
    Some(match call {
        Call::Jvp | Call::Vjp => &[Repeated, Repeated],
        Call::InputJvp => &[Gradient, Repeated],
        Call::InputVjp => &[Repeated, Gradient],
        Call::JacobianTerms => &[Shared, Repeated],
        Call::JacobianTables => &[Shared, Repeated, Shared, Shared, AsNeeded],
        _ => return None,
    })
}

/// Gives a tape over cells the derivative calls of `one_cell`, with the status of its own `rhs`.
///
/// Both tapes have been through the fault pass. `is_per_cell` is as in [`OneCell`](crate::OneCell).
pub fn repeat_derivatives(all_cells: Tape, one_cell: &Tape, is_per_cell: &[bool]) -> Result<Tape, Diagnostic> {
    let gradient = Gradient::new(&one_cell.interface, is_per_cell);
    let first_value = all_cells.values().len();
    let first_call = all_cells.entries.len();
    let Imported { tape, layouts, per_cell_arguments } = import(all_cells, one_cell, &gradient);
    let values = tape.values().skip(first_value);
    let repeater = Repeater::new(tape, &one_cell.interface, is_per_cell);
    let mut calls = Calls { repeater, layouts, gradient };
    for value in values {
        if per_cell_arguments.contains(&value) {
            calls.repeat_argument(value);
        } else if !matches!(calls.repeater.tape[value].def, Def::Argument(..)) {
            calls.repeater.statement(value)?;
        }
    }
    for call in first_call..calls.repeater.tape.entries.len() {
        calls.repeat_outputs(call);
    }
    calls.resize_ports();
    let mut tape = calls.repeater.tape;
    tape.interface.underived = one_cell.interface.underived.clone();
    tape.blank_dead_statements();
    Ok(tape)
}

/// A tape over cells, to which the derivative calls of one cell have been appended as they are.
struct Imported {
    tape: Tape,
    /// For each port of those calls.
    layouts: FxHashMap<Port, Layout>,
    /// The arguments that are yet to be repeated. The shared ones are in their places.
    per_cell_arguments: FxHashSet<Value>,
}

fn import(mut tape: Tape, one_cell: &Tape, gradient: &Gradient) -> Imported {
    let calls = one_cell.interface.entries.iter().zip(&one_cell.entries);
    let calls: Vec<_> =
        calls.filter_map(|(signature, entry)| Some((signature, entry, layouts(&signature.call)?))).collect();

    // The time and the state have the same ports in both tapes.
    let (rhs, rhs_entry) = tape.entry(Call::Rhs).expect("a tape over cells has a right-hand side");
    let rhs_status = rhs_entry.status;
    let mut ports: FxHashMap<Port, Port> = rhs.arguments.iter().map(|&port| (port, port)).collect();
    let mut layouts: FxHashMap<_, _> = rhs.arguments.iter().copied().zip([Layout::Shared, Layout::Repeated]).collect();
    for &(signature, _, own_layouts) in &calls {
        for (&old, &layout) in signature.arguments.last().into_iter().chain(&signature.results).zip(own_layouts) {
            let decl = &one_cell.interface.ports[old.index()];
            let new = *ports.entry(old).or_insert_with(|| tape.port(&decl.name, decl.ty, decl.len.clone()));
            layouts.insert(new, layout);
        }
    }

    let mut copier = Copier::new(one_cell);
    copier.to = tape;
    let needed = one_cell.needed_by(calls.iter().flat_map(|(_, entry, _)| &entry.outputs).map(|output| output.value));
    let mut rules = FxHashMap::default();
    let mut per_cell_arguments = FxHashSet::default();
    for old in one_cell.values().filter(|value| needed[value.index()]) {
        let statement = &one_cell[old];
        let mut def = copier.def(&statement.def);
        let mut is_per_cell = false;
        if let Def::Argument(port, view) = &mut def {
            *port = ports[port];
            is_per_cell = layouts[port] == Layout::Repeated;
            if layouts[port] == Layout::Gradient {
                let block = gradient.block(view, &statement.shape);
                is_per_cell = block.is_per_cell;
                if !is_per_cell {
                    view.offset = block.offset.clone();
                }
            }
        }
        let rule =
            *rules.entry(statement.rule).or_insert_with(|| import_rule(&mut copier.to, one_cell, statement.rule));
        let new = copier.to.define(rule, &statement.shape, def);
        copier.bind(old, new);
        per_cell_arguments.extend(is_per_cell.then_some(new));
    }

    for (signature, entry, _) in calls {
        let output =
            |old: &Output| Output { value: copier.value(old.value), port: ports[&old.port], view: old.view.clone() };
        let outputs = entry.outputs.iter().map(output).collect();
        let status = match signature.call {
            Call::JacobianTables => entry.status.map(|status| import_failure(&mut copier.to, one_cell, status)),
            _ => rhs_status,
        };
        let [arguments, results] =
            [&signature.arguments, &signature.results].map(|list| list.iter().map(|port| ports[port]).collect());
        let signature = Signature { call: signature.call.clone(), arguments, results };
        copier.to.add_entry(signature, Entry { outputs, status, watched: Vec::new(), hot: entry.hot });
    }
    Imported { tape: copier.to, layouts, per_cell_arguments }
}

/// The model's own rules are at the same places in both tapes, but not those that passes have added.
fn import_rule(tape: &mut Tape, one_cell: &Tape, rule: Rule) -> Rule {
    let decl = &one_cell.rules[rule.index()];
    if tape.rules.get(rule.index()) == Some(decl) { rule } else { tape.rule(&decl.name, &decl.place) }
}

/// The tables have a status only if one cell's Jacobian is too large. It is then that of the last site.
fn import_failure(tape: &mut Tape, one_cell: &Tape, status: Value) -> Value {
    let site = one_cell.interface.faults.last().expect("a status has a site").clone();
    let site = passes::declare_site(tape, site);
    let key = tape.int(tape.interface.faults[site].first);
    let rule = import_rule(tape, one_cell, one_cell[status].rule);
    tape.define(rule, &[], Def::Map(key))
}

/// Where the blocks of `dp` and `wp` go.
struct Gradient {
    /// By the offset and the length that they have for one cell.
    blocks: FxHashMap<(Poly, Poly), Block>,
    len: Poly,
}

struct Block {
    offset: Poly,
    is_per_cell: bool,
}

impl Gradient {
    fn new(one_cell: &Interface, is_per_cell: &[bool]) -> Gradient {
        let is_derived = |&at: &usize| one_cell.underived.iter().all(|(input, _)| *input != Input::new(at));
        let inputs = (0..one_cell.inputs.len()).filter(is_derived);
        let inputs = inputs.map(|at| (cells(&one_cell.inputs[at].variable.shape), is_per_cell[at]));
        let time = (Poly::from(1), false);

        let mut gradient = Gradient { blocks: FxHashMap::default(), len: Poly::default() };
        let mut offset_alone = Poly::default();
        for (len, is_per_cell) in inputs.chain([time]) {
            let block = Block { offset: gradient.len.clone(), is_per_cell };
            gradient.blocks.insert((offset_alone.clone(), len.clone()), block);
            offset_alone = offset_alone + len.clone();
            gradient.len = gradient.len + if is_per_cell { len * cell_axis().poly() } else { len };
        }
        gradient
    }

    /// The block that one cell has at a view.
    fn block(&self, view: &View, shape: &[Extent]) -> &Block {
        &self.blocks[&(view.offset.clone(), cells(shape))]
    }
}

/// What a view of one cell's port has become.
struct Part {
    view: View,
    is_per_cell: bool,
}

/// The imported calls, while they are repeated.
struct Calls<'a> {
    repeater: Repeater<'a>,
    layouts: FxHashMap<Port, Layout>,
    gradient: Gradient,
}

impl Calls<'_> {
    /// Where the cells of a value lie that one cell has at `view`.
    fn part(&self, port: Port, view: &View, value: Value) -> Part {
        match self.layouts[&port] {
            Layout::Shared | Layout::AsNeeded => Part { view: view.clone(), is_per_cell: false },
            Layout::Repeated => Part { view: self.repeater.view(view), is_per_cell: true },
            Layout::Gradient => {
                let shape = &self.repeater.tape[value].shape;
                let block = self.gradient.block(view, shape);
                let shape = if block.is_per_cell { self.repeater.shape(value) } else { shape.clone() };
                Part { view: View::dense(block.offset.clone(), &shape), is_per_cell: block.is_per_cell }
            }
        }
    }

    fn repeat_argument(&mut self, old: Value) {
        let statement = self.repeater.tape[old].clone();
        let Def::Argument(port, view) = statement.def else { unreachable!("it is an argument") };
        let def = Def::Argument(port, self.part(port, &view, old).view);
        let shape = self.repeater.shape(old);
        let new = self.repeater.tape.define(statement.rule, &shape, def);
        self.repeater.repeated.insert(old, new);
    }

    fn repeat_outputs(&mut self, call: usize) {
        let mut outputs = std::mem::take(&mut self.repeater.tape.entries[call].outputs);
        for output in outputs.iter().filter(|output| self.repeater.repeated.contains_key(&output.value)) {
            if self.layouts[&output.port] == Layout::AsNeeded {
                self.layouts.insert(output.port, Layout::Repeated);
            }
        }
        for output in &mut outputs {
            let Part { view, is_per_cell } = self.part(output.port, &output.view, output.value);
            output.view = view;
            if is_per_cell {
                output.value = self.repeater.spread(output.value);
            } else if let Some(&repeated) = self.repeater.repeated.get(&output.value) {
                // A gradient that is not repeated does not depend on `w`, so it is zero and needs no sum.
                output.value = sum_over_cells(&mut self.repeater.tape, repeated);
            }
        }
        self.repeater.tape.entries[call].outputs = outputs;
    }

    fn resize_ports(&mut self) {
        let count = cell_axis().poly();
        for (port, layout) in &self.layouts {
            let len = &mut self.repeater.tape.interface.ports[port.index()].len;
            match layout {
                // The state's port has its length already.
                Layout::Repeated if len.fixed().is_some() => *len = len.clone() * count.clone(),
                Layout::Gradient => *len = self.gradient.len.clone(),
                _ => {}
            }
        }
    }
}

/// The sum of a value along its first axis.
fn sum_over_cells(tape: &mut Tape, value: Value) -> Value {
    let rule = tape[value].rule;
    let shape = tape[value].shape.clone();
    let axes = tape.axes(&shape);
    let cell = tape.read(value, &axes);
    let body = Summer { tape, shape: &shape, axes: &axes, known: FxHashMap::default() }.sum(cell);
    tape.define(rule, &shape[1..], Def::Map(body))
}

/// Takes a sum over the cells into the terms of an array, so that a shared table's gradient is not stored for each
/// cell.
struct Summer<'a> {
    tape: &'a mut Tape,
    /// With the axis of cells.
    shape: &'a [Extent],
    axes: &'a [Expr],
    known: FxHashMap<Expr, Expr>,
}

impl Summer<'_> {
    /// From an expression over the whole shape to one over its other axes.
    fn sum(&mut self, term: Expr) -> Expr {
        if let Some(&known) = self.known.get(&term) {
            return known;
        }
        let is_array = self.shape.len() > 1;
        let sum = deep(|| match self.tape[term].clone() {
            Node::Binary(BinaryOp::Add, a, b) if is_array => {
                let [a, b] = [a, b].map(|operand| self.sum(operand));
                self.tape.binary(BinaryOp::Add, a, b)
            }
            Node::Read(value, subs)
                if is_array && subs[..] == *self.axes && self.tape[value].shape[..] == *self.shape =>
            {
                self.sum_of_statement(value).unwrap_or_else(|| self.fold(term))
            }
            _ => self.fold(term),
        });
        self.known.insert(term, sum);
        sum
    }

    fn sum_of_statement(&mut self, value: Value) -> Option<Expr> {
        match self.tape[value].def.clone() {
            Def::Map(body) => Some(self.sum(body)),
            Def::Scatter { fold, subs } if fold.op == FoldOp::Add => {
                let into_one = Def::Scatter { fold, subs: subs[1..].into() };
                let total = self.tape.define(self.tape[value].rule, &self.shape[1..], into_one);
                let axes = self.tape.axes(&self.shape[1..]);
                Some(self.tape.read(total, &axes))
            }
            _ => None,
        }
    }

    fn fold(&mut self, term: Expr) -> Expr {
        let tape = &mut *self.tape;
        let level = self.shape.len() - 1;
        let cell = tape.axis(level, self.shape[0]);
        let images = [cell].into_iter().chain(tape.axes(&self.shape[1..])).map(Some).collect();
        let term = tape.substitute_above(&[term], images, level + 1)[0];
        let bounds = vec![(tape.int(0), tape.extent(self.shape[0]))].into();
        let filter = tape.bool(true);
        tape.fold(Fold { op: FoldOp::Add, level: level as u8, bounds, filter, term })
    }
}
