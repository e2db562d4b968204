//! Parts the rates of a split run's group into strands, which are integrated one after another.
//!
//! A strand takes the steps that its own states need, and its vectors may stay in a cache that the whole would overflow.

use crate::{Error, Log, Lowered};
use esmc_tape::{Tape, passes};

/// A strand of fewer unknowns would gain less than its code costs.
const FEWEST_UNKNOWNS: usize = 8000;
/// Each strand is compiled, and keeps a copy of the inputs.
const MOST_STRANDS: usize = 16;
/// Each also repeats what the rates share, such as the winds. All together may cost this many times the whole.
const MOST_WORK: i64 = 2;

/// The rates of some states.
pub struct Strand {
    /// Its tape has those states, and any that their rates read.
    pub lowered: Lowered,
    /// Their positions in the whole model.
    pub states: Vec<usize>,
}

/// The strands of the `moving` states. `lowered` must have no call but the rates, and no observed value.
pub fn strands(lowered: &Lowered, moving: &[usize]) -> Result<Vec<Strand>, Error> {
    let strand = |moving: &[usize]| -> Result<Strand, Error> {
        let log = &mut Log::default();
        let (tape, states) = log.time("restrict", || esmc_isolate::restrict(&lowered.tape, moving));
        let tape = log.verified("restrict", tape)?;
        Ok(Strand { lowered: Lowered { tape, source: lowered.source.clone(), log: Log::default() }, states })
    };
    let whole = strand(moving)?;
    let bundles = bundles(&lowered.tape, esmc_isolate::strands(&lowered.tape, moving));
    if bundles.len() == 1 {
        return Ok(vec![whole]);
    }
    let several = bundles.iter().map(|bundle| strand(bundle)).collect::<Result<Vec<_>, _>>()?;
    let work = |strand: &Strand| esmc_loops::work(&passes::expand(&passes::faults(&strand.lowered.tape)));
    let all = several.iter().map(work).fold(0, i64::saturating_add);
    Ok(if all / MOST_WORK <= work(&whole) { several } else { vec![whole] })
}

/// Joins neighbours among independent sets of states, until each is large enough and they are few enough.
fn bundles(tape: &Tape, sets: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let size = |set: &[usize]| set.iter().map(|&state| tape.interface.states[state].variable.count(&[])).sum::<usize>();
    let least = FEWEST_UNKNOWNS.max(sets.iter().map(|set| size(set)).sum::<usize>().div_ceil(MOST_STRANDS));
    let mut bundles: Vec<Vec<usize>> = Vec::new();
    let mut filled = least;
    for set in sets {
        if filled >= least {
            bundles.push(Vec::new());
            filled = 0;
        }
        filled += size(&set);
        bundles.last_mut().expect("one has been started").extend(set);
    }
    bundles.iter_mut().for_each(|bundle| bundle.sort_unstable());
    bundles
}
