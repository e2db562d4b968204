//! The interface of a random tape: its states, inputs, calls and observed values.

use super::{Array, Axis, Feature, Generator, shape};
use esmc_tape::{
    Cadence, Call, Def, Entry, Extent, InputDecl, Output, Poly, Port, Signature, State, Type, Value, Variable, View,
    cells,
};

fn variable(name: String, axes: &[Axis]) -> Variable {
    let set =
        |axis: &Axis| axis.direction.map_or(String::new(), |direction| format!("d{direction}_{}", axis.extent.max));
    Variable { name, shape: shape(axes), axes: axes.iter().map(set).collect(), ..Variable::default() }
}

impl Generator {
    pub(super) fn make_calls(&mut self) {
        let states: Vec<Vec<Axis>> = (0..self.rng.usize(1..=3)).map(|_| self.axes()).collect();
        let len = states.iter().fold(Poly::from(0), |len, axes| len + cells(&shape(axes)));
        let t = self.tape.port("t", Type::F64, 1.into());
        let [u, du, u0] = ["u", "du", "u0"].map(|name| self.tape.port(name, Type::F64, len.clone()));
        (0..self.rng.usize(..4)).for_each(|_| self.input());
        self.define(&[], Def::Argument(t, View::dense(0.into(), &[])));
        self.declare_states(&states, u);
        for _ in 0..self.pick(&[0, 1, 2, 3, 4, 6, 9]) {
            self.cadence = self.chance(0.15).then(|| self.pick(&[Cadence::Const, Cadence::Segment]));
            self.statement();
        }

        self.cadence = Some(Cadence::Const);
        let initial = Entry { outputs: self.state_outputs(&states, u0, 1), ..Entry::default() };
        self.tape.add_entry(Signature { call: Call::Initial, arguments: vec![], results: vec![u0] }, initial);

        self.cadence = None;
        let outputs = self.state_outputs(&states, du, 3);
        let watched = self.tape.values().filter(|&value| self.tape[value].fault.is_some()).collect();
        let rhs = Entry { outputs, watched, status: None, hot: true };
        self.tape.add_entry(Signature { call: Call::Rhs, arguments: vec![t, u], results: vec![du] }, rhs);

        self.observe_some();
        if self.uses(Feature::Views, 0.8) {
            self.strided_call(t, u);
        }
    }

    fn declare_states(&mut self, states: &[Vec<Axis>], u: Port) {
        let mut offset = Poly::from(0);
        for (at, axes) in states.iter().enumerate() {
            self.define(axes, Def::Argument(u, View::dense(offset.clone(), &shape(axes))));
            let state = State { variable: variable(format!("x{at}"), axes), offset: offset.clone(), has_initial: true };
            self.tape.interface.states.push(state);
            offset = offset + cells(&shape(axes));
        }
    }

    fn observe_some(&mut self) {
        for Array { value, axes } in self.arrays.clone() {
            if self.tape[value].ty == Type::F64 && self.chance(0.2) {
                self.tape.add_observed(variable(format!("o{}", value.index()), &axes), value);
            }
        }
    }

    fn input(&mut self) {
        let axes = if self.rng.bool() { Vec::new() } else { self.axes() };
        let count = cells(&shape(&axes)).fixed().filter(|_| self.rng.bool()).unwrap_or(1);
        let default = (!self.uses(Feature::Faults, 0.2)).then(|| (0..count).map(|_| self.number()).collect());
        let variable = variable(format!("p{}", self.tape.interface.inputs.len()), &axes);
        let cadence = self.pick(&[Cadence::Const, Cadence::Const, Cadence::Segment]);
        let input = self.tape.input(InputDecl { variable, cadence, default });
        self.define(&axes, Def::Input(input));
    }

    /// A value for each block of a port that is laid out like the state. A block may come in two boxes.
    fn state_outputs(&mut self, states: &[Vec<Axis>], port: Port, depth: usize) -> Vec<Output> {
        let known = self.arrays.len();
        let mut outputs = Vec::new();
        for (axes, state) in states.iter().zip(self.tape.interface.states.clone()) {
            let mut view = View::dense(state.offset, &state.variable.shape);
            let mut rest = axes.clone();
            let cut = self.rng.usize(..axes.len().max(1));
            if axes.get(cut).is_some_and(|axis| axis.extent.size.is_none()) && self.uses(Feature::Views, 0.3) {
                let mut first = axes.clone();
                let len = self.rng.i64(0..=axes[cut].extent.max);
                first[cut].extent = Extent::fixed(len);
                rest[cut].extent = Extent::fixed(axes[cut].extent.max - len);
                outputs.push(Output { value: self.result(&first, Type::F64, depth), port, view: view.clone() });
                view.offset = view.offset + view.strides[cut].clone() * len.into();
            }
            outputs.push(Output { value: self.result(&rest, Type::F64, depth), port, view });
            if self.chance(0.9) {
                self.arrays.truncate(known);
            }
        }
        outputs
    }

    /// Mostly a new map, and sometimes a value that exists.
    fn result(&mut self, axes: &[Axis], ty: Type, depth: usize) -> Value {
        let fits = |array: &&Array| array.axes == axes && self.tape[array.value].ty == ty && self.may_read(array.value);
        let known = self.arrays.iter().rfind(fits).map(|array| array.value);
        known.filter(|_| self.chance(0.15)).unwrap_or_else(|| self.map(axes, ty, depth))
    }

    fn strided_call(&mut self, t: Port, u: Port) {
        let axes = self.axes();
        let ty = self.cell_type();
        let (records, views) = self.interleaved("records", ty, &axes);
        views.into_iter().for_each(|view| _ = self.define(&axes, Def::Argument(records, view)));
        (0..self.rng.usize(..3)).for_each(|_| self.statement());
        let ty = self.cell_type();
        let (port, views) = self.interleaved("answers", ty, &axes);
        let outputs = views.into_iter().map(|view| Output { value: self.result(&axes, ty, 2), port, view }).collect();
        let signature =
            Signature { call: Call::Other("strided".into()), arguments: vec![t, u, records], results: vec![port] };
        self.tape.add_entry(signature, Entry { outputs, hot: self.rng.u8(..4) > 0, ..Entry::default() });
    }

    /// A new port that holds several boxes cell by cell, with their axes in any order and direction.
    fn interleaved(&mut self, name: &str, ty: Type, axes: &[Axis]) -> (Port, Vec<View>) {
        let count = self.pick(&[1, 1, 2, 3, 4, 5, 8, 9]);
        let mut order = Vec::from_iter(0..axes.len());
        if self.chance(0.3) {
            self.rng.shuffle(&mut order);
        }
        let mut view = View::dense(0.into(), &shape(axes));
        let mut len = Poly::from(count);
        for axis in order {
            let stride = len.clone();
            let extent = axes[axis].extent.poly();
            len = len * extent.clone();
            view.strides[axis] = stride.clone();
            if self.chance(0.15) {
                view.offset = view.offset + stride.clone() * (extent + (-1).into());
                view.strides[axis] = stride * (-1).into();
            }
        }
        let shifted = |by: i64| View { offset: view.offset.clone() + by.into(), strides: view.strides.clone() };
        (self.tape.port(name, ty, len), (0..count).map(shifted).collect())
    }
}
