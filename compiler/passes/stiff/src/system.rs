//! The equations of one lane: its rates, their exact derivatives, and the pattern of the factors.

use crate::border;
use crate::buffer::Writer;
use crate::constants::{self, Constants};
use crate::elimination::Factors;
use crate::unroll::{Leaves, Unroller};
use crate::{Refusal, Request};
use esmc_derive::{Algebra, Partial};
use esmc_plan::lanes::{Buffers, Control, Segment};
use esmc_tape::{Call, CompareOp, Def, Entry, Expr, Extent, Input, NO_FAULT, Port, Tape, Type, Value, View};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The most unknowns in one cell.
const MOST_UNKNOWNS: i64 = 50_000;
/// The most products in one factoring.
const MOST_PRODUCTS: usize = 20_000_000;
/// The most steps of the chain rule, over all columns of the Jacobian.
const MOST_PARTIALS: usize = 40_000_000;
/// A longer input that all cells share stays a table, and has no part in an adjoint.
const MOST_SHARED: i64 = 256;

/// A status is carried as a float. Any that is not below this stands for no fault.
pub const FAULTLESS: f64 = NO_FAULT as f64;

/// Expressions of a lane, in the order of elimination. They read `state` and `time`, in whose place a stage puts its own.
pub struct System {
    state: Vec<Expr>,
    time: Expr,
    pub rates: Vec<Expr>,
    /// The status of the rates.
    pub fault: Expr,
    /// The Jacobian at each entry of the factors, or none where that is fill.
    pub jacobian: Vec<Option<Expr>>,
    /// The derivative of each rate in time, unless all are 0.
    pub drift: Option<Vec<Expr>>,
    pub factors: Factors,
    /// For each unknown, whether it must not go below 0.
    pub is_amount: Vec<bool>,
    pub constants: Constants,
    /// The inputs whose elements are the rows of the buffer `own`.
    pub own: Vec<Input>,
    pub own_rows: usize,
    /// For an adjoint, each element of the small inputs that all cells share. The expressions read them directly.
    pub shared: BTreeMap<Input, Vec<Expr>>,
    pub buffers: Buffers,
    /// The relative tolerance of each unknown, and then the absolute.
    pub tolerances: Value,
}

impl System {
    pub fn new(writer: &mut Writer, request: &Request) -> Result<System, Refusal> {
        let size = unknowns(writer.tape)?;
        let rhs = writer.tape.entry(Call::Rhs).expect("the tape is a model's").1.clone();
        let own = own_inputs(writer.tape, request);
        let (mut leaves, own_port) = leaves(writer, size, &own);
        let shared = if request.adjoint.is_empty() { BTreeMap::new() } else { shared_leaves(writer.tape, request) };
        leaves.own.extend(shared.clone());

        // The rates, and last their status.
        let mut roots = unrolled(writer.tape, &rhs, &leaves)?;
        let moving = [&leaves.state[..], &[leaves.time]].concat();
        let own_leaves: Vec<Expr> = own.iter().flat_map(|input| &leaves.own[input]).copied().collect();
        let constants = constants::part(writer, &mut roots, &own_leaves, &moving);
        let fault = roots.pop().expect("there is a status");

        let too_dense = || Refusal::of_model("the Jacobian of one cell is too dense to write out".into());
        let partials = border::partials(writer, &roots, &leaves.state, MOST_PARTIALS).ok_or_else(too_dense)?;
        let partials = if request.is_transposed { transposed(&partials) } else { partials };
        let drift = esmc_derive::partials(writer.tape, &roots, &[leaves.time], MOST_PARTIALS).ok_or_else(too_dense)?;
        let pattern: Vec<Vec<usize>> = partials.iter().map(|row| row.iter().map(|one| one.leaf).collect()).collect();
        let factors = Factors::new(&pattern, pattern.len() - size, MOST_PRODUCTS).ok_or_else(|| {
            Refusal::of_model(format!("factoring the Jacobian of one cell takes more than {MOST_PRODUCTS} products"))
        })?;

        let tape = &mut *writer.tape;
        let zero = tape.float(0.0);
        let has_drift = drift.iter().any(|row| !row.is_empty());
        let drift: Vec<Expr> = drift.iter().map(|row| row.first().map_or(zero, |one| finite(tape, one))).collect();
        let is_amount = amounts(tape, request);
        let jacobian = entries(tape, &partials, &factors);
        let (buffers, tolerances) = buffers(writer, size, own_port, &constants);
        Ok(System {
            state: reordered(&leaves.state, &factors),
            time: leaves.time,
            rates: reordered(&roots, &factors),
            drift: has_drift.then(|| reordered(&drift, &factors)),
            is_amount: reordered(&is_amount, &factors),
            fault,
            jacobian,
            factors,
            constants,
            own,
            own_rows: own_leaves.len(),
            shared,
            buffers,
            tolerances,
        })
    }

