//! Template libraries. A library is resolved once in its own scope; each edge to it then binds its metaparameters,
//! filters its templates and renames what is left.

use super::declarations::{Declarations, Declared, SetDefinition, Template};
use super::rules::Rules;
use super::{Session, is_identifier};
use crate::findings::all;
use crate::json::{Entry, Json, Text};
use crate::limits::MAX_FILE_DEPTH;
use crate::term::{Role, Term, TermId, Terms};
use crate::version;
use esmc_source::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// An entry of an import list, with the values that it binds.
#[derive(Clone)]
pub struct Import {
    edge: Json,
    pub bindings: Vec<(Entry, TermId)>,
}

pub type Renames = FxHashMap<Text, Text>;

impl Session<'_> {
    /// The entries of an import list.
    pub fn imports(&mut self, list: Option<Json>) -> Vec<Import> {
        let edges = list.map(|list| list.items()).unwrap_or_default();
        let import = |edge: Json| {
            edge.fields(&["ref", "only", "bindings", "prefix", "rename", "rebind"])?;
            let bindings = edge.map("bindings").into_iter();
            let bindings = all(bindings.map(|entry| self.terms.read(&entry.value).map(|value| (entry, value))))?;
            Some(Import { edge, bindings })
        };
        edges.into_iter().filter_map(import).collect()
    }

    /// What `imports` bring, in order, and then the templates that `owner` defines.
    pub fn scope(&mut self, owner: &Json, imports: &[Import]) -> Option<Declarations> {
        let mut scope = Declarations::default();
        let mut parts: Vec<_> = imports.iter().map(|import| self.import(import)).collect();
        parts.push(Declarations::of_templates(owner, &mut self.terms));
        all(parts.into_iter().map(|part| scope.merge(part?, &self.findings)))?;
        Some(scope)
    }

    fn import(&mut self, import: &Import) -> Option<Declarations> {
        let library = self.library(&import.edge.need("ref")?)?;
        let bound = self.bind(&library, import)?;
        let kept = self.filter(bound, &import.edge)?;
        let renaming = Renaming::read(&import.edge, &kept, &mut self.terms)?;
        renaming.apply(&kept, &mut self.terms, &import.edge)
    }

    fn library(&mut self, reference: &Json) -> Option<Rc<Declarations>> {
        let document = self.files.follow(reference, "template_import_unresolved")?;
        let file = document.span().file;
        if document.has("coupling_roles") {
            return reference.fail("template_import_is_coupling_library", "this file is a coupling library");
        }
        let payload = ["models", "reaction_systems", "data_sources", "coupling", "domain"].iter();
        if version::templates(&document).is_none() || payload.clone().any(|key| document.has(key)) {
            return reference.fail("template_import_not_library", "this file is not a library of templates");
        }
        if let Some(known) = self.libraries.get(&file) {
            return known.clone();
        }
        if self.importing.contains(&file) {
            let message = format!("`{}` imports itself", self.files.sources.name(file));
            return reference.fail("template_import_cycle", message);
        }
        if self.importing.len() == MAX_FILE_DEPTH {
            let message = format!("imports are nested more than {MAX_FILE_DEPTH} deep");
            return self.findings.fail(Diagnostic::unsupported("limit_exceeded", message).at(reference.span()));
        }
        self.importing.push(file);
        let library = self.resolve_library(&document).map(Rc::new);
        self.importing.pop();
        self.libraries.insert(file, library.clone());
        library
    }

    /// Everything that a library exports, under its own names.
    pub fn resolve_library(&mut self, document: &Json) -> Option<Declarations> {
        let imports = self.imports(version::imports(document));
        let mut library = self.scope(document, &imports)?;
        library.merge(Declarations::of_document(document, &mut self.terms), &self.findings)?;
        self.check_loop_names(&library);
        let rules = Rules::new(std::mem::take(&mut library.templates), document, &mut self.terms, &self.findings)?;
        rules.check_references(&mut self.terms, &self.findings);
        for template in rules.templates.iter() {
            let mut template = template.clone();
            if template.span.file == document.span().file {
                template.value.body = rules.lower_own_enums(&template.value, document, &mut self.terms);
            }
            library.templates.insert(template).ok()?;
        }
        Some(library)
    }

    /// Refuses a loop index that is spelled like a metaparameter, which substitution would turn into a constant.
    pub fn check_loop_names(&mut self, scope: &Declarations) {
        for template in scope.templates.iter().filter(|_| scope.metaparameters.iter().len() > 0) {
            self.terms.for_each_name(template.value.body, |role, name| {
                if let Some(metaparameter) = scope.metaparameters.get(name).filter(|_| role == Role::Loop) {
                    let message = format!("`{name}` is both a metaparameter and a loop index");
                    let finding = Diagnostic::invalid("metaparameter_name_conflict", message);
                    self.findings
                        .add(finding.at(metaparameter.span).label(template.span, "this template loops over it"));
                }
            });
        }
    }

    fn bind(&mut self, library: &Declarations, import: &Import) -> Option<Declarations> {
        let values = all(import.bindings.iter().map(|(entry, value)| {
            if library.metaparameters.get(&entry.name).is_none() {
                let message = format!("the library has no open metaparameter `{}`", entry.name);
                let finding = Diagnostic::invalid("template_import_unknown_name", message).at(entry.span);
                return self.findings.misspelt(finding, &entry.name, library.metaparameters.names());
            }
            if matches!(*self.terms.get(*value), Term::Number(_) | Term::Flag(_)) {
                self.terms.fold(*value, entry.value.span(), &|_| None)?;
            }
            Some((entry.name.clone(), *value))
        }))?;
        Some(substitute(library, &values.into_iter().collect(), &mut self.terms))
    }

    /// Applies `only`, keeping what the chosen templates refer to or call.
    fn filter(&mut self, mut library: Declarations, edge: &Json) -> Option<Declarations> {
        let Some(only) = edge.get("only") else { return Some(library) };
        let templates = std::mem::take(&mut library.templates);
        let mut pending = all(only.some_items().iter().map(|item| {
            let name = item.text()?;
            templates.get(&name).or_else(|| {
                let finding =
                    Diagnostic::invalid("template_import_unknown_name", format!("the library has no `{name}`"));
                self.findings.misspelt(finding.at(item.span()), &name, templates.names())
            })
        }))?;
        let mut kept = FxHashSet::default();
        while let Some(template) = pending.pop() {
            if kept.insert(&template.name) {
                self.terms.for_each_operation(template.value.body, |_, operation| {
                    let named = operation.field("name").and_then(|name| self.terms.name(name));
                    let callee = templates.get(named.as_ref().unwrap_or(&operation.op));
                    pending.extend(callee.filter(|callee| callee.value.pattern.is_none()));
                });
            }
        }
        for template in templates.iter().filter(|template| kept.contains(&template.name)) {
            library.templates.insert(template.clone()).ok()?;
        }
        Some(library)
    }
}

