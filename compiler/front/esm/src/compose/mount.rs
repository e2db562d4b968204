//! Builds the tree of components. Each document is closed in its own scope before the files that it mounts are read.

use super::declarations::{Declarations, Declared, SetDefinition};
use super::import::{Import, Renames, check_distinct, new_name, substitute};
use super::{Assembly, Instance, InstanceId, Part, Rules, Session};
use crate::findings::all;
use crate::json::{Entry, Json, Text};
use crate::limits::{MAX_COMPONENTS, MAX_EXTENT, MAX_FILE_DEPTH};
use crate::term::{Term, TermId};
use crate::{schema, version};
use esmc_model::{Component, ComponentId, Real};
use esmc_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// A place for a component: a key of `models`, `reaction_systems` or `subsystems`.
#[derive(Clone)]
struct Slot {
    component: Component,
    own_name: String,
    json: Json,
    has_reactions: bool,
}

/// One document while it is read.
#[derive(Default)]
struct Reading {
    /// Its own components, with their templates.
    scopes: Vec<(ComponentId, Declarations)>,
    /// Its index sets and metaparameters, imported ones included.
    shared: Declarations,
    mounts: Vec<Slot>,
}

struct Assembler<'s, 'o> {
    session: &'s mut Session<'o>,
    assembly: Assembly,
    /// The imports that others add to a component, by its full name.
    injected: FxHashMap<String, Vec<Import>>,
    /// Every metaparameter that the caller could have bound.
    offered: FxHashSet<Text>,
    tests_seen: usize,
}

impl Session<'_> {
    /// Gives `None` if a file or a template is missing, since every use of it would then be reported too.
    pub fn assemble(&mut self, document: &Json) -> Option<Assembly> {
        let (assembly, injected, offered) = Default::default();
        let mut assembler = Assembler { session: self, assembly, injected, offered, tests_seen: 0 };
        assembler.root(document)?;
        assembler.assembly.merge_data_sources();
        Some(assembler.assembly)
    }
}

/// The top-level components of a document, sorted by name.
fn top_level(document: &Json) -> Vec<Slot> {
    let slots = [("models", false), ("reaction_systems", true)].into_iter().flat_map(|(key, has_reactions)| {
        document.map(key).into_iter().map(move |Entry { name, span, value: json }| {
            let component = Component { name: name.to_string(), parent: None, span };
            Slot { component, own_name: name.to_string(), json, has_reactions }
        })
    });
    let mut slots: Vec<Slot> = slots.collect();
    slots.sort_by(|a, b| a.own_name.cmp(&b.own_name));
    for pair in slots.windows(2).filter(|pair| pair[0].own_name == pair[1].own_name) {
        let message = format!("two components are called `{}`", pair[0].own_name);
        document.findings().add(Diagnostic::invalid("duplicate_name", message).at(pair[1].component.span));
    }
    slots
}

impl Assembler<'_, '_> {
    fn root(&mut self, document: &Json) -> Option<()> {
        if version::templates(document).is_some() {
            // A library stands alone with its metaparameters open.
            self.session.resolve_library(document)?;
            self.add_instance(document, None);
            return Some(());
        }
        for Entry { name, value, .. } in document.list("coupling").iter().flat_map(schema::injections) {
            let imports = self.session.imports(Some(value));
            self.injected.entry(name.to_string()).or_default().extend(imports);
        }
        self.instance(document, None, top_level(document))?;
        let findings = &self.session.findings;
        for (name, _) in self.session.options.metaparameters.iter().filter(|(name, _)| !self.offered.contains(&**name))
        {
            let message = format!("the document has no open metaparameter `{name}`");
            findings.misspelt::<(), _>(
                Diagnostic::invalid("template_import_unknown_name", message),
                name,
                &self.offered,
            );
        }
        Some(())
    }

    fn add_instance(&mut self, document: &Json, edge: Option<(&Json, InstanceId)>) -> InstanceId {
        let parent = edge.map(|(_, parent)| parent);
        self.assembly.instances.push(Instance {
            document: document.clone(),
            parent,
            mount: edge.map(|(edge, _)| edge.clone()),
            taken: String::new(),
            forwarded: Vec::new(),
            metaparameters: FxHashMap::default(),
            renames: Renames::default(),
            precision: schema::precision(document).or_else(|| self.assembly.instances[parent?].precision),
        })
    }

