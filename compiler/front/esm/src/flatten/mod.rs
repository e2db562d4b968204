//! Turns a tree of components into one [`Model`].
//!
//! The steps, in order: declare every variable and index set; read each component's equations, reactions and events;
//! apply the couplings; give shapes to the scalars that a coupling made into fields; read the tests; check the
//! units; and copy what is kept into the final model, converting angles on the way.

mod arrays;
mod cellwise;
mod checks;
mod couple;
mod data;
mod declare;
mod equations;
mod events;
mod finish;
mod initial;
mod inline_tests;
mod lift;
mod marker;
mod merge;
mod names;
mod reactions;
mod resolve;
mod roles;
mod settings;
mod shapes;
mod tables;
mod units;

use crate::compose::{Assembly, InstanceId, Rewriter, Session};
use crate::findings::Findings;
use crate::json::{Json, Text};
use esmc_model::{ComponentId, ExprId, Model, Node, Op, Real, SetId, VarId};

use equations::Draft;
use esmc_source::{Diagnostic, Span};
use resolve::Resolved;
use rustc_hash::{FxHashMap, FxHashSet};
use tables::Signature;

struct Flattener<'a, 'o> {
    session: &'a mut Session<'o>,
    assembly: &'a Assembly,
    findings: Findings,
    /// The model so far. Its variables and sets are in no order yet, and its equations are still `drafts`.
    model: Model,
    components: FxHashMap<&'a str, ComponentId>,
    variables: FxHashMap<String, VarId>,
    /// A ragged set is one set for each pair of variables that its factors name.
    sets: FxHashMap<(Text, Option<[VarId; 2]>), SetId>,
    /// The nodes that have an `id`.
    producers: FxHashMap<Text, Vec<(InstanceId, ExprId, Span)>>,
    tables: FxHashMap<(esmc_source::FileId, Text), Option<Signature>>,
    /// The rewriter that applies the templates of the second component to the expressions of the first.
    rewriters: FxHashMap<(ComponentId, ComponentId), Rewriter<'a>>,
    resolved: Resolved,
    /// The expression of a document that is being resolved.
    site: Span,
    drafts: Vec<Draft>,
    initials: Vec<initial::Initial>,
    /// The drafts that define each variable.
    defining: FxHashMap<VarId, Vec<usize>>,
    /// The equations and events that mention the placeholder, and so wait for a coupling.
    generic: Vec<merge::Generic>,
    /// The variables that a coupling made into other names for another.
    aliases: FxHashMap<VarId, (VarId, Span)>,
    /// The aliases that were states before a coupling fed their readers. They keep their place in the state vector.
    bypassed: FxHashSet<VarId>,
    /// The roles of the coupling library whose edge is being read.
    roles: Option<couple::Roles>,
    /// The components whose terms are kept, or none if all are.
    only: Vec<ComponentId>,
    /// What the equations, reactions and couplings that have been read claim about units.
    sites: Vec<units::Site>,
}

pub fn flatten(session: &mut Session, assembly: &Assembly) -> Option<Model> {
    let mut flattener = Flattener {
        findings: session.findings.clone(),
        session,
        assembly,
        model: Model::default(),
        components: assembly.parts.iter().map(|(id, part)| (part.component.name.as_str(), id)).collect(),
        variables: FxHashMap::default(),
        sets: FxHashMap::default(),
        producers: FxHashMap::default(),
        tables: FxHashMap::default(),
        rewriters: FxHashMap::default(),
        resolved: Resolved::default(),
        site: Span::NONE,
        drafts: Vec::new(),
        initials: Vec::new(),
        defining: FxHashMap::default(),
        generic: Vec::new(),
        aliases: FxHashMap::default(),
        bypassed: FxHashSet::default(),
        roles: None,
        only: Vec::new(),
        sites: Vec::new(),
    };
    flattener.run()
}

impl<'a> Flattener<'a, '_> {
    fn run(&mut self) -> Option<Model> {
        let (assembly, options) = (self.assembly, self.session.options);
        self.model.components = assembly.parts.iter().map(|(_, part)| part.component.clone()).collect();
        self.only = options.only.iter().filter_map(|name| self.chosen_component(name)).collect();
        let chosen = options.model.as_ref().and_then(|name| self.chosen_component(name));
        self.read_settings();
        let declared = self.declare();
        self.read_tables();
        for part in assembly.parts.ids() {
            self.read_component(part);
        }
        self.check_extents();
        let coupled = self.couple();
        self.link_derived_sets();
        self.read_coordinates();
        if self.findings.errors() == 0 {
            self.lift(!coupled.components.is_empty());
            self.check_scalars(&coupled.scalars);
            self.settle_shapes(&declared);
        }
        self.sort_initial_equations();
        self.check_balance(&coupled.components);
        for (variable, json) in &declared {
            self.read_bounds(*variable, json);
            self.check_records(*variable, json);
        }
        self.check_key_precision();
        self.read_tests();
        let conversions = self.check_units(&declared);
        (self.findings.errors() == 0).then(|| self.finish(chosen, &conversions))
    }

    /// The component that an option names, in full or by the end of its name.
    fn chosen_component(&self, name: &str) -> Option<ComponentId> {
        let ending = self.components.iter().filter(|(full, _)| ends_with_name(full, name));
        match (self.components.get(name), &ending.collect::<Vec<_>>()[..]) {
            (Some(&component), _) | (None, &[(_, &component)]) => Some(component),
            (None, matching) => {
                let count = if matching.is_empty() { "no" } else { "more than one" };
                let finding =
                    Diagnostic::invalid("undefined_system", format!("the document has {count} component `{name}`"));
                self.findings.misspelt(finding, name, self.components.keys())
            }
        }
    }

    fn root(&self) -> &'a Json {
        &self.assembly.instances[Assembly::ROOT].document
    }

    fn is_within(&self, inner: ComponentId, outer: ComponentId) -> bool {
        self.assembly.ancestry(inner).any(|component| component == outer)
    }

    /// The variable that `variable` has become another name for, or itself.
    fn current(&self, variable: VarId) -> VarId {
        let chain = std::iter::successors(Some(variable), |variable| self.aliases.get(variable).map(|alias| alias.0));
        chain.last().unwrap_or(variable)
    }

    fn add(&mut self, node: Node, span: Span) -> ExprId {
        self.model.exprs.add(node, span)
    }

    fn number(&mut self, value: f64, span: Span) -> ExprId {
        self.add(Node::Number(Real(value)), span)
    }

    fn apply(&mut self, op: Op, operands: impl Into<Vec<ExprId>>, span: Span) -> ExprId {
        match operands.into() {
            only if only.len() == 1 && matches!(op, Op::Add | Op::Mul) => only[0],
            operands => self.add(Node::Apply(op, operands), span),
        }
    }
}

/// Whether `name` is the last one or more segments of `full`.
fn ends_with_name(full: &str, name: &str) -> bool {
    full.strip_suffix(name).is_some_and(|head| head.is_empty() || head.ends_with('.'))
}
