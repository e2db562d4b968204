//! The rates of change that claims give to states, and the unit of time that they imply.

use super::clock::{Clock, Setting};
use super::declarations::DeclaredUnits;
use super::rules::Inference;
use crate::flatten::draft::{Claim, Graph, Relation, Store};
use esmc_model::units::{Unit, exponent_near};
use esmc_model::{ExprId, Node, Participant, VarId};
use esmc_source::Span;

/// A rate of change that a claim gives to a state.
pub struct Tendency {
    pub state: State,
    /// The unit of the state.
    pub of: Unit,
    pub rate: Unit,
}

pub enum State {
    /// The operand of a derivative, and the other side of its equation.
    Differentiated {
        operand: ExprId,
        value: ExprId,
    },
    Species(VarId),
}

impl Tendency {
    /// The unit of time under which the rate fits the state, if there is one.
    pub fn implied(&self) -> Option<Unit> {
        self.of.over(&self.rate)?.as_time_unit()
    }
}

/// `calendar` is where the document bounds its run by a date, which becomes a number of seconds.
pub fn find_clock(store: &Store, declared: &DeclaredUnits, group: &[&Claim], calendar: Option<Span>) -> Clock {
    let mut inference = Inference::timeless(store, declared);
    let mut clock = Clock::default();
    if let Some(span) = calendar {
        clock.set(Setting { unit: Unit::second(), span });
    }
    for claim in group {
        for unit in of(&mut inference, &claim.relation).iter().filter_map(Tendency::implied) {
            clock.set(Setting { unit, span: claim.span });
        }
    }
    clock
}

/// The tendencies of a relation whose units are known.
pub fn of(inference: &mut Inference, relation: &Relation) -> Vec<Tendency> {
    match *relation {
        Relation::Equation { lhs, rhs } | Relation::Feeds { target: lhs, value: rhs } => {
            Vec::from_iter(of_side(inference, lhs, rhs).or_else(|| of_side(inference, rhs, lhs)))
        }
        Relation::Reaction { rate, ref substrates, ref changed } => {
            of_reaction(inference, rate, substrates, changed).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

fn of_side(inference: &mut Inference, side: ExprId, value: ExprId) -> Option<Tendency> {
    let operand = differentiated(side, &inference.store.graph)?;
    let of = inference.unit(operand)?;
    let rate = inference.unit(value)?;
    Some(Tendency { state: State::Differentiated { operand, value }, of, rate })
}

/// The operand of the derivative that one side of an equation is, under any loops and subscripts. It need not be a
/// variable.
fn differentiated(mut side: ExprId, graph: &Graph) -> Option<ExprId> {
    loop {
        side = match &graph[side] {
            Node::Derivative(operand) => return Some(*operand),
            Node::Index(array, _) => *array,
            Node::Faq(faq) => faq.body,
            _ => return None,
        }
    }
}

fn of_reaction(
    inference: &mut Inference,
    rate: ExprId,
    substrates: &[Participant],
    changed: &[VarId],
) -> Option<Vec<Tendency>> {
    let variables = inference.variables;
    let first = changed.iter().find_map(|&species| variables[species].as_ref())?;
    let speed = speed(inference, rate, substrates, first)?;
    let of_species = |&species: &VarId| {
        Some(Tendency { state: State::Species(species), of: variables[species].clone()?, rate: speed.clone() })
    };
    Some(changed.iter().filter_map(of_species).collect())
}

/// The unit of a reaction's speed by mass action, as a tendency of a species in `of`.
fn speed(inference: &mut Inference, rate: ExprId, substrates: &[Participant], of: &Unit) -> Option<Unit> {
    let constant = inference.unit(rate)?;
    let mut speed = constant.clone();
    let mut are_alike = true;
    for substrate in substrates {
        let unit = inference.variables[substrate.species].as_ref()?;
        are_alike &= unit.agrees_with(of);
        speed = speed.times_power(unit, exponent_near(substrate.stoichiometry)?)?;
    }
    // Among mixing ratios the format lets a rate of any order be a plain frequency, with the `ppb` left unsaid.
    let is_frequency = Unit::one().over(&constant).is_some_and(|time| time.as_time_unit().is_some());
    if is_frequency && are_alike && of.is_dimensionless() { constant.times(of) } else { Some(speed) }
}
