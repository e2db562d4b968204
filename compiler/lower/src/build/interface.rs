//! What a host sees: the inputs, the layout of the state, the time and the calls.

use super::positions::own_cell;
use super::writer::Writer;
use crate::axes::{Axes, Axis, cell_count, extents, show_axes};
use crate::limits::MAX_STATE_CELLS;
use crate::place::Moment;
use crate::refusal::{Lowered, Refusal};
use esmc_model::{Model, UpdateValue, VarId};
use esmc_plan::Feed;
use esmc_source::Diagnostic;
use esmc_tape::{
    Cadence, Call, CompareOp, Def, Entry, Expr, InputDecl, Origin, Output, Port, Signature, State, Tape, Type, Value,
    Variable, View,
};
use rustc_hash::FxHashMap;

/// The time and the states, which a host passes to each call.
///
/// They exist once the state is laid out, which takes its shapes. So whatever reads them earlier is part of a shape.
#[derive(Default)]
pub struct Arguments {
    time: Option<Value>,
    /// The time at the start, from when it is first read. It is an input, since `initial` has no arguments.
    start_time: Option<Value>,
    /// The states whose shapes were not refused.
    states: FxHashMap<VarId, StateBlock>,
}

/// The cells of one state among those of all.
#[derive(Clone, Copy)]
pub struct StateBlock {
    pub value: Value,
    /// Its position among the states of the interface.
    pub position: usize,
}

/// A state that is to be laid out.
pub struct StateShape {
    pub variable: VarId,
    pub axes: Axes,
}

/// The ports through which the arguments arrive.
#[derive(Clone, Copy)]
pub struct Ports {
    time: Port,
    state: Port,
    state_len: i64,
}

impl Arguments {
    /// Declares the ports `t` and `u`, with one state after another in `u`.
    pub fn lay_out(&mut self, writer: &mut Writer, states: &[StateShape]) -> Lowered<Ports> {
        let state_len: i64 = states.iter().map(|state| cell_count(&state.axes)).sum();
        if state_len > MAX_STATE_CELLS {
            let text = format!("the state has {state_len} cells, and the limit is {MAX_STATE_CELLS}");
            return Err(Diagnostic::unsupported("limit_exceeded", text).into());
        }
        let time = writer.tape.port("t", Type::F64, 1.into());
        let state = writer.tape.port("u", Type::F64, state_len.into());
        self.time = Some(writer.define(&[], Def::Argument(time, View::dense(0.into(), &[]))));

        let mut offset = 0;
        for StateShape { variable, axes } in states {
            let declared = declaration(writer.model, *variable, axes);
            let position = writer.tape.interface.states.len();
            writer.tape.interface.states.push(State { variable: declared, offset: offset.into(), has_initial: false });

            let rule = writer.declaration_site(*variable).rule;
            let shape = extents(axes);
            let value = writer.tape.define(rule, &shape, Def::Argument(state, View::dense(offset.into(), &shape)));
            self.states.insert(*variable, StateBlock { value, position });
            offset += cell_count(axes);
        }
        Ok(Ports { time, state, state_len })
    }

    pub fn state(&self, model: &Model, state: VarId) -> Lowered<StateBlock> {
        if self.time.is_none() {
            return Err(too_early(&format!("the state `{}`", model.variables[state].name)));
        }
        self.states.get(&state).copied().ok_or_else(Refusal::reported)
    }

    /// The independent variable, at the moment of the present rule.
    pub fn time(&mut self, writer: &mut Writer, ty: Type) -> Lowered<Expr> {
        let time = match writer.site.moment {
            Moment::Now => self.time.ok_or_else(|| too_early("the time"))?,
            Moment::Start => *self.start_time.get_or_insert_with(|| start_time(writer)),
        };
        let time = writer.tape.read(time, &[]);
        Ok(writer.tape.convert(ty, time))
    }
}

fn too_early(what: &str) -> Refusal {
    Refusal::invalid(None, "relational_node_in_continuous", format!("a shape depends on {what}"))
}

impl Ports {
    /// Adds the call `initial`, given the initial value of each state.
    pub fn add_initial(self, tape: &mut Tape, values: &[Value]) {
        let result = tape.port("u0", Type::F64, self.state_len.into());
        let entry = Entry { outputs: laid_out_as_state(tape, result, values), ..Entry::default() };
        tape.add_entry(Signature { call: Call::Initial, arguments: Vec::new(), results: vec![result] }, entry);
    }

    /// Adds the call `rhs`, given the derivative of each state.
    pub fn add_rhs(self, tape: &mut Tape, rates: &[Value]) {
        let result = tape.port("du", Type::F64, self.state_len.into());
        let entry = Entry { outputs: laid_out_as_state(tape, result, rates), hot: true, ..Entry::default() };
        let arguments = vec![self.time, self.state];
        tape.add_entry(Signature { call: Call::Rhs, arguments, results: vec![result] }, entry);
    }
}

fn laid_out_as_state(tape: &Tape, port: Port, blocks: &[Value]) -> Vec<Output> {
    let view = |state: &State| View::dense(state.offset.clone(), &state.variable.shape);
    blocks.iter().zip(&tape.interface.states).map(|(&value, state)| Output { value, port, view: view(state) }).collect()
}

