//! Builds the tree of components. Each document is closed in its own scope before the files that it mounts are read.

use super::assembly::{Assembly, Instance, InstanceId, Mount, Part};
use super::declarations::Declarations;
use super::files::Files;
use super::import::{Import, Importer, check_loop_names};
use super::renaming::{Renames, check_distinct, new_name};
use super::rules::Rules;
use super::{metaparameters, sources};
use crate::findings::{Findings, all};
use crate::json::{Entry, Json, Text};
use crate::limits::{MAX_COMPONENTS, MAX_FILE_DEPTH};
use crate::options::Options;
use crate::term::{TermId, Terms};
use crate::{dialect, schema};
use esmc_model::{Component, ComponentId};
use esmc_source::Diagnostic;
use rustc_hash::FxHashMap;

/// Gives `None` if a file or a template is missing, since every use of it would then be reported too.
pub fn assemble(document: &Json, options: &Options, files: &mut Files, terms: &mut Terms) -> Option<Assembly> {
    let mut assembler = Assembler {
        options,
        findings: document.findings(),
        importer: Importer::new(files, terms),
        assembly: Assembly::default(),
        injected: FxHashMap::default(),
        tests_seen: 0,
    };
    assembler.add_root(document)?;
    let mut assembly = assembler.assembly;
    assembly.data_sources = sources::merge(&assembly);
    Some(assembly)
}

struct Assembler<'a> {
    options: &'a Options,
    findings: &'a Findings,
    importer: Importer<'a>,
    assembly: Assembly,
    /// The imports that others add to a component, by its full name.
    injected: FxHashMap<String, Vec<Import>>,
    tests_seen: usize,
}

/// A place for a component: a key of `models`, `reaction_systems` or `subsystems`.
#[derive(Clone)]
struct Slot {
    component: Component,
    own_name: String,
    json: Json,
    /// Whether it lies in `reaction_systems`, or in a reaction system.
    is_among_reactions: bool,
}

/// One document while it is read.
struct Reading {
    instance: InstanceId,
    /// The templates of each of its own components.
    scopes: Vec<(ComponentId, Declarations)>,
    /// Its index sets and metaparameters, imported ones included.
    shared: Declarations,
    mounts: Vec<Slot>,
}

