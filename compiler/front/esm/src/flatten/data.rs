//! Parameters that are fed from data files: what they read, the shapes that they must have, and who sizes them.

use super::Flattener;
use crate::json::Json;
use crate::version::Version;
use esmc_model::{FileBinding, Obstacle, Trigger, VarId, Variable};
use esmc_source::{Diagnostic, Span};

impl Flattener<'_, '_> {
    /// The name of the data source that a field names.
    pub(super) fn data_source(&self, field: &Json) -> Option<String> {
        let name = field.text()?;
        if self.assembly.data_sources.contains_key(&name) {
            return Some(name.to_string());
        }
        let finding = Diagnostic::invalid("data_source_undefined", format!("there is no data source `{name}`"));
        self.findings.misspelt(finding.at(field.span()), &name, self.assembly.data_sources.keys())
    }

    /// What the `from` of an update's rule says.
    pub(super) fn file_binding(&self, rule: &Json, from: &Json) -> Option<FileBinding> {
        let source = rule.get("source").and_then(|name| self.assembly.data_sources.get(name.as_text()?));
        // A source that has records and omits their `start` is still meant to change, and its host may change it.
        let is_static = |source: &Json| {
            let temporal = source.get("temporal");
            temporal.is_none_or(|temporal| !["start", "frequency", "file_period"].iter().any(|key| temporal.has(key)))
        };
        Some(FileBinding {
            variable: from.need("file_variable")?.text()?.to_string(),
            unit_conversion: from.get("unit_conversion").map(|conversion| conversion.canonical()),
            is_static: source.is_some_and(is_static),
        })
    }

    /// A data-fed parameter that replaces another has that one's shape: by its own declaration, or else from now on.
    pub(super) fn shape_data_source(&mut self, from: VarId, to: VarId, map: &Json) -> Option<()> {
        let (source, target) = (&self.model.variables[from], &self.model.variables[to]);
        if sources_of(source).next().is_none() || self.is_scalar(to) || source.shape == target.shape {
            return Some(());
        }
        if source.shape.is_none() {
            self.model.variables[from].shape = target.shape.clone();
            return Some(());
        }
        // Before format 2 a data-fed parameter had to declare a shape, so `[]` may be one number for all cells.
        if self.is_scalar(from) && self.assembly.parts[source.component].json.version() < Version::TEMPLATES_ONLY {
            return Some(());
        }
        let [given, wanted] = [source, target].map(|variable| self.show_shape(variable));
        let message = format!("`{}` is read from files as {given}, and `{}` is {wanted}", source.name, target.name);
        let finding = Diagnostic::invalid("array_shape_mismatch", message).at(map.span());
        self.findings.fail(finding.advise("declare one shape for both, or regrid with a `faq` as the `transform`"))
    }

    fn show_shape(&self, variable: &Variable) -> String {
        let names: Vec<&str> = variable.shape.iter().flatten().map(|&set| &*self.model.sets[set].name).collect();
        format!("[{}]", names.join(", "))
    }

    /// The `extent` of a source names a metaparameter that the number of its rows is to set.
    pub(super) fn check_extents(&mut self) {
        let assembly = self.assembly;
        let declared = || assembly.instances.iter().flat_map(|(_, instance)| instance.metaparameters.keys());
        for (source, json) in &assembly.data_sources {
            let Some(field) = json.get("extent").and_then(|extent| extent.get("metaparameter")) else { continue };
            let Some(name) = field.as_text() else { continue };
            if assembly.defaulted.contains(name) {
                self.await_extent(source, name, field.span());
            } else if !declared().any(|known| known == name) && !self.is_resolved() {
                let message = format!("the `extent` of `{source}` names `{name}`, which is no open metaparameter");
                let finding = Diagnostic::invalid("template_import_unknown_name", message).at(field.span());
                self.findings.misspelt::<(), _>(finding, name, declared());
            }
        }
    }

    /// The default only holds the place of the number of rows, and arrays of that size would not fit the data.
    fn await_extent(&mut self, source: &str, metaparameter: &str, span: Span) {
        let message = format!("the rows of `{source}` decide `{metaparameter}`, and esmc reads no data files");
        let finding = Diagnostic::unsupported("data_extent", message).at(span);
        let finding = finding.advise(format!("count the rows, and pass `-D {metaparameter}=ROWS`"));
        let fed =
            self.model.variables.as_slice().iter().filter(|variable| sources_of(variable).any(|own| own == source));
        let obstacles =
            fed.map(|variable| Obstacle { variable: Some(variable.name.clone()), finding: finding.clone() });
        self.model.obstacles.extend(obstacles);
    }

    /// Whether the document is as a loader writes it out: with its mounts inlined and its metaparameters spent.
    fn is_resolved(&self) -> bool {
        let sets = self.root().map("index_sets");
        let is_number = |size: Json| size.as_text().is_none() && !size.is_object();
        self.assembly.instances.len() == 1
            && !self.root().has("metaparameters")
            && !sets.is_empty()
            && sets.iter().all(|set| set.value.get("size").is_none_or(is_number))
    }
}

/// The names of the data sources that feed a variable.
fn sources_of(variable: &Variable) -> impl Iterator<Item = &String> {
    variable
        .updates
        .iter()
        .filter_map(|update| if let Trigger::Data(source) = &update.trigger { Some(source) } else { None })
}
