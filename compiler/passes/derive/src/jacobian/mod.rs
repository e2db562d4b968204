//! The sparse Jacobian, as bands of terms whose number does not depend on the grid.
//!
//! Each statement's reads give its own [`Band`]s, from one reverse walk of its expression. The chain rule then
//! multiplies bands symbolically, so a mechanism gets one expression for each nonzero of its block, and a stencil
//! of a stencil one for each offset. Where that has no cheap form (a sweep, a scatter, a product of two dense
//! bands, a long chain of stencils), the value stays an *intermediate*, which the runtime eliminates numerically.

mod band;
mod compose;
mod layout;
mod place;
mod ragged;
mod structure;

use crate::activity::Activity;
use crate::adjoint::Adjoint;
use crate::links::links;
use crate::refusal::Refusal;
use crate::rhs::Rhs;
use crate::store::Store;
use band::Band;
use compose::Composer;
use esmc_tape::{Expr, Tape, Value};
use structure::Structure;

/// Adds `jacobian_terms` and `jacobian_tables`. `bordered` is as in [`Wanted`](crate::Wanted).
pub(crate) fn add_entries(tape: &mut Tape, rhs: &Rhs, bordered: bool) -> Result<(), Vec<Refusal>> {
    let mut activity = Activity::new(tape, rhs.arguments(tape, rhs.u));
    let path = activity.path(tape, &rhs.outputs()).differentiable()?;
    let mut structure = Structure::new(tape, activity);

    // Each statement's bands with respect to its own operands. All are needed before any product, since whether a value
    // is multiplied through depends on how many bands read it.
    let mut store = Store::default();
    let mut own: Vec<(Value, Vec<Band>)> = Vec::new();
    for value in path {
        store.offer(tape, value);
        if !structure.activity.is_source(value) {
            own.push((value, own_bands(tape, &mut store, &mut structure, value)));
        }
    }

    // The chain rule, operands first.
    let mut composer = Composer::new(tape, store, own.iter().flat_map(|(_, bands)| bands), bordered);
    for (value, bands) in own {
        composer.statement(tape, value, bands);
    }

    let system = place::place(tape, rhs, &structure.activity, &composer.bands);
    layout::add_entries(tape, rhs, composer.store, system);
    Ok(())
}

fn own_bands(tape: &mut Tape, store: &mut Store, structure: &mut Structure, value: Value) -> Vec<Band> {
    let one = tape.literal(tape[value].ty, 1.0);
    let unit = |tape: &mut Tape, _: &[Expr]| Adjoint::total(tape, one);
    let links = links(tape, store, structure, value, unit);
    links.into_iter().map(|link| Band::new(tape, store, structure, value, link)).collect()
}
