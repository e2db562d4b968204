//! Short ways to write documents and to reach into their models.

use esmc_esm::Options;
use esmc_model::{ExprId, Model, Node, Op, Real, VarId, Variable};
use esmc_source::Span;
use serde_json::{Value, json};
use std::path::Path;

/// `op!("+", a, b; "field": value)` is an operator of the format.
macro_rules! op {
    ($name:expr $(, $operand:expr)* $(; $($key:literal: $value:tt),*)?) => {
        serde_json::json!({"op": $name, "args": [$($operand),*] $($(, $key: $value)*)?})
    };
}
pub(crate) use op;

pub fn rate(of: impl Into<Value>) -> Value {
    op!("D", of.into(); "wrt": "t")
}

pub fn equation(lhs: impl Into<Value>, rhs: impl Into<Value>) -> Value {
    json!({"lhs": lhs.into(), "rhs": rhs.into()})
}

/// `faq[i](body)` over the set `cells`.
pub fn each_cell(body: Value) -> Value {
    op!("faq"; "output_idx": ["i"], "ranges": {"i": {"from": "cells"}}, "expr": body)
}

/// Loads and verifies a document, which is given a version, a name and the index set `cells` unless it has its own.
pub fn load_with(mut document: Value, options: &Options) -> Model {
    let usual = json!({
        "esm": "2.5.0",
        "metadata": {"name": "test"},
        "index_sets": {"cells": {"kind": "interval", "size": 3}},
    });
    for (key, value) in usual.as_object().unwrap() {
        document.as_object_mut().unwrap().entry(key).or_insert(value.clone());
    }
    let loaded = esmc_esm::load_str("test.esm", &document.to_string(), Path::new("/data"), options);
    let model = loaded.unwrap_or_else(|report| panic!("{report}"));
    model.verify("reading").unwrap();
    model
}

pub fn load(document: Value) -> Model {
    load_with(document, &Options::default())
}

/// A model `M` with the parameters `a`, `b`, `c`, `p[cells]` and `q[cells, cells]`, and `y = rhs` as its only equation.
/// Its format is 1.1, which still has every operator, and it has the function table `shade`.
pub fn defining(rhs: Value) -> Model {
    let scalar = json!({"type": "parameter", "default": 1});
    let variables = json!({
        "a": scalar, "b": scalar, "c": scalar,
        "p": {"type": "parameter", "shape": ["cells"], "default": 1},
        "q": {"type": "parameter", "shape": ["cells", "cells"], "default": 1},
        "y": {"type": "unknown"},
    });
    load(json!({
        "esm": "1.1.0",
        "function_tables": {"shade": {"axes": [{"name": "cover", "values": [0, 1]}], "data": [1, 0.25]}},
        "models": {"M": {"variables": variables, "equations": [equation("y", rhs)]}},
    }))
}

/// A document with some of everything.
pub fn everything() -> Value {
    let rainfall = json!({"file_variable": "tp", "unit_conversion": 0.001});
    let cell = op!("index", "depth", "k");
    let pond = json!({
        "variables": {
            "depth": {"type": "unknown", "shape": ["cells"], "units": "m", "default": [1, 2, 3], "lb": 0, "ub": "rim"},
            "rim": {"type": "parameter", "units": "m", "default": 4, "description": "Where it spills"},
            "rain": {
                "type": "parameter", "shape": ["cells"], "units": "m/s",
                "update": {"kind": "data", "source": "Weather", "from": rainfall},
            },
            "open": {
                "type": "parameter", "default": 0,
                "update": {"kind": "schedule", "interval": 3600, "expression": op!("-", 1, op!("Pre", "open"))},
            },
            "total": {"type": "unknown", "units": "m"},
        },
        "equations": [
            equation(rate("depth"), "rain"),
            equation("total", op!("faq"; "output_idx": [], "ranges": {"k": {"from": "cells"}}, "expr": cell)),
            equation(op!("ic", "depth"), op!("/", "rim", 2)),
        ],
        "continuous_events": [{
            "name": "spill", "conditions": [op!("-", "total", "rim")],
            "affects": [equation("depth", op!("/", op!("Pre", "depth"), 2))],
        }],
        "tests": [{
            "id": "fills", "time_span": {"start": 0, "end": 1}, "parameter_overrides": {"rim": 5},
            "assertions": [{"variable": "total", "time": 0, "expected": 7.5}],
        }],
    });
    let chemistry = json!({
        "species": {"A": {"default": 1}, "B": {"default": 2}, "C": {"default": 0}},
        "parameters": {"k": {"default": 1.5e-12}},
        "reactions": [
            {
                "id": "R1", "name": "Joining", "rate": "k",
                "substrates": [{"species": "A", "stoichiometry": 1}, {"species": "B", "stoichiometry": 2}],
                "products": [{"species": "C", "stoichiometry": 1}],
            },
            {
                "id": "R2", "rate": op!("/", op!("*", 3, "k"), "C"),
                "substrates": [{"species": "C", "stoichiometry": 1}], "products": null,
            },
        ],
    });
    let source = json!({"variables": {"flux": {"type": "parameter", "default": 0.5}}, "equations": []});
    let emits = json!({"from": "Source.flux", "to": "Chem.A", "transform": "additive"});
    json!({
        "metadata": {"name": "pond", "description": "Some of everything."},
        "domain": {"temporal": {"start": "2020-01-01T00:00:00Z"}},
        "data_sources": {"Weather": {
            "kind": "grid",
            "source": {
                "url_template": "https://example.org/{date:%Y}.nc",
                "mirrors": ["https://example.com/{date:%Y}.nc"],
            },
            "temporal": {"start": "2020-01-01T00:00:00Z", "frequency": "PT1H"},
        }},
        "coordinates": {"cells": {"values": [10, 20, 30]}},
        "models": {"Pond": pond, "Source": source},
        "reaction_systems": {"Chem": chemistry},
        "coupling": [{"type": "couple", "systems": ["Source", "Chem"], "connector": {"equations": [emits]}}],
    })
}

pub fn id_of(model: &Model, name: &str) -> VarId {
    model.variable_named(name).unwrap_or_else(|| panic!("there is no `{name}`"))
}

pub fn variable<'a>(model: &'a mut Model, name: &str) -> &'a mut Variable {
    let id = id_of(model, name);
    &mut model.variables[id]
}

pub fn add(model: &mut Model, node: Node) -> ExprId {
    model.exprs.add(node, Span::NONE)
}

pub fn number(model: &mut Model, value: f64) -> ExprId {
    add(model, Node::Number(Real(value)))
}

pub fn apply(model: &mut Model, op: Op, operands: &[ExprId]) -> ExprId {
    add(model, Node::Apply(op, operands.to_vec()))
}
