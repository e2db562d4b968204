//! Tells from a model's structure, before any Jacobian is compiled, whether its factors would fill in.
//!
//! To factor a grid, one cuts it in two across its longest direction. The unknowns on the cut end up in one dense
//! matrix, whose cube is most of the work. That is little for a line or a plane, and ruinous for a volume.

use esmc_isolate::{Family, coupled_directions};
use esmc_ode::Fill;
use esmc_tape::Tape;

/// A model of fewer unknowns is always factored whole.
const FEW_UNKNOWNS: usize = 2000;
/// The factors cost too much if the cubes of the cuts add up to this,
const MOST_WORK: f64 = 5e7;
/// and to this for each unknown.
const MOST_WORK_EACH: f64 = 2000.0;
/// So many cells that do not read one another are factored faster in lanes, and their blocks are exact.
const MANY_CELLS: usize = 256;
/// A direction this long may list the cells of a mesh, or those of a dense matrix, and is then no line.
const LONG: usize = 1000;

pub fn estimate(tape: &Tape) -> Fill {
    let interface = &tape.interface;
    let unknowns = interface.unknowns();
    if unknowns < FEW_UNKNOWNS {
        return Fill::Little;
    }
    let families = Family::all(interface, &[]);
    let grids: Vec<&Family> = families.iter().filter(|family| !family.directions.is_empty()).collect();

    // The unknowns that are coupled to one another, and those of them on the cut.
    let mut coupled = 0.0;
    let mut cut = 0.0;
    let mut may_be_mesh = false;
    for family in &grids {
        // Staggered fields couple their cells by way of each other.
        let own = (grids.len() == 1).then(|| coupled_directions(tape, family)).flatten();
        let directions = own.as_ref().unwrap_or(&family.directions);
        if directions.is_empty() && families.len() == 1 {
            return if family.cells() >= MANY_CELLS { Fill::Much } else { Fill::Little };
        }
        may_be_mesh |= directions.iter().any(|direction| direction.len >= LONG);
        let lens = directions.iter().map(|direction| direction.len as f64);
        let count = family.unknowns(interface) as f64 * lens.clone().product::<f64>();
        coupled += count;
        cut += count / lens.fold(1.0, f64::max);
    }
    let work_each = cut * cut * cut / coupled;
    if work_each > MOST_WORK_EACH && work_each * unknowns as f64 > MOST_WORK {
        Fill::Much
    } else if may_be_mesh {
        Fill::Unknown
    } else {
        Fill::Little
    }
}
