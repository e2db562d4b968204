//! Follows a document's mounts and imports, closes its metaparameters, and gives each component its templates.
//!
//! The result is an [`Assembly`]: a tree of components whose contents are still JSON.

mod declarations;
mod files;
mod import;
mod mount;
mod rewrite;
mod rules;
mod sources;
mod unit_expression;

pub use declarations::{Declared, SetDefinition};
pub use files::Files;
pub use rewrite::{HasShape, Rewriter};
pub use rules::{Rules, enum_value, reference, unknown_template};

use crate::Options;
use crate::findings::Findings;
use crate::json::{Json, Text};
use crate::term::Terms;
use declarations::Declarations;
use esmc_model::{Component, ComponentId, Precision, Table, index_type};
use esmc_source::FileId;
use import::Renames;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::rc::Rc;

index_type! {
    /// An instance of an [`Assembly`].
    InstanceId;
}

/// What one load reads and records.
pub struct Session<'a> {
    pub options: &'a Options,
    pub findings: Findings,
    pub files: Files,
    pub terms: Terms,
    libraries: FxHashMap<FileId, Option<Rc<Declarations>>>,
    /// The libraries that are being resolved, outermost first.
    importing: Vec<FileId>,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options) -> Self {
        let findings = Findings::default();
        let (files, terms) = (Files::new(options.std_dir.clone(), &findings), Terms::new(&findings));
        Self { options, findings, files, terms, libraries: FxHashMap::default(), importing: Vec::new() }
    }
}

#[derive(Default)]
pub struct Assembly {
    /// The root document comes first.
    pub instances: Table<InstanceId, Instance>,
    pub parts: Table<ComponentId, Part>,
    /// The index sets under their final names, with the instance that declared each first.
    pub sets: BTreeMap<Text, (Declared<SetDefinition>, InstanceId)>,
    /// The data sources of all documents, which share one name space.
    pub data_sources: BTreeMap<Text, Json>,
    /// The metaparameters that some document left at their defaults.
    pub defaulted: FxHashSet<Text>,
}

/// A document at one place in the assembly.
pub struct Instance {
    pub document: Json,
    pub parent: Option<InstanceId>,
    /// The object in the parent whose `ref` names it.
    pub mount: Option<Json>,
    /// What the document calls the component that was mounted from it. The root has none.
    pub taken: String,
    /// The bindings of mounts above that no document has claimed so far, for the documents that this one mounts.
    forwarded: Vec<(Text, i64)>,
    pub metaparameters: FxHashMap<Text, i64>,
    /// What the mounting document calls its index sets.
    pub renames: Renames,
    /// The precision that it, or else a document that mounts it, declares.
    pub precision: Option<Precision>,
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

impl Assembly {
    pub const ROOT: InstanceId = InstanceId::new(0);

    /// An instance and those that mount it, innermost first.
    pub fn outwards(&self, instance: InstanceId) -> impl Iterator<Item = &Instance> {
        std::iter::successors(Some(&self.instances[instance]), |inner| Some(&self.instances[inner.parent?]))
    }

    /// A component and those that contain it, innermost first.
    pub fn ancestry(&self, part: ComponentId) -> impl Iterator<Item = ComponentId> {
        std::iter::successors(Some(part), |&inner| self.parts[inner].component.parent)
    }

    /// What the root document calls the index set that `instance` calls `name`.
    pub fn final_name(&self, instance: InstanceId, name: &Text) -> Text {
        self.outwards(instance).fold(name, |name, instance| instance.renames.get(name).unwrap_or(name)).clone()
    }

    /// A metaparameter of an instance. A size that it cannot close is closed by a document that mounts it.
    pub fn metaparameter(&self, instance: InstanceId, name: &str) -> Option<i64> {
        self.outwards(instance).find_map(|instance| instance.metaparameters.get(name).copied())
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
