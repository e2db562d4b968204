//! Why something cannot be lowered, on its way to the list of problems.

use esmc_model::ExprId;
use esmc_source::Diagnostic;

pub type Lowered<T> = Result<T, Refusal>;

/// Something could not be lowered. It holds those reasons that are not among the problems yet.
#[derive(Debug)]
#[must_use]
pub struct Refusal(Vec<Reason>);

#[derive(Debug)]
pub enum Reason {
    /// A finding about the rule that is being lowered, which still lacks that rule's name and place.
    InRule {
        finding: Diagnostic,
        /// The part of the rule that is to blame.
        culprit: Option<ExprId>,
    },
    /// A finding that is reported as it is.
    Complete(Diagnostic),
}

impl Refusal {
    /// The reasons are among the problems, so whatever depends on this fails without another.
    pub fn reported() -> Self {
        Refusal(Vec::new())
    }

    /// Refuses the present rule with a finding that points nowhere yet, or only at further places.
    pub fn of_rule(culprit: impl Into<Option<ExprId>>, finding: Diagnostic) -> Self {
        Refusal(vec![Reason::InRule { finding, culprit: culprit.into() }])
    }

    /// Refuses the present rule because the document is wrong.
    pub fn invalid(culprit: impl Into<Option<ExprId>>, code: &'static str, text: impl Into<String>) -> Self {
        Refusal::of_rule(culprit, Diagnostic::invalid(code, text))
    }

    /// Refuses the present rule because esmc cannot compile it.
    pub fn unsupported(culprit: impl Into<Option<ExprId>>, code: &'static str, text: impl Into<String>) -> Self {
        Refusal::of_rule(culprit, Diagnostic::unsupported(code, text))
    }

    /// Refuses the present rule because some shapes do not fit together.
    pub fn shape_mismatch(culprit: impl Into<Option<ExprId>>, text: impl Into<String>) -> Self {
        Refusal::invalid(culprit, "array_shape_mismatch", text)
    }

    /// Refuses the present rule because it goes beyond one of the [limits](crate::limits).
    pub fn beyond_limit(culprit: impl Into<Option<ExprId>>, text: impl Into<String>) -> Self {
        Refusal::unsupported(culprit, "limit_exceeded", text)
    }

    pub fn into_reasons(self) -> Vec<Reason> {
        self.0
    }
}

impl From<Diagnostic> for Refusal {
    fn from(finding: Diagnostic) -> Self {
        Refusal(vec![Reason::Complete(finding)])
    }
}

/// Two results, or the reasons of each that is refused.
pub fn both<T>(first: Lowered<T>, second: Lowered<T>) -> Lowered<[T; 2]> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok([first, second]),
        (Err(refusal), Ok(_)) | (Ok(_), Err(refusal)) => Err(refusal),
        (Err(mut refusal), Err(other)) => {
            refusal.0.extend(other.0);
            Err(refusal)
        }
    }
}

/// All results, or the reasons of each that is refused. Unlike `collect`, it goes on after the first.
pub fn every<T>(outcomes: impl IntoIterator<Item = Lowered<T>>) -> Lowered<Vec<T>> {
    let mut results = Vec::new();
    let mut refusal: Option<Refusal> = None;
    for outcome in outcomes {
        match outcome {
            Ok(result) => results.push(result),
            Err(other) => refusal.get_or_insert_with(Refusal::reported).0.extend(other.0),
        }
    }
    refusal.map_or(Ok(results), Err)
}
