//! Turns compiled kernels into a library, with its header and the files by which a host's build finds it.
//!
//! A library is the kernels' objects, the runtime, and a small generated C file that holds the plan and defines the
//! `NAME_*` functions. Those are listed once, in an [`Api`], from which the header and the Fortran module follow too.
//! This crate knows nothing of how kernels are compiled.

mod api;
mod escape;
mod name;
mod output;
mod reserved;
mod text;
mod toolchain;

pub use api::Api;
pub use name::Name;
pub use output::{File, install};
pub use text::packages::{CMAKE_MODULE, depfile};
pub use toolchain::{Linkage, Toolchain};

use esmc_plan::{Interface, Plan};
use esmc_source::Diagnostic;

/// The version of the C interface. It rises only when something is added.
pub const ABI_VERSION: i64 = 1;

/// Everything that goes into one library.
pub struct Library<'a> {
    /// The prefix of its symbols and files.
    pub name: Name,
    /// The model's declarations.
    pub interface: &'a Interface,
    /// The kernels for each kind of CPU, the most demanding first.
    pub variants: Vec<Variant>,
    /// What it exports.
    pub api: Api,
    /// What the manifest says about the sources and the options, beside what follows from the fields above.
    pub provenance: serde_json::Map<String, serde_json::Value>,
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

impl Library<'_> {
    /// Links the library alone.
    pub fn link(&self, toolchain: &Toolchain) -> Result<File, Diagnostic> {
        toolchain.link(self)
    }

    /// The library, first, and then every file that goes with it.
    pub fn files(&self, toolchain: &Toolchain) -> Result<Vec<File>, Diagnostic> {
        let name = &self.name;
        let mut files = vec![
            self.link(toolchain)?,
            File::text(format!("{name}.h"), text::header::header(self)),
            File::text(format!("{name}.f90"), text::fortran::module(self)),
            File::text(format!("{name}.json"), text::manifest::manifest(self, toolchain)),
            File::text(format!("{name}.pc"), text::packages::pkg_config(self, toolchain)),
            File::text(format!("{name}Config.cmake"), text::packages::cmake_package(self, toolchain)),
        ];
        files.extend(text::packages::cvode_header(self).map(|text| File::text(format!("{name}_cvode.h"), text)));
        Ok(files)
    }
}
