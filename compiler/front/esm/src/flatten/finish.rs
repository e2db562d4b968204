//! Copies what is kept into the final model, with variables and sets in order and every alias replaced.

use super::Flattener;
use super::marker::Marker;
use super::units::Conversions;
use esmc_model::{ComponentId, Equation, ExprId, Exprs, Ids, Kind, Model, Node, Op, Real, SetId, VarId};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

/// The final id of everything that is kept.
struct Renumbering {
    exprs: Vec<Option<ExprId>>,
    variables: Vec<Option<VarId>>,
    sets: Vec<Option<SetId>>,
}

impl Ids for Renumbering {
    fn expr(&mut self, id: &mut ExprId) {
        *id = self.exprs[id.index()].expect("an expression that is used is kept");
    }

    fn variable(&mut self, id: &mut VarId) {
        *id = self.variables[id.index()].expect("a variable that is used is kept");
    }

    fn set(&mut self, id: &mut SetId) {
        *id = self.sets[id.index()].expect("a set that is used is kept");
    }
}

/// What something refers to, directly.
#[derive(Default)]
struct Uses {
    exprs: Vec<ExprId>,
    variables: Vec<VarId>,
    sets: Vec<SetId>,
}

impl Ids for Uses {
    fn expr(&mut self, id: &mut ExprId) {
        self.exprs.push(*id);
    }

    fn variable(&mut self, id: &mut VarId) {
        self.variables.push(*id);
    }

    fn set(&mut self, id: &mut SetId) {
        self.sets.push(*id);
    }
}

/// What is reached from the kept components.
struct Reached {
    exprs: Vec<bool>,
    sets: Vec<bool>,
    /// Top-level components.
    components: FxHashSet<ComponentId>,
}

impl Flattener<'_, '_> {
    pub(super) fn finish(&mut self, chosen: Option<ComponentId>, conversions: &Conversions) -> Model {
        for position in 0..self.drafts.len() {
            let draft = self.drafts[position];
            if !draft.absorbed {
                let rhs = draft.kept.unwrap_or_else(|| self.number(0.0, draft.span));
                self.model.equations.push(Equation { lhs: draft.lhs, rhs, component: draft.author, span: draft.span });
            }
        }
        let reached = self.reach(chosen);
        self.drop_unreached(&reached);
        let is_kept = |&variable: &VarId| reached.components.contains(&self.owner(variable));
        let mut variables: Vec<VarId> = self.model.variables.ids().filter(is_kept).collect();
        variables.sort_by_key(|&variable| &self.model.variables[variable].name);
        let mut sets: Vec<SetId> = self.model.sets.ids().filter(|set| reached.sets[set.index()]).collect();
        sets.sort_by_key(|&set| &self.model.sets[set].name);
        let own_ids = positions(&variables, self.model.variables.len());
        let mut ids = Renumbering {
            exprs: Vec::new(),
            variables: self.model.variables.ids().map(|variable| own_ids[self.current(variable).index()]).collect(),
            sets: positions(&sets, self.model.sets.len()),
        };
        let exprs = self.copy_exprs(&reached, conversions, &mut ids);
        let aliases = self.describe_aliases(&variables);
        let mut model = std::mem::take(&mut self.model);
        model.exprs = exprs;
        model.variables = variables.iter().map(|&variable| model.variables[variable].clone()).collect();
        model.sets = sets.iter().map(|&set| model.sets[set].clone()).collect();
        model.visit_ids(&mut ids);
        for (alias, span) in aliases {
            let alias = [own_ids[alias.index()], ids.variables[alias.index()]]
                .map(|id| id.expect("an alias and its source are kept"));
            let [lhs, rhs] = alias.map(|variable| model.exprs.add(Node::Var(variable), span));
            model.equations.push(Equation { lhs, rhs, component: model.variables[alias[0]].component, span });
        }
        model
    }

    pub(super) fn top(&self, component: ComponentId) -> ComponentId {
        self.assembly.ancestry(component).last().unwrap_or(component)
    }

    pub(super) fn owner(&self, variable: VarId) -> ComponentId {
        self.top(self.model.variables[variable].component)
    }

    /// The top-level component that needs an equation: that of its variable, or else its author.
    fn needer(&self, equation: &Equation) -> ComponentId {
        self.target(equation.lhs).map_or(self.top(equation.component), |target| self.owner(target.variable))
    }

    fn event_needers(&self, event: &esmc_model::Event) -> Vec<ComponentId> {
        let falling =
            if let esmc_model::When::Continuous { falling, .. } = &event.when { falling.as_deref() } else { None };
        let affected = event.affects.iter().chain(falling.unwrap_or_default()).map(|affect| self.owner(affect.target));
        affected.chain(event.component.map(|component| self.top(component))).collect()
    }

    /// What each top-level component refers to.
    fn uses(&self) -> Vec<Uses> {
        let model = &self.model;
        let mut uses: Vec<Uses> = model.components.ids().map(|_| Uses::default()).collect();
        for equation in [&model.equations, &model.initial_conditions, &model.initialization].into_iter().flatten() {
            uses[self.needer(equation).index()].exprs.extend([equation.lhs, equation.rhs]);
        }
        for (id, variable) in model.variables.iter() {
            let uses = &mut uses[self.owner(id).index()];
            uses.variables.push(self.current(id));
            uses.variables.extend(variable.bound_variables.iter().flatten());
            uses.sets.extend(variable.shape.iter().flatten());
            variable.updates.iter().for_each(|update| update.clone().visit_ids(uses));
        }
        for event in &model.events {
            self.event_needers(event).into_iter().for_each(|needer| event.clone().visit_ids(&mut uses[needer.index()]));
        }
        model.tests.iter().for_each(|test| test.clone().visit_ids(&mut uses[test.component.index()]));
        uses
    }

