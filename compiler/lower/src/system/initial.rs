//! Initial values: a state's `ic` equations, over its default.

use crate::context::{Lowered, Lowerer, Moment, Task};
use crate::place::extents;
use esmc_model::VarId;
use esmc_tape::{CompareOp, Def, Expr, Extent, Origin, Type, Value, Variable};

impl Lowerer<'_> {
    /// The initial value of a state, which is NaN where the document gives none.
    pub(super) fn initial(&mut self, state: VarId) -> Lowered<Value> {
        self.once(Task::Initial(state), |this| {
            this.value(state, Moment::Now)?;
            let (background, has_default) = this.in_declaration(state, |this| {
                let axes = this.variable_shape(state);
                let (default, shape) = (this.default_values(state, &axes)?, extents(&axes));
                let (has_default, cell) = (default.is_some(), this.tape.axes(&shape));
                let number = this.filled(&shape, default.unwrap_or(vec![f64::NAN]), &cell);
                let number = this.tape.convert(this.precision(state), number);
                Ok((this.define(&shape, number), has_default))
            })?;
            let pieces = this.unknowns[state].starts.clone();
            let (value, gap) = this.assemble(state, &pieces, Some(background))?;
            this.tape.interface.states[this.unknowns[state].block].has_initial = has_default || gap.is_none();
            Ok(value)
        })
    }

    /// The initial value of a state as other initial conditions see it: what the host gives, or else its own.
    pub(super) fn start_value(&mut self, state: VarId) -> Lowered<Value> {
        if let Some(&Some(known)) = self.tasks.get(&Task::Value(state, Moment::Start)) {
            return known;
        }
        let (own, name) = (self.initial(state)?, self.name(state));
        let value = self.in_declaration(state, |this| {
            let description =
                format!("the initial value of {name} that other initial conditions read, unless it is NaN");
            let variable = Variable {
                name: format!("ic({name})"),
                origin: Origin::StartValue(name.to_owned()),
                description,
                lower: None,
                upper: None,
                ..this.declaration(state)
            };
            let (shape, given) = (variable.shape.clone(), this.hidden_input(variable, f64::NAN));
            let cell = this.tape.axes(&shape);
            let (given, own) = (this.tape.read(given, &cell), this.tape.read(own, &cell));
            let (is_given, own) = (this.tape.compare(CompareOp::Eq, given, given), this.tape.convert(Type::F64, own));
            let value = this.tape.select(is_given, given, own);
            let exists = this.tape.compare(CompareOp::Eq, value, value);
            let value = this.guard(
                exists,
                |_| "another initial condition reads its initial value, and it has none".into(),
                value,
            );
            this.define(&shape, value)
        });
        self.tasks.insert(Task::Value(state, Moment::Start), Some(Ok(value)));
        Ok(value)
    }

    /// A cell of an array that is given as one number for all cells, or as one for each.
    pub fn filled(&mut self, shape: &[Extent], values: Vec<f64>, cell: &[Expr]) -> Expr {
        if let [only] = values[..] {
            return self.tape.float(only);
        }
        let data = self.tape.define(self.site.rule, shape, Def::Floats(Type::F64, values.into()));
        self.tape.read(data, cell)
    }
}