impl Assembler<'_> {
    fn add_root(&mut self, document: &Json) -> Option<()> {
        if dialect::templates(document).is_some() {
            // A library stands alone with its metaparameters open.
            self.importer.resolve_library(document)?;
            self.add_instance(document, None);
            return Some(());
        }
        for Entry { name, value, .. } in document.list("coupling").iter().flat_map(schema::injections) {
            self.injected.entry(name.to_string()).or_default().extend(Import::list(Some(value), self.importer.terms));
        }
        let root = self.add_instance(document, None);
        self.read_instance(root, top_level(document))?;
        metaparameters::check_caller_bindings(self.options, &self.assembly);
        Some(())
    }

    fn add_instance(&mut self, document: &Json, mount: Option<Mount>) -> InstanceId {
        let inherited = mount.as_ref().and_then(|mount| self.assembly.instances[mount.parent].precision);
        self.assembly.instances.push(Instance {
            document: document.clone(),
            mount,
            taken: String::new(),
            time_name: dialect::time_name(document),
            metaparameters: FxHashMap::default(),
            forwarded: FxHashMap::default(),
            renames: Renames::default(),
            precision: schema::precision(document).or(inherited),
        })
    }

    /// Adds the components `slots` of an instance, and then all that they mount.
    fn read_instance(&mut self, instance: InstanceId, slots: Vec<Slot>) -> Option<()> {
        // The components come first, since their imports bring index sets and metaparameters to the whole document.
        let shared = Declarations::of_document(&self.assembly.instances[instance].document, self.importer.terms);
        let mut reading = Reading { instance, scopes: Vec::new(), shared, mounts: Vec::new() };
        all(slots.into_iter().map(|slot| self.place(slot, &mut reading)))?;
        let Reading { scopes, shared, mounts, .. } = reading;

        let values = metaparameters::close(&shared, instance, self.options, &mut self.assembly, self.importer.terms)?;
        if let Some(mount) = &self.assembly.instances[instance].mount {
            self.assembly.instances[instance].renames = read_renames(&mount.json, &shared)?;
        }

        // None of these three needs another to have succeeded.
        let share = |set| metaparameters::share_set(set, instance, &mut self.assembly, self.importer.terms);
        let sets = all(shared.sets.iter().map(share));
        let rules = all(scopes.into_iter().map(|(part, scope)| self.give_rules(part, &scope, &values)));
        let mounts = all(mounts.into_iter().map(|slot| self.mount(slot, instance)));
        sets.and(rules).and(mounts)?;
        metaparameters::check_mount_bindings(instance, &self.assembly)
    }

    /// Adds a component that is written out, with its subsystems, or puts off one that is mounted.
    fn place(&mut self, slot: Slot, reading: &mut Reading) -> Option<()> {
        self.check_limits(&slot.component, reading.instance)?;
        if slot.json.has("ref") {
            reading.mounts.push(slot);
            return Some(());
        }
        let Slot { component, own_name, json, is_among_reactions } = slot;
        // A subsystem of a reaction system is one too, unless it looks like a model.
        let is_model = !is_among_reactions || (component.parent.is_some() && json.has("variables"));
        let has_reactions = json.has("reactions") || !is_model;
        schema::check_component(&json, has_reactions)?;

        let part = Part { component, json, instance: reading.instance, own_name, has_reactions, rules: None };
        let imports = self.imports_of(&part);
        let part = self.assembly.parts.push(part);
        let scope = self.read_scope(part, &imports, reading);
        let subsystems = subsystems(part, &self.assembly.parts[part]);
        all(subsystems.into_iter().map(|slot| self.place(slot, reading))).and(scope)
    }

    fn check_limits(&self, component: &Component, instance: InstanceId) -> Option<()> {
        let depth = component.parent.map_or(0, |parent| self.assembly.ancestry(parent).count());
        if depth.max(self.assembly.outwards(instance).count()) > MAX_FILE_DEPTH {
            let message = format!("components are nested more than {MAX_FILE_DEPTH} deep");
            return self.findings.fail(Diagnostic::unsupported("limit_exceeded", message).at(component.span));
        }
        if self.assembly.parts.len() >= MAX_COMPONENTS {
            let message = format!("the model has more than {MAX_COMPONENTS} components");
            return self.findings.fail(Diagnostic::unsupported("limit_exceeded", message));
        }
        Some(())
    }

    /// A component's own imports, those that a mount or a coupling injects, and those of the chosen test.
    fn imports_of(&mut self, part: &Part) -> Vec<Import> {
        let mut imports = Import::list(dialect::imports(&part.json), self.importer.terms);
        imports.extend(self.injected.remove(&part.component.name).unwrap_or_default());
        let is_tested = part.instance == Assembly::ROOT && part.component.parent.is_none();
        for test in part.json.list("tests").iter().filter(|_| is_tested) {
            if self.options.test == Some(self.tests_seen) {
                imports.extend(Import::list(dialect::imports(test), self.importer.terms));
            }
            self.tests_seen += 1;
        }
        imports
    }

    /// Keeps a component's templates for it, and shares the rest of what it imports with its document.
    fn read_scope(&mut self, part: ComponentId, imports: &[Import], reading: &mut Reading) -> Option<()> {
        let mut imported = self.importer.scope(&self.assembly.parts[part].json, imports)?;
        let templates = std::mem::take(&mut imported.templates);
        reading.shared.merge(imported, self.findings)?;
        let scope = Declarations { templates, sets: Vec::new(), metaparameters: reading.shared.metaparameters.clone() };
        check_loop_names(&scope, self.importer.terms, self.findings);
        reading.scopes.push((part, scope));
        Some(())
    }

    fn give_rules(&mut self, part: ComponentId, scope: &Declarations, values: &FxHashMap<Text, TermId>) -> Option<()> {
        let part = &mut self.assembly.parts[part];
        let templates = scope.close(values, self.importer.terms).templates;
        if !templates.is_empty() {
            part.rules = Some(Rules::new(templates, &part.json, self.importer.terms)?);
        }
        Some(())
    }

    fn mount(&mut self, slot: Slot, parent: InstanceId) -> Option<()> {
        let json = schema::check_mount(&slot.json)?;
        let reference = json.need("ref")?;
        let document = self.importer.files.follow(&reference, "unresolved_subsystem_ref")?;
        let file = document.span().file;
        if self.assembly.outwards(parent).any(|outer| outer.document.span().file == file) {
            let message = format!("`{}` mounts itself", self.importer.files.sources.name(file));
            return reference.fail("circular_subsystem_ref", message);
        }
        let taken = select(&document, json, &reference)?;
        self.inject_across(json, &slot.component.name, parent)?;

        let instance = self.add_instance(&document, Some(Mount { json: json.clone(), parent }));
        self.assembly.instances[instance].taken = taken.own_name.clone();
        self.read_instance(instance, vec![Slot { component: slot.component, ..taken }])
    }

    /// Injects the imports of a mount into the component `mounted`, and readies all that are bound for it or for its
    /// subsystems to cross into the other file.
    fn inject_across(&mut self, mount: &Json, mounted: &str, parent: InstanceId) -> Option<()> {
        let terms = &mut *self.importer.terms;
        let mut imports = Import::list(dialect::imports(mount), terms);
        imports.extend(self.injected.remove(mounted).unwrap_or_default());
        self.injected.insert(mounted.to_owned(), imports);

        // The values that an injection binds are in the vocabulary of the document that wrote it.
        let is_inside =
            |name: &str| name.strip_prefix(mounted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let crossing = self.injected.iter_mut().filter(|(name, _)| is_inside(name)).flat_map(|(_, imports)| imports);
        for binding in crossing.flat_map(|import| &mut import.bindings) {
            let span = binding.entry.value.span();
            let number = terms.fold(binding.value, span, &|name| self.assembly.metaparameter(parent, name))?;
            binding.value = terms.number(number as f64, span);
        }
        Some(())
    }
}

