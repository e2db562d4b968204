//! Runs one test: prepares an instance, integrates as far as the last assertion, and checks each.

use super::assertion::{Selection, allowed, holds};
use super::{Mismatch, Sources, TestOptions, Verdict, overrides};
use crate::Integration;
use crate::feed::{Absence, with_notes};
use crate::probe::{Probe, read};
use crate::program::Program;
use crate::session::Session;
use crate::simulation::{Course, Observer, rounding, simulate};
use crate::start::{partial_initial_state, require_initial};
use crate::tolerances::{DEPTH, attainable, scaled};
use esmc_driver::Error;
use esmc_model::{Assertion, Reference, Summary, Test};
use esmc_ode::{Absolute, Setup, Tolerances};
use esmc_runtime::Instance;
use esmc_source::Diagnostic;
use std::collections::BTreeMap;

const RELTOL: f64 = 1e-10;
/// The integrator's tolerances are at most this part of the error that an assertion allows.
const MARGIN: f64 = 1e-3;
/// But for that reason the relative one never goes below this.
const FINEST_RELTOL: f64 = 1e-13;
const MAX_STEPS: u64 = 2_000_000;

/// An assertion, ready to be checked.
struct Check<'a> {
    assertion: &'a Assertion,
    probe: Probe,
    selection: Selection,
    reference: Vec<f64>,
}

/// The checks in order of time, and the value that each has found so far.
struct Checks<'a> {
    checks: Vec<Check<'a>>,
    found: Vec<Result<f64, esmc_runtime::Error>>,
}

pub fn run(program: &Program, test: &Test, sources: &[Sources], options: &TestOptions) -> Result<Verdict, Error> {
    let model = program.model();
    let start = test.time_span[0];
    let last = test.assertions.iter().map(|assertion| assertion.time).fold(start, f64::max);
    let refusals = if last > start { esmc_model::events::refusals_for_run(model) } else { Vec::new() };
    let problems = model.report(test.problems.iter().cloned().chain(refusals));
    if !problems.diagnostics.is_empty() {
        return Err(problems.into());
    }
    let prepare = |instance: &mut Instance| overrides::set_parameters(model, test, instance);
    let mut session = Session::new(program, &prepare, false)?;
    session.feed(&options.data, [start, last], Absence::Default)?;
    let notes = session.feeds.notes().to_vec();
    let verdict = check_all(session, test, sources, last, options.integration);
    Ok(Verdict { notes: notes.clone(), ..verdict.map_err(|error| with_notes(error, &notes))? })
}

/// Takes a session that has its inputs as far as the time `last`.
fn check_all(
    mut session: Session,
    test: &Test,
    sources: &[Sources],
    last: f64,
    integration: Integration,
) -> Result<Verdict, Error> {
    let program = session.program();
    let model = program.model();
    let start = test.time_span[0];
    let given = overrides::initial_values(model, test, &mut session.instance)?;
    if last > start {
        require_initial(model, &session.instance, &given, |_| "list it in the test's `initial_conditions`".into())?;
    }
    let u = partial_initial_state(&mut session.instance, start, &given)?;
    overrides::check_observed(model, test, &mut session.instance, &u)?;
    let check = |(assertion, sources)| Check::new(program, &mut session.instance, test, &u, assertion, sources);
    let mut checks = test.assertions.iter().zip(sources).map(check).collect::<Result<Vec<_>, _>>()?;
    checks.sort_by(|a, b| a.assertion.time.total_cmp(&b.assertion.time));

    let span = [start, last];
    let integration = integration.or_document(model);
    let setup = Setup {
        span,
        method: if last > start { program.method(integration.method) } else { Default::default() },
        tolerances: tolerances(program, &mut session.instance, &checks, (start, &u), integration)?,
        rounding: rounding::of(program, &mut session.instance, span)?,
    };
    let max_steps = integration.max_steps.unwrap_or(MAX_STEPS);
    let course = Course { setup, max_step: integration.max_step, max_steps, stop_for_output: true };
    let mut checks = Checks { checks, found: Vec::new() };
    let stop = simulate(&mut session, u, &course, &mut checks).stop;
    let stop = stop.map(|stop| Diagnostic::invalid("integration", format!("the test {stop}")).at(test.span));
    Ok(checks.verdict(program, test, stop))
}

