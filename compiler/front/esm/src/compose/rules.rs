//! The templates of one scope, checked and indexed for rewriting.

use super::declarations::{Declared, Namespace};
use super::templates::Template;
use crate::dialect;
use crate::findings::Findings;
use crate::json::{Json, Text};
use crate::limits::MAX_TEMPLATE_DEPTH;
use crate::term::{Role, Term, Terms, is_core};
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
    /// The rules of a component or a library, unless their references form a cycle or too long a chain.
    pub fn new(templates: Namespace<Template>, owner: &Json, terms: &mut Terms) -> Option<Rules> {
        let mut rules = Rules {
            templates,
            are_operators: dialect::has_operators(owner),
            by_operator: FxHashMap::default(),
            anywhere: Vec::new(),
            match_core: false,
            reach: FxHashMap::default(),
        };
        rules.index(terms);
        let mut reach = FxHashMap::default();
        for template in rules.templates.iter() {
            owner.findings().accept(rules.explore(template, &mut Vec::new(), &mut reach, terms))?;
        }
        Some(Rules { reach, ..rules })
    }

    /// Files each template that can fire under the operators at which it may.
    fn index(&mut self, terms: &Terms) {
        let can_fire = self.templates.iter().enumerate().filter(|(_, template)| !template.value.reference_only);
        let mut positions: Vec<usize> = can_fire.map(|(position, _)| position).collect();
        positions.sort_by_key(|&position| self.preference(position));
        for position in positions {
            let Declared { name, value: template, .. } = self.templates.at(position);
            let mut file_under = |op: &Text| self.by_operator.entry(op.clone()).or_default().push(position);
            let Some(pattern) = template.pattern else {
                let answered = [name].into_iter().chain(&template.defines);
                answered.filter(|op| !is_core(op) || dialect::is_reused(op)).for_each(file_under);
                continue;
            };
            match &*terms.get(pattern) {
                Term::Op(root) => file_under(&root.op),
                _ => self.anywhere.push(position),
            }
            self.match_core |= !terms.contains(pattern).target;
        }
    }

    /// The highest priority wins; then, from 2.4, a template with a `where`; then the first declared.
    fn preference(&self, position: usize) -> impl Ord + use<> {
        let template = &self.templates.at(position).value;
        (Reverse(template.priority), self.are_operators && template.constraints.is_empty(), position)
    }

    /// The templates that may fire at a term, the preferred one first.
    pub fn candidates(&self, term: &Term) -> Vec<&Declared<Template>> {
        let named = if let Term::Op(operation) = term { self.by_operator.get(&operation.op) } else { None };
        let mut positions: Vec<usize> = named.into_iter().flatten().chain(&self.anywhere).copied().collect();
        if !self.anywhere.is_empty() {
            positions.sort_by_key(|&position| self.preference(position));
        }
        positions.into_iter().map(|position| self.templates.at(position)).collect()
    }

    pub fn reach(&self, template: &str) -> Reach {
        self.reach.get(template).copied().unwrap_or_default()
    }

    pub fn reach_enums(&self) -> bool {
        self.reach.values().any(|reach| reach.enumeration)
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
                    findings.add_misspelt(unknown_template(name, template.span), name, self.templates.names());
                }
            });
        }
    }
}

pub fn unknown_template(name: &str, span: Span) -> Diagnostic {
    Diagnostic::invalid("apply_expression_template_unknown_template", format!("no template `{name}` is in scope"))
        .at(span)
}
