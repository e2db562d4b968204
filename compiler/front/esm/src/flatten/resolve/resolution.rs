//! The walk that turns one rewritten term into an expression.
//!
//! Its cases are in `meaning` for names, and in `operators`, `arrays` and `faq` for operations.

use super::producers::{Producer, Producers};
use super::scope::{Loops, Scope};
use crate::compose::{Assembly, InstanceId};
use crate::findings::{Findings, all, deep, is_inside};
use crate::flatten::draft::{Expr, Marker, Store};
use crate::flatten::names::Names;
use crate::flatten::tables::Signatures;
use crate::term::{Operation, Term, TermId, Terms};
use esmc_model::{ExprId, Node, Real};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// What earlier walks have found.
#[derive(Default)]
pub struct Memory {
    /// A failure is remembered too, so that it is reported once.
    resolved: FxHashMap<(TermId, Scope), Option<ExprId>>,
    pub loops: Loops,
    pub producers: Producers,
}

pub struct Resolution<'r> {
    pub names: &'r Names<'r>,
    pub signatures: &'r Signatures,
    pub terms: &'r mut Terms,
    pub memory: &'r mut Memory,
    pub store: &'r mut Store,
    /// The expression of the document that is being resolved.
    pub site: Span,
}

/// An operation at one of its uses.
#[derive(Clone, Copy)]
pub struct Call<'t> {
    pub id: TermId,
    pub operation: &'t Operation,
    pub scope: Scope,
}

impl Call<'_> {
    pub fn field(&self, name: &str) -> Option<TermId> {
        self.operation.field(name)
    }
}

impl<'r> Resolution<'r> {
    pub fn resolve(&mut self, id: TermId, scope: Scope) -> Option<ExprId> {
        if let Some(&known) = self.memory.resolved.get(&(id, scope)) {
            return known;
        }
        let term = self.terms.get(id);
        let span = self.span(id);
        let result = deep(|| self.translate(id, &term, scope)).map(|expr| self.store.graph.add(expr, span));
        if let (Term::Op(operation), Some(node)) = (&*term, result) {
            self.note_producer(operation, Producer { node, instance: self.instance(scope), span });
        }
        self.memory.resolved.insert((id, scope), result);
        result
    }

    pub fn resolve_all(&mut self, terms: &[TermId], scope: Scope) -> Option<Vec<ExprId>> {
        all(terms.iter().map(|&term| self.resolve(term, scope)))
    }

    fn translate(&mut self, id: TermId, term: &Term, scope: Scope) -> Option<Expr> {
        Some(match term {
            Term::Number(number) => Node::Number(*number).into(),
            Term::Flag(flag) => Node::Number(Real(f64::from(*flag))).into(),
            Term::Name(name) => self.meaning(name, scope).or_else(|| self.undeclared(id, name, scope))?.into(),
            Term::Op(operation) => self.operation(Call { id, operation, scope })?,
            Term::Argument(inner) => Expr::Marked(Marker::Argument, self.resolve(*inner, scope)?),
            Term::Like { body, unit } => {
                let body = self.resolve(*body, scope);
                let unit = self.resolve(*unit, scope);
                Expr::Marked(Marker::Like(unit?), body?)
            }
            Term::Data(_) | Term::List(_) | Term::Map(_) | Term::Sealed(_) | Term::Fired { .. } => {
                return self.refuse(id, "schema", "expected a number, a name or an operator");
            }
        })
    }

    fn note_producer(&mut self, operation: &Operation, producer: Producer) {
        if let Some(id) = operation.field("id").and_then(|id| self.word(id))
            && let Err(finding) = self.memory.producers.add(&id, producer)
        {
            self.findings().add(finding);
        }
    }

    pub fn assembly(&self) -> &'r Assembly {
        self.names.assembly
    }

    pub fn findings(&self) -> &'r Findings {
        self.names.findings()
    }

    /// The document whose names a scope uses.
    pub fn instance(&self, scope: Scope) -> InstanceId {
        scope.component.map_or(Assembly::ROOT, |component| self.assembly().parts[component].instance)
    }

    pub fn span(&self, id: TermId) -> Span {
        self.terms.span(id, self.site)
    }

    /// An error about a term, which also points at the expression that a template brought the term into.
    pub fn finding(&self, id: TermId, code: &'static str, message: impl Into<String>) -> Diagnostic {
        let span = self.span(id);
        let finding = Diagnostic::invalid(code, message).at(span);
        if is_inside(span, self.site) { finding } else { finding.label(self.site, "expanded from here") }
    }

    pub fn refuse<T>(&self, id: TermId, code: &'static str, message: impl Into<String>) -> Option<T> {
        self.findings().fail(self.finding(id, code, message))
    }
}