    /// Follows references from the chosen component, or from all.
    fn reach(&self, chosen: Option<ComponentId>) -> Reached {
        let (model, mut uses) = (&self.model, self.uses());
        let mut reached = Reached {
            exprs: vec![false; model.exprs.len()],
            sets: vec![false; model.sets.len()],
            components: FxHashSet::default(),
        };
        let mut components: Vec<ComponentId> =
            chosen.map_or_else(|| model.components.ids().collect(), |chosen| vec![self.top(chosen)]);
        let mut pending = Uses {
            sets: model.sets.ids().filter(|&set| chosen.is_none() || self.size(set).is_some()).collect(),
            ..Uses::default()
        };
        loop {
            if let Some(id) = pending.exprs.pop() {
                if !std::mem::replace(&mut reached.exprs[id.index()], true) {
                    model.exprs[id].clone().visit_ids(&mut pending);
                }
            } else if let Some(set) = pending.sets.pop() {
                if !std::mem::replace(&mut reached.sets[set.index()], true) {
                    model.sets[set].kind.clone().visit_ids(&mut pending);
                }
            } else if let Some(component) =
                pending.variables.pop().map(|variable| self.owner(variable)).or_else(|| components.pop())
            {
                reached.components.insert(component);
                let own = std::mem::take(&mut uses[component.index()]);
                pending.exprs.extend(own.exprs);
                pending.variables.extend(own.variables);
                pending.sets.extend(own.sets);
            } else {
                return reached;
            }
        }
    }

    fn drop_unreached(&mut self, reached: &Reached) {
        let is_kept = |component: &ComponentId| reached.components.contains(component);
        let lists = [&self.model.equations, &self.model.initial_conditions, &self.model.initialization];
        let kept = lists.map(|list| list.iter().copied().filter(|equation| is_kept(&self.needer(equation))).collect());
        let events =
            self.model.events.iter().filter(|event| self.event_needers(event).iter().any(is_kept)).cloned().collect();
        let mut coordinates = std::mem::take(&mut self.model.coordinates);
        coordinates.retain(|coordinate| coordinate.source.is_none_or(|source| is_kept(&self.owner(source))));
        let model = &mut self.model;
        [model.equations, model.initial_conditions, model.initialization] = kept;
        (model.events, model.coordinates) = (events, coordinates);
        for test in model.tests.iter_mut().filter(|test| !is_kept(&test.component)) {
            (test.initial_conditions, test.parameters, test.assertions) = Default::default();
            test.problems
                .push(Diagnostic::invalid("undefined_system", "this test's component was not chosen").at(test.span));
        }
    }

    /// Drops the markers, and turns each angle into radians where it enters a circular function.
    fn copy_exprs(&self, reached: &Reached, conversions: &Conversions, ids: &mut Renumbering) -> Exprs {
        let (old, mut new) = (&self.model.exprs, self.model.exprs.emptied());
        for (id, &is_reached) in
            reached.exprs.iter().enumerate().map(|(position, is_reached)| (ExprId::new(position), is_reached))
        {
            let copy = match Marker::of(id, old) {
                _ if !is_reached => None,
                Some((_, inner)) => ids.exprs[inner.index()],
                None => {
                    let (mut node, span) = (old[id].clone(), old.span(id));
                    node.visit_ids(ids);
                    if let (Some(&factor), Node::Apply(_, operands)) = (conversions.get(&id), &mut node) {
                        let factor = new.add(Node::Number(Real(factor)), span);
                        operands[0] = new.add(Node::Apply(Op::Mul, vec![operands[0], factor]), span);
                    }
                    Some(new.add(node, span))
                }
            };
            ids.exprs.push(copy);
        }
        new
    }

    /// An alias stays in the model as an observed variable, so that its name can still be asked for.
    fn describe_aliases(&mut self, kept: &[VarId]) -> Vec<(VarId, esmc_source::Span)> {
        let mut aliases: Vec<_> = kept.iter().filter_map(|&alias| Some((alias, self.aliases.get(&alias)?.1))).collect();
        aliases.retain(|(alias, _)| !self.bypassed.contains(alias));
        for &(alias, _) in &aliases {
            let source = &self.model.variables[self.current(alias)];
            let inherited = (source.shape.clone(), source.precision);
            let alias = &mut self.model.variables[alias];
            (alias.shape, alias.precision) = inherited;
            (alias.kind, alias.default, alias.sampled, alias.updates) = (Kind::Unknown, None, false, Vec::new());
        }
        aliases
    }
}

/// For each of `count` old ids, its position in `order`.
fn positions<I: Copy + From<usize> + Into<usize>>(order: &[I], count: usize) -> Vec<Option<I>> {
    let mut positions = vec![None; count];
    order.iter().enumerate().for_each(|(position, &old)| positions[old.into()] = Some(I::from(position)));
    positions
}
