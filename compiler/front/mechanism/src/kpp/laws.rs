//! The rate laws that KPP provides, and its sun.
//!
//! `EP2`, `EP3` and `FALL` are the forms of the SAPRC-99 mechanism. Those named for JPL and IUPAC are the forms of
//! those panels' evaluations of kinetic data.

use crate::expr::{Expr, Op};
use crate::laws::{arrhenius, falloff};

pub struct StandardLaw {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// Its values. Only one law has more than one.
    pub formula: fn(&[Expr], &Air) -> Vec<Expr>,
}

pub struct Air {
    pub temperature: Expr,
    /// SAPRC's concentrations are ppm times `CFACTOR`, so the air is a million times that.
    pub density: Expr,
}

impl Air {
    /// `a · exp(-b / T)`.
    fn activated(&self, a: &Expr, b: &Expr) -> Expr {
        self.modified(a, b, &0.0.into())
    }

    /// `a · exp(-b / T) · (T / 300)^c`.
    fn modified(&self, a: &Expr, b: &Expr, c: &Expr) -> Expr {
        arrhenius(a.clone(), c.clone(), b.clone().then(Op::Neg), 300.0, &self.temperature)
    }

    /// The limits of low and high pressure, from a density, `k0`, `n`, `kinf` and `m`, as in `k0 · (reference / T)^n`.
    fn limits(&self, x: &[Expr], reference: f64) -> [Expr; 2] {
        let cooling = reference / self.temperature.clone();
        [Expr::product([x[1].clone(), cooling.clone().pow(&x[2]), x[0].clone()]), &x[3] * cooling.pow(&x[4])]
    }
}

pub const STANDARD_LAWS: [StandardLaw; 9] = [
    StandardLaw { name: "ARR_ab", parameters: &["a", "b"], formula: |x, air| vec![air.activated(&x[0], &x[1])] },
    StandardLaw {
        name: "ARR_ac",
        parameters: &["a", "c"],
        formula: |x, air| vec![air.modified(&x[0], &0.0.into(), &x[1])],
    },
    StandardLaw {
        name: "ARR_abc",
        parameters: &["a", "b", "c"],
        formula: |x, air| vec![air.modified(&x[0], &x[1], &x[2])],
    },
    StandardLaw {
        name: "EP2",
        parameters: &["a0", "b0", "a2", "b2", "a3", "b3"],
        formula: |x, air| {
            let low = air.activated(&x[4], &x[5]) * &air.density;
            vec![air.activated(&x[0], &x[1]) + &low / (1.0 + &low / air.activated(&x[2], &x[3]))]
        },
    },
    StandardLaw {
        name: "EP3",
        parameters: &["a1", "b1", "a2", "b2"],
        formula: |x, air| vec![air.activated(&x[0], &x[1]) + air.activated(&x[2], &x[3]) * &air.density],
    },
    StandardLaw {
        name: "FALL",
        parameters: &["a0", "b0", "c0", "a1", "b1", "c1", "fc"],
        formula: |x, air| {
            let low = air.modified(&x[0], &x[1], &x[2]) * &air.density;
            vec![falloff(&low, &air.modified(&x[3], &x[4], &x[5]), &x[6], 1.0)]
        },
    },
    StandardLaw {
        name: "k3rd_jpl",
        parameters: &["air", "k0", "n", "kinf", "m", "fc"],
        formula: |x, air| {
            let [low, high] = air.limits(x, 300.0);
            vec![falloff(&low, &high, &x[5], 1.0)]
        },
    },
    StandardLaw {
        name: "k3rd_iupac",
        parameters: &["air", "k0", "n", "kinf", "m", "fc"],
        formula: |x, air| {
            let [low, high] = air.limits(x, 300.0);
            let width = 0.75 - 1.27 * x[5].clone().then(Op::Log10);
            vec![falloff(&low, &high, &x[5], width.pow(2.0))]
        },
    },
    // The association, and then the chemical activation that competes with it.
    StandardLaw {
        name: "k3rd_jpl_activation",
        parameters: &["air", "k0", "n", "kinf", "m", "a", "b"],
        formula: |x, air| {
            let [low, high] = air.limits(x, 298.0);
            let association = falloff(&low, &high, &0.6.into(), 1.0);
            let activation = air.activated(&x[5], &x[6]) * (1.0 - &association / high);
            vec![association, activation]
        },
    },
];

/// The sun's strength at a time in seconds: 1 at noon, and 0 from 19:30 to 4:30.
pub fn sun(time: &Expr) -> Expr {
    let hour = time / 3600.0 - 24.0 * (time / 86400.0).then(Op::Floor);
    let from_noon = ((hour - 12.0) / 7.5).pow(2.0);
    let by_day = (1.0 + (std::f64::consts::PI * from_noon.clone()).then(Op::Cos)) / 2.0;
    Expr::apply(Op::IfElse, [Expr::apply(Op::Lt, [from_noon, 1.0.into()]), by_day, 0.0.into()])
}
