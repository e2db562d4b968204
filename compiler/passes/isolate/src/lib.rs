//! Finds the equations of one cell within those of a grid, so that lanes can integrate or factor them.
//!
//! The rates of a cell are written out in terms of that cell's own unknowns. Whatever else they read becomes a
//! *coefficient*, which the grid's tape computes for all cells at once, in any way that the model has.
//!
//! ```text
//! D(x[i]) = -A * exp(-E / T[i]) * x[i] + K * (x[i - 1] - x[i])
//!
//! the grid:  c0[i] = -A * exp(-E / T[i])     c1[i] = x[i - 1]
//! one cell:  D(x) = c0 * x + K * (c1 - x)
//! ```
//!
//! If no coefficient reads the states, the cells are independent, and a split run integrates each by itself. Otherwise
//! the cell's Jacobian is a block on the diagonal of the grid's, which preconditions a Krylov method.
//!
//! | module | step |
//! |---|---|
//! | `family` | says which states a cell has, and along which axes it is repeated |
//! | `expand` | writes each rate of a cell as one expression of the grid's indices |
//! | `coefficients` | parts that into the grid's share and the cell's |
//! | `strands` | parts the rates by states, where they cannot be parted by cells |

mod coefficients;
mod expand;
mod family;
mod strands;

pub use coefficients::{Coefficients, Count, Isolated, Power};
pub use family::{Direction, Element, Family, directions_of};
pub use strands::{restrict, strands};

use esmc_tape::Tape;
use expand::Expansion;

/// What a cell's equations are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To be integrated. A coefficient that moves is a parabola in the cell's time.
    Rates,
    /// To be differentiated at one time. What does not change the Jacobian is left out.
    Jacobian,
}

/// The directions of a family along which a cell's rates read other cells. None if they are too long to write out.
pub fn coupled_directions(tape: &Tape, family: &Family) -> Option<Vec<Direction>> {
    let coupling = Expansion::new(&mut tape.clone(), family)?.coupling;
    let is_coupled = |&(level, _): &(usize, &Direction)| coupling >> level & 1 == 1;
    Some(family.directions.iter().enumerate().filter(is_coupled).map(|(_, direction)| direction.clone()).collect())
}

/// The family of these states whose cells are smallest and yet independent, if they have any such. The search goes
/// from small cells to large, and ends at the first that is not wanted.
pub fn independent_family(tape: &Tape, states: &[usize], is_wanted: impl Fn(&Family) -> bool) -> Option<Family> {
    let mut family = Family::along_shared_directions(&tape.interface, states);
    while !family.directions.is_empty() && is_wanted(&family) {
        let coupled = coupled_directions(tape, &family)?;
        if coupled.is_empty() {
            return Some(family);
        }
        family.directions.retain(|direction| !coupled.contains(direction));
    }
    None
}

/// Gives a model's tape the call that computes a family's coefficients, and makes the tape of one cell.
///
/// None if the cell is too large to write out. For [`Purpose::Rates`] the tape must come from lowering, and a model is
/// refused too if a fault follows the family's states, since the grid checks for faults and never sees a cell's steps.
pub fn isolate(tape: &mut Tape, family: &Family, purpose: Purpose) -> Option<Isolated> {
    let mut expansion = Expansion::new(tape, family)?;
    let watched = match purpose {
        Purpose::Rates => expansion.faulting_values()?,
        Purpose::Jacobian => {
            expansion.drop_addends();
            Vec::new()
        }
    };
    Some(coefficients::part(expansion, family, purpose, watched))
}
