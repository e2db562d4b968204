//! Expressions as a document spells them, before any name is resolved.
//!
//! Templates substitute into, and match on, any part of a node, so a term is little more than JSON. Equal terms are
//! one term: a walk that remembers its results costs the size of the shared graph and not of its expansion.

mod fold;
mod names;
mod read;

pub use names::Role;

use crate::dialect;
use crate::findings::{Findings, deep, is_inside};
use crate::json::Text;
use crate::limits::{MAX_DEPTH, MAX_EXPANSION};
use esmc_model::{Literal, Op, Real, Table, index_type};
use esmc_source::{Diagnostic, Span};
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::rc::Rc;

index_type! {
    /// A term of [`Terms`].
    TermId;
}

/// The operator that names a template and binds its parameters.
pub const REFERENCE: &str = "apply_operator";

/// The name that stands for each state of the system that an operator is composed with.
pub const PLACEHOLDER: &str = "_var";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Number(Real),
    Flag(bool),
    Name(Text),
    Data(Literal),
    List(Vec<TermId>),
    /// Sorted by key.
    Map(Vec<(Text, TermId)>),
    Op(Operation),
    /// An argument inside the body that it was passed to, where no pattern may look into it.
    Sealed(TermId),
    /// The reference that a rule leaves to itself when it fires. Its `bindings` are a map.
    Fired {
        rule: Text,
        bindings: TermId,
    },
    /// An argument that its template reads as one number.
    Argument(TermId),
    /// The body of a definition, and the expression whose unit the definition declares for it.
    Like {
        body: TermId,
        unit: TermId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub op: Text,
    pub args: Vec<TermId>,
    /// Sorted by name.
    pub fields: Vec<(&'static str, TermId)>,
}

impl Operation {
    pub fn field(&self, name: &str) -> Option<TermId> {
        self.fields.iter().find(|(field, _)| *field == name).map(|(_, value)| *value)
    }
}

impl Term {
    /// Whether it is an operation with this operator.
    pub fn is_op(&self, op: &str) -> bool {
        matches!(self, Term::Op(operation) if *operation.op == *op)
    }

    /// Whether it is an expression that is made of others.
    pub fn is_compound(&self) -> bool {
        matches!(self, Term::Op(_) | Term::Fired { .. } | Term::Argument(_) | Term::Like { .. })
    }

    pub fn children(&self) -> impl Iterator<Item = TermId> {
        let mut listed: &[TermId] = &[];
        let mut entries: &[(Text, TermId)] = &[];
        let mut fields: &[(&str, TermId)] = &[];
        let mut last = None;
        match self {
            Term::Number(_) | Term::Flag(_) | Term::Name(_) | Term::Data(_) => {}
            Term::List(items) => listed = items,
            Term::Map(own) => entries = own,
            Term::Op(operation) => {
                listed = &operation.args;
                fields = &operation.fields;
            }
            Term::Sealed(only) | Term::Argument(only) | Term::Fired { bindings: only, .. } => last = Some(*only),
            Term::Like { body, unit } => {
                listed = std::slice::from_ref(body);
                last = Some(*unit);
            }
        }
        let values = entries.iter().map(|(_, value)| *value).chain(fields.iter().map(|(_, value)| *value));
        listed.iter().copied().chain(values).chain(last)
    }

    /// The places of the children, in the same order.
    fn children_mut(&mut self) -> Vec<&mut TermId> {
        match self {
            Term::Number(_) | Term::Flag(_) | Term::Name(_) | Term::Data(_) => Vec::new(),
            Term::List(items) => items.iter_mut().collect(),
            Term::Map(entries) => entries.iter_mut().map(|(_, value)| value).collect(),
            Term::Op(Operation { args, fields, .. }) => {
                args.iter_mut().chain(fields.iter_mut().map(|(_, value)| value)).collect()
            }
            Term::Sealed(only) | Term::Argument(only) | Term::Fired { bindings: only, .. } => vec![only],
            Term::Like { body, unit } => vec![body, unit],
        }
    }
}

/// The scalar operator spelled `op`, with this many operands.
pub fn scalar_operator(op: &str, operands: usize) -> Option<Op> {
    match op {
        "-" if operands == 1 => Some(Op::Neg),
        "pow" => Some(Op::Pow),
        _ => Op::ALL.iter().copied().find(|known| known.name() == op),
    }
}

/// The operators of the format that are not scalar operators.
#[rustfmt::skip]
const STRUCTURAL: &[&str] = &[
    "D", "ic", "Pre", "true", "false", "const", "enum", "faq", "makearray", "index", "broadcast", "reshape",
    "transpose", "concat", REFERENCE, "fn", "table_lookup", "skolem", "rank", "argmin", "argmax", "intersect_polygon",
    "polygon_intersection_area",
];

/// Whether the format gives `op` its meaning, so that no definition can.
pub fn is_core(op: &str) -> bool {
    scalar_operator(op, 2).is_some() || STRUCTURAL.contains(&op)
}

/// What occurs anywhere in a term, so that a walk can pass by one that does not concern it.
#[derive(Clone, Copy, Default)]
pub struct Contains {
    pub reference: bool,
    /// An operator that must be rewritten, or lowered at load.
    pub target: bool,
    pub enumeration: bool,
    pub sealed: bool,
    pub initial: bool,
}

impl Contains {
    /// What a term is itself, apart from its children.
    fn at_root(term: &Term) -> Contains {
        let is_target = |Operation { op, fields, .. }: &Operation| {
            let is_call = !is_core(op) || (dialect::is_reused(op) && fields.is_empty());
            is_call || matches!(&**op, "D" | "enum" | "table_lookup")
        };
        Contains {
            reference: term.is_op(REFERENCE) || matches!(term, Term::Fired { .. }),
            target: matches!(term, Term::Op(operation) if is_target(operation)),
            enumeration: term.is_op("enum"),
            sealed: matches!(term, Term::Sealed(_)),
            initial: term.is_op("ic"),
        }
    }

    fn include(&mut self, other: Contains) {
        self.reference |= other.reference;
        self.target |= other.target;
        self.enumeration |= other.enumeration;
        self.sealed |= other.sealed;
        self.initial |= other.initial;
    }
}

struct Slot {
    term: Rc<Term>,
    contains: Contains,
    depth: u32,
    /// Where it was read last, and where in a template.
    latest: Span,
    in_template: Option<Span>,
}

#[derive(Default)]
pub struct Terms {
    slots: Table<TermId, Slot>,
    /// Each term with its hash, so that the table grows and is dropped without visiting millions of them at random.
    known: HashTable<(u64, TermId)>,
    /// How many terms were not read from a file.
    made: usize,
    exhausted: bool,
    /// The names that some node uses for an axis.
    axes: FxHashSet<Text>,
    findings: Findings,
}

impl Terms {
    pub fn new(findings: &Findings) -> Self {
        Self { findings: findings.clone(), ..Self::default() }
    }

    /// Whether a limit was passed. That has been reported, and expansion must stop.
    pub fn is_exhausted(&self) -> bool {
        self.exhausted
    }

    /// Whether some node uses this name for an axis.
    pub fn is_axis(&self, name: &str) -> bool {
        self.axes.contains(name)
    }

    fn exceed(&mut self, message: String, span: Span) {
        if !std::mem::replace(&mut self.exhausted, true) {
            self.findings.add(Diagnostic::unsupported("limit_exceeded", message).at(span));
        }
    }

    /// The id of a term that stands for something at `span`.
    pub fn add(&mut self, term: Term, span: Span) -> TermId {
        let before = self.slots.len();
        let id = self.intern(term, span);
        self.made += self.slots.len() - before;
        if self.made > MAX_EXPANSION {
            self.exceed(format!("templates expand to more than {MAX_EXPANSION} distinct nodes"), span);
        }
        id
    }

    pub fn number(&mut self, value: f64, span: Span) -> TermId {
        self.add(Term::Number(Real(value)), span)
    }

    fn intern(&mut self, mut term: Term, span: Span) -> TermId {
        if let Term::Op(operation) = &mut term {
            self.name_derivative(operation);
        }
        let hash = FxBuildHasher.hash_one(&term);
        if let Some(&(_, id)) = self.known.find(hash, |&(own, id)| own == hash && *self.slots[id].term == term) {
            return id;
        }
        let mut contains = Contains::at_root(&term);
        let mut depth = 0;
        for child in term.children().map(|child| &self.slots[child]) {
            depth = depth.max(child.depth + u32::from(term.is_compound()));
            contains.include(child.contains);
        }
        if depth as usize > MAX_DEPTH {
            self.exceed(format!("this expression is more than {MAX_DEPTH} operators deep"), span);
        }
        let id = self.slots.push(Slot { term: Rc::new(term), contains, depth, latest: span, in_template: None });
        self.known.insert_unique(hash, (hash, id), |&(own, _)| own);
        id
    }

    /// Spells a time derivative `D` with no axis and a spatial one `partial`, so that rules of either generation
    /// match documents of either.
    fn name_derivative(&self, operation: &mut Operation) {
        if let ("D" | "partial", Some(axis)) = (&*operation.op, operation.field("wrt")) {
            let is_time = self.name(axis).is_some_and(|axis| &*axis == "t");
            operation.op = if is_time { "D" } else { "partial" }.into();
            operation.fields.retain(|(field, _)| !is_time || *field != "wrt");
        }
    }

    pub fn get(&self, id: TermId) -> Rc<Term> {
        self.slots[id].term.clone()
    }

    pub fn contains(&self, id: TermId) -> Contains {
        self.slots[id].contains
    }

    /// Where the term is written: inside `site` if it is there, and otherwise in the template that brought it.
    pub fn span(&self, id: TermId, site: Span) -> Span {
        let Slot { latest, in_template, .. } = self.slots[id];
        if is_inside(latest, site) { latest } else { in_template.unwrap_or(latest) }
    }

    pub fn name(&self, id: TermId) -> Option<Text> {
        if let Term::Name(name) = &*self.slots[id].term { Some(name.clone()) } else { None }
    }

    pub fn items(&self, id: TermId) -> Option<Vec<TermId>> {
        if let Term::List(items) = &*self.slots[id].term { Some(items.clone()) } else { None }
    }

    pub fn entries(&self, id: TermId) -> Option<Vec<(Text, TermId)>> {
        if let Term::Map(entries) = &*self.slots[id].term { Some(entries.clone()) } else { None }
    }

    /// The term with each child replaced.
    pub fn map_children(&mut self, id: TermId, mut map: impl FnMut(&mut Self, TermId) -> TermId) -> TermId {
        let term = self.get(id);
        let children: Vec<TermId> = term.children().map(|child| deep(|| map(self, child))).collect();
        self.with_children(id, &children)
    }

    /// The term with new children, in the order of [`Term::children`].
    fn with_children(&mut self, id: TermId, children: &[TermId]) -> TermId {
        let old = self.get(id);
        if old.children().eq(children.iter().copied()) {
            return id;
        }
        let mut term = Term::clone(&old);
        term.children_mut().into_iter().zip(children).for_each(|(place, child)| *place = *child);
        self.add(term, self.span(id, Span::NONE))
    }

    /// Calls `visit` once on each distinct operation under `root`.
    pub fn for_each_operation(&self, root: TermId, mut visit: impl FnMut(&Operation)) {
        let mut pending = vec![root];
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            let term = &*self.slots[id].term;
            if let Term::Op(operation) = term {
                visit(operation);
            }
            pending.extend(term.children().filter(|&child| seen.insert(child)));
        }
    }
}
