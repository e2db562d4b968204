//! The couplings of a mounted file. A mount takes one component and none of them, so none may act on that component.

use super::Edge;
use crate::compose::{Assembly, Part};
use crate::flatten::Flattener;
use crate::json::{Json, Text};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

impl Flattener<'_, '_> {
    /// Refuses each coupling that would be lost, unless one of the root's `edges` takes its place.
    pub(super) fn check_mounted_couplings(&self, edges: &[Edge]) {
        let assembly = self.assembly;
        let mut restated = FxHashSet::default();
        for edge in edges {
            let names = changed_names(&edge.json).into_iter().map(|name| edge.bound(name).to_string());
            restated.extend(names.map(|name| (edge.kind.to_owned(), name)));
        }
        // The edges of an import stand in its place, and a mounted file's import is known only by what it binds.
        for entry in self.root().list("coupling").iter().filter(|entry| entry.has("bind")) {
            restated.extend(changed_names(entry).iter().map(|name| ("coupling_import".to_owned(), name.to_string())));
        }
        // The first component of each instance is the one that was mounted. The others are its subsystems.
        let mut seen = FxHashSet::from_iter([Assembly::ROOT]);
        for part in assembly.parts.as_slice().iter().filter(|part| seen.insert(part.instance)) {
            self.check_couplings_above(part, &restated);
        }
    }

    /// Looks at the file of a mounted component, and at each file that only passed the mount on.
    fn check_couplings_above(&self, part: &Part, restated: &FxHashSet<(String, String)>) {
        let outer = part.component.parent.map_or(Assembly::ROOT, |parent| self.assembly.parts[parent].instance);
        let depth = self.assembly.outwards(part.instance).count() - self.assembly.outwards(outer).count();
        for instance in self.assembly.outwards(part.instance).take(depth) {
            for entry in instance.document.list("coupling") {
                let kind = entry.string_at("type").unwrap_or_default();
                let is_lost = |name: &Text| match name.strip_prefix(&instance.taken) {
                    Some(rest) if rest.is_empty() || rest.starts_with('.') => {
                        !restated.contains(&(kind.clone(), format!("{}{rest}", part.component.name)))
                    }
                    // A callback has no target, and may change anything.
                    _ => kind == "callback" && !restated.contains(&(kind.clone(), name.to_string())),
                };
                let Some(name) = changed_names(&entry).into_iter().find(is_lost) else { continue };
                let message = format!("a mount leaves the couplings of its file behind, and so this one for `{name}`");
                let finding = Diagnostic::unsupported("mounted_coupling_ignored", message).at(entry.span());
                let advice = format!(
                    "write it in the root document too, where `{}` is `{}`",
                    instance.taken, part.component.name
                );
                self.findings.add(finding.advise(advice));
            }
        }
    }
}

/// The variables and the systems whose equations or values an entry changes, or the name of its callback.
fn changed_names(entry: &Json) -> Vec<Text> {
    let field_of_each = |list: Vec<Json>, key| list.iter().filter_map(|item| item.get(key)).collect::<Vec<_>>();
    let names = match entry.string_at("type").as_deref() {
        Some("variable_map") => entry.get("to").into_iter().collect(),
        Some("couple") => {
            field_of_each(entry.get("connector").map(|all| all.list("equations")).unwrap_or_default(), "to")
        }
        Some("event") => field_of_each([entry.list("affects"), entry.list("affect_neg")].concat(), "lhs"),
        Some("callback") => entry.get("callback_id").into_iter().collect(),
        Some("operator_compose") => entry.list("systems"),
        Some("coupling_import") => entry.map("bind").into_iter().map(|role| role.value).collect(),
        _ => Vec::new(),
    };
    names.iter().filter_map(|name| name.as_text().cloned()).collect()
}
