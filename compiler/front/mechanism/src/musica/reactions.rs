//! The reactions of a MUSICA mechanism: their types, their species and the inputs that they name.

use super::air::{Air, MOLECULES_PER_CM3};
use super::lambda;
use super::rates::Rates;
use super::species::{AllSpecies, Species};
use super::tree::{Fields, Node, invalid};
use crate::expr::Expr;
use crate::mechanism::{Amount, Mechanism, Reaction, Role, Variable, merged, spell_side};
use esmc_source::{Diagnostic, Span};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    /// Rate parameters are in molecules and cm, and the species of a reaction are keys.
    Zero,
    One,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Arrhenius,
    TaylorSeries,
    Troe,
    Ternary,
    TernaryJpl19,
    Tunneling,
    Branched,
    Surface,
    Photolysis,
    Emission,
    Loss,
    UserDefined,
    Lambda,
}

const TYPES: [(&str, Type); 16] = [
    ("ARRHENIUS", Type::Arrhenius),
    ("TAYLOR_SERIES", Type::TaylorSeries),
    ("TROE", Type::Troe),
    ("TERNARY_CHEMICAL_ACTIVATION", Type::Ternary),
    ("TERNARY_CHEMICAL_ACTIVATION_JPL19", Type::TernaryJpl19),
    ("TUNNELING", Type::Tunneling),
    ("WENNBERG_TUNNELING", Type::Tunneling),
    ("BRANCHED_NO_RO2", Type::Branched),
    ("BRANCHED", Type::Branched),
    ("WENNBERG_NO_RO2", Type::Branched),
    ("SURFACE", Type::Surface),
    ("PHOTOLYSIS", Type::Photolysis),
    ("EMISSION", Type::Emission),
    ("FIRST_ORDER_LOSS", Type::Loss),
    ("USER_DEFINED", Type::UserDefined),
    ("LAMBDA_RATE_CONSTANT", Type::Lambda),
];

/// A species of a reaction, and how much of it.
type Side<'s> = Vec<(&'s Species, f64)>;

pub struct Reader<'a> {
    pub version: Version,
    pub air: &'a Air,
    pub species: &'a AllSpecies,
    pub mechanism: &'a mut Mechanism,
    /// By their names in the document. Reactions of one name share their input.
    pub inputs: HashMap<String, Expr>,
    /// The phase that the reactions so far are in.
    pub phase: Option<String>,
    /// The number of the reaction that is being read, from 1.
    pub number: usize,
}

impl<'a> Reader<'a> {
    pub fn read(&mut self, node: &Node) -> Result<(), Diagnostic> {
        self.number += 1;
        let mut fields = node.fields()?;
        let of = read_type(fields.need("type")?)?;
        let label = fields.text(if self.version == Version::Zero { "MUSICA name" } else { "name" })?;
        let label = label.filter(|label| !label.is_empty()).map_or_else(|| format!("R{}", self.number), String::from);
        self.check_phase(&mut fields)?;
        let reactants = self.reactants(of, &mut fields)?;
        let order = reactants.iter().map(|(_, amount)| amount).sum();
        let inputs = self.inputs(of, &label, order, node.span)?;

        let per_mole = if self.version == Version::Zero { MOLECULES_PER_CM3 } else { 1.0 };
        let mut rates = Rates { fields: &mut fields, air: self.air, mechanism: self.mechanism, per_mole, order };
        let rate = match of {
            Type::Arrhenius => rates.arrhenius()?,
            Type::TaylorSeries => rates.taylor_series()?,
            Type::Troe => rates.troe()?,
            Type::Ternary => rates.ternary()?,
            Type::TernaryJpl19 => rates.ternary_jpl19()?,
            Type::Tunneling => rates.tunneling()?,
            Type::Lambda => lambda::translate(fields.need("lambda function")?, self.air)?,
            Type::Surface => rates.surface(reactants[0].0, inputs[0].clone(), inputs[1].clone())?,
            Type::Photolysis | Type::Emission | Type::Loss | Type::UserDefined => {
                match fields.number_or("scaling factor", 1.0)? {
                    // A reaction that is switched off needs no input.
                    0.0 => 0.0.into(),
                    factor => Expr::product([factor.into(), inputs[0].clone()]),
                }
            }
            Type::Branched => {
                for (branch, rate) in ["alkoxy", "nitrate"].into_iter().zip(rates.branched()?) {
                    let products = self.side(fields.need(&format!("{branch} products"))?, "yield")?;
                    self.add(format!("{label}_{branch}"), &reactants, &products, rate, node.span)?;
                }
                return fields.finish();
            }
        };
        let products = self.products(of, &mut fields)?;
        self.add(label, &reactants, &products, rate, node.span)?;
        fields.finish()
    }

    /// All species share one volume here, so there can be only one phase.
    fn check_phase(&mut self, fields: &mut Fields) -> Result<(), Diagnostic> {
        let Some(node) = fields.get("gas phase") else { return Ok(()) };
        let phase = node.text()?;
        let first = self.phase.get_or_insert_with(|| phase.to_owned());
        if first == phase {
            return Ok(());
        }
        let message = format!("one phase is imported, and the reactions before this are in `{first}`");
        Err(Diagnostic::unsupported("unsupported_reaction", message).at(node.span))
    }

