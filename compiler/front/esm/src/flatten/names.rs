//! What a name in an expression stands for, and what is said of one that stands for nothing.

use super::couple::bind_role;
use super::resolve::{Place, Scope};
use super::{Flattener, ends_with_name};
use crate::json::{Json, Text};
use crate::term::{PLACEHOLDER, TermId};
use crate::version::time_name;
use esmc_model::{ComponentId, Node, Real, VarId};
use esmc_source::Diagnostic;

impl Flattener<'_, '_> {
    /// The variable that `name` is in a component: its own or a subsystem's, or else the one with that full name.
    pub(super) fn lookup(&self, name: &str, component: Option<ComponentId>) -> Option<VarId> {
        let full = |name: &str| self.variables.get(name).copied();
        let inside = |component| full(&format!("{}.{name}", self.model.components[component].name));
        let Some(component) = component else { return full(name) };
        if !name.contains('.') {
            return inside(component);
        }
        // A mounted component may name itself by the key that it has in its own file.
        let by_own_name = |outer: ComponentId| {
            let part = &self.assembly.parts[outer];
            full(&format!("{}.{}", part.component.name, name.strip_prefix(&part.own_name)?.strip_prefix('.')?))
        };
        let ancestry = || self.assembly.ancestry(component);
        inside(component)
            .or_else(|| full(name))
            .or_else(|| ancestry().find_map(|outer| inside(outer).or_else(|| by_own_name(outer))))
    }

    /// What a name stands for, if it is declared.
    pub(super) fn meaning(&mut self, name: &Text, scope: Scope) -> Option<Node> {
        if self.is_reserved(name, scope) {
            return if &**name == PLACEHOLDER { scope.placeholder.map(Node::Var) } else { Some(Node::Time) };
        }
        if self.resolved.binds(scope, name) {
            return Some(Node::Loop(self.model.exprs.symbol(name)));
        }
        let absolute = self.lookup(name, None).filter(|_| scope.place == Place::Coupling);
        let metaparameter = || self.assembly.metaparameter(self.instance(scope), name);
        let variable = absolute.or_else(|| self.lookup(name, scope.component)).map(Node::Var);
        variable.or_else(|| Some(Node::Number(Real(metaparameter()? as f64))))
    }

    /// Whether a name is the independent variable's or the placeholder.
    pub(super) fn is_reserved(&mut self, name: &str, scope: Scope) -> bool {
        let instance = self.instance(scope);
        let time = self
            .resolved
            .time_names
            .entry(instance)
            .or_insert_with(|| time_name(&self.assembly.instances[instance].document));
        name == time || name == PLACEHOLDER
    }

    /// A name that is not declared is a coordinate or an error.
    pub(super) fn undefined(&mut self, id: TermId, name: &Text, scope: Scope) -> Option<Node> {
        let set = self.set(&self.assembly.final_name(self.instance(scope), name), scope.component);
        let is_axis = set.is_some() || self.session.terms.axes.contains(name);
        let by_ending = (scope.place == Place::TestReference && !is_axis).then(|| self.variables_ending_with(name));
        if let Some(&[variable]) = by_ending.as_deref() {
            return Some(Node::Var(variable));
        }
        if is_axis || (scope.place == Place::InitialValue && ["x", "y", "z", "lon", "lat", "lev"].contains(&&**name)) {
            return Some(Node::Coordinate(self.model.exprs.symbol(name), set));
        }
        if self.callback_variables().any(|supplied| ends_with_name(name, &supplied)) {
            let message = format!("`{name}` comes from a callback, and esmc runs none");
            let finding = Diagnostic::unsupported("callback_unregistered", message).at(self.span(id));
            return self.findings.fail(finding.advise("declare it as a parameter, which a host can set"));
        }
        let code = match scope.place {
            _ if name.contains('.') => "unresolved_scoped_ref",
            Place::Coupling => "unresolved_scoped_ref",
            Place::Rate => "undefined_parameter",
            _ => "undefined_variable",
        };
        self.no_variable(self.finding(id, code, self.not_declared(name, scope)), name, scope)
    }

    pub(super) fn not_declared(&self, name: &str, scope: Scope) -> String {
        let owner = scope.component.filter(|_| scope.place != Place::Coupling);
        match (name.rsplit_once('.'), owner) {
            (Some((path, local)), _) if self.components.keys().any(|known| ends_with_name(known, path)) => {
                format!("`{path}` has no variable `{local}`")
            }
            (Some((path, _)), _) => format!("there is no component `{path}` for `{name}` to be in"),
            (None, Some(owner)) => format!("`{}` has no variable `{name}`", self.model.components[owner].name),
            (None, None) => format!("`{name}` is not the full name of a variable"),
        }
    }

    /// Records that `name` is no variable, with the nearest that is.
    pub(super) fn no_variable<T>(&self, finding: Diagnostic, name: &str, scope: Scope) -> Option<T> {
        let prefix = scope.component.map(|component| format!("{}.", self.model.components[component].name));
        let local = self.variables.keys().filter_map(|full| full.strip_prefix(prefix.as_ref()?));
        // Where only a full name will do, the variable is often there under one.
        if scope.component.is_none()
            && let [variable] = self.variables_ending_with(name)[..]
        {
            return self
                .findings
                .fail(finding.advise(format!("did you mean `{}`?", self.model.variables[variable].name)));
        }
        self.findings.misspelt(finding, name, local.chain(self.variables.keys().map(String::as_str)))
    }

    /// The variable that a string field names.
    pub(super) fn variable(&mut self, json: &Json, scope: Scope, code: &'static str) -> Option<VarId> {
        let name = json.text()?;
        let name = self.roles.as_ref().and_then(|roles| bind_role(&name, roles)).unwrap_or(name);
        if let Some(Node::Var(variable)) = self.meaning(&name, scope) {
            return Some(self.current(variable));
        }
        self.no_variable(Diagnostic::invalid(code, self.not_declared(&name, scope)).at(json.span()), &name, scope)
    }
}
