//! One running copy of a compiled model.

use crate::Error;
use esmc_driver::Lowered;
use std::ops::Range;
use std::sync::Arc;

/// One running copy of a model, with its own inputs and threads.
///
/// The state is one flat array with a block for each variable, first index fastest. A variable is named in full, or by
/// any tail of its name that no other shares. An instance stays usable after an error.
pub struct Instance {
    pub(crate) raw: esmc_runtime::Instance,
    pub(crate) lowered: Arc<Lowered>,
}

impl Instance {
    /// The length of the state.
    pub fn state_count(&self) -> usize {
        self.raw.state_count()
    }

    /// Where a variable's block lies in the state.
    pub fn state_range(&self, name: &str) -> Result<Range<usize>, Error> {
        Ok(self.raw.state_range(self.raw.find_state(name)?))
    }

    /// Lets calls use this many threads, the caller's included. Results do not depend on it.
    pub fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        Ok(self.raw.set_threads(threads)?)
    }

    /// Sets every cell of a parameter or a forcing.
    pub fn set_input(&mut self, name: &str, values: &[f64]) -> Result<(), Error> {
        Ok(self.raw.set_input(name, values)?)
    }

    /// The initial state, given the present inputs.
    pub fn initial_state(&mut self) -> Result<Vec<f64>, Error> {
        let mut u = esmc_runtime::zeros(self.state_count())?;
        self.raw.initial_state(&mut u)?;
        Ok(u)
    }

    /// The state of a run that starts at `t`, with all cells of some states given in place of the document's. Initial
    /// conditions that read the time or those states follow them.
    pub fn initial_state_from(&mut self, t: f64, given: &[(&str, &[f64])]) -> Result<Vec<f64>, Error> {
        let mut blocks = Vec::new();
        for &(name, cells) in given {
            let state = self.raw.find_state(name)?;
            let count = self.raw.state_range(state).len();
            if cells.len() != count {
                let why = format!("`{name}` has {count} cells, not {}", cells.len());
                return Err(esmc_runtime::Error::Invalid(why).into());
            }
            blocks.push((state, cells.to_vec()));
        }
        let model = self.lowered.model().expect("an instance is of a document");
        esmc_solve::initial_state(model, &mut self.raw, t, &blocks)
    }

    /// Writes the rate of change of the state `u` at time `t` to `du`.
    pub fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> Result<(), Error> {
        Ok(self.raw.rhs(t, u, du)?)
    }

    /// Writes every cell of an observed value to `values`.
    pub fn observe(&mut self, t: f64, u: &[f64], name: &str, values: &mut [f64]) -> Result<(), Error> {
        Ok(self.raw.observe(t, u, name, values)?)
    }
}

impl std::fmt::Debug for Instance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Instance").field("name", &self.raw.interface().name).finish_non_exhaustive()
    }
}
