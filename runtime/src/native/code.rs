//! Compiled functions, and the promise that they belong to a plan.

use esmc_plan::{Interface, KernelFn, Plan};
use std::sync::Arc;

/// A compiled model, which any number of instances share. Nothing in it can change once it is made.
pub struct Code {
    pub(super) interface: Arc<Interface>,
    pub(super) plan: Plan,
    pub(super) functions: Vec<KernelFn>,
    _owner: Box<dyn Send + Sync>,
}

impl Code {
    /// Joins a plan with its functions. `owner` is dropped after the last instance.
    ///
    /// # Safety
    /// The plan and the functions were compiled together from a verified tape with this interface, for this CPU, and
    /// the functions stay valid for as long as `owner` lives.
    pub unsafe fn new(
        interface: Arc<Interface>,
        plan: Plan,
        functions: Vec<KernelFn>,
        owner: Box<dyn Send + Sync>,
    ) -> Arc<Self> {
        Arc::new(Code { interface, plan, functions, _owner: owner })
    }

    pub(crate) fn interface(&self) -> &Arc<Interface> {
        &self.interface
    }
}
