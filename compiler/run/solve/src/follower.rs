//! An instance that computes something further for a model, and takes its inputs from the one that leads the run.

use crate::Execution;
use esmc_driver::Executable;
use esmc_plan::Input;
use esmc_runtime::{Error, Instance};

/// How far an instance has followed its leader's inputs.
pub struct Following {
    /// Those that it reads.
    inputs: Vec<Input>,
    revision: u64,
}

impl Following {
    pub fn new(inputs: Vec<Input>) -> Self {
        Following { inputs, revision: 0 }
    }

    /// Copies the inputs that the leader has been given since the last call, and says whether there were any.
    pub fn catch_up(&mut self, leader: &Instance, instance: &mut Instance) -> Result<bool, Error> {
        let is_behind = self.revision != leader.revision();
        if is_behind {
            instance.copy_inputs_among(leader, self.revision, self.inputs.iter().copied())?;
            self.revision = leader.revision();
        }
        Ok(is_behind)
    }
}

/// An instance of a tape with the leader's inputs.
pub struct Follower {
    pub instance: Instance,
    following: Following,
}

impl Follower {
    pub fn new(code: &Executable, execution: Execution) -> Result<Self, esmc_driver::Error> {
        Ok(Follower { instance: execution.start(code)?, following: Following::new(code.inputs_read().to_vec()) })
    }

    pub fn is_behind(&self, leader: &Instance) -> bool {
        self.following.revision != leader.revision()
    }

    /// As [`Following::catch_up`].
    pub fn catch_up(&mut self, leader: &Instance) -> Result<bool, Error> {
        self.following.catch_up(leader, &mut self.instance)
    }
}
