//! Gives the metaparameters of one document their values, and closes the sizes of its index sets with them.

use super::assembly::{Assembly, InstanceId, SharedSet};
use super::declarations::{Declarations, Declared};
use super::sets::SetDefinition;
use crate::findings::all;
use crate::json::{Entry, Text};
use crate::limits::MAX_EXTENT;
use crate::options::Options;
use crate::term::{TermId, Terms};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// Gives each open metaparameter of an instance its value: the mount's, or else the caller's, or else its default.
/// The values are also returned as terms.
pub fn close(
    shared: &Declarations,
    instance: InstanceId,
    options: &Options,
    assembly: &mut Assembly,
    terms: &mut Terms,
) -> Option<FxHashMap<Text, TermId>> {
    let findings = assembly.findings().clone();
    let mut bound = mount_bindings(instance, assembly, terms)?;
    let values = all(shared.metaparameters.iter().map(|&Declared { ref name, span, value: default }| {
        if let Some(set) = shared.sets.iter().find(|set| set.name == *name) {
            let message = format!("`{name}` is both a metaparameter and an index set");
            return findings.fail(Diagnostic::invalid("metaparameter_name_conflict", message).at(span).at(set.span));
        }
        let by_caller = options.metaparameters.iter().rfind(|(given, _)| **given == **name).map(|(_, value)| *value);
        let given = bound.remove(name).or(by_caller);
        if given.is_none() && default.is_some() {
            assembly.defaulted.insert(name.clone());
        }
        let Some(value) = given.or(default).or_else(|| assembly.metaparameter(instance, name)) else {
            let finding = Diagnostic::invalid("metaparameter_unbound", format!("`{name}` has no value")).at(span);
            return findings.fail(finding.advise(format!("give it a `default`, or pass `-D {name}=VALUE`")));
        };
        Some((name.clone(), value))
    }))?;
    assembly.instances[instance].metaparameters = values.iter().cloned().collect();
    assembly.instances[instance].forwarded = bound;
    Some(values.into_iter().map(|(name, value)| (name, terms.number(value as f64, Span::NONE))).collect())
}

/// What the mount of an instance binds. Its own bindings win over those that reach it from above.
fn mount_bindings(instance: InstanceId, assembly: &Assembly, terms: &mut Terms) -> Option<FxHashMap<Text, i64>> {
    let Some(mount) = &assembly.instances[instance].mount else { return Some(FxHashMap::default()) };
    let own = all(mount.json.map("bindings").into_iter().map(|Entry { name, value, .. }| {
        let term = terms.read(&value)?;
        Some((name, terms.fold(term, value.span(), &|name| assembly.metaparameter(mount.parent, name))?))
    }))?;
    let mut bound = assembly.instances[mount.parent].forwarded.clone();
    bound.extend(own);
    Some(bound)
}

/// The metaparameters of an instance and of those added after it, which are the ones that it mounts.
fn open_from(instance: InstanceId, assembly: &Assembly) -> impl Iterator<Item = &Text> {
    assembly.instances.as_slice()[instance.index()..].iter().flat_map(|instance| instance.metaparameters.keys())
}

/// Each binding of a mount must name a metaparameter of the mounted document, or of one that it mounts in turn.
pub fn check_mount_bindings(instance: InstanceId, assembly: &Assembly) -> Option<()> {
    let Some(mount) = &assembly.instances[instance].mount else { return Some(()) };
    all(mount.json.map("bindings").into_iter().map(|Entry { name, span, .. }| {
        if open_from(instance, assembly).any(|open| *open == name) {
            return Some(());
        }
        let message = format!("the mounted file has no open metaparameter `{name}`");
        let finding = Diagnostic::invalid("template_import_unknown_name", message).at(span);
        assembly.findings().misspelt(finding, &name, open_from(instance, assembly))
    }))?;
    Some(())
}

/// The same holds for the values that the caller gives.
pub fn check_caller_bindings(options: &Options, assembly: &Assembly) {
    for (name, _) in &options.metaparameters {
        if !open_from(Assembly::ROOT, assembly).any(|open| **open == **name) {
            let message = format!("the document has no open metaparameter `{name}`");
            let finding = Diagnostic::invalid("template_import_unknown_name", message);
            assembly.findings().add_misspelt(finding, name, open_from(Assembly::ROOT, assembly));
        }
    }
}

/// Adds an index set to the assembly, where any other of its final name must equal it.
pub fn share_set(
    set: &Declared<SetDefinition>,
    instance: InstanceId,
    assembly: &mut Assembly,
    terms: &mut Terms,
) -> Option<()> {
    let name = assembly.final_name(instance, &set.name);
    let mut definition = set.value.clone();
    match &mut definition {
        SetDefinition::Interval { size, is_record_axis } => {
            let cells = terms.fold(*size, Span::NONE, &|name| assembly.metaparameter(instance, name))?;
            if let Some(finding) = size_fault(&name, cells, *is_record_axis) {
                return assembly.findings().fail(finding.at(set.span));
            }
            *size = terms.number(cells as f64, set.span);
        }
        SetDefinition::Ragged { parents, .. } => {
            parents.iter_mut().for_each(|parent| *parent = assembly.final_name(instance, parent));
        }
        SetDefinition::Categorical(_) | SetDefinition::Derived { .. } => {}
    }
    let new = SharedSet { definition, span: set.span, owner: instance };
    match assembly.sets.get(&name) {
        None => _ = assembly.sets.insert(name, new),
        Some(first) if first.definition == new.definition => {}
        Some(first) => return assembly.findings().fail(set_conflict(&name, first, &new, terms)),
    }
    Some(())
}

fn size_fault(name: &str, cells: i64, is_record_axis: bool) -> Option<Diagnostic> {
    let out_of_range = || format!("the size of `{name}` is {cells}, and must be from 0 to {MAX_EXTENT}");
    if cells < 0 {
        return Some(Diagnostic::invalid("schema", out_of_range()));
    }
    if cells > MAX_EXTENT {
        return Some(Diagnostic::unsupported("limit_exceeded", out_of_range()));
    }
    (is_record_axis && cells != 2).then(|| Diagnostic::invalid("record_axis_invalid", "a record axis has size 2"))
}

fn set_conflict(name: &str, first: &SharedSet, new: &SharedSet, terms: &Terms) -> Diagnostic {
    let message = format!("the index set `{name}` is declared in two different ways");
    let finding = if first.owner == new.owner {
        Diagnostic::invalid("template_import_index_set_conflict", message)
            .advise("if they are different axes, give the import a `prefix` or a `rename`")
    } else {
        Diagnostic::invalid("subsystem_index_set_conflict", message)
            .advise("if they are different axes, give the mount an `index_set_rename`")
    };
    finding.label(new.span, new.definition.describe(terms)).label(first.span, first.definition.describe(terms))
}
