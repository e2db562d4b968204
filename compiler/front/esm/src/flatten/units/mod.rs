//! Checks that the units of a document agree, in dimension and in scale.
//!
//! While equations, reactions and couplings are read, each leaves a [`Claim`] about units. Once the model is whole:
//!
//! 1. `declarations` reads every unit string.
//! 2. `clock` groups the claims by the components that run together, and finds what each group counts time in.
//! 3. `judge` tests each claim, with the units that `rules` infers for its expressions.
//! 4. `angles` refuses an angle that would reach a circular function in the wrong unit.
//!
//! What cannot be determined passes. Each step visits a node a fixed number of times for each group.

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
use crate::options::UnitErrors;
use angles::Doubts;
use clock::Clock;
use declarations::Declared;
use esmc_model::{ExprId, VarId};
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

    fn check_group(&self, group: &[&Site], declared: &Declared, clock: &Clock, conversions: &Conversions) {
        let trial = |has_pure_literals| {
            let infer = || Inference::checking(&self.model, declared, clock, has_pure_literals);
            let reading = |inference| (Judge::new(inference, clock), Doubts::new(self, conversions));
            let dimensionless = clock.set.is_none().then(|| infer().with_pure_time());
            Trial { readings: [infer()].into_iter().chain(dimensionless).map(reading).collect() }
        };
        let mut present = trial(false);
        let mut stricter = trial(true);
        for site in group {
            let faults = present.faults(site);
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

/// The ways to read the units of a group, the format's own first. Where no tendency gives time a unit, a model may
/// as well be in dimensionless time, and write `sin(t)`.
struct Trial<'a, 'f, 'o> {
    readings: Vec<(Judge<'a>, Doubts<'a, 'f, 'o>)>,
}

impl Trial<'_, '_, '_> {
    /// The faults of a site in the first reading, unless it is sound in another.
    fn faults(&mut self, site: &Site) -> Vec<Diagnostic> {
        let mut first = None;
        for (judge, doubts) in &mut self.readings {
            let mut faults = judge.faults(site);
            if !judge.inference.has_pure_literals {
                faults.extend(doubts.faults(&mut judge.inference, site));
            }
            if faults.is_empty() {
                return faults;
            }
            first.get_or_insert(faults);
        }
        first.unwrap_or_default()
    }
}
