//! A run that can be differentiated, and its gradients.

use super::code::Source;
use super::jumps::Clockwork;
use super::slopes::dot;
use super::sweep::{Sweep, Task};
use super::{Journal, Scribe, start};
use crate::names::find;
use crate::run::{Summary, Watch, describe_variable};
use crate::split::Seats;
use crate::{Sink, Solver, Trajectory};
use esmc_data::{Layout, Variable};
use esmc_driver::Error;
use esmc_model::units::for_udunits;
use esmc_runtime::Names;
use esmc_source::Diagnostic;
use std::io;
use std::ops::ControlFlow;

/// A run with all that it takes to go back through it, for any weights on its records.
pub struct Linearised {
    solver: Solver,
    journal: Journal,
    /// The records.
    pub trajectory: Trajectory,
    /// What the run took.
    pub summary: Summary,
}

/// An objective, which is a weighted sum of a run's records, and its gradient.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gradient {
    /// The objective.
    pub value: f64,
    /// One for each of [`SolveOptions::wrt`](crate::SolveOptions::wrt).
    pub slopes: Vec<Slope>,
    /// Has a variable for each of those, with its units and axes.
    pub layout: Layout,
    /// The time of the last record.
    pub time: f64,
}

/// The gradient by one variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Slope {
    /// The variable's full name.
    pub name: String,
    /// What of it changes.
    pub kind: SlopeKind,
    /// The derivative by each cell, first index fastest.
    pub cells: Vec<f64>,
    /// The change of the objective for each relative change of all cells together.
    pub response: f64,
}

/// What a [`Slope`] is taken by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SlopeKind {
    /// The value of a parameter or a forcing at the start.
    Input,
    /// A factor on each cell of a parameter that data feed, which is the same for all records.
    Factor,
    /// The initial value of a state.
    Initial,
}

fn request(message: String) -> Error {
    Diagnostic::invalid("request", message).into()
}

impl Solver {
    /// Runs, and gives the gradient of a recorded scalar or cell in the last record.
    ///
    /// The solver's [`wrt`](crate::SolveOptions::wrt) says by what.
    pub fn gradient(&self, of: &str) -> Result<Gradient, Error> {
        let objective = self.objective(Some(of))?;
        let run = self.linearise(&mut Trajectory::default())?;
        run.gradient(&run.last_value(objective), &|_| ControlFlow::Continue(()))
    }

    /// The position among the recorded variables of the one with a name, or else of the first. It must be one number.
    pub fn objective(&self, name: Option<&str>) -> Result<usize, Error> {
        let (_, variables) = self.record_shapes();
        let names = Names::new(variables.iter().map(|one| &*one.name));
        let position = name.map_or(Ok(0), |name| find(&names, "recorded variable", name))?;
        match variables.get(position) {
            Some(Variable { name, axes, .. }) if axes.iter().any(|axis| axis.len != 1) => {
                let cell = esmc_data::cell_name(name, axes.iter().map(|axis| axis.len.max(1)), 0);
                Err(request(format!("a gradient is of one number, and `{name}` is a field; name a cell, as `{cell}`")))
            }
            Some(_) => Ok(position),
            None => Err(request("nothing is recorded to take a gradient of".into())),
        }
    }

    /// As [`Solver::run`], for a solver that has [`wrt`](crate::SolveOptions::wrt).
    pub fn linearise(&self, sink: &mut dyn Sink) -> Result<Linearised, Error> {
        let code = self.prepared.gradient.as_ref();
        let code = code.ok_or_else(|| request("the solver was made without `wrt`, so it has no gradient".into()))?;
        let (session, u, course) = self.start()?;
        let clockwork = Clockwork { span: self.span(), grain: course.setup.rounding.time_grain };
        let mut scribe = Scribe::new(code, clockwork, self.prepared.split.is_some(), &session.instance, &u);
        let mut both = Both { kept: Trajectory::default(), other: sink };
        let summary = self.run_from(session, u, &course, Some(&mut scribe), &mut both)?;
        Ok(Linearised { solver: self.clone(), journal: scribe.journal, trajectory: both.kept, summary })
    }
}

