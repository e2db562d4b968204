//! The rate constants of MUSICA's types of reaction, in mol, m and s.

use super::air::{Air, BOLTZMANN, GAS_CONSTANT, MOLECULES_PER_CM3};
use super::species::Species;
use super::tree::{Fields, Node, invalid};
use crate::expr::{Expr, Op};
use crate::laws::{arrhenius, falloff, falloff_factor};
use crate::mechanism::Mechanism;
use esmc_source::Diagnostic;
use std::f64::consts::PI;

/// Reads the parameters of one reaction.
pub struct Rates<'a, 'n> {
    pub fields: &'a mut Fields<'n>,
    pub air: &'a Air,
    pub mechanism: &'a mut Mechanism,
    /// The file's unit of concentration in one mol/m³.
    pub per_mole: f64,
    /// The number of reactants, third bodies included.
    pub order: f64,
}

impl Rates<'_, '_> {
    /// A factor whose units are those of the rate constant of a reaction with `more` reactants than this.
    fn factor(&mut self, key: &str, more: f64) -> Result<f64, Diagnostic> {
        Ok(self.fields.number_or(key, 1.0)? * self.per_mole.powi((self.order + more - 1.0) as i32))
    }

    fn warn(&mut self, difference: &str) {
        self.mechanism.warnings.push(Diagnostic::warning("differs_from_micm", difference).at(self.fields.span));
    }

    /// `A · exp(C / T) · (T / D)^B · (1 + E · P)`.
    pub fn arrhenius(&mut self) -> Result<Expr, Diagnostic> {
        let a = self.factor("A", 0.0)?;
        let b = self.fields.number_or("B", 0.0)?;
        let c = match (self.fields.number_or("C", 0.0)?, self.fields.number_or("Ea", 0.0)?) {
            (c, 0.0) => c,
            (0.0, energy) => -energy / BOLTZMANN,
            _ => return Err(invalid("give `C` or `Ea`, not both", self.fields.span)),
        };
        let thermal =
            arrhenius(a.into(), b.into(), c.into(), self.fields.number_or("D", 300.0)?, &self.air.temperature);
        Ok(match self.fields.number_or("E", 0.0)? {
            0.0 => thermal,
            e => thermal * (1.0 + e * self.air.pressure.clone()),
        })
    }

    /// The same, times a polynomial in the temperature.
    pub fn taylor_series(&mut self) -> Result<Expr, Diagnostic> {
        let base = self.arrhenius()?;
        let Some(list) = self.fields.get("taylor coefficients") else { return Ok(base) };
        let coefficients = list.items()?.iter().map(Node::number).collect::<Result<Vec<_>, _>>()?;
        if coefficients.is_empty() {
            return Err(invalid("a series needs a coefficient", list.span));
        }
        if coefficients.len() > 1 {
            self.warn("every term of this series counts here, and MICM as of MUSICA 0.17.2 keeps only the first");
        }
        let term = |(power, coefficient): (usize, f64)| {
            Expr::product([coefficient.into(), self.air.temperature.clone().pow(power as f64)])
        };
        Ok(base * Expr::apply(Op::Add, Vec::from_iter(coefficients.into_iter().enumerate().map(term))))
    }

    /// `A · exp(-B / T + C / T³)`.
    pub fn tunneling(&mut self) -> Result<Expr, Diagnostic> {
        let a = self.factor("A", 0.0)?;
        let b = self.fields.number_or("B", 0.0)?;
        let c = self.fields.number_or("C", 0.0)?;
        let temperature = &self.air.temperature;
        Ok(a * (c / temperature.clone().pow(3.0) - b / temperature.clone()).then(Op::Exp))
    }

    /// One limit of a reaction that depends on the pressure, from the keys that start with `prefix`.
    fn limit(&mut self, prefix: &str, more: f64, reference: f64) -> Result<Expr, Diagnostic> {
        let a = self.factor(&format!("{prefix}_A"), more)?;
        let b = self.fields.number_or(&format!("{prefix}_B"), 0.0)?;
        let c = self.fields.number_or(&format!("{prefix}_C"), 0.0)?;
        Ok(arrhenius(a.into(), b.into(), c.into(), reference, &self.air.temperature))
    }

