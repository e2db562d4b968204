//! Prints what was computed at each point.

use super::jacobian::Jacobian;
use crate::terminal::printable;
use esmc_runtime::Instance;
use std::io::{Result, Write};

/// The results at one point.
pub struct Answer {
    pub t: f64,
    pub du: Vec<f64>,
    pub jacobian: Option<Jacobian>,
    /// One for each of the instance's observed values.
    pub observed: Vec<Vec<f64>>,
}

/// The cells of one variable.
struct Block<'a> {
    name: &'a str,
    shape: Vec<i64>,
    cells: &'a [f64],
}

impl Answer {
    /// The rates, and the observed values.
    fn blocks<'a>(&'a self, instance: &'a Instance) -> (Vec<Block<'a>>, Vec<Block<'a>>) {
        let interface = instance.interface();
        let states =
            interface.states.iter().enumerate().map(|(k, state)| (&state.variable, &self.du[instance.state_range(k)]));
        let observed = interface.observed.iter().zip(self.observed.iter().map(Vec::as_slice));
        let mut all = states.chain(observed).map(|(variable, cells)| Block {
            name: &variable.name,
            shape: variable.shape.iter().map(|extent| extent.len(instance.sizes())).collect(),
            cells,
        });
        (all.by_ref().take(interface.states.len()).collect(), all.collect())
    }
}

/// One object for each point, each on its own line.
pub fn json(out: &mut dyn Write, instance: &Instance, answers: &[Answer]) -> Result<()> {
    write!(out, "[")?;
    for (number, answer) in answers.iter().enumerate() {
        let (rates, observed) = answer.blocks(instance);
        write!(out, "{}{{\"t\": {}", if number == 0 { "" } else { ",\n " }, serde_json::Value::from(answer.t))?;
        json_member(out, "du", &rates)?;
        if !observed.is_empty() {
            json_member(out, "observed", &observed)?;
        }
        answer.jacobian.iter().try_for_each(|jacobian| jacobian.json(out, instance))?;
        write!(out, "}}")?;
    }
    writeln!(out, "]")
}

fn json_member(out: &mut dyn Write, key: &str, blocks: &[Block]) -> Result<()> {
    write!(out, ", \"{key}\": {{")?;
    for (number, block) in blocks.iter().enumerate() {
        write!(out, "{}{}: ", if number == 0 { "" } else { ", " }, serde_json::Value::from(block.name))?;
        serde_json::to_writer(&mut *out, block.cells)?;
    }
    write!(out, "}}")
}

/// One line for each cell, with subscripts counted from 1, or one for each variable.
pub fn table(out: &mut dyn Write, instance: &Instance, answers: &[Answer], summarise: bool) -> Result<()> {
    let lines = if summarise { summary } else { every_cell };
    for answer in answers {
        let (rates, observed) = answer.blocks(instance);
        writeln!(out, "t = {:?}", answer.t)?;
        rates.iter().try_for_each(|block| lines(out, &format!("D({})", printable(block.name)), block))?;
        observed.iter().try_for_each(|block| lines(out, &printable(block.name), block))?;
        answer.jacobian.iter().try_for_each(|jacobian| jacobian.lines(out, instance))?;
    }
    Ok(())
}

/// A NaN shows in the mean.
fn summary(out: &mut dyn Write, label: &str, block: &Block) -> Result<()> {
    let add = |(least, most, sum): (f64, f64, f64), &x: &f64| (least.min(x), most.max(x), sum + x);
    let (least, most, sum) = block.cells.iter().fold((f64::NAN, f64::NAN, 0.0), add);
    writeln!(out, "  {label}: min {least:?}, max {most:?}, mean {:?}", sum / block.cells.len() as f64)
}

fn every_cell(out: &mut dyn Write, label: &str, block: &Block) -> Result<()> {
    for (position, value) in block.cells.iter().enumerate() {
        writeln!(out, "  {label}{} = {value:?}", subscripts(&block.shape, position))?;
    }
    Ok(())
}

/// The cell at a position, counted from 1; nothing for a scalar.
pub fn subscripts(shape: &[i64], position: usize) -> String {
    let next = |rest: &mut i64, len: &i64| Some(std::mem::replace(rest, *rest / len) % len + 1);
    let cell: Vec<i64> = shape.iter().scan(position as i64, next).collect();
    if cell.is_empty() { String::new() } else { format!("{cell:?}") }
}
