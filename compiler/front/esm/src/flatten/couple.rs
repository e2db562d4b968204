//! Applies the root document's couplings: every `operator_compose`, then every `couple`, then every `variable_map`.
//! Only among compositions does the order of the list count.

mod connectors;
mod lifting;
mod mounted;

use super::Flattener;
use super::events::{CONTINUOUS_FIELDS, EVENT_FIELDS};
use super::resolve::Scope;
use super::units::Claim;
use crate::findings::all;
use crate::json::{Entry, Json, Text};
use crate::schema;
use crate::version::{self, Version};
use esmc_model::{ComponentId, ExprId, Kind, Node, Op, VarId, Variable};
use esmc_source::{Diagnostic, Span};
use lifting::{Lifting, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The component that each role of a coupling library is bound to.
pub type Roles = Rc<FxHashMap<Text, Text>>;

/// An entry of the document's `coupling`, or of a library's.
pub struct Edge {
    pub json: Json,
    kind: &'static str,
    roles: Option<Roles>,
    lifting: Lifting,
}

/// What is left to do about the couplings once they are applied.
#[derive(Default)]
pub struct Coupled {
    /// The top-level components that some coupling names.
    pub components: FxHashSet<ComponentId>,
    /// What must not become a field.
    pub scalars: Vec<Scalar>,
}

/// The kinds of entry, in the order in which they apply, with the fields of each.
const KINDS: [(&str, &[&str]); 6] = [
    ("operator_compose", &["systems", "translate", "require_match", "lifting"]),
    ("couple", &["systems", "connector", "lifting"]),
    ("variable_map", &["from", "to", "transform", "factor", "lifting"]),
    ("event", &["event_type", "trigger"]),
    ("callback", &["callback_id", "config"]),
    ("coupling_import", &["ref", "bind"]),
];

impl Edge {
    fn read(json: Json, roles: Option<Roles>) -> Option<Edge> {
        let (kind, own) = json.need("type")?.choice(&KINDS.map(|kind| (kind.0, kind)))?;
        let event = if kind == "event" { [&EVENT_FIELDS[..], &CONTINUOUS_FIELDS].concat() } else { Vec::new() };
        json.fields(&[&["type", "description"], own, &schema::IMPORTS, &event].concat())?;
        Some(Edge { lifting: Lifting::read(&json)?, json, kind, roles })
    }

    /// The names of systems and variables in the entry, in the document's terms.
    fn names(&self) -> impl Iterator<Item = Text> {
        super::roles::scoped_names(&self.json).into_iter().map(|(name, _)| self.bound(name))
    }

    /// A name with its role, if it starts with one, replaced by the component.
    fn bound(&self, name: Text) -> Text {
        self.roles.as_ref().and_then(|roles| bind_role(&name, roles)).unwrap_or(name)
    }

    /// What decides when the entry applies. Sums round differently in another order, so `couple` entries go by what
    /// they say. A mean comes after the other maps, which may make a field of its source.
    fn turn(&self) -> (Option<usize>, bool, Vec<Text>, String) {
        let kind = KINDS.iter().position(|(kind, _)| *kind == self.kind);
        match self.kind {
            "couple" => (kind, false, self.names().collect(), self.json.canonical()),
            _ => (kind, self.lifting == Lifting::Mean, Vec::new(), String::new()),
        }
    }
}

fn library_edges(library: &Json, roles: Option<&Roles>) -> Option<Vec<Edge>> {
    let listed = library.need("coupling")?.some_items();
    let edges = all(listed.iter().map(|json| {
        let edge = Edge::read(json.clone(), roles.cloned())?;
        json.check(
            edge.kind != "coupling_import",
            "coupling_library_nested_import",
            "a library cannot import another",
        )?;
        let is_plain = edge.kind != "callback" && version::imports(json).is_none();
        let message = "a library cannot hold a callback or import templates";
        json.check(is_plain, "coupling_library_illegal_payload", message).map(|()| edge)
    }))?;
    super::roles::check(library, &listed).map(|()| edges)
}

/// A name with its first segment replaced, if that is a role.
pub fn bind_role(name: &str, roles: &Roles) -> Option<Text> {
    let role = name.split('.').next()?;
    Some(format!("{}{}", roles.get(role)?, &name[role.len()..]).into())
}

impl Flattener<'_, '_> {
    pub(super) fn couple(&mut self) -> Coupled {
        let mut coupled = Coupled::default();
        if self.root().has("coupling_roles") {
            library_edges(self.root(), None);
            return coupled;
        }
        let mut edges: Vec<Edge> = Vec::new();
        for edge in self.root().list("coupling").into_iter().filter_map(|json| Edge::read(json, None)) {
            if edge.kind == "coupling_import" {
                edges.extend(self.import(&edge.json).unwrap_or_default())
            } else {
                edges.push(edge)
            }
        }
        edges.sort_by_cached_key(Edge::turn);
        self.check_mounted_couplings(&edges);
        let mut connected = connectors::Connected::default();
        for edge in &edges {
            self.roles = edge.roles.clone();
            self.check_injections(&edge.json);
            coupled.components.extend(edge.names().filter_map(|name| self.components.get(name.split('.').next()?)));
            let scalars = &mut coupled.scalars;
            match edge.kind {
                "operator_compose" => self.hold_scalars(edge, scalars).and_then(|()| self.operator_compose(edge)),
                "couple" => self.connect(edge, &mut connected, scalars),
                "variable_map" => self.map_variable(edge, scalars),
                "event" => self.coupled_event(&edge.json),
                _ => self.leave_callback(&edge.json),
            };
        }
        self.roles = None;
        // After an error, a composition may merely have failed.
        if self.findings.errors() == 0 {
            self.report_unused_generics();
        }
        coupled
    }

    fn import(&mut self, json: &Json) -> Option<Vec<Edge>> {
        let reference = json.need("ref")?;
        let library = self.session.files.follow(&reference, "coupling_import_unresolved")?;
        reference.check(
            library.has("coupling_roles"),
            "coupling_import_not_library",
            "this file declares no `coupling_roles`",
        )?;
        let (declared, bound) = (library.map("coupling_roles"), json.map("bind"));
        let roles = all(bound.iter().map(|Entry { name, span, value }| {
            if !declared.iter().any(|role| role.name == *name) {
                let finding =
                    Diagnostic::invalid("coupling_import_unknown_role", format!("the library has no role `{name}`"));
                return self.findings.misspelt(finding.at(*span), name, declared.iter().map(|role| &role.name));
            }
            self.component_named(&value.text()?, value.span(), "coupling_import_bind_not_a_component")?;
            Some((name.clone(), value.text()?))
        }));
        all(declared.iter().map(|role| {
            let is_bound = bound.iter().any(|entry| entry.name == role.name);
            json.check(is_bound, "coupling_import_role_unbound", &format!("the role `{}` is not bound", role.name))
        }))?;
        let roles: Roles = Rc::new(roles?.into_iter().collect());
        library_edges(&library, Some(&roles))
    }

    fn component_named(&self, name: &str, span: Span, code: &'static str) -> Option<ComponentId> {
        self.components.get(name).copied().or_else(|| {
            let finding = Diagnostic::invalid(code, format!("there is no component `{name}`")).at(span);
            self.findings.misspelt(finding, name, self.components.keys())
        })
    }

    fn check_injections(&self, json: &Json) {
        for Entry { name, span, .. } in schema::injections(json) {
            self.component_named(&name, span, "template_inject_target_unknown");
        }
    }

    /// A name of an edge in the document's terms.
    fn unroled(&self, edge: &Edge, name: &Text, span: Span) -> Option<Text> {
        let Some(roles) = &edge.roles else { return Some(name.clone()) };
        bind_role(name, roles).or_else(|| {
            let finding =
                Diagnostic::invalid("coupling_edge_unknown_role", format!("`{name}` does not start with a role"));
            self.findings.fail(finding.at(span))
        })
    }

    pub(super) fn systems(&self, edge: &Edge) -> Option<[ComponentId; 2]> {
        let list = edge.json.need("systems")?;
        let system = |json: &Json| {
            self.component_named(&self.unroled(edge, &json.text()?, json.span())?, json.span(), "undefined_system")
        };
        all(list.items().iter().map(system))?
            .try_into()
            .ok()
            .or_else(|| list.fail("schema", "a coupling joins two systems"))
    }

    /// The variable that an edge names. A name with no dot is one of `system`.
    pub(super) fn endpoint_named(
        &self,
        edge: &Edge,
        name: &Text,
        span: Span,
        system: Option<ComponentId>,
    ) -> Option<VarId> {
        let name = if name.contains('.') { self.unroled(edge, name, span)? } else { name.clone() };
        let variable = self.lookup(&name, None).or_else(|| self.lookup(&name, system));
        variable.or_else(|| {
            let scope = system.map_or(Scope::COUPLING, Scope::of);
            self.no_variable(
                Diagnostic::invalid("unresolved_scoped_ref", self.not_declared(&name, scope)).at(span),
                &name,
                scope,
            )
        })
    }

    fn endpoint(&self, edge: &Edge, owner: &Json, key: &str) -> Option<VarId> {
        let field = owner.need(key)?;
        self.endpoint_named(edge, &field.text()?, field.span(), None)
    }

    /// An expression that feeds `target`. It may use the templates of the target's component.
    fn feeding(&mut self, json: &Json, target: Option<VarId>) -> Option<ExprId> {
        self.expression(json, Scope::COUPLING.receiving(target.map(|target| self.model.variables[target].component)))
    }

    fn connect(&mut self, edge: &Edge, connected: &mut connectors::Connected, scalars: &mut Vec<Scalar>) -> Option<()> {
        let systems = self.systems(edge);
        let equations = edge.json.need("connector")?.fields(&["equations"])?.need("equations")?.some_items();
        all(equations.iter().map(|json| self.connect_one(edge, json, connected, scalars))).and(systems).map(drop)
    }

    fn connect_one(
        &mut self,
        edge: &Edge,
        json: &Json,
        connected: &mut connectors::Connected,
        scalars: &mut Vec<Scalar>,
    ) -> Option<()> {
        json.fields(&["from", "to", "transform", "expression"])?;
        let transform = json.need("transform")?.keyword(&["additive", "multiplicative", "replacement"])?;
        if transform == "additive" && self.is_blank_connector(json) {
            let message = "this connector names no variable and has no expression, so it has no effect";
            self.findings.add(Diagnostic::warning("empty_connector", message).at(json.span()));
            return Some(());
        }
        let (from, to, span) = (self.endpoint(edge, json, "from"), self.endpoint(edge, json, "to"), json.span());
        let value = match json.get("expression") {
            Some(expression) => self.feeding(&expression, to),
            None => from.map(|from| self.add(Node::Var(from), span)),
        };
        let (from, to) = (from?, self.current(to?));
        let author = self.model.variables[from].component;
        connected.record(edge, json, transform, &self.model.variables[to], to)?;
        let value = self.lifted(edge, value?, [from, to], scalars);
        let definitions = self.definitions(to);
        let is_tendency = |&position: &usize| self.drafts[position].target.is_some_and(|target| target.is_tendency);
        let tendencies: Vec<usize> = definitions.iter().copied().filter(is_tendency).collect();
        let lhs = match transform {
            "multiplicative" => return self.scale_tendencies(&tendencies, value, json),
            "replacement" => match tendencies.last() {
                Some(_) => self.tendency_of(to, span),
                None => self.add(Node::Var(to), span),
            },
            _ if tendencies.is_empty() && !definitions.is_empty() => self.add(Node::Var(to), span),
            _ => self.tendency_of(to, span),
        };
        self.claim(Claim::Feeds { target: lhs, value }, author, span);
        let draft = self.draft(lhs, Some(value), author, span);
        if transform == "additive" && !definitions.is_empty() {
            return self.add_to(to, draft, 1.0, |_| true);
        }
        definitions.into_iter().for_each(|position| self.drafts[position].absorbed = true);
        self.model.variables[to].kind = Kind::Unknown;
        self.model.variables[to].updates.clear();
        self.push_draft(super::equations::Draft { system: self.model.variables[to].component, ..draft });
        Some(())
    }

    fn scale_tendencies(&mut self, tendencies: &[usize], factor: ExprId, json: &Json) -> Option<()> {
        json.check(
            !tendencies.is_empty(),
            "couple_multiplicative_no_tendency",
            "the target has no tendency to multiply",
        )?;
        for &position in tendencies {
            let mut draft = self.drafts[position];
            self.claim(Claim::Scales(factor), draft.system, json.span());
            for side in [&mut draft.rhs, &mut draft.kept].into_iter().flatten() {
                *side = self.apply(Op::Mul, [*side, factor], json.span());
            }
            self.drafts[position] = draft;
        }
        Some(())
    }

    fn map_variable(&mut self, edge: &Edge, scalars: &mut Vec<Scalar>) -> Option<()> {
        let (json, span) = (&edge.json, edge.json.span());
        let (from, to) = (self.endpoint(edge, json, "from"), self.endpoint(edge, json, "to"));
        let source = from.map(|from| self.add(Node::Var(from), span));
        let value = self.transform(json, source, to)?;
        let (from, to) = (from?, to?);
        self.check_reads_source(json, value, from)?;
        self.claim_feeds(to, value, span);
        let value = self.lifted(edge, value, [from, to], scalars);
        if self.aliases.get(&to).is_some_and(|alias| Some(value) == source && alias.0 == from) {
            return Some(());
        }
        let earlier = self
            .aliases
            .get(&to)
            .map(|alias| alias.1)
            .or(self.definitions(to).first().map(|&draft| self.drafts[draft].span));
        if earlier.is_some() || self.current(from) == to {
            let message = format!("`{}` cannot be fed by this coupling", self.model.variables[to].name);
            let finding = Diagnostic::invalid("variable_map_conflict", message).at(span);
            let note = if earlier.is_some() { "a variable has one definition" } else { "it would feed itself" };
            return self
                .findings
                .fail(finding.label(earlier.unwrap_or(Span::NONE), "it is already defined here").note(note));
        }
        if Some(value) == source {
            self.shape_data_source(from, to, json)?;
            // Between two shapes the map stays an equation, so that the axes align by name or are found not to fit.
            let shape = |variable: VarId| &self.model.variables[variable].shape;
            if self.is_scalar(to) || shape(self.current(from)) == shape(to) {
                self.make_alias(to, from, span);
                return self.bypass_state(to, json);
            }
        }
        let target = &mut self.model.variables[to];
        (target.kind, target.default, target.sampled, target.updates) = (Kind::Unknown, None, false, Vec::new());
        let component = target.component;
        let lhs = self.add(Node::Var(to), span);
        self.push_draft(self.draft(lhs, Some(value), component, span));
        Some(())
    }

    /// A transform may name its source itself, or reach it through a template.
    fn check_reads_source(&self, json: &Json, value: ExprId, from: VarId) -> Option<()> {
        let (transform, name) = (json.get("transform")?, json.string_at("from")?);
        let reads = !transform.is_object()
            || transform.mentions(&name)
            || self.path_to(&[value], |variable| variable == from, &mut FxHashSet::default()).is_some();
        transform.check(reads, "variable_map_source_unused", &format!("this does not read its source `{name}`"))
    }

    /// An unknown with a default is a state. A fixture of format 1.0 maps onto one, and expects it to stay a state.
    fn bypass_state(&mut self, target: VarId, json: &Json) -> Option<()> {
        const CODE: &str = "variable_map_onto_state";
        const ADVICE: &str = "declare it as a parameter";
        let Variable { name, kind: Kind::Unknown, default: Some(_), .. } = &self.model.variables[target] else {
            return Some(());
        };
        if self.root().version() >= Version::STRICT {
            let message = format!("`{name}` is a state with an initial value, and cannot also be what this map gives");
            return self.findings.fail(Diagnostic::invalid(CODE, message).at(json.span()).advise(ADVICE));
        }
        let message = format!("`{name}` is a state: its readers get the mapped value, and it stays at its initial one");
        self.hinder_runs(CODE, message, ADVICE, Some(name.clone()), json.span());
        self.bypassed.insert(target);
        Some(())
    }

    fn transform(&mut self, json: &Json, source: Option<ExprId>, to: Option<VarId>) -> Option<ExprId> {
        let transform = json.need("transform")?;
        let scaling = [
            ("param_to_var", false),
            ("identity", false),
            ("additive", true),
            ("multiplicative", true),
            ("conversion_factor", true),
        ];
        let scales = !transform.is_object() && transform.choice(&scaling)?;
        let Some(factor) = json.get("factor") else {
            return if transform.is_object() { self.feeding(&transform, to) } else { source };
        };
        factor.check(scales, "schema", "only `additive`, `multiplicative` and `conversion_factor` take a `factor`")?;
        let factor = self.number(factor.number()?, factor.span());
        Some(self.apply(Op::Mul, [factor, source?], json.span()))
    }

    fn coupled_event(&mut self, json: &Json) -> Option<()> {
        let is_continuous = json.need("event_type")?.choice(&[("continuous", true), ("discrete", false)])?;
        self.read_event(json, is_continuous, Scope::COUPLING)
    }

    /// The names that callbacks declare they will supply.
    pub(super) fn callback_variables(&self) -> impl Iterator<Item = String> {
        let configs = self.root().list("coupling").into_iter().filter_map(|edge| edge.get("config"));
        configs.flat_map(|config| config.list("callback_variables")).filter_map(|variable| variable.string_at("name"))
    }

    /// A callback is no part of the right-hand side, and may change anything during a run.
    fn leave_callback(&mut self, json: &Json) -> Option<()> {
        let message = format!("the callback `{}` is code that only a host has", json.need("callback_id")?.text()?);
        self.hinder_runs(
            "callback_ignored",
            message,
            "build a library, and run the callback in the host",
            None,
            json.span(),
        );
        Some(())
    }
}
