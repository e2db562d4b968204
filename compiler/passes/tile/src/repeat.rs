//! Repeats a model over independent cells, whose number is given at run time.
//!
//! Whatever depends on a state or on a cell's own input gains a first axis, so vectors run across the cells. The rest
//! is computed once for them all.
//!
//! ```text
//! x[3] = argument u               =>      x[cells, 3] = argument u
//! rate[3] = map k * x[i0]                 rate[cells, 3] = map k * x[i0, i1]
//! ```
//!
//! A routine of the runtime takes whole arrays, so one whose arguments differ among the cells is refused.

use crate::{refusal, sized};
use esmc_source::Diagnostic;
use esmc_tape::{
    BinaryOp, Def, Expr, Extent, Fold, FoldOp, Interface, MAX_EXTENT, NO_CAUSE, Node, Shape, Statement, Tape, Value,
    Variable, View,
};
use rustc_hash::FxHashMap;

/// The tape over cells. The statements of one cell stay, and those that the cells share are still in use.
pub fn repeat(one_cell: &Tape, is_per_cell: &[bool]) -> Result<Tape, Diagnostic> {
    let mut tape = one_cell.clone();
    tape.size("cells", MAX_EXTENT);
    let mut repeater = Repeater::new(tape, &one_cell.interface, is_per_cell);
    for value in one_cell.live_values() {
        repeater.statement(value)?;
    }
    repeater.repeat_calls();
    repeater.repeat_observed();
    repeater.resize_interface();
    Ok(repeater.tape)
}

/// The axis of cells. Their number is the tape's only size.
pub fn cell_axis() -> Extent {
    Extent { max: MAX_EXTENT, size: Some((esmc_tape::Size::new(0), 0)) }
}

/// Appends the statements over cells to a tape that has those of one cell.
pub struct Repeater<'a> {
    pub tape: Tape,
    one_cell: &'a Interface,
    /// For each input, whether each cell has its own.
    is_per_cell: &'a [bool],
    cells: Extent,
    /// What the values that differ among the cells have become.
    pub repeated: FxHashMap<Value, Value>,
}

impl<'a> Repeater<'a> {
    pub fn new(tape: Tape, one_cell: &'a Interface, is_per_cell: &'a [bool]) -> Self {
        Repeater { tape, one_cell, is_per_cell, cells: cell_axis(), repeated: FxHashMap::default() }
    }

    /// A call writes every cell, even where all cells have the same result.
    fn repeat_calls(&mut self) {
        let mut entries = std::mem::take(&mut self.tape.entries);
        for entry in &mut entries {
            for output in &mut entry.outputs {
                output.value = self.spread(output.value);
                output.view = self.view(&output.view);
            }
            for watched in &mut entry.watched {
                *watched = self.repeated.get(watched).copied().unwrap_or(*watched);
            }
        }
        self.tape.entries = entries;
    }

    /// An observed value that the cells share stays single, unless it was on the index sets that gave way to them.
    fn repeat_observed(&mut self) {
        for (at, variable) in self.one_cell.observed.iter().enumerate() {
            let value = self.tape.observed[at].value;
            let has_lost_axes = variable.shape.len() != self.tape[value].shape.len();
            if self.repeated.contains_key(&value) || has_lost_axes {
                self.tape.observed[at].value = self.spread(value);
            }
        }
    }

    fn resize_interface(&mut self) {
        let cells = self.cells;
        let add_axis = |variable: &mut Variable| {
            variable.axes.resize(variable.shape.len(), String::new());
            variable.axes.insert(0, "cells".into());
            variable.shape.insert(0, cells);
        };
        for at in 0..self.tape.observed.len() {
            if self.tape[self.tape.observed[at].value].shape.first() == Some(&cells) {
                add_axis(&mut self.tape.interface.observed[at]);
            }
        }
        let interface = &mut self.tape.interface;
        for state in &mut interface.states {
            add_axis(&mut state.variable);
            state.offset = state.offset.clone() * cells.poly();
        }
        for (input, &is_per_cell) in interface.inputs.iter_mut().zip(self.is_per_cell) {
            if is_per_cell {
                add_axis(&mut input.variable);
                sized::drop_default_table(input);
            }
        }
        for port in sized::state_ports(interface) {
            let len = &mut interface.ports[port.index()].len;
            *len = len.clone() * cells.poly();
        }
    }

    pub fn shape(&self, value: Value) -> Shape {
        [self.cells].into_iter().chain(self.tape[value].shape.iter().copied()).collect()
    }

    /// The cell is the fastest index, so every element of one cell's view becomes a run of them.
    pub fn view(&self, view: &View) -> View {
        let strides = view.strides.iter().map(|stride| stride.clone() * self.cells.poly());
        View {
            offset: view.offset.clone() * self.cells.poly(),
            strides: [1.into()].into_iter().chain(strides).collect(),
        }
    }

    /// A value with an axis of cells, whether or not it differs among them.
    pub fn spread(&mut self, value: Value) -> Value {
        self.repeated.get(&value).copied().unwrap_or_else(|| {
            let shape = self.shape(value);
            let axes = self.tape.axes(&shape);
            let cell = self.tape.read(value, &axes[1..]);
            self.tape.define(self.tape[value].rule, &shape, Def::Map(cell))
        })
    }

