//! The directions in which the domain is cut, and which values are its variables.

use crate::broadcast::Broadcasts;
use crate::decomposition::Cut;
use crate::refusal::{invalid, unsupported};
use crate::ties::{self, Tie, Ties};
use esmc_source::Diagnostic;
use esmc_tape::{
    BinaryOp, Cadence, Call, CompareOp, Def, Expr, Extent, InputDecl, Interface, Node, Range, Tape, Type, Value,
    Variable,
};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// The most cells by which a staggered index set may differ from its direction.
const MAX_STAGGER: i64 = 8;

/// What the restricted tape computes.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// A box that two sizes give in each direction.
    Tile,
    /// One cell, whose indices are inputs.
    Cell,
}

/// A state or an input, by its position in the interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum VariableId {
    State(usize),
    Input(usize),
}

/// For each axis of an array, the direction that cuts it, if any does.
pub type Cuts = Vec<Option<usize>>;

/// The axis of an array that a direction cuts.
pub fn axis_along(cuts: &Cuts, direction: usize) -> Option<usize> {
    cuts.iter().position(|&cut| cut == Some(direction))
}

/// One cut, and the place of the tile along it.
pub struct Direction {
    pub cut: Cut,
    /// Its cells in the whole domain.
    pub len: i64,
    /// The first owned cell.
    pub origin: Expr,
    /// The number of owned cells.
    pub count: Extent,
}

/// The whole domain, as its cuts see it.
pub struct Domain {
    pub unit: Unit,
    pub directions: Vec<Direction>,
    /// The interface before it is resized.
    pub whole: Interface,
    /// The values that are a variable's cells.
    variables: FxHashMap<Value, VariableId>,
    /// For each value of the whole domain.
    ties: Vec<Ties>,
    pub broadcasts: RefCell<Broadcasts>,
}

/// The first item that equals an earlier one.
fn first_repeat<T: PartialEq>(items: &[T]) -> Option<&T> {
    items.iter().enumerate().find(|&(at, item)| items[..at].contains(item)).map(|(_, item)| item)
}

fn variables(interface: &Interface) -> impl Iterator<Item = &Variable> {
    interface.states.iter().map(|state| &state.variable).chain(interface.inputs.iter().map(|input| &input.variable))
}

/// The length of an index set that some state or input has.
fn length_of(interface: &Interface, set: &str) -> Result<i64, Diagnostic> {
    let axes = || variables(interface).flat_map(|variable| variable.axes.iter().zip(&variable.shape));
    let len =
        axes().find(|(name, extent)| *name == set && !set.is_empty() && extent.max > 0).map(|(_, extent)| extent.max);
    len.ok_or_else(|| {
        invalid(format!("no state or input has cells along `{set}`")).suggest(set, axes().map(|axis| axis.0))
    })
}

impl Domain {
    /// Declares the sizes or the inputs that place the tile.
    pub fn new(tape: &mut Tape, cuts: &[Cut], unit: Unit) -> Result<Domain, Diagnostic> {
        let sets: Vec<&String> = cuts.iter().flat_map(|cut| &cut.sets).collect();
        if let Some(set) = first_repeat(&sets) {
            return Err(invalid(format!("`{set}` is named twice")));
        }
        let directions = cuts.iter().map(|cut| Direction::new(tape, cut, unit)).collect::<Result<_, _>>()?;
        let mut domain = Domain {
            unit,
            directions,
            whole: tape.interface.clone(),
            variables: find_variables(tape),
            ties: Vec::new(),
            broadcasts: RefCell::default(),
        };
        variables(&tape.interface).try_for_each(|variable| domain.check_one_axis_each(variable))?;
        domain.ties = ties::find(tape, cuts.len(), |value| domain.ties_of_variable(value));
        Ok(domain)
    }

    fn check_one_axis_each(&self, variable: &Variable) -> Result<(), Diagnostic> {
        let directions: Vec<usize> = self.cuts_of(variable).into_iter().flatten().collect();
        let Some(&direction) = first_repeat(&directions) else { return Ok(()) };
        Err(unsupported(format!("`{}` has two axes along `{}`", variable.name, self.directions[direction].name())))
    }

    fn ties_of_variable(&self, value: Value) -> Option<Ties> {
        let cuts = self.cuts_of(self.variable(self.variable_of(value)?));
        let tie = |direction: usize| axis_along(&cuts, direction).map_or(Tie::Free, Tie::Along);
        Some((0..self.directions.len()).map(tie).collect())
    }

    pub fn cuts_of(&self, variable: &Variable) -> Cuts {
        let direction = |set: &String| self.directions.iter().position(|direction| direction.cut.sets.contains(set));
        (0..variable.shape.len()).map(|axis| variable.axes.get(axis).and_then(direction)).collect()
    }

