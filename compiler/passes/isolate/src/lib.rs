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
//! | `coefficients` | gives the grid its share of that |
//! | `cell` | writes the cell's share |
//! | `members` | parts that by states, and finds those with the same equations |
//! | `strands` | parts the rates by states, where they cannot be parted by cells |

mod cell;
mod coefficients;
mod expand;
mod family;
mod members;
mod strands;

pub use coefficients::{Coefficients, Count, Power};
pub use family::{Direction, Element, Family, directions_of};
pub use members::Member;
pub use strands::{restrict, strands};

use coefficients::Layout;
use esmc_tape::Tape;
use expand::Expansion;

/// What a cell's equations are for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose<'a> {
    /// To be integrated. A coefficient that moves is a parabola in the cell's time.
    Rates {
        /// For each state of the model, whether it must not go below 0. In a cell's tape it then has that bound.
        is_amount: &'a [bool],
    },
    /// To be differentiated at one time. What does not change the Jacobian is left out, and the cell is one member,
    /// which has the coefficients in the grid's order.
    Jacobian,
}

/// What [`isolate`] gives.
#[derive(Clone, Debug)]
pub struct Isolated {
    /// The parts of a cell.
    pub members: Vec<Member>,
    /// The model of each kind of those. [`Power`] says what its inputs are.
    pub kinds: Vec<Tape>,
    /// The grid's call for their coefficients.
    pub coefficients: Coefficients,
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

/// Gives a model's tape the call that computes a family's coefficients, and makes the tapes of one cell.
///
/// None if the cell is too large to write out. For [`Purpose::Rates`] the tape must come from lowering, and a model is
/// refused too if a fault follows the family's states, since the grid checks for faults and never sees a cell's steps.
pub fn isolate(tape: &mut Tape, family: &Family, purpose: Purpose) -> Option<Isolated> {
    let is_moving = matches!(purpose, Purpose::Rates { .. });
    let sets = is_moving.then(|| strands(tape, &family.states)).filter(|sets| sets.len() > 1).unwrap_or_default();
    let selectors = members::selectors(tape, &sets);
    let no_amounts = vec![false; tape.interface.states.len()];
    let mut expansion = Expansion::new(tape, family)?;
    let (watched, is_amount) = match purpose {
        Purpose::Rates { is_amount } => (expansion.faulting_values()?, is_amount),
        Purpose::Jacobian => {
            expansion.drop_addends();
            (Vec::new(), &no_amounts[..])
        }
    };
    let [leaves, rates] = [expansion.leaves.clone(), expansion.rates.clone()];
    let (_, mut givens) = coefficients::walk(&mut expansion, &leaves, &rates);
    givens.extend(selectors.iter().filter(|_| !sets.is_empty()));
    let layout = Layout::new(expansion.tape, givens, |given| is_moving && given.moves(expansion.tape));
    let (members, kinds) = members::part(&mut expansion, family, &layout, sets, &selectors, is_amount);
    Some(Isolated { members, kinds, coefficients: coefficients::add_call(tape, family, &layout, watched) })
}
