//! Why a call failed, and the words for it.

use esmc_plan::{FaultSite, Interface, NO_FAULT};
use std::fmt;

/// A failed call. The instance stays usable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// A rule of the model has no value for these arguments and inputs.
    Fault(Fault),
    /// The caller gave a wrong name, count or pointer.
    Invalid(String),
    /// The system refused memory or a thread.
    Exhausted(String),
    /// esmc broke one of its own rules.
    Bug(String),
}

/// The first fault of a call, in document order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The rule, or the input that was never set.
    pub rule: String,
    /// The subscripts, counted from 1; none for a scalar.
    pub cell: Vec<i64>,
    /// What went wrong.
    pub cause: String,
}

impl Error {
    /// What a status means.
    pub(crate) fn check(interface: &Interface, sizes: &[i64], status: i64) -> Result<(), Error> {
        if status == NO_FAULT {
            return Ok(());
        }
        let site = interface.faults[..interface.faults.partition_point(|site| site.first <= status)].last();
        Err(match site.and_then(|site| Fault::decode(site, sizes, status)) {
            Some(fault) => Error::Fault(fault),
            None => Error::Bug(format!("the status {status} belongs to no rule")),
        })
    }
}

impl Fault {
    fn decode(site: &FaultSite, sizes: &[i64], status: i64) -> Option<Fault> {
        let code = status - site.first;
        let causes = site.causes.len() as i64;
        let cause = site.causes[code.checked_rem(causes)? as usize].clone();
        let swept = site.sweep.map(|(axis, _)| axis);
        let fastest_first = (0..site.shape.len()).filter(|&axis| Some(axis) != swept).chain(swept);
        let mut rest = code / causes;
        let mut cell = vec![0; site.shape.len()];
        for axis in fastest_first {
            let extent = site.shape[axis];
            let step = rest.checked_rem(extent.max)?;
            cell[axis] = if site.sweep == Some((axis, true)) { extent.len(sizes) - step } else { step + 1 };
            rest /= extent.max;
        }
        (rest == 0).then(|| Fault { rule: site.rule.clone(), cell, cause })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fault in `{}`", self.rule)?;
        if !self.cell.is_empty() {
            write!(f, " at cell {:?}", self.cell)?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Fault(fault) => fault.fmt(f),
            Error::Invalid(message) | Error::Exhausted(message) => f.write_str(message),
            Error::Bug(message) => write!(f, "compiler bug: {message}"),
        }
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;
    use esmc_plan::Extent;

    fn message(sweep: Option<(usize, bool)>, status: i64) -> String {
        let site = |first, rule: &str, shape: &[i64], sweep| FaultSite {
            first,
            rule: rule.into(),
            shape: shape.iter().map(|&len| Extent::fixed(len)).collect(),
            sweep,
            causes: vec!["too low".into(), "too high".into()],
        };
        let faults = vec![site(0, "a", &[], None), site(2, "b", &[3, 4], sweep)];
        Error::check(&Interface { faults, ..Interface::default() }, &[], status).unwrap_err().to_string()
    }

    #[test]
    fn a_status_names_the_rule_the_cell_and_the_cause() {
        assert_eq!(message(None, 1), "fault in `a`: too high");
        assert_eq!(message(None, 2 + 2 * 5), "fault in `b` at cell [3, 2]: too low");
    }

    #[test]
    fn the_axis_of_a_sweep_is_slowest_and_counts_in_its_direction() {
        assert_eq!(message(Some((0, false)), 2 + 2 * 2), "fault in `b` at cell [1, 3]: too low");
        assert_eq!(message(Some((0, true)), 2 + 2 * 2), "fault in `b` at cell [3, 3]: too low");
    }

    #[test]
    fn a_status_outside_every_rule_is_a_bug() {
        assert!(message(None, 2 + 2 * 12).starts_with("compiler bug"));
        assert!(message(None, -1).starts_with("compiler bug"));
    }
}