/// The top-level components of a document, sorted by name.
fn top_level(document: &Json) -> Vec<Slot> {
    let mut slots = Vec::new();
    for (key, is_among_reactions) in [("models", false), ("reaction_systems", true)] {
        for Entry { name, span, value: json } in document.map(key) {
            let component = Component { name: name.to_string(), parent: None, span };
            slots.push(Slot { component, own_name: name.to_string(), json, is_among_reactions });
        }
    }
    slots.sort_by(|a, b| a.own_name.cmp(&b.own_name));
    for pair in slots.windows(2).filter(|pair| pair[0].own_name == pair[1].own_name) {
        let message = format!("two components are called `{}`", pair[0].own_name);
        document.findings().add(Diagnostic::invalid("duplicate_name", message).at(pair[1].component.span));
    }
    slots
}

fn subsystems(id: ComponentId, parent: &Part) -> Vec<Slot> {
    let slot = |Entry { name, span, value: json }| Slot {
        component: Component { name: format!("{}.{name}", parent.component.name), parent: Some(id), span },
        own_name: format!("{}.{name}", parent.own_name),
        json,
        is_among_reactions: parent.has_reactions,
    };
    parent.json.map("subsystems").into_iter().map(slot).collect()
}

/// The component of a mounted document that a mount takes.
fn select(document: &Json, mount: &Json, reference: &Json) -> Option<Slot> {
    if document.has("coupling_roles") {
        return reference.fail("subsystem_ref_is_coupling_library", "this file is a coupling library, not a component");
    }
    let mut slots = top_level(document);
    if slots.is_empty() && dialect::templates(document).is_some() {
        let message = "this file is a library of templates, not a component";
        return reference.fail("subsystem_ref_is_template_library", message);
    }
    if let Some(selector) = mount.get("model").or_else(|| mount.get("reaction_system")) {
        let name = selector.text()?;
        return slots.iter().find(|slot| *slot.own_name == *name).cloned().or_else(|| {
            let finding =
                Diagnostic::invalid("unresolved_subsystem_ref", format!("the file has no component `{name}`"));
            mount.findings().misspelt(finding.at(selector.span()), &name, slots.iter().map(|slot| &slot.own_name))
        });
    }
    match slots.len() {
        0 => reference.fail("unresolved_subsystem_ref", "this file has no model or reaction system"),
        1 => slots.pop(),
        count => {
            let message = format!("this file has {count} components; choose one with `model`");
            reference.fail("ambiguous_subsystem_ref", message)
        }
    }
}

fn read_renames(mount: &Json, shared: &Declarations) -> Option<Renames> {
    let renames = all(mount.map("index_set_rename").into_iter().map(|Entry { name, span, value }| {
        if !shared.set_names().any(|declared| *declared == name) {
            let message = format!("the mounted file declares no index set `{name}`");
            let finding = Diagnostic::invalid("subsystem_index_set_rename_unknown_name", message).at(span);
            return mount.findings().misspelt(finding, &name, shared.set_names());
        }
        Some((name, new_name(&value)?))
    }))?;
    let renames = renames.into_iter().collect();
    check_distinct(shared.set_names(), &renames, mount)?;
    Some(renames)
}
