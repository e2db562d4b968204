//! Prints what was computed at each point.

use esmc::messages::printable;
use esmc::{Evaluation, Field, Jacobian};
use serde_json::Value;
use std::io::{Result, Write};

/// One object for each point, each on its own line.
pub fn json(out: &mut dyn Write, evaluations: &[Evaluation]) -> Result<()> {
    write!(out, "[")?;
    for (number, evaluation) in evaluations.iter().enumerate() {
        write!(out, "{}{{\"t\": {}", if number == 0 { "" } else { ",\n " }, Value::from(evaluation.t))?;
        json_fields(out, "du", &evaluation.rates)?;
        if !evaluation.observed.is_empty() {
            json_fields(out, "observed", &evaluation.observed)?;
        }
        if let Some(jacobian) = &evaluation.jacobian {
            json_jacobian(out, jacobian, &evaluation.rates)?;
        }
        write!(out, "}}")?;
    }
    writeln!(out, "]")
}

fn json_fields(out: &mut dyn Write, key: &str, fields: &[Field]) -> Result<()> {
    write!(out, ", \"{key}\": {{")?;
    for (number, field) in fields.iter().enumerate() {
        write!(out, "{}{}: ", if number == 0 { "" } else { ", " }, Value::from(&*field.name))?;
        serde_json::to_writer(&mut *out, &field.cells)?;
    }
    write!(out, "}}")
}

/// Where each variable starts in the flat state, and the compressed rows.
fn json_jacobian(out: &mut dyn Write, jacobian: &Jacobian, rates: &[Field]) -> Result<()> {
    let offsets: Value = rates.iter().map(|field| &field.name).zip(offsets(rates)).collect();
    write!(out, ", \"jacobian\": {{\"offsets\": {offsets}, \"row_start\": ")?;
    serde_json::to_writer(&mut *out, &jacobian.pattern.row_start)?;
    write!(out, ", \"columns\": ")?;
    serde_json::to_writer(&mut *out, &jacobian.pattern.columns)?;
    write!(out, ", \"values\": ")?;
    serde_json::to_writer(&mut *out, &jacobian.values)?;
    write!(out, "}}")
}

/// One line for each cell, with subscripts counted from 1, or one for each variable.
pub fn table(out: &mut dyn Write, evaluations: &[Evaluation], summarise: bool) -> Result<()> {
    let lines = if summarise { summary } else { every_cell };
    for evaluation in evaluations {
        writeln!(out, "t = {:?}", evaluation.t)?;
        for field in &evaluation.rates {
            lines(out, &format!("D({})", printable(&field.name)), field)?;
        }
        for field in &evaluation.observed {
            lines(out, &printable(&field.name), field)?;
        }
        if let Some(jacobian) = &evaluation.jacobian {
            every_entry(out, jacobian, &evaluation.rates)?;
        }
    }
    Ok(())
}

/// A NaN shows in the mean.
fn summary(out: &mut dyn Write, label: &str, field: &Field) -> Result<()> {
    let cells = || field.cells.iter().copied();
    let least = cells().fold(f64::NAN, f64::min);
    let most = cells().fold(f64::NAN, f64::max);
    let mean = cells().fold(0.0, |sum, x| sum + x) / field.cells.len() as f64;
    writeln!(out, "  {label}: min {least:?}, max {most:?}, mean {mean:?}")
}

fn every_cell(out: &mut dyn Write, label: &str, field: &Field) -> Result<()> {
    for (position, value) in field.cells.iter().enumerate() {
        writeln!(out, "  {label}{} = {value:?}", subscripts(&field.shape, position))?;
    }
    Ok(())
}

fn every_entry(out: &mut dyn Write, jacobian: &Jacobian, rates: &[Field]) -> Result<()> {
    let offsets = offsets(rates);
    // The state and the cell at a place in the flat state. A state without cells shares its offset with the next.
    let element = |place: usize| {
        let state = offsets.partition_point(|&offset| offset <= place) - 1;
        (printable(&rates[state].name), subscripts(&rates[state].shape, place - offsets[state]))
    };
    for (row, entries) in jacobian.pattern.row_start.windows(2).enumerate() {
        let (rate, cell) = element(row);
        for entry in entries[0]..entries[1] {
            let (state, other) = element(jacobian.pattern.columns[entry]);
            writeln!(out, "  d D({rate}){cell} / d {state}{other} = {:?}", jacobian.values[entry])?;
        }
    }
    Ok(())
}

/// Where each state starts in the flat state.
fn offsets(rates: &[Field]) -> Vec<usize> {
    rates.iter().scan(0, |next, field| Some(std::mem::replace(next, *next + field.cells.len()))).collect()
}

/// The cell at a position, counted from 1; nothing for a scalar.
fn subscripts(shape: &[usize], mut position: usize) -> String {
    let mut cell = Vec::new();
    for len in shape {
        cell.push(position % len + 1);
        position /= len;
    }
    if cell.is_empty() { String::new() } else { format!("{cell:?}") }
}
