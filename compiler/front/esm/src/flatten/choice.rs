//! The part of a document that the caller asks for.

use super::names::{Names, local_name};
use crate::options::Options;
use esmc_model::{ComponentId, Table};
use esmc_source::Diagnostic;

/// A message lists no more components than this.
const MOST_LISTED: usize = 12;

pub struct Choice {
    /// The component to keep with all that it needs. Without one, everything is kept.
    pub model: Option<ComponentId>,
    /// Whether each component's terms stay in the tendencies.
    pub keeps_terms: Table<ComponentId, bool>,
}

impl Choice {
    pub fn read(options: &Options, names: &Names) -> Choice {
        let assembly = names.assembly;
        let only: Vec<ComponentId> = options.only.iter().filter_map(|name| split_part(name, names)).collect();
        let keeps = |component| only.is_empty() || only.iter().any(|&part| assembly.is_within(component, part));
        Choice {
            model: options.model.as_ref().and_then(|name| model(name, names)),
            keeps_terms: assembly.parts.ids().map(keeps).collect(),
        }
    }
}

/// The component that an option names, in full or by the end of its name. Otherwise, all that it could mean.
fn find(name: &str, names: &Names) -> Result<ComponentId, Vec<ComponentId>> {
    if let Some(component) = names.component(name) {
        return Ok(component);
    }
    let matching = names.components_ending_with(name);
    if let [component] = matching[..] { Ok(component) } else { Err(matching) }
}

fn not_found(name: &str, matching: &[ComponentId]) -> Diagnostic {
    let count = if matching.is_empty() { "no" } else { "more than one" };
    Diagnostic::invalid("undefined_system", format!("the document has {count} component `{name}`"))
}

/// A component of [`Options::only`].
fn split_part(name: &str, names: &Names) -> Option<ComponentId> {
    let known = names.assembly.parts.ids().map(|component| names.assembly.name(component));
    find(name, names).map_or_else(|matching| names.findings().misspelt(not_found(name, &matching), name, known), Some)
}

/// The component of [`Options::model`].
fn model(name: &str, names: &Names) -> Option<ComponentId> {
    let assembly = names.assembly;
    let matching = match find(name, names) {
        Ok(component) => return Some(component),
        Err(matching) => matching,
    };
    let finding = not_found(name, &matching);
    if !matching.is_empty() {
        return names.findings().fail(finding.advise(format!("give its full name: {}", list(&matching, names))));
    }
    let top_level: Vec<ComponentId> = assembly.parts.ids().filter(|&id| assembly.top(id) == id).collect();
    let note = match top_level[..] {
        [] => "it has no models or reaction systems".to_owned(),
        _ => format!("at its top level it has {}", list(&top_level, names)),
    };
    let full = assembly.parts.ids().map(|component| assembly.name(component));
    names.findings().misspelt(finding.note(note), name, full.flat_map(|full| [full, local_name(full)]))
}

fn list(components: &[ComponentId], names: &Names) -> String {
    let shown: Vec<&str> = components.iter().take(MOST_LISTED).map(|&id| names.assembly.name(id)).collect();
    match components.len() - shown.len() {
        0 => format!("`{}`", shown.join("`, `")),
        more => format!("`{}` and {more} more", shown.join("`, `")),
    }
}
