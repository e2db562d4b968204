//! Forward sensitivities: beside each state, one for its derivative by a parameter.
//!
//! ```text
//! x' = f(x, p)        =>        s' = ∂f/∂x s + ∂f/∂p,    where s is d(x)_d(p)
//! ```
//!
//! The result is an ordinary model, so any method integrates it, and its error test covers the sensitivities.

use crate::algebra::Algebra;
use crate::forward::forward;
use crate::refusal::Refusal;
use crate::rhs::Rhs;
use esmc_tape::{
    Cadence, Call, CompareOp, Def, Input, InputDecl, Origin, Output, Poly, State, Tape, Value, Variable, View,
};

/// The name of the derivative of one variable by another. Every format of output can hold it.
pub fn sensitivity_name(of: &str, by: &str) -> String {
    format!("d({of})_d({by})")
}

/// Adds to a whole model's tape the derivative of each state and observed value by each of some scalar inputs.
///
/// The tape must have been through the fault pass, and must go through it again.
pub fn add_sensitivities(tape: &mut Tape, inputs: &[Input]) -> Result<(), Vec<Refusal>> {
    let original = Original::of(tape).map_err(|refusal| vec![refusal])?;
    let len = tape.interface.ports[original.rhs.u.index()].len.constant();
    for call in [Call::Rhs, Call::Initial] {
        let (signature, _) = tape.entry(call).expect("the tape is a model's");
        for port in [original.rhs.u, signature.results[0]] {
            tape.interface.ports[port.index()].len = (len * (1 + inputs.len() as i64)).into();
        }
    }
    (1..).zip(inputs).try_for_each(|(copy, &input)| original.add_copy(tape, input, (copy * len).into()))
}

/// The model before anything was added.
struct Original {
    rhs: Rhs,
    initial: Vec<Output>,
    states: Vec<State>,
    observed: Vec<(Variable, Value)>,
    given: Vec<Value>,
}

impl Original {
    fn of(tape: &mut Tape) -> Result<Self, Refusal> {
        let rhs = Rhs::find(tape)?;
        let (_, initial) = tape.entry(Call::Initial).expect("the tape is a model's");
        let observed = tape.interface.observed.iter().cloned().zip(tape.observed.iter().map(|one| one.value));
        Ok(Original {
            rhs,
            initial: initial.outputs.clone(),
            states: tape.interface.states.clone(),
            observed: observed.collect(),
            given: tape.values().filter(|&value| tape[value].def.is_given()).collect(),
        })
    }

    /// Adds the derivatives by one input. Those of the states lie as the states do, from `shift` on.
    fn add_copy(&self, tape: &mut Tape, input: Input, shift: Poly) -> Result<(), Vec<Refusal>> {
        let by = tape.interface.inputs[input.index()].variable.clone();
        let shifted = |view: &View| View { offset: view.offset.clone() + shift.clone(), ..view.clone() };
        let mut seeds = Vec::new();
        for &value in &self.given {
            let def = match &tape[value].def {
                Def::Argument(port, view) if *port == self.rhs.u => Def::Argument(*port, shifted(view)),
                Def::Input(of) if *of == input => Def::Map(tape.float(1.0)),
                _ => continue,
            };
            seeds.push((value, self.define_like(tape, value, def)));
        }

        let rates = &self.rhs.entry.outputs;
        let of_calls = rates.iter().chain(&self.initial).map(|output| output.value);
        let values: Vec<Value> = of_calls.chain(self.observed.iter().map(|&(_, value)| value)).collect();
        let mut tangents = Vec::new();
        for (&value, tangent) in values.iter().zip(forward(tape, &seeds, &values)?) {
            tangents.push(tangent.unwrap_or_else(|| {
                let zero = tape.float(0.0);
                let zero = tape.convert(tape[value].ty, zero);
                self.define_like(tape, value, Def::Map(zero))
            }));
        }
        let (of_rates, rest) = tangents.split_at(rates.len());
        let (of_initial, of_observed) = rest.split_at(rates.len());

        for (position, state) in self.states.iter().enumerate() {
            let start = self.unless_given(tape, state, of_initial[position]);
            for (call, like, value) in
                [(Call::Rhs, &rates[position], of_rates[position]), (Call::Initial, &self.initial[position], start)]
            {
                let entry = tape.interface.entry(call).expect("the tape is a model's");
                tape.entries[entry].outputs.push(Output { value, port: like.port, view: shifted(&like.view) });
            }
            let offset = state.offset.clone() + shift.clone();
            tape.interface.states.push(State { variable: derivative(&state.variable, &by), offset, has_initial: true });
        }
        for ((variable, _), &tangent) in self.observed.iter().zip(of_observed) {
            tape.add_observed(derivative(variable, &by), tangent);
        }
        Ok(())
    }

    fn define_like(&self, tape: &mut Tape, like: Value, def: Def) -> Value {
        let shape = tape[like].shape.clone();
        tape.define(self.rhs.rule, &shape, def)
    }

    /// An initial value that the caller gives does not follow the input, as the document's own may.
    fn unless_given(&self, tape: &mut Tape, state: &State, tangent: Value) -> Value {
        if matches!(tape[tangent].def, Def::Map(body) if tape.is_zero(body)) {
            return tangent;
        }
        let input = start_value(tape, &state.variable);
        let given = self.define_like(tape, tangent, Def::Input(input));
        let cell = tape.axes(&state.variable.shape);
        let [given, own] = [given, tangent].map(|value| tape.read(value, &cell));
        let is_own = tape.compare(CompareOp::Ne, given, given);
        let body = tape.mask(is_own, own);
        self.define_like(tape, tangent, Def::Map(body))
    }
}

/// The input that is told a state's initial value if the caller gives one, and is NaN if not.
fn start_value(tape: &mut Tape, state: &Variable) -> Input {
    let origin = Origin::StartValue(state.name.clone());
    if let Some(known) = tape.interface.inputs.iter().position(|input| input.variable.origin == origin) {
        return Input::new(known);
    }
    let variable = Variable { name: format!("ic({})", state.name), origin, ..with_axes_of(state) };
    tape.input(InputDecl { variable, cadence: Cadence::Const, default: Some(vec![f64::NAN]) })
}

fn derivative(of: &Variable, by: &Variable) -> Variable {
    let units = match (&*of.units, &*by.units) {
        ("", _) | (_, "") => String::new(),
        (top, "1") => top.to_owned(),
        (top, bottom) => format!("({top})/({bottom})"),
    };
    Variable {
        name: sensitivity_name(&of.name, &by.name),
        description: format!("derivative of {} by {}", of.name, by.name),
        origin: of.origin.clone(),
        units,
        ..with_axes_of(of)
    }
}

fn with_axes_of(like: &Variable) -> Variable {
    Variable { shape: like.shape.clone(), axes: like.axes.clone(), ..Variable::default() }
}
