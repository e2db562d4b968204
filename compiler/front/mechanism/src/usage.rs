//! What the reactions need of a mechanism's variables and laws. The rest is left out of the document.

use crate::expr::{Expr, Kind, VariableId};
use crate::mechanism::{Mechanism, Role};

pub struct Usage {
    variables: Vec<Use>,
    pub laws: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    None,
    /// Only as a reactant, a product or a whole rate.
    Direct,
    InFormula,
}

impl Usage {
    pub fn of(mechanism: &Mechanism) -> Usage {
        let mut usage =
            Usage { variables: vec![Use::None; mechanism.variables.len()], laws: vec![false; mechanism.laws.len()] };
        let mut pending: Vec<(&Expr, Use)> = Vec::new();
        for reaction in &mechanism.reactions {
            for participant in reaction.reactants.iter().chain(&reaction.products) {
                usage.variables[participant.species.0] = Use::Direct;
            }
            pending.push((&reaction.rate, Use::Direct));
        }
        while let Some((expr, how)) = pending.pop() {
            pending.extend(expr.kind().operands().iter().map(|operand| (operand, Use::InFormula)));
            match *expr.kind() {
                Kind::Variable(id) => {
                    if let (Use::None, Role::Defined(value)) = (usage.variable(id), &mechanism[id].role) {
                        pending.push((value, Use::InFormula));
                    }
                    usage.variables[id.0] = usage.variable(id).max(how);
                }
                Kind::Call(law, _) if !usage.laws[law.0] => {
                    usage.laws[law.0] = true;
                    pending.push((&mechanism.laws[law.0].body, Use::InFormula));
                }
                _ => {}
            }
        }
        usage
    }

    pub fn variable(&self, id: VariableId) -> Use {
        self.variables[id.0]
    }
}