    /// The elements of the state. The factors may have further rows, for [sums](crate::border).
    pub fn unknowns(&self) -> usize {
        self.state.len()
    }

    /// About how many operations one evaluation of the rates and the Jacobian takes, with one factoring.
    pub fn size(&self, tape: &Tape) -> usize {
        let roots: Vec<Expr> = self.rates.iter().chain(self.jacobian.iter().flatten()).copied().collect();
        tape.postorder(&roots).len() + 2 * (self.factors.products + self.factors.columns.len())
    }

    /// Some of the system's expressions, at a time and a state.
    pub fn at(&self, tape: &mut Tape, exprs: &[Expr], time: Expr, state: &[Expr]) -> Vec<Expr> {
        let mut images: FxHashMap<Expr, Expr> = self.state.iter().copied().zip(state.iter().copied()).collect();
        images.insert(self.time, time);
        tape.rewrite_reads(exprs, |_, leaf, _| images.get(&leaf).copied())
    }

    /// The entries of `J - diagonal * I` at a time and a state, in the pattern of the factors.
    pub fn matrix(&self, tape: &mut Tape, diagonal: Expr, time: Expr, state: &[Expr]) -> Vec<Option<Expr>> {
        let present: Vec<Expr> = self.jacobian.iter().flatten().copied().collect();
        let mut values = self.at(tape, &present, time, state).into_iter();
        let mut matrix: Vec<Option<Expr>> =
            self.jacobian.iter().map(|entry| entry.and_then(|_| values.next())).collect();
        let (of_state, of_sums) = self.factors.diagonals.split_at(self.unknowns());
        for &entry in of_sums {
            matrix[entry] = Some(tape.float(-1.0));
        }
        for &entry in of_state {
            matrix[entry] = Some(match matrix[entry] {
                Some(partial) => tape.sub(partial, diagonal),
                None => tape.neg(diagonal),
            });
        }
        matrix
    }
}

fn unknowns(tape: &Tape) -> Result<usize, Refusal> {
    match tape.interface.states.iter().map(|state| state.variable.count(&[]) as i64).sum() {
        0 => Err(Refusal::of_model("the model has no state to integrate".into())),
        size @ ..=MOST_UNKNOWNS => Ok(size as usize),
        size => Err(Refusal::of_model(format!("one cell has {size} unknowns, and the limit is {MOST_UNKNOWNS}"))),
    }
}

/// The inputs that each cell has for itself, and that the rates or their switches read.
fn own_inputs(tape: &Tape, request: &Request) -> Vec<Input> {
    let entries = [Call::Rhs, Call::Signals].into_iter().filter_map(|call| tape.entry(call));
    let needed = tape.needed_by(entries.flat_map(|(_, entry)| entry.roots()));
    let mut own = Vec::new();
    for value in tape.values().filter(|value| needed[value.index()]) {
        match tape[value].def {
            Def::Input(input) | Def::Provided(input) if request.is_own[input.index()] => own.push(input),
            _ => {}
        }
    }
    own.sort_unstable();
    own.dedup();
    own
}

/// The leaves, and the buffer of a cell's own inputs. The others read a buffer that no call has, as a placeholder.
fn leaves(writer: &mut Writer, size: usize, own: &[Input]) -> (Leaves, Port) {
    let interface = &writer.tape.interface;
    let time_port = interface.time_port().expect("the tape is a model's");
    let counts: Vec<usize> = own.iter().map(|input| interface.inputs[input.index()].variable.count(&[])).collect();
    let own_port = writer.buffer("own", counts.iter().sum());
    let mut rows = 0..;
    let mut elements = |count: usize| rows.by_ref().take(count).map(|row| writer.row(own_port, row)).collect();
    let own = own.iter().zip(counts).map(|(&input, count)| (input, elements(count))).collect();

    let placeholder = writer.buffer("placeholder", size + 1);
    let state = writer.rows(placeholder, size);
    (Leaves { time_port, time: writer.row(placeholder, size), state, own }, own_port)
}

