//! The CPUs that can be named, and the instructions that code for each may use.
//!
//! LLVM's C interface neither lists its CPUs nor says what a name implies, and it ends the process for some names.
//! So code is generated for the baseline plus the features of one [`Level`], and the name only tunes it.

use crate::{Error, caches};
use inkwell::targets::TargetMachine;
use std::sync::LazyLock;
use target_lexicon::{Architecture, HOST};

/// What code is generated for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cpu {
    pub name: String,
    pub level: Level,
    /// The bytes of its second level of cache, if they are known.
    pub cache_bytes: Option<i64>,
}

/// A set of instructions. Each level of x86-64 includes the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Sse2,
    Sse4,
    Avx,
    Avx2,
    Avx512,
    Neon,
}

/// As Rust's `is_x86_feature_detected!` spells them, by level.
const X86_FEATURES: [&str; 16] = [
    "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx", "avx2", "fma", "f16c", "bmi1", "bmi2", "avx512f", "avx512cd",
    "avx512bw", "avx512dq", "avx512vl",
];

const NAMES: [(Level, &str); 6] = [
    (Level::Sse2, "x86-64 core2 k8 amdfam10"),
    (Level::Sse4, "x86-64-v2 nehalem westmere silvermont goldmont tremont"),
    (Level::Avx, "sandybridge ivybridge bdver1 bdver2 bdver3 btver2"),
    (
        Level::Avx2,
        "x86-64-v3 haswell broadwell skylake knl alderlake raptorlake meteorlake arrowlake lunarlake pantherlake \
         sierraforest clearwaterforest bdver4 znver1 znver2 znver3",
    ),
    (
        Level::Avx512,
        "x86-64-v4 skylake-avx512 cascadelake cooperlake icelake-client icelake-server tigerlake rocketlake \
         sapphirerapids emeraldrapids graniterapids diamondrapids znver4 znver5",
    ),
    (
        Level::Neon,
        "generic neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 grace a64fx ampere1 \
         thunderx2t99 tsv110 cortex-a53 cortex-a55 cortex-a57 cortex-a72 cortex-a76 cortex-a78 apple-m1 apple-m2 \
         apple-m3 apple-m4",
    ),
];

/// Their microcode makes a gather slower than a load for each lane, which LLVM's tuning for them does not know.
const SLOW_GATHERS: [&str; 8] = [
    "skylake",
    "skylake-avx512",
    "cascadelake",
    "cooperlake",
    "icelake-client",
    "icelake-server",
    "tigerlake",
    "rocketlake",
];

impl Cpu {
    /// The features of its level, and what LLVM should prefer among them.
    pub fn tuned_features(&self) -> String {
        let preferences = if SLOW_GATHERS.contains(&self.name.as_str()) { ",+prefer-no-gather" } else { "" };
        self.level.llvm_features() + preferences
    }

    /// The one that this process runs on.
    pub fn host() -> Cpu {
        // In a virtual machine, each question to the CPU goes through the hypervisor.
        static HOST_CPU: LazyLock<Cpu> = LazyLock::new(Cpu::detect);
        HOST_CPU.clone()
    }

    fn detect() -> Cpu {
        let level = match HOST.architecture {
            Architecture::X86_64 => Level::within(&TargetMachine::get_host_cpu_features().to_string_lossy()),
            _ => Level::Neon,
        };
        Cpu {
            name: TargetMachine::get_host_cpu_name().to_string_lossy().into_owned(),
            level,
            cache_bytes: caches::of_host(),
        }
    }

    /// The CPU with this name, or without a name the architecture's baseline.
    pub fn named(architecture: Architecture, name: Option<&str>) -> Result<Cpu, Error> {
        known(architecture).find(|cpu| name.is_none_or(|name| name == cpu.name)).ok_or_else(|| {
            let choices = known(architecture).map(|cpu| cpu.name).collect::<Vec<_>>().join(", ");
            let name = name.unwrap_or_default().escape_debug();
            Error::Machine(format!("`{name}` is not a known {architecture} CPU; the choices are {choices}"))
        })
    }
}

/// The CPUs of one architecture, its baseline first.
fn known(architecture: Architecture) -> impl Iterator<Item = Cpu> {
    let is_x86 = architecture == Architecture::X86_64;
    let levels = NAMES.into_iter().filter(move |&(level, _)| is_x86 != (level == Level::Neon));
    levels.flat_map(|(level, names)| {
        names.split(' ').map(move |name| Cpu { name: name.to_owned(), level, cache_bytes: None })
    })
}

impl Level {
    /// The highest level of x86-64 within a list such as `+sse3,-avx`.
    fn within(features: &str) -> Level {
        let has = |name: &&str| features.split(',').any(|flag| flag.strip_prefix('+') == Some(llvm_spelling(name)));
        let levels = [Level::Avx512, Level::Avx2, Level::Avx, Level::Sse4];
        levels.into_iter().find(|level| level.features().iter().all(has)).unwrap_or(Level::Sse2)
    }

    pub(crate) fn features(self) -> &'static [&'static str] {
        let count = match self {
            Level::Sse2 | Level::Neon => 0,
            Level::Sse4 => 5,
            Level::Avx => 6,
            Level::Avx2 => 11,
            Level::Avx512 => 16,
        };
        &X86_FEATURES[..count]
    }

    pub(crate) fn llvm_features(self) -> String {
        if self == Level::Neon {
            return "+neon".to_owned();
        }
        self.features().iter().map(|name| format!("+{}", llvm_spelling(name))).collect::<Vec<_>>().join(",")
    }
}

fn llvm_spelling(feature: &str) -> &str {
    if feature == "bmi1" { "bmi" } else { feature }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_feature_lowers_the_level() {
        let all = Level::Avx512.llvm_features();
        assert_eq!(Level::within(&all), Level::Avx512);
        assert_eq!(Level::within(&all.replace("+avx512dq", "-avx512dq")), Level::Avx2);
        assert_eq!(Level::within(&all.replace("+fma", "-fma")), Level::Avx);
        assert_eq!(Level::within(""), Level::Sse2);
    }
}