/// An array as a host sees it.
pub fn in_binary64(tape: &mut Tape, value: Value) -> Value {
    if tape[value].ty == Type::F64 {
        return value;
    }
    let shape = tape[value].shape.clone();
    let cell = tape.axes(&shape);
    let read = tape.read(value, &cell);
    let wide = tape.convert(Type::F64, read);
    tape.define(tape[value].rule, &shape, Def::Map(wide))
}

/// What a host is told of a variable with these axes.
pub fn declaration(model: &Model, variable: VarId, axes: &[Axis]) -> Variable {
    let declared = &model.variables[variable];
    let [lower, upper] = declared.bounds;
    let [lower_name, upper_name] = declared.bound_variables.map(|bound| Some(model.variables[bound?].name.clone()));
    Variable {
        name: declared.name.clone(),
        units: declared.units.clone().unwrap_or_default(),
        description: declared.description.clone().unwrap_or_default(),
        shape: extents(axes).into_vec(),
        axes: axes.iter().map(|axis| axis.set.map_or(String::new(), |set| model.sets[set].name.clone())).collect(),
        lower,
        upper,
        lower_name,
        upper_name,
        has_records: declared.shape.iter().flatten().any(|&set| model.sets[set].is_record_axis),
        origin: if declared.is_internal() { Origin::Added } else { Origin::Declared },
    }
}

/// The variable's `default`: one number for all cells, or one for each.
fn default_values(model: &Model, variable: VarId, axes: &[Axis]) -> Lowered<Option<Vec<f64>>> {
    let Some(default) = &model.variables[variable].default else { return Ok(None) };
    let has_same_lens = default.shape.iter().map(|&len| len as i64).eq(axes.iter().map(|axis| axis.len));
    if !default.shape.is_empty() && !has_same_lens {
        let text = format!("its default has the shape {:?}, and not {}", default.shape, show_axes(model, axes));
        return Err(Refusal::shape_mismatch(None, text));
    }
    Ok(Some(default.first_index_fastest()))
}

/// Declares a parameter. One that is updated during a run is a forcing.
pub fn parameter(writer: &mut Writer, variable: VarId, axes: &[Axis]) -> Lowered<Value> {
    let model = writer.model;
    let updates = &model.variables[variable].updates;
    let input = writer.tape.input(InputDecl {
        variable: declaration(model, variable, axes),
        cadence: if updates.is_empty() { Cadence::Const } else { Cadence::Segment },
        default: default_values(model, variable, axes)?,
    });
    for update in updates {
        let UpdateValue::File(file) = &update.value else { continue };
        writer.tape.interface.feeds.push(Feed {
            input,
            source: model.source_name(update).map(str::to_owned),
            file_variable: file.variable.clone(),
            unit_conversion: file.unit_conversion.clone(),
        });
    }
    Ok(writer.define(&extents(axes), Def::Input(input)))
}

/// The `default` of a state in its precision, or NaN if it has none.
pub fn default_start(writer: &mut Writer, state: VarId, axes: &[Axis], ty: Type) -> Lowered<Value> {
    let values = default_values(writer.model, state, axes)?.unwrap_or_else(|| vec![f64::NAN]);
    let shape = extents(axes);
    let cell = writer.tape.axes(&shape);
    let number = writer.filled(&shape, values, &cell);
    let number = writer.tape.convert(ty, number);
    Ok(writer.map(&shape, number))
}

/// The initial value of a state as other initial conditions see it: what the host gives, or else `own`.
pub fn start_value(writer: &mut Writer, state: VarId, axes: &[Axis], own: Value) -> Value {
    let name = &writer.model.variables[state].name;
    let variable = Variable {
        name: format!("ic({name})"),
        origin: Origin::StartValue(name.clone()),
        description: format!("the initial value of {name} that other initial conditions read, unless it is NaN"),
        lower: None,
        upper: None,
        ..declaration(writer.model, state, axes)
    };
    let given = hidden_input(writer, variable, f64::NAN);

    let tape = &mut writer.tape;
    let cell = own_cell(tape, axes);
    let given = tape.read(given, &cell);
    let own = tape.read(own, &cell);
    let is_given = tape.compare(CompareOp::Eq, given, given);
    let own = tape.convert(Type::F64, own);
    let value = tape.select(is_given, given, own);

    let exists = tape.compare(CompareOp::Eq, value, value);
    let message = || "another initial condition reads its initial value, and it has none".to_owned();
    let value = writer.guard(exists, message, value);
    writer.map(&extents(axes), value)
}

fn start_time(writer: &mut Writer) -> Value {
    let variable = Variable {
        name: "ic(t)".to_owned(),
        origin: Origin::StartTime,
        description: "the time at which the run starts".to_owned(),
        ..Variable::default()
    };
    hidden_input(writer, variable, 0.0)
}

/// An input that the document does not declare.
fn hidden_input(writer: &mut Writer, variable: Variable, default: f64) -> Value {
    let shape = variable.shape.clone();
    let input = writer.tape.input(InputDecl { variable, cadence: Cadence::Const, default: Some(vec![default]) });
    writer.define(&shape, Def::Input(input))
}
