//! What the document calls everything. A name of the source is kept wherever the format allows it.

use crate::expr::VariableId;
use crate::mechanism::{Mechanism, Reaction, Role};
use crate::usage::{Usage, Use};
use std::collections::{HashMap, HashSet};

/// The time, and the format's placeholder for any state.
const RESERVED: [&str; 2] = ["t", "_var"];

pub struct Names {
    pub system: String,
    /// `None` for a variable that is left out.
    variables: Vec<Option<String>>,
    pub laws: Vec<LawNames>,
    pub reactions: Vec<String>,
}

pub struct LawNames {
    pub name: String,
    pub parameters: Vec<String>,
}

/// Hands out distinct identifiers.
#[derive(Default)]
struct Register {
    taken: HashSet<String>,
    /// The last number that each stem was given.
    numbers: HashMap<String, usize>,
}

impl Register {
    fn claim(&mut self, wanted: &str) -> String {
        let stem = identifier(wanted);
        let number = self.numbers.entry(stem.clone()).or_insert(1);
        let mut name = stem.clone();
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }
}

/// `jO3->O1D` as `jO3_O1D`.
fn identifier(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let joined = words.join("_");
    if joined.starts_with(|c: char| !c.is_ascii_digit()) { joined } else { format!("_{joined}") }
}

impl Names {
    pub fn choose(mechanism: &Mechanism, usage: &Usage) -> Names {
        let mut register = Register { taken: RESERVED.map(String::from).into(), ..Register::default() };
        let variables = name_variables(mechanism, usage, &mut register);

        // A parameter of a template would hide a variable of its name.
        let mut law_register = Register::default();
        let laws = mechanism.laws.iter().map(|law| {
            let mut own = Register::default();
            let parameters = law.parameters.iter().map(|parameter| {
                let mut name = own.claim(parameter);
                while register.taken.contains(&name) {
                    name = own.claim(parameter);
                }
                name
            });
            LawNames { parameters: parameters.collect(), name: law_register.claim(&law.name) }
        });
        Names {
            system: identifier(&mechanism.name),
            laws: laws.collect(),
            variables,
            reactions: name_reactions(mechanism),
        }
    }

    /// The name of a variable, unless it is left out.
    pub fn variable(&self, id: VariableId) -> Option<&str> {
        self.variables[id.0].as_deref()
    }
}

fn name_variables(mechanism: &Mechanism, usage: &Usage, register: &mut Register) -> Vec<Option<String>> {
    let mut names = vec![None; mechanism.variables.len()];
    let is_used = |id: &VariableId| usage.variable(*id) != Use::None;
    let species = mechanism.ids().filter(|&id| mechanism[id].is_species());

    // The species that react come first, and among them those whose names need no change.
    let mut reacting: Vec<VariableId> = species.clone().filter(is_used).collect();
    reacting.sort_by_key(|&id| identifier(&mechanism[id].name) != mechanism[id].name);
    for id in reacting {
        names[id.0] = Some(register.claim(&mechanism[id].name));
    }
    let species_names = register.taken.clone();

    // Of a variable that Fortran assigns several times, the last value has the plain name.
    let mut others: Vec<VariableId> =
        mechanism.ids().rev().filter(|id| !mechanism[*id].is_species() && is_used(id)).collect();
    others.sort_by_key(|&id| matches!(mechanism[id].role, Role::Defined(_)));
    let mut shadowing = HashSet::new();
    for id in others {
        let wanted = &mechanism[id].name;
        let is_shadowed = species_names.contains(wanted) && matches!(mechanism[id].role, Role::Parameter(_));
        let name = register.claim(&if is_shadowed { format!("{wanted}_input") } else { wanted.clone() });
        shadowing.insert(name.clone());
        names[id.0] = Some(name);
    }

    // A species that nothing uses gives way to a coefficient of its name, as the MCM's `H2O` does.
    for id in species.filter(|id| !is_used(id) && !shadowing.contains(&mechanism[*id].name)) {
        names[id.0] = Some(register.claim(&mechanism[id].name));
    }
    names
}

/// A reaction has its label if no other has that, and is else `R` and its number.
fn name_reactions(mechanism: &Mechanism) -> Vec<String> {
    let as_name = |label: &String| {
        identifier(&if label.starts_with(|c: char| c.is_ascii_digit()) { format!("R{label}") } else { label.clone() })
    };
    let labels: Vec<Option<String>> =
        mechanism.reactions.iter().map(|reaction| reaction.label.as_ref().map(as_name)).collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for label in labels.iter().flatten() {
        *counts.entry(label).or_default() += 1;
    }
    let mut register = Register { taken: labels.iter().flatten().cloned().collect(), ..Register::default() };
    let name = |(reaction, label): (&Reaction, &Option<String>)| match label {
        Some(label) if counts[label.as_str()] == 1 => label.clone(),
        _ => register.claim(&format!("R{}", reaction.number)),
    };
    mechanism.reactions.iter().zip(&labels).map(name).collect()
}
