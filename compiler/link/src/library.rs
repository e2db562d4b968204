//! What the compiler hands over to be linked.

use crate::{Api, Name};
use esmc_plan::lanes::Lanes;
use esmc_plan::{Interface, Plan};

/// Everything that goes into one library.
pub struct Library<'a> {
    /// The prefix of its symbols and files.
    pub name: Name,
    /// The model's declarations.
    pub interface: &'a Interface,
    /// The kernels for each kind of CPU, the most demanding first.
    pub variants: Vec<Variant>,
    /// Its stiff integrator, if it has one.
    pub integrator: Option<Integrator>,
    /// What it exports.
    pub api: Api,
    /// What the manifest says about the sources and the options, beside what follows from the fields above.
    pub provenance: serde_json::Map<String, serde_json::Value>,
}

/// A stiff integrator, which is a program of its own.
pub struct Integrator {
    /// The declarations of its tape.
    pub interface: Interface,
    /// How the runtime drives it.
    pub lanes: Lanes,
    /// Its kernels, for the same CPUs as the model's.
    pub variants: Vec<Variant>,
}

impl Library<'_> {
    /// The object files of all kernels.
    pub(crate) fn objects(&self) -> impl Iterator<Item = &Vec<u8>> {
        let of_integrator = self.integrator.iter().flat_map(|integrator| &integrator.variants);
        self.variants.iter().chain(of_integrator).flat_map(|variant| &variant.objects)
    }
}

/// A model compiled for one kind of CPU.
pub struct Variant {
    /// The name of the CPU.
    pub cpu: String,
    /// The instruction sets that the kernels use, as `is_x86_feature_detected!` spells them.
    pub features: Vec<&'static str>,
    /// When the kernels run.
    pub plan: Plan,
    /// Position-independent object files.
    pub objects: Vec<Vec<u8>>,
    /// The symbol of the table of functions, unique among the variants.
    pub table: String,
    /// The length of that table.
    pub functions: usize,
}
