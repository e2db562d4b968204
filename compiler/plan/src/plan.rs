//! How to run a compiled model: its memory, and the steps of each call.

use crate::{Extent, Kernel, Poly, Routine};

/// A compiled function: `f(bases, scratch, begin, end)`.
///
/// `bases` holds the kept arena at [`KEPT`], the slab at [`SLAB`], and the buffer of port `p` at [`PORTS`]` + p`.
/// Ports that the call does not have may be null. `scratch` belongs to the calling thread.
pub type KernelFn = unsafe extern "C" fn(bases: *const *mut u8, scratch: *mut u8, begin: i64, end: i64);

/// The position of the kept arena among a function's bases.
pub const KEPT: usize = 0;
/// The position of the slab.
pub const SLAB: usize = 1;
/// The position of the first port.
pub const PORTS: usize = 2;
/// The alignment of the kept arena, the slab and each thread's scratch, in bytes.
pub const ALIGN: usize = 64;

/// The memory and the steps of a model. All three memories start zeroed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The bytes that outlast a call. They open with the value of each size, as an `i64`.
    pub kept_bytes: Poly,
    /// The bytes of temporaries, which all sections and calls share.
    pub slab_bytes: Poly,
    /// The bytes that each thread needs for itself.
    pub scratch_bytes: Poly,
    /// Literal arrays: an offset into the kept arena, and the little-endian bytes to put there.
    pub images: Vec<(i64, Vec<u8>)>,
    /// One for each input.
    pub inputs: Vec<InputPlace>,
    /// Runs before a call if a parameter or a size has changed.
    pub constant: Vec<Step>,
    /// Runs before a call if `constant` ran or a forcing has changed.
    pub segment: Vec<Step>,
    /// One for each entry of the interface.
    pub entries: Vec<EntryPlan>,
    /// The observed values.
    pub observe: ObservePlan,
}

/// Where a dense array lies.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// [`KEPT`] or [`SLAB`].
    pub base: usize,
    /// In bytes.
    pub offset: Poly,
}

/// Where an input lies in the kept arena, in bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct InputPlace {
    /// Its binary64 values.
    pub values: Poly,
    /// An `i64` that the runtime makes 1 once the input has values.
    pub provided: i64,
}

/// The steps of one call.
#[derive(Clone, Debug, PartialEq)]
pub struct EntryPlan {
    /// In order.
    pub steps: Vec<Step>,
    /// The `i64` status after the last step, if the call can fault.
    pub status: Option<Place>,
}

/// The steps that compute observed values. Any subset that is closed under `needs` may run, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObservePlan {
    /// In order.
    pub steps: Vec<Step>,
    /// For each step, the earlier steps whose results it reads.
    pub needs: Vec<Vec<usize>>,
    /// One for each observed value of the interface.
    pub values: Vec<Observable>,
}

/// One observed value.
#[derive(Clone, Debug, PartialEq)]
pub struct Observable {
    /// Its dense binary64 cells.
    pub value: Fleeting,
    /// Its `i64` status, if it can fault.
    pub status: Option<Fleeting>,
}

/// A result that must be taken right after its step, since later steps may use its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Fleeting {
    /// The step that writes it.
    pub step: usize,
    /// Where.
    pub place: Place,
}

/// Work that is complete before the next step starts.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Compiled loops.
    Kernel(Kernel),
    /// A routine of the runtime.
    Routine {
        /// Which.
        routine: Routine,
        /// Its operands, with their shapes.
        arguments: Vec<(Place, Vec<Extent>)>,
        /// The array that it fills.
        result: (Place, Vec<Extent>),
    },
}
