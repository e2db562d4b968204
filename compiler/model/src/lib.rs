//! The flat model: one system of equations, with every file, template, scope and coupling resolved away.
//!
//! Nothing here depends on the version of the format or on the order of keys in a document. Variables, index sets and
//! data sources are sorted by name; equations and reactions keep the order in which their components list them.

mod data;
mod equation;
mod event;
pub mod events;
mod exprs;
mod free_indices;
mod function_table;
mod ids;
mod ingest;
mod inline_test;
pub mod kinetics;
mod left_side;
mod model;
mod node;
mod numbers;
mod operator;
mod print;
mod reaction;
mod set;
mod settings;
mod spelling;
mod table;
mod terms;
pub mod units;
mod variable;
mod verify;
mod walk;

pub use data::{DataLayout, DataSource, FileBinding, Timing};
pub use equation::{Attribution, Equation};
pub use event::{Affect, Direction, Event, Trigger, Update, UpdateValue, When};
pub use exprs::Exprs;
pub use function_table::FunctionTable;
pub use ids::{AttributionId, ComponentId, DataSourceId, ExprId, SetId, SumId, Symbol, TableId, VarId};
pub use ingest::{Codes, Conversion, RowFilter, Selector, Unmapped};
pub use inline_test::{Assertion, Override, Reference, Summary, Test, Tolerance};
pub use left_side::{Cells, LeftSide, Subject};
pub use model::{Component, Model, Obstacle};
pub use node::{Extent, Faq, Join, JoinKey, Manifold, Node, Range, Reduce, Region};
pub use numbers::{Array, Literal, Precision, Real};
pub use operator::{Function, Op};
pub use reaction::{Participant, Reaction};
pub use set::{IndexSet, Member, SetKind};
pub use settings::{AxisOrder, Coordinate, Domain, Solver, Splitting, Stiffness};
pub use spelling::advice_for_operator;
pub use table::Table;
pub use terms::Term;
pub use variable::{Variable, VariableKind};
pub use verify::Invalid;
pub use walk::{HoldsIds, Id, IdMut};
