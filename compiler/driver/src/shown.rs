//! The tape that `emit` and `report` speak of.

use crate::{BuildOptions, Error, Log, Lowered, Request, integrator, passes};
use esmc_tape::Tape;

/// The model's tape through [`passes::complete`], or that of its integrator if the options ask for one. `request`
/// becomes what the remaining passes are asked for.
pub fn shown(lowered: &Lowered, options: &BuildOptions, request: &mut Request, log: &mut Log) -> Result<Tape, Error> {
    if !options.integrator {
        return passes::complete(passes::adapt(&lowered.tape, request, log)?.tape, request, log);
    }
    let integrator = integrator(lowered, request, |_| (), log)?;
    *request = integrator.request;
    Ok(integrator.tape)
}
