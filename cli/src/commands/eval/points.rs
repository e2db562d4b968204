//! Reads the times and states at which to evaluate.

use crate::arguments::settings::{Blocks, find};
use esmc::Model;
use esmc_runtime::Names;
use esmc_source::Diagnostic;
use serde_json::Value;
use std::path::Path;

/// A time, and some states, each once.
#[derive(Default)]
pub struct Point {
    pub t: f64,
    pub u: Blocks,
}

/// The states that a point may give.
struct Layout {
    names: Names,
    counts: Vec<usize>,
}

fn wrong(message: impl Into<String>) -> Diagnostic {
    Diagnostic::invalid("points", message)
}

pub fn read(path: &Path, model: &Model) -> Result<Vec<Point>, Diagnostic> {
    let file = path.display();
    let bytes = std::fs::read(path).map_err(|why| wrong(format!("cannot read `{file}`: {why}")))?;
    let text = esmc_source::decode(&bytes).map_err(|why| wrong(format!("cannot read `{file}`: {why}")))?;
    let points = match serde_json::from_str(&text).map_err(|why| wrong(format!("`{file}` is not JSON: {why}")))? {
        Value::Array(points) => points,
        point => vec![point],
    };
    let counts = model.states().map(|state| state.shape().iter().product()).collect();
    let layout = Layout { names: Names::new(model.states().map(|state| state.name())), counts };
    let parse = |(k, point)| layout.point(point).map_err(|why| why.note(format!("in point {} of `{file}`", k + 1)));
    points.iter().enumerate().map(parse).collect()
}

impl Layout {
    fn point(&self, value: &Value) -> Result<Point, Diagnostic> {
        let members =
            value.as_object().ok_or_else(|| wrong(r#"a point is an object such as {"t": 0, "u": {"M.x": [1]}}"#))?;
        let mut point = Point::default();
        for (key, value) in members {
            match (key.as_str(), value) {
                ("t", _) => point.t = value.as_f64().ok_or_else(|| wrong("`t` is not a number"))?,
                ("u", Value::Object(states)) => point.u = self.states(states)?,
                ("u", _) => return Err(wrong("`u` is not an object with an array for each state")),
                // A file of reference answers serves as it is.
                ("du", _) => {}
                _ => return Err(wrong(format!("a point has `t` and `u`, and no `{key}`"))),
            }
        }
        Ok(point)
    }

    fn states(&self, states: &serde_json::Map<String, Value>) -> Result<Blocks, Diagnostic> {
        let (mut blocks, mut seen) = (Blocks::new(), vec![false; self.counts.len()]);
        for (name, value) in states {
            let state = find(&self.names, "state", name)?;
            if std::mem::replace(&mut seen[state], true) {
                return Err(wrong(format!("`{name}` names a state that the point has already given")));
            }
            let cells = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let cells: Option<Vec<f64>> = cells.iter().map(Value::as_f64).collect();
            let cells = cells.ok_or_else(|| wrong(format!("`{name}` is not a flat array of numbers")))?;
            if cells.len() != self.counts[state] {
                return Err(wrong(format!("`{name}` has {} cells, not {}", self.counts[state], cells.len())));
            }
            blocks.push((state, cells));
        }
        Ok(blocks)
    }
}
