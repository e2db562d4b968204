//! The sparse Jacobian, as bands of terms whose number does not depend on the grid.
//!
//! Each statement's reads give its own [`Band`]s, from one reverse walk of its expression. The chain rule then
//! multiplies bands symbolically, so a mechanism gets one expression for each nonzero of its block, and a stencil
//! of a stencil one for each offset. Where that has no cheap form (a sweep, a scatter, a product of two dense
//! bands), the value stays an *intermediate*, which the runtime eliminates numerically.

mod band;
mod compose;
mod layout;
mod ragged;
mod structure;

pub(crate) use layout::displacement;

use crate::activity::{Activity, Refusal};
use crate::adjoint::Adjoint;
use crate::entries::Model;
use crate::links::links;
use crate::loops::Store;
use band::Band;
use compose::Composer;
use esmc_tape::{Expr, Tape, Value};
use structure::Structure;

/// Adds `jacobian_terms` and `jacobian_tables`.
pub(crate) fn add_entries(tape: &mut Tape, model: &Model) -> Result<(), Vec<Refusal>> {
    let mut activity = Activity::new(tape, model.arguments(tape, model.u));
    let path = activity.path(tape, &model.outputs()).clear()?;
    let mut structure = Structure::new(tape, activity);
    let mut store = Store::default();
    let mut own: Vec<(Value, Vec<Band>)> = Vec::new();
    for value in path {
        store.offer(tape, value);
        if structure.activity.is_source(value) {
            continue;
        }
        let one = tape.literal(tape[value].ty, 1.0);
        let unit = |tape: &mut Tape, _: &[Expr]| Adjoint::total(tape, one);
        let links = links(tape, &mut store, &mut structure, value, unit).into_iter();
        own.push((value, links.map(|link| Band::new(tape, &mut store, &structure, value, link)).collect()));
    }
    let mut composer = Composer::new(tape, store, own.iter().flat_map(|(_, bands)| bands));
    own.into_iter().for_each(|(value, bands)| composer.statement(tape, value, bands));
    layout::add_entries(tape, model, &structure.activity, composer);
    Ok(())
}
