//! Value numbering and pruning of statements.
//!
//! Expressions are numbered and folded as they are made. This pass does the same for whole statements: of two with
//! one shape and one definition the first stays, and a plain copy of a value becomes that value.
//!
//! ```text
//! a[9] = map k * x[i0]
//! b[9] = map k * x[i0]        =>      a[9] = map k * x[i0]
//! c[9] = map b[i0]                    d[9] = map a[i0] + a[i0]
//! d[9] = map a[i0] + c[i0]
//! ```
//!
//! Definitions must match as they stand: no sum is reordered to make them match.

use crate::{Copier, Def, Expr, Fold, Input, Node, Port, Rewrite, Routine, Shape, Subs, Tape, Type, Value, View};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A [`Def`] that compares by bits.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Argument(Port, View),
    Input(Input),
    Provided(Input),
    Floats(Type, Vec<u64>),
    Ints(Arc<[i64]>),
    Map(Expr),
    Sweep(usize, bool, Expr),
    Pack(Vec<Expr>),
    Scatter(Fold, Subs),
    Routine(Routine, Vec<Value>),
}

impl From<Def> for Key {
    fn from(def: Def) -> Key {
        match def {
            Def::Argument(port, view) => Key::Argument(port, view),
            Def::Input(input) => Key::Input(input),
            Def::Provided(input) => Key::Provided(input),
            Def::Floats(ty, data) => Key::Floats(ty, data.iter().map(|x| x.to_bits()).collect()),
            Def::Ints(data) => Key::Ints(data),
            Def::Map(body) => Key::Map(body),
            Def::Sweep { axis, reverse, body } => Key::Sweep(axis, reverse, body),
            Def::Pack(cells) => Key::Pack(cells),
            Def::Scatter { fold, subs } => Key::Scatter(fold, subs),
            Def::Routine(routine, arguments) => Key::Routine(routine, arguments),
        }
    }
}

/// The tape with one statement for each distinct definition. A statement that still has a fault stays its own.
pub(super) fn number(tape: &Tape) -> Tape {
    let mut copier = Copier::new(tape);
    let mut known: FxHashMap<(Shape, Key), Value> = FxHashMap::default();
    for old in tape.live_values() {
        let statement = &tape[old];
        if statement.fault.is_some() {
            copier.statement(old);
            continue;
        }
        let def = copier.def(&statement.def);
        let def = simplest(&copier.to, def);
        let new = copied_value(&mut copier.to, &statement.shape, &def).unwrap_or_else(|| {
            let entry = known.entry((statement.shape.clone(), def.clone().into()));
            *entry.or_insert_with(|| copier.to.define(statement.rule, &statement.shape, def))
        });
        copier.bind(old, new);
    }
    copier.finish()
}

/// The tape without the statements and expressions that nothing needs.
pub fn prune(tape: &Tape) -> Tape {
    let mut copier = Copier::new(tape);
    copier.live_statements();
    copier.finish()
}

/// A pack of equal cells is a map, and a pack of literals is data.
fn simplest(tape: &Tape, def: Def) -> Def {
    let Def::Pack(cells) = &def else { return def };
    if cells.iter().all(|&cell| cell == cells[0]) {
        return Def::Map(cells[0]);
    }
    let floats = cells.iter().map(|&cell| tape.as_float(cell)).collect::<Option<_>>();
    let ints = || cells.iter().map(|&cell| tape.as_int(cell)).collect::<Option<_>>();
    floats.map(|data| Def::Floats(tape.ty(cells[0]), data)).or_else(|| ints().map(Def::Ints)).unwrap_or(def)
}

/// The value that a definition merely repeats, cell for cell.
fn copied_value(tape: &mut Tape, shape: &Shape, def: &Def) -> Option<Value> {
    let &Def::Map(body) = def else { return None };
    let Node::Read(value, subs) = tape[body].clone() else { return None };
    (tape[value].shape == *shape && subs == tape.axes(shape)).then_some(value)
}
