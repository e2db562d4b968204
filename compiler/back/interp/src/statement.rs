//! The cells of one statement.

use crate::cell::{Array, Cell};
use crate::expression::{Memo, Point};
use esmc_runtime::{Buffer, Error};
use esmc_tape::{Def, Expr, Port, Routine, Tape, Value};

/// What the host has given.
pub(crate) struct Host<'a> {
    pub sizes: &'a [i64],
    pub inputs: &'a [Option<Vec<f64>>],
    /// The port of each of `arguments`.
    pub ports: &'a [Port],
    pub arguments: &'a [Buffer<'a>],
}

/// Fills the array of `value`, given those of its operands.
pub(crate) fn compute(
    tape: &Tape,
    value: Value,
    host: &Host,
    arrays: &mut [Array],
    memo: &mut Memo,
) -> Result<(), Error> {
    let statement = &tape[value];
    let (earlier, later) = arrays.split_at_mut(value.index());
    let own = &mut later[0];
    own.shape.clear();
    own.shape.extend(statement.shape.iter().map(|extent| extent.len(host.sizes)));
    let count = own.shape.iter().fold(1usize, |count, &len| count.saturating_mul(len as usize));
    own.cells.clear();
    own.cells.try_reserve_exact(count).map_err(|_| {
        Error::Exhausted(format!("there is no memory for the cells of `{}`", tape.rules[statement.rule.index()].name))
    })?;
    match &statement.def {
        Def::Argument(port, view) => {
            let at = host.ports.iter().position(|known| known == port);
            let buffer = host.arguments[at.ok_or_else(|| Error::Bug("a call reads a port that it lacks".into()))?];
            own.cells.extend(view.positions(&statement.shape, host.sizes).map(|at| element(buffer, at)));
        }
        Def::Input(input) => {
            let values = host.inputs[input.index()].as_deref().unwrap_or(&[0.0]);
            own.cells.extend(values.iter().cycle().take(count).map(|&x| Cell::from(x)));
        }
        Def::Provided(input) => own.cells.push(host.inputs[input.index()].is_some().into()),
        Def::Floats(_, data) => own.cells.extend(data.iter().map(|&x| Cell::from(x))),
        Def::Ints(data) => own.cells.extend(data.iter().map(|&x| Cell::from(x))),
        Def::Routine(routine, arguments) => own.cells.extend(run(*routine, arguments, earlier, count)),
        &Def::Map(body) => fill(&mut Point::new(tape, host.sizes, earlier, own, memo), count, body, None),
        &Def::Sweep { axis, reverse, body } => {
            fill(&mut Point::new(tape, host.sizes, earlier, own, memo), count, body, Some(Sweep { axis, reverse }));
        }
        Def::Pack(cells) => {
            let mut point = Point::new(tape, host.sizes, earlier, own, memo);
            for &cell in cells {
                let cell = point.eval(cell);
                point.own.cells.push(cell);
            }
        }
        Def::Scatter { fold, subs } => {
            own.cells.resize(count, Cell::identity(fold.op, statement.ty));
            Point::new(tape, host.sizes, earlier, own, memo).visit(fold, 0, &mut |point| {
                if let Some(at) = point.own_position(subs) {
                    let term = point.eval(fold.term);
                    point.own.cells[at] = point.own.cells[at].combine(fold.op, statement.ty, term);
                }
            });
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Sweep {
    axis: usize,
    reverse: bool,
}

/// Computes each cell from `body`: in storage order, or backwards for a reverse sweep. Either way a cell comes after
/// all that are earlier along the sweep's axis.
fn fill(point: &mut Point, count: usize, body: Expr, sweep: Option<Sweep>) {
    point.own.cells.resize(count, Cell::default());
    for step in 0..count {
        let at = if sweep.is_some_and(|sweep| sweep.reverse) { count - 1 - step } else { step };
        let mut rest = at as i64;
        for axis in 0..point.own.shape.len() {
            point.set_index(axis, rest % point.own.shape[axis]);
            rest /= point.own.shape[axis];
        }
        if let Some(Sweep { axis, reverse }) = sweep {
            point.advance(axis, reverse);
        }
        point.own.cells[at] = point.eval(body);
    }
}

fn run(routine: Routine, arguments: &[Value], arrays: &[Array], count: usize) -> impl Iterator<Item = Cell> + use<> {
    let floats = |value: &Value| arrays[value.index()].cells.iter().map(|cell| cell.float()).collect();
    let arguments: Vec<Vec<f64>> = arguments.iter().map(floats).collect();
    let mut result = vec![0.0; count];
    esmc_runtime::routine::run(routine, &arguments.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut result);
    result.into_iter().map(Cell::from)
}

fn element(buffer: Buffer, at: usize) -> Cell {
    match buffer {
        Buffer::F64(values) => values[at].into(),
        Buffer::F32(values) => f64::from(values[at]).into(),
        Buffer::Int(values) => values[at].into(),
    }
}
