//! Schedules each section by itself, on demand and for any machine.
//!
//! Sections share nothing but the kept arena. That is laid out once, before any machine is known, so the code of one
//! section works with that of the others whichever machines they were scheduled for.

use crate::assemble::{Arranged, Assembler, Results};
use crate::ir::Program;
use crate::limit::TooLarge;
use crate::sections::{self, Section, Sections};
use crate::{Options, Target, storage};
use esmc_plan::{EntryPlan, Plan, SectionId};
use esmc_tape::Tape;

/// A tape whose kept values have their places, and whose loops are yet to be made.
pub struct Piecewise {
    /// Each section starts from a copy, so that its loops do not depend on which others came before.
    start: Assembler,
    sections: Sections,
    constant: Arranged,
    segment: Arranged,
}

/// How much a section's speed is worth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Care {
    /// As much as the tape says.
    AsDeclared,
    /// It is hot, whatever the tape says.
    Hot,
}

impl Piecewise {
    /// Takes a tape as [`schedule`](crate::schedule) does; the target of `options` plays no part. The plan has the
    /// kept arena, with its images and inputs, and no steps.
    pub fn new(mut tape: Tape, options: &Options) -> Result<(Piecewise, Plan), TooLarge> {
        let sections = sections::divide(&mut tape);
        let mut start = Assembler::new(tape, options);
        let constant = start.arrange(&sections.constant, Results::Kept);
        let segment = start.arrange(&sections.segment, Results::Kept);

        let plan = &mut start.program.plan;
        plan.kept_bytes = storage::bytes(start.kept.len());
        plan.entries = vec![EntryPlan { steps: Vec::new(), status: None }; sections.entries.len()];
        TooLarge::check(plan)?;
        let images = std::mem::take(&mut plan.images);
        let layout = Plan { images, ..plan.clone() };
        Ok((Piecewise { start, sections, constant, segment }, layout))
    }

    /// The functions of one section. The plan has its steps and the memory that they need, and no images.
    pub fn schedule(&self, id: SectionId, target: Target, care: Care) -> Result<Program, TooLarge> {
        let declared = match id {
            SectionId::Constant => &self.sections.constant,
            SectionId::Segment => &self.sections.segment,
            SectionId::Observe => &self.sections.observe,
            SectionId::Entry(entry) => &self.sections.entries[entry],
        };
        if declared.members.is_empty() {
            return Ok(self.start.program.clone());
        }
        let section = Section { hot: declared.hot || care == Care::Hot, ..declared.clone() };
        let mut this = self.start.clone();
        this.options.target = target;
        match id {
            SectionId::Constant => this.program.plan.constant = this.steps(&self.constant, &section),
            SectionId::Segment => this.program.plan.segment = this.steps(&self.segment, &section),
            SectionId::Observe => this.program.plan.observe = this.observe(&section),
            SectionId::Entry(entry) => {
                this.program.plan.entries[entry] = this.call(&self.start.tape.entries[entry], &section)
            }
        }
        TooLarge::check(&this.program.plan)?;
        Ok(this.program)
    }
}
