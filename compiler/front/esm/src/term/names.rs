//! What a name means in each place of a term, and the one walk that replaces names.

use super::{REFERENCE, Term, TermId, Terms};
use crate::findings::deep;
use crate::json::Text;
use rustc_hash::FxHashMap;

/// What a name stands for where it occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A variable, a loop index or a metaparameter.
    Value,
    /// An index set or a coordinate.
    Axis,
    /// Either of those: a bound of an integral, an extent, or a key of a join.
    Either,
    /// A loop index, where it is declared or named as such.
    Loop,
    /// A template.
    Template,
    /// A keyword or free text.
    Other,
    /// Not a name: the map of a `faq`'s ranges.
    Ranges,
    /// Not a name: one range.
    Range,
    /// Not a name: the clauses of a join.
    Join,
}

/// The fields of an operation, and the role of what each holds.
#[rustfmt::skip]
pub const FIELDS: &[(&str, Role)] = &[
    ("arg", Role::Loop), ("attrs", Role::Other), ("axes", Role::Value), ("axis", Role::Other),
    ("bindings", Role::Value), ("dim", Role::Axis), ("distinct", Role::Other), ("expect_cadence", Role::Other),
    ("expr", Role::Value), ("filter", Role::Value), ("fn", Role::Other), ("id", Role::Other), ("join", Role::Join),
    ("key", Role::Value), ("label", Role::Other), ("lower", Role::Either), ("manifold", Role::Other),
    ("name", Role::Other), ("output", Role::Other), ("output_idx", Role::Loop), ("perm", Role::Other),
    ("ranges", Role::Ranges), ("reduce", Role::Other), ("regions", Role::Value), ("semiring", Role::Other),
    ("shape", Role::Either), ("table", Role::Other), ("units", Role::Other), ("upper", Role::Either),
    ("value", Role::Other), ("values", Role::Value), ("var", Role::Axis), ("wrt", Role::Axis),
];

impl Role {
    /// Whether a variable or a metaparameter may stand here.
    pub fn takes_value(self) -> bool {
        matches!(self, Role::Value | Role::Either)
    }

    /// Whether an index set may stand here.
    pub fn takes_axis(self) -> bool {
        matches!(self, Role::Axis | Role::Either)
    }

    /// The role of each child of a term that has this role.
    pub fn of_children(self, term: &Term) -> Vec<Role> {
        match term {
            Term::List(items) => vec![if self == Role::Range { Role::Value } else { self }; items.len()],
            Term::Sealed(_) => vec![self],
            Term::Argument(_) | Term::Fired { .. } => vec![Role::Value],
            Term::Like { .. } => vec![Role::Value; 2],
            Term::Map(entries) => entries.iter().map(|(key, _)| self.under(key)).collect(),
            Term::Op(operation) => {
                let operand = if &*operation.op == "enum" { Role::Other } else { Role::Value };
                let fields = operation.fields.iter().map(|&(field, _)| match field {
                    "name" if &*operation.op == REFERENCE => Role::Template,
                    _ => FIELDS.iter().find(|(known, _)| *known == field).map_or(Role::Other, |(_, role)| *role),
                });
                operation.args.iter().map(|_| operand).chain(fields).collect()
            }
            Term::Number(_) | Term::Flag(_) | Term::Name(_) | Term::Data(_) => Vec::new(),
        }
    }

    fn under(self, key: &str) -> Role {
        match (self, key) {
            (Role::Ranges, _) => Role::Range,
            (Role::Range, "from") => Role::Axis,
            (Role::Range, _) | (Role::Join, "syms") => Role::Loop,
            (Role::Join, "on" | "src_env" | "tgt_env") => Role::Either,
            _ => self,
        }
    }
}

impl Terms {
    /// Replaces, all at once, each name for which `replace` gives a term. It does not look into a replacement.
    pub fn replace_names(
        &mut self,
        root: TermId,
        mut replace: impl FnMut(&mut Terms, Role, &Text) -> Option<TermId>,
    ) -> TermId {
        self.replace_within(root, Role::Value, &mut replace, &mut FxHashMap::default())
    }

    /// Respells each name for which `rename` gives another.
    pub fn rename(&mut self, root: TermId, mut rename: impl FnMut(Role, &Text) -> Option<Text>) -> TermId {
        let span = self.slots[root].latest;
        self.replace_names(root, |terms, role, name| Some(terms.add(Term::Name(rename(role, name)?), span)))
    }

    fn replace_within(
        &mut self,
        id: TermId,
        role: Role,
        replace: &mut impl FnMut(&mut Terms, Role, &Text) -> Option<TermId>,
        done: &mut FxHashMap<(TermId, Role), TermId>,
    ) -> TermId {
        let term = self.get(id);
        if let Term::Name(name) = &*term {
            return replace(self, role, name).unwrap_or(id);
        }
        if let Some(&result) = done.get(&(id, role)) {
            return result;
        }
        let children = term.children().zip(role.of_children(&term));
        let children: Vec<_> =
            children.map(|(child, role)| deep(|| self.replace_within(child, role, replace, done))).collect();
        let result = self.with_children(id, &children);
        done.insert((id, role), result);
        result
    }

    /// Calls `visit` on each name under `root`. The keys of `ranges` count, as loop indices.
    pub fn for_each_name(&mut self, root: TermId, mut visit: impl FnMut(Role, &Text)) {
        self.rename(root, |role, name| {
            visit(role, name);
            None
        });
        self.for_each_operation(root, |operation| {
            let ranges = operation.field("ranges").and_then(|ranges| self.entries(ranges));
            ranges.iter().flatten().for_each(|(index, _)| visit(Role::Loop, index));
        });
    }
}
