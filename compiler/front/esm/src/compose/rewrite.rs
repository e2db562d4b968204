//! Applies the templates of one scope to a term, until none is left to apply.
//!
//! Rules fire outermost first, in passes, and a reference to a template is opaque to them. The generations differ in
//! what is a reference:
//!
//! - Before 2.4, a rule that fires leaves its body in place, and a reference that holds something to rewrite is
//!   expanded beforehand. A pattern can therefore span the edge of a body.
//! - From 2.4, a rule that fires leaves a reference to itself. Each body is rewritten on its own, with its arguments
//!   sealed, so no pattern spans the edge of one.

use super::arguments::Marker;
use super::declarations::Declared;
use super::pattern::matches;
use super::rules::Rules;
use super::templates::{Bindings, Constraint, Reference, Template, bound};
use crate::findings::Findings;
use crate::json::Text;
use crate::limits::MAX_TEMPLATE_DEPTH;
use crate::term::{REFERENCE, Role, Term, TermId, Terms, is_core};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// Whether the variable of this name is declared over exactly these index sets.
pub type HasShape<'a> = Box<dyn Fn(&str, &[Text]) -> bool + 'a>;

/// A template that is to be applied, and what its parameters stand for.
struct Application<'a> {
    template: &'a Declared<Template>,
    bindings: Bindings,
}

/// Which references an expansion opens.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Open {
    Targets,
    Enums,
    All,
}

pub struct Rewriter<'a> {
    rules: &'a Rules,
    has_shape: HasShape<'a>,
    findings: Findings,
    /// The expression of the document that is being rewritten.
    site: Span,
    last_fired: Span,
    diverged: bool,
    passed: FxHashMap<TermId, TermId>,
    expanded: FxHashMap<(TermId, Open), TermId>,
    instantiated: FxHashMap<TermId, TermId>,
    marker: Marker,
}

impl<'a> Rewriter<'a> {
    pub fn new(rules: &'a Rules, findings: &Findings) -> Self {
        Self {
            rules,
            has_shape: Box::new(|_, _| false),
            findings: findings.clone(),
            site: Span::NONE,
            last_fired: Span::NONE,
            diverged: false,
            passed: FxHashMap::default(),
            expanded: FxHashMap::default(),
            instantiated: FxHashMap::default(),
            marker: Marker::default(),
        }
    }

    /// Lets `where` constraints see the variables of a component.
    pub fn with_shapes(self, has_shape: HasShape<'a>) -> Self {
        Self { has_shape, ..self }
    }

    /// The term with every rule applied, and every reference to a template of this scope expanded.
    pub fn rewrite(&mut self, id: TermId, site: Span, terms: &mut Terms) -> Option<TermId> {
        self.site = site;
        let result = if self.leaves_references() {
            let rewritten = self.fixpoint(id, terms);
            self.instantiate(rewritten, 0, terms)
        } else {
            let opened = self.expand(id, Open::Targets, terms);
            let rewritten = self.fixpoint(opened, terms);
            self.expand(rewritten, Open::All, terms)
        };
        (!self.stopped(terms)).then_some(result)
    }

    /// Expands the references that lead to an `enum`.
    pub fn expand_enum_references(&mut self, id: TermId, terms: &mut Terms) -> TermId {
        self.expand(id, Open::Enums, terms)
    }

    fn leaves_references(&self) -> bool {
        self.rules.are_operators
    }

    fn stopped(&self, terms: &Terms) -> bool {
        self.diverged || terms.is_exhausted()
    }

    fn diverge(&mut self) {
        if !std::mem::replace(&mut self.diverged, true) {
            let message = format!("rewriting does not end within {MAX_TEMPLATE_DEPTH} passes");
            let finding = Diagnostic::invalid("rewrite_rule_nonterminating", message).at(self.site);
            self.findings.add(finding.label(self.last_fired, "this rule fired last"));
        }
    }

    fn fixpoint(&mut self, mut id: TermId, terms: &mut Terms) -> TermId {
        for _ in 0..=MAX_TEMPLATE_DEPTH {
            let next = self.pass(id, terms);
            if next == id {
                return id;
            }
            id = next;
        }
        self.diverge();
        id
    }

