//! Records faults about units as the caller wants them: as errors, or as warnings.

use crate::findings::Findings;
use crate::options::UnitErrors;
use esmc_source::Diagnostic;

#[derive(Clone, Copy)]
pub struct Reporter<'a> {
    pub findings: &'a Findings,
    pub errors: UnitErrors,
}

impl Reporter<'_> {
    pub fn report(self, fault: Diagnostic) {
        match self.errors {
            UnitErrors::Refuse => self.findings.add(fault),
            UnitErrors::Warn => self.findings.warn(&fault),
        }
    }
}