    /// Repeats a statement, if it differs among the cells.
    pub fn statement(&mut self, old: Value) -> Result<(), Diagnostic> {
        let Statement { rule, def, fault, .. } = self.tape[old].clone();
        let shape = self.shape(old);
        let axes = self.tape.axes(&shape);
        let inner: Vec<Option<Expr>> = axes[1..].iter().copied().map(Some).collect();
        let def = match def {
            Def::Argument(port, view) if sized::state_ports(self.one_cell).contains(&port) => {
                Def::Argument(port, self.view(&view))
            }
            Def::Input(input) if self.is_per_cell[input.index()] => {
                let fixed = &self.one_cell.inputs[input.index()];
                let new = sized::define_input(&mut self.tape, rule, input, fixed, &shape, &axes[1..]);
                self.repeated.insert(old, new);
                return Ok(());
            }
            _ if !self.tape.operands_of(old).iter().any(|operand| self.repeated.contains_key(operand)) => return Ok(()),
            Def::Map(body) => Def::Map(self.lifted(&[body], inner.clone(), shape.len())[0]),
            Def::Sweep { axis, reverse, body } => {
                Def::Sweep { axis: axis + 1, reverse, body: self.lifted(&[body], inner.clone(), shape.len())[0] }
            }
            Def::Pack(parts) => self.pack(&parts, &shape),
            Def::Scatter { fold, subs } => self.scatter(&fold, &subs),
            _ => {
                return Err(refusal::of_rule(
                    &self.tape,
                    rule,
                    "joins or overlaps arrays that differ from cell to cell",
                ));
            }
        };
        let mut fault = fault.map(|cause| self.lifted(&[cause], inner, shape.len())[0]);
        if let (Def::Scatter { .. }, Some(cause)) = (&def, fault) {
            fault = Some(self.least_over_cells(cause));
        }
        let new = self.tape.define_with_fault(rule, &shape, def, fault);
        self.repeated.insert(old, new);
        Ok(())
    }

    /// Expressions with new indices and with folds from `floor` up, which read the cell at level 0 of each operand.
    fn lifted(&mut self, exprs: &[Expr], images: Vec<Option<Expr>>, floor: usize) -> Vec<Expr> {
        let exprs = self.tape.substitute_above(exprs, images, floor);
        let cell = self.tape.axis(0, self.cells);
        let with_cell = |subs: &[Expr]| [cell].into_iter().chain(subs.iter().copied()).collect();
        self.tape.rewrite_reads(&exprs, |tape, _, node| match node {
            Node::Read(value, subs) => Some(tape.make(Node::Read(*self.repeated.get(value)?, with_cell(subs)))),
            Node::Prior(ty, subs) => Some(tape.make(Node::Prior(*ty, with_cell(subs)))),
            _ => None,
        })
    }

    /// A pack has a fixed shape, so over the cells it becomes a map that chooses its part by position.
    fn pack(&mut self, parts: &[Expr], shape: &[Extent]) -> Def {
        let parts = self.lifted(parts, Vec::new(), shape.len());
        let axes = self.tape.axes(shape);
        let strides = View::dense(0.into(), &shape[1..]).strides;
        let terms: Vec<_> = axes[1..].iter().zip(strides).map(|(&axis, stride)| (axis, stride.constant())).collect();
        let position = self.tape.affine(&terms, 0);
        Def::Map(self.tape.choose(position, 0, &parts))
    }

    /// A scatter with one more loop, outermost, over the cells.
    fn scatter(&mut self, fold: &Fold, subs: &[Expr]) -> Def {
        let mut bounds = vec![(self.tape.int(0), self.tape.extent(self.cells))];
        let mut images = Vec::new();
        let floor = fold.bounds.len() + 1;
        for &(start, end) in &fold.bounds {
            let ends = self.lifted(&[start, end], images.clone(), floor);
            images.push(Some(self.tape.counter(bounds.len(), ends[0], ends[1])));
            bounds.push((ends[0], ends[1]));
        }
        let lifted = self.lifted(&[&[fold.filter, fold.term], subs].concat(), images, floor);
        let subs = [self.tape.axis(0, self.cells)].into_iter().chain(lifted[2..].iter().copied()).collect();
        Def::Scatter {
            fold: Fold { op: fold.op, level: 0, bounds: bounds.into(), filter: lifted[0], term: lifted[1] },
            subs,
        }
    }

    /// A scatter has one fault for the whole statement, and so one for all the cells.
    fn least_over_cells(&mut self, cause: Expr) -> Expr {
        let tape = &mut self.tape;
        let bounds = vec![(tape.int(0), tape.extent(self.cells))].into();
        let filter = tape.bool(true);
        let least = tape.fold(Fold { op: FoldOp::Min, level: 0, bounds, filter, term: cause });
        let none = tape.int(NO_CAUSE);
        tape.binary(BinaryOp::Min, least, none)
    }
}
