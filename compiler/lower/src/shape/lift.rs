//! Makes arrays of the states that have no shape, and whose right sides are arrays.

use super::infer::Shapes;
use crate::analysis::equations::Role;
use crate::axes::{Axes, cell_count};
use esmc_model::VarId;
use rustc_hash::FxHashMap;

/// Gives each such state the shape of its right side. That may make arrays of other right sides, so it repeats.
pub fn lift_states(shapes: &mut Shapes) {
    let system = shapes.system;
    let mut scalars = system.equations.with_role(Role::State);
    scalars.retain(|&state| shapes.of_variable(state).is_empty());
    loop {
        let lift = |&state: &VarId| Some((state, first_array(shapes, state)?));
        let lifted: FxHashMap<VarId, Axes> = scalars.iter().filter_map(lift).collect();
        if lifted.is_empty() {
            return;
        }
        scalars.retain(|state| !lifted.contains_key(state));
        shapes.known().reshape_states(system, lifted);
    }
}

/// The shape of the first right side of a state that is no single number.
fn first_array(shapes: &mut Shapes, state: VarId) -> Option<Axes> {
    let own = &shapes.system.equations[state];
    let mut right_sides = own.rates.iter().chain(&own.starts).map(|piece| shapes.of_right_side(piece.rhs));
    right_sides.find(|axes| cell_count(axes) != 1)
}
