//! What the passes are asked for, whichever command or option asked.

use crate::{CompileOptions, Sizing};
use esmc_derive::Wanted;
use esmc_loops::{Target, Tuning};
use esmc_tape::{Cadence, Interface, Tape};
use esmc_tile::Decomposition;

/// The choices that the passes see. The default adds nothing to a tape, and changes no result.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Which sizes the host chooses.
    pub sizing: Sizing,
    /// What is kept between calls.
    pub keeping: Keeping,
    /// Who will step through time, and so needs the calls that find switches.
    pub stepper: Option<esmc_switches::Caller>,
    /// The derivative calls to add.
    pub derivatives: Wanted,
    /// Whether the last bits may change.
    pub fast_math: bool,
    /// The scheduler's thresholds. Tests lower them to reach every path with small arrays.
    pub tuning: Tuning,
    /// Other vectors than the machine's, by which tests show that their width changes nothing.
    pub vectors: Option<Target>,
}

/// Which results that follow from the inputs are kept between calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keeping {
    /// All that are worth it.
    #[default]
    All,
    /// Only those that all cells share. A library with an integrator then needs no memory for a cell's rate constants.
    Shared,
}

impl Keeping {
    /// Has the passes take the inputs that are not kept for as if they changed with every call.
    pub(crate) fn apply(self, interface: &mut Interface) {
        for input in interface.inputs.iter_mut().filter(|input| self == Keeping::Shared && input.variable.is_sized()) {
            input.cadence = Cadence::Continuous;
        }
    }

    /// An interface as its host sees it, with each input a parameter or a forcing again. Those that `declared` lacks
    /// are the indices of cells.
    pub(crate) fn undo(mut interface: Interface, declared: &Interface) -> Interface {
        for (position, input) in interface.inputs.iter_mut().enumerate() {
            if input.cadence == Cadence::Continuous {
                input.cadence = declared.inputs.get(position).map_or(Cadence::Const, |declared| declared.cadence);
            }
        }
        interface
    }
}

/// A tape that is fitted to its caller, with what that caller must know of it.
#[derive(Clone, Debug)]
pub struct Adapted {
    /// The tape, which has been through the fault pass.
    pub tape: Tape,
    /// The cuts and halos of a tile, and the observed values that tiles or cells lack.
    pub decomposition: Decomposition,
    /// What the results of the calls that find switches stand for.
    pub switches: esmc_switches::Layout,
}

impl Request {
    /// What code for this process needs.
    pub fn for_process(options: &CompileOptions) -> Request {
        let jacobian_alone = Wanted { jacobian: options.jacobian, ..Wanted::default() };
        let derivatives = if options.derivatives { Wanted::ALL } else { jacobian_alone };
        Request { derivatives, fast_math: options.fast_math, ..Request::default() }
    }

    pub(crate) fn scheduling(&self, machine: Target) -> esmc_loops::Options {
        esmc_loops::Options { target: self.vectors.clone().unwrap_or(machine), tuning: self.tuning.clone() }
    }
}