    /// Adds the components `slots` of a document. `edge` is the mount that names it, and the instance with that mount.
    fn instance(&mut self, document: &Json, edge: Option<(&Json, InstanceId)>, slots: Vec<Slot>) -> Option<()> {
        let instance = self.add_instance(document, edge);
        if let (Some(_), [slot]) = (edge, &slots[..]) {
            self.assembly.instances[instance].taken = slot.own_name.clone();
        }
        let shared = Declarations::of_document(document, &mut self.session.terms);
        let mut reading = Reading { shared, ..Reading::default() };
        all(slots.into_iter().map(|slot| self.place(slot, instance, &mut reading)))?;
        let values = self.close(&reading.shared, instance, edge)?;
        if let Some((edge, _)) = edge {
            self.assembly.instances[instance].renames = read_renames(edge, &reading.shared)?;
        }
        let sets = all(reading.shared.sets.iter().map(|set| self.merge_set(set, instance)));
        let rules = all(reading.scopes.into_iter().map(|(part, mut scope)| {
            let Session { terms, findings, .. } = &mut *self.session;
            scope = substitute(&scope, &values, terms);
            let has_templates = scope.templates.iter().len() > 0;
            let rules = Rules::new(scope.templates, &self.assembly.parts[part].json, terms, findings)?;
            self.assembly.parts[part].rules = has_templates.then_some(rules);
            Some(())
        }));
        let mounts = all(reading.mounts.into_iter().map(|slot| self.mount(slot, instance)));
        sets.and(rules).and(mounts)?;
        edge.map_or(Some(()), |(edge, _)| self.check_bindings(edge, instance))
    }

    /// Each binding of a mount must name a metaparameter of the mounted document, or of one that it mounts in turn.
    fn check_bindings(&self, edge: &Json, mounted: InstanceId) -> Option<()> {
        let below = &self.assembly.instances.as_slice()[mounted.index()..];
        let open = || below.iter().flat_map(|instance| instance.metaparameters.keys());
        let unknown = edge.map("bindings").into_iter().filter(|binding| !open().any(|name| *name == binding.name));
        all(unknown.map(|Entry { name, span, .. }| {
            let message = format!("the mounted file has no open metaparameter `{name}`");
            let finding = Diagnostic::invalid("template_import_unknown_name", message).at(span);
            self.session.findings.misspelt::<(), _>(finding, &name, open())
        }))
        .map(drop)
    }

    /// Adds a component that is written out, with its subsystems, or puts off one that is mounted.
    fn place(&mut self, slot: Slot, instance: InstanceId, reading: &mut Reading) -> Option<()> {
        let Slot { component, own_name, json, has_reactions } = slot.clone();
        let depth = component.parent.map_or(0, |parent| self.assembly.ancestry(parent).count());
        if depth.max(self.assembly.outwards(instance).count()) > MAX_FILE_DEPTH {
            return self.exceed(format!("components are nested more than {MAX_FILE_DEPTH} deep"), component.span);
        }
        if self.assembly.parts.len() >= MAX_COMPONENTS {
            return self.exceed(format!("the model has more than {MAX_COMPONENTS} components"), Span::NONE);
        }
        if json.has("ref") {
            reading.mounts.push(slot);
            return Some(());
        }
        let has_reactions =
            json.has("reactions") || (has_reactions && (component.parent.is_none() || !json.has("variables")));
        schema::check_component(&json, has_reactions)?;
        let mut imports = self.session.imports(version::imports(&json));
        imports.extend(self.injected.remove(&component.name).unwrap_or_default());
        for test in json.list("tests").iter().filter(|_| instance == Assembly::ROOT && component.parent.is_none()) {
            if self.session.options.test == Some(self.tests_seen) {
                imports.extend(self.session.imports(version::imports(test)));
            }
            self.tests_seen += 1;
        }
        let name = component.name.clone();
        let part =
            Part { component, json: json.clone(), instance, own_name: own_name.clone(), has_reactions, rules: None };
        let part = self.assembly.parts.push(part);
        let scope = self.session.scope(&json, &imports).and_then(|mut scope| {
            let templates = std::mem::take(&mut scope.templates);
            reading.shared.merge(scope, &self.session.findings)?;
            let scope =
                Declarations { templates, sets: Vec::new(), metaparameters: reading.shared.metaparameters.clone() };
            self.session.check_loop_names(&scope);
            reading.scopes.push((part, scope));
            Some(())
        });
        let subsystems = all(json.map("subsystems").into_iter().map(|entry| {
            let component = Component { name: format!("{name}.{}", entry.name), parent: Some(part), span: entry.span };
            let own_name = format!("{own_name}.{}", entry.name);
            self.place(Slot { component, own_name, json: entry.value, has_reactions }, instance, reading)
        }));
        scope.and(subsystems.map(drop))
    }

