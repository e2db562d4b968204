//! The calls that only factor a cell's matrix and solve with it, for a caller that keeps the factors of every cell.

use crate::buffer::Writer;
use crate::layout::Staged;
use crate::system::System;
use crate::{Refusal, Request, keep_only_signals};
use esmc_plan::lanes::Factoring;
use esmc_tape::Tape;

/// The factoring of one cell's tape, whose rates must not read the time.
pub fn factoring(one_cell: &Tape, request: &Request) -> Result<(Tape, Factoring), Refusal> {
    let mut tape = one_cell.clone();
    let mut writer = Writer::new(&mut tape, request.width);
    let system = System::new(&mut writer, request)?;
    keep_only_signals(writer.tape, request.purpose);

    let prepare = system.constants.add_call(&mut writer, system.buffers.constants);
    let layout = Staged::new(&mut writer, &system, system.factors.products <= request.unroll_limit);
    let factoring = Factoring {
        width: request.width,
        order: system.factors.order.clone(),
        own: system.buffers.own,
        state: system.buffers.state,
        clock: layout.clock,
        side: layout.side,
        factors: layout.factors,
        factor: prepare.into_iter().chain(layout.factoring).collect(),
        solve: layout.solve,
    };
    tape.blank_dead_statements();
    Ok((tape, factoring))
}
