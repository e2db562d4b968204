//! Template libraries. A library is resolved once in its own scope; each import of it then binds its metaparameters,
//! filters its templates and renames what is left.

use super::declarations::Declarations;
use super::enums;
use super::files::Files;
use super::renaming::Renaming;
use super::rules::Rules;
use crate::dialect;
use crate::findings::{Findings, all};
use crate::json::{Entry, Json};
use crate::limits::MAX_FILE_DEPTH;
use crate::term::{Role, Term, TermId, Terms};
use esmc_source::{Diagnostic, FileId, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// An entry of an import list.
pub struct Import {
    json: Json,
    pub bindings: Vec<Binding>,
}

/// The value that an import gives to a metaparameter of its library.
pub struct Binding {
    pub entry: Entry,
    pub value: TermId,
}

impl Import {
    /// The entries of an import list.
    pub fn list(list: Option<Json>, terms: &mut Terms) -> Vec<Import> {
        let entries = list.map(|list| list.items()).unwrap_or_default();
        entries.into_iter().filter_map(|json| Import::read(json, terms)).collect()
    }

    fn read(json: Json, terms: &mut Terms) -> Option<Import> {
        json.fields(&["ref", "only", "bindings", "prefix", "rename", "rebind"])?;
        let binding = |entry: Entry| Some(Binding { value: terms.read(&entry.value)?, entry });
        Some(Import { bindings: all(json.map("bindings").into_iter().map(binding))?, json })
    }
}

/// Follows imports, and remembers the libraries that they lead to.
pub struct Importer<'a> {
    pub files: &'a mut Files,
    pub terms: &'a mut Terms,
    /// `None` for a library that is wrong, which has been reported.
    libraries: FxHashMap<FileId, Option<Rc<Declarations>>>,
    /// The libraries that are being resolved, outermost first.
    importing: Vec<FileId>,
}

impl<'a> Importer<'a> {
    pub fn new(files: &'a mut Files, terms: &'a mut Terms) -> Self {
        Importer { files, terms, libraries: FxHashMap::default(), importing: Vec::new() }
    }

    /// What `imports` bring, in order, and then the templates that `owner` defines.
    pub fn scope(&mut self, owner: &Json, imports: &[Import]) -> Option<Declarations> {
        let mut parts: Vec<_> = imports.iter().map(|import| self.import(import)).collect();
        parts.push(Declarations::of_templates(owner, self.terms));
        let mut scope = Declarations::default();
        all(parts.into_iter().map(|part| scope.merge(part?, owner.findings())))?;
        Some(scope)
    }

    fn import(&mut self, import: &Import) -> Option<Declarations> {
        let library = self.library(&import.json.need("ref")?)?;
        let bound = bind(&library, import, self.terms)?;
        let kept = filter(bound, &import.json, self.terms)?;
        Renaming::read(&import.json, &kept, self.terms)?.apply(&kept, self.terms, import.json.findings())
    }

    fn library(&mut self, reference: &Json) -> Option<Rc<Declarations>> {
        let document = self.files.follow(reference, "template_import_unresolved")?;
        check_is_library(&document, reference)?;
        let file = document.span().file;
        if let Some(known) = self.libraries.get(&file) {
            return known.clone();
        }
        if self.importing.contains(&file) {
            return reference
                .fail("template_import_cycle", format!("`{}` imports itself", self.files.sources.name(file)));
        }
        if self.importing.len() == MAX_FILE_DEPTH {
            let message = format!("imports are nested more than {MAX_FILE_DEPTH} deep");
            return reference.findings().fail(Diagnostic::unsupported("limit_exceeded", message).at(reference.span()));
        }
        self.importing.push(file);
        let library = self.resolve_library(&document).map(Rc::new);
        self.importing.pop();
        self.libraries.insert(file, library.clone());
        library
    }

    /// Everything that a library exports, under its own names.
    pub fn resolve_library(&mut self, document: &Json) -> Option<Declarations> {
        let findings = document.findings();
        let imports = Import::list(dialect::imports(document), self.terms);
        let mut library = self.scope(document, &imports)?;
        library.merge(Declarations::of_document(document, self.terms), findings)?;
        check_loop_names(&library, self.terms, findings);
        let rules = Rules::new(std::mem::take(&mut library.templates), document, self.terms)?;
        rules.check_references(self.terms, findings);

        // An `enum` means what it does in the library's own file, so it cannot be left for the importer.
        for mut template in rules.templates.iter().cloned() {
            if template.span.file == document.span().file {
                template.value.body = enums::lower_in_library(&template.value, &rules, document, self.terms);
            }
            library.templates.insert(template).ok()?;
        }
        Some(library)
    }
}

fn check_is_library(document: &Json, reference: &Json) -> Option<()> {
    if document.has("coupling_roles") {
        return reference.fail("template_import_is_coupling_library", "this file is a coupling library");
    }
    let payload = ["models", "reaction_systems", "data_sources", "coupling", "domain"];
    let is_library = dialect::templates(document).is_some() && !payload.iter().any(|key| document.has(key));
    reference.check(is_library, "template_import_not_library", "this file is not a library of templates")
}

/// Refuses a loop index that is spelled like a metaparameter, which substitution would turn into a constant.
pub fn check_loop_names(scope: &Declarations, terms: &mut Terms, findings: &Findings) {
    if scope.metaparameters.is_empty() {
        return;
    }
    for template in scope.templates.iter() {
        terms.for_each_name(template.value.body, |role, name| {
            if let Some(metaparameter) = scope.metaparameters.get(name).filter(|_| role == Role::Loop) {
                let message = format!("`{name}` is both a metaparameter and a loop index");
                let finding = Diagnostic::invalid("metaparameter_name_conflict", message).at(metaparameter.span);
                findings.add(finding.label(template.span, "this template loops over it"));
            }
        });
    }
}

fn unknown_name(message: String, span: Span) -> Diagnostic {
    Diagnostic::invalid("template_import_unknown_name", message).at(span)
}

/// Applies `bindings`.
fn bind(library: &Declarations, import: &Import, terms: &mut Terms) -> Option<Declarations> {
    let values = all(import.bindings.iter().map(|Binding { entry, value }| {
        if library.metaparameters.get(&entry.name).is_none() {
            let finding = unknown_name(format!("the library has no open metaparameter `{}`", entry.name), entry.span);
            return import.json.findings().misspelt(finding, &entry.name, library.metaparameters.names());
        }
        // A literal can be checked at once. An expression waits for the metaparameters that it names.
        if matches!(*terms.get(*value), Term::Number(_) | Term::Flag(_)) {
            terms.fold(*value, entry.value.span(), &|_| None)?;
        }
        Some((entry.name.clone(), *value))
    }))?;
    Some(library.close(&values.into_iter().collect(), terms))
}

/// Applies `only`, keeping what the chosen templates refer to or call.
fn filter(mut library: Declarations, import: &Json, terms: &Terms) -> Option<Declarations> {
    let Some(only) = import.get("only") else { return Some(library) };
    let templates = std::mem::take(&mut library.templates);
    let mut pending = all(only.some_items().iter().map(|item| {
        let name = item.text()?;
        templates.get(&name).or_else(|| {
            let finding = unknown_name(format!("the library has no `{name}`"), item.span());
            import.findings().misspelt(finding, &name, templates.names())
        })
    }))?;
    let mut kept = FxHashSet::default();
    while let Some(template) = pending.pop() {
        if kept.insert(&template.name) {
            terms.for_each_operation(template.value.body, |operation| {
                let named = operation.field("name").and_then(|name| terms.name(name));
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
