//! What a host sees of a model, whichever backend runs it.

use crate::{Call, Event, Extent, Poly, Type, cell_count, entity};

entity! {
    /// A parameter or a forcing: data that the host sets, and that the instance keeps between calls.
    Input
}

entity! {
    /// A flat buffer that the host passes to a call.
    Port
}

/// The declarations of a model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    /// The model's name.
    pub name: String,
    /// One for each [`Size`](crate::Size).
    pub sizes: Vec<SizeDecl>,
    /// One for each [`Input`].
    pub inputs: Vec<InputDecl>,
    /// One for each [`Port`].
    pub ports: Vec<PortDecl>,
    /// The blocks of the flat state, in order.
    pub states: Vec<State>,
    /// The values that a host may ask for by name.
    pub observed: Vec<Variable>,
    /// The calls that a host may make.
    pub entries: Vec<Signature>,
    /// What each status other than [`NO_FAULT`] means, in order of `first`.
    pub faults: Vec<FaultSite>,
    /// The events, and then the updates of parameters, in the order in which they fire.
    pub events: Vec<Event>,
    /// The inputs with respect to which the model has no derivative, in order, each with the reason.
    pub underived: Vec<(Input, String)>,
    /// The inputs that are meant to be read from files, in order. An input may have several feeds.
    pub feeds: Vec<Feed>,
}

impl Interface {
    /// The elements of all states, none of which has a size that is given at run time.
    pub fn unknowns(&self) -> usize {
        self.states.iter().map(|state| state.variable.count(&[])).sum()
    }

    /// The position of a call among the entries.
    pub fn entry(&self, call: Call) -> Option<usize> {
        self.entries.iter().position(|signature| signature.call == call)
    }

    /// The ports that the rates and the observed values read: the time, and then the state. A circuit has none.
    pub fn rhs_arguments(&self) -> &[Port] {
        self.entry(Call::Rhs).map_or(&[], |rhs| &self.entries[rhs].arguments)
    }

    /// The port of the time, which every call of a model shares.
    pub fn time_port(&self) -> Option<Port> {
        if let [time, _state] = self.rhs_arguments() { Some(*time) } else { None }
    }

    /// The port of the state, likewise.
    pub fn state_port(&self) -> Option<Port> {
        if let [_time, state] = self.rhs_arguments() { Some(*state) } else { None }
    }
}

/// Where the document says that the values of an input come from. Reading and converting them is left to the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Feed {
    /// The input.
    pub input: Input,
    /// A key of the document's `data_sources`. A rule that fires on anything but a source's records names none.
    pub source: Option<String>,
    /// The name of the variable in the source's files.
    pub file_variable: String,
    /// From the file's units to the input's: a factor or an expression, as the text of the document's JSON.
    pub unit_conversion: Option<String>,
}

/// A named array, as the document declares it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    /// The full name.
    pub name: String,
    /// The units; empty if none are declared.
    pub units: String,
    /// The description; empty if there is none.
    pub description: String,
    /// The extents, first index fastest.
    pub shape: Vec<Extent>,
    /// The index set of each axis; an empty name for an axis that has none.
    pub axes: Vec<String>,
    /// The declared lower bound.
    pub lower: Option<f64>,
    /// The declared upper bound.
    pub upper: Option<f64>,
    /// The variable that is the lower bound, if that is not a number.
    pub lower_name: Option<String>,
    /// The variable that is the upper bound, if that is not a number.
    pub upper_name: Option<String>,
    /// Whether the first axis holds the two records of a data source around the time.
    pub has_records: bool,
    /// Why it exists.
    pub origin: Origin,
}

/// Why a [`Variable`] exists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// The document declares it, or the host must know of it as if it did.
    #[default]
    Declared,
    /// The compiler added it for an event, an update or a test. Its name is printed with a `$` in front.
    Added,
    /// The input `ic(t)`, which holds the time at which a run starts. It exists only if an initial condition reads it.
    StartTime,
    /// The input `ic(STATE)`, through which a host gives this state's initial value to the initial conditions that read
    /// it. It exists only if there are any. A cell that is NaN, as all are at first, is not given.
    StartValue(String),
}

impl Variable {
    /// Whether the compiler added it for its own use, so that no list for a host or a person should have it.
    pub fn is_internal(&self) -> bool {
        self.origin == Origin::Added
    }

    /// How many records of a data source it holds at a time.
    pub fn records(&self) -> usize {
        self.shape.first().filter(|_| self.has_records).map_or(1, |extent| extent.max.max(1) as usize)
    }

    /// Whether its shape depends on any size.
    pub fn is_sized(&self) -> bool {
        self.shape.iter().any(|extent| extent.size.is_some())
    }

    /// The number of its cells, given the value of each size.
    #[inline]
    pub fn count(&self, sizes: &[i64]) -> usize {
        cell_count(&self.shape, sizes)
    }
}

/// The declaration of a [`Size`](crate::Size).
#[derive(Clone, Debug, PartialEq)]
pub struct SizeDecl {
    /// What it counts.
    pub name: String,
    /// Its largest value. The smallest is 0.
    pub max: i64,
}

/// How often a value must be computed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cadence {
    /// When a parameter or a size changes.
    Const,
    /// When a forcing changes.
    Segment,
    /// On every call.
    Continuous,
}

/// The declaration of an [`Input`]. Its values are binary64.
#[derive(Clone, Debug, PartialEq)]
pub struct InputDecl {
    /// Its name and shape.
    pub variable: Variable,
    /// `Const` for a parameter, `Segment` for a forcing. Within the compiler, `Continuous` for one of which nothing is
    /// to be kept.
    pub cadence: Cadence,
    /// One value for all cells, or one for each. Without any, a call that needs the input faults until it is set.
    /// It is empty where the tape itself supplies the values.
    pub default: Option<Vec<f64>>,
}

/// The declaration of a [`Port`].
#[derive(Clone, Debug, PartialEq)]
pub struct PortDecl {
    /// `t`, `u`, `du` and so on.
    pub name: String,
    /// The element type: `double`, `float` or `int64_t`.
    pub ty: Type,
    /// The number of elements.
    pub len: Poly,
}

/// One block of the flat state.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// Its name and shape.
    pub variable: Variable,
    /// Where it starts.
    pub offset: Poly,
    /// Whether the document gives it an initial value. If not, the entry `initial` writes NaN there.
    pub has_initial: bool,
}

/// One call, and its ports. Every model has [`Call::Initial`] and [`Call::Rhs`].
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// Which call it is.
    pub call: Call,
    /// The buffers that it reads.
    pub arguments: Vec<Port>,
    /// The buffers that it fills. They overlap no other buffer.
    pub results: Vec<Port>,
}

/// The status of a call that went well. Any other status is a key into [`Interface::faults`]; the least comes first.
pub const NO_FAULT: i64 = i64::MAX;

/// The faults of one rule, or of one input that was never set.
///
/// A status is `first + cell * causes.len() + cause`. `cell` counts through the largest extents of `shape`, first
/// index fastest, except that the axis of a sweep is slowest and counts in the sweep's direction.
#[derive(Clone, Debug, PartialEq)]
pub struct FaultSite {
    /// The least status that belongs here.
    pub first: i64,
    /// The rule's name.
    pub rule: String,
    /// The box of the rule.
    pub shape: Vec<Extent>,
    /// The axis of a sweep, and whether it runs in reverse.
    pub sweep: Option<(usize, bool)>,
    /// What can go wrong.
    pub causes: Vec<String>,
}
