//! Coupling libraries: lists of edges between roles, which an import binds to components.

use super::edge::{Edge, Mention};
use crate::compose::Files;
use crate::dialect;
use crate::findings::all;
use crate::flatten::names::Names;
use crate::flatten::resolve::Roles;
use crate::json::{Entry, Json};
use crate::schema::CouplingType;
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

/// The edges that a `coupling_import` stands for.
pub fn import(json: &Json, names: &Names, files: &mut Files) -> Option<Vec<Edge>> {
    let reference = json.need("ref")?;
    let library = files.follow(&reference, "coupling_import_unresolved")?;
    let message = "this file declares no `coupling_roles`";
    reference.check(library.has("coupling_roles"), "coupling_import_not_library", message)?;
    edges(&library, Some(bind_roles(json, &library, names)?))
}

/// An import must bind every role of its library, and nothing else, to a component.
fn bind_roles(import: &Json, library: &Json, names: &Names) -> Option<Roles> {
    let declared = library.map("coupling_roles");
    let bound = import.map("bind");
    let bindings = all(bound.iter().map(|Entry { name, span, value }| {
        if !declared.iter().any(|role| role.name == *name) {
            let message = format!("the library has no role `{name}`");
            let finding = Diagnostic::invalid("coupling_import_unknown_role", message).at(*span);
            return names.findings().misspelt(finding, name, declared.iter().map(|role| &role.name));
        }
        let component = value.text()?;
        names.require_component(&component, value.span(), "coupling_import_bind_not_a_component")?;
        Some((name.clone(), component))
    }));
    all(declared.iter().map(|role| {
        let is_bound = bound.iter().any(|entry| entry.name == role.name);
        import.check(is_bound, "coupling_import_role_unbound", &format!("the role `{}` is not bound", role.name))
    }))?;
    Some(Roles::new(bindings?.into_iter().collect()))
}

/// The edges of a library, checked. Without `roles`, the library is the root document.
pub fn edges(library: &Json, roles: Option<Roles>) -> Option<Vec<Edge>> {
    let listed = library.need("coupling")?.some_items();
    let edges = all(listed.iter().map(|json| {
        let edge = Edge::read(json.clone(), roles.clone())?;
        let is_import = edge.coupling == CouplingType::Import;
        json.check(!is_import, "coupling_library_nested_import", "a library cannot import another")?;
        let is_plain = edge.coupling != CouplingType::Callback && dialect::imports(json).is_none();
        json.check(
            is_plain,
            "coupling_library_illegal_payload",
            "a library cannot hold a callback or import templates",
        )?;
        Some(edge)
    }))?;
    check_roles(library, &edges)?;
    Some(edges)
}

/// A library must speak of its roles, all of them and nothing else.
fn check_roles(library: &Json, edges: &[Edge]) -> Option<()> {
    let findings = library.findings();
    let roles = library.map("coupling_roles");
    library.check(!roles.is_empty(), "schema", "a coupling library needs a role")?;

    let declared: FxHashSet<&str> = roles.iter().map(|role| &*role.name).collect();
    let mentions: Vec<Mention> = edges.iter().flat_map(Edge::mentions).collect();
    let strays = mentions.iter().filter(|mention| !declared.contains(mention.head()));
    all(strays.map(|stray| findings.misspelt::<()>(stray.lacks_role(), stray.head(), &declared)))?;

    let used: FxHashSet<&str> = mentions.iter().map(Mention::head).collect();
    let unused = roles.iter().filter(|role| !used.contains(&*role.name));
    findings.refuse_all(unused.map(|Entry { name, span, .. }| {
        Diagnostic::invalid("coupling_role_unused", format!("no coupling mentions the role `{name}`")).at(*span)
    }))
}
