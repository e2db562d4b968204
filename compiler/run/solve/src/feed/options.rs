//! What a caller may say about a document's data.

use esmc_data::read::{Arrays, Downloads, Progress};
use esmc_model::Model;
use esmc_source::Diagnostic;
use std::sync::Arc;

/// Where data come from. By default they are the files that the document names, on this machine or in the cache of
/// downloads. Start from `default()` and set fields.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct DataOptions {
    /// What to read in place of some sources' own files, by the source's name. The last entry for a name counts.
    pub sources: Vec<(String, Data)>,
    /// Whether remote files may be downloaded into the cache.
    pub download: bool,
    /// Whether parameters keep their defaults, and no source is read but those in `sources`.
    pub defaults: bool,
    /// Hears of downloads as they go on.
    pub progress: Option<Progress>,
}

/// What stands for the files of a source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Data {
    /// A path or a URL, which may have `{date:FORMAT}` and `{var}`. A path is relative to the working directory.
    Location(String),
    /// Arrays in memory, which hold all records.
    Arrays(Arc<Arrays>),
}

impl DataOptions {
    /// These options on top of earlier ones.
    #[must_use]
    pub fn over(&self, earlier: &DataOptions) -> DataOptions {
        DataOptions {
            sources: [&earlier.sources[..], &self.sources].concat(),
            download: self.download || earlier.download,
            defaults: self.defaults || earlier.defaults,
            progress: self.progress.clone().or_else(|| earlier.progress.clone()),
        }
    }

    pub(super) fn given(&self, source: &str) -> Option<&Data> {
        self.sources.iter().rfind(|(name, _)| name == source).map(|(_, data)| data)
    }

    pub(super) fn reads(&self, source: &str) -> bool {
        !self.defaults || self.given(source).is_some()
    }

    pub(super) fn downloads(&self) -> Downloads {
        Downloads { is_allowed: self.download, progress: self.progress.clone() }
    }

    /// Refuses a name that is no source of the model.
    pub(crate) fn check(&self, model: &Model) -> Result<(), Diagnostic> {
        let known: Vec<&str> = model.data_sources.as_slice().iter().map(|source| &*source.name).collect();
        let Some((name, _)) = self.sources.iter().find(|(name, _)| !known.contains(&name.as_str())) else {
            return Ok(());
        };
        let listed = if known.is_empty() { "none".to_owned() } else { format!("`{}`", known.join("`, `")) };
        let finding = Diagnostic::invalid("data_source_undefined", format!("there is no data source `{name}`"));
        Err(finding.note(format!("the document has {listed}")).suggest(name, known))
    }
}

impl std::fmt::Debug for DataOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("DataOptions");
        fields.field("sources", &self.sources).field("download", &self.download).field("defaults", &self.defaults);
        fields.finish_non_exhaustive()
    }
}
