//! `operator_compose`: adds the equations of one system to those of another that define the same quantity.

use super::edge::{Edge, Mention};
use super::lifting::{Lifting, Scalar};
use super::sum::Addend;
use crate::compose::Assembly;
use crate::findings::all;
use crate::flatten::draft::{Draft, DraftId, Drafts, Merger, Relation, Store, System, Target};
use crate::flatten::names::local_name;
use crate::flatten::read::{Form, Generic, equations, events};
use crate::flatten::resolve::{Resolver, Scope};
use crate::json::{Entry, Json};
use crate::term::PLACEHOLDER;
use esmc_model::{ComponentId, VarId};
use esmc_source::{Diagnostic, Severity};
use rustc_hash::{FxHashMap, FxHashSet};

/// A message lists no more variables than this.
const MOST_LISTED: usize = 10;

/// One `operator_compose`, and what it changes.
pub struct Composition<'c, 'a> {
    pub edge: &'c Edge,
    pub resolver: &'c mut Resolver<'a>,
    pub store: &'c mut Store,
    pub system: &'c mut System,
    pub generics: &'c mut [Generic],
    pub scalars: &'c mut Vec<Scalar>,
}

/// An equation of one of the two systems.
#[derive(Clone, Copy)]
struct Definition {
    draft: DraftId,
    target: Target,
}

/// What `translate` says of each variable of the second system that it lists.
type Translation = FxHashMap<VarId, Merger>;

/// What became of the second system's equations.
#[derive(Default)]
struct Outcome {
    merged: usize,
    unmatched: Vec<VarId>,
}