impl Linearised {
    /// The weights that pick the last value of the recorded variable at a position.
    pub fn last_value(&self, position: usize) -> Vec<Vec<f64>> {
        let picks = |(own, values): (usize, &Vec<f64>)| {
            let weights = (1..=values.len()).map(|count| f64::from(count == values.len()));
            if own == position { weights.collect() } else { Vec::new() }
        };
        self.trajectory.all_values().iter().enumerate().map(picks).collect()
    }

    /// The gradient of a weighted sum of the records. `watch` hears which part of the work is done.
    ///
    /// Each recorded variable has its weights as [`Trajectory::values`] has its values, or has none.
    pub fn gradient(&self, weights: &[Vec<f64>], watch: Watch) -> Result<Gradient, Error> {
        let value = self.weighted_sum(weights)?;
        let prepared = &*self.solver.prepared;
        let code = prepared.gradient.as_ref().expect("the run was linearised");
        let (leader, u, mut course) = self.solver.start()?;
        course.max_steps = u64::MAX;
        let operators = prepared.operators();
        let mut seats = Seats::new(operators, &leader, &course)?;
        let groups = seats.groups(&leader, &course, &u)?;

        let interface = prepared.program.interface();
        let Linearised { journal, .. } = self;
        let task = Task { code, operators, interface, journal, columns: &prepared.columns, seeds: weights, watch };
        let mut sweep = Sweep::new(task, leader, groups)?;
        if let Err(why) = sweep.run() {
            let message = format!("the gradient stopped on its way back to t = {:?}: {why}", sweep.time());
            return Err(Diagnostic::invalid("gradient", message).into());
        }
        let given = self.solver.settings.initial_values();
        let Sweep { leader, weights: on_state, slopes, .. } = &mut sweep;
        let by_state = start::retreat(code, &mut leader.instance, (prepared.span[0], &u), &given, on_state, slopes)?;
        sweep.convert_to_factors();

        let slope = |&source: &Source| {
            let (variable, kind, cells, values) = match source {
                Source::State(state) => {
                    let cells = sweep.leader.instance.state_range(state);
                    let values = u[cells.clone()].to_vec();
                    (&interface.states[state].variable, SlopeKind::Initial, by_state[cells].to_vec(), values)
                }
                Source::Input(input) => {
                    let variable = &interface.inputs[input.index()].variable;
                    match sweep.factors.remove(&input) {
                        Some(cells) => {
                            let values = sweep.leader.feeds.factors.get(&input).cloned();
                            let values = values.unwrap_or_else(|| vec![1.0; cells.len()]);
                            (variable, SlopeKind::Factor, cells, values)
                        }
                        None => {
                            let values = sweep.leader.instance.input(input).unwrap_or_default().to_vec();
                            (variable, SlopeKind::Input, sweep.slopes.take(input), values)
                        }
                    }
                }
            };
            let terms = cells.iter().zip(values).filter(|(slope, _)| **slope != 0.0);
            let response = terms.fold(0.0, |sum, (slope, value)| sum + slope * value);
            let described = describe_variable(prepared.program.model(), &variable.name, variable);
            let described = self.describe(described, kind, variable.has_records, weights);
            (Slope { name: variable.name.clone(), kind, cells, response }, described)
        };
        let (slopes, variables): (Vec<Slope>, _) = code.wanted.sources.iter().map(slope).unzip();
        if let Some(slope) = slopes.iter().find(|slope| !slope.cells.iter().all(|cell| cell.is_finite())) {
            let finding = Diagnostic::invalid("gradient", format!("the derivative by `{}` is not finite", slope.name));
            return Err(finding.advise("name the others in `--wrt`").into());
        }
        let layout = Layout { variables, carried: Vec::new(), ..self.trajectory.layout().clone() };
        Ok(Gradient {
            value,
            slopes,
            layout,
            time: self.trajectory.times().last().copied().unwrap_or(prepared.span[1]),
        })
    }

