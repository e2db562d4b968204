//! `couple`: the equations of a connector, each of which adds to, multiplies or replaces that of its target.

use super::edge::Edge;
use super::lifting::{Lifting, Scalar};
use super::sum::Addend;
use crate::flatten::draft::{Claims, Draft, DraftId, Drafts, Relation, Store};
use crate::flatten::resolve::{Resolver, Scope};
use crate::json::Json;
use esmc_model::{ComponentId, ExprId, VarId, VariableKind};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
enum Transform {
    Additive,
    Multiplicative,
    Replacement,
}

const TRANSFORMS: [(&str, Transform); 3] = [
    ("additive", Transform::Additive),
    ("multiplicative", Transform::Multiplicative),
    ("replacement", Transform::Replacement),
];

/// One `couple`, and what it changes.
pub struct Connector<'c, 'a> {
    pub edge: &'c Edge,
    /// The position of the edge among all. A library that is imported twice gives two edges with one place in its file.
    pub position: usize,
    pub resolver: &'c mut Resolver<'a>,
    pub store: &'c mut Store,
    pub drafts: &'c mut Drafts,
    pub claims: &'c mut Claims,
    pub scalars: &'c mut Vec<Scalar>,
}

/// One equation of a connector, resolved.
struct Link {
    target: VarId,
    value: ExprId,
    /// The component of its source.
    author: ComponentId,
    span: Span,
}

impl Connector<'_, '_> {
    pub fn apply(mut self, connected: &mut Connected) -> Option<()> {
        // The equations name their ends in full, so the systems are only checked.
        self.edge.systems(self.resolver.names);
        for json in self.edge.json.need("connector")?.fields(&["equations"])?.need("equations")?.some_items() {
            self.apply_equation(&json, connected);
        }
        Some(())
    }

    fn apply_equation(&mut self, json: &Json, connected: &mut Connected) -> Option<()> {
        json.fields(&["from", "to", "transform", "expression"])?;
        let span = json.span();
        let transform = json.need("transform")?.choice(&TRANSFORMS)?;
        if transform == Transform::Additive && self.is_blank(json) {
            let message = "this connector names no variable and has no expression, so it has no effect";
            json.findings().add(Diagnostic::warning("empty_connector", message).at(span));
            return Some(());
        }

        let source = self.edge.endpoint(json, "from", self.resolver.names);
        let target = self.edge.endpoint(json, "to", self.resolver.names);
        let value = match json.get("expression") {
            Some(expression) => {
                let scope = Scope::coupling(target.map(|target| self.store.variables[target].component));
                self.resolver.reader(self.store, scope).with_roles(self.edge.roles.as_ref()).expression(&expression)
            }
            None => source.map(|source| self.store.graph.variable(source, span)),
        };
        let source = source?;
        let target = self.store.variables.current(target?);

        let applied = Applied { edge: self.position, transform, span };
        if let Err(conflict) = connected.record(applied, target, &self.store.variables[target].name) {
            return json.findings().fail(conflict);
        }
        let value = self.lift(value?, source, target);
        let link = Link { target, value, author: self.store.variables[source].component, span };
        match transform {
            Transform::Additive => self.add(&link),
            Transform::Multiplicative => self.multiply(&link, json),
            Transform::Replacement => self.replace(&link),
        }
        Some(())
    }

    /// Whether an equation is a form that nobody filled in: one word at both ends, which is no variable's name.
    fn is_blank(&self, json: &Json) -> bool {
        let [from, to] = ["from", "to"].map(|key| json.get(key).and_then(|end| end.as_text().cloned()));
        let names_nothing =
            |word: &str| !word.contains('.') && self.resolver.names.variables_ending_with(word).is_empty();
        !json.has("expression") && from == to && from.is_some_and(|word| names_nothing(&word))
    }

    fn lift(&mut self, value: ExprId, source: VarId, target: VarId) -> ExprId {
        let coupling = self.edge.span();
        if self.store.variables.is_scalar(target) {
            let given = Scalar { value, variable: source, coupling };
            return self.edge.lifting.apply(given, self.store, self.drafts, self.scalars);
        }
        // A term for a field may read that field. It is then its source that is the one number.
        if self.edge.lifting != Lifting::Pointwise {
            self.scalars.push(Scalar::variable(source, coupling, self.store));
        }
        value
    }