/// The template with `map` applied to its body and its pattern.
fn map_terms(template: &Template, mut map: impl FnMut(TermId) -> TermId) -> Template {
    Template { body: map(template.body), pattern: template.pattern.map(&mut map), ..template.clone() }
}

/// Closes the metaparameters that have `values`.
pub fn substitute(scope: &Declarations, values: &FxHashMap<Text, TermId>, terms: &mut Terms) -> Declarations {
    if values.is_empty() {
        return scope.clone();
    }
    let mut close = |term, params: &[Text]| {
        terms.replace_names(term, |_, role, name| {
            values.get(name).copied().filter(|_| role.takes_value() && !params.contains(name))
        })
    };
    let mut closed = Declarations { sets: scope.sets.clone(), ..Declarations::default() };
    for template in scope.templates.iter() {
        let value = map_terms(&template.value, |term| close(term, &template.value.params));
        closed.templates.insert(Declared { name: template.name.clone(), span: template.span, value }).ok();
    }
    for set in &mut closed.sets {
        if let SetDefinition::Interval(size, _) = &mut set.value {
            *size = close(*size, &[]);
        }
    }
    for open in scope.metaparameters.iter().filter(|open| !values.contains_key(&open.name)) {
        closed.metaparameters.insert(open.clone()).ok();
    }
    closed
}

