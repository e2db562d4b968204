//! The coefficients of the Runge-Kutta methods. In each, the first stage is explicit and the last is the step's end.

use std::f64::consts::SQRT_2;

pub struct Tableau {
    /// The weight of a stage's own rate: 0 for an explicit method.
    pub diagonal: f64,
    /// Those after the first.
    pub stages: &'static [Stage],
    /// The weights of the stages in the estimate of the error.
    pub error: &'static [f64],
    pub error_order: usize,
    /// For each stage, its weights in the powers 1 and up of the interpolant. Without any, the interpolant is
    /// Hermite's.
    pub dense: &'static [[f64; 4]],
}

pub struct Stage {
    /// Its time, as a part of the step.
    pub part: f64,
    /// Those of the earlier stages' rates.
    pub weights: &'static [f64],
}

/// Tsitouras, "Runge-Kutta pairs of order 5(4) satisfying only the first column simplifying assumption", 2011.
pub const TSIT45: Tableau = Tableau {
    diagonal: 0.0,
    stages: &[
        Stage { part: 0.161, weights: &[0.161] },
        Stage { part: 0.327, weights: &[-0.008480655492356989, 0.335480655492357] },
        Stage { part: 0.9, weights: &[2.8971530571054935, -6.359448489975075, 4.3622954328695815] },
        Stage {
            part: 0.9800255409045097,
            weights: &[5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525],
        },
        Stage {
            part: 1.0,
            weights: &[
                5.86145544294642,
                -12.92096931784711,
                8.159367898576159,
                -0.071584973281401,
                -0.028269050394068383,
            ],
        },
        Stage {
            part: 1.0,
            weights: &[
                0.09646076681806523,
                0.01,
                0.4798896504144996,
                1.379008574103742,
                -3.290069515436081,
                2.324710524099774,
            ],
        },
    ],
    error: &[
        -0.001780011052225777,
        -0.0008164344596567469,
        0.007880878010261995,
        -0.1447110071732629,
        0.5823571654525552,
        -0.45808210592918697,
        1.0 / 66.0,
    ],
    error_order: 5,
    dense: &[
        [1.0, -2.763706197274826, 2.9132554618219126, -1.0530884977290216],
        [0.0, 0.1317, -0.2234, 0.1017],
        [0.0, 3.9302962368947516, -5.941033872131505, 2.490627285651253],
        [0.0, -12.411077166933676, 30.33818863028232, -16.548102889244902],
        [0.0, 37.50931341651104, -88.1789048947664, 47.37952196281928],
        [0.0, -27.896526289197286, 65.09189467479366, -34.87065786149661],
        [0.0, 1.5, -4.0, 2.5],
    ],
};

/// Kutta's 3/8 rule, with the estimate of Hairer, Nørsett and Wanner, "Solving ordinary differential equations I",
/// II.4. Unlike that of Bogacki and Shampine's pair, the estimate vanishes for no decay.
pub const KUTTA43: Tableau = Tableau {
    diagonal: 0.0,
    stages: &[
        Stage { part: 1.0 / 3.0, weights: &[1.0 / 3.0] },
        Stage { part: 2.0 / 3.0, weights: &[-1.0 / 3.0, 1.0] },
        Stage { part: 1.0, weights: &[1.0, -1.0, 1.0] },
        Stage { part: 1.0, weights: &[0.125, 0.375, 0.375, 0.125] },
    ],
    error: &[1.0 / 24.0, -0.125, 0.125, 0.125, -1.0 / 6.0],
    error_order: 4,
    dense: &[],
};

const ESDIRK_DIAGONAL: f64 = 0.435866521508459;

/// ESDIRK34 of Jørgensen, Kristensen and Thomsen, "A family of ESDIRK integration methods", 2018.
pub const ESDIRK34: Tableau = Tableau {
    diagonal: ESDIRK_DIAGONAL,
    stages: &[
        Stage { part: 2.0 * ESDIRK_DIAGONAL, weights: &[ESDIRK_DIAGONAL] },
        Stage { part: 0.4682387448518444, weights: &[0.1407377747247062, -0.1083655513813208] },
        Stage { part: 1.0, weights: &[0.102399400619911, -0.3768784522555561, 0.8386125301271861] },
    ],
    error: &[-0.05462549724041394, -0.49420889362599496, 0.22193449973506466, 0.32689989113134427],
    error_order: 4,
    dense: &[],
};

const TR_DIAGONAL: f64 = 1.0 - SQRT_2 / 2.0;
const TR_WEIGHT: f64 = SQRT_2 / 4.0;

/// TR-BDF2, with the estimate of Hosea and Shampine, "Analysis and implementation of TR-BDF2", 1996.
pub const TR_BDF2: Tableau = Tableau {
    diagonal: TR_DIAGONAL,
    stages: &[
        Stage { part: 2.0 * TR_DIAGONAL, weights: &[TR_DIAGONAL] },
        Stage { part: 1.0, weights: &[TR_WEIGHT, TR_WEIGHT] },
    ],
    error: &[(4.0 * TR_WEIGHT - 1.0) / 3.0, -1.0 / 3.0, 2.0 * TR_DIAGONAL / 3.0],
    error_order: 3,
    dense: &[],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_integrate_powers_up_to_their_order() {
        for (tableau, order) in [(TSIT45, 5), (KUTTA43, 4), (ESDIRK34, 3), (TR_BDF2, 2)] {
            let parts: Vec<f64> = [0.0].into_iter().chain(tableau.stages.iter().map(|stage| stage.part)).collect();
            let moment = |weights: &[f64], power: i32| -> f64 {
                weights.iter().zip(&parts).map(|(weight, part)| weight * part.powi(power)).sum()
            };
            for Stage { part, weights } in tableau.stages {
                assert!((moment(weights, 0) + tableau.diagonal - part).abs() < 1e-14);
            }
            let last = [tableau.stages.last().unwrap().weights, &[tableau.diagonal]].concat();
            for power in 0..order {
                assert!((moment(&last, power) - 1.0 / f64::from(power + 1)).abs() < 1e-14);
            }
            for power in 0..tableau.error_order as i32 - 1 {
                assert!(moment(tableau.error, power).abs() < 1e-14);
            }
            for (weights, whole) in tableau.dense.iter().zip(&last) {
                assert!((weights.iter().sum::<f64>() - whole).abs() < 1e-13);
            }
        }
    }
}
