//! How a host asks for its domain to be cut, and what it is told in return.

/// One direction in which the domain is cut.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cut {
    /// The index set of its cells, and then any that are staggered against it.
    pub sets: Vec<String>,
    /// Whether the halo at one end holds the cells at the other.
    pub periodic: bool,
}

/// What a host must know of a model in tiles or cells. For cells there are no cuts and no halos.
#[derive(Clone, Debug, Default)]
pub struct Decomposition {
    /// Each direction.
    pub cuts: Vec<MeasuredCut>,
    /// Each state and input that is cut.
    pub halos: Vec<Halo>,
    /// The observed values that a tile or a cell cannot compute.
    pub left_out: Vec<LeftOut>,
}

/// A cut, and what it cuts.
#[derive(Clone, Debug)]
pub struct MeasuredCut {
    /// As the host asked for it.
    pub cut: Cut,
    /// The number of cells along it in the whole domain.
    pub len: i64,
}

/// The cells beyond its own that a tile holds of one variable.
#[derive(Clone, Debug)]
pub struct Halo {
    /// The name of the state or input.
    pub variable: String,
    /// One for each cut; none where the variable has no axis in that direction.
    pub widths: Vec<Option<Width>>,
}

/// A halo in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Width {
    /// The number of cells before the first owned one.
    pub below: i64,
    /// The number of cells after the last.
    pub above: i64,
}

/// An observed value that is no longer offered.
#[derive(Clone, Debug)]
pub struct LeftOut {
    /// Its name.
    pub name: String,
    /// Why, as a message says it.
    pub reason: String,
}
