//! The derivatives of a library over cells, which are those of one cell, repeated.

use crate::error::underivable;
use crate::{Adapted, Error, Log, Request, Sizing};
use esmc_tape::Tape;

/// The passes that made the adapted tape, which one cell goes through too.
type Adapt = fn(&Tape, &Request, &mut Log) -> Result<Adapted, Error>;

/// Gives a tape over cells the derivatives that a library of one cell has. Any other gets them in `complete`.
pub fn derive_cells(
    lowered: &Tape,
    adapted: Tape,
    adapt: Adapt,
    request: &Request,
    log: &mut Log,
) -> Result<Tape, Error> {
    let Sizing::Cells { sets, inputs } = &request.sizing else { return Ok(adapted) };
    if request.derivatives == Default::default() {
        return Ok(adapted);
    }
    let tape = log.time("derive", || {
        let one = esmc_tile::one_cell(lowered, sets, inputs)?;
        let alone = Request { sizing: Sizing::Whole, ..request.clone() };
        let mut derived = adapt(&one.tape, &alone, &mut Log::default())?.tape;
        esmc_derive::add_entries(&mut derived, request.derivatives).map_err(underivable)?;
        Ok::<_, Error>(esmc_tile::repeat_derivatives(adapted, &derived, &one.is_per_cell)?)
    })?;
    log.verified("derive", tape)
}
