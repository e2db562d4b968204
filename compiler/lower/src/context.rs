//! The state of one lowering: what has been made, what is being made, and what was refused.

use crate::analysis::{self, Traits};
use crate::expr::{CellKey, Stored};
use crate::faq::Members;
use crate::limits::{MAX_CELLS, MAX_RANK};
use crate::place::{Axes, Axis, cell_count};
use crate::recurrence::{Group, Sweep};
use crate::system::{Piece, Unknown};
use esmc_model::{ExprId, Literal, Model, Node, Precision, Table, VarId};
use esmc_source::{Diagnostic, Report, Severity, Span};
use esmc_tape::{Cause, Expr, Routine, Rule, Shape, Tape, Type, Value, deep};
use rustc_hash::{FxHashMap, FxHashSet};

/// Something could not be lowered, and the reason has been recorded.
#[derive(Clone, Copy, Debug)]
pub struct Refused;

pub type Lowered<T> = Result<T, Refused>;

/// What a state and the time stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    /// The arguments of the call.
    Now,
    /// Their initial values.
    Start,
}

/// An array that is lowered once, when it is first needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// A variable.
    Value(VarId, Moment),
    /// Its derivative in time.
    Rate(VarId, Moment),
    /// One part of a variable that holds keys.
    KeyPart(VarId, usize),
    /// A state's initial value.
    Initial(VarId),
    /// All members of the group of recurrences whose first member this is.
    Group(VarId, Moment),
}

impl Task {
    fn variable(self) -> VarId {
        match self {
            Task::Value(variable, _)
            | Task::Rate(variable, _)
            | Task::KeyPart(variable, _)
            | Task::Initial(variable)
            | Task::Group(variable, _) => variable,
        }
    }
}

/// The rule that is being lowered.
#[derive(Clone)]
pub struct Site {
    pub rule: Rule,
    pub span: Span,
    pub moment: Moment,
    /// The recurrence whose body this is.
    pub sweep: Option<Sweep>,
}

pub struct Lowerer<'m> {
    pub model: &'m Model,
    pub evaluate: crate::Evaluator,
    pub tape: Tape,
    pub traits: Table<ExprId, Traits>,
    pub unknowns: Table<VarId, Unknown<'m>>,
    /// The group of each variable that is in one.
    pub groups: FxHashMap<VarId, Group>,
    pub site: Site,
    /// The time of a call, and that of the start.
    pub times: [Option<Value>; 2],
    /// Each task that has begun, with its outcome once it has ended.
    pub tasks: FxHashMap<Task, Option<Lowered<Value>>>,
    /// The sorted texts among the members of all categorical sets.
    pub texts: Vec<&'m str>,
    pub routines: FxHashMap<(Routine, [Value; 2]), Value>,
    pub arrays: FxHashMap<(Shape, Expr), Value>,
    /// The counters of loops that visit only part of their axis.
    pub narrowed: FxHashSet<Expr>,
    pub variable_axes: FxHashMap<VarId, Axes>,
    pub shapes: FxHashMap<ExprId, Axes>,
    pub cells: FxHashMap<CellKey, Expr>,
    pub temporaries: FxHashMap<(ExprId, usize, Type, Moment), Stored>,
    pub literals: FxHashMap<(Literal, Type), Value>,
    pub derived: FxHashMap<ExprId, Option<Lowered<Members>>>,
    causes: FxHashMap<String, Cause>,
    under_way: Vec<Task>,
    problems: Vec<Diagnostic>,
}

