//! From JSON to a node of the model: applies the templates in scope, then gives every name and operator its meaning.

use super::Flattener;
use super::couple::bind_role;
use super::marker::Marker;
use crate::compose::{Assembly, HasShape, InstanceId, Rewriter, enum_value, reference, unknown_template};
use crate::findings::{all, deep};
use crate::json::{Json, Text};
use crate::term::{DECLARED, Operation, REFERENCE, Role, STRUCTURAL, Term, TermId, scalar_operator};
use esmc_model::{
    ComponentId, ExprId, Function, Manifold, Node, Range, Real, SetId, Symbol, VarId, advice_for_operator,
};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// Everything that decides what a term means.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scope {
    pub component: Option<ComponentId>,
    pub place: Place,
    /// The state that the placeholder stands for.
    pub placeholder: Option<VarId>,
    /// The loop indices that are bound, as a position in [`Resolved::loops`].
    loops: usize,
}

/// The kinds of place that resolve names differently.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Equation,
    Rate,
    /// Names are full names.
    Coupling,
    /// A name that is not declared is a coordinate.
    InitialValue,
    /// A variable may be named by the end of its name.
    TestReference,
}

impl Scope {
    pub const COUPLING: Scope = Scope { component: None, place: Place::Coupling, placeholder: None, loops: 0 };

    pub fn of(component: ComponentId) -> Scope {
        Scope { component: Some(component), place: Place::Equation, ..Scope::COUPLING }
    }

    pub fn at(self, place: Place) -> Scope {
        Scope { place, ..self }
    }

    pub fn receiving(self, component: Option<ComponentId>) -> Scope {
        Scope { component, ..self }
    }

    pub fn standing_for(self, state: VarId) -> Scope {
        Scope { placeholder: Some(state), ..self }
    }
}

/// The loop indices that are bound, each with the index set that it runs over, if it runs over one.
type Loops = BTreeMap<Text, Option<SetId>>;

/// What has been resolved, so that a shared term is resolved once.
pub struct Resolved {
    nodes: FxHashMap<(TermId, Scope), Option<ExprId>>,
    /// Sets of loop indices. The first is empty.
    loops: Vec<Rc<Loops>>,
    positions: FxHashMap<Rc<Loops>, usize>,
    pub time_names: FxHashMap<InstanceId, String>,
}

impl Default for Resolved {
    fn default() -> Self {
        let (nodes, positions, time_names) = Default::default();
        Self { nodes, loops: vec![Rc::default()], positions, time_names }
    }
}

impl Resolved {
    /// The scope inside a node that binds `indices`.
    pub fn enter(&mut self, scope: Scope, indices: impl IntoIterator<Item = Text>) -> Scope {
        self.bind(scope, indices.into_iter().map(|index| (index, None)))
    }

    /// The same scope, knowing the range of each of `indices`.
    pub fn over_sets(&mut self, scope: Scope, indices: &[Text], ranges: &[(Symbol, Range)]) -> Scope {
        let set = |range: &Range| if let Range::Set(set, _) = range { Some(*set) } else { None };
        self.bind(scope, indices.iter().cloned().zip(ranges.iter().map(|(_, range)| set(range))))
    }

    fn bind(&mut self, scope: Scope, indices: impl Iterator<Item = (Text, Option<SetId>)>) -> Scope {
        let mut bound = Loops::clone(&self.loops[scope.loops]);
        bound.extend(indices);
        let loops = *self.positions.entry(bound.into()).or_insert_with_key(|bound| {
            self.loops.push(bound.clone());
            self.loops.len() - 1
        });
        Scope { loops, ..scope }
    }

    pub fn binds(&self, scope: Scope, name: &Text) -> bool {
        self.loops[scope.loops].contains_key(name)
    }

    /// The indices in scope that run over a set.
    pub fn indices_over(&self, scope: Scope, set: SetId) -> Vec<Text> {
        self.loops[scope.loops].iter().filter(|(_, over)| **over == Some(set)).map(|(name, _)| name.clone()).collect()
    }
}

