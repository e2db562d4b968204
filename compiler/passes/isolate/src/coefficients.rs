//! Finds what a cell's rates read beside its unknowns, and gives the grid a call that computes those coefficients.

use crate::Family;
use crate::expand::Expansion;
use esmc_tape::{Cadence, Call, Def, Entry, Expr, Input, Node, Output, Signature, Tape, Type, Value, View, cells};
use rustc_hash::{FxHashMap, FxHashSet};

/// The call `(t, u) -> coefficients`. Its result holds a row for each that cells have for themselves, with the cell as
/// the fastest index, and then those that all cells share.
#[derive(Clone, Debug)]
pub struct Coefficients {
    /// Its name.
    pub call: Call,
    /// The rows.
    pub own: Count,
    /// The numbers after them.
    pub shared: Count,
    /// Whether any reads a state.
    pub read_states: bool,
}

/// How many coefficients there are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    /// Those that may move with the time, which come first. An integer or a condition counts as steady.
    pub moving: usize,
    /// All of them.
    pub all: usize,
}

/// Within a cell a coefficient is `value + t * (slope + t * curve)`. Only those that move have the last two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    /// The factor of 1.
    Value,
    /// That of the time.
    Slope,
    /// That of its square.
    Curve,
}

impl Power {
    /// All, in order.
    pub const ALL: [Power; 3] = [Power::Value, Power::Slope, Power::Curve];

    /// That of one of the cell's inputs.
    pub fn of(input: Input) -> Power {
        Power::ALL[input.index() / 2]
    }

    /// The cell's input with these factors of its own coefficients.
    pub fn own(self) -> Input {
        Input::new(2 * self as usize)
    }

    /// The one with those of the shared coefficients.
    pub fn shared(self) -> Input {
        Input::new(2 * self as usize + 1)
    }
}

/// What the grid computes for a cell's rates.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Given {
    Number(Expr),
    /// An array in which a cell looks things up by its own unknowns.
    Table(Value),
}

/// Where something that is given lies among the own or the shared coefficients.
#[derive(Clone, Copy)]
pub struct Place {
    pub is_own: bool,
    pub moves: bool,
    pub start: usize,
    len: usize,
}

/// The places of all that is given to some rates.
pub struct Layout {
    /// In order, with what moves first.
    pub givens: Vec<Given>,
    places: FxHashMap<Given, Place>,
    /// Of the own and of the shared coefficients.
    pub counts: [Count; 2],
}

impl Given {
    /// Whether it may change with the time.
    pub fn moves(self, tape: &Tape) -> bool {
        let (ty, cadence) = match self {
            Given::Number(expr) => (tape.ty(expr), tape.facts(expr).cadence),
            Given::Table(value) => (tape[value].ty, tape[value].cadence),
        };
        ty.is_float() && cadence == Cadence::Continuous
    }
}

impl Layout {
    pub fn new(tape: &Tape, mut givens: Vec<Given>, moves: impl Fn(Given) -> bool) -> Self {
        givens.sort_by_key(|&given| !moves(given));
        let mut counts = [Count::default(); 2];
        let place = |&given: &Given| {
            let (is_own, len) = match given {
                Given::Number(expr) => (tape.facts(expr).levels != 0, 1),
                Given::Table(value) => (false, cells(&tape[value].shape).constant() as usize),
            };
            let count = &mut counts[usize::from(!is_own)];
            let place = Place { is_own, moves: moves(given), start: count.all, len };
            count.all += len;
            count.moving += if place.moves { len } else { 0 };
            (given, place)
        };
        Layout { places: givens.iter().map(place).collect(), givens, counts }
    }

    pub fn place(&self, given: Given) -> Place {
        self.places[&given]
    }

    /// What is given to each cell, and then what all share.
    pub fn by_place(&self) -> impl Iterator<Item = Given> {
        let of_kind =
            move |is_own| self.givens.iter().copied().filter(move |&given| self.place(given).is_own == is_own);
        [true, false].into_iter().flat_map(of_kind)
    }

    /// Where each of its own or its shared coefficients lies in the grid's layout, given what stands for it there.
    pub fn places_in(&self, whole: &Layout, is_own: bool, meant: impl Fn(Given) -> Given) -> Vec<usize> {
        let places = self.givens.iter().map(|&given| whole.place(meant(given))).filter(|place| place.is_own == is_own);
        places.flat_map(|place| place.start..place.start + place.len).collect()
    }
}

/// The operations of some rates that follow the cell's unknowns, each after its operands, and what else they read. Both
/// are in an order that only the form of the rates decides.
pub fn walk(expansion: &mut Expansion, leaves: &[Expr], rates: &[Expr]) -> (Vec<Expr>, Vec<Given>) {
    let mut within = Vec::new();
    let mut givens = Vec::new();
    let mut tables = FxHashSet::default();
    let mut seen: FxHashSet<Expr> = leaves.iter().copied().collect();
    let mut pending: Vec<(Expr, bool)> = rates.iter().rev().map(|&rate| (rate, false)).collect();
    while let Some((expr, has_operands)) = pending.pop() {
        if has_operands {
            within.push(expr);
        } else if !seen.insert(expr) || expansion.tape.is_literal(expr) {
            continue;
        } else if expansion.is_own(expr) {
            if let Node::Read(table, _) = expansion.tape[expr]
                && tables.insert(table)
            {
                givens.push(Given::Table(table));
            }
            pending.push((expr, true));
            pending.extend(expansion.tape[expr].operands().into_iter().rev().map(|operand| (operand, false)));
        } else {
            givens.push(Given::Number(expr));
        }
    }
    (within, givens)
}

/// Gives the grid the call. It checks the `watched` values for faults too.
pub fn add_call(tape: &mut Tape, family: &Family, layout: &Layout, watched: Vec<Value>) -> Coefficients {
    let [own, shared] = layout.counts;
    let call = Call::Other(format!("coefficients{}", tape.entries.len()));
    let rule = tape.rule("coefficients", "");
    let own_len = own.all * family.cells();
    let port = tape.port(call.name(), Type::F64, ((own_len + shared.all) as i64).into());
    let mut outputs = Vec::new();
    for &given in &layout.givens {
        let place = layout.place(given);
        let (shape, body) = match given {
            Given::Number(expr) => (if place.is_own { family.shape() } else { Vec::new() }, expr),
            Given::Table(value) => {
                let shape = tape[value].shape.to_vec();
                let subs = tape.axes(&shape);
                (shape, tape.read(value, &subs))
            }
        };
        let body = tape.convert(Type::F64, body);
        let start = if place.is_own { place.start * family.cells() } else { own_len + place.start };
        let view = View::dense((start as i64).into(), &shape);
        outputs.push(Output { value: tape.define(rule, &shape, Def::Map(body)), port, view });
    }

    let needed = tape.needed_by(outputs.iter().map(|output| output.value));
    let is_state =
        |value: Value| matches!(tape[value].def, Def::Argument(port, _) if Some(port) == tape.interface.state_port());
    let read_states = tape.values().any(|value| needed[value.index()] && is_state(value));
    let signature =
        Signature { call: call.clone(), arguments: tape.interface.rhs_arguments().to_vec(), results: vec![port] };
    tape.add_entry(signature, Entry { outputs, watched, status: None, hot: true });
    Coefficients { call, own, shared, read_states }
}