fn shared_leaves(tape: &mut Tape, request: &Request) -> BTreeMap<Input, Vec<Expr>> {
    let needed = tape.needed_by(tape.entry(Call::Rhs).expect("the tape is a model's").1.roots());
    let mut shared = BTreeMap::new();
    for value in tape.values().filter(|value| needed[value.index()]) {
        let Def::Input(input) = tape[value].def else { continue };
        let shape = tape[value].shape.clone();
        let count = esmc_tape::cells(&shape).constant();
        if !request.is_own[input.index()] && count <= MOST_SHARED {
            let element = |position| {
                let subs = tape.subscripts_at(position, &shape);
                tape.read(value, &subs)
            };
            shared.insert(input, (0..count).map(element).collect());
        }
    }
    shared
}

fn transposed(rows: &[Vec<Partial>]) -> Vec<Vec<Partial>> {
    let mut columns = vec![Vec::new(); rows.len()];
    for (row, partials) in rows.iter().enumerate() {
        partials.iter().for_each(|partial| columns[partial.leaf].push(Partial { leaf: row, ..*partial }));
    }
    columns
}

/// The rate of each element of the flat state, and then the status.
fn unrolled(tape: &mut Tape, rhs: &Entry, leaves: &Leaves) -> Result<Vec<Expr>, Refusal> {
    let faultless = tape.float(FAULTLESS);
    let mut roots = vec![faultless; leaves.state.len() + 1];
    let places = |output: &esmc_tape::Output| output.view.positions(&tape[output.value].shape, &[]).collect();
    let places: Vec<Vec<usize>> = rhs.outputs.iter().map(places).collect();

    let mut unroller = Unroller::new(tape, leaves);
    for (output, places) in rhs.outputs.iter().zip(places) {
        for (position, place) in (0..).zip(places) {
            roots[place] = unroller.cell(output.value, position)?;
        }
    }
    if let Some(status) = rhs.status {
        let status = unroller.cell(status, 0)?;
        roots[leaves.state.len()] = tape.convert(Type::F64, status);
    }
    Ok(roots)
}

/// The Jacobian in the pattern of the factors.
fn entries(tape: &mut Tape, partials: &[Vec<Partial>], factors: &Factors) -> Vec<Option<Expr>> {
    let places = factors.places();
    let mut entries = vec![None; factors.columns.len()];
    for (row, partials) in partials.iter().enumerate() {
        for partial in partials {
            entries[factors.entry(places[row], places[partial.leaf])] = Some(finite(tape, partial));
        }
    }
    entries
}

/// A slope, or 0 where it is infinite, as that of a root is at 0. The step from there is explicit in that unknown, and
/// the error test keeps it short.
fn finite(tape: &mut Tape, partial: &Partial) -> Expr {
    if !partial.is_steep {
        return partial.expr;
    }
    let size = tape.unary(esmc_tape::UnaryOp::Abs, partial.expr);
    let is_finite = tape.test(size, CompareOp::Lt, f64::INFINITY);
    tape.mask(is_finite, partial.expr)
}

/// For each element of the flat state, whether it is an amount.
fn amounts(tape: &Tape, request: &Request) -> Vec<bool> {
    let states = tape.interface.states.iter().zip(&request.is_amount);
    states.flat_map(|(state, &is_amount)| std::iter::repeat_n(is_amount, state.variable.count(&[]))).collect()
}

fn reordered<T: Copy>(elements: &[T], factors: &Factors) -> Vec<T> {
    factors.order.iter().map(|&element| elements[element]).collect()
}

/// The buffers that the runtime knows, and the value that views the tolerances.
fn buffers(writer: &mut Writer, size: usize, own: Port, constants: &Constants) -> (Buffers, Value) {
    let shape = [Extent::fixed(size as i64), Extent::fixed(2)];
    let tolerances = writer.tape.port("tolerances", Type::F64, esmc_tape::cells(&shape));
    let buffers = Buffers {
        own,
        staged: if constants.are_inputs { own } else { writer.buffer("staged", constants.count()) },
        constants: constants.port,
        tolerances,
        segment: writer.buffer("segment", Segment::ROWS),
        state: writer.buffer("state", size),
        next_state: writer.buffer("next_state", size),
        control: writer.buffer("control", Control::ROWS),
        next_control: writer.buffer("next_control", Control::ROWS),
    };
    (buffers, writer.define(&shape, Def::Argument(tolerances, View::dense(0.into(), &shape))))
}
