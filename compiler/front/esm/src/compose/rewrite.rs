//! Applies the templates of one scope to a term, until none is left to apply.
//!
//! Rules fire outermost first, in passes, and a reference to a template is opaque to them. The generations differ in
//! what is a reference:
//!
//! - Before 2.4, a rule that fires leaves its body in place, and a reference that holds something to rewrite is
//!   expanded beforehand. A pattern can therefore span the edge of a body.
//! - From 2.4, a rule that fires leaves a reference to itself. Each body is rewritten on its own, with its arguments
//!   sealed, so no pattern spans the edge of one.

use super::declarations::{Declared, Template};
use super::rules::{Rules, reference};
use crate::findings::Findings;
use crate::json::Text;
use crate::limits::MAX_TEMPLATE_DEPTH;
use crate::term::{ARGUMENT, DECLARED, Operation, REFERENCE, Role, Term, TermId, Terms, is_core, scalar_operator};

use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// Whether the variable of this name is declared over exactly these index sets.
pub type HasShape<'a> = Box<dyn Fn(&str, &[Text]) -> bool + 'a>;

type Bindings = Vec<(Text, TermId)>;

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
}

impl<'a> Rewriter<'a> {
    pub fn new(rules: &'a Rules, findings: &Findings) -> Self {
        let (passed, expanded, instantiated) = Default::default();
        let (has_shape, findings): (HasShape, _) = (Box::new(|_, _| false), findings.clone());
        let (site, last_fired) = (Span::NONE, Span::NONE);
        Self { rules, has_shape, findings, site, last_fired, diverged: false, passed, expanded, instantiated }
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
        self.diverged || terms.exhausted()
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
        let is_closed = match &*term {
            Term::Op(operation) => &*operation.op == REFERENCE && !self.leaves_references(),
            other => matches!(other, Term::Sealed(_)),
        };
        let result = match self.select(id, &term, terms) {
            Some((rule, bindings)) => self.fire(id, rule, bindings, terms),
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

    fn select(&self, id: TermId, term: &Term, terms: &Terms) -> Option<(&'a Declared<Template>, Bindings)> {
        if matches!(term, Term::List(_) | Term::Map(_)) {
            return None;
        }
        self.rules.candidates(term).into_iter().find_map(|rule| {
            let Template { params, pattern, shapes, .. } = &rule.value;
            let mut bindings = Bindings::new();
            match (pattern, term) {
                (Some(pattern), _) => matches(*pattern, id, params, &mut bindings, terms).then_some(())?,
                (None, Term::Op(call)) if call.fields.is_empty() && call.args.len() == params.len() => {
                    bindings.extend(params.iter().cloned().zip(call.args.iter().copied()));
                }
                (None, _) => return None,
            }
            let fits = |(param, shape): &(Text, Vec<Text>)| {
                let variable = bound(&bindings, param).and_then(|value| terms.name(unsealed(value, terms)));
                variable.is_some_and(|variable| (self.has_shape)(&variable, shape))
            };
            shapes.iter().all(fits).then_some((rule, bindings))
        })
    }

    fn fire(&mut self, id: TermId, rule: &Declared<Template>, mut bindings: Bindings, terms: &mut Terms) -> TermId {
        self.last_fired = rule.span;
        let span = terms.span(id, self.site);
        let result = if self.leaves_references() && matches!(*terms.get(rule.value.body), Term::Op(_)) {
            bindings.sort();
            let name = terms.add(Term::Name(rule.name.clone()), span);
            // An empty `attrs` tells this reference from an author's, which may not name a rule.
            let written = terms.add(Term::Map(Vec::new()), span);
            let fields = vec![("attrs", written), ("bindings", terms.add(Term::Map(bindings), span)), ("name", name)];
            terms.add(Term::Op(Operation { op: REFERENCE.into(), args: Vec::new(), fields }), span)
        } else {
            let body = substitute(&rule.value, &bindings, false, terms);
            self.expand(body, Open::Targets, terms)
        };
        if result == id {
            self.diverge();
        }
        result
    }

    /// The template that a reference names, if it is of this scope and the reference fits it.
    fn callee(&self, id: TermId, terms: &Terms) -> Option<(&'a Declared<Template>, Bindings)> {
        let term = terms.get(id);
        let (name, bindings) = reference(&term, terms)?;
        let callee = self.rules.templates.get(&name)?;
        if matches!(&*term, Term::Op(operation) if operation.field("attrs").is_some()) {
            return Some((callee, bindings));
        }
        let fail = |code, message| {
            Diagnostic::invalid(code, message).at(terms.span(id, self.site)).label(callee.span, "defined here")
        };
        if callee.value.pattern.is_some() {
            let message = format!("`{name}` is a rule with a `match`, and cannot be applied by name");
            return self.findings.fail(fail("apply_expression_template_unknown_template", message));
        }
        const MISMATCH: &str = "apply_expression_template_bindings_mismatch";
        let params = &callee.value.params;
        if let Some((extra, _)) = bindings.iter().find(|(param, _)| !params.contains(param)) {
            return self.findings.misspelt(
                fail(MISMATCH, format!("`{name}` has no parameter `{extra}`")),
                extra,
                params,
            );
        }
        if let Some(missing) = params.iter().find(|param| bound(&bindings, param).is_none()) {
            return self.findings.fail(fail(MISMATCH, format!("`{name}` needs a value for `{missing}`")));
        }
        Some((callee, bindings))
    }

    /// Replaces references by the bodies that they stand for.
    fn expand(&mut self, id: TermId, open: Open, terms: &mut Terms) -> TermId {
        if !terms.contains(id).reference || self.stopped(terms) {
            return id;
        }
        if let Some(&result) = self.expanded.get(&(id, open)) {
            return result;
        }
        let mut result = terms.map_children(id, |terms, child| self.expand(child, open, terms));
        if let Some(&known) = self.expanded.get(&(result, open)) {
            result = known;
        } else if let Some((callee, bindings)) = self.callee(result, terms) {
            let reach = self.rules.reach(&callee.name);
            let opens = match open {
                Open::Targets => reach.target || terms.contains(result).target,
                Open::Enums => reach.enumeration,
                Open::All => true,
            };
            if opens {
                let body = substitute(&callee.value, &bindings, false, terms);
                let mut expansion = self.expand(body, open, terms);
                if open == Open::All {
                    expansion = self.mark_arguments(expansion, &bindings, terms);
                }
                self.expanded.insert((std::mem::replace(&mut result, expansion), open), expansion);
            }
        }
        self.expanded.insert((id, open), result);
        result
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
        } else if let Some((callee, bindings)) = self.callee(call, terms) {
            if depth > 2 * MAX_TEMPLATE_DEPTH {
                self.diverge();
            }
            let body = substitute(&callee.value, &bindings, true, terms);
            let rewritten = self.fixpoint(body, terms);
            let expansion = self.instantiate(rewritten, depth + 1, terms);
            self.mark_arguments(expansion, &bindings, terms)
        } else {
            self.check_arity(call, terms);
            call
        };
        self.instantiated.extend([(id, result), (call, result)]);
        result
    }

    fn mark_arguments(&self, expansion: TermId, bindings: &Bindings, terms: &mut Terms) -> TermId {
        let arguments = bindings.iter().map(|(_, value)| *value);
        let arguments: Vec<_> =
            arguments.filter(|&value| matches!(*terms.get(value), Term::Name(_) | Term::Op(_))).collect();
        if arguments.is_empty() {
            return expansion;
        }
        mark(expansion, false, &arguments, terms, &mut FxHashMap::default())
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

fn bound(bindings: &[(Text, TermId)], param: &str) -> Option<TermId> {
    bindings.iter().find(|(name, _)| **name == *param).map(|(_, value)| *value)
}

fn unsealed(id: TermId, terms: &Terms) -> TermId {
    if let Term::Sealed(inner) = *terms.get(id) { inner } else { id }
}

/// The body with its parameters replaced, wherever they are spelled.
fn substitute(template: &Template, bindings: &Bindings, seal: bool, terms: &mut Terms) -> TermId {
    if bindings.is_empty() {
        return template.body;
    }
    terms.replace_names(template.body, |terms, role, name| {
        let value = bound(bindings, name).filter(|_| role != Role::Template)?;
        Some(if seal && role == Role::Value {
            terms.add(Term::Sealed(value), terms.span(value, Span::NONE))
        } else {
            value
        })
    })
}

/// Marks each of `arguments` that is read as one number `inside` a subscript or a reduction to a scalar.
fn mark(
    id: TermId,
    inside: bool,
    arguments: &[TermId],
    terms: &mut Terms,
    done: &mut FxHashMap<(TermId, bool), TermId>,
) -> TermId {
    if arguments.contains(&id) {
        let marker = Term::Op(Operation { op: ARGUMENT.into(), args: vec![id], fields: Vec::new() });
        return if inside { terms.add(marker, terms.span(id, Span::NONE)) } else { id };
    }
    let term = terms.get(id);
    let Term::Op(operation) = &*term else { return id };
    if let Some(&marked) = done.get(&(id, inside)) {
        return marked;
    }
    let op = &*operation.op;
    let is_scalar = op == "faq"
        && operation.field("output_idx").and_then(|axes| terms.items(axes)).is_some_and(|axes| axes.is_empty());
    let operands = (0..operation.args.len()).map(|position| match op {
        "index" => (position > 0).then_some(true),
        DECLARED => (position == 0).then_some(inside),
        _ => (matches!(op, "broadcast" | "fn") || scalar_operator(op, 2).is_some()).then_some(inside),
    });
    let fields =
        operation.fields.iter().map(|(field, _)| (is_scalar && matches!(*field, "expr" | "filter")).then_some(true));
    let mut positions = operands.chain(fields);
    let marked = terms.map_children(id, |terms, child| {
        positions.next().flatten().map_or(child, |inside| mark(child, inside, arguments, terms, done))
    });
    done.insert((id, inside), marked);
    marked
}

/// Whether `id` has the form of `pattern`. An operation or a map may have fields that the pattern does not name.
fn matches(pattern: TermId, id: TermId, params: &[Text], bindings: &mut Bindings, terms: &Terms) -> bool {
    let mut pending = vec![(pattern, id)];
    while let Some((pattern, id)) = pending.pop() {
        let mut pair =
            |wanted: TermId, found: Option<TermId>| found.map(|found| pending.push((wanted, found))).is_some();
        let agrees = match (&*terms.get(pattern), &*terms.get(id)) {
            (Term::Name(param), _) if params.contains(param) => match bound(bindings, param) {
                Some(earlier) => earlier == id,
                None => {
                    bindings.push((param.clone(), id));
                    true
                }
            },
            (Term::List(wanted), Term::List(found)) => {
                wanted.len() == found.len() && wanted.iter().zip(found).all(|(&a, &b)| pair(a, Some(b)))
            }
            (Term::Map(wanted), Term::Map(found)) => wanted.iter().all(|(key, value)| pair(*value, bound(found, key))),
            (Term::Op(wanted), Term::Op(found)) => {
                (&wanted.op, wanted.args.len()) == (&found.op, found.args.len())
                    && wanted.args.iter().zip(&found.args).all(|(&a, &b)| pair(a, Some(b)))
                    && wanted.fields.iter().all(|(field, value)| pair(*value, found.field(field)))
            }
            _ => pattern == id,
        };
        if !agrees {
            return false;
        }
    }
    true
}
