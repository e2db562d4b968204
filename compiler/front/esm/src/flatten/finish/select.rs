//! Decides what the final model keeps: the chosen component, or all, and whatever that refers to.
//!
//! A top-level component is kept whole or not at all.

use crate::flatten::draft::{Expr, Store};
use crate::flatten::names::Names;
use esmc_model::{ComponentId, Equation, Event, ExprId, HoldsIds, Id, Model, Reaction, SetId, Table, VarId};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

/// What is kept of the store, each list in its final order.
pub struct Selection {
    pub variables: Vec<VarId>,
    pub sets: Vec<SetId>,
    pub exprs: Vec<ExprId>,
    /// The expressions that only describe reactions, and that nothing evaluates.
    pub rate_laws: Vec<ExprId>,
}

/// Also drops from `model` what belongs to the components that are not kept.
pub fn select(model: &mut Model, store: &Store, names: &Names, chosen: Option<ComponentId>) -> Selection {
    let owners = Owners { store, names };
    let reached = owners.reach(model, chosen);
    owners.drop_others(model, &reached.components);

    let mut rate_laws = Vec::new();
    model.reactions.retain(|reaction| {
        let own = owners.rate_law(reaction, &reached);
        rate_laws.extend(own.iter().flatten());
        own.is_some()
    });
    rate_laws.sort();
    rate_laws.dedup();

    let is_kept = |&variable: &VarId| reached.components.contains(&names.owner(variable));
    let mut variables: Vec<VarId> = store.variables.ids().filter(is_kept).collect();
    variables.sort_by_key(|&variable| &store.variables[variable].name);
    let mut sets: Vec<SetId> = store.sets.ids().filter(|&set| reached.sets[set]).collect();
    sets.sort_by_key(|&set| &store.sets[set].name);
    let exprs = store.graph.ids().filter(|&id| reached.exprs[id]).collect();
    Selection { variables, sets, exprs, rate_laws }
}

struct Reached {
    exprs: Table<ExprId, bool>,
    sets: Table<SetId, bool>,
    /// Top-level components.
    components: FxHashSet<ComponentId>,
}

/// Says which top-level component each part of a model belongs to.
struct Owners<'a> {
    store: &'a Store,
    names: &'a Names<'a>,
}

impl Owners<'_> {
    /// An equation belongs with its variable, or else with its author.
    fn of_equation(&self, equation: &Equation) -> ComponentId {
        match self.store.target(equation.lhs) {
            Some(target) => self.names.owner(target.variable),
            None => self.names.assembly.top(equation.component),
        }
    }

    /// An event belongs with all that it sets, and with its author.
    fn of_event(&self, event: &Event) -> Vec<ComponentId> {
        let affected = event.all_affects().map(|affect| self.names.owner(affect.target));
        affected.chain(event.component.map(|component| self.names.assembly.top(component))).collect()
    }

    /// The ids that each top-level component holds directly.
    fn uses(&self, model: &Model) -> Table<ComponentId, Vec<Id>> {
        let mut uses: Table<ComponentId, Vec<Id>> = model.components.ids().map(|_| Vec::new()).collect();
        for equation in [&model.equations, &model.initial_conditions, &model.initialization].into_iter().flatten() {
            collect_ids(equation, &mut uses[self.of_equation(equation)]);
        }
        for (id, variable) in self.store.variables.iter() {
            let uses = &mut uses[self.names.owner(id)];
            uses.push(Id::Variable(self.store.variables.current(id)));
            collect_ids(variable, uses);
        }
        for event in &model.events {
            for owner in self.of_event(event) {
                collect_ids(event, &mut uses[owner]);
            }
        }
        for test in &model.tests {
            collect_ids(test, &mut uses[test.component]);
        }
        uses
    }

    /// Follows references from the chosen component, or from all.
    fn reach(&self, model: &Model, chosen: Option<ComponentId>) -> Reached {
        let Store { graph, sets, .. } = self.store;
        let mut uses = self.uses(model);
        let mut reached = Reached {
            exprs: graph.ids().map(|_| false).collect(),
            sets: sets.ids().map(|_| false).collect(),
            components: FxHashSet::default(),
        };
        // A set of a stated size needs nothing else, and so is always kept.
        let mut pending: Vec<Id> =
            sets.ids().filter(|&set| chosen.is_none() || sets.size(set).is_some()).map(Id::Set).collect();
        let roots =
            chosen.map_or_else(|| model.components.ids().collect(), |chosen| vec![self.names.assembly.top(chosen)]);
        for root in roots {
            reached.components.insert(root);
            pending.append(&mut uses[root]);
        }
        while let Some(id) = pending.pop() {
            match id {
                Id::Expr(id) if !std::mem::replace(&mut reached.exprs[id], true) => self.open(id, &mut pending),
                Id::Set(set) if !std::mem::replace(&mut reached.sets[set], true) => {
                    collect_ids(&sets[set], &mut pending)
                }
                Id::Variable(variable) => {
                    let owner = self.names.owner(variable);
                    reached.components.insert(owner);
                    pending.append(&mut uses[owner]);
                }
                _ => {}
            }
        }
        reached
    }

    /// Lists the ids that an expression holds.
    fn open(&self, id: ExprId, ids: &mut Vec<Id>) {
        match self.store.graph.expr(id) {
            Expr::Plain(node) => collect_ids(node, ids),
            Expr::Marked(_, inner) => ids.push(Id::Expr(*inner)),
        }
    }

    fn drop_others(&self, model: &mut Model, kept: &FxHashSet<ComponentId>) {
        for equations in [&mut model.equations, &mut model.initial_conditions, &mut model.initialization] {
            equations.retain(|equation| kept.contains(&self.of_equation(equation)));
        }
        model.events.retain(|event| self.of_event(event).iter().any(|owner| kept.contains(owner)));
        model
            .coordinates
            .retain(|coordinate| coordinate.source.is_none_or(|source| kept.contains(&self.names.owner(source))));
        // The tests keep their positions, by which a caller chooses one.
        for test in model.tests.iter_mut().filter(|test| !kept.contains(&test.component)) {
            test.initial_conditions.clear();
            test.parameters.clear();
            test.assertions.clear();
            test.problems
                .push(Diagnostic::invalid("undefined_system", "this test's component was not chosen").at(test.span));
        }
    }

    /// The expressions that only a reaction's rate law needs, or `None` if the reaction names anything that is not
    /// kept. A reaction only describes, so it never brings in another component.
    fn rate_law(&self, reaction: &Reaction, reached: &Reached) -> Option<FxHashSet<ExprId>> {
        let mut own = FxHashSet::default();
        let mut pending = Vec::new();
        collect_ids(reaction, &mut pending);
        while let Some(id) = pending.pop() {
            match id {
                Id::Expr(id) if !reached.exprs[id] && own.insert(id) => self.open(id, &mut pending),
                Id::Variable(variable) if !reached.components.contains(&self.names.owner(variable)) => return None,
                Id::Set(set) if !reached.sets[set] => return None,
                _ => {}
            }
        }
        Some(own)
    }
}

fn collect_ids(holder: &impl HoldsIds, ids: &mut Vec<Id>) {
    holder.for_each_id(&mut |id| ids.push(id));
}