impl<'a> Flattener<'a, '_> {
    /// Reads, rewrites and resolves an expression.
    pub(super) fn expression(&mut self, json: &Json, scope: Scope) -> Option<ExprId> {
        let mut term = self.session.terms.read(json)?;
        if let Some(roles) = &self.roles {
            let bind =
                |role: Role, name: &Text| bind_role(name, roles).filter(|_| role.takes_value() && name.contains('.'));
            term = self.session.terms.rename(term, bind);
        }
        let term = self.rewrite(term, json.span(), scope)?;
        self.resolve(term, scope)
    }

    /// Applies the templates of the component and then those of each one around it. The result names axes as the
    /// root document does.
    pub(super) fn rewrite(&mut self, mut term: TermId, site: Span, scope: Scope) -> Option<TermId> {
        self.site = site;
        let (assembly, errors) = (self.assembly, self.findings.errors());
        for outer in scope.component.into_iter().flat_map(|component| assembly.ancestry(component)) {
            let (part, inner) = (&assembly.parts[outer], scope.component?);
            if let Some(rules) = &part.rules {
                let new =
                    || Rewriter::new(rules, &self.findings).with_shapes(shape_test(assembly, inner, part.instance));
                term = self.rewriters.entry((inner, outer)).or_insert_with(new).rewrite(
                    term,
                    site,
                    &mut self.session.terms,
                )?;
            }
            let renames = &assembly.instances[part.instance].renames;
            let is_mount = part.component.parent.is_none_or(|parent| assembly.parts[parent].instance != part.instance);
            if is_mount && !renames.is_empty() {
                term = self
                    .session
                    .terms
                    .rename(term, |role, name| renames.get(name).filter(|_| role.takes_axis()).cloned());
            }
        }
        (self.findings.errors() == errors && !self.session.terms.exhausted()).then_some(term)
    }

    pub(super) fn instance(&self, scope: Scope) -> InstanceId {
        scope.component.map_or(Assembly::ROOT, |component| self.assembly.parts[component].instance)
    }

    pub(super) fn span(&self, id: TermId) -> Span {
        self.session.terms.span(id, self.site)
    }

    /// An error about a term, which also points at the expression that a template brought the term into.
    pub(super) fn finding(&self, id: TermId, code: &'static str, message: impl Into<String>) -> Diagnostic {
        let (span, site) = (self.span(id), self.site);
        let finding = Diagnostic::invalid(code, message).at(span);
        let is_inside = span.file == site.file && site.start <= span.start && span.end <= site.end;
        if is_inside { finding } else { finding.label(site, "expanded from here") }
    }

    pub(super) fn refuse<T>(&self, id: TermId, code: &'static str, message: impl Into<String>) -> Option<T> {
        self.findings.fail(self.finding(id, code, message))
    }

    pub(super) fn resolve(&mut self, id: TermId, scope: Scope) -> Option<ExprId> {
        if let Some(&known) = self.resolved.nodes.get(&(id, scope)) {
            return known;
        }
        let term = self.session.terms.get(id);
        let node = match &*term {
            Term::Number(number) => Some(Node::Number(*number)),
            Term::Flag(flag) => Some(Node::Number(Real(f64::from(*flag)))),
            Term::Name(name) => self.meaning(name, scope).or_else(|| self.undefined(id, name, scope)),
            Term::Op(operation) => deep(|| self.operation(id, operation, scope)),
            _ => self.refuse(id, "schema", "expected a number, a name or an operator"),
        };
        let result = node.map(|node| self.add(node, self.span(id)));
        if let (Term::Op(operation), Some(node)) = (&*term, result) {
            self.record_id(operation, node, id, scope);
        }
        self.resolved.nodes.insert((id, scope), result);
        result
    }

    pub(super) fn resolve_all(&mut self, terms: &[TermId], scope: Scope) -> Option<Vec<ExprId>> {
        all(terms.iter().map(|&term| self.resolve(term, scope)))
    }

    fn record_id(&mut self, operation: &Operation, node: ExprId, term: TermId, scope: Scope) -> Option<()> {
        let (id, span, instance) = (self.word(operation.field("id")?)?, self.span(term), self.instance(scope));
        let nodes = self.producers.entry(id.clone()).or_default();
        if let Some((.., other)) = nodes.iter().find(|&&(owner, _, other)| owner == instance && other != span) {
            let finding = Diagnostic::invalid("duplicate_node_id", format!("two nodes have the id `{id}`"));
            return self.findings.fail(finding.at(span).at(*other));
        }
        nodes.push((instance, node, span));
        Some(())
    }

    pub(super) fn word(&self, id: TermId) -> Option<Text> {
        self.session.terms.name(id).or_else(|| self.refuse(id, "schema", "expected a string"))
    }

    pub(super) fn required(&self, id: TermId, operation: &Operation, field: &str) -> Option<TermId> {
        operation
            .field(field)
            .or_else(|| self.refuse(id, "schema", format!("`{}` needs the field `{field}`", operation.op)))
    }

    pub(super) fn choice<T: Copy>(&self, id: TermId, code: &'static str, choices: &[(&str, T)]) -> Option<T> {
        let (word, names) = (self.word(id)?, choices.iter().map(|(name, _)| *name));
        choices.iter().find(|(name, _)| **name == *word).map(|(_, meaning)| *meaning).or_else(|| {
            let message = format!("`{word}` is not one of `{}`", names.clone().collect::<Vec<_>>().join("`, `"));
            self.findings.misspelt(self.finding(id, code, message), &word, names)
        })
    }

    fn check_arity(
        &self,
        id: TermId,
        code: &'static str,
        name: &str,
        given: usize,
        arity: RangeInclusive<usize>,
    ) -> Option<()> {
        let least = if arity.start() == arity.end() { "" } else { "at least " };
        let plural = if *arity.start() == 1 { "" } else { "s" };
        let message = || format!("`{name}` takes {least}{} operand{plural}, and is given {given}", arity.start());
        if arity.contains(&given) { Some(()) } else { self.refuse(id, code, message()) }
    }

    /// The operands, of which there must be this many.
    pub(super) fn operands(
        &mut self,
        id: TermId,
        operation: &Operation,
        scope: Scope,
        arity: RangeInclusive<usize>,
    ) -> Option<Vec<ExprId>> {
        let operands = self.resolve_all(&operation.args, scope);
        self.check_arity(id, "operator_arity", &operation.op, operation.args.len(), arity).and(operands)
    }

    fn operation(&mut self, id: TermId, operation: &Operation, scope: Scope) -> Option<Node> {
        if let Some(op) = scalar_operator(&operation.op, operation.args.len()) {
            return Some(Node::Apply(op, self.operands(id, operation, scope, op.arity())?));
        }
        Some(match &*operation.op {
            "D" => Node::Derivative(self.operands(id, operation, scope, 1..=1)?[0]),
            "Pre" => Node::Pre(self.operands(id, operation, scope, 1..=1)?[0]),
            "ic" if scope.place == Place::InitialValue => {
                Marker::Start.around(self.operands(id, operation, scope, 1..=1)?[0], &mut self.model.exprs)
            }
            "ic" => return self.refuse(id, "misplaced_ic", "`ic` can only be used in a model's equations"),
            "true" | "false" => self
                .operands(id, operation, scope, 0..=0)
                .map(|_| Node::Number(Real(f64::from(&*operation.op == "true"))))?,
            "const" => self.operands(id, operation, scope, 0..=0).and(self.constant(id, operation))?,
            "enum" => {
                let file = &self.assembly.instances[self.instance(scope)].document;
                Node::Number(Real(enum_value(operation, self.span(id), file, &self.session.terms)?))
            }
            "broadcast" => self.broadcast(id, operation, scope)?,
            "fn" => {
                let functions: Vec<_> = Function::ALL.iter().map(|&function| (function.name(), function)).collect();
                let function =
                    self.choice(self.required(id, operation, "name")?, "unknown_closed_function", &functions)?;
                self.check_arity(id, "closed_function_arity", function.name(), operation.args.len(), function.arity())?;
                let operands = self.resolve_all(&operation.args, scope)?;
                Node::Call(
                    function,
                    operands.into_iter().map(|operand| self.whole_constant(operand).unwrap_or(operand)).collect(),
                )
            }
            "table_lookup" => self.table_lookup(id, operation, scope)?,
            "skolem" => Node::Skolem(self.operands(id, operation, scope, 1..=usize::MAX)?),
            "rank" => Node::Rank(self.resolve_all(&operation.args, scope)?),
            "intersect_polygon" | "polygon_intersection_area" => {
                let manifolds = [
                    ("planar", Manifold::Planar),
                    ("spherical", Manifold::Spherical),
                    ("geodesic", Manifold::Geodesic),
                ];
                let manifold =
                    self.choice(self.required(id, operation, "manifold")?, "geometry_manifold_invalid", &manifolds)?;
                let pair = self.operands(id, operation, scope, 2..=2)?.try_into().ok()?;
                if &*operation.op == "intersect_polygon" {
                    Node::IntersectPolygon(manifold, pair)
                } else {
                    Node::IntersectionArea(manifold, pair)
                }
            }
            DECLARED => {
                let operands = self.resolve_all(&operation.args, scope)?;
                Marker::Like(operands[1]).around(operands[0], &mut self.model.exprs)
            }
            REFERENCE => return self.dangling_reference(id, scope),
            op if STRUCTURAL.contains(&op) => self.array_operation(id, operation, scope)?,
            _ => self.unlowered(id, operation, scope)?,
        })
    }

    fn constant(&mut self, id: TermId, operation: &Operation) -> Option<Node> {
        let value = self.required(id, operation, "value")?;
        let node = match &*self.session.terms.get(value) {
            Term::Number(number) => Node::Number(*number),
            Term::Flag(flag) => Node::Number(Real(f64::from(*flag))),
            Term::Data(array) => Node::Const(array.clone()),
            _ => return self.refuse(value, "schema", "the value of a `const` is a number or an array of numbers"),
        };
        let Some(units) = operation.field("units") else { return Some(node) };
        let (units, constant) = (self.word(units)?, self.add(node, self.span(id)));
        Some(Marker::Units(&units).around(constant, &mut self.model.exprs))
    }

    fn broadcast(&mut self, id: TermId, operation: &Operation, scope: Scope) -> Option<Node> {
        const CODE: &str = "invalid_broadcast_fn";
        let field = operation.field("fn").or_else(|| self.refuse(id, CODE, "`broadcast` needs the field `fn`"))?;
        let name = self.word(field)?;
        let Some(op) = scalar_operator(&name, operation.args.len()) else {
            let finding = self.finding(field, CODE, format!("`{name}` is not a scalar operator"));
            return self.findings.fail(advice_for_operator(&name).into_iter().fold(finding, Diagnostic::advise));
        };
        self.check_arity(id, CODE, &name, operation.args.len(), op.arity())?;
        Some(Node::Apply(op, self.resolve_all(&operation.args, scope)?))
    }

    fn dangling_reference(&mut self, id: TermId, scope: Scope) -> Option<Node> {
        let Some((name, _)) = reference(&self.session.terms.get(id), &self.session.terms) else {
            return self.refuse(id, "schema", "a reference to a template needs its `name`");
        };
        let ancestry = scope.component.into_iter().flat_map(|component| self.assembly.ancestry(component));
        let known = ancestry
            .filter_map(|part| self.assembly.parts[part].rules.as_ref())
            .flat_map(|rules| rules.templates.names());
        // A template that is in scope was left only because the reference did not fit it, and that has been reported.
        let known: Vec<&Text> = known.collect();
        (!known.contains(&&name)).then_some(())?;
        self.findings.misspelt(unknown_template(&name, self.span(id)), &name, known)
    }

    fn unlowered(&mut self, id: TermId, operation: &Operation, scope: Scope) -> Option<Node> {
        let mut operands = operation.args.clone();
        if &*operation.op == "integral" {
            let fields = all(["var", "lower", "upper"].map(|field| self.required(id, operation, field)))?;
            operands.extend(&fields[1..]);
        }
        let operands = self.resolve_all(&operands, scope)?;
        Some(Node::Unlowered(self.model.exprs.symbol(&operation.op), operands))
    }
}

/// The test behind `where`: whether a variable of `component` has the shape that a template of `user` spells.
fn shape_test(assembly: &Assembly, component: ComponentId, user: InstanceId) -> HasShape<'_> {
    let part = &assembly.parts[component];
    let shapes = std::cell::LazyCell::new(move || {
        let axes = |json: &Json| -> Vec<Text> {
            json.list("shape")
                .iter()
                .filter_map(|axis| Some(assembly.final_name(part.instance, axis.as_text()?)))
                .collect()
        };
        let declared = ["variables", "parameters"].into_iter().flat_map(|key| part.json.map(key));
        declared.map(|entry| (entry.name, axes(&entry.value))).collect::<FxHashMap<_, _>>()
    });
    Box::new(move |name, shape| {
        shapes.get(name).is_some_and(|declared| {
            shape.iter().map(|axis| assembly.final_name(user, axis)).eq(declared.iter().cloned())
        })
    })
}
