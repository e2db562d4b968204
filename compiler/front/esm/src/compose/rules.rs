//! The templates of one scope, checked and indexed for rewriting.

use super::declarations::{Declared, Namespace, Template};
use super::rewrite::Rewriter;
use crate::findings::Findings;
use crate::json::{Json, Text};
use crate::limits::MAX_TEMPLATE_DEPTH;
use crate::term::{Operation, REFERENCE, Role, Term, TermId, Terms, is_core};
use crate::version;
use esmc_model::Real;
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

pub struct Rules {
    pub templates: Namespace<Template>,
    /// Whether they are matched by the rules of format 2.4.
    pub are_operators: bool,
    /// The templates that may fire at each operator, as positions, the preferred one first.
    by_operator: FxHashMap<Text, Vec<usize>>,
    /// Those whose pattern is not an operation.
    anywhere: Vec<usize>,
    /// Whether any pattern can match a term that holds only core operators.
    pub match_core: bool,
    reach: FxHashMap<Text, Reach>,
}

/// What a template's body holds, directly or through the templates that it refers to.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub target: bool,
    pub enumeration: bool,
    depth: usize,
}

impl Rules {
    pub fn new(templates: Namespace<Template>, owner: &Json, terms: &mut Terms, findings: &Findings) -> Option<Rules> {
        let (by_operator, anywhere, reach) = Default::default();
        let mut rules = Rules {
            templates,
            are_operators: version::has_operators(owner),
            by_operator,
            anywhere,
            match_core: false,
            reach,
        };
        let mut order: Vec<_> = rules.templates.iter().enumerate().filter(|(_, t)| !t.value.reference_only).collect();
        order.sort_by_key(|&(position, _)| rules.preference(position));
        for (position, Declared { name, value: template, .. }) in order {
            let operators = match template.pattern.map(|pattern| terms.get(pattern)).as_deref() {
                Some(Term::Op(root)) => vec![root.op.clone()],
                Some(_) => {
                    rules.anywhere.push(position);
                    Vec::new()
                }
                None => [name]
                    .into_iter()
                    .chain(&template.defines)
                    .filter(|op| !is_core(op) || crate::version::is_reused(op))
                    .cloned()
                    .collect(),
            };
            operators.into_iter().for_each(|op| rules.by_operator.entry(op).or_default().push(position));
            rules.match_core |= template.pattern.is_some_and(|pattern| !terms.contains(pattern).target);
        }
        let mut reach = FxHashMap::default();
        for template in rules.templates.iter() {
            rules.explore(template, &mut Vec::new(), &mut reach, terms).map_err(|fault| findings.add(fault)).ok()?;
        }
        Some(Rules { reach, ..rules })
    }

    fn at(&self, position: usize) -> &Declared<Template> {
        &self.templates.iter().as_slice()[position]
    }

    /// The highest priority wins; then, from 2.4, a template with a `where`; then the first declared.
    fn preference(&self, position: usize) -> impl Ord + use<> {
        let template = &self.at(position).value;
        (Reverse(template.priority), self.are_operators && template.shapes.is_empty(), position)
    }

    /// The templates that may fire at a term, the preferred one first.
    pub fn candidates(&self, term: &Term) -> Vec<&Declared<Template>> {
        let named = if let Term::Op(operation) = term { self.by_operator.get(&operation.op) } else { None };
        let mut positions: Vec<usize> = named.into_iter().flatten().chain(&self.anywhere).copied().collect();
        if !self.anywhere.is_empty() {
            positions.sort_by_key(|&position| self.preference(position));
        }
        positions.into_iter().map(|position| self.at(position)).collect()
    }

    pub fn reach(&self, template: &str) -> Reach {
        self.reach.get(template).copied().unwrap_or_default()
    }