    fn exceed(&self, message: String, span: Span) -> Option<()> {
        self.session.findings.fail(Diagnostic::unsupported("limit_exceeded", message).at(span))
    }

    /// Gives each open metaparameter its value: the mount's, or else the caller's, or else its default.
    fn close(
        &mut self,
        shared: &Declarations,
        instance: InstanceId,
        edge: Option<(&Json, InstanceId)>,
    ) -> Option<FxHashMap<Text, TermId>> {
        let Session { terms, findings, options, .. } = &mut *self.session;
        let open = &shared.metaparameters;
        let bindings =
            edge.into_iter().flat_map(|(edge, parent)| edge.map("bindings").into_iter().map(move |b| (b, parent)));
        let mut bound = all(bindings.map(|(Entry { name, value, .. }, parent)| {
            let term = terms.read(&value)?;
            Some((name, terms.fold(term, value.span(), &|name| self.assembly.metaparameter(parent, name))?))
        }))?;
        // A mount's own bindings come first, and so win over those that reach it from above.
        bound.extend(edge.iter().flat_map(|&(_, parent)| self.assembly.instances[parent].forwarded.iter().cloned()));
        let values = all(open.iter().map(|Declared { name, span, value: default }| {
            let by_edge = bound.iter().find(|(bound, _)| bound == name).map(|(_, value)| *value);
            let by_caller =
                options.metaparameters.iter().rfind(|(given, _)| **given == **name).map(|(_, value)| *value);
            self.offered.insert(name.clone());
            if let Some(set) = shared.sets.iter().find(|set| set.name == *name) {
                let message = format!("`{name}` is both a metaparameter and an index set");
                return findings
                    .fail(Diagnostic::invalid("metaparameter_name_conflict", message).at(*span).at(set.span));
            }
            if by_edge.or(by_caller).is_none() && default.is_some() {
                self.assembly.defaulted.insert(name.clone());
            }
            let value = by_edge.or(by_caller).or(*default).or_else(|| self.assembly.metaparameter(instance, name));
            value.map(|value| (name.clone(), value)).or_else(|| {
                let finding = Diagnostic::invalid("metaparameter_unbound", format!("`{name}` has no value")).at(*span);
                findings.fail(finding.advise(format!("give it a `default`, or pass `-D {name}=VALUE`")))
            })
        }))?;
        self.assembly.instances[instance].metaparameters = values.iter().cloned().collect();
        bound.retain(|(name, _)| open.get(name).is_none());
        self.assembly.instances[instance].forwarded = bound;
        let number = |(name, value)| (name, terms.add(Term::Number(Real(value as f64)), Span::NONE));
        Some(values.into_iter().map(number).collect())
    }

    /// Adds an index set to the document's registry, where any other of its final name must equal it.
    fn merge_set(&mut self, set: &Declared<SetDefinition>, instance: InstanceId) -> Option<()> {
        let (assembly, Session { terms, findings, .. }) = (&mut self.assembly, &mut *self.session);
        let mut set = Declared { name: assembly.final_name(instance, &set.name), ..set.clone() };
        match &mut set.value {
            SetDefinition::Interval(size, is_record_axis) => {
                let cells = terms.fold(*size, Span::NONE, &|name| assembly.metaparameter(instance, name))?;
                if !(0..=MAX_EXTENT).contains(&cells) {
                    let message = format!("the size of `{}` is {cells}, and must be from 0 to {MAX_EXTENT}", set.name);
                    let finding = if cells < 0 {
                        Diagnostic::invalid("schema", message)
                    } else {
                        Diagnostic::unsupported("limit_exceeded", message)
                    };
                    return findings.fail(finding.at(set.span));
                }
                if *is_record_axis && cells != 2 {
                    return findings
                        .fail(Diagnostic::invalid("record_axis_invalid", "a record axis has size 2").at(set.span));
                }
                *size = terms.add(Term::Number(Real(cells as f64)), set.span);
            }
            SetDefinition::Ragged { parents, .. } => {
                parents.iter_mut().for_each(|parent| *parent = assembly.final_name(instance, parent));
            }
            _ => {}
        }
        let (first, owner) = assembly.sets.entry(set.name.clone()).or_insert_with(|| (set.clone(), instance));
        if first.value == set.value {
            return Some(());
        }
        let (code, remedy) = match *owner == instance {
            true => ("template_import_index_set_conflict", "give the import a `prefix` or a `rename`"),
            false => ("subsystem_index_set_conflict", "give the mount an `index_set_rename`"),
        };
        let describe = |set: &SetDefinition| match set {
            SetDefinition::Interval(_, true) => "a record axis".into(),
            SetDefinition::Interval(size, false) => {
                format!("of size {}", terms.fold(*size, Span::NONE, &|_| None).unwrap_or(0))
            }
            SetDefinition::Categorical(members) => format!("with {} members", members.len()),
            SetDefinition::Derived { producer, .. } => format!("derived from `{producer}`"),
            SetDefinition::Ragged { values, .. } => format!("ragged over `{values}`"),
        };
        let finding =
            Diagnostic::invalid(code, format!("the index set `{}` is declared in two different ways", set.name));
        let finding = finding.label(set.span, describe(&set.value)).label(first.span, describe(&first.value));
        findings.fail(finding.advise(format!("if they are different axes, {remedy}")))
    }

