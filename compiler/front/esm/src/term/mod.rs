//! Expressions as a document spells them, before any name is resolved.
//!
//! Templates substitute into, and match on, any part of a node, so a term is little more than JSON. Equal terms are
//! one term: a walk that remembers its results costs the size of the shared graph and not of its expansion.

mod names;
mod read;

pub use names::Role;

use crate::findings::{Findings, deep};
use crate::json::{Text, whole};
use crate::limits::{MAX_DEPTH, MAX_EXPANSION};
use esmc_model::{Literal, Op, Real, Table, index_type};
use esmc_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

index_type! {
    /// A term of [`Terms`].
    TermId;
}

/// The operator that names a template and binds its parameters.
pub const REFERENCE: &str = "apply_operator";

/// The marker around an argument that its template reads as one number. No document can spell it.
pub const ARGUMENT: &str = "at each cell";

/// The marker around the body of a definition, beside the expression whose unit it declares. No document can spell it.
pub const DECLARED: &str = "with the unit of";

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
    pub fn children(&self) -> impl Iterator<Item = TermId> {
        let (list, map, fields): (&[_], &[_], &[_]) = match self {
            Term::List(items) => (items, &[], &[]),
            Term::Sealed(inner) => (std::slice::from_ref(inner), &[], &[]),
            Term::Map(entries) => (&[], entries, &[]),
            Term::Op(operation) => (&operation.args, &[], &operation.fields),
            _ => (&[], &[], &[]),
        };
        list.iter().copied().chain(map.iter().map(|entry| entry.1)).chain(fields.iter().map(|field| field.1))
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
pub const STRUCTURAL: &[&str] = &[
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

struct Slot {
    term: Rc<Term>,
    contains: Contains,
    depth: u32,
    /// Where it was read last, and where in a template.
    latest: Span,
    in_template: Option<Span>,
}

pub struct Terms {
    slots: Table<TermId, Slot>,
    known: FxHashMap<Rc<Term>, TermId>,
    /// How many terms were not read from a file.
    made: usize,
    exhausted: bool,
    /// The names that some node uses for an axis.
    pub axes: FxHashSet<Text>,
    findings: Findings,
}

impl Terms {
    pub fn new(findings: &Findings) -> Self {
        let (slots, known, axes) = Default::default();
        Self { slots, known, made: 0, exhausted: false, axes, findings: findings.clone() }
    }

    /// Whether a limit was passed. That has been reported, and expansion must stop.
    pub fn exhausted(&self) -> bool {
        self.exhausted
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

    fn intern(&mut self, mut term: Term, span: Span) -> TermId {
        if let Term::Op(operation) = &mut term {
            self.name_derivative(operation);
        }
        if let Some(&id) = self.known.get(&term) {
            return id;
        }
        let mut contains = Contains { sealed: matches!(term, Term::Sealed(_)), ..Contains::default() };
        if let Term::Op(Operation { op, fields, .. }) = &term {
            (contains.reference, contains.enumeration) = (&**op == REFERENCE, &**op == "enum");
            contains.initial = &**op == "ic";
            contains.target = !(is_core(op) || matches!(&**op, ARGUMENT | DECLARED))
                || matches!(&**op, "D" | "enum" | "table_lookup");
            contains.target |= crate::version::is_reused(op) && fields.is_empty();
        }
        let mut depth = 0;
        for child in term.children().map(|child| &self.slots[child]) {
            depth = depth.max(child.depth + u32::from(matches!(term, Term::Op(_))));
            contains.reference |= child.contains.reference;
            contains.target |= child.contains.target;
            contains.enumeration |= child.contains.enumeration;
            contains.sealed |= child.contains.sealed;
            contains.initial |= child.contains.initial;
        }
        if depth as usize > MAX_DEPTH {
            self.exceed(format!("this expression is more than {MAX_DEPTH} operators deep"), span);
        }
        let term = Rc::new(term);
        let id = self.slots.push(Slot { term: term.clone(), contains, depth, latest: span, in_template: None });
        self.known.insert(term, id);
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
        let inside = latest.file == site.file && site.start <= latest.start && latest.end <= site.end;
        if inside { latest } else { in_template.unwrap_or(latest) }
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
    pub fn with_children(&mut self, id: TermId, children: &[TermId]) -> TermId {
        let old = self.get(id);
        if old.children().eq(children.iter().copied()) {
            return id;
        }
        let mut term = Term::clone(&old);
        let places: Vec<&mut TermId> = match &mut term {
            Term::List(items) => items.iter_mut().collect(),
            Term::Sealed(inner) => vec![inner],
            Term::Map(entries) => entries.iter_mut().map(|entry| &mut entry.1).collect(),
            Term::Op(Operation { args, fields, .. }) => {
                args.iter_mut().chain(fields.iter_mut().map(|field| &mut field.1)).collect()
            }
            _ => Vec::new(),
        };
        places.into_iter().zip(children).for_each(|(place, child)| *place = *child);
        self.add(term, self.span(id, Span::NONE))
    }

    /// Calls `visit` once on each distinct operation under `root`.
    pub fn for_each_operation(&self, root: TermId, mut visit: impl FnMut(TermId, &Operation)) {
        let (mut pending, mut seen) = (vec![root], FxHashSet::default());
        while let Some(id) = pending.pop() {
            let term = &*self.slots[id].term;
            if let Term::Op(operation) = term {
                visit(id, operation);
            }
            pending.extend(term.children().filter(|&child| seen.insert(child)));
        }
    }

    /// The value of an integer expression over metaparameters, in exact arithmetic.
    pub fn fold(&self, id: TermId, site: Span, lookup: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
        self.fold_shared(id, site, lookup, &mut FxHashMap::default())
    }

    fn fold_shared(
        &self,
        id: TermId,
        site: Span,
        lookup: &dyn Fn(&str) -> Option<i64>,
        done: &mut FxHashMap<TermId, i64>,
    ) -> Option<i64> {
        let fail = |code, message: &str| self.findings.fail(Diagnostic::invalid(code, message).at(self.span(id, site)));
        let mistyped = |message: &str| fail("metaparameter_type_error", message);
        let Operation { op, args, .. } = match &*self.slots[id].term {
            Term::Number(number) => return whole(number.0).or_else(|| mistyped("expected an integer")),
            Term::Name(name) => {
                return lookup(name)
                    .or_else(|| fail("metaparameter_unbound", &format!("`{name}` is not a metaparameter")));
            }
            Term::Op(operation) if matches!(&*operation.op, "+" | "-" | "*" | "/") => operation,
            _ => return mistyped("expected an integer, a metaparameter, or `+`, `-`, `*` or `/` over those"),
        };
        if let Some(&value) = done.get(&id) {
            return Some(value);
        }
        let values: Option<Vec<i64>> =
            args.iter().map(|&arg| deep(|| self.fold_shared(arg, site, lookup, done))).collect();
        let value = match (&**op, &values?[..]) {
            (_, []) => return mistyped("this operator needs an operand"),
            ("-", [only]) => only.checked_neg(),
            ("/", [a, b]) if a.checked_rem(*b) == Some(0) => Some(a / b),
            ("/", [a, b]) => return mistyped(&format!("{a} / {b} is not a whole number")),
            ("/", _) => return mistyped("`/` takes two operands"),
            ("+", [first, rest @ ..]) => rest.iter().try_fold(*first, |a, b| a.checked_add(*b)),
            ("-", [first, rest @ ..]) => rest.iter().try_fold(*first, |a, b| a.checked_sub(*b)),
            (_, [first, rest @ ..]) => rest.iter().try_fold(*first, |a, b| a.checked_mul(*b)),
        };
        let value = value.or_else(|| mistyped("this overflows a 64-bit integer"))?;
        done.insert(id, value);
        Some(value)
    }
}
