//! The directions in which the domain is cut, and how each value depends on them.

use crate::Cut;
use crate::stretch::Stretched;
use esmc_source::Diagnostic;
use esmc_tape::{
    BinaryOp, Cadence, Call, CompareOp, Def, Expr, Extent, InputDecl, Interface, Node, Range, Tape, Type, Value,
    Variable,
};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// The most cells by which a staggered index set may differ from its direction.
const MAX_STAGGER: i64 = 8;

/// What the restricted tape computes.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    /// A box that two sizes give in each direction.
    Tile,
    /// One cell, whose indices are inputs.
    Cell,
}

/// A state or an input, by its position in the interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Named {
    State(usize),
    Input(usize),
}

/// For each axis of an array, the direction that cuts it, if any does.
pub type Cuts = Vec<Option<usize>>;

pub struct Direction {
    pub cut: Cut,
    /// Its cells in the whole domain.
    pub len: i64,
    /// The first owned cell.
    pub origin: Expr,
    /// The number of owned cells.
    pub count: Extent,
}

/// How a value or an expression depends on the variables that are cut in one direction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// Not at all.
    Free,
    /// At positions that none of its indices decides.
    Fixed,
    /// At positions that follow its index of this level. This is a guess: `demand` refuses what does not fit it.
    Along(usize),
}

