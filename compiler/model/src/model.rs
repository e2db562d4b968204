//! The model as a whole.

use crate::data::DataSource;
use crate::equation::{Attribution, Equation};
use crate::event::{Event, Trigger, Update};
use crate::exprs::Exprs;
use crate::function_table::FunctionTable;
use crate::ids::{AttributionId, ComponentId, DataSourceId, ExprId, SetId, SumId, TableId, VarId};
use crate::inline_test::Test;
use crate::left_side::LeftSide;
use crate::node::Node;
use crate::numbers::Precision;
use crate::reaction::Reaction;
use crate::set::IndexSet;
use crate::settings::{AxisOrder, Coordinate, Domain, Solver};
use crate::table::Table;
use crate::variable::Variable;
use esmc_source::{Diagnostic, Report, Sources, Span};
use rustc_hash::FxHashMap;
use std::path::PathBuf;

/// A whole document, flattened.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The root document's `metadata.name`.
    pub name: String,
    /// The root document's `metadata.description`.
    pub description: Option<String>,
    /// Every file that was read. The first is the root.
    pub sources: Sources,
    /// The files on disk that the model depends on, each once.
    pub files: Vec<PathBuf>,
    /// What the reader should be told although the document loaded.
    pub warnings: Vec<Diagnostic>,
    /// Why the model cannot be compiled as it was loaded. A test may bring what it lacks, so loading goes on.
    pub obstacles: Vec<Obstacle>,
    /// Why integrating the model would give wrong numbers, although a host can make use of its right-hand side.
    pub run_obstacles: Vec<Obstacle>,
    /// Every expression.
    pub exprs: Exprs,
    /// The models and reaction systems, subsystems included. A parent precedes its children.
    pub components: Table<ComponentId, Component>,
    /// The index sets.
    pub sets: Table<SetId, IndexSet>,
    /// The unknowns and parameters.
    pub variables: Table<VarId, Variable>,
    /// The equations that hold at all times.
    pub equations: Vec<Equation>,
    /// The trees that say who wrote which term of an equation. Entries that no equation leads to mean nothing.
    pub attributions: Table<AttributionId, Attribution>,
    /// The reactions, in the order in which their components list them.
    pub reactions: Vec<Reaction>,
    /// The [`serial`](Reaction::serial) of the reaction behind each term of a sum, in ascending order.
    pub sums: Table<SumId, Vec<usize>>,
    /// The explicit initial values. The left side is a state or some of its cells, and a state on the right side
    /// stands for its own initial value.
    pub initial_conditions: Vec<Equation>,
    /// The other equations that hold at the start, which are implicit in the initial values.
    pub initialization: Vec<Equation>,
    /// The function tables.
    pub tables: Table<TableId, FunctionTable>,
    /// The data sources.
    pub data_sources: Table<DataSourceId, DataSource>,
    /// The events of all components and couplings.
    pub events: Vec<Event>,
    /// The precision of every variable that declares none.
    pub precision: Precision,
    /// The order of the axes of a result that declares none.
    pub axis_order: AxisOrder,
    /// The name of the independent variable, and its place in the calendar.
    pub domain: Domain,
    /// The physical coordinates that output may carry.
    pub coordinates: Vec<Coordinate>,
    /// The document's advice to an integrator.
    pub solver: Solver,
    /// The inline tests of the root document's components.
    pub tests: Vec<Test>,
}

impl Model {
    /// Joins findings about this model with its files, for printing.
    pub fn report(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Report {
        Report::new(&self.sources, diagnostics)
    }

    /// The findings of those `obstacles` that concern the part of the document which was kept.
    pub fn findings_of<'a>(&'a self, obstacles: &'a [Obstacle]) -> impl Iterator<Item = Diagnostic> + 'a {
        let is_kept = |name: &String| self.variable_named(name).is_some();
        let kept = obstacles.iter().filter(move |obstacle| obstacle.variable.as_ref().is_none_or(is_kept));
        kept.map(|obstacle| obstacle.finding.clone())
    }

    /// The variable with this full name.
    pub fn variable_named(&self, name: &str) -> Option<VarId> {
        // Only the declared variables are sorted, and the added ones follow them.
        let variables = self.variables.as_slice();
        let (declared, added) = variables.split_at(variables.partition_point(|variable| !variable.is_added));
        let among_declared = declared.binary_search_by(|variable| variable.name.as_str().cmp(name)).ok();
        let among_added = || Some(declared.len() + added.iter().position(|variable| variable.name == name)?);
        among_declared.or_else(among_added).map(VarId::new)
    }

    /// The left side of an equation, classified.
    pub fn left_side(&self, equation: &Equation) -> LeftSide<'_> {
        LeftSide::of(&self.exprs, equation.lhs)
    }

    /// The name of the data source whose records fire an update, if those of any do.
    pub fn source_name(&self, update: &Update) -> Option<&str> {
        let Trigger::Record(source) = update.trigger else { return None };
        Some(&self.data_sources[source].name)
    }

    /// Rewrites an expression from the bottom up, once for each shared node and without recursion. `rule` sees a node
    /// whose operands are rewritten already, and answers with its replacement or with `None` to keep it.
    pub fn substitute(&mut self, root: ExprId, mut rule: impl FnMut(&mut Model, &Node) -> Option<ExprId>) -> ExprId {
        let mut rewritten = FxHashMap::default();
        for id in self.exprs.bottom_up(root) {
            let node = self.exprs[id].map_operands(|operand| rewritten[&operand]);
            let replacement = rule(self, &node).unwrap_or_else(|| self.exprs.add(node, self.exprs.span(id)));
            rewritten.insert(id, replacement);
        }
        rewritten[&root]
    }
}

/// A refusal that waits until the model is compiled or run.
#[derive(Clone, Debug)]
pub struct Obstacle {
    /// The full name of the variable that it is about, if it is about one.
    pub variable: Option<String>,
    /// What to report.
    pub finding: Diagnostic,
}

/// A model or a reaction system.
#[derive(Clone, Debug)]
pub struct Component {
    /// The full name, such as `Atmosphere.Chemistry`.
    pub name: String,
    /// The component of which this is a subsystem.
    pub parent: Option<ComponentId>,
    /// Its key in the document.
    pub span: Span,
}