    fn reactants(&self, of: Type, fields: &mut Fields) -> Result<Side<'a>, Diagnostic> {
        match (of, self.version) {
            (Type::Emission, _) => Ok(Vec::new()),
            (Type::Loss, Version::Zero) => self.single(fields.need("species")?),
            (Type::Surface, Version::Zero) => self.single(fields.need("gas-phase reactant")?),
            (Type::Surface, Version::One) => self.single(fields.need("gas-phase species")?),
            _ => self.side(fields.need("reactants")?, "qty"),
        }
    }

    fn products(&self, of: Type, fields: &mut Fields) -> Result<Side<'a>, Diagnostic> {
        match (of, self.version) {
            (Type::Emission, Version::Zero) => self.single(fields.need("species")?),
            (Type::Loss, _) => fields.get("products").map_or(Ok(Vec::new()), |products| self.side(products, "yield")),
            (Type::Surface, _) => self.side(fields.need("gas-phase products")?, "yield"),
            _ => self.side(fields.need("products")?, "yield"),
        }
    }

    fn single(&self, name: &Node) -> Result<Side<'a>, Diagnostic> {
        Ok(vec![(self.species.find(name.text()?, name.span)?, 1.0)])
    }

    /// `old_key` is what version 0 calls the amount.
    fn side(&self, node: &Node, old_key: &str) -> Result<Side<'a>, Diagnostic> {
        let mut side = Vec::new();
        if self.version == Version::Zero {
            for entry in node.entries()? {
                let mut fields = entry.value.fields()?;
                side.push((self.species.find(entry.key, entry.span)?, fields.number_or(old_key, 1.0)?));
                fields.finish()?;
            }
            return Ok(side);
        }
        for item in node.items()? {
            if item.is_scalar() {
                side.extend(self.single(item)?);
                continue;
            }
            let mut fields = item.fields()?;
            let name = fields.get("species name").map_or_else(|| fields.need("name"), Ok)?;
            side.push((self.species.find(name.text()?, name.span)?, fields.number_or("coefficient", 1.0)?));
            fields.finish()?;
        }
        Ok(side)
    }

    /// What the host gives a reaction. `PHOTO.jNO2`, as MICM calls one, is `PHOTO_jNO2`.
    fn inputs(&mut self, of: Type, label: &str, order: f64, span: Span) -> Result<Vec<Expr>, Diagnostic> {
        let emitted = self.mechanism.units.rate_constant(0);
        let first_order = (order == 1.0).then_some("1/s");
        let (prefix, parts): (&str, &[(&str, Option<&str>)]) = match of {
            Type::Photolysis => ("PHOTO", &[("", first_order)]),
            Type::Loss => ("LOSS", &[("", first_order)]),
            Type::Emission => ("EMIS", &[("", Some(&emitted))]),
            Type::UserDefined => ("USER", &[("", None)]),
            Type::Surface => ("SURF", &[("_radius", Some("m")), ("_number", Some("1/m^3"))]),
            _ => return Ok(Vec::new()),
        };
        if order != 1.0 && matches!(of, Type::Photolysis | Type::Loss) {
            return Err(invalid("this type of reaction has one reactant", span));
        }
        let input = |&(suffix, units): &(&str, Option<&str>)| {
            let input = self.inputs.entry(format!("{prefix}_{label}{suffix}")).or_insert_with_key(|name| {
                let variable = Variable::new(name, Role::Parameter(None)).with_key(format!("{prefix}.{label}"));
                self.mechanism.define(Variable { units: units.map(String::from), ..variable })
            });
            input.clone()
        };
        Ok(parts.iter().map(input).collect())
    }

    fn add(
        &mut self,
        label: String,
        reactants: &Side,
        products: &Side,
        rate: Expr,
        span: Span,
    ) -> Result<(), Diagnostic> {
        let mechanism = &mut *self.mechanism;
        let spelled = |side: &Side| {
            spell_side(side.iter().map(|(species, amount)| (*amount, mechanism[species.id].name.as_str())))
        };
        let changing = |side: &Side| {
            let changing = side.iter().filter(|(species, _)| !species.follows_air);
            merged(changing.map(|&(species, amount)| Amount { species: species.id, amount }))
        };
        let of_air = reactants.iter().filter(|(species, _)| species.follows_air);
        let rate = Expr::product(
            [rate].into_iter().chain(of_air.map(|&(species, amount)| mechanism.read(species.id).pow(amount))),
        );
        if reactants.iter().any(|(_, amount)| *amount < 1.0 || amount.fract() != 0.0) {
            return Err(invalid("the coefficient of a reactant must be a positive whole number", span));
        }
        let equation = format!("{} -> {}", spelled(reactants), spelled(products));
        let [reactants, products] = [reactants, products].map(changing);
        // A reaction of nothing but the air changes nothing.
        if !reactants.is_empty() || !products.is_empty() {
            let reaction =
                Reaction { number: self.number, label: Some(label), equation, reactants, products, rate, span };
            mechanism.reactions.push(reaction);
        }
        Ok(())
    }
}

fn read_type(node: &Node) -> Result<Type, Diagnostic> {
    let written = node.text()?;
    let known = TYPES.iter().find(|(name, _)| name.eq_ignore_ascii_case(written));
    known.map(|&(_, of)| of).ok_or_else(|| {
        Diagnostic::unsupported(
            "unsupported_reaction",
            format!("`{written}` is not a type of reaction that is imported"),
        )
        .at(node.span)
        .note("those of the gas phase are")
        .suggest(written, TYPES.map(|(name, _)| name))
    })
}
