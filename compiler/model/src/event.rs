//! What changes at an instant: events, which set unknowns, and updates, which set parameters.

use crate::data::FileBinding;
use crate::ids::{ComponentId, DataSourceId, ExprId, VarId};
use esmc_source::Span;

/// A change of state at an instant.
#[derive(Clone, Debug)]
pub struct Event {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// The component that declares it, or `None` for an event of a coupling.
    pub component: Option<ComponentId>,
    /// When it fires.
    pub when: When,
    /// What it sets.
    pub affects: Vec<Affect>,
    /// Whether it asks for the system to be initialised again.
    pub reinitialize: bool,
    /// The event in its document.
    pub span: Span,
}

impl Event {
    /// What it sets in either direction: its `affects`, and then those of a downward crossing.
    pub fn all_affects(&self) -> impl Iterator<Item = &Affect> {
        let falling = match &self.when {
            When::Continuous { falling: Some(affects), .. } => &affects[..],
            _ => &[],
        };
        self.affects.iter().chain(falling)
    }
}

/// When an event fires.
#[derive(Clone, Debug)]
pub enum When {
    /// On a condition or a schedule.
    Discrete(Trigger),
    /// When any of some expressions crosses zero.
    Continuous {
        /// The expressions.
        conditions: Vec<ExprId>,
        /// What a downward crossing sets, if that differs.
        falling: Option<Vec<Affect>>,
        /// Whether to land just after the root and not just before it.
        right_of_root: bool,
    },
}

/// One assignment of an event.
#[derive(Clone, Copy, Debug)]
pub struct Affect {
    /// The unknown that is set.
    pub target: VarId,
    /// Its new value.
    pub value: ExprId,
    /// The assignment in its document.
    pub span: Span,
}

/// One rule by which a parameter changes.
#[derive(Clone, Debug)]
pub struct Update {
    /// When it fires.
    pub trigger: Trigger,
    /// Where the new value comes from.
    pub value: UpdateValue,
    /// The rule in its document.
    pub span: Span,
}

impl Update {
    /// Whether the rule only loads data that hold for a whole run, such as those of a mesh.
    pub fn reads_static_data(&self) -> bool {
        matches!(&self.value, UpdateValue::File(file) if file.is_static)
    }
}

/// When a discrete event or an update fires.
#[derive(Clone, Debug)]
pub enum Trigger {
    /// At the end of any step at which the expression is true.
    Condition(ExprId),
    /// At listed times, periodically, or both.
    Schedule {
        /// The listed times.
        times: Vec<f64>,
        /// The period, which is positive.
        interval: Option<f64>,
        /// The `initial_offset` of the periodic times.
        offset: f64,
    },
    /// When the expression crosses zero. Updates only.
    Crossing(ExprId, Direction),
    /// When the data source advances to its next record. Updates only.
    Record(DataSourceId),
    /// When the mesh changes. Updates only.
    Remesh,
    /// At every step, as noise. Updates only.
    Wiener,
}

/// Which crossings of zero count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From negative to positive.
    Up,
    /// From positive to negative.
    Down,
    /// Both.
    Any,
}

/// The new value of an updated parameter.
#[derive(Clone, Debug)]
pub enum UpdateValue {
    /// An expression, in which `Pre` is the value before the update.
    Expression(ExprId),
    /// A variable of a data file. The host reads it, and sets the parameter in its declared units.
    File(FileBinding),
    /// The handler of this name, which is the host's.
    Handler(String),
    /// A draw from the parameter's distribution.
    Noise,
}