/// A name that a `prefix`, a `rename` or a `rebind` introduces.
pub fn new_name(json: &Json) -> Option<Text> {
    let name = json.text()?;
    let message = "a new name is made of identifiers joined by dots";
    json.check(name.split('.').all(is_identifier), "template_import_rename_invalid", message)?;
    Some(name)
}

/// Refuses renames that give two of `names` one spelling.
pub fn check_distinct<'a>(names: impl Iterator<Item = &'a Text>, renames: &Renames, edge: &Json) -> Option<()> {
    let mut origins = FxHashMap::default();
    for name in names {
        let new = renames.get(name).unwrap_or(name);
        if let Some(other) = origins.insert(new, name).filter(|other| *other != name) {
            let message = format!("`{other}` and `{name}` would both be called `{new}`");
            return edge.fail("template_import_rename_collision", message);
        }
    }
    Some(())
}

/// The new names of one edge.
struct Renaming {
    templates: Renames,
    sets: Renames,
    /// Metaparameters and rebound free names, which share their places in an expression.
    values: Renames,
}

impl Renaming {
    fn read(edge: &Json, library: &Declarations, terms: &mut Terms) -> Option<Renaming> {
        let prefix = edge.get("prefix").map_or(Some(None), |prefix| new_name(&prefix).map(Some))?;
        let sets = || library.sets.iter().map(|set| &set.name);
        let exported = || library.templates.names().chain(sets()).chain(library.metaparameters.names());
        let explicit = all(edge.map("rename").into_iter().map(|entry| {
            if !exported().any(|name| *name == entry.name) {
                let message = format!("the library exports no `{}` here", entry.name);
                let finding = Diagnostic::invalid("template_import_rename_unknown_name", message).at(entry.span);
                return edge.findings().misspelt(finding, &entry.name, exported());
            }
            Some((entry.name, new_name(&entry.value)?))
        }))?;
        let explicit: Renames = explicit.into_iter().collect();
        let renames = |names: Vec<&Text>| {
            let prefixed = |name: &Text| prefix.as_ref().map(|prefix| format!("{prefix}.{name}").into());
            let new = |&name: &&Text| Some((name.clone(), explicit.get(name).cloned().or_else(|| prefixed(name))?));
            let renames: Renames = names.iter().filter_map(new).collect();
            check_distinct(names.into_iter(), &renames, edge).map(|()| renames)
        };
        let mut renaming = Renaming {
            templates: renames(library.templates.names().collect())?,
            sets: renames(sets().collect())?,
            values: renames(library.metaparameters.names().collect())?,
        };
        if edge.has("rebind") {
            renaming.rebind(edge, library, terms)?;
        }
        Some(renaming)
    }

