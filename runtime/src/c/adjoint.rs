//! The C function for the adjoint of a library's integrator.

use super::handle::{Handle, guarded};
use super::raw::buffer;
use super::status::Status;
use crate::lanes::{Integrator, Weights};
use crate::memory::resize;
use crate::native::Native;
use crate::{Error, Instance};

/// Room that is kept, so that later calls allocate nothing.
#[derive(Default)]
pub(super) struct Scratch {
    state: Vec<f64>,
    weights: Vec<f64>,
    slopes: Vec<f64>,
    next_steps: Vec<f64>,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_integrate_adjoint(
    handle: Option<&mut Handle>,
    t0: f64,
    t1: f64,
    u: *const f64,
    w: *mut f64,
    wp: *mut f64,
) -> Status {
    guarded(handle, |handle| {
        handle.integrator()?;
        let Handle { instance, integrator: Some(integrator), adjoint: scratch, .. } = handle else {
            unreachable!("it was just found")
        };
        let len = instance.state_count();
        let w = buffer("w", w, len)?;
        let wp = (!wp.is_null()).then(|| buffer("wp", wp, instance.gradient_count())).transpose()?;
        // SAFETY: the header asks for a state and its weights. Each is borrowed alone, so they may overlap.
        unsafe {
            copy(&mut scratch.state, &*buffer("u", u, len)?)?;
            copy(&mut scratch.weights, &*w)?;
        }
        scratch.pull_back([t0, t1], instance, integrator)?;
        // SAFETY: as above.
        unsafe { &mut *w }.copy_from_slice(&scratch.weights);
        if let Some(wp) = wp {
            // SAFETY: the header asks for `NAME_gradient_count` places.
            scratch.write_gradient(instance, integrator, unsafe { &mut *wp });
        }
        Ok(())
    })
}

fn copy(to: &mut Vec<f64>, from: &[f64]) -> Result<(), Error> {
    resize(to, from.len()).map(|()| to.copy_from_slice(from))
}

impl Scratch {
    /// The cells keep the steps that their next calls start with.
    fn pull_back(
        &mut self,
        span: [f64; 2],
        instance: &mut Instance<Native>,
        integrator: &mut Integrator,
    ) -> Result<(), Error> {
        resize(&mut self.slopes, integrator.slope_count())?;
        self.slopes.fill(0.0);
        resize(&mut self.next_steps, integrator.cells())?;
        self.next_steps.iter_mut().zip(integrator.records()).for_each(|(step, record)| *step = record.next_step);
        let weights = Weights { state: &mut self.weights, slopes: &mut self.slopes };
        let outcome = instance
            .engine
            .lend(|inputs, threads| integrator.pull_back(span, &mut self.state, weights, inputs, threads));
        outcome.and(integrator.set_next_steps(&self.next_steps))
    }

    /// Lays the slopes out as `NAME_input_vjp` does. What has no derivative gets NaN, and so does the time.
    fn write_gradient(&self, instance: &Instance<Native>, integrator: &Integrator, gradient: &mut [f64]) {
        let cells = integrator.cells();
        let lanes = integrator.lanes();
        gradient.fill(0.0);
        for (input, rows) in integrator.slope_rows() {
            let slopes = &self.slopes[rows.start * cells..rows.end * cells];
            let block = &mut gradient[instance.gradient_block(input)];
            if lanes.own.contains(&input) {
                block.iter_mut().zip(slopes).for_each(|(place, slope)| *place = *slope);
            } else {
                block.iter_mut().zip(slopes.chunks(cells.max(1))).for_each(|(place, row)| *place = row.iter().sum());
            }
        }
        for &input in lanes.retreat.iter().flat_map(|retreat| &retreat.underived) {
            gradient[instance.gradient_block(input)].fill(f64::NAN);
        }
        gradient.last_mut().into_iter().for_each(|time| *time = f64::NAN);
    }
}