impl<'m> Lowerer<'m> {
    pub fn new(model: &'m Model, evaluate: crate::Evaluator) -> Self {
        let mut tape = Tape::new(&model.name);
        let rule = tape.rule(&model.domain.time_name, "");
        Lowerer {
            model,
            evaluate,
            tape,
            traits: analysis::analyse(model),
            unknowns: model.variables.ids().map(|_| Unknown::default()).collect(),
            groups: FxHashMap::default(),
            site: Site { rule, span: Span::NONE, moment: Moment::Now, sweep: None },
            times: [None; 2],
            tasks: FxHashMap::default(),
            texts: crate::faq::member_texts(model),
            routines: FxHashMap::default(),
            arrays: FxHashMap::default(),
            narrowed: FxHashSet::default(),
            variable_axes: FxHashMap::default(),
            shapes: FxHashMap::default(),
            cells: FxHashMap::default(),
            temporaries: FxHashMap::default(),
            literals: FxHashMap::default(),
            derived: FxHashMap::default(),
            causes: FxHashMap::default(),
            under_way: Vec::new(),
            problems: Vec::new(),
        }
    }

    /// The tape, or all that has been refused, in the order of the document.
    pub fn finish(self, outcome: Lowered<()>) -> Result<Tape, Report> {
        let mut problems = self.problems;
        problems.sort_by_key(|problem| problem.labels().first().map(|label| (label.span.file, label.span.start)));
        problems.dedup();
        match outcome {
            _ if !problems.is_empty() => Err(self.model.report(problems)),
            Ok(()) => Ok(self.tape),
            Err(Refused) => Err(Diagnostic::bug("a rule was refused without a reason").into()),
        }
    }

