//! Carries out statements.

use super::memory::Held;
use super::translator::{Stage, Translator, shallow, untranslated};
use crate::fortran::{Action, Statement, Term, Value};
use esmc_source::Diagnostic;

/// How a block has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Return,
}

impl<'a> Translator<'a> {
    pub(super) fn execute(&mut self, statements: &'a [Statement]) -> Result<Flow, Diagnostic> {
        for statement in statements {
            if self.descend(statement.span, |this| this.step(statement))? == Flow::Return {
                return Ok(Flow::Return);
            }
        }
        Ok(Flow::Next)
    }

    fn step(&mut self, statement: &'a Statement) -> Result<Flow, Diagnostic> {
        match &statement.action {
            Action::Assign { target, subscripts, value } => {
                let place = self.place(target, subscripts)?;
                for (place, value) in self.spread(place, value)? {
                    self.write(place, subscripts, value, statement.span)?;
                }
            }
            Action::Call(name, arguments) => self.call_subroutine(name, arguments)?,
            Action::If { condition, then, otherwise } => return self.branch(condition, [then, otherwise]),
            Action::Return => return Ok(Flow::Return),
            Action::Refused(finding) => return Err(finding.clone()),
        }
        Ok(Flow::Next)
    }

    fn branch(&mut self, term: &Term, [then, otherwise]: [&'a [Statement]; 2]) -> Result<Flow, Diagnostic> {
        let span = term.span;
        let condition = self.value(term)?.expr;
        if let Some(known) = condition.number() {
            return self.execute(if known != 0.0 { then } else { otherwise });
        }
        self.charge(self.memory.size(), span)?;
        let starts = self.initial_values_of_species();
        let before = self.memory.clone();
        let flow = self.execute(then)?;
        let after_then = std::mem::replace(&mut self.memory, before);
        let is_steady = starts == self.initial_values_of_species();
        if self.execute(otherwise)? != flow {
            return Err(untranslated("a `RETURN` in only one branch of an `IF` is not translated", span));
        }
        if !is_steady || starts != self.initial_values_of_species() {
            return Err(untranslated("an initial value that depends on an `IF` is not translated", span));
        }

        let after_otherwise = self.memory.clone();
        for place in after_then.places_unlike(&after_otherwise) {
            let held = match [&after_then, &after_otherwise].map(|memory| memory.get(&place)) {
                [Some(Held::Value(then)), Some(Held::Value(otherwise))] => {
                    self.charge(then.expr.size().min(otherwise.expr.size()), span)?;
                    if then == otherwise {
                        Held::Value(then.clone())
                    } else {
                        let either = shallow(Value::either(&condition, then.clone(), otherwise.clone()), span)?;
                        Held::Value(self.named(&place, &[], either, span)?)
                    }
                }
                _ => Held::Partly,
            };
            self.memory.set(place, held);
        }
        Ok(flow)
    }

    /// They are plain numbers, and so cannot follow a condition. None changes after the start.
    fn initial_values_of_species(&self) -> Vec<Option<f64>> {
        let variables = if self.stage == Stage::Start { &self.mechanism.variables[..] } else { &[] };
        variables.iter().take_while(|variable| variable.is_species()).map(|species| species.preset()).collect()
    }
}
