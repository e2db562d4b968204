//! What a name in an expression stands for.

use super::resolution::Resolution;
use super::scope::{Place, Scope};
use crate::flatten::names::ends_with_name;
use crate::json::{Json, Text};
use crate::term::{PLACEHOLDER, TermId};
use esmc_model::{Node, Real};
use esmc_source::Diagnostic;

/// The coordinates that an initial value may use although no index set has their name.
const COORDINATES: [&str; 6] = ["x", "y", "z", "lon", "lat", "lev"];

impl Resolution<'_> {
    /// What a name stands for, if it is declared.
    pub fn meaning(&mut self, name: &Text, scope: Scope) -> Option<Node> {
        if &**name == PLACEHOLDER {
            return scope.placeholder.map(Node::Var);
        }
        if self.is_time(name, scope) {
            return Some(Node::Time);
        }
        if self.memory.loops.binds(scope, name) {
            return Some(Node::Loop(self.store.graph.symbol(name)));
        }
        let by_full_name = if scope.place == Place::Coupling { self.names.variable(name) } else { None };
        if let Some(variable) = by_full_name.or_else(|| self.names.lookup(name, scope.component)) {
            return Some(Node::Var(variable));
        }
        let metaparameter = self.assembly().metaparameter(self.instance(scope), name)?;
        Some(Node::Number(Real(metaparameter as f64)))
    }

    /// Whether a name is the independent variable's.
    pub fn is_time(&self, name: &str, scope: Scope) -> bool {
        name == self.assembly().instances[self.instance(scope)].time_name
    }

    /// A name that is not declared is a coordinate, in a test the end of a variable's name, or an error.
    pub fn undeclared(&mut self, id: TermId, name: &Text, scope: Scope) -> Option<Node> {
        let set_name = self.assembly().final_name(self.instance(scope), name);
        let set = self.store.sets.find(&set_name, scope.component, self.names);
        let is_usual_coordinate = scope.place == Place::InitialValue && COORDINATES.contains(&name.as_ref());
        if set.is_some() || self.terms.is_axis(name) || is_usual_coordinate {
            return Some(Node::Coordinate(self.store.graph.symbol(name), set));
        }
        if scope.place == Place::TestReference
            && let [variable] = self.names.variables_ending_with(name)[..]
        {
            return Some(Node::Var(variable));
        }
        self.refuse_name(id, name, scope)
    }

    fn refuse_name(&self, id: TermId, name: &str, scope: Scope) -> Option<Node> {
        if callback_variables(self.assembly().root()).any(|supplied| ends_with_name(name, &supplied)) {
            let message = format!("`{name}` comes from a callback, and esmc runs none");
            let finding = Diagnostic::unsupported("callback_unregistered", message).at(self.span(id));
            return self.findings().fail(finding.advise("declare it as a parameter, which a host can set"));
        }
        let code = match scope.place {
            _ if name.contains('.') => "unresolved_scoped_ref",
            Place::Coupling => "unresolved_scoped_ref",
            Place::Rate => "undefined_parameter",
            Place::Equation | Place::InitialValue | Place::TestReference => "undefined_variable",
        };
        let owner = scope.component.filter(|_| scope.place != Place::Coupling);
        let finding = self.finding(id, code, self.names.why_undeclared(name, owner));
        self.names.suggest_variable(finding, name, scope.component)
    }
}

/// The names that callbacks declare they will supply.
fn callback_variables(root: &Json) -> impl Iterator<Item = String> {
    let configs = root.list("coupling").into_iter().filter_map(|edge| edge.get("config"));
    configs.flat_map(|config| config.list("callback_variables")).filter_map(|variable| variable.string_at("name"))
}