pub struct Domain {
    pub site: Site,
    pub directions: Vec<Direction>,
    /// The interface of the whole domain.
    pub whole: Interface,
    /// For each value of the whole domain, one for each direction.
    ties: Vec<Rc<[Tie]>>,
    pub stretched: RefCell<Stretched>,
    named: FxHashMap<Value, Named>,
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::invalid("tile", message)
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
    pub fn new(tape: &mut Tape, cuts: &[Cut], site: Site) -> Result<Domain, Diagnostic> {
        let sets: Vec<&String> = cuts.iter().flat_map(|cut| &cut.sets).collect();
        if let Some(at) = (0..sets.len()).find(|&at| sets[..at].contains(&sets[at])) {
            return Err(invalid(format!("`{}` is named twice", sets[at])));
        }
        let directions = cuts.iter().map(|cut| Direction::new(tape, cut, site)).collect::<Result<_, _>>()?;
        let mut domain = Domain {
            site,
            directions,
            whole: tape.interface.clone(),
            ties: Vec::new(),
            stretched: Default::default(),
            named: Default::default(),
        };
        for variable in variables(&tape.interface) {
            let cuts: Vec<usize> = domain.cuts_of(variable).into_iter().flatten().collect();
            if let Some(at) = (0..cuts.len()).find(|&at| cuts[..at].contains(&cuts[at])) {
                let name = domain.directions[cuts[at]].name();
                return Err(Diagnostic::unsupported(
                    "tile",
                    format!("`{}` has two axes along `{name}`", variable.name),
                ));
            }
        }
        domain.tie(tape);
        Ok(domain)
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

    pub fn variable(&self, named: Named) -> &Variable {
        match named {
            Named::State(at) => &self.whole.states[at].variable,
            Named::Input(at) => &self.whole.inputs[at].variable,
        }
    }

    /// The variable whose cells a value is.
    pub fn named(&self, value: Value) -> Option<Named> {
        self.named.get(&value).copied()
    }

    /// One for each direction.
    pub fn ties(&self, value: Value) -> Rc<[Tie]> {
        self.ties.get(value.index()).cloned().unwrap_or_else(|| self.stretched.borrow().ties(value))
    }

    /// The cells that a tile owns of an axis, as the first from its origin and the last from its own last cell.
    pub fn owned(&self, direction: usize, extent: Extent) -> Range {
        Range { lo: 0, hi: (extent.max - self.directions[direction].len).max(0) }
    }

    fn tie(&mut self, tape: &Tape) {
        let starts = self.whole.states.iter().enumerate();
        let states: FxHashMap<_, _> =
            starts.map(|(at, state)| ((state.offset.clone(), state.variable.shape.clone()), at)).collect();
        let u = tape.entry(Call::Rhs).and_then(|(signature, _)| signature.arguments.last().copied());
        let mut of_exprs: FxHashMap<Expr, Vec<Tie>> = FxHashMap::default();
        for value in tape.values() {
            let statement = &tape[value];
            let named = match &statement.def {
                Def::Input(input) => Some(Named::Input(input.index())),
                Def::Argument(port, view) if Some(*port) == u => {
                    states.get(&(view.offset.clone(), statement.shape.to_vec())).copied().map(Named::State)
                }
                _ => None,
            };
            self.named.extend(named.map(|named| (value, named)));
            let ties = match named.map(|named| self.cuts_of(self.variable(named))) {
                Some(cuts) => {
                    self.each(|at| cuts.iter().position(|&cut| cut == Some(at)).map_or(Tie::Free, Tie::Along))
                }
                None => self.ties_of_statement(tape, value, &mut of_exprs),
            };
            self.ties.push(ties.into());
        }
    }

    fn each(&self, tie: impl Fn(usize) -> Tie) -> Vec<Tie> {
        (0..self.directions.len()).map(tie).collect()
    }

    fn ties_of_statement(&self, tape: &Tape, value: Value, of_exprs: &mut FxHashMap<Expr, Vec<Tie>>) -> Vec<Tie> {
        let statement = &tape[value];
        let roots = [statement.def.roots(), statement.fault.into_iter().collect()].concat();
        let strongest = |known: &FxHashMap<Expr, Vec<Tie>>, exprs: &[Expr], at: usize| {
            exprs.iter().filter_map(|expr| Some(known.get(expr)?[at])).max().unwrap_or(Tie::Free)
        };
        for expr in tape.postorder_where(&roots, |expr| tape.facts(expr).reads && !of_exprs.contains_key(&expr)) {
            let ties = self.each(|at| match (&tape[expr], strongest(of_exprs, &tape[expr].operands(), at)) {
                // A fold along the direction is a window sum if its bounds follow an index, and then follows that too.
                (Node::Fold(fold), Tie::Along(level)) if level >= fold.level.into() => {
                    bounds_follow(tape, fold).map_or(Tie::Fixed, Tie::Along)
                }
                (Node::Read(value, subs), below) => below.max(match self.ties(*value)[at] {
                    Tie::Along(axis) if tape.facts(subs[axis]).levels == 0 => Tie::Fixed,
                    Tie::Along(axis) => Tie::Along(tape.facts(subs[axis]).levels.trailing_zeros() as usize),
                    tie => tie,
                }),
                (_, below) => below,
            });
            of_exprs.insert(expr, ties);
        }
        self.each(|at| match &statement.def {
            Def::Map(_) | Def::Sweep { .. } => strongest(of_exprs, &roots, at),
            Def::Routine(_, arguments) => {
                arguments.iter().map(|&x| self.ties(x)[at]).fold(Tie::Free, Tie::max).min(Tie::Fixed)
            }
            _ => strongest(of_exprs, &roots, at).min(Tie::Fixed),
        })
    }
}

/// The outer level on which the start of a fold's loop depends.
fn bounds_follow(tape: &Tape, fold: &esmc_tape::Fold) -> Option<usize> {
    let levels = fold.bounds.iter().fold(0, |all, &(start, _)| all | tape.facts(start).levels) & !fold.bound_levels();
    (levels != 0).then(|| levels.trailing_zeros() as usize)
}

impl Direction {
    fn new(tape: &mut Tape, cut: &Cut, site: Site) -> Result<Direction, Diagnostic> {
        let name = cut.sets.first().map_or("", String::as_str);
        let len = length_of(&tape.interface, name)?;
        for set in &cut.sets {
            let own = length_of(&tape.interface, set)?;
            if (own - len).abs() > MAX_STAGGER {
                let message = format!("`{set}` has {own} cells and `{name}` has {len}, so they are not one direction");
                return Err(invalid(message).advise("give each direction a `--cut` of its own"));
            }
        }
        let (origin, count) = match site {
            Site::Tile => {
                let start = tape.size(&format!("start({name})"), len);
                let count = tape.size(&format!("count({name})"), len);
                (tape.make(Node::Size(start)), Extent { max: len, size: Some((count, 0)) })
            }
            Site::Cell => (index_input(tape, name, len), Extent::fixed(1)),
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
    let index = tape.read(index, &[]);
    let first = tape.int(0);
    let last = tape.int(len - 1);
    let raised = tape.binary(BinaryOp::Max, index, first);
    tape.binary(BinaryOp::Min, raised, last)
}
