//! The arrays and derived sets that are lowered once, when they are first needed, and the cycles among them.

use crate::analysis::System;
use crate::analysis::recurrence::{ill_founded, unsupported_form};
use crate::build::members::{Evaluator, Members, Search};
use crate::place::Moment;
use crate::refusal::{Lowered, Refusal};
use crate::shape::KnownShapes;
use esmc_model::{ExprId, Node, VarId};
use esmc_source::Diagnostic;
use esmc_tape::Value;
use rustc_hash::FxHashMap;

/// The most members of a cycle that a message names.
const MOST_SHOWN: usize = 12;

/// How far something that has been asked for has come.
#[derive(Clone)]
pub enum Progress<T> {
    /// To ask for it again is a cycle.
    UnderWay,
    Done(T),
    /// The reason has been reported.
    Refused,
}

impl<T: Clone> Progress<T> {
    fn of(outcome: &Lowered<T>) -> Self {
        outcome.as_ref().map_or(Progress::Refused, |result| Progress::Done(result.clone()))
    }
}

/// An array that is lowered once.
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

    fn show(self, system: &System) -> String {
        let name = system.name(self.variable());
        match self {
            Task::Rate(..) => format!("`D({name})`"),
            Task::Initial(_) => format!("`ic({name})`"),
            _ => format!("`{name}`"),
        }
    }
}

/// The tasks that have begun.
#[derive(Default)]
pub struct Tasks {
    progress: FxHashMap<Task, Progress<Value>>,
    /// Each is needed by the one before.
    under_way: Vec<Task>,
}

impl Tasks {
    pub fn progress(&self, task: Task) -> Option<Progress<Value>> {
        self.progress.get(&task).cloned()
    }

    pub fn begin(&mut self, task: Task) {
        self.progress.insert(task, Progress::UnderWay);
        self.under_way.push(task);
    }

    /// Ends the task that began last.
    pub fn end(&mut self, outcome: &Lowered<Value>) {
        let task = self.under_way.pop().expect("a task has begun");
        self.progress.insert(task, Progress::of(outcome));
    }

    /// Refuses a task that is asked for while it is under way.
    pub fn refuse_cycle(&self, task: Task, system: &System, shapes: &KnownShapes) -> Refusal {
        let first = self.under_way.iter().rposition(|&other| other == task).unwrap_or(0);
        match self.under_way[first..] {
            [Task::Value(variable, _)] if shapes.is_array(variable) => refuse_whole_self_read(system, variable),
            ref ring => refuse_ring(system, ring),
        }
    }
}

fn refuse_whole_self_read(system: &System, array: VarId) -> Refusal {
    let text = "an array may read itself only cell by cell, in the one `faq` that defines it";
    match system.equations[array].definitions[..] {
        [piece] if matches!(system.node(piece.rhs), Node::Faq(_)) => ill_founded(None, text),
        _ => unsupported_form(None, text),
    }
}

/// Refuses tasks of which each needs the next, and the last the first.
fn refuse_ring(system: &System, ring: &[Task]) -> Refusal {
    let mut names: Vec<String> = ring.iter().take(MOST_SHOWN).map(|task| task.show(system)).collect();
    if ring.len() > MOST_SHOWN {
        names.push(format!("{} more", ring.len() - MOST_SHOWN));
    }
    let text = format!("a cycle of definitions: {} -> {}", names.join(" -> "), ring[0].show(system));

    // Such equations may well have a solution, which only a solver could find. The format has codes of its own.
    let implicit = |formats_name: &str| {
        let finding = Diagnostic::unsupported("implicit_equation", &text)
            .note(format!("the format calls this `{formats_name}`"))
            .advise("solve the equation, so that what stands on its left is not needed on its right");
        Refusal::of_rule(None, finding)
    };
    let component = |task: &Task| system.model.variables[task.variable()].component;
    if ring.iter().any(|task| matches!(task, Task::Initial(_))) {
        implicit("unsupported_construct")
    } else if ring.iter().any(|task| matches!(task, Task::Rate(..))) {
        implicit("unlowered_operator")
    } else if ring.len() == 1 {
        implicit("observed_cycle")
    } else if ring.iter().any(|task| component(task) != component(&ring[0])) {
        Refusal::invalid(None, "circular_dependency", text)
    } else {
        Refusal::invalid(None, "observed_cycle", text)
    }
}

/// The derived sets whose members have been asked for, by the nodes that produce them.
pub struct DerivedSets {
    evaluate: Evaluator,
    progress: FxHashMap<ExprId, Progress<Members>>,
}

impl DerivedSets {
    pub fn new(evaluate: Evaluator) -> Self {
        DerivedSets { evaluate, progress: FxHashMap::default() }
    }

    pub fn progress(&self, producer: ExprId) -> Option<&Progress<Members>> {
        self.progress.get(&producer)
    }

    pub fn begin(&mut self, producer: ExprId) -> Search {
        self.progress.insert(producer, Progress::UnderWay);
        Search::new(self.evaluate)
    }

    pub fn end(&mut self, producer: ExprId, outcome: &Lowered<Members>) {
        self.progress.insert(producer, Progress::of(outcome));
    }
}
