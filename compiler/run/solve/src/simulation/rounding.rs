//! Works out how coarse a model's numbers are, and refuses a clock that cannot tell the time.

use crate::program::Program;
use crate::tolerances::is_single;
use esmc_ode::Rounding;
use esmc_plan::Call;
use esmc_runtime::{Buffer, BufferMut, Instance};
use esmc_source::Diagnostic;
use std::collections::HashSet;
use std::ops::Range;

/// A value that moves in steps of more than this part of the run is slow, and not a clock.
const SLOW: f64 = 2e-7;
/// A binary32 time is too coarse if it moves in steps of more than this part of the run,
const TOO_COARSE: f64 = 1e-4;
/// or of more than 1 where it is this many times the length of the run.
const FAR_ORIGIN: f64 = 4.0;
/// Steps below this are never too coarse. They are those of a value such as `288 + t`, which is no time.
const FINE: f64 = 1.0 / 256.0;

pub fn of(program: &Program, instance: &mut Instance, span: [f64; 2]) -> Result<Rounding, esmc_driver::Error> {
    let model = program.model();
    Ok(Rounding {
        single: single_states(program, instance),
        computes_in_single: model.variables.as_slice().iter().any(|variable| is_single(model, variable)),
        time_grain: time_grain(program, instance, span)?,
    })
}

/// The elements of the state that are stored in binary32.
pub fn single_states(program: &Program, instance: &Instance) -> Vec<Range<usize>> {
    let model = program.model();
    let singles = model.variables.as_slice().iter().filter(|variable| is_single(model, variable));
    let singles: HashSet<&str> = singles.map(|variable| &*variable.name).collect();
    let states = program.interface().states.iter().enumerate();
    let single_states = states.filter(|(_, state)| singles.contains(&*state.variable.name));
    single_states.map(|(state, _)| instance.state_range(state)).collect()
}

/// The largest step in which any of the model's clocks moves during the run.
fn time_grain(program: &Program, instance: &mut Instance, span: [f64; 2]) -> Result<f64, esmc_driver::Error> {
    let clocks = &program.switches.clocks;
    let run = span[1] - span[0];
    let mut coarsest = 0.0_f64;
    let mut readings = vec![0.0; clocks.len()];
    let mut paces = readings.clone();
    for t in span.into_iter().filter(|_| run > 0.0 && !clocks.is_empty()) {
        let mut results = [&mut readings[..], &mut paces].map(BufferMut::F64);
        instance.call_despite_faults(instance.find_entry(Call::Clocks)?, &[Buffer::F64(&[t])], &mut results)?;
        for ((clock, reading), &pace) in clocks.iter().zip(&readings).zip(&paces) {
            let size = reading.abs();
            let spacing =
                if clock.is_single { f64::from((size as f32).next_up()) - size } else { size.next_up() - size };
            let is_too_coarse = spacing > TOO_COARSE * run || (spacing > 1.0 && size > FAR_ORIGIN * run);
            if clock.is_single && pace == 1.0 && spacing > FINE && is_too_coarse {
                let rule = program.describe_rule(clock.rule.index());
                let why = format!("{rule} reads a time of {size:e} in binary32, which moves in steps of {spacing}");
                let advice =
                    "count the time from the start of the run, or give what reads it `\"element_type\": \"Float64\"`";
                return Err(Diagnostic::unsupported("float32_unsupported", why).advise(advice).into());
            }
            coarsest = coarsest.max(Some(spacing / pace).filter(|&grain| grain <= SLOW * run).unwrap_or(0.0));
        }
    }
    Ok(coarsest)
}
