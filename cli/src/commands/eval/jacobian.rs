//! Prints the Jacobian at one point.

use super::answer::subscripts;
use crate::terminal::printable;
use esmc_runtime::{Error, Instance, Pattern, zeros};
use std::io::{self, Write};

pub struct Jacobian {
    pattern: Pattern,
    values: Vec<f64>,
}

impl Jacobian {
    pub fn at(instance: &mut Instance, t: f64, u: &[f64]) -> Result<Jacobian, Error> {
        let mut values = zeros(instance.jacobian_nonzeros()?)?;
        instance.jacobian(t, u, &mut values)?;
        Ok(Jacobian { pattern: instance.jacobian_pattern()?.clone(), values })
    }

    /// One more member of an object: where each variable starts in the flat state, and the compressed rows.
    pub fn json(&self, out: &mut dyn Write, instance: &Instance) -> io::Result<()> {
        let states = instance.interface().states.iter().enumerate();
        let offsets: serde_json::Map<_, _> =
            states.map(|(k, state)| (state.variable.name.clone(), instance.state_range(k).start.into())).collect();
        write!(out, ", \"jacobian\": {{\"offsets\": {}, \"row_start\": ", serde_json::Value::from(offsets))?;
        serde_json::to_writer(&mut *out, self.pattern.starts())?;
        write!(out, ", \"columns\": ")?;
        serde_json::to_writer(&mut *out, self.pattern.columns())?;
        write!(out, ", \"values\": ")?;
        serde_json::to_writer(&mut *out, &self.values)?;
        write!(out, "}}")
    }

    /// One line for each entry.
    pub fn lines(&self, out: &mut dyn Write, instance: &Instance) -> io::Result<()> {
        let states = &instance.interface().states;
        let ends: Vec<usize> = (0..states.len()).map(|k| instance.state_range(k).end).collect();
        let element = |position: usize| {
            let k = ends.partition_point(|&end| end <= position);
            let shape: Vec<i64> = states[k].variable.shape.iter().map(|extent| extent.len(instance.sizes())).collect();
            (printable(&states[k].variable.name), subscripts(&shape, position - instance.state_range(k).start))
        };
        for (row, entries) in self.pattern.starts().windows(2).enumerate() {
            let (rate, cell) = element(row);
            for entry in entries[0]..entries[1] {
                let (state, other) = element(self.pattern.columns()[entry] as usize);
                writeln!(out, "  d D({rate}){cell} / d {state}{other} = {:?}", self.values[entry])?;
            }
        }
        Ok(())
    }
}
