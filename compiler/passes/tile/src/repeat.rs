//! Repeats a model over independent cells, whose number is given at run time.
//!
//! Whatever depends on a state or on a cell's own input gains a first axis, so vectors run across the cells. The rest
//! is computed once for them all.

use crate::{has_table, refusal, sized_input};
use esmc_source::Diagnostic;
use esmc_tape::{
    CompareOp, Def, Expr, Extent, Fold, Interface, MAX_EXTENT, Node, Port, Shape, Statement, Tape, Value, Variable,
    View,
};
use rustc_hash::FxHashMap;

/// The ports that are laid out as the state is: all but the time.
pub fn state_ports(interface: &Interface) -> Vec<Port> {
    (0..interface.ports.len()).map(Port::new).filter(|&port| Some(port) != interface.time_port()).collect()
}

/// The tape over cells. `own` says which inputs each cell has for itself.
pub fn repeat(one: &Tape, own: &[bool]) -> Result<Tape, Diagnostic> {
    let mut tape = one.clone();
    let cells = Extent { max: MAX_EXTENT, size: Some((tape.size("cells", MAX_EXTENT), 0)) };
    let mut repeater = Repeater { tape, one: &one.interface, own, cells, repeated: Default::default() };
    one.live_values().into_iter().try_for_each(|value| repeater.statement(value))?;
    let mut entries = one.entries.clone();
    let mut observed = one.observed.clone();
    for entry in &mut entries {
        for output in &mut entry.outputs {
            (output.value, output.view) = (repeater.spread(output.value), repeater.view(&output.view));
        }
        entry.watched.iter_mut().for_each(|value| *value = repeater.repeated.get(value).copied().unwrap_or(*value));
    }
    for (one, variable) in observed.iter_mut().zip(&one.interface.observed) {
        if let Some(&value) = repeater.repeated.get(&one.value) {
            one.value = value;
        } else if variable.shape.len() != repeater.tape[one.value].shape.len() {
            one.value = repeater.spread(one.value);
        }
    }
    let mut tape = repeater.tape;
    tape.entries = entries;
    tape.observed = observed;
    widen_interface(&mut tape, own, cells);
    Ok(tape)
}

fn widen_interface(tape: &mut Tape, own: &[bool], cells: Extent) {
    let widen = |variable: &mut Variable| {
        variable.axes.resize(variable.shape.len(), String::new());
        variable.axes.insert(0, "cells".into());
        variable.shape.insert(0, cells);
    };
    let is_repeated: Vec<bool> =
        tape.observed.iter().map(|one| tape[one.value].shape.first() == Some(&cells)).collect();
    let interface = &mut tape.interface;
    interface.observed.iter_mut().zip(is_repeated).filter(|pair| pair.1).for_each(|(variable, _)| widen(variable));
    for state in &mut interface.states {
        widen(&mut state.variable);
        state.offset = state.offset.clone() * cells.poly();
    }
    for (input, _) in interface.inputs.iter_mut().zip(own).filter(|pair| *pair.1) {
        widen(&mut input.variable);
        input.default = if has_table(input) { Some(Vec::new()) } else { input.default.take() };
    }
    for port in state_ports(interface) {
        let len = &mut interface.ports[port.index()].len;
        *len = len.clone() * cells.poly();
    }
}

struct Repeater<'a> {
    tape: Tape,
    /// The interface of one cell.
    one: &'a Interface,
    own: &'a [bool],
    cells: Extent,
    /// What the values that differ among the cells have become.
    repeated: FxHashMap<Value, Value>,
}

impl Repeater<'_> {
    fn shape(&self, value: Value) -> Shape {
        [self.cells].into_iter().chain(self.tape[value].shape.iter().copied()).collect()
    }

    fn view(&self, view: &View) -> View {
        let strides = view.strides.iter().map(|stride| stride.clone() * self.cells.poly());
        View {
            offset: view.offset.clone() * self.cells.poly(),
            strides: [1.into()].into_iter().chain(strides).collect(),
        }
    }

    /// A value with an axis of cells, whether or not it differs among them.
    fn spread(&mut self, value: Value) -> Value {
        self.repeated.get(&value).copied().unwrap_or_else(|| {
            let shape = self.shape(value);
            let axes = self.tape.axes(&shape);
            let cell = self.tape.read(value, &axes[1..]);
            self.tape.define(self.tape[value].rule, &shape, Def::Map(cell))
        })
    }

    fn statement(&mut self, old: Value) -> Result<(), Diagnostic> {
        let Statement { rule, def, fault, .. } = self.tape[old].clone();
        let shape = self.shape(old);
        let axes = self.tape.axes(&shape);
        let inner: Vec<Option<Expr>> = axes[1..].iter().copied().map(Some).collect();
        let def = match def {
            Def::Argument(port, view) if state_ports(self.one).contains(&port) => Def::Argument(port, self.view(&view)),
            Def::Input(input) if self.own[input.index()] => {
                let new =
                    sized_input(&mut self.tape, rule, (input, &self.one.inputs[input.index()]), &shape, &axes[1..]);
                self.repeated.insert(old, new);
                return Ok(());
            }
            _ if !self.tape.operands_of(old).iter().any(|operand| self.repeated.contains_key(operand)) => return Ok(()),
            Def::Map(body) => Def::Map(self.lifted(&[body], inner.clone(), shape.len())[0]),
            Def::Sweep { axis, reverse, body } => {
                Def::Sweep { axis: axis + 1, reverse, body: self.lifted(&[body], inner.clone(), shape.len())[0] }
            }
            Def::Pack(parts) => {
                let parts = self.lifted(&parts, Vec::new(), shape.len());
                let strides = View::dense(0.into(), &shape[1..]).strides;
                let terms: Vec<_> =
                    axes[1..].iter().zip(strides).map(|(&axis, stride)| (axis, stride.constant())).collect();
                let position = self.tape.affine(&terms, 0);
                Def::Map(choose(&mut self.tape, position, 0, &parts))
            }
            Def::Scatter { fold, subs } => self.scatter(&fold, &subs),
            _ => return Err(refusal(&self.tape, rule, "joins or overlaps arrays that differ from cell to cell")),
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

    fn least_over_cells(&mut self, cause: Expr) -> Expr {
        let tape = &mut self.tape;
        let bounds = vec![(tape.int(0), tape.extent(self.cells))].into();
        let filter = tape.bool(true);
        let least = tape.fold(Fold { op: esmc_tape::FoldOp::Min, level: 0, bounds, filter, term: cause });
        let none = tape.int(esmc_tape::NO_CAUSE);
        tape.binary(esmc_tape::BinaryOp::Min, least, none)
    }
}

/// The part at `position`, where the first of `parts` is at `first`.
fn choose(tape: &mut Tape, position: Expr, first: i64, parts: &[Expr]) -> Expr {
    let (low, high) = parts.split_at(parts.len() / 2);
    if low.is_empty() {
        return high[0];
    }
    let middle = first + low.len() as i64;
    let low = choose(tape, position, first, low);
    let high = choose(tape, position, middle, high);
    let middle = tape.int(middle);
    let is_low = tape.compare(CompareOp::Lt, position, middle);
    tape.select(is_low, low, high)
}
