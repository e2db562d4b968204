//! The coefficients of the methods, in the form that needs no product with the Jacobian.
//!
//! With `γ` the first stage's `drift`, each stage `i` solves
//!
//! ```text
//! (I / (γ h) - J) k_i = f(t + part_i h, y + Σ state_ij k_j) + Σ coupling_ij k_j / h + drift_i h ∂f/∂t
//! ```
//!
//! Both methods are stiffly accurate: the last stage is evaluated at the embedded solution, so adding its `k` gives the
//! result, and that `k` is the estimate of the error.

use esmc_plan::lanes::Method;

pub struct Tableau {
    /// The power of the step with which the estimate of the error grows.
    pub error_order: f64,
    pub stages: &'static [Stage],
}

pub struct Stage {
    pub part: f64,
    pub state: State,
    pub coupling: &'static [f64],
    pub drift: f64,
}

/// Where a stage evaluates the rates.
pub enum State {
    /// At the start of the step.
    Start,
    /// At the start plus these multiples of the earlier stages.
    Sum(&'static [f64]),
    /// Where the stage before did, plus that stage.
    Onward,
}

pub fn of(method: Method) -> &'static Tableau {
    match method {
        Method::Rodas3 => &RODAS3,
        Method::Rodas4 => &RODAS4,
    }
}

/// Sandu et al. (1997), Atmospheric Environment 31, 3459.
const RODAS3: Tableau = Tableau {
    error_order: 3.0,
    stages: &[
        Stage { part: 0.0, state: State::Start, coupling: &[], drift: 0.5 },
        Stage { part: 0.0, state: State::Start, coupling: &[4.0], drift: 1.5 },
        Stage { part: 1.0, state: State::Sum(&[2.0, 0.0]), coupling: &[1.0, -1.0], drift: 0.0 },
        Stage { part: 1.0, state: State::Onward, coupling: &[1.0, -1.0, -8.0 / 3.0], drift: 0.0 },
    ],
};

/// Hairer and Wanner's RODAS.
pub const RODAS4: Tableau = Tableau {
    error_order: 4.0,
    stages: &[
        Stage { part: 0.0, state: State::Start, coupling: &[], drift: 0.25 },
        Stage { part: 0.386, state: State::Sum(&[1.544]), coupling: &[-5.6688], drift: -0.1043 },
        Stage {
            part: 0.21,
            state: State::Sum(&[0.9466785280815826, 0.2557011698983284]),
            coupling: &[-2.430093356833875, -0.2063599157091915],
            drift: 0.1035,
        },
        Stage {
            part: 0.63,
            state: State::Sum(&[3.314825187068521, 2.896124015972201, 0.9986419139977817]),
            coupling: &[-0.1073529058151375, -9.594562251023355, -20.47028614809616],
            drift: -0.0362,
        },
        Stage {
            part: 1.0,
            state: State::Sum(&[1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895]),
            coupling: &[7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616],
            drift: 0.0,
        },
        Stage {
            part: 1.0,
            state: State::Onward,
            coupling: &[
                8.083246795921522,
                -7.981132988064893,
                -31.52159432874371,
                16.31930543123136,
                -6.058818238834054,
            ],
            drift: 0.0,
        },
    ],
};

/// The weights of its first five stages in its interpolant, which is of order 3. See [`esmc_plan::lanes::Trial`].
pub const RODAS4_BOW: [f64; 5] =
    [10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823, 1.025137723295662];
pub const RODAS4_SKEW: [f64; 5] =
    [-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872];
