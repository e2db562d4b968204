//! A statement's derivative as a list of links, one for each read that varies.
//!
//! With the seed 1 the links are the statement's own sparse Jacobian. With its adjoint as the seed, they are what
//! it adds to the adjoints of its operands.

use crate::adjoint::{Adjoint, Context, propagate};
use crate::algebra::Algebra;
use crate::folds::{Share, share_in_fold, share_in_scatter};
use crate::nest::{Loop, loops_of, open};
use crate::rules::wide;
use crate::store::Store;
use crate::sweeps::unswept;
use esmc_tape::{Def, Expr, Fold, Node, Rule, Subs, Tape, Value, deep};

/// At each point of the loops where `filter` holds, the cell `row` depends on the cell `column` of `source`.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    /// The statement's axes, if they are in scope, and then the loops of the folds around the read.
    pub loops: Vec<Loop>,
    /// How many of the loops are axes.
    pub rank: usize,
    pub filter: Expr,
    pub row: Subs,
    pub source: Value,
    pub column: Subs,
    /// The partial times the seed, in binary64.
    pub weight: Expr,
    /// As [`Adjoint::gate`].
    pub gate: Expr,
    /// As [`Adjoint::region`].
    pub region: Expr,
    /// As [`Adjoint::steep`].
    pub steep: bool,
}

/// The links of one statement. `seed` gives the adjoint of a cell, in the statement's type.
pub(crate) fn links(
    tape: &mut Tape,
    store: &mut Store,
    context: &mut impl Context,
    value: Value,
    mut seed: impl FnMut(&mut Tape, &[Expr]) -> Adjoint,
) -> Vec<Link> {
    let statement = tape[value].clone();
    let always = tape.bool(true);
    let mut walk = Walk { tape, store, context, rule: statement.rule, links: Vec::new() };
    let scope = |loops: Vec<Loop>, row| Scope { rank: loops.len(), loops, filter: always, row };
    match statement.def {
        Def::Map(body) | Def::Sweep { body, .. } => {
            let body = unswept(walk.tape, value, body);
            let scope = scope(Loop::axes(walk.tape, &statement.shape), walk.tape.axes(&statement.shape));
            let seed = seed(walk.tape, &scope.row);
            walk.expr(&scope, body, seed);
        }
        Def::Pack(cells) => {
            for (position, cell) in cells.into_iter().enumerate() {
                let scope = scope(Vec::new(), walk.tape.subscripts_at(position as i64, &statement.shape));
                let seed = seed(walk.tape, &scope.row);
                walk.expr(&scope, cell, seed);
            }
        }
        Def::Scatter { fold, subs } => {
            let share = share_in_scatter(walk.tape, value);
            let inside = walk.tape.in_box(&subs, &statement.shape);
            let seed = seed(walk.tape, &subs);
            walk.terms(&Scope { filter: inside, ..scope(Vec::new(), subs) }, &fold, share, seed);
        }
        _ => unreachable!("what is given is a source or does not vary, and a routine is refused"),
    }
    walk.links
}

/// Where in a statement the walk is. The fields are those of a [`Link`].
#[derive(Clone)]
struct Scope {
    loops: Vec<Loop>,
    rank: usize,
    filter: Expr,
    row: Subs,
}

struct Walk<'a, C> {
    tape: &'a mut Tape,
    store: &'a mut Store,
    context: &'a mut C,
    rule: Rule,
    links: Vec<Link>,
}

impl<C: Context> Walk<'_, C> {
    fn expr(&mut self, scope: &Scope, root: Expr, seed: Adjoint) {
        for (leaf, adjoint) in propagate(self.tape, vec![(root, seed)], self.context) {
            match self.tape[leaf].clone() {
                Node::Read(source, column) => {
                    let Scope { loops, rank, filter, row } = scope.clone();
                    let weight = wide(self.tape, adjoint.value);
                    let Adjoint { gate, region, steep, .. } = adjoint;
                    self.links.push(Link { loops, rank, filter, row, source, column, weight, gate, region, steep });
                }
                Node::Fold(fold) => deep(|| self.fold(scope, &fold, adjoint)),
                node => unreachable!("{node:?} is no leaf"),
            }
        }
    }

    /// The adjoint of a fold is the same for all of its terms, so it is computed once, before the loops.
    fn fold(&mut self, scope: &Scope, fold: &Fold, adjoint: Adjoint) {
        let kept = self.store.keep(self.tape, self.rule, &scope.loops, adjoint.value);
        let mut seed = adjoint;
        if kept != adjoint.value {
            let make = if self.tape.is_true(adjoint.gate) { Adjoint::total } else { Adjoint::partial };
            seed = make(self.tape, kept);
            seed.region = adjoint.region;
            seed.steep = adjoint.steep;
        }
        let fold = open(self.tape, fold, scope.loops.len());
        let share = share_in_fold(self.tape, &fold);
        self.terms(scope, &fold, share, seed);
    }

    /// Goes on into the term of a reduction, which takes its share of the seed.
    fn terms(&mut self, outer: &Scope, fold: &Fold, share: Share, seed: Adjoint) {
        let mut scope = outer.clone();
        scope.loops.extend(loops_of(self.tape, fold));
        scope.filter = self.tape.and(scope.filter, fold.filter);
        let seed = match share {
            Share::Whole => seed,
            Share::Chosen(chosen) => seed.only(self.tape, chosen, self.context),
            Share::Weighted(weight) => seed.map(self.tape, false, |tape, seed| tape.mul(seed, weight)),
        };
        self.expr(&scope, fold.term, seed);
    }
}
