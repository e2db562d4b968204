//! The files by which other tools use a library. All but the depfile find it relative to themselves.

use super::banner::{VERSION, banner};
use crate::output::FileKind;
use crate::toolchain::SYSTEM_LIBRARIES;
use crate::{File, Library, Linkage, Toolchain};
use esmc_plan::Call;
use esmc_source::Diagnostic;
use std::path::{Path, PathBuf};

/// The CMake function `esmc_add_model`.
pub const CMAKE_MODULE: &str = include_str!("../../templates/esmc.cmake");

pub fn pkg_config(library: &Library, toolchain: &Toolchain) -> String {
    let flags = match toolchain.linkage {
        Linkage::Shared => "-Wl,-rpath,${libdir} -lNAME".to_owned(),
        Linkage::Static => format!("-l:libNAME.a -l{}", SYSTEM_LIBRARIES.join(" -l")),
    };
    let template = include_str!("../../templates/package.pc").replace("@VERSION@", VERSION).replace("@FLAGS@", &flags);
    format!("# {}\n{}", banner(), library.name.fill(&template))
}

pub fn cmake_package(library: &Library, toolchain: &Toolchain) -> String {
    let (kind, needs) = match toolchain.linkage {
        Linkage::Shared => ("SHARED", String::new()),
        Linkage::Static => ("STATIC", SYSTEM_LIBRARIES.join(";")),
    };
    let suffix = toolchain.linkage.suffix();
    let template = include_str!("../../templates/package.cmake");
    let template = template.replace("@KIND@", kind).replace("@SUFFIX@", suffix).replace("@NEEDS@", &needs);
    format!("# {}\n{}", banner(), library.name.fill(&template))
}

/// The adapter to CVODE, for a library with a right-hand side of fixed size.
pub fn cvode_header(library: &Library) -> Option<String> {
    if !library.api.has_fixed_state {
        return None;
    }
    let has_jacobian = library.interface.entry(Call::JacobianTerms).is_some();
    let derivatives = if has_jacobian { include_str!("../../templates/cvode_derivatives.h") } else { "" };
    let template = include_str!("../../templates/cvode.h").replace("@DERIVATIVES@", derivatives);
    Some(format!("/* {} */\n{}", banner(), library.name.fill(&template)))
}

/// A Make rule, to be written at the absolute `path`, by which `target` depends on `sources`.
pub fn depfile(path: PathBuf, target: &Path, sources: &[PathBuf]) -> Result<File, Diagnostic> {
    let sources = sources.iter().map(|source| make_word(source)).collect::<Result<Vec<_>, _>>()?;
    let mut text = format!("{}: {}\n", make_word(target)?, sources.join(" \\\n  "));
    // With these, Make does not stop when a document is no longer there.
    text.extend(sources.iter().skip(1).map(|source| format!("{source}:\n")));
    Ok(File { name: path, bytes: text.into_bytes(), kind: FileKind::Data })
}

fn make_word(path: &Path) -> Result<String, Diagnostic> {
    let text = path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || c == '\\'));
    let text = text.ok_or_else(|| Diagnostic::unsupported("depfile", format!("a depfile cannot name {path:?}")))?;
    Ok(text.replace(' ', "\\ ").replace('#', "\\#").replace(':', "\\:").replace('$', "$$"))
}
