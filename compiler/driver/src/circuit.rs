//! A circuit that has been read and checked.

use crate::Error;
use esmc_source::Diagnostic;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A circuit, and where it came from. A clone shares it.
#[derive(Clone)]
pub struct CircuitFile {
    /// The circuit.
    pub graph: Arc<esmc_circuit::Circuit>,
    /// What it was read from, for the digest in a library's manifest.
    pub(crate) bytes: Arc<[u8]>,
    pub(crate) path: Option<PathBuf>,
}

impl CircuitFile {
    /// Decodes the contents of an `.hwc` file, which lies at `path` if it is on disk.
    pub fn decode(bytes: &[u8], path: Option<&Path>) -> Result<CircuitFile, Error> {
        let place = path.map_or(String::new(), |path| format!("{}: ", path.display()));
        let graph =
            esmc_circuit::decode(bytes).map_err(|why| Diagnostic::invalid("circuit", format!("{place}{why}")))?;
        Ok(CircuitFile { graph: graph.into(), bytes: bytes.into(), path: path.map(Path::to_owned) })
    }

    /// The first line of its description, which for a function is its name and its types.
    pub(crate) fn name(&self) -> &str {
        self.graph.description().lines().next().filter(|line| !line.trim().is_empty()).unwrap_or("circuit")
    }
}