/// Where neither the caller nor the document gives tolerances, they are fine enough for the assertions.
fn tolerances(
    program: &Program,
    instance: &mut Instance,
    checks: &[Check],
    (start, u): (f64, &[f64]),
    integration: Integration,
) -> Result<Tolerances, Error> {
    let mut relative = RELTOL;
    let mut depth = DEPTH * RELTOL;
    let mut ceilings = vec![f64::INFINITY; program.interface().states.len()];
    let mut common_ceiling = f64::INFINITY;
    let mut at_start = BTreeMap::new();
    for Check { assertion, probe, .. } in checks.iter().filter(|check| check.assertion.time > start) {
        let bound = MARGIN * allowed(assertion.tolerance, assertion.expected, assertion.expected);
        if bound == 0.0 {
            continue;
        }
        relative = relative.min((bound / assertion.expected.abs()).max(FINEST_RELTOL));
        match *probe {
            Probe::State(state) => ceilings[state] = ceilings[state].min(bound),
            Probe::Observed(_) => {
                let least: &mut f64 = at_start.entry(*probe).or_insert(bound);
                *least = least.min(bound);
            }
        }
    }
    // An observed value may follow any state, in that state's units or in others. If it has to be right far below where
    // it starts, so have they.
    let probes: Vec<Probe> = at_start.keys().copied().collect();
    for (values, &bound) in read(instance, start, u, &probes)?.into_iter().zip(at_start.values()) {
        let finite = values.into_iter().flatten().filter(|value| value.is_finite());
        depth = depth.min(bound / finite.map(f64::abs).fold(0.0, f64::max));
        common_ceiling = common_ceiling.min(bound);
    }
    let by_default = || scaled(instance, depth, |state| ceilings[state].min(common_ceiling));
    Ok(Tolerances {
        relative: attainable(program.model(), integration.reltol.unwrap_or(relative)),
        absolute: integration.abstol.map_or_else(by_default, Absolute::Fixed),
    })
}

impl<'a> Check<'a> {
    fn new(
        program: &Program,
        instance: &mut Instance,
        test: &Test,
        u: &[f64],
        assertion: &'a Assertion,
        sources: &Sources,
    ) -> Result<Self, Error> {
        let model = program.model();
        let interface = program.interface();
        let [start, end] = test.time_span;
        let refuse = |why: String| model.report([Diagnostic::invalid("assertion", why).at(assertion.span)]);
        let located = |error: esmc_runtime::Error| refuse(error.to_string());
        if !(start..=end).contains(&assertion.time) {
            return Err(
                refuse(format!("the time {} is not in the test's span, {start} to {end}", assertion.time)).into()
            );
        }
        let probe = Probe::find(interface, &sources.value).map_err(located)?;
        let variable = probe.variable(interface);
        let selection = Selection::new(model, assertion, variable).map_err(located)?;
        let reference = match (&assertion.reference, &sources.reference) {
            (Some(Reference::File(path)), _) => {
                overrides::cells(variable, &esmc_esm::read_array(path)?).map_err(located)?
            }
            (_, Some(name)) if program.varies(name) => {
                return Err(refuse("a reference may not depend on the time or on the state".into()).into());
            }
            (_, Some(name)) => {
                let values = read(instance, start, u, &[Probe::find(interface, name)?])?.remove(0).map_err(located)?;
                let count = instance.count(variable);
                if values.len() != 1 && values.len() != count {
                    return Err(refuse(format!("the reference has {} cells, not {count}", values.len())).into());
                }
                values.into_iter().cycle().take(count).collect()
            }
            _ if matches!(assertion.reduce, Some(Summary::L2Error | Summary::LinfError)) => {
                return Err(refuse("an error norm needs a `reference`".into()).into());
            }
            _ => Vec::new(),
        };
        Ok(Check { assertion, probe, selection, reference })
    }
}

impl Observer for Checks<'_> {
    fn next_time(&self) -> f64 {
        self.checks.get(self.found.len()).map_or(f64::INFINITY, |check| check.assertion.time)
    }

    fn observe(&mut self, instance: &mut Instance, t: f64, u: &[f64]) -> Result<(), String> {
        let due = self.checks[self.found.len()..].iter().take_while(|check| check.assertion.time == t);
        let mut probes: Vec<_> = due.clone().map(|check| check.probe).collect();
        probes.sort_unstable();
        probes.dedup();
        let fields = read(instance, t, u, &probes).map_err(|error| error.to_string())?;
        self.found.extend(due.map(|check| match &fields[probes.partition_point(|&probe| probe < check.probe)] {
            Ok(field) => Ok(check.selection.take(field, &check.reference)),
            Err(fault) => Err(fault.clone()),
        }));
        Ok(())
    }
}

impl Checks<'_> {
    fn verdict(self, program: &Program, test: &Test, stop: Option<Diagnostic>) -> Verdict {
        let model = program.model();
        let mut verdict = Verdict::unchecked(model, test, None);
        let mut errors = Vec::new();
        for (check, found) in self.checks.iter().zip(self.found) {
            let Assertion { variable, time, expected, tolerance, span, .. } = *check.assertion;
            match found {
                Ok(actual) if holds(tolerance, actual, expected) => verdict.held += 1,
                Ok(actual) => verdict.mismatches.push(Mismatch {
                    subject: check
                        .selection
                        .subject(&model.variables[variable].name, check.probe.variable(program.interface())),
                    place: model.sources.locate(span).map(|place| place.to_string()).unwrap_or_default(),
                    allowed: allowed(tolerance, if actual.is_finite() { actual } else { expected }, expected),
                    time,
                    expected,
                    actual,
                }),
                Err(fault) => errors.push(Diagnostic::invalid("fault", fault.to_string()).at(span)),
            }
        }
        errors.extend(stop);
        verdict.error = (!errors.is_empty()).then(|| model.report(errors).into());
        verdict
    }
}
