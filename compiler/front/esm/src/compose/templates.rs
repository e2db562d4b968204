//! One template, and the references that apply it.

use super::unit_expression;
use crate::dialect;
use crate::findings::all;
use crate::json::{Entry, Json, Text};
use crate::term::{REFERENCE, Role, Term, TermId, Terms, is_core};
use esmc_source::{Diagnostic, Span};

const INVALID: &str = "apply_expression_template_invalid_declaration";

const FIELDS: [&str; 9] =
    ["params", "body", "match", "where", "priority", "description", "defines", "units", "reference_only"];

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub params: Vec<Text>,
    pub body: TermId,
    pub pattern: Option<TermId>,
    pub constraints: Vec<Constraint>,
    pub priority: i64,
    /// The operator whose calls it answers, besides one spelled as its own name.
    pub defines: Option<Text>,
    /// Whether it is reached only by a reference.
    pub reference_only: bool,
}

/// One entry of a `where`: the index sets over which the variable that is bound to a parameter must be declared.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub param: Text,
    pub shape: Vec<Text>,
}

/// The term that each parameter of a template stands for.
pub type Bindings = Vec<(Text, TermId)>;

pub fn bound(bindings: &[(Text, TermId)], param: &str) -> Option<TermId> {
    bindings.iter().find(|(name, _)| **name == *param).map(|(_, value)| *value)
}

impl Template {
    /// `is_operator` says whether it follows the rules of format 2.4.
    pub fn read(entry: &Entry, is_operator: bool, terms: &mut Terms) -> Option<Template> {
        let json = entry.value.fields(&FIELDS)?;
        let params = read_params(&json.need("params")?)?;
        let body = terms.read_template(&json.need("body")?);
        let pattern = json.optional("match", |pattern| read_pattern(pattern, terms))?;
        let constraints = all(json.map("where").into_iter().map(|entry| read_constraint(entry, &params)))?;
        json.check(constraints.is_empty() || pattern.is_some() || is_operator, INVALID, "`where` needs a `match`")?;

        let defines = json.get("defines").and_then(|defines| defines.text());
        let reference_only = json.flag_at("reference_only").unwrap_or(false);
        let matches_core = |pattern| matches!(&*terms.get(pattern), Term::Op(root) if is_core(&root.op));
        if is_operator && !reference_only && !pattern.is_some_and(matches_core) {
            let by_own_name = pattern.is_none().then_some(&entry.name);
            check_definable(defines.as_ref().or(by_own_name), entry)?;
        }
        let priority = json.get("priority").and_then(|priority| priority.integer()).unwrap_or(0);
        let body = if is_operator { unit_expression::declare(body?, json, pattern, terms)? } else { body? };
        Some(Template { params, body, pattern, constraints, priority, defines, reference_only })
    }

    /// The template with `map` applied to its body and its pattern.
    pub fn map_terms(&self, mut map: impl FnMut(TermId) -> TermId) -> Template {
        Template { body: map(self.body), pattern: self.pattern.map(&mut map), ..self.clone() }
    }

    /// The body with its parameters replaced, wherever they are spelled.
    pub fn apply(&self, bindings: &Bindings, terms: &mut Terms) -> TermId {
        self.substitute(bindings, terms, |_, _, value| value)
    }

    /// The same, with each argument that stands for a value hidden from patterns.
    pub fn apply_sealed(&self, bindings: &Bindings, terms: &mut Terms) -> TermId {
        self.substitute(bindings, terms, |terms, role, value| match role {
            Role::Value => terms.add(Term::Sealed(value), terms.span(value, Span::NONE)),
            _ => value,
        })
    }

    fn substitute(
        &self,
        bindings: &Bindings,
        terms: &mut Terms,
        wrap: fn(&mut Terms, Role, TermId) -> TermId,
    ) -> TermId {
        if bindings.is_empty() {
            return self.body;
        }
        terms.replace_names(self.body, |terms, role, name| {
            let value = bound(bindings, name).filter(|_| role != Role::Template)?;
            Some(wrap(terms, role, value))
        })
    }
}

fn read_params(list: &Json) -> Option<Vec<Text>> {
    let params = all(list.items().iter().map(Json::text))?;
    let mut distinct: Vec<&Text> = params.iter().filter(|param| !param.is_empty()).collect();
    distinct.sort();
    distinct.dedup();
    list.check(distinct.len() == params.len(), INVALID, "the parameters must be distinct and not empty")?;
    Some(params)
}

fn read_pattern(json: &Json, terms: &mut Terms) -> Option<TermId> {
    let pattern = terms.read_template(json)?;
    json.check(!terms.contains(pattern).reference, INVALID, "a pattern cannot refer to a template")?;
    Some(pattern)
}

fn read_constraint(Entry { name: param, value: json, .. }: Entry, params: &[Text]) -> Option<Constraint> {
    json.check(params.contains(&param), INVALID, "this constrains no parameter")?;
    let shape = all(json.fields(&["shape"])?.need("shape")?.some_items().iter().map(Json::text))?;
    Some(Constraint { param, shape })
}

/// Refuses a definition of an operator to which the format itself gives a meaning.
fn check_definable(operator: Option<&Text>, entry: &Entry) -> Option<()> {
    let Some(core) = operator.filter(|op| is_core(op) && dialect::replacement(op).is_none()) else { return Some(()) };
    let message = format!("`{core}` is a core operator, and cannot be defined");
    entry.value.findings().fail(Diagnostic::invalid("operator_defines_core_op", message).at(entry.span))
}

/// A term that applies a template by name.
pub struct Reference {
    pub name: Text,
    pub bindings: Bindings,
}

impl Reference {
    pub fn of(term: &Term, terms: &Terms) -> Option<Reference> {
        let (name, bindings) = match term {
            Term::Op(operation) if term.is_op(REFERENCE) => {
                (terms.name(operation.field("name")?)?, operation.field("bindings"))
            }
            Term::Fired { rule, bindings } => (rule.clone(), Some(*bindings)),
            _ => return None,
        };
        Some(Reference { name, bindings: bindings.and_then(|bindings| terms.entries(bindings)).unwrap_or_default() })
    }
}
