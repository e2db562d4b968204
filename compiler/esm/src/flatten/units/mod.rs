//! Checks that the units of a document agree, in dimension and in scale.
//!
//! While equations, reactions and couplings are read, each leaves a [`Claim`] about units. Once the model is whole:
//!
//! 1. `declarations` reads every unit string.
//! 2. `clock` groups the claims by the components that run together, and finds what each group counts time in.
//! 3. `judge` tests each claim, with the units that `rules` infers for its expressions.
//! 4. `angles` refuses an angle that would reach a circular function in the wrong unit.
//!
//! What cannot be determined passes. Each step visits a node at most once for each group.

mod angles;
mod claims;
mod clock;
mod declarations;
mod explain;
mod judge;
mod rules;

pub use claims::{Claim, Site};

use super::Flattener;
use crate::json::Json;
use crate::model::{ExprId, VarId};
use crate::options::UnitErrors;
use declarations::Declared;
use esmc_source::{Diagnostic, Span};
use judge::Judge;
use rules::Inference;
use rustc_hash::FxHashMap;

/// What turns the operand of a circular function into radians, for each function where that is not 1.
pub type Conversions = FxHashMap<ExprId, f64>;

impl Flattener<'_, '_> {
    /// Reports what disagrees, and says which angles the final model must convert.
    pub(super) fn check_units(&mut self, declarations: &[(VarId, Json)]) -> Conversions {
        self.claim_events_and_bounds();
        let declared = self.read_units(declarations);
        let conversions = angles::conversions(&self.model, &declared);
        let calendar = self.dated_span();
        let mut time_units = Vec::new();
        for group in self.groups() {
            let clock = clock::find(&self.model, &declared, &group, calendar);
            self.check_group(&group, &declared, &clock, &conversions);
            time_units.extend(clock.unit().map(ToString::to_string));
        }
        time_units.dedup();
        self.model.domain.time_units = time_units.pop().filter(|_| time_units.is_empty());
        conversions
    }

    /// A bound of the solver's time span that is written as a date.
    fn dated_span(&self) -> Option<Span> {
        let span = self.root().get("solver")?.get("time_span")?;
        let mut bounds = ["start", "end"].into_iter().filter_map(|key| span.get(key));
        bounds.find(|bound| bound.as_text().is_some()).map(|date| date.span())
    }

    fn check_group(&self, group: &[&Site], declared: &Declared, clock: &clock::Clock, conversions: &Conversions) {
        let mut judge = Judge::new(Inference::checking(&self.model, declared, clock), clock);
        let mut stricter = Judge::new(Inference::checking(&self.model, declared, clock).with_pure_literals(), clock);
        let mut angles = angles::Doubts::new(self, conversions);
        for site in group {
            let mut faults = judge.faults(site);
            faults.extend(angles.faults(&mut judge.inference, site));
            if self.session.options.literal_warnings && site.claim.is_authored() {
                // Even a site that failed is walked, so that its faults are not taken for a later site's.
                let hidden = stricter.faults(site).into_iter().next().filter(|_| faults.is_empty());
                hidden.inspect(|fault| self.findings.add(explain::literal_warning(fault)));
            }
            faults.iter().for_each(|fault| self.report_unit_fault(fault));
        }
    }

    /// Records an error about units, or a warning if the caller runs the document regardless.
    fn report_unit_fault(&self, fault: &Diagnostic) {
        self.findings.add(match self.session.options.units {
            UnitErrors::Refuse => fault.clone(),
            UnitErrors::Warn => explain::as_warning(fault),
        });
    }
}
