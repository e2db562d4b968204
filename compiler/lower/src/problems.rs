//! The diagnostics of one lowering.

use crate::analysis::System;
use crate::refusal::{Lowered, Reason, Refusal};
use esmc_model::{ExprId, Model};
use esmc_source::{Diagnostic, Report, Span};

/// All that has been refused so far.
pub struct Problems<'m> {
    system: &'m System<'m>,
    findings: Vec<Diagnostic>,
}

impl<'m> Problems<'m> {
    /// Starts with the equations that define nothing which can be compiled.
    pub fn new(system: &'m System<'m>) -> Self {
        Problems { system, findings: system.equations.findings().to_vec() }
    }

    /// Takes the reasons of a refusal that arose in the rule with this name and span.
    pub fn report(&mut self, refusal: Refusal, rule: &str, span: Span) -> Refusal {
        for reason in refusal.into_reasons() {
            self.findings.push(match reason {
                Reason::InRule { finding, culprit } => self.placed_in_rule(&finding, culprit, rule, span),
                Reason::Complete(finding) => finding,
            });
        }
        Refusal::reported()
    }

    fn placed_in_rule(&self, finding: &Diagnostic, culprit: Option<ExprId>, rule: &str, span: Span) -> Diagnostic {
        let headline = format!("in `{rule}`: {}", finding.message());
        let mut placed = self.point_at(Diagnostic::new(finding.severity(), finding.code(), headline), culprit, span);
        for label in finding.labels() {
            placed = placed.label(label.span, &label.text);
        }
        placed = finding.notes().iter().fold(placed, Diagnostic::note);
        finding.help().iter().fold(placed, Diagnostic::advise)
    }

    /// Points at the culprit if it is written within its rule, and else at the rule.
    fn point_at(&self, finding: Diagnostic, culprit: Option<ExprId>, rule: Span) -> Diagnostic {
        let Some(culprit) = culprit else { return finding.at(rule) };
        let written = self.system.model.exprs.span(culprit);
        if written.file == rule.file && rule.start <= written.start && written.end <= rule.end {
            finding.at(written)
        } else if self.system.traits.is_shared(culprit) {
            // A node keeps the first place where it is written, which may have nothing to do with this rule.
            finding.at(rule)
        } else {
            finding.at(rule).label(written, "written here")
        }
    }

    /// The result if nothing was refused, and else every problem. The outcome's own reasons must have been reported.
    pub fn finish<T>(self, outcome: Lowered<T>) -> Result<T, Report> {
        if !self.findings.is_empty() {
            return Err(in_document_order(self.system.model, self.findings));
        }
        outcome.map_err(|_| Diagnostic::bug("a rule was refused without a reason").into())
    }
}

/// A report of findings, each once and in the order of their places.
pub fn in_document_order(model: &Model, mut findings: Vec<Diagnostic>) -> Report {
    findings.sort_by_key(|finding| finding.labels().first().map(|label| (label.span.file, label.span.start)));
    findings.dedup();
    model.report(findings)
}