    /// Follows the references in a body, refusing a cycle or too long a chain.
    fn explore<'a>(
        &'a self,
        template: &'a Declared<Template>,
        path: &mut Vec<&'a str>,
        done: &mut FxHashMap<Text, Reach>,
        terms: &mut Terms,
    ) -> Result<Reach, Diagnostic> {
        let longest = if self.are_operators { MAX_TEMPLATE_DEPTH } else { MAX_TEMPLATE_DEPTH / 2 };
        let too_deep = || {
            let message = format!("templates refer to one another more than {longest} deep");
            Diagnostic::invalid("template_body_expansion_too_deep", message).at(template.span)
        };
        if let Some(&reach) = done.get(&template.name) {
            return Ok(reach);
        }
        if let Some(start) = path.iter().position(|&name| name == &*template.name) {
            let message = format!("`{}` refers to itself", template.name);
            let finding = Diagnostic::invalid("apply_expression_template_recursive_body", message).at(template.span);
            return Err(finding.note(format!("the cycle is {} -> {}", path[start..].join(" -> "), template.name)));
        }
        if path.len() == longest {
            return Err(too_deep());
        }
        let contains = terms.contains(template.value.body);
        let mut reach = Reach { target: contains.target, enumeration: contains.enumeration, depth: 1 };
        let mut callees = Vec::new();
        if contains.reference {
            terms.for_each_name(template.value.body, |role, name| {
                callees.extend(self.templates.get(name).filter(|_| role == Role::Template));
            });
        }
        path.push(&template.name);
        for callee in callees {
            let inner = self.explore(callee, path, done, terms)?;
            reach.target |= inner.target;
            reach.enumeration |= inner.enumeration;
            reach.depth = reach.depth.max(inner.depth + 1);
        }
        path.pop();
        done.insert(template.name.clone(), reach);
        if reach.depth > longest { Err(too_deep()) } else { Ok(reach) }
    }

    /// Refuses a body that refers to a template outside this scope.
    pub fn check_references(&self, terms: &mut Terms, findings: &Findings) {
        for template in self.templates.iter() {
            terms.for_each_name(template.value.body, |role, name| {
                if role == Role::Template && self.templates.get(name).is_none() {
                    findings.misspelt::<(), _>(unknown_template(name, template.span), name, self.templates.names());
                }
            });
        }
    }

    /// The body of a library's template with each `enum` that the library itself spells turned into its number.
    pub fn lower_own_enums(&self, template: &Template, library: &Json, terms: &mut Terms) -> TermId {
        let mut body = template.body;
        if self.reach.values().any(|reach| reach.enumeration) {
            body = Rewriter::new(self, library.findings()).expand_enum_references(body, terms);
        }
        lower_enums(body, &template.params, library, terms, &mut FxHashMap::default())
    }
}

pub fn unknown_template(name: &str, span: Span) -> Diagnostic {
    Diagnostic::invalid("apply_expression_template_unknown_template", format!("no template `{name}` is in scope"))
        .at(span)
}

/// The template that a reference names, and what it binds.
pub fn reference(term: &Term, terms: &Terms) -> Option<(Text, Vec<(Text, TermId)>)> {
    let Term::Op(operation @ Operation { op, .. }) = term else { return None };
    let name = terms.name(operation.field("name").filter(|_| &**op == REFERENCE)?)?;
    Some((name, operation.field("bindings").and_then(|bindings| terms.entries(bindings)).unwrap_or_default()))
}

fn lower_enums(
    id: TermId,
    open: &[Text],
    file: &Json,
    terms: &mut Terms,
    done: &mut FxHashMap<TermId, TermId>,
) -> TermId {
    if let Some(&lowered) = done.get(&id).or((!terms.contains(id).enumeration).then_some(&id)) {
        return lowered;
    }
    let lowered = match &*terms.get(id) {
        Term::Op(operation) if &*operation.op == "enum" => {
            let is_open = |&arg: &TermId| terms.name(arg).is_some_and(|name| open.contains(&name));
            let span = terms.span(id, Span::NONE);
            let value =
                if operation.args.iter().any(is_open) { None } else { enum_value(operation, span, file, terms) };
            value.map_or(id, |value| terms.add(Term::Number(Real(value)), span))
        }
        _ => terms.map_children(id, |terms, child| lower_enums(child, open, file, terms, done)),
    };
    done.insert(id, lowered);
    lowered
}

/// The number that an `enum` operation stands for in `file`.
pub fn enum_value(operation: &Operation, span: Span, file: &Json, terms: &Terms) -> Option<f64> {
    let findings = file.findings();
    let names: Option<Vec<Text>> = operation.args.iter().map(|&arg| terms.name(arg)).collect();
    let Some([name, symbol]) = names.as_deref() else {
        return findings.fail(Diagnostic::invalid("schema", "`enum` takes the name of an enum and a symbol").at(span));
    };
    let Some(members) = file.get("enums").and_then(|enums| enums.get(name)) else {
        let finding = Diagnostic::invalid("unknown_enum", format!("this file declares no enum `{name}`")).at(span);
        return findings.misspelt(finding, name, file.map("enums").into_iter().map(|entry| entry.name));
    };
    let Some(member) = members.get(symbol) else {
        let finding = Diagnostic::invalid("unknown_enum_symbol", format!("`{name}` has no symbol `{symbol}`")).at(span);
        return findings.misspelt(finding, symbol, members.entries().into_iter().map(|entry| entry.name));
    };
    member.number()
}