    /// Adds to the value of an observed variable, and to the rate of anything else.
    fn add(&mut self, link: &Link) {
        let is_defined = self.drafts.definitions(link.target).next().is_some();
        let draft = self.draft(link, !is_defined || self.drafts.is_state(link.target));
        if is_defined {
            Addend::plain(draft).add_to(link.target, |_| true, self.store, self.drafts, self.edge.json.findings());
        } else {
            self.define(link.target, draft);
        }
    }

    fn multiply(&mut self, link: &Link, json: &Json) {
        let tendencies: Vec<DraftId> =
            self.drafts.definitions(link.target).filter(|&draft| self.drafts[draft].is_tendency()).collect();
        if tendencies.is_empty() {
            json.report("couple_multiplicative_no_tendency", "the target has no tendency to multiply");
        }
        for draft in tendencies {
            self.claims.add(Relation::Scales(link.value), self.drafts[draft].system, link.span);
            self.drafts.scale(draft, link.value, link.author, link.span, &mut self.store.graph);
        }
    }

    /// Replaces the rate of a state, and the value of anything else.
    fn replace(&mut self, link: &Link) {
        let draft = self.draft(link, self.drafts.is_state(link.target));
        for replaced in self.drafts.definitions(link.target).collect::<Vec<_>>() {
            self.drafts[replaced].is_absorbed = true;
        }
        self.define(link.target, draft);
    }

    /// The equation that gives a link's value to its target, or to the target's rate.
    fn draft(&mut self, &Link { target, value, author, span }: &Link, is_rate: bool) -> Draft {
        let graph = &mut self.store.graph;
        let lhs = if is_rate { graph.tendency(target, span) } else { graph.variable(target, span) };
        self.claims.add(Relation::Feeds { target: lhs, value }, author, span);
        self.drafts.draft(lhs, Some(value), author, span, self.store)
    }

    /// Makes `draft` the equation of a variable that has none, and that may have been a parameter.
    fn define(&mut self, target: VarId, draft: Draft) {
        let variable = &mut self.store.variables[target];
        variable.kind = VariableKind::Unknown;
        variable.updates.clear();
        self.drafts.push(Draft { system: variable.component, ..draft });
    }
}

/// The equations that have been applied to each target: the first of every kind.
#[derive(Default)]
pub struct Connected(FxHashMap<VarId, Vec<Applied>>);

struct Applied {
    /// The position of its edge.
    edge: usize,
    transform: Transform,
    span: Span,
}

impl Connected {
    /// Notes an equation, unless it would undo an earlier one, or their result would depend on the order of the list.
    ///
    /// Sums commute with sums and products with products. Any other pair has a meaning only in one connector, whose
    /// equations apply in the order in which they are written.
    fn record(&mut self, new: Applied, target: VarId, name: &str) -> Result<(), Diagnostic> {
        let earlier = self.0.entry(target).or_default();
        let clashes = |other: &&Applied| {
            new.transform == Transform::Replacement || (other.transform != new.transform && other.edge != new.edge)
        };
        if let Some(other) = earlier.iter().find(clashes) {
            return Err(conflict(&new, other, name));
        }
        // Only the first of each kind is needed to find a clash, and so the list stays short.
        if earlier.iter().all(|other| other.transform != new.transform) {
            earlier.push(new);
        }
        Ok(())
    }
}

fn conflict(new: &Applied, other: &Applied, name: &str) -> Diagnostic {
    let finding = if [new.transform, other.transform].contains(&Transform::Replacement) {
        let message = format!("a `replacement` of `{name}` would undo another connector's equation");
        Diagnostic::invalid("connector_conflict", message).advise("write the whole as one `replacement`")
    } else {
        let message = format!("one entry adds to the rate of `{name}` and another multiplies it, in no given order");
        Diagnostic::invalid("connector_conflict", message)
            .advise("put both equations into one `connector`, where they apply in the order of the list")
    };
    finding.at(new.span).at(other.span)
}
