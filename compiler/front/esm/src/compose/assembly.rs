//! A tree of components from all the files of a model, before their contents are read.

use super::renaming::Renames;
use super::rules::Rules;
use super::sets::SetDefinition;
use crate::findings::Findings;
use crate::json::{Json, Text};
use crate::version::Version;
use esmc_model::{Component, ComponentId, DataSourceId, Precision, Table, Timing, index_type};
use esmc_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

index_type! {
    /// An instance of an [`Assembly`].
    InstanceId;
}

#[derive(Default)]
pub struct Assembly {
    /// The root document comes first.
    pub instances: Table<InstanceId, Instance>,
    pub parts: Table<ComponentId, Part>,
    /// The index sets of all documents, under their final names.
    pub sets: BTreeMap<Text, SharedSet>,
    /// The data sources of all documents, which share one name space, in the order of their names.
    pub data_sources: Table<DataSourceId, SharedSource>,
    /// The metaparameters that some document left at their defaults.
    pub defaulted: FxHashSet<Text>,
}

/// A document at one place in the assembly.
pub struct Instance {
    pub document: Json,
    /// The root has none.
    pub mount: Option<Mount>,
    /// What the document calls the component that was mounted from it. Empty for the root.
    pub taken: String,
    /// What it calls the independent variable.
    pub time_name: String,
    pub metaparameters: FxHashMap<Text, i64>,
    /// The bindings of mounts above that no document has claimed so far, for the documents that this one mounts.
    pub forwarded: FxHashMap<Text, i64>,
    /// What the mounting document calls its index sets.
    pub renames: Renames,
    /// The precision that it, or else a document that mounts it, declares.
    pub precision: Option<Precision>,
}

/// The object whose `ref` names a document, and the instance that holds that object.
#[derive(Clone)]
pub struct Mount {
    pub json: Json,
    pub parent: InstanceId,
}

/// A component, before its contents are read.
pub struct Part {
    pub component: Component,
    pub json: Json,
    pub instance: InstanceId,
    /// Its full name in its own document.
    pub own_name: String,
    pub has_reactions: bool,
    pub rules: Option<Rules>,
}

/// An index set, which all documents that have one of its final name agree on.
pub struct SharedSet {
    pub definition: SetDefinition,
    pub span: Span,
    /// The instance that declared it first.
    pub owner: InstanceId,
}

/// A data source, which all documents that have one of its name agree on.
pub struct SharedSource {
    pub name: Text,
    pub json: Json,
    pub span: Span,
    /// The instance that declared it first.
    pub owner: InstanceId,
}

impl SharedSource {
    pub fn timing(&self) -> Timing {
        let Some(temporal) = self.json.get("temporal") else { return Timing::default() };
        Timing {
            start: temporal.unchecked_string("start"),
            end: temporal.unchecked_string("end"),
            frequency: temporal.unchecked_string("frequency"),
            file_period: temporal.unchecked_string("file_period"),
            records_per_file: temporal.get("records_per_file").and_then(|count| count.as_integer()?.try_into().ok()),
            time_variable: temporal.unchecked_string("time_variable"),
        }
    }
}

impl Assembly {
    pub const ROOT: InstanceId = InstanceId::new(0);

    /// The root document.
    pub fn root(&self) -> &Json {
        &self.instances[Self::ROOT].document
    }

    pub fn findings(&self) -> &Findings {
        self.root().findings()
    }

    /// An instance and those that mount it, innermost first.
    pub fn outwards(&self, instance: InstanceId) -> impl Iterator<Item = &Instance> {
        std::iter::successors(Some(&self.instances[instance]), |inner| {
            Some(&self.instances[inner.mount.as_ref()?.parent])
        })
    }

    /// A component and those that contain it, innermost first.
    pub fn ancestry(&self, part: ComponentId) -> impl Iterator<Item = ComponentId> {
        std::iter::successors(Some(part), |&inner| self.parts[inner].component.parent)
    }

    /// Whether `inner` is `outer` or a subsystem of it, at any depth.
    pub fn is_within(&self, inner: ComponentId, outer: ComponentId) -> bool {
        self.ancestry(inner).any(|component| component == outer)
    }

    /// The top-level component that a component is, or is part of.
    pub fn top(&self, component: ComponentId) -> ComponentId {
        self.ancestry(component).last().unwrap_or(component)
    }

    /// The full name of a component.
    pub fn name(&self, component: ComponentId) -> &str {
        &self.parts[component].component.name
    }

    /// The version of the file in which a component is written.
    pub fn version(&self, component: ComponentId) -> Version {
        self.parts[component].json.version()
    }

    /// What the root document calls the index set that `instance` calls `name`.
    pub fn final_name(&self, instance: InstanceId, name: &Text) -> Text {
        self.outwards(instance).fold(name, |name, instance| instance.renames.get(name).unwrap_or(name)).clone()
    }

    /// A metaparameter of an instance. A size that it cannot close is closed by a document that mounts it.
    pub fn metaparameter(&self, instance: InstanceId, name: &str) -> Option<i64> {
        self.outwards(instance).find_map(|instance| instance.metaparameters.get(name).copied())
    }

    pub fn data_source(&self, name: &str) -> Option<DataSourceId> {
        self.data_sources.as_slice().binary_search_by(|source| (*source.name).cmp(name)).ok().map(DataSourceId::new)
    }
}
