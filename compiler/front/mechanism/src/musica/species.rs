//! The species of a MUSICA mechanism.

use super::air::Air;
use super::tree::{Fields, Node, invalid};
use crate::expr::{Expr, VariableId};
use crate::mechanism::{Mechanism, Role, Variable};
use esmc_source::{Diagnostic, Span};
use std::collections::HashMap;

const MOLAR_MASS: &str = "molecular weight [kg mol-1]";
const DIFFUSION: &str = "diffusion coefficient [m2 s-1]";
/// What only MICM's solver or an aerosol reads.
const UNREAD: [&str; 5] =
    ["absolute tolerance", "density [kg m-3]", "HLC(298K) [mol m-3 Pa-1]", "HLC exponential factor [K]", "N star"];

#[derive(Default)]
pub struct AllSpecies(HashMap<String, Species>);

pub struct Species {
    pub id: VariableId,
    /// Whether it is the air or a fixed part of it. Reactions then have it as a factor of their rates.
    pub follows_air: bool,
    pub molar_mass: Option<f64>,
    pub diffusion: Option<f64>,
}

impl AllSpecies {
    /// Reads a species of either version, whose keys do not contradict each other.
    pub fn declare(
        &mut self,
        node: &Node,
        mut fields: Fields,
        air: &Air,
        mechanism: &mut Mechanism,
    ) -> Result<(), Diagnostic> {
        let name_node = fields.need("name")?;
        let name = name_node.text()?;
        let role = read_role(&mut fields, air)?;
        let follows_air = matches!(role, Role::Defined(_));
        let id = match follows_air {
            true => mechanism
                .add(Variable { span: name_node.span, ..Variable::new(name, role).with_key(format!("CONC.{name}")) }),
            false => mechanism.add_species(name, role, name_node.span),
        };
        mechanism[id].description = node.comment("__description").or(node.comment("__long name")).map(String::from);
        let species =
            Species { id, follows_air, molar_mass: fields.number(MOLAR_MASS)?, diffusion: fields.number(DIFFUSION)? };
        if let Some(earlier) = self.0.insert(name.to_owned(), species) {
            let finding =
                Diagnostic::invalid("duplicate_name", format!("`{name}` is declared twice")).at(name_node.span);
            return Err(finding.label(mechanism[earlier.id].span, "also declared here"));
        }
        fields.pass_over(&UNREAD);
        fields.finish()
    }

    /// Reads a species's entry in a phase, which is its name alone in early files.
    pub fn read_in_phase(&mut self, entry: &Node) -> Result<(), Diagnostic> {
        if entry.is_scalar() {
            return self.find(entry.text()?, entry.span).map(drop);
        }
        let mut fields = entry.fields()?;
        let name = fields.need("name")?;
        self.find(name.text()?, name.span)?;
        if let Some((diffusion, species)) = fields.number(DIFFUSION)?.zip(self.0.get_mut(name.text()?)) {
            if species.diffusion.is_some_and(|earlier| earlier != diffusion) {
                return Err(invalid("this species has another diffusion coefficient already", name.span));
            }
            species.diffusion = Some(diffusion);
        }
        fields.pass_over(&UNREAD);
        fields.finish()
    }

    pub fn find(&self, name: &str, span: Span) -> Result<&Species, Diagnostic> {
        self.0.get(name).ok_or_else(|| {
            Diagnostic::invalid("undefined_species", format!("there is no species `{name}`"))
                .at(span)
                .suggest(name, self.0.keys())
        })
    }
}

fn read_role(fields: &mut Fields, air: &Air) -> Result<Role, Diagnostic> {
    let mut roles = Vec::new();
    if let Some(tracer) = fields.get("tracer type") {
        match &*tracer.text()?.to_uppercase() {
            "THIRD_BODY" => roles.push(Role::Defined(air.density.clone())),
            "CONSTANT" => roles.push(Role::Fixed(None)),
            "VARIABLE" | "AEROSOL" => {}
            _ => {
                return Err(invalid(
                    "the tracer types are `THIRD_BODY`, `CONSTANT`, `VARIABLE` and `AEROSOL`",
                    tracer.span,
                ));
            }
        }
    }
    if fields.get("is third body").map_or(Ok(false), Node::flag)? {
        roles.push(Role::Defined(air.density.clone()));
    }
    roles.extend(fields.number("constant concentration [mol m-3]")?.map(|value| Role::Fixed(Some(value))));
    let mixing_ratio = fields.number("constant mixing ratio [mol mol-1]")?;
    roles.extend(mixing_ratio.map(|ratio| Role::Defined(Expr::from(ratio) * &air.density)));
    if roles.len() > 1 {
        return Err(invalid("this species is held constant in two ways", fields.span));
    }
    Ok(roles.pop().unwrap_or(Role::Species(0.0)))
}
