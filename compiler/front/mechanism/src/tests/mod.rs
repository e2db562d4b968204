//! Imports small mechanisms, and evaluates the documents that result by the format's rules.

mod fortran;
mod kpp;
mod musica;

use crate::{Format, ImportOptions, Imported};
use esmc_testsuite::{bundle, keep_seed};
use serde_json::{Map, Value};
use std::collections::HashMap;

/// Imports the first of some files. One whose name ends in `.csv` or `.f90` is named in the options.
fn try_import(files: &[(&str, &str)]) -> Result<Imported, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut options = ImportOptions::default();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        match path.extension().unwrap().to_str().unwrap() {
            "csv" => options.conditions = Some(path),
            "f90" => options.fortran.push(path),
            _ => {}
        }
    }
    let path = folder.path().join(files[0].0);
    let format = Format::implied_by(&path).unwrap();
    keep_seed(&format.name().to_lowercase(), &bundle(files.iter().copied()));
    crate::import(&path, format, &options).map_err(|report| report.to_string())
}

/// An imported reaction system, with values that replace its defaults.
struct System {
    imported: Imported,
    json: Value,
    values: HashMap<String, f64>,
}

#[track_caller]
fn import(files: &[(&str, &str)]) -> System {
    let imported = try_import(files).unwrap_or_else(|message| panic!("{message}"));
    let document: Value = serde_json::from_str(&imported.text).unwrap();
    let json = document["reaction_systems"].as_object().unwrap().values().next().unwrap().clone();
    System { imported, json, values: HashMap::new() }
}

#[track_caller]
fn assert_refused(files: &[(&str, &str)], parts: &[&str]) {
    let message = try_import(files).map(|imported| imported.text).unwrap_err();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in:\n{message}");
    }
}

#[track_caller]
fn assert_near(found: f64, wanted: f64) {
    assert!((found - wanted).abs() <= 1e-12 * wanted.abs(), "{found:e} is not {wanted:e}");
}

impl System {
    fn with(mut self, values: &[(&str, f64)]) -> System {
        self.values.extend(values.iter().map(|&(name, value)| (name.to_owned(), value)));
        self
    }

    fn reaction(&self, id: &str) -> &Value {
        self.json["reactions"].as_array().unwrap().iter().find(|reaction| reaction["id"] == id).expect(id)
    }

    fn rate_constant(&self, id: &str) -> f64 {
        self.evaluate(&self.reaction(id)["rate"], &Map::new())
    }

    /// What one reaction adds to a species in a second.
    fn tendency(&self, id: &str, species: &str) -> f64 {
        let side = |key: &str| {
            let entries = self.reaction(id)[key].as_array().into_iter().flatten();
            entries.map(|entry| (entry["species"].as_str().unwrap(), entry["stoichiometry"].as_f64().unwrap()))
        };
        let amount = |key| side(key).filter(|(name, _)| *name == species).map(|(_, amount)| amount).sum::<f64>();
        let speed = side("substrates")
            .fold(self.rate_constant(id), |speed, (name, order)| speed * self.value(name).powf(order));
        speed * (amount("products") - amount("substrates"))
    }

    fn value(&self, name: &str) -> f64 {
        let declared = || ["species", "parameters"].iter().find_map(|block| self.json[block][name]["default"].as_f64());
        self.values.get(name).copied().or_else(declared).unwrap_or_else(|| {
            let mut equations = self.json["constraint_equations"].as_array().into_iter().flatten();
            self.evaluate(&equations.find(|equation| equation["lhs"] == name).expect(name)["rhs"], &Map::new())
        })
    }

    fn evaluate(&self, node: &Value, bound: &Map<String, Value>) -> f64 {
        if let Some(name) = node.as_str() {
            return bound.get(name).and_then(Value::as_f64).unwrap_or_else(|| self.value(name));
        }
        let Some(op) = node["op"].as_str() else { return node.as_f64().unwrap() };
        let x: Vec<f64> =
            node["args"].as_array().unwrap().iter().map(|operand| self.evaluate(operand, bound)).collect();
        match (op, &x[..]) {
            ("const", _) => node["value"].as_f64().unwrap(),
            ("apply_expression_template", _) => {
                let bindings = node["bindings"].as_object().unwrap().iter();
                let bindings = bindings.map(|(name, value)| (name.clone(), self.evaluate(value, bound).into()));
                self.evaluate(
                    &self.json["expression_templates"][node["name"].as_str().unwrap()]["body"],
                    &bindings.collect(),
                )
            }
            ("+", _) => x.iter().sum(),
            ("*", _) => x.iter().product(),
            ("-", [a]) => -a,
            ("-", [a, b]) => a - b,
            ("/", [a, b]) => a / b,
            ("^", [a, b]) => a.powf(*b),
            ("max", [a, b]) => a.max(*b),
            ("<", [a, b]) => f64::from(a < b),
            (">", [a, b]) => f64::from(a > b),
            ("ifelse", [condition, a, b]) => *if *condition != 0.0 { a } else { b },
            ("exp", [a]) => a.exp(),
            ("log10", [a]) => a.log10(),
            ("sqrt", [a]) => a.sqrt(),
            ("cos", [a]) => a.cos(),
            ("acos", [a]) => a.acos(),
            ("floor", [a]) => a.floor(),
            ("ceil", [a]) => a.ceil(),
            _ => panic!("{node}"),
        }
    }
}
