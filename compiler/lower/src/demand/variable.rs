//! The array of a variable, of its derivative in time, and of its initial value.

use super::lowerer::Lowerer;
use super::tasks::Task;
use crate::analysis::equations::{Piece, Role};
use crate::analysis::recurrence::is_recurrence;
use crate::build::interface::{self, Ports, StateShape};
use crate::place::Moment;
use crate::refusal::{Lowered, Refusal};
use crate::shape::checks::checked_shape;
use esmc_model::{ExprId, VarId};
use esmc_tape::{Expr, Value};

impl Lowerer<'_> {
    /// Lays out those states whose shapes are not refused. Only after this can a state or the time be read.
    pub fn lay_out_states(&mut self, states: &[VarId]) -> Lowered<Ports> {
        let mut shapes = Vec::new();
        for &variable in states {
            if let Ok(axes) = self.in_declaration(variable, |this| checked_shape(&mut this.shapes(), variable)) {
                shapes.push(StateShape { variable, axes });
            }
        }
        self.arguments.lay_out(&mut self.writer, &shapes)
    }

    /// A variable's cells. Those of a parameter or a state are binary64, whatever its precision.
    pub fn value(&mut self, variable: VarId, moment: Moment) -> Lowered<Value> {
        let now = Task::Value(variable, Moment::Now);
        match (self.system.equations[variable].role, moment) {
            (Role::Undefined, _) => Err(Refusal::reported()),
            (Role::Parameter, _) => self.once(now, |this| this.parameter(variable)),
            (Role::Members { producer, .. }, _) => self.once(now, |this| this.member_factor(variable, producer)),
            (Role::State, Moment::Now) => Ok(self.arguments.state(self.system.model, variable)?.value),
            (Role::State, Moment::Start) => self.start_value(variable),
            (Role::Observed, Moment::Now) => self.once(now, |this| this.observed(variable, moment)),
            (Role::Observed, Moment::Start) => {
                // Whatever is wrong with its equation is reported once, for the present.
                self.value(variable, Moment::Now)?;
                self.once(Task::Value(variable, moment), |this| this.observed(variable, moment))
            }
        }
    }

    /// A cell of a variable in its own precision, or +0 outside it.
    pub(super) fn variable_cell(&mut self, variable: VarId, cell: &[Expr]) -> Lowered<Expr> {
        let value = self.value(variable, self.writer.site.moment)?;
        let read = self.writer.tape.read(value, cell);
        Ok(self.writer.tape.convert(self.system.precision(variable), read))
    }

    fn parameter(&mut self, variable: VarId) -> Lowered<Value> {
        self.in_declaration(variable, |this| {
            let axes = checked_shape(&mut this.shapes(), variable)?;
            interface::parameter(&mut this.writer, variable, &axes)
        })
    }

    fn member_factor(&mut self, variable: VarId, producer: ExprId) -> Lowered<Value> {
        self.in_declaration(variable, |this| this.members(producer)?.listed(&mut this.writer))
    }

    fn observed(&mut self, variable: VarId, moment: Moment) -> Lowered<Value> {
        let system = self.system;
        let pieces = at_moment(&system.equations[variable].definitions, moment);
        if let Some(unbound) = pieces.iter().find(|piece| piece.domain.is_none() && !piece.is_whole()) {
            let text = "subscripts on the left must be the output indices of a `faq` round them or on the right";
            return self
                .in_piece(unbound, |_| Err(Refusal::invalid(None, "indexed_definition_unsupported_form", text)));
        }
        if let Some(membership) = system.groups.membership(variable) {
            return self.group_member(&pieces[0], membership);
        }
        match &pieces[..] {
            [piece] if is_recurrence(system, piece) => self.recurrence(piece),
            _ => Ok(self.assemble(variable, &pieces, None)?.value),
        }
    }

    /// The derivative of a state, or of an observed variable by the chain rule.
    pub fn rate(&mut self, variable: VarId, moment: Moment) -> Lowered<Value> {
        let system = self.system;
        let own = &system.equations[variable];
        self.once(Task::Rate(variable, moment), |this| match (own.role, &own.definitions[..]) {
            (Role::Undefined, _) => Err(Refusal::reported()),
            (Role::Observed, [piece]) if piece.is_whole() => {
                this.whole(&piece.at(moment), |this, at| this.rate_of(piece.rhs, at))
            }
            (Role::Observed, _) => {
                let text = format!("`D` cannot be resolved through the `faq` that defines `{}`", system.name(variable));
                Err(Refusal::invalid(None, "unlowered_operator", text))
            }
            _ => this.state_rate(variable, &at_moment(&own.rates, moment)),
        })
    }

    fn state_rate(&mut self, state: VarId, pieces: &[Piece]) -> Lowered<Value> {
        self.value(state, Moment::Now)?;
        let rate = self.assemble(state, pieces, None)?;
        match (rate.gap, pieces.first()) {
            (Some(cell), Some(first)) if !first.is_whole() => {
                let text =
                    format!("no equation gives the derivative of the cell {cell:?}; write 0 for a cell that is held");
                self.in_piece(first, |_| Err(Refusal::invalid(None, "missing_derivative", text)))
            }
            _ => Ok(rate.value),
        }
    }

    /// The initial value of a state: its `ic` equations over its default, and NaN where the document gives neither.
    pub fn initial(&mut self, state: VarId) -> Lowered<Value> {
        let system = self.system;
        self.once(Task::Initial(state), |this| {
            let block = this.arguments.state(system.model, state)?;
            let default = this.in_declaration(state, |this| {
                let axes = this.shapes().of_variable(state);
                interface::default_start(&mut this.writer, state, &axes, system.precision(state))
            })?;
            let initial = this.assemble(state, &system.equations[state].starts, Some(default))?;

            let has_default = system.model.variables[state].default.is_some();
            this.writer.tape.interface.states[block.position].has_initial = has_default || initial.gap.is_none();
            Ok(initial.value)
        })
    }

    /// The initial value of a state as other initial conditions see it.
    fn start_value(&mut self, state: VarId) -> Lowered<Value> {
        // This is outside the task, so that a cycle through it names the initial conditions alone.
        let own = self.initial(state)?;
        self.once(Task::Value(state, Moment::Start), |this| {
            let axes = this.shapes().of_variable(state);
            this.in_declaration(state, |this| Ok(interface::start_value(&mut this.writer, state, &axes, own)))
        })
    }
}

fn at_moment<'m>(pieces: &[Piece<'m>], moment: Moment) -> Vec<Piece<'m>> {
    pieces.iter().map(|piece| piece.at(moment)).collect()
}
