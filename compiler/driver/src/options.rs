//! What a caller may choose. Start from `default()` and set fields.

use std::path::PathBuf;

/// How to read a document. The default takes all of it, as it is written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Values for metaparameters, which replace their defaults.
    pub metaparameters: Vec<(String, i64)>,
    /// Only this top-level component, and those that it reads or is coupled to.
    pub model: Option<String>,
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
    /// Cranelift at first, and LLVM for each part that runs for long enough to gain by it, or that is in the cache.
    #[default]
    Auto,
    /// The reference interpreter: plain and slow.
    Interp,
    /// Cranelift, which compiles quickly.
    Jit,
    /// LLVM, which gives the fastest code and takes longer over it. The code is cached.
    Llvm,
    /// The same, with the loops taken through MLIR. It needs the cargo feature `mlir`.
    Mlir,
}

impl Backend {
    /// Its name on the command line and in messages.
    pub fn name(self) -> &'static str {
        match self {
            Backend::Auto => "auto",
            Backend::Interp => "interp",
            Backend::Jit => "jit",
            Backend::Llvm => "llvm",
            Backend::Mlir => "mlir",
        }
    }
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
    /// Adds a stiff integrator, `NAME_integrate`. With [`BuildOptions::cells`], each cell has a lane and steps of its own.
    pub integrator: bool,
    /// Where to write a Make rule that lists the documents that the library depends on.
    pub depfile: Option<PathBuf>,
    /// The C compiler that links. By default `cc`, or for another target its GNU cross compiler.
    pub cc: Option<PathBuf>,
    /// Makes a library that computes any tile of the domain.
    pub tiles: Option<Tiles>,
    /// Makes a library that computes any number of independent cells.
    pub cells: Option<Cells>,
    /// Takes the loops to LLVM through MLIR. It needs the cargo feature `mlir`.
    pub mlir: bool,
    /// The runtime of this version of esmc, as a static library for another target. Without it, such a target gets
    /// `NAME.o`, with the kernels and the entry points, in place of a library.
    pub runtime: Option<PathBuf>,
}

/// How a library's domain is cut into tiles. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tiles {
    /// For each direction, the index set of its cells and then any that are staggered against it.
    pub cuts: Vec<Vec<String>>,
    /// An index set of each direction that wraps around.
    pub periodic: Vec<String>,
    /// The halo of every variable on each side. By default each has as little as it needs.
    pub halo: Option<u32>,
}

/// How a library repeats its model over cells that are counted at run time. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Cells {
    /// The index sets that give way to the cells; none for a model of one box or one column.
    pub sets: Vec<String>,
    /// The inputs that each cell has for itself, beside those on `sets`. If both lists are empty, all of them.
    pub inputs: Vec<String>,
}
