//! Integer expressions over metaparameters, such as sizes and the bounds of ranges.

use super::{Operation, Term, TermId, Terms};
use crate::findings::deep;
use crate::json::whole;
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

impl Terms {
    /// The size of an index set of an assembly, which is a number that has been checked.
    pub fn closed_size(&self, id: TermId) -> usize {
        let Term::Number(size) = *self.get(id) else { unreachable!("sizes are closed as documents are assembled") };
        size.0 as usize
    }

    /// The value of an integer expression at `site`, in exact arithmetic. `lookup` gives each metaparameter's.
    pub fn fold(&self, id: TermId, site: Span, lookup: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
        Folding { terms: self, site, lookup, done: FxHashMap::default() }.value(id)
    }
}

struct Folding<'a> {
    terms: &'a Terms,
    site: Span,
    lookup: &'a dyn Fn(&str) -> Option<i64>,
    done: FxHashMap<TermId, i64>,
}

impl Folding<'_> {
    fn value(&mut self, id: TermId) -> Option<i64> {
        if let Some(&value) = self.done.get(&id) {
            return Some(value);
        }
        let value = match &*self.terms.get(id) {
            Term::Number(number) => whole(number.0).or_else(|| self.mistyped(id, "expected an integer")),
            Term::Name(name) => (self.lookup)(name)
                .or_else(|| self.refuse(id, "metaparameter_unbound", &format!("`{name}` is not a metaparameter"))),
            Term::Op(Operation { op, args, .. }) if matches!(&**op, "+" | "-" | "*" | "/") => {
                let operands: Option<Vec<i64>> = args.iter().map(|&arg| deep(|| self.value(arg))).collect();
                self.arithmetic(id, op, &operands?)
            }
            _ => self.mistyped(id, "expected an integer, a metaparameter, or `+`, `-`, `*` or `/` over those"),
        }?;
        self.done.insert(id, value);
        Some(value)
    }

    fn arithmetic(&self, id: TermId, op: &str, operands: &[i64]) -> Option<i64> {
        let value = match (op, operands) {
            (_, []) => return self.mistyped(id, "this operator needs an operand"),
            ("-", [only]) => only.checked_neg(),
            ("/", [a, b]) if a.checked_rem(*b) == Some(0) => Some(a / b),
            ("/", [a, b]) => return self.mistyped(id, &format!("{a} / {b} is not a whole number")),
            ("/", _) => return self.mistyped(id, "`/` takes two operands"),
            ("+", [first, rest @ ..]) => rest.iter().try_fold(*first, |a, b| a.checked_add(*b)),
            ("-", [first, rest @ ..]) => rest.iter().try_fold(*first, |a, b| a.checked_sub(*b)),
            (_, [first, rest @ ..]) => rest.iter().try_fold(*first, |a, b| a.checked_mul(*b)),
        };
        value.or_else(|| self.mistyped(id, "this overflows a 64-bit integer"))
    }

    fn mistyped(&self, id: TermId, message: &str) -> Option<i64> {
        self.refuse(id, "metaparameter_type_error", message)
    }

    fn refuse(&self, id: TermId, code: &'static str, message: &str) -> Option<i64> {
        self.terms.findings.fail(Diagnostic::invalid(code, message).at(self.terms.span(id, self.site)))
    }
}
