//! The state of the recursion, and how it passes from one rule to another.

use super::known_cells::KnownCells;
use super::sweep::Sweep;
use super::tasks::{DerivedSets, Progress, Task, Tasks};
use crate::analysis::System;
use crate::analysis::equations::Piece;
use crate::axes::Axes;
use crate::build::interface::Arguments;
use crate::build::members::Evaluator;
use crate::build::writer::{Site, Writer};
use crate::problems::Problems;
use crate::refusal::{Lowered, Refusal};
use crate::shape::{KnownShapes, Measure, Shapes};
use esmc_model::{ExprId, VarId};
use esmc_source::Report;
use esmc_tape::{Tape, Value, deep};

/// Lowers whatever it is asked for, and all that this needs.
pub struct Lowerer<'m> {
    pub(super) system: &'m System<'m>,
    pub(super) writer: Writer<'m>,
    pub(super) arguments: Arguments,
    /// The recurrence whose body is being lowered.
    pub(super) sweep: Option<Sweep>,
    pub(super) known_cells: KnownCells,
    pub(super) derived_sets: DerivedSets,
    known_shapes: KnownShapes,
    tasks: Tasks,
    problems: Problems<'m>,
}

impl<'m> Lowerer<'m> {
    pub fn new(system: &'m System<'m>, evaluate: Evaluator) -> Self {
        Lowerer {
            system,
            writer: Writer::new(system.model, system.equations.pieces()),
            arguments: Arguments::default(),
            sweep: None,
            known_cells: KnownCells::default(),
            derived_sets: DerivedSets::new(evaluate),
            known_shapes: KnownShapes::default(),
            tasks: Tasks::default(),
            problems: Problems::new(system),
        }
    }

    /// The tape, or all that has been refused.
    pub fn finish(mut self, outcome: Lowered<()>) -> Result<Tape, Report> {
        let outcome = outcome.map_err(|refusal| self.report(refusal));
        self.problems.finish(outcome.map(|()| self.writer.tape))
    }

    /// The keys that a `distinct` faq produces, or all that has been refused on the way to them.
    pub fn finish_with_members(mut self, producer: ExprId) -> Result<Vec<f64>, Report> {
        let members = self.members(producer);
        self.problems.finish(members.map(|members| members.numbers()))
    }

    pub fn tape(&mut self) -> &mut Tape {
        &mut self.writer.tape
    }

    pub fn shapes(&mut self) -> Shapes<'_, 'm> {
        Shapes::new(self.system, self)
    }

    pub(super) fn shape(&mut self, id: ExprId) -> Axes {
        self.shapes().of_expr(id)
    }

    /// Makes problems of the present rule from the reasons of a refusal.
    pub(super) fn report(&mut self, refusal: Refusal) -> Refusal {
        self.problems.report(refusal, self.writer.rule_name(), self.writer.site.span)
    }

    /// Does `work` as part of another rule, against which its refusal is reported.
    pub(super) fn in_site<T>(&mut self, site: Site, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let outer = std::mem::replace(&mut self.writer.site, site);
        let outcome = self.outside_sweep(work).map_err(|refusal| self.report(refusal));
        self.writer.site = outer;
        outcome
    }

    pub(super) fn in_piece<T>(&mut self, piece: &Piece, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.in_site(self.writer.piece_site(piece), work)
    }

    pub(super) fn in_declaration<T>(
        &mut self,
        variable: VarId,
        work: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let site = self.writer.declaration_site(variable);
        self.in_site(site, work)
    }

    /// Does work whose result is computed before the present recurrence, and so cannot read it.
    pub(super) fn outside_sweep<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let sweep = self.sweep.take();
        let done = work(self);
        self.sweep = sweep;
        done
    }

    /// The outcome of a task, which `work` carries out unless it has been done. Its refusal is reported only once.
    pub(super) fn once(&mut self, task: Task, work: impl FnOnce(&mut Self) -> Lowered<Value>) -> Lowered<Value> {
        match self.tasks.progress(task) {
            Some(Progress::Done(value)) => return Ok(value),
            Some(Progress::Refused) => return Err(Refusal::reported()),
            Some(Progress::UnderWay) => return Err(self.tasks.refuse_cycle(task, self.system, &self.known_shapes)),
            None => self.tasks.begin(task),
        }
        let outcome = deep(|| work(self)).map_err(|refusal| self.report(refusal));
        self.tasks.end(&outcome);
        outcome
    }
}

impl Measure for Lowerer<'_> {
    fn member_count(&mut self, producer: ExprId) -> Option<i64> {
        self.members(producer).ok().map(|members| members.count)
    }

    fn written_shape(&mut self, variable: VarId) -> Axes {
        self.shape_of_left_sides(variable)
    }

    fn known_shapes(&mut self) -> &mut KnownShapes {
        &mut self.known_shapes
    }
}
