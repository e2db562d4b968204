//! Puts each group of claims on trial.

use super::angles::{self, Conversions, Doubts};
use super::clock::Clock;
use super::declarations::{self, DeclaredUnits};
use super::judge::Judge;
use super::report::Reporter;
use super::rules::{Inference, Literals};
use super::{explain, groups, tendencies};
use crate::flatten::draft::{Claim, Claims, Declaration, Drafts, Store};
use crate::flatten::names::Names;
use crate::json::Json;
use crate::options::Options;
use esmc_source::{Diagnostic, Span};

/// What the final model takes from the check.
pub struct CheckedUnits {
    pub conversions: Conversions,
    /// The unit of time, if the tendencies agree on one.
    pub time_units: Option<String>,
}

/// Reports what disagrees. The one change to `store` is that a default in other units is converted.
pub fn check(
    names: &Names,
    options: &Options,
    declarations: &[Declaration],
    claims: &Claims,
    drafts: &Drafts,
    store: &mut Store,
) -> CheckedUnits {
    let reporter = Reporter { findings: names.findings(), errors: options.units };
    let declared = declarations::read(declarations, claims, drafts, store, reporter);
    let conversions = angles::conversions(store, &declared);
    let calendar = dated_span(names.assembly.root());

    let mut time_units = Vec::new();
    for group in groups::of(claims, names, &store.graph) {
        let clock = tendencies::find_clock(store, &declared, &group, calendar);
        let evidence = Evidence { store, drafts, declared: &declared, conversions: &conversions, clock: &clock };
        let mut present = Trial::new(evidence, Literals::Undetermined);
        let mut stricter = options.literal_warnings.then(|| Trial::new(evidence, Literals::Pure));
        for claim in group {
            let faults = present.faults(claim);
            // Even a claim that failed is walked, so that its faults are not taken for a later claim's.
            if let Some(stricter) = stricter.as_mut().filter(|_| claim.relation.is_authored())
                && let Some(hidden) = stricter.faults(claim).first()
                && faults.is_empty()
            {
                names.findings().add(explain::literal_warning(hidden));
            }
            faults.into_iter().for_each(|fault| reporter.report(fault));
        }
        time_units.extend(clock.unit().map(ToString::to_string));
    }
    time_units.dedup();
    CheckedUnits { conversions, time_units: if time_units.len() == 1 { time_units.pop() } else { None } }
}

/// A bound of the solver's time span that is written as a date.
fn dated_span(root: &Json) -> Option<Span> {
    let span = root.get("solver")?.get("time_span")?;
    let mut bounds = ["start", "end"].into_iter().filter_map(|key| span.get(key));
    bounds.find(|bound| bound.as_text().is_some()).map(|date| date.span())
}

/// What the claims of one group are held against.
#[derive(Clone, Copy)]
struct Evidence<'a> {
    store: &'a Store,
    drafts: &'a Drafts,
    declared: &'a DeclaredUnits,
    conversions: &'a Conversions,
    clock: &'a Clock,
}

/// The ways to read the units of a group, the format's own first.
struct Trial<'a> {
    readings: Vec<Reading<'a>>,
}

struct Reading<'a> {
    judge: Judge<'a>,
    doubts: Doubts<'a>,
}

impl<'a> Trial<'a> {
    fn new(Evidence { store, drafts, declared, conversions, clock }: Evidence<'a>, literals: Literals) -> Self {
        let inference = || Inference::checking(store, declared, clock, literals);
        let reading = |inference| Reading {
            judge: Judge::new(inference, clock),
            doubts: Doubts::new(store, drafts, conversions),
        };
        let mut readings = vec![reading(inference())];
        // Where no tendency gives time a unit, a model may as well be in dimensionless time, and write `sin(t)`.
        if clock.setting.is_none() {
            readings.push(reading(inference().with_pure_time()));
        }
        Trial { readings }
    }

    /// The faults of a claim in the first reading, unless it is sound in another.
    fn faults(&mut self, claim: &Claim) -> Vec<Diagnostic> {
        let mut first = None;
        for Reading { judge, doubts } in &mut self.readings {
            let mut faults = judge.faults(claim);
            if judge.inference.literals == Literals::Undetermined {
                faults.extend(doubts.faults(&mut judge.inference, claim));
            }
            if faults.is_empty() {
                return faults;
            }
            first.get_or_insert(faults);
        }
        first.unwrap_or_default()
    }
}