    /// Takes the cut axes off a variable, and says whether it had any.
    pub fn drop_axes(&self, variable: &mut Variable) -> bool {
        let cuts = self.cuts_of(variable);
        for axis in (0..cuts.len()).rev().filter(|&axis| cuts[axis].is_some()) {
            variable.shape.remove(axis);
            variable.axes.remove(axis);
        }
        cuts.len() > variable.shape.len()
    }

    /// The states, and then the inputs.
    pub fn variable_ids(&self) -> impl Iterator<Item = VariableId> {
        (0..self.whole.states.len()).map(VariableId::State).chain((0..self.whole.inputs.len()).map(VariableId::Input))
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        match id {
            VariableId::State(at) => &self.whole.states[at].variable,
            VariableId::Input(at) => &self.whole.inputs[at].variable,
        }
    }

    /// The variable whose cells a value is.
    pub fn variable_of(&self, value: Value) -> Option<VariableId> {
        self.variables.get(&value).copied()
    }

    /// The ties of a value of the whole domain, or of a broadcast of one.
    pub fn ties(&self, value: Value) -> Ties {
        self.ties.get(value.index()).cloned().unwrap_or_else(|| self.broadcasts.borrow().ties(value))
    }

    /// The cells that a tile owns of an axis, as the first from its origin and the last from its own last cell.
    pub fn owned(&self, direction: usize, extent: Extent) -> Range {
        Range { lo: 0, hi: (extent.max - self.directions[direction].len).max(0) }
    }
}

/// The inputs, and the views of the state's port that are the block of one state.
fn find_variables(tape: &Tape) -> FxHashMap<Value, VariableId> {
    let states = tape.interface.states.iter().enumerate();
    let blocks: FxHashMap<_, _> = states.map(|(at, state)| ((&state.offset, &state.variable.shape[..]), at)).collect();
    let state_port = tape.entry(Call::Rhs).and_then(|(signature, _)| signature.arguments.last().copied());
    let variable = |value: Value| match &tape[value].def {
        Def::Input(input) => Some(VariableId::Input(input.index())),
        Def::Argument(port, view) if Some(*port) == state_port => {
            blocks.get(&(&view.offset, &tape[value].shape[..])).copied().map(VariableId::State)
        }
        _ => None,
    };
    tape.values().filter_map(|value| Some((value, variable(value)?))).collect()
}

impl Direction {
    fn new(tape: &mut Tape, cut: &Cut, unit: Unit) -> Result<Direction, Diagnostic> {
        let name = cut.sets.first().map_or("", String::as_str);
        let len = length_of(&tape.interface, name)?;
        for set in &cut.sets {
            let own = length_of(&tape.interface, set)?;
            if (own - len).abs() > MAX_STAGGER {
                let message = format!("`{set}` has {own} cells and `{name}` has {len}, so they are not one direction");
                return Err(invalid(message).advise("give each direction a `--cut` of its own"));
            }
        }
        let (origin, count) = match unit {
            Unit::Tile => {
                let start = tape.size(&format!("start({name})"), len);
                let count = tape.size(&format!("count({name})"), len);
                (tape.make(Node::Size(start)), Extent { max: len, size: Some((count, 0)) })
            }
            Unit::Cell => (index_input(tape, name, len), Extent::fixed(1)),
        };
        Ok(Direction { cut: cut.clone(), len, origin, count })
    }

    pub fn name(&self) -> &str {
        &self.cut.sets[0]
    }

    /// Whether the cells of an axis repeat beyond its ends. Those of one with an extra face do not.
    pub fn repeats(&self, extent: Extent) -> bool {
        self.cut.periodic && extent.max <= self.len
    }
}

/// Declares the input that gives a cell's index in a set, and gives that index counted from 0.
fn index_input(tape: &mut Tape, set: &str, len: i64) -> Expr {
    let name = format!("index({set})");
    let description = format!("The cell's index in `{set}`, counted from 1.");
    let rule = tape.rule(&name, "");
    let cause = tape.cause(&format!("an index is a whole number from 1 to {len}"));
    let variable = Variable { name, description, lower: Some(1.0), upper: Some(len as f64), ..Variable::default() };
    let input = tape.input(InputDecl { variable, cadence: Cadence::Const, default: None });
    let given = tape.define(rule, &[], Def::Input(input));
    let given = tape.read(given, &[]);
    let whole = tape.convert(Type::Int, given);
    let index = tape.offset(whole, -1);
    let back = tape.convert(Type::F64, whole);
    let is_whole = tape.compare(CompareOp::Eq, back, given);
    let inside = tape.in_range(index, Extent::fixed(len));
    let ok = tape.and(is_whole, inside);
    let index = tape.guard(ok, cause, index);
    let index = tape.define(rule, &[], Def::Map(index));
    // The clamp gives the index its range, even where it has faulted.
    let index = tape.read(index, &[]);
    let first = tape.int(0);
    let last = tape.int(len - 1);
    let raised = tape.binary(BinaryOp::Max, index, first);
    tape.binary(BinaryOp::Min, raised, last)
}