    pub fn name(&self, variable: VarId) -> &'m str {
        &self.model.variables[variable].name
    }

    pub fn precision(&self, variable: VarId) -> Type {
        match self.model.variables[variable].precision.unwrap_or(self.model.precision) {
            Precision::Float32 => Type::F32,
            Precision::Float64 => Type::F64,
        }
    }

    /// Declares a rule, with its place in the document.
    pub fn rule(&mut self, name: &str, span: Span) -> Rule {
        let place = self.model.sources.locate(span).map(|at| format!("{}:{}:{}", at.file, at.line, at.column));
        self.tape.rule(name, &place.unwrap_or_default())
    }

    /// Does `work` as part of another rule.
    pub fn in_rule<T>(&mut self, rule: Rule, span: Span, moment: Moment, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.site, Site { rule, span, moment, sweep: None });
        let done = work(self);
        self.site = outer;
        done
    }

    /// `value`, with a fault wherever it is used and `ok` does not hold.
    pub fn guard(&mut self, ok: Expr, message: impl FnOnce(&Self) -> String, value: Expr) -> Expr {
        if self.tape.as_bool(ok) == Some(true) {
            return value;
        }
        let message = message(self);
        let cause = *self.causes.entry(message).or_insert_with_key(|message| self.tape.cause(message));
        self.tape.guard(ok, cause, value)
    }

    /// The outcome of a task, which `work` carries out unless it has been done.
    pub fn once(&mut self, task: Task, work: impl FnOnce(&mut Self) -> Lowered<Value>) -> Lowered<Value> {
        match self.tasks.get(&task) {
            Some(&Some(outcome)) => return outcome,
            Some(None) => return Err(self.cycle(task)),
            None => self.tasks.insert(task, None),
        };
        self.under_way.push(task);
        let outcome = deep(|| work(self));
        self.under_way.pop();
        self.tasks.insert(task, Some(outcome));
        outcome
    }

    fn cycle(&mut self, task: Task) -> Refused {
        const SHOWN: usize = 12;
        let first = self.under_way.iter().rposition(|&other| other == task).unwrap_or(0);
        let ring = &self.under_way[first..];
        if let [Task::Value(variable, _)] = *ring
            && self.variable_axes.get(&variable).is_some_and(|axes| !axes.is_empty())
        {
            let is_faq = |piece: &Piece| matches!(self.model.exprs[piece.rhs], Node::Faq(_));
            let is_faq = matches!(&self.unknowns[variable].definitions[..], [piece] if is_faq(piece));
            let code = if is_faq { "recurrence_not_wellfounded" } else { "recurrence_unsupported_form" };
            return self.invalid(
                None,
                code,
                "an array may read itself only cell by cell, in the one `faq` that defines it",
            );
        }
        let show = |task: &Task| match *task {
            Task::Rate(variable, _) => format!("`D({})`", self.name(variable)),
            Task::Initial(variable) => format!("`ic({})`", self.name(variable)),
            _ => format!("`{}`", self.name(task.variable())),
        };
        let mut names: Vec<String> = ring.iter().take(SHOWN).map(show).collect();
        names.extend((ring.len() > SHOWN).then(|| format!("{} more", ring.len() - SHOWN)));
        let message = format!("a cycle of definitions: {} -> {}", names.join(" -> "), show(&task));
        let component = |task: &Task| self.model.variables[task.variable()].component;
        let has = |kind: fn(&Task) -> bool| ring.iter().any(kind);
        // Such equations may well have a solution, which only a solver could find. The format has codes of its own.
        let formats_code = match ring {
            _ if has(|task| matches!(task, Task::Initial(_))) => "unsupported_construct",
            _ if has(|task| matches!(task, Task::Rate(..))) => "unlowered_operator",
            [_] => "observed_cycle",
            _ if ring.iter().any(|other| component(other) != component(&task)) => {
                return self.invalid(None, "circular_dependency", message);
            }
            _ => return self.invalid(None, "observed_cycle", message),
        };
        let finding = self.finding(Severity::Unsupported, None, "implicit_equation", message);
        let finding = finding.note(format!("the format calls this `{formats_code}`"));
        self.record(finding.advise("solve the equation, so that what stands on its left is not needed on its right"))
    }

    pub fn record(&mut self, problem: Diagnostic) -> Refused {
        self.problems.push(problem);
        Refused
    }

    /// A finding about the present rule. It points at `culprit` too, which may be written in a template.
    pub fn finding(&self, severity: Severity, culprit: Option<ExprId>, code: &'static str, text: String) -> Diagnostic {
        let (rule, whole) = (&self.tape.rules[self.site.rule.index()].name, self.site.span);
        let finding = Diagnostic::new(severity, code, format!("in `{rule}`: {text}"));
        match culprit.map(|id| (self.model.exprs.span(id), self.traits[id].uses)) {
            Some((part, _)) if part.file == whole.file && whole.start <= part.start && part.end <= whole.end => {
                finding.at(part)
            }
            Some((part, 0..=1)) => finding.at(whole).label(part, "written here"),
            _ => finding.at(whole),
        }
    }

    /// Refuses the present rule because the document is wrong.
    pub fn invalid(
        &mut self,
        culprit: impl Into<Option<ExprId>>,
        code: &'static str,
        text: impl Into<String>,
    ) -> Refused {
        self.record(self.finding(Severity::Invalid, culprit.into(), code, text.into()))
    }

    /// Refuses the present rule because esmc cannot compile it.
    pub fn unsupported(
        &mut self,
        culprit: impl Into<Option<ExprId>>,
        code: &'static str,
        text: impl Into<String>,
    ) -> Refused {
        self.record(self.finding(Severity::Unsupported, culprit.into(), code, text.into()))
    }

    /// Refuses an array that is beyond the limits.
    pub fn check_size(&mut self, axes: &[Axis]) -> Lowered<()> {
        if axes.len() > MAX_RANK {
            let text = format!("an array has {} axes, and the limit is {MAX_RANK}", axes.len());
            return Err(self.unsupported(None, "limit_exceeded", text));
        }
        if cell_count(axes) > MAX_CELLS || axes.iter().any(|axis| axis.len > MAX_CELLS) {
            let text = format!("an array of shape {} has more cells than the limit of {MAX_CELLS}", self.show(axes));
            return Err(self.unsupported(None, "limit_exceeded", text));
        }
        Ok(())
    }

    /// A shape as it reads in a message, such as `[lat: 3, 2]`.
    pub fn show(&self, axes: &[Axis]) -> String {
        let one = |axis: &Axis| match axis.set {
            Some(set) => format!("{}: {}", self.model.sets[set].name, axis.len),
            None => axis.len.to_string(),
        };
        format!("[{}]", axes.iter().map(one).collect::<Vec<_>>().join(", "))
    }
}
