//! How each value depends on the variables that are cut.

use esmc_tape::{Def, Expr, Fold, Node, Tape, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How a value or an expression depends on the variables that are cut in one direction. Later ties are stronger.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// Not at all.
    Free,
    /// At positions that none of its indices decides.
    Fixed,
    /// At positions that follow its index of this level. This is a guess: `demand` refuses what does not fit it.
    Along(usize),
}

/// One for each direction.
pub type Ties = Rc<[Tie]>;

/// The ties of every value, given those of the values that are variables.
pub fn find(tape: &Tape, directions: usize, of_variable: impl Fn(Value) -> Option<Ties>) -> Vec<Ties> {
    let mut finder = Finder { tape, directions, of_values: Vec::new(), of_exprs: FxHashMap::default() };
    for value in tape.values() {
        let ties = of_variable(value).unwrap_or_else(|| finder.of_statement(value));
        finder.of_values.push(ties);
    }
    finder.of_values
}

struct Finder<'a> {
    tape: &'a Tape,
    directions: usize,
    of_values: Vec<Ties>,
    /// An expression that reads nothing is free, and is not here.
    of_exprs: FxHashMap<Expr, Ties>,
}

impl Finder<'_> {
    fn of_statement(&mut self, value: Value) -> Ties {
        let tape = self.tape;
        let roots = tape[value].roots();
        for expr in tape.postorder_where(&roots, |expr| tape.facts(expr).reads && !self.of_exprs.contains_key(&expr)) {
            let ties = (0..self.directions).map(|direction| self.of_expr(expr, direction)).collect();
            self.of_exprs.insert(expr, ties);
        }
        let along = |direction: usize| match &tape[value].def {
            def if def.binds_axes() => self.strongest(&roots, direction),
            // The others have no index of their own that a position could follow.
            Def::Routine(_, arguments) => {
                let ties = arguments.iter().map(|argument| self.of_values[argument.index()][direction]);
                ties.fold(Tie::Free, Tie::max).min(Tie::Fixed)
            }
            _ => self.strongest(&roots, direction).min(Tie::Fixed),
        };
        (0..self.directions).map(along).collect()
    }

    fn of_expr(&self, expr: Expr, direction: usize) -> Tie {
        let node = &self.tape[expr];
        match (node, self.strongest(&node.operands(), direction)) {
            // A fold along the direction is a window sum if its bounds follow an index, and then follows that too.
            (Node::Fold(fold), Tie::Along(level)) if level >= fold.level.into() => {
                bounds_follow(self.tape, fold).map_or(Tie::Fixed, Tie::Along)
            }
            (Node::Read(value, subs), of_subs) => of_subs.max(self.of_read(*value, subs, direction)),
            (_, of_operands) => of_operands,
        }
    }

    /// A read follows the first index in its subscript along the tied axis.
    fn of_read(&self, value: Value, subs: &[Expr], direction: usize) -> Tie {
        match self.of_values[value.index()][direction] {
            Tie::Along(axis) => match self.tape.facts(subs[axis]).levels {
                0 => Tie::Fixed,
                levels => Tie::Along(levels.trailing_zeros() as usize),
            },
            tie => tie,
        }
    }

    fn strongest(&self, exprs: &[Expr], direction: usize) -> Tie {
        exprs.iter().filter_map(|expr| Some(self.of_exprs.get(expr)?[direction])).max().unwrap_or(Tie::Free)
    }
}

/// The outer level on which the start of a fold's loop depends.
fn bounds_follow(tape: &Tape, fold: &Fold) -> Option<usize> {
    let levels = fold.bounds.iter().fold(0, |all, &(start, _)| all | tape.facts(start).levels) & !fold.bound_levels();
    (levels != 0).then(|| levels.trailing_zeros() as usize)
}
