//! Finds components and variables by name, and says what is wrong with a name that leads to none.

use crate::compose::{Assembly, SharedSet};
use crate::findings::Findings;
use esmc_model::{ComponentId, Table, VarId};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// Every name that is declared. It does not change once the variables are in it.
pub struct Names<'a> {
    pub assembly: &'a Assembly,
    components: FxHashMap<&'a str, ComponentId>,
    variables: FxHashMap<String, VarId>,
    homes: Table<VarId, Home>,
}

/// Where a variable is declared.
struct Home {
    name: String,
    component: ComponentId,
}

impl<'a> Names<'a> {
    pub fn new(assembly: &'a Assembly) -> Self {
        let components = assembly.parts.iter().map(|(id, part)| (part.component.name.as_str(), id)).collect();
        Names { assembly, components, variables: FxHashMap::default(), homes: Table::default() }
    }

    /// Enters the next variable under its full name.
    pub fn add_variable(&mut self, name: String, component: ComponentId) {
        let variable = self.homes.push(Home { name: name.clone(), component });
        self.variables.insert(name, variable);
    }

    pub fn findings(&self) -> &'a Findings {
        self.assembly.findings()
    }

    /// The component with this full name.
    pub fn component(&self, name: &str) -> Option<ComponentId> {
        self.components.get(name).copied()
    }

    /// The same, for a name at `span` that must be that of a component.
    pub fn require_component(&self, name: &str, span: Span, code: &'static str) -> Option<ComponentId> {
        self.component(name).or_else(|| {
            let finding = Diagnostic::invalid(code, format!("there is no component `{name}`")).at(span);
            self.findings().misspelt(finding, name, self.components.keys())
        })
    }

    pub fn components_ending_with(&self, name: &str) -> Vec<ComponentId> {
        self.assembly.parts.ids().filter(|&id| ends_with_name(self.assembly.name(id), name)).collect()
    }

    /// The variable with this full name.
    pub fn variable(&self, name: &str) -> Option<VarId> {
        self.variables.get(name).copied()
    }

    /// The variable that `name` is in a component: its own or a subsystem's, or else the one with that full name.
    pub fn lookup(&self, name: &str, component: Option<ComponentId>) -> Option<VarId> {
        let Some(component) = component else { return self.variable(name) };
        let inside = |outer, name: &str| self.variable(&format!("{}.{name}", self.assembly.name(outer)));
        if !name.contains('.') {
            return inside(component, name);
        }
        // A mounted component may name itself by the key that it has in its own file.
        let by_own_name =
            |outer| inside(outer, name.strip_prefix(&self.assembly.parts[outer].own_name)?.strip_prefix('.')?);
        let in_ancestor = |outer| inside(outer, name).or_else(|| by_own_name(outer));
        inside(component, name)
            .or_else(|| self.variable(name))
            .or_else(|| self.assembly.ancestry(component).find_map(in_ancestor))
    }

    pub fn variables_ending_with(&self, name: &str) -> Vec<VarId> {
        self.homes.iter().filter(|(_, home)| ends_with_name(&home.name, name)).map(|(id, _)| id).collect()
    }

    /// The top-level component that a variable is part of.
    pub fn owner(&self, variable: VarId) -> ComponentId {
        self.assembly.top(self.homes[variable].component)
    }

    /// A variable that an index set names: the user's own, or else one of the document that declares the set.
    pub fn factor(&self, name: &str, user: Option<ComponentId>, set: &SharedSet) -> Option<VarId> {
        if let Some(variable) = self.lookup(name, user) {
            return Some(variable);
        }
        let mut candidates = self.variables_ending_with(name);
        let is_beside_set =
            |&variable: &VarId| self.assembly.parts[self.homes[variable].component].instance == set.owner;
        if candidates.iter().any(is_beside_set) {
            candidates.retain(is_beside_set);
        }
        if let [variable] = candidates[..] {
            return Some(variable);
        }
        let count = if candidates.is_empty() { "no" } else { "more than one" };
        let message = format!("this index set needs `{name}`, and there is {count} variable of that name");
        self.findings().fail(Diagnostic::invalid("undefined_variable", message).at(set.span))
    }

    /// Records that the name at `span` is no variable in `component`.
    pub fn undeclared<T>(
        &self,
        code: &'static str,
        name: &str,
        span: Span,
        component: Option<ComponentId>,
    ) -> Option<T> {
        self.suggest_variable(Diagnostic::invalid(code, self.why_undeclared(name, component)).at(span), name, component)
    }

    pub fn why_undeclared(&self, name: &str, component: Option<ComponentId>) -> String {
        match (name.rsplit_once('.'), component) {
            (Some((path, _)), _) if self.components_ending_with(path).is_empty() => {
                format!("there is no component `{path}` for `{name}` to be in")
            }
            (Some((path, local)), _) => format!("`{path}` has no variable `{local}`"),
            (None, Some(component)) => format!("`{}` has no variable `{name}`", self.assembly.name(component)),
            (None, None) => format!("`{name}` is not the full name of a variable"),
        }
    }

    /// Records that `name` is no variable, with the nearest that is.
    pub fn suggest_variable<T>(&self, finding: Diagnostic, name: &str, component: Option<ComponentId>) -> Option<T> {
        // Where only a full name will do, the variable is often there under one.
        if component.is_none()
            && let [variable] = self.variables_ending_with(name)[..]
        {
            return self.findings().fail(finding.advise(format!("did you mean `{}`?", self.homes[variable].name)));
        }
        let prefix = component.map(|component| format!("{}.", self.assembly.name(component)));
        let full = || self.variables.keys().map(String::as_str);
        let local = full().filter_map(|full| full.strip_prefix(prefix.as_ref()?));
        self.findings().misspelt(finding, name, local.chain(full()))
    }

    /// The finding for a name at `span` that is no index set.
    pub fn no_set(name: &str, span: Span) -> Diagnostic {
        Diagnostic::invalid("undefined_index_set", format!("there is no index set `{name}`")).at(span)
    }
}

/// Whether `name` is the last one or more segments of `full`.
pub fn ends_with_name(full: &str, name: &str) -> bool {
    full.strip_suffix(name).is_some_and(|head| head.is_empty() || head.ends_with('.'))
}

/// The last segment of a full name.
pub fn local_name(full: &str) -> &str {
    full.rsplit_once('.').map_or(full, |(_, local)| local)
}
