//! Variables, index sets and function tables.

use super::{Array, ComponentId, ExprId, Precision, SetId, VarId};
use esmc_source::Span;

/// An unknown, a species or a parameter.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The full name, such as `Atmosphere.Chemistry.O3`.
    pub name: String,
    /// The component that declares it.
    pub component: ComponentId,
    /// Whether equations define it.
    pub kind: Kind,
    /// Its axes. Without a declared shape, a variable is a scalar unless its equations say otherwise.
    pub shape: Option<Vec<SetId>>,
    /// Its units as written.
    pub units: Option<String>,
    /// Its description.
    pub description: Option<String>,
    /// A parameter's value or an unknown's initial value, in `units`. A single number fills every cell.
    pub default: Option<Array>,
    /// Its own precision, where it or its file declares one.
    pub precision: Option<Precision>,
    /// The least and greatest value that it is declared to take.
    pub bounds: [Option<f64>; 2],
    /// The variables that it is declared to lie between, where a bound is not a number.
    pub bound_variables: [Option<VarId>; 2],
    /// Whether its value is drawn from a `distribution`.
    pub sampled: bool,
    /// The rules by which a parameter changes during a run, in the order in which they apply.
    pub updates: Vec<Update>,
    /// Whether the compiler added it for an event, an update or a test.
    pub is_added: bool,
    /// Its key in the document.
    pub span: Span,
}

/// The two kinds of variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Equations define it. So is a parameter that a coupling feeds: the coupling becomes its equation.
    Unknown,
    /// It is given. So is a species that is declared constant.
    Parameter,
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
    /// When the data source of this name advances. Updates only.
    Data(String),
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

/// Which variable of a data file feeds a parameter.
#[derive(Clone, Debug)]
pub struct FileBinding {
    /// Its name in the file.
    pub variable: String,
    /// From the file's units to the parameter's: a factor or an expression, as JSON.
    pub unit_conversion: Option<String>,
    /// Whether its source does not vary in time, and so is read once.
    pub is_static: bool,
}

/// A named axis.
#[derive(Clone, Debug)]
pub struct IndexSet {
    /// Its name in the root document's vocabulary.
    pub name: String,
    /// What its members are.
    pub kind: SetKind,
    /// Whether its two members are the records of a data source before and after the time.
    pub is_record_axis: bool,
    /// Its key in the document.
    pub span: Span,
}

/// What the members of an index set are.
#[derive(Clone, Debug, PartialEq)]
pub enum SetKind {
    /// The integers from 1 to this size.
    Interval(usize),
    /// Listed members.
    Categorical(Vec<Member>),
    /// What a node produces: a `distinct` faq, or the ring of an `intersect_polygon`.
    Derived {
        /// The node that `from_faq` names.
        producer: ExprId,
        /// The variable that receives the members.
        member_factor: Option<VarId>,
    },
    /// Rows of differing lengths.
    Ragged {
        /// The sets that select a row.
        parents: Vec<SetId>,
        /// The length of each row.
        offsets: VarId,
        /// The members of each row, padded.
        values: VarId,
    },
}

/// A member of a categorical index set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Member {
    /// An integer code.
    Integer(i64),
    /// A name.
    Text(String),
}

/// A sampled function of one or two variables. Its axes ascend strictly, and its data fit them.
#[derive(Clone, Debug)]
pub struct FunctionTable {
    /// Its name in its own document.
    pub name: String,
    /// The knots along each axis.
    pub axes: Vec<Vec<f64>>,
    /// The units of each axis, as written.
    pub axis_units: Vec<Option<String>>,
    /// Whether to take the nearest knot (one axis only) and not to interpolate linearly along each axis.
    pub nearest: bool,
    /// Whether an input beyond the knots is a fault and is not clamped.
    pub strict: bool,
    /// The samples of each output, shaped as the axes.
    pub outputs: Vec<Array>,
    /// Its key in the document.
    pub span: Span,
}
