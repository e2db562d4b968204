//! `variable_map`: gives a variable the value of another, or of an expression in it.

use super::edge::Edge;
use super::lifting::Scalar;
use crate::flatten::draft::{Claims, Drafts, Obstacles, Relation, Search, Store};
use crate::flatten::resolve::{Resolver, Scope};
use crate::version::Version;
use esmc_model::{ExprId, Op, Trigger, VarId, Variable, VariableKind};
use esmc_source::{Diagnostic, Span};

/// The transforms that have a name, and whether each takes a `factor`.
const TRANSFORMS: [(&str, bool); 5] = [
    ("param_to_var", false),
    ("identity", false),
    ("additive", true),
    ("multiplicative", true),
    ("conversion_factor", true),
];

/// One `variable_map`, and what it changes.
pub struct VariableMap<'c, 'a> {
    pub edge: &'c Edge,
    pub resolver: &'c mut Resolver<'a>,
    pub store: &'c mut Store,
    pub drafts: &'c mut Drafts,
    pub claims: &'c mut Claims,
    pub scalars: &'c mut Vec<Scalar>,
    pub obstacles: &'c mut Obstacles,
}

impl VariableMap<'_, '_> {
    pub fn apply(mut self) -> Option<()> {
        let edge = self.edge;
        let span = edge.span();

        // Read the two ends and the value.
        let source = edge.endpoint(&edge.json, "from", self.resolver.names);
        let target = edge.endpoint(&edge.json, "to", self.resolver.names);
        let bare = source.map(|source| self.store.graph.variable(source, span));
        let value = self.read_transform(bare, target)?;
        let source = source?;
        let target = target?;
        self.check_reads_source(value, source)?;
        let component = self.store.variables[target].component;
        let lhs = self.store.graph.variable(target, span);
        self.claims.add(Relation::Feeds { target: lhs, value }, component, span);
        let given = Scalar { value, variable: source, coupling: span };
        let value = edge.lifting.apply(given, self.store, self.drafts, self.scalars);

        // The same plain map may be given twice. Any other second definition is refused.
        let is_plain = Some(value) == bare;
        if is_plain && self.store.variables.alias(target).is_some_and(|alias| alias.source == source) {
            return Some(());
        }
        self.check_is_free(target, source)?;

        // A plain map makes an alias. Between two shapes it stays an equation, so that the axes align by name or are
        // found not to fit.
        if is_plain {
            self.shape_data_source(source, target)?;
            let variables = &mut self.store.variables;
            if variables.is_scalar(target) || variables[variables.current(source)].shape == variables[target].shape {
                variables.make_alias(target, source, span);
                return self.bypass_state(target);
            }
        }
        self.store.variables.make_observed(target);
        self.drafts.push(self.drafts.draft(lhs, Some(value), component, span, self.store));
        Some(())
    }

    /// The value that the map gives. `bare` is its source as an expression.
    fn read_transform(&mut self, bare: Option<ExprId>, target: Option<VarId>) -> Option<ExprId> {
        let json = &self.edge.json;
        let transform = json.need("transform")?;
        let takes_factor = !transform.is_object() && transform.choice(&TRANSFORMS)?;
        if let Some(field) = json.get("factor") {
            let message = "only `additive`, `multiplicative` and `conversion_factor` take a `factor`";
            field.check(takes_factor, "schema", message)?;
            let factor = self.store.graph.number(field.number()?, field.span());
            return Some(self.store.graph.apply(Op::Mul, [factor, bare?], json.span()));
        }
        if !transform.is_object() {
            return bare;
        }
        let scope = Scope::coupling(target.map(|target| self.store.variables[target].component));
        self.resolver.reader(self.store, scope).with_roles(self.edge.roles.as_ref()).expression(&transform)
    }

    /// A transform may name its source itself, or reach it through a template.
    fn check_reads_source(&self, value: ExprId, source: VarId) -> Option<()> {
        let transform = self.edge.json.get("transform")?;
        let name = self.edge.json.string_at("from")?;
        let reads = !transform.is_object()
            || transform.mentions(&name)
            || Search::default().path(&[value], |variable| variable == source, self.store, self.drafts).is_some();
        transform.check(reads, "variable_map_source_unused", &format!("this does not read its source `{name}`"))
    }

    /// Refuses a target that has a definition already, or that is what the source stands for.
    fn check_is_free(&self, target: VarId, source: VarId) -> Option<()> {
        let variables = &self.store.variables;
        let by_equation = self.drafts.definitions(target).next().map(|draft| self.drafts[draft].span);
        let earlier = variables.alias(target).map(|alias| alias.span).or(by_equation);
        if earlier.is_none() && variables.current(source) != target {
            return Some(());
        }
        let message = format!("`{}` cannot be fed by this coupling", variables[target].name);
        let finding = Diagnostic::invalid("variable_map_conflict", message)
            .at(self.edge.span())
            .label(earlier.unwrap_or(Span::NONE), "it is already defined here")
            .note(if earlier.is_some() { "a variable has one definition" } else { "it would feed itself" });
        self.edge.json.findings().fail(finding)
    }

    /// A data-fed parameter that replaces another has that one's shape: by its own declaration, or else from now on.
    fn shape_data_source(&mut self, source: VarId, target: VarId) -> Option<()> {
        let Store { variables, sets, .. } = &mut *self.store;
        let is_fed = variables[source].updates.iter().any(|update| matches!(update.trigger, Trigger::Record(_)));
        if !is_fed || variables.is_scalar(target) || variables[source].shape == variables[target].shape {
            return Some(());
        }
        if variables[source].shape.is_none() {
            variables[source].shape = variables[target].shape.clone();
            return Some(());
        }
        // Before format 2 a data-fed parameter had to declare a shape, so `[]` may be one number for all cells.
        let version = self.resolver.names.assembly.version(variables[source].component);
        if variables.is_scalar(source) && version < Version::TEMPLATES_ONLY {
            return Some(());
        }
        let [source, target] = [&variables[source], &variables[target]];
        let [given, wanted] = [source, target].map(|variable| sets.show(variable.shape.as_deref().unwrap_or_default()));
        let message = format!("`{}` is read from files as {given}, and `{}` is {wanted}", source.name, target.name);
        let finding = Diagnostic::invalid("array_shape_mismatch", message)
            .at(self.edge.span())
            .advise("declare one shape for both, or regrid with a `faq` as the `transform`");
        self.edge.json.findings().fail(finding)
    }

    /// An unknown with a default is a state. A fixture of format 1.0 maps onto one, and expects it to stay a state.
    fn bypass_state(&mut self, target: VarId) -> Option<()> {
        const CODE: &str = "variable_map_onto_state";
        const ADVICE: &str = "declare it as a parameter";
        let Variable { name, kind: VariableKind::Unknown, default: Some(_), .. } = &self.store.variables[target] else {
            return Some(());
        };
        let findings = self.edge.json.findings();
        if self.resolver.names.assembly.root().version() >= Version::STRICT {
            let message = format!("`{name}` is a state with an initial value, and cannot also be what this map gives");
            return findings.fail(Diagnostic::invalid(CODE, message).at(self.edge.span()).advise(ADVICE));
        }
        let message = format!("`{name}` is a state: its readers get the mapped value, and it stays at its initial one");
        let finding = Diagnostic::unsupported(CODE, message).at(self.edge.span()).advise(ADVICE);
        self.obstacles.hinder_running(finding, Some(name), findings);
        self.store.variables.keep_as_state(target);
        Some(())
    }
}
