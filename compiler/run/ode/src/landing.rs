//! Moves the end of a step onto any edge that it has overshot.
//!
//! Zero is an edge for each element whose rate is not negative there, as a reaction's species are. Just below it such a
//! species may react with itself and run away, so even a dip within the tolerance must not stay.

use crate::Failure;
use crate::rates::{Context, Rates};
use crate::trial::{Setback, Trial};
use crate::vectors::all;
use std::ops::Range;

/// The end of a step was moved.
pub struct Landing {
    /// The elements that were moved.
    pub elements: Vec<usize>,
    /// The rates there.
    pub rate: Vec<f64>,
}

/// The end of a step, with the elements that have dipped below 0 and belong on it put there.
struct Rested {
    dipped: Vec<usize>,
    state: Vec<f64>,
    rate: Vec<f64>,
}

/// Moves the trial's state, if it must be moved.
pub fn land(rates: &mut Rates, start: &[f64], trial: &mut Trial) -> Result<Option<Landing>, Setback> {
    let Some(Rested { dipped, state, rate }) = rest_on_zero(rates, start, trial)? else { return Ok(None) };

    // That evaluation was really made inside the domain, so the domain holds the state with every edge in it.
    let Context { allowance, domain, .. } = &mut *rates.context;
    if let Some(&element) = dipped.iter().find(|&&k| -trial.state[k] > allowance.allowed[k]) {
        return Err(Setback::Negative(element));
    }
    let inside = domain.inside(&state);
    let mut moves: Vec<f64> = inside.iter().zip(&trial.state).map(|(to, from)| to - from).collect();
    let elements: Vec<usize> = (0..moves.len()).filter(|&k| moves[k] != 0.0).collect();
    trial.state.copy_from_slice(inside);
    // Only the moves to other edges can show that the solution itself leaves the domain.
    dipped.iter().for_each(|&k| moves[k] = 0.0);
    domain.count_move(allowance.norm(&moves))?;
    Ok((!elements.is_empty()).then_some(Landing { elements, rate }))
}

/// `None` if nothing has dipped and no other edge is known, which costs no evaluation.
fn rest_on_zero(rates: &mut Rates, start: &[f64], trial: &Trial) -> Result<Option<Rested>, Failure> {
    let has_dipped = |end: f64, start: f64| (end < 0.0) & (start >= 0.0);
    let in_block =
        |range: Range<usize>| !all(&trial.state[range.clone()], &start[range], |end, start| !has_dipped(end, start));
    let mut dipped = Vec::new();
    if rates.system.rests_on_zero() && rates.context.team.any(start.len(), in_block) {
        dipped.extend((0..start.len()).filter(|&k| has_dipped(trial.state[k], start[k])));
    }
    let mut rate = Vec::new();
    // An element that would fall at 0 has a right to be below it, and may then pull others after it.
    loop {
        if dipped.is_empty() && !rates.context.domain.has_edge() {
            return Ok(None);
        }
        let mut landed = trial.state.clone();
        dipped.iter().for_each(|&k| landed[k] = 0.0);
        rate.resize(start.len(), 0.0);
        let count = dipped.len();
        match rates.evaluate(trial.length, &landed, &mut rate) {
            Ok(()) => dipped.retain(|&k| rate[k] >= 0.0),
            // A pole at 0 is no edge.
            Err(_) if count > 0 => dipped.clear(),
            Err(failure) => return Err(failure),
        }
        if dipped.len() == count {
            return Ok(Some(Rested { dipped, state: landed, rate }));
        }
    }
}
