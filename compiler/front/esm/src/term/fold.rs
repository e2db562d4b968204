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