impl<'a> Composition<'_, 'a> {
    pub fn apply(mut self) -> Option<()> {
        let systems @ [first, second] = self.edge.systems(self.resolver.names)?;
        if self.edge.lifting != Lifting::Pointwise {
            self.hold_scalar_states(systems);
        }
        let translation = self.read_translation(first, second)?;
        let in_first = self.definitions_in(first, second);
        let in_second = self.definitions_in(second, first);

        let specialised = self.specialise(second, &in_first) + self.specialise(first, &in_second);
        self.check_translation(&translation, &in_first, &in_second)?;
        let mut outcome = self.merge_equations(&translation, &in_first, &in_second);
        outcome.merged += specialised;
        self.report_unmatched(systems, &outcome);
        Some(())
    }

    fn assembly(&self) -> &'a Assembly {
        self.resolver.names.assembly
    }

    fn name(&self, variable: VarId) -> &str {
        &self.store.variables[variable].name
    }

    /// A composition that broadcasts must leave the scalar states of its systems as they are.
    fn hold_scalar_states(&mut self, systems: [ComponentId; 2]) {
        let assembly = self.assembly();
        let is_inside = |draft: &&Draft| systems.iter().any(|&system| assembly.is_within(draft.system, system));
        for target in self.system.drafts.all().iter().filter(is_inside).filter_map(|draft| draft.target) {
            if target.is_tendency && self.store.variables.is_scalar(target.variable) {
                self.scalars.push(Scalar::variable(target.variable, self.edge.span(), self.store));
            }
        }
    }

    fn read_translation(&self, first: ComponentId, second: ComponentId) -> Option<Translation> {
        let pairs = self.edge.json.map("translate").into_iter().map(|entry| self.read_pair(entry, first, second));
        let mergers: Vec<Merger> = all(pairs)?.into_iter().flatten().collect();
        Some(mergers.into_iter().map(|merger| (merger.absorbed, merger)).collect())
    }

    /// One pair of `translate`. A pair with the placeholder says nothing that a composition would not do anyway.
    fn read_pair(&self, entry: Entry, first: ComponentId, second: ComponentId) -> Option<Option<Merger>> {
        let mut field = entry.value;
        let mut factor = None;
        if field.is_object() {
            factor = field.fields(&["var", "factor"])?.number_at("factor");
            field = field.need("var")?;
        }
        let key = Mention { name: entry.name, span: entry.span };
        let value = Mention { name: field.text()?, span: field.span() };
        if local_name(&key.name) == PLACEHOLDER || local_name(&value.name) == PLACEHOLDER {
            return Some(None);
        }
        let survivor = self.edge.variable(&key, Some(first), self.resolver.names);
        let absorbed = self.edge.variable(&value, Some(second), self.resolver.names);
        Some(Some(Merger { absorbed: absorbed?, survivor: survivor?, factor: factor.unwrap_or(1.0) }))
    }

    /// The equations that define a variable in `system`, leaving out a part of it that is the other system.
    fn definitions_in(&self, system: ComponentId, other: ComponentId) -> Vec<Definition> {
        let assembly = self.assembly();
        let holds_other = assembly.is_within(other, system);
        let is_own = |draft: &Draft| {
            assembly.is_within(draft.system, system) && !(holds_other && assembly.is_within(draft.system, other))
        };
        let own = self.system.drafts.standing().filter(|(_, draft)| is_own(draft));
        own.filter_map(|(id, draft)| Some(Definition { draft: id, target: draft.target? })).collect()
    }

    /// Reads what `operator` wrote with the placeholder once for each state among `definitions`, and counts the
    /// equations.
    fn specialise(&mut self, operator: ComponentId, definitions: &[Definition]) -> usize {
        let mut seen = FxHashSet::default();
        let targets = definitions.iter().map(|definition| definition.target);
        let states = targets.filter(|target| target.is_tendency).map(|target| target.variable);
        let states: Vec<VarId> = states.filter(|&state| seen.insert(state)).collect();
        let own: FxHashSet<DraftId> = definitions.iter().map(|definition| definition.draft).collect();
        let mut count = 0;
        for position in 0..self.generics.len() {
            let Generic { component, form, .. } = self.generics[position];
            if !self.assembly().is_within(component, operator) {
                continue;
            }
            let json = self.generics[position].json.clone();
            for &state in &states {
                count += usize::from(form == Form::Equation);
                if !self.generics[position].served.insert(state) {
                    continue;
                }
                if let Form::Event(timing) = form {
                    let mut reader = self.resolver.reader(self.store, Scope::of(component).standing_for(state));
                    self.system.events.extend(events::read(&json, timing, &mut reader));
                } else if self.specialise_equation(&json, component, state, &own).is_none() {
                    // The same error would come for every other state.
                    break;
                }
            }
        }
        count
    }

    /// Gives `None` if the equation cannot be read. `own` are the equations of the state's system.
    fn specialise_equation(
        &mut self,
        json: &Json,
        component: ComponentId,
        state: VarId,
        own: &FxHashSet<DraftId>,
    ) -> Option<()> {
        let mut reader = self.resolver.reader(self.store, Scope::of(component).standing_for(state));
        let sides = equations::read(json, &mut reader, &mut self.system.claims)?;
        let draft = self.system.drafts.draft(sides.lhs, Some(sides.rhs), component, json.span(), self.store);
        if !sides.is_initial && draft.target == Some(Target { variable: state, is_tendency: true }) {
            // A third system may give the state a rate too, which a later composition is to add.
            let addend = Addend::plain(draft);
            let drafts = &self.system.drafts;
            let has_own =
                drafts.definitions(state).any(|sum| own.contains(&sum) && addend.fits(&drafts[sum], self.store));
            addend.add_to(
                state,
                |sum| !has_own || own.contains(&sum),
                self.store,
                &mut self.system.drafts,
                json.findings(),
            );
        } else {
            equations::add(&sides, json, component, self.assembly(), self.store, self.system);
        }
        Some(())
    }

    /// Refuses a pair of `translate` that would be passed over, since its two variables would stay apart.
    fn check_translation(
        &self,
        translation: &Translation,
        in_first: &[Definition],
        in_second: &[Definition],
    ) -> Option<()> {
        if self.edge.json.flag_at("require_match") == Some(false) {
            return Some(());
        }
        let in_first = variables_of(in_first);
        let in_second = variables_of(in_second);
        let variables = &self.store.variables;
        let is_idle = |Merger { absorbed, survivor, .. }: &&Merger| {
            let are_apart = variables.current(*absorbed) != variables.current(*survivor);
            are_apart && !(in_first.contains(survivor) && in_second.contains(absorbed))
        };
        let refusal = |&Merger { absorbed, survivor, .. }: &Merger| {
            let lacking = if in_first.contains(&survivor) { absorbed } else { survivor };
            let [key, value, lacking] = [survivor, absorbed, lacking].map(|variable| self.name(variable));
            let message =
                format!("`translate` pairs `{key}` with `{value}`, and `{lacking}` has no equation in its system");
            Diagnostic::invalid("operator_compose_translation_unused", message).at(self.edge.span()).advise(
                "a key is of the first system and its value of the second; a parameter is fed by a `variable_map`",
            )
        };
        self.edge.json.findings().refuse_all(translation.values().filter(is_idle).map(refusal))
    }

    /// Adds each equation of the second system to the first's for the same quantity: the variable that `translate`
    /// gives, or else the very same, or else one of the same local name.
    fn merge_equations(
        &mut self,
        translation: &Translation,
        in_first: &[Definition],
        in_second: &[Definition],
    ) -> Outcome {
        let defined = variables_of(in_first);
        let own_drafts: FxHashSet<DraftId> = in_first.iter().map(|definition| definition.draft).collect();
        let mut by_local_name = FxHashMap::default();
        for Definition { target, .. } in in_first {
            by_local_name.entry(local_name(self.name(target.variable)).to_owned()).or_insert(target.variable);
        }

        let mut outcome = Outcome::default();
        for &definition in in_second {
            let variable = definition.target.variable;
            let translated = translation.get(&variable).copied();
            let namesake = by_local_name.get(local_name(self.name(variable))).filter(|_| translated.is_none());
            let itself = Merger { absorbed: variable, survivor: variable, factor: 1.0 };
            if let Some(merger) =
                translated.into_iter().chain([itself]).find(|merger| defined.contains(&merger.survivor))
            {
                self.absorb(definition.draft, merger, |sum| own_drafts.contains(&sum));
            } else if let Some(&namesake) = namesake {
                self.merge_namesakes(definition, namesake);
            } else {
                outcome.unmatched.push(variable);
                continue;
            }
            outcome.merged += 1;
        }
        outcome
    }

    /// Two variables of one local name are one quantity. A state keeps its name, since it has an initial value.
    fn merge_namesakes(&mut self, second: Definition, namesake: VarId) {
        let Some(first) = self.system.drafts.definitions(namesake).next() else { return };
        let variable = second.target.variable;
        match (self.system.drafts[first].is_tendency(), second.target.is_tendency) {
            (true, true) => {
                let [a, b] = [namesake, variable].map(|variable| self.name(variable));
                let message = format!("`{a}` and `{b}` are both states, and nothing says whose initial value holds");
                let finding = Diagnostic::invalid("operator_compose_ambiguous_bare_name", message).at(self.edge.span());
                self.edge.json.findings().add(finding.advise(format!("add `\"translate\": {{\"{a}\": \"{b}\"}}`")));
            }
            (false, true) => {
                self.absorb(first, Merger { absorbed: namesake, survivor: variable, factor: 1.0 }, |_| true)
            }
            (_, false) => {
                self.absorb(second.draft, Merger { absorbed: variable, survivor: namesake, factor: 1.0 }, |_| true)
            }
        }
    }

    /// Makes one variable of two, and adds `draft`, of the absorbed one, to an `eligible` equation of the survivor.
    fn absorb(&mut self, draft: DraftId, merger: Merger, eligible: impl Fn(DraftId) -> bool) {
        let Merger { absorbed, survivor, factor } = merger;
        let System { drafts, claims, .. } = &mut *self.system;
        drafts[draft].is_absorbed = true;
        claims.add(Relation::Merges(merger), self.store.variables[absorbed].component, self.edge.span());
        self.store.variables.make_alias(absorbed, survivor, self.edge.span());
        let addend = Addend { draft: drafts[draft], factor };
        addend.add_to(survivor, eligible, self.store, drafts, self.edge.json.findings());
    }

    fn report_unmatched(&self, systems: [ComponentId; 2], Outcome { merged, unmatched }: &Outcome) {
        let json = &self.edge.json;
        let [first, second] = systems.map(|system| &self.assembly().parts[system].component);
        let listed: Vec<&str> = unmatched.iter().take(MOST_LISTED).map(|&variable| self.name(variable)).collect();
        let message =
            format!("`{}` has no equation to add these of `{}` to: `{}`", first.name, second.name, listed.join("`, `"));
        // A subsystem is already solved with its parent, so naming one is not proof of a mistake.
        let has_subsystem = first.parent.is_some() || second.parent.is_some();
        let finding = match json.flag_at("require_match") {
            _ if unmatched.is_empty() => return,
            Some(false) => return,
            Some(true) => Diagnostic::invalid("operator_compose_require_match_unmatched", message),
            None if *merged == 0 && !has_subsystem => Diagnostic::invalid("operator_compose_no_merge", message),
            None => Diagnostic::warning("operator_compose_partial_merge", message),
        };
        let advice = "pair the variables with `translate`, or set `require_match` to false if they stand alone";
        json.findings().add(finding.at(json.span()).advise(advice));
    }
}

fn variables_of(definitions: &[Definition]) -> FxHashSet<VarId> {
    definitions.iter().map(|definition| definition.target.variable).collect()
}

/// Reports what no composition has given a state. An operator on its own is a library, and harms nothing. Beside
/// states, it was meant to act.
pub fn report_unused(generics: &[Generic], drafts: &Drafts, assembly: &Assembly) {
    let severity = if drafts.has_states() { Severity::Invalid } else { Severity::Warning };
    for generic in generics.iter().filter(|generic| generic.served.is_empty()) {
        let message = format!("no `operator_compose` gives `{PLACEHOLDER}` a state, so this has no effect");
        let advice = format!("compose `{}` with the system that it is to act on", assembly.name(generic.component));
        let finding = Diagnostic::new(severity, "unused_placeholder", message).at(generic.json.span());
        assembly.findings().add(finding.advise(advice));
    }
}
