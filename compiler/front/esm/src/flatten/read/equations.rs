//! Reads one equation of a component.

use crate::compose::Assembly;
use crate::flatten::draft::{Claims, Initial, Relation, Store, System};
use crate::flatten::resolve::{Reader, Sides};
use crate::json::Json;
use esmc_model::{ComponentId, Equation};

/// The sides of an equation, which are claimed to have one unit.
pub fn read(json: &Json, reader: &mut Reader, claims: &mut Claims) -> Option<Sides> {
    let sides = reader.equation(json)?;
    claims.add(Relation::Equation { lhs: sides.lhs, rhs: sides.rhs }, reader.scope().component?, json.span());
    Some(sides)
}

/// Adds an equation to those that hold at all times, or to those that hold at the start.
pub fn add(
    sides: &Sides,
    json: &Json,
    component: ComponentId,
    assembly: &Assembly,
    store: &Store,
    system: &mut System,
) {
    let Sides { lhs, rhs, is_initial } = *sides;
    let span = json.span();
    if !is_initial {
        system.drafts.push(system.drafts.draft(lhs, Some(rhs), component, span, store));
    } else if assembly.parts[component].has_reactions {
        json.report("ic_in_reaction_system", "an `ic` equation belongs in a model, naming the species in full");
    } else {
        let equation = Equation::new(lhs, rhs, component, span);
        system.initials.push(Initial { equation, json: json.clone(), is_listed: false });
    }
}
