//! Reads the expressions, the equations and the names of variables at one place of a document.

use super::producers::Producers;
use super::resolution::{Memory, Resolution};
use super::rewriting::Rewriting;
use super::roles::Roles;
use super::scope::{Place, Scope};
use crate::dialect;
use crate::flatten::draft::Store;
use crate::flatten::names::Names;
use crate::flatten::tables::Signatures;
use crate::json::{Json, Text};
use crate::term::{Role, Term, TermId, Terms};
use crate::version::Version;
use esmc_model::{ExprId, Node, VarId};
use esmc_source::Span;

/// What lasts from one expression to the next, so that a term which many share is rewritten and resolved once.
pub struct Resolver<'a> {
    pub names: &'a Names<'a>,
    signatures: &'a Signatures,
    terms: &'a mut Terms,
    rewriting: Rewriting<'a>,
    memory: Memory,
}

impl<'a> Resolver<'a> {
    pub fn new(names: &'a Names<'a>, signatures: &'a Signatures, terms: &'a mut Terms) -> Self {
        Resolver { names, signatures, terms, rewriting: Rewriting::new(names.assembly), memory: Memory::default() }
    }

    /// A reader of what is written in `scope`, which adds it to `store`.
    pub fn reader<'r>(&'r mut self, store: &'r mut Store, scope: Scope) -> Reader<'r, 'a> {
        Reader { resolver: self, store, scope, roles: None }
    }

    pub fn producers(&self) -> &Producers {
        &self.memory.producers
    }
}

pub struct Reader<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    store: &'r mut Store,
    scope: Scope,
    roles: Option<&'r Roles>,
}

/// The two sides of an equation.
pub struct Sides {
    pub lhs: ExprId,
    pub rhs: ExprId,
    /// Whether either holds an `ic`.
    pub is_initial: bool,
}

/// An expression of a document with its templates applied, and where it is written.
#[derive(Clone, Copy)]
struct Rewritten {
    term: TermId,
    site: Span,
}

impl<'r, 'a> Reader<'r, 'a> {
    /// Reads the names of an edge of a coupling library, if it is one.
    pub fn with_roles(self, roles: Option<&'r Roles>) -> Self {
        Reader { roles, ..self }
    }

    pub fn scope(&self) -> Scope {
        self.scope
    }

    pub fn names(&self) -> &'a Names<'a> {
        self.resolver.names
    }

    pub fn store(&self) -> &Store {
        self.store
    }

    pub fn expression(&mut self, json: &Json) -> Option<ExprId> {
        let scope = self.scope;
        let Rewritten { term, site } = self.rewrite(json)?;
        self.resolution(site).resolve(term, scope)
    }

    /// The variable that a string field names.
    pub fn variable(&mut self, json: &Json, code: &'static str) -> Option<VarId> {
        let scope = self.scope;
        let name = json.text()?;
        let name = self.roles.and_then(|roles| roles.bind(&name)).unwrap_or(name);
        match self.resolution(json.span()).meaning(&name, scope) {
            Some(Node::Var(variable)) => Some(self.store.variables.current(variable)),
            _ => self.names().undeclared(code, &name, json.span(), scope.component),
        }
    }

    pub fn equation(&mut self, json: &Json) -> Option<Sides> {
        json.fields(&["lhs", "rhs", "_comment"])?;
        let [Some(left), Some(right)] = ["lhs", "rhs"].map(|key| self.rewrite(&json.need(key)?)) else { return None };

        let has_ic = |side: Rewritten| self.resolver.terms.contains(side.term).initial;
        if has_ic(right) {
            dialect::since(json, Version::GENERAL_IC, "misplaced_ic", "`ic` on a right side", right.site);
        }
        let is_initial = has_ic(left) || has_ic(right);
        let scope = if is_initial { self.scope.at(Place::InitialValue) } else { self.scope };

        let mut resolution = self.resolution(right.site);
        let right_scope = lend_to_right(&mut resolution, left.term, right.term, scope)?;
        let rhs = resolution.resolve(right.term, right_scope);
        let left_scope = lend_to_left(&mut resolution, left.term, right.term, scope)?;
        let lhs = self.resolution(left.site).resolve(left.term, left_scope)?;
        Some(Sides { lhs, rhs: rhs?, is_initial })
    }

    fn rewrite(&mut self, json: &Json) -> Option<Rewritten> {
        let Resolver { terms, rewriting, .. } = &mut *self.resolver;
        let mut term = terms.read(json)?;
        if let Some(roles) = self.roles {
            let bind = |role: Role, name: &Text| roles.bind(name).filter(|_| role.takes_value() && name.contains('.'));
            term = terms.rename(term, bind);
        }
        let site = json.span();
        Some(Rewritten { term: rewriting.rewrite(term, site, self.scope.component, terms)?, site })
    }

    fn resolution(&mut self, site: Span) -> Resolution<'_> {
        let Resolver { names, signatures, terms, memory, .. } = &mut *self.resolver;
        Resolution { names, signatures, terms, memory, store: self.store, site }
    }
}

/// In `faq[k](D(v[k])) = k`, the left side binds an index of the right, unless a variable has that name.
fn lend_to_right(resolution: &mut Resolution, left: TermId, right: TermId, scope: Scope) -> Option<Scope> {
    let indices = match &*resolution.terms.get(left) {
        Term::Op(left) if !resolution.terms.get(right).is_op("faq") => resolution.output_indices(left)?,
        _ => Vec::new(),
    };
    let free: Vec<Text> =
        indices.into_iter().flatten().filter(|index| resolution.meaning(index, scope).is_none()).collect();
    Some(resolution.memory.loops.enter(scope, free))
}

/// In `v[k] = faq[k](..)`, the right side binds the subscripts of the left.
fn lend_to_left(resolution: &mut Resolution, left: TermId, right: TermId, scope: Scope) -> Option<Scope> {
    let left = resolution.terms.get(left);
    let indices = match &*resolution.terms.get(right) {
        Term::Op(right) if left.is_compound() && !left.is_op("faq") => resolution.output_indices(right)?,
        _ => Vec::new(),
    };
    Some(resolution.memory.loops.enter(scope, indices.into_iter().flatten()))
}
