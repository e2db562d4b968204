//! What an import carries: templates, index sets and metaparameters, read from a file and merged by name.

use crate::findings::{Findings, all};
use crate::json::{Entry, Json, Text, Value};
use crate::limits::MAX_TEMPLATES;
use crate::term::{Term, TermId, Terms, is_core};
use crate::version::{self, Version};
use esmc_model::Member;
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// A declaration. Two of one name may meet in a scope if their values are equal.
#[derive(Clone, Debug)]
pub struct Declared<T> {
    pub name: Text,
    pub span: Span,
    pub value: T,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub params: Vec<Text>,
    pub body: TermId,
    pub pattern: Option<TermId>,
    /// The index sets over which the variable bound to a parameter must be declared.
    pub shapes: Vec<(Text, Vec<Text>)>,
    pub priority: i64,
    /// The operator whose calls it answers, besides one spelled as its own name.
    pub defines: Option<Text>,
    /// Whether it is reached only by a reference.
    pub reference_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SetDefinition {
    /// A size, and whether it is a record axis.
    Interval(TermId, bool),
    Categorical(Vec<Member>),
    Derived {
        producer: Text,
        member_factor: Option<Text>,
    },
    Ragged {
        parents: Vec<Text>,
        offsets: Text,
        values: Text,
    },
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

    /// The index sets and metaparameters at the top of a document.
    pub fn of_document(document: &Json, terms: &mut Terms) -> Declarations {
        let mut declarations = Declarations::default();
        for Entry { name, span, value } in document.map("index_sets") {
            declarations.sets.extend(read_set(&value, terms).map(|value| Declared { name, span, value }));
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
        let entries = version::templates(owner).map(|block| block.entries()).unwrap_or_default();
        all(entries.into_iter().map(|entry| {
            let value = read_template(&entry, version::has_operators(owner), terms)?;
            declarations.templates.insert(Declared { name: entry.name, span: entry.span, value }).ok()
        }))?;
        Some(declarations)
    }
}

pub fn texts(list: &[Json]) -> Option<Vec<Text>> {
    all(list.iter().map(Json::text))
}

fn read_set(json: &Json, terms: &mut Terms) -> Option<SetDefinition> {
    json.fields(&["kind", "size", "members", "from_faq", "member_factor", "of", "offsets", "values", "records"])?;
    json.key("records").inspect(|&span| version::since(json, Version::TEMPLATES_ONLY, "schema", "`records`", span));
    let is_record_axis = json.flag_at("records").unwrap_or(false);
    json.check(!is_record_axis || json.has("size"), "schema", "only an interval can be a record axis")?;
    let text = |key| json.need(key)?.text();
    Some(match json.need("kind")?.keyword(&["interval", "categorical", "derived", "ragged"])? {
        "interval" => SetDefinition::Interval(terms.read_template(&json.need("size")?)?, is_record_axis),
        "categorical" => SetDefinition::Categorical(all(json.need("members")?.items().iter().map(read_member))?),
        "derived" => {
            let member_factor = json.get("member_factor").and_then(|factor| factor.text());
            SetDefinition::Derived { producer: text("from_faq")?, member_factor }
        }
        _ => {
            let (parents, offsets, values) = (texts(&json.need("of")?.items()), text("offsets"), text("values"));
            SetDefinition::Ragged { parents: parents?, offsets: offsets?, values: values? }
        }
    })
}

fn read_member(json: &Json) -> Option<Member> {
    match json.value() {
        Value::Text(text) => Some(Member::Text(text.to_string())),
        Value::Number(_) => json.integer().map(Member::Integer),
        _ => json.mistyped("a string or an integer"),
    }
}

fn read_template(entry: &Entry, is_operator: bool, terms: &mut Terms) -> Option<Template> {
    const INVALID: &str = "apply_expression_template_invalid_declaration";
    let known = ["params", "body", "match", "where", "priority", "description", "defines", "units", "reference_only"];
    let json = entry.value.fields(&known)?;
    let listed = json.need("params")?;
    let params = texts(&listed.items())?;
    let mut distinct: Vec<&Text> = params.iter().filter(|param| !param.is_empty()).collect();
    distinct.sort();
    distinct.dedup();
    listed.check(distinct.len() == params.len(), INVALID, "the parameters must be distinct and not empty")?;
    let body = terms.read_template(&json.need("body")?);
    let pattern = match json.get("match") {
        Some(pattern) => {
            let term = terms.read_template(&pattern)?;
            pattern.check(!terms.contains(term).reference, INVALID, "a pattern cannot refer to a template")?;
            Some(term)
        }
        None => None,
    };
    let shapes = all(json.map("where").into_iter().map(|constraint| {
        constraint.value.check(params.contains(&constraint.name), INVALID, "this constrains no parameter")?;
        Some((constraint.name, texts(&constraint.value.fields(&["shape"])?.need("shape")?.some_items())?))
    }))?;

    json.check(shapes.is_empty() || pattern.is_some() || is_operator, INVALID, "`where` needs a `match`")?;
    let defines = json.get("defines").and_then(|defines| defines.text());
    let reference_only = json.flag_at("reference_only").unwrap_or(false);
    let core_pattern =
        pattern.is_some_and(|pattern| matches!(&*terms.get(pattern), Term::Op(root) if is_core(&root.op)));
    let defined = defines.as_ref().or(pattern.is_none().then_some(&entry.name));
    let reserved = |name: &&Text| is_core(name) && version::replacement(name).is_none();
    if let Some(core) = defined.filter(reserved).filter(|_| is_operator && !core_pattern && !reference_only) {
        let message = format!("`{core}` is a core operator, and cannot be defined");
        return json.findings().fail(Diagnostic::invalid("operator_defines_core_op", message).at(entry.span));
    }
    let priority = json.get("priority").and_then(|priority| priority.integer()).unwrap_or(0);
    let body = if is_operator { super::unit_expression::declare(body?, json, pattern, terms)? } else { body? };
    Some(Template { params, body, pattern, shapes, priority, defines, reference_only })
}
