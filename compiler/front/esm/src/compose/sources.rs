//! Gathers the data sources of all documents under one set of names, which is how a host is told of them.

use super::assembly::{Assembly, InstanceId, SharedSource};
use crate::json::{Entry, Json, Text};
use crate::schema::DATA_LAYOUTS;
use esmc_model::{DataLayout, DataSource, DataSourceId, RowFilter, Table};
use esmc_source::Diagnostic;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

/// A document's own source wins over those of what it mounts. Any other two of one name must be the same.
pub fn merge(assembly: &Assembly) -> Table<DataSourceId, SharedSource> {
    let mut merged: BTreeMap<Text, SharedSource> = BTreeMap::new();
    for (owner, instance) in assembly.instances.iter() {
        for Entry { name, span, value: json } in instance.document.map("data_sources") {
            let declares = |document: &Json| document.get("data_sources").is_some_and(|sources| sources.has(&name));
            if assembly.outwards(owner).skip(1).any(|outer| declares(&outer.document)) {
                continue;
            }
            let new = SharedSource { name: name.clone(), json, span, owner };
            match merged.get(&name) {
                Some(first) => check_same(first, &new, assembly),
                None => _ = merged.insert(name, new),
            }
        }
    }
    merged.into_values().collect()
}

fn check_same(first: &SharedSource, new: &SharedSource, assembly: &Assembly) {
    if other_fields(first) == other_fields(new) && locations(first, assembly) == locations(new, assembly) {
        return;
    }
    let message = format!("two mounts bring different data sources that are both `{}`", new.name);
    let mounts = [new, first].into_iter().filter_map(|source| assembly.instances[source.owner].mount.as_ref());
    let finding = Diagnostic::invalid("data_source_merge_conflict", message);
    let finding = mounts.fold(finding, |finding, mount| finding.at(mount.json.span()));
    assembly.findings().add(finding.advise("rename one, or declare the source where both are mounted"));
}

/// All that a source says but where it is.
fn other_fields(source: &SharedSource) -> BTreeMap<Text, String> {
    let fields = source.json.entries().into_iter().filter(|field| &*field.name != "source");
    fields.map(|field| (field.name, field.value.canonical())).collect()
}

/// The sources as the model describes them, but for what chooses their rows.
pub fn describe_data_sources(assembly: &Assembly) -> Table<DataSourceId, DataSource> {
    assembly.data_sources.as_slice().iter().map(|source| describe(source, assembly)).collect()
}

fn describe(source: &SharedSource, assembly: &Assembly) -> DataSource {
    let json = &source.json;
    DataSource {
        name: source.name.to_string(),
        layout: json.get("kind").and_then(|kind| kind.choice(&DATA_LAYOUTS)).unwrap_or(DataLayout::Grid),
        locations: locations(source, assembly),
        format: json.get("metadata").and_then(|metadata| metadata.unchecked_string("esio_format")),
        timing: source.timing(),
        extent: json.get("extent").and_then(|extent| extent.unchecked_string("metaparameter")),
        reader_options: json.get("reader_options").map(|options| options.canonical()),
        lacks_extent: false,
        select: None,
        filter: RowFilter::default(),
        span: source.span,
    }
}

/// The `url_template` of a source and then its mirrors, as seen from outside its file.
fn locations(source: &SharedSource, assembly: &Assembly) -> Vec<String> {
    let Some(place) = source.json.get("source") else { return Vec::new() };
    let mirrors = place.get("mirrors").filter(Json::is_array).map(|mirrors| mirrors.items()).unwrap_or_default();
    let templates = place.get("url_template").into_iter().chain(mirrors);
    templates.filter_map(|template| location(&template, source.owner, assembly)).collect()
}

/// A template after the substitutions of the mounts above it, and made absolute if it is a path.
fn location(template: &Json, instance: InstanceId, assembly: &Assembly) -> Option<String> {
    let mut text = template.as_text()?.to_string();
    let mut folder = template.folder();
    for mount in assembly.outwards(instance).filter_map(|instance| instance.mount.as_ref()) {
        let Some(substitutions) = mount.json.get("url_substitutions").filter(Json::is_object) else { continue };
        for Entry { name, value, .. } in substitutions.sorted_entries() {
            let placeholder = format!("{{{name}}}");
            // Whoever writes the start of a path decides what it is relative to.
            if text.starts_with(&placeholder) {
                folder = mount.json.folder();
            }
            text = text.replace(&placeholder, value.as_text()?);
        }
    }
    // A `file` URL cannot be relative, but documents are written as if it could.
    if let Some(relative) =
        text.strip_prefix("file://").filter(|rest| !rest.starts_with(['/', '{']) && !rest.starts_with("localhost/"))
    {
        text = relative.to_owned();
    }
    if text.contains("://") || text.starts_with('{') {
        return Some(text);
    }
    let path = std::path::absolute(folder?.join(text)).ok()?;
    Some(without_dots(&path).display().to_string())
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