    /// The arguments that all laws between two limits have.
    fn between(&mut self, k0: Expr, kinf: Expr) -> Result<[(&'static str, Expr); 4], Diagnostic> {
        let broadening = self.fields.number_or("Fc", 0.6)?;
        Ok([("k0", k0), ("kinf", kinf), ("Fc", broadening.into()), ("N", self.fields.number_or("N", 1.0)?.into())])
    }

    pub fn troe(&mut self) -> Result<Expr, Diagnostic> {
        let k0 = self.limit("k0", 1.0, 300.0)?;
        let kinf = self.limit("kinf", 0.0, 300.0)?;
        let arguments = self.between(k0, kinf)?;
        let air = &self.air.density;
        Ok(self.mechanism.call_formula("troe", arguments, |[k0, kinf, fc, n]| falloff(&(k0 * air), &kinf, &fc, n)))
    }

    /// Troe's form over the air's density.
    pub fn ternary(&mut self) -> Result<Expr, Diagnostic> {
        let k0 = self.limit("k0", 0.0, 300.0)?;
        let kinf = self.limit("kinf", -1.0, 300.0)?;
        if self.per_mole != 1.0 {
            self.warn(
                "this keeps the units of its formula here, and MICM as of MUSICA 0.17.2 makes it 6e17 times as fast",
            );
        }
        let arguments = self.between(k0, kinf)?;
        let air = &self.air.density;
        let formula = |[k0, kinf, fc, n]: [Expr; 4]| &k0 * falloff_factor(&(&k0 * air / kinf), &fc, n);
        Ok(self.mechanism.call_formula("ternary_activation", arguments, formula))
    }

    /// As in JPL's evaluation 19: the association, and `kint` times the part of `kinf` that this does not take.
    pub fn ternary_jpl19(&mut self) -> Result<Expr, Diagnostic> {
        let mut limit = |prefix: &str, more: f64| {
            let reference = self.fields.number_or(&format!("{prefix}_D"), 298.0)?;
            self.limit(prefix, more, reference)
        };
        let k0 = limit("k0", 1.0)?;
        let kinf = limit("kinf", 0.0)?;
        let kint = limit("kint", 0.0)?;
        let [k0, kinf, fc, n] = self.between(k0, kinf)?;
        let air = &self.air.density;
        let formula = |[k0, kinf, fc, n, kint]: [Expr; 5]| {
            let association = falloff(&(k0 * air), &kinf, &fc, n);
            &association + kint * (1.0 - &association / kinf)
        };
        Ok(self.mechanism.call_formula("jpl19_activation", [k0, kinf, fc, n, ("kint", kint)], formula))
    }

    /// The branches of NO + RO2 to an alkoxy radical and to a nitrate, by Wennberg's fit for isoprene's radicals.
    pub fn branched(&mut self) -> Result<[Expr; 2], Diagnostic> {
        let x = self.factor("X", 0.0)?;
        let y = self.fields.number_or("Y", 0.0)?;
        let nitrate_yield = self.fields.need("a0")?.number()?;
        let heavy_atoms = self.fields.need("n")?.number()?;
        let total = arrhenius(x.into(), 0.0.into(), (-y).into(), 300.0, &self.air.temperature);
        let mut affinity = |kelvins: Expr, density: Expr| {
            let arguments = [("n", heavy_atoms.into()), ("kelvins", kelvins), ("density", density)];
            self.mechanism.call_formula("nitrate_affinity", arguments, |[n, kelvins, density]| {
                let low = 2e-22 * MOLECULES_PER_CM3 * n.then(Op::Exp) * density;
                falloff(&low, &(0.43 * (kelvins / 298.0).pow(-8.0)), &0.41.into(), 1.0)
            })
        };
        // `a0` is the yield of nitrate at 293 K and 2.45e19 molecules in a cm³.
        let nitrate = nitrate_yield * affinity(self.air.temperature.clone(), self.air.density.clone());
        let alkoxy = (1.0 - nitrate_yield) * affinity(293.0.into(), (2.45e19 / MOLECULES_PER_CM3).into());
        Ok([&alkoxy, &nitrate].map(|branch| &total * (branch / (&alkoxy + &nitrate))))
    }

    /// The loss of a gas to `count` particles in a m³, by diffusion to them and uptake at their surface.
    pub fn surface(&mut self, gas: &Species, radius: Expr, count: Expr) -> Result<Expr, Diagnostic> {
        let Some((molar_mass, diffusion)) = gas.molar_mass.zip(gas.diffusion) else {
            let variable = &self.mechanism[gas.id];
            let message = format!(
                "this reaction needs the molecular weight and the diffusion coefficient of `{}`",
                variable.name
            );
            return Err(invalid(message, self.fields.span).label(variable.span, "declared here"));
        };
        let arguments = [
            ("radius", radius),
            ("count", count),
            ("probability", self.fields.number_or("reaction probability", 1.0)?.into()),
            ("molar_mass", molar_mass.into()),
            ("diffusion", diffusion.into()),
        ];
        let temperature = &self.air.temperature;
        Ok(self.mechanism.call_formula(
            "surface_uptake",
            arguments,
            |[radius, count, probability, molar_mass, diffusion]| {
                let speed = (temperature * (8.0 * GAS_CONSTANT / PI) / molar_mass).then(Op::Sqrt);
                4.0 * PI * count * radius.clone().pow(2.0) / (radius / diffusion + 4.0 / (speed * probability))
            },
        ))
    }
}