    fn pass(&mut self, id: TermId, terms: &mut Terms) -> TermId {
        if !(self.rules.match_core || terms.contains(id).target) || self.stopped(terms) {
            return id;
        }
        if let Some(&result) = self.passed.get(&id) {
            return result;
        }
        let term = terms.get(id);
        let is_closed = matches!(*term, Term::Sealed(_)) || (term.is_op(REFERENCE) && !self.leaves_references());
        let result = match self.select(id, &term, terms) {
            Some(application) => self.fire(id, application, terms),
            None if is_closed => id,
            None => {
                let mut roles = Role::Value.of_children(&term).into_iter();
                terms.map_children(id, |terms, child| match roles.next() {
                    Some(Role::Value | Role::Either) => self.pass(child, terms),
                    _ => child,
                })
            }
        };
        self.passed.insert(id, result);
        result
    }

    /// The preferred rule among those that fit a term.
    fn select(&self, id: TermId, term: &Term, terms: &Terms) -> Option<Application<'a>> {
        if matches!(term, Term::List(_) | Term::Map(_)) {
            return None;
        }
        self.rules.candidates(term).into_iter().find_map(|template| {
            let Template { params, pattern, constraints, .. } = &template.value;
            let bindings = match (pattern, term) {
                (Some(pattern), _) => matches(*pattern, id, params, terms)?,
                (None, Term::Op(call)) if call.fields.is_empty() && call.args.len() == params.len() => {
                    params.iter().cloned().zip(call.args.iter().copied()).collect()
                }
                (None, _) => return None,
            };
            let holds = |Constraint { param, shape }: &Constraint| {
                let variable = bound(&bindings, param).and_then(|value| terms.name(unsealed(value, terms)));
                variable.is_some_and(|variable| (self.has_shape)(&variable, shape))
            };
            constraints.iter().all(holds).then_some(Application { template, bindings })
        })
    }

    fn fire(
        &mut self,
        id: TermId,
        Application { template: rule, mut bindings }: Application,
        terms: &mut Terms,
    ) -> TermId {
        self.last_fired = rule.span;
        let span = terms.span(id, self.site);
        let result = if self.leaves_references() && terms.get(rule.value.body).is_compound() {
            bindings.sort();
            let bindings = terms.add(Term::Map(bindings), span);
            terms.add(Term::Fired { rule: rule.name.clone(), bindings }, span)
        } else {
            let body = rule.value.apply(&bindings, terms);
            self.expand(body, Open::Targets, terms)
        };
        if result == id {
            self.diverge();
        }
        result
    }

    /// The template that a reference names, if it is of this scope and the reference fits it.
    fn callee(&self, id: TermId, terms: &Terms) -> Option<Application<'a>> {
        let term = terms.get(id);
        let Reference { name, bindings } = Reference::of(&term, terms)?;
        let application = Application { template: self.rules.templates.get(&name)?, bindings };
        if !matches!(*term, Term::Fired { .. }) {
            self.check_written_reference(&application, terms.span(id, self.site))?;
        }
        Some(application)
    }

    /// An author may apply by name only a template that is no rule, and must bind just its parameters.
    fn check_written_reference(&self, Application { template, bindings }: &Application, span: Span) -> Option<()> {
        const MISMATCH: &str = "apply_expression_template_bindings_mismatch";
        let Declared { name, value: Template { params, pattern, .. }, .. } = template;
        let finding = |code, message| Diagnostic::invalid(code, message).at(span).label(template.span, "defined here");
        if pattern.is_some() {
            let message = format!("`{name}` is a rule with a `match`, and cannot be applied by name");
            return self.findings.fail(finding("apply_expression_template_unknown_template", message));
        }
        if let Some((extra, _)) = bindings.iter().find(|(param, _)| !params.contains(param)) {
            return self.findings.misspelt(
                finding(MISMATCH, format!("`{name}` has no parameter `{extra}`")),
                extra,
                params,
            );
        }
        if let Some(missing) = params.iter().find(|param| bound(bindings, param).is_none()) {
            return self.findings.fail(finding(MISMATCH, format!("`{name}` needs a value for `{missing}`")));
        }
        Some(())
    }

    /// Replaces references by the bodies that they stand for.
    fn expand(&mut self, id: TermId, open: Open, terms: &mut Terms) -> TermId {
        if !terms.contains(id).reference || self.stopped(terms) {
            return id;
        }
        if let Some(&result) = self.expanded.get(&(id, open)) {
            return result;
        }
        let call = terms.map_children(id, |terms, child| self.expand(child, open, terms));
        let known = self.expanded.get(&(call, open)).copied();
        let result = known.or_else(|| self.open_reference(call, open, terms)).unwrap_or(call);
        self.expanded.insert((id, open), result);
        result
    }

    /// The expansion of `call`, if it is a reference of the sort to `open`.
    fn open_reference(&mut self, call: TermId, open: Open, terms: &mut Terms) -> Option<TermId> {
        let Application { template, bindings } = self.callee(call, terms)?;
        let reach = self.rules.reach(&template.name);
        let opens = match open {
            Open::Targets => reach.target || terms.contains(call).target,
            Open::Enums => reach.enumeration,
            Open::All => true,
        };
        if !opens {
            return None;
        }
        let body = template.value.apply(&bindings, terms);
        let mut expansion = self.expand(body, open, terms);
        if open == Open::All {
            expansion = self.marker.mark(expansion, &bindings, terms);
        }
        self.expanded.insert((call, open), expansion);
        Some(expansion)
    }

    /// Replaces each reference by its body, rewritten with the arguments sealed, and removes the seals.
    fn instantiate(&mut self, id: TermId, depth: usize, terms: &mut Terms) -> TermId {
        let contains = terms.contains(id);
        if !(contains.reference || contains.sealed || contains.target) || self.stopped(terms) {
            return id;
        }
        if let Term::Sealed(argument) = *terms.get(id) {
            return argument;
        }
        if let Some(&result) = self.instantiated.get(&id) {
            return result;
        }
        let call = terms.map_children(id, |terms, child| self.instantiate(child, depth, terms));
        let result = if let Some(&known) = self.instantiated.get(&call) {
            known
        } else if let Some(Application { template, bindings }) = self.callee(call, terms) {
            if depth > 2 * MAX_TEMPLATE_DEPTH {
                self.diverge();
            }
            let body = template.value.apply_sealed(&bindings, terms);
            let rewritten = self.fixpoint(body, terms);
            let expansion = self.instantiate(rewritten, depth + 1, terms);
            self.marker.mark(expansion, &bindings, terms)
        } else {
            self.check_arity(call, terms);
            call
        };
        self.instantiated.extend([(id, result), (call, result)]);
        result
    }

    /// Refuses a call of an operator that has definitions, none of which takes that many operands.
    fn check_arity(&self, id: TermId, terms: &Terms) {
        let term = terms.get(id);
        let Term::Op(call) = &*term else { return };
        let arity = |rule: &Declared<Template>| match rule.value.pattern.map(|pattern| terms.get(pattern)).as_deref() {
            Some(Term::Op(root)) => Some(root.args.len()),
            Some(_) => None,
            None => Some(rule.value.params.len()),
        };
        let mut arities: Vec<usize> = self.rules.candidates(&term).into_iter().filter_map(arity).collect();
        if !is_core(&call.op) && !arities.is_empty() && !arities.contains(&call.args.len()) {
            arities.sort_unstable();
            arities.dedup();
            let taken = arities.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
            let message =
                format!("`{}` is given {} operands, and its definitions take {taken}", call.op, call.args.len());
            self.findings.add(Diagnostic::invalid("operator_arity_mismatch", message).at(terms.span(id, self.site)));
        }
    }
}

fn unsealed(id: TermId, terms: &Terms) -> TermId {
    if let Term::Sealed(inner) = *terms.get(id) { inner } else { id }
}
