//! The flat model: one system of equations, with every file, template, scope and coupling resolved away.
//!
//! Nothing here depends on the version of the format or on the order of keys in a document. Variables and index sets
//! are sorted by name; equations keep the order in which their components list them.

mod arena;
pub mod events;
mod expr;
mod ids;
mod print;
mod run;
mod spelling;
pub mod units;
mod variable;

pub use arena::{Exprs, Table};
pub use expr::*;
pub use ids::Ids;
pub use run::*;
pub use spelling::advice_for_operator;
pub use variable::*;

use esmc_source::{Diagnostic, Report, Sources, Span};
use std::path::PathBuf;

index_type! {
    /// A variable of a [`Model`].
    VarId;
    /// An index set of a [`Model`].
    SetId;
    /// A component of a [`Model`].
    ComponentId;
    /// A function table of a [`Model`].
    TableId;
    /// A node of [`Exprs`]. Its operands have smaller ids.
    ExprId;
    /// The name of a loop index or an operator. Equal names have equal symbols.
    Symbol;
}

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
    /// The explicit initial values. The left side is a state or some of its cells, and a state on the right side
    /// stands for its own initial value.
    pub initial_conditions: Vec<Equation>,
    /// The other equations that hold at the start, which are implicit in the initial values.
    pub initialization: Vec<Equation>,
    /// The function tables.
    pub tables: Table<TableId, FunctionTable>,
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
        self.variables.as_slice().binary_search_by(|variable| variable.name.as_str().cmp(name)).ok().map(VarId::new)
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

/// How the index sets of operands are ordered in a result that declares no shape, such as `a[lat] * b[lon, lat]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AxisOrder {
    /// As they first appear: `[lat, lon]`.
    #[default]
    Appearance,
    /// Those of the operand with the most axes first: `[lon, lat]`.
    WidestOperand,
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

/// `lhs = rhs`. Reactions arrive as one `D(species) = sum` for each species that is not constant.
#[derive(Clone, Copy, Debug)]
pub struct Equation {
    /// The left side.
    pub lhs: ExprId,
    /// The right side.
    pub rhs: ExprId,
    /// The component that wrote the equation. Couplings may have added terms of others.
    pub component: ComponentId,
    /// The equation in its document.
    pub span: Span,
}

/// The format of a floating-point number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    /// IEEE 754 binary32.
    Float32,
    /// IEEE 754 binary64.
    #[default]
    Float64,
}
