//! The shapes of variables, and the declarations that a host sees.

use super::classify::Role;
use crate::context::{Lowered, Lowerer, Moment, Task};
use crate::first_index_fastest;
use crate::limits::MAX_STATE_CELLS;
use crate::place::{Axes, Axis, cell_count, extents};
use esmc_model::{Array, ExprId, UpdateValue, VarId};
use esmc_plan::Feed;
use esmc_source::Diagnostic;
use esmc_tape::{Cadence, Def, InputDecl, Origin, Port, State, Type, Value, Variable, View, deep};

impl Lowerer<'_> {
    /// The declared shape, or else the one that the variable's equations give it.
    pub fn variable_shape(&mut self, variable: VarId) -> Axes {
        if let Some(known) = self.variable_axes.get(&variable) {
            return known.clone();
        }
        // A variable that its own shape depends on is a scalar meanwhile.
        self.variable_axes.insert(variable, Axes::new());
        let axes = deep(|| self.find_shape(variable));
        self.variable_axes.insert(variable, axes.clone());
        axes
    }

    fn find_shape(&mut self, variable: VarId) -> Axes {
        let (declared, unknown) = (&self.model.variables[variable], self.unknowns[variable].clone());
        if let Some(sets @ [_, ..]) = declared.shape.as_deref() {
            return sets.iter().map(|&set| Axis { declared: true, ..self.set_axis(set) }).collect();
        }
        match (unknown.role, &unknown.definitions[..], &declared.default) {
            (Role::Members(set), ..) => [Axis { declared: true, ..self.set_axis(set) }].into_iter().collect(),
            (_, [whole, ..], _) if whole.subscripts.is_empty() => self.result_shape(whole.rhs),
            (.., Some(Array { shape, .. })) if !shape.is_empty() => {
                shape.iter().map(|&n| Axis::plain(n as i64)).collect()
            }
            _ => self.written_shape(&[unknown.definitions, unknown.rates, unknown.starts].concat()),
        }
    }

    fn result_shape(&mut self, rhs: ExprId) -> Axes {
        self.shape(rhs).into_iter().map(|axis| Axis { start: 1, ..axis }).collect()
    }

    /// Gives a state without a shape that of its right-hand side, which may make arrays of others in turn.
    pub(super) fn lift_states(&mut self) {
        let mut scalars = self.with_role(Role::State);
        scalars.retain(|&state| self.variable_shape(state).is_empty());
        loop {
            let mut lifted = Vec::new();
            for &state in &scalars {
                let unknown = &self.unknowns[state];
                let sides: Vec<_> = unknown.rates.iter().chain(&unknown.starts).map(|piece| piece.rhs).collect();
                let mut shapes = sides.into_iter().map(|rhs| self.result_shape(rhs));
                lifted.extend(shapes.find(|axes| cell_count(axes) != 1).map(|axes| (state, axes)));
            }
            if lifted.is_empty() {
                return;
            }
            self.shapes.clear();
            self.variable_axes.retain(|&variable, _| self.unknowns[variable].role == Role::State);
            self.variable_axes.extend(lifted);
            scalars.retain(|state| self.variable_axes[state].is_empty());
        }
    }

    /// The shape of a variable, once it is known to be within the limits.
    pub fn checked_shape(&mut self, variable: VarId) -> Lowered<Axes> {
        let axes = self.variable_shape(variable);
        axes.iter().filter_map(|axis| axis.set).try_for_each(|set| self.require_set(set))?;
        self.check_size(&axes)?;
        Ok(axes)
    }

    pub(super) fn declaration(&mut self, variable: VarId) -> Variable {
        let (declared, axes) = (&self.model.variables[variable], self.variable_shape(variable));
        let [lower_name, upper_name] = declared.bound_variables.map(|bound| Some(self.name(bound?).to_owned()));
        Variable {
            name: declared.name.clone(),
            units: declared.units.clone().unwrap_or_default(),
            description: declared.description.clone().unwrap_or_default(),
            shape: extents(&axes).into_vec(),
            axes: axes
                .iter()
                .map(|axis| axis.set.map_or(String::new(), |set| self.model.sets[set].name.clone()))
                .collect(),
            lower: declared.bounds[0],
            upper: declared.bounds[1],
            lower_name,
            upper_name,
            has_records: declared.shape.iter().flatten().any(|&set| self.model.sets[set].is_record_axis),
            origin: if declared.is_added { Origin::Added } else { Origin::Declared },
        }
    }

    /// Does `work` as part of the variable's declaration.
    pub(super) fn in_declaration<T>(&mut self, variable: VarId, work: impl FnOnce(&mut Self) -> T) -> T {
        let span = self.model.variables[variable].span;
        let rule = self.unknowns[variable].declaration.unwrap_or_else(|| self.rule(self.name(variable), span));
        self.unknowns[variable].declaration = Some(rule);
        self.in_rule(rule, span, Moment::Now, work)
    }

    /// The variable's `default`: one number for all cells, or one for each.
    pub(super) fn default_values(&mut self, variable: VarId, axes: &[Axis]) -> Lowered<Option<Vec<f64>>> {
        let Some(default) = &self.model.variables[variable].default else { return Ok(None) };
        if !default.shape.is_empty()
            && !default.shape.iter().map(|&len| len as i64).eq(axes.iter().map(|axis| axis.len))
        {
            let text = format!("its default has the shape {:?}, and not {}", default.shape, self.show(axes));
            return Err(self.invalid(None, "array_shape_mismatch", text));
        }
        Ok(Some(first_index_fastest(default)))
    }

    /// A parameter. One that is updated during a run is a forcing.
    pub(super) fn declare_input(&mut self, variable: VarId) -> Lowered<Value> {
        let axes = self.checked_shape(variable)?;
        let cadence = if self.model.variables[variable].updates.is_empty() { Cadence::Const } else { Cadence::Segment };
        let default = self.default_values(variable, &axes)?;
        let declared = InputDecl { variable: self.declaration(variable), cadence, default };
        let input = self.tape.input(declared);
        for update in &self.model.variables[variable].updates {
            let UpdateValue::File(file) = &update.value else { continue };
            self.tape.interface.feeds.push(Feed {
                input,
                source: self.model.source_name(update).map(str::to_owned),
                file_variable: file.variable.clone(),
                unit_conversion: file.unit_conversion.clone(),
            });
        }
        Ok(self.tape.define(self.site.rule, &extents(&axes), Def::Input(input)))
    }

    /// Declares the inputs and lays out the state. Gives the ports `t` and `u`, and the length of the state.
    pub(super) fn declare(&mut self, states: &[VarId]) -> Lowered<(Vec<Port>, i64)> {
        for variable in self.with_role(Role::Parameter) {
            let _ = self.value(variable, Moment::Now);
        }
        let shapes: Vec<_> = states.iter().map(|&s| self.in_declaration(s, |this| this.checked_shape(s))).collect();
        let len: i64 = shapes.iter().flatten().map(|axes| cell_count(axes)).sum();
        if len > MAX_STATE_CELLS {
            let text = format!("the state has {len} cells, and the limit is {MAX_STATE_CELLS}");
            return Err(self.record(Diagnostic::unsupported("limit_exceeded", text)));
        }
        let (t, u) = (self.tape.port("t", Type::F64, 1.into()), self.tape.port("u", Type::F64, len.into()));
        self.times[0] = Some(self.tape.define(self.site.rule, &[], Def::Argument(t, View::dense(0.into(), &[]))));
        let mut offset = 0;
        for (&state, axes) in states.iter().zip(shapes) {
            let block = axes.map(|axes| {
                let (variable, shape) = (self.declaration(state), extents(&axes));
                self.unknowns[state].block = self.tape.interface.states.len();
                self.tape.interface.states.push(State { variable, offset: offset.into(), has_initial: false });
                let view = View::dense(offset.into(), &shape);
                offset += cell_count(&axes);
                self.in_declaration(state, |this| this.tape.define(this.site.rule, &shape, Def::Argument(u, view)))
            });
            self.tasks.insert(Task::Value(state, Moment::Now), Some(block));
        }
        Ok((vec![t, u], len))
    }
}
