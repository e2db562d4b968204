//! The model as a whole: its interface, and the calls `rhs` and `initial`.

mod assemble;
mod classify;
mod cover;
mod declare;
mod initial;
mod piece;
mod variable;

pub use classify::{Piece, Unknown};
pub use piece::shared_frame;

use crate::context::{Lowered, Lowerer, Moment, Refused};
use classify::Role;
use esmc_model::VarId;
use esmc_tape::{Call, Def, Entry, Output, Port, Signature, State, Type, Value, View};

impl Lowerer<'_> {
    /// Lowers every rule, even after one is refused, so that all refusals are reported at once.
    pub fn system(&mut self) -> Lowered<()> {
        self.refuse_obstacles()?;
        self.classify();
        self.find_groups();
        self.lift_states();
        let states = self.with_role(Role::State);
        let (arguments, len) = self.declare(&states)?;

        for variable in self.defined_in_order() {
            // A refusal is recorded, and the variable's readers fail without another.
            let _ = match self.unknowns[variable].role {
                Role::State => self.rate(variable, Moment::Now),
                _ if self.variable_key_width(variable) > 1 => self.key_part(variable, 0),
                _ => self.value(variable, Moment::Now),
            };
        }
        let observed = self.offer_observed();
        let rates = self.of_each(&states, |this, state| this.rate(state, Moment::Now));
        let initial = self.of_each(&states, Self::initial);

        observed?;
        self.add_call(Call::Initial, Vec::new(), ("u0", len), &initial?, Entry::default());
        self.add_call(Call::Rhs, arguments, ("du", len), &rates?, Entry { hot: true, ..Entry::default() });
        Ok(())
    }

    /// An obstacle leaves some shape unknown, so whatever else lowering said of the model would be a guess.
    fn refuse_obstacles(&mut self) -> Lowered<()> {
        let model = self.model;
        let mut outcome = Ok(());
        for finding in model.findings_of(&model.obstacles) {
            outcome = Err(self.record(finding));
        }
        outcome
    }

    fn with_role(&self, role: Role) -> Vec<VarId> {
        self.model.variables.ids().filter(|&variable| self.unknowns[variable].role == role).collect()
    }

    fn of_each(
        &mut self,
        states: &[VarId],
        mut work: impl FnMut(&mut Self, VarId) -> Lowered<Value>,
    ) -> Lowered<Vec<Value>> {
        let outcomes: Vec<Lowered<Value>> = states.iter().map(|&state| work(self, state)).collect();
        outcomes.into_iter().map(|outcome| outcome.map(|value| self.in_binary64(value))).collect()
    }

    /// An array as a host sees it.
    fn in_binary64(&mut self, value: Value) -> Value {
        let (rule, shape) = (self.tape[value].rule, self.tape[value].shape.clone());
        if self.tape[value].ty == Type::F64 {
            return value;
        }
        let cell = self.tape.axes(&shape);
        let read = self.tape.read(value, &cell);
        let wide = self.tape.convert(Type::F64, read);
        self.tape.define(rule, &shape, Def::Map(wide))
    }

    fn offer_observed(&mut self) -> Lowered<()> {
        let mut outcome = Ok(());
        for variable in self.model.variables.ids() {
            let is_observed = matches!(self.unknowns[variable].role, Role::Observed | Role::Members(_));
            if is_observed && self.variable_key_width(variable) == 1 {
                let Ok(value) = self.value(variable, Moment::Now) else {
                    outcome = Err(Refused);
                    continue;
                };
                let (declaration, value) = (self.declaration(variable), self.in_binary64(value));
                self.tape.add_observed(declaration, value);
            }
        }
        outcome
    }

    /// Adds a call whose result is laid out as the state is.
    fn add_call(&mut self, call: Call, arguments: Vec<Port>, result: (&str, i64), blocks: &[Value], entry: Entry) {
        let port = self.tape.port(result.0, Type::F64, result.1.into());
        let output = |(&value, state): (&Value, &State)| Output {
            value,
            port,
            view: View::dense(state.offset.clone(), &state.variable.shape),
        };
        let outputs = blocks.iter().zip(&self.tape.interface.states).map(output).collect();
        self.tape.add_entry(Signature { call, arguments, results: vec![port] }, Entry { outputs, ..entry });
    }
}
