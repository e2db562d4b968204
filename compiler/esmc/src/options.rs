//! What a caller may choose. Start from `default()` and set fields.

use esmc_derive::Wanted;
use std::path::PathBuf;

/// How to read a document. The default takes all of it, as it is written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Values for metaparameters, which replace their defaults.
    pub metaparameters: Vec<(String, i64)>,
    /// If not empty, only the terms that these components add to each rate. The state keeps its layout.
    pub only: Vec<String>,
    /// A folder that replaces the built-in standard library.
    pub std_dir: Option<PathBuf>,
    /// The precision of a document that declares none.
    pub precision: Option<Precision>,
    /// What an error about units does.
    pub units: UnitErrors,
    /// Also warns where a bare number stands for one with units, as `esmc check` does.
    pub literal_warnings: bool,
}

/// What an error about units does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnitErrors {
    /// The document is refused.
    #[default]
    Refuse,
    /// It becomes a warning, and the numbers are used as they stand: for a document that is not yours to mend.
    Warn,
}

/// The format in which a model computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// IEEE 754 binary32.
    Float32,
    /// IEEE 754 binary64.
    Float64,
}

/// What runs a model in this process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The reference interpreter: plain and slow.
    Interp,
    /// Cranelift, which compiles quickly and needs no other tool.
    #[default]
    Jit,
    /// LLVM, through a temporary shared object: the fastest code. It needs a C compiler to link.
    Llvm,
    /// The same, with the loops taken through MLIR. It needs the cargo feature `mlir`.
    Mlir,
}

/// How to compile a model for this process.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    /// What runs it.
    pub backend: Backend,
    /// Allows contraction, reciprocals and reordered folds, which change the last bits.
    pub fast_math: bool,
    /// Adds the exact derivatives.
    pub derivatives: bool,
    /// Adds the Jacobian alone, which compiles sooner than all derivatives do.
    pub jacobian: bool,
    #[doc(hidden)]
    pub tuning: esmc_loops::Tuning,
    #[doc(hidden)]
    pub vectors: Option<esmc_loops::Target>,
}

/// How to build a library.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuildOptions {
    /// The prefix of its files and functions. By default, the document's file name, made into an identifier.
    pub name: Option<String>,
    /// CPUs or levels such as `x86-64-v3`, of which the library uses the best that it can. By default, this CPU.
    pub cpus: Vec<String>,
    /// The target triple. By default, this machine's.
    pub target: Option<String>,
    /// Writes `libNAME.a` in place of `libNAME.so`.
    pub static_library: bool,
    /// Allows contraction, reciprocals and reordered folds, which change the last bits.
    pub fast_math: bool,
    /// Adds the functions for exact derivatives.
    pub derivatives: bool,
    /// Where to write a Make rule that lists the documents that the library depends on.
    pub depfile: Option<PathBuf>,
    /// The C compiler that links. By default `cc`, or for another target its GNU cross compiler.
    pub cc: Option<PathBuf>,
    /// Makes a library that computes any tile of the domain.
    pub tiles: Option<crate::Tiles>,
    /// Makes a library that computes any number of independent cells.
    pub cells: Option<crate::Cells>,
    /// Takes the loops to LLVM through MLIR. It needs the cargo feature `mlir`.
    pub mlir: bool,
    /// The runtime of this version of esmc, as a static library for another target. Without it, such a target gets
    /// `NAME.o`, with the kernels and the entry points, in place of a library.
    pub runtime: Option<PathBuf>,
}

/// The choices that the passes see.
#[derive(Clone, Debug, Default)]
pub struct Passes {
    /// See [`CompileOptions::fast_math`].
    pub fast_math: bool,
    /// The derivative calls to add.
    pub derivatives: Wanted,
    /// See [`BuildOptions::mlir`].
    pub mlir: bool,
    /// The scheduler's thresholds.
    pub tuning: esmc_loops::Tuning,
    /// Other vectors than the machine's, for tests.
    pub vectors: Option<esmc_loops::Target>,
}

impl LoadOptions {
    #[doc(hidden)]
    pub fn for_loader(&self) -> esmc_esm::Options {
        let precision = |precision| match precision {
            Precision::Float32 => esmc_model::Precision::Float32,
            Precision::Float64 => esmc_model::Precision::Float64,
        };
        esmc_esm::Options {
            metaparameters: self.metaparameters.clone(),
            only: self.only.clone(),
            std_dir: self.std_dir.clone(),
            precision: self.precision.map(precision),
            units: match self.units {
                UnitErrors::Refuse => esmc_esm::UnitErrors::Refuse,
                UnitErrors::Warn => esmc_esm::UnitErrors::Warn,
            },
            literal_warnings: self.literal_warnings,
            ..Default::default()
        }
    }
}

impl CompileOptions {
    pub(crate) fn passes(&self) -> Passes {
        let mlir = self.backend == Backend::Mlir;
        let derivatives =
            if self.derivatives { Wanted::ALL } else { Wanted { jacobian: self.jacobian, ..Wanted::default() } };
        Passes {
            fast_math: self.fast_math,
            derivatives,
            mlir,
            tuning: self.tuning.clone(),
            vectors: self.vectors.clone(),
        }
    }
}

impl BuildOptions {
    pub(crate) fn passes(&self) -> Passes {
        let derivatives = if self.derivatives { Wanted::ALL } else { Wanted::default() };
        Passes { fast_math: self.fast_math, derivatives, mlir: self.mlir, ..Passes::default() }
    }
}