    fn mount(&mut self, slot: Slot, parent: InstanceId) -> Option<()> {
        let edge = schema::check_mount(&slot.json)?;
        let reference = edge.need("ref")?;
        let document = self.session.files.follow(&reference, "unresolved_subsystem_ref")?;
        let file = document.span().file;
        if self.assembly.outwards(parent).any(|outer| outer.document.span().file == file) {
            let message = format!("`{}` mounts itself", self.session.files.sources.name(file));
            return reference.fail("circular_subsystem_ref", message);
        }
        let inner = select(&document, edge, &reference)?;
        let mut imports = self.session.imports(version::imports(edge));
        imports.extend(self.injected.remove(&slot.component.name).unwrap_or_default());
        self.injected.insert(slot.component.name.clone(), imports);
        // The values that an injection binds are in the vocabulary of the document that wrote it, not the mounted one's.
        let terms = &mut self.session.terms;
        let inside = |name: &str| {
            name.strip_prefix(&slot.component.name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let crossing = self.injected.iter_mut().filter(|(name, _)| inside(name)).flat_map(|(_, imports)| imports);
        for (entry, value) in crossing.flat_map(|import| &mut import.bindings) {
            let number = terms.fold(*value, entry.value.span(), &|name| self.assembly.metaparameter(parent, name))?;
            *value = terms.add(Term::Number(Real(number as f64)), entry.value.span());
        }
        self.instance(&document, Some((edge, parent)), vec![Slot { component: slot.component, ..inner }])
    }
}

/// The component of a mounted document that an edge takes.
fn select(document: &Json, edge: &Json, reference: &Json) -> Option<Slot> {
    if document.has("coupling_roles") {
        return reference.fail("subsystem_ref_is_coupling_library", "this file is a coupling library, not a component");
    }
    let mut slots = top_level(document);
    if slots.is_empty() && version::templates(document).is_some() {
        return reference
            .fail("subsystem_ref_is_template_library", "this file is a library of templates, not a component");
    }
    if let Some(selector) = edge.get("model").or_else(|| edge.get("reaction_system")) {
        let name = selector.text()?;
        return slots.iter().find(|slot| *slot.own_name == *name).cloned().or_else(|| {
            let finding =
                Diagnostic::invalid("unresolved_subsystem_ref", format!("the file has no component `{name}`"));
            edge.findings().misspelt(finding.at(selector.span()), &name, slots.iter().map(|slot| &slot.own_name))
        });
    }
    match slots.len() {
        0 => reference.fail("unresolved_subsystem_ref", "this file has no model or reaction system"),
        1 => slots.pop(),
        count => reference
            .fail("ambiguous_subsystem_ref", format!("this file has {count} components; choose one with `model`")),
    }
}

fn read_renames(edge: &Json, shared: &Declarations) -> Option<Renames> {
    let names = || shared.sets.iter().map(|set| &set.name);
    let renames = all(edge.map("index_set_rename").into_iter().map(|Entry { name, span, value }| {
        if !names().any(|declared| *declared == name) {
            let message = format!("the mounted file declares no index set `{name}`");
            let finding = Diagnostic::invalid("subsystem_index_set_rename_unknown_name", message).at(span);
            return edge.findings().misspelt(finding, &name, names());
        }
        Some((name, new_name(&value)?))
    }))?;
    let renames = renames.into_iter().collect();
    check_distinct(names(), &renames, edge)?;
    Some(renames)
}
