//! Chooses the machine to compile for.

use crate::Error;
use crate::cpu::{Cpu, Level};
use inkwell::OptimizationLevel;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
use inkwell::values::FunctionValue;
use std::sync::Once;
use target_lexicon::{Aarch64Architecture, Architecture, Environment, HOST, OperatingSystem, Triple};

/// A target and a CPU.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    triple: Triple,
    cpu: Cpu,
    is_hasty: bool,
}

/// The choices of a code generator.
#[derive(Debug)]
pub(crate) struct Settings {
    triple: String,
    cpu: &'static str,
    features: String,
    effort: OptimizationLevel,
    relocation: RelocMode,
    model: CodeModel,
}

impl Machine {
    /// The machine with this target triple, by default the host's, and this CPU.
    ///
    /// Without a name the CPU is the host's, or for another architecture that architecture's baseline.
    pub fn new(triple: Option<&str>, cpu: Option<&str>) -> Result<Machine, Error> {
        let triple = supported_triple(triple.unwrap_or(&HOST.to_string()))?;
        let is_host_architecture = triple.architecture == HOST.architecture;
        let cpu = match cpu {
            None | Some("native") if is_host_architecture => Cpu::host(),
            _ => Cpu::named(triple.architecture, cpu)?,
        };
        Ok(Machine { triple, cpu, is_hasty: false })
    }

    /// The same machine, for which hot functions too get LLVM's quickest code generator. They keep their passes,
    /// without which that code can be three times as slow.
    pub fn hasty(&self) -> Machine {
        Machine { is_hasty: true, ..self.clone() }
    }

    /// What the scheduler needs to know of it.
    pub fn target(&self) -> esmc_loops::Target {
        let (vector_bytes, registers) = match self.cpu.level {
            Level::Sse2 | Level::Sse4 => (16, 16),
            Level::Avx | Level::Avx2 => (32, 16),
            Level::Avx512 => (64, 32),
            Level::Neon => (16, 32),
        };
        let cache_bytes = self.cpu.cache_bytes.unwrap_or(esmc_loops::Target::TYPICAL_CACHE);
        esmc_loops::Target { vector_bytes, max_lanes: 64, registers, cache_bytes }
    }

    /// Its target triple.
    pub fn triple(&self) -> &Triple {
        &self.triple
    }

    /// The CPU that the code is tuned for.
    pub fn cpu(&self) -> &str {
        &self.cpu.name
    }

    /// All that its code may use beyond the architecture's baseline, as `is_x86_feature_detected!` spells it.
    pub fn features(&self) -> &'static [&'static str] {
        self.cpu.level.features()
    }

    pub(crate) fn is_x86(&self) -> bool {
        self.cpu.level != Level::Neon
    }

    fn baseline(&self) -> &'static str {
        if self.is_x86() { "x86-64" } else { "generic" }
    }

    /// All that a code generator is told, for hot functions or for the others.
    pub(crate) fn settings(&self, hot: bool) -> Settings {
        Settings {
            triple: self.triple.to_string(),
            cpu: self.baseline(),
            features: self.cpu.level.llvm_features(),
            effort: if hot && !self.is_hasty { OptimizationLevel::Default } else { OptimizationLevel::None },
            relocation: RelocMode::PIC,
            model: CodeModel::Small,
        }
    }

    /// A code generator, for one thread.
    pub(crate) fn generator(&self, hot: bool) -> Result<TargetMachine, Error> {
        register_targets();
        let Settings { triple, cpu, features, effort, relocation, model } = self.settings(hot);
        let triple = TargetTriple::create(&triple);
        Target::from_triple(&triple)?
            .create_target_machine(&triple, cpu, &features, effort, relocation, model)
            .ok_or_else(|| Error::Bug(format!("LLVM has no code generator for {}", self.triple)))
    }

    /// Marks a function as one for this machine.
    pub(crate) fn claim(&self, function: FunctionValue) {
        let context = function.get_type().get_context();
        // Without the two widths, LLVM halves 512-bit vectors on CPUs that it believes prefer 256.
        let width = (8 * self.target().vector_bytes).to_string();
        let features = self.cpu.tuned_features();
        for (key, value) in [
            ("target-cpu", self.baseline()),
            ("target-features", &features),
            ("tune-cpu", &self.cpu.name),
            ("prefer-vector-width", &width),
            ("min-legal-vector-width", &width),
            ("probe-stack", "inline-asm"),
        ] {
            function.add_attribute(AttributeLoc::Function, context.create_string_attribute(key, value));
        }
        // Unwind tables let a profiler or a debugger walk through the function; 2 asks for the asynchronous kind.
        for (name, value) in [("nounwind", 0), ("uwtable", 2)] {
            let attribute = context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value);
            function.add_attribute(AttributeLoc::Function, attribute);
        }
    }
}

pub(crate) fn register_targets() {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        Target::initialize_x86(&InitializationConfig::default());
        Target::initialize_aarch64(&InitializationConfig::default());
    });
}

/// The triple in its full spelling, if it is Linux with glibc on one of the two architectures.
fn supported_triple(text: &str) -> Result<Triple, Error> {
    let architectures = [Architecture::X86_64, Architecture::Aarch64(Aarch64Architecture::Aarch64)];
    let supported = |triple: &Triple| {
        architectures.contains(&triple.architecture)
            && triple.operating_system == OperatingSystem::Linux
            && matches!(triple.environment, Environment::Gnu | Environment::Unknown)
    };
    let full = |triple: Triple| format!("{}-unknown-linux-gnu", triple.architecture).parse().ok();
    text.parse().ok().filter(supported).and_then(full).ok_or_else(|| {
        Error::Machine(format!(
            "cannot compile for the target `{}`; the choices are x86_64-unknown-linux-gnu and aarch64-unknown-linux-gnu",
            text.escape_debug()
        ))
    })
}
