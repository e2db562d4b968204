//! What an import carries: templates, index sets and metaparameters, read from a file and merged by name.

use super::sets::SetDefinition;
use super::templates::Template;
use crate::dialect;
use crate::findings::{Findings, all};
use crate::json::{Entry, Json, Text};
use crate::limits::MAX_TEMPLATES;
use crate::term::{TermId, Terms};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// A declaration. Two of one name may meet in a scope if their values are equal.
#[derive(Clone, Debug)]
pub struct Declared<T> {
    pub name: Text,
    pub span: Span,
    pub value: T,
}

/// Declarations of one kind, in the order in which they arrived.
#[derive(Clone, Debug)]
pub struct Namespace<T> {
    entries: Vec<Declared<T>>,
    positions: FxHashMap<Text, usize>,
}

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: PartialEq> Namespace<T> {
    /// Adds a declaration, or returns the different one that already has its name.
    pub fn insert(&mut self, declared: Declared<T>) -> Result<(), Diagnostic> {
        let position = *self.positions.entry(declared.name.clone()).or_insert(self.entries.len());
        match self.entries.get(position) {
            None => self.entries.push(declared),
            Some(first) if first.value == declared.value => {}
            Some(first) => {
                let message = format!("`{}` is declared twice, in different ways", declared.name);
                let finding = Diagnostic::invalid("template_import_name_conflict", message);
                return Err(finding
                    .label(declared.span, "declared again here")
                    .label(first.span, "first declared here"));
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Declared<T>> {
        self.positions.get(name).map(|&position| &self.entries[position])
    }

    /// The declaration that arrived at this position.
    pub fn at(&self, position: usize) -> &Declared<T> {
        &self.entries[position]
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Declared<T>> {
        self.entries.iter()
    }

    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.entries.iter().map(|declared| &declared.name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub templates: Namespace<Template>,
    /// Sizes may be spelled differently and still agree, so these are compared only once they are numbers.
    pub sets: Vec<Declared<SetDefinition>>,
    /// Each with its default.
    pub metaparameters: Namespace<Option<i64>>,
}

impl Declarations {
    pub fn merge(&mut self, other: Declarations, findings: &Findings) -> Option<()> {
        let templates = other.templates.entries.into_iter().map(|template| self.templates.insert(template));
        let metaparameters = other.metaparameters.entries.into_iter().map(|open| self.metaparameters.insert(open));
        templates.chain(metaparameters).filter_map(Result::err).for_each(|conflict| findings.add(conflict));
        self.sets.extend(other.sets);
        self.sets.sort_by(|a, b| a.name.cmp(&b.name));
        self.sets.dedup_by(|a, b| a.name == b.name && a.value == b.value);
        if self.templates.entries.len().max(self.sets.len()).max(self.metaparameters.entries.len()) > MAX_TEMPLATES {
            let message = format!("imports bring more than {MAX_TEMPLATES} declarations into one scope");
            return findings.fail(Diagnostic::unsupported("limit_exceeded", message));
        }
        Some(())
    }

    pub fn set_names(&self) -> impl Iterator<Item = &Text> {
        self.sets.iter().map(|set| &set.name)
    }

    /// The same declarations with the metaparameters that have `values` replaced by those.
    pub fn close(&self, values: &FxHashMap<Text, TermId>, terms: &mut Terms) -> Declarations {
        let mut closed = self.clone();
        if values.is_empty() {
            return closed;
        }
        let mut substitute = |term, params: &[Text]| {
            terms.replace_names(term, |_, role, name| {
                values.get(name).copied().filter(|_| role.takes_value() && !params.contains(name))
            })
        };
        for Declared { value: template, .. } in &mut closed.templates.entries {
            *template = template.map_terms(|term| substitute(term, &template.params));
        }
        for set in &mut closed.sets {
            if let SetDefinition::Interval { size, .. } = &mut set.value {
                *size = substitute(*size, &[]);
            }
        }
        closed.metaparameters = Namespace::default();
        for open in self.metaparameters.iter().filter(|open| !values.contains_key(&open.name)) {
            closed.metaparameters.insert(open.clone()).ok();
        }
        closed
    }

    /// The index sets and metaparameters at the top of a document.
    pub fn of_document(document: &Json, terms: &mut Terms) -> Declarations {
        let mut declarations = Declarations::default();
        for Entry { name, span, value } in document.map("index_sets") {
            declarations.sets.extend(SetDefinition::read(&value, terms).map(|value| Declared { name, span, value }));
        }
        for Entry { name, span, value } in document.map("metaparameters") {
            value
                .fields(&["type", "default", "description"])
                .and_then(|value| value.need("type")?.keyword(&["integer"]));
            let value = value.get("default").and_then(|default| default.integer());
            declarations.metaparameters.insert(Declared { name, span, value }).ok();
        }
        declarations
    }

    /// The templates that a component or a library defines, in the order of the file, which breaks ties.
    pub fn of_templates(owner: &Json, terms: &mut Terms) -> Option<Declarations> {
        let mut declarations = Declarations::default();
        let entries = dialect::templates(owner).map(|block| block.entries()).unwrap_or_default();
        all(entries.into_iter().map(|entry| {
            let value = Template::read(&entry, dialect::has_operators(owner), terms)?;
            declarations.templates.insert(Declared { name: entry.name, span: entry.span, value }).ok()
        }))?;
        Some(declarations)
    }
}
