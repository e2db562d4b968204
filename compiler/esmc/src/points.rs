//! Reads the times and states at which to evaluate.

use crate::{Point, Values};
use esmc_plan::Interface;
use esmc_runtime::Names;
use esmc_source::Diagnostic;
use serde_json::{Map, Value};
use std::collections::HashSet;
use std::path::Path;

/// The states that a point may give.
struct States<'a> {
    names: Names,
    interface: &'a Interface,
}

fn wrong(message: impl Into<String>) -> Diagnostic {
    Diagnostic::invalid("points", message)
}

pub fn read(path: &Path, interface: &Interface) -> Result<Vec<Point>, Diagnostic> {
    let file = path.display();
    let text = crate::files::read_text(path).map_err(|why| wrong(format!("cannot read `{file}`: {why}")))?;
    let points = match serde_json::from_str(&text).map_err(|why| wrong(format!("`{file}` is not JSON: {why}")))? {
        Value::Array(points) => points,
        point => vec![point],
    };
    let states = States { names: Names::new(interface.states.iter().map(|state| &*state.variable.name)), interface };
    let parse = |(k, point)| states.point(point).map_err(|why| why.note(format!("in point {} of `{file}`", k + 1)));
    points.iter().enumerate().map(parse).collect()
}

impl States<'_> {
    fn point(&self, value: &Value) -> Result<Point, Diagnostic> {
        let members =
            value.as_object().ok_or_else(|| wrong(r#"a point is an object such as {"t": 0, "u": {"M.x": [1]}}"#))?;
        let mut point = Point::default();
        for (key, value) in members {
            match (key.as_str(), value) {
                ("t", _) => point.t = value.as_f64().ok_or_else(|| wrong("`t` is not a number"))?,
                ("u", Value::Object(states)) => point.states = self.given(states)?,
                ("u", _) => return Err(wrong("`u` is not an object with an array for each state")),
                // A file of reference answers serves as it is.
                ("du", _) => {}
                _ => return Err(wrong(format!("a point has `t` and `u`, and no `{key}`"))),
            }
        }
        Ok(point)
    }

    fn given(&self, members: &Map<String, Value>) -> Result<Vec<(String, Values)>, Diagnostic> {
        let mut given = Vec::new();
        let mut seen = HashSet::new();
        for (name, value) in members {
            let state = esmc_solve::find(&self.names, "state", name)?;
            if !seen.insert(state) {
                return Err(wrong(format!("`{name}` names a state that the point has already given")));
            }
            let cells = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let cells: Option<Vec<f64>> = cells.iter().map(Value::as_f64).collect();
            let cells = cells.ok_or_else(|| wrong(format!("`{name}` is not a flat array of numbers")))?;
            let variable = &self.interface.states[state].variable;
            let count: usize = variable.shape.iter().map(|extent| extent.max as usize).product();
            if cells.len() != count {
                return Err(wrong(format!("`{name}` has {count} cells, not {}", cells.len())));
            }
            given.push((variable.name.clone(), cells.into()));
        }
        Ok(given)
    }
}
