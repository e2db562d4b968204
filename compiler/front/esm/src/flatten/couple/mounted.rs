//! The couplings of a mounted file. A mount takes one component and none of them, so none may act on that component.

use super::edge::Edge;
use crate::compose::{Assembly, Instance, Part};
use crate::json::{Json, Text};
use crate::schema::CouplingType;
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

/// That a coupling of some type changes the variable or the system of some name.
#[derive(PartialEq, Eq, Hash)]
struct Change {
    coupling: CouplingType,
    name: Text,
}

/// Refuses each coupling that would be lost, unless one of the root's `edges` takes its place.
pub fn check(assembly: &Assembly, edges: &[Edge]) {
    let mut restated = FxHashSet::default();
    for edge in edges {
        restated
            .extend(changes(&edge.json).into_iter().map(|change| Change { name: edge.bound(change.name), ..change }));
    }
    // The edges of an import stand in its place, and a mounted file's import is known only by what it binds.
    for entry in assembly.root().list("coupling").iter().filter(|entry| entry.has("bind")) {
        restated.extend(changes(entry));
    }
    // The first component of each instance is the one that was mounted. The others are its subsystems.
    let mut seen = FxHashSet::from_iter([Assembly::ROOT]);
    for part in assembly.parts.as_slice().iter().filter(|part| seen.insert(part.instance)) {
        for instance in files_of(part, assembly) {
            check_file(instance, &part.component.name, &restated);
        }
    }
}

/// The file of a mounted component, and each file that only passed the mount on.
fn files_of<'a>(part: &Part, assembly: &'a Assembly) -> impl Iterator<Item = &'a Instance> {
    let outer = part.component.parent.map_or(Assembly::ROOT, |parent| assembly.parts[parent].instance);
    let depth = assembly.outwards(part.instance).count() - assembly.outwards(outer).count();
    assembly.outwards(part.instance).take(depth)
}

/// Looks at the couplings of a file whose component is `mounted` in the root document.
fn check_file(instance: &Instance, mounted: &str, restated: &FxHashSet<Change>) {
    let is_lost = |change: &Change| match change.name.strip_prefix(&instance.taken) {
        Some(rest) if rest.is_empty() || rest.starts_with('.') => {
            !restated.contains(&Change { coupling: change.coupling, name: format!("{mounted}{rest}").into() })
        }
        // A callback has no target, and may change anything.
        _ => change.coupling == CouplingType::Callback && !restated.contains(change),
    };
    for entry in instance.document.list("coupling") {
        let Some(Change { name, .. }) = changes(&entry).into_iter().find(is_lost) else { continue };
        let message = format!("a mount leaves the couplings of its file behind, and so this one for `{name}`");
        let advice = format!("write it in the root document too, where `{}` is `{mounted}`", instance.taken);
        entry
            .findings()
            .add(Diagnostic::unsupported("mounted_coupling_ignored", message).at(entry.span()).advise(advice));
    }
}

/// The variables and the systems whose equations or values an entry changes, or the name of its callback.
fn changes(entry: &Json) -> Vec<Change> {
    let Some(coupling) = CouplingType::of(entry) else { return Vec::new() };
    let field_of_each = |list: Vec<Json>, key| list.iter().filter_map(|item| item.get(key)).collect();
    let fields: Vec<Json> = match coupling {
        CouplingType::OperatorCompose => entry.list("systems"),
        CouplingType::Couple => {
            field_of_each(entry.get("connector").map(|connector| connector.list("equations")).unwrap_or_default(), "to")
        }
        CouplingType::VariableMap => entry.get("to").into_iter().collect(),
        CouplingType::Event => field_of_each([entry.list("affects"), entry.list("affect_neg")].concat(), "lhs"),
        CouplingType::Callback => entry.get("callback_id").into_iter().collect(),
        CouplingType::Import => entry.map("bind").into_iter().map(|role| role.value).collect(),
    };
    fields.iter().filter_map(|field| Some(Change { coupling, name: field.as_text()?.clone() })).collect()
}
