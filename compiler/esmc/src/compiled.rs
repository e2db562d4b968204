//! A model's code.

use crate::{Error, Instance};
use esmc_driver::{Executable, Lowered};
use std::sync::Arc;

/// A model's code, from which any number of instances are made. A clone shares the code.
///
/// ```
/// use esmc::{CompileOptions, LoadOptions, Model};
///
/// let document = r#"{"esm": "1.0.0", "metadata": {"name": "decay"}, "models": {"M": {
///     "variables": {"x": {"type": "unknown", "default": 8}, "k": {"type": "parameter", "default": -1}},
///     "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": {"op": "*", "args": ["k", "x"]}}]}}}"#;
/// let model = Model::parse(document, &LoadOptions::default())?;
/// let mut instance = model.compile(&CompileOptions::default())?.instance()?;
/// instance.set_input("M.k", &[-0.5])?;
/// let u = instance.initial_state()?;
/// let mut du = [0.0];
/// instance.rhs(0.0, &u, &mut du)?;
/// assert_eq!(du, [-4.0]);
/// # Ok::<(), esmc::Error>(())
/// ```
#[derive(Clone)]
pub struct Compiled {
    pub(crate) code: Executable,
    pub(crate) lowered: Arc<Lowered>,
}

impl Compiled {
    /// A new instance, with the inputs at their defaults and one thread.
    pub fn instance(&self) -> Result<Instance, Error> {
        Ok(Instance { raw: self.code.instance()?, lowered: self.lowered.clone() })
    }
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiled").field("name", &self.code.interface().name).finish_non_exhaustive()
    }
}
