//! Gathers the data sources of all documents under one set of names, which is how a host is told of them.

use super::{Assembly, InstanceId};
use crate::json::{Json, Text};
use esmc_source::Diagnostic;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

impl Assembly {
    /// A document's own source wins over those of what it mounts. Any other two of one name must be the same.
    pub(super) fn merge_data_sources(&mut self) {
        let mut merged: BTreeMap<Text, (Json, InstanceId)> = BTreeMap::new();
        for (id, instance) in self.instances.iter() {
            for entry in instance.document.map("data_sources") {
                let declares = |document: &Json| document.get("data_sources").is_some_and(|all| all.has(&entry.name));
                if self.outwards(id).skip(1).any(|outer| declares(&outer.document)) {
                    continue;
                }
                let (first, owner) = merged.entry(entry.name.clone()).or_insert((entry.value.clone(), id));
                if *owner != id && self.identity(first, *owner) != self.identity(&entry.value, id) {
                    let message = format!("two mounts bring different data sources that are both `{}`", entry.name);
                    let mounts = [id, *owner].into_iter().filter_map(|side| self.instances[side].mount.as_ref());
                    let finding = Diagnostic::invalid("data_source_merge_conflict", message);
                    let finding = mounts.fold(finding, |finding, mount| finding.at(mount.span()));
                    entry
                        .value
                        .findings()
                        .add(finding.advise("rename one, or declare the source where both are mounted"));
                }
            }
        }
        self.data_sources = merged.into_iter().map(|(name, (source, _))| (name, source)).collect();
    }

    /// All that a source says, with its locations as seen from outside its file.
    fn identity(&self, source: &Json, instance: InstanceId) -> Vec<String> {
        let mut fields = source.entries();
        fields.retain(|field| &*field.name != "source");
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        let fields = fields.iter().map(|field| format!("{}={}", field.name, field.value.canonical()));
        let templates = source
            .get("source")
            .into_iter()
            .flat_map(|place| place.get("url_template").into_iter().chain(place.list("mirrors")));
        fields.chain(templates.filter_map(|template| self.location(&template, instance))).collect()
    }

    /// A `url_template` after the substitutions of the mounts above it, and made absolute if it is a path.
    fn location(&self, template: &Json, instance: InstanceId) -> Option<String> {
        let mut text = template.as_text()?.to_string();
        let mut folder = template.folder();
        for mount in self.outwards(instance).filter_map(|instance| instance.mount.as_ref()) {
            for substitution in mount.map("url_substitutions") {
                let placeholder = format!("{{{}}}", substitution.name);
                // Whoever writes the start of a path decides what it is relative to.
                if text.starts_with(&placeholder) {
                    folder = mount.folder();
                }
                text = text.replace(&placeholder, substitution.value.as_text()?);
            }
        }
        if text.contains("://") || text.starts_with('{') {
            return Some(text);
        }
        let path = std::path::absolute(folder?.join(text)).ok()?;
        Some(without_dots(&path).display().to_string())
    }
}

/// The format resolves `..` by the text alone, since the files of a template need not exist.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
