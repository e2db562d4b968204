//! Checks that a coupling library speaks of its roles, all of them and nothing else.

use crate::findings::all;
use crate::json::{Entry, Json, Text};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashSet;

/// The fields of an edge, an event or an expression that lead to the name of a variable.
#[rustfmt::skip]
const REFERRING: [&str; 20] = [
    "from", "to", "var", "transform", "connector", "equations", "expression", "conditions", "trigger", "affects",
    "affect_neg", "lhs", "rhs", "args", "expr", "filter", "key", "values", "lower", "upper",
];

/// The same, for those whose keys the author chooses.
const REFERRING_MAPS: [&str; 3] = ["translate", "bindings", "axes"];

pub fn check(library: &Json, edges: &[Json]) -> Option<()> {
    let (roles, findings) = (library.map("coupling_roles"), library.findings());
    library.check(!roles.is_empty(), "schema", "a coupling library needs a role")?;
    let (declared, mut used): (FxHashSet<&str>, FxHashSet<&str>) =
        (roles.iter().map(|role| &*role.name).collect(), FxHashSet::default());
    let names: Vec<_> = edges.iter().flat_map(scoped_names).collect();
    all(names.iter().map(|(name, span)| {
        let role = name.split('.').next()?;
        used.insert(role);
        declared.contains(role).then_some(()).or_else(|| {
            let finding =
                Diagnostic::invalid("coupling_edge_unknown_role", format!("`{name}` does not start with a role"));
            findings.misspelt(finding.at(*span), role, roles.iter().map(|role| &role.name))
        })
    }))?;
    all(roles.iter().filter(|role| !used.contains(&*role.name)).map(|Entry { name, span, .. }| {
        let finding = Diagnostic::invalid("coupling_role_unused", format!("no coupling mentions the role `{name}`"));
        findings.fail::<()>(finding.at(*span))
    }))
    .map(drop)
}

/// The systems of an edge, and its references that name a system before a dot.
pub fn scoped_names(edge: &Json) -> Vec<(Text, Span)> {
    let mut names: Vec<_> = edge.map("translate").into_iter().map(|entry| (entry.name, entry.span)).collect();
    let mut pending = vec![edge.clone()];
    while let Some(json) = pending.pop() {
        if json.is_object() {
            pending.extend(REFERRING.iter().filter_map(|key| json.get(key)));
            pending.extend(REFERRING_MAPS.iter().flat_map(|key| json.map(key)).map(|entry| entry.value));
        } else if json.is_array() {
            pending.extend(json.items());
        } else {
            names.extend(json.as_text().map(|name| (name.clone(), json.span())));
        }
    }
    names.retain(|(name, _)| name.contains('.'));
    names.extend(edge.list("systems").iter().filter_map(|system| Some((system.as_text()?.clone(), system.span()))));
    names
}