    fn rebind(&mut self, edge: &Json, library: &Declarations, terms: &mut Terms) -> Option<()> {
        let (mut free, mut loops) = (FxHashSet::default(), FxHashSet::default());
        for Declared { value: template, .. } in library.templates.iter() {
            for term in template.pattern.into_iter().chain([template.body]) {
                terms.for_each_name(term, |role, name| match role {
                    Role::Loop => drop(loops.insert(name.clone())),
                    _ if role.takes_value() && !template.params.contains(name) => drop(free.insert(name.clone())),
                    _ => {}
                });
            }
        }
        for set in &library.sets {
            if let SetDefinition::Ragged { offsets, values, .. } = &set.value {
                free.extend([offsets.clone(), values.clone()]);
            }
        }
        let rebinds = all(edge.map("rebind").into_iter().map(|entry| {
            let name = &entry.name;
            entry.value.check(
                !loops.contains(name),
                "template_import_rename_invalid",
                "this would rebind a loop index",
            )?;
            let declared =
                library.metaparameters.get(name).is_some() || library.sets.iter().any(|set| set.name == *name);
            if declared || !free.contains(name) {
                let message = format!("`{name}` is not a free name of the library");
                let finding = Diagnostic::invalid("template_import_rebind_unknown_name", message).at(entry.span);
                return edge.findings().misspelt(finding, name, &free);
            }
            Some((entry.name, new_name(&entry.value)?))
        }))?;
        let params = || library.templates.iter().flat_map(|template| &template.value.params);
        if let Some((old, new)) = rebinds.iter().find(|(old, new)| old != new && params().any(|param| param == new)) {
            let message = format!("`{old}` cannot become `{new}`, which is a parameter of a template");
            return edge.fail("template_import_rename_collision", message);
        }
        self.values.extend(rebinds);
        let mut names: Vec<&Text> = free.iter().chain(&loops).collect();
        names.sort();
        check_distinct(names.into_iter(), &self.values, edge)
    }

    fn name(&self, role: Role, name: &Text) -> Option<Text> {
        let set = self.sets.get(name).filter(|_| role.takes_axis());
        let value = self.values.get(name).filter(|_| role.takes_value());
        set.or(value).or(self.templates.get(name).filter(|_| role == Role::Template)).cloned()
    }

    fn apply(&self, library: &Declarations, terms: &mut Terms, edge: &Json) -> Option<Declarations> {
        if self.templates.is_empty() && self.sets.is_empty() && self.values.is_empty() {
            return Some(library.clone());
        }
        let new = |role, name: &Text| self.name(role, name).unwrap_or_else(|| name.clone());
        let axes = |names: &[Text]| names.iter().map(|name| new(Role::Axis, name)).collect();
        let mut renamed = Declarations::default();
        for Declared { name, span, value: old } in library.templates.iter() {
            let mut loops = FxHashSet::default();
            terms.for_each_name(old.body, |role, name| loops.extend((role == Role::Loop).then(|| name.clone())));
            let rename = |role, name: &Text| match role {
                Role::Template => self.name(role, name),
                _ if old.params.contains(name) => None,
                // The name of an index set is also passed to another template as an argument.
                Role::Value if !loops.contains(name) => self.name(Role::Either, name),
                _ => self.name(role, name),
            };
            let mut value = map_terms(old, |term| terms.rename(term, rename));
            value.shapes.iter_mut().for_each(|(_, shape)| *shape = axes(shape));
            value.defines =
                value.defines.or_else(|| Some(name.clone()).filter(|name| self.templates.contains_key(name)));
            renamed.templates.insert(Declared { name: new(Role::Template, name), span: *span, value }).ok()?;
        }
        for Declared { name, span, value } in &library.sets {
            let value = match value {
                SetDefinition::Interval(size, is_record_axis) => {
                    SetDefinition::Interval(terms.rename(*size, |role, name| self.name(role, name)), *is_record_axis)
                }
                SetDefinition::Ragged { parents, offsets, values } => SetDefinition::Ragged {
                    parents: axes(parents),
                    offsets: new(Role::Value, offsets),
                    values: new(Role::Value, values),
                },
                other => other.clone(),
            };
            renamed.sets.push(Declared { name: new(Role::Axis, name), span: *span, value });
        }
        for open in library.metaparameters.iter() {
            let open = Declared { name: new(Role::Value, &open.name), ..open.clone() };
            renamed.metaparameters.insert(open).map_err(|conflict| edge.findings().add(conflict)).ok()?;
        }
        Some(renamed)
    }
}