    /// It is an error if the weights do not fit the records.
    fn weighted_sum(&self, weights: &[Vec<f64>]) -> Result<f64, Error> {
        let variables = &self.trajectory.layout().variables;
        if weights.len() != variables.len() {
            return Err(request(format!(
                "{} variables are recorded, and {} have weights",
                variables.len(),
                weights.len()
            )));
        }
        let mut sum = 0.0;
        for ((Variable { name, .. }, values), weights) in
            variables.iter().zip(self.trajectory.all_values()).zip(weights)
        {
            if !weights.is_empty() && weights.len() != values.len() {
                return Err(request(format!("`{name}` has {} values, and {} weights", values.len(), weights.len())));
            }
            if !weights.iter().all(|weight| weight.is_finite()) {
                return Err(request(format!("a weight on `{name}` is not finite")));
            }
            let (weights, values): (Vec<f64>, Vec<f64>) =
                weights.iter().zip(values).filter(|(w, _)| **w != 0.0).unzip();
            sum += dot(&weights, &values);
        }
        Ok(sum)
    }

    /// From the description of a variable to that of the slope by it.
    fn describe(&self, mut variable: Variable, kind: SlopeKind, has_records: bool, weights: &[Vec<f64>]) -> Variable {
        let recorded = self.trajectory.layout().variables.iter().zip(weights);
        let weighted: Vec<&Variable> =
            recorded.filter(|(_, weights)| !weights.is_empty()).map(|(one, _)| one).collect();
        let is_one_value = weights.iter().flatten().filter(|&&weight| weight != 0.0).eq([&1.0]);
        let objective = Some(weighted).filter(|all| all.len() == 1 && is_one_value).map(|all| all[0]);
        let by = match kind {
            SlopeKind::Input => variable.name.clone(),
            SlopeKind::Factor => format!("a factor on {}", variable.name),
            SlopeKind::Initial => format!("the initial {}", variable.name),
        };
        variable.description = format!("derivative of {} by {by}", objective.map_or("the objective", |one| &one.name));
        variable.units = match objective.map(|one| &one.units).filter(|units| !units.is_empty()) {
            Some(units) if kind == SlopeKind::Factor || variable.units == "1" => units.clone(),
            Some(units) if !variable.units.is_empty() => format!("({units})/({})", variable.units),
            _ => String::new(),
        };
        variable.udunits = for_udunits(&variable.units).unwrap_or_default();
        if kind == SlopeKind::Factor && has_records {
            variable.axes.remove(0);
        }
        variable
    }
}

impl Gradient {
    /// The slope by a variable, by its full name or a tail of it.
    pub fn by(&self, name: &str) -> Result<&Slope, Error> {
        let names = Names::new(self.slopes.iter().map(|slope| &*slope.name));
        Ok(&self.slopes[find(&names, "variable of the gradient", name)?])
    }

    /// The slopes, from the greatest response to the least.
    pub fn ranked(&self) -> Vec<&Slope> {
        let mut ranked: Vec<&Slope> = self.slopes.iter().collect();
        ranked.sort_by(|a, b| b.response.abs().total_cmp(&a.response.abs()));
        ranked
    }

    /// Gives a sink the slopes that `keep` picks, as a run of one record.
    pub fn write(&self, sink: &mut dyn Sink, keep: impl Fn(&Slope) -> bool) -> io::Result<()> {
        let mut kept: Vec<_> =
            self.slopes.iter().zip(&self.layout.variables).filter(|(slope, _)| keep(slope)).collect();
        kept.sort_by(|(a, _), (b, _)| b.response.abs().total_cmp(&a.response.abs()));
        let (cells, variables) =
            kept.into_iter().map(|(slope, one)| (slope.cells.clone(), one.clone())).unzip::<_, _, Vec<_>, _>();
        sink.start(&Layout { variables, ..self.layout.clone() }, [self.time; 2])?;
        sink.record(self.time, &cells)?;
        sink.finish(None)
    }
}

/// Keeps the records that another sink takes.
struct Both<'a> {
    kept: Trajectory,
    other: &'a mut dyn Sink,
}

impl Sink for Both<'_> {
    fn start(&mut self, layout: &Layout, span: [f64; 2]) -> io::Result<()> {
        self.kept.start(layout, span).and_then(|()| self.other.start(layout, span))
    }

    fn carry(&mut self, values: &[Vec<f64>]) -> io::Result<()> {
        self.other.carry(values)
    }

    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        self.kept.record(t, values).and_then(|()| self.other.record(t, values))
    }

    fn progress(&mut self, t: f64) -> io::Result<()> {
        self.other.progress(t)
    }

    fn finish(&mut self, stop: Option<&str>) -> io::Result<()> {
        self.other.finish(stop)
    }
}
