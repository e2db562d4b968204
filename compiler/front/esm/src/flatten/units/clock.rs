//! What a model counts time in.
//!
//! A document does not declare it: the unit of a tendency beside that of its state does. `D(x) = k * x` with `k` in
//! `1/day` counts days. Components that run together share one independent variable, so they must all count alike.

use super::claims::{Claim, Site};
use super::declarations::Declared;
use super::rules::Inference;
use crate::flatten::Flattener;
use crate::flatten::marker::unmarked;
use esmc_model::units::{Unit, exponent_near};
use esmc_model::{ComponentId, ExprId, Model, Node, VarId};
use esmc_source::Span;
use std::collections::BTreeMap;

/// The unit of time of some components.
pub struct Clock {
    /// The unit, and the tendency or the date that implies it.
    pub set: Option<(Unit, Span)>,
    /// Whether other tendencies imply another.
    is_disputed: bool,
}

impl Clock {
    /// The unit that all tendencies agree on.
    pub fn unit(&self) -> Option<&Unit> {
        self.set.as_ref().filter(|_| !self.is_disputed).map(|(unit, _)| unit)
    }

    /// The unit of the independent variable, which is the second unless tendencies say otherwise.
    pub fn reading(&self) -> Option<Unit> {
        (!self.is_disputed).then(|| self.unit().cloned().unwrap_or_else(Unit::second))
    }
}

/// A rate of change that a claim gives to a state.
pub struct Tendency {
    pub state: State,
    /// The unit of the state.
    pub of: Unit,
    pub rate: Unit,
}

pub enum State {
    /// The operand of a derivative, and the other side of its equation.
    Differentiated(ExprId, ExprId),
    Species(VarId),
}

impl Tendency {
    /// The unit of time under which the rate fits the state, if there is one.
    pub fn implied(&self) -> Option<Unit> {
        self.of.over(&self.rate)?.as_time_unit()
    }
}

/// The second wins a dispute, since it is the format's own unit of time. Otherwise the first tendency does.
///
/// `calendar` is where the document bounds its run by a date, which becomes a number of seconds.
pub fn find(model: &Model, declared: &Declared, group: &[&Site], calendar: Option<Span>) -> Clock {
    let mut inference = Inference::timeless(model, declared);
    let mut clock = Clock { set: calendar.map(|span| (Unit::second(), span)), is_disputed: false };
    for site in group {
        for implied in tendencies(&mut inference, &site.claim).iter().filter_map(Tendency::implied) {
            let differs = clock.set.as_ref().is_some_and(|(unit, _)| !unit.agrees_with(&implied));
            clock.is_disputed |= differs;
            if clock.set.is_none() || (differs && implied.agrees_with(&Unit::second())) {
                clock.set = Some((implied, site.span));
            }
        }
    }
    clock
}

/// The operand of the derivative that one side of an equation is, under any loops and subscripts.
pub fn differentiated(model: &Model, mut side: ExprId) -> Option<ExprId> {
    loop {
        side = match &model.exprs[unmarked(side, &model.exprs)] {
            Node::Derivative(state) => return Some(*state),
            Node::Index(array, _) => *array,
            Node::Faq(faq) => faq.body,
            _ => return None,
        }
    }
}

/// The tendencies of a claim whose units are known.
pub fn tendencies(inference: &mut Inference, claim: &Claim) -> Vec<Tendency> {
    match claim {
        Claim::Equation { lhs: target, rhs: value } | Claim::Feeds { target, value } => {
            let mut sides = [(*target, *value), (*value, *target)].into_iter();
            let tendency = sides.find_map(|(side, other)| {
                let state = differentiated(inference.model, side)?;
                let (of, rate) = inference.unit(state).zip(inference.unit(other))?;
                Some(Tendency { state: State::Differentiated(state, other), of, rate })
            });
            tendency.into_iter().collect()
        }
        Claim::Reaction { rate, substrates, changed } => {
            let known = changed.iter().filter_map(|&species| Some((species, inference.variables[species].clone()?)));
            let known: Vec<(VarId, Unit)> = known.collect();
            let speed = known.first().and_then(|(_, of)| speed(inference, *rate, substrates, of));
            let of_species =
                |(species, of)| Some(Tendency { state: State::Species(species), of, rate: speed.clone()? });
            known.into_iter().filter_map(of_species).collect()
        }
        _ => Vec::new(),
    }
}

/// The unit of a reaction's speed by mass action, as a tendency of a species in `of`.
fn speed(inference: &mut Inference, rate: ExprId, substrates: &[(VarId, f64)], of: &Unit) -> Option<Unit> {
    let constant = inference.unit(rate)?;
    let mut speed = constant.clone();
    let mut are_alike = true;
    for &(species, order) in substrates {
        let unit = inference.variables[species].as_ref()?;
        are_alike &= unit.agrees_with(of);
        speed = speed.times_power(unit, exponent_near(order)?)?;
    }
    // Among mixing ratios the format lets a rate of any order be a plain frequency, with the `ppb` left unsaid.
    let is_frequency = Unit::one().over(&constant).is_some_and(|time| time.as_time_unit().is_some());
    if is_frequency && are_alike && of.is_dimensionless() { constant.times(of) } else { Some(speed) }
}

impl Flattener<'_, '_> {
    /// The claims, grouped so that top-level components that read or feed one another are together.
    pub(super) fn groups(&self) -> Vec<Vec<&Site>> {
        let exprs = &self.model.exprs;
        let mut sets = Partition((0..self.model.components.len()).collect());
        // For each node, a top-level component whose variables it reads. Operands precede their users.
        let mut reads: Vec<Option<ComponentId>> = Vec::with_capacity(exprs.len());
        for id in (0..exprs.len()).map(ExprId::new) {
            let mut read = if let Node::Var(variable) = exprs[id] { Some(self.owner(variable)) } else { None };
            exprs[id].for_each_operand(|operand| read = sets.join(read, reads[operand.index()]));
            reads.push(read);
        }
        for site in &self.sites {
            let own = Some(self.top(site.component));
            for expr in site.claim.exprs() {
                sets.join(own, reads[expr.index()]);
            }
            if let Claim::Merges(merger) = site.claim {
                sets.join(own, Some(self.owner(merger.survivor)));
            }
        }
        let mut groups: BTreeMap<usize, Vec<&Site>> = BTreeMap::new();
        for site in &self.sites {
            groups.entry(sets.find(self.top(site.component))).or_default().push(site);
        }
        groups.into_values().collect()
    }
}

/// Disjoint sets of components, each member pointing towards the one that stands for its set.
struct Partition(Vec<usize>);

impl Partition {
    fn find(&mut self, component: ComponentId) -> usize {
        let mut member = component.index();
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// Unites the sets of two components, and gives either.
    fn join(&mut self, a: Option<ComponentId>, b: Option<ComponentId>) -> Option<ComponentId> {
        if let Some((a, b)) = a.zip(b) {
            let [a, b] = [a, b].map(|component| self.find(component));
            self.0[a.max(b)] = a.min(b);
        }
        a.or(b)
    }
}
