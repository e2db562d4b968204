//! What an integration has cost, and why it may fail.

/// The work done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Steps of the explicit method.
    pub explicit_steps: u64,
    /// Steps of an implicit method.
    pub implicit_steps: u64,
    /// Evaluations of the right-hand side.
    pub rhs_calls: u64,
    /// Evaluations of the Jacobian, or of its blocks.
    pub jacobians: u64,
    /// Products of the Jacobian with a vector.
    pub products: u64,
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Work) {
        self.explicit_steps += other.explicit_steps;
        self.implicit_steps += other.implicit_steps;
        self.rhs_calls += other.rhs_calls;
        self.jacobians += other.jacobians;
        self.products += other.products;
    }
}

impl Work {
    /// The steps of every method.
    pub fn steps(&self) -> u64 {
        self.explicit_steps + self.implicit_steps
    }
}

/// Why an integration cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The right-hand side has no value just ahead.
    Undefined,
    /// This element of the state, or its derivative, is not finite just ahead.
    NotFinite(usize),
    /// No step is short enough to follow this element of the state.
    Stalled(usize),
    /// The method is implicit, and the system has no Jacobian.
    NoJacobian,
    /// There is no memory for the factors of the Jacobian.
    NoMemory,
}
