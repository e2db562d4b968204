//! Parts a cell's rates into the coefficients that the grid computes, and the tape of the cell that reads them.

use crate::expand::{Expansion, position};
use crate::{Family, Purpose};
use esmc_derive::Algebra;
use esmc_tape::{
    Cadence, Call, Def, Entry, Expr, Extent, Input, InputDecl, Node, Output, Rule, Signature, State, Tape, Type, Value,
    Variable, View, cells,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// What [`isolate`](crate::isolate) gives.
#[derive(Clone, Debug)]
pub struct Isolated {
    /// The model of one cell. Its states are the family's, and [`Power`] says what its inputs are.
    pub cell: Tape,
    /// The grid's call for them.
    pub coefficients: Coefficients,
}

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
enum Given {
    Number(Expr),
    /// An array in which a cell looks things up by its own unknowns.
    Table(Value),
}

/// Where something that is given lies among the own or the shared coefficients.
#[derive(Clone, Copy)]
struct Place {
    is_own: bool,
    moves: bool,
    start: usize,
}

pub fn part(mut expansion: Expansion, family: &Family, purpose: Purpose, watched: Vec<Value>) -> Isolated {
    let (within, givens) = walk(&mut expansion);
    let Expansion { tape, leaves, rates, .. } = expansion;
    let (places, [own, shared]) = arrange(tape, givens, purpose);
    let coefficients = add_call(tape, family, &places, [own, shared], watched);

    let mut cell = CellWriter::new(tape, family, [own, shared], places.into_iter().collect());
    for (position, leaf) in (0..).zip(leaves) {
        let position = cell.tape.int(position);
        cell.images.insert(leaf, cell.tape.read(cell.state, &[position]));
    }
    within.into_iter().for_each(|expr| cell.copy(expr));
    let rates = rates.into_iter().map(|rate| cell.image(rate)).collect();
    Isolated { cell: cell.finish(rates), coefficients }
}

/// The operations that follow the cell's unknowns, each after its operands, and what else they read.
fn walk(expansion: &mut Expansion) -> (Vec<Expr>, Vec<Given>) {
    let mut within = Vec::new();
    let mut givens = Vec::new();
    let mut tables = FxHashSet::default();
    let mut seen: FxHashSet<Expr> = expansion.leaves.iter().copied().collect();
    let mut pending = expansion.rates.clone();
    while let Some(expr) = pending.pop() {
        if !seen.insert(expr) || expansion.tape.is_literal(expr) {
            continue;
        }
        if !expansion.is_own(expr) {
            givens.push(Given::Number(expr));
            continue;
        }
        if let Node::Read(table, _) = expansion.tape[expr]
            && tables.insert(table)
        {
            givens.push(Given::Table(table));
        }
        within.push(expr);
        pending.extend(expansion.tape[expr].operands());
    }
    // An expression is made after its operands.
    within.sort_unstable();
    (within, givens)
}

/// Gives each its place, and counts the own and the shared coefficients.
fn arrange(tape: &Tape, mut givens: Vec<Given>, purpose: Purpose) -> (Vec<(Given, Place)>, [Count; 2]) {
    let moves = |given: &Given| {
        let (ty, cadence) = match *given {
            Given::Number(expr) => (tape.ty(expr), tape.facts(expr).cadence),
            Given::Table(value) => (tape[value].ty, tape[value].cadence),
        };
        purpose == Purpose::Rates && ty.is_float() && cadence == Cadence::Continuous
    };
    givens.sort_by_key(|given| !moves(given));
    let mut counts = [Count::default(); 2];
    let place = |given: Given| {
        let (is_own, len) = match given {
            Given::Number(expr) => (tape.facts(expr).levels != 0, 1),
            Given::Table(value) => (false, cells(&tape[value].shape).constant() as usize),
        };
        let count = &mut counts[usize::from(!is_own)];
        let place = Place { is_own, moves: moves(&given), start: count.all };
        count.all += len;
        count.moving += if place.moves { len } else { 0 };
        (given, place)
    };
    (givens.into_iter().map(place).collect(), counts)
}

fn add_call(
    tape: &mut Tape,
    family: &Family,
    places: &[(Given, Place)],
    [own, shared]: [Count; 2],
    watched: Vec<Value>,
) -> Coefficients {
    let call = Call::Other(format!("coefficients{}", tape.entries.len()));
    let rule = tape.rule("coefficients", "");
    let own_len = own.all * family.cells();
    let port = tape.port(call.name(), Type::F64, ((own_len + shared.all) as i64).into());
    let mut outputs = Vec::new();
    for &(given, place) in places {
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

/// Copies the operations of a cell from the grid's tape to one of its own.
struct CellWriter<'a> {
    grid: &'a Tape,
    tape: Tape,
    rule: Rule,
    signature: Signature,
    time: Expr,
    state: Value,
    /// The value of each input.
    inputs: Vec<Value>,
    places: FxHashMap<Given, Place>,
    images: FxHashMap<Expr, Expr>,
}

impl<'a> CellWriter<'a> {
    fn new(grid: &'a Tape, family: &Family, counts: [Count; 2], places: FxHashMap<Given, Place>) -> Self {
        let mut tape = Tape::new(&grid.interface.name);
        let rule = tape.rule("cell", "");
        let mut unknowns = 0;
        for declared in family.states.iter().map(|&state| &grid.interface.states[state].variable) {
            let variable = Variable { shape: family.shape_within(declared), axes: Vec::new(), ..declared.clone() };
            let offset = unknowns.into();
            unknowns += variable.count(&[]) as i64;
            tape.interface.states.push(State { variable, offset, has_initial: false });
        }
        let [t, u, du] =
            [("t", 1), ("u", unknowns), ("du", unknowns)].map(|(name, len)| tape.port(name, Type::F64, len.into()));
        let shape = [Extent::fixed(unknowns)];
        let state = tape.define(rule, &shape, Def::Argument(u, View::dense(0.into(), &shape)));
        let time = tape.define(rule, &[], Def::Argument(t, View::dense(0.into(), &[])));

        let mut inputs = Vec::new();
        for power in Power::ALL {
            for (kind, count) in ["own", "shared"].into_iter().zip(counts) {
                let shape = vec![Extent::fixed(if power == Power::Value { count.all } else { count.moving } as i64)];
                let variable =
                    Variable { name: format!("{kind}{power:?}"), shape: shape.clone(), ..Variable::default() };
                let input = tape.input(InputDecl { variable, cadence: Cadence::Const, default: Some(vec![0.0]) });
                inputs.push(tape.define(rule, &shape, Def::Input(input)));
            }
        }
        let signature = Signature { call: Call::Rhs, arguments: vec![t, u], results: vec![du] };
        CellWriter {
            time: tape.read(time, &[]),
            images: FxHashMap::default(),
            grid,
            tape,
            rule,
            signature,
            state,
            inputs,
            places,
        }
    }

    /// Copies an operation whose own operands have been copied.
    fn copy(&mut self, expr: Expr) {
        let image = match self.grid[expr].map(|operand| self.image(operand)) {
            Node::Read(table, subs) => {
                let shape = &self.grid[table].shape;
                let position = position(&mut self.tape, &subs, shape);
                let entry = self.coefficient(Given::Table(table), position, self.grid[table].ty);
                let inside = self.tape.in_box(&subs, shape);
                self.tape.mask(inside, entry)
            }
            node => self.tape.make(node),
        };
        self.images.insert(expr, image);
    }

    fn image(&mut self, expr: Expr) -> Expr {
        if let Some(&known) = self.images.get(&expr) {
            return known;
        }
        if self.grid.is_literal(expr) {
            return self.tape.make(self.grid[expr].clone());
        }
        let first = self.tape.int(0);
        self.coefficient(Given::Number(expr), first, self.grid.ty(expr))
    }

    /// The number at a position of what is given, at the cell's time.
    fn coefficient(&mut self, given: Given, position: Expr, ty: Type) -> Expr {
        let Place { is_own, moves, start } = self.places[&given];
        let position = self.tape.offset(position, start as i64);
        let powers = &Power::ALL[..if moves { 3 } else { 1 }];
        let mut total = None;
        for power in powers.iter().rev() {
            let input = if is_own { power.own() } else { power.shared() };
            let factor = self.tape.read(self.inputs[input.index()], &[position]);
            total = Some(total.map_or(factor, |higher| self.tape.make(Node::Fma(self.time, higher, factor))));
        }
        self.tape.convert(ty, total.expect("there is a value"))
    }

    fn finish(mut self, rates: Vec<Expr>) -> Tape {
        let shape = [Extent::fixed(rates.len() as i64)];
        let value = self.tape.define(self.rule, &shape, Def::Pack(rates));
        let output = Output { value, port: self.signature.results[0], view: View::dense(0.into(), &shape) };
        self.tape.add_entry(self.signature, Entry { outputs: vec![output], hot: true, ..Entry::default() });
        self.tape
    }
}
